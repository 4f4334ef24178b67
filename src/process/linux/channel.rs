//! A `SOCK_SEQPACKET` channel that carries messages and file descriptors between two arena
//! processes.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::task::{Context, Poll, ready};

use rustix::io::Errno;
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

const ANCILLARY_BUFFER_BYTES: usize = rustix::cmsg_space!(ScmRights(3));

/// The worker's end of the socket pair.
pub struct Channel(AsyncFd<OwnedFd>);

impl Channel {
    /// Creates a socket pair, and returns the channel and the peer's descriptor.
    pub fn open() -> io::Result<(Self, OwnedFd)> {
        let (local_end, peer_end) = rustix::net::socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )?;
        Ok((
            Self(register_descriptor(local_end, Interest::READABLE)?),
            peer_end,
        ))
    }

    /// Sends `message` with `descriptors` attached. If the peer has exited, the message is dropped,
    /// and the next `poll_receive` reports EOF.
    pub fn send(&self, message: &[u8], descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        let mut ancillary_storage = [MaybeUninit::uninit(); ANCILLARY_BUFFER_BYTES];
        let mut ancillary_buffer = SendAncillaryBuffer::new(&mut ancillary_storage);
        if !descriptors.is_empty() {
            ancillary_buffer.push(SendAncillaryMessage::ScmRights(descriptors));
        }
        match rustix::net::sendmsg(
            &self.0,
            &[IoSlice::new(message)],
            &mut ancillary_buffer,
            SendFlags::NOSIGNAL,
        ) {
            Ok(_) | Err(Errno::PIPE | Errno::CONNRESET) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Receives a message into `buffer` and returns its length, which is 0 if the peer has closed
    /// the socket.
    pub fn poll_receive(
        &self,
        context: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        loop {
            let mut readiness = ready!(self.0.poll_read_ready(context))?;
            match rustix::net::recv(&self.0, &mut *buffer, RecvFlags::DONTWAIT) {
                Ok((length, _)) => return Poll::Ready(Ok(length)),
                Err(Errno::CONNRESET) => return Poll::Ready(Ok(0)),
                Err(Errno::AGAIN) => readiness.clear_ready(),
                Err(error) => return Poll::Ready(Err(error.into())),
            }
        }
    }

    pub fn close(&self) {
        let _ = rustix::net::shutdown(&self.0, rustix::net::Shutdown::Both);
    }
}

/// Blocks until a message arrives on the monitor's `socket`, and returns its length and attached
/// descriptors.
pub fn receive_message(socket: impl AsFd, buffer: &mut [u8]) -> io::Result<(usize, Vec<OwnedFd>)> {
    let mut ancillary_storage = [MaybeUninit::uninit(); ANCILLARY_BUFFER_BYTES];
    let mut ancillary_buffer = RecvAncillaryBuffer::new(&mut ancillary_storage);
    let message = rustix::net::recvmsg(
        socket,
        &mut [IoSliceMut::new(buffer)],
        &mut ancillary_buffer,
        RecvFlags::CMSG_CLOEXEC,
    )?;
    let descriptors = match ancillary_buffer.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(descriptors)) => descriptors.collect(),
        _ => Vec::new(),
    };
    Ok((message.bytes, descriptors))
}

/// Registers `descriptor` with the Tokio reactor for `interest`.
pub fn register_descriptor(
    descriptor: OwnedFd,
    interest: Interest,
) -> io::Result<AsyncFd<OwnedFd>> {
    // SAFETY: an `OwnedFd` stays open and refers to the same file until the `AsyncFd` that owns it
    // is dropped.
    Ok(unsafe { AsyncFd::register_with_interest(descriptor, interest) }?)
}
