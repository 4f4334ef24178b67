//! Queries the attributes of the arena's own process.

use std::time::Duration;

use rustix::process::{Resource, geteuid, getrlimit};
use rustix::time::{ClockId, clock_gettime};

pub fn get_effective_uid() -> u32 {
    geteuid().as_raw()
}

/// Returns the soft `RLIMIT_NOFILE`, or `u64::MAX` if there is no limit.
pub fn get_descriptor_limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// Returns the CPU time that the calling thread has used.
pub fn get_thread_cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}
