//! Parses and validates a road course file, which has the same format as a solver's input.

use std::num::{IntErrorKind, ParseIntError};
use std::str::FromStr;

use super::road::{LENGTH_RANGE, Road, WIDTH};
use crate::game::CourseError;
use crate::game::text::{SpannedText, iter_lines};
use crate::model::quote_text;

/// Maximum absolute column value: far above that of any real road, and small enough that sums of
/// columns cannot overflow `i32`.
const MAX_ABS_COLUMN: i64 = 100_000_000;

const HEADER_SUGGESTION: &str = "start with the number of rows and a seed, such as `300 123456`";
const ROW_SUGGESTION: &str =
    "write each row as its first and last column, such as `22 25`, and nothing after the rows";

impl FromStr for Road {
    type Err = CourseError;

    fn from_str(text: &str) -> Result<Self, CourseError> {
        let mut lines = iter_lines(text).peekable();
        let header = loop {
            match lines.next() {
                None => {
                    return Err(CourseError::new(
                        0..0,
                        "there is no road here",
                        HEADER_SUGGESTION,
                    ));
                }
                Some(line) if is_title(line, lines.peek().copied()) => {}
                Some(line) => break line,
            }
        };
        let [length, seed] = parse_integer_pair(header, HEADER_SUGGESTION)?;
        let left_edges = lines.map(parse_left_edge).collect::<Result<Vec<_>, _>>()?;
        let (row_count, row_count_text) = (left_edges.len(), format!("{} rows", left_edges.len()));
        if length != row_count as i64 {
            let message =
                format!("the header gives a length of {length}, but the road has {row_count_text}");
            let suggestion = match parse_left_edge(header) {
                Ok(_) => format!(
                    "if this is the first row, put the header `{} 0` above it",
                    row_count + 1
                ),
                Err(_) => {
                    format!(
                        "check that the whole road was copied, or change the length to {row_count}"
                    )
                }
            };
            return Err(CourseError::new(header.get_span(), message, suggestion));
        }
        if !LENGTH_RANGE.contains(&row_count) {
            let suggestion = format!(
                "give it {} to {} rows",
                LENGTH_RANGE.start(),
                LENGTH_RANGE.end()
            );
            return Err(CourseError::new(
                header.get_span(),
                format!("the road has {row_count_text}"),
                suggestion,
            ));
        }
        Ok(Self { seed, left_edges })
    }
}

/// Returns whether `line` is a title. A line with both letters and digits directly above a road row
/// is treated as a malformed header instead, unless it ends with a colon.
fn is_title(line: SpannedText, next_line: Option<SpannedText>) -> bool {
    let could_be_header = line.text.contains(|symbol: char| symbol.is_ascii_digit())
        && !line.text.ends_with(':')
        && next_line.is_none_or(|next_line| parse_left_edge(next_line).is_ok());
    line.text.contains(char::is_alphabetic) && !could_be_header
}

fn parse_left_edge(row: SpannedText) -> Result<i32, CourseError> {
    let [left, right] = parse_integer_pair(row, ROW_SUGGESTION)?;
    let valid_range = -MAX_ABS_COLUMN..=MAX_ABS_COLUMN;
    if let Some(column) = [left, right]
        .into_iter()
        .find(|column| !valid_range.contains(column))
    {
        let suggestion = format!("keep the road within {MAX_ABS_COLUMN} columns of 0");
        return Err(CourseError::new(
            row.get_span(),
            format!("column {column} is too far out"),
            suggestion,
        ));
    }
    let expected_right = left + i64::from(WIDTH) - 1;
    if right != expected_right {
        let message = format!("the road is not {WIDTH} wide here: it runs from {left} to {right}");
        let suggestion = format!(
            "both edges are part of the road, the left one first: write `{left} {expected_right}`"
        );
        return Err(CourseError::new(row.get_span(), message, suggestion));
    }
    Ok(left as i32)
}

fn parse_integer_pair(line: SpannedText, suggestion: &str) -> Result<[i64; 2], CourseError> {
    let mut tokens = line.iter_tokens();
    let (Some(first), Some(second), None) = (tokens.next(), tokens.next(), tokens.next()) else {
        let message = format!("expected two numbers, found {}", quote_text(line.text));
        return Err(CourseError::new(line.get_span(), message, suggestion));
    };
    Ok([
        parse_integer(first, suggestion)?,
        parse_integer(second, suggestion)?,
    ])
}

fn parse_integer(token: SpannedText, suggestion: &str) -> Result<i64, CourseError> {
    token.text.parse().map_err(|error: ParseIntError| {
        let reason = match error.kind() {
            IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => "has too many digits",
            _ => "is not a whole number",
        };
        CourseError::new(
            token.get_span(),
            format!("{} {reason}", quote_text(token.text)),
            suggestion,
        )
    })
}
