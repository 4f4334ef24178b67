//! Timing of a program that exchanges data with a peer process during one turn, with no move
//! boundaries. An idle period counts as sleep of the process that writes next, because the other
//! process was waiting for input.

use std::time::{Duration, Instant};

use super::Clock;

/// Attributes the idle periods of a streaming turn to the program or its peer.
pub struct StreamTiming {
    /// Time of the latest output from either process.
    last_output_time: Instant,
    /// The turn's sleep time up to `last_output_time`.
    confirmed_sleep: Duration,
    /// Total of the idle periods since the last poll that ended with output from the peer.
    peer_wait_time: Duration,
    /// Whether the peer may still end the current idle period, which is then not charged.
    is_awaiting_peer: bool,
}

impl Clock {
    /// Enables stream timing for the turn that has just started.
    pub fn start_stream(&mut self) {
        self.stream = Some(StreamTiming {
            last_output_time: self.turn.start_time,
            confirmed_sleep: Duration::ZERO,
            peer_wait_time: Duration::ZERO,
            is_awaiting_peer: true,
        });
    }

    pub fn record_peer_output(&mut self, now: Instant) {
        let Some(stream) = &mut self.stream else {
            return;
        };
        stream.peer_wait_time +=
            now.saturating_duration_since(stream.last_output_time.max(self.turn.last_poll_time));
        stream.last_output_time = now;
        self.turn.sleep_time = stream.confirmed_sleep;
        self.turn.unexplained_time = Duration::ZERO;
        self.turn.elapsed = Duration::ZERO;
    }

    pub fn record_program_output(&mut self, now: Instant) {
        if let Some(stream) = &mut self.stream {
            stream.last_output_time = now;
            stream.confirmed_sleep = self.turn.sleep_time;
        }
    }

    pub fn set_awaiting_peer(&mut self, is_awaiting: bool) {
        if let Some(stream) = &mut self.stream {
            stream.is_awaiting_peer = is_awaiting;
        }
    }

    pub fn is_awaiting_peer(&self) -> bool {
        self.stream
            .as_ref()
            .is_some_and(|stream| stream.is_awaiting_peer)
    }

    /// Returns `sleep_window` minus the time spent waiting for the peer, and resets
    /// `peer_wait_time`.
    pub(super) fn subtract_peer_wait(&mut self, sleep_window: Duration) -> Duration {
        let Some(stream) = &mut self.stream else {
            return sleep_window;
        };
        sleep_window.saturating_sub(std::mem::take(&mut stream.peer_wait_time))
    }

    pub(super) fn compute_charged_sleep(&self) -> Duration {
        match &self.stream {
            Some(stream) if stream.is_awaiting_peer => {
                stream.confirmed_sleep.min(self.turn.sleep_time)
            }
            _ => self.turn.sleep_time,
        }
    }

    /// Returns the elapsed time that counts toward the wall-time cap, which excludes uncharged
    /// sleep.
    pub(super) fn compute_stall_time(&self) -> Duration {
        let uncharged_sleep = self.turn.sleep_time - self.compute_charged_sleep();
        self.turn.elapsed.saturating_sub(uncharged_sleep)
    }
}
