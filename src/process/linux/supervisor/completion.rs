//! Runs a non-interactive program to completion.

use std::sync::Arc;

use super::{StartRequest, Supervisor, TurnEvent};
use crate::model::Timeout;
use crate::process::{HostError, ProcessExit, Program, TimeLimits};

/// How the buffered stdout of a program is bounded. Each size is in bytes.
#[derive(Clone, Copy, Debug)]
pub enum StdoutLimit {
    /// More output ends the wait with [`EventCompletion::OutputLimitExceeded`].
    Strict(usize),
    /// Only the start of the output is retained.
    Head(usize),
    /// The end of the output is retained: up to twice this size, from a line boundary if possible.
    Tail(usize),
}

impl StdoutLimit {
    /// Removes the part of `stdout` that this limit does not retain.
    pub fn trim_output(self, stdout: &mut Vec<u8>) {
        match self {
            Self::Head(size) => stdout.truncate(size),
            Self::Tail(size) if stdout.len() > 2 * size => {
                let cut_offset = stdout.len() - size;
                let newline_offset = memchr::memchr(b'\n', &stdout[cut_offset..]).unwrap_or(0);
                stdout.drain(..cut_offset + newline_offset);
            }
            Self::Tail(_) | Self::Strict(_) => {}
        }
    }
}

/// The condition that ended the wait for a program.
pub enum EventCompletion {
    Exited(ProcessExit),
    TimedOut(Timeout),
    OutputLimitExceeded,
}

impl EventCompletion {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Exited(exit) if exit.is_success())
    }
}

impl Supervisor {
    /// Runs `program` in a new run with `input` as its entire stdin, and kills it if it exceeds a
    /// limit. Its stdout and stderr remain in [`Self::pipes`].
    pub async fn run_to_completion(
        &mut self,
        program: &Arc<Program>,
        time_limits: TimeLimits,
        input: &[u8],
        stdout_limit: StdoutLimit,
    ) -> Result<EventCompletion, HostError> {
        self.start_run(program, time_limits).await?;
        let request = StartRequest {
            input,
            ..StartRequest::default()
        };
        self.start_process(request).await?;
        let completion = self.wait_for_completion(stdout_limit).await?;
        self.stop_process().await?;
        stdout_limit.trim_output(&mut self.pipes.output);
        Ok(completion)
    }

    /// Waits until the started process exits or exceeds a limit, in which case it may still be
    /// running.
    pub async fn wait_for_completion(
        &mut self,
        stdout_limit: StdoutLimit,
    ) -> Result<EventCompletion, HostError> {
        loop {
            let event = self.wait_for_event().await?;
            let stdout = &mut self.pipes.output;
            if matches!(stdout_limit, StdoutLimit::Strict(size) if stdout.len() > size) {
                return Ok(EventCompletion::OutputLimitExceeded);
            }
            stdout_limit.trim_output(stdout);
            match event {
                TurnEvent::Output | TurnEvent::Waiting => {}
                TurnEvent::TimedOut(timeout) => return Ok(EventCompletion::TimedOut(timeout)),
                TurnEvent::Exited(exit, _) => return Ok(EventCompletion::Exited(exit)),
            }
        }
    }
}
