//! Detects whether a bot is per-move or persistent, by playing the first turns of sample courses.
//!
//! [`ModeProbe`] is the entry type. It runs each process through a [`ProbeSession`], classifies
//! each sample start as a `ProbeResult`, and combines the results into a [`DetectedMode`].
//!
//! Running a persistent bot in per-move mode would discard its state and hide its later faults. A
//! bot is therefore detected as per-move only if it replies and exits with status 0, and a fault is
//! never evidence for that mode. A stack trace after the move counts as a fault, because a runtime
//! may exit with status 0 after a thread has crashed.

mod session;

use std::sync::Arc;
use std::time::Duration;

use tracing::debug;

use self::session::{ProbeEvent, ProbeSession};
use super::{PrepareError, UnplayableReason};
use crate::game::{SampleStart, TurnProtocol};
use crate::model::Mode;
use crate::process::{HostError, Program, StderrTarget, Supervisor, TimeLimits};

/// A bot that has read its input and sleeps for this long is assumed to be waiting for more input.
const IDLE_TIMEOUT: Duration = Duration::from_millis(60);
/// The idle timeout for decisions that no later step verifies.
const LONG_IDLE_TIMEOUT: Duration = Duration::from_millis(400);
/// The minimum turn limit while probing, so that the mode of a bot that slightly exceeds a short
/// limit is still detected.
const MIN_TURN_LIMIT: Duration = Duration::from_millis(500);
const START_COUNT: u64 = 12;
/// The number of overruns after which probing stops, because each takes a full time limit.
const MAX_OVERRUNS: usize = 3;

/// Determines a program's [`Mode`] by running it on the game's sample starts.
pub struct ModeProbe<'a> {
    session: ProbeSession<'a>,
    program: &'a Arc<Program>,
    time_limits: TimeLimits,
    protocol: &'a TurnProtocol,
}

/// The mode that a [`ModeProbe`] selected, and whether it was observed or assumed.
pub enum DetectedMode {
    Observed(Mode),
    /// No start was conclusive. The value is the mode in which the bot's runs report its faults
    /// accurately.
    Assumed(Mode),
}

/// The result of probing one sample start.
#[derive(Clone, Copy, Debug, PartialEq)]
enum ProbeResult {
    Detected(Mode),
    NotFlushing,
    /// The bot replied to the first turn, ignored the second, and exited with status 0 at EOF.
    DrainsInput,
    /// The bot printed no valid reply, and either exited with status 0 or ran until EOF.
    NoAnswer,
    /// The bot crashed, or its first move ended the run.
    Inconclusive,
    Overrun,
    NeverStarted,
}

impl<'a> ModeProbe<'a> {
    pub fn new(
        supervisor: &'a mut Supervisor,
        program: &'a Arc<Program>,
        time_limits: TimeLimits,
        protocol: &'a TurnProtocol,
    ) -> Self {
        Self {
            session: ProbeSession::new(supervisor, protocol.is_move),
            program,
            time_limits,
            protocol,
        }
    }

    pub async fn detect_mode(mut self) -> Result<DetectedMode, PrepareError> {
        let mut results = Vec::new();
        for start_index in 0..START_COUNT {
            // A persistent bot may be silent or slow on one turn, so `DrainsInput` must be observed
            // twice.
            let has_drained = results.contains(&ProbeResult::DrainsInput);
            let idle_timeout = if has_drained {
                LONG_IDLE_TIMEOUT
            } else {
                IDLE_TIMEOUT
            };
            let result = self.probe_start(start_index, idle_timeout).await?;
            self.session.supervisor.stop_process().await?;
            debug!(start = start_index, ?result, "probed the mode");
            match result {
                ProbeResult::Detected(Mode::PerMove) => {
                    return Ok(self.confirm_per_move(start_index).await?);
                }
                ProbeResult::Detected(mode) => return Ok(DetectedMode::Observed(mode)),
                ProbeResult::DrainsInput if has_drained => {
                    return Ok(self.confirm_per_move(start_index).await?);
                }
                ProbeResult::NotFlushing => return Err(UnplayableReason::NotFlushing.into()),
                _ => results.push(result),
            }
            let overrun_count = results
                .iter()
                .filter(|&&result| result == ProbeResult::Overrun)
                .count();
            if result == ProbeResult::NeverStarted || overrun_count == MAX_OVERRUNS {
                break;
            }
        }
        let never_answers = results
            .iter()
            .all(|&result| result == ProbeResult::NoAnswer);
        let is_per_move = never_answers || results.contains(&ProbeResult::DrainsInput);
        Ok(DetectedMode::Assumed(if is_per_move {
            Mode::PerMove
        } else {
            Mode::Persistent
        }))
    }

    /// Probes the starts after `start_index`, at which the bot replied once and exited with status
    /// 0. A persistent bot that catches an error behaves the same way, but only a persistent bot
    /// replies to a second turn.
    async fn confirm_per_move(&mut self, start_index: u64) -> Result<DetectedMode, HostError> {
        let mut mode = Mode::PerMove;
        for index in start_index + 1..START_COUNT {
            let start = (self.protocol.create_sample_start)(index);
            let session = self.start_session(index, IDLE_TIMEOUT).await?;
            match session.wait_for_moves(1, IDLE_TIMEOUT).await? {
                // Stop if the bot waits for EOF, or if each further start would take a full time
                // limit.
                ProbeEvent::Idle | ProbeEvent::Overrun => break,
                ProbeEvent::MovesReceived
                    if session.end_event.is_none() && session.parse_moves().len() == 1 => {}
                _ => continue,
            }
            let Some(second_input) = get_second_input(&start, &session.parse_moves()[0]) else {
                continue;
            };
            session.send_turn(&second_input)?;
            match session.wait_for_moves(2, IDLE_TIMEOUT).await? {
                ProbeEvent::MovesReceived if session.has_read_input() => {
                    mode = Mode::Persistent;
                    break;
                }
                ProbeEvent::Overrun => break,
                _ => {}
            }
        }
        self.session.supervisor.stop_process().await?;
        debug!(mode = mode.as_str(), "probed the remaining starts");
        Ok(DetectedMode::Observed(mode))
    }

    /// Plays the first two turns of the sample start `start_index`, and classifies the bot's
    /// behavior.
    async fn probe_start(
        &mut self,
        start_index: u64,
        idle_timeout: Duration,
    ) -> Result<ProbeResult, HostError> {
        let start = (self.protocol.create_sample_start)(start_index);
        let session = self.start_session(start_index, idle_timeout).await?;
        let event = session.wait_for_moves(1, idle_timeout).await?;
        if event != ProbeEvent::Idle {
            return self
                .probe_second_turn(start_index, event, idle_timeout)
                .await;
        }
        let end_event = session.close_stdin_and_wait().await?;
        let Some(reply) = session.parse_moves().into_iter().next() else {
            return Ok(if end_event == ProbeEvent::Overrun {
                ProbeResult::Overrun
            } else {
                ProbeResult::NoAnswer
            });
        };
        let Some(second_input) = get_second_input(&start, &reply) else {
            return Ok(ProbeResult::Inconclusive);
        };
        // The bot may have been sleeping rather than waiting for EOF, so retry with an idle timeout
        // longer than that sleep.
        let extended_timeout = 2 * session.max_sleep_time + IDLE_TIMEOUT;
        let mut result = self
            .classify_late_reply(start_index, &second_input, end_event, extended_timeout)
            .await?;
        if result == ProbeResult::NotFlushing {
            result = self
                .classify_late_reply(
                    start_index,
                    &second_input,
                    end_event,
                    extended_timeout + self.get_turn_limit(),
                )
                .await?;
        }
        Ok(result)
    }

    /// Classifies a bot that printed its move only after stdin was closed, and then ended with
    /// `end_event`. `second_input` is the turn input that follows that move.
    async fn classify_late_reply(
        &mut self,
        start_index: u64,
        second_input: &[u8],
        end_event: ProbeEvent,
        idle_timeout: Duration,
    ) -> Result<ProbeResult, HostError> {
        let session = self.start_session(start_index, idle_timeout).await?;
        let event = session.wait_for_moves(1, idle_timeout).await?;
        if event != ProbeEvent::Idle {
            return self
                .probe_second_turn(start_index, event, idle_timeout)
                .await;
        }
        let (lacks_newline, previous_output_length) =
            (session.has_unterminated_move(), session.get_output_length());
        session.send_turn(second_input)?;
        let has_moved_before_eof =
            session.wait_for_moves(1, IDLE_TIMEOUT).await? == ProbeEvent::MovesReceived;
        if lacks_newline && session.get_output_length() > previous_output_length {
            return Ok(ProbeResult::Detected(Mode::Persistent));
        }
        if !has_moved_before_eof && session.end_event.is_none() {
            session.close_stdin_and_wait().await?;
        }
        let has_looped = session.parse_moves().len() > 1;
        if has_looped
            || (has_moved_before_eof
                && !self
                    .is_pausing_before_exit(start_index, second_input, idle_timeout)
                    .await?)
        {
            return Ok(ProbeResult::NotFlushing);
        }
        // A per-move bot never receives two turns in a real run, so a fault in this session is
        // ignored.
        Ok(match end_event {
            ProbeEvent::CleanExit => ProbeResult::Detected(Mode::PerMove),
            ProbeEvent::Overrun => ProbeResult::Overrun,
            _ => ProbeResult::NoAnswer,
        })
    }

    /// Continues a session whose first turn ended with `first_event` while stdin was open.
    async fn probe_second_turn(
        &mut self,
        start_index: u64,
        first_event: ProbeEvent,
        idle_timeout: Duration,
    ) -> Result<ProbeResult, HostError> {
        let start = (self.protocol.create_sample_start)(start_index);
        let session = &mut self.session;
        match first_event {
            ProbeEvent::MovesReceived => {}
            ProbeEvent::CleanExit => return Ok(ProbeResult::NoAnswer),
            ProbeEvent::Overrun if session.has_read_input() => return Ok(ProbeResult::Overrun),
            ProbeEvent::Overrun => return Ok(ProbeResult::NeverStarted),
            _ => return Ok(ProbeResult::Inconclusive),
        }
        // A bot of either mode may exit after a move that ends its run.
        let Some(second_input) = get_second_input(&start, &session.parse_moves()[0]) else {
            return Ok(ProbeResult::Inconclusive);
        };
        // Wait until the bot is idle, so that any later output is a reply to the second turn.
        let waits_until_idle = idle_timeout >= LONG_IDLE_TIMEOUT;
        if waits_until_idle
            && session
                .wait_until_idle(session.supervisor.get_sleep_time() + IDLE_TIMEOUT)
                .await?
                == ProbeEvent::Overrun
        {
            return Ok(ProbeResult::Overrun);
        }
        if let Some(end_event) = session.end_event {
            return self.classify_early_exit(start_index, end_event).await;
        }
        let (has_extra_move, previous_output_length) =
            (session.parse_moves().len() > 1, session.get_output_length());
        session.send_turn(&second_input)?;
        Ok(match session.wait_for_moves(2, idle_timeout).await? {
            ProbeEvent::MovesReceived if !has_extra_move && session.has_read_input() => {
                ProbeResult::Detected(Mode::Persistent)
            }
            ProbeEvent::Overrun if session.has_read_input() => {
                ProbeResult::Detected(Mode::Persistent)
            }
            ProbeEvent::Overrun => ProbeResult::Overrun,
            ProbeEvent::Idle
                if waits_until_idle && session.get_output_length() > previous_output_length =>
            {
                ProbeResult::Detected(Mode::Persistent)
            }
            ProbeEvent::Idle => {
                self.classify_idle_process(start_index, &second_input)
                    .await?
            }
            ProbeEvent::CleanExit if session.parse_moves().len() == 1 => {
                let result = self.withhold_second_turn(start_index).await?;
                let is_waiting = result == ProbeResult::Detected(Mode::Persistent);
                if is_waiting
                    && self
                        .is_pausing_before_exit(start_index, &second_input, idle_timeout)
                        .await?
                {
                    ProbeResult::Detected(Mode::PerMove)
                } else {
                    result
                }
            }
            ProbeEvent::MovesReceived | ProbeEvent::CleanExit | ProbeEvent::Crash => {
                self.withhold_second_turn(start_index).await?
            }
        })
    }

    /// Classifies a bot that has read its second turn and is sleeping without having replied.
    async fn classify_idle_process(
        &mut self,
        start_index: u64,
        second_input: &[u8],
    ) -> Result<ProbeResult, HostError> {
        // Check before closing stdin, because a stack trace caused by EOF is not a fault.
        let has_trace = self.session.has_stack_trace();
        let end_event = self.session.close_stdin_and_wait().await?;
        if end_event != ProbeEvent::CleanExit || self.session.parse_moves().len() != 1 {
            return Ok(ProbeResult::Detected(Mode::Persistent));
        }
        if has_trace
            && !self
                .has_recovered_from_trace(start_index, second_input)
                .await?
        {
            return Ok(ProbeResult::Inconclusive);
        }
        Ok(ProbeResult::DrainsInput)
    }

    /// Classifies a bot that replied to its first turn and exited while stdin was open.
    async fn classify_early_exit(
        &mut self,
        start_index: u64,
        end_event: ProbeEvent,
    ) -> Result<ProbeResult, HostError> {
        if end_event != ProbeEvent::CleanExit
            || (self.session.has_stack_trace()
                && !self.has_recovered_from_trace(start_index, b"").await?)
        {
            return Ok(ProbeResult::Inconclusive);
        }
        Ok(ProbeResult::Detected(Mode::PerMove))
    }

    /// Returns whether the bot replies once and exits with status 0 when it is sent `second_input`
    /// without its last line. A bot that reads stdin only to pause before exiting does so, whereas
    /// a persistent bot waits for the last line.
    async fn is_pausing_before_exit(
        &mut self,
        start_index: u64,
        second_input: &[u8],
        idle_timeout: Duration,
    ) -> Result<bool, HostError> {
        let last_line = second_input
            .split_inclusive(|&byte| byte == b'\n')
            .next_back();
        let partial_input = &second_input[..second_input.len() - last_line.map_or(0, <[u8]>::len)];
        let session = self.start_session(start_index, idle_timeout).await?;
        session.wait_for_moves(1, idle_timeout).await?;
        session.send_extra_input(partial_input)?;
        if session.wait_until_idle(Duration::MAX).await? != ProbeEvent::CleanExit
            || session.parse_moves().len() != 1
        {
            return Ok(false);
        }
        Ok(!session.has_stack_trace()
            || self
                .has_recovered_from_trace(start_index, partial_input)
                .await?)
    }

    /// Returns whether the bot prints its stack trace before its move, as it may when it handles a
    /// missing state file. `extra_input` is sent after the first turn.
    async fn has_recovered_from_trace(
        &mut self,
        start_index: u64,
        extra_input: &[u8],
    ) -> Result<bool, HostError> {
        let session = self
            .start_session_with_stderr(
                start_index,
                LONG_IDLE_TIMEOUT,
                StderrTarget::MergedWithStdout,
            )
            .await?;
        session.wait_for_moves(1, LONG_IDLE_TIMEOUT).await?;
        session.send_extra_input(extra_input)?;
        session.wait_until_idle(LONG_IDLE_TIMEOUT).await?;
        Ok(session.has_stack_trace() && !session.has_trailing_stack_trace())
    }

    /// Sends only the first turn, to distinguish a bot that exits after one turn from a bot that
    /// waits for the next.
    async fn withhold_second_turn(&mut self, start_index: u64) -> Result<ProbeResult, HostError> {
        let session = self.start_session(start_index, Duration::ZERO).await?;
        let end_event = session.wait_until_idle(Duration::MAX).await?;
        Ok(match end_event {
            _ if session.parse_moves().is_empty() => ProbeResult::Inconclusive,
            ProbeEvent::CleanExit | ProbeEvent::Crash => {
                self.classify_early_exit(start_index, end_event).await?
            }
            _ => ProbeResult::Detected(Mode::Persistent),
        })
    }

    async fn start_session(
        &mut self,
        start_index: u64,
        idle_timeout: Duration,
    ) -> Result<&mut ProbeSession<'a>, HostError> {
        self.start_session_with_stderr(start_index, idle_timeout, StderrTarget::Separate)
            .await
    }

    /// Starts a new process and sends the first turn of `start_index`. The turn limit is extended
    /// by `idle_timeout`, because the probe causes that wait.
    async fn start_session_with_stderr(
        &mut self,
        start_index: u64,
        idle_timeout: Duration,
        stderr_target: StderrTarget,
    ) -> Result<&mut ProbeSession<'a>, HostError> {
        let (course, seat) = (self.protocol.create_sample_start)(start_index);
        let first_input = course.start_run(seat).get_input().to_vec();
        let turn_limit = self.get_turn_limit() + idle_timeout;
        // A per-move bot may spend its entire turn on startup.
        let time_limits = TimeLimits {
            turn: turn_limit,
            run: Duration::MAX,
            startup: self.time_limits.startup.max(turn_limit),
        };
        self.session
            .start_process(
                self.program,
                time_limits,
                start_index as u32,
                &first_input,
                stderr_target,
            )
            .await?;
        Ok(&mut self.session)
    }

    fn get_turn_limit(&self) -> Duration {
        self.time_limits.turn.max(MIN_TURN_LIMIT)
    }
}

/// Returns the input that the game sends after the first `reply`, or `None` if that reply ends the
/// run.
fn get_second_input((course, seat): &SampleStart, reply: &str) -> Option<Vec<u8>> {
    let mut run_state = course.start_run(*seat);
    run_state
        .apply_reply(reply)
        .is_none()
        .then(|| run_state.get_input().to_vec())
}
