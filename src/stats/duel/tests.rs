//! Tests of `DuelStats` against reference values, edge cases and simulated duels.

use proptest::prelude::*;
use rand::RngExt;

use super::*;
use crate::stats::simulation::{
    NoiseModel, assert_coverage, assert_near, assert_valid_estimate, create_rng,
};

fn build_duel(scores: impl IntoIterator<Item = f64>) -> DuelStats {
    let mut duel = DuelStats::default();
    scores.into_iter().for_each(|score| duel.add_score(score));
    duel
}

fn build_duel_from_counts(score_counts: [usize; 5]) -> DuelStats {
    build_duel(
        (0..5).flat_map(|quarters| {
            std::iter::repeat_n(quarters as f64 / 4.0, score_counts[quarters])
        }),
    )
}

/// The expected values are from the fastchess test suite.
#[test]
fn matches_fastchess_reference_values() {
    for (score_counts, value, half_width, normalized, superiority) in [
        ([34, 54, 63, 64, 75], 55.58, 27.65, 57.94, 100.0),
        ([332, 433, 498, 333, 334], -8.64, 10.33, -9.17, 5.05),
    ] {
        let duel = build_duel_from_counts(score_counts);
        let elo = duel.estimate_elo().unwrap();
        assert_eq!(duel.score_counts(), score_counts.map(|count| count as u64));
        assert_near(elo.value, value, 0.005);
        assert_near((elo.high - elo.low) / 2.0, half_width, 0.005);
        assert_near(duel.compute_normalized_elo().unwrap(), normalized, 0.005);
        assert_near(
            100.0 * duel.compute_superiority_likelihood().unwrap(),
            superiority,
            0.005,
        );
    }
}

#[test]
fn empty_duel_returns_no_statistics() {
    let duel = DuelStats::default();
    assert_eq!(
        (
            duel.get_mean_score(),
            duel.compute_normalized_elo(),
            duel.compute_superiority_likelihood()
        ),
        (None, None, None)
    );
    assert_eq!(
        (duel.estimate_elo(), duel.estimate_courses_to_significance()),
        (None, None)
    );
}

#[test]
fn fractional_scores_round_symmetrically() {
    let duel = build_duel([0.125, 0.875, 0.375, 0.625, 0.3, 0.7]);
    assert_eq!(duel.score_counts(), [1, 1, 2, 1, 1]);
    assert_eq!(
        (
            duel.get_mean_score(),
            duel.estimate_courses_to_significance()
        ),
        (Some(0.5), None)
    );
}

#[test]
fn perfect_score_is_significant_at_five_courses_and_rated_highest() {
    assert_eq!(
        build_duel_from_counts([0, 0, 0, 0, 1]).estimate_courses_to_significance(),
        Some(4)
    );
    let [perfect, near_perfect] = [[0, 0, 0, 0, 100], [0, 0, 0, 1, 99]]
        .map(|score_counts| build_duel_from_counts(score_counts).estimate_elo().unwrap());
    assert!(
        perfect.value > near_perfect.value
            && perfect.low > near_perfect.low
            && perfect.high > near_perfect.high
    );
    // The exact binomial lower bound for 100 wins in 100 is a score of 96.4%.
    assert_near(perfect.low, elo::from_score(0.964), 30.0);
}

#[test]
fn all_draws_produce_nonzero_interval_width() {
    // After 100 draws, up to 3.6% of all courses could still be wins for the same bot.
    assert_near(
        build_duel_from_counts([0, 0, 100, 0, 0])
            .estimate_elo()
            .unwrap()
            .high,
        elo::from_score(0.518),
        1.0,
    );
}

#[test]
fn interval_converges_smoothly_to_large_sample_interval() {
    let compute_width = |repeat_count: usize| {
        build_duel_from_counts([1, 2, 3, 2, 2].map(|count| count * repeat_count))
            .estimate_elo()
            .map(|e| e.high - e.low)
    };
    for repeat_count in 2..30 {
        let width_ratio =
            compute_width(repeat_count + 1).unwrap() / compute_width(repeat_count).unwrap();
        assert_near(
            width_ratio,
            (repeat_count as f64 / (repeat_count + 1) as f64).sqrt(),
            0.02,
        );
    }
}

#[test]
fn estimated_course_count_reaches_significance() {
    let score_counts = [2, 4, 7, 4, 3];
    let repeat_count = (20
        + build_duel_from_counts(score_counts)
            .estimate_courses_to_significance()
            .unwrap() as usize)
        .div_ceil(20);
    let is_significant = |repeat_count| {
        build_duel_from_counts(score_counts.map(|count| count * repeat_count))
            .estimate_elo()
            .unwrap()
            .excludes_value(0.0)
    };
    assert!(is_significant(repeat_count) && !is_significant(repeat_count - 1));
}

#[test]
fn intervals_cover_true_elo() {
    const TRIAL_COUNT: usize = 2000;
    let mut rng = create_rng();
    for (elo_difference, reuse_probability, draw_probability) in [
        (0.0, 0.8, 0.0),
        (100.0, 0.5, 0.0),
        (300.0, 0.8, 0.0),
        (100.0, 0.8, 0.7),
    ] {
        let true_elo = elo::from_score(
            draw_probability / 2.0
                + (1.0 - draw_probability)
                    * elo::compute_expected_score(elo_difference / elo::PER_LOG_ODDS),
        );
        for course_count in [5, 10, 30, 100, 300] {
            let mut sample_score = || {
                if rng.random_bool(draw_probability) {
                    0.5
                } else {
                    NoiseModel { reuse_probability }.simulate_duel_score(&mut rng, elo_difference)
                }
            };
            let covered_count = (0..TRIAL_COUNT)
                .filter(|_| {
                    !build_duel((0..course_count).map(|_| sample_score()))
                        .estimate_elo()
                        .unwrap()
                        .excludes_value(true_elo)
                })
                .count();
            let case = format!(
                "duel, lead {elo_difference}, shared {reuse_probability}, ties {draw_probability}"
            );
            assert_coverage(
                &case,
                course_count,
                covered_count as f64 / TRIAL_COUNT as f64,
            );
        }
    }
}

proptest! {
    #![proptest_config(crate::testing::create_proptest_config(2000))]

    #[test]
    fn every_result_is_finite_consistent_and_symmetric(
        runs in prop::collection::vec(
            (prop_oneof![0.0..=1.0, 0.0..1e-9, (0..=4).prop_map(|q| f64::from(q) / 4.0)], 1..100usize),
            1..4,
        ),
    ) {
        let scores = || runs.iter().flat_map(|&(score, repeat_count)| std::iter::repeat_n(score, repeat_count));
        let duel = build_duel(scores());
        let elo = duel.estimate_elo().unwrap();
        assert_valid_estimate(elo);
        prop_assert!(duel.compute_normalized_elo().is_none_or(f64::is_finite));
        prop_assert_eq!(elo.excludes_value(0.0), (duel.compute_superiority_likelihood().unwrap() - 0.5).abs() > 0.475);
        prop_assert_eq!(duel.estimate_courses_to_significance().is_none(), elo.excludes_value(0.0) || elo.value == 0.0);
        assert_near(build_duel(scores().map(|score| 1.0 - score)).estimate_elo().unwrap().high, -elo.low, 1e-3);
    }
}
