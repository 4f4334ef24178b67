//! Fits a [`ResponseSurface`] to the trials by Bayesian logistic regression, averaged over the
//! components of each weight's mixture prior.

use itertools::Itertools;
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_pcg::Pcg64;

use super::prior::{self, DEFAULT_QUADRATIC_WEIGHT, PriorComponent};
use super::surface::{BasisFunction, ResponseSurface};
use super::{TrialOpponent, TuningTrial, select_weighted_index};
use crate::stats::elo::compute_expected_score;

/// The variance of the mean of two Bernoulli results, divided by `p(1 - p)`.
const BASE_DISPERSION: f64 = 0.5;
/// Bound on a trial's predicted strength difference, in log-odds. Without it, one unexpected result
/// could dominate the fit.
const MAX_STRENGTH_DIFFERENCE: f64 = 4.0;
/// The model's error at a point, as a fraction of that point's strength deficit relative to the
/// best point.
const RELATIVE_MODEL_ERROR: f64 = 0.2;
/// The weight of the previous noise estimate, as a number of trials.
const NOISE_PRIOR_WEIGHT: f64 = 4.0;
const NOISE_RANGE: [f64; 2] = [1e-4, 1.5];
const BURN_IN_SWEEP_COUNT: usize = 7;
const AVERAGED_SWEEP_COUNT: usize = 23;
const TRIAL_CHUNK_SIZE: usize = 512;

/// A fitted response surface, with its noise estimate and weight covariance.
pub struct SurfaceFit {
    pub surface: ResponseSurface,
    /// The noise of one course's score, where 1 corresponds to two independent Bernoulli results.
    pub noise: f64,
    /// The posterior covariance of the surface's weights.
    pub covariance: DMatrix<f64>,
}

/// The sufficient statistics of the trials as a linear regression with unit error variance.
struct Regression {
    information_matrix: DMatrix<f64>,
    information_vector: DVector<f64>,
    sum_of_squares: f64,
}

/// The normal posterior of the weights, given one prior component per weight.
struct Posterior {
    components: Vec<PriorComponent>,
    mean: DVector<f64>,
    covariance: DMatrix<f64>,
}

impl SurfaceFit {
    /// Creates the fit before any trial, whose maximum is at `start`.
    pub fn from_start_point(start: &[f64], opponent_count: usize) -> Self {
        let mut surface =
            ResponseSurface::create_zeroed(start, vec![Vec::new(); start.len()], opponent_count);
        let get_initial_weight = |&term: &BasisFunction| {
            if term == BasisFunction::Quadratic {
                DEFAULT_QUADRATIC_WEIGHT
            } else {
                0.0
            }
        };
        surface.weights = surface.terms.iter().map(get_initial_weight).collect();
        let term_count = surface.terms.len();
        Self {
            surface,
            noise: 1.0,
            covariance: DMatrix::identity(term_count, term_count),
        }
    }

    /// Performs one Newton iteration and returns the fit of `surface`, which has new knots. Returns
    /// `None` on numerical failure.
    pub fn compute_next_fit(
        &self,
        mut surface: ResponseSurface,
        best: &[f64],
        trials: &[(TuningTrial, f64)],
        rng: &mut Pcg64,
    ) -> Option<Self> {
        let regression =
            self.build_regression(&surface, self.surface.predict_strength(best), trials);
        let build_prior = |&term: &BasisFunction| {
            prior::build_components(term, surface.get_parameter_count(), self.noise)
        };
        let priors = surface.terms.iter().map(build_prior).collect_vec();
        let mut posterior = Posterior::new(&regression, &priors)?;
        let mut weights = DVector::zeros(priors.len());
        for sweep in 0..BURN_IN_SWEEP_COUNT + AVERAGED_SWEEP_COUNT {
            for (term_index, components) in priors.iter().enumerate() {
                posterior.sample_component(term_index, components, rng);
            }
            if sweep >= BURN_IN_SWEEP_COUNT {
                weights += &posterior.mean / AVERAGED_SWEEP_COUNT as f64;
            }
        }

        let explained = weights.dot(
            &(2.0 * &regression.information_vector - &regression.information_matrix * &weights),
        );
        let unexplained = (regression.sum_of_squares - explained).max(0.0);
        let degrees_of_freedom =
            (trials.len() as f64 - posterior.compute_effective_term_count()).max(0.0);
        let ratio = (unexplained + NOISE_PRIOR_WEIGHT) / (degrees_of_freedom + NOISE_PRIOR_WEIGHT);
        surface.weights = weights.iter().copied().collect();
        weights
            .iter()
            .all(|weight| weight.is_finite())
            .then(|| Self {
                surface,
                noise: (self.noise * ratio.sqrt()).clamp(NOISE_RANGE[0], NOISE_RANGE[1]),
                covariance: posterior.covariance,
            })
    }

    fn build_regression(
        &self,
        surface: &ResponseSurface,
        best_strength: f64,
        trials: &[(TuningTrial, f64)],
    ) -> Regression {
        let term_count = surface.terms.len();
        let mut regression = Regression {
            information_matrix: DMatrix::zeros(term_count, term_count),
            information_vector: DVector::zeros(term_count),
            sum_of_squares: 0.0,
        };
        for chunk in trials.chunks(TRIAL_CHUNK_SIZE) {
            let mut columns = DMatrix::zeros(term_count, chunk.len());
            for (mut column, (trial, score)) in columns.column_iter_mut().zip(chunk) {
                let (target, standard_error) = self.linearize_trial(trial, *score, best_strength);
                column.copy_from(&(compute_contrast(surface, trial) / standard_error));
                regression
                    .information_vector
                    .axpy(target / standard_error, &column, 1.0);
                regression.sum_of_squares += (target / standard_error).powi(2);
            }
            regression.information_matrix += &columns * columns.transpose();
        }
        regression
    }

    /// Returns the strength difference that `score` implies, linearized at the current fit, and its
    /// standard error.
    fn linearize_trial(&self, trial: &TuningTrial, score: f64, best_strength: f64) -> (f64, f64) {
        let surface = &self.surface;
        let own_strength = surface.predict_strength(&trial.values);
        let (opponent_strength, opponent_deficit) = match &trial.opponent {
            TrialOpponent::Values(point) => {
                let strength = surface.predict_strength(point);
                (strength, best_strength - strength)
            }
            &TrialOpponent::Opponent(opponent_index) => {
                let advantage = surface.weights[surface.get_opponent_term_index(opponent_index)];
                (surface.predict_strength(&surface.start) - advantage, 0.0)
            }
        };
        let advantage = (own_strength - opponent_strength)
            .clamp(-MAX_STRENGTH_DIFFERENCE, MAX_STRENGTH_DIFFERENCE);
        let expected = compute_expected_score(advantage);
        let slope = expected * (1.0 - expected);
        let sampling_error = self.noise * (BASE_DISPERSION / slope).sqrt();
        let model_error =
            RELATIVE_MODEL_ERROR * (best_strength - own_strength).hypot(opponent_deficit);
        (
            advantage + (score - expected) / slope,
            sampling_error.hypot(model_error),
        )
    }
}

/// Returns the coefficient of each weight in the strength difference of `trial`.
pub fn compute_contrast(surface: &ResponseSurface, trial: &TuningTrial) -> DVector<f64> {
    let compute_feature_vector = |point| DVector::from_vec(surface.compute_features(point));
    match &trial.opponent {
        TrialOpponent::Values(point) => {
            compute_feature_vector(&trial.values) - compute_feature_vector(point)
        }
        &TrialOpponent::Opponent(opponent_index) => {
            let mut contrast =
                compute_feature_vector(&trial.values) - compute_feature_vector(&surface.start);
            contrast[surface.get_opponent_term_index(opponent_index)] = 1.0;
            contrast
        }
    }
}

impl Posterior {
    fn new(regression: &Regression, priors: &[Vec<PriorComponent>]) -> Option<Self> {
        let components = priors.iter().map(|components| components[0]).collect_vec();
        let (mut precision, mut information) = (
            regression.information_matrix.clone(),
            regression.information_vector.clone(),
        );
        for (term_index, component) in components.iter().enumerate() {
            precision[(term_index, term_index)] += component.variance.recip();
            information[term_index] += component.mean / component.variance;
        }
        let covariance = precision.cholesky()?.inverse();
        Some(Self {
            components,
            mean: &covariance * information,
            covariance,
        })
    }

    /// Performs one collapsed Gibbs sampling step for `term_index`, with the weights integrated
    /// out.
    fn sample_component(
        &mut self,
        term_index: usize,
        candidates: &[PriorComponent],
        rng: &mut Pcg64,
    ) {
        let (old_component, variance) = (
            self.components[term_index],
            self.covariance[(term_index, term_index)],
        );
        let precision = (variance.recip() - old_component.variance.recip()).max(0.0);
        let information =
            self.mean[term_index] / variance - old_component.mean / old_component.variance;
        let log_weights = candidates
            .iter()
            .map(|component| component.compute_log_weight(precision, information));
        let new_component = candidates[select_weighted_index(log_weights, rng.random())];
        if new_component == old_component {
            return;
        }
        // Apply the Sherman-Morrison update, because only one element of the precision matrix has
        // changed.
        let added_precision = new_component.variance.recip() - old_component.variance.recip();
        let added_information = new_component.mean / new_component.variance
            - old_component.mean / old_component.variance;
        let column = self.covariance.column(term_index).into_owned();
        let divisor = 1.0 + added_precision * variance;
        let shift = added_information - added_precision * self.mean[term_index];
        self.mean.axpy(shift / divisor, &column, 1.0);
        self.covariance
            .ger(-added_precision / divisor, &column, &column, 1.0);
        self.components[term_index] = new_component;
    }

    fn compute_effective_term_count(&self) -> f64 {
        let components = self.components.iter().enumerate();
        components
            .map(|(term_index, component)| {
                1.0 - self.covariance[(term_index, term_index)] / component.variance
            })
            .sum()
    }
}
