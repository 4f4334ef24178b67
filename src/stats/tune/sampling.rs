//! Samples points from a fitted [`ResponseSurface`], to choose the next trials and to estimate the
//! optimum.

use std::f64::consts::PI;

use itertools::Itertools;
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use super::select_weighted_index;
use super::surface::ResponseSurface;

/// The probability that a parameter is sampled from its whole range instead of one side of the best
/// point. Such samples reveal the shape of its curve.
const UNCONSTRAINED_PROBABILITY: f64 = 0.15;
/// The sampling radius around the best point is the distance to the nearer bound, but at least this
/// value. Samples rarely exceed the radius by more than `RADIUS_FALLOFF`.
const MIN_RADIUS: f64 = 0.3;
const RADIUS_FALLOFF: f64 = 0.1;
/// Added to each distance, so that a best point on a bound also has a nonzero sampling weight.
const MIN_DISTANCE: f64 = 0.005;
const COOLING_SWEEP_COUNT: i32 = 20;
const COOLING_RATE: f64 = 1.3;
const AVERAGED_SWEEP_COUNT: u32 = 100;

/// One parameter's normalized range, divided into intervals.
pub struct DiscretizedRange {
    intervals: Vec<RangeInterval>,
    /// The minimum distance between two valid positions of the parameter.
    step_size: f64,
}

struct RangeInterval {
    start: f64,
    end: f64,
    position: f64,
    /// The logarithm of the interval's width under the arcsine measure, which gives more weight to
    /// the more informative ends of the range.
    log_width: f64,
    curve_value: f64,
}

impl DiscretizedRange {
    /// Creates one interval around each of `positions`, which must be sorted.
    pub fn new(
        surface: &ResponseSurface,
        parameter_index: usize,
        positions: &[f64],
        step_size: f64,
    ) -> Self {
        let arcsine_cdf = |position: f64| (1.0 - 2.0 * position).clamp(-1.0, 1.0).acos() / PI;
        let create_interval = |(index, &position): (usize, &f64)| {
            let start = position.midpoint(positions[index.saturating_sub(1)]);
            let end = position.midpoint(*positions.get(index + 1).unwrap_or(&position));
            RangeInterval {
                start,
                end,
                position,
                log_width: (arcsine_cdf(end) - arcsine_cdf(start)).ln(),
                curve_value: surface.evaluate_curve(parameter_index, position),
            }
        };
        let intervals = positions.iter().enumerate().map(create_interval).collect();
        Self {
            intervals,
            step_size,
        }
    }
}

impl RangeInterval {
    /// Returns the logarithm of the interval's unnormalized sampling probability.
    fn compute_log_weight(&self, interaction_slope: f64, temperature: f64) -> f64 {
        self.log_width + (self.curve_value + interaction_slope * self.position) / temperature
    }

    fn sample_uniform_position(&self, rng: &mut Pcg64) -> f64 {
        self.start + rng.random::<f64>() * (self.end - self.start)
    }
}

/// Samples points with a probability that grows exponentially with their modelled strength.
pub struct SurfaceSampler<'a> {
    pub surface: &'a ResponseSurface,
    /// One discretized range per parameter.
    pub ranges: &'a [DiscretizedRange],
    pub rng: &'a mut Pcg64,
}

impl SurfaceSampler<'_> {
    /// Samples two points that are usually on opposite sides of `best` in every parameter. Each
    /// parameter is offset as far as possible for a strength loss of about `temperature`.
    pub fn sample_trial_pair(&mut self, best: &[f64], temperature: f64) -> [Vec<f64>; 2] {
        let mut points = [best.to_vec(), best.to_vec()];
        let mut order = (0..best.len()).collect_vec();
        order.shuffle(self.rng);
        for parameter_index in order {
            let (is_first_above, quantile): (bool, f64) = self.rng.random();
            for (point, is_above) in points.iter_mut().zip([is_first_above, !is_first_above]) {
                point[parameter_index] = if self.rng.random_bool(UNCONSTRAINED_PROBABILITY) {
                    self.sample_position(parameter_index, point, temperature)
                } else {
                    self.sample_one_sided_position(
                        parameter_index,
                        point,
                        is_above,
                        quantile,
                        temperature,
                    )
                };
            }
        }
        points
    }

    /// Returns the mean position of the near-optimal region, found by simulated annealing from
    /// `previous_best`.
    pub fn estimate_optimum(&mut self, previous_best: &[f64], temperature: f64) -> Vec<f64> {
        let mut point = previous_best.to_vec();
        for cooling_step in (1..=COOLING_SWEEP_COUNT).rev() {
            self.run_gibbs_sweep(&mut point, temperature * COOLING_RATE.powi(cooling_step));
        }
        let mut mean = vec![0.0; point.len()];
        for _ in 0..AVERAGED_SWEEP_COUNT {
            self.run_gibbs_sweep(&mut point, temperature);
            for (mean, position) in mean.iter_mut().zip(&point) {
                *mean += position / f64::from(AVERAGED_SWEEP_COUNT);
            }
        }
        mean
    }

    fn run_gibbs_sweep(&mut self, point: &mut [f64], temperature: f64) {
        for parameter_index in 0..point.len() {
            point[parameter_index] = self.sample_position(parameter_index, point, temperature);
        }
    }

    fn sample_position(&mut self, parameter_index: usize, point: &[f64], temperature: f64) -> f64 {
        let (intervals, interaction_slope) = (
            &self.ranges[parameter_index].intervals,
            self.surface
                .compute_interaction_slope(parameter_index, point),
        );
        let log_weights = intervals
            .iter()
            .map(|interval| interval.compute_log_weight(interaction_slope, temperature));
        intervals[select_weighted_index(log_weights, self.rng.random())]
            .sample_uniform_position(self.rng)
    }

    /// Samples a position above or below `point[parameter_index]`, according to `is_above`. A
    /// greater `quantile` selects a more distant position.
    fn sample_one_sided_position(
        &mut self,
        parameter_index: usize,
        point: &[f64],
        is_above: bool,
        quantile: f64,
        temperature: f64,
    ) -> f64 {
        let DiscretizedRange {
            intervals,
            step_size,
        } = &self.ranges[parameter_index];
        let (centre, interaction_slope) = (
            point[parameter_index],
            self.surface
                .compute_interaction_slope(parameter_index, point),
        );
        let candidates = if is_above {
            intervals
                .iter()
                .filter(|interval| interval.end >= centre)
                .collect_vec()
        } else {
            intervals
                .iter()
                .rev()
                .filter(|interval| interval.start <= centre)
                .collect_vec()
        };
        let radius = centre.min(1.0 - centre).max(MIN_RADIUS).max(*step_size);
        let log_weights = candidates.iter().map(|interval| {
            let distance = (interval.position - centre).abs() + MIN_DISTANCE;
            let excess = (distance - radius).max(0.0) / RADIUS_FALLOFF;
            // A trial's information about a slope is proportional to the square of its distance.
            interval.compute_log_weight(interaction_slope, temperature) + 2.0 * distance.ln()
                - excess * excess
        });
        candidates[select_weighted_index(log_weights, quantile)].sample_uniform_position(self.rng)
    }
}
