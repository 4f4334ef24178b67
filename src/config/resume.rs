//! Implements `--resume`: finds the stored event, and uses its settings as defaults for the
//! command.
//!
//! The engine verifies that the bots and the settings hash are unchanged, since their fingerprints
//! are known only after the build.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;

use super::tuning::add_parameter_placeholders;
use super::{EventFlags, EventRequest, RESULTS_DIRECTORY, from_event};
use crate::analysis::Results;
use crate::bot::BotSpec;
use crate::event::{Event, EventKind, TunedParameter, Tuning};
use crate::model::{format_count, format_thousands};
use crate::store::{AccessMode, Store};

impl EventRequest {
    /// Returns a request that continues the stored event of `self.bots`, with that event's
    /// settings.
    pub fn resume_stored_event(mut self, kind: EventKind, flags: &EventFlags) -> Result<Self> {
        let results_path = match &flags.out {
            Some(results_path) => results_path.clone(),
            None => find_latest_results_for_bots(kind, &self.bots)?,
        };
        let path_text = results_path.display().to_string();
        let events = read_events(&results_path)?;
        self.results_path = Some(results_path.clone());
        self.is_resumed = true;
        // An interrupted SPRT appends an event with a reduced course count, so such events are
        // skipped.
        let Some(stored_event) = events.iter().rfind(|event| !event.was_interrupted) else {
            return Ok(self);
        };
        ensure!(
            stored_event.kind == kind,
            "{path_text} holds a {}, not a {kind}; choose another --out",
            stored_event.kind
        );
        // A results file is untrusted input, so only `--no-sandbox` can disable the sandbox.
        ensure!(
            stored_event.sandbox || flags.game.no_sandbox,
            "the {kind} in {path_text} was played with no sandbox; if you trust its bots, pass --no-sandbox again"
        );

        let base_directory = Path::new("");
        let format_not_found_error = |subject: &str| {
            format!(
                "{subject} of the {kind} in {path_text} is not found from here; name it again, or go to where the {kind} was begun"
            )
        };
        let mut game = None;
        if flags.game.game.is_none() && flags.game.referee.is_none() {
            game = Some(
                from_event::restore_game(stored_event, None, base_directory)
                    .with_context(|| format_not_found_error("the referee"))?,
            );
        }
        if self.bots.len() == stored_event.get_opponent_range().start {
            for participant in &stored_event.participants[stored_event.get_opponent_range()] {
                let mut opponent = BotSpec::parse_unnamed(&participant.source, base_directory)
                    .map_err(|error| {
                        anyhow!(error).context(format_not_found_error("a --vs bot"))
                    })?;
                opponent.name = Some(participant.name.clone());
                self.bots.push(opponent);
            }
        }
        Ok(Self {
            game,
            course_count: match kind {
                // A tuning derives its course count from its budget.
                EventKind::Tuning => None,
                _ => resolve_resumed_count(&results_path, events.len(), stored_event, flags.count)?,
            },
            repeat_count: self.repeat_count.or(Some(stored_event.repeats)),
            sprt: stored_event.sprt,
            bots: self.bots,
            results_path: self.results_path,
            is_resumed: true,
            ..from_event::restore_request(stored_event, base_directory)
        })
    }
}

/// Reads the events in `results_path`. Returns an empty list if the file is empty, as when the
/// command was killed before its first write.
fn read_events(results_path: &Path) -> Result<Vec<Event>> {
    let metadata = results_path.metadata().with_context(|| {
        format!(
            "there is no {} to go on with; check --out, or leave out --resume",
            results_path.display()
        )
    })?;
    if metadata.len() == 0 {
        return Ok(Vec::new());
    }
    Ok(Store::open(results_path, AccessMode::Read)?.read_events()?)
}

/// Returns the total course count of the resumed event. Returns `None`, which removes the cap, if
/// an SPRT has reached its course count without a decision.
fn resolve_resumed_count(
    results_path: &Path,
    event_number: usize,
    stored_event: &Event,
    requested_count: Option<u64>,
) -> Result<Option<u64>> {
    let standings = Results::open(results_path, Some(event_number))?.compute_standings()?;
    let played_count = standings.course_count;
    ensure!(
        requested_count.is_none_or(|count| count >= played_count),
        "{} holds {} already, and -n counts those too; give {} or more",
        results_path.display(),
        format_count(played_count, "course"),
        format_thousands(played_count)
    );
    let sprt_state = standings.duel.and_then(|duel| duel.sprt);
    let is_undecided = sprt_state.is_some_and(|state| state.decision.is_none());
    if is_undecided && played_count == stored_event.courses.count {
        return Ok(None);
    }
    // An SPRT may be decided before every course file has been played.
    let file_count = stored_event.courses.sources.len() as u64;
    Ok(Some(stored_event.courses.count.max(file_count)))
}

/// Returns the parameters of the tuning in `--out`, or else of the latest tuning of `bot`.
pub(super) fn read_tuned_parameters(
    bot: &BotSpec,
    flags: &EventFlags,
) -> Result<Vec<TunedParameter>> {
    let is_tuning_of_bot = |event: &Event| {
        event.tuning.as_ref().is_some_and(|tuning| {
            let tuned_bot = add_parameter_placeholders(bot, &tuning.parameters);
            from_event::is_same_source(&event.participants[Tuning::TUNED_INDEX].source, &tuned_bot)
        })
    };
    let results_path = flags.out.clone().or_else(|| find_latest_results(is_tuning_of_bot)).with_context(|| {
        format!(
            "there is no tuning of {} under {RESULTS_DIRECTORY}/; name its file with --out, or give --param and leave out --resume",
            bot.get_name()
        )
    })?;
    let tuning = read_events(&results_path)?
        .pop()
        .and_then(|event| event.tuning);
    let tuning = tuning.with_context(|| {
        format!(
            "{} holds no tuning to take the parameters from; check --out, or give --param",
            results_path.display()
        )
    })?;
    Ok(tuning.parameters)
}

/// Returns the most recently modified results file whose last event satisfies `predicate`.
fn find_latest_results(predicate: impl Fn(&Event) -> bool) -> Option<PathBuf> {
    let entries = fs::read_dir(RESULTS_DIRECTORY)
        .into_iter()
        .flatten()
        .flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| path.extension() == Some("db".as_ref()))
        .sorted_by_cached_key(|path| {
            Reverse(
                path.metadata()
                    .and_then(|metadata| metadata.modified())
                    .ok(),
            )
        })
        .find(|path| {
            let events = read_events(path).unwrap_or_default();
            events.last().is_some_and(&predicate)
        })
}

fn find_latest_results_for_bots(kind: EventKind, bots: &[BotSpec]) -> Result<PathBuf> {
    find_latest_results(|event| event.kind == kind && has_same_bots(event, bots))
        .with_context(|| {
            format!(
                "there is no {kind} of {}, in that order, under {RESULTS_DIRECTORY}/; name its file with --out, or leave out --resume",
                bots.iter().map(BotSpec::get_name).join(" and ")
            )
        })
}

fn has_same_bots(event: &Event, bots: &[BotSpec]) -> bool {
    let mut pairs = event.participants.iter().zip(bots);
    [event.participants.len(), event.get_opponent_range().start].contains(&bots.len())
        && pairs.all(|(participant, bot)| from_event::is_same_source(&participant.source, bot))
}
