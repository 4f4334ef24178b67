//! Detects when a turn has exceeded a time limit, and attributes a stall to the host or the bot.

use std::time::{Duration, Instant};

use super::Clock;
use crate::model::{Deadline, Timeout};

/// The cause of a turn reaching the wall-time cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StallCause {
    /// The cause is not known yet, and the turn continues.
    Undecided,
    Host,
    Bot,
}

impl Clock {
    /// Classifies a turn that has reached the wall-time cap. While `is_host_slow`, the turn is
    /// extended as long as its charge grows by a tenth of the limit between calls. The bot is
    /// blamed only on the second stall on an unloaded host, because the load may have only just
    /// ended.
    pub fn classify_stall(&mut self, now: Instant, is_host_slow: bool) -> StallCause {
        let charge = self.compute_turn_charge();
        let has_progressed = charge >= self.turn.charge_at_last_stall + self.get_turn_limit() / 10;
        let turn = &mut self.turn;
        if is_host_slow && !has_progressed {
            return StallCause::Host;
        }
        if !is_host_slow && std::mem::replace(&mut turn.has_stalled_on_idle_host, true) {
            return StallCause::Bot;
        }
        turn.charge_at_last_stall = charge;
        turn.elapsed = Duration::ZERO;
        turn.last_poll_time = now;
        StallCause::Undecided
    }

    /// Returns the timeout for a reply that has arrived, if any. The wall-time cap does not apply.
    pub(super) fn detect_reply_timeout(&self, now: Instant) -> Option<Timeout> {
        self.detect_timeout(now)
            .filter(|timeout| !timeout.is_stall())
            .map(|timeout| Timeout {
                has_replied: true,
                ..timeout
            })
    }

    pub(super) fn detect_timeout(&self, now: Instant) -> Option<Timeout> {
        let wall_cap = self.get_turn_limit() * 10 + Duration::from_secs(5);
        let (which, limit) = if self.compute_turn_charge() > self.get_turn_limit() {
            (
                if self.is_starting {
                    Deadline::Startup
                } else {
                    Deadline::Turn
                },
                self.get_turn_limit(),
            )
        } else if self.compute_run_charge() > self.limits.run && !self.is_starting {
            (Deadline::Run, self.limits.run)
        } else if self.compute_stall_time() > wall_cap {
            (Deadline::WallClockLimit, wall_cap)
        } else {
            return None;
        };
        Some(self.build_timeout(now, which, limit))
    }

    fn build_timeout(&self, now: Instant, deadline: Deadline, limit: Duration) -> Timeout {
        let wall_time = now - self.turn.start_time;
        let cpu_time = self.compute_turn_charge() - self.compute_charged_sleep();
        let cpu_wait_time = wall_time
            .saturating_sub(self.compute_turn_charge())
            .min(self.tree.sum_wait_time());
        Timeout {
            deadline,
            limit,
            cpu_time,
            wall_time,
            cpu_wait_time,
            has_replied: false,
        }
    }
}
