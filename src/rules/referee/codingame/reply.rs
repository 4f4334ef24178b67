//! Splits a bot's output into replies in the same way as the SDK's game runner.

use std::collections::VecDeque;

use super::wire;
use crate::model::{RunVerdict, Verdict, format_thousands};

/// Maximum size of one reply, including its line terminators.
const MAX_REPLY_BYTES: usize = 10_000;
/// Additional characters that the referee's reader treats as line terminators. If they were
/// forwarded, a bot could inject protocol messages.
const UNICODE_LINE_SEPARATORS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// A queue of the lines that one bot has printed and that have not been forwarded to the referee.
#[derive(Clone, Default)]
pub struct UnreadLines(VecDeque<String>);

impl UnreadLines {
    /// Returns how many more lines the bot must print to complete a reply of `expected_count`
    /// lines.
    pub fn count_missing_lines(&self, expected_count: usize) -> usize {
        expected_count.saturating_sub(self.0.len())
    }

    /// Appends the lines of `text`. A carriage return also terminates a line, so this may add more
    /// lines than were requested.
    pub fn add_lines(&mut self, text: &str) {
        let lines = wire::split_lines(text);
        self.0
            .extend(lines.map(|line| line.replace(UNICODE_LINE_SEPARATORS, " ")));
    }

    pub fn take_lines(&mut self, expected_count: usize) -> Result<Vec<String>, RunVerdict> {
        let lines: Vec<_> = self.0.drain(..expected_count.min(self.0.len())).collect();
        let byte_count: usize = lines.iter().map(|line| line.len() + 1).sum();
        if byte_count > MAX_REPLY_BYTES {
            let detail = format!(
                "a reply took {} bytes, and CodinGame reads at most {}",
                format_thousands(byte_count),
                format_thousands(MAX_REPLY_BYTES)
            );
            return Err(RunVerdict::new(Verdict::OVER_LIMIT, detail));
        }
        Ok(lines)
    }
}
