//! Racetrack: a solver reads a whole road and outputs all of its moves at once.
//!
//! `Racetrack` implements `Game`. `RoadOptions` generates a `Road` and `file` parses one. `RacetrackCourse`
//! is the `Course`: a `Road` with the par that `solver` computes. `RacetrackRun` applies an
//! answer's `Acceleration` values to a `Car`.

mod car;
mod course;
mod file;
mod generator;
mod options;
mod road;
mod run;
mod solver;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use self::car::{Acceleration, Car};
pub use self::options::{RoadLength, RoadOptions};
pub use self::road::Road;
pub use self::solver::find_optimal_moves;

use super::{CourseError, CourseSource, FILE_STYLE, Game, GameInfo, GeneratorSettings};
use crate::model::Verdict;

pub const FINISHED: Verdict = Verdict::new("finished");
pub const TOO_SLOW: Verdict = Verdict::new("too_slow");
pub const UNFINISHED: Verdict = Verdict::new("unfinished");
pub const OFF_ROAD: Verdict = Verdict::new("off_road");

pub const NAME: &str = "racetrack";

static GAME_INFO: GameInfo = GameInfo {
    name: NAME,
    revision: 1,
    seat_count: 1,
    success_verdict: FINISHED,
    time_limit: Duration::from_secs(10),
    turn_protocol: None,
};

/// The `Game` implementation for Racetrack.
pub struct Racetrack;

impl Game for Racetrack {
    fn get_info(&self) -> &'static GameInfo {
        &GAME_INFO
    }

    fn create_generator(&self, settings: &GeneratorSettings) -> Box<dyn CourseSource> {
        Box::new(settings.racetrack.clone())
    }

    fn parse_course_file(&self, text: &str) -> Result<Box<dyn CourseSource>, CourseError> {
        let road: Road = text.parse()?;
        let par = solver::compute_par(&road);
        Ok(Box::new(course::RacetrackCourse::new(
            road, par, FILE_STYLE,
        )))
    }

    fn compute_sort_key(&self, verdict: &Verdict, move_count: u32) -> i64 {
        if *verdict == FINISHED {
            (1 << 32) - i64::from(move_count)
        } else {
            0
        }
    }
}
