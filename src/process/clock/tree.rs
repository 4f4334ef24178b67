//! Computes the CPU and wait time of a bot's process tree between two polls.

use std::time::{Duration, Instant};

use crate::process::linux::inspect::{ProcessActivity, ThreadState};

/// Maximum discrepancy between CPU totals that are read consecutively.
const CPU_SAMPLING_TOLERANCE: Duration = Duration::from_micros(20);

/// The latest sample of the current process and its descendants.
pub struct ProcessTreeSample {
    pub activity: ProcessActivity,
    pub sample_time: Instant,
    pub cpu: Duration,
    /// CPU time of children that exited without being reaped, which no kernel total includes.
    pub unreaped_cpu: Duration,
}

/// The difference between two consecutive samples.
pub struct ProcessTreeDelta {
    /// Sum over all threads of the time spent running or waiting for a core, which cannot be sleep.
    pub runnable_time: Duration,
    /// The time that the worker ran or waited for a core.
    pub worker_time: Duration,
    /// Whether some thread was runnable throughout the interval.
    pub never_slept: bool,
    /// Whether a thread has exited, which discards its wait-time statistics.
    pub has_lost_wait_time: bool,
    /// Whether a process has exited without its CPU time being added to any total.
    pub has_lost_cpu_time: bool,
}

impl ProcessTreeSample {
    pub fn new(now: Instant) -> Self {
        Self {
            activity: ProcessActivity::default(),
            sample_time: now,
            cpu: Duration::ZERO,
            unreaped_cpu: Duration::ZERO,
        }
    }

    /// Resets the sample for a new process. The arena's threads outlive a process, so their samples
    /// are kept.
    pub fn start_process(&mut self, now: Instant) {
        let mut threads = std::mem::take(&mut self.activity.threads);
        threads.retain(|thread| thread.is_arena_thread);
        *self = Self::new(now);
        self.activity.threads = threads;
    }

    pub fn sum_wait_time(&self) -> Duration {
        self.activity
            .threads
            .iter()
            .filter(|thread| !thread.is_arena_thread)
            .map(|thread| thread.wait_time)
            .sum()
    }

    pub fn update_sample(&mut self, now: Instant, activity: ProcessActivity) -> ProcessTreeDelta {
        let previous = std::mem::replace(&mut self.activity, activity);
        self.sample_time = now;
        let cpu_before = self.cpu;
        let new_unreaped_cpu = self.compute_unreaped_cpu(&previous);
        self.unreaped_cpu += new_unreaped_cpu;
        let live_cpu: Duration = self.activity.processes.iter().map(|&(_, cpu)| cpu).sum();
        self.cpu = self
            .cpu
            .max(live_cpu + self.activity.orphans_cpu + self.unreaped_cpu);

        let mut runnable_time = Duration::ZERO;
        let mut exited_thread_cpu = self.cpu - cpu_before;
        let mut never_slept = false;
        let mut surviving_thread_count = 0;
        for thread in &self.activity.threads {
            let (mut cpu, mut wait_time) = (thread.cpu, thread.wait_time);
            if let Ok(thread_index) = previous
                .threads
                .binary_search_by_key(&thread.id, |previous_thread| previous_thread.id)
            {
                let previous_thread = &previous.threads[thread_index];
                surviving_thread_count += 1;
                cpu = cpu.saturating_sub(previous_thread.cpu);
                wait_time = wait_time.saturating_sub(previous_thread.wait_time);
                never_slept |= previous_thread.state == ThreadState::Runnable
                    && thread.state == ThreadState::Runnable
                    && previous_thread.sleep_count == thread.sleep_count;
            }
            runnable_time += cpu + wait_time;
            if !thread.is_arena_thread {
                exited_thread_cpu = exited_thread_cpu.saturating_sub(cpu);
            }
        }
        let has_reaped =
            !previous.processes.is_empty() && previous.reap_counter != self.activity.reap_counter;
        ProcessTreeDelta {
            runnable_time: runnable_time + exited_thread_cpu,
            worker_time: self
                .activity
                .worker_time
                .saturating_sub(previous.worker_time),
            never_slept,
            has_lost_wait_time: surviving_thread_count < previous.threads.len()
                || has_reaped
                || exited_thread_cpu > CPU_SAMPLING_TOLERANCE,
            has_lost_cpu_time: !new_unreaped_cpu.is_zero(),
        }
    }

    fn compute_unreaped_cpu(&self, previous: &ProcessActivity) -> Duration {
        if self.activity.reap_counter.is_none()
            || self.activity.reap_counter != previous.reap_counter
        {
            return Duration::ZERO;
        }
        let has_exited = |pid: i32| {
            self.activity
                .processes
                .iter()
                .all(|&(live_pid, _)| live_pid != pid)
        };
        previous
            .processes
            .iter()
            .filter(|&&(pid, _)| has_exited(pid))
            .map(|&(_, cpu)| cpu)
            .sum()
    }
}
