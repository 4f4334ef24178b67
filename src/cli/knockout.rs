//! `arena knockout`: plays a bracket among the top bots of a ladder. Also prints and exports stored
//! brackets.

use anyhow::{Result, ensure};
use clap::Args;

use super::results_args::ResultsArgs;
use super::{CommandStatus, event, print_data, print_json, print_styled};
use crate::analysis::Results;
use crate::config::KnockoutFlags;
use crate::report::BracketView;
use crate::report::export::{self, ExportFormat};
use crate::report::terminal::knockout;

/// Play a bracket among the best of a finished ladder, on fresh courses
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena knockout results/class.db --top 8 --out final.db
  arena report final.db --out final.html

A tie goes to the bot with more points. If the points are equal it plays 5 extra courses, and then the
higher seed wins.")]
pub struct KnockoutArgs {
    #[command(flatten)]
    ladder: ResultsArgs,
    #[command(flatten)]
    flags: KnockoutFlags,
    /// Print one JSON object instead of the bracket
    #[arg(long)]
    json: bool,
}

impl KnockoutArgs {
    pub fn run(self) -> Result<CommandStatus> {
        let plan = self.flags.into_plan(&self.ladder.open_for_display()?)?;
        let Some((event_outcome, interrupted)) = event::play_event(&plan)? else {
            return Ok(CommandStatus::Interrupted);
        };
        print_bracket(&event_outcome.results, self.json)?;
        Ok(if interrupted {
            CommandStatus::Interrupted
        } else {
            CommandStatus::Done
        })
    }
}

pub fn print_bracket(results: &Results, as_json: bool) -> Result<()> {
    let view = BracketView::from_results(results)?;
    if as_json {
        print_json(&view).map(drop)
    } else {
        print_styled(|out| knockout::write_bracket(out, &view))
    }
}

pub fn export_placements(
    results: &Results,
    format: ExportFormat,
    accepts_partial: bool,
) -> Result<CommandStatus> {
    let view = BracketView::from_results(results)?;
    ensure!(
        accepts_partial || view.winner.is_some(),
        "the knockout is unfinished; play it again, or pass --partial for the ranks so far"
    );
    print_data(|out| export::export_placements(out, &view, format))
}
