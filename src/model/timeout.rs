//! Timeouts and their messages.

use std::fmt;
use std::time::Duration;

/// The time limit that a bot exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deadline {
    Turn,
    Startup,
    Run,
    WallClockLimit,
}

/// An exceeded deadline, with the times that were measured when it expired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeout {
    pub deadline: Deadline,
    pub limit: Duration,
    pub cpu_time: Duration,
    pub wall_time: Duration,
    pub cpu_wait_time: Duration,
    pub has_replied: bool,
}

/// Returns whether `cpu_time` is at least half of `limit`.
pub fn is_cpu_bound(cpu_time: Duration, limit: Duration) -> bool {
    cpu_time >= limit / 2
}

impl Timeout {
    pub fn is_cpu_bound(&self) -> bool {
        is_cpu_bound(self.cpu_time, self.limit)
    }

    /// Returns whether the turn exceeded the wall-clock limit, although the charged time is within
    /// the turn limit.
    pub fn is_stall(&self) -> bool {
        self.deadline == Deadline::WallClockLimit
    }

    /// Returns whether the turn or startup limit expired before the bot replied.
    pub fn is_missed_reply(&self) -> bool {
        matches!(self.deadline, Deadline::Turn | Deadline::Startup) && !self.has_replied
    }
}

impl fmt::Display for Timeout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limit = humantime::format_duration(self.limit);
        match self.deadline {
            Deadline::Turn => write!(formatter, "no reply within {limit}"),
            Deadline::Startup => write!(
                formatter,
                "did not read its input within {limit} of starting"
            ),
            Deadline::Run => write!(formatter, "used up the run's {limit}"),
            Deadline::WallClockLimit => write!(
                formatter,
                "stalled for {limit} on a machine that had time for it"
            ),
        }?;
        let [cpu_ms, wall_ms, cpu_wait_ms] = [self.cpu_time, self.wall_time, self.cpu_wait_time]
            .map(|time| time.as_secs_f64() * 1e3);
        write!(
            formatter,
            " (CPU {cpu_ms:.0} ms, wall {wall_ms:.0} ms, waiting for a core {cpu_wait_ms:.0} ms)"
        )
    }
}
