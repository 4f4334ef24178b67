//! A flag that a monitor sets and its worker reads, without a channel message.

use std::io;
use std::os::fd::OwnedFd;

use rustix::event::EventfdFlags;

/// A non-blocking `eventfd`, of which both processes hold a descriptor.
pub struct EventFlag(pub OwnedFd);

impl EventFlag {
    pub fn new() -> io::Result<Self> {
        let flags = EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK;
        Ok(Self(rustix::event::eventfd(0, flags)?))
    }

    pub fn set(&self) {
        let _ = rustix::io::write(&self.0, &1_u64.to_ne_bytes());
    }

    /// Clears the flag, and returns whether it was set.
    pub fn test_and_clear(&self) -> bool {
        rustix::io::read(&self.0, &mut [0; 8]).is_ok()
    }
}
