//! Coverage tests on seeded, simulated ladders with known strengths, for each schedule type that
//! events use.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use super::{LadderStats, Rating};
use crate::stats::elo;
use crate::stats::simulation::{assert_coverage, create_rng, sample_performance};

#[derive(Clone, Copy, Debug)]
enum SimulatedSchedule {
    /// All bots play in one match per course.
    RoundRobin,
    /// The table count per course and the seat count per table. Tables are filled from repeated
    /// shuffles of the participants.
    Tables(usize, usize),
    /// A sampled ladder with this seat count: each bot plays at a table with its successors in a
    /// shuffled ring.
    Ring(usize),
    /// All bots are paired at random, but bot 0 plays only the last fifth of the courses.
    LateEntry,
    /// Bot 0 plays one opponent on each course.
    Gauntlet,
}

#[derive(Clone, Copy, Debug)]
enum StrengthDistribution {
    Equal,
    /// Three tiers, 200 Elo apart.
    Clustered,
    /// Evenly spaced from 300 Elo to -300 Elo.
    Uniform,
}

#[derive(Clone, Copy, Debug)]
struct SimulationScenario {
    bot_count: usize,
    course_count: usize,
    schedule: SimulatedSchedule,
    strengths: StrengthDistribution,
    /// The probability that a match reuses the bot's per-course performance instead of a new
    /// sample.
    reuse_probability: f64,
    /// The first seat's advantage, in Elo. If it is positive, every table rotates its seats.
    seat_advantage: f64,
    /// The probability that a course negates all strengths.
    reversal_probability: f64,
}

/// The measured coverage of a scenario's simulated ladders.
#[derive(Debug, Default)]
struct CoverageResult {
    /// The fraction of the Elo intervals that contained the true Elo.
    interval_coverage: f64,
    /// The fraction of the ladders in which every rank range contained the true rank.
    rank_coverage: f64,
    elo_width: f64,
    rank_width: f64,
}

const SPARSE_SCENARIO: SimulationScenario = SimulationScenario {
    bot_count: 30,
    course_count: 100,
    schedule: SimulatedSchedule::Tables(15, 2),
    strengths: StrengthDistribution::Uniform,
    reuse_probability: 0.7,
    seat_advantage: 0.0,
    reversal_probability: 0.0,
};

impl SimulationScenario {
    fn compute_elos(&self) -> Vec<f64> {
        let elos = (0..self.bot_count).map(|bot| match self.strengths {
            StrengthDistribution::Equal => 0.0,
            StrengthDistribution::Clustered => -200.0 * (3 * bot / self.bot_count) as f64,
            StrengthDistribution::Uniform => -600.0 * bot as f64 / (self.bot_count - 1) as f64,
        });
        let mean = elos.clone().sum::<f64>() / self.bot_count as f64;
        elos.map(|elo| elo - mean).collect()
    }

    fn generate_lineups(&self, rng: &mut Pcg64, course_index: usize) -> Vec<Vec<usize>> {
        let (table_count, seat_count, first_bot_index) = match self.schedule {
            SimulatedSchedule::RoundRobin => return vec![(0..self.bot_count).collect()],
            SimulatedSchedule::Gauntlet => {
                return vec![vec![0, 1 + course_index % (self.bot_count - 1)]];
            }
            SimulatedSchedule::Ring(seat_count) => {
                let mut ring = (0..self.bot_count).collect_vec();
                ring.shuffle(rng);
                ring.extend_from_within(..seat_count - 1);
                return ring.windows(seat_count).map(<[usize]>::to_vec).collect();
            }
            SimulatedSchedule::Tables(table_count, seat_count) => (table_count, seat_count, 0),
            SimulatedSchedule::LateEntry => {
                let first_bot_index = usize::from(5 * course_index < 4 * self.course_count);
                ((self.bot_count - first_bot_index) / 2, 2, first_bot_index)
            }
        };
        let mut participants = (first_bot_index..self.bot_count).collect_vec();
        let mut assigned_tables = Vec::new();
        while assigned_tables.len() < table_count {
            participants.shuffle(rng);
            let round = participants
                .chunks_exact(seat_count)
                .take(table_count - assigned_tables.len());
            assigned_tables.extend(round.map(<[usize]>::to_vec));
        }
        assigned_tables
    }

    fn simulate_ratings(&self, rng: &mut Pcg64) -> Vec<Rating> {
        let normal_elos = self.compute_elos();
        let reversed_elos = normal_elos.iter().map(|elo| -elo).collect_vec();
        let mut ladder = LadderStats::new(self.bot_count);
        for course_index in 0..self.course_count {
            let elos = if rng.random_bool(self.reversal_probability) {
                &reversed_elos
            } else {
                &normal_elos
            };
            let course_performances = elos
                .iter()
                .map(|&elo| sample_performance(rng, elo))
                .collect_vec();
            let mut points = vec![0.0; self.bot_count * self.bot_count];
            for table in self.generate_lineups(rng, course_index) {
                let rotation_count = if self.seat_advantage > 0.0 {
                    table.len()
                } else {
                    1
                };
                for first_seat in 0..rotation_count {
                    let mut results = Vec::new();
                    for &bot in &table {
                        let match_performance = sample_performance(rng, elos[bot]);
                        let is_reused = rng.random_bool(self.reuse_probability);
                        results.push((
                            bot,
                            if is_reused {
                                course_performances[bot]
                            } else {
                                match_performance
                            },
                        ));
                    }
                    results[first_seat].1 += self.seat_advantage / elo::PER_LOG_ODDS;
                    results.sort_by(|a, b| b.1.total_cmp(&a.1));
                    for (rank, (winner, _)) in results.iter().enumerate() {
                        for (loser, _) in &results[rank + 1..] {
                            points[winner * self.bot_count + loser] += 1.0;
                        }
                    }
                }
            }
            ladder.add_course(&points);
        }
        ladder.compute_ratings().unwrap()
    }

    /// Returns the ratings in the limit of infinitely many courses. A seat advantage or reversals
    /// shrink them towards 0.
    fn compute_true_elos(&self) -> Vec<f64> {
        let elos = self.compute_elos();
        if self.seat_advantage == 0.0 && self.reversal_probability == 0.0 {
            return elos;
        }
        let (SimulatedSchedule::Tables(_, seat_count) | SimulatedSchedule::Ring(seat_count)) =
            self.schedule
        else {
            panic!("the limit is worked out only for random tables");
        };
        let mut points = Vec::new();
        for (a, b) in elos.iter().cartesian_product(&elos) {
            let [advantaged_score, neutral_score, disadvantaged_score] =
                [self.seat_advantage, 0.0, -self.seat_advantage]
                    .map(|seat| elo::compute_expected_score((a - b + seat) / elo::PER_LOG_ODDS));
            let score =
                (advantaged_score + disadvantaged_score + (seat_count - 2) as f64 * neutral_score)
                    / seat_count as f64;
            points.push(1000.0 * (score + self.reversal_probability * (1.0 - 2.0 * score)));
        }
        let mut ladder = LadderStats::new(self.bot_count);
        ladder.add_course(&points);
        let ratings = ladder.compute_ratings().unwrap();
        ratings.iter().map(|rating| rating.elo.value).collect()
    }

    fn measure_coverage(&self, trial_count: usize) -> CoverageResult {
        let (true_elos, mut rng) = (self.compute_true_elos(), create_rng());
        let rating_weight = 1.0 / (trial_count * self.bot_count) as f64;
        let mut coverage = CoverageResult::default();
        for _ in 0..trial_count {
            let mut are_all_ranks_covered = true;
            for (bot, rating) in self.simulate_ratings(&mut rng).iter().enumerate() {
                // Bots of equal strength may rank in any order, so a range must contain all of
                // their ranks.
                let best_rank = 1 + true_elos
                    .iter()
                    .filter(|&&elo| elo > true_elos[bot])
                    .count();
                let worst_rank = true_elos
                    .iter()
                    .filter(|&&elo| elo >= true_elos[bot])
                    .count();
                are_all_ranks_covered &=
                    rating.best_rank <= best_rank && worst_rank <= rating.worst_rank;
                coverage.interval_coverage +=
                    rating_weight * f64::from(!rating.elo.excludes_value(true_elos[bot]));
                coverage.elo_width += rating_weight * (rating.elo.high - rating.elo.low);
                coverage.rank_width +=
                    rating_weight * (rating.worst_rank - rating.best_rank) as f64;
            }
            coverage.rank_coverage += f64::from(are_all_ranks_covered) / trial_count as f64;
        }
        println!("{self:?}: {coverage:.3?}");
        coverage
    }

    fn check_coverage(&self, trial_count: usize) -> CoverageResult {
        let coverage = self.measure_coverage(trial_count);
        assert_coverage("ratings", self.course_count, coverage.interval_coverage);
        assert!(coverage.rank_coverage >= 0.95, "{self:?}: {coverage:?}");
        coverage
    }
}

#[test]
fn sparse_pairings_cover_true_elo() {
    let coverage = SPARSE_SCENARIO.check_coverage(60);
    assert!(coverage.rank_width < 18.0, "{coverage:?}");
    for (bot_count, course_count, schedule) in [
        (30, 100, SimulatedSchedule::LateEntry),
        (10, 500, SimulatedSchedule::Tables(1, 2)),
        (10, 900, SimulatedSchedule::Gauntlet),
        (30, 5, SimulatedSchedule::Tables(300, 2)),
        (30, 1, SimulatedSchedule::Tables(300, 2)),
    ] {
        SimulationScenario {
            bot_count,
            course_count,
            schedule,
            ..SPARSE_SCENARIO
        }
        .check_coverage(1200 / bot_count);
    }
}

/// Regardless of the match count, a third of these ladders contain no course with reversed
/// strengths.
#[test]
fn intervals_account_for_unobserved_course_types() {
    SimulationScenario {
        course_count: 5,
        schedule: SimulatedSchedule::Tables(600, 2),
        reuse_probability: 0.0,
        reversal_probability: 0.2,
        ..SPARSE_SCENARIO
    }
    .check_coverage(100);
}

#[test]
fn intervals_cover_true_elo_with_seat_advantage() {
    for schedule in [SimulatedSchedule::Ring(3), SimulatedSchedule::Ring(4)] {
        for reuse_probability in [0.0, 0.7] {
            SimulationScenario {
                schedule,
                reuse_probability,
                seat_advantage: 300.0,
                ..SPARSE_SCENARIO
            }
            .check_coverage(60);
        }
    }
}

#[test]
fn rank_ranges_have_simultaneous_coverage() {
    for strengths in [
        StrengthDistribution::Equal,
        StrengthDistribution::Clustered,
        StrengthDistribution::Uniform,
    ] {
        for schedule in [
            SimulatedSchedule::RoundRobin,
            SimulatedSchedule::Tables(6, 2),
        ] {
            SimulationScenario {
                bot_count: 12,
                course_count: 50,
                schedule,
                strengths,
                ..SPARSE_SCENARIO
            }
            .check_coverage(200);
        }
    }
}

/// In these scenarios the head-to-head test determines most rank claims.
#[test]
fn rank_ranges_cover_true_ranks_with_few_bots_and_courses() {
    for strengths in [StrengthDistribution::Equal, StrengthDistribution::Clustered] {
        for (bot_count, course_count) in [(3, 12), (6, 20)] {
            for reuse_probability in [0.0, 1.0] {
                SimulationScenario {
                    bot_count,
                    course_count,
                    schedule: SimulatedSchedule::RoundRobin,
                    strengths,
                    reuse_probability,
                    ..SPARSE_SCENARIO
                }
                .check_coverage(400);
            }
        }
    }
}

#[test]
#[ignore = "takes minutes"]
fn print_coverage_for_all_scenarios() {
    use SimulatedSchedule::{Gauntlet, LateEntry, Ring, RoundRobin, Tables};
    for (bot_count, course_count, schedule, seat_advantage, trial_count) in [
        (2, 100, RoundRobin, 0.0, 4000),
        (3, 300, RoundRobin, 0.0, 4000),
        (3, 300, Tables(1, 2), 0.0, 4000),
        (6, 10, RoundRobin, 0.0, 2000),
        (12, 50, RoundRobin, 0.0, 4000),
        (12, 300, RoundRobin, 0.0, 2000),
        (6, 300, RoundRobin, 0.0, 4000),
        (30, 30, RoundRobin, 0.0, 1000),
        (30, 100, Tables(15, 2), 0.0, 1000),
        (30, 100, Ring(3), 300.0, 500),
        (30, 100, Ring(4), 300.0, 500),
        (30, 300, Tables(1, 4), 300.0, 300),
        (30, 100, Tables(3, 8), 300.0, 200),
        (30, 100, Tables(10, 3), 600.0, 200),
        (30, 100, LateEntry, 0.0, 300),
        (10, 900, Gauntlet, 0.0, 300),
        (40, 10_000, Tables(1, 2), 0.0, 200),
        (200, 100, RoundRobin, 0.0, 600),
        (200, 50, Ring(2), 50.0, 300),
        (200, 10, Tables(2000, 2), 0.0, 40),
        (200, 5, Tables(4000, 2), 0.0, 40),
        (200, 2, Tables(10_000, 2), 0.0, 40),
        (200, 1, Tables(20_000, 2), 0.0, 40),
    ] {
        for strengths in [
            StrengthDistribution::Equal,
            StrengthDistribution::Clustered,
            StrengthDistribution::Uniform,
        ] {
            SimulationScenario {
                bot_count,
                course_count,
                schedule,
                strengths,
                seat_advantage,
                ..SPARSE_SCENARIO
            }
            .measure_coverage(trial_count);
        }
    }
}
