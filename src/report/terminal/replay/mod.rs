//! Displays a replay in the terminal: interactively on a TTY, or as plain text if the output is
//! piped.
//!
//! The entry points are `play_replay` and `write_replay`, which both take a `Replay`. In
//! interactive playback, key presses update a `PlaybackState`, and a `ReplayScreen` draws that state with
//! a `BoardWidget` and one panel per bot. This file holds the formatting functions that both modes
//! and the HTML pages share.

mod log;
mod map;
pub mod plain_text;
mod playback;
mod screen;
pub mod tester;
#[cfg(test)]
mod tests;

use itertools::Itertools;

pub use self::playback::play_replay;

use crate::analysis::{Replay, ReplayedRun};
use crate::event::Event;
use crate::model::LogStream;
use crate::report::labels::format_name;
use crate::report::text::{sanitize_lines, sanitize_text};

pub fn format_replay_title(event: &Event, replay: &Replay) -> String {
    let course_details = replay
        .course
        .as_ref()
        .map(|course| format!(" ({}, {})", course.get_style(), course.get_size_category()));
    let file = event
        .courses
        .get_file_path(replay.seed)
        .filter(|_| replay.has_tester);
    let course_details = course_details.or(file.map(|file| format!(" ({})", sanitize_text(file))));
    format!(
        "{}, seed {}{}",
        format_name(&event.game.name),
        replay.seed,
        course_details.unwrap_or_default()
    )
}

pub fn format_match_outcome(replay: &Replay) -> Option<String> {
    let mut winners = replay
        .winner_indices
        .iter()
        .map(|&run_index| format_bot_label(replay, &replay.runs[run_index]));
    Some(match winners.len() {
        _ if replay.runs.len() == 1 => return None,
        1 => format!("{} wins", winners.join("")),
        winner_count if winner_count == replay.runs.len() => "a draw".into(),
        2 => format!("{} share first place", winners.join(" and ")),
        _ => {
            let seats = replay
                .winner_indices
                .iter()
                .map(|&run_index| replay.runs[run_index].seat);
            format!("seats {} share first place", seats.sorted().join(", "))
        }
    })
}

/// Formats the bot's name, adding the seat if the match has several instances of the bot.
fn format_bot_label(replay: &Replay, replayed_run: &ReplayedRun) -> String {
    let same_name_runs = replay
        .runs
        .iter()
        .filter(|other| other.name == replayed_run.name);
    match same_name_runs.count() {
        1 => format_name(&replayed_run.name),
        _ => format!(
            "{} (seat {})",
            format_name(&replayed_run.name),
            replayed_run.seat
        ),
    }
}

/// Returns the sanitized lines of `reply`, or "(empty)" for an empty reply. An empty reply is valid
/// when the request expects zero lines.
pub fn split_reply_lines(reply: &str) -> Vec<String> {
    match reply.trim_end() {
        "" => vec!["(empty)".into()],
        reply => sanitize_lines(reply).collect(),
    }
}

/// Returns whether the last move ended in a wall or off the road.
pub fn has_crashed(board: &crate::game::Board, replayed_run: &ReplayedRun) -> bool {
    let is_on_barrier = |pose: &crate::game::BotPosition| {
        board
            .get_symbol(pose.row, pose.column)
            .map_or(pose.row < 0, |symbol| symbol == board.barrier_symbol)
    };
    replayed_run.path.last().is_some_and(is_on_barrier)
}

pub fn get_stream_name(stream: LogStream) -> &'static str {
    match stream {
        LogStream::Stdout => "stdout",
        LogStream::Stderr => "stderr",
        LogStream::Gap => "log",
    }
}
