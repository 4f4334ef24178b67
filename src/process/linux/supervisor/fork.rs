//! Stops a process that was started by a fork server, and collects its exit status.

use std::future::poll_fn;
use std::io;
use std::task::Poll;
use std::time::Duration;

use super::{RunningProcess, Supervisor};
use crate::process::linux::inspect;
use crate::process::linux::monitor::MonitorRequest;
use crate::process::linux::monitor_client::StoppedScope;
use crate::process::linux::sandbox::is_memory_restricted_by_yama;
use crate::process::{HostError, ProcessExit};

/// A fork server that takes longer than this to report is stopped or starved of CPU.
const REPORT_TIMEOUT: Duration = Duration::from_millis(500);

/// The reason that a forked process exited.
#[derive(Clone, Copy, PartialEq)]
pub enum ForkExitCause {
    Unknown,
    /// The monitor killed the process on request, and had detected no limit violation.
    StopRequested,
}

impl Supervisor {
    /// Kills the forked process. The fork server is reused for the next run, unless its state is
    /// uncertain.
    pub(super) async fn stop_fork(&mut self) -> Result<ProcessExit, HostError> {
        tracing::debug!(directory = ?self.path, "stopping");
        self.monitor.send_request(&MonitorRequest::StopFork, &[])?;
        if !self.host.sandbox {
            self.monitor.resume_monitor();
        }
        let peak_bytes = match poll_fn(|context| self.monitor.poll_report(context)).await? {
            StoppedScope::All(exit) => return Ok(self.finalize_tree_exit(exit)),
            StoppedScope::Fork { peak_bytes } => peak_bytes,
            StoppedScope::Descendants(_) => {
                return Err(io::Error::from(io::ErrorKind::InvalidData).into());
            }
        };
        let report = poll_fn(|context| match self.running.get_fork_server() {
            Some(fork_server) => fork_server.poll_report(context),
            None => Poll::Ready(Ok(None)),
        });
        match tokio::time::timeout(REPORT_TIMEOUT, report).await {
            Ok(Ok(Some(mut exit))) => {
                exit.peak_bytes = exit.peak_bytes.max(peak_bytes);
                self.finalize_fork_exit(exit, ForkExitCause::StopRequested)
                    .await
            }
            _ => Ok(self.kill_tree().await?.unwrap_or_default()),
        }
    }

    pub(super) async fn finalize_fork_exit(
        &mut self,
        mut exit: ProcessExit,
        cause: ForkExitCause,
    ) -> Result<ProcessExit, HostError> {
        let monitor_pid = self.monitor.get_pid();
        // Orphaned children of the fork are reparented to the monitor, and are killed along with
        // the fork server.
        let has_orphans = inspect::list_thread_children(monitor_pid, monitor_pid).len() != 1;
        if has_orphans {
            exit.cpu += self
                .sample_activity()
                .processes
                .iter()
                .map(|&(_, cpu)| cpu)
                .sum::<Duration>();
        }
        if let RunningProcess::Fork(fork_server) = std::mem::take(&mut self.running) {
            self.running = RunningProcess::IdleForkServer(fork_server);
        }
        exit = self.record_exit(exit);
        // Only the monitor can report whether its limit enforcer killed the fork.
        let is_possible_external_kill =
            cause == ForkExitCause::Unknown && exit.status.is_possible_external_kill();
        let is_possible_yama_failure = exit.status.get_exit_code().is_some_and(|code| code != 0)
            && is_memory_restricted_by_yama();
        let monitor_report = if has_orphans
            || exit.violation.is_some()
            || is_possible_external_kill
            || is_possible_yama_failure
        {
            self.kill_tree().await?
        } else if self.monitor.has_descendants.test_and_clear() {
            Some(self.collect_exit_diagnostics().await?)
        } else {
            None
        };
        if let Some(report) = monitor_report {
            exit.was_ptrace_denied = report.was_ptrace_denied;
            exit.violation = exit.violation.or(report.violation);
            exit.evidence = report.evidence;
        }
        exit.evidence.has_sigkill |=
            is_possible_external_kill && exit.status.get_signal() == Some(libc::SIGKILL);
        exit.evidence.has_sigbus |= exit.status.get_signal() == Some(libc::SIGBUS);
        Ok(exit)
    }

    /// Requests the exit evidence of the fork's descendants from the monitor. The fork server keeps
    /// running.
    async fn collect_exit_diagnostics(&mut self) -> Result<ProcessExit, HostError> {
        self.monitor
            .send_request(&MonitorRequest::CollectEvidence, &[])?;
        if !self.host.sandbox {
            self.monitor.resume_monitor();
        }
        match poll_fn(|context| self.monitor.poll_report(context)).await? {
            StoppedScope::All(exit) => Ok(self.finalize_tree_exit(exit)),
            StoppedScope::Descendants(evidence) => Ok(ProcessExit {
                evidence,
                ..ProcessExit::default()
            }),
            StoppedScope::Fork { .. } => Err(io::Error::from(io::ErrorKind::InvalidData).into()),
        }
    }
}
