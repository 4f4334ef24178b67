//! SPSA with fishtest's default constants, for parameters in the range 0 to 1.

use rand::RngExt;

use super::MatchSimulator;
use super::games::SimulatedGame;

/// Perturbation size in the final iteration (fishtest's `c_end`).
const FINAL_PERTURBATION: f64 = 1.0 / 20.0;
/// Learning rate in the final iteration (fishtest's `r_end`).
const FINAL_LEARNING_RATE: f64 = 0.002;
const GAMMA: f64 = 0.101;
const ALPHA: f64 = 0.602;

pub fn run_spsa(
    game: &SimulatedGame,
    match_count: u64,
    simulator: &mut MatchSimulator,
) -> Vec<f64> {
    let pair_count = (match_count / 2) as f64;
    let stability_constant = pair_count / 10.0;
    let mut centre = game.find_start_point();
    for iteration in 1..=match_count / 2 {
        let iteration = iteration as f64;
        let perturbation = FINAL_PERTURBATION * (pair_count / iteration).powf(GAMMA);
        let gain = FINAL_LEARNING_RATE
            * FINAL_PERTURBATION.powi(2)
            * ((stability_constant + pair_count) / (stability_constant + iteration)).powf(ALPHA);
        let signs: Vec<f64> = centre
            .iter()
            .map(|_| if simulator.0.random() { 1.0 } else { -1.0 })
            .collect();
        let [plus_loss, minus_loss] = [perturbation, -perturbation]
            .map(|step_size| (game.loss)(&perturb_point(&centre, &signs, step_size)));
        let net_wins = 4.0 * simulator.simulate_matches(2, plus_loss, minus_loss) - 2.0;
        centre = perturb_point(&centre, &signs, gain / perturbation * net_wins);
    }
    centre
}

fn perturb_point(point: &[f64], signs: &[f64], step_size: f64) -> Vec<f64> {
    let components = point.iter().zip(signs);
    components
        .map(|(value, sign)| (value + sign * step_size).clamp(0.0, 1.0))
        .collect()
}
