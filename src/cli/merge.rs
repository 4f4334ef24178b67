//! `arena merge`: merges the shards of a ladder into one results file and prints the standings.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{CommandStatus, event, print_message};
use crate::config::{event_flags, values};
use crate::engine::{self, MergeOutcome};
use crate::model::format_count;

/// Join the shards of a ladder; safe to repeat
#[derive(Args)]
#[command(after_help = "\
Example:
  arena merge results/maze-*-of-4.db --out results/maze.db")]
pub struct MergeArgs {
    /// The shards' results files
    #[arg(value_name = "RESULTS", required = true, value_parser = values::create_path_parser())]
    shards: Vec<PathBuf>,
    /// The file to join them in
    #[arg(long, value_name = "FILE", value_parser = values::create_path_parser())]
    out: PathBuf,
    /// Print one JSON object instead of tables
    #[arg(long)]
    json: bool,
}

impl MergeArgs {
    pub fn run(self) -> Result<CommandStatus> {
        let MergeOutcome {
            event_outcome,
            added_run_count,
            missing_run_count,
            is_updated,
        } = engine::merge_shards(&self.shards, &self.out)?;
        let (run_count_text, file_count_text) = (
            format_count(added_run_count, "run"),
            format_count(self.shards.len(), "file"),
        );
        print_message(&format!(
            "Added {run_count_text} from {file_count_text} to {}.",
            crate::report::terminal::events::describe_selected_event(
                &event_outcome.results,
                event_flags::list_settings_flags
            )
        ));
        if is_updated {
            print_message(
                "The bots or the courses have changed since the last merge. The standings are those of these shards, and the earlier runs stay stored.",
            );
        }
        if missing_run_count > 0 {
            let missing_count_text = format_count(missing_run_count, "run");
            print_message(&format!(
                "Still missing: {missing_count_text}. Merge the other shards, or run the ladder with this file as --out."
            ));
        }
        event::report_exposure(&event_outcome.results.store);
        let standings = event_outcome.results.compute_standings()?;
        let play_summary = event::build_play_summary(&event_outcome, false);
        event::print_summary(
            &event::build_view(&event_outcome.results, &standings, Some(play_summary)),
            self.json,
        )?;
        Ok(CommandStatus::Done)
    }
}
