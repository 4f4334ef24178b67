//! Suspends a persistent bot's process tree from its reply until its next turn.
//!
//! CPU time that the tree uses between turns is charged to its next turn, so a bot gains nothing by
//! delaying or evading suspension.

use std::io;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::Supervisor;
use crate::process::linux::inspect::{self, ProcessActivity, ProcessInfo, ThreadState};
use crate::process::linux::monitor::MonitorRequest;

/// Suspending and resuming cost as much as several instant moves. So a bot that replies twice within
/// this time is suspended only if this time passes again before its next turn.
const FAST_ROUND_DURATION: Duration = Duration::from_millis(2);
/// How often a suspended tree is checked for processes that are running.
const CHECK_PERIOD: Duration = Duration::from_millis(25);
/// The CPU time allowed during one suspension. A system call in progress, such as a large `munmap`,
/// completes before its caller stops, and must fit within this limit.
const MAX_SUSPENDED_CPU_TIME: Duration = Duration::from_secs(1);
/// At the end of a run, a resumed bot is polled this often, and at most this many times.
const DRAIN_POLL_PERIOD: Duration = Duration::from_micros(100);
const DRAIN_POLL_COUNT: usize = 10;

/// The suspension state of one run.
#[derive(Default)]
pub struct Suspension {
    phase: SuspensionState,
    last_reply_time: Option<Instant>,
    /// The bot was found running after a deferral, so it gets no further deferral.
    is_active_between_turns: bool,
    /// The tree was killed for exceeding [`MAX_SUSPENDED_CPU_TIME`].
    pub has_exceeded_cpu_limit: bool,
}

#[derive(Default)]
enum SuspensionState {
    #[default]
    InTurn,
    /// The bot has replied, and must be suspended immediately.
    Pending,
    /// The bot has replied in a fast round, and must be suspended at this deadline.
    Deferred(Instant),
    Suspended(SuspendedTree),
}

struct SuspendedTree {
    /// Parents precede their children.
    processes: Vec<ProcessInfo>,
    next_check_time: Instant,
    /// The tree's CPU time at the first check, and at the latest.
    cpu_times: Option<(Duration, Duration)>,
}

impl Suspension {
    pub fn record_reply(&mut self, now: Instant) {
        let previous_time = self.last_reply_time.replace(now);
        let is_fast_round = previous_time.is_some_and(|time| now - time < FAST_ROUND_DURATION);
        self.phase = if is_fast_round && !self.is_active_between_turns {
            SuspensionState::Deferred(now + FAST_ROUND_DURATION)
        } else {
            SuspensionState::Pending
        };
    }

    pub fn is_suspended(&self) -> bool {
        matches!(self.phase, SuspensionState::Suspended(_))
    }

    /// Sends `SIGCONT` to a suspended tree, children first, so that a parent's `waitpid` does not
    /// report them as stopped.
    pub fn resume_processes(&mut self) {
        if let SuspensionState::Suspended(tree) = std::mem::take(&mut self.phase) {
            for process in tree.processes.iter().rev() {
                process.send_signal(Signal::CONT);
            }
        }
    }
}

impl Supervisor {
    /// Suspends a program that has replied, or checks that it is still suspended. Returns when to
    /// call this again, unless its next turn begins first.
    pub fn enforce_suspension(&mut self) -> io::Result<Option<Instant>> {
        if !self.running.has_program() || self.suspension.has_exceeded_cpu_limit {
            return Ok(None);
        }
        let now = Instant::now();
        let mut tree = match std::mem::take(&mut self.suspension.phase) {
            SuspensionState::InTurn => return Ok(None),
            SuspensionState::Deferred(deadline) if now < deadline => {
                self.suspension.phase = SuspensionState::Deferred(deadline);
                return Ok(Some(deadline));
            }
            SuspensionState::Deferred(_) => {
                self.suspension.is_active_between_turns =
                    has_runnable_thread(&self.sample_activity());
                self.suspend_tree(now)
            }
            SuspensionState::Pending => self.suspend_tree(now),
            SuspensionState::Suspended(tree) => tree,
        };
        if now >= tree.next_check_time {
            tree.next_check_time = now + CHECK_PERIOD;
            self.check_suspended_tree(&mut tree)?;
        }
        let next_check_time = tree.next_check_time;
        self.suspension.phase = SuspensionState::Suspended(tree);
        Ok(Some(next_check_time))
    }

    /// Resumes a suspended program briefly, so that it can write the output that follows its last
    /// reply, such as tags on stderr.
    pub(super) fn resume_before_stop(&mut self) {
        let was_suspended = self.suspension.is_suspended();
        self.suspension.resume_processes();
        if !was_suspended {
            return;
        }
        for _ in 0..DRAIN_POLL_COUNT {
            std::thread::sleep(DRAIN_POLL_PERIOD);
            if !has_runnable_thread(&self.sample_activity()) {
                break;
            }
        }
    }

    fn suspend_tree(&self, now: Instant) -> SuspendedTree {
        SuspendedTree {
            processes: self.stop_processes(),
            next_check_time: now + CHECK_PERIOD,
            cpu_times: None,
        }
    }

    /// Sends `SIGSTOP` to the monitor's descendants and returns them. The traversal follows parent
    /// links, so it includes processes that have called `setsid`.
    fn stop_processes(&self) -> Vec<ProcessInfo> {
        inspect::iter_descendants(self.monitor.get_pid())
            .inspect(|process| process.send_signal(Signal::STOP))
            .collect()
    }

    /// Stops `tree` again if it has used CPU time: a `fork` may have raced with the traversal, or a
    /// `SIGCONT` may have arrived.
    fn check_suspended_tree(&mut self, tree: &mut SuspendedTree) -> io::Result<()> {
        let activity = self.sample_activity();
        let process_times = activity.processes.iter().map(|&(_, cpu_time)| cpu_time);
        let cpu_time = activity.orphans_cpu + process_times.sum::<Duration>();
        if tree.cpu_times.is_none_or(|(_, latest)| latest != cpu_time) {
            tree.processes = self.stop_processes();
        }
        let first_cpu_time = tree.cpu_times.map_or(cpu_time, |(first, _)| first);
        tree.cpu_times = Some((first_cpu_time, cpu_time));
        if cpu_time.saturating_sub(first_cpu_time) > MAX_SUSPENDED_CPU_TIME {
            self.suspension.has_exceeded_cpu_limit = true;
            self.monitor.send_request(&MonitorRequest::Stop, &[])?;
        }
        Ok(())
    }
}

fn has_runnable_thread(activity: &ProcessActivity) -> bool {
    let mut bot_threads = activity
        .threads
        .iter()
        .filter(|thread| !thread.is_arena_thread);
    bot_threads.any(|thread| thread.state == ThreadState::Runnable)
}
