//! Describes a program to run, its limits and its exit status.

use std::ffi::OsString;
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::DirectoryManifest;
use super::linux::codes;
use super::linux::sandbox::ReadGrants;
use super::linux::self_signals::EXTERNAL_KILL_SIGNALS;
use crate::model::{LimitViolation, ProcessTermination};

/// A shell reports a child killed by a signal as this value plus the signal number.
const SHELL_SIGNAL_BASE: i32 = 128;

/// The command, environment, files and limits of a program to run.
#[derive(Clone, Debug)]
pub struct Program {
    /// The argv. The first element is a path, absolute or relative to the run's work directory.
    pub command: Vec<OsString>,
    /// The complete environment, except `HOME`, `TMPDIR` and `ARENA_SEED`.
    pub environment: Vec<OsString>,
    /// The directory whose contents are copied into the work directory for each run.
    pub files: Option<Arc<DirectoryManifest>>,
    /// Directories that the program reads directly, without a copy.
    pub required_directories: Vec<Arc<DirectoryManifest>>,
    pub grants: ReadGrants,
    pub limits: TreeLimits,
    /// `command` starts a fork server, which forks one process per start request.
    pub is_warm: bool,
}

/// Limits on the totals of a program's process tree.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TreeLimits {
    pub memory: u64,
    pub processes: usize,
    pub threads: usize,
    pub file_bytes: u64,
    pub files: u64,
    /// The maximum directory nesting depth.
    pub depth: usize,
    /// The maximum number of open file descriptors per process.
    pub descriptors: u64,
    /// The program is the user's own judge, with no incentive to cheat. It is polled less often,
    /// and only the files that it modifies in its work directory are restored.
    pub is_trusted: bool,
}

/// A raw status from `wait(2)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitStatus(pub(super) i32);

impl WaitStatus {
    pub fn is_success(self) -> bool {
        self.0 == 0
    }

    pub fn get_exit_code(self) -> Option<i32> {
        ExitStatus::from_raw(self.0).code()
    }

    pub(super) fn get_signal(self) -> Option<i32> {
        ExitStatus::from_raw(self.0).signal()
    }

    /// Returns the signal that killed the process or, for a shell, its last command.
    pub(super) fn get_reported_signal(self) -> Option<i32> {
        let shell_signal = self.get_exit_code().map(|code| code - SHELL_SIGNAL_BASE);
        self.get_signal().or(shell_signal)
    }

    pub(super) fn to_shell_exit_code(self) -> u8 {
        let signal_exit_code = self.get_signal().map(|signal| SHELL_SIGNAL_BASE + signal);
        self.get_exit_code().or(signal_exit_code).unwrap_or(1) as u8
    }

    /// Returns whether the exit code is a wrapper's report of a killed child: 128 plus the signal
    /// from a shell, or 256 minus the signal from Python's `sys.exit(child.returncode)`.
    pub fn has_kill_exit_code(self) -> bool {
        let is_reported = |signal: &i32| {
            self.get_exit_code() == Some(SHELL_SIGNAL_BASE + signal)
                || self.get_exit_code() == Some(256 - signal)
        };
        [codes::SIGKILL, codes::SIGTERM].iter().any(is_reported)
    }

    pub fn is_possible_external_kill(self) -> bool {
        self.get_signal()
            .is_some_and(|signal| EXTERNAL_KILL_SIGNALS.contains(&signal))
    }
}

impl fmt::Display for WaitStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        ProcessTermination::Exited(ExitStatus::from_raw(self.0)).fmt(formatter)
    }
}

/// A program's exit status and resource usage, available after its whole process tree has exited.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProcessExit {
    pub status: WaitStatus,
    #[serde(rename = "breach")]
    pub violation: Option<LimitViolation>,
    /// The `errno` if the program failed to start.
    #[serde(rename = "refusal")]
    pub exec_errno: Option<i32>,
    /// One of the program's system calls failed because the kernel did not let the broker read its
    /// path argument.
    #[serde(rename = "was_unreadable")]
    pub was_ptrace_denied: bool,
    pub cpu: Duration,
    pub peak_bytes: u64,
    pub evidence: ExitEvidence,
}

/// The kernel's information on exits in a program's process tree, excluding kills by the monitor.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ExitEvidence {
    /// The status of a process killed by a signal that the program did not send.
    #[serde(rename = "outside_kill")]
    pub external_kill: Option<WaitStatus>,
    /// A process was killed by this signal, regardless of the sender.
    pub has_sigkill: bool,
    pub has_sigbus: bool,
    /// The program reaped a process that it had not signalled, and the kernel kept no status.
    pub has_unattributed_exit: bool,
}

impl ProcessExit {
    pub fn is_success(&self) -> bool {
        self.status.is_success() && self.violation.is_none() && self.exec_errno.is_none()
    }

    pub fn to_termination(&self) -> ProcessTermination {
        match self.exec_errno {
            Some(errno) => ProcessTermination::NotStarted(errno),
            None => ProcessTermination::Exited(ExitStatus::from_raw(self.status.0)),
        }
    }

    /// Records the violations of `limits` that are detectable only after the program exits.
    pub(super) fn record_limit_violations(&mut self, limits: &TreeLimits) {
        if self.peak_bytes > limits.memory {
            self.violation.get_or_insert(LimitViolation::Memory {
                limit: limits.memory,
            });
        }
        if self.status.get_signal() == Some(codes::SIGXFSZ) {
            self.violation.get_or_insert(LimitViolation::FileBytes);
        }
    }
}

impl fmt::Display for ProcessExit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.violation {
            Some(violation) => violation.fmt(formatter),
            None => self.to_termination().fmt(formatter),
        }
    }
}
