//! Enforces the running program's resource limits, both during and between its turns.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::reap::signal_tree;
use super::{MonitorState, RunningProgram};
use crate::model::LimitViolation;
use crate::process::linux::inspect::{self, MemoryUsage, ProcessInfo};
use crate::process::linux::{cores, work_directory};

const MIN_POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub fn enforce_limits(state: &MonitorState, usable_cores: &[usize]) {
    // On the bot's core, a large number of bot processes could starve this thread.
    let _ = cores::set_thread_affinity(usable_cores);
    let arena_pid = std::os::unix::process::parent_id().cast_signed();
    let mut poll_interval = MIN_POLL_INTERVAL;
    let mut denied_poll_count = 0;
    loop {
        std::thread::sleep(poll_interval);
        let Some(running) = *state.lock_running_program() else {
            continue;
        };
        if running.start_time.elapsed() < MIN_POLL_INTERVAL / 2 {
            continue;
        }
        let start_time = Instant::now();
        let tree = list_tree(&running);
        let check_result = check_tree_limits(&tree, &running, state);
        // Limit polling to a few percent of a core, even for a program with many threads or files.
        poll_interval = if running.limits.is_trusted {
            MAX_POLL_INTERVAL
        } else {
            (start_time.elapsed() * 25).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL)
        };
        // An exiting process also denies access to its `/proc` entries.
        denied_poll_count = if check_result == Err(LimitViolation::UnmeasurableMemory) {
            denied_poll_count + 1
        } else {
            0
        };

        if let Some(current) = state
            .lock_running_program()
            .as_mut()
            .filter(|current| current.start_time == running.start_time)
        {
            // The monitor reaps the root process itself, and a fork server reports its fork's exit
            // status.
            let descendants = tree.iter().filter(|process| {
                process.pid != running.pid
                    && !(running.is_fork_server && process.parent == running.pid)
            });
            state.track_descendants(descendants.map(|process| process.pid).collect());
            match check_result {
                Ok(bytes) => current.peak_bytes = current.peak_bytes.max(bytes),
                Err(LimitViolation::UnmeasurableMemory) if denied_poll_count < 5 => {}
                Err(violation) => {
                    current.violation.get_or_insert(violation);
                    state.lock_exit_log().close();
                    signal_tree(Signal::KILL);
                }
            }
        }
        suspend_while_arena_stopped(arena_pid);
    }
}

/// Returns the program's processes, at most `limits.processes + 1`.
fn list_tree(running: &RunningProgram) -> Vec<ProcessInfo> {
    inspect::iter_descendants(std::process::id().cast_signed())
        .filter(|process| !(running.is_fork_server && process.pid == running.pid))
        .take(running.limits.processes + 1)
        .collect()
}

/// Checks `tree` and the work directory against the limits, and returns the memory usage in bytes.
fn check_tree_limits(
    tree: &[ProcessInfo],
    running: &RunningProgram,
    state: &MonitorState,
) -> Result<u64, LimitViolation> {
    let limits = &running.limits;
    if tree.len() > limits.processes {
        return Err(LimitViolation::Processes {
            limit: limits.processes,
        });
    }
    if tree
        .iter()
        .map(|process| process.threads.len())
        .sum::<usize>()
        > limits.threads
    {
        return Err(LimitViolation::Threads {
            limit: limits.threads,
        });
    }
    let usage = MemoryUsage::measure_tree(tree, limits.memory)?;
    work_directory::check_quota(&state.directory, limits, usage.deleted_file_bytes)?;
    Ok(usage.memory_bytes)
}

/// Suspends the bot while the arena is stopped (Ctrl-Z), so that the bot neither gains nor loses
/// time. A tree that is already suspended between turns is skipped, so that it stays suspended
/// afterwards.
fn suspend_while_arena_stopped(arena_pid: i32) {
    let monitor_pid = std::process::id().cast_signed();
    if inspect::is_stopped(arena_pid)
        && inspect::iter_descendants(monitor_pid).any(|process| process.can_run())
    {
        while inspect::is_stopped(arena_pid) {
            signal_tree(Signal::STOP);
            std::thread::sleep(MIN_POLL_INTERVAL);
        }
        signal_tree(Signal::CONT);
    }
}
