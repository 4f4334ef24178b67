//! Tests of `LadderStats` ratings, intervals and rank ranges.

use proptest::prelude::*;

use super::*;
use crate::stats::DuelStats;
use crate::stats::simulation::{
    NoiseModel, assert_coverage, assert_near, assert_valid_estimate, create_rng,
};

type TestSchedule = fn(usize, usize) -> bool;
const ROUND_ROBIN: TestSchedule = |_, _| true;
const GAUNTLET: TestSchedule = |i, j| i == 0 || j == 0;

fn compute_ratings(bot_count: usize, courses: impl IntoIterator<Item = Vec<f64>>) -> Vec<Rating> {
    let mut ladder = LadderStats::new(bot_count);
    courses
        .into_iter()
        .for_each(|points| ladder.add_course(&points));
    let ratings = ladder.compute_ratings().unwrap();
    ratings
        .iter()
        .for_each(|rating| assert_valid_estimate(rating.elo));
    ratings
}

/// Returns the points matrix of a course on which the bot with the higher level wins both points,
/// and equal levels win one point each.
fn build_course_points(levels: &[i32], is_paired: impl Fn(usize, usize) -> bool) -> Vec<f64> {
    let points = |i: usize, j: usize| {
        if is_paired(i, j) {
            1 + (levels[i] - levels[j]).signum()
        } else {
            0
        }
    };
    (0..levels.len().pow(2))
        .map(|cell| f64::from(points(cell / levels.len(), cell % levels.len())))
        .collect()
}

fn compute_level_ratings(
    levels: &[i32],
    is_paired: TestSchedule,
    course_count: usize,
) -> Vec<Rating> {
    compute_ratings(
        levels.len(),
        vec![build_course_points(levels, is_paired); course_count],
    )
}

fn list_rank_ranges(ratings: &[Rating]) -> Vec<(usize, usize)> {
    ratings
        .iter()
        .map(|rating| (rating.best_rank, rating.worst_rank))
        .collect()
}

#[test]
fn ratings_require_one_course_and_two_bots() {
    assert_eq!(LadderStats::new(3).compute_ratings(), None);
    for bot_count in [0, 1] {
        let mut ladder = LadderStats::new(bot_count);
        ladder.add_course(&vec![0.0; bot_count]);
        assert_eq!(ladder.compute_ratings(), None);
    }
}

#[test]
fn strict_ordering_is_ranked_with_sufficient_courses() {
    let levels: Vec<i32> = (0..20).rev().collect();
    let expected_ranges: Vec<_> = (1..=20).map(|rank| (rank, rank)).collect();
    assert_eq!(
        list_rank_ranges(&compute_level_ratings(&levels, ROUND_ROBIN, 200)),
        expected_ranges
    );
    assert_eq!(
        list_rank_ranges(&compute_level_ratings(&levels, ROUND_ROBIN, 1)),
        [(1, 20); 20]
    );
}

#[test]
fn consistent_head_to_head_loser_ranks_significantly_lower() {
    let expected_ranges: Vec<_> = (1..=6).map(|rank| (rank, rank)).collect();
    let levels_descending = [5, 4, 3, 2, 1, 0];
    assert_eq!(
        list_rank_ranges(&compute_level_ratings(&levels_descending, ROUND_ROBIN, 20)),
        expected_ranges
    );
    assert_eq!(
        list_rank_ranges(&compute_level_ratings(&levels_descending, ROUND_ROBIN, 5)),
        [(1, 6); 6]
    );

    // Bots 0 and 1 alternate in first rank, and bots 3 to 5 each win an occasional course.
    let courses = (0..20).map(|course| {
        let mut levels = [5, 5, 3, 0, 0, 0];
        levels[course % 2] = 6;
        levels[3 + course % 3] = if course % 5 == 0 { 7 } else { 1 };
        build_course_points(&levels, ROUND_ROBIN)
    });
    let ranges = list_rank_ranges(&compute_ratings(6, courses));
    assert_eq!(ranges[..2], [(1, 2); 2]);
    assert_eq!(ranges[2].0, 3);
}

#[test]
fn head_to_head_wins_are_not_significant_with_similar_totals() {
    // Bot 0 always beats bot 1, but loses to bots 2 and 3 on about half of the courses.
    let courses = (0..41).map(|course| {
        let mut points = build_course_points(&[3, 2, 1, 0], ROUND_ROBIN);
        if course % 2 == 1 {
            points.swap(2, 8);
            points.swap(3, 12);
        }
        points
    });
    let ratings = compute_ratings(4, courses);
    assert!(ratings[0].elo.value > ratings[1].elo.value);
    assert_eq!(ratings[1].best_rank, 1);
}

#[test]
fn a_gauntlet_is_ranked_against_the_challenger() {
    let ratings = compute_level_ratings(&[1, 2, 0, 0], GAUNTLET, 20);
    assert_eq!(list_rank_ranges(&ratings), [(2, 2), (1, 1), (3, 4), (3, 4)]);
}

#[test]
fn strict_ordering_is_ranked_from_one_pair_per_course() {
    let levels: Vec<i32> = (0..8).rev().collect();
    let pairs = (0..8).flat_map(|b| (0..b).map(move |a| [a, b]));
    let courses = pairs
        .cycle()
        .take(28 * 20)
        .map(|pair| build_course_points(&levels, |i, j| pair.contains(&i) && pair.contains(&j)));
    let expected_ranges: Vec<_> = (1..=8).map(|rank| (rank, rank)).collect();
    assert_eq!(
        list_rank_ranges(&compute_ratings(8, courses)),
        expected_ranges
    );
}

#[test]
fn bot_without_matches_has_prior_rating_and_affects_no_elo() {
    let mut ladder = LadderStats::new(3);
    for _ in 0..20 {
        ladder.add_course(&build_course_points(&[1, 0, 0], |i, j| i != 1 && j != 1));
    }
    assert_eq!(
        [0, 1, 2].map(|bot| ladder.has_played(bot)),
        [true, false, true]
    );
    let ratings = ladder.compute_ratings().unwrap();
    assert_eq!(list_rank_ranges(&ratings), [(1, 2), (1, 3), (2, 3)]);
    assert!(ratings[1].elo.low < -1000.0 && ratings[1].elo.high > 1000.0);
    assert_eq!(
        ratings[0].elo,
        compute_level_ratings(&[1, 0], ROUND_ROBIN, 20)[0].elo
    );
}

#[test]
fn unconnected_components_are_ranked_separately() {
    let ratings = compute_level_ratings(&[3, 2, 1, 0], |i, j| i / 2 == j / 2, 500);
    assert_eq!(list_rank_ranges(&ratings), [(1, 3), (2, 4), (1, 3), (2, 4)]);
}

#[test]
fn groups_connected_by_one_draw_have_wide_intervals() {
    let intra_group_points = build_course_points(&[0; 8], |i, j| i / 4 == j / 4);
    let mut courses = vec![intra_group_points; 500];
    courses.push(build_course_points(&[0; 8], |i, j| {
        i * j == 12 && i + j == 7
    }));
    assert!(
        compute_ratings(8, courses)
            .iter()
            .all(|rating| rating.elo.high > 150.0)
    );
}

#[test]
fn all_draws_produce_zero_elo_with_nonzero_interval() {
    let [small_sample, large_sample] =
        [5, 500].map(|course_count| compute_level_ratings(&[0; 4], ROUND_ROBIN, course_count));
    assert_eq!(list_rank_ranges(&large_sample), [(1, 4); 4]);
    assert!(
        large_sample
            .iter()
            .all(|rating| rating.elo.value.to_bits() == 0)
    );
    assert!(small_sample[0].elo.high > 100.0 && large_sample[0].elo.high < 5.0);
}

#[test]
fn dominant_group_has_wide_margins_on_both_sides() {
    let top_elo = compute_level_ratings(&[1, 1, 0, 0], ROUND_ROBIN, 100)[0].elo;
    assert!(
        top_elo.low > 200.0
            && top_elo.low < top_elo.value - 200.0
            && top_elo.high > top_elo.value + 200.0,
        "{top_elo:?}"
    );
}

#[test]
fn two_bot_ladder_matches_duel_statistics() {
    for score_counts in [
        [34, 54, 63, 64, 75],
        [1, 2, 3, 2, 2],
        [0, 0, 20, 0, 0],
        [0, 0, 0, 0, 20],
        [2, 3, 10, 15, 20],
    ] {
        let scores =
            || (0..5).flat_map(|quarters| vec![quarters as f64 / 4.0; score_counts[quarters]]);
        let mut duel = DuelStats::default();
        scores().for_each(|score| duel.add_score(score));
        let expected = duel.estimate_elo().unwrap();
        let first = compute_ratings(
            2,
            scores().map(|score| vec![0.0, 2.0 * score, 2.0 - 2.0 * score, 0.0]),
        )[0];
        let tolerance = 0.1 * (expected.high - expected.low);
        assert_near(2.0 * first.elo.value, expected.value, tolerance);
        assert_near(2.0 * first.elo.low, expected.low, tolerance);
        assert_near(2.0 * first.elo.high, expected.high, tolerance);
        assert_eq!(first.worst_rank == 1, expected.excludes_value(0.0));
    }
}

/// Checks interval and rank coverage for `bot_count` bots whose Elo is evenly spaced from `max_elo`
/// to `-max_elo`.
fn check_coverage(
    name: &str,
    bot_count: usize,
    max_elo: f64,
    is_paired: TestSchedule,
    reuse_probability: f64,
) {
    let elos: Vec<f64> = (0..bot_count)
        .map(|bot| max_elo * (1.0 - 2.0 * bot as f64 / (bot_count - 1) as f64))
        .collect();
    let trial_count = 2400 / bot_count;
    let mut rng = create_rng();
    for course_count in [5, 10, 30, 100] {
        let (mut covered, mut ranked) = (0, 0);
        for _ in 0..trial_count {
            let ratings = compute_ratings(
                bot_count,
                (0..course_count).map(|_| {
                    NoiseModel { reuse_probability }.simulate_course(&mut rng, &elos, is_paired)
                }),
            );
            for (bot, rating) in ratings.iter().enumerate() {
                covered += usize::from(!rating.elo.excludes_value(elos[bot]));
                ranked += usize::from((rating.best_rank..=rating.worst_rank).contains(&(bot + 1)));
            }
        }
        let [covered, ranked] =
            [covered, ranked].map(|count| count as f64 / (trial_count * bot_count) as f64);
        assert_coverage(
            &format!("{name} of {bot_count}, {:.1}% of ranks", 100.0 * ranked),
            course_count,
            covered,
        );
        assert!(
            ranked >= 0.95,
            "{name} of {bot_count}, {course_count} courses: {ranked} of ranks"
        );
    }
}

#[test]
fn round_robin_intervals_cover_true_elo() {
    check_coverage("round robin", 2, 50.0, ROUND_ROBIN, 0.8);
    check_coverage("round robin", 6, 250.0, ROUND_ROBIN, 0.5);
    check_coverage("round robin", 20, 300.0, ROUND_ROBIN, 1.0);
}

#[test]
fn gauntlet_intervals_cover_true_elo() {
    check_coverage("gauntlet", 5, 100.0, GAUNTLET, 0.8);
}

/// Returns a strategy for one to three course types, each with a level per bot and a repeat count.
fn generate_course_types() -> impl Strategy<Value = Vec<(Vec<i32>, usize)>> {
    (2..8usize).prop_flat_map(|bot_count| {
        prop::collection::vec((prop::collection::vec(0..4, bot_count), 1..60usize), 1..4)
    })
}

proptest! {
    #![proptest_config(crate::testing::create_proptest_config(300))]

    #[test]
    fn any_schedule_produces_valid_ratings(course_types in generate_course_types(), pairings: [u64; 3]) {
        let bot_count = course_types[0].0.len();
        let is_paired = |i: usize, j: usize, type_index: usize| pairings[type_index] >> (8 * i.min(j) + i.max(j)) & 1 == 1;
        prop_assume!((0..bot_count).any(|j| (0..j).any(|i| is_paired(i, j, 0))));
        let ratings = compute_ratings(bot_count, course_types.iter().enumerate().flat_map(|(type_index, (levels, repeat_count))| vec![build_course_points(levels, |i, j| is_paired(i, j, type_index)); *repeat_count]));
        assert_near(ratings.iter().map(|rating| rating.elo.value).sum(), 0.0, 1e-4);
        for rating in &ratings {
            let rank = 1 + ratings.iter().filter(|other| other.elo.value > rating.elo.value).count();
            prop_assert!((rating.best_rank..=rating.worst_rank).contains(&rank));
        }
    }

    #[test]
    fn round_robin_elo_order_matches_points_order(course_types in generate_course_types()) {
        let bot_count = course_types[0].0.len();
        let courses: Vec<_> =
            course_types.iter().flat_map(|(levels, repeat_count)| vec![build_course_points(levels, ROUND_ROBIN); *repeat_count]).collect();
        let points = |bot: usize| courses.iter().flat_map(|course| &course[bot * bot_count..][..bot_count]).sum::<f64>();
        let ratings = compute_ratings(bot_count, courses.clone());
        for (i, j) in (0..bot_count).flat_map(|j| (0..j).map(move |i| (i, j))) {
            prop_assert_eq!(ratings[i].elo.value.total_cmp(&ratings[j].elo.value), points(i).total_cmp(&points(j)));
        }
    }
}
