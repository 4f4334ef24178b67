//! One run: its verdict, its resource usage and its transcript.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{BotTags, RunVerdict};

/// The lifetime of a bot's process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// A new process for each reply.
    PerMove,
    /// One process for the run.
    Persistent,
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::PerMove => "per-move",
            Self::Persistent => "persistent",
        }
    }
}

/// The result of one bot on one course from one seat.
#[derive(Clone, Debug)]
pub struct Run {
    pub run_verdict: RunVerdict,
    pub move_count: u32,
    pub par: Option<u32>,
    /// The score that the referee assigned; `None` in a built-in game.
    pub score: Option<f64>,
    pub usage: ResourceUsage,
    /// The tags that the bot printed. Boxed, because most runs have no tags.
    pub tags: Option<Box<BotTags>>,
}

/// The time and the peak memory that a run used.
#[derive(Clone, Copy, Debug, Default)]
pub struct ResourceUsage {
    pub cpu_time: Duration,
    pub wall_time: Duration,
    pub peak_kib: u64,
    /// Time that counts against the limits: CPU time plus sleep time, excluding a persistent bot's
    /// startup and any wait for a CPU core.
    pub charged_time: Duration,
    /// Maximum charged time of a single move. The value is an estimate for fast moves.
    pub max_move_time: Option<Duration>,
}

/// The text of one reply. Most replies are short enough to be stored inline, without a heap
/// allocation.
pub type Reply = compact_str::CompactString;

/// The input and output of a run. It is stored separately from [`Run`], because standings do not
/// need it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript {
    /// The bot's replies, in turn order.
    pub replies: Vec<Reply>,
    /// The bot's other output, in turn order.
    pub log: Vec<LogEntry>,
    /// The exchanges of a refereed match, in turn order. Only the transcript of seat 1 contains
    /// them.
    pub exchanges: Vec<RefereeExchange>,
    /// The exact stdin and stdout bytes, if they cannot be reconstructed from `replies` and
    /// `exchanges`.
    pub raw_io: Option<RawIo>,
}

/// The exact bytes of a bot's stdin and stdout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawIo {
    /// The stdin bytes; `None` if the rules or the stored case can reproduce them.
    pub input: Option<Vec<u8>>,
    pub output: Vec<u8>,
    /// The turn boundaries, as offsets in `input` and `output`. A boundary is recorded whenever
    /// more input is sent after the bot has printed output.
    pub turn_offsets: Vec<(usize, usize)>,
    /// Number of stdout bytes after `output` that were discarded. The offsets in `turn_offsets`
    /// include these bytes.
    pub omitted_bytes: usize,
}

impl RawIo {
    pub fn get_turn_count(&self) -> usize {
        self.turn_offsets.len() + 1
    }

    pub fn get_total_output_bytes(&self) -> usize {
        self.output.len() + self.omitted_bytes
    }

    /// Returns the input of the 1-based `turn`, or `None` if `input` is not stored.
    pub fn get_turn_input(&self, turn: usize) -> Option<&[u8]> {
        let input = self.input.as_deref()?;
        Some(get_clamped_slice(
            input,
            self.get_turn_range(turn, input.len(), |offsets| offsets.0),
        ))
    }

    /// Returns the retained output of the 1-based `turn`, and the number of bytes that were omitted
    /// from it.
    pub fn get_turn_output(&self, turn: usize) -> (&[u8], usize) {
        let range = self.get_turn_range(turn, self.get_total_output_bytes(), |offsets| offsets.1);
        let retained = get_clamped_slice(&self.output, range.clone());
        (retained, range.len() - retained.len())
    }

    fn get_turn_range(
        &self,
        turn: usize,
        total_length: usize,
        select_offset: fn(&(usize, usize)) -> usize,
    ) -> Range<usize> {
        let get_end_offset = |turn: usize| match turn {
            0 => 0,
            _ => self
                .turn_offsets
                .get(turn - 1)
                .map_or(total_length, select_offset),
        };
        get_end_offset(turn - 1)..get_end_offset(turn)
    }
}

fn get_clamped_slice(bytes: &[u8], range: Range<usize>) -> &[u8] {
    bytes
        .get(range.start..range.end.min(bytes.len()))
        .unwrap_or_default()
}

/// Returns the text and the line terminator of each turn, for a bot that printed only its `replies`
/// in the canonical format. Stored runs without `raw_io` depend on this format, so it must never
/// change.
pub fn reconstruct_output(
    replies: &[Reply],
    turn_count: usize,
) -> impl Iterator<Item = (Cow<'_, str>, &'static str)> {
    let replies_per_turn = if turn_count == 1 {
        replies.len().max(1)
    } else {
        1
    };
    replies.chunks(replies_per_turn).map(|turn_replies| {
        let text = match turn_replies {
            [reply] => Cow::Borrowed(reply.as_str()),
            _ => Cow::Owned(turn_replies.join(" ")),
        };
        let is_terminated = text.is_empty() || text.ends_with('\n');
        (text, if is_terminated { "" } else { "\n" })
    })
}

/// Output of a bot, other than its reply, from one stream in one turn.
#[derive(Clone, Debug, PartialEq)]
pub struct LogEntry {
    /// 1-based turn number, counting only this bot's turns.
    pub turn: u32,
    pub stream: LogStream,
    pub text: String,
}

/// The stream from which a [`LogEntry`] was captured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogStream {
    Stdout,
    Stderr,
    /// Marks the output that was omitted between the head and the tail of the log. The gap extends
    /// from this entry's turn to the turn of the next entry.
    Gap,
}

/// One message from a referee, and the bot's reply to it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RefereeExchange {
    pub frame: Option<String>,
    /// The seat that received the request; `None` for a message without a request, such as the
    /// first and the last.
    pub seat: Option<super::Seat>,
    pub input: String,
    /// The bot's reply. If `seat` is set, `None` means that the bot failed.
    pub reply: Option<String>,
}
