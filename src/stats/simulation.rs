//! Test utilities: simulated results for bots of known strength, and statistical assertions.

use proptest::prelude::{Strategy, prop, prop_oneof};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::{Estimate, elo};

/// A model of the correlation between a bot's results on one course.
#[derive(Clone, Copy, Debug)]
pub struct NoiseModel {
    /// The probability that a match reuses the bot's per-course performance instead of a new
    /// sample.
    pub reuse_probability: f64,
}

impl NoiseModel {
    /// Simulates a course with two matches for each pair that `is_paired` accepts. Returns the
    /// points matrix for `LadderStats::add_course`.
    ///
    /// The higher of two Gumbel-distributed performances wins with exactly the Bradley-Terry odds,
    /// regardless of how many other matches reuse those performances.
    pub fn simulate_course(
        self,
        rng: &mut Pcg64,
        elos: &[f64],
        is_paired: impl Fn(usize, usize) -> bool,
    ) -> Vec<f64> {
        let bot_count = elos.len();
        let course_performances: Vec<f64> = elos
            .iter()
            .map(|&elo| sample_performance(rng, elo))
            .collect();
        let mut points = vec![0.0; bot_count * bot_count];
        for (i, j) in (0..bot_count)
            .flat_map(|j| (0..j).map(move |i| (i, j)))
            .filter(|&(i, j)| is_paired(i, j))
        {
            for _ in 0..2 {
                let [first, second] = [i, j].map(|bot| {
                    if rng.random_bool(self.reuse_probability) {
                        course_performances[bot]
                    } else {
                        sample_performance(rng, elos[bot])
                    }
                });
                points[if first > second {
                    i * bot_count + j
                } else {
                    j * bot_count + i
                }] += 1.0;
            }
        }
        points
    }

    /// Simulates one course of a duel and returns the first bot's fraction of the points.
    pub fn simulate_duel_score(self, rng: &mut Pcg64, elo_difference: f64) -> f64 {
        self.simulate_course(rng, &[elo_difference, 0.0], |_, _| true)[1] / 2.0
    }
}

/// Samples a Gumbel distribution located at the strength that corresponds to `elo`.
pub fn sample_performance(rng: &mut Pcg64, elo: f64) -> f64 {
    elo / elo::PER_LOG_ODDS - (-rng.random::<f64>().ln()).ln()
}

pub fn create_rng() -> Pcg64 {
    Pcg64::seed_from_u64(1)
}

/// Returns a strategy for five counts below `2^bit_count`, with widely varying magnitudes and many
/// zeros.
pub fn generate_skewed_counts(bit_count: u32) -> impl Strategy<Value = [u64; 5]> {
    let count = (0..=u64::MAX, 64 - bit_count..64).prop_map(|(count, shift)| count >> shift);
    prop::array::uniform5(prop_oneof![0..1u64, count])
}

/// Asserts that `coverage` is close to 95%. Higher coverage is accepted if `course_count` is below
/// 100.
#[track_caller]
pub fn assert_coverage(case: &str, course_count: usize, coverage: f64) {
    println!(
        "{case}, {course_count} courses: {:.1}% covered",
        100.0 * coverage
    );
    let max_coverage = if course_count < 100 { 1.0 } else { 0.97 };
    assert!(
        (0.93..=max_coverage).contains(&coverage),
        "{case}, {course_count} courses: {coverage}"
    );
}

#[track_caller]
pub fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!(
        (actual - expected).abs() <= tolerance,
        "{actual} is not within {tolerance} of {expected}"
    );
}

#[track_caller]
pub fn assert_valid_estimate(estimate: Estimate) {
    let Estimate { value, low, high } = estimate;
    assert!(
        low.is_finite() && high.is_finite() && low < value && value < high,
        "{estimate:?}"
    );
}
