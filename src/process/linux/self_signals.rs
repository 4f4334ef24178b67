//! Distinguishes signals that a bot sent to itself from external signals.
//!
//! The kernel does not report the sender of a fatal signal. In the sandbox, every system call that
//! can send one goes through the broker, which records it here before allowing the call.

use super::event_flag::EventFlag;

/// The signals with which an administrator, a job scheduler or the OOM killer terminates a process.
pub const EXTERNAL_KILL_SIGNALS: [i32; 4] =
    [libc::SIGKILL, libc::SIGTERM, libc::SIGINT, libc::SIGHUP];
pub const STOP_SIGNALS: [i32; 4] = [libc::SIGSTOP, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

/// Records that a bot has signalled itself. The broker sets it, and the worker reads it.
pub struct SelfSignalCounter(pub EventFlag);

impl SelfSignalCounter {
    /// Returns whether the effect of `signal` could be misattributed to the host.
    pub fn is_ambiguous_signal(signal: i32) -> bool {
        EXTERNAL_KILL_SIGNALS.contains(&signal) || STOP_SIGNALS.contains(&signal)
    }

    pub fn record_signal(&self) {
        self.0.set();
    }

    /// Returns whether a signal was recorded since the previous call.
    pub fn test_and_clear(&self) -> bool {
        self.0.test_and_clear()
    }
}
