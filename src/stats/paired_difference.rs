//! Tests the score difference between two bots, using one paired difference per course.

use statrs::distribution::{ContinuousCDF, Normal};

use super::estimate::Z_95;
use super::sprt::MAX_DRAW_COUNT;
use super::{Estimate, MeanAccumulator, Sprt, SprtDecision, elo, is_lopsided_share};

/// The rule of three: an event not observed in n courses has a rate of at most 3/n, with 95%
/// confidence.
const UNOBSERVED_FAILURE_COUNT: f64 = 3.0;

/// The course count at which a failure with a rate of 1% has been observed with 95% probability.
const LARGE_SAMPLE_COURSE_COUNT: u64 = 300;

/// Accumulates the per-course score differences between two bots.
#[derive(Clone, Debug, Default)]
pub struct PairedDifference {
    differences: MeanAccumulator,
    failure_costs: MeanAccumulator,
    max_abs_difference: f64,
    /// The sum of the absolute differences.
    absolute_sum: f64,
    pub positive_count: u64,
    pub negative_count: u64,
}

impl PairedDifference {
    /// Minimum number of nonzero differences for a significant result; see
    /// [`Self::compute_z_score`].
    pub const MIN_NONZERO_COUNT: u64 = 6;

    /// Records one course's `difference`. `failure_cost` is the score that a failed run on that
    /// course would lose.
    pub fn add_difference(&mut self, difference: f64, failure_cost: f64) {
        self.differences.add_value(difference);
        self.failure_costs.add_value(failure_cost);
        self.max_abs_difference = self.max_abs_difference.max(difference.abs());
        self.absolute_sum += difference.abs();
        self.positive_count += u64::from(difference > 0.0);
        self.negative_count += u64::from(difference < 0.0);
    }

    pub fn get_course_count(&self) -> u64 {
        self.differences.count()
    }

    pub fn get_nonzero_count(&self) -> u64 {
        self.positive_count + self.negative_count
    }

    pub fn get_mean(&self) -> f64 {
        self.differences.get_value().unwrap_or(0.0)
    }

    pub fn estimate_mean(&self) -> Option<Estimate> {
        self.differences.compute_estimate()
    }

    /// Returns the significance of the mean difference's sign, in standard errors of a normal
    /// distribution.
    pub fn compute_z_score(&self) -> f64 {
        self.project_clarity(self.get_course_count())
    }

    /// The clarity after `course_count` courses in all, if they go as these have.
    pub fn project_clarity(&self, course_count: u64) -> f64 {
        let differing_count =
            self.get_nonzero_count() * course_count / self.get_course_count().max(1);
        // Sign test: k nonzero differences all have a given sign with probability 2^-k, however
        // small their variance.
        let sign_test_p_value = 0.5_f64.powf(differing_count as f64);
        let p_value = self
            .differences
            .compute_p_value(course_count)
            .max(sign_test_p_value);
        -Normal::standard().inverse_cdf(p_value.min(0.5))
    }

    /// Whether most of the differences, weighted by their size, favour one bot.
    pub fn is_lopsided(&self) -> bool {
        self.absolute_sum > 0.0
            && is_lopsided_share(0.5 + self.differences.sum() / self.absolute_sum / 2.0)
    }

    pub fn is_significant(&self) -> bool {
        self.compute_z_score() > Z_95
    }

    /// Returns the log-likelihood ratio of the hypotheses of `sprt`, read as normalized Elo, and
    /// the decision.
    ///
    /// Rare large differences can dominate the mean, and the sample may have missed them. The
    /// result is therefore the ratio closest to 0 that can be obtained by adding a few such
    /// differences of either sign.
    pub fn evaluate_sprt(&self, sprt: Sprt) -> (f64, Option<SprtDecision>) {
        if self.max_abs_difference == 0.0 {
            let is_draw_limit_reached = self.get_course_count() >= MAX_DRAW_COUNT;
            return (
                0.0,
                is_draw_limit_reached.then_some(SprtDecision::Undecided),
            );
        }
        let (added_count, magnitude) = if self.get_course_count() < LARGE_SAMPLE_COURSE_COUNT {
            let mean_failure_cost = self.failure_costs.get_value().unwrap_or(0.0);
            (
                UNOBSERVED_FAILURE_COUNT,
                mean_failure_cost.max(self.max_abs_difference),
            )
        } else {
            (1.0, self.max_abs_difference)
        };
        let min_llr = self.compute_augmented_llr(sprt, added_count, -magnitude);
        let max_llr = self.compute_augmented_llr(sprt, added_count, magnitude);
        let llr = min_llr.max(0.0) + max_llr.min(0.0);
        (llr, sprt.decide_from_llr(llr))
    }

    /// Returns the log-likelihood ratio, by the normal approximation, after adding `added_count`
    /// courses with `difference`. It normalizes by the root mean square, which unlike the standard
    /// deviation is nonzero when the first few differences are equal.
    fn compute_augmented_llr(&self, sprt: Sprt, added_count: f64, difference: f64) -> f64 {
        let observed_count = self.get_course_count() as f64;
        let course_count = observed_count + added_count;
        let sum = observed_count * self.get_mean() + added_count * difference;
        let mean_square = self.differences.compute_variance() + self.get_mean().powi(2);
        let root_mean_square = ((observed_count * mean_square + added_count * difference.powi(2))
            / course_count)
            .sqrt();
        let [low, high] = [sprt.elo0, sprt.elo1].map(|hypothesis_elo| {
            let deviations = hypothesis_elo / elo::NORMALIZED_PER_DEVIATION;
            deviations / deviations.hypot(1.0)
        });
        (high - low) * (sum / root_mean_square - course_count * low.midpoint(high))
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::stats::simulation::create_rng;

    /// Returns the fraction of simulated tests with a wrong decision, and their mean course count.
    /// Each bot fails at its given rate, and the other courses are shifted so that the true
    /// difference is `elo`.
    fn simulate_sprt(elo: f64, [own_failure_rate, opponent_failure_rate]: [f64; 2]) -> (f64, u64) {
        const TRIAL_COUNT: u64 = 500;
        let sprt = Sprt::default();
        let success_rate = 1.0 - own_failure_rate - opponent_failure_rate;
        let compute_std_dev = |shift: f64| {
            let mean = success_rate * shift + 100.0 * (opponent_failure_rate - own_failure_rate);
            let mean_square = success_rate * (shift * shift + 1.0)
                + 1e4 * (own_failure_rate + opponent_failure_rate);
            (mean_square - mean * mean).sqrt()
        };
        let mut shift = 0.0;
        for _ in 0..20 {
            let mean = compute_std_dev(shift) * elo / elo::NORMALIZED_PER_DEVIATION;
            shift = (mean - 100.0 * (opponent_failure_rate - own_failure_rate)) / success_rate;
        }
        let mut rng = create_rng();
        let (mut error_count, mut course_count) = (0.0, 0);
        for _ in 0..TRIAL_COUNT {
            let mut statistic = PairedDifference::default();
            let decision = loop {
                let difference = match rng.random::<f64>() {
                    sample if sample < own_failure_rate => -100.0,
                    sample if sample < own_failure_rate + opponent_failure_rate => 100.0,
                    _ => shift + 3_f64.sqrt() * rng.random_range(-1.0..1.0),
                };
                statistic.add_difference(difference, 100.0);
                if let (_, Some(decision)) = statistic.evaluate_sprt(sprt) {
                    break decision;
                }
            };
            error_count += f64::from((decision == SprtDecision::Stronger) != (elo == sprt.elo1));
            course_count += statistic.get_course_count();
        }
        (error_count / TRIAL_COUNT as f64, course_count / TRIAL_COUNT)
    }

    #[test]
    fn sprt_error_rates_are_bounded_with_rare_failures() {
        let rates = [
            [0.0, 0.0],
            [0.01, 0.0],
            [0.0, 0.01],
            [0.03, 0.0],
            [0.02, 0.02],
            [0.1, 0.0],
        ];
        for (rates, elo) in itertools::iproduct!(rates, [0.0, 40.0]) {
            let (error_rate, course_count) = simulate_sprt(elo, rates);
            println!("failures {rates:?}, lead {elo}: {error_rate} wrong, {course_count} courses");
            assert!(
                error_rate < 0.09 && course_count < 700,
                "{rates:?}, {elo}: {error_rate}, {course_count}"
            );
        }
    }

    #[test]
    fn significance_requires_six_nonzero_differences() {
        let mut statistic = PairedDifference::default();
        (1..PairedDifference::MIN_NONZERO_COUNT).for_each(|_| statistic.add_difference(1.0, 1.0));
        assert!(!statistic.is_significant());
        statistic.add_difference(1.0, 1.0);
        assert!(statistic.is_significant());
    }
}
