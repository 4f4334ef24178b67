//! Formats a tester run as text, one turn at a time. A run may have thousands of turns, and a turn
//! may have megabytes of text.

use itertools::Itertools;

use super::get_stream_name;
use crate::analysis::ReplayedRun;
use crate::report::text::format_excerpt;

/// Formats the input, output and log of the 1-based `turn`, with at most `max_lines` lines for
/// each.
pub fn format_tester_turn(replayed_run: &ReplayedRun, turn: usize, max_lines: usize) -> String {
    let mut text = format_turn_io(replayed_run, turn, max_lines);
    for entry in replayed_run.get_log_entries(turn) {
        text += &format_labelled_excerpt(get_stream_name(entry.stream), &entry.text, max_lines);
    }
    text
}

/// Formats the input and output of the 1-based `turn`, without the log.
pub fn format_turn_io(replayed_run: &ReplayedRun, turn: usize, max_lines: usize) -> String {
    let heading = match replayed_run.count_steps() {
        1 => String::new(),
        turn_count => format!("turn {turn} of {turn_count}\n"),
    };
    let input = replayed_run.inputs.get(turn - 1).map_or("", String::as_str);
    let output = replayed_run.replies.get(turn - 1).map_or("", |reply| reply);
    heading
        + &format_labelled_excerpt("sent", input, max_lines)
        + &format_labelled_excerpt("printed", output, max_lines)
}

fn format_labelled_excerpt(label: &str, text: &str, max_lines: usize) -> String {
    match text {
        "" => format!("{label} nothing\n"),
        text => format!("{label}:\n{}", format_excerpt(text, 4, max_lines)),
    }
}

/// Formats the first and last `turns_per_end` turns, with a notice in place of the turns between
/// them.
pub fn format_run_outline(
    replayed_run: &ReplayedRun,
    turns_per_end: usize,
    max_lines: usize,
) -> Vec<String> {
    let turn_count = replayed_run.count_steps();
    let format_one_turn = |turn| format_tester_turn(replayed_run, turn, max_lines);
    if turn_count <= 2 * turns_per_end + 1 {
        return (1..=turn_count).map(format_one_turn).collect();
    }
    let (first_omitted, last_omitted) = (turns_per_end + 1, turn_count - turns_per_end);
    let mut texts = (1..first_omitted).map(format_one_turn).collect_vec();
    texts.push(format!(
        "[turns {first_omitted} to {last_omitted} are left out; arena replay --move N shows one]\n"
    ));
    texts.extend((last_omitted + 1..=turn_count).map(format_one_turn));
    texts
}
