//! The state of one worker thread: a supervisor for each seat, and one for a referee.

use std::sync::Arc;

use super::MatchError;
use super::play::{PlayedMatch, run_match_loop};
use crate::build::Bot;
use crate::model::{ReplyFormat, Seat};
use crate::player::Player;
use crate::process::{Backend, HostError, HostFailure, Supervisor, run_with_retries};
use crate::rules::MatchState;

/// The bots and the referee of a match.
#[derive(Clone, Copy)]
pub struct MatchParticipants<'a> {
    /// In seat order.
    pub bots: &'a [&'a Bot],
    pub first_seat: Seat,
    pub referee: Option<&'a Bot>,
    /// The course's seed, from which each bot's seed is derived.
    pub seed: u64,
}

/// Plays matches on one thread, reusing its supervisors between matches.
pub struct Worker<B: Backend = Supervisor> {
    host: Arc<B::Shared>,
    /// Opened lazily by `get_supervisors`.
    supervisors: Vec<B>,
}

impl<B: Backend> Worker<B> {
    pub fn new(host: Arc<B::Shared>) -> Self {
        Self {
            host,
            supervisors: Vec::new(),
        }
    }

    pub fn get_supervisors(&mut self, count: usize) -> Result<&mut [B], HostError> {
        while self.supervisors.len() < count {
            self.supervisors.push(B::open(&self.host)?);
        }
        Ok(&mut self.supervisors[..count])
    }

    /// Stops the worker's monitors and fork servers, so that the next match shares no state with
    /// the previous match.
    pub fn reset_supervisors(&mut self) {
        self.supervisors.clear();
    }

    pub async fn play_match<'a>(
        &mut self,
        start_match: impl Fn() -> Box<dyn MatchState + 'a>,
        participants: MatchParticipants<'_>,
    ) -> Result<PlayedMatch, MatchError> {
        self.play_with_retries(async |worker| {
            worker.attempt_match(start_match(), participants).await
        })
        .await
    }

    /// Calls `play`, and retries the match after a [`HostFailure`]. The error is appended to the
    /// `detail` of each run of a retried match.
    pub(super) async fn play_with_retries(
        &mut self,
        play: impl AsyncFn(&mut Self) -> Result<PlayedMatch, MatchError>,
    ) -> Result<PlayedMatch, MatchError> {
        let mut attempt_count = 0;
        let attempt = async || {
            attempt_count += 1;
            let referee_error = match play(self).await {
                Ok(played) => return Ok(Ok(played)),
                Err(MatchError::Process(error)) => return Err(error),
                Err(MatchError::Referee(error)) => error,
            };
            // A referee failure that the host may have caused is retried. The last attempt keeps
            // the referee's error, which is more informative than a host error.
            match referee_error
                .get_fault()
                .and_then(HostFailure::infer_from_fault)
            {
                Some(host_error) if attempt_count < HostFailure::MAX_ATTEMPTS => {
                    Err(host_error.into())
                }
                _ => Ok(Err(referee_error)),
            }
        };
        let (played, host_error) = run_with_retries(attempt).await?;
        let mut played = played?;
        played.attempt_count = attempt_count;
        if let Some(host_error) = host_error {
            for run in &mut played.runs {
                let detail = format!(
                    "{} (played again, since {host_error})",
                    run.run_verdict.detail
                );
                run.run_verdict.detail = detail.trim_start().to_owned();
            }
        }
        Ok(played)
    }

    pub(super) async fn attempt_match(
        &mut self,
        match_state: Box<dyn MatchState + '_>,
        participants: MatchParticipants<'_>,
    ) -> Result<PlayedMatch, MatchError> {
        let MatchParticipants {
            bots,
            first_seat,
            referee,
            seed,
        } = participants;
        let supervisors = self.get_supervisors(bots.len() + usize::from(referee.is_some()))?;
        let (seat_supervisors, referee_supervisors) = supervisors.split_at_mut(bots.len());
        reorder_supervisors(seat_supervisors, bots);
        let mut players = Vec::with_capacity(bots.len());
        for ((supervisor, bot), seat) in seat_supervisors.iter_mut().zip(bots).zip(first_seat..) {
            players.push(
                Player::begin_run(supervisor, bot, match_state.get_reply_format(), seed, seat)
                    .await?,
            );
        }
        let referee = match referee {
            Some(program) => Some(
                Player::begin_run(
                    &mut referee_supervisors[0],
                    program,
                    ReplyFormat::Any,
                    seed,
                    0,
                )
                .await?,
            ),
            None => None,
        };
        run_match_loop(match_state, players, referee).await
    }
}

/// Reorders `seat_supervisors` so that each of `bots` gets a supervisor that has already loaded it,
/// if one is available.
fn reorder_supervisors(seat_supervisors: &mut [impl Backend], bots: &[&Bot]) {
    for (seat_index, bot) in bots.iter().enumerate() {
        if bot.is_loaded_in(&seat_supervisors[seat_index]) {
            continue;
        }
        let unused_index = (0..seat_supervisors.len()).find(|&other_index| {
            bot.is_loaded_in(&seat_supervisors[other_index])
                && !bots[other_index].is_loaded_in(&seat_supervisors[other_index])
        });
        if let Some(other_index) = unused_index {
            seat_supervisors.swap(seat_index, other_index);
        }
    }
}

#[cfg(test)]
mod tests;
