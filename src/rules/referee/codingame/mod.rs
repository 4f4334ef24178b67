//! Implements the rules for a referee that is built on the CodinGame SDK and uses its protocol. The
//! entry type is [`CodinGame`].
//!
//! [`wire`] parses and formats the messages, and [`game`] implements their sequence in a match.
//! [`reply`] splits a bot's output into replies as CodinGame does, [`text`] converts the game's
//! messages to plain text, and [`disqualification`] determines from those messages which seats were
//! disqualified. [`trial`] and [`opening`] probe a game without bots.

mod disqualification;
mod game;
mod opening;
mod reply;
#[cfg(test)]
mod tests;
mod text;
mod trial;
mod wire;

use std::sync::Arc;
use std::time::Duration;

pub use self::disqualification::FailureMessages;
use self::game::CodinGameMatch;
pub use self::opening::find_zeroed_fields;
pub use self::trial::{CodinGameTrial, CodinGameTrialResult, TrialReply};
use super::seeded::{self, RefereeProtocol};
use crate::event::{GameProfile, GameSeed, Objective};
use crate::game::ModeChoice;
use crate::model::{CourseId, Limits, Mode, Run, Seat};
use crate::rules::{CourseInstance, MatchState, Rules};

/// The SDK's highest league.
pub const MAX_LEAGUE: u8 = 19;

/// The limits that codingame.com applies to a bot. The time limit of the first reply includes the
/// bot's startup.
pub const BOT_LIMITS: Limits = Limits {
    startup_time: Duration::ZERO,
    memory: 768 << 20,
    ..Limits::DEFAULT
};

/// Resource limits of the referee's JVM. `time` applies to each message, and the first message
/// includes the JVM's startup.
pub const REFEREE_LIMITS: Limits = Limits {
    time: Duration::from_secs(30),
    run_time: Duration::from_secs(600),
    startup_time: Duration::from_secs(30),
    memory: 2 << 30,
};

/// The seed of the trial matches that probe a referee jar.
pub const TRIAL_SEED: u64 = 1;
/// Number of timeout messages in the warm-up input: several times the request count of a real
/// match.
const WARM_UP_REQUEST_COUNT: usize = 5000;

/// The rules of a game whose referee uses the CodinGame SDK.
#[derive(Clone)]
pub struct CodinGame {
    pub name: Arc<str>,
    pub seat_count: Seat,
    /// The user specified `seat_count`. The SDK does not validate it, so it may exceed the game's
    /// maximum player count.
    pub is_seat_count_explicit: bool,
    pub objective: Objective,
    pub game_seed: GameSeed,
    pub failure_messages: Arc<FailureMessages>,
}

impl CodinGame {
    pub fn new(name: &str, seat_count: Seat) -> Self {
        Self {
            name: name.into(),
            seat_count,
            is_seat_count_explicit: false,
            objective: Objective::default(),
            game_seed: GameSeed::Hashed,
            failure_messages: Arc::default(),
        }
    }

    /// Creates the rules from a stored profile, for reading results without starting the referee.
    pub fn from_profile(game: &GameProfile) -> Self {
        Self {
            objective: game.objective,
            ..Self::new(&game.name, game.seats)
        }
    }

    pub fn create_profile(&self) -> GameProfile {
        seeded::create_profile(
            &self.name,
            self.seat_count,
            Mode::Persistent,
            self.objective,
        )
    }

    /// Returns the referee's entire stdin for a match without bots, in which every request times
    /// out.
    pub fn build_warm_up_input(&self) -> Vec<u8> {
        let mut input = wire::format_init(self.seat_count, self.game_seed.resolve_seed(TRIAL_SEED));
        input.push_str(&wire::format_timeout().repeat(WARM_UP_REQUEST_COUNT));
        input.into_bytes()
    }
}

impl Rules for CodinGame {
    fn get_mode_choice(&self) -> ModeChoice<'static> {
        ModeChoice::Fixed(Mode::Persistent)
    }

    fn generate_course(&self, course: CourseId) -> Box<dyn CourseInstance> {
        seeded::create_course(self, course)
    }

    fn compute_sort_key(&self, run: &Run) -> f64 {
        // Games score a failure as -1, which must not win if the objective is `Min`.
        let is_minimized_fault =
            self.objective == Objective::Min && run.run_verdict.verdict.is_fault();
        match run.score {
            Some(score) if !is_minimized_fault => self.objective.to_sort_key(score),
            _ => f64::NEG_INFINITY,
        }
    }
}

impl RefereeProtocol for CodinGame {
    fn start_match(&self, seed: u64) -> Box<dyn MatchState + '_> {
        Box::new(CodinGameMatch::new(self, seed))
    }
}
