//! A point estimate with its confidence interval.

use serde::Serialize;

/// Half-width of a large-sample 95% confidence interval, in standard errors.
pub(super) const Z_95: f64 = 1.959_963_984_540_054;

/// A value and the bounds of its 95% confidence interval, all finite.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    pub fn scale_by(self, factor: f64) -> Self {
        // Adding 0.0 converts -0.0 to 0.0.
        let [value, scaled_low, scaled_high] =
            [self.value, self.low, self.high].map(|x| x * factor + 0.0);
        Self {
            value,
            low: scaled_low.min(scaled_high),
            high: scaled_low.max(scaled_high),
        }
    }

    /// Returns whether `x` is outside the closed interval `low..=high`.
    pub fn excludes_value(&self, x: f64) -> bool {
        x < self.low || x > self.high
    }
}
