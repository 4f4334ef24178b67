//! Input parsing and output formatting for the racetrack house bots.

use std::io::{self, BufRead, Read, Write};

use super::create_input_error;
use crate::files::text_file::{MAX_FILE_BYTES, decode_text};
use crate::game::CourseError;
use crate::game::racetrack::{Acceleration, Road};

/// Reads a road from `input` and writes the moves from `plan_moves` to `output` on one line, in
/// CodeAbbey's format.
pub fn run_solver(
    input: &mut dyn BufRead,
    output: &mut dyn Write,
    plan_moves: fn(&Road) -> Vec<Acceleration>,
) -> io::Result<()> {
    let mut bytes = Vec::new();
    if input.take(MAX_FILE_BYTES).read_to_end(&mut bytes)? as u64 == MAX_FILE_BYTES {
        return Err(create_input_error("the input is too long to be a road"));
    }
    let text = decode_text(&bytes);
    let road = text.parse().map_err(
        |CourseError {
             message,
             span,
             suggestion,
         }| {
            let line_number = 1 + text[..span.start].matches('\n').count();
            create_input_error(format!(
                "line {line_number} of the road: {message}; {suggestion}"
            ))
        },
    )?;
    let tokens: Vec<&str> = plan_moves(&road)
        .into_iter()
        .map(Acceleration::as_str)
        .collect();
    writeln!(output, "{}", tokens.join(" "))?;
    output.flush()
}
