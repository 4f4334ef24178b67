//! Parses and validates the individual messages of the JSON Lines referee protocol.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::record::OwnedReplyLength;
use crate::event::Objective;
use crate::model::{
    MAX_SEATS, Mode, Seat, TagValue, Tags, format_thousands, quote_text, take_prefix_bytes,
};

const MAX_REPLY_LINES: usize = 100_000;
const MAX_MARKER_CHARS: usize = 200;
const MAX_TIME_LIMIT_MS: f64 = 3_600_000.0;
/// Maximum length of a tag's name and of its text value.
const MAX_TAG_CHARS: usize = 64;
/// Maximum absolute value of a score or a numeric tag, so that sums and squares stay finite.
pub const MAX_MAGNITUDE: f64 = 1e100;

/// The referee's first message, which declares the game's properties.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Greeting {
    pub player_range: RangeInclusive<Seat>,
    /// The referee declared `players` as a range, so the start message includes the player count.
    pub has_range: bool,
    pub mode: Mode,
    pub objective: Option<Objective>,
}

/// A referee message after the greeting: a request to a bot, or the end of the match.
#[derive(Debug, PartialEq)]
pub enum Instruction {
    Request(BotRequest),
    End {
        scores: Vec<f64>,
        /// The fault reason of each seat, or empty if the message has no `faults`.
        faults: Vec<Option<String>>,
        note: Option<String>,
    },
}

/// A referee's request for a reply from the bot in `seat`.
#[derive(Debug, Default, PartialEq)]
pub struct BotRequest {
    pub seat: Seat,
    pub input: String,
    pub reply_length: OwnedReplyLength,
    pub time_limit: Option<Duration>,
}

/// The optional fields that every referee message can contain.
#[derive(Debug, Default, PartialEq)]
pub struct CommonFields {
    pub frame: Option<String>,
    pub tags: Tags,
}

/// A message from the arena to the referee.
#[derive(Serialize)]
#[serde(untagged)]
pub enum ArenaMessage<'a> {
    Start {
        seed: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        players: Option<Seat>,
    },
    Reply {
        reply: &'a str,
    },
    Fault {
        fault: &'a str,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawGreeting {
    players: Value,
    mode: Mode,
    objective: Option<Objective>,
    frame: Option<String>,
    tags: Option<BTreeMap<String, Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawInstruction {
    #[serde(rename = "ask")]
    requested_seat: Option<u64>,
    input: Option<String>,
    lines: Option<Value>,
    until: Option<String>,
    time_limit_ms: Option<Value>,
    scores: Option<Vec<f64>>,
    faults: Option<Vec<Option<String>>>,
    note: Option<String>,
    frame: Option<String>,
    tags: Option<BTreeMap<String, Value>>,
}

/// Parses `line` as the referee's first message. The error is a description of the protocol
/// violation.
pub fn parse_greeting(line: &str) -> Result<(Greeting, CommonFields), String> {
    let format_hint = r#"the first message must be like {"players": 2, "mode": "persistent"}"#;
    let raw_greeting: RawGreeting =
        parse_json_object(line).map_err(|error| format!("{error}; {format_hint}"))?;
    let player_range = parse_player_range(&raw_greeting.players).ok_or_else(|| {
        format!(r#""players" must be a number from 1 to {MAX_SEATS}, or the fewest and the most, such as [2, 4]"#)
    })?;
    let greeting = Greeting {
        player_range,
        has_range: raw_greeting.players.is_array(),
        mode: raw_greeting.mode,
        objective: raw_greeting.objective,
    };
    Ok((
        greeting,
        parse_common_fields(raw_greeting.frame, raw_greeting.tags)?,
    ))
}

pub fn parse_instruction(
    line: &str,
    player_count: Seat,
) -> Result<(Instruction, CommonFields), String> {
    let mut message: RawInstruction = parse_json_object(line)?;
    let common_fields = parse_common_fields(message.frame.take(), message.tags.take())?;
    let instruction = match (
        message.requested_seat,
        message.input.take(),
        message.scores.take(),
    ) {
        (Some(seat), _, None) if !(1..=player_count.into()).contains(&seat) => Err(format!(
            "it asks seat {seat}, but the seats of a {player_count}-player game go from 1 to {player_count}"
        )),
        (Some(seat), Some(input), None) => parse_request(seat as Seat, input, message),
        (None, None, Some(scores)) => parse_end_message(scores, player_count.into(), message),
        _ => Err(r#"it must have either "ask" and "input", or "scores""#.into()),
    };
    Ok((instruction?, common_fields))
}

fn parse_player_range(value: &Value) -> Option<RangeInclusive<Seat>> {
    let (min_players, max_players) = match value.as_array().map(Vec::as_slice) {
        Some([min_players, max_players]) => (min_players.as_u64()?, max_players.as_u64()?),
        _ => (value.as_u64()?, value.as_u64()?),
    };
    (1 <= min_players && min_players <= max_players && max_players <= MAX_SEATS.into())
        .then_some(min_players as Seat..=max_players as Seat)
}

fn parse_request(
    seat: Seat,
    input: String,
    message: RawInstruction,
) -> Result<Instruction, String> {
    if message.faults.is_some() {
        return Err(r#""faults" belongs in the last message, beside "scores""#.into());
    }
    let reply_length = match (message.lines, message.until) {
        (None, None) => OwnedReplyLength::Default,
        (Some(count), None) => OwnedReplyLength::Lines(parse_line_count(&count)?),
        (None, Some(text)) => OwnedReplyLength::Until(validate_marker(text)?),
        (Some(_), Some(_)) => {
            return Err(r#"an ask may have "lines" or "until", but not both"#.into());
        }
    };
    Ok(Instruction::Request(BotRequest {
        seat,
        input,
        reply_length,
        time_limit: message
            .time_limit_ms
            .as_ref()
            .map(parse_time_limit)
            .transpose()?,
    }))
}

fn parse_line_count(value: &Value) -> Result<usize, String> {
    match value.as_u64() {
        Some(line_count) if line_count <= MAX_REPLY_LINES as u64 => Ok(line_count as usize),
        _ => Err(format!(
            r#""lines" must be a whole number from 0 to {}"#,
            format_thousands(MAX_REPLY_LINES)
        )),
    }
}

fn validate_marker(text: String) -> Result<String, String> {
    if text.contains(['\n', '\r']) || !(1..=MAX_MARKER_CHARS).contains(&text.chars().count()) {
        return Err(format!(
            r#""until" must be the start of a line: 1 to {MAX_MARKER_CHARS} characters, with no line end"#
        ));
    }
    Ok(text)
}

fn parse_time_limit(value: &Value) -> Result<Duration, String> {
    match value.as_f64() {
        Some(limit_ms @ 1.0..=MAX_TIME_LIMIT_MS) => {
            Ok(Duration::from_micros((limit_ms * 1e3).round() as u64))
        }
        _ => Err(format!(
            r#""time_limit_ms" must be a number from 1 to {}"#,
            format_thousands(MAX_TIME_LIMIT_MS)
        )),
    }
}

fn parse_end_message(
    scores: Vec<f64>,
    player_count: usize,
    message: RawInstruction,
) -> Result<Instruction, String> {
    if message.lines.is_some() || message.until.is_some() || message.time_limit_ms.is_some() {
        return Err(r#""lines", "until" and "time_limit_ms" belong in an ask"#.into());
    }
    if scores.len() != player_count {
        return Err(format!(
            "it has {} scores for {player_count} players",
            scores.len()
        ));
    }
    if scores.iter().any(|score| score.abs() > MAX_MAGNITUDE) {
        return Err(format!("a score is beyond {MAX_MAGNITUDE:e}"));
    }
    if let Some(faults) = message
        .faults
        .as_ref()
        .filter(|faults| faults.len() != player_count)
    {
        return Err(format!(
            "it has {} faults for {player_count} players; write null for a seat with none",
            faults.len()
        ));
    }
    Ok(Instruction::End {
        scores,
        faults: message.faults.unwrap_or_default(),
        note: message.note,
    })
}

fn parse_common_fields(
    frame: Option<String>,
    tags: Option<BTreeMap<String, Value>>,
) -> Result<CommonFields, String> {
    let tags = tags
        .into_iter()
        .flatten()
        .map(|(name, value)| parse_tag(name, value));
    Ok(CommonFields {
        frame,
        tags: tags.collect::<Result<_, _>>()?,
    })
}

fn parse_tag(name: String, value: Value) -> Result<(String, TagValue), String> {
    if name.is_empty() || !is_valid_tag_text(&name) {
        return Err(format!(
            "the name of the tag {} must be 1 to {MAX_TAG_CHARS} printable characters",
            quote_text(&name)
        ));
    }
    match (value.as_f64(), value) {
        (Some(number), _) if number.abs() <= MAX_MAGNITUDE => Ok((name, TagValue::Number(number))),
        (_, Value::String(text)) if is_valid_tag_text(&text) => Ok((name, TagValue::Text(text))),
        _ => Err(format!(
            "the tag {} must be a number within {MAX_MAGNITUDE:e}, or a word of at most {MAX_TAG_CHARS} printable characters",
            quote_text(&name)
        )),
    }
}

fn is_valid_tag_text(text: &str) -> bool {
    text.chars().count() <= MAX_TAG_CHARS && !text.contains(char::is_control)
}

fn parse_json_object<'a, T: Deserialize<'a>>(line: &'a str) -> Result<T, String> {
    if !line.trim_start().starts_with('{') {
        return Err("it is not a JSON object (print debug text on stderr)".into());
    }
    serde_json::from_str(line).map_err(|error| {
        let cause = error.to_string();
        format!("it is not valid: {}", take_prefix_bytes(&cause, 200))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::create_proptest_config(500))]

        #[test]
        fn parses_valid_request_and_rejects_invalid_seat_or_truncation(players in 1..=8u8, seat in 0..10u8, input in any::<String>(), cut in any::<prop::sample::Index>()) {
            let line = json!({ "ask": seat, "input": input }).to_string();
            let expected = (1..=players).contains(&seat).then_some((Instruction::Request(BotRequest { seat, input, ..BotRequest::default() }), CommonFields::default()));
            prop_assert_eq!(parse_instruction(&line, players).ok(), expected);
            prop_assert!(parse_instruction(&line[..line.floor_char_boundary(cut.index(line.len()))], players).is_err());
        }
    }
}
