//! Builds an event's referee, and then its bots in parallel.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};

use super::{GameChoice, Plan, PreparedGame, Worker, WorkerPool};
use crate::build::{
    Bot, Builder, CachedErrorPolicy, LaunchOptions, PrepareError, UnplayableReason,
};
use crate::event::{Event, EventKind, Ranking, Tuning};
use crate::model::format_count;
use crate::process::{HostError, interrupt};
use crate::stats::EloModel;

/// The built game and bots of an event.
pub struct PreparedEvent {
    pub game: PreparedGame,
    /// Each bot or the reason that it is unplayable, in the order of `Plan::bots`.
    pub bots: Vec<Result<Bot, UnplayableReason>>,
}

impl PreparedEvent {
    /// Builds the game and the bots of `plan`. Calls `on_progress` with the number of prepared bots
    /// and the total. Returns `None` if interrupted.
    pub fn from_plan(
        plan: &Plan,
        pool: &WorkerPool,
        on_progress: &mut dyn FnMut(usize, usize),
    ) -> Result<Option<Self>> {
        let mut programs: Vec<_> = plan.bots.iter().collect();
        if let GameChoice::Refereed(referee) = &plan.game {
            programs.push(referee);
        }
        let builder = Builder::open(
            Arc::clone(&pool.host),
            plan.languages.clone(),
            plan.compiler_options.clone(),
            &plan.private_files,
            &programs,
        )?;
        let Some(game) = PreparedGame::from_plan(plan, pool, &builder)? else {
            return Ok(None);
        };
        ensure!(
            plan.kind != EventKind::Time || game.profile.seats == 1 || !game.profile.is_interactive,
            "`arena time` plays each bot alone, but {} is a game for {}; use `arena duel` or `arena ladder`",
            game.profile.name,
            format_count(game.profile.seats, "player")
        );
        ensure!(
            game.profile.seats == 1 || game.profile.ranking == Ranking::Wins,
            "{} is a game for {}, whose scores depend on the opponent, so it is ranked by wins; leave out --ranking (`ranking` in a config)",
            game.profile.name,
            format_count(game.profile.seats, "player")
        );
        let is_logistic = plan
            .sprt
            .is_some_and(|sprt| sprt.model == EloModel::Logistic);
        ensure!(
            !is_logistic || game.profile.ranking == Ranking::Wins,
            "logistic Elo is a measure of wins; leave out --elo-model, or pass --ranking wins"
        );
        let has_opponents = game.profile.is_interactive && game.profile.seats > 1;
        ensure!(
            plan.kind != EventKind::Duel || plan.bots.len() <= 2 || has_opponents,
            "bots do not affect each other in {}, so --vs would change nothing; leave it out, or use `arena ladder`",
            game.profile.name
        );

        // A tuned bot is prepared once, at the index of its last role.
        let copy_count = plan
            .tuning
            .as_ref()
            .map_or(0, |_| Tuning::ROLE_NAMES.len() - 1);
        let expected_count = plan.bots.len() - copy_count;
        let next_index = AtomicUsize::new(copy_count);
        let prepare_next = async |worker: &mut Worker| {
            let index = next_index.fetch_add(1, Ordering::Relaxed);
            if index >= plan.bots.len() {
                return Ok(None);
            }
            Ok(Some((
                index,
                prepare_bot(plan, index, &game, &builder, worker).await?,
            )))
        };
        let mut bots = Vec::new();
        pool.run_repeatedly(expected_count as u64, prepare_next, |prepared_bots| {
            bots.extend(prepared_bots);
            on_progress(bots.len(), expected_count);
            Ok(true)
        })?;
        bots.sort_by_key(|&(index, _)| index);
        // A signal that interrupts the copying of a bot's files makes the bot appear unplayable.
        if bots.len() < expected_count || interrupt::check_interrupt().is_err() {
            return Ok(None);
        }
        let mut bots: Vec<_> = bots.into_iter().map(|(_, bot)| bot).collect();
        let has_tool_failure = |bot: &Result<Bot, UnplayableReason>| {
            matches!(
                bot,
                Err(UnplayableReason::Tool { .. }
                    | UnplayableReason::UnresolvedDependencies(_)
                    | UnplayableReason::Revision(_))
            )
        };
        if bots.iter().any(has_tool_failure) {
            pool.host
                .task_limits
                .check_tool_failure()
                .map_err(HostError::from)?;
        }
        if let Some(tuning) = &plan.tuning {
            bots = tuning.assign_roles(bots, &plan.bots[copy_count..])?;
        }
        Ok(Some(Self { game, bots }))
    }

    /// Returns whether the rules and the bot fingerprints equal those stored in `event`.
    pub fn has_same_programs(&self, event: &Event) -> bool {
        let fingerprints = self
            .bots
            .iter()
            .map(|bot| bot.as_ref().ok().map(|bot| &bot.fingerprint));
        self.game.rules_entry == event.rules
            && fingerprints.eq(event
                .participants
                .iter()
                .map(|participant| participant.fingerprint.as_ref()))
    }
}

async fn prepare_bot(
    plan: &Plan,
    index: usize,
    game: &PreparedGame,
    builder: &Builder,
    worker: &mut Worker,
) -> Result<Result<Bot, UnplayableReason>, HostError> {
    let mut spec = plan.bots[index].clone();
    if let Some(tuning) = plan
        .tuning
        .as_ref()
        .filter(|_| index < Tuning::ROLE_NAMES.len())
    {
        spec.parameters = tuning.build_parameters(&tuning.tuning.get_start_values());
    }
    let spec = &spec;
    let is_redone = plan.redo_bots.contains(&spec.get_name());
    let launch_options = LaunchOptions {
        limits: plan.limits,
        mode: game.rules.get_mode_choice(),
        // A warm start has no benefit in a game without turns.
        allows_warm_start: plan.allows_warm_start && game.profile.has_turns,
        is_trusted: false,
        forces_mode_detection: is_redone,
        cached_error_policy: if is_redone {
            CachedErrorPolicy::Discard
        } else {
            plan.cached_error_policy
        },
    };
    if let Some(bot) = builder.create_house_bot(spec, launch_options) {
        return Ok(Ok(bot));
    }
    match builder
        .prepare_bot(spec, launch_options, &mut worker.get_supervisors(1)?[0])
        .await
    {
        Ok(bot) => Ok(Ok(bot)),
        Err(PrepareError::Unplayable(reason)) => Ok(Err(reason)),
        Err(PrepareError::Host(error @ HostError::Failure(_))) => Err(error),
        Err(PrepareError::Host(error)) => {
            Err(io::Error::other(format!("while preparing {}: {error}", spec.get_name())).into())
        }
    }
}
