//! Time accounting that is independent of host load. A turn is charged for the CPU time of the
//! whole process tree since the last reply, and for the time in which no thread was runnable. Time
//! spent waiting for a core or for the arena is not charged.
//!
//! Sleep time is the part of a poll interval that the threads' scheduler statistics do not explain;
//! uncertain time is not charged. A fast reply needs no poll, because a later poll accounts for
//! several such turns at once.
//!
//! [`Clock`] is the entry type. It holds a `TurnTiming` for the current turn, the latest
//! `ProcessTreeSample` and the run's `MaxMoveTime`. Callers supply timestamps and samples: this
//! module reads neither the system clock nor `/proc`.

mod deadline;
mod max_move_time;
mod stream;
#[cfg(test)]
mod tests;
mod tree;
mod turn;

use std::time::{Duration, Instant};

pub use self::deadline::StallCause;
use self::max_move_time::{MaxMoveTime, UnconfirmedMoveTime};
use self::stream::StreamTiming;
use self::tree::ProcessTreeSample;
use self::turn::TurnTiming;
use super::linux::inspect::{ProcessActivity, ThreadState};
use crate::model::Timeout;

/// A poll more than 50 ms late means that the arena was suspended or had no CPU.
const MAX_POLL_DELAY: Duration = Duration::from_millis(50);
/// The timer fires on whole milliseconds, so this interval requests the next tick.
const MIN_POLL_INTERVAL: Duration = Duration::from_micros(100);
const TIMER_TOLERANCE: Duration = Duration::from_millis(2);
/// A process whose wall time exceeds its CPU time by more than this may have slept.
const SUSPECTED_SLEEP_THRESHOLD: Duration = Duration::from_micros(700);
/// Moves shorter than this are reported by wall time, which avoids a poll at the end of the run.
const MOVE_POLL_THRESHOLD: Duration = Duration::from_millis(1);
/// A hundred turns shorter than this can run without a timer check and delay no timer
/// significantly.
const FAST_TURN_THRESHOLD: Duration = Duration::from_micros(50);

/// The time limits of one run: per turn, in total, and for startup.
#[derive(Clone, Copy, Debug)]
pub struct TimeLimits {
    pub turn: Duration,
    pub run: Duration,
    /// Extra time for the first turn, until the program first reads stdin. If zero, startup is
    /// charged to the first turn.
    pub startup: Duration,
}

/// Accumulates the time charged to one run and detects timeouts.
pub struct Clock {
    limits: TimeLimits,
    /// A per-turn limit that overrides `limits.turn`.
    turn_limit_override: Option<Duration>,
    /// Total wall time of the completed turns.
    pub wall_time: Duration,
    /// The charge for earlier processes, plus the sleep time in the current process's earlier
    /// turns.
    committed_charge: Duration,
    /// Wall time at the ends of earlier turns that no poll has covered yet.
    unpolled_time: Duration,
    last_turn_duration: Option<Duration>,
    /// Whether the previous process may have slept. A process cannot be polled after it exits, so
    /// polls are then scheduled earlier.
    is_sleep_suspected: bool,
    tree: ProcessTreeSample,
    /// Upper bound on the CPU time used before the last reply.
    max_cpu_at_reply: Duration,
    startup_cpu: Duration,
    /// The final part of startup that no poll covered. Later polls include its CPU time in the
    /// total.
    unpolled_startup_time: Duration,
    is_starting: bool,
    turn: TurnTiming,
    max_move_time: MaxMoveTime,
    stream: Option<StreamTiming>,
}

impl Clock {
    pub fn new(limits: TimeLimits, now: Instant) -> Self {
        Self {
            limits,
            turn_limit_override: None,
            wall_time: Duration::ZERO,
            committed_charge: Duration::ZERO,
            unpolled_time: Duration::ZERO,
            last_turn_duration: None,
            is_sleep_suspected: false,
            tree: ProcessTreeSample::new(now),
            max_cpu_at_reply: Duration::ZERO,
            startup_cpu: Duration::ZERO,
            is_starting: false,
            unpolled_startup_time: Duration::ZERO,
            turn: TurnTiming::new(now, Duration::ZERO, Duration::ZERO),
            max_move_time: MaxMoveTime::default(),
            stream: None,
        }
    }

    pub fn start_process(&mut self, now: Instant, has_startup_allowance: bool) {
        self.committed_charge += self.tree.cpu.saturating_sub(self.startup_cpu);
        self.tree.start_process(now);
        self.max_cpu_at_reply = Duration::ZERO;
        self.startup_cpu = Duration::ZERO;
        self.is_starting = has_startup_allowance && !self.limits.startup.is_zero();
        self.stream = None;
    }

    pub fn start_turn(&mut self, now: Instant) {
        self.turn = TurnTiming::new(
            now,
            self.compute_poll_interval(Duration::ZERO),
            self.compute_run_charge(),
        );
    }

    /// Overrides the limit for subsequent turns. `None` restores `limits.turn`.
    pub fn set_turn_limit(&mut self, limit: Option<Duration>) {
        self.turn_limit_override = limit;
    }

    /// Returns the charge of the last turn, excluding startup.
    pub fn get_last_turn_charge(&self) -> Duration {
        self.turn.final_charge
    }

    /// Returns whether every thread was asleep at the last poll.
    pub fn is_asleep(&self) -> bool {
        let threads = &self.tree.activity.threads;
        threads
            .iter()
            .all(|thread| thread.state == ThreadState::Asleep)
    }

    /// Returns the delay before this turn's first poll, if the previous turn was shorter than
    /// `FAST_TURN_THRESHOLD`.
    pub fn get_fast_path_timeout(&self) -> Option<Duration> {
        let was_fast = self
            .last_turn_duration
            .is_some_and(|wall_time| wall_time < FAST_TURN_THRESHOLD);
        was_fast.then(|| self.turn.next_poll_time - self.turn.start_time)
    }

    pub fn limits(&self) -> TimeLimits {
        self.limits
    }

    pub fn get_next_poll_time(&self) -> Instant {
        self.turn.next_poll_time
    }

    pub fn is_starting(&self) -> bool {
        self.is_starting
    }

    /// Returns the CPU time of the current process tree at the last poll.
    pub fn get_cpu_time(&self) -> Duration {
        self.tree.cpu
    }

    /// Returns the sleep time measured in the current turn.
    pub fn get_sleep_time(&self) -> Duration {
        self.turn.sleep_time
    }

    /// Returns the total charge of the run. Turns since the last poll count by their wall time.
    pub fn compute_total_charge(&self) -> Duration {
        if self.is_starting {
            return Duration::ZERO;
        }
        let polled_charge = self
            .compute_run_charge()
            .saturating_sub(self.unpolled_startup_time);
        (polled_charge + self.unpolled_time).max(self.max_move_time().unwrap_or_default())
    }

    pub fn max_move_time(&self) -> Option<Duration> {
        self.max_move_time.get_max_charge()
    }

    /// Returns whether a move since the last poll exceeded `MOVE_POLL_THRESHOLD`, so that its wall
    /// time may include a significant wait for a core.
    pub fn needs_final_poll(&self) -> bool {
        self.max_move_time.get_unconfirmed_time() > MOVE_POLL_THRESHOLD
    }

    /// Records `activity` for a process tree that has not replied yet, and returns any timeout. No
    /// sleep is charged if `has_output` is true.
    pub fn record_poll(
        &mut self,
        now: Instant,
        activity: ProcessActivity,
        has_read_input: bool,
        has_output: bool,
    ) -> Option<Timeout> {
        let turn = &mut self.turn;
        let actual_interval = now - turn.last_poll_time;
        let planned_interval = turn
            .next_poll_time
            .min(now)
            .saturating_duration_since(turn.last_poll_time);
        turn.elapsed += actual_interval.min(planned_interval + MAX_POLL_DELAY * 10);
        turn.last_poll_time = now + activity.sampling_duration;
        let sleep_window = if actual_interval > planned_interval + MAX_POLL_DELAY {
            planned_interval
        } else {
            actual_interval
        };

        let sleep_window = self.subtract_peer_wait(sleep_window);
        self.apply_sample(
            now,
            activity,
            if has_output { None } else { Some(sleep_window) },
        );
        if self.is_starting && has_read_input {
            self.end_startup();
        }
        let remaining_time = self
            .get_turn_limit()
            .saturating_sub(self.compute_turn_charge());
        self.turn.next_poll_time = self.turn.last_poll_time
            + self
                .compute_poll_interval(self.turn.elapsed)
                .min(remaining_time)
                .max(MIN_POLL_INTERVAL);
        self.detect_timeout(now)
    }

    /// Returns whether a reply at `now` requires a poll. A caller that overrides the turn limit may
    /// track a time budget, so every move longer than `MOVE_POLL_THRESHOLD` is then polled.
    pub fn needs_poll(&self, now: Instant) -> bool {
        let is_stale = now - self.tree.sample_time
            > (self.get_move_limit() / 16).min(Duration::from_millis(20));
        is_stale
            || (self.turn_limit_override.is_some()
                && now - self.turn.start_time > MOVE_POLL_THRESHOLD)
    }

    /// Records `activity` for a process tree that has sent its last reply.
    pub fn record_final_poll(&mut self, now: Instant, activity: ProcessActivity) {
        self.apply_sample(now, activity, None);
    }

    /// Ends a turn of a process that keeps running, and returns any timeout.
    pub fn record_reply(
        &mut self,
        now: Instant,
        activity: Option<ProcessActivity>,
    ) -> Option<Timeout> {
        if !self.is_starting {
            self.unpolled_time += now
                .min(self.turn.next_poll_time + TIMER_TOLERANCE)
                .saturating_duration_since(self.turn.last_poll_time);
        }
        let has_sample = activity.is_some();
        if let Some(activity) = activity {
            self.apply_sample(now, activity, None);
        }
        let timeout = if has_sample {
            self.detect_reply_timeout(now)
        } else {
            None
        };
        if self.is_starting {
            self.unpolled_startup_time = now - self.tree.sample_time;
            self.end_startup();
        } else {
            self.estimate_move_time(now, has_sample);
        }
        self.end_turn(now);
        // On one core, CPU time since the last poll cannot exceed the elapsed wall time.
        self.max_cpu_at_reply = self.tree.cpu + (now - self.tree.sample_time);
        timeout
    }

    /// Records an estimate of the move's duration. The turn's charge excludes all uncertain time,
    /// which is most of a short move.
    fn estimate_move_time(&mut self, now: Instant, has_sample: bool) {
        let initial_run_charge = self.turn.initial_run_charge;
        let polled_charge = self.compute_run_charge().saturating_sub(initial_run_charge);
        let upper_bound = (now - self.turn.start_time).min(self.get_move_limit());
        if has_sample {
            self.max_move_time
                .record_charge(polled_charge.min(upper_bound));
        } else {
            let unpolled_time = now.saturating_duration_since(self.turn.last_poll_time);
            self.max_move_time.record_unconfirmed(UnconfirmedMoveTime {
                upper_bound: (polled_charge + unpolled_time).min(upper_bound),
                initial_run_charge,
            });
        }
    }

    /// Ends a turn at process exit, when `cpu` is known exactly, and returns any timeout.
    pub fn record_exit(&mut self, now: Instant, cpu: Duration) -> Option<Timeout> {
        self.tree.cpu = cpu + self.tree.unreaped_cpu;
        // The total includes the CPU time of the turns that were not polled.
        self.unpolled_time = Duration::ZERO;
        self.max_move_time
            .confirm_estimate(self.compute_run_charge());
        self.is_sleep_suspected = now - self.turn.start_time > cpu + SUSPECTED_SLEEP_THRESHOLD;
        let timeout = self.detect_reply_timeout(now);
        self.end_turn(now);
        timeout
    }

    pub fn end_turn(&mut self, now: Instant) {
        let wall_time = now - self.turn.start_time;
        self.wall_time += wall_time;
        self.last_turn_duration = Some(wall_time);
        if !self.is_starting {
            self.turn.final_charge = self.compute_turn_charge();
            self.max_move_time.record_charge(self.turn.final_charge);
        }
        self.committed_charge += std::mem::take(&mut self.turn.sleep_time);
    }

    /// Returns whether something other than the bot has stopped a bot thread, or an arena thread
    /// that serves the bot.
    pub fn is_externally_stopped(&self) -> bool {
        self.tree.activity.has_thread_in_state(ThreadState::Stopped)
    }

    /// Updates the process tree from `activity` and charges the sleep time that it shows.
    /// `sleep_window` is the part of this turn since the last poll, or `None` if the tree cannot
    /// have been asleep.
    fn apply_sample(
        &mut self,
        now: Instant,
        activity: ProcessActivity,
        sleep_window: Option<Duration>,
    ) {
        let delta = self.tree.update_sample(now, activity);
        let sample = &self.tree.activity;
        let is_exempt = sample.processes.is_empty()
            || sample.reap_counter.is_none()
            || sample.has_thread_in_state(ThreadState::Blocked)
            || self.is_externally_stopped();

        let unpolled_time = std::mem::take(&mut self.unpolled_time);
        if !is_exempt && !delta.has_lost_wait_time {
            // `unpolled_time` includes the worker's latency in detecting the replies.
            self.committed_charge +=
                unpolled_time.saturating_sub(delta.runnable_time + delta.worker_time);
        }

        self.max_move_time
            .confirm_estimate(self.compute_run_charge());

        let previous_unexplained = std::mem::take(&mut self.turn.unexplained_time);
        let Some(sleep_window) = sleep_window else {
            return;
        };
        let seen = &self.tree.activity;
        // A streaming program's output may remain unread while the worker serves its peer.
        let in_transit = self.stream.as_ref().map(|_| delta.worker_time);
        let explained = delta.runnable_time + in_transit.unwrap_or_default();
        let unexplained = (previous_unexplained + sleep_window).saturating_sub(explained);
        let is_runnable = seen.has_thread_in_state(ThreadState::Runnable);
        if delta.has_lost_cpu_time || !(is_exempt || is_runnable) {
            self.turn.sleep_time += unexplained;
        } else if !(is_exempt || delta.never_slept || delta.has_lost_wait_time) {
            // Each runnable thread has woken since the last poll, so no earlier run-queue wait is
            // still in progress.
            self.turn.unexplained_time = unexplained.min(sleep_window);
            self.turn.sleep_time += unexplained - self.turn.unexplained_time;
        }
    }

    fn end_startup(&mut self) {
        self.is_starting = false;
        self.startup_cpu = self.tree.cpu;
        self.turn.initial_run_charge = self.committed_charge;
        self.max_cpu_at_reply = self.tree.cpu;
        self.turn.sleep_time = Duration::ZERO;
        self.turn.unexplained_time = Duration::ZERO;
    }

    /// Returns the delay until the next poll. Sleep after a turn's last poll is not charged to that
    /// turn, so the interval scales with the bot's turn duration to keep the uncharged fraction
    /// small.
    fn compute_poll_interval(&self, elapsed: Duration) -> Duration {
        let max_interval =
            (self.get_move_limit() / 16).clamp(MIN_POLL_INTERVAL, Duration::from_millis(50));
        let min_interval = if self.is_sleep_suspected {
            MIN_POLL_INTERVAL
        } else {
            Duration::from_millis(4)
        };
        let preferred_interval = self
            .last_turn_duration
            .map_or(max_interval, |last| last.max(elapsed) / 8);
        preferred_interval.max(min_interval).min(max_interval)
    }

    fn get_move_limit(&self) -> Duration {
        self.turn_limit_override.unwrap_or(self.limits.turn)
    }

    fn get_turn_limit(&self) -> Duration {
        if self.is_starting {
            self.get_move_limit() + self.limits.startup
        } else {
            self.get_move_limit()
        }
    }

    fn compute_turn_charge(&self) -> Duration {
        self.tree.cpu.saturating_sub(self.max_cpu_at_reply) + self.compute_charged_sleep()
    }

    fn compute_run_charge(&self) -> Duration {
        self.committed_charge
            + self.tree.cpu.saturating_sub(self.startup_cpu)
            + self.compute_charged_sleep()
    }
}
