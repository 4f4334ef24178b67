//! Searches for the parameter values that maximize a bot's strength.
//!
//! The entry type is `Tuner`, which works in rounds. In each round `SurfaceSampler` samples
//! `TuningTrial` points on both sides of the current best point, and `SurfaceFit` then fits a
//! `ResponseSurface` to all trials so far. `ParameterRange` converts between values and normalized
//! positions. `docs/tuning.md` explains the method.

mod fit;
mod parameter_range;
mod prior;
mod sampling;
mod surface;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rand::SeedableRng;
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

use self::fit::SurfaceFit;
pub use self::parameter_range::ParameterRange;
use self::sampling::{DiscretizedRange, SurfaceSampler};
use self::surface::ResponseSurface;
use super::{Estimate, elo};

/// A round has a quarter as many trials as have been completed, at most `budget / MIN_ROUND_COUNT`
/// and at least this many.
const MIN_ROUND_LENGTH: u64 = 24;
const MIN_ROUND_COUNT: u64 = 8;
/// The strength that a trial may lose relative to the best point, in units of noise: at the start
/// and at the end of the budget.
const TEMPERATURES: [f64; 2] = [1.1, 0.4];
/// The temperature for estimating the optimum, in units of noise. Points within about this strength
/// of the maximum are averaged.
const OPTIMUM_TEMPERATURE: f64 = 0.006;
/// The fraction of the distance to a new fit's optimum that the estimate moves per round, because a
/// single fit's optimum is noisy.
const LEARNING_RATE: f64 = 0.4;
/// The noise estimate has converged when a refit retains more than this fraction of it.
const NOISE_CONVERGENCE_RATIO: f64 = 0.6;
/// The number of divisions of a range: uniform divisions, and quantiles of the recent trials.
const KNOT_DIVISIONS: [usize; 2] = [4, 10];
const INTERVAL_DIVISIONS: [usize; 2] = [32, 24];
const Z_95: f64 = 1.96;

/// The parameter values and the opponent for one course.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TuningTrial {
    pub values: Vec<f64>,
    #[serde(rename = "rival")]
    pub opponent: TrialOpponent,
}

/// The opponent in a trial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TrialOpponent {
    /// The tuned bot itself, with these parameter values.
    Values(Vec<f64>),
    /// The zero-based index of a fixed opponent.
    Opponent(usize),
}

/// The state of a parameter search. It is deterministic: the same seed and results produce the same
/// trials.
pub struct Tuner {
    ranges: Vec<ParameterRange>,
    opponent_count: usize,
    /// Each completed trial with its score. The values are normalized positions, as in
    /// `best_point`.
    completed_trials: Vec<(TuningTrial, f64)>,
    fit: SurfaceFit,
    /// The exponential moving average of the fitted optima. `best_point` is this point rounded to
    /// valid values.
    smoothed_optimum: Vec<f64>,
    best_point: Vec<f64>,
    rng: Pcg64,
}

impl Tuner {
    /// Creates a tuner. If `opponent_count` is 0, the bot plays against itself.
    pub fn new(ranges: Vec<ParameterRange>, opponent_count: usize, seed: u64) -> Self {
        let start = ranges
            .iter()
            .map(|range| range.to_position(range.start))
            .collect_vec();
        Self {
            ranges,
            opponent_count,
            completed_trials: Vec::new(),
            fit: SurfaceFit::from_start_point(&start, opponent_count),
            smoothed_optimum: start.clone(),
            best_point: start,
            rng: Pcg64::seed_from_u64(seed),
        }
    }

    /// Returns the trials to play before the next call to `record_round`. The result is empty once
    /// `budget` trials are complete.
    pub fn generate_round(&mut self, budget: u64) -> Vec<TuningTrial> {
        let completed_count = self.completed_trials.len() as u64;
        let round_length = (completed_count / 4)
            .min(budget / MIN_ROUND_COUNT)
            .max(MIN_ROUND_LENGTH);
        let round_length = round_length.min(budget.saturating_sub(completed_count)) as usize;
        let [initial_temperature, final_temperature] = TEMPERATURES;
        let base_temperature = initial_temperature
            * (final_temperature / initial_temperature)
                .powf(completed_count as f64 / budget as f64);
        let temperature = base_temperature * self.fit.noise / (self.ranges.len() as f64).sqrt();
        let discretized_ranges = self.discretize_ranges();
        let mut trials = Vec::new();
        while trials.len() < round_length {
            let mut sampler = SurfaceSampler {
                surface: &self.fit.surface,
                ranges: &discretized_ranges,
                rng: &mut self.rng,
            };
            let pair = sampler.sample_trial_pair(&self.best_point, temperature);
            let [values, other_values] = pair.map(|point| self.to_values(&point));
            if self.opponent_count == 0 {
                let trial_opponent = TrialOpponent::Values(other_values);
                trials.push(TuningTrial {
                    values,
                    opponent: trial_opponent,
                });
            } else {
                let trial_opponent = TrialOpponent::Opponent(
                    (completed_count as usize + trials.len()) / 2 % self.opponent_count,
                );
                trials.extend([values, other_values].map(|values| TuningTrial {
                    values,
                    opponent: trial_opponent.clone(),
                }));
            }
        }
        trials.truncate(round_length);
        trials
    }

    /// Records the trials of `round`, each with the tuned bot's score from 0 to 1, and updates the
    /// fit and the best point.
    pub fn record_round(&mut self, round: impl IntoIterator<Item = (TuningTrial, f64)>) {
        for (trial, score) in round {
            let trial_opponent = match trial.opponent {
                TrialOpponent::Values(values) => TrialOpponent::Values(self.to_positions(&values)),
                opponent => opponent,
            };
            let values = self.to_positions(&trial.values);
            self.completed_trials.push((
                TuningTrial {
                    values,
                    opponent: trial_opponent,
                },
                score,
            ));
        }
        self.refit_surface();
        let discretized_ranges = self.discretize_ranges();
        let mut sampler = SurfaceSampler {
            surface: &self.fit.surface,
            ranges: &discretized_ranges,
            rng: &mut self.rng,
        };
        let optimum =
            sampler.estimate_optimum(&self.best_point, OPTIMUM_TEMPERATURE * self.fit.noise);
        for (centre, optimum) in self.smoothed_optimum.iter_mut().zip(optimum) {
            *centre += LEARNING_RATE * (optimum - *centre);
        }
        self.best_point = self.to_positions(&self.to_values(&self.smoothed_optimum));
    }

    /// Refits until the noise estimate converges. Each fit changes the estimate by one step, so the
    /// first rounds of a low-noise game need several fits.
    fn refit_surface(&mut self) {
        loop {
            let knots = (0..self.ranges.len())
                .map(|parameter_index| self.compute_breakpoints(parameter_index, KNOT_DIVISIONS))
                .collect();
            let zero_surface =
                ResponseSurface::create_zeroed(&self.fit.surface.start, knots, self.opponent_count);
            let Some(fit) = self.fit.compute_next_fit(
                zero_surface,
                &self.best_point,
                &self.completed_trials,
                &mut self.rng,
            ) else {
                return;
            };
            let previous_fit = std::mem::replace(&mut self.fit, fit);
            if self.fit.noise > previous_fit.noise * NOISE_CONVERGENCE_RATIO {
                return;
            }
        }
    }

    pub fn get_best_values(&self) -> Vec<f64> {
        self.to_values(&self.best_point)
    }

    /// Returns values across the range of parameter `parameter_index`, each with its modelled Elo
    /// relative to the best point.
    pub fn estimate_parameter_effect(&self, parameter_index: usize) -> Vec<(f64, Estimate)> {
        let SurfaceFit {
            surface,
            covariance,
            ..
        } = &self.fit;
        let estimate_at = |position: f64| {
            let mut values = self.best_point.clone();
            values[parameter_index] = position;
            let advantage =
                surface.predict_strength(&values) - surface.predict_strength(&self.best_point);
            let trial_opponent = TrialOpponent::Values(self.best_point.clone());
            let contrast = fit::compute_contrast(
                surface,
                &TuningTrial {
                    values,
                    opponent: trial_opponent,
                },
            );
            let margin = Z_95 * contrast.dot(&(covariance * &contrast)).max(0.0).sqrt();
            let [value, low, high] = [advantage, advantage - margin, advantage + margin]
                .map(|advantage| advantage * elo::PER_LOG_ODDS);
            (
                self.ranges[parameter_index].to_value(position),
                Estimate { value, low, high },
            )
        };
        self.compute_breakpoints(parameter_index, INTERVAL_DIVISIONS)
            .into_iter()
            .map(estimate_at)
            .collect()
    }

    fn discretize_ranges(&self) -> Vec<DiscretizedRange> {
        let discretize_range = |(index, range): (usize, &ParameterRange)| {
            DiscretizedRange::new(
                &self.fit.surface,
                index,
                &self.compute_breakpoints(index, INTERVAL_DIVISIONS),
                range.get_step_size(),
            )
        };
        self.ranges
            .iter()
            .enumerate()
            .map(discretize_range)
            .collect()
    }

    /// Returns sorted positions from 0 to 1: `uniform_count` equal divisions, merged with
    /// `quantile_count` quantiles of the recent trials.
    fn compute_breakpoints(
        &self,
        parameter_index: usize,
        [uniform_count, quantile_count]: [usize; 2],
    ) -> Vec<f64> {
        let recent_trials = self.completed_trials[self.completed_trials.len() / 2..].iter();
        let trial_positions = recent_trials.map(|(trial, _)| trial.values[parameter_index]);
        let trial_positions = trial_positions.sorted_by(f64::total_cmp).collect_vec();
        let quantiles = (1..quantile_count).filter_map(|index| {
            trial_positions
                .get(index * trial_positions.len() / quantile_count)
                .copied()
        });
        let positions = (0..=uniform_count)
            .map(|index| index as f64 / uniform_count as f64)
            .chain(quantiles);
        let positions =
            positions.map(|position| self.ranges[parameter_index].quantize_position(position));
        positions.sorted_by(f64::total_cmp).dedup().collect()
    }

    fn to_values(&self, point: &[f64]) -> Vec<f64> {
        let pairs = self.ranges.iter().zip(point);
        pairs
            .map(|(range, &position)| range.to_value(position))
            .collect()
    }

    fn to_positions(&self, values: &[f64]) -> Vec<f64> {
        let pairs = self.ranges.iter().zip(values);
        pairs
            .map(|(range, &value)| range.to_position(value))
            .collect()
    }
}

/// Returns the first index at which the cumulative weight reaches the fraction `quantile` of the
/// total. `log_weights` are natural logarithms.
fn select_weighted_index(log_weights: impl Iterator<Item = f64>, quantile: f64) -> usize {
    let mut weights = log_weights.collect_vec();
    let max_log_weight = weights.iter().copied().fold(f64::MIN, f64::max);
    weights
        .iter_mut()
        .for_each(|weight| *weight = (*weight - max_log_weight).exp());
    let mut remaining_weight = quantile * weights.iter().sum::<f64>();
    let is_reached = |weight: &f64| {
        remaining_weight -= weight;
        remaining_weight <= 0.0
    };
    weights
        .iter()
        .position(is_reached)
        .unwrap_or(weights.len() - 1)
}
