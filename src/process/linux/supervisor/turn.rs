//! The event loop of a turn: waits for output, the clock's next poll or the program's exit.

use std::future::poll_fn;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::fork::ForkExitCause;
use super::{Supervisor, TurnEvent};
use crate::model::LimitViolation;
use crate::process::clock::StallCause;
use crate::process::linux::inspect::{ProcessActivity, ThreadState};
use crate::process::{HostError, HostFailure, ProcessExit};

enum WakeReason {
    Output,
    Timer,
    Exited(ProcessExit),
    ForkExited(ProcessExit),
}

impl Supervisor {
    pub async fn wait_for_event(&mut self) -> Result<TurnEvent, HostError> {
        loop {
            let exit = match poll_fn(|context| self.poll_wake(context)).await? {
                WakeReason::Output => {
                    self.has_fork_output = true;
                    return Ok(TurnEvent::Output);
                }
                WakeReason::Timer => match self.poll_clock()? {
                    Some(event) => return Ok(event),
                    None => continue,
                },
                WakeReason::Exited(exit) => self.finalize_tree_exit(exit),
                WakeReason::ForkExited(exit) => {
                    self.finalize_fork_exit(exit, ForkExitCause::Unknown)
                        .await?
                }
            };
            self.check_host(&exit)?;
            if exit.violation.is_none()
                && exit.status.is_possible_external_kill()
                && !self.monitor.is_self_signal_possible()
            {
                return Err(HostFailure::Killed(exit.status).into());
            }
            self.charge_idle_time();
            let timeout = self.clock.record_exit(Instant::now(), exit.cpu);
            return Ok(TurnEvent::Exited(exit, timeout));
        }
    }

    fn poll_wake(&mut self, context: &mut Context<'_>) -> Poll<Result<WakeReason, HostError>> {
        // The timer is polled first, because continuous output would otherwise starve it.
        if self.poll_timer.as_mut().poll(context).is_ready() {
            return Poll::Ready(Ok(WakeReason::Timer));
        }
        if self.pipes.poll_output(context)?.is_ready() {
            return Poll::Ready(Ok(WakeReason::Output));
        }
        if let Some(interpreter) = self.running.get_fork_server()
            && let Poll::Ready(Some(exit)) = interpreter.poll_report(context)?
        {
            return Poll::Ready(Ok(WakeReason::ForkExited(exit)));
        }
        self.monitor.poll_exit(context).map_ok(WakeReason::Exited)
    }

    fn poll_clock(&mut self) -> Result<Option<TurnEvent>, HostError> {
        let now = Instant::now();
        let mut event = None;
        if now >= self.clock.get_next_poll_time() {
            self.sample_free_bytes()?;
            let activity = self.sample_activity();
            let has_read_input = self.clock.is_starting() && self.pipes.has_started_reading();
            let timeout = self.clock.record_poll(
                now,
                activity,
                has_read_input,
                self.pipes.has_unread_output(),
            );
            event = Some(match timeout {
                Some(timeout) if !timeout.is_stall() || self.is_stall_caused_by_bot()? => {
                    self.clock.end_turn(now);
                    self.has_timed_out = true;
                    TurnEvent::TimedOut(timeout)
                }
                _ => TurnEvent::Waiting,
            });
        }
        self.poll_timer
            .as_mut()
            .reset(self.clock.get_next_poll_time().into());
        Ok(event)
    }

    fn is_stall_caused_by_bot(&mut self) -> Result<bool, HostError> {
        let is_host_slow = self.clock.is_externally_stopped() || self.host.is_overloaded();
        match self.clock.classify_stall(Instant::now(), is_host_slow) {
            StallCause::Undecided => Ok(false),
            StallCause::Bot => Ok(true),
            StallCause::Host => {
                self.monitor.resume_monitor();
                Err(HostFailure::Stalled.into())
            }
        }
    }

    pub(super) fn sample_activity(&mut self) -> ProcessActivity {
        let mut activity = ProcessActivity::read_from_proc(
            self.monitor.get_pid(),
            self.monitor.reported_cpu,
            self.running.get_fork_server().is_some(),
        );
        if activity.has_thread_in_state(ThreadState::Stopped)
            && (self.suspension.is_suspended() || self.monitor.is_self_signal_possible())
        {
            activity.treat_stops_as_sleep();
        }
        activity
    }

    /// Processes the monitor's `exit` report for the whole tree, and marks the supervisor as idle.
    pub(super) fn finalize_tree_exit(&mut self, mut exit: ProcessExit) -> ProcessExit {
        let exited_process = std::mem::take(&mut self.running);
        if exited_process.get_fork_server().is_some() {
            // The monitor's totals cover every process that the fork server has forked.
            exit.cpu = if exited_process.has_program() {
                self.clock.get_cpu_time()
            } else {
                Duration::ZERO
            };
            exit.peak_bytes = if exit.violation.is_some() {
                exit.peak_bytes
            } else {
                0
            };
        }
        self.record_exit(exit)
    }

    pub(super) fn record_exit(&mut self, mut exit: ProcessExit) -> ProcessExit {
        self.usage.cpu_time += exit.cpu;
        self.usage.peak_kib = self.usage.peak_kib.max(exit.peak_bytes >> 10);
        self.pipes.drain_and_close();
        if std::mem::take(&mut self.suspension.has_exceeded_cpu_limit) {
            exit.violation
                .get_or_insert(LimitViolation::RanWhileSuspended);
        }
        if let Some(loaded) = &self.loaded {
            exit.record_limit_violations(&loaded.limits);
            exit.violation = exit
                .violation
                .or_else(|| loaded.work_directory.check_quota(&loaded.limits));
        }
        self.log_exit(&exit);
        exit
    }
}
