//! A model of strength: one curve per parameter, plus one interaction term per pair of parameters.
//!
//! Strength is in log-odds, and each parameter's position is normalized to the range 0 to 1.

use std::ops::Range;

use itertools::Itertools;

/// The function of a point that one weight multiplies.
#[derive(Clone, Copy, PartialEq)]
pub enum BasisFunction {
    Linear,
    /// The squared distance from the start position.
    Quadratic,
    Cubic,
    /// A steep decrease towards one bound, for a parameter whose effect is logarithmic.
    Logarithmic,
    /// A linear increase between two knots, which can model a step or a narrow peak.
    Ramp,
    Interaction,
    /// The strength advantage of the start point over one fixed opponent.
    OpponentOffset,
}

/// The first terms of each parameter's curve. Its `Ramp` terms follow them.
const CURVE_BASIS: [BasisFunction; 5] = [
    BasisFunction::Linear,
    BasisFunction::Quadratic,
    BasisFunction::Cubic,
    BasisFunction::Logarithmic,
    BasisFunction::Logarithmic,
];
/// The distance outside a bound at which a `Logarithmic` term diverges.
const LOG_OFFSET: f64 = 0.02;

/// A linear model that predicts a bot's strength from its normalized parameter positions.
#[derive(Clone)]
pub struct ResponseSurface {
    /// The terms of each curve, then the interaction terms, then one term per opponent.
    pub terms: Vec<BasisFunction>,
    /// One weight per element of `terms`.
    pub weights: Vec<f64>,
    pub start: Vec<f64>,
    /// For each parameter, the positions that delimit its `Ramp` terms.
    knots: Vec<Vec<f64>>,
    /// The index in `terms` of each curve's first term, followed by the index of the first
    /// interaction term.
    term_offsets: Vec<usize>,
}

impl ResponseSurface {
    pub fn create_zeroed(start: &[f64], knots: Vec<Vec<f64>>, opponent_count: usize) -> Self {
        let (mut terms, mut term_offsets) = (Vec::new(), vec![0]);
        for parameter_knots in &knots {
            terms.extend(CURVE_BASIS);
            terms.extend(parameter_knots.iter().skip(1).map(|_| BasisFunction::Ramp));
            term_offsets.push(terms.len());
        }
        terms.extend(vec![BasisFunction::Interaction; count_pairs(start.len())]);
        terms.extend(vec![BasisFunction::OpponentOffset; opponent_count]);
        Self {
            weights: vec![0.0; terms.len()],
            terms,
            start: start.to_vec(),
            knots,
            term_offsets,
        }
    }

    pub fn get_parameter_count(&self) -> usize {
        self.start.len()
    }

    pub fn get_opponent_term_index(&self, opponent_index: usize) -> usize {
        self.term_offsets[self.get_parameter_count()]
            + count_pairs(self.get_parameter_count())
            + opponent_index
    }

    fn get_interaction_term_index(&self, first_index: usize, second_index: usize) -> usize {
        self.term_offsets[self.get_parameter_count()]
            + count_pairs(first_index.max(second_index))
            + first_index.min(second_index)
    }

    fn get_curve_term_range(&self, parameter_index: usize) -> Range<usize> {
        self.term_offsets[parameter_index]..self.term_offsets[parameter_index + 1]
    }

    fn compute_curve_features(
        &self,
        parameter_index: usize,
        position: f64,
    ) -> impl Iterator<Item = f64> {
        let centred = centre_position(position);
        // The last three terms have most of their linear component subtracted, because the first
        // term models it.
        let basis_values = [
            centred,
            (centred - centre_position(self.start[parameter_index])).powi(2),
            centred * (centred * centred - 0.75),
            (position + LOG_OFFSET).ln() - centred,
            (1.0 - position + LOG_OFFSET).ln() + centred,
        ];
        let knot_pairs = self.knots[parameter_index].iter().tuple_windows();
        let ramps =
            knot_pairs.map(move |(from, to)| ((position - from) / (to - from)).clamp(0.0, 1.0));
        basis_values.into_iter().chain(ramps)
    }

    /// Returns the value of each basis function at `point`.
    pub fn compute_features(&self, point: &[f64]) -> Vec<f64> {
        let mut features = Vec::with_capacity(self.terms.len());
        for (parameter_index, &position) in point.iter().enumerate() {
            features.extend(self.compute_curve_features(parameter_index, position));
        }
        for (later_index, &position) in point.iter().enumerate() {
            let earlier_positions = point[..later_index].iter();
            features.extend(earlier_positions.map(|&other_position| {
                centre_position(position) * centre_position(other_position)
            }));
        }
        features.resize(self.terms.len(), 0.0);
        features
    }

    pub fn predict_strength(&self, point: &[f64]) -> f64 {
        compute_dot_product(self.compute_features(point), &self.weights)
    }

    pub fn evaluate_curve(&self, parameter_index: usize, position: f64) -> f64 {
        let weights = &self.weights[self.get_curve_term_range(parameter_index)];
        compute_dot_product(
            self.compute_curve_features(parameter_index, position),
            weights,
        )
    }

    /// Returns the slope that the interaction terms add to the curve of `parameter_index` at
    /// `point`, per unit of position.
    pub fn compute_interaction_slope(&self, parameter_index: usize, point: &[f64]) -> f64 {
        let other_indices =
            (0..self.get_parameter_count()).filter(|&other_index| other_index != parameter_index);
        let get_weight = |other_index| {
            self.weights[self.get_interaction_term_index(parameter_index, other_index)]
        };
        let slopes = other_indices
            .map(|other_index| 2.0 * get_weight(other_index) * centre_position(point[other_index]));
        slopes.sum()
    }
}

fn count_pairs(count: usize) -> usize {
    count * count.saturating_sub(1) / 2
}

/// Maps `position` from the range 0 to 1 to the range -1 to 1.
fn centre_position(position: f64) -> f64 {
    2.0 * position - 1.0
}

fn compute_dot_product(features: impl IntoIterator<Item = f64>, weights: &[f64]) -> f64 {
    let pairs = features.into_iter().zip(weights);
    pairs.map(|(feature, weight)| feature * weight).sum()
}
