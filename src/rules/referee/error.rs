//! Referee errors and their messages.

use std::fmt;

use itertools::Itertools;

use super::RecordedAnswer;
use crate::model::{Fault, MatchKey, RunVerdict, Verdict, quote_text};

/// A failure that the referee caused, as opposed to a host error.
#[derive(Debug, thiserror::Error)]
pub struct RefereeError(Box<RefereeFailure>);

#[derive(Debug)]
struct RefereeFailure {
    name: String,
    seed: Option<u64>,
    kind: RefereeErrorKind,
    /// The last input that was sent to the referee.
    last_input: String,
    /// Names of the bots in the match, in seat order.
    bot_names: Vec<String>,
    /// `None` unless the failure occurred in a scheduled match.
    match_key: Option<MatchKey>,
    /// The bots' answers that the referee had received, in order.
    answers: Vec<RecordedAnswer>,
}

#[derive(Debug)]
pub(super) enum RefereeErrorKind {
    CannotRun(String),
    /// The user specified an option that the referee does not support. The text is displayed after
    /// the referee's name.
    UnsupportedOption(String),
    /// The referee failed for the reason in `explanation`.
    Failed {
        explanation: String,
    },
    ProtocolViolation {
        message_number: usize,
        reason: String,
        message: String,
    },
    MissingMessage {
        message_number: usize,
        fault: RunVerdict,
    },
}

impl RefereeError {
    pub(super) fn new(
        name: &str,
        seed: Option<u64>,
        kind: RefereeErrorKind,
        last_input: &[u8],
    ) -> Self {
        let last_input = String::from_utf8_lossy(last_input).into_owned();
        Self(Box::new(RefereeFailure {
            name: name.to_owned(),
            seed,
            kind,
            last_input,
            bot_names: Vec::new(),
            match_key: None,
            answers: Vec::new(),
        }))
    }

    pub fn from_launch_failure(name: &str, reason: impl fmt::Display) -> Self {
        Self::new(
            name,
            None,
            RefereeErrorKind::CannotRun(reason.to_string()),
            b"",
        )
    }

    pub fn from_reported_failure(name: &str, seed: u64, explanation: String) -> Self {
        Self::new(
            name,
            Some(seed),
            RefereeErrorKind::Failed { explanation },
            b"",
        )
    }

    pub(super) fn with_answers(mut self, answers: Vec<RecordedAnswer>) -> Self {
        self.0.answers = answers;
        self
    }

    pub fn answers(&self) -> &[RecordedAnswer] {
        &self.0.answers
    }

    pub fn match_key(&self) -> Option<MatchKey> {
        self.0.match_key
    }

    /// Attaches the `key` of the scheduled match and its `bot_names`, in seat order.
    pub fn attach_match(&mut self, key: MatchKey, bot_names: impl Iterator<Item = String>) {
        self.0.bot_names = bot_names.collect();
        self.0.match_key = Some(key);
    }

    /// Returns the fault that prevented the referee from sending a message, if that is the cause.
    pub fn get_fault(&self) -> Option<&Fault> {
        match &self.0.kind {
            RefereeErrorKind::MissingMessage { fault, .. } => fault.fault(),
            _ => None,
        }
    }
}

impl fmt::Display for RefereeError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RefereeFailure {
            name,
            seed,
            kind,
            last_input,
            bot_names,
            ..
        } = &*self.0;
        write!(formatter, "the referee {name}")?;
        if let Some(seed) = seed {
            write!(formatter, ", on seed {seed},")?;
        }
        match kind {
            RefereeErrorKind::CannotRun(reason) => write!(formatter, " cannot run: {reason}")?,
            RefereeErrorKind::UnsupportedOption(reason) => write!(formatter, " {reason}")?,
            RefereeErrorKind::Failed { explanation } => {
                write!(formatter, " failed: {explanation}")?
            }
            RefereeErrorKind::ProtocolViolation {
                message_number,
                reason: complaint,
                message,
            } => {
                let message = format_excerpt(message);
                write!(
                    formatter,
                    " broke the protocol in its message {message_number}: {complaint}\n  it sent: {message}"
                )?;
            }
            RefereeErrorKind::MissingMessage {
                message_number,
                fault,
            } => {
                let is_greeting = *message_number == 1 && last_input.is_empty();
                let description = match fault.fault() {
                    // The referee has received no input yet, so the message must not report unread
                    // input.
                    Some(Fault::Timeout(timeout) | Fault::NoNewline { timeout, .. })
                        if is_greeting =>
                    {
                        format!(
                            "no whole line came within {}, and a referee speaks first",
                            humantime::format_duration(timeout.limit)
                        )
                    }
                    Some(fault) => fault.to_string(),
                    None => fault.detail.clone(),
                };
                write!(
                    formatter,
                    " failed to send its message {message_number} ({}): {description}",
                    fault.verdict
                )?;
                if fault.verdict == Verdict::TIMEOUT {
                    write!(formatter, "; end each message with a newline, and flush")?;
                }
            }
        }
        if !last_input.is_empty() {
            write!(
                formatter,
                "\n  it had been sent: {}",
                format_excerpt(last_input)
            )?;
        }
        if !bot_names.is_empty() {
            let mut seat_labels = (1..)
                .zip(bot_names)
                .map(|(seat, bot_name)| format!("{bot_name} in seat {seat}"));
            write!(formatter, "\n  the match had: {}", seat_labels.join(", "))?;
        }
        Ok(())
    }
}

/// Formats `line` for an error message. A JSON object of up to 300 bytes is shown verbatim; other
/// text is quoted.
fn format_excerpt(line: &str) -> String {
    let line = line.trim_end();
    if line.starts_with('{') && line.len() <= 300 {
        line.to_owned()
    } else {
        quote_text(line)
    }
}
