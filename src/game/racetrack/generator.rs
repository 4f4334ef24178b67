//! Generates roads. Any change to the sequence of RNG calls changes every seed's road and fails the
//! golden tests.

use super::course::RacetrackCourse;
use super::road::WIDTH;
use super::{NAME, Road, RoadOptions, solver};
use crate::game::rng::StableRng;
use crate::game::{Course, CourseSource};

const START_LEFT_EDGE: i32 = 22;
const MAX_COLUMN: i32 = 49;
/// Keeps the header's seed within the range of a solver's 32-bit `int`.
const HEADER_SEED_MODULUS: u64 = 1_000_000_000;

impl CourseSource for RoadOptions {
    fn generate_course(&self, seed: u64) -> Box<dyn Course> {
        let mut rng = StableRng::new(NAME, seed);
        let mut severity = rng.sample_range(45, 80);
        loop {
            let left_edges = generate_left_edges(self.length.get_row_count(), severity, &mut rng);
            let road = Road {
                seed: (seed % HEADER_SEED_MODULUS) as i64,
                left_edges,
            };
            let move_limit = road.get_move_limit();
            if let Some(par) = solver::compute_par(&road).filter(|&par| par <= move_limit) {
                return Box::new(RacetrackCourse::new(
                    road,
                    Some(par),
                    classify_difficulty(par, move_limit),
                ));
            }
            // The loop terminates: at severity 0 the road is straight, and `RoadLength` accepts
            // only lengths at which a straight road is passable.
            severity = severity * 7 / 8;
        }
    }

    fn is_seed_dependent(&self) -> bool {
        true
    }

    fn format_descriptor(&self) -> String {
        format!("generated roads, length {}", self.length.get_row_count())
    }
}

/// Returns the style name for the ratio of `par` to `move_limit`.
fn classify_difficulty(par: u32, move_limit: u32) -> &'static str {
    match 100 * par / move_limit {
        ..50 => "easy",
        50..75 => "moderate",
        _ => "tight",
    }
}

/// Generates `length` left edges as a sequence of curves in alternating directions. `severity` is
/// the maximum slope, as a percentage of 2 columns per row.
fn generate_left_edges(length: usize, severity: usize, rng: &mut StableRng) -> Vec<i32> {
    let mut left_edges = Vec::with_capacity(length);
    let mut left = START_LEFT_EDGE;
    let mut direction = if rng.sample_bool(50) { 1 } else { -1 };
    while left_edges.len() < length {
        let row_count = rng.sample_range(4, 12);
        let steepness = rng.sample_range(severity / 4, severity);
        for _ in 0..row_count.min(length - left_edges.len()) {
            left_edges.push(left);
            let shift =
                i32::from(rng.sample_bool(steepness)) + i32::from(rng.sample_bool(steepness));
            if !(0..=MAX_COLUMN + 1 - WIDTH).contains(&(left + direction * shift)) {
                break;
            }
            left += direction * shift;
        }
        direction = -direction;
    }
    left_edges
}
