//! Non-blocking I/O on the arena's ends of a program's stdin, stdout and stderr.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::pipe::PipeFlags;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::task::coop;

use super::channel::register_descriptor;
use crate::model::{TagReader, TruncatedOutput};

/// The minimum number of stderr bytes retained per turn when the output is truncated.
pub const RETAINED_STDERR_BYTES: usize = 1 << 20;
/// The maximum pipe capacity under Linux's default `fs.pipe-max-size`.
const MAX_PIPE_BYTES: usize = 1 << 20;
const CHUNK_BYTES: usize = 64 << 10;

/// The destination of a program's stderr.
#[derive(Clone, Copy, Default)]
pub enum StderrTarget {
    #[default]
    Separate,
    /// Shares the stdout pipe, which is the only way to preserve the order of writes across both
    /// streams.
    MergedWithStdout,
}

/// The arena's ends of a program's standard streams, with their buffers.
#[derive(Default)]
pub struct Pipes {
    /// Applies to programs started after it is set.
    pub stderr_target: StderrTarget,
    /// Makes `poll_output` ready at EOF on stdout too, for callers that must forward the EOF.
    pub should_report_eof: bool,
    /// The next `poll_output` blocks the thread for up to this duration, so that an immediate reply
    /// avoids a round trip through the async runtime.
    pub(super) blocking_poll_timeout: Option<Duration>,
    input: Option<StdinPipe>,
    pending_input: VecDeque<u8>,
    last_input_length: usize,
    should_close_input: bool,
    stdout_pipe: Option<AsyncFd<OwnedFd>>,
    /// `FIONREAD` found bytes in stdout, for which the reactor may never report readiness.
    has_pending_stdout: Cell<bool>,
    stderr_pipe: Option<AsyncFd<OwnedFd>>,
    /// Stderr may contain bytes, unreported by the reactor, that were written before the last
    /// stdout read.
    ///
    /// A stdout read usually follows a poll that detected its first line, and therefore also any
    /// earlier write to stderr. A turn without stderr output then needs no stderr read.
    may_have_unread_stderr: bool,
    /// The program has written to stderr, so it may also do so in the middle of a reply.
    has_written_stderr: bool,
    /// The last stdout read filled its buffer, so no poll precedes the next read.
    was_buffer_filled: bool,
    /// Bytes read from stdout and not yet consumed.
    pub output: Vec<u8>,
    stderr_buffer: TruncatedOutput,
    /// Parses all stderr output, including the truncated part.
    pub tags: TagReader,
}

/// The write end of stdin. It is registered with the reactor only when a write would block, which
/// is rare.
enum StdinPipe {
    Unregistered(OwnedFd),
    Registered(AsyncFd<OwnedFd>),
}

impl Pipes {
    /// Wraps the arena's ends of two non-blocking pipes.
    pub(super) fn from_descriptors(input: OwnedFd, output: OwnedFd) -> io::Result<Self> {
        Ok(Self {
            should_report_eof: true,
            input: Some(StdinPipe::Unregistered(input)),
            stdout_pipe: Some(register_descriptor(output, Interest::READABLE)?),
            ..Self::default()
        })
    }

    /// Creates new pipes, and returns the program's stdin, stdout and stderr descriptors.
    pub fn open(&mut self) -> io::Result<[OwnedFd; 3]> {
        let create_pipe = || rustix::pipe::pipe_with(PipeFlags::CLOEXEC);
        let ((stdin, input), (output, stdout), (stderr_reader, stderr)) =
            (create_pipe()?, create_pipe()?, create_pipe()?);
        for local_end in [&input, &output, &stderr_reader] {
            rustix::io::ioctl_fionbio(local_end, true)?;
        }
        self.input = Some(StdinPipe::Unregistered(input));
        self.stdout_pipe = Some(register_descriptor(output, Interest::READABLE)?);
        self.stderr_pipe = Some(register_descriptor(stderr_reader, Interest::READABLE)?);
        self.has_written_stderr = false;
        self.should_close_input = false;
        self.pending_input.clear();
        self.output.clear();
        let stderr = match self.stderr_target {
            StderrTarget::Separate => stderr,
            StderrTarget::MergedWithStdout => stdout.try_clone()?,
        };
        Ok([stdin, stdout, stderr])
    }

    pub fn send_input(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.pending_input.extend(bytes);
        self.last_input_length = bytes.len();
        self.has_pending_stdout.set(false);
        self.flush_input()
    }

    pub fn close_input(&mut self) -> io::Result<()> {
        self.should_close_input = true;
        self.flush_input()
    }

    /// Returns whether the program has read any of the most recent input.
    pub fn has_started_reading(&self) -> bool {
        self.count_unread_input_bytes() < self.last_input_length
    }

    /// Returns the number of bytes sent that the program has not read.
    pub fn count_unread_input_bytes(&self) -> usize {
        let buffered_bytes = self
            .input
            .as_ref()
            .and_then(|input| rustix::io::ioctl_fionread(input).ok());
        self.pending_input.len() + buffered_bytes.unwrap_or(0) as usize
    }

    pub fn has_output_ended(&self) -> bool {
        self.stdout_pipe.is_none()
    }

    pub fn has_unread_output(&self) -> bool {
        let pipe = self.stdout_pipe.as_ref();
        let unread_bytes = pipe.and_then(|pipe| rustix::io::ioctl_fionread(pipe).ok());
        self.has_pending_stdout.set(unread_bytes.unwrap_or(0) > 0);
        self.has_pending_stdout.get()
    }

    /// Writes pending input and reads stderr. Returns `Ready` when there is new stdout output.
    pub fn poll_output(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while let (Some(StdinPipe::Registered(input)), false) =
            (&self.input, self.pending_input.is_empty())
        {
            let Poll::Ready(mut readiness) = input.poll_write_ready(context)? else {
                break;
            };
            readiness.clear_ready();
            self.flush_input()?;
        }
        if self.blocking_poll_timeout.is_some() {
            ready!(coop::poll_proceed(context)).made_progress();
            if self.poll_blocking() && self.read_stdout_chunk()? {
                return Poll::Ready(Ok(()));
            }
        }
        self.poll_stderr(context)?;
        let was_open = !self.has_output_ended();
        match self.poll_stdout(context) {
            Poll::Pending if self.should_report_eof && was_open && self.has_output_ended() => {
                Poll::Ready(Ok(()))
            }
            result => result,
        }
    }

    /// Blocks for up to `blocking_poll_timeout`, and returns whether stdout is readable.
    fn poll_blocking(&mut self) -> bool {
        let timeout = self
            .blocking_poll_timeout
            .take()
            .filter(|_| self.pending_input.is_empty());
        let (Some(Ok(timeout)), Some(output), Some(stderr_pipe)) = (
            timeout.map(Timespec::try_from),
            &self.stdout_pipe,
            &self.stderr_pipe,
        ) else {
            return false;
        };
        // The kernel polls the descriptors in order, so it detects every stderr write that preceded
        // the reply.
        let mut poll_fds = [output, stderr_pipe].map(|pipe| PollFd::new(pipe, PollFlags::IN));
        // After an error, such as `EINTR`, neither descriptor is reported as ready.
        let _ = rustix::event::poll(&mut poll_fds, Some(&timeout));
        let [has_output, has_stderr] =
            poll_fds.map(|poll_fd| poll_fd.revents().contains(PollFlags::IN));
        self.may_have_unread_stderr |= has_stderr;
        has_output
    }

    /// Reads at most one stderr chunk per call, so that continuous output cannot starve the clock's
    /// polling.
    fn poll_stderr(&mut self, context: &mut Context<'_>) -> io::Result<()> {
        while let Some(pipe) = &self.stderr_pipe
            && pipe.poll_read_ready(context)?.is_ready()
        {
            if self.read_stderr_chunk() > 0 {
                context.waker().wake_by_ref();
                break;
            }
        }
        Ok(())
    }

    /// Reads one stderr chunk regardless of reactor readiness, and returns its length in bytes.
    fn read_stderr_chunk(&mut self) -> usize {
        let Some(pipe) = &self.stderr_pipe else {
            return 0;
        };
        let mut chunk = [MaybeUninit::uninit(); CHUNK_BYTES];
        match rustix::io::read(pipe, &mut chunk) {
            Ok((bytes @ [_, ..], _)) => {
                self.has_written_stderr = true;
                self.tags.parse_chunk(bytes);
                self.stderr_buffer.push(bytes);
                if self.stderr_buffer.as_bytes().len() > 2 * RETAINED_STDERR_BYTES {
                    self.stderr_buffer.truncate_middle(RETAINED_STDERR_BYTES);
                }
                return bytes.len();
            }
            Err(Errno::AGAIN) => clear_readiness(pipe),
            // EOF. A read of the arena's own non-blocking pipe has no other failure mode.
            Ok(_) | Err(_) => self.stderr_pipe = None,
        }
        0
    }

    /// Reads all currently buffered stderr, up to `MAX_PIPE_BYTES` so that continuous output cannot
    /// block the caller.
    fn drain_stderr(&mut self) {
        for _ in 0..MAX_PIPE_BYTES / CHUNK_BYTES {
            if self.read_stderr_chunk() < CHUNK_BYTES {
                break;
            }
        }
    }

    /// Polls stdout for new bytes. Stays `Pending` after EOF, because only a reply or an exit ends
    /// a turn.
    fn poll_stdout(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while let Some(pipe) = &self.stdout_pipe {
            let bypasses_reactor = self.has_pending_stdout.get();
            if bypasses_reactor {
                ready!(coop::poll_proceed(context)).made_progress();
            } else {
                ready!(pipe.poll_read_ready(context))?.retain_ready();
            }
            if self.read_stdout_chunk()? {
                self.may_have_unread_stderr |= bypasses_reactor;
                return Poll::Ready(Ok(()));
            }
        }
        Poll::Pending
    }

    /// Reads stdout once, and returns whether any bytes were read.
    fn read_stdout_chunk(&mut self) -> io::Result<bool> {
        let Some(pipe) = &self.stdout_pipe else {
            return Ok(false);
        };
        self.output.reserve(CHUNK_BYTES / 4);
        let previous_length = self.output.len();
        match rustix::io::read(pipe, spare_capacity(&mut self.output)) {
            Ok(0) => self.stdout_pipe = None,
            Ok(_) => {
                // A short read has emptied the pipe, unless the program has enabled packet mode. In
                // that case the clock's next poll detects the remaining bytes.
                let is_full = self.output.len() == self.output.capacity();
                if !is_full {
                    clear_readiness(pipe);
                }
                let was_full = std::mem::replace(&mut self.was_buffer_filled, is_full);
                let bytes_except_last = &self.output[previous_length..self.output.len() - 1];
                let has_several_lines = memchr::memchr(b'\n', bytes_except_last).is_some();
                self.may_have_unread_stderr |= was_full || has_several_lines;
                return Ok(true);
            }
            Err(Errno::AGAIN) => {
                self.has_pending_stdout.set(false);
                clear_readiness(pipe);
            }
            Err(error) => return Err(error.into()),
        }
        Ok(false)
    }

    /// Reads the output that an exited program left in the pipes, and closes them.
    pub fn drain_and_close(&mut self) {
        self.input = None;
        if let Some(pipe) = self.stdout_pipe.take() {
            let mut chunk = [MaybeUninit::uninit(); CHUNK_BYTES];
            while let Ok((bytes, unfilled)) = rustix::io::read(&pipe, &mut chunk) {
                self.output.extend_from_slice(bytes);
                if !unfilled.is_empty() {
                    break;
                }
            }
        }
        self.drain_stderr();
        self.stderr_pipe = None;
        self.tags.flush_line();
    }

    /// Returns the head and tail of the unconsumed stderr output.
    pub fn format_stderr_excerpt(&self) -> String {
        self.stderr_buffer.format_excerpt()
    }

    /// Returns the head and tail of the result of [`Self::take_stderr`], for use in a message.
    pub fn take_stderr_excerpt(&mut self) -> Option<String> {
        self.take_stderr().map(|stderr| stderr.format_excerpt())
    }

    /// Returns the stderr output since the previous call, including everything written before the
    /// stdout bytes read so far.
    pub fn take_stderr(&mut self) -> Option<TruncatedOutput> {
        if std::mem::take(&mut self.may_have_unread_stderr) || self.has_written_stderr {
            self.drain_stderr();
        }
        (self.stderr_buffer.get_total_bytes() > 0).then(|| std::mem::take(&mut self.stderr_buffer))
    }

    fn flush_input(&mut self) -> io::Result<()> {
        while !self.pending_input.is_empty() {
            match self.input.as_ref().map_or(Err(Errno::PIPE), |input| {
                rustix::io::write(input, self.pending_input.as_slices().0)
            }) {
                Ok(written_bytes) => drop(self.pending_input.drain(..written_bytes)),
                Err(Errno::AGAIN) => break,
                // A program need not read its input.
                Err(Errno::PIPE) => self.pending_input.clear(),
                Err(error) => return Err(error.into()),
            }
        }
        if self.pending_input.is_empty() {
            self.input.take_if(|_| self.should_close_input);
        } else if let Some(StdinPipe::Unregistered(input)) = self
            .input
            .take_if(|input| matches!(input, StdinPipe::Unregistered(_)))
        {
            self.input = Some(StdinPipe::Registered(register_descriptor(
                input,
                Interest::WRITABLE,
            )?));
        }
        Ok(())
    }
}

impl AsFd for StdinPipe {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        match self {
            Self::Unregistered(input) => input.as_fd(),
            Self::Registered(input) => input.as_fd(),
        }
    }
}

/// Clears the reactor's read readiness for `pipe`. This needs no system call, and a closed pipe
/// stays ready.
fn clear_readiness(pipe: &AsyncFd<OwnedFd>) {
    let _ = pipe.try_io(Interest::READABLE, |_| {
        Err::<(), _>(io::ErrorKind::WouldBlock.into())
    });
}
