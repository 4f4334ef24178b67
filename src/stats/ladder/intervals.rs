//! Computes Elo ratings and their confidence intervals.
//!
//! The interval is based on the covariance clustered by course. That covariance is zero when all
//! courses have the same result, even in a small sample, so the interval is widened to include the
//! values that the sample cannot exclude.

use itertools::Itertools;
use nalgebra::{DMatrix, DVector};

use super::bradley_terry::BradleyTerry;
use super::fit::{PRIOR_STD_DEV_ELO, RatingFit};
use crate::stats::estimate::Z_95;
use crate::stats::{Estimate, elo};

/// The Elo estimate of a bot that has no match: the prior's 95% interval.
pub const PRIOR_ESTIMATE: Estimate = Estimate {
    value: 0.0,
    low: -Z_95 * PRIOR_STD_DEV_ELO,
    high: Z_95 * PRIOR_STD_DEV_ELO,
};

/// The prior's precision is divided by this value for a second fit. A rating that differs in that
/// fit was bounded by the prior, not by the results.
const WEAK_PRIOR_DIVISOR: f64 = 100.0;

/// Ratings are rounded to this resolution, so that the solver's rounding error does not separate
/// bots with equal results.
const STEPS_PER_ELO: f64 = 1e6;

pub fn estimate_elos(fit: &RatingFit) -> Vec<Estimate> {
    let with_draws = fit_with_pseudo_draws(fit);
    let with_weak_prior = BradleyTerry {
        prior_precision: fit.model.prior_precision / WEAK_PRIOR_DIVISOR,
        ..fit.model.clone()
    }
    .fit_strengths(fit.strengths.clone());
    let component_variances = compute_component_variances(&fit.statistics.component_ids);

    let mut estimates = Vec::new();
    for (bot, &strength) in fit.strengths.iter().enumerate() {
        let standard_error = (fit.compute_variance(bot) + component_variances[bot]).sqrt();
        let (lower_margin, upper_margin) =
            compute_small_sample_margins(fit, bot, Z_95 * standard_error);
        let low = (strength - lower_margin)
            .min(with_draws[bot])
            .min(with_weak_prior[bot]);
        let high = (strength + upper_margin)
            .max(with_draws[bot])
            .max(with_weak_prior[bot]);
        let [value, low, high] = [strength, low, high].map(convert_to_rounded_elo);
        estimates.push(Estimate { value, low, high });
    }
    estimates
}

fn convert_to_rounded_elo(strength: f64) -> f64 {
    // Adding 0.0 converts -0.0 to 0.0.
    (strength * elo::PER_LOG_ODDS * STEPS_PER_ELO).round() / STEPS_PER_ELO + 0.0
}

/// Returns the strengths fitted after adding as many all-draw courses as the sample could have
/// missed. This is a lower bound on the difference between two groups of bots when one group never
/// won a point from the other.
fn fit_with_pseudo_draws(fit: &RatingFit) -> DVector<f64> {
    let statistics = fit.statistics;
    let pseudo_course_count = Z_95.powi(2);
    let draws = DMatrix::from_fn(
        statistics.get_bot_count(),
        statistics.get_bot_count(),
        |a, b| {
            let [course_count_a, course_count_b] =
                [a, b].map(|bot| statistics.sample_sizes[bot].effective_course_count);
            statistics.matches[(a, b)] * pseudo_course_count / course_count_a.min(course_count_b)
        },
    );
    BradleyTerry {
        matches: &(&statistics.matches + &draws),
        points: &statistics.points + draws.column_sum() / 2.0,
        prior_precision: fit.model.prior_precision
            * (1.0 + pseudo_course_count / statistics.course_count),
    }
    .fit_strengths(fit.strengths.clone())
}

/// Returns, for each bot, the variance of its connected component's mean strength relative to the
/// overall mean. Unconnected components may differ as much as any two bots. The variance is zero if
/// there is one component.
fn compute_component_variances(component_ids: &[usize]) -> Vec<f64> {
    let sizes = component_ids.iter().counts();
    let bot_count = component_ids.len() as f64;
    let squared_sizes: usize = sizes.values().map(|size| size * size).sum();
    let concentration = squared_sizes as f64 / bot_count.powi(2);
    let prior_variance = (PRIOR_STD_DEV_ELO / elo::PER_LOG_ODDS).powi(2);
    component_ids
        .iter()
        .map(|component_id| {
            prior_variance * (1.0 - 2.0 * sizes[component_id] as f64 / bot_count + concentration)
        })
        .collect()
}

/// Returns the interval's lower and upper margins around the strength of bot `bot_index`. Each is
/// `margin`, widened for a small sample towards the small-sample interval of the bot's proportion
/// of the points.
fn compute_small_sample_margins(fit: &RatingFit, bot_index: usize, margin: f64) -> (f64, f64) {
    let proportion = fit.compute_proportion(bot_index);
    if proportion.compute_correction_weight() == 0.0 {
        return (margin, margin);
    }
    let compute_margin = |bound: f64| {
        let points = bound * fit.statistics.sample_sizes[bot_index].max_points;
        let shift =
            fit.model.solve_strength(&fit.strengths, bot_index, points) - fit.strengths[bot_index];
        // Shifting one bot's strength also shifts the mean strength, by `shift` divided by the bot
        // count.
        let relative_shift = shift.abs() * (1.0 - 1.0 / fit.statistics.get_bot_count() as f64);
        margin + proportion.compute_correction_weight() * (relative_shift - margin).max(0.0)
    };
    let (low, high) = proportion.compute_interval(1.0);
    (compute_margin(low), compute_margin(high))
}
