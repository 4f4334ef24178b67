//! The rules of every kind of game, behind the [`Rules`] trait. This module performs no I/O.
//!
//! [`Rules`] generates a [`CourseInstance`], which starts a [`MatchState`]: a state machine that
//! produces the next [`TurnRequest`] and consumes the reply. The engine sends requests to a
//! referee's process in the same way as to a bot, so each kind of referee is a submodule that
//! implements its protocol. [`points`] converts match results to points.

pub mod built_in;
pub mod points;
pub mod referee;
pub mod relative_scores;

pub use self::points::WinDrawLoss;
pub use self::referee::message::MAX_MAGNITUDE;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use crate::event::{Event, RefereeKind, RulesEntry};
use crate::game::{BotPosition, Course, ModeChoice};
use crate::model::{
    CourseId, CourseMetadata, RefereeExchange, Reply, ReplyFormat, Run, RunVerdict, Seat,
    Transcript, Verdict,
};

pub use self::referee::RefereeError;
pub use crate::model::{ReplyLength, TimedReply};

/// A game's rules: they generate courses and order the runs on a course.
pub trait Rules: Send + Sync {
    fn get_mode_choice(&self) -> ModeChoice<'static>;

    fn generate_course(&self, course: CourseId) -> Box<dyn CourseInstance>;

    /// Returns the key that orders the runs on one course. A higher key is better, and equal keys
    /// are a draw.
    fn compute_sort_key(&self, run: &Run) -> f64;
}

/// A course that is ready to be played or replayed.
pub trait CourseInstance: Send + Sync {
    fn start_match(&self, seats: Range<Seat>) -> MatchDriver<'_>;

    /// Replays the stored `run` through the rules. `exchanges` are the exchanges of the run's
    /// match.
    fn replay_run(
        &self,
        seat: Seat,
        run: &Run,
        transcript: &Transcript,
        exchanges: &[RefereeExchange],
    ) -> Result<Trace, ReplayMismatch>;

    /// Returns the course for rendering in a replay, or `None` if only the referee has its layout.
    fn get_drawable_course(&self) -> Option<Arc<dyn Course>>;
}

/// Specifies how the engine plays a match on a course.
pub enum MatchDriver<'a> {
    /// The engine sends one request at a time, as the state machine directs.
    Turns(Box<dyn MatchState + 'a>),
    /// The engine runs the solver and the tester's programs to completion on this case.
    Case(&'a referee::tester::CaseSlot),
}

/// The state machine of a match in progress.
pub trait MatchState {
    /// Returns the format that determines which part of a bot's output is its reply.
    fn get_reply_format(&self) -> ReplyFormat;

    /// Returns the next request, or `None` if the match has ended.
    fn get_next_request(&mut self) -> Option<TurnRequest<'_>>;

    /// Processes `reply`: the response to the last request, or the fault that terminated the
    /// recipient.
    fn submit_reply(
        &mut self,
        reply: Result<TimedReply<'_>, RunVerdict>,
    ) -> Result<(), RefereeError>;

    fn into_outcome(self: Box<Self>) -> MatchOutcome;
}

/// The input to send to a bot or the referee, and the limits on the reply.
pub struct TurnRequest<'a> {
    pub party: MatchParty,
    pub input: &'a [u8],
    pub reply_length: ReplyLength<'a>,
    /// Time limit for the entire reply. If set, it overrides the default limit of `party`.
    pub time_limit: Option<Duration>,
}

impl<'a> TurnRequest<'a> {
    /// Creates a request with the default reply length and the default time limit.
    pub fn with_default_limits(party: MatchParty, input: &'a [u8]) -> Self {
        Self {
            party,
            input,
            reply_length: ReplyLength::Default,
            time_limit: None,
        }
    }
}

/// The recipient of a [`TurnRequest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatchParty {
    /// The bot at this zero-based index in the lineup.
    Bot(usize),
    Referee,
}

/// The result of a match as determined by the rules, without resource usage.
pub struct MatchOutcome {
    pub course: CourseMetadata,
    /// See `MatchResult::identity`.
    pub identity: u64,
    /// One outcome per bot, in lineup order.
    pub runs: Vec<RunOutcome>,
    /// The verdict of a run that passed.
    pub success_verdict: Verdict,
    pub exchanges: Vec<RefereeExchange>,
}

/// The result of one run as determined by the rules, without resource usage.
pub struct RunOutcome {
    pub run_verdict: RunVerdict,
    pub move_count: u32,
    pub par: Option<u32>,
    pub score: Option<f64>,
    pub replies: Vec<Reply>,
}

/// The inputs and the positions of a replayed run.
pub struct Trace {
    /// The input of each request that the bot received.
    pub inputs: Vec<String>,
    /// The start pose, followed by the pose after each move. Empty if the course is not drawable.
    pub path: Vec<BotPosition>,
}

/// An inconsistency between a stored run and its replay through the rules.
#[derive(Debug, thiserror::Error)]
pub enum ReplayMismatch {
    #[error("its moves go on past the end of its run")]
    TooManyMoves,
    #[error("its moves do not lead to its verdict")]
    DifferentVerdict,
}

/// The reason why the rules of a stored event cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub enum OpenRulesError {
    #[error("its game is unknown to this release; upgrade arena")]
    UnknownGame,
    #[error("its copy of a course file is damaged: {0}")]
    Course(#[from] crate::game::CourseError),
}

/// Reconstructs the rules of `event` for reading its results. `file_contents` has the text of each
/// course file.
pub fn load_rules(
    event: &Event,
    file_contents: Vec<String>,
) -> Result<Box<dyn Rules>, OpenRulesError> {
    Ok(match &event.rules {
        RulesEntry::BuiltIn(settings) => Box::new(built_in::BuiltInRules::from_stored(
            &event.game.name,
            settings,
            file_contents,
        )?),
        RulesEntry::Referee(entry) => match entry.kind {
            RefereeKind::Json => Box::new(referee::JsonReferee::from_profile(&event.game)),
            RefereeKind::CodinGame { .. } => {
                Box::new(referee::codingame::CodinGame::from_profile(&event.game))
            }
            RefereeKind::Tester { .. } => Box::new(referee::tester::TesterRules {
                objective: event.game.objective,
            }),
        },
    })
}
