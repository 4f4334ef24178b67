//! Computes the maximum-likelihood distribution of the five course scores, constrained to a given
//! Elo difference.

use std::array;

use super::EloModel;
use crate::stats::{elo, root};

/// One value for each of the five course scores in `SCORES`.
type Pentanomial = [f64; 5];

const SCORES: Pentanomial = [0.0, 0.25, 0.5, 0.75, 1.0];

/// Replaces a zero count, so that a hypothesis can assign probability to an unobserved score.
const PSEUDO_COUNT: f64 = 0.001;

/// Smaller frequencies would be lost to rounding. Only samples of billions of courses reach this
/// bound.
const MIN_FREQUENCY: f64 = 1e-12;

const MAX_ITERATIONS: usize = 100;
const TOLERANCE: f64 = 1e-7;

/// Returns the maximum log-likelihood of `score_counts` given a difference of `elo`, minus the
/// unconstrained maximum.
pub fn compute_max_log_likelihood(score_counts: [u64; 5], model: EloModel, elo: f64) -> f64 {
    let counts = score_counts.map(|count| (count as f64).max(PSEUDO_COUNT));
    let total: f64 = counts.iter().sum();
    let observed = counts.map(|count| (count / total).max(MIN_FREQUENCY));
    let fitted = match model {
        EloModel::Logistic => fit_with_mean(observed, elo::convert_elo_to_score(elo)),
        EloModel::Normalized => fit_with_effect_size(observed, elo / elo::NORMALIZED_PER_DEVIATION),
    };
    total * compute_expectation(observed, array::from_fn(|i| (fitted[i] / observed[i]).ln()))
}

fn fit_with_mean(observed: Pentanomial, mean: f64) -> Pentanomial {
    fit_with_constraint(observed, SCORES.map(|score| score - mean), &mut 0.0)
}

/// Fits the distribution subject to `mean - 1/2 = effect_size * deviation`. This constraint is
/// nonlinear in the distribution, so it is linearized at the previous fit and iterated until
/// convergence.
fn fit_with_effect_size(observed: Pentanomial, effect_size: f64) -> Pentanomial {
    let mut fitted = [0.2; 5];
    let mut multiplier = 0.0;
    let (mut mean, mut deviation) = compute_mean_and_std_dev(fitted);
    for _ in 0..MAX_ITERATIONS {
        let tangent = SCORES.map(|score| {
            score - 0.5 - effect_size * (deviation + (score - mean).powi(2) / deviation) / 2.0
        });
        fitted = fit_with_constraint(observed, tangent, &mut multiplier);
        let previous_deviation = deviation;
        (mean, deviation) = compute_mean_and_std_dev(fitted);
        if (deviation / previous_deviation - 1.0)
            .abs()
            .max((mean - 0.5 - effect_size * deviation).abs())
            < TOLERANCE
        {
            break;
        }
    }
    fitted
}

/// Returns the maximum-likelihood distribution under which the expectation of `constraint` is zero.
/// The Lagrange `multiplier` is read as the initial guess and overwritten with the solution.
fn fit_with_constraint(
    observed: Pentanomial,
    constraint: Pentanomial,
    multiplier: &mut f64,
) -> Pentanomial {
    let compute_residual = |multiplier: f64| {
        let terms = constraint.map(|constraint| constraint / (1.0 + multiplier * constraint));
        (
            -compute_expectation(observed, terms),
            compute_expectation(observed, terms.map(|term| term * term)),
        )
    };
    // No probability exceeds 1. The resulting bounds exclude the poles, where Newton's method
    // stalls.
    let bounds: Pentanomial = array::from_fn(|i| (observed[i] - 1.0) / constraint[i]);
    let low = bounds
        .into_iter()
        .filter(|&bound| bound < 0.0)
        .fold(f64::NEG_INFINITY, f64::max);
    let high = bounds
        .into_iter()
        .filter(|&bound| bound > 0.0)
        .fold(f64::INFINITY, f64::min);
    *multiplier = root::find_root(compute_residual, low, high, *multiplier);
    let weights: Pentanomial =
        array::from_fn(|i| observed[i] / (1.0 + *multiplier * constraint[i]));
    let total: f64 = weights.iter().sum();
    weights.map(|weight| weight / total)
}

fn compute_mean_and_std_dev(probabilities: Pentanomial) -> (f64, f64) {
    let mean = compute_expectation(probabilities, SCORES);
    (
        mean,
        compute_expectation(probabilities, SCORES.map(|score| (score - mean).powi(2))).sqrt(),
    )
}

fn compute_expectation(probabilities: Pentanomial, values: Pentanomial) -> f64 {
    probabilities
        .iter()
        .zip(values)
        .map(|(probability, value)| probability * value)
        .sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::stats::simulation::generate_skewed_counts;

    proptest! {
        #![proptest_config(crate::testing::create_proptest_config(5000))]

        #[test]
        fn fitted_distribution_has_requested_effect_size(score_counts in generate_skewed_counts(20), fraction in -1.0..=1.0f64) {
            let counts = score_counts.map(|count| (count as f64).max(PSEUDO_COUNT));
            let observed = counts.map(|count| count / counts.iter().sum::<f64>());
            let effect_size = fraction * EloModel::Normalized.get_max_elo() / elo::NORMALIZED_PER_DEVIATION;
            let fitted = fit_with_effect_size(observed, effect_size);
            let (mean, deviation) = compute_mean_and_std_dev(fitted);
            prop_assert!(fitted.iter().all(|&probability| probability > 0.0), "{fitted:?}");
            prop_assert!(((mean - 0.5) / deviation - effect_size).abs() < 1e-4, "{fitted:?}");
        }
    }
}
