//! Fits the Bradley-Terry model: finds the strengths at which each bot's expected points equal its
//! observed points.

use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

use crate::stats::elo::compute_expected_score;
use crate::stats::root;

const MAX_STEPS: usize = 200;
const MAX_HALVINGS: usize = 40;

/// Convergence threshold. Newton's method converges quadratically, so only rounding error remains
/// after a step this small.
const STEP_TOLERANCE: f64 = 1e-6;

/// Rounding error of the log posterior, relative to the two large sums that are subtracted to
/// compute it.
const RELATIVE_ROUNDING_ERROR: f64 = 1e-12;

/// A Bradley-Terry model. `matches` and `points` are means per course, and strengths are natural
/// logarithms of odds.
#[derive(Clone)]
pub struct BradleyTerry<'a> {
    pub matches: &'a DMatrix<f64>,
    pub points: DVector<f64>,
    /// The precision of a zero-mean normal prior, divided by the course count. It may be 0 only if
    /// every subset of the bots both won points from and lost points to the other bots.
    pub prior_precision: f64,
}

impl BradleyTerry<'_> {
    /// Returns the maximum a posteriori strengths, centred on 0, using Newton's method with
    /// `strengths` as the initial value.
    pub fn fit_strengths(&self, mut strengths: DVector<f64>) -> DVector<f64> {
        let mut log_posterior = self.compute_log_posterior(&strengths);
        for _ in 0..MAX_STEPS {
            let compute_residual = |bot_index, _| {
                self.points[bot_index]
                    - self
                        .compute_expected_points(&strengths, bot_index, strengths[bot_index])
                        .0
            };
            let mut step = self
                .factor_negative_hessian(&strengths)
                .solve(&DVector::from_fn(strengths.len(), compute_residual));
            if step.amax() < STEP_TOLERANCE {
                strengths += step;
                break;
            }
            // Near the maximum the improvement is below the rounding error, which must not be
            // mistaken for overshoot.
            let min_log_posterior = log_posterior
                - RELATIVE_ROUNDING_ERROR * self.points.sum() * (1.0 + strengths.amax());
            for _ in 0..MAX_HALVINGS {
                log_posterior = self.compute_log_posterior(&(&strengths + &step));
                if log_posterior >= min_log_posterior {
                    break;
                }
                step /= 2.0;
            }
            strengths += step;
        }
        strengths.add_scalar(-strengths.mean())
    }

    /// Returns the strength at which bot `bot_index` has `points` expected points, with the other
    /// `strengths` fixed.
    pub fn solve_strength(&self, strengths: &DVector<f64>, bot_index: usize, points: f64) -> f64 {
        let compute_error = |strength| {
            let (expected, slope) = self.compute_expected_points(strengths, bot_index, strength);
            (expected - points, slope)
        };
        // Beyond this strength the prior term alone exceeds the bot's maximum possible points.
        let limit = self.matches.column(bot_index).sum() / self.prior_precision;
        root::find_root(compute_error, -limit, limit, strengths[bot_index])
    }

    /// Returns the Cholesky factorization of the negated Hessian of the log posterior.
    pub fn factor_negative_hessian(&self, strengths: &DVector<f64>) -> Cholesky<f64, Dyn> {
        let bot_count = strengths.len();
        let mut negative_hessian =
            DMatrix::from_diagonal_element(bot_count, bot_count, self.prior_precision);
        for (i, j, matches) in self.iter_pairings() {
            let score = compute_expected_score(strengths[i] - strengths[j]);
            let information = matches * score * (1.0 - score);
            negative_hessian[(i, i)] += information;
            negative_hessian[(j, j)] += information;
            negative_hessian[(i, j)] -= information;
            negative_hessian[(j, i)] -= information;
        }
        // The likelihood is invariant to adding a constant to all strengths. Adding curvature in
        // that direction fixes the mean.
        negative_hessian.add_scalar_mut(1.0);
        negative_hessian
            .cholesky()
            .expect("the prior makes the curvature positive definite")
    }

    /// Returns the expected points of bot `bot_index` at `strength` plus the prior term, and the
    /// derivative of that sum.
    fn compute_expected_points(
        &self,
        strengths: &DVector<f64>,
        bot_index: usize,
        strength: f64,
    ) -> (f64, f64) {
        let (mut points, mut slope) = (self.prior_precision * strength, self.prior_precision);
        for (matches, opponent_strength) in self.matches.column(bot_index).iter().zip(strengths) {
            if *matches == 0.0 {
                continue;
            }
            let score = compute_expected_score(strength - opponent_strength);
            points += matches * score;
            slope += matches * score * (1.0 - score);
        }
        (points, slope)
    }

    fn compute_log_posterior(&self, strengths: &DVector<f64>) -> f64 {
        let log_sum_exp = |a: f64, b: f64| a.max(b) + (-(a - b).abs()).exp().ln_1p();
        let normalizer: f64 = self
            .iter_pairings()
            .map(|(i, j, matches)| matches * log_sum_exp(strengths[i], strengths[j]))
            .sum();
        self.points.dot(strengths)
            - normalizer
            - self.prior_precision * strengths.norm_squared() / 2.0
    }

    /// Iterates over the pairs of bots that have a match, with their mean match count.
    fn iter_pairings(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        (0..self.points.len())
            .flat_map(move |j| (0..j).map(move |i| (i, j, self.matches[(i, j)])))
            .filter(|&(_, _, matches)| matches > 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::simulation::assert_near;

    /// The input is the wins 0>1, 0>1, 1>2 and 2>0. The expected strengths are from the choix test
    /// suite.
    #[test]
    fn matches_choix_reference_values_without_prior() {
        let matches = DMatrix::from_row_slice(3, 3, &[0.0, 2.0, 1.0, 2.0, 0.0, 1.0, 1.0, 1.0, 0.0]);
        let points = DVector::from_row_slice(&[2.0, 1.0, 1.0]);
        let strengths = BradleyTerry {
            matches: &matches,
            points,
            prior_precision: 0.0,
        }
        .fit_strengths(DVector::zeros(3));
        for (&actual, expected) in strengths.iter().zip([0.419617624, -0.419617624, 0.0]) {
            assert_near(actual, expected, 1e-8);
        }
    }

    #[test]
    fn converges_on_strict_ordering_with_weak_prior() {
        let bot_count = 150;
        let matches = DMatrix::from_fn(bot_count, bot_count, |i, j| if i == j { 0.0 } else { 2.0 });
        let points = DVector::from_fn(bot_count, |bot_index, _| 2.0 * bot_index as f64);
        let model = BradleyTerry {
            matches: &matches,
            points,
            prior_precision: 1e-8,
        };
        let strengths = model.fit_strengths(DVector::zeros(bot_count));
        for bot_index in 0..bot_count {
            assert_near(
                model
                    .compute_expected_points(&strengths, bot_index, strengths[bot_index])
                    .0,
                model.points[bot_index],
                1e-10,
            );
        }
    }
}
