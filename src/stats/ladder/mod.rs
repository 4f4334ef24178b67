//! Ratings for a ladder's participants, with confidence intervals and rank ranges.
//!
//! The entry type is `LadderStats`, which stores results in a `CourseHistory`. To compute ratings,
//! the history is aggregated into `SufficientStatistics`, and `RatingFit` fits a `BradleyTerry`
//! model to them. `intervals` and `ranks` then derive each bot's `Rating` from the fit.

mod bradley_terry;
mod course_history;
mod fit;
mod intervals;
mod pairwise_totals;
mod ranks;
#[cfg(test)]
mod simulations;
mod sufficient_statistics;
#[cfg(test)]
mod tests;

use self::course_history::CourseHistory;
use self::fit::RatingFit;
pub use self::ranks::{
    RankClaim, compute_rank_ranges, count_courses_for_sweep, find_separating_count,
};
use self::sufficient_statistics::SufficientStatistics;
use super::Estimate;

/// The accumulated results of a ladder. Memory grows only when a course has a new set of pairings.
#[derive(Clone, Debug)]
pub struct LadderStats {
    history: CourseHistory,
}

/// A bot's Elo estimate and rank range. In 95% of ladders, the true ranks of all bots are in their
/// ranges simultaneously.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rating {
    /// Elo relative to the mean of the participants.
    pub elo: Estimate,
    /// One plus the number of bots that are significantly stronger.
    pub best_rank: usize,
    /// The participant count minus the number of bots that are significantly weaker.
    pub worst_rank: usize,
}

impl LadderStats {
    pub fn new(bot_count: usize) -> Self {
        Self {
            history: CourseHistory::new(bot_count),
        }
    }

    /// Records one course, on which bot `i` won `points[i * bot_count + j]` points against bot `j`.
    ///
    /// The points of two bots against each other sum to their match count, which may vary between
    /// courses. The diagonal is ignored, as is a course with no match.
    pub fn add_course(&mut self, points: &[f64]) {
        self.history.add_course(points);
    }

    /// Returns whether bot `bot_index` has a match. Otherwise its rating is only the prior and
    /// should not be displayed.
    pub fn has_played(&self, bot_index: usize) -> bool {
        let mut batches = self.history.batches.iter();
        batches.any(|batch| batch.bot_indices.binary_search(&bot_index).is_ok())
    }

    /// After how many courses in all the rank ranges would first separate two bots, if the results
    /// went on as they have.
    pub fn count_courses_to_separate(&self) -> Option<u64> {
        let statistics = SufficientStatistics::from_history(&self.history)?;
        let fit = RatingFit::from_statistics(&statistics);
        let samples = ranks::sample_pairs(
            &fit,
            &intervals::estimate_elos(&fit),
            &self.history.pairwise_totals,
        );
        let (bot_count, course_count) = (statistics.get_bot_count(), statistics.course_count);
        find_separating_count(bot_count, course_count as u64, &samples, |pair, count| {
            pair.to_claim(bot_count, count as f64 / course_count)
                .z_score
        })
    }

    /// Returns one rating per bot, in index order, or `None` if no match was played.
    ///
    /// A bot with no match has the full rank range and does not affect the other bots' Elo.
    pub fn compute_ratings(&self) -> Option<Vec<Rating>> {
        let statistics = SufficientStatistics::from_history(&self.history)?;
        let fit = RatingFit::from_statistics(&statistics);
        let elos = intervals::estimate_elos(&fit);
        let bot_count = self.history.bot_count;
        let samples = ranks::sample_pairs(&fit, &elos, &self.history.pairwise_totals);
        let comparisons = samples.iter().map(|pair| pair.to_claim(elos.len(), 1.0));
        let ranges = compute_rank_ranges(elos.len(), comparisons.collect());
        let inactive_count = bot_count - elos.len();
        let ratings = statistics
            .compact_indices
            .iter()
            .map(|&compact_index| match compact_index {
                Some(bot_index) => Rating {
                    elo: elos[bot_index],
                    best_rank: ranges[bot_index].0,
                    worst_rank: ranges[bot_index].1 + inactive_count,
                },
                None => Rating {
                    elo: intervals::PRIOR_ESTIMATE,
                    best_rank: 1,
                    worst_rank: bot_count,
                },
            });
        Some(ratings.collect())
    }
}
