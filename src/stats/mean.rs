//! A streaming mean with its confidence interval.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::Estimate;
use super::proportion::Proportion;

/// At this value Student's t quantile is within 0.02% of its limit, and larger values do not
/// improve the computed accuracy.
const MAX_DEGREES_OF_FREEDOM: f64 = 10_000.0;

/// The mean of independent values, such as one paired difference per course.
#[derive(Clone, Debug, Default)]
pub struct MeanAccumulator {
    count: u64,
    // A plain sum is exact for multiples of 1/4, so a tied result has no rounding error.
    sum: f64,
    squared_deviations: f64,
}

impl MeanAccumulator {
    pub fn add_value(&mut self, x: f64) {
        let previous_mean = self.get_value().unwrap_or(x);
        self.count += 1;
        self.sum += x;
        self.squared_deviations += (x - previous_mean).powi(2) * (1.0 - 1.0 / self.count as f64);
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// Returns the mean with its Student's t interval, or `None` for fewer than two values. The
    /// interval has zero width if all values are equal.
    pub fn compute_estimate(&self) -> Option<Estimate> {
        let value = self.get_value()?;
        let degrees_of_freedom = (self.count - 1) as f64;
        let quantile = StudentsT::new(0.0, 1.0, degrees_of_freedom.min(MAX_DEGREES_OF_FREEDOM))
            .ok()?
            .inverse_cdf(0.975);
        let margin = quantile * (self.compute_variance() / degrees_of_freedom).sqrt();
        Some(Estimate {
            value,
            low: value - margin,
            high: value + margin,
        })
    }

    /// Returns the mean of values from 0 to 1 with a small-sample interval, which is wide for few
    /// values even if they are all equal.
    pub fn estimate_proportion(&self) -> Option<Estimate> {
        let proportion = Proportion {
            course_count: self.count() as f64,
            mean: self.get_value()?,
            variance: self.compute_variance(),
            duel_count: 1.0,
        };
        let (low, high) = proportion.compute_interval(proportion.compute_correction_weight());
        Some(Estimate {
            value: proportion.mean,
            low,
            high,
        })
    }

    /// Student's one-sided p-value against a true mean of 0; one half where nothing is known.
    /// It is that of a sample of `count` values with this mean and variance.
    pub(super) fn compute_p_value(&self, count: u64) -> f64 {
        let degrees_of_freedom = count.saturating_sub(1) as f64;
        let t_statistic = self.get_value().unwrap_or(0.0).abs()
            / (self.compute_variance() / degrees_of_freedom).sqrt();
        match StudentsT::new(0.0, 1.0, degrees_of_freedom.min(MAX_DEGREES_OF_FREEDOM)) {
            Ok(distribution) if !t_statistic.is_nan() => distribution.sf(t_statistic),
            _ => 0.5,
        }
    }

    pub fn sum(&self) -> f64 {
        self.sum
    }

    pub fn get_value(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    /// Returns the mean squared deviation, without Bessel's correction.
    pub(super) fn compute_variance(&self) -> f64 {
        self.squared_deviations / self.count.max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::simulation::assert_near;

    fn estimate_mean(values: impl IntoIterator<Item = f64>) -> Option<Estimate> {
        let mut mean = MeanAccumulator::default();
        values.into_iter().for_each(|x| mean.add_value(x));
        mean.compute_estimate()
    }

    #[test]
    fn estimate_requires_two_values() {
        assert_eq!(estimate_mean([]), None);
        assert_eq!(estimate_mean([3.0]), None);
        assert_eq!(
            estimate_mean([3.0, 3.0]),
            Some(Estimate {
                value: 3.0,
                low: 3.0,
                high: 3.0
            })
        );
    }

    #[test]
    fn interval_matches_t_table_with_large_offset() {
        for offset in [0.0, 1e9] {
            let actual = estimate_mean([1.0, 2.0, 3.0, 4.0, 5.0].map(|x| x + offset)).unwrap();
            assert_near(actual.value, offset + 3.0, 1e-6);
            assert_near(actual.high - actual.value, 2.7764 * 0.5f64.sqrt(), 1e-4);
            assert_near(actual.value - actual.low, 2.7764 * 0.5f64.sqrt(), 1e-4);
        }
    }

    #[test]
    fn large_sample_produces_normal_interval() {
        let actual = estimate_mean((0..1_000_000).map(|i| f64::from(i % 2 * 2 - 1))).unwrap();
        assert_near(actual.high, 1.96e-3, 1e-6);
    }
}
