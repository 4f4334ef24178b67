//! Tracks the progress of the current command's runs.

use std::time::Duration;

use crate::event::GameProfile;
use crate::model::MatchResult;
use crate::rules::points::WinDrawLoss;
use crate::schedule::{DuelProgress, SprtState, TuningSchedule};

/// Running totals of the current command, for the progress display.
#[derive(Default)]
pub struct Progress {
    pub played_run_count: u64,
    /// The number of runs to play, including those already played. `None` for an SPRT without a
    /// course limit.
    pub total_run_count: Option<u64>,
    pub passed_count: u64,
    pub fault_count: u64,
    /// The first bot's wins, draws and losses in a duel.
    pub duel_score: Option<WinDrawLoss>,
    pub sprt: Option<SprtState>,
    pub tuning: Option<TuningProgress>,
    /// The total wall time and the run count of each bot, by participant index.
    wall_time_totals: Vec<(Duration, u32)>,
}

/// The progress of a tuning's search and validation test.
pub struct TuningProgress {
    /// Counts the courses of both the search and the validation test, as does `total_course_count`.
    pub played_course_count: u64,
    pub total_course_count: u64,
    pub is_validating: bool,
    /// The best parameter values so far, formatted as `A=1 B=0.5`.
    pub best_values: String,
}

impl Progress {
    pub(super) fn new(bot_count: usize) -> Self {
        Self {
            wall_time_totals: vec![Default::default(); bot_count],
            ..Self::default()
        }
    }

    pub(super) fn record_match(&mut self, game: &GameProfile, result: &MatchResult) {
        for (bot_index, _, run) in result.iter_seated_runs() {
            self.played_run_count += 1;
            self.passed_count += u64::from(game.is_pass(run));
            self.fault_count += u64::from(run.run_verdict.verdict.is_fault());
            let (wall_time, run_count) = &mut self.wall_time_totals[bot_index];
            *wall_time += run.usage.wall_time;
            *run_count = run_count.saturating_add(1);
        }
    }

    pub(super) fn update_duel(&mut self, duel_progress: Option<&DuelProgress<'_>>) {
        self.duel_score = duel_progress.map(|duel_progress| duel_progress.score);
        self.sprt = duel_progress.and_then(|duel_progress| duel_progress.sprt_state);
    }

    pub(super) fn update_tuning(&mut self, schedule: &TuningSchedule<'_>) {
        let tuning = schedule.tuning;
        self.tuning = schedule.rounds.last().map(|round| TuningProgress {
            played_course_count: schedule.count_finished_courses(),
            total_course_count: tuning.budget + tuning.validation_range.end
                - tuning.validation_range.start,
            is_validating: round.trials.is_empty(),
            best_values: tuning.format_values(&round.best_values),
        });
    }

    /// Returns the participant index of the bot with the highest mean wall time per run, and that
    /// mean.
    pub fn find_slowest_bot(&self) -> Option<(usize, Duration)> {
        let mean_times = self.wall_time_totals.iter().enumerate().filter_map(
            |(bot_index, &(wall_time, run_count))| {
                Some((bot_index, wall_time.checked_div(run_count)?))
            },
        );
        mean_times.max_by_key(|&(_, mean_time)| mean_time)
    }
}
