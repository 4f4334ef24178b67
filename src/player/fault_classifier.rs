//! Classifies a failed turn as a [`Fault`], and maps each fault to its [`Verdict`].

use crate::build::MAX_REPLY_OUTPUT_BYTES;
use crate::diagnostics::{ErrorPattern, HintContext, find_main_error_line};
use crate::model::{
    ExitReason, Fault, Hint, IncompleteReply, LimitViolation, Mode, Timeout, Verdict,
};
use crate::process::ProcessExit;

/// The immediate reason why a turn produced no valid reply.
pub enum TurnFailure {
    Timeout(Timeout),
    Exited(ProcessExit),
    TooMuchOutput,
    TwoMoves { first: String, second: String },
}

/// The state of a failed turn, collected after the bot has been stopped.
pub struct FailureContext {
    pub mode: Mode,
    /// A resource limit violation that was detected when the bot was stopped.
    pub violation: Option<LimitViolation>,
    pub has_moved: bool,
    /// True if the bot printed a complete line of a reply that has no fixed format or length.
    pub has_output_line: bool,
    /// The bot's stdout lines, if a move was expected and none of them is a move.
    pub extra_stdout: Option<String>,
    /// The `Fault::Prompted` to report if a line of `extra_stdout` ends in a move.
    pub prompt_fault: Option<Fault>,
    /// The last line of stdout, if it has no newline and a one-line reply was expected.
    pub partial_line: Option<String>,
    /// The missing part of a reply whose length was specified.
    pub incomplete_reply: Option<IncompleteReply>,
    pub stderr: String,
}

impl FailureContext {
    /// Returns a context with no evidence from stdout or stderr.
    pub fn new(mode: Mode, violation: Option<LimitViolation>) -> Self {
        Self {
            mode,
            violation,
            has_moved: false,
            has_output_line: false,
            extra_stdout: None,
            prompt_fault: None,
            partial_line: None,
            incomplete_reply: None,
            stderr: String::new(),
        }
    }

    pub fn classify_failure(self, failure: TurnFailure, hints: &HintContext) -> Fault {
        if let Some(violation) = self.violation {
            return Fault::LimitViolation(violation);
        }
        // The bot timed out waiting for another turn, or exited on reaching EOF on stdin.
        let is_waiting_for_input = match &failure {
            TurnFailure::Timeout(timeout) => timeout.is_missed_reply(),
            TurnFailure::Exited(exit) => {
                exit.violation.is_none()
                    && (exit.is_success() || ErrorPattern::EndOfInput.matches_text(&self.stderr))
            }
            TurnFailure::TooMuchOutput | TurnFailure::TwoMoves { .. } => false,
        };
        if is_waiting_for_input && let Some(fault) = self.prompt_fault {
            return fault;
        }
        match failure {
            TurnFailure::TooMuchOutput => Fault::OutputLimitExceeded {
                limit: MAX_REPLY_OUTPUT_BYTES as u64,
            },
            TurnFailure::TwoMoves { first, second } => Fault::TwoMoves { first, second },
            TurnFailure::Timeout(timeout) => self.classify_timeout(timeout),
            TurnFailure::Exited(exit) => self.classify_exit(&exit, hints),
        }
    }

    fn classify_timeout(self, timeout: Timeout) -> Fault {
        if timeout.is_missed_reply() {
            if let Some(stdout) = self.extra_stdout {
                return Fault::OnlyExtraStdout {
                    output: stdout,
                    timeout,
                };
            }
            if self.has_moved {
                return Fault::DidNotExit(timeout);
            }
        }
        match (self.partial_line, self.incomplete_reply) {
            (Some(stdout), _) => Fault::NoNewline {
                output: stdout,
                timeout,
            },
            (None, Some(incomplete_reply)) => Fault::PartialReplyTimeout {
                incomplete_reply,
                timeout,
            },
            (None, None) => Fault::Timeout(timeout),
        }
    }

    fn classify_exit(self, exit: &ProcessExit, hints: &HintContext) -> Fault {
        if let Some(violation) = exit.violation {
            return Fault::LimitViolation(violation);
        }
        if !exit.is_success() && hints.is_out_of_memory(&self.stderr) {
            return Fault::HeapExhausted(exit.to_termination());
        }
        let exit_reason = match (self.extra_stdout, self.mode) {
            _ if !exit.is_success() => ExitReason::Crashed(exit.to_termination()),
            (Some(stdout), _) => ExitReason::AfterExtraStdout { output: stdout },
            (None, Mode::Persistent) => ExitReason::ExitedEarly,
            (None, Mode::PerMove) => self
                .incomplete_reply
                .map_or(ExitReason::NoOutput, ExitReason::IncompleteReply),
        };
        // If stderr reports an error other than a file error, no hint is derived from the source
        // code.
        let is_unexplained = !ErrorPattern::Error.matches_text(&self.stderr)
            || ErrorPattern::MissingFile.matches_text(&self.stderr)
            || ErrorPattern::FileDenied.matches_text(&self.stderr);
        let get_source_hint = || hints.find_source_hint().filter(|_| is_unexplained);
        let has_replied = self.mode == Mode::PerMove && (self.has_moved || self.has_output_line);
        let is_failed_read = ErrorPattern::EndOfInput.matches_text(&self.stderr)
            || ErrorPattern::FailedPause.matches_text(&self.stderr);
        let hint = match hints.find_hint(&self.stderr) {
            _ if has_replied && is_failed_read => Some(Hint::ReadsAfterReply),
            None if has_replied
                && ErrorPattern::PauseCommand.matches_text(&self.stderr)
                && !ErrorPattern::Error.matches_text(&self.stderr)
                && exit.status.get_exit_code().is_some() =>
            {
                Some(Hint::PauseCommand)
            }
            generic_hint @ (None | Some(Hint::FileAccessDenied)) => {
                get_source_hint().or(generic_hint)
            }
            hint => hint,
        };
        Fault::Exited {
            exit_reason,
            stderr_line: find_main_error_line(&self.stderr).map(str::to_owned),
            hint,
        }
    }
}

/// Returns a `Fault::Prompted` for the last line of `extra_stdout` that ends in a move, if there is
/// one.
pub fn find_prompted_move(extra_stdout: &str, is_move: fn(&[u8]) -> bool) -> Option<Fault> {
    extra_stdout.lines().rev().find_map(|line| {
        let line = line.trim_end();
        let prompt = line.trim_end_matches(char::is_alphabetic);
        let token = &line[prompt.len()..];
        // An ordinary sentence may end in "up" or "left", so require prompt punctuation or upper
        // case.
        let is_intended_move =
            prompt.trim_end().ends_with([':', '>', '?']) || token == token.to_uppercase();
        (is_intended_move && is_move(token.as_bytes())).then(|| Fault::MoveAfterPrompt {
            prompt: prompt.into(),
            token: token.into(),
        })
    })
}

pub fn get_fault_verdict(fault: &Fault) -> Verdict {
    match fault {
        Fault::LimitViolation(
            LimitViolation::Memory { .. } | LimitViolation::SharedMemory { .. },
        )
        | Fault::HeapExhausted(_) => Verdict::OUT_OF_MEMORY,
        Fault::LimitViolation(_) | Fault::OutputLimitExceeded { .. } => Verdict::OVER_LIMIT,
        Fault::Timeout(_)
        | Fault::DidNotExit(_)
        | Fault::Deadlock(_)
        | Fault::NoNewline { .. }
        | Fault::PartialReplyTimeout { .. } => Verdict::TIMEOUT,
        Fault::Exited {
            exit_reason: ExitReason::Crashed(_) | ExitReason::ExitedEarly,
            ..
        } => Verdict::CRASH,
        _ => Verdict::BAD_REPLY,
    }
}
