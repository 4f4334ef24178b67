//! Reads a process tree from `/proc`. A process may exit during a read and can set a non-UTF-8
//! name, so files are read as bytes and a failed read means that the process has exited.
//!
//! [`Descendants`] yields a [`ProcessInfo`] for each process. `ProcessActivity` samples the tree's time
//! usage for the clock, and `MemoryUsage` measures its memory for limit enforcement.

mod activity;
mod memory_usage;

use std::fs::File;
use std::io::{self, Read};
use std::str::FromStr;
use std::time::Duration;

use rustix::process::{Pid, Signal};

use crate::process::WaitStatus;

#[cfg(test)]
pub use self::activity::ThreadSample;
pub use self::activity::{ProcessActivity, ThreadState};
pub use self::memory_usage::MemoryUsage;

/// The ids, threads and state of one process, read from `/proc`.
pub struct ProcessInfo {
    pub pid: i32,
    pub group: i32,
    pub threads: Vec<i32>,
    pub parent: i32,
    /// The state of its main thread, as in proc_pid_stat(5).
    state: char,
    has_children: bool,
    /// The CPU time of the children that it has reaped, rounded down to clock ticks.
    reaped_cpu: Duration,
    /// Page faults of the reaped children. The count is exact, so it changes with every reaped
    /// child.
    reaped_faults: u64,
}

impl ProcessInfo {
    /// Returns false if the process is stopped, or is a zombie with no live thread.
    pub fn can_run(&self) -> bool {
        self.state != 'T' && (self.state != 'Z' || self.threads.len() > 1)
    }

    /// Sends `signal` to the process and, atomically, to the process group that it leads, so that
    /// repeated forking cannot evade the signal.
    pub fn send_signal(&self, signal: Signal) {
        let Some(pid) = Pid::from_raw(self.pid) else {
            return;
        };
        if self.group == self.pid && pid != rustix::process::getpgrp() {
            let _ = rustix::process::kill_process_group(pid, signal);
        }
        let _ = rustix::process::kill_process(pid, signal);
    }

    /// Reads process `pid` and appends its children to `children`. The children are listed first,
    /// so that a child reaped in between is included in the totals.
    fn read_from_proc(pid: i32, children: &mut Vec<i32>) -> Option<Self> {
        let threads: Vec<i32> = list_threads(pid)?;
        let initial_child_count = children.len();
        children.extend(
            threads
                .iter()
                .flat_map(|&thread| list_thread_children(pid, thread)),
        );
        let stat = ProcStat::read_from_proc(pid)?;
        let ticks = stat.parse_field::<u64>(16)? + stat.parse_field::<u64>(17)?;
        Some(Self {
            pid,
            group: stat.parse_field(5)?,
            threads,
            parent: stat.parse_field(4)?,
            state: stat.parse_state(),
            has_children: children.len() > initial_child_count,
            reaped_cpu: Duration::from_millis(
                ticks * 1000 / rustix::param::clock_ticks_per_second(),
            ),
            reaped_faults: stat.parse_field(11)?,
        })
    }
}

/// A top-down iterator over a process tree that reads each process lazily.
pub struct Descendants {
    pending: Vec<i32>,
    /// Whether a process exited between being listed and being read.
    is_inconsistent: bool,
}

pub fn iter_descendants(monitor_pid: i32) -> Descendants {
    iter_trees(list_thread_children(monitor_pid, monitor_pid))
}

/// Returns an iterator over `roots` and their descendants.
pub fn iter_trees(roots: Vec<i32>) -> Descendants {
    Descendants {
        pending: roots,
        is_inconsistent: false,
    }
}

impl Iterator for Descendants {
    type Item = ProcessInfo;

    fn next(&mut self) -> Option<ProcessInfo> {
        loop {
            match ProcessInfo::read_from_proc(self.pending.pop()?, &mut self.pending) {
                None => self.is_inconsistent = true,
                process => return process,
            }
        }
    }
}

pub fn list_thread_children(pid: i32, thread: i32) -> Vec<i32> {
    let text = read_proc_file(&format!("/proc/{pid}/task/{thread}/children")).unwrap_or_default();
    text.split_ascii_whitespace()
        .filter_map(|child| child.parse().ok())
        .collect()
}

/// Returns the ids of all threads in the process that contains `thread`.
pub fn list_threads(thread: i32) -> Option<Vec<i32>> {
    // `fs::read_dir` calls `fstat`, which may be brokered. That could deadlock, because the monitor
    // lists threads while it holds a lock that the broker takes.
    let directory = File::open(format!("/proc/{thread}/task")).ok()?;
    let entries = rustix::fs::Dir::new(directory).ok()?;
    let ids = entries.filter_map(|entry| entry.ok()?.file_name().to_str().ok()?.parse().ok());
    Some(ids.collect())
}

/// Returns the children of all threads in the process that contains `thread`.
pub fn list_process_children(thread: i32) -> Vec<i32> {
    let siblings = list_threads(thread).unwrap_or_default().into_iter();
    siblings
        .flat_map(|sibling| list_thread_children(thread, sibling))
        .collect()
}

/// Returns the wait status of `pid`: zero while it runs, the final value once it starts to exit,
/// and `None` once it is reaped.
pub fn read_wait_status(pid: i32) -> Option<WaitStatus> {
    ProcStat::read_from_proc(pid)?
        .parse_field(52)
        .map(WaitStatus)
}

/// Returns the bytes written by the monitor, its live children and all processes that they have
/// reaped. Returns `None` on a kernel without `CONFIG_TASK_IO_ACCOUNTING`.
pub fn read_written_bytes(monitor_pid: i32) -> Option<u64> {
    let read_counter = |pid: i32| -> Option<u64> {
        let text = read_proc_file(&format!("/proc/{pid}/io")).ok()?;
        text.lines()
            .find_map(|line| line.strip_prefix("wchar: ")?.parse().ok())
    };
    let children = list_thread_children(monitor_pid, monitor_pid).into_iter();
    Some(read_counter(monitor_pid)? + children.filter_map(read_counter).sum::<u64>())
}

pub fn is_stopped(pid: i32) -> bool {
    ProcStat::read_from_proc(pid).is_some_and(|stat| stat.parse_state() == 'T')
}

/// Returns an error if the kernel lacks a `/proc` file that the clock or limit enforcement
/// requires.
pub fn check_support() -> io::Result<()> {
    for (file, option) in [
        ("children", "CONFIG_PROC_CHILDREN"),
        ("schedstat", "CONFIG_SCHED_INFO"),
    ] {
        read_proc_file(&format!("/proc/thread-self/{file}")).map_err(|error| {
            io::Error::other(format!(
                "cannot read /proc/thread-self/{file} ({error}); arena needs a kernel with {option}"
            ))
        })?;
    }
    Ok(())
}

/// The fields of a `stat` file after the name.
struct ProcStat(String);

impl ProcStat {
    fn read_from_proc(pid: i32) -> Option<Self> {
        let mut text = read_proc_file(&format!("/proc/{pid}/stat")).ok()?;
        Some(Self(text.split_off(text.rfind(')')? + 1)))
    }

    /// Parses the field at `field_number`, numbered as in proc_pid_stat(5).
    fn parse_field<T: FromStr>(&self, field_number: usize) -> Option<T> {
        self.0
            .split_ascii_whitespace()
            .nth(field_number - 3)?
            .parse()
            .ok()
    }

    fn parse_state(&self) -> char {
        self.parse_field(3).unwrap_or('X')
    }
}

fn read_proc_file(path: &str) -> io::Result<String> {
    let mut bytes = Vec::with_capacity(2048);
    // `take` avoids querying the file size, which /proc does not report.
    File::open(path)?.take(u64::MAX).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
