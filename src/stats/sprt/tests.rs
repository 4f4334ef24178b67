//! Tests of `Sprt` against reference values and simulated error rates.

use proptest::prelude::*;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

use super::EloModel::{Logistic, Normalized};
use super::*;
use crate::stats::elo;
use crate::stats::simulation::{assert_near, create_rng, generate_skewed_counts};

fn create_sprt(model: EloModel, elo0: f64, elo1: f64) -> Sprt {
    Sprt {
        model,
        elo0,
        elo1,
        ..Sprt::default()
    }
}

/// The expected values are from the fastchess test suite.
#[test]
fn matches_fastchess_reference_values() {
    for (score_counts, sprt, llr, tolerance) in [
        (
            [365, 16618, 36229, 16974, 390],
            create_sprt(Normalized, 0.0, 2.0),
            2.25,
            0.005,
        ),
        (
            [127, 4883, 10712, 5150, 104],
            create_sprt(Normalized, -1.75, 0.25),
            3.01,
            0.005,
        ),
        (
            [0, 0, 0, 0, 5550],
            create_sprt(Normalized, 0.0, 5.0),
            111.8,
            0.05,
        ),
        (
            [223, 9863, 21279, 10037, 246],
            create_sprt(Logistic, 0.5, 2.5),
            -3.07,
            0.005,
        ),
    ] {
        assert_near(sprt.compute_llr(score_counts), llr, tolerance);
    }
}

#[test]
fn bounds_are_derived_from_alpha_and_beta() {
    let (lower, upper) = Sprt {
        alpha: 0.05,
        beta: 0.1,
        ..Sprt::default()
    }
    .compute_bounds();
    assert_near(lower, -2.2513, 1e-4);
    assert_near(upper, 2.8904, 1e-4);
}

#[test]
fn all_draws_end_undecided_for_any_bounds() {
    for sprt in [Sprt::default(), create_sprt(Logistic, 0.0, 100.0)] {
        assert!(
            (0..200).all(|draw_count| sprt.decide_from_counts([0, 0, draw_count, 0, 0]).is_none())
        );
        assert_eq!(
            sprt.decide_from_counts([0, 0, 200, 0, 0]),
            Some(SprtDecision::Undecided)
        );
        assert_eq!(
            sprt.decide_from_counts([0, 1, 500, 0, 0]),
            Some(SprtDecision::NotStronger)
        );
    }
}

#[test]
fn validation_error_names_invalid_setting() {
    let valid = Sprt::default();
    assert_eq!(valid.validate_settings(), Ok(()));
    for (sprt, name) in [
        (
            Sprt {
                elo0: f64::NAN,
                ..valid
            },
            "elo0",
        ),
        (
            Sprt {
                elo0: valid.elo1,
                ..valid
            },
            "less than elo1",
        ),
        (
            Sprt {
                elo1: 101.0,
                ..valid
            },
            "elo1",
        ),
        (
            Sprt {
                alpha: 0.0,
                ..valid
            },
            "alpha",
        ),
        (
            Sprt {
                alpha: 0.5,
                ..valid
            },
            "alpha",
        ),
        (
            Sprt {
                beta: f64::NAN,
                ..valid
            },
            "beta",
        ),
    ] {
        assert!(
            sprt.validate_settings().unwrap_err().contains(name),
            "{sprt:?}"
        );
    }
}

/// Returns `distribution`, exponentially tilted so that its Elo difference under `model` is
/// `target_elo`.
fn tilt_distribution(distribution: [f64; 5], model: EloModel, target_elo: f64) -> [f64; 5] {
    let apply_tilt = |tilt: f64| std::array::from_fn(|i| distribution[i] * (tilt * i as f64).exp());
    let compute_elo = |weights: [f64; 5]| {
        let moment = |power| {
            (0..5)
                .map(|i| weights[i] * (i as f64 / 4.0).powi(power))
                .sum::<f64>()
        };
        let mean = moment(1) / moment(0);
        let deviation = (moment(2) / moment(0) - mean * mean).sqrt();
        match model {
            Normalized => (mean - 0.5) / deviation * elo::NORMALIZED_PER_DEVIATION,
            Logistic => elo::from_score(mean),
        }
    };
    apply_tilt(crate::stats::root::find_root(
        |tilt| (compute_elo(apply_tilt(tilt)) - target_elo, f64::NAN),
        -5.0,
        5.0,
        0.0,
    ))
}

/// Returns the fraction of simulated tests that decide `Stronger`, and their mean course count.
fn simulate_sprt(sprt: Sprt, weights: [f64; 5], trial_count: u32) -> (f64, f64) {
    let (mut rng, scores) = (create_rng(), WeightedIndex::new(weights).unwrap());
    let (mut stronger_count, mut course_count) = (0, 0);
    for _ in 0..trial_count {
        let mut score_counts = [0; 5];
        let decision = loop {
            score_counts[scores.sample(&mut rng)] += 1;
            course_count += 1;
            if let Some(decision) = sprt.decide_from_counts(score_counts) {
                break decision;
            }
        };
        stronger_count += u32::from(decision == SprtDecision::Stronger);
    }
    (
        f64::from(stronger_count) / f64::from(trial_count),
        f64::from(course_count) / f64::from(trial_count),
    )
}

fn check_error_rates(sprt: Sprt, distribution: [f64; 5], trial_count: u32) {
    let [(stronger_rate0, length0), (stronger_rate1, length1)] =
        [sprt.elo0, sprt.elo1].map(|target_elo| {
            simulate_sprt(
                sprt,
                tilt_distribution(distribution, sprt.model, target_elo),
                trial_count,
            )
        });
    let errors = [stronger_rate0, 1.0 - stronger_rate1];
    println!(
        "{sprt:?}, {distribution:?}: errors {errors:.3?}, {length0:.0} and {length1:.0} courses"
    );
    for (actual_rate, nominal_rate) in errors.into_iter().zip([sprt.alpha, sprt.beta]) {
        let sampling_error = (nominal_rate * (1.0 - nominal_rate) / f64::from(trial_count)).sqrt();
        assert!(
            actual_rate <= nominal_rate + 2.5 * sampling_error,
            "{sprt:?}, {distribution:?}: {actual_rate}"
        );
    }
}

const BALANCED: [f64; 5] = [1.0, 2.0, 4.0, 2.0, 1.0];
const MOSTLY_DRAWS: [f64; 5] = [0.5, 2.0, 95.0, 2.0, 0.5];
const DECISIVE: [f64; 5] = [1.0, 0.0, 0.0, 0.0, 1.0];
/// Small wins, and rare large losses that a small sample is likely to miss.
const SKEWED: [f64; 5] = [1.0, 0.0, 7.0, 2.0, 0.0];

#[test]
fn default_settings_meet_error_rates() {
    for distribution in [BALANCED, MOSTLY_DRAWS, SKEWED] {
        check_error_rates(Sprt::default(), distribution, 400);
    }
}

#[test]
fn short_tests_meet_error_rates() {
    for sprt in [
        create_sprt(Normalized, 0.0, 100.0),
        create_sprt(Logistic, 0.0, 100.0),
    ] {
        for distribution in [BALANCED, MOSTLY_DRAWS, DECISIVE, SKEWED] {
            check_error_rates(sprt, distribution, 1000);
        }
    }
}

proptest! {
    #![proptest_config(crate::testing::create_proptest_config(5000))]

    #[test]
    fn llr_is_finite(
        score_counts in prop_oneof![generate_skewed_counts(8), generate_skewed_counts(64)],
        model in prop_oneof![Just(Normalized), Just(Logistic)],
        fractions in prop::array::uniform2(prop_oneof![-1.0..=1.0, Just(-1.0), Just(0.0), Just(1.0)]),
    ) {
        let [elo0, elo1] = fractions.map(|fraction| fraction * model.get_max_elo());
        prop_assert!(create_sprt(model, elo0, elo1).compute_llr(score_counts).is_finite());
    }
}
