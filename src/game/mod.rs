//! The rules of the built-in games, as pure code with no I/O and no clock.
//!
//! The entry point is the `Game` trait, implemented by `maze` and `racetrack`. A `Game` creates a
//! `CourseSource` from generator settings or a course file. A `CourseSource` maps a seed to a
//! `Course`, and a `Course` starts a `RunState` for each run. `Board` and `BotPosition` describe courses
//! and paths for replays.

mod board;
pub mod maze;
pub mod racetrack;
pub mod rng;
#[cfg(test)]
mod tests;
mod text;

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::board::{Board, BotPosition};
use crate::model::{Mode, RunVerdict, Seat, Verdict};

pub const GAMES: [&dyn Game; 2] = [&maze::MazeEscape, &racetrack::Racetrack];

/// The style name of every course that is loaded from a file.
const FILE_STYLE: &str = "file";

pub fn find_game(name: &str) -> Option<&'static dyn Game> {
    GAMES.into_iter().find(|game| game.get_info().name == name)
}

/// Settings of the course generators: the `[maze]` and `[racetrack]` tables of a config file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GeneratorSettings {
    pub maze: maze::MazeOptions,
    pub racetrack: racetrack::RoadOptions,
}

/// A built-in game: its metadata, its course sources and its ordering of runs.
pub trait Game: Sync {
    fn get_info(&self) -> &'static GameInfo;

    fn create_generator(&self, settings: &GeneratorSettings) -> Box<dyn CourseSource>;

    /// Parses `text` as a course file.
    fn parse_course_file(&self, text: &str) -> Result<Box<dyn CourseSource>, CourseError>;

    /// Returns the key that orders runs on one course: a higher key wins, and equal keys draw.
    fn compute_sort_key(&self, verdict: &Verdict, move_count: u32) -> i64;
}

/// The constant metadata of a built-in game.
pub struct GameInfo {
    pub name: &'static str,
    /// Incremented when a rule change makes stored runs incomparable with new runs.
    pub revision: u32,
    pub seat_count: Seat,
    /// The verdict of a passing run.
    pub success_verdict: Verdict,
    /// The default time limit for one reply.
    pub time_limit: Duration,
    /// `None` if a bot receives a single request and its entire output is the reply.
    pub turn_protocol: Option<TurnProtocol>,
}

/// How a bot's mode (persistent or per-move) is determined.
#[derive(Clone, Copy)]
pub enum ModeChoice<'a> {
    /// The mode is detected by probing the bot with this protocol's sample starts.
    Detect(&'a TurnProtocol),
    Fixed(Mode),
}

impl ModeChoice<'_> {
    pub fn get_fixed_mode(self) -> Option<Mode> {
        match self {
            Self::Detect(_) => None,
            Self::Fixed(mode) => Some(mode),
        }
    }
}

/// The protocol between a multi-turn game and its bots.
pub struct TurnProtocol {
    /// Returns whether one output line, without its newline, is a move rather than extra stdout.
    pub is_move: fn(&[u8]) -> bool,
    /// Returns the start with the given index, for probing a bot's mode. The starts are identical
    /// in every event.
    pub create_sample_start: fn(u64) -> SampleStart,
}

/// A course and the seat from which a bot's mode is probed.
pub type SampleStart = (Box<dyn Course>, Seat);

/// A source of courses: a generator, or a course file whose unspecified parts are chosen by the
/// seed.
pub trait CourseSource: Send + Sync {
    fn generate_course(&self, seed: u64) -> Box<dyn Course>;

    /// Returns whether different seeds can produce different courses.
    fn is_seed_dependent(&self) -> bool;

    /// Returns a descriptor that is equal for two sources only if they produce the same courses.
    /// For a course file it is the normalized text, which `Game::parse_course_file` accepts.
    fn format_descriptor(&self) -> String;
}

/// A fully specified maze or road.
pub trait Course: Send + Sync {
    /// Formats the course as a course file with no unspecified parts.
    fn to_text(&self) -> String;

    /// Returns a hash that is equal for identical courses, regardless of their seeds.
    fn compute_content_hash(&self) -> u64;

    /// Returns the generator style, or `file` for a course loaded from a file.
    fn get_style(&self) -> &'static str;

    /// Returns the size category by which results are grouped.
    fn get_size_category(&self) -> &'static str;

    /// Returns the minimum move count from `seat`, or `None` if the course is unsolvable.
    fn get_par(&self, seat: Seat) -> Option<u32>;

    /// Returns the maximum move count of a passing run.
    fn get_move_limit(&self) -> u32;

    fn start_run(&self, seat: Seat) -> Box<dyn RunState + '_>;

    fn build_board(&self) -> Board;

    /// Returns a solution of par moves from `seat`, including the start pose; empty if the course
    /// is unsolvable.
    fn find_optimal_path(&self, seat: Seat) -> Vec<BotPosition>;
}

/// The state of one run in progress.
pub trait RunState {
    /// Returns the next input to send to the bot.
    fn get_input(&self) -> &[u8];

    /// Applies `reply`, which is one move line or a complete answer. Returns the verdict if the run
    /// has ended.
    fn apply_reply(&mut self, reply: &str) -> Option<RunVerdict>;

    /// Returns the number of moves applied so far.
    fn get_move_count(&self) -> u32;

    /// Returns the applied moves as tokens. Passing them to a new `RunState`, one per turn or
    /// joined by spaces as one answer, reproduces the moves.
    fn list_replies(&self) -> Vec<&'static str>;

    /// Returns the start pose and the pose after each move, including a move into a wall.
    fn compute_path(&self) -> Vec<BotPosition>;
}

/// An error in a course file, with its location and a suggested fix.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct CourseError {
    pub message: String,
    /// The byte range of the invalid text.
    pub span: Range<usize>,
    pub suggestion: String,
}

impl CourseError {
    fn new(span: Range<usize>, message: impl Into<String>, suggestion: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            span,
            suggestion: suggestion.into(),
        }
    }
}

/// Returns the built-in game other than `name`, which a bot that fails in `name` may have been
/// written for.
pub fn get_other_game(name: &str) -> &'static dyn Game {
    match name {
        maze::NAME => &racetrack::Racetrack,
        _ => &maze::MazeEscape,
    }
}
