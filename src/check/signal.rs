//! Explains the signal that terminated a bot, and suggests how to locate the bug.

use std::fmt;
use std::os::unix::process::ExitStatusExt;

use crate::build::Bot;
use crate::diagnostics::ErrorPattern;
use crate::model::{ExitReason, Fault, ProcessTermination};
use crate::process::codes;

/// A shell exits with this value plus the number of the signal that terminated its command.
const SHELL_SIGNAL_BASE: i32 = 128;

/// The explanation of a signal that indicates a bug in the bot, such as `SIGSEGV`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FatalSignal {
    explanation: &'static str,
    is_cpp: bool,
}

impl FatalSignal {
    /// Returns the explanation if `fault` is a crash by a recognized signal. `stderr` is the bot's
    /// error output in its last turn.
    pub fn from_fault(fault: &Fault, stderr: &str, bot: &Bot) -> Option<Self> {
        let Fault::Exited {
            exit_reason: ExitReason::Crashed(ProcessTermination::Exited(status)),
            ..
        } = fault
        else {
            return None;
        };
        let shell_signal = status.code().map(|code| code - SHELL_SIGNAL_BASE);
        let explanation = match status.signal().or(shell_signal)? {
            codes::SIGSEGV | codes::SIGBUS => {
                "it used memory that is not its own: an index out of range, a null or dangling \
                 pointer, or recursion that is too deep"
            }
            codes::SIGFPE => "it divided a whole number by zero, with / or %",
            codes::SIGILL | codes::SIGTRAP => {
                "it reached code that must not run, such as the end of a function that lacks its \
                 `return`, or an instruction that this processor does not have"
            }
            codes::SIGABRT if ErrorPattern::FailedAssertion.matches_text(stderr) => {
                "an assertion failed; its stderr above says which"
            }
            codes::SIGABRT if ErrorPattern::UncaughtException.matches_text(stderr) => {
                "it threw an exception that nothing caught; its stderr above says which"
            }
            codes::SIGABRT if ErrorPattern::MemoryCorruption.matches_text(stderr) => {
                "it wrote past the end of an array, or freed memory twice"
            }
            codes::SIGABRT => "it called abort(), or its runtime did on finding an error",
            _ => return None,
        };
        let is_cpp = bot.kind == "cpp";
        Some(Self {
            explanation,
            is_cpp,
        })
    }
}

impl fmt::Display for FatalSignal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}. To find the place, ", self.explanation)?;
        if self.is_cpp {
            formatter.write_str(
                "check it again with --cxxflags \"-g -fsanitize=address,undefined\", or ",
            )?;
        }
        formatter.write_str(
            "play it with `arena time`, and feed it what `arena replay --input` prints under a debugger",
        )
    }
}
