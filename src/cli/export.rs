//! `arena export`: prints the runs or standings of a stored event as JSON Lines or CSV.

use anyhow::{Result, bail};
use clap::Args;

use super::results_args::ResultsArgs;
use super::{CommandStatus, bot_selector, event, print_data};
use crate::analysis::BaselineChoice;
use crate::report::export::{self, ExportFormat};
use crate::report::view::baseline;

/// Print the runs, or the standings, as JSON Lines or CSV
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena export | head -n 1
  arena export results/maze.db --standings --format csv > grades.csv")]
pub struct ExportArgs {
    #[command(flatten)]
    results_args: ResultsArgs,
    /// JSON Lines for scripts, CSV for spreadsheets
    #[arg(long, default_value = "jsonl")]
    format: ExportFormat,
    /// A line for each bot instead of each run
    #[arg(long)]
    standings: bool,
    /// Accept the standings of an event that is unfinished or has lost a tool, or of one shard
    #[arg(long, requires = "standings")]
    partial: bool,
    /// Add each bot's share of the points against this one, which no other entry can move
    #[arg(long, value_name = "BOT", requires = "standings")]
    against: Option<String>,
}

impl ExportArgs {
    pub fn run(self) -> Result<CommandStatus> {
        if !self.standings {
            let results = self.results_args.open_for_display()?;
            return print_data(|out| export::export_runs(out, &results, self.format));
        }
        let results = self.results_args.open_results()?;
        if results.is_knockout() && self.against.is_none() {
            return super::knockout::export_placements(&results, self.format, self.partial);
        }
        if results.is_tuning() && self.against.is_none() {
            return super::tune::export_parameters(&results, self.format, self.partial);
        }
        let standings = self
            .results_args
            .compute_grading_standings(&results, self.partial)?;
        let mut view = event::build_view(&results, &standings, None);
        if let Some(selector) = &self.against {
            let baseline = bot_selector::find_baseline_bot(&results.event, selector)?;
            if let Some(reason) = baseline::explain_participant_dependence(&results.event, baseline)
            {
                bail!("--against would depend on the other entries: {reason}");
            }
            view.set_baseline_comparison(
                &results.compare_with_baseline(BaselineChoice::Bot(baseline))?,
            );
        }
        print_data(|out| export::export_standings(out, &view, self.format))
    }
}
