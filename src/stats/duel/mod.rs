//! Statistics for a duel between two bots.
//!
//! `DuelStats` accumulates one score per course, and derives the Elo difference, its confidence
//! interval and the pentanomial counts that `Sprt` uses.

#[cfg(test)]
mod tests;

use statrs::distribution::{ContinuousCDF, Normal};

use super::proportion::Proportion;
use super::{Estimate, MeanAccumulator, Rating, elo};

/// A perfect score is rated as if this fraction of one course had been lost: half of the smallest
/// possible loss.
const PERFECT_SCORE_CORRECTION: f64 = 0.125;

/// Score differences and standard deviations below this value are floating-point rounding error.
const ROUNDING_TOLERANCE: f64 = 1e-9;

/// The accumulated result of a duel, from the first bot's perspective.
#[derive(Clone, Debug, Default)]
pub struct DuelStats {
    scores: MeanAccumulator,
    score_counts: [u64; 5],
}

impl DuelStats {
    /// Records one course. `score` is the first bot's fraction of the points, from 0 to 1.
    pub fn add_score(&mut self, score: f64) {
        assert!(
            (0.0..=1.0).contains(&score),
            "a score of {score} is no share of the points"
        );
        self.scores.add_value(score);
        // Round ties to the even quarter, which is unbiased between the two bots.
        self.score_counts[(score * 4.0).round_ties_even() as usize] += 1;
    }

    pub fn get_course_count(&self) -> u64 {
        self.scores.count()
    }

    /// Returns the number of courses whose score rounds to 0, 1/4, 1/2, 3/4 and 1.
    pub fn score_counts(&self) -> [u64; 5] {
        self.score_counts
    }

    pub fn get_mean_score(&self) -> Option<f64> {
        self.scores.get_value().map(|mean| {
            if (mean - 0.5).abs() < ROUNDING_TOLERANCE {
                0.5
            } else {
                mean
            }
        })
    }

    /// Returns the first bot's Elo advantage. For a perfect score, only the interval bound closer
    /// to zero is meaningful.
    pub fn estimate_elo(&self) -> Option<Estimate> {
        let proportion = self.extrapolate_proportion(self.get_course_count())?;
        let (low, high) = proportion.compute_interval(proportion.compute_correction_weight());
        let [value, low, high] = [proportion.mean, low, high].map(elo::from_score);
        Some(Estimate { value, low, high })
    }

    /// Returns the two bots' ratings, centred on a mean of 0.
    pub fn compute_ratings(&self) -> Option<Vec<Rating>> {
        let Estimate { value, low, high } = self.estimate_elo()?;
        let create_rating = |[value, low, high]: [f64; 3]| Rating {
            elo: Estimate {
                value: value / 2.0 + 0.0,
                low: low / 2.0,
                high: high / 2.0,
            },
            best_rank: 1 + usize::from(high < 0.0),
            worst_rank: 2 - usize::from(low > 0.0),
        };
        Some(vec![
            create_rating([value, low, high]),
            create_rating([-value, -high, -low]),
        ])
    }

    /// Returns the first bot's advantage relative to the standard deviation of the scores. Returns
    /// `None` if there is no course, or if the mean is not 0.5 and the variance is zero, as for a
    /// perfect score.
    pub fn compute_normalized_elo(&self) -> Option<f64> {
        let advantage = self.get_mean_score()? - 0.5;
        if advantage == 0.0 {
            return Some(0.0);
        }
        let deviation = self.scores.compute_variance().sqrt();
        (deviation > ROUNDING_TOLERANCE)
            .then(|| advantage / deviation * elo::NORMALIZED_PER_DEVIATION)
    }

    /// Returns the likelihood that the first bot is stronger. It exceeds 0.975 if and only if the
    /// Elo interval is above 0.
    pub fn compute_superiority_likelihood(&self) -> Option<f64> {
        Some(
            Normal::standard().cdf(
                self.extrapolate_proportion(self.get_course_count())?
                    .compute_z_score(),
            ),
        )
    }

    /// Returns the number of additional courses after which the Elo interval would exclude 0,
    /// assuming the same mean and variance. Returns `None` if it already excludes 0 or the mean
    /// score is 0.5.
    pub fn estimate_courses_to_significance(&self) -> Option<u64> {
        let is_significant_at = |course_count| {
            self.extrapolate_proportion(course_count)
                .is_some_and(|proportion| proportion.is_significant())
        };
        let (mut lower_bound, mut upper_bound) = (self.get_course_count(), u64::MAX);
        if is_significant_at(lower_bound) || !is_significant_at(upper_bound) {
            return None;
        }
        while upper_bound - lower_bound > 1 {
            let middle = lower_bound.midpoint(upper_bound);
            if is_significant_at(middle) {
                upper_bound = middle;
            } else {
                lower_bound = middle;
            }
        }
        Some(upper_bound - self.get_course_count())
    }

    /// Returns the current mean and variance as a sample of size `course_count`. The mean is
    /// clamped away from 0 and 1, where Elo is infinite.
    fn extrapolate_proportion(&self, course_count: u64) -> Option<Proportion> {
        let score = self.get_mean_score()?;
        let course_count = course_count as f64;
        let margin = PERFECT_SCORE_CORRECTION / course_count;
        let mean = score.clamp(margin, 1.0 - margin);
        // The correction is modelled as courses with a score of 0 for the winner, so it increases
        // the variance.
        let winner_score = score.max(1.0 - score);
        let loss_fraction = (mean - score).abs() / winner_score;
        let variance = (1.0 - loss_fraction)
            * (self.scores.compute_variance() + loss_fraction * winner_score.powi(2));
        Some(Proportion {
            course_count,
            mean,
            variance,
            duel_count: 1.0,
        })
    }
}
