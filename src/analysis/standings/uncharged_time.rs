//! Measures the wall time that was not charged to a bot.

use std::time::Duration;

use crate::model::{ResourceUsage, Run, Verdict};

/// Runs that average less CPU or charged time per request than this are excluded from the sums.
/// Such a bot is not limited by its clock, and the arena's own overhead would be a large fraction
/// of its wall time.
const MIN_TIME_PER_REQUEST: Duration = Duration::from_millis(50);

/// One bot's uncharged wall time. Runs that timed out are excluded, because the time limit
/// determines their duration.
#[derive(Default)]
pub struct UnchargedTime {
    /// The resource usage of the run with the longest wall time.
    pub longest_run: Option<ResourceUsage>,
    /// Summed, like `wall_time`, over the runs that reach `MIN_TIME_PER_REQUEST`.
    uncharged_time: Duration,
    wall_time: Duration,
}

impl UnchargedTime {
    pub(super) fn add_run(&mut self, run: &Run, request_count: u64) {
        let usage = run.usage;
        if run.run_verdict.verdict == Verdict::TIMEOUT {
            return;
        }
        if self
            .longest_run
            .is_none_or(|longest| usage.wall_time > longest.wall_time)
        {
            self.longest_run = Some(usage);
        }
        if usage.cpu_time.min(usage.charged_time)
            >= MIN_TIME_PER_REQUEST.mul_f64(request_count.max(1) as f64)
        {
            // Startup time is not charged, but the CPU time of startup is not idle time, so
            // subtract the larger of the two.
            self.uncharged_time += usage
                .wall_time
                .saturating_sub(usage.charged_time.max(usage.cpu_time));
            self.wall_time += usage.wall_time;
        }
    }

    /// Returns the uncharged fraction of the wall time, or `None` if no run reached
    /// `MIN_TIME_PER_REQUEST`.
    pub fn compute_fraction(&self) -> Option<f64> {
        (!self.wall_time.is_zero()).then(|| self.uncharged_time.div_duration_f64(self.wall_time))
    }
}
