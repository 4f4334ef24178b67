//! Distinguishes host failures from program failures.

use std::io;

use super::{LoadedProgram, Supervisor};
use crate::process::linux::stack;
use crate::process::{
    HostError, HostFailure, ProcessExit, has_sigkill_message, is_host_failure, request_retry,
};

impl Supervisor {
    /// Fails if the program could not be executed although its work directory is unmodified.
    pub fn check_exec_failure(&self, exit: &ProcessExit) -> io::Result<()> {
        match &self.loaded {
            Some(LoadedProgram {
                work_directory,
                program,
                ..
            }) if exit.exec_errno.is_some() && work_directory.is_unmodified() => {
                let program = program.command[0].display();
                Err(io::Error::other(format!(
                    "{program} {exit}; if it was changed or removed just now, run the command again"
                )))
            }
            _ => Ok(()),
        }
    }

    /// Records the baselines against which [`Self::check_host`] compares a run.
    pub(super) fn reset_host_checks(&mut self) -> Result<(), HostError> {
        self.has_timed_out = false;
        self.oom_kills.refresh_baseline();
        self.task_failure_count = self.host.task_limits.read_failure_count();
        self.reset_disk_usage()
    }

    /// Fails if a host failure may have affected the program. Even a program that exited
    /// successfully may have continued after a failed read or write.
    pub(super) fn check_host(&mut self, exit: &ProcessExit) -> Result<(), HostError> {
        self.host.scratch.check_exists()?;
        for manifest in self
            .loaded
            .iter()
            .flat_map(|loaded| &loaded.program.required_directories)
        {
            manifest.check_integrity()?;
        }
        if let Some(errno) = exit
            .exec_errno
            .filter(|&errno| is_host_failure(&io::Error::from_raw_os_error(errno)))
        {
            return Err(HostFailure::SpawnFailed(errno).into());
        }
        // A limit violation is the bot's verdict, even if the violation filled the disk.
        if exit.violation.is_some() {
            return Ok(());
        }
        if exit.was_ptrace_denied && exit.status.get_exit_code().is_some_and(|code| code != 0) {
            return Err(HostFailure::PtraceDenied.into());
        }
        // The monitor stops programs with `SIGKILL`.
        let has_crashed =
            !exit.status.is_success() && exit.status.get_signal() != Some(libc::SIGKILL);
        let has_failed = has_crashed || self.has_timed_out;
        self.check_disk_space(exit, has_failed)?;
        self.check_task_limits(has_failed)?;
        self.check_kills(exit, has_failed)?;
        if let Some(loaded) = &self.loaded {
            stack::check_stack_limit(
                exit,
                &self.pipes.format_stderr_excerpt(),
                loaded.limits.memory,
            )?;
        }
        Ok(())
    }

    /// Fails if any process in the tree was killed by an external signal.
    fn check_kills(&mut self, exit: &ProcessExit, has_failed: bool) -> Result<(), HostError> {
        let evidence = exit.evidence;
        match evidence.external_kill {
            Some(status) if status == exit.status && !self.has_timed_out => {
                return Err(HostFailure::Killed(status).into());
            }
            Some(status) => return Err(HostFailure::DescendantKilled(status).into()),
            None => {}
        }
        if evidence.has_sigkill && self.oom_kills.take_new_kills() {
            return Err(HostFailure::OutOfMemory.into());
        }
        if !evidence.has_unattributed_exit {
            return Ok(());
        }
        // The kernel kept no status, so the OOM killer may have chosen a process outside the tree.
        if self.oom_kills.take_new_kills() {
            request_retry("the OOM killer may have killed one of the program's processes")?;
        }
        let reports_kill = || {
            exit.status.has_kill_exit_code()
                || has_sigkill_message(&self.pipes.format_stderr_excerpt())
        };
        if has_failed && self.host.sandbox && reports_kill() {
            request_retry("one of the program's processes may have been killed from outside")?;
        }
        Ok(())
    }

    /// Fails if a host limit may have prevented the program from creating a process or thread.
    fn check_task_limits(&mut self, has_failed: bool) -> Result<(), HostError> {
        let task_limits = &self.host.task_limits;
        let failure_count = task_limits.read_failure_count();
        if failure_count > std::mem::replace(&mut self.task_failure_count, failure_count) {
            let thread_limit = self
                .loaded
                .as_ref()
                .map_or(0, |loaded| loaded.limits.threads);
            let required_count = thread_limit as u64 * self.monitor.count_monitors();
            task_limits.check_capacity(required_count)?;
            // The limit suffices for all programs, so it was exhausted only temporarily. The cause
            // may be a bot that exceeded its own limit, which must not be able to abort the event.
            if has_failed {
                request_retry(
                    "a cgroup's pids.max may have refused the program a process or thread",
                )?;
            }
        }
        Ok(task_limits.check_uncounted_limits(has_failed)?)
    }
}
