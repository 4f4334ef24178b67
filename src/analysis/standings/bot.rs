//! Accumulates one bot's results for the standings.

use std::collections::BTreeMap;
use std::time::Duration;

use super::uncharged_time::UnchargedTime;
use crate::analysis::comparison::record_loss;
use crate::analysis::severity::AssessedRun;
use crate::analysis::{BoundedTagMap, WorstRun};
use crate::event::{Event, GameProfile};
use crate::model::{CourseMetadata, Run, TagRef, Verdict};
use crate::rules::{WinDrawLoss, relative_scores};
use crate::stats::{Histogram, MeanAccumulator, Rating};
use crate::store::PlayedCourse;

const MAX_RECORDED_FAILURES: usize = 10;

/// One bot's rank, results and resource usage in an event.
#[derive(Default)]
pub struct BotStanding {
    /// The 1-based rank. Bots with equal results have equal ranks. `None` for a bot with no run.
    pub rank: Option<usize>,
    /// The best and worst statistically plausible rank.
    pub rank_range: Option<(usize, usize)>,
    /// `None` unless the ranking is by wins.
    pub rating: Option<Rating>,
    pub score: WinDrawLoss,
    pub run_count: u64,
    pub verdict_counts: BTreeMap<Verdict, u64>,
    pub pass_count: u64,
    /// The proportion of runs that passed, with one sample per distinct course.
    course_pass_rates: MeanAccumulator,
    /// One sample per run on the current course: 1 for a pass and 0 otherwise.
    current_course_passes: MeanAccumulator,
    /// The number of runs that ended in a fault before the first move.
    pub startup_failure_count: u64,
    /// The sum of moves over the passing runs. `passing_par` and `passing_move_limit` cover the
    /// same runs.
    pub passing_moves: u64,
    pub passing_par: u64,
    pub passing_move_limit: u64,
    /// The referee's score of each run.
    pub points: MeanAccumulator,
    /// The mean of each numeric figure that the bot reported about itself, by name.
    pub figures: BoundedTagMap<MeanAccumulator>,
    /// The number of requests sent to the bot. `charged_time` is the total time charged for them.
    request_count: u64,
    charged_time: Duration,
    max_request_time: Duration,
    /// Whether some run was stored without its maximum move time.
    is_max_request_time_unknown: bool,
    pub uncharged_time: UnchargedTime,
    /// One sample per run, as in `wall_us` and `peak_kib`.
    pub cpu_us: Histogram,
    pub wall_us: Histogram,
    pub peak_kib: Histogram,
    /// The most severe losses, most severe first, with at most one per course.
    pub worst_losses: Vec<WorstRun>,
    /// The first `MAX_RECORDED_FAILURES` failed runs, plus the first failed run with each other
    /// verdict.
    pub failures: Vec<WorstRun>,
}

impl BotStanding {
    pub const MAX_WORST_LOSSES: usize = 5;

    /// Returns total moves divided by total par, over the passing runs.
    pub fn compute_par_ratio(&self) -> Option<f64> {
        (self.passing_par > 0).then(|| self.passing_moves as f64 / self.passing_par as f64)
    }

    /// Returns the mean pass rate. Each distinct course has equal weight, regardless of how often
    /// it was played.
    pub fn compute_pass_rate(&self) -> Option<f64> {
        self.course_pass_rates.get_value()
    }

    pub fn compute_mean_request_time(&self) -> Option<Duration> {
        (self.request_count > 0).then(|| self.charged_time.div_f64(self.request_count as f64))
    }

    pub fn get_max_request_time(&self) -> Option<Duration> {
        let mean = self
            .compute_mean_request_time()
            .filter(|_| !self.is_max_request_time_unknown)?;
        // The times of fast moves are estimates, but the maximum cannot be below the mean.
        Some(self.max_request_time.max(mean))
    }

    /// Records the pass rate on the current course. Must be called after each course and its
    /// duplicates.
    pub(super) fn flush_course(&mut self) {
        if let Some(pass_rate) = std::mem::take(&mut self.current_course_passes).get_value() {
            self.course_pass_rates.add_value(pass_rate);
        }
    }

    pub(super) fn add_run(&mut self, game: &GameProfile, course: &CourseMetadata, run: &Run) {
        self.run_count += 1;
        match self.verdict_counts.get_mut(&run.run_verdict.verdict) {
            Some(count) => *count += 1,
            None => drop(
                self.verdict_counts
                    .insert(run.run_verdict.verdict.clone(), 1),
            ),
        }
        self.startup_failure_count +=
            u64::from(run.move_count == 0 && run.run_verdict.verdict.is_fault());
        self.current_course_passes
            .add_value(u8::from(game.is_pass(run)).into());
        if game.is_pass(run) {
            self.pass_count += 1;
            self.passing_moves += u64::from(run.move_count);
            self.passing_par += u64::from(run.par.unwrap_or(0));
            self.passing_move_limit += u64::from(course.move_limit.unwrap_or(0));
        }
        if let Some(score) = relative_scores::get_countable_score(game, run) {
            self.points.add_value(score);
        }
        for (name, value) in run.tags.iter().flat_map(|tags| tags.figures.iter()) {
            if let TagRef::Number(number) = value
                && let Some(mean) = self.figures.get_or_insert(name)
            {
                mean.add_value(number);
            }
        }
        let request_count = if game.has_turns {
            u64::from(run.move_count) + u64::from(run.run_verdict.verdict.is_fault())
        } else {
            1
        };
        self.request_count += request_count;
        self.uncharged_time.add_run(run, request_count);
        self.charged_time += run.usage.charged_time;
        match run.usage.max_move_time {
            Some(max_move_time) => self.max_request_time = self.max_request_time.max(max_move_time),
            None => {
                self.is_max_request_time_unknown |=
                    run.move_count > 0 || !run.usage.charged_time.is_zero()
            }
        }
        self.cpu_us.add_value(run.usage.cpu_time.as_micros() as u64);
        self.wall_us
            .add_value(run.usage.wall_time.as_micros() as u64);
        self.peak_kib.add_value(run.usage.peak_kib);
    }

    /// Adds `assessed_run` to `failures` and to `worst_losses`, if it qualifies for them.
    pub(super) fn record_notable_run(
        &mut self,
        event: &Event,
        played_course: &PlayedCourse,
        assessed_run: &AssessedRun<'_>,
    ) {
        let AssessedRun { side, severity, .. } = *assessed_run;
        let seed = played_course.id.seed;
        if severity.has_failed {
            let mut same_verdict_runs = self
                .failures
                .iter()
                .filter(|recorded_run| {
                    recorded_run.run.run_verdict.verdict == side.run.run_verdict.verdict
                })
                .peekable();
            let can_record =
                self.failures.len() < MAX_RECORDED_FAILURES || same_verdict_runs.peek().is_none();
            if can_record
                && same_verdict_runs
                    .all(|recorded_run| (recorded_run.seed, recorded_run.seat) != (seed, side.seat))
            {
                self.failures
                    .push(assessed_run.build_worst_run(event, played_course));
            }
        }
        if severity.has_lost {
            record_loss(
                &mut self.worst_losses,
                Self::MAX_WORST_LOSSES,
                (severity, seed),
                || assessed_run.build_worst_run(event, played_course),
            );
        }
    }
}
