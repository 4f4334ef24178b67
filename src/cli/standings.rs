//! `arena standings`: prints the standings of a stored event, or lists the events of a results
//! file.

use anyhow::{Result, anyhow};
use clap::Args;
use itertools::Itertools;

use super::results_args::ResultsArgs;
use super::{CommandStatus, bot_selector, event, print_json, print_message, print_styled};
use crate::analysis::Standings;
use crate::config::event_flags::list_settings_flags;
use crate::model::quote_text;
use crate::report::terminal::events;
use crate::report::view::GroupingRow;

/// Print the table of a stored event, finished or not
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena standings
  arena standings --by size
  arena standings --against house:wall-follower
  arena standings results/maze.db --list
  arena standings results/maze.db --event 2 --json")]
pub struct StandingsArgs {
    #[command(flatten)]
    results_args: ResultsArgs,
    /// Name the file's events instead
    #[arg(long, conflicts_with = "event")]
    list: bool,
    /// Show the results on each kind of course: style, size, or a referee's or bots' tag
    #[arg(long, value_name = "TAG", conflicts_with = "list")]
    by: Option<String>,
    /// Show how each bot does against this one, or with `previous`, against the one before it
    #[arg(long, value_name = "BOT|previous", conflicts_with_all = ["list", "by"])]
    against: Option<String>,
    /// Print one JSON object instead of tables
    #[arg(long)]
    json: bool,
}

impl StandingsArgs {
    pub fn run(self) -> Result<CommandStatus> {
        if self.list {
            let results = self.results_args.open_results()?;
            let event_summaries = results.list_events()?;
            if self.json {
                return print_json(&events::build_event_list(
                    &results,
                    &event_summaries,
                    list_settings_flags,
                ));
            }
            print_styled(|out| {
                write!(
                    out,
                    "{}",
                    events::render_event_table(&event_summaries, list_settings_flags)
                )
            })?;
            return Ok(CommandStatus::Done);
        }
        let results = self.results_args.open_for_display()?;
        if results.is_knockout() && self.by.is_none() && self.against.is_none() {
            return super::knockout::print_bracket(&results, self.json)
                .map(|()| CommandStatus::Done);
        }
        if results.is_tuning() && self.by.is_none() && self.against.is_none() {
            return super::tune::print_tuning(&results, None, self.json)
                .map(|()| CommandStatus::Done);
        }
        let latest_event_number = results.number;
        let (results, pending_bot_names) = match self.results_args.event {
            None => results.select_last_complete_event()?,
            Some(_) => (results, Vec::new()),
        };
        if !pending_bot_names.is_empty() {
            print_message(&format!(
                "Catching up: {}. These are the last finished standings, of event {}; --event {latest_event_number} shows the unfinished ones.",
                pending_bot_names
                    .iter()
                    .map(|name| quote_text(name))
                    .join(", "),
                results.number
            ));
        }
        let baseline_choice = self
            .against
            .as_deref()
            .map(|selector| bot_selector::resolve_baseline_choice(&results.event, selector));
        let baseline_choice = baseline_choice.transpose()?;
        let standings = results.compute_standings_against(baseline_choice)?;
        let groupings = results.group_by_tags(self.by.as_deref().as_slice(), standings.baseline)?;
        let mut view = event::build_view(&results, &standings, None);
        view.pending_bots = pending_bot_names;
        if let Some(tag) = &self.by {
            let grouping = groupings
                .first()
                .ok_or_else(|| build_unknown_tag_error(tag, &standings))?;
            view.grouping = Some(GroupingRow::new(&view, grouping, usize::MAX));
        }
        if let Some(baseline_choice) = baseline_choice {
            view.set_baseline_comparison(&results.compare_with_baseline(baseline_choice)?);
        }
        event::print_summary(&view, self.json)?;
        Ok(CommandStatus::Done)
    }
}

fn build_unknown_tag_error(tag: &str, standings: &Standings) -> anyhow::Error {
    const MAX_LISTED_TAGS: usize = 50;
    let known_tags = standings.tags.list_with_sources();
    let mut names = known_tags
        .iter()
        .take(MAX_LISTED_TAGS)
        .map(|(name, _)| quote_text(name));
    let suggestion = match known_tags.len() {
        0 => "a referee can send \"tags\", and a bot can print `[TDATA] name = value` on stderr"
            .into(),
        1..=MAX_LISTED_TAGS => format!("the tags are {}", names.join(", ")),
        _ => format!("the tags include {}", names.join(", ")),
    };
    anyhow!(
        "no finished course has the tag {}; {suggestion}",
        quote_text(tag)
    )
}
