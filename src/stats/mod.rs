//! Ratings, confidence intervals and sequential tests, as pure numeric code.
//!
//! `DuelStats` compares two bots, `LadderStats` rates many, and `PairedDifference` compares scores
//! course by course; they report values as an `Estimate`. `Sprt` decides when a duel can stop, and
//! `tune::Tuner` optimizes a bot's parameters. The independent sampling unit is always a whole
//! course. `docs/statistics.md` explains the methods.

mod duel;
mod elo;
mod estimate;
mod histogram;
mod ladder;
mod mean;
mod paired_difference;
mod proportion;
mod root;
mod rounding;
#[cfg(test)]
mod simulation;
mod sprt;
pub mod tune;

pub use self::duel::DuelStats;
pub use self::elo::convert_elo_to_score;
pub use self::estimate::Estimate;
pub use self::histogram::Histogram;
pub use self::ladder::{
    LadderStats, RankClaim, Rating, compute_rank_ranges, count_courses_for_sweep,
    find_separating_count,
};
pub use self::mean::MeanAccumulator;
pub use self::paired_difference::PairedDifference;
pub use self::proportion::is_lopsided_share;
pub use self::rounding::{remove_rounding_error, round_to_significant_digits};
pub use self::sprt::{EloModel, Sprt, SprtDecision};
