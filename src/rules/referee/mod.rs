//! Games that a user-supplied referee program judges.
//!
//! A referee is built, sandboxed and sent requests in the same way as a bot, but its failure is a
//! [`RefereeError`] and never a verdict. [`JsonReferee`], [`codingame`] and [`tester`] each
//! implement the rules for one protocol.

mod answer_log;
pub mod codingame;
mod error;
mod json;
pub mod message;
mod record;
mod seeded;
pub mod tester;

use std::time::Duration;

pub use self::answer_log::{AnswerLog, RecordedAnswer};
pub use self::error::RefereeError;
pub use self::json::JsonReferee;
use crate::model::Limits;

/// Resource limits of a referee process. `time` applies to each message.
pub const REFEREE_LIMITS: Limits = Limits {
    time: Duration::from_secs(5),
    memory: 1 << 30,
    ..Limits::DEFAULT
};
