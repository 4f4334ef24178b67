//! Plays the turns of a persistent bot, which is one process for the whole run, and enforces its
//! time limit between turns.

use std::io;
use std::time::{Duration, Instant};

use super::fault_classifier::TurnFailure;
use super::{Player, terminate_last_line};
use crate::build::MAX_REPLY_OUTPUT_BYTES;
use crate::model::ReplyLength;
use crate::process::{Backend, HostError, StdinMode, TurnEvent};

/// Input buffered from requests that expect zero reply lines. It is sent with the next request that
/// expects a reply, so the bot processes it in a turn with a known time limit, regardless of the
/// other bots' timing.
#[derive(Default)]
pub struct PendingInput {
    input: Vec<u8>,
    /// The longest time limit among the buffered requests. It is added to the limit of the next
    /// turn.
    time_limit: Duration,
}

impl<B: Backend> Player<'_, B> {
    /// Returns whether there is buffered input that [`Self::flush_pending_input`] can still
    /// deliver.
    pub fn has_pending_input(&self) -> bool {
        !self.pending_input.input.is_empty() && self.exit.is_none()
    }

    /// Sends the remaining buffered input, and waits up to one turn for the bot to process it. No
    /// reply is expected, so neither an exit nor a timeout is a fault.
    pub async fn flush_pending_input(&mut self) -> Result<(), HostError> {
        let limit = Some(self.pending_input.time_limit).filter(|time| !time.is_zero());
        self.run.supervisor.set_turn_limit(limit);
        self.send_turn_input(b"").await?;
        while self.run.supervisor.get_stdout_buffer().len() <= MAX_REPLY_OUTPUT_BYTES {
            match self.wait_for_event().await? {
                TurnEvent::Waiting if self.run.supervisor.is_waiting_for_input() => break,
                TurnEvent::Output | TurnEvent::Waiting => {}
                TurnEvent::TimedOut(_) => break,
                TurnEvent::Exited(exit, _) => {
                    self.exit = Some(exit);
                    break;
                }
            }
        }
        Ok(())
    }

    /// Keeps this bot suspended until its next turn. Returns when to call this again.
    pub fn enforce_suspension(&mut self) -> io::Result<Option<Instant>> {
        self.run.supervisor.enforce_suspension()
    }

    pub(super) fn buffer_input(&mut self, input: &[u8], time_limit: Option<Duration>) {
        if !input.is_empty() {
            self.pending_input.input.extend_from_slice(input);
            self.pending_input.time_limit = self
                .pending_input
                .time_limit
                .max(time_limit.unwrap_or_default());
        }
    }

    /// Sets the time limit of the next turn, and returns the extra time that the buffered input
    /// contributed to it.
    pub(super) fn apply_turn_limit(&mut self, time_limit: Option<Duration>) -> Duration {
        let extra_time = std::mem::take(&mut self.pending_input.time_limit);
        let limit = if extra_time.is_zero() {
            time_limit
        } else {
            Some(time_limit.unwrap_or(self.run.bot.time_limits.turn) + extra_time)
        };
        self.run.supervisor.set_turn_limit(limit);
        extra_time
    }

    /// Starts a persistent bot's turn by sending the buffered input followed by `input`.
    pub(super) async fn send_turn_input(&mut self, input: &[u8]) -> Result<(), HostError> {
        let mut combined_input = std::mem::take(&mut self.pending_input.input);
        let input = if combined_input.is_empty() {
            input
        } else {
            combined_input.extend_from_slice(input);
            &combined_input
        };
        if std::mem::replace(&mut self.has_started, true) {
            return Ok(self.run.supervisor.start_turn(input)?);
        }
        let start_request = self.create_start_request(input, StdinMode::KeepOpen);
        self.run.supervisor.start_process(start_request).await
    }

    pub(super) async fn read_persistent_reply(
        &mut self,
        length: ReplyLength<'_>,
    ) -> Result<Option<TurnFailure>, HostError> {
        loop {
            // The `OUTPUT_LIMIT` check must not depend on how the output is split across reads.
            let has_reply = self.consume_reply(length);
            let partial_line_bytes = if has_reply {
                0
            } else {
                self.run.supervisor.get_stdout_buffer().len()
            };
            if self.extra_stdout.len() + self.reply.byte_count + partial_line_bytes
                > MAX_REPLY_OUTPUT_BYTES
            {
                return Ok(Some(TurnFailure::TooMuchOutput));
            }
            if has_reply {
                break;
            }
            if let Some(exit) = self.exit.take() {
                return Ok(Some(TurnFailure::Exited(exit)));
            }
            match self.wait_for_event().await? {
                TurnEvent::Output | TurnEvent::Waiting => {}
                TurnEvent::Exited(exit, _) if exit.violation.is_some() => {
                    return Ok(Some(TurnFailure::Exited(exit)));
                }
                TurnEvent::TimedOut(timeout) | TurnEvent::Exited(_, Some(timeout)) => {
                    return Ok(Some(TurnFailure::Timeout(timeout)));
                }
                TurnEvent::Exited(exit, None) => {
                    // After a failed exit, a partial last line is truncated output and must not
                    // count as a reply.
                    if exit.is_success() {
                        self.has_added_newline =
                            terminate_last_line(self.run.supervisor.get_stdout_buffer());
                    }
                    self.exit = Some(exit);
                }
            }
        }
        Ok(if self.exit.is_some() {
            None
        } else {
            self.run.supervisor.end_turn().map(TurnFailure::Timeout)
        })
    }
}
