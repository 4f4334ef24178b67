//! Fits the bots' strengths and estimates their sampling covariance over courses.

use nalgebra::{DMatrix, DVector};

use super::bradley_terry::BradleyTerry;
use super::sufficient_statistics::SufficientStatistics;
use crate::stats::elo::{self, compute_expected_score};
use crate::stats::proportion::Proportion;

/// The standard deviation of the prior on each rating, in Elo.
pub const PRIOR_STD_DEV_ELO: f64 = 600.0;

/// The fitted Bradley-Terry strengths and their covariance.
pub struct RatingFit<'a> {
    pub statistics: &'a SufficientStatistics<'a>,
    pub model: BradleyTerry<'a>,
    pub strengths: DVector<f64>,
    /// The covariance of the per-course residuals: observed points minus expected points.
    pub residual_covariance: DMatrix<f64>,
    /// The sandwich estimate of the strengths' covariance, clustered by course and without Bessel's
    /// correction.
    strength_covariance: DMatrix<f64>,
}

impl<'a> RatingFit<'a> {
    pub fn from_statistics(statistics: &'a SufficientStatistics<'a>) -> Self {
        let model = BradleyTerry {
            matches: &statistics.matches,
            points: statistics.points.clone(),
            prior_precision: (elo::PER_LOG_ODDS / PRIOR_STD_DEV_ELO).powi(2)
                / statistics.course_count,
        };
        let strengths = model.fit_strengths(DVector::zeros(statistics.get_bot_count()));
        let inverse_hessian = model.factor_negative_hessian(&strengths).inverse();
        let residual_covariance = statistics.compute_residual_covariance(&strengths);
        let mut gradient_covariance = &residual_covariance
            + compute_leverage_correction(statistics, &strengths, &inverse_hessian);
        // Add the prior's variance, which is the only nonzero term when one bot wins every match.
        gradient_covariance.set_diagonal(
            &gradient_covariance
                .diagonal()
                .add_scalar(model.prior_precision),
        );
        let strength_covariance =
            &inverse_hessian * gradient_covariance * &inverse_hessian / statistics.course_count;
        Self {
            statistics,
            model,
            strengths,
            residual_covariance,
            strength_covariance,
        }
    }

    /// Returns the variance of the strength of bot `bot_index`, relative to the mean strength.
    pub fn compute_variance(&self, bot_index: usize) -> f64 {
        let course_count = self.statistics.sample_sizes[bot_index].effective_course_count;
        let bessel_factor = (course_count / (course_count - 1.0).max(1.0)).max(1.0);
        self.strength_covariance[(bot_index, bot_index)].max(0.0) * bessel_factor
    }

    /// Returns the variance of the strength difference between bots `a` and `b`, without Bessel's
    /// correction.
    pub fn compute_strength_difference_variance(&self, a: usize, b: usize) -> f64 {
        compute_difference_variance(&self.strength_covariance, a, b)
    }

    /// Returns the points of bot `bot_index` as a proportion of its maximum possible points.
    pub fn compute_proportion(&self, bot_index: usize) -> Proportion {
        let sample_size = self.statistics.sample_sizes[bot_index];
        let participation_rate = sample_size.effective_course_count / self.statistics.course_count;
        let variance =
            self.residual_covariance[(bot_index, bot_index)].max(0.0) * participation_rate;
        Proportion {
            course_count: sample_size.effective_course_count,
            mean: (self.statistics.points[bot_index] / sample_size.max_points).clamp(0.0, 1.0),
            variance: variance / sample_size.max_points.powi(2),
            duel_count: sample_size.duel_count,
        }
    }
}

pub fn compute_difference_variance(covariance: &DMatrix<f64>, a: usize, b: usize) -> f64 {
    (covariance[(a, a)] + covariance[(b, b)] - 2.0 * covariance[(a, b)]).max(0.0)
}

/// Returns the covariance that is missing from the residuals because the fit absorbs it.
///
/// If a single match connects two groups of bots, the fit predicts that match exactly for any
/// result. Each pairing therefore adds the model's variance in proportion to its leverage, minus
/// the leverage due to its two bots alone, which Bessel's correction accounts for.
fn compute_leverage_correction(
    statistics: &SufficientStatistics,
    strengths: &DVector<f64>,
    inverse_hessian: &DMatrix<f64>,
) -> DMatrix<f64> {
    let bot_count = statistics.get_bot_count();
    let match_variance = DMatrix::from_fn(bot_count, bot_count, |a, b| {
        let score = compute_expected_score(strengths[a] - strengths[b]);
        score * (1.0 - score)
    });
    let information = match_variance
        .component_mul(&statistics.matches)
        .column_sum();
    let mut correction = DMatrix::zeros(bot_count, bot_count);
    for b in 0..bot_count {
        for a in 0..b {
            let baseline_variance = information[a].recip() + information[b].recip();
            let excess_variance =
                (compute_difference_variance(inverse_hessian, a, b) - baseline_variance).max(0.0);
            let weight = statistics.squared_matches[(a, b)] * match_variance[(a, b)].powi(2);
            let absorbed_variance = weight * excess_variance / statistics.course_count;
            correction[(a, a)] += absorbed_variance;
            correction[(b, b)] += absorbed_variance;
            correction[(a, b)] -= absorbed_variance;
            correction[(b, a)] -= absorbed_variance;
        }
    }
    correction
}
