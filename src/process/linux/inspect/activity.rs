//! Samples the CPU time and scheduler statistics of a process tree.

use std::time::{Duration, Instant};

use super::{ProcessInfo, iter_descendants, read_proc_file};
use crate::process::linux::monitor::LIMIT_ENFORCER_THREAD_NAME;

/// One sample of the processes and threads of a bot's process tree.
#[derive(Clone, Debug, Default)]
pub struct ProcessActivity {
    /// Each live process, with its own CPU time and that of the children that it has reaped.
    pub processes: Vec<(i32, Duration)>,
    /// CPU time of the orphans that the monitor has reaped.
    pub orphans_cpu: Duration,
    /// Changes whenever a process in the tree is reaped. `None` if the tree changed during
    /// sampling.
    pub reap_counter: Option<u64>,
    /// The bot's threads and the arena threads that the bot may be waiting for, sorted by `id`.
    pub threads: Vec<ThreadSample>,
    /// Total time that the sampling worker thread has run or waited for a core.
    pub worker_time: Duration,
    /// Wall time spent collecting this sample.
    pub sampling_duration: Duration,
}

/// The state and scheduler statistics of one thread.
#[derive(Clone, Copy, Debug)]
pub struct ThreadSample {
    pub id: i32,
    /// Whether the thread belongs to the monitor or a fork server.
    pub is_arena_thread: bool,
    pub state: ThreadState,
    pub cpu: Duration,
    /// Total run-queue wait, up to the last time that the thread was scheduled.
    pub wait_time: Duration,
    /// Number of voluntary context switches.
    pub sleep_count: u64,
}

/// The scheduler state of a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadState {
    /// Running or waiting for a core.
    Runnable,
    /// In an involuntary, uninterruptible wait, such as for disk I/O.
    Blocked,
    Stopped,
    Asleep,
}

impl ProcessActivity {
    /// Samples the descendants of process `monitor`. `earlier_cpu` is the CPU time that the monitor
    /// reaped before this program started.
    pub fn read_from_proc(monitor: i32, earlier_cpu: Duration, has_fork_server: bool) -> Self {
        let start_time = Instant::now();
        let mut activity = Self::default();
        let mut reap_mark = 0;
        let mut tree = iter_descendants(monitor);
        if let Some(monitor) = ProcessInfo::read_from_proc(monitor, &mut Vec::new()) {
            activity.orphans_cpu = monitor.reaped_cpu.saturating_sub(earlier_cpu);
            reap_mark += monitor.reaped_faults;
            activity.add_threads(&monitor, true);
        }
        // The monitor's oldest child is the process that it spawned.
        let fork_server_pid = tree.pending.first().copied().filter(|_| has_fork_server);
        for process in &mut tree {
            reap_mark += process.reaped_faults;
            let is_arena_thread = Some(process.pid) == fork_server_pid;
            if !is_arena_thread {
                let cpu = read_cpu_time(process.pid).unwrap_or_default() + process.reaped_cpu;
                activity.processes.push((process.pid, cpu));
            }
            activity.add_threads(&process, is_arena_thread);
        }
        activity.threads.sort_by_key(|thread| thread.id);
        activity.reap_counter = (!tree.is_inconsistent).then_some(reap_mark);
        let (cpu, wait_time) = read_schedstat("/proc/thread-self");
        activity.worker_time = cpu + wait_time;
        activity.sampling_duration = start_time.elapsed();
        activity
    }

    pub fn has_thread_in_state(&self, state: ThreadState) -> bool {
        self.threads.iter().any(|thread| thread.state == state)
    }

    /// Marks the bot's stopped threads as asleep, for a bot that stopped them itself.
    pub fn treat_stops_as_sleep(&mut self) {
        for thread in &mut self.threads {
            if thread.state == ThreadState::Stopped && !thread.is_arena_thread {
                thread.state = ThreadState::Asleep;
            }
        }
    }

    fn add_threads(&mut self, process: &ProcessInfo, is_arena_thread: bool) {
        for &id in &process.threads {
            let task_directory = format!("/proc/{}/task/{id}", process.pid);
            let status = read_proc_file(&format!("{task_directory}/status")).unwrap_or_default();
            if is_arena_thread
                && find_status_value(&status, "Name:") == Some(LIMIT_ENFORCER_THREAD_NAME)
            {
                continue;
            }
            let state = match find_status_value(&status, "\nState:") {
                Some("R") => ThreadState::Runnable,
                // A parent also has state `D` while its vforked child runs or sleeps.
                Some("D") if process.has_children && !is_arena_thread => ThreadState::Asleep,
                Some("D") | None => ThreadState::Blocked,
                Some("T" | "t") => ThreadState::Stopped,
                Some(_) => ThreadState::Asleep,
            };
            let sleeps = find_status_value(&status, "\nvoluntary_ctxt_switches:")
                .and_then(|count| count.parse().ok());
            let (cpu, wait_time) = read_schedstat(&task_directory);
            self.threads.push(ThreadSample {
                id,
                is_arena_thread,
                state,
                cpu,
                wait_time,
                sleep_count: sleeps.unwrap_or(0),
            });
        }
    }
}

/// Returns the first token after `name` in a `status` file. The kernel escapes newlines in a
/// thread's name.
fn find_status_value<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    status.split_once(name)?.1.split_ascii_whitespace().next()
}

/// Returns the CPU time and run-queue wait time of the thread at `task_directory`.
fn read_schedstat(task_directory: &str) -> (Duration, Duration) {
    let text = read_proc_file(&format!("{task_directory}/schedstat")).unwrap_or_default();
    let mut times = text
        .split(' ')
        .map(|nanoseconds| Duration::from_nanos(nanoseconds.parse().unwrap_or(0)));
    (
        times.next().unwrap_or_default(),
        times.next().unwrap_or_default(),
    )
}

/// Returns the CPU time of process `pid` with nanosecond resolution, including exited threads.
fn read_cpu_time(pid: i32) -> Option<Duration> {
    let mut clock = 0;
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: both calls write only to the locals that they are given.
    let is_success = unsafe {
        libc::clock_getcpuclockid(pid, &raw mut clock) == 0
            && libc::clock_gettime(clock, &raw mut time) == 0
    };
    is_success.then(|| Duration::new(time.tv_sec.unsigned_abs(), time.tv_nsec as u32))
}
