//! Timing state of the turn in progress.

use std::time::{Duration, Instant};

/// The poll schedule and accumulated times of one turn.
pub struct TurnTiming {
    pub start_time: Instant,
    pub initial_run_charge: Duration,
    /// The turn's total charge, set when the turn ends.
    pub final_charge: Duration,
    pub last_poll_time: Instant,
    pub next_poll_time: Instant,
    /// Wall time since the turn started or a stall was last classified, excluding the arena's own
    /// stalls.
    pub elapsed: Duration,
    pub sleep_time: Duration,
    /// Time that counts as sleep unless it proves to be a run-queue wait, which the kernel reports
    /// only after the wait ends.
    pub unexplained_time: Duration,
    pub charge_at_last_stall: Duration,
    pub has_stalled_on_idle_host: bool,
}

impl TurnTiming {
    pub fn new(now: Instant, interval: Duration, initial_run_charge: Duration) -> Self {
        Self {
            start_time: now,
            initial_run_charge,
            final_charge: Duration::ZERO,
            last_poll_time: now,
            next_poll_time: now + interval,
            elapsed: Duration::ZERO,
            sleep_time: Duration::ZERO,
            unexplained_time: Duration::ZERO,
            charge_at_last_stall: Duration::ZERO,
            has_stalled_on_idle_host: false,
        }
    }
}
