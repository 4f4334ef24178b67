//! Implements `arena check`, which tests a bot, a referee or a tester and diagnoses its failures.
//!
//! [`run_check`] is the entry point, and reports each [`CheckStep`] through a callback.
//! [`BuiltInCheck`] tests a bot of a built-in game, and the `referee` and `tester` modules handle
//! the other games. A failure is explained by a `LikelyCause`. `BatchCheck` holds the results for
//! all bots of a ladder.

pub mod batch;
mod built_in;
mod cause;
mod diagnosis;
mod file_warnings;
mod maze;
mod other_game;
mod referee;
mod rule_variants;
mod signal;
mod tester;
mod trapped;

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use self::built_in::BuiltInCheck;
use crate::analysis::ReplayedRun;
use crate::build::{Bot, UnplayableReason};
use crate::engine::{MatchError, Plan, PreparedEvent, PreparedGame, Worker, WorkerPool};
use crate::game::GeneratorSettings;
use crate::model::format_count;
use crate::process::interrupt::Interrupt;
use crate::rules::RefereeError;

pub use self::referee::list_stub_bot_commands;

const SEEDS: std::ops::Range<u64> = 1..4;

/// Returns the generator settings for small courses. Corridor mazes have no cycles, so any correct
/// strategy escapes them.
pub fn create_small_course_settings() -> GeneratorSettings {
    let settings = "maze = { size = [7, 11], styles = ['corridors'] }\nracetrack = { length = 60 }";
    toml::from_str(settings).expect("these settings are valid")
}

/// The result of one step of a check, as reported to the user.
pub enum CheckStep {
    /// The command that built the bot.
    Command(String),
    Passed(String),
    /// An informational message that is not a failure.
    Note(String),
    Failed {
        summary: String,
        /// Supporting output, such as a compiler's error messages.
        details: String,
        replayed: Option<Box<ReplayedRun>>,
        cause: Option<String>,
    },
}

impl CheckStep {
    /// Creates a `Failed` step without a run. The first line of `message` is the `summary`, and the
    /// rest is the `details`.
    fn from_error_message(message: &str, cause: Option<String>) -> Self {
        let (summary, details) = message.split_once('\n').unwrap_or((message, ""));
        Self::Failed {
            summary: summary.into(),
            details: details.into(),
            replayed: None,
            cause,
        }
    }

    fn from_unplayable(reason: &UnplayableReason) -> Self {
        Self::from_error_message(&reason.to_string(), diagnosis::diagnose_unplayable(reason))
    }

    fn from_failed_run(summary: String, replayed: ReplayedRun, cause: Option<String>) -> Self {
        Self::Failed {
            summary,
            details: String::new(),
            replayed: Some(Box::new(replayed)),
            cause,
        }
    }
}

type StepCallback<'a> = &'a mut dyn FnMut(CheckStep);

/// A [`StepCallback`] that can also be called from a worker thread.
type SharedStepCallback<'a> = &'a (dyn Fn(CheckStep) + Sync);

/// Runs the check, calling `on_step` for each step, until the first failure or an interrupt.
/// Returns true if no step failed.
pub fn run_check(
    plan: &Plan,
    has_bot: bool,
    interrupt: &Interrupt,
    on_step: SharedStepCallback<'_>,
) -> Result<bool> {
    let pool = WorkerPool::new(plan, interrupt)?;
    let has_failed = AtomicBool::new(false);
    let on_step = |step: CheckStep| {
        has_failed.fetch_or(matches!(step, CheckStep::Failed { .. }), Ordering::Relaxed);
        on_step(step);
    };
    match check_participants(plan, has_bot, &pool, &on_step) {
        Err(error) if error.is::<RefereeError>() => {
            on_step(CheckStep::from_error_message(&error.to_string(), None));
        }
        result => result?,
    }
    Ok(!has_failed.into_inner())
}

fn check_participants(
    plan: &Plan,
    has_bot: bool,
    pool: &WorkerPool,
    on_step: SharedStepCallback<'_>,
) -> Result<()> {
    let Some(prepared_event) = PreparedEvent::from_plan(plan, pool, &mut |_, _| {})? else {
        return Ok(());
    };
    let game = &prepared_event.game;
    if let Some(mode) = game
        .profile
        .mode
        .filter(|_| game.judge.is_some() && game.get_tester().is_none())
    {
        let player_count_text = format_count(game.profile.seats, "player");
        let league = game.rules_entry.get_league();
        let league = league.map(|league| format!(", in league {league}"));
        on_step(CheckStep::Passed(format!(
            "the referee starts, for {player_count_text} in {} mode{}",
            mode.as_str(),
            league.unwrap_or_default()
        )));
    }
    let command = match &prepared_event.bots[0] {
        Ok(bot) => bot.build_command.as_deref(),
        Err(reason) => reason.get_build_command(),
    };
    if let Some(command) = command.filter(|_| has_bot) {
        on_step(CheckStep::Command(command.into()));
    }
    let bot = match &prepared_event.bots[0] {
        Ok(bot) => bot,
        Err(reason) => {
            on_step(CheckStep::from_unplayable(reason));
            return Ok(());
        }
    };
    if has_bot {
        on_step(CheckStep::Passed(format!(
            "builds and starts ({})",
            bot.kind
        )));
    }
    pool.run_once(async |worker: &mut Worker| {
        let on_step = &mut |step| on_step(step);
        if has_bot {
            check_bot(worker, plan, game, bot, &plan.bots[0].get_name(), on_step).await
        } else {
            check_judge(worker, &prepared_event, on_step).await
        }
    })?;
    Ok(())
}

async fn check_bot(
    worker: &mut Worker,
    plan: &Plan,
    game: &PreparedGame,
    bot: &Bot,
    name: &str,
    on_step: StepCallback<'_>,
) -> Result<(), MatchError> {
    match (plan.game.as_built_in(), game.get_tester()) {
        (Some(game), _) => {
            let generator = game.create_generator(&plan.generator_settings);
            let courses: Vec<_> = SEEDS
                .map(|seed| (seed, generator.generate_course(seed)))
                .collect();
            let mut check = BuiltInCheck {
                worker,
                game,
                courses: &courses,
                bot,
                name,
            };
            check.run_steps(on_step).await
        }
        (None, Some(tester)) => {
            tester::check_solver(worker, game, tester, bot, name, on_step).await
        }
        (None, None) => referee::check_bot(worker, game, bot, name, on_step).await,
    }
}

/// Checks a referee or a tester without a user's bot. The bots of `prepared_event` are the stub
/// bots.
async fn check_judge(
    worker: &mut Worker,
    prepared_event: &PreparedEvent,
    on_step: StepCallback<'_>,
) -> Result<(), MatchError> {
    let bots: Result<Vec<&Bot>, _> = prepared_event.bots.iter().map(Result::as_ref).collect();
    let bots =
        bots.map_err(|reason| io::Error::other(format!("cannot start a stub bot: {reason}")))?;
    match prepared_event.game.get_tester() {
        Some(tester) => {
            tester::check_tester(worker, &prepared_event.game, tester, &bots, on_step).await
        }
        None => referee::check_referee(worker, &prepared_event.game, &bots, on_step).await,
    }
}

fn create_repeatability_step(is_repeatable: bool) -> CheckStep {
    if is_repeatable {
        return CheckStep::Passed("is deterministic on the same course".into());
    }
    let suggestion = "to make its results repeatable, seed its random number generator from the environment variable ARENA_SEED";
    CheckStep::Note(format!(
        "is not deterministic on the same course; {suggestion}"
    ))
}
