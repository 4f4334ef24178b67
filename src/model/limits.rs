//! Time and memory limits for a bot.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The user-configurable resource limits. `memory` is in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Time limit for one move, or for one road in Racetrack.
    pub time: Duration,
    /// Total time limit for all moves of a run.
    pub run_time: Duration,
    /// Time limit for a persistent bot to start and read its first input.
    pub startup_time: Duration,
    pub memory: u64,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        time: Duration::from_secs(2),
        run_time: Duration::from_secs(300),
        startup_time: Duration::from_secs(3),
        memory: 512 << 20,
    };
}
