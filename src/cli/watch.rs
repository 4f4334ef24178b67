//! `ladder --watch`: the main thread plays plans, while a watcher thread polls for changes and
//! sends it each new plan.
//!
//! Each poll rereads the config, expands its glob patterns and compares file modification times.
//! inotify would not report new matches of a pattern, or writes by another host to a network file
//! system.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use super::{CommandStatus, event, print_data, print_message, print_styled};
use crate::analysis::Results;
use crate::config::{EventFlags, EventRequest, LadderInputsState, LadderSource};
use crate::engine::{self, EngineEvent, EventOutcome, Plan};
use crate::event::{Event, EventKind};
use crate::process::HostError;
use crate::process::interrupt::{Interrupt, InterruptTrigger};
use crate::report::terminal::progress::ProgressDisplay;
use crate::report::terminal::summary;
use crate::report::text::sanitize_text;
use crate::store::StoreError;

/// Lower bound of the poll interval. The interval is 100 times the duration of a poll, so that
/// polling uses about 1% of a core.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(500);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(3);
/// A change is applied once the input files have been unmodified for this duration.
const DEBOUNCE_INTERVAL: Duration = Duration::from_secs(1);
/// Maximum time for which a continuously changing file can delay the other changes.
const MAX_DEBOUNCE_DELAY: Duration = Duration::from_secs(30);
/// After a failure of the host, the delay doubles from the first value to the second.
const MIN_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);
const INTERRUPT_POLL_INTERVAL: Duration = Duration::from_millis(100);

type PlanLoader<'a> = &'a (dyn Fn() -> Result<EventRequest> + Sync);

/// A plan that is played until it finishes or `cancellation` is raised.
struct WatchIteration {
    plan: Plan,
    cancellation: Interrupt,
}

/// Plays the ladder, and plays it again after each change to its input files, until interrupted.
/// `load_request` reads the request from the current files.
pub fn watch_ladder(
    source: &LadderSource,
    flags: &EventFlags,
    load_request: PlanLoader<'_>,
) -> Result<CommandStatus> {
    let interrupt = Interrupt::install_handlers()?;
    let plan = load_request()?.into_plan(EventKind::Ladder, flags)?;
    let source_description = match source {
        LadderSource::Config(config) => format!("{} and what it names", config.display()),
        LadderSource::BotArgs(args) => args.join(", "),
    };
    print_message(&format!("Watching {source_description}. Ctrl-C ends it."));

    let (iteration_sender, iteration_receiver) = mpsc::channel();
    let (shutdown_trigger, shutdown) = interrupt.with_trigger();
    let watcher = PlanWatcher {
        load_request,
        flags,
        results_path: plan.results_path,
        iteration_sender,
        shutdown,
        cancel_trigger: None,
        last_error_message: None,
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().spawn_scoped(scope, move || watcher.run_poll_loop())?;
        let play_result = play_iterations(&iteration_receiver, flags.json);
        shutdown_trigger.request_interrupt();
        play_result
    })?;
    print_message("Interrupted. The finished runs are stored.");
    Ok(CommandStatus::Interrupted)
}

struct PlanWatcher<'a> {
    load_request: PlanLoader<'a>,
    flags: &'a EventFlags,
    /// Resolved once, so that the results file stays the same when the set of bots changes.
    results_path: PathBuf,
    iteration_sender: Sender<WatchIteration>,
    shutdown: Interrupt,
    /// Cancels the latest iteration.
    cancel_trigger: Option<InterruptTrigger>,
    last_error_message: Option<String>,
}

impl PlanWatcher<'_> {
    fn run_poll_loop(mut self) {
        let mut applied_state = None;
        let mut observed_state = None;
        let (mut last_change_time, mut last_sync_time) = (Instant::now(), Instant::now());
        loop {
            let start_time = Instant::now();
            let request = (self.load_request)().map(|request| EventRequest {
                results_path: Some(self.results_path.clone()),
                ..request
            });
            let polled_state = Some(match &request {
                Ok(request) => Ok(LadderInputsState::capture_state(request, self.flags)),
                Err(error) => Err(format!("{error:#}")),
            });
            let mut poll_interval =
                (start_time.elapsed() * 100).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL);
            if polled_state != observed_state {
                (observed_state, last_change_time) = (polled_state, start_time);
            }
            let is_debounced = last_change_time.elapsed() >= DEBOUNCE_INTERVAL
                || last_sync_time.elapsed() >= MAX_DEBOUNCE_DELAY;
            let is_due =
                observed_state != applied_state && (is_debounced || applied_state.is_none());
            if is_due && self.start_iteration(request) {
                applied_state.clone_from(&observed_state);
            }
            if observed_state == applied_state {
                last_sync_time = start_time;
            } else {
                poll_interval = poll_interval.min(DEBOUNCE_INTERVAL);
            }
            if sleep_unless_interrupted(poll_interval, &self.shutdown) {
                return;
            }
        }
    }

    /// A ladder that cannot be read leaves the last one playing. Returns false if the host failed,
    /// so that the same files must be tried again.
    fn start_iteration(&mut self, request: Result<EventRequest>) -> bool {
        match request.and_then(|request| request.into_plan(EventKind::Ladder, self.flags)) {
            Ok(plan) => {
                let (trigger, cancellation) = self.shutdown.with_trigger();
                self.cancel_trigger
                    .replace(trigger)
                    .iter()
                    .for_each(InterruptTrigger::request_interrupt);
                self.last_error_message = None;
                let _ = self
                    .iteration_sender
                    .send(WatchIteration { plan, cancellation });
                true
            }
            Err(error) => {
                report_error_once(&mut self.last_error_message, &error);
                !is_transient(&error)
            }
        }
    }
}

/// Sleeps for `duration` or until `shutdown` is raised. Returns whether it was raised.
fn sleep_unless_interrupted(duration: Duration, shutdown: &Interrupt) -> bool {
    let start_time = Instant::now();
    while !shutdown.is_requested() {
        if start_time.elapsed() >= duration {
            return false;
        }
        std::thread::sleep(INTERRUPT_POLL_INTERVAL);
    }
    true
}

fn report_error_once(last_error_message: &mut Option<String>, error: &anyhow::Error) {
    let message = format!("{error:#}");
    if last_error_message.as_ref() != Some(&message) {
        let retry_note = if is_transient(error) {
            ", and retrying until that is resolved"
        } else {
            ""
        };
        print_message(&format!("{message}\nStill watching{retry_note}."));
    }
    *last_error_message = Some(message);
}

/// Whether `error` can go away with no change to the watched files: it is the host's, or another
/// process has locked the results file.
fn is_transient(error: &anyhow::Error) -> bool {
    if let Some(error) = error.downcast_ref::<StoreError>() {
        return error.is_locked() || error.is_disk_full();
    }
    error
        .chain()
        .any(|cause| cause.is::<std::io::Error>() || cause.is::<HostError>())
}

/// Plays a round, again after each transient error, until it ends otherwise or is halted.
fn play_round(
    WatchIteration { plan, cancellation }: &WatchIteration,
    as_json: bool,
    last_error_message: &mut Option<String>,
) -> Result<Option<EventOutcome>> {
    let mut retry_delay = MIN_RETRY_DELAY;
    loop {
        let mut progress = ProgressDisplay::default();
        let event_outcome = engine::run_event(plan, cancellation, &mut |engine_event| {
            if let EngineEvent::Started(_) = engine_event {
                // The error is ignored, because `engine::run` reports any problem with the results
                // file.
                progress.suspend_bar(|| {
                    drop(print_last_complete_standings(&plan.results_path, as_json))
                });
            }
            progress.handle_engine_event(engine_event);
        });
        drop(progress);
        let error = match event_outcome {
            Err(error) if is_transient(&error) => error,
            event_outcome => return event_outcome,
        };
        if !cancellation.is_requested() {
            report_error_once(last_error_message, &error);
        }
        if sleep_unless_interrupted(retry_delay, cancellation) {
            return Ok(None);
        }
        // Trying a lock costs nothing, so it needs no backoff.
        if !error.downcast_ref().is_some_and(StoreError::is_locked) {
            retry_delay = (retry_delay * 2).min(MAX_RETRY_DELAY);
        }
    }
}

/// Plays each round, and prints each state that is finished and new.
fn play_iterations(rounds: &Receiver<WatchIteration>, as_json: bool) -> Result<()> {
    let mut last_printed_event: Option<Event> = None;
    let mut complaint = None;
    for iteration in rounds
        .iter()
        .filter(|iteration| !iteration.cancellation.is_requested())
    {
        let cancellation = &iteration.cancellation;
        let event_outcome = match play_round(&iteration, as_json, &mut complaint) {
            Ok(Some(event_outcome)) if !cancellation.is_requested() => event_outcome,
            Err(error) if error.is::<StoreError>() => return Err(error),
            Err(error) if !cancellation.is_requested() => {
                report_error_once(&mut complaint, &error);
                continue;
            }
            _ => continue,
        };
        complaint = None;
        if last_printed_event.as_ref() == Some(&event_outcome.results.event) {
            continue;
        }
        if last_printed_event.is_some() && !as_json {
            print_data(|out| Ok(writeln!(out)?))?;
        }
        let standings = event_outcome.results.compute_standings()?;
        let play_summary = event::build_play_summary(&event_outcome, false);
        // `EPIPE` is propagated, so that the watch ends when stdout is closed.
        event::write_summary(
            &event::build_view(&event_outcome.results, &standings, Some(play_summary)),
            as_json,
        )?;
        last_printed_event = Some(event_outcome.results.event.clone());
    }
    Ok(())
}

/// Prints the names of the new bots that still have runs to play. On a terminal, first prints the
/// last complete standings above the progress bar.
fn print_last_complete_standings(file: &Path, as_json: bool) -> Result<()> {
    let (complete_results, pending_bot_names) =
        Results::open(file, None)?.select_last_complete_event()?;
    if pending_bot_names.is_empty() {
        return Ok(());
    }
    if !as_json && io::stdout().is_terminal() {
        let standings = complete_results.compute_standings()?;
        print_styled(|out| {
            summary::write_standings_table(
                out,
                &event::build_view(&complete_results, &standings, None),
            )
        })?;
    }
    print_message(&format!(
        "Catching up: {}",
        pending_bot_names
            .iter()
            .map(|name| sanitize_text(name))
            .join(", ")
    ));
    Ok(())
}
