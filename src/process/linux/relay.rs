//! A proxy for a solver that a tester starts as its own child process.
//!
//! As the tester's child, a solver would share its sandbox and could read the hidden answers. The
//! tester therefore starts this binary as [`NAME`], which copies bytes to and from FIFOs in the
//! same directory. The arena holds their other ends, and starts the solver when the relay connects.

use std::fs::{File, OpenOptions};
use std::future::poll_fn;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::ExitCode;
use std::task::Poll;

use rustix::fs::OFlags;

use crate::process::{CaseDirectory, Pipes, WaitStatus};

pub const NAME: &str = "bot-relay";

const TO_SOLVER_FIFO: &str = "to-solver";
const FROM_SOLVER_FIFO: &str = "from-solver";
/// The relay writes one byte to this FIFO at startup, and keeps it open until it exits.
const LIVENESS_FIFO: &str = "life";
/// Carries one byte: the relay's exit code.
const STATUS_FIFO: &str = "status";
/// Marker files, created by the first relay process and by any later one respectively.
const STARTED_MARKER: &str = "started";
const RESTARTED_MARKER: &str = "started-again";

/// The arena's ends of a relay's FIFOs.
pub struct Relay {
    /// The input carries the solver's stdout, and the output carries the solver's stdin.
    pub data_pipes: Pipes,
    control_pipes: Pipes,
    has_sent_status: bool,
}

impl Relay {
    pub fn open(case_directory: &CaseDirectory, arena_executable: &Path) -> io::Result<Self> {
        case_directory.create_symlink(NAME, arena_executable)?;
        // Opening a FIFO write-only would require an existing reader.
        let create_pipes = |input, output| {
            let input = case_directory.create_fifo(input, OFlags::RDWR)?;
            Pipes::from_descriptors(input, case_directory.create_fifo(output, OFlags::RDONLY)?)
        };
        Ok(Self {
            data_pipes: create_pipes(FROM_SOLVER_FIFO, TO_SOLVER_FIFO)?,
            control_pipes: create_pipes(STATUS_FIFO, LIVENESS_FIFO)?,
            has_sent_status: false,
        })
    }

    /// Waits until the relay connects, sends data or exits.
    pub async fn wait_for_event(&mut self) -> io::Result<()> {
        poll_fn(|context| match self.control_pipes.poll_output(context) {
            Poll::Pending => self.data_pipes.poll_output(context),
            ready => ready,
        })
        .await
    }

    pub fn has_connected(&self) -> bool {
        !self.control_pipes.output.is_empty()
    }

    pub fn has_exited(&self) -> bool {
        self.control_pipes.has_output_ended()
    }

    /// Makes the relay exit with the solver's `status`, after forwarding all of the solver's
    /// output.
    pub fn send_exit_status(&mut self, status: WaitStatus) -> io::Result<()> {
        if std::mem::replace(&mut self.has_sent_status, true) {
            return Ok(());
        }
        self.data_pipes.close_input()?;
        self.control_pipes
            .send_input(&[status.to_shell_exit_code()])
    }

    pub fn was_restarted(case_directory: &CaseDirectory) -> io::Result<bool> {
        Ok(case_directory.read_file(RESTARTED_MARKER, 0)?.is_some())
    }
}

/// Runs the relay process. `path` is the path by which it was executed.
pub fn main(path: &Path) -> ExitCode {
    let case_directory = path.parent().unwrap_or(Path::new("."));
    run_relay(case_directory).map_or(ExitCode::FAILURE, ExitCode::from)
}

fn run_relay(case_directory: &Path) -> io::Result<u8> {
    if File::create_new(case_directory.join(STARTED_MARKER)).is_err() {
        File::create(case_directory.join(RESTARTED_MARKER))?;
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    let open_for_writing = |name| {
        OpenOptions::new()
            .write(true)
            .open(case_directory.join(name))
    };
    let mut to_solver = open_for_writing(TO_SOLVER_FIFO)?;
    let mut from_solver = File::open(case_directory.join(FROM_SOLVER_FIFO))?;
    let mut status = File::open(case_directory.join(STATUS_FIFO))?;
    let dev_null = OpenOptions::new()
        .read(true)
        .write(true)
        .open("/dev/null")?;
    rustix::stdio::dup2_stderr(&dev_null)?;

    // A forked child forwards stdin and outlives the relay, so the tester can write to a solver
    // that has exited. Otherwise the success of that write would depend on a race.
    // SAFETY: this process is single-threaded, so the child is not restricted to async-signal-safe
    // calls.
    match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => {
            rustix::stdio::dup2_stdout(&dev_null)?;
            forward_bytes(rustix::stdio::stdin(), &mut to_solver)?;
            return Ok(0);
        }
        _ => drop(to_solver),
    }
    rustix::stdio::dup2_stdin(&dev_null)?;
    let mut liveness_fifo = open_for_writing(LIVENESS_FIFO)?;
    liveness_fifo.write_all(&[0])?;

    // A tester that has closed its end may still wait for the status.
    let _ = forward_bytes(&mut from_solver, rustix::stdio::stdout());
    rustix::stdio::dup2_stdout(&dev_null)?;
    let mut exit_code = [0];
    status.read_exact(&mut exit_code)?;
    Ok(exit_code[0])
}

/// Copies `source` to `destination` without buffering, until EOF.
fn forward_bytes(source: impl AsFd, destination: impl AsFd) -> io::Result<()> {
    let mut destination = File::from(destination.as_fd().try_clone_to_owned()?);
    let mut buffer = vec![0; 64 << 10];
    loop {
        match rustix::io::retry_on_intr(|| rustix::io::read(&source, &mut buffer[..]))? {
            0 => return Ok(()),
            length => destination.write_all(&buffer[..length])?,
        }
    }
}
