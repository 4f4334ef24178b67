//! The worker's client for the Python fork server, which is implemented in `warm.py`.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::channel::Channel;
use crate::process::{ProcessExit, WaitStatus};

/// The source of the fork server. It runs with `python -c`, followed by the bot's file and
/// arguments.
pub const FORK_SERVER_SCRIPT: &str = include_str!("fork_server.py");

/// A connection to a preloaded Python interpreter that forks one process per request.
pub struct ForkServer(Channel);

impl ForkServer {
    /// Returns the client, and the socket to use as the fork server's stdin, from which it reads
    /// requests.
    pub fn open() -> io::Result<(Self, OwnedFd)> {
        Channel::open().map(|(channel, peer_socket)| (Self(channel), peer_socket))
    }

    pub fn request_fork(&self, seed: u32, streams: &[OwnedFd; 3]) -> io::Result<()> {
        self.0.send(
            seed.to_string().as_bytes(),
            &streams.each_ref().map(AsFd::as_fd),
        )
    }

    /// Polls for the exit of the forked process. The first report only signals that the fork server
    /// is ready. Returns `None` after the fork server has exited, which its monitor then reports.
    pub fn poll_report(&self, context: &mut Context<'_>) -> Poll<io::Result<Option<ProcessExit>>> {
        let mut buffer = [0; 64];
        let length = ready!(self.0.poll_receive(context, &mut buffer))?;
        let fields: Vec<u64> = String::from_utf8_lossy(&buffer[..length])
            .split(' ')
            .flat_map(str::parse)
            .collect();
        let [status, cpu_microseconds, peak_kib] = fields[..] else {
            return Poll::Ready(Ok(None));
        };
        let (status, cpu) = (
            WaitStatus(status as i32),
            Duration::from_micros(cpu_microseconds),
        );
        Poll::Ready(Ok(Some(ProcessExit {
            status,
            cpu,
            peak_bytes: peak_kib << 10,
            ..ProcessExit::default()
        })))
    }
}
