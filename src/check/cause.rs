//! The game-independent failure causes that `arena check` reports, with a suggested fix for each.

use std::fmt;

use super::signal::FatalSignal;
use crate::model::{Fault, Hint};

/// A probable cause of a failed run. Its `Display` output is the explanation shown to the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LikelyCause {
    OutsideWorkDirectory,
    /// The bot wrote to stdout, and then read past EOF on stdin.
    NoCompleteLine,
    MissingFile,
    /// The hint attached to the run's fault.
    Hint(Hint),
    PromptBeforeMove(Fault),
    Signal(FatalSignal),
    RunTimeout,
    InputLacksNewline,
    ExitStatus,
    StartupTimeout,
    ReadsPastEof,
    ReplyLacksNewline,
    NoExitAfterReply,
    MultipleMoves,
    TooFewLines,
    CpuBoundTimeout,
    IdlePersistent,
    IdlePerMove,
    OutOfMemory,
    ExitedAfterOneMove,
}

impl LikelyCause {
    /// Returns whether the cause is reliable enough to skip the experiments with rule variants.
    pub fn is_certain(&self) -> bool {
        matches!(
            self,
            Self::OutsideWorkDirectory
                | Self::Hint(_)
                | Self::PromptBeforeMove(_)
                | Self::NoCompleteLine
                | Self::InputLacksNewline
                | Self::ReplyLacksNewline
        )
    }
}

impl fmt::Display for LikelyCause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Hint(hint) => return hint.fmt(formatter),
            Self::PromptBeforeMove(fault) => return write!(formatter, "it {fault}"),
            Self::Signal(signal) => return signal.fmt(formatter),
            Self::RunTimeout => {
                "the total time of its moves exceeded the run time limit; make each move faster, or raise \
                 --run-time-limit"
            }
            Self::OutsideWorkDirectory => {
                "it reads or writes outside its directory. A bot may write only in its working \
                 directory: use a bare file name"
            }
            Self::NoCompleteLine => {
                "it replies and keeps reading, but printed no complete line while it ran. End each reply \
                 with a newline, and flush"
            }
            Self::MissingFile => {
                "it opens a file that is not there. Each run starts afresh, with no files but \
                 its own"
            }
            Self::InputLacksNewline => {
                "the referee's input does not end in a newline, so a bot that reads a line waits \
                 for more"
            }
            Self::ExitStatus => {
                "it answered, but its exit status must be 0. In C, declare `int main` and end it \
                 with `return 0`"
            }
            Self::StartupTimeout => {
                "it is too slow to start. Do less before reading the first turn, or raise \
                 --startup-time-limit"
            }
            Self::ReadsPastEof => {
                "it waits for more input than it is sent: it read past the end of what is shown \
                 above"
            }
            Self::ReplyLacksNewline => "its reply has no newline after it; print one, and flush",
            Self::NoExitAfterReply => {
                "it replied but kept running. Exit after the move, or read the next turn"
            }
            Self::MultipleMoves => {
                "it prints more than one move for a turn; send debug text to stderr"
            }
            Self::TooFewLines => {
                "its reply is incomplete. Print all the lines that the referee asks for, and flush"
            }
            Self::CpuBoundTimeout => {
                "it is stuck in a loop, or too slow: it computed until its time ran out"
            }
            Self::IdlePersistent => {
                "it was idle: either it does not flush its output, or it waits for more input \
                 than one turn"
            }
            Self::IdlePerMove => {
                "it was idle until the timeout: it sleeps, or is blocked"
            }
            Self::OutOfMemory => {
                "it needs more memory than the limit; use less, or raise --memory-limit"
            }
            Self::ExitedAfterOneMove => {
                "it ended after one move. A persistent bot must answer every turn. A per-move \
                 bot must not wait for another, and its exit status must be 0: in C, declare \
                 `int main` and end it with `return 0`"
            }
        })
    }
}
