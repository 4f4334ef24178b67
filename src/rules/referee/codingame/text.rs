//! Converts a game's messages for the CodinGame viewer, and Java stack traces, to plain text.

use itertools::Itertools;

use crate::model::{Seat, take_prefix_bytes};

const ERROR_MARKUP: &str = "¤RED¤";
const COLOR_MARKUP: [&str; 4] = [ERROR_MARKUP, "§RED§", "¤GREEN¤", "§GREEN§"];
const MAX_TRACE_LINES: usize = 12;
const MAX_TRACE_LINE_BYTES: usize = 300;
/// Maximum number of the game's stack frames that are shown under each exception.
const MAX_FRAMES_PER_EXCEPTION: usize = 2;
/// Packages whose stack frames are omitted, because they are not part of the game's code.
const LIBRARY_PACKAGE_PREFIXES: [&str; 5] = [
    "java.",
    "jdk.",
    "sun.",
    "com.google.",
    "com.codingame.gameengine.",
];

/// Removes colour markup from `text`, decodes HTML entities, and replaces seat tokens such as `$0`
/// with "seat 1".
pub fn to_plain_text(text: &str, seat_count: Seat) -> String {
    let mut stripped = text.to_owned();
    for markup in COLOR_MARKUP {
        stripped = stripped.replace(markup, "");
    }
    let mut parts = stripped.split('$');
    let mut output = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match parse_seat_token(part, seat_count) {
            Some((seat, rest)) => output += &format!("seat {seat}{rest}"),
            None => output += &format!("${part}"),
        }
    }
    html_escape::decode_html_entities(&output).into_owned()
}

/// Returns whether `line` has the markup of the SDK's `formatErrorMessage`.
pub fn has_error_markup(line: &str) -> bool {
    line.contains(ERROR_MARKUP)
}

/// Returns the first seat that `line` names with a token such as `$0`.
pub fn find_first_seat(line: &str, seat_count: Seat) -> Option<Seat> {
    let mut parts = line.split('$').skip(1);
    parts.find_map(|part| Some(parse_seat_token(part, seat_count)?.0))
}

/// Splits the text after a `$` into the seat that it names and the remainder.
fn parse_seat_token(text: &str, seat_count: Seat) -> Option<(Seat, &str)> {
    let rest = text.trim_start_matches(|character: char| character.is_ascii_digit());
    let index: Seat = text[..text.len() - rest.len()].parse().ok()?;
    (index < seat_count).then(|| (index + 1, rest))
}

/// Returns each exception in `trace`, followed by the first stack frames from the game's own code.
pub fn summarize_stack_trace(trace: &str) -> String {
    let mut retained_lines = Vec::new();
    let mut frame_count = 0;
    for line in trace.lines().map(str::trim) {
        match line.strip_prefix("at ") {
            Some(frame)
                if LIBRARY_PACKAGE_PREFIXES
                    .iter()
                    .any(|prefix| frame.starts_with(prefix)) => {}
            Some(_) if frame_count == MAX_FRAMES_PER_EXCEPTION => {}
            Some(_) => {
                frame_count += 1;
                retained_lines.push(format!("  {line}"));
            }
            None if line.is_empty() || line.starts_with("... ") => {}
            None => {
                frame_count = 0;
                retained_lines.push(line.to_owned());
            }
        }
    }
    // Keeps both ends: the first line names the failure, and the last exception is the root cause.
    if retained_lines.len() > MAX_TRACE_LINES {
        let omitted_range = MAX_TRACE_LINES / 2..retained_lines.len() - MAX_TRACE_LINES / 2;
        retained_lines.splice(omitted_range, ["...".to_owned()]);
    }
    retained_lines
        .iter()
        .map(|line| sanitize_line(line))
        .join("\n")
}

/// Truncates `line` and replaces control characters, because an exception message may quote a bot's
/// reply.
fn sanitize_line(line: &str) -> String {
    take_prefix_bytes(line, MAX_TRACE_LINE_BYTES).replace(char::is_control, " ")
}
