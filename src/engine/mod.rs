//! Plays an event and stores its results. This module prints nothing; it reports through
//! [`EngineEvent`]s.
//!
//! The entry point is [`run_event`]. It builds the programs of a [`Plan`] into a [`PreparedEvent`]
//! and registers the event in the store. A `Dispatcher` then assigns each scheduled match that is
//! not yet stored to a [`Worker`] of the [`WorkerPool`].

mod attribution;
mod codingame;
mod dispatch;
mod error;
mod exclusion;
mod game;
mod merge;
mod plan;
mod play;
mod pool;
mod prepare;
mod progress;
mod register;
mod resume;
mod tester;
mod tuning;
mod worker;

use anyhow::{Result, ensure};

use self::dispatch::Dispatcher;
pub use self::error::MatchError;
pub use self::game::PreparedGame;
pub use self::merge::{MergeOutcome, merge_shards};
pub use self::plan::{CourseFile, GameChoice, KnockoutPlan, Plan, generate_random_seed};
pub use self::play::PlayedMatch;
pub use self::pool::WorkerPool;
pub use self::prepare::PreparedEvent;
pub use self::progress::Progress;
pub use self::tester::{CaseFile, Tester, TesterChoice, reject_other_objective, require_objective};
pub use self::tuning::{TuningPlan, UnplayableBotError};
pub use self::worker::{MatchParticipants, Worker};
use crate::analysis::Results;
use crate::event::{Event, EventKind};
use crate::process::interrupt::Interrupt;
use crate::process::{HostError, HostFailure, RetryPolicy};
use crate::schedule::{self, Pairings};
use crate::store::{AccessMode, ReadMode, Store};

/// A notification to the `on_event` callback of [`run_event`].
pub enum EngineEvent<'a> {
    /// The number of prepared bots, and the total number of bots.
    Preparing(usize, usize),
    /// The pool has fewer workers than `--jobs` requested.
    FewerWorkers {
        requested_count: usize,
        actual_count: usize,
    },
    Started(&'a Event),
    Progress(&'a Progress),
}

/// The results of an event, and the numbers of runs that were played or reused from the store.
pub struct EventOutcome {
    pub results: Results,
    pub played_run_count: u64,
    pub reused_run_count: u64,
}

/// Plays the matches of `plan` that are not yet stored. Returns `None` if interrupted before the
/// event is registered.
pub fn run_event(
    plan: &Plan,
    interrupt: &Interrupt,
    on_event: &mut dyn FnMut(EngineEvent<'_>),
) -> Result<Option<EventOutcome>> {
    let access = if plan.kind == EventKind::Ladder || plan.is_resumed {
        AccessMode::Extend
    } else {
        AccessMode::Create
    };
    ensure!(
        access == AccessMode::Extend
            || plan.kind == EventKind::Knockout
            || !plan.results_path.exists(),
        "{}: the file exists, and results are never overwritten; go on with its {} by adding --resume, or choose another --out",
        plan.results_path.display(),
        plan.kind
    );
    let store = Store::open(&plan.results_path, access)?;
    let previous_events = store.read_events()?;
    if let Some(Event { kind, .. }) = previous_events.last() {
        ensure!(
            *kind == plan.kind,
            "{} holds a {kind}, not a {}; choose another --out",
            plan.results_path.display(),
            plan.kind
        );
    }
    let mut running_event = RunningEvent {
        plan,
        store,
        previous_events,
        event: None,
        reused_run_count: 0,
        progress: Progress::new(plan.bots.len()),
    };

    let mut stalled_attempt_count = 0;
    loop {
        let previous_run_count = running_event.progress.played_run_count;
        let Err(error) = running_event.prepare_and_play(interrupt, on_event) else {
            break;
        };
        stalled_attempt_count = if running_event.progress.played_run_count > previous_run_count {
            0
        } else {
            stalled_attempt_count + 1
        };
        let retry_policy = error.downcast_ref().map(HostError::get_retry_policy);
        if stalled_attempt_count == HostFailure::MAX_ATTEMPTS
            || retry_policy != Some(RetryPolicy::Rebuild)
        {
            return Err(error);
        }
    }
    if running_event.event.is_none() {
        return Ok(None);
    }
    running_event.store.commit_final()?;
    Ok(Some(EventOutcome {
        results: Results::from_latest_event(running_event.store)?,
        played_run_count: running_event.progress.played_run_count,
        reused_run_count: running_event.reused_run_count,
    }))
}

/// The state that persists when the bots are rebuilt because their directories were deleted during
/// play.
struct RunningEvent<'a> {
    plan: &'a Plan,
    store: Store,
    previous_events: Vec<Event>,
    /// `None` until the bots are first prepared and the event is registered.
    event: Option<Event>,
    reused_run_count: u64,
    progress: Progress,
}

impl RunningEvent<'_> {
    fn prepare_and_play(
        &mut self,
        interrupt: &Interrupt,
        on_event: &mut dyn FnMut(EngineEvent<'_>),
    ) -> Result<()> {
        let pool = WorkerPool::new(self.plan, interrupt)?;
        if let Some(requested_count) = self
            .plan
            .job_count
            .filter(|&requested_count| requested_count > pool.worker_count && self.event.is_none())
        {
            on_event(EngineEvent::FewerWorkers {
                requested_count,
                actual_count: pool.worker_count,
            });
        }
        let Some(prepared_event) =
            PreparedEvent::from_plan(self.plan, &pool, &mut |ready_count, total_count| {
                on_event(EngineEvent::Preparing(ready_count, total_count))
            })?
        else {
            return Ok(());
        };
        let mut event = match self.event.clone() {
            Some(event) => event,
            None => register::register_event(
                self.plan,
                &self.previous_events,
                &prepared_event,
                &mut self.store,
            )?,
        };
        ensure!(
            prepared_event.has_same_programs(&event),
            "the bots' builds were deleted during play, and a bot has been changed since; run the command again"
        );
        loop {
            on_event(EngineEvent::Started(&event));
            self.event = Some(event.clone());
            let play_result = self.play_remaining_matches(&event, &prepared_event, &pool, on_event);
            let commit_result = self.store.commit();
            let Err(error) = play_result else {
                return Ok(commit_result?);
            };
            if !exclusion::exclude_causing_bots(error, &mut event, &prepared_event, &pool)? {
                return Ok(commit_result?);
            }
            commit_result?;
            self.store.add_event(&event)?;
        }
    }

    fn play_remaining_matches(
        &mut self,
        event: &Event,
        prepared_event: &PreparedEvent,
        pool: &WorkerPool,
        on_event: &mut dyn FnMut(EngineEvent<'_>),
    ) -> Result<()> {
        let mut scheduler = schedule::create_scheduler(
            event,
            &*prepared_event.game.rules,
            self.store.read_tuning_rounds(event)?,
        );
        self.store
            .for_each_course(event, ReadMode::BySeed, |played_course| {
                for result in played_course.iter_results() {
                    if let Some(tester) = prepared_event.game.get_tester() {
                        tester.validate_scale(&result.runs)?;
                    }
                    scheduler.record_result(&played_course.metadata, result);
                }
                anyhow::Ok(())
            })?;
        self.progress.total_run_count = scheduler
            .count_remaining_runs()
            .map(|run_count| run_count + self.progress.played_run_count);
        self.reused_run_count = self
            .progress
            .total_run_count
            // Saturates, because the played runs include those of bots that were excluded later.
            .map_or(0, |run_count| {
                Pairings::new(event)
                    .count_total_runs()
                    .saturating_sub(run_count)
            });
        let previous_run_count = self.progress.played_run_count;
        let previous_sprt_run_count = scheduler
            .get_duel_progress()
            .map_or(0, |duel_progress| duel_progress.run_count);

        let dispatcher =
            Dispatcher::new(event, prepared_event, self.plan.tuning.as_ref(), scheduler);
        let play_result =
            dispatcher.play_matches(pool, &self.store, &mut self.progress, &mut |progress| {
                on_event(EngineEvent::Progress(progress))
            });
        if let Some(duel_progress) = dispatcher
            .lock_scheduler()
            .get_duel_progress()
            .filter(|_| event.sprt.is_some() && play_result.is_ok())
        {
            // Workers play ahead of the SPRT. The event is truncated to the courses that the test
            // has consumed.
            let mut truncated_event = event.clone();
            truncated_event.was_interrupted = !duel_progress.is_decided()
                && duel_progress.course_count < event.courses.count
                && event.has_enough_bots();
            truncated_event.courses.count = duel_progress.course_count;
            truncated_event
                .courses
                .explicit_courses
                .truncate(duel_progress.course_count as usize);
            self.store.add_event(&truncated_event)?;
            let new_sprt_run_count =
                previous_run_count + duel_progress.run_count - previous_sprt_run_count;
            self.progress.played_run_count = self
                .progress
                .played_run_count
                .min(new_sprt_run_count)
                .min(duel_progress.run_count);
            self.reused_run_count = duel_progress.run_count - self.progress.played_run_count;
        }
        play_result
    }
}
