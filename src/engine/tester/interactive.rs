//! Forwards bytes between a solver and an interactive judge that run concurrently, and determines
//! which of them failed first.

use std::future::pending;
use std::time::{Duration, Instant};

use super::judge_runner::{JudgeError, JudgeRunner};
use crate::model::{RunVerdict, Verdict};
use crate::player::Solver;
use crate::process::relay::Relay;
use crate::process::{Pipes, ProcessExit, StdinMode, TurnEvent};
use crate::rules::referee::tester::{
    CommandRole, JudgeOutput, JudgeVerdict, MAX_CASE_BYTES, VerdictFormat,
};

/// If both programs sleep for this long, they are deadlocked, and the time is charged to the
/// solver. The timeout is shorter after judge output, since the judge rarely writes again before
/// the solver replies.
const IDLE_TIMEOUT_AFTER_SOLVER_OUTPUT: Duration = Duration::from_secs(5);
const IDLE_TIMEOUT_AFTER_JUDGE_OUTPUT: Duration = Duration::from_secs(1);
/// Maximum delay before the judge's EOF is forwarded to a solver that is not waiting for input.
const MAX_EOF_DELAY: Duration = Duration::from_millis(200);

/// The result of an interaction between a solver and a judge.
pub enum InteractionOutcome {
    /// The final judgement, or the solver's fault.
    Final(Result<JudgeVerdict, RunVerdict>),
    /// The interaction succeeded, and the `check` command decides the verdict. Holds the
    /// interactive judge's judgement, if any.
    NeedsCheck(Option<JudgeVerdict>),
}

/// The state of an interaction between a solver and a judge.
struct InteractiveSession<'t, 's, 'b> {
    solver: &'t mut Solver<'s>,
    judge_runner: &'t mut JudgeRunner<'b>,
    /// `Some` for a `drive` command, which starts the solver through the relay.
    relay: Option<Relay>,
    judge_exit: Option<ProcessExit>,
    /// The number of bytes of solver output that have been forwarded to the judge.
    forwarded_byte_count: usize,
    has_judge_written_last: bool,
    /// When the end of the judge's output was detected.
    judge_eof_time: Option<Instant>,
    /// Whether the judge's output ended before it received the solver's EOF. A later solver failure
    /// may then be a consequence of the judge's exit.
    has_judge_ended_first: bool,
    has_solver_output_ended: bool,
    is_solver_input_closed: bool,
    /// Whether the solver's stdin was closed before its output ended, which may have caused it to
    /// exit.
    was_solver_input_closed_first: bool,
}

pub async fn run_interaction(
    role: CommandRole,
    case: &[u8],
    solver: &mut Solver<'_>,
    judge_runner: &mut JudgeRunner<'_>,
) -> Result<InteractionOutcome, JudgeError> {
    let relay = (role == CommandRole::Drive).then(|| judge_runner.open_relay());
    let relay = relay.transpose()?;
    if relay.is_some() {
        judge_runner
            .start_command(role, case, StdinMode::Stream)
            .await?;
        judge_runner.supervisor.pipes().close_input()?;
    } else {
        judge_runner
            .start_command(role, b"", StdinMode::Stream)
            .await?;
        solver.start_interactive().await?;
    }
    let mut session = InteractiveSession {
        solver,
        judge_runner,
        relay,
        judge_exit: None,
        forwarded_byte_count: 0,
        has_judge_written_last: false,
        judge_eof_time: None,
        has_judge_ended_first: false,
        has_solver_output_ended: false,
        is_solver_input_closed: false,
        was_solver_input_closed_first: false,
    };
    let exit = loop {
        if let Some(fault) = session
            .solver
            .get_fault_verdict()
            .filter(|_| !session.has_judge_ended_first)
        {
            session.judge_runner.supervisor.stop_process().await?;
            return Ok(InteractionOutcome::Final(Err(fault)));
        }
        match session.judge_exit.clone() {
            Some(exit) => break exit,
            None => session.process_next_event().await?,
        }
    };
    session.resolve_outcome(&exit).await
}

impl InteractiveSession<'_, '_, '_> {
    /// Waits for an event from the relay, the judge or the solver, then forwards pending output in
    /// both directions.
    async fn process_next_event(&mut self) -> Result<(), JudgeError> {
        let relay_event = async {
            match &mut self.relay {
                Some(relay) => relay.wait_for_event().await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            event = relay_event => event?,
            event = self.judge_runner.supervisor.wait_for_event(), if self.judge_exit.is_none() => {
                match event? {
                    TurnEvent::Output | TurnEvent::Waiting => {}
                    TurnEvent::TimedOut(timeout) => return Err(self.judge_runner.create_timeout_error(timeout)),
                    TurnEvent::Exited(exit, _) => self.judge_exit = Some(exit),
                }
            }
            event = self.solver.wait_for_event(), if self.solver.is_running() => {
                self.solver.handle_event(event?).await?;
            }
        }
        self.sync_solver_with_relay().await?;
        self.forward_to_judge()?;
        self.forward_to_solver()?;
        self.update_clocks();
        Ok(())
    }

    /// Starts the solver when the relay connects, and stops it when the relay or the judge exits.
    /// The solver is not started earlier, since it may measure its own elapsed time.
    async fn sync_solver_with_relay(&mut self) -> Result<(), JudgeError> {
        let Some(relay) = &self.relay else {
            return Ok(());
        };
        self.judge_runner.trim_output();
        if relay.has_connected() && !self.solver.has_started() {
            self.solver.start_interactive().await?;
        }
        // A solver whose output has ended is probably exiting. It is not stopped, so that its exit
        // status is preserved.
        let is_solver_active = self.solver.is_running() && !self.solver.has_output_ended();
        if is_solver_active && (relay.has_exited() || self.judge_exit.is_some()) {
            self.record_judge_eof();
            self.solver.stop_process().await?;
        }
        Ok(())
    }

    /// Returns the pipes that connect the judge to the solver: the relay's if there is one, or else
    /// the judge's stdin and stdout.
    fn get_judge_pipes<'p>(
        relay: &'p mut Option<Relay>,
        judge_runner: &'p mut JudgeRunner<'_>,
    ) -> &'p mut Pipes {
        match relay {
            Some(relay) => &mut relay.data_pipes,
            None => judge_runner.supervisor.pipes(),
        }
    }

    fn forward_to_judge(&mut self) -> Result<(), JudgeError> {
        let judge_pipes = Self::get_judge_pipes(&mut self.relay, self.judge_runner);
        let new_output = &self.solver.get_stdout()[self.forwarded_byte_count..];
        let has_new_output = !new_output.is_empty();
        if has_new_output {
            judge_pipes.send_input(new_output)?;
            self.forwarded_byte_count += new_output.len();
            self.has_judge_written_last = false;
        }
        let is_new_eof = !self.has_solver_output_ended && self.solver.has_output_ended();
        if is_new_eof {
            judge_pipes.close_input()?;
            self.has_solver_output_ended = true;
            self.was_solver_input_closed_first = self.is_solver_input_closed;
        }
        if let Some(relay) = &mut self.relay
            && let Some(status) = self.solver.get_exit_status()
        {
            relay.send_exit_status(status)?;
        }
        if has_new_output || is_new_eof {
            self.judge_runner.supervisor.exempt_idle_time();
        }
        Ok(())
    }

    fn forward_to_solver(&mut self) -> Result<(), JudgeError> {
        if !self.solver.has_started() {
            return Ok(());
        }
        let judge_pipes = Self::get_judge_pipes(&mut self.relay, self.judge_runner);
        let has_ended = judge_pipes.has_output_ended();
        if !judge_pipes.output.is_empty() {
            self.solver.send_input(&judge_pipes.output)?;
            judge_pipes.output.clear();
            self.has_judge_written_last = true;
            self.judge_runner.supervisor.exempt_idle_time();
        }
        if self.solver.get_sent_input().len() > MAX_CASE_BYTES {
            return Err(self.judge_runner.create_output_limit_error());
        }
        if has_ended {
            self.record_judge_eof();
        }
        // With a relay, a solver crash after its stdin is closed is ignored. EOF is delayed until
        // the solver waits for input, since only then can EOF cause a crash.
        let is_eof_delayed = |eof_time: Instant| {
            self.relay.is_some() && !self.solver.is_waiting() && eof_time.elapsed() < MAX_EOF_DELAY
        };
        if !self.is_solver_input_closed
            && self
                .judge_eof_time
                .is_some_and(|end_time| !is_eof_delayed(end_time))
        {
            self.solver.close_input()?;
            self.is_solver_input_closed = true;
        }
        Ok(())
    }

    fn record_judge_eof(&mut self) {
        if self.judge_eof_time.is_none() {
            self.judge_eof_time = Some(Instant::now());
            self.has_judge_ended_first = !self.has_solver_output_ended;
        }
    }

    fn update_clocks(&mut self) {
        let judge = &mut *self.judge_runner.supervisor;
        let idle_timeout = if self.has_judge_written_last {
            IDLE_TIMEOUT_AFTER_JUDGE_OUTPUT
        } else {
            IDLE_TIMEOUT_AFTER_SOLVER_OUTPUT
        };
        let may_judge_write = !self.is_solver_input_closed && judge.get_sleep_time() < idle_timeout;
        self.solver.set_partner_due(may_judge_write);
        if !self.solver.is_running() && judge.is_peer_output_expected() {
            judge.exempt_idle_time();
        }
        judge.set_peer_output_expected(self.solver.is_running());
    }

    /// Determines the outcome after the judge has exited with `exit`.
    async fn resolve_outcome(
        mut self,
        exit: &ProcessExit,
    ) -> Result<InteractionOutcome, JudgeError> {
        let judge_output = self.judge_runner.collect_judge_output(exit)?;
        self.validate_single_start(exit, &judge_output)?;
        let judgement = self.parse_judgement(exit, &judge_output)?;
        let judgement = match judgement {
            Some(rejection @ JudgeVerdict::Rejected { .. }) if self.has_judge_ended_first => {
                self.solver.stop_process().await?;
                return Ok(InteractionOutcome::Final(Ok(rejection)));
            }
            other => other,
        };
        while self.solver.is_running() {
            self.process_next_event().await?;
        }
        let is_crash_ignored = self.relay.is_some() && self.was_solver_input_closed_first;
        let fault = self.solver.get_fault_verdict();
        if let Some(fault) =
            fault.filter(|fault| !(is_crash_ignored && fault.verdict == Verdict::CRASH))
        {
            return Ok(InteractionOutcome::Final(Err(fault)));
        }
        let has_checker = self
            .judge_runner
            .get_description()
            .get_command(CommandRole::Check)
            .is_some();
        Ok(match judgement {
            Some(judgement)
                if !has_checker || matches!(judgement, JudgeVerdict::Rejected { .. }) =>
            {
                InteractionOutcome::Final(Ok(judgement))
            }
            judgement => InteractionOutcome::NeedsCheck(judgement),
        })
    }

    fn validate_single_start(
        &self,
        exit: &ProcessExit,
        judge_output: &JudgeOutput,
    ) -> Result<(), JudgeError> {
        if !self.solver.has_started() {
            return Err(self.judge_runner.create_error_with_output(
                "never started the solver",
                Some(exit),
                judge_output,
            ));
        }
        if self.relay.is_some() && Relay::was_restarted(&self.judge_runner.case_directory)? {
            return Err(self.judge_runner.create_error(
                "started the solver a second time, and a case is one run of it; use the contest's own tester, unedited",
            ));
        }
        Ok(())
    }

    /// Parses the judge's verdict. Returns `None` if the judge reports none and leaves it to the
    /// `check` command.
    fn parse_judgement(
        &self,
        exit: &ProcessExit,
        judge_output: &JudgeOutput,
    ) -> Result<Option<JudgeVerdict>, JudgeError> {
        let description = self.judge_runner.get_description();
        let has_checker = description.get_command(CommandRole::Check).is_some();
        let is_scored_by_line = description.verdict_format == VerdictFormat::ScoreLine;
        let is_reply_pending = self.has_judge_written_last || self.solver.get_stdout().is_empty();
        let has_solver_exited_early = !self.has_judge_ended_first && is_reply_pending;
        let has_judge_aborted = is_scored_by_line && exit.status.get_exit_code() == Some(1);
        match self
            .judge_runner
            .parse_judgement(exit, judge_output, self.solver.get_stdout())
        {
            Ok(judgement) => Ok(Some(judgement)),
            Err(_) if has_checker && is_scored_by_line && exit.is_success() => Ok(None),
            // Contest testers exit with status 1 and no score when the solver exits early.
            Err(_) if has_judge_aborted && has_solver_exited_early => Ok(Some(
                JudgeVerdict::from_rejection("it ended while the judge was waiting for its reply"),
            )),
            Err(failure) => Err(failure),
        }
    }
}
