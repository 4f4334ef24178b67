//! Runs a bot that a tester judges: one process per run, whose stdin and stdout are recorded byte
//! for byte.

use std::io;

use super::bot_run::{BotRun, derive_process_seed};
use super::fault_classifier::{FailureContext, TurnFailure, get_fault_verdict};
use crate::build::Bot;
use crate::model::{
    BotTags, Deadline, Digest, Fault, Mode, RawIo, ResourceUsage, RunVerdict, Timeout, Transcript,
};
use crate::process::{
    Backend, HostError, ProcessExit, StartRequest, StdinMode, Supervisor, TurnEvent, WaitStatus,
};
use crate::rules::referee::tester::MAX_CASE_BYTES;

/// A bot's process for one test case, with its recorded input, output and exit state.
pub struct Solver<'a> {
    run: BotRun<'a, Supervisor>,
    /// The value of `ARENA_SEED` for the process.
    seed: u32,
    state: SolverState,
    raw_io: RawIo,
    /// True if the last poll found the process sleeping with all its input read, and no input has
    /// been sent since.
    is_waiting: bool,
}

enum SolverState {
    NotStarted,
    Running,
    Exited(WaitStatus, Option<Fault>),
}

impl<'a> Solver<'a> {
    pub async fn begin_run(
        supervisor: &'a mut Supervisor,
        bot: &'a Bot,
        seed: u64,
    ) -> Result<Self, HostError> {
        let seed_digest = Digest::default()
            .with_part("solver")
            .with_part(seed.to_le_bytes());
        Ok(Self {
            run: BotRun::begin_run(supervisor, bot).await?,
            seed: derive_process_seed(seed_digest),
            state: SolverState::NotStarted,
            raw_io: RawIo::default(),
            is_waiting: false,
        })
    }

    /// Runs the solver to completion with `case` as its entire stdin.
    pub async fn run_with_input(&mut self, case: &[u8]) -> Result<(), HostError> {
        self.start_process(case, StdinMode::Close).await?;
        while self.is_running() {
            let event = self.wait_for_event().await?;
            self.handle_event(event).await?;
        }
        Ok(())
    }

    /// Starts the solver with stdin open for [`Self::send_input`].
    pub async fn start_interactive(&mut self) -> Result<(), HostError> {
        self.raw_io.input = Some(Vec::new());
        self.start_process(b"", StdinMode::Stream).await
    }

    async fn start_process(&mut self, input: &[u8], stdin: StdinMode) -> Result<(), HostError> {
        self.state = SolverState::Running;
        let seed = self.seed;
        self.run
            .supervisor
            .start_process(StartRequest { seed, input, stdin })
            .await
    }

    /// Waits for the next process event. This method is cancel-safe.
    pub async fn wait_for_event(&mut self) -> Result<TurnEvent, HostError> {
        self.run.supervisor.wait_for_event().await
    }

    pub async fn handle_event(&mut self, event: TurnEvent) -> Result<(), HostError> {
        let is_after_poll = matches!(event, TurnEvent::Waiting | TurnEvent::TimedOut(_));
        self.is_waiting = is_after_poll && self.run.supervisor.is_waiting_for_input();
        self.collect_output();
        match event {
            TurnEvent::Exited(exit, timeout) => self.record_exit(exit, timeout, true),
            TurnEvent::TimedOut(timeout) => {
                let exit = self
                    .run
                    .supervisor
                    .stop_process()
                    .await?
                    .unwrap_or_default();
                self.record_exit(exit, Some(timeout), false)
            }
            _ if self.get_stdout().len() > MAX_CASE_BYTES => self.stop_process().await,
            TurnEvent::Output => {
                self.run.supervisor.charge_idle_time();
                Ok(())
            }
            TurnEvent::Waiting => Ok(()),
        }
    }

    /// Sends `bytes` to the solver's stdin and records them. Does nothing if the solver is not
    /// running.
    pub fn send_input(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.is_running() {
            return Ok(());
        }
        let (_, previous_output_length) =
            self.raw_io.turn_offsets.last().copied().unwrap_or_default();
        if self.get_stdout().len() > previous_output_length {
            self.log_stderr();
            let lengths = (self.get_sent_input().len(), self.get_stdout().len());
            self.raw_io.turn_offsets.push(lengths);
        }
        self.raw_io.input.get_or_insert_default().extend(bytes);
        self.is_waiting = false;
        self.run.supervisor.forward_input(bytes)
    }

    pub fn close_input(&mut self) -> io::Result<()> {
        self.run.supervisor.exempt_idle_time();
        self.run.supervisor.pipes().close_input()
    }

    /// Sets whether the judge may still send input. While `is_due` is true, the solver's sleep
    /// causes no timeout.
    pub fn set_partner_due(&mut self, is_due: bool) {
        self.run.supervisor.set_peer_output_expected(is_due);
    }

    /// Stops the solver. This is a fault only if the solver has already exceeded a limit.
    pub async fn stop_process(&mut self) -> Result<(), HostError> {
        let Some((exit, timeout)) = self.run.supervisor.abort_stream().await? else {
            return Ok(());
        };
        self.collect_output();
        self.record_exit(exit, timeout, false)
    }

    fn collect_output(&mut self) {
        self.raw_io
            .output
            .append(self.run.supervisor.get_stdout_buffer());
    }

    fn record_exit(
        &mut self,
        exit: ProcessExit,
        timeout: Option<Timeout>,
        is_own_exit: bool,
    ) -> Result<(), HostError> {
        let status = exit.status;
        let context = FailureContext {
            has_output_line: self.count_turns() <= 1 && self.get_stdout().contains(&b'\n'),
            stderr: self.log_stderr(),
            ..FailureContext::new(Mode::PerMove, exit.violation)
        };
        let fault = if self.get_stdout().len() > MAX_CASE_BYTES {
            self.raw_io.output.truncate(MAX_CASE_BYTES);
            let limit = MAX_CASE_BYTES as u64;
            Some(Fault::OutputLimitExceeded { limit })
        } else if let Some(timeout) = timeout.filter(|timeout| self.is_deadlocked(timeout)) {
            Some(Fault::Deadlock(to_run_timeout(timeout)))
        } else if let Some(timeout) = timeout {
            let failure = TurnFailure::Timeout(to_run_timeout(timeout));
            Some(self.run.classify_failure(failure, context)?)
        } else if exit.violation.is_some() || (is_own_exit && !exit.is_success()) {
            Some(
                self.run
                    .classify_failure(TurnFailure::Exited(exit), context)?,
            )
        } else {
            None
        };
        self.state = SolverState::Exited(status, fault);
        Ok(())
    }

    fn is_deadlocked(&self, timeout: &Timeout) -> bool {
        self.is_waiting && self.raw_io.input.is_some() && !timeout.is_cpu_bound()
    }

    fn log_stderr(&mut self) -> String {
        self.run.log_stderr(self.count_turns())
    }

    pub fn has_started(&self) -> bool {
        !matches!(self.state, SolverState::NotStarted)
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, SolverState::Running)
    }

    pub fn is_waiting(&self) -> bool {
        self.is_waiting
    }

    pub fn has_output_ended(&mut self) -> bool {
        self.has_started() && self.run.supervisor.pipes().has_output_ended()
    }

    pub fn get_exit_status(&self) -> Option<WaitStatus> {
        match self.state {
            SolverState::Exited(status, _) => Some(status),
            SolverState::NotStarted | SolverState::Running => None,
        }
    }

    pub fn get_fault_verdict(&self) -> Option<RunVerdict> {
        let SolverState::Exited(_, Some(fault)) = &self.state else {
            return None;
        };
        Some(RunVerdict::from_fault(
            get_fault_verdict(fault),
            None,
            fault.clone(),
        ))
    }

    /// Returns all bytes sent with [`Self::send_input`].
    pub fn get_sent_input(&self) -> &[u8] {
        self.raw_io.input.as_deref().unwrap_or_default()
    }

    pub fn get_stdout(&self) -> &[u8] {
        &self.raw_io.output
    }

    pub fn count_turns(&self) -> u32 {
        self.raw_io.turn_offsets.len() as u32 + 1
    }

    /// Returns the run's resource usage, tags and transcript. Call this only after the process has
    /// exited.
    pub fn finish_run(
        mut self,
        has_failed: bool,
    ) -> (ResourceUsage, Option<Box<BotTags>>, Transcript) {
        self.run.log.has_run_failed = has_failed;
        let (usage, captured_output) = self.run.finish_run();
        let transcript = Transcript {
            log: captured_output.entries,
            raw_io: Some(self.raw_io),
            ..Transcript::default()
        };
        (usage, captured_output.tags, transcript)
    }
}

/// Converts a turn deadline in `timeout` to a run deadline, because a solver's run is a single
/// turn.
fn to_run_timeout(timeout: Timeout) -> Timeout {
    match timeout.deadline {
        Deadline::Turn => Timeout {
            deadline: Deadline::Run,
            ..timeout
        },
        _ => timeout,
    }
}
