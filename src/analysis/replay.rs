//! The data needed to display a run or a match move by move.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;

use crate::game::{BotPosition, Course};
use crate::model::{
    LogEntry, LogStream, RawIo, RefereeExchange, Reply, Run, Seat, Transcript, reconstruct_output,
};
use crate::rules::Trace;

/// A stored run together with the runs that it is compared with.
pub struct Replay {
    pub seed: u64,
    /// `None` in a refereed game, which uses `exchanges` instead.
    pub course: Option<Arc<dyn Course>>,
    /// The selected bot's run, then that of its best opponent, then any other runs of the match.
    pub runs: Vec<ReplayedRun>,
    pub exchanges: Vec<RefereeExchange>,
    /// The indices in `runs` of the runs that no other run beat.
    pub winner_indices: Vec<usize>,
    /// Whether a tester judged the run. Such a replay has no frames, and may be very long.
    pub has_tester: bool,
    /// The contents of the tester's case file, if the tester uses case files.
    pub case_bytes: Option<Vec<u8>>,
    /// Whether the first run was stored by version 0.1.0, which stored parsed replies instead of
    /// raw stdout bytes.
    pub is_output_rebuilt: bool,
}

impl Replay {
    /// Returns the index in `exchanges` of the first run's request number `turn` (1-based).
    pub fn find_exchange_index(&self, turn: usize) -> Option<usize> {
        let seat = Some(self.runs[0].seat);
        let mut request_indices = self
            .exchanges
            .iter()
            .positions(|exchange| exchange.seat == seat);
        request_indices.nth(turn - 1)
    }
}

/// One bot's run in a [`Replay`], with its inputs, replies and log.
pub struct ReplayedRun {
    pub name: String,
    pub seat: Seat,
    pub run: Run,
    /// The input sent to the bot with each request.
    pub inputs: Vec<String>,
    pub replies: Vec<Reply>,
    pub log: Vec<LogEntry>,
    /// The start pose, followed by the pose after each move. Empty in a refereed game.
    pub path: Vec<BotPosition>,
    raw_io: Option<RawIo>,
}

impl ReplayedRun {
    pub fn new(name: &str, seat: Seat, run: Run, transcript: Transcript, trace: Trace) -> Self {
        Self {
            name: name.to_owned(),
            seat,
            run,
            inputs: trace.inputs,
            replies: transcript.replies,
            log: transcript.log,
            path: trace.path,
            raw_io: transcript.raw_io,
        }
    }

    /// Builds the replay of a tester's run, with an input, a reply and an exchange for each turn of
    /// the raw I/O. The last turn has no reply if the bot printed nothing in that turn.
    pub fn from_tester_run(
        name: &str,
        run: Run,
        mut transcript: Transcript,
        case_bytes: Option<&[u8]>,
    ) -> (Self, Vec<RefereeExchange>) {
        let raw_io = transcript.raw_io.get_or_insert_default();
        if raw_io.input.is_none() {
            raw_io.input = Some(case_bytes.unwrap_or_default().to_vec());
        }
        let turn_count = raw_io.get_turn_count();
        let mut exchanges = Vec::new();
        for turn in 1..=turn_count {
            let input = String::from_utf8_lossy(raw_io.get_turn_input(turn).unwrap_or_default());
            let output = String::from_utf8_lossy(raw_io.get_turn_output(turn).0);
            exchanges.push(RefereeExchange {
                frame: None,
                seat: Some(1),
                input: input.into_owned(),
                reply: (turn < turn_count || !output.is_empty()).then(|| output.into_owned()),
            });
        }
        let replies = exchanges
            .iter()
            .filter_map(|exchange| exchange.reply.as_deref());
        transcript.replies = replies.map(Reply::new).collect();
        for entry in &mut transcript.log {
            entry.turn = entry.turn.clamp(1, turn_count as u32);
        }
        let trace = Trace {
            inputs: exchanges
                .iter()
                .map(|exchange| exchange.input.clone())
                .collect(),
            path: Vec::new(),
        };
        (Self::new(name, 1, run, transcript, trace), exchanges)
    }

    /// Returns the bytes sent to the bot in `turn` (1-based), or in all turns if `turn` is `None`.
    pub fn get_stdin(&self, turn: Option<usize>) -> Cow<'_, [u8]> {
        let stored_input = self.raw_io.as_ref().and_then(|raw_io| match turn {
            Some(turn) => raw_io.get_turn_input(turn),
            None => raw_io.input.as_deref(),
        });
        match (stored_input, turn) {
            (Some(bytes), _) => bytes.into(),
            (None, Some(turn)) => self.inputs[turn - 1].as_bytes().into(),
            (None, None) => self.inputs.concat().into_bytes().into(),
        }
    }

    /// Returns the bot's stdout in `turn` (1-based), or in all turns if `turn` is `None`, and the
    /// number of bytes that were printed but not stored.
    pub fn get_stdout(&self, turn: Option<usize>) -> (Cow<'_, [u8]>, usize) {
        if let Some(raw_io) = &self.raw_io {
            let (bytes, omitted_byte_count) = match turn {
                Some(turn) => raw_io.get_turn_output(turn),
                None => (&raw_io.output[..], raw_io.omitted_bytes),
            };
            return (bytes.into(), omitted_byte_count);
        }
        let mut bytes = Vec::new();
        for ((text, terminator), turn_number) in
            reconstruct_output(&self.replies, self.inputs.len()).zip(1..)
        {
            if turn.is_none_or(|turn| turn == turn_number) {
                bytes.extend(text.bytes().chain(terminator.bytes()));
            }
        }
        (bytes.into(), 0)
    }

    /// Returns the bot's stderr in `turn` (1-based), or in all turns if `turn` is `None`, with a
    /// notice at each gap in the stored log.
    pub fn get_stderr(&self, turn: Option<usize>) -> String {
        let entries = match turn {
            Some(turn) => self.get_log_entries(turn).collect_vec(),
            None => self.log.iter().collect(),
        };
        let mut stderr = String::new();
        for entry in entries {
            match entry.stream {
                LogStream::Stdout => {}
                LogStream::Stderr => stderr += &entry.text,
                LogStream::Gap => stderr.extend([&entry.text, "\n"]),
            }
        }
        stderr
    }

    /// Returns the number of moves, plus one if the run ended on a failed request.
    pub fn count_steps(&self) -> usize {
        self.inputs.len().max(self.replies.len())
    }

    /// Returns the log entries of `turn` (1-based): the bot's output other than its reply. If those
    /// entries were not stored, returns the gap notice, which may cover several turns.
    pub fn get_log_entries(&self, turn: usize) -> impl Iterator<Item = &LogEntry> {
        let log = &self.log;
        let start_index = log.partition_point(|entry| (entry.turn as usize) < turn);
        let end_index = log.partition_point(|entry| entry.turn as usize <= turn);
        let is_in_gap = start_index == end_index
            && start_index > 0
            && log[start_index - 1].stream == LogStream::Gap;
        log[start_index - usize::from(is_in_gap)..end_index].iter()
    }
}
