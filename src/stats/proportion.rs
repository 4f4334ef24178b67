//! Confidence intervals for a mean proportion of the points.
//!
//! A small or uniform sample underestimates its variance, because it lacks the rare courses with
//! the opposite result. A candidate mean is therefore tested with the variance that the scores
//! would have if enough scores of 0 (or 1) were added to produce that mean. For scores of only 0
//! and 1 this is Wilson's interval. The correction decreases to zero as the sample grows, which
//! leaves the large-sample formula.

use super::estimate::Z_95;

/// The effective number of decisive courses at which the correction reaches zero, from the standard
/// rule `n p q >= 10`.
const LARGE_SAMPLE_THRESHOLD: f64 = 40.0;

/// Whether one side has at least three quarters, which no output calls close.
pub fn is_lopsided_share(share: f64) -> bool {
    (share - 0.5).abs() >= 0.25
}

/// Summary statistics of one score per course, each from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub struct Proportion {
    pub course_count: f64,
    pub mean: f64,
    pub variance: f64,
    /// The number of duels that each course's score averages. More duels reduce the variance
    /// without reducing the information in a course.
    pub duel_count: f64,
}

impl Proportion {
    /// The same mean and variance in a sample that is `factor` times as large.
    pub fn scale_courses(self, factor: f64) -> Self {
        Self {
            course_count: self.course_count * factor,
            ..self
        }
    }

    /// Returns the weight of the small-sample correction: 1 for an effective sample size of 0, and
    /// 0 from `LARGE_SAMPLE_THRESHOLD` upwards.
    pub fn compute_correction_weight(&self) -> f64 {
        let effective_sample_size =
            self.course_count * (4.0 * self.variance * self.duel_count).min(1.0);
        (1.0 - effective_sample_size / LARGE_SAMPLE_THRESHOLD).max(0.0)
    }

    /// Returns the bounds of the mean's 95% interval, with the small-sample correction scaled by
    /// `correction_weight`.
    pub fn compute_interval(&self, correction_weight: f64) -> (f64, f64) {
        (
            self.mean - self.compute_margin(self.mean, correction_weight),
            self.mean + self.compute_margin(1.0 - self.mean, correction_weight),
        )
    }

    /// Returns the number of standard errors by which `mean` exceeds 0.5.
    pub fn compute_z_score(&self) -> f64 {
        let advantage = self.mean - 0.5;
        if advantage == 0.0 {
            return 0.0;
        }
        let distance = advantage.abs();
        let added_variance = distance * (self.compute_variance_slope(0.5 + distance) - distance);
        advantage
            * (self.course_count
                / (self.variance + self.compute_correction_weight() * added_variance))
                .sqrt()
    }

    /// Returns whether the 95% interval excludes 0.5.
    pub fn is_significant(&self) -> bool {
        self.compute_z_score().abs() > Z_95
    }

    /// Returns `slope` such that shifting the mean by `d` towards a bound (0 or 1) at
    /// `bound_distance` adds `d (slope - d)` to the variance.
    fn compute_variance_slope(&self, bound_distance: f64) -> f64 {
        bound_distance - self.variance / bound_distance
    }

    /// Returns the distance `d` that solves `course_count d^2 = z^2 (variance + correction_weight d
    /// (slope - d))`, capped at `bound_distance`.
    fn compute_margin(&self, bound_distance: f64, correction_weight: f64) -> f64 {
        if bound_distance <= 0.0 {
            return 0.0;
        }
        let quadratic = self.course_count / Z_95.powi(2) + correction_weight;
        let linear = correction_weight * self.compute_variance_slope(bound_distance);
        let margin = (linear + (linear.powi(2) + 4.0 * quadratic * self.variance).sqrt())
            / (2.0 * quadratic);
        margin.min(bound_distance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::simulation::assert_near;

    #[test]
    fn binary_scores_produce_wilson_interval() {
        let (low, high) = Proportion {
            course_count: 10.0,
            mean: 0.8,
            variance: 0.16,
            duel_count: 1.0,
        }
        .compute_interval(1.0);
        assert_near(low, 0.4902, 1e-4);
        assert_near(high, 0.9433, 1e-4);
    }
}
