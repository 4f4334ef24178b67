//! The accumulators that every comparison of two bots uses: [`PairTotals`] for the points between
//! them, and [`record_loss`] for the courses that each lost worst.

use std::cmp::{Ordering, Reverse};

use super::Metric;
use super::severity::RunSeverity;
use crate::rules::WinDrawLoss;
use crate::rules::points::{
    PairMatrix, PairResult, RepeatStatus, RepeatTracker, compute_point_fraction,
};
use crate::stats::MeanAccumulator;

/// An element of a list of worst losses.
pub(super) trait CourseLoss {
    fn get_severity_and_seed(&self) -> (RunSeverity, u64);
}

impl CourseLoss for (RunSeverity, u64) {
    fn get_severity_and_seed(&self) -> (RunSeverity, u64) {
        *self
    }
}

/// Inserts a loss into `losses`, which holds the `capacity` most severe losses in descending order,
/// with at most one per seed. Equal severities are ordered by ascending seed. Calls `build_loss`
/// only if the loss is inserted.
pub(super) fn record_loss<T: CourseLoss>(
    losses: &mut Vec<T>,
    capacity: usize,
    (severity, seed): (RunSeverity, u64),
    build_loss: impl FnOnce() -> T,
) {
    let insert_index = losses.partition_point(|loss| {
        let (loss_severity, loss_seed) = loss.get_severity_and_seed();
        (loss_severity, Reverse(loss_seed)) >= (severity, Reverse(seed))
    });
    let has_other_seed = |loss: &T| loss.get_severity_and_seed().1 != seed;
    if insert_index < capacity && losses[..insert_index].iter().all(has_other_seed) {
        losses.retain(has_other_seed);
        losses.insert(insert_index, build_loss());
        losses.truncate(capacity);
    }
}

/// Returns the index of the lower of two bots' `results`, or `None` if neither is lower.
pub(super) fn find_losing_side<T: PartialOrd>(results: [T; 2]) -> Option<usize> {
    match results[0].partial_cmp(&results[1])? {
        Ordering::Less => Some(0),
        Ordering::Equal => None,
        Ordering::Greater => Some(1),
    }
}

/// Returns the entry of `pair_results` for `bot` and `opponent`, from the perspective of `bot`.
pub(super) fn get_pair_result(
    pair_results: &PairMatrix<PairResult>,
    bot: usize,
    opponent: usize,
) -> PairResult {
    let mut pair_result = pair_results[(bot.min(opponent), bot.max(opponent))];
    if bot > opponent {
        pair_result.score = pair_result.score.to_reversed();
    }
    pair_result
}

/// Accumulates one bot's points against one opponent.
#[derive(Clone, Default)]
pub(super) struct PairTotals {
    pub score: WinDrawLoss,
    /// The proportion of points won, with one sample for each statistically independent course.
    point_proportions: MeanAccumulator,
    /// Tracks the results on the courses whose identity is `last_identity`.
    repeat_tracker: RepeatTracker,
    last_identity: Option<u64>,
}

impl PairTotals {
    pub fn estimate_point_proportion(&self) -> Option<Metric> {
        Some(Metric {
            value: self.point_proportions.get_value()?,
            interval: self.point_proportions.estimate_proportion(),
        })
    }

    /// Adds the result on the course with `identity`. Duplicates must be added consecutively.
    pub fn add_course(&mut self, identity: u64, pair_result: PairResult) {
        if self.last_identity.replace(identity) != Some(identity) {
            self.flush_repeats();
        }
        if pair_result.score.get_match_count() == 0 {
            return;
        }
        self.score += pair_result.score;
        match self.repeat_tracker.add_result(pair_result) {
            RepeatStatus::First | RepeatStatus::Repeat => return,
            RepeatStatus::FirstDifferent {
                earlier_count,
                mean_points,
            } => {
                for _ in 0..earlier_count {
                    self.point_proportions
                        .add_value(compute_point_fraction(mean_points));
                }
            }
            RepeatStatus::Independent => {}
        }
        self.point_proportions
            .add_value(compute_point_fraction(pair_result.score.into()));
    }

    /// Adds the pending duplicate courses as a single sample. Must be called after the last course.
    pub fn flush_repeats(&mut self) {
        if let Some(points) = std::mem::take(&mut self.repeat_tracker).get_mean_points() {
            self.point_proportions
                .add_value(compute_point_fraction(points));
        }
    }
}
