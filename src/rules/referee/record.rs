//! Records the exchanges, scores and faults of a refereed match, independently of the referee's
//! protocol.

use std::time::Duration;

use bytesize::ByteSize;

use crate::model::{
    CourseMetadata, Digest, RefereeExchange, Reply, ReplyLength, RunVerdict, Seat, Tags,
    Transcript, Verdict, compute_course_identity, compute_match_identity, take_prefix_bytes,
};
use crate::rules::{MatchOutcome, MatchParty, RunOutcome, Trace, TurnRequest};

const MAX_TURNS: usize = 100_000;
/// Maximum total size of the inputs and frames of a match.
const MAX_MATCH_BYTES: u64 = 16 << 20;
/// Maximum total size of the replies of a run. It is far below `MAX_MATCH_BYTES`, so that a bot
/// cannot make the referee exceed that limit.
const MAX_RUN_REPLY_BYTES: u64 = 2 << 20;
const MAX_NOTE_BYTES: usize = 1000;

/// The exchanges of a refereed match in progress, and each seat's replies, fault and score.
pub struct MatchRecord {
    exchanges: Vec<RefereeExchange>,
    turn_count: usize,
    byte_count: u64,
    seats: Vec<SeatRecord>,
    note: String,
    tags: Tags,
    /// `reply_length` and `time_limit` are those of the last request.
    reply_length: OwnedReplyLength,
    time_limit: Option<Duration>,
    /// Index in `exchanges` of the first request that expects at least one line.
    first_reply_request_index: Option<usize>,
}

/// A [`ReplyLength`] that owns its marker string.
#[derive(Debug, Default, PartialEq)]
pub enum OwnedReplyLength {
    #[default]
    Default,
    Lines(usize),
    Until(String),
}

impl OwnedReplyLength {
    pub fn as_reply_length(&self) -> ReplyLength<'_> {
        match self {
            Self::Default => ReplyLength::Default,
            Self::Lines(line_count) => ReplyLength::Lines(*line_count),
            Self::Until(marker) => ReplyLength::Until(marker),
        }
    }
}

#[derive(Clone, Default)]
struct SeatRecord {
    replies: Vec<Reply>,
    byte_count: u64,
    fault: Option<RunVerdict>,
    score: Option<f64>,
}

/// A per-match limit that the referee exceeded.
#[derive(Debug, thiserror::Error)]
pub enum MatchLimitError {
    #[error("a match may have at most {MAX_TURNS} turns")]
    Turns,
    #[error(
        "a match's inputs and frames may take at most {}",
        ByteSize(MAX_MATCH_BYTES)
    )]
    Bytes,
}

impl MatchRecord {
    pub fn new(seat_count: Seat) -> Self {
        Self {
            exchanges: Vec::new(),
            turn_count: 0,
            byte_count: 0,
            seats: vec![SeatRecord::default(); seat_count.into()],
            note: String::new(),
            tags: Tags::new(),
            reply_length: OwnedReplyLength::Default,
            time_limit: None,
            first_reply_request_index: None,
        }
    }

    /// Records a message that contains no request.
    pub fn add_frame(&mut self, frame: Option<String>) -> Result<(), MatchLimitError> {
        self.add_exchange(RefereeExchange {
            frame,
            ..RefereeExchange::default()
        })
    }

    pub fn add_request(
        &mut self,
        seat: Seat,
        input: String,
        frame: Option<String>,
        reply_length: ReplyLength<'_>,
        time_limit: Option<Duration>,
    ) -> Result<(), MatchLimitError> {
        if self.turn_count == MAX_TURNS {
            return Err(MatchLimitError::Turns);
        }
        self.turn_count += 1;
        self.reply_length = match reply_length {
            ReplyLength::Default => OwnedReplyLength::Default,
            ReplyLength::Lines(line_count) => OwnedReplyLength::Lines(line_count),
            ReplyLength::Until(marker) => OwnedReplyLength::Until(marker.to_owned()),
        };
        self.time_limit = time_limit;
        if reply_length != ReplyLength::Lines(0) {
            self.first_reply_request_index
                .get_or_insert(self.exchanges.len());
        }
        self.add_exchange(RefereeExchange {
            frame,
            seat: Some(seat),
            input,
            reply: None,
        })
    }

    /// Returns the last recorded request, for the engine to send to the bot.
    pub fn get_last_request(&self) -> Option<TurnRequest<'_>> {
        let exchange = self.exchanges.last()?;
        Some(TurnRequest {
            party: MatchParty::Bot(usize::from(exchange.seat? - 1)),
            input: exchange.input.as_bytes(),
            reply_length: self.reply_length.as_reply_length(),
            time_limit: self.time_limit,
        })
    }

    /// Returns the verdict of the bot in `seat` if it has failed. A failed bot receives no further
    /// requests.
    pub fn get_fault_verdict(&self, seat: Seat) -> Option<&Verdict> {
        self.seats[usize::from(seat - 1)]
            .fault
            .as_ref()
            .map(|fault| &fault.verdict)
    }

    /// Records `reply` to the last request, which was sent to `seat`. Returns the reply text or the
    /// fault verdict to forward to the referee.
    pub fn add_reply<'a>(
        &mut self,
        seat: Seat,
        reply: Result<&'a str, RunVerdict>,
    ) -> Result<&'a str, Verdict> {
        let seat_record = &mut self.seats[usize::from(seat - 1)];
        seat_record.byte_count += reply.as_ref().map_or(0, |reply| reply.len() as u64);
        let fault = match reply {
            Ok(reply) if seat_record.byte_count <= MAX_RUN_REPLY_BYTES => {
                seat_record.replies.push(reply.into());
                if let Some(exchange) = self.exchanges.last_mut() {
                    exchange.reply = Some(reply.to_owned());
                }
                return Ok(reply);
            }
            Ok(_) => RunVerdict::new(
                Verdict::OVER_LIMIT,
                format!(
                    "its replies took more than {}",
                    ByteSize(MAX_RUN_REPLY_BYTES)
                ),
            ),
            Err(fault) => fault,
        };
        Err(seat_record.fault.insert(fault).verdict.clone())
    }

    /// Assigns the verdict `bad_reply` to `seat`, unless the seat already has a fault. The seat
    /// keeps its score.
    pub fn set_declared_fault(&mut self, seat: Seat, reason: &str) {
        let reason = match reason.trim() {
            "" => "the referee declared a fault, and gave no reason",
            text => take_prefix_bytes(text, MAX_NOTE_BYTES),
        };
        let seat_record = &mut self.seats[usize::from(seat - 1)];
        seat_record
            .fault
            .get_or_insert_with(|| RunVerdict::new(Verdict::BAD_REPLY, reason));
    }

    /// Adds `tags`, overwriting existing tags that have the same name.
    pub fn add_tags(&mut self, tags: Tags) {
        self.tags.extend(tags);
    }

    pub fn tags(&self) -> &Tags {
        &self.tags
    }

    pub fn set_scores(&mut self, scores: &[f64], note: &str) {
        for (seat, &score) in self.seats.iter_mut().zip(scores) {
            seat.score = Some(score);
        }
        self.note = take_prefix_bytes(note, MAX_NOTE_BYTES).to_owned();
    }

    pub fn into_outcome(self) -> MatchOutcome {
        let identity =
            compute_match_identity(&self.exchanges, self.seats.iter().map(|seat| seat.score));
        let course_identity = self.hash_initial_inputs();
        let runs = self.seats.into_iter().map(|seat| RunOutcome {
            run_verdict: seat
                .fault
                .unwrap_or_else(|| RunVerdict::new(Verdict::SCORED, self.note.clone())),
            move_count: seat.replies.len() as u32,
            par: None,
            score: seat.score,
            replies: seat.replies,
        });
        MatchOutcome {
            course: CourseMetadata {
                identity: course_identity,
                tags: self.tags,
                ..CourseMetadata::default()
            },
            identity,
            runs: runs.collect(),
            success_verdict: Verdict::SCORED,
            exchanges: self.exchanges,
        }
    }

    /// Returns the course identity. It includes the inputs of leading requests for zero lines,
    /// because they can describe the course before any bot replies.
    fn hash_initial_inputs(&self) -> u64 {
        let split_index = self
            .first_reply_request_index
            .unwrap_or(self.exchanges.len());
        let (before, rest) = self.exchanges.split_at(split_index);
        let mut identity = compute_course_identity(rest);
        for request in before.iter().filter(|exchange| exchange.seat.is_some()) {
            identity = Digest::default()
                .with_part(identity.to_le_bytes())
                .with_part(&request.input)
                .to_u64();
        }
        identity
    }

    fn add_exchange(&mut self, exchange: RefereeExchange) -> Result<(), MatchLimitError> {
        self.byte_count +=
            (exchange.input.len() + exchange.frame.as_ref().map_or(0, String::len)) as u64;
        self.exchanges.push(exchange);
        if self.byte_count > MAX_MATCH_BYTES {
            Err(MatchLimitError::Bytes)
        } else {
            Ok(())
        }
    }
}

/// Builds the trace of the inputs that the bot in `seat` received.
pub fn build_trace(seat: Seat, transcript: &Transcript, exchanges: &[RefereeExchange]) -> Trace {
    let requests = exchanges
        .iter()
        .filter(|exchange| exchange.seat == Some(seat));
    // A failed bot receives no further requests, so at most one request has no reply.
    let requests = requests.take(transcript.replies.len() + 1);
    Trace {
        inputs: requests.map(|exchange| exchange.input.clone()).collect(),
        path: Vec::new(),
    }
}
