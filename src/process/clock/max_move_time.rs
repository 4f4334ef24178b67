//! Tracks the maximum time charged for a single move of a run.
//!
//! A fast reply is not polled, so at first only its wall time is known, which may include a wait
//! for a core. The charge measured by the next poll is an upper bound on the move's time.

use std::time::Duration;

/// The maximum move time of a run, including an estimate for moves not yet polled.
#[derive(Default)]
pub struct MaxMoveTime {
    confirmed_max: Option<Duration>,
    /// The longest move that has ended since the last poll.
    unconfirmed: Option<UnconfirmedMoveTime>,
}

/// An estimate of a move's time that the next poll may reduce.
#[derive(Clone, Copy)]
pub struct UnconfirmedMoveTime {
    pub upper_bound: Duration,
    /// The run's charge when the move started.
    pub initial_run_charge: Duration,
}

impl MaxMoveTime {
    pub fn record_charge(&mut self, charge: Duration) {
        self.confirmed_max = self.confirmed_max.max(Some(charge));
    }

    pub fn record_unconfirmed(&mut self, estimate: UnconfirmedMoveTime) {
        if estimate.upper_bound > self.get_unconfirmed_time() {
            self.unconfirmed = Some(estimate);
        }
    }

    /// Records the pending estimate, capped by the growth of `run_charge`, which a poll has just
    /// measured.
    pub fn confirm_estimate(&mut self, run_charge: Duration) {
        if let Some(estimate) = self.unconfirmed.take() {
            let charge_delta = run_charge.saturating_sub(estimate.initial_run_charge);
            self.record_charge(estimate.upper_bound.min(charge_delta));
        }
    }

    pub fn get_unconfirmed_time(&self) -> Duration {
        self.unconfirmed
            .map_or(Duration::ZERO, |estimate| estimate.upper_bound)
    }

    /// Returns the maximum move time, or `None` if no move was made.
    pub fn get_max_charge(&self) -> Option<Duration> {
        self.confirmed_max
            .map(|confirmed_max| confirmed_max.max(self.get_unconfirmed_time()))
    }
}
