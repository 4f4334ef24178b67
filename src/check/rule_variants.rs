//! Variants of Maze Escape that implement common misinterpretations of its rules.

use super::BuiltInCheck;
use crate::engine::MatchError;
use crate::game::Course;
use crate::game::maze::Move;
use crate::model::{ReplyFormat, Run, RunVerdict, Seat, TimedReply};
use crate::rules::built_in::BuiltInMatch;
use crate::rules::{MatchOutcome, MatchState, RefereeError, TurnRequest};

/// The byte offsets of the view's three rows in a turn's input, after the line with the seat
/// number.
pub(super) const VIEW_ROW_OFFSETS: [usize; 3] = [2, 6, 10];

/// A modified maze rule that a bot's author may have assumed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RuleVariant {
    /// A turn has more than four lines.
    LongerTurn,
    /// Each turn takes two moves, so the second move is requested with empty input.
    TwoMovesPerTurn,
    /// The center cell of the view, where the bot is, contains `b`.
    MarkedCenter,
    /// The view does not rotate, and moves are absolute directions.
    Compass,
}

impl BuiltInCheck<'_> {
    pub(super) async fn play_rule_variant(
        &mut self,
        variant: RuleVariant,
        (seed, course, seat): (u64, &dyn Course, Seat),
    ) -> Result<Run, MatchError> {
        let game = self.game;
        let create_match = || {
            let inner = BuiltInMatch::new(game, course, seat..seat + 1);
            Box::new(VariantMatch {
                inner,
                variant,
                request_count: 0,
                quarter_turns: 0,
                input: Vec::new(),
            }) as _
        };
        let (run, _) = self.play_match(create_match, seed, seat).await?;
        Ok(run)
    }
}

struct VariantMatch<'a> {
    inner: BuiltInMatch<'a>,
    variant: RuleVariant,
    request_count: usize,
    /// The bot's clockwise rotation from its initial heading, in units of 90 degrees.
    quarter_turns: usize,
    input: Vec<u8>,
}

impl MatchState for VariantMatch<'_> {
    fn get_reply_format(&self) -> ReplyFormat {
        self.inner.get_reply_format()
    }

    fn get_next_request(&mut self) -> Option<TurnRequest<'_>> {
        self.request_count += 1;
        let TurnRequest { party, input, .. } = self.inner.get_next_request()?;
        self.input = input.to_vec();
        match self.variant {
            RuleVariant::LongerTurn if self.request_count > 1 => return None,
            RuleVariant::TwoMovesPerTurn if self.request_count > 2 => return None,
            RuleVariant::TwoMovesPerTurn if self.request_count == 2 => self.input.clear(),
            RuleVariant::TwoMovesPerTurn => {}
            RuleVariant::LongerTurn => self.input = input.repeat(2),
            RuleVariant::MarkedCenter => self.input[VIEW_ROW_OFFSETS[1] + 1] = b'b',
            RuleVariant::Compass => {
                for _ in 0..self.quarter_turns {
                    let previous_view = self.input.clone();
                    for (row, column) in itertools::iproduct!(0..3, 0..3) {
                        self.input[VIEW_ROW_OFFSETS[row] + column] =
                            previous_view[VIEW_ROW_OFFSETS[2 - column] + row];
                    }
                }
            }
        }
        Some(TurnRequest::with_default_limits(party, &self.input))
    }

    fn submit_reply(
        &mut self,
        mut reply: Result<TimedReply<'_>, RunVerdict>,
    ) -> Result<(), RefereeError> {
        if self.variant == RuleVariant::Compass
            && let Ok(timed_reply) = &mut reply
            && let Some(parsed_move) = Move::from_line(timed_reply.text.as_bytes())
        {
            let previous_quarter_turns =
                std::mem::replace(&mut self.quarter_turns, parsed_move as usize);
            timed_reply.text =
                Move::ALL[(parsed_move as usize + 4 - previous_quarter_turns) % 4].as_str();
        }
        self.inner.submit_reply(reply)
    }

    fn into_outcome(self: Box<Self>) -> MatchOutcome {
        Box::new(self.inner).into_outcome()
    }
}
