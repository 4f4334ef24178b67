//! Tests of `Tuner` on synthetic strength functions.

use rand::RngExt;

use super::*;

fn create_range(low: f64, high: f64, start: f64, is_integer: bool) -> ParameterRange {
    ParameterRange {
        low,
        high,
        start,
        is_integer,
    }
}

/// Runs a tuner for `budget` trials. `compute_elo` maps parameter values to Elo, where a fixed
/// opponent has 0. `sample_score` maps an Elo difference to a course's score.
fn run_tuner(
    ranges: &[ParameterRange],
    opponent_count: usize,
    budget: u64,
    compute_elo: impl Fn(&[f64]) -> f64,
    mut sample_score: impl FnMut(f64) -> f64,
) -> Tuner {
    let mut tuner = Tuner::new(ranges.to_vec(), opponent_count, 1);
    let mut completed_count = 0;
    while completed_count < budget {
        let round = tuner.generate_round(budget);
        completed_count += round.len() as u64;
        tuner.record_round(round.into_iter().map(|trial| {
            for (range, value) in ranges.iter().zip(&trial.values) {
                assert!((range.low..=range.high).contains(value));
                assert!(!range.is_integer || value.fract() == 0.0);
            }
            let opponent_elo = match &trial.opponent {
                TrialOpponent::Values(values) => compute_elo(values),
                TrialOpponent::Opponent(_) => 0.0,
            };
            let score = sample_score(compute_elo(&trial.values) - opponent_elo);
            (trial, score)
        }));
    }
    assert_eq!(
        (completed_count, tuner.generate_round(budget)),
        (budget, Vec::new())
    );
    tuner
}

fn create_score_sampler() -> impl FnMut(f64) -> f64 {
    let mut rng = Pcg64::seed_from_u64(2);
    move |elo_difference| {
        let win_probability = elo::convert_elo_to_score(elo_difference);
        (0..2).filter(|_| rng.random_bool(win_probability)).count() as f64 / 2.0
    }
}

#[test]
fn finds_optimum_of_boolean_integer_and_discontinuous_parameters() {
    let ranges = [
        create_range(0.0, 1.0, 0.0, true),
        create_range(1.0, 9.0, 2.0, true),
        create_range(-5.0, 5.0, -3.0, false),
    ];
    let compute_elo = |values: &[f64]| {
        let discontinuous_term = if values[2] > 2.0 {
            -500.0
        } else {
            30.0 * values[2]
        };
        80.0 * values[0] - 20.0 * (values[1] - 6.0).powi(2) + discontinuous_term
    };
    for opponent_count in [0, 2] {
        let tuner = run_tuner(
            &ranges,
            opponent_count,
            1500,
            compute_elo,
            create_score_sampler(),
        );
        let best = tuner.get_best_values();
        assert!(best[0] == 1.0 && compute_elo(&best) > 90.0, "{best:?}");
        let (value, elo_difference) = tuner.estimate_parameter_effect(0)[0];
        assert!(
            value == 0.0
                && (-130.0..-40.0).contains(&elo_difference.value)
                && elo_difference.high < 0.0
        );
    }
}

#[test]
fn finds_optimum_from_small_differences_with_low_noise() {
    let compute_elo =
        |values: &[f64]| -2.0 * (values[0] - 0.8).powi(2) - (values[1] / 100.0 - 0.3).powi(2);
    let mut rng = Pcg64::seed_from_u64(3);
    let sample_score =
        |elo_difference: f64| 0.5 + (elo_difference + rng.random_range(-0.2..0.2)) / 700.0;
    let ranges = [
        create_range(0.0, 1.0, 0.2, false),
        create_range(0.0, 100.0, 90.0, true),
    ];
    let best = run_tuner(&ranges, 0, 300, compute_elo, sample_score).get_best_values();
    assert!(compute_elo(&best) > -0.01, "{best:?}");
}

#[test]
fn constant_scores_produce_finite_estimates() {
    let ranges = [
        create_range(1e-9, 2e-9, 1e-9, false),
        create_range(0.0, 1e12, 5.0, true),
    ];
    for (opponent_count, score) in [(0, 0.5), (1, 0.0), (1, 1.0)] {
        for budget in [1, 600] {
            let tuner = run_tuner(&ranges, opponent_count, budget, |_| 0.0, |_| score);
            assert!(
                tuner
                    .estimate_parameter_effect(1)
                    .iter()
                    .all(|(_, elo_difference)| elo_difference.low.is_finite())
            );
        }
    }
}
