//! Verdicts, which classify how a run ended.

use std::borrow::Cow;
use std::fmt;

use super::Fault;

/// The user-visible name of a run's result. The constants here apply to all games, and each game
/// defines additional verdicts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Verdict(Cow<'static, str>);

impl Verdict {
    pub const TIMEOUT: Self = Self::new("timeout");
    pub const CRASH: Self = Self::new("crash");
    pub const BAD_REPLY: Self = Self::new("bad_reply");
    pub const OUT_OF_MEMORY: Self = Self::new("out_of_memory");
    pub const OVER_LIMIT: Self = Self::new("over_limit");
    /// The bot was still playing when the opponent's run ended the match.
    pub const STOPPED: Self = Self::new("stopped");
    /// The bot completed a refereed game.
    pub const SCORED: Self = Self::new("scored");
    /// The bot scored less than a known maximum. The score counts, but the run is not a pass.
    pub const PARTIAL: Self = Self::new("partial");

    pub const fn new(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns whether the verdict denotes a program failure, as opposed to a losing move or
    /// strategy.
    pub fn is_fault(&self) -> bool {
        [
            Self::TIMEOUT,
            Self::CRASH,
            Self::BAD_REPLY,
            Self::OUT_OF_MEMORY,
            Self::OVER_LIMIT,
        ]
        .contains(self)
    }
}

impl From<String> for Verdict {
    fn from(name: String) -> Self {
        Self(Cow::Owned(name))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// A verdict with a human-readable explanation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunVerdict {
    pub verdict: Verdict,
    pub detail: String,
    /// The structured cause. Code branches on this field, because `detail` may quote the bot's
    /// output. It is not stored.
    pub fault: Option<Box<Fault>>,
}

impl RunVerdict {
    pub fn new(verdict: Verdict, detail: impl Into<String>) -> Self {
        Self {
            verdict,
            detail: detail.into(),
            fault: None,
        }
    }

    /// Creates a verdict whose `detail` describes `fault`. `turn` is 1-based, and is `None` if the
    /// bot sends a single reply for the entire run.
    pub fn from_fault(verdict: Verdict, turn: Option<u32>, fault: Fault) -> Self {
        let detail = match turn {
            Some(turn) => format!("move {turn}: {fault}"),
            None => fault.to_string(),
        };
        Self {
            verdict,
            detail,
            fault: Some(Box::new(fault)),
        }
    }

    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_deref()
    }
}
