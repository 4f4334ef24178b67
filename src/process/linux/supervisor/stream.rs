//! Supervises a program started with [`StdinMode::Stream`](super::StdinMode::Stream), which
//! exchanges data with a peer process.

use std::io;
use std::time::Instant;

use super::Supervisor;
use crate::model::Timeout;
use crate::process::{HostError, ProcessExit};

impl Supervisor {
    /// Forwards `bytes` from the peer to the program's stdin.
    pub fn forward_input(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.exempt_idle_time();
        self.pipes.send_input(bytes)
    }

    /// Treats the program's sleep time since either side's last output as waiting for the peer, so
    /// it is not charged.
    pub fn exempt_idle_time(&mut self) {
        self.clock.record_peer_output(Instant::now());
    }

    /// Charges the program's sleep time since either side's last output, because it has produced
    /// output without new input.
    pub fn charge_idle_time(&mut self) {
        self.clock.record_program_output(Instant::now());
    }

    /// Sets whether the peer may still send output. While `is_expected` is true, the current idle
    /// period causes no timeout.
    pub fn set_peer_output_expected(&mut self, is_expected: bool) {
        self.clock.set_awaiting_peer(is_expected);
    }

    pub fn is_peer_output_expected(&self) -> bool {
        self.clock.is_awaiting_peer()
    }

    /// Kills a program whose output is no longer read. Returns its exit status, and the timeout if
    /// it had already exceeded its time limit.
    pub async fn abort_stream(
        &mut self,
    ) -> Result<Option<(ProcessExit, Option<Timeout>)>, HostError> {
        self.exempt_idle_time();
        let Some(exit) = self.stop_process().await? else {
            return Ok(None);
        };
        let timeout = self.clock.record_exit(Instant::now(), exit.cpu);
        Ok(Some((exit, timeout)))
    }
}
