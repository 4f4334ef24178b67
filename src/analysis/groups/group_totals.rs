//! Accumulates one bot's results on a course or on a group of courses.

use std::time::Duration;

use crate::event::GameProfile;
use crate::model::Run;
use crate::rules::{WinDrawLoss, relative_scores};
use crate::stats::{Estimate, MeanAccumulator};

/// One bot's totals over a set of courses.
#[derive(Default)]
pub struct GroupTotals {
    pub score: WinDrawLoss,
    pub run_count: u64,
    pub pass_count: u64,
    passing_moves: u64,
    passing_par: u64,
    scored_run_count: u64,
    total_points: f64,
    charged_time: Duration,
    /// One sample per distinct course, as in `pass_rates` and `mean_points`.
    point_proportions: MeanAccumulator,
    pass_rates: MeanAccumulator,
    mean_points: MeanAccumulator,
}

impl GroupTotals {
    pub(super) fn new(score: WinDrawLoss) -> Self {
        Self {
            score,
            ..Self::default()
        }
    }

    pub(super) fn add_run(&mut self, game: &GameProfile, run: &Run) {
        self.run_count += 1;
        if game.is_pass(run) {
            self.pass_count += 1;
            self.passing_moves += u64::from(run.move_count);
            self.passing_par += u64::from(run.par.unwrap_or(0));
        }
        let score = relative_scores::get_countable_score(game, run);
        self.scored_run_count += u64::from(score.is_some());
        self.total_points += score.unwrap_or(0.0);
        self.charged_time += run.usage.charged_time;
    }

    pub(super) fn add_course(&mut self, course_totals: &Self, is_distinct: bool) {
        self.score += course_totals.score;
        self.run_count += course_totals.run_count;
        self.pass_count += course_totals.pass_count;
        self.passing_moves += course_totals.passing_moves;
        self.passing_par += course_totals.passing_par;
        self.scored_run_count += course_totals.scored_run_count;
        self.total_points += course_totals.total_points;
        self.charged_time += course_totals.charged_time;
        for (mean, value) in [
            (
                &mut self.point_proportions,
                course_totals.score.get_point_fraction(),
            ),
            (&mut self.pass_rates, course_totals.compute_pass_rate()),
            (&mut self.mean_points, course_totals.compute_mean_score()),
        ] {
            if let Some(value) = value.filter(|_| is_distinct) {
                mean.add_value(value);
            }
        }
    }

    /// Returns the proportion of the available points that the bot won, with its confidence
    /// interval.
    pub fn estimate_point_proportion(&self) -> Option<Estimate> {
        Some(extend_interval_to_value(
            self.score.get_point_fraction()?,
            self.point_proportions.estimate_proportion()?,
        ))
    }

    pub fn estimate_pass_rate(&self) -> Option<Estimate> {
        Some(extend_interval_to_value(
            self.compute_pass_rate()?,
            self.pass_rates.estimate_proportion()?,
        ))
    }

    /// Returns the mean referee score per run, or `None` if no run has a score.
    pub fn compute_mean_score(&self) -> Option<f64> {
        (self.scored_run_count > 0).then(|| self.total_points / self.scored_run_count as f64)
    }

    /// Returns the mean score with its confidence interval, or `None` with fewer than two distinct
    /// courses.
    pub fn estimate_mean_score(&self) -> Option<Estimate> {
        Some(extend_interval_to_value(
            self.compute_mean_score()?,
            self.mean_points.compute_estimate()?,
        ))
    }

    pub fn compute_par_ratio(&self) -> Option<f64> {
        (self.passing_par > 0).then(|| self.passing_moves as f64 / self.passing_par as f64)
    }

    pub fn compute_time_per_run(&self) -> Option<Duration> {
        (self.run_count > 0).then(|| self.charged_time.div_f64(self.run_count as f64))
    }

    fn compute_pass_rate(&self) -> Option<f64> {
        (self.run_count > 0).then(|| self.pass_count as f64 / self.run_count as f64)
    }
}

/// Returns `value` with `interval` widened to contain it. `value` is computed over all runs,
/// whereas `interval` counts duplicate courses once, so `value` may lie outside `interval`.
fn extend_interval_to_value(value: f64, interval: Estimate) -> Estimate {
    Estimate {
        value,
        low: interval.low.min(value),
        high: interval.high.max(value),
    }
}
