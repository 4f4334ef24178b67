//! Conversions between Elo, strength (log-odds) and expected score.

use std::f64::consts::{LN_10, SQRT_2};

/// Elo points per unit of strength. Strength is the natural logarithm of the odds of winning.
pub const PER_LOG_ODDS: f64 = 400.0 / LN_10;

/// Normalized Elo points per standard deviation of a course's score.
pub const NORMALIZED_PER_DEVIATION: f64 = 2.0 * PER_LOG_ODDS / SQRT_2;

pub fn from_score(score: f64) -> f64 {
    PER_LOG_ODDS * (score / (1.0 - score)).ln()
}

pub fn convert_elo_to_score(elo: f64) -> f64 {
    compute_expected_score(elo / PER_LOG_ODDS)
}

/// Returns the expected fraction of the points for an advantage of `strength_difference`, in
/// log-odds.
pub fn compute_expected_score(strength_difference: f64) -> f64 {
    1.0 / (1.0 + (-strength_difference).exp())
}
