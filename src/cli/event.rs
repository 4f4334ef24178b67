//! Shared code of the commands that play an event: runs a `Plan` with a progress display, builds
//! the `View` and prints it.

use anyhow::Result;

use super::{CommandStatus, is_closed_pipe, print_json, print_message, print_styled};
use crate::analysis::{Results, Standings};
use crate::config::event_flags;
use crate::engine::{self, EventOutcome, GameChoice, Plan};
use crate::event::Event;
use crate::process::interrupt::Interrupt;
use crate::process::sandbox::is_memory_restricted_by_yama;
use crate::report::commands;
use crate::report::terminal::progress::ProgressDisplay;
use crate::report::terminal::summary;
use crate::report::view::{GridView, PlaySummary, ReproductionFlags, View};
use crate::store::{PermissionCheckResult, Store};

/// Plays `plan` and prints its summary. The status is `BotFailed` if `has_failed` returns true and
/// the event was not interrupted.
pub fn run_event(
    plan: &Plan,
    as_json: bool,
    has_failed: impl Fn(&Event, &Standings) -> bool,
) -> Result<CommandStatus> {
    run_event_with_printer(plan, |view| print_summary(&view, as_json), has_failed)
}

pub fn run_event_with_printer(
    plan: &Plan,
    print_view: impl FnOnce(View<'_>) -> Result<()>,
    has_failed: impl Fn(&Event, &Standings) -> bool,
) -> Result<CommandStatus> {
    let Some((event_outcome, interrupted)) = play_event(plan)? else {
        return Ok(CommandStatus::Interrupted);
    };
    let standings = event_outcome.results.compute_standings()?;
    let play_summary = build_play_summary(&event_outcome, interrupted);
    print_view(build_view(
        &event_outcome.results,
        &standings,
        Some(play_summary),
    ))?;
    Ok(match has_failed(&event_outcome.results.event, &standings) {
        _ if interrupted => CommandStatus::Interrupted,
        true => CommandStatus::BotFailed,
        false => CommandStatus::Done,
    })
}

/// Plays `plan`, and returns the outcome and whether the event was interrupted. Returns `None` if
/// the interrupt arrived before play started.
pub fn play_event(plan: &Plan) -> Result<Option<(EventOutcome, bool)>> {
    if let GameChoice::Tester(tester) = &plan.game
        && let Some(warning) = tester.format_warnings()
    {
        print_message(&format!("Note: {warning}."));
    }
    if plan.sandbox && plan.game.has_tester_case_files() && is_memory_restricted_by_yama() {
        print_message(
            "Note: with Yama's `ptrace_scope` at 2 or 3, a solver that guesses the path of an answer file can read its size; \
             set kernel.yama.ptrace_scope=1, or put a random name in that path.",
        );
    }
    let interrupt = Interrupt::install_handlers()?;
    let mut progress = ProgressDisplay::default();
    let event_outcome = engine::run_event(plan, &interrupt, &mut |engine_event| {
        progress.handle_engine_event(engine_event)
    });
    drop(progress);
    let Some(event_outcome) = event_outcome? else {
        return Ok(None);
    };
    report_exposure(&event_outcome.results.store);
    let interrupted = interrupt.is_requested();
    if interrupted {
        print_message("Interrupted. The finished runs are stored.");
        if let Some(command) = commands::format_resume_command(&event_outcome.results) {
            print_message(&format!("To go on: {command}"));
        }
    }
    Ok(Some((event_outcome, interrupted)))
}

/// Prints a note if the results file was world-readable when an event was stored in it.
pub fn report_exposure(store: &Store) {
    let mode_message = match store.get_exposure() {
        None => return,
        Some(PermissionCheckResult::Restricted) => {
            "It now has mode 0600; `chmod g+r` shares it with a group"
        }
        Some(PermissionCheckResult::StillWorldReadable) => {
            "Its mode cannot be changed; keep it in a directory that only you can enter"
        }
    };
    print_message(&format!(
        "Note: every local user could read {}, which holds the seed. {mode_message}.",
        store.path().display()
    ));
}

pub fn build_play_summary(event_outcome: &EventOutcome, interrupted: bool) -> PlaySummary {
    PlaySummary {
        runs_played: event_outcome.played_run_count,
        runs_reused: event_outcome.reused_run_count,
        interrupted,
    }
}

/// Builds the view of `results`. `play_summary` is `None` for a read-only command.
pub fn build_view<'a>(
    results: &'a Results,
    standings: &'a Standings,
    play_summary: Option<PlaySummary>,
) -> View<'a> {
    View::new(
        results,
        standings,
        build_reproduction_flags(&results.event),
        play_summary,
    )
}

pub fn build_reproduction_flags(event: &Event) -> ReproductionFlags {
    ReproductionFlags {
        game_flags: event_flags::list_game_flags(event),
        settings_flags: event_flags::list_settings_flags(event),
        course_generator: event_flags::describe_course_generator(event),
    }
}

pub fn write_summary(view: &View<'_>, as_json: bool) -> Result<()> {
    if as_json {
        print_json(view).map(drop)
    } else {
        print_styled(|out| summary::write_summary(out, view))
    }
}

pub fn print_summary(view: &View<'_>, as_json: bool) -> Result<()> {
    // Ignores `EPIPE`, which would otherwise replace a `BotFailed` exit status with 0.
    write_summary(view, as_json).or_else(|error| {
        if is_closed_pipe(&error) {
            Ok(())
        } else {
            Err(error)
        }
    })
}

pub fn print_summary_with_grid(view: View<'_>, as_json: bool) -> Result<()> {
    let rows = view.results.build_grid()?;
    // Rebinding shortens the lifetime parameter of `view` to that of `rows`.
    let mut view = view;
    view.grid = Some(GridView::new(view.event, &rows));
    print_summary(&view, as_json)
}

pub fn has_unplayable_bot(event: &Event) -> bool {
    event
        .participants
        .iter()
        .any(|participant| participant.problem.is_some())
}
