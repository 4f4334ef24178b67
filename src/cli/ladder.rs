//! `arena ladder`: ranks the bots of a config file or of the command line, reusing stored runs.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use itertools::Itertools;

use super::{CommandStatus, event, print_message, watch};
use crate::config::{EventFlags, EventRequest, LadderSource, values};
use crate::event::{EventKind, LineupPolicy, Shard};

/// Rank a set of bots, playing only the runs that are not stored yet
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena ladder versions/* house:explorer
  arena ladder versions/* --watch           each new version joins as it is saved
  arena ladder maze.toml
  arena ladder maze.toml -n 1000            more courses; the first ones are reused
  arena ladder maze.toml --seed 7 --shard 1/4

The smallest config:
  game = \"maze\"
  bots = [\"house:explorer\", \"submissions/*\"]")]
pub struct LadderArgs {
    /// A TOML file that names the game and the bots; or the bots, and patterns of them
    #[arg(value_name = "CONFIG|BOT", required = true, value_parser = values::create_path_parser())]
    paths: Vec<PathBuf>,
    /// Keep running, and play each bot that appears or changes
    #[arg(long, conflicts_with = "redo")]
    watch: bool,
    /// Play shard K of N, into a separate file; join the shards with `arena merge`
    #[arg(long, value_name = "K/N", value_parser = values::parse_shard)]
    shard: Option<Shard>,
    /// Play this bot again, although its runs are stored; may be repeated
    #[arg(long, value_name = "BOT")]
    redo: Vec<String>,
    /// In a refereed game, play all lineups on each course, or a sample [default: all, unless they are many]
    #[arg(long, value_name = "WHICH", value_parser = values::parse_lineup_policy)]
    lineups: Option<LineupPolicy>,
    #[command(flatten)]
    flags: EventFlags,
}

impl LadderArgs {
    pub fn run(mut self) -> Result<CommandStatus> {
        let args = self
            .flags
            .extract_course_args(std::mem::take(&mut self.paths), 1);
        let source = LadderSource::from_args(args, &self.flags)?;
        let request = self.build_request(&source)?;
        if !request.skipped_files.is_empty() {
            let skipped = request.skipped_files.iter().take(10);
            let skipped = skipped.map(|path| path.display()).join(", ");
            print_message(&format!("Not taken for bots: {skipped}"));
        }
        if self.watch {
            return watch::watch_ladder(&source, &self.flags, &|| self.build_request(&source));
        }
        let plan = request.into_plan(EventKind::Ladder, &self.flags)?;
        event::run_event(&plan, self.flags.json, |_, _| false)
    }

    fn build_request(&self, source: &LadderSource) -> Result<EventRequest> {
        let base_request = source.read_request(&self.flags)?;
        Ok(EventRequest {
            lineups: self.lineups.or(base_request.lineups),
            shard: self.shard,
            redo_bots: self.redo.clone(),
            ..base_request
        })
    }
}
