//! Sends input to one bot process during mode detection, and observes its output and exit.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use crate::build::MAX_REPLY_OUTPUT_BYTES;
use crate::diagnostics::ErrorPattern;
use crate::process::{
    HostError, Program, StartRequest, StderrTarget, StdinMode, Supervisor, TimeLimits, TurnEvent,
};

/// The condition that ended a wait in a [`ProbeSession`].
#[derive(Clone, Copy, PartialEq)]
pub enum ProbeEvent {
    /// The process has printed the requested number of moves.
    MovesReceived,
    /// The process has read its input and has slept for longer than the idle timeout.
    Idle,
    /// The process exited with status 0 and within its limits.
    CleanExit,
    Crash,
    /// The process exceeded its time limit or `OUTPUT_LIMIT`, and is still running.
    Overrun,
}

/// The interaction with one bot process during mode detection.
pub struct ProbeSession<'a> {
    pub supervisor: &'a mut Supervisor,
    is_move: fn(&[u8]) -> bool,
    /// `CleanExit` or `Crash` after the process has exited, otherwise `None`.
    pub end_event: Option<ProbeEvent>,
    /// The longest sleep time observed in a single turn.
    pub max_sleep_time: Duration,
}

impl<'a> ProbeSession<'a> {
    pub fn new(supervisor: &'a mut Supervisor, is_move: fn(&[u8]) -> bool) -> Self {
        Self {
            supervisor,
            is_move,
            end_event: None,
            max_sleep_time: Duration::ZERO,
        }
    }

    /// Starts a new process in a clean working directory, sends `input`, and leaves stdin open.
    pub async fn start_process(
        &mut self,
        program: &Arc<Program>,
        time_limits: TimeLimits,
        seed: u32,
        input: &[u8],
        stderr_target: StderrTarget,
    ) -> Result<(), HostError> {
        (self.end_event, self.max_sleep_time) = (None, Duration::ZERO);
        self.supervisor.start_run(program, time_limits).await?;
        self.supervisor.pipes().stderr_target = stderr_target;
        self.supervisor
            .start_process(StartRequest {
                seed,
                input,
                stdin: StdinMode::KeepOpen,
            })
            .await
    }

    /// Waits until the process has printed `move_count` moves in total, exits, overruns a limit, or
    /// has slept for `idle_timeout` in this turn.
    pub async fn wait_for_moves(
        &mut self,
        move_count: usize,
        idle_timeout: Duration,
    ) -> Result<ProbeEvent, HostError> {
        loop {
            if self.parse_moves().len() >= move_count {
                return Ok(ProbeEvent::MovesReceived);
            }
            if let Some(end_event) = self.end_event {
                return Ok(end_event);
            }
            if self.get_output_length() > MAX_REPLY_OUTPUT_BYTES {
                return Ok(ProbeEvent::Overrun);
            }
            match self.supervisor.wait_for_event().await? {
                TurnEvent::Exited(exit, _) if exit.is_success() => {
                    self.end_event = Some(ProbeEvent::CleanExit)
                }
                TurnEvent::Exited(..) => self.end_event = Some(ProbeEvent::Crash),
                TurnEvent::TimedOut(_) => return Ok(ProbeEvent::Overrun),
                TurnEvent::Output => {}
                TurnEvent::Waiting => {
                    self.max_sleep_time = self.max_sleep_time.max(self.supervisor.get_sleep_time());
                    if self.supervisor.get_sleep_time() > idle_timeout && self.has_read_input() {
                        return Ok(ProbeEvent::Idle);
                    }
                }
            }
        }
    }

    /// Waits until the process exits, overruns a limit or sleeps for `idle_timeout`, regardless of
    /// its moves.
    pub async fn wait_until_idle(
        &mut self,
        idle_timeout: Duration,
    ) -> Result<ProbeEvent, HostError> {
        self.wait_for_moves(usize::MAX, idle_timeout).await
    }

    pub async fn close_stdin_and_wait(&mut self) -> Result<ProbeEvent, HostError> {
        self.supervisor.pipes().close_input()?;
        self.wait_until_idle(Duration::MAX).await
    }

    pub fn send_turn(&mut self, input: &[u8]) -> io::Result<()> {
        self.supervisor.end_turn();
        self.supervisor.start_turn(input)
    }

    /// Sends `input` as a new turn, unless it is empty or the process has exited.
    pub fn send_extra_input(&mut self, input: &[u8]) -> io::Result<()> {
        if input.is_empty() || self.end_event.is_some() {
            return Ok(());
        }
        self.send_turn(input)
    }

    /// Returns whether the process has printed a stack trace on stdout or stderr.
    pub fn has_stack_trace(&mut self) -> bool {
        let pipes = self.supervisor.pipes();
        contains_stack_trace(&pipes.format_stderr_excerpt())
            || contains_stack_trace(&String::from_utf8_lossy(&pipes.output))
    }

    /// Returns whether stdout contains a stack trace after the last move.
    pub fn has_trailing_stack_trace(&mut self) -> bool {
        let output = &self.supervisor.pipes().output;
        let lines = output.split_inclusive(|&byte| byte == b'\n').rev();
        let trailing_lines = lines.take_while(|line| !(self.is_move)(line.trim_ascii_end()));
        let length: usize = trailing_lines.map(<[u8]>::len).sum();
        contains_stack_trace(&String::from_utf8_lossy(&output[output.len() - length..]))
    }

    /// Returns whether the process has started reading its latest input. Returns false after an
    /// exit, when this cannot be determined.
    pub fn has_read_input(&mut self) -> bool {
        self.end_event.is_none() && self.supervisor.pipes().has_started_reading()
    }

    /// Returns the number of bytes that the process has written to stdout.
    pub fn get_output_length(&mut self) -> usize {
        self.supervisor.pipes().output.len()
    }

    /// Returns up to the first two moves in stdout. As in a real run, the last line needs no
    /// newline if the process has exited.
    pub fn parse_moves(&mut self) -> Vec<String> {
        let output = crate::files::text_file::decode_text(&self.supervisor.pipes().output);
        let lines = output
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n') || self.end_event.is_some());
        let moves = lines
            .map(|line| line.trim_end_matches('\n'))
            .filter(|line| (self.is_move)(line.as_bytes()));
        moves.take(2).map(str::to_owned).collect()
    }

    /// Returns whether stdout ends in a move without a trailing newline.
    pub fn has_unterminated_move(&mut self) -> bool {
        self.supervisor
            .pipes()
            .output
            .rsplit(|&byte| byte == b'\n')
            .next()
            .is_some_and(self.is_move)
    }
}

/// Returns whether `text` contains a stack trace. Python's "Exception ignored" reports are
/// excluded, because they come from destructors at shutdown and do not abort the program.
fn contains_stack_trace(text: &str) -> bool {
    let before_shutdown = text.split("Exception ignored").next().unwrap_or(text);
    ErrorPattern::StackTrace.matches_text(before_shutdown)
}
