//! Describes the reply that the rules expect from a bot, and the reply that they receive.

use std::time::Duration;

/// Determines which lines of a bot's stdout belong to its reply.
#[derive(Clone, Copy)]
pub enum ReplyFormat {
    /// Only a line that the predicate accepts as a move. Other lines are logged as extra stdout.
    Move(fn(&[u8]) -> bool),
    /// Every line, whatever its content.
    Any,
}

/// Determines where a reply ends. The lines of a reply are joined with newlines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReplyLength<'a> {
    /// A persistent bot's next line, or a per-move bot's whole output.
    #[default]
    Default,
    Lines(usize),
    /// All lines up to and including the first that starts with this prefix.
    Until(&'a str),
}

/// A bot's reply to one request, with the time charged for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimedReply<'a> {
    pub text: &'a str,
    /// The time charged for this reply. Measurement uncertainty is resolved in the bot's favor.
    pub charged_time: Duration,
}
