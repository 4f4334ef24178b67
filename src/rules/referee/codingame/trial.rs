//! Plays a match without bots, to observe how a game behaves with a given league and player count.

use std::time::Duration;

use super::disqualification::{FailureMessages, INVALID_REPLY, MatchLog};
use super::{CodinGame, CodinGameMatch};
use crate::model::{Digest, ReplyLength, RunVerdict, TimedReply, Verdict};
use crate::rules::{MatchParty, MatchState, RefereeError, TurnRequest};

/// Maximum number of reads from the referee, which ends the trial of a game that tolerates failed
/// bots. Each request takes about six reads.
const MAX_READ_COUNT: usize = 20_000;

/// The simulated response of every seat to every request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TrialReply {
    Timeout,
    Invalid,
}

/// A trial match in progress, in which the bots' replies are simulated.
pub struct CodinGameTrial<'a> {
    match_state: CodinGameMatch<'a>,
    reply: TrialReply,
    read_count: usize,
    error: Option<RefereeError>,
    has_referee_timed_out: bool,
}

/// The observed behaviour of the referee in a trial match.
pub struct CodinGameTrialResult {
    /// The error that prevented the referee from sending the scores.
    pub error: Option<RefereeError>,
    pub has_referee_timed_out: bool,
    /// The input of the first seat that received any, up to that seat's first request for a reply.
    pub first_input: String,
    /// A hash of all inputs, summaries and scores.
    pub digest: u64,
    log: MatchLog,
}

impl<'a> CodinGameTrial<'a> {
    pub fn new(referee: &'a CodinGame, seed: u64, reply: TrialReply) -> Self {
        Self {
            match_state: CodinGameMatch::new(referee, seed),
            reply,
            read_count: 0,
            error: None,
            has_referee_timed_out: false,
        }
    }

    /// Simulates the replies to all pending bot requests, and returns the next request to the
    /// referee.
    pub fn get_next_request(&mut self) -> Option<TurnRequest<'_>> {
        while self.error.is_none() && self.read_count < MAX_READ_COUNT {
            let request = self.match_state.get_next_request()?;
            let line_count = match (request.party, request.reply_length) {
                (MatchParty::Referee, _) => return self.match_state.get_next_request(),
                (_, ReplyLength::Lines(line_count)) => line_count,
                _ => 1,
            };
            let text = vec![INVALID_REPLY; line_count].join("\n");
            let reply = match self.reply {
                TrialReply::Timeout if line_count > 0 => Err(RunVerdict::new(Verdict::TIMEOUT, "")),
                _ => Ok(TimedReply {
                    text: &text,
                    charged_time: Duration::ZERO,
                }),
            };
            self.error = self.match_state.submit_reply(reply).err();
        }
        None
    }

    pub fn add_referee_output(&mut self, output: Result<TimedReply<'_>, RunVerdict>) {
        self.read_count += 1;
        self.has_referee_timed_out =
            (output.as_ref()).is_err_and(|fault| fault.verdict == Verdict::TIMEOUT);
        self.error = self.match_state.submit_reply(output).err();
    }

    pub fn into_result(self) -> CodinGameTrialResult {
        let (outcome, log) = self.match_state.into_parts();
        let mut digest = Digest::default().with_part(outcome.identity.to_le_bytes());
        for exchange in &outcome.exchanges {
            digest.add_part(&exchange.input);
            digest.add_part(exchange.frame.as_deref().unwrap_or_default());
        }
        // A request for zero lines has an empty reply. In a timeout trial, every other request has
        // no reply.
        let requests = outcome
            .exchanges
            .iter()
            .filter(|exchange| exchange.seat.is_some());
        let first_seat = requests.clone().next().and_then(|exchange| exchange.seat);
        let mut first_input = String::new();
        for exchange in requests.filter(|exchange| exchange.seat == first_seat) {
            first_input += &exchange.input;
            if exchange.reply.as_deref() != Some("") {
                break;
            }
        }
        CodinGameTrialResult {
            error: self.error,
            has_referee_timed_out: self.has_referee_timed_out,
            first_input,
            digest: digest.to_u64(),
            log,
        }
    }
}

impl CodinGameTrialResult {
    /// Returns whether the referee requested a reply. A referee that exits before its first request
    /// has rejected the settings.
    pub fn is_accepted(&self) -> bool {
        self.log.has_requests()
    }

    /// Extracts the game's failure messages. `self` must be a trial with [`TrialReply::Timeout`],
    /// and `invalid_trial` one with [`TrialReply::Invalid`].
    pub fn extract_failure_messages(&self, invalid_trial: &Self) -> FailureMessages {
        FailureMessages::from_trial_logs(&self.log, &invalid_trial.log)
    }
}
