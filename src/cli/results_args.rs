//! The arguments that select a results file and an event for the read-only commands.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;

use super::print_message;
use crate::analysis::{EventSummary, Results, Standings};
use crate::config::event_flags::list_settings_flags;
use crate::config::{RESULTS_DIRECTORY, values};
use crate::event::{Event, Ranking};
use crate::model::{format_count, format_thousands, quote_text};
use crate::report::commands;
use crate::report::terminal::events;
use crate::report::text::sanitize_text;

#[derive(Args)]
pub struct ResultsArgs {
    /// A results file [default: the newest under results/]
    #[arg(value_parser = values::create_path_parser())]
    results: Option<PathBuf>,
    /// One of the events that `arena standings --list` names [default: the latest]
    #[arg(long, value_name = "N")]
    pub event: Option<usize>,
    /// Rank a scored game for one player another way [default: as it was played]
    #[arg(long, value_name = "wins|relative|total", value_parser = values::parse_ranking)]
    ranking: Option<Ranking>,
}

impl ResultsArgs {
    /// Opens the selected event, and prints its file and description to stderr.
    pub fn open_results(&self) -> Result<Results> {
        let missing_message = "there are no results under results/; name a results file, or run a duel, a ladder or a timing first";
        let results = self.open_file(&self.find_results_path().context(missing_message)?)?;
        print_message(&format!(
            "Reading {}.",
            events::describe_selected_event(&results, list_settings_flags)
        ));
        Ok(results)
    }

    /// Returns the path from the command line, or else the newest `.db` file under `results/`, if
    /// any.
    pub fn find_results_path(&self) -> Option<PathBuf> {
        self.results.clone().or_else(find_newest_results_file)
    }

    pub fn open_file(&self, file: &Path) -> Result<Results> {
        let mut results = Results::open(file, self.event)?;
        if let Some(ranking) = self.ranking {
            results.set_ranking(ranking)?;
        }
        Ok(results)
    }

    /// Calls `open_results`, and also prints a note if the file has a larger finished event.
    pub fn open_for_display(&self) -> Result<Results> {
        let results = self.open_results()?;
        if let Some(larger_event) = self.find_larger_event(&results)? {
            print_message(&format!(
                "The file also has a larger one: --event {} reads {}.",
                larger_event.number,
                events::format_event_summary(&larger_event.event, list_settings_flags)
            ));
        }
        Ok(results)
    }

    /// Computes standings for use as grades. Fails if the choice of event is ambiguous or, unless
    /// `accepts_partial` is set, if the event is incomplete or a bot's tool is missing.
    pub fn compute_grading_standings(
        &self,
        results: &Results,
        accepts_partial: bool,
    ) -> Result<Standings> {
        if let Some(larger_event) = self.find_larger_event(results)? {
            bail!(
                "the event is ambiguous: the latest is smaller than an earlier finished event. Pass one of:\n  \
                 --event {}  {}\n  --event {}  {}",
                larger_event.number,
                events::format_event_summary(&larger_event.event, list_settings_flags),
                results.number,
                events::format_event_summary(&results.event, list_settings_flags)
            );
        }
        let standings = results.compute_standings()?;
        if !accepts_partial {
            ensure_event_complete(results, standings.course_count)?;
            ensure_no_missing_tool(&results.event)?;
        }
        Ok(standings)
    }

    /// Returns a finished event that is larger than the selected event, unless `--event` was given.
    fn find_larger_event(&self, results: &Results) -> Result<Option<EventSummary>> {
        if self.event.is_some() {
            Ok(None)
        } else {
            results.find_larger_finished_event()
        }
    }
}

fn ensure_event_complete(results: &Results, finished_course_count: u64) -> Result<()> {
    let event = &results.event;
    let progress_text = format!(
        "{} of its {}",
        format_thousands(finished_course_count),
        format_count(event.count_shard_courses(), "course")
    );
    let suggestion = match commands::format_resume_command(results) {
        Some(command) => format!("Go on with `{command}`"),
        None => "Run its command again".into(),
    };
    if let Some(shard) = event.shard.filter(|shard| shard.shard_count > 1) {
        bail!(
            "this is only shard {shard} of the ladder; join the shards with `arena merge`, or pass --partial"
        );
    } else if event.is_finished_at(finished_course_count) {
        Ok(())
    } else if event.was_interrupted {
        bail!(
            "the duel is unfinished: its test was interrupted. {suggestion}, or pass --partial for the standings so far"
        );
    } else if results.is_widened {
        bail!(
            "the ladder is unfinished: every bot has played only {progress_text}, since its last event had a lower count. \
             Run it with the full count, pass --partial, or pass --event {} for that event as it was played",
            results.number
        );
    } else {
        bail!(
            "the {} is unfinished: every bot has played only {progress_text}. {suggestion}, or pass --partial",
            event.kind
        );
    }
}

/// Fails if a bot that played earlier now lacks its tool, so that rerunning the ladder with a
/// different PATH cannot silently drop a grade.
fn ensure_no_missing_tool(event: &Event) -> Result<()> {
    match event
        .participants
        .iter()
        .find(|participant| participant.has_missing_tool)
    {
        Some(entry) => bail!(
            "{} has played before, but had no grade in the last run: {}\n\
             Fix that and run the ladder again, or pass --partial to omit its grade",
            quote_text(&entry.name),
            sanitize_text(entry.problem.as_deref().unwrap_or_default())
        ),
        None => Ok(()),
    }
}

fn find_newest_results_file() -> Option<PathBuf> {
    let files = fs::read_dir(RESULTS_DIRECTORY)
        .ok()?
        .flatten()
        .map(|entry| entry.path());
    let databases =
        files.filter(|path| path.extension().is_some_and(|extension| extension == "db"));
    databases.max_by_key(|path| path.metadata().and_then(|file| file.modified()).ok())
}
