//! Serializes a replay to JSON that matches the `Replay` type in `viewer.js`.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::analysis::{Replay, ReplayedRun};
use crate::game::{Board, Course};
use crate::model::{LogEntry, LogStream, format_thousands};
use crate::report::labels::format_run_verdict;
use crate::report::terminal::replay::{
    format_match_outcome, get_stream_name, has_crashed, split_reply_lines, tester,
};
use crate::report::text::{format_excerpt, sanitize_lines, sanitize_text};

/// Minimum number of bytes kept from the end of a run's log, even if the log budget is exhausted.
const MIN_LOG_BYTES: usize = 2000;
/// Range to which the byte budget of an embedded tester run is clamped. A run that exceeds the
/// budget keeps only `TESTER_TURNS_PER_END` turns at each end.
const TESTER_RUN_BYTES: RangeInclusive<usize> = 32 << 10..=256 << 10;
const TESTER_TURNS_PER_END: usize = 20;
/// Maximum number of lines in each input, output or log entry of a tester turn.
const MAX_TESTER_LINES: usize = 5000;
/// Maximum number of lines in each referee input or frame of an embedded replay.
const MAX_REFEREE_LINES: usize = 200;

/// A range of moves whose log text is omitted, as `(first move, last move, notice)`.
type OmittedLogRange = (usize, usize, String);

/// Serializes replays and deducts the size of their logs from a byte budget.
pub struct ReplaySerializer {
    /// Remaining byte budget for logs. `None` means unlimited.
    pub remaining_log_bytes: Option<usize>,
}

impl ReplaySerializer {
    pub fn serialize_replay(&mut self, title: &str, replay: &Replay) -> Value {
        let course = replay.course.as_deref();
        let board = course.map(Course::build_board);
        let runs = replay.runs.iter();
        let (runners, exchanges): (Value, Value) = if replay.has_tester {
            let runners = runs.map(serialize_run_header).collect();
            (runners, self.serialize_tester_turns(&replay.runs[0]))
        } else {
            let runners = runs.map(|replayed_run| self.serialize_run(replayed_run, board.as_ref()));
            (runners.collect(), self.serialize_exchanges(replay))
        };
        let course = course.zip(board).map(|(course, board)| {
            let best_path = course.find_optimal_path(replay.runs[0].seat);
            json!({
                "rows": board.rows,
                "barrier": board.barrier_symbol,
                "scrolls": board.is_scrolling,
                "sight": board.view_radius,
                "best": best_path.iter().map(|pose| (pose.row, pose.column)).collect_vec(),
            })
        });
        json!({
            "title": title,
            "outcome": format_match_outcome(replay),
            "course": course,
            "runners": runners,
            "exchanges": exchanges,
        })
    }

    fn serialize_run(&mut self, replayed_run: &ReplayedRun, board: Option<&Board>) -> Value {
        // A racetrack's only input is the road, which the board already displays.
        let shows_input = board.is_none_or(|board| !board.is_scrolling);
        // A maze run has few distinct turns, so each distinct turn is serialized once and `steps`
        // holds indices into them.
        let mut distinct_turns = HashMap::new();
        let mut steps = Vec::new();
        for step in 0..replayed_run.count_steps() {
            let input = replayed_run.inputs.get(step).filter(|_| shows_input);
            let displacement = replayed_run.path.get(step..=step + 1).map(|endpoints| {
                let (from, to) = (&endpoints[0], &endpoints[1]);
                (to.row - from.row, to.column - from.column, to.symbol)
            });
            let next_index = distinct_turns.len();
            let turn_key = (input, replayed_run.replies.get(step), displacement);
            steps.push(*distinct_turns.entry(turn_key).or_insert(next_index));
        }
        let (log_by_move, truncated_range) = self.serialize_log(replayed_run);
        let distinct_turns = distinct_turns
            .into_iter()
            .sorted_by_key(|&(_, turn_index)| turn_index);
        let distinct_turns = distinct_turns.map(|((input, reply, displacement), _)| {
            let reply = reply.map(|text| split_reply_lines(text).join("\n"));
            json!([
                input.map(|text| self.format_referee_text(text)),
                reply,
                displacement
            ])
        });

        let mut runner = serialize_run_header(replayed_run);
        runner["crashed"] = json!(board.is_some_and(|board| has_crashed(board, replayed_run)));
        runner["start"] =
            json!((replayed_run.path.first()).map(|pose| (pose.row, pose.column, pose.symbol)));
        runner["kinds"] = distinct_turns.collect();
        runner["steps"] = json!(steps);
        runner["printed"] = json!(log_by_move);
        runner["gaps"] = json!(
            list_unstored_ranges(replayed_run)
                .into_iter()
                .chain(truncated_range)
                .collect_vec()
        );
        runner
    }

    /// Returns the log text keyed by 1-based move number, and the range of omitted moves, if any.
    /// If the log exceeds the budget, only the end of the log is kept.
    fn serialize_log(
        &mut self,
        replayed_run: &ReplayedRun,
    ) -> (BTreeMap<usize, String>, Option<OmittedLogRange>) {
        let byte_limit = self
            .remaining_log_bytes
            .map_or(usize::MAX, |bytes| bytes.max(MIN_LOG_BYTES));
        let mut remaining_bytes = byte_limit;
        let mut by_move = BTreeMap::<usize, String>::new();
        let mut truncated_range = None;
        let entries = replayed_run
            .log
            .iter()
            .filter(|entry| entry.stream != LogStream::Gap);
        for entry in entries.rev() {
            let (move_number, text) = (
                get_move_number(entry, replayed_run),
                sanitize_multiline_text(&entry.text),
            );
            let retained_text =
                &text[text.ceil_char_boundary(text.len().saturating_sub(remaining_bytes))..];
            let labelled = format!("{}:\n{retained_text}", get_stream_name(entry.stream));
            remaining_bytes = remaining_bytes.saturating_sub(labelled.len());
            if !retained_text.is_empty() {
                by_move
                    .entry(move_number)
                    .or_default()
                    .insert_str(0, &labelled);
            }
            if retained_text.len() < text.len() {
                let notice = format!(
                    "[the page size limit allows only the end of the log, from move {move_number} on]"
                );
                truncated_range = Some((
                    get_move_number(&replayed_run.log[0], replayed_run),
                    move_number,
                    notice,
                ));
                break;
            }
        }
        self.consume_log_bytes(byte_limit - remaining_bytes);
        (by_move, truncated_range)
    }

    /// Serializes each exchange as `[frame, seat, label]`. Each request to any seat counts as one
    /// turn.
    fn serialize_exchanges(&self, replay: &Replay) -> Value {
        let all_exchanges = &replay.exchanges;
        let turn_count = all_exchanges
            .iter()
            .filter(|request| request.seat.is_some())
            .count();
        let mut turn = 0;
        let mut serialized = Vec::new();
        for exchange in all_exchanges {
            turn += usize::from(exchange.seat.is_some());
            let label = match exchange.seat {
                None if turn == turn_count => "End".into(),
                None if turn == 0 => "Start".into(),
                _ => format_turn_label(turn, turn_count),
            };
            let frame = (exchange.frame.as_deref()).map(|frame| self.format_referee_text(frame));
            serialized.push(json!([frame, exchange.seat, label]));
        }
        serialized.into()
    }

    fn format_referee_text(&self, text: &str) -> String {
        match self.remaining_log_bytes {
            Some(_) => format_excerpt(text, 0, MAX_REFEREE_LINES),
            None => sanitize_multiline_text(text),
        }
    }

    /// Serializes each turn of `replayed_run` as one text frame, truncated to the byte budget.
    fn serialize_tester_turns(&mut self, replayed_run: &ReplayedRun) -> Value {
        let turn_count = replayed_run.count_steps();
        let max_bytes = self.remaining_log_bytes.map_or(usize::MAX, |max_bytes| {
            max_bytes.clamp(*TESTER_RUN_BYTES.start(), *TESTER_RUN_BYTES.end())
        });
        let mut frames = tester::format_run_outline(replayed_run, turn_count, MAX_TESTER_LINES);
        for max_lines in [200, 60, 20, 7, 3] {
            if count_bytes(&frames) > max_bytes {
                frames = tester::format_run_outline(replayed_run, TESTER_TURNS_PER_END, max_lines);
            }
        }
        self.consume_log_bytes(count_bytes(&frames));
        let omitted_count = turn_count.saturating_sub(frames.len());
        let labelled = frames.iter().zip(1..).map(|(frame, frame_number)| {
            let label = match frame_number {
                _ if omitted_count == 0 || frame_number <= TESTER_TURNS_PER_END => {
                    format_turn_label(frame_number, turn_count)
                }
                _ if frame_number == TESTER_TURNS_PER_END + 1 => "Left out".into(),
                _ => format_turn_label(frame_number + omitted_count, turn_count),
            };
            json!([frame, null, label])
        });
        labelled.collect()
    }

    fn consume_log_bytes(&mut self, bytes: usize) {
        self.remaining_log_bytes = self
            .remaining_log_bytes
            .map(|remaining_bytes| remaining_bytes.saturating_sub(bytes));
    }
}

fn count_bytes(frames: &[String]) -> usize {
    frames.iter().map(String::len).sum()
}

/// Returns the move ranges whose log text is not stored in the results file. Each range extends to
/// the next log entry.
fn list_unstored_ranges(replayed_run: &ReplayedRun) -> Vec<OmittedLogRange> {
    let pairs = replayed_run.log.iter().tuple_windows();
    let gaps = pairs.filter(|(entry, _)| entry.stream == LogStream::Gap);
    gaps.map(|(gap, next)| {
        let first = get_move_number(gap, replayed_run);
        let last = get_move_number(next, replayed_run)
            .saturating_sub(1)
            .max(first);
        (first, last, sanitize_text(&gap.text))
    })
    .collect()
}

/// Serializes the name, seat and verdict of `replayed_run`, with no moves and no log.
fn serialize_run_header(replayed_run: &ReplayedRun) -> Value {
    json!({
        "name": sanitize_text(&replayed_run.name),
        "seat": replayed_run.seat,
        "ending": format_run_verdict(&replayed_run.run),
        "crashed": false,
        "start": null,
        "kinds": [],
        "steps": [],
        "printed": {},
        "gaps": [],
    })
}

fn format_turn_label(turn: usize, turn_count: usize) -> String {
    format!(
        "Turn {} of {}",
        format_thousands(turn as u64),
        format_thousands(turn_count as u64)
    )
}

/// Returns the move number at which `entry` is displayed. If the run has a single input, this is
/// the last move.
fn get_move_number(entry: &LogEntry, replayed_run: &ReplayedRun) -> usize {
    if replayed_run.inputs.len() == 1 {
        replayed_run.count_steps()
    } else {
        (entry.turn as usize).min(replayed_run.count_steps())
    }
}

fn sanitize_multiline_text(text: &str) -> String {
    sanitize_lines(text).map(|line| line + "\n").collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{RawIo, Transcript};
    use crate::testing::create_scored_match;

    #[test]
    fn long_tester_run_is_truncated_to_size_limit() {
        let output = format!("{}\n", "7 ".repeat(250))
            .repeat(10_000)
            .into_bytes();
        for turn_count in [0, 5000] {
            let transcript = Transcript {
                raw_io: Some(RawIo {
                    output: output.clone(),
                    turn_offsets: (1..=turn_count).map(|turn| (0, turn * 1000)).collect(),
                    ..RawIo::default()
                }),
                ..Transcript::default()
            };
            let run = create_scored_match(0, 1, &[(0, 1234.0)]).runs.remove(0);
            let (replayed_run, exchanges) =
                ReplayedRun::from_tester_run("a", run, transcript, Some(b"9 9"));
            let replay = Replay {
                seed: 0,
                course: None,
                runs: vec![replayed_run],
                exchanges,
                winner_indices: vec![0],
                has_tester: true,
                case_bytes: None,
                is_output_rebuilt: false,
            };
            let mut serializer = ReplaySerializer {
                remaining_log_bytes: Some(0),
            };
            let data = serializer.serialize_replay("a case", &replay).to_string();
            let notice = if turn_count == 0 {
                "more lines]"
            } else {
                "left out"
            };
            assert!(data.len() < 2 * TESTER_RUN_BYTES.start(), "{}", data.len());
            assert!(data.contains(notice) && data.contains("234"), "{data}");
        }
    }
}
