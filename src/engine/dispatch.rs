//! Dispatches the scheduler's matches to the workers, and stores the results.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use tokio::sync::Notify;

use super::{MatchError, PreparedEvent, Progress, TuningPlan, Worker, WorkerPool};
use crate::build::Bot;
use crate::event::Event;
use crate::model::{CourseId, MatchKey, MatchResult};
use crate::rules::CourseInstance;
use crate::schedule::{ScheduleStep, Scheduler};
use crate::store::{EncodedMatch, EncodedTranscript, Store};

/// Interval between commits. If the arena is killed, it loses the runs of this interval and of any
/// commit in progress.
const COMMIT_INTERVAL: Duration = Duration::from_millis(400);
/// Exceeds the number of courses that any scheduler has in progress at once.
const COURSE_CACHE_CAPACITY: usize = 48;

/// A course that is generated lazily by the first worker that needs it.
type SharedCourse = Arc<OnceLock<Box<dyn CourseInstance>>>;

/// Connects an event's [`Scheduler`] to a [`WorkerPool`] and the [`Store`].
pub struct Dispatcher<'a> {
    event: &'a Event,
    prepared_event: &'a PreparedEvent,
    tuning: Option<&'a TuningPlan>,
    scheduler: Mutex<Box<dyn Scheduler + 'a>>,
    /// Wakes the workers that received [`ScheduleStep::Wait`] when a result is recorded.
    result_notifier: Notify,
    course_cache: Mutex<VecDeque<(CourseId, SharedCourse)>>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(
        event: &'a Event,
        prepared_event: &'a PreparedEvent,
        tuning: Option<&'a TuningPlan>,
        scheduler: Box<dyn Scheduler + 'a>,
    ) -> Self {
        Self {
            event,
            prepared_event,
            tuning,
            scheduler: Mutex::new(scheduler),
            result_notifier: Notify::new(),
            course_cache: Mutex::default(),
        }
    }

    pub fn lock_scheduler(&self) -> MutexGuard<'_, Box<dyn Scheduler + 'a>> {
        self.scheduler
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Plays the scheduled matches on `pool` and adds them to `store`. Finished matches are added
    /// even if an error is returned, so the caller must commit in both cases.
    pub fn play_matches(
        &self,
        pool: &WorkerPool,
        store: &Store,
        progress: &mut Progress,
        on_progress: &mut dyn FnMut(&Progress),
    ) -> Result<()> {
        let mut last_commit_time = Instant::now();
        let play_next = async |worker: &mut Worker| match self.wait_for_next_match().await {
            Some(key) => self.play_match(key, worker).await.map(Some),
            None => Ok(None),
        };
        let remaining_run_count = self.lock_scheduler().count_remaining_runs();
        let program_count =
            self.event.get_lineup_size() + usize::from(self.prepared_event.game.judge.is_some());
        let worker_count = remaining_run_count
            .unwrap_or(u64::MAX)
            .min(pool.compute_worker_count(program_count) as u64);
        let mut stored_round_count = store.read_tuning_rounds(self.event)?.len();
        pool.run_repeatedly(worker_count, play_next, |batch| {
            // Tuning rounds are stored before their matches, since a round holds the parameter
            // values of its matches.
            if let Some(tuning) = self.lock_scheduler().as_tuning_schedule() {
                for round in &tuning.rounds[stored_round_count..] {
                    store.add_round(round)?;
                }
                stored_round_count = tuning.rounds.len();
                progress.update_tuning(tuning);
            }
            for played in batch {
                store.add_match(self.event, &played)?;
                progress.record_match(&self.event.game, &played.result);
            }
            if last_commit_time.elapsed() >= COMMIT_INTERVAL {
                last_commit_time = Instant::now();
                store.commit()?;
            }
            progress.update_duel(self.lock_scheduler().get_duel_progress());
            on_progress(progress);
            // After an SPRT decision, the matches in progress are cancelled.
            Ok(progress.sprt.is_none_or(|state| state.decision.is_none()))
        })
    }

    async fn wait_for_next_match(&self) -> Option<MatchKey> {
        loop {
            // Created before the scheduler is queried, so that no notification is lost.
            let result_notification = self.result_notifier.notified();
            let step = self.lock_scheduler().next_step();
            match step {
                ScheduleStep::Play(key) => return Some(key),
                ScheduleStep::Wait => result_notification.await,
                ScheduleStep::Done => return None,
            }
        }
    }

    async fn play_match(
        &self,
        key: MatchKey,
        worker: &mut Worker,
    ) -> Result<EncodedMatch, MatchError> {
        let game = &self.prepared_event.game;
        let shared_course = self.get_shared_course(key.course);
        let course = shared_course.get_or_init(|| game.rules.generate_course(key.course));
        let bots = key
            .lineup
            .iter_bot_indices()
            .filter_map(|bot| self.get_bot_for_course(bot, key.course))
            .collect_vec();
        let bots = bots.iter().map(Cow::as_ref).collect_vec();
        let names = key
            .lineup
            .iter_bot_indices()
            .map(|bot| self.event.participants[bot].name.clone());
        let played = game
            .play_match(
                worker,
                &**course,
                key.course.seed,
                &bots,
                key.lineup.get_seat_range(),
            )
            .await
            .map_err(|mut error| {
                if let MatchError::Referee(referee_error) = &mut error {
                    referee_error.attach_match(key, names);
                }
                error
            })?;

        let result = MatchResult {
            key,
            identity: played.identity,
            runs: played.runs,
            attempt_count: played.attempt_count,
        };
        self.lock_scheduler().record_result(&played.course, &result);
        self.result_notifier.notify_waiters();
        Ok(EncodedMatch {
            course: played.course,
            case: played.case,
            result,
            transcripts: played
                .transcripts
                .iter()
                .map(EncodedTranscript::new)
                .collect(),
            generation: self
                .event
                .iter_lineup_versions(key.lineup)
                .map(|version| version.redone_at)
                .max()
                .unwrap_or(0),
        })
    }

    /// Returns the bot at `bot_index`, with its parameter values for `course` if it is tuned.
    /// Returns `None` if the bot is unplayable.
    fn get_bot_for_course(&self, bot_index: usize, course: CourseId) -> Option<Cow<'_, Bot>> {
        let bot = self.prepared_event.bots[bot_index].as_ref().ok()?;
        let parameters = self.tuning.and_then(|plan| {
            let values = self
                .lock_scheduler()
                .as_tuning_schedule()?
                .get_parameter_values(bot_index, course)?;
            Some(plan.build_parameters(&values))
        });
        Some(match parameters {
            Some(parameters) => Cow::Owned(bot.with_parameters(&parameters)),
            None => Cow::Borrowed(bot),
        })
    }

    fn get_shared_course(&self, id: CourseId) -> SharedCourse {
        let mut course_cache = self
            .course_cache
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some((_, course)) = course_cache.iter().find(|(cached_id, _)| *cached_id == id) {
            return Arc::clone(course);
        }
        let course = SharedCourse::default();
        course_cache.truncate(COURSE_CACHE_CAPACITY);
        course_cache.push_front((id, Arc::clone(&course)));
        course
    }
}
