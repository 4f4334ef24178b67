//! The range of one tuned parameter, and the conversion between its values and normalized
//! positions.

use serde::{Deserialize, Serialize};

/// Non-integer values are rounded to about this fraction of the range, for readability.
const RESOLUTION: f64 = 1e-4;

/// The bounds, initial value and type (integer or real) of one tuned parameter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParameterRange {
    /// The lower bound, which is less than `high`.
    pub low: f64,
    pub high: f64,
    pub start: f64,
    #[serde(rename = "is_whole")]
    pub is_integer: bool,
}

impl ParameterRange {
    /// Normalizes `value` to a position: 0 at `low` and 1 at `high`.
    pub(super) fn to_position(self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }

    /// Returns the valid value closest to the normalized `position`.
    pub fn to_value(&self, position: f64) -> f64 {
        let range = self.high - self.low;
        let value = self.low + position * range;
        let rounded = if self.is_integer {
            value.round()
        } else {
            let decimals = (-(range * RESOLUTION).log10()).ceil().max(0.0) as usize;
            format!("{value:.decimals$}").parse().unwrap_or(value)
        };
        rounded.clamp(self.low, self.high) + 0.0
    }

    pub(super) fn quantize_position(&self, position: f64) -> f64 {
        self.to_position(self.to_value(position))
    }

    /// Returns the minimum distance between two valid positions.
    pub(super) fn get_step_size(&self) -> f64 {
        if self.is_integer {
            (self.high - self.low).recip()
        } else {
            RESOLUTION
        }
    }
}
