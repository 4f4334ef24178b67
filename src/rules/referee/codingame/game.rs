//! The state machine of a match under a CodinGame referee. It reads the referee's messages up to a
//! request, forwards the request to the bot, returns the reply to the referee, and repeats until
//! the referee sends the scores.

use std::time::Duration;

use super::disqualification::{Disqualification, MatchLog};
use super::reply::UnreadLines;
use super::wire::{self, Message, MessageKind, MessageReader, PlayerRequest};
use super::{CodinGame, text};
use crate::model::{
    ReplyFormat, ReplyLength, RunVerdict, Seat, TimedReply, Verdict, format_count, quote_text,
};
use crate::rules::referee::error::{RefereeError, RefereeErrorKind};
use crate::rules::referee::record::MatchRecord;
use crate::rules::{MatchOutcome, MatchParty, MatchState, TurnRequest};

/// Maximum number of non-protocol lines between two messages.
const MAX_NON_PROTOCOL_LINES: usize = 10_000;

/// A match in progress under a CodinGame referee.
pub struct CodinGameMatch<'a> {
    referee: &'a CodinGame,
    seed: u64,
    /// The seed that is passed to the referee, derived from the course `seed`.
    game_seed: i64,
    record: MatchRecord,
    phase: CodinGamePhase,
    /// The input for the next request to the referee.
    pending_input: String,
    reader: MessageReader,
    message_count: usize,
    is_monitored: bool,
    /// The bot input that the referee has sent for the next request. `frame` likewise accumulates
    /// the summaries.
    input: Option<String>,
    frame: Option<String>,
    /// `unread_lines` and `request_counts` have one element per seat.
    unread_lines: Vec<UnreadLines>,
    request_counts: Vec<usize>,
    log: MatchLog,
}

#[derive(Clone, Copy)]
enum CodinGamePhase {
    Message,
    Reply { seat: Seat, line_count: usize },
    Finished,
}

impl<'a> CodinGameMatch<'a> {
    pub(super) fn new(referee: &'a CodinGame, seed: u64) -> Self {
        let seat_count = referee.seat_count;
        let game_seed = referee.game_seed.resolve_seed(seed);
        Self {
            referee,
            seed,
            game_seed,
            record: MatchRecord::new(seat_count),
            phase: CodinGamePhase::Message,
            pending_input: wire::format_init(seat_count, game_seed),
            reader: MessageReader::default(),
            message_count: 0,
            is_monitored: false,
            input: None,
            frame: None,
            unread_lines: vec![UnreadLines::default(); seat_count.into()],
            request_counts: vec![0; seat_count.into()],
            log: MatchLog::new(seat_count),
        }
    }

    pub(super) fn into_parts(self) -> (MatchOutcome, MatchLog) {
        let mut outcome = self.record.into_outcome();
        for (seat, run) in (1..).zip(&mut outcome.runs) {
            // The run ended without a fault, but the game's last tooltip can explain a penalty.
            if run.run_verdict.verdict == Verdict::SCORED
                && run.score < Some(0.0)
                && let Some(tooltip) = self.log.get_final_tooltip(seat)
            {
                run.run_verdict.detail = format!("last tooltip: {}", quote_text(tooltip));
            }
        }
        (outcome, self.log)
    }

    fn handle_lines(&mut self, text: &str) -> Result<(), RefereeErrorKind> {
        for line in wire::split_lines(text) {
            if let Some(message) = self.reader.push_line(line) {
                self.handle_message(message)?;
                self.message_count += 1;
            } else if self.reader.non_protocol_line_count > MAX_NON_PROTOCOL_LINES {
                return Err(self.create_protocol_error("its lines never come to a header", line));
            }
        }
        Ok(())
    }

    fn handle_message(&mut self, Message { kind, body }: Message) -> Result<(), RefereeErrorKind> {
        let seat_count = self.referee.seat_count;
        match kind {
            MessageKind::Monitoring => self.is_monitored = true,
            MessageKind::Summary if body.is_empty() => {}
            MessageKind::Summary => {
                self.log.add_summary(&body);
                let frame = self.frame.get_or_insert_default();
                frame.push_str(&text::to_plain_text(&body, seat_count));
            }
            MessageKind::Tooltips => {
                for (seat, tooltip) in wire::parse_tooltips(&body, seat_count) {
                    self.log
                        .add_tooltip(seat, text::to_plain_text(&tooltip, seat_count));
                }
            }
            MessageKind::Input => self.input = Some(body),
            MessageKind::Request => self.handle_request(&body)?,
            MessageKind::Parameters => self.validate_seed(&body)?,
            MessageKind::Scores => self.handle_scores(&body)?,
            MessageKind::Failure => {
                self.phase = CodinGamePhase::Finished;
                let explanation = text::summarize_stack_trace(&body).replace('\n', "\n  ");
                return Err(RefereeErrorKind::Failed { explanation });
            }
            MessageKind::Other => {}
        }
        Ok(())
    }

    fn handle_request(&mut self, body: &str) -> Result<(), RefereeErrorKind> {
        let Some(request) = wire::parse_request(body, self.referee.seat_count) else {
            let players = format_count(self.referee.seat_count, "player");
            let reason = format!("an ask names one of the {players}, lines and a time limit");
            return Err(self.create_protocol_error(reason, body));
        };
        let Some(input) = self.input.take() else {
            return Err(self.create_protocol_error("no input came before this ask", body));
        };
        let PlayerRequest {
            seat,
            line_count,
            time_limit,
        } = request;
        let seat_index = usize::from(seat - 1);
        self.request_counts[seat_index] += 1;
        // The SDK generates an empty request for each turn in which no player acts.
        if line_count == 0 && input.is_empty() {
            let frame = self.frame.take();
            let result = self.record.add_frame(frame);
            result.map_err(|error| self.create_protocol_error(error, body))?;
            self.queue_output(Duration::ZERO, &[]);
            return Ok(());
        }
        if line_count > 0 {
            self.log.add_request(seat);
        }
        let reply_length =
            ReplyLength::Lines(self.unread_lines[seat_index].count_missing_lines(line_count));
        let frame = self.frame.take();
        let result = self
            .record
            .add_request(seat, input, frame, reply_length, Some(time_limit));
        result.map_err(|error| self.create_protocol_error(error, body))?;
        match self.record.get_fault_verdict(seat) {
            Some(_) => self.queue_fault(line_count),
            None => self.phase = CodinGamePhase::Reply { seat, line_count },
        }
        Ok(())
    }

    fn handle_reply(
        &mut self,
        seat: Seat,
        expected_line_count: usize,
        reply: Result<TimedReply<'_>, RunVerdict>,
    ) {
        let unread_lines = &mut self.unread_lines[usize::from(seat - 1)];
        let reply = reply.and_then(|answer| {
            if unread_lines.count_missing_lines(expected_line_count) > 0 {
                unread_lines.add_lines(answer.text);
            }
            Ok((
                answer.charged_time,
                unread_lines.take_lines(expected_line_count)?,
            ))
        });
        let is_recorded = match reply {
            Ok((charged_time, lines)) => {
                self.queue_output(charged_time, &lines);
                self.record.add_reply(seat, Ok(&lines.join("\n"))).is_ok()
            }
            Err(fault) => self.record.add_reply(seat, Err(fault)).is_ok(),
        };
        if !is_recorded {
            self.queue_fault(expected_line_count);
        }
    }

    fn queue_output(&mut self, charged_time: Duration, lines: &[String]) {
        self.pending_input = wire::format_output(self.is_monitored.then_some(charged_time), lines);
        self.phase = CodinGamePhase::Message;
    }

    /// Queues a timeout message for a failed bot. A request for zero lines gets an empty reply
    /// instead, because CodinGame does the same for a terminated bot and games depend on that.
    fn queue_fault(&mut self, expected_line_count: usize) {
        if expected_line_count == 0 {
            return self.queue_output(Duration::ZERO, &[]);
        }
        self.pending_input = wire::format_timeout();
        self.phase = CodinGamePhase::Message;
    }

    fn validate_seed(&self, parameters: &str) -> Result<(), RefereeErrorKind> {
        match wire::parse_seed(parameters) {
            Some(actual_seed) if actual_seed != self.game_seed.to_string() => {
                Err(RefereeErrorKind::Failed {
                    explanation: format!(
                        "it played seed {} instead of {}, so no two bots would get the same course; use a \
                     jar that keeps the SDK's seed",
                        quote_text(actual_seed),
                        self.game_seed
                    ),
                })
            }
            _ => Ok(()),
        }
    }

    fn handle_scores(&mut self, body: &str) -> Result<(), RefereeErrorKind> {
        let Some(scores) = wire::parse_scores(body, self.referee.seat_count) else {
            return Err(self
                .create_protocol_error("each player must get a whole number as its score", body));
        };
        self.validate_seat_count(&scores)?;
        let frame = self.frame.take();
        let result = self.record.add_frame(frame);
        result.map_err(|error| self.create_protocol_error(error, body))?;
        self.record.set_scores(&scores, "");
        self.log.set_scores(&scores);
        let messages = &self.referee.failure_messages;
        for seat in 1..=self.referee.seat_count {
            match self
                .log
                .find_disqualification(seat, messages, self.is_monitored)
            {
                // The referee applied its own time limit to the reply times that the arena
                // reported.
                Some(Disqualification::Timeout(reason))
                    if self.record.get_fault_verdict(seat).is_none() =>
                {
                    let fault =
                        RunVerdict::new(Verdict::TIMEOUT, format!("disqualified: {reason}"));
                    let _ = self.record.add_reply(seat, Err(fault));
                }
                Some(Disqualification::InvalidReply(reason)) => {
                    self.record
                        .set_declared_fault(seat, &format!("disqualified: {reason}"));
                }
                _ => {}
            }
        }
        self.phase = CodinGamePhase::Finished;
        Ok(())
    }

    /// Fails if the game did not use all seats. A game can catch its own initialization error and
    /// end immediately, or ignore the last seat if there are too many players.
    fn validate_seat_count(&self, scores: &[f64]) -> Result<(), RefereeErrorKind> {
        let seat_count = self.referee.seat_count;
        if !self.log.has_requests() {
            let explanation = "it ended the game before it requested any reply".into();
            return Err(RefereeErrorKind::Failed { explanation });
        }
        let has_failed = |seat| self.record.get_fault_verdict(seat).is_some();
        let has_completed_normally = self
            .request_counts
            .iter()
            .any(|&request_count| request_count > 1)
            && !(1..=seat_count).any(has_failed)
            && scores.iter().all(|&score| score >= 0.0);
        if self.referee.is_seat_count_explicit
            && has_completed_normally
            && self.request_counts.last() == Some(&0)
        {
            let explanation = format!(
                "it never asked seat {seat_count}, so it is no game for {}; lower --players",
                format_count(seat_count, "player")
            );
            return Err(RefereeErrorKind::Failed { explanation });
        }
        Ok(())
    }

    fn create_protocol_error(&self, reason: impl ToString, message: &str) -> RefereeErrorKind {
        RefereeErrorKind::ProtocolViolation {
            message_number: self.message_count + 1,
            reason: reason.to_string(),
            message: message.to_owned(),
        }
    }
}

impl MatchState for CodinGameMatch<'_> {
    fn get_reply_format(&self) -> ReplyFormat {
        ReplyFormat::Any
    }

    fn get_next_request(&mut self) -> Option<TurnRequest<'_>> {
        match self.phase {
            CodinGamePhase::Message => Some(TurnRequest {
                party: MatchParty::Referee,
                input: self.pending_input.as_bytes(),
                reply_length: ReplyLength::Lines(self.reader.get_expected_line_count()),
                time_limit: None,
            }),
            CodinGamePhase::Reply { .. } => self.record.get_last_request(),
            CodinGamePhase::Finished => None,
        }
    }

    fn submit_reply(
        &mut self,
        reply: Result<TimedReply<'_>, RunVerdict>,
    ) -> Result<(), RefereeError> {
        if let CodinGamePhase::Reply { seat, line_count } = self.phase {
            self.handle_reply(seat, line_count, reply);
            return Ok(());
        }
        self.pending_input.clear();
        let result = match reply {
            Ok(answer) => self.handle_lines(answer.text),
            Err(fault) => Err(RefereeErrorKind::MissingMessage {
                message_number: self.message_count + 1,
                fault,
            }),
        };
        result.map_err(|kind| RefereeError::new(&self.referee.name, Some(self.seed), kind, b""))
    }

    fn into_outcome(self: Box<Self>) -> MatchOutcome {
        self.into_parts().0
    }
}
