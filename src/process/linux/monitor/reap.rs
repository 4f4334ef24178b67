//! Kills and reaps the monitor's descendants, and accumulates their resource usage.

use std::time::Duration;

use rustix::process::{Pid, Signal};

use super::MonitorState;
use crate::process::linux::inspect;
use crate::process::{ProcessExit, WaitStatus};

/// Reaps the process tree of one program and builds its `ProcessExit`.
pub struct Reaper<'a> {
    state: &'a MonitorState,
    program_pid: i32,
    status: Option<WaitStatus>,
    exit: ProcessExit,
    has_no_children: bool,
}

impl<'a> Reaper<'a> {
    pub fn new(program_pid: i32, state: &'a MonitorState) -> Self {
        Self {
            state,
            program_pid,
            status: None,
            exit: ProcessExit::default(),
            has_no_children: false,
        }
    }

    pub fn has_program_exited(&self) -> bool {
        self.status.is_some()
    }

    pub fn has_reaped(&self) -> bool {
        self.exit.peak_bytes > 0
    }

    /// Reaps every child that has already exited.
    pub fn reap_exited_children(&mut self) {
        while self.reap_child(libc::WNOHANG) {}
    }

    pub fn kill_and_reap_all(mut self) -> ProcessExit {
        // Most bots are a single process, and need no tree traversal.
        if let (None, Some(program)) = (self.status, Pid::from_raw(self.program_pid)) {
            self.state
                .lock_exit_log()
                .add_monitor_target(self.program_pid);
            if rustix::process::kill_process(program, Signal::KILL).is_ok() {
                self.reap_child(0);
            }
        }
        self.reap_exited_children();
        let mut exit_log = self.state.lock_exit_log();
        if !self.has_no_children {
            exit_log.scan_tree();
        }
        exit_log.close();
        self.exit.evidence = exit_log.take_evidence();
        drop(exit_log);
        while !self.has_no_children {
            signal_tree(Signal::KILL);
            // A process forked during the traversal may have been missed, so a blocking wait could
            // hang.
            std::thread::sleep(Duration::from_micros(200));
            self.reap_exited_children();
        }
        ProcessExit {
            status: self.status.unwrap_or_default(),
            ..self.exit
        }
    }

    fn reap_child(&mut self, flags: i32) -> bool {
        let mut status = 0;
        // SAFETY: rusage is plain integers, for which zero is valid; wait4 writes only to `status`
        // and `usage`.
        let (pid, usage) = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            (
                libc::wait4(-1, &raw mut status, flags | libc::__WALL, &raw mut usage),
                usage,
            )
        };
        self.has_no_children = pid == -1;
        if pid <= 0 {
            return false;
        }
        for time in [usage.ru_utime, usage.ru_stime] {
            self.exit.cpu +=
                Duration::from_micros((time.tv_sec * 1_000_000 + time.tv_usec).unsigned_abs());
        }
        self.exit.peak_bytes = self
            .exit
            .peak_bytes
            .max(usage.ru_maxrss.unsigned_abs() << 10);
        self.state
            .lock_exit_log()
            .record_reaped_process(pid, WaitStatus(status));
        if pid == self.program_pid {
            self.status.get_or_insert(WaitStatus(status));
        }
        true
    }
}

/// Sends `signal` to every descendant of this monitor.
pub fn signal_tree(signal: Signal) {
    inspect::iter_descendants(std::process::id().cast_signed())
        .for_each(|process| process.send_signal(signal));
}
