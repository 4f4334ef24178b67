//! Records how the processes of a program's tree exit, to detect an external kill.
//!
//! A descendant's wait status goes to its parent, which can hide or forge it, so the monitor reads
//! it from the kernel:
//!
//! - from `/proc/PID/stat`, until the process is reaped;
//! - from a pidfd after that (Linux 6.15), opened by the broker or the limit enforcer;
//! - from the monitor's own `wait4`, for an orphan.
//!
//! The broker opens the pidfd before it continues the parent's `wait` call; the limit enforcer
//! opens it for a process that no parent waits for. The broker also reports each call by which the
//! program can kill one of its own processes.

use std::collections::{HashMap, HashSet};
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::process::{Pid, PidfdFlags};

use crate::process::linux::inspect;
use crate::process::linux::self_signals::EXTERNAL_KILL_SIGNALS;
use crate::process::{ExitEvidence, WaitStatus};

/// Above this number of signal targets, every process of the program is treated as a target.
const MAX_SIGNAL_TARGETS: usize = 4096;

/// Tracks exit statuses and signal targets, to attribute each fatal signal to its sender.
#[derive(Default)]
pub struct ExitLog {
    /// By process id. An entry is removed once its process has been reaped.
    pidfds: HashMap<i32, OwnedFd>,
    /// Thread ids of the processes to which the program has sent a fatal signal.
    signal_targets: HashSet<i32>,
    /// The program may have sent a fatal signal to any of its processes.
    may_signal_any_process: bool,
    /// The processes that the monitor has killed most recently.
    monitor_targets: Vec<i32>,
    /// Whether the monitor is killing the whole tree, in which case later exits are ignored.
    is_closed: bool,
    evidence: ExitEvidence,
}

impl ExitLog {
    /// Creates an empty log. Unless `has_broker`, no signal can be attributed to a sender.
    pub fn new(has_broker: bool) -> Self {
        Self {
            may_signal_any_process: !has_broker,
            ..Self::default()
        }
    }

    /// Opens a pidfd for each of `pids`, so that its wait status stays readable. The seccomp filter
    /// denies `pidfd_open`, so the monitor's main thread cannot call this.
    pub fn track_processes(&mut self, pids: impl IntoIterator<Item = i32>) {
        if self.is_closed {
            return;
        }
        for pid in pids {
            if !self.pidfds.contains_key(&pid)
                && let Some(process) = Pid::from_raw(pid)
                && let Ok(pidfd) = rustix::process::pidfd_open(process, PidfdFlags::empty())
            {
                self.pidfds.insert(pid, pidfd);
            }
        }
        self.poll_tracked_processes();
    }

    fn poll_tracked_processes(&mut self) {
        for (pid, pidfd) in std::mem::take(&mut self.pidfds) {
            if let Some(status) = inspect::read_wait_status(pid) {
                self.record_status(pid, status);
                self.pidfds.insert(pid, pidfd);
            } else if let Some(status) = read_reaped_status(&pidfd) {
                self.record_status(pid, status);
            } else {
                self.evidence.has_unattributed_exit |= !self.is_signal_target(pid);
            }
        }
    }

    /// Records that the program is about to signal `target_thread`, or any of its processes if
    /// `None`. Must be called before the signal is delivered.
    pub fn record_self_signal(&mut self, target_thread: Option<i32>) {
        match target_thread.filter(|_| self.signal_targets.len() < MAX_SIGNAL_TARGETS) {
            Some(thread) => {
                let threads = inspect::list_threads(thread).unwrap_or_default();
                self.signal_targets.extend(threads);
                self.signal_targets.insert(thread);
            }
            None => self.may_signal_any_process = true,
        }
    }

    /// Records `pids` as the monitor's kill targets. Must be called before the signal is sent.
    pub fn set_monitor_targets(&mut self, pids: Vec<i32>) {
        self.monitor_targets = pids;
    }

    /// Adds `pid` to the monitor's kill targets, keeping earlier targets that may not have been
    /// reaped yet.
    pub fn add_monitor_target(&mut self, pid: i32) {
        self.monitor_targets.push(pid);
    }

    /// Records the `status` of a process that the monitor has reaped.
    pub fn record_reaped_process(&mut self, pid: i32, status: WaitStatus) {
        self.pidfds.remove(&pid);
        self.record_status(pid, status);
    }

    fn record_status(&mut self, pid: i32, status: WaitStatus) {
        let Some(signal) = status.get_signal() else {
            return;
        };
        if self.is_closed || self.monitor_targets.contains(&pid) {
            return;
        }
        self.evidence.has_sigkill |= signal == libc::SIGKILL;
        self.evidence.has_sigbus |= signal == libc::SIGBUS;
        // A program can make the kernel send SIGHUP, by orphaning a process group that is suspended.
        let is_outside_kill = EXTERNAL_KILL_SIGNALS.contains(&signal) && signal != libc::SIGHUP;
        if is_outside_kill && !self.may_signal_any_process && !self.is_signal_target(pid) {
            self.evidence.external_kill.get_or_insert(status);
        }
    }

    fn is_signal_target(&self, pid: i32) -> bool {
        self.signal_targets.contains(&pid) || self.monitor_targets.contains(&pid)
    }

    /// Records the monitor's descendants that are exiting or are zombies.
    pub fn scan_tree(&mut self) {
        for process in inspect::iter_descendants(std::process::id().cast_signed()) {
            if let Some(status) = inspect::read_wait_status(process.pid) {
                self.record_status(process.pid, status);
            }
        }
    }

    /// Stops recording exits. Must be called before the monitor signals the whole tree.
    pub fn close(&mut self) {
        self.poll_tracked_processes();
        self.pidfds.clear();
        self.is_closed = true;
    }

    /// Returns what was recorded since the last call.
    pub fn take_evidence(&mut self) -> ExitEvidence {
        self.poll_tracked_processes();
        std::mem::take(&mut self.evidence)
    }
}

/// Returns the wait status of a reaped process, or `None` before Linux 6.15, which does not retain
/// it.
fn read_reaped_status(pidfd: &OwnedFd) -> Option<WaitStatus> {
    let mask = u64::from(libc::PIDFD_INFO_EXIT);
    // SAFETY: the struct is plain integers, for which zero is valid; the request writes at most one.
    let (result, info) = unsafe {
        let mut info: libc::pidfd_info = std::mem::zeroed();
        info.mask = mask;
        let result = libc::ioctl(pidfd.as_raw_fd(), libc::PIDFD_GET_INFO, &raw mut info);
        (result, info)
    };
    (result == 0 && info.mask & mask != 0).then_some(WaitStatus(info.exit_code))
}
