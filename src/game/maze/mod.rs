//! Maze Escape: a bot that sees only the eight adjacent cells searches for the door.
//!
//! `MazeEscape` implements `Game`. `MazeOptions` generates a `MazeTemplate` and `file` parses one;
//! the template and a seed determine a `Maze`, which is the `Course`. `MazeRun` applies one bot's
//! moves to the `MazeGrid`.

mod course;
mod file;
mod generator;
mod grid;
mod moves;
mod options;
mod run;
mod sample;
mod style;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use self::grid::{SIDE_LENGTH_RANGE, Tile};
pub use self::moves::{Facing, Move};
pub use self::options::{MazeOptions, SizeRange, StartRegion};
pub use self::style::MazeStyle;

use super::{CourseError, CourseSource, Game, GameInfo, GeneratorSettings, TurnProtocol};
use crate::model::Verdict;

pub const ESCAPED: Verdict = Verdict::new("escaped");
pub const TRAPPED: Verdict = Verdict::new("trapped");
pub const HIT_WALL: Verdict = Verdict::new("hit_wall");

pub const NAME: &str = "maze";

static GAME_INFO: GameInfo = GameInfo {
    name: NAME,
    revision: 1,
    seat_count: 2,
    success_verdict: ESCAPED,
    time_limit: Duration::from_secs(2),
    turn_protocol: Some(TurnProtocol {
        is_move: |line| Move::from_line(line).is_some(),
        create_sample_start: sample::create_sample_start,
    }),
};

/// The `Game` implementation for Maze Escape.
pub struct MazeEscape;

impl Game for MazeEscape {
    fn get_info(&self) -> &'static GameInfo {
        &GAME_INFO
    }

    fn create_generator(&self, settings: &GeneratorSettings) -> Box<dyn CourseSource> {
        Box::new(settings.maze.clone())
    }

    fn parse_course_file(&self, text: &str) -> Result<Box<dyn CourseSource>, CourseError> {
        Ok(Box::new(file::parse_maze(text)?))
    }

    fn compute_sort_key(&self, verdict: &Verdict, move_count: u32) -> i64 {
        const SORT_KEY_OFFSET: i64 = 1 << 33;
        let move_count = i64::from(move_count);
        if *verdict == ESCAPED {
            SORT_KEY_OFFSET - move_count
        } else if *verdict == TRAPPED || *verdict == Verdict::STOPPED {
            0
        } else {
            // A move into a wall is included in `move_count`; any other forfeit occurs in the
            // following round.
            let round = if *verdict == HIT_WALL {
                move_count
            } else {
                move_count + 1
            };
            round - SORT_KEY_OFFSET
        }
    }
}
