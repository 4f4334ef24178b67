//! The prior of each surface weight: a mixture of a few normal distributions, under which the
//! weight is probably near zero but may be large.

use super::surface::BasisFunction;

/// The weight of the quadratic term for a parameter of typical importance.
pub const DEFAULT_QUADRATIC_WEIGHT: f64 = -0.2;

/// One normal component of a weight's mixture prior.
#[derive(Clone, Copy, PartialEq)]
pub struct PriorComponent {
    /// The mixture weight, relative to the term's other components.
    pub probability: f64,
    pub mean: f64,
    pub variance: f64,
}

/// Returns the prior components for `term`, the most probable first. Effects are assumed to scale
/// with `noise`; the widest components are for games with almost no noise.
pub fn build_components(
    term: BasisFunction,
    parameter_count: usize,
    noise: f64,
) -> Vec<PriorComponent> {
    let interaction_probability = 0.6 / parameter_count as f64;
    let table: &[(f64, f64, f64)] = match term {
        BasisFunction::Linear => &[
            (0.7, 0.0, 0.25),
            (0.2, 0.0, 0.03),
            (0.1, 0.0, 1.5),
            (0.005, 0.0, 20.0),
        ],
        BasisFunction::Quadratic => &[
            (0.5, DEFAULT_QUADRATIC_WEIGHT, 0.1),
            (0.25, -0.02, 0.02),
            (0.2, -0.8, 0.5),
            (0.05, -2.0, 3.0),
            (0.005, -10.0, 20.0),
        ],
        BasisFunction::Cubic => &[(1.0, 0.0, 0.01), (0.05, 0.0, 0.2), (0.017, 0.0, 1.0)],
        BasisFunction::Logarithmic => &[(1.0, 0.0, 0.002), (0.06, 0.3, 0.2), (0.03, 1.0, 0.8)],
        BasisFunction::Ramp => &[(1.0, 0.0, 0.003), (0.008, 0.0, 0.3), (0.01, 0.0, 2.0)],
        BasisFunction::Interaction => &[
            (1.0, 0.0, 0.01),
            (interaction_probability, 0.0, 0.25),
            (interaction_probability / 2.0, 0.0, 1.5),
            (interaction_probability / 50.0, 0.0, 20.0),
        ],
        BasisFunction::OpponentOffset => &[(1.0, 0.0, 2.0 / noise)],
    };
    // The effect of each parameter tends to decrease as `parameter_count` increases.
    let scale = noise * (6.0 / parameter_count as f64).powf(0.25);
    let create_component = |&(probability, mean, std_dev): &(f64, f64, f64)| PriorComponent {
        probability,
        mean: mean * scale,
        variance: (std_dev * scale).powi(2),
    };
    table.iter().map(create_component).collect()
}

impl PriorComponent {
    /// Returns the component's unnormalized log posterior probability. `precision` is the precision
    /// of the weight's estimate from the trials and the other weights, and `information` is that
    /// estimate times `precision`.
    pub fn compute_log_weight(&self, precision: f64, information: f64) -> f64 {
        let residual = information - precision * self.mean;
        let variance_ratio = self.variance * precision;
        let mean_term = self.mean * (information - precision * self.mean / 2.0);
        let deviation_term =
            residual * residual * self.variance / (1.0 + variance_ratio) - variance_ratio.ln_1p();
        self.probability.ln() + mean_term + deviation_term / 2.0
    }
}
