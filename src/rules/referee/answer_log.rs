//! Records the bots' answers in a refereed match, so that a referee's failure can be reproduced.

use std::time::Duration;

use super::RefereeError;
use crate::model::{Reply, ReplyFormat, RunVerdict, TimedReply};
use crate::rules::{MatchOutcome, MatchParty, MatchState, TurnRequest};

/// One bot's reply to a request, or the fault that replaced it.
#[derive(Clone, Debug)]
pub struct RecordedAnswer {
    /// Zero-based index in the lineup.
    pub seat_index: usize,
    pub reply: Result<Reply, RunVerdict>,
    pub charged_time: Duration,
}

/// Wraps a [`MatchState`], and attaches the recorded answers to any [`RefereeError`] that it
/// returns.
pub struct AnswerLog<'a> {
    inner: Box<dyn MatchState + 'a>,
    requested_party: MatchParty,
    answers: Vec<RecordedAnswer>,
}

impl<'a> AnswerLog<'a> {
    pub fn new(inner: Box<dyn MatchState + 'a>) -> Self {
        Self {
            inner,
            requested_party: MatchParty::Referee,
            answers: Vec::new(),
        }
    }
}

impl MatchState for AnswerLog<'_> {
    fn get_reply_format(&self) -> ReplyFormat {
        self.inner.get_reply_format()
    }

    fn get_next_request(&mut self) -> Option<TurnRequest<'_>> {
        let request = self.inner.get_next_request()?;
        self.requested_party = request.party;
        Some(request)
    }

    fn submit_reply(
        &mut self,
        reply: Result<TimedReply<'_>, RunVerdict>,
    ) -> Result<(), RefereeError> {
        if let MatchParty::Bot(seat_index) = self.requested_party {
            self.answers.push(RecordedAnswer {
                seat_index,
                charged_time: reply
                    .as_ref()
                    .map_or(Duration::ZERO, |answer| answer.charged_time),
                reply: reply.clone().map(|answer| answer.text.into()),
            });
        }
        let result = self.inner.submit_reply(reply);
        result.map_err(|error| error.with_answers(std::mem::take(&mut self.answers)))
    }

    fn into_outcome(self: Box<Self>) -> MatchOutcome {
        self.inner.into_outcome()
    }
}
