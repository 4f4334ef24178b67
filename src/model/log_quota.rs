//! Limits the disk space of one bot's logs in an event.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The limit for each of the two counters in a [`LogQuota`], in compressed bytes.
pub const LOG_QUOTA_BYTES: usize = 64 << 20;

/// The disk space used in one event by a bot's logs that exceed the reduced log capacity. Failed
/// runs have a separate counter, so that passed runs cannot exhaust their quota.
#[derive(Clone, Default)]
pub struct LogQuota {
    passed_run_bytes: Arc<AtomicUsize>,
    failed_run_bytes: Arc<AtomicUsize>,
}

impl LogQuota {
    /// Returns the counter of used bytes for failed runs if `has_run_failed`, else for passed runs.
    pub fn get_counter(&self, has_run_failed: bool) -> &AtomicUsize {
        match has_run_failed {
            true => &self.failed_run_bytes,
            false => &self.passed_run_bytes,
        }
    }

    pub fn is_any_quota_exhausted(&self) -> bool {
        self.passed_run_bytes
            .load(Relaxed)
            .max(self.failed_run_bytes.load(Relaxed))
            >= LOG_QUOTA_BYTES
    }
}
