//! Detects OOM kills, host-wide or in any memory cgroup.

use std::time::{Duration, Instant};

/// `/proc/vmstat` costs more to read than a short run, so runs share a baseline of up to this age.
const MAX_BASELINE_AGE: Duration = Duration::from_secs(1);

/// Tracks the kernel's `oom_kill` counter against a baseline.
#[derive(Default)]
pub struct OomKills {
    baseline: Option<(Instant, u64)>,
}

impl OomKills {
    pub fn refresh_baseline(&mut self) {
        let is_recent = |(read_at, _): (Instant, u64)| read_at.elapsed() < MAX_BASELINE_AGE;
        if !self.baseline.is_some_and(is_recent) {
            self.take_new_kills();
        }
    }

    /// Returns whether the OOM kill count exceeds the baseline, and stores the count as the new
    /// baseline.
    pub fn take_new_kills(&mut self) -> bool {
        let count = read_kill_count().unwrap_or(0);
        let previous = self.baseline.replace((Instant::now(), count));
        previous.is_some_and(|(_, previous_count)| count > previous_count)
    }
}

fn read_kill_count() -> Option<u64> {
    let text = std::fs::read_to_string("/proc/vmstat").ok()?;
    text.lines()
        .find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}
