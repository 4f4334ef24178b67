//! Renders a replay as plain text.

use std::collections::HashMap;
use std::io::{self, Write};

use itertools::Itertools;

use super::{
    format_bot_label, format_match_outcome, format_replay_title, get_stream_name, has_crashed,
    split_reply_lines, tester,
};
use crate::analysis::{Replay, ReplayedRun};
use crate::event::{Event, Objective};
use crate::game::{Board, Course};
use crate::model::format_count;
use crate::report::labels::{format_name, format_run_verdict};
use crate::report::terminal::summary::LOWER_IS_BETTER;
use crate::report::text::{format_excerpt, sanitize_text};

/// Maximum number of board columns to print. A wider road is clipped to a viewport that follows the
/// road.
const MAX_BOARD_WIDTH: i32 = 72;

/// Writes the state of `replay` after `move_number`, or the final state if `move_number` is `None`.
pub fn write_replay(
    out: &mut dyn Write,
    event: &Event,
    replay: &Replay,
    move_number: Option<usize>,
) -> io::Result<()> {
    writeln!(
        out,
        "{}{}",
        format_replay_title(event, replay),
        format_match_outcome(replay)
            .map(|outcome| format!(": {outcome}"))
            .unwrap_or_default()
    )?;
    if event.game.objective == Objective::Min {
        writeln!(out, "{LOWER_IS_BETTER}")?;
    }
    match replay.course.as_deref() {
        Some(course) if !course.build_board().is_scrolling => {
            write!(out, "\n{}", course.to_text())?
        }
        Some(_) => {}
        None if replay.has_tester => {}
        None => write_exchanges(out, replay, move_number)?,
    }
    for replayed_run in &replay.runs {
        let par = replayed_run
            .run
            .par
            .map(|par| format!(", par {par}"))
            .unwrap_or_default();
        writeln!(
            out,
            "\n{}, seat {}, {}{par}",
            format_name(&replayed_run.name),
            replayed_run.seat,
            format_count(
                replayed_run.run.move_count,
                if replay.has_tester { "turn" } else { "move" }
            )
        )?;
        writeln!(out, "{}", format_run_verdict(&replayed_run.run))?;
        if let Some(course) = replay.course.as_deref() {
            write_path(out, course, replayed_run, move_number)?;
        }
        let text = match move_number.map(|move_number| move_number.min(replayed_run.count_steps()))
        {
            Some(move_number) if replay.has_tester => {
                tester::format_tester_turn(replayed_run, move_number, 40)
            }
            None if replay.has_tester => tester::format_run_outline(replayed_run, 2, 12).concat(),
            Some(move_number)
                if replayed_run.inputs.len() == 1 && replayed_run.replies.len() > 1 =>
            {
                format!(
                    "move {move_number}: {}\n",
                    sanitize_text(&replayed_run.replies[move_number - 1])
                )
            }
            Some(move_number) => format_turn(replayed_run, move_number, usize::MAX),
            None => format_last_turn(replayed_run),
        };
        write!(out, "{text}")?;
    }
    Ok(())
}

fn write_path(
    out: &mut dyn Write,
    course: &dyn Course,
    replayed_run: &ReplayedRun,
    move_number: Option<usize>,
) -> io::Result<()> {
    let board = course.build_board();
    let full_path_length = replayed_run.path.len();
    let path = &replayed_run.path[..move_number.map_or(full_path_length, |move_number| {
        full_path_length.min(move_number + 1)
    })];
    let mut overlay: HashMap<(i32, i32), char> = HashMap::new();
    if board.is_scrolling {
        writeln!(
            out,
            "(@ is where it landed, * where a perfect drive does, and X a crash)"
        )?;
        overlay.extend(
            course
                .find_optimal_path(replayed_run.seat)
                .iter()
                .map(|pose| ((pose.row, pose.column), '*')),
        );
    }
    overlay.extend(
        path.iter()
            .map(|pose| ((pose.row, pose.column), pose.symbol)),
    );
    if let Some(last_pose) = path.last() {
        if path.len() == full_path_length && has_crashed(&board, replayed_run) {
            overlay.insert((last_pose.row, last_pose.column), 'X');
        } else if !board.is_scrolling
            && board
                .get_symbol(last_pose.row, last_pose.column)
                .is_some_and(char::is_alphabetic)
        {
            // Remove the bot's marker so that the door remains visible.
            overlay.remove(&(last_pose.row, last_pose.column));
        }
    }
    let max_row = path.iter().map(|pose| pose.row).max().unwrap_or(0);
    let rows = 0..board.rows.len() as i32;
    let rows = if board.is_scrolling {
        rows.take_while(|&row| row <= max_row + 8)
            .collect_vec()
            .into_iter()
            .rev()
            .collect()
    } else {
        rows.collect_vec()
    };
    let column_range = compute_column_range(&board);
    for row in rows {
        let first_column = if column_range.len() as i32 <= MAX_BOARD_WIDTH {
            column_range.start
        } else {
            board.rows[row as usize].0 - MAX_BOARD_WIDTH / 2
        };
        let get_symbol = |column| {
            overlay
                .get(&(row, column))
                .copied()
                .or(board.get_symbol(row, column))
                .unwrap_or(' ')
        };
        let line: String = (first_column..)
            .take(column_range.len().min(MAX_BOARD_WIDTH as usize))
            .map(get_symbol)
            .collect();
        writeln!(
            out,
            "{line}{}",
            if board.is_scrolling && (row % 10 == 0 || row == max_row) {
                format!(" {row}")
            } else {
                String::new()
            }
        )?;
    }
    Ok(())
}

/// Returns the column range of `board`, including a margin on each side of a road.
fn compute_column_range(board: &Board) -> std::ops::Range<i32> {
    let margin = if board.is_scrolling { 6 } else { 0 };
    let start = board
        .rows
        .iter()
        .map(|(first_column, _)| *first_column)
        .min()
        .unwrap_or(0);
    let end = board
        .rows
        .iter()
        .map(|(first_column, cells)| first_column + cells.len() as i32)
        .max()
        .unwrap_or(0);
    start - margin..end + margin
}

fn write_exchanges(
    out: &mut dyn Write,
    replay: &Replay,
    move_number: Option<usize>,
) -> io::Result<()> {
    let last_index = move_number.and_then(|move_number| replay.find_exchange_index(move_number));
    for exchange in
        &replay.exchanges[..last_index.map_or(replay.exchanges.len(), |last_index| last_index + 1)]
    {
        if let Some(frame) = &exchange.frame {
            write!(out, "\n{}", format_excerpt(frame, 0, usize::MAX))?;
        }
        if let Some(replayed_run) = replay
            .runs
            .iter()
            .find(|replayed_run| Some(replayed_run.seat) == exchange.seat)
        {
            let reply = exchange.reply.as_deref().map_or_else(
                || format!("nothing ({})", replayed_run.run.run_verdict.verdict),
                |reply| split_reply_lines(reply).join("\n    "),
            );
            writeln!(
                out,
                "{} is sent: {}",
                format_bot_label(replay, replayed_run),
                sanitize_text(exchange.input.trim_end())
            )?;
            writeln!(
                out,
                "{} replies: {reply}",
                format_bot_label(replay, replayed_run)
            )?;
        }
    }
    Ok(())
}

/// Formats the last input sent to the bot, with the bot's reply and log output on stdout and
/// stderr.
pub fn format_last_turn(replayed_run: &ReplayedRun) -> String {
    format_turn(replayed_run, replayed_run.inputs.len(), 24)
}

fn format_turn(replayed_run: &ReplayedRun, turn: usize, max_log_lines: usize) -> String {
    let is_single_turn = replayed_run.inputs.len() == 1;
    let Some(input) = replayed_run.inputs.get(turn.wrapping_sub(1)) else {
        return String::new();
    };
    let mut text = format!(
        "sent{}:\n{}",
        if is_single_turn {
            String::new()
        } else {
            format!(" for move {turn}")
        },
        format_excerpt(input, 4, 12)
    );
    let reply = if is_single_turn {
        replayed_run.replies.join(" ")
    } else {
        replayed_run
            .replies
            .get(turn - 1)
            .map(ToString::to_string)
            .unwrap_or_default()
    };
    if !reply.is_empty() {
        text += &format!(
            "{}:\n{}",
            if is_single_turn && replayed_run.replies.len() > 1 {
                "moves"
            } else {
                "reply"
            },
            format_excerpt(&reply, 4, 12)
        );
    } else if replayed_run.replies.len() >= turn {
        text += "an empty reply\n";
    } else if replayed_run.get_log_entries(turn).next().is_none() {
        text += "nothing came back, on stdout or on stderr\n";
    }
    for entry in replayed_run.get_log_entries(turn) {
        text += &format!(
            "{}:\n{}",
            get_stream_name(entry.stream),
            format_excerpt(&entry.text, 4, max_log_lines)
        );
    }
    text
}
