//! A numeric result with an optional confidence interval.

use crate::stats::Estimate;

/// A value with its confidence interval. `interval` is `None` if there are too few courses to
/// compute it.
#[derive(Clone, Copy)]
pub struct Metric {
    pub value: f64,
    pub interval: Option<Estimate>,
}

impl Metric {
    pub fn get_lower_bound(self) -> Option<f64> {
        self.interval.map(|interval| interval.low)
    }

    pub fn get_upper_bound(self) -> Option<f64> {
        self.interval.map(|interval| interval.high)
    }

    /// Clamps the interval to the range of possible values, `min_value` to `max_value`.
    pub(super) fn clamp_interval(mut self, [min_value, max_value]: [f64; 2]) -> Self {
        if let Some(interval) = &mut self.interval {
            interval.low = interval.low.max(min_value);
            interval.high = interval.high.min(max_value);
        }
        self
    }

    /// Applies `convert` to the value and to both bounds. `convert` may be a decreasing function.
    pub fn convert_unit(self, convert: fn(f64) -> f64) -> Self {
        let value = convert(self.value);
        let interval = self.interval.map(|interval| {
            let [first_bound, second_bound] = [interval.low, interval.high].map(convert);
            Estimate {
                value,
                low: first_bound.min(second_bound),
                high: first_bound.max(second_bound),
            }
        });
        Self { value, interval }
    }
}
