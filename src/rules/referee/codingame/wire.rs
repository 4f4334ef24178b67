//! Parses and formats the SDK's messages. A message is a header `[[NAME] n]`, followed by `n`
//! lines.
//!
//! The SDK numbers seats from 0. Outside this file, seats are numbered from 1.

use std::time::Duration;

use crate::model::Seat;

/// The command that makes the referee advance to its next request.
const GET_GAME_INFO_COMMAND: &str = "[[GET_GAME_INFO] 0]\n";
/// Maximum line count of a message or a reply. Real games stay far below it.
const MAX_LINES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Header {
    kind: MessageKind,
    line_count: usize,
}

/// The type of a referee message, parsed from its header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageKind {
    /// The referee requires the elapsed time of each reply.
    Monitoring,
    Summary,
    Tooltips,
    Input,
    Request,
    /// The game's parameters, including the seed that it used.
    Parameters,
    Scores,
    Failure,
    /// A message for the graphical viewer, or an unknown message from a newer SDK.
    Other,
}

/// One complete message from the referee.
pub struct Message {
    pub kind: MessageKind,
    /// The lines after the header, each with its newline.
    pub body: String,
}

/// Assembles the referee's output lines into messages.
#[derive(Default)]
pub struct MessageReader {
    /// Header of the incomplete message. Its `line_count` is the number of lines that are still
    /// missing.
    header: Option<Header>,
    body: String,
    /// Number of lines since the last message that were not part of a message body.
    pub non_protocol_line_count: usize,
}

/// A referee's request for `line_count` lines from the bot in `seat`.
pub struct PlayerRequest {
    pub seat: Seat,
    pub line_count: usize,
    pub time_limit: Duration,
}

impl Header {
    /// Parses `line` as a header. Returns `None` for any other line, such as log output.
    fn parse(line: &str) -> Option<Self> {
        let inner = line.trim().strip_prefix("[[")?.strip_suffix(']')?;
        let (name, count_text) = inner.split_once(']')?;
        let line_count = count_text.trim_start().parse().ok()?;
        let kind = match name {
            "MONITORING" => MessageKind::Monitoring,
            "SUMMARY" => MessageKind::Summary,
            "TOOLTIP" => MessageKind::Tooltips,
            "NEXT_PLAYER_INPUT" => MessageKind::Input,
            "NEXT_PLAYER_INFO" => MessageKind::Request,
            "UINPUT" => MessageKind::Parameters,
            "SCORES" => MessageKind::Scores,
            "FAIL" => MessageKind::Failure,
            _ => MessageKind::Other,
        };
        (line_count <= MAX_LINES).then_some(Self { kind, line_count })
    }

    /// Returns whether the referee sends another message after this one without waiting for input.
    fn has_following_message(self) -> bool {
        !matches!(
            self.kind,
            MessageKind::Request | MessageKind::Scores | MessageKind::Failure
        )
    }
}

impl MessageReader {
    /// Returns the number of lines that the referee is guaranteed to send, so that one read covers
    /// a message body and the next header.
    pub fn get_expected_line_count(&self) -> usize {
        self.header.map_or(1, |header| {
            header.line_count + usize::from(header.has_following_message())
        })
    }

    /// Consumes `line`, and returns the message if `line` completes it.
    pub fn push_line(&mut self, line: &str) -> Option<Message> {
        if let Some(header) = &mut self.header {
            header.line_count -= 1;
            self.body.extend([line, "\n"]);
        } else {
            self.header = Header::parse(line);
            self.non_protocol_line_count += 1;
        }
        let header = self.header.take_if(|header| header.line_count == 0)?;
        self.non_protocol_line_count = 0;
        Some(Message {
            kind: header.kind,
            body: std::mem::take(&mut self.body),
        })
    }
}

/// Splits `text` at `\r` as well as at line feeds, as the SDK and its game runner do.
pub fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split('\n').flat_map(|line| line.split('\r'))
}

pub fn format_init(seat_count: Seat, seed: i64) -> String {
    format!("[[INIT] 2]\n{seat_count}\nseed={seed}\n{GET_GAME_INFO_COMMAND}")
}

pub fn format_timeout() -> String {
    format!("[[SET_PLAYER_TIMEOUT] 0]\n{GET_GAME_INFO_COMMAND}")
}

/// Formats a bot's reply `lines` for the referee. `elapsed` is set only if the referee monitors
/// reply times.
pub fn format_output(elapsed: Option<Duration>, lines: &[String]) -> String {
    let line_count = lines.len() + usize::from(elapsed.is_some());
    let mut message = format!("[[SET_PLAYER_OUTPUT] {line_count}]\n");
    let milliseconds = elapsed.map(|elapsed| elapsed.as_millis().to_string());
    for line in milliseconds.iter().chain(lines) {
        message.push_str(line);
        message.push('\n');
    }
    message + GET_GAME_INFO_COMMAND
}

fn parse_seat(text: &str, seat_count: Seat) -> Option<Seat> {
    let index: Seat = text.trim().parse().ok()?;
    (index < seat_count).then(|| index + 1)
}

pub fn parse_request(body: &str, seat_count: Seat) -> Option<PlayerRequest> {
    let mut fields = body.lines().map(str::trim);
    let seat = parse_seat(fields.next()?, seat_count)?;
    let line_count = fields.next()?.parse().ok()?;
    // The remaining time in a player's time bank can be negative.
    let milliseconds: i32 = fields.next()?.parse().ok()?;
    (line_count <= MAX_LINES).then(|| PlayerRequest {
        seat,
        line_count,
        time_limit: Duration::from_millis(milliseconds.max(1).unsigned_abs().into()),
    })
}

/// Parses the scores in seat order. Returns `None` unless every seat has a score.
pub fn parse_scores(body: &str, seat_count: Seat) -> Option<Vec<f64>> {
    let mut scores = vec![None; seat_count.into()];
    for line in body.lines() {
        let (index, score) = line.split_once(' ')?;
        let score: i32 = score.trim().parse().ok()?;
        scores[usize::from(parse_seat(index, seat_count)? - 1)] = Some(score.into());
    }
    scores.into_iter().collect()
}

/// Parses the tooltips in `body`. Each tooltip is one or more lines of text, followed by a line
/// with its seat index.
pub fn parse_tooltips(body: &str, seat_count: Seat) -> Vec<(Seat, String)> {
    let mut tooltips = Vec::new();
    let mut text = Vec::new();
    for line in body.lines() {
        if text.is_empty() || line.parse::<i32>().is_err() {
            text.push(line);
            continue;
        }
        tooltips.extend(parse_seat(line, seat_count).map(|seat| (seat, text.join(" "))));
        text.clear();
    }
    tooltips
}

pub fn parse_seed(parameters: &str) -> Option<&str> {
    let mut lines = parameters.lines();
    lines.find_map(|line| line.strip_prefix("seed="))
}
