//! Kills the bot processes orphaned by a killed monitor.
//!
//! The arena is a child subreaper, so the kernel reparents such processes to its main thread. That
//! thread spawns no processes: monitors are children of the worker threads.

use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions};

use super::inspect;

/// Kills and reaps the processes that are reparented to the arena.
pub struct OrphanReaper {
    /// Descendants that the user's shell started before it executed the arena, such as a `tee`. The
    /// mutex also prevents one worker from signalling a PID that another has reaped.
    inherited_pids: Mutex<Vec<i32>>,
}

impl OrphanReaper {
    pub fn register_subreaper() -> io::Result<Self> {
        let arena_pid = rustix::process::getpid();
        let inherited_pids = inspect::iter_descendants(arena_pid.as_raw_pid())
            .map(|process| process.pid)
            .collect();
        rustix::process::set_child_subreaper(Some(arena_pid))?;
        Ok(Self {
            inherited_pids: Mutex::new(inherited_pids),
        })
    }

    /// Kills and reaps all orphans. The monitor must already be reaped, so that its children have
    /// been reparented to the arena.
    pub fn kill_orphans(&self) {
        let inherited_pids = self
            .inherited_pids
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let arena_pid = std::process::id().cast_signed();
        loop {
            let mut orphan_pids = inspect::list_thread_children(arena_pid, arena_pid);
            orphan_pids.retain(|pid| !inherited_pids.contains(pid));
            if orphan_pids.is_empty() {
                return;
            }
            inspect::iter_trees(orphan_pids.clone())
                .for_each(|process| process.send_signal(Signal::KILL));
            std::thread::sleep(Duration::from_micros(200));
            // `waitpid` reports a child that was cloned without an exit signal only with `__WALL`.
            let options =
                WaitOptions::NOHANG | WaitOptions::from_bits_retain(libc::__WALL.cast_unsigned());
            for pid in orphan_pids.into_iter().filter_map(Pid::from_raw) {
                let _ = rustix::process::waitpid(Some(pid), options);
            }
        }
    }
}
