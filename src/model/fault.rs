//! The ways in which a bot can fail. Code branches on [`Fault`], and its `Display` implementation
//! is the only source of fault messages.

use std::fmt;
use std::io;
use std::process::ExitStatus;

use bytesize::ByteSize;

use super::{Hint, LimitViolation, Timeout, format_count, quote_text};

const NO_PROMPT_SUGGESTION: &str =
    "print no prompt, label or debug text there (in Python, write input(), not input(\"...\"))";

/// The cause of a bot's failure. The `String` fields contain the bot's output verbatim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    LimitViolation(LimitViolation),
    OutputLimitExceeded {
        limit: u64,
    },
    TwoMoves {
        first: String,
        second: String,
    },
    Timeout(Timeout),
    /// The bot timed out after printing only lines that are not moves.
    OnlyExtraStdout {
        output: String,
        timeout: Timeout,
    },
    /// The bot's only move followed other text on the same line, such as an input prompt.
    MoveAfterPrompt {
        prompt: String,
        token: String,
    },
    /// A per-move bot printed its move, but did not exit before the time limit.
    DidNotExit(Timeout),
    /// The bot timed out after printing an unterminated line.
    NoNewline {
        output: String,
        timeout: Timeout,
    },
    /// The bot timed out before the last line of a reply whose length was specified.
    PartialReplyTimeout {
        incomplete_reply: IncompleteReply,
        timeout: Timeout,
    },
    /// The bot timed out while blocked with all input consumed, and the judge was also blocked.
    Deadlock(Timeout),
    HeapExhausted(ProcessTermination),
    /// The bot's process terminated without a reply.
    Exited {
        exit_reason: ExitReason,
        /// The most informative line of the bot's stderr.
        stderr_line: Option<String>,
        hint: Option<Hint>,
    },
    /// Maze Escape: the reply is not `UP`, `DOWN`, `LEFT` or `RIGHT`.
    UnknownMove {
        output: String,
    },
    /// Racetrack: `token` has more than two symbols.
    TokenTooLong {
        token: String,
    },
    /// Racetrack: `token` changes the velocity along `axis` twice.
    DuplicateAxis {
        token: String,
        axis: VelocityAxis,
    },
    /// Racetrack: the reply has lower-case symbols. They are legal but have no effect, which is the
    /// likely cause of the failed run.
    LowerCase,
}

/// The reason why a bot terminated without a reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExitReason {
    Crashed(ProcessTermination),
    /// The bot exited with status 0 after printing only lines that are not moves.
    AfterExtraStdout {
        output: String,
    },
    /// A persistent bot exited with status 0 before the end of its run.
    ExitedEarly,
    /// A per-move bot exited with status 0 without printing a move.
    NoOutput,
    /// A per-move bot exited with status 0 before the last line of a reply whose length was
    /// specified.
    IncompleteReply(IncompleteReply),
}

/// The number of reply lines that were received, and the line count or marker that would have
/// completed the reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IncompleteReply {
    Lines {
        received_count: usize,
        expected_count: usize,
    },
    Marker {
        received_count: usize,
        marker: String,
    },
}

/// The exit status of a process, or the error that prevented it from starting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessTermination {
    Exited(ExitStatus),
    /// Starting the process failed with this `errno`.
    NotStarted(i32),
}

/// One of the two components of a car's velocity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VelocityAxis {
    Forward,
    Sideward,
}

impl Fault {
    pub fn get_timeout(&self) -> Option<&Timeout> {
        match self {
            Self::Timeout(timeout)
            | Self::DidNotExit(timeout)
            | Self::Deadlock(timeout)
            | Self::OnlyExtraStdout { timeout, .. }
            | Self::PartialReplyTimeout { timeout, .. }
            | Self::NoNewline { timeout, .. } => Some(timeout),
            _ => None,
        }
    }

    /// Returns the bot's exit code if the fault is an exit with a nonzero status.
    pub fn get_exit_code(&self) -> Option<i32> {
        match self {
            Self::Exited {
                exit_reason: ExitReason::Crashed(ProcessTermination::Exited(status)),
                ..
            } => status.code(),
            _ => None,
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LimitViolation(violation) => violation.fmt(formatter),
            Self::OutputLimitExceeded { limit } => write!(
                formatter,
                "printed more than {} for one reply",
                ByteSize(*limit)
            ),
            Self::TwoMoves { first, second } => write!(
                formatter,
                "printed two moves, {} and {}",
                quote_text(first),
                quote_text(second)
            ),
            Self::Timeout(timeout) => timeout.fmt(formatter),
            Self::OnlyExtraStdout { output, timeout } => write!(
                formatter,
                "printed {}, which is no move; {timeout}",
                quote_text(output)
            ),
            Self::MoveAfterPrompt { prompt, token } => write!(
                formatter,
                "printed {} before its move, where there must be {} alone on its line; {NO_PROMPT_SUGGESTION}",
                quote_text(prompt),
                token.to_uppercase()
            ),
            Self::DidNotExit(timeout) => write!(
                formatter,
                "{timeout}; it had printed a move, but a per-move bot must also exit"
            ),
            Self::NoNewline { output, timeout } => write!(
                formatter,
                "{timeout}; it had printed {} with no newline",
                quote_text(output)
            ),
            Self::PartialReplyTimeout {
                incomplete_reply,
                timeout,
            } => {
                write!(formatter, "{timeout}; it had printed {incomplete_reply}")
            }
            Self::Deadlock(timeout) => write!(
                formatter,
                "{timeout}; it and the judge were both waiting, so flush stdout after each reply"
            ),
            Self::HeapExhausted(termination) => {
                write!(formatter, "filled its runtime's heap and {termination}")
            }
            Self::Exited {
                exit_reason,
                stderr_line,
                hint,
            } => {
                exit_reason.fmt(formatter)?;
                if let Some(line) = stderr_line {
                    write!(formatter, "; stderr: {}", quote_text(line))?;
                }
                if let Some(hint) = hint {
                    write!(formatter, "; {hint}")?;
                }
                Ok(())
            }
            Self::UnknownMove { output } => write!(
                formatter,
                "{} is not UP, DOWN, LEFT or RIGHT",
                quote_text(output)
            ),
            Self::TokenTooLong { token } => {
                write!(
                    formatter,
                    "{} is longer than two symbols",
                    quote_text(token)
                )?;
                if token.chars().all(|symbol| "ABLRX".contains(symbol)) {
                    return Ok(());
                }
                write!(
                    formatter,
                    "; all of stdout is the answer, so {NO_PROMPT_SUGGESTION}"
                )
            }
            Self::DuplicateAxis { token, axis } => {
                let axis = match axis {
                    VelocityAxis::Forward => "forward",
                    VelocityAxis::Sideward => "sideward",
                };
                write!(
                    formatter,
                    "{} changes the {axis} speed twice",
                    quote_text(token)
                )
            }
            Self::LowerCase => {
                formatter.write_str("lower-case a, b, l and r do nothing: write A, B, L and R")
            }
        }
    }
}

impl fmt::Display for ExitReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Crashed(termination) => termination.fmt(formatter),
            Self::AfterExtraStdout { output } => {
                write!(
                    formatter,
                    "printed {}, which is no move",
                    quote_text(output)
                )
            }
            Self::ExitedEarly => formatter.write_str("quit before its run was over"),
            Self::NoOutput => formatter.write_str("exited without printing a move"),
            Self::IncompleteReply(incomplete_reply) => {
                write!(formatter, "exited after printing {incomplete_reply}")
            }
        }
    }
}

impl fmt::Display for IncompleteReply {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lines {
                received_count,
                expected_count,
            } => {
                write!(
                    formatter,
                    "{received_count} of {}",
                    format_count(expected_count, "line")
                )
            }
            Self::Marker {
                received_count,
                marker,
            } => write!(
                formatter,
                "{}, and none that starts with {}",
                format_count(received_count, "line"),
                quote_text(marker)
            ),
        }
    }
}

impl fmt::Display for ProcessTermination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited(status) => match status.code() {
                Some(code) => write!(formatter, "exited with status {code}"),
                None => write!(formatter, "was ended by {status}"),
            },
            Self::NotStarted(errno) => {
                let error = io::Error::from_raw_os_error(errno);
                write!(formatter, "could not be started: {error}")
            }
        }
    }
}
