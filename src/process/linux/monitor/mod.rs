//! The monitor process, which starts one program at a time, reaps its whole process tree, and
//! outlives it.
//!
//! [`main`] serves each `MonitorRequest` from the arena and replies with a `MonitorReport`. The
//! main thread has the seccomp filter installed, which programs inherit at no cost. Two unfiltered
//! threads share `MonitorState` with it: the limit enforcer, and the [`broker`], which handles the
//! system calls that a filter cannot decide.

mod broker;
mod exit_log;
mod limit_enforcer;
mod reap;
mod spawn;

use std::convert::Infallible;
use std::ffi::OsString;
use std::io;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags};
use rustix::net::SendFlags;
use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

use self::exit_log::ExitLog;
use self::reap::Reaper;
use self::spawn::Spawner;
use super::event_flag::EventFlag;
use super::sandbox::ReadablePaths;
use super::self_signals::SelfSignalCounter;
use super::{channel, inspect, sandbox};
use crate::model::LimitViolation;
use crate::process::{ExitEvidence, ProcessExit, TreeLimits, remove_tree};

/// The `argv[0]` that makes the binary run as a monitor. `pkill arena` must not match it.
pub const PROCESS_NAME: &str = "bot-keeper";
/// Name of the only monitor thread that a bot never waits for.
pub(super) const LIMIT_ENFORCER_THREAD_NAME: &str = "watch";

/// A message from the arena to a monitor.
#[derive(Serialize, Deserialize)]
pub(super) enum MonitorRequest {
    /// Sent with two [`EventFlag`] descriptors: the flag of [`SelfSignalCounter`], and
    /// `has_descendants`.
    Setup(MonitorSetup),
    /// Sent with the Landlock ruleset descriptor, if the sandbox is enabled, and then with the
    /// memory file of [`ReadablePaths`], if the broker redacts metadata.
    Load(LoadRequest),
    /// Replaces the command of the loaded program.
    Command(Vec<OsString>),
    /// Sent with the three standard streams. The reply is exactly one [`MonitorReport::Ended`].
    Start {
        seed: u32,
    },
    /// Kills a fork server's children, and keeps the fork server running if possible.
    StopFork,
    /// Requests the exit evidence for the descendants of a fork server's last fork.
    CollectEvidence,
    Stop,
}

/// The settings that a monitor receives once, at startup.
#[derive(Serialize, Deserialize)]
pub(super) struct MonitorSetup {
    pub sandbox: bool,
    pub redacts_metadata: bool,
    #[serde(rename = "folder")]
    pub directory: OsString,
    pub usable_cores: Vec<usize>,
}

/// The command, environment and limits of the program that a monitor will start.
#[derive(Serialize, Deserialize)]
pub(super) struct LoadRequest {
    pub command: Vec<OsString>,
    pub environment: Vec<OsString>,
    pub limits: TreeLimits,
    pub warm: bool,
    #[serde(rename = "own_maps")]
    pub can_read_proc_self: bool,
}

/// A message from a monitor to the arena.
#[derive(Serialize, Deserialize)]
pub(super) enum MonitorReport {
    Ended(ProcessExit),
    /// The fork server is still running, and will report its fork's exit status.
    ForkStopped {
        peak_bytes: u64,
    },
    Evidence(ExitEvidence),
    /// The monitor could not create a thread or a process, with this `errno`, and is exiting.
    SpawnFailed(i32),
    /// An error in the monitor, never in the program.
    Failed(String),
}

/// State shared by the monitor's threads.
struct MonitorState {
    directory: PathBuf,
    self_signals: SelfSignalCounter,
    has_descendants: EventFlag,
    has_broker: bool,
    running: Mutex<Option<RunningProgram>>,
    /// Locked after `running`, and never across a brokered call.
    exit_log: Mutex<ExitLog>,
    /// Empty unless the broker redacts metadata. Never locked across a brokered call.
    readable_paths: Mutex<ReadablePaths>,
}

#[derive(Clone, Copy)]
struct RunningProgram {
    pid: i32,
    start_time: Instant,
    limits: TreeLimits,
    /// Whether `pid` is the arena's fork server, in which case only its descendants are the bot.
    is_fork_server: bool,
    violation: Option<LimitViolation>,
    was_memory_unreadable: bool,
    /// Whether the program has sent a stop signal, and so has a legitimate use for `SIGCONT`.
    has_sent_stop_signal: bool,
    peak_bytes: u64,
}

impl MonitorState {
    fn lock_running_program(&self) -> MutexGuard<'_, Option<RunningProgram>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_exit_log(&self) -> MutexGuard<'_, ExitLog> {
        self.exit_log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_readable_paths(&self) -> MutexGuard<'_, ReadablePaths> {
        self.readable_paths
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn track_descendants(&self, pids: Vec<i32>) {
        if !pids.is_empty() {
            self.has_descendants.set();
            self.lock_exit_log().track_processes(pids);
        }
    }
}

pub fn main() -> ExitCode {
    let socket = rustix::stdio::stdin();
    let mut buffer = vec![0; 256 << 10];
    let child_signals = initialize_process();
    let Ok((MonitorRequest::Setup(setup), descriptors)) = receive_request(socket, &mut buffer)
    else {
        return ExitCode::FAILURE;
    };
    let Ok([own_signals, has_descendants]) = <[OwnedFd; 2]>::try_from(descriptors) else {
        return ExitCode::FAILURE;
    };
    let state = Arc::new(MonitorState {
        directory: PathBuf::from(&setup.directory),
        self_signals: SelfSignalCounter(EventFlag(own_signals)),
        has_descendants: EventFlag(has_descendants),
        has_broker: setup.sandbox,
        running: Mutex::new(None),
        exit_log: Mutex::default(),
        readable_paths: Mutex::default(),
    });
    let Err(error) = child_signals.and_then(|child_signals| {
        serve_requests(socket, &mut buffer, setup, &child_signals, &state)
    });
    Reaper::new(0, &state).kill_and_reap_all();
    let failure = match error.raw_os_error() {
        Some(errno @ (libc::EAGAIN | libc::ENOMEM)) => MonitorReport::SpawnFailed(errno),
        _ => MonitorReport::Failed(error.to_string()),
    };
    // The send fails if the arena has already exited.
    let _ = send_report(socket, &failure);
    let _ = remove_tree(&state.directory);
    ExitCode::SUCCESS
}

fn serve_requests(
    socket: BorrowedFd<'_>,
    buffer: &mut [u8],
    setup: MonitorSetup,
    child_signals: &OwnedFd,
    state: &Arc<MonitorState>,
) -> io::Result<Infallible> {
    start_threads(setup, state)?;
    let mut spawner = None;
    loop {
        match receive_request(socket, buffer)? {
            (MonitorRequest::Load(load_request), descriptors) => {
                let mut descriptors = descriptors.into_iter();
                spawner = Some(Spawner::new(
                    load_request,
                    descriptors.next(),
                    &state.directory,
                )?);
                if let Some(memfd) = descriptors.next() {
                    let readable_paths = ReadablePaths::read_from_memfd(memfd)?;
                    *state.lock_readable_paths() = readable_paths;
                }
            }
            (MonitorRequest::Command(command), _) => {
                let spawner = spawner.as_mut().ok_or(io::ErrorKind::InvalidInput)?;
                spawner.set_command(command)?;
            }
            (MonitorRequest::Start { seed }, streams) => {
                let spawner = spawner.as_mut().ok_or(io::ErrorKind::InvalidInput)?;
                let exit = run_program(spawner, seed, streams, socket, child_signals, state)?;
                send_report(socket, &MonitorReport::Ended(exit))?;
            }
            (
                MonitorRequest::Stop
                | MonitorRequest::StopFork
                | MonitorRequest::CollectEvidence
                | MonitorRequest::Setup(_),
                _,
            ) => {}
        }
    }
}

/// Runs the program until it exits or is stopped.
fn run_program(
    spawner: &mut Spawner,
    seed: u32,
    streams: Vec<OwnedFd>,
    socket: BorrowedFd<'_>,
    child_signals: &OwnedFd,
    state: &MonitorState,
) -> io::Result<ProcessExit> {
    // The broker waits on this lock, so it never handles a call from an unregistered program.
    let mut running = state.lock_running_program();
    *state.lock_exit_log() = ExitLog::new(state.has_broker);
    let (pid, exec_errno) = spawner.spawn(seed, streams)?;
    let (limits, is_fork_server) = (spawner.limits, spawner.is_fork_server);
    *running = Some(RunningProgram {
        pid,
        start_time: Instant::now(),
        limits,
        is_fork_server,
        violation: None,
        was_memory_unreadable: false,
        has_sent_stop_signal: false,
        peak_bytes: 0,
    });
    drop(running);

    let mut reaper = Reaper::new(pid, state);
    while !reaper.has_program_exited() {
        let mut poll_fds = [
            PollFd::new(&socket, PollFlags::IN),
            PollFd::new(child_signals, PollFlags::IN),
        ];
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut poll_fds, None))?;
        if !poll_fds[0].revents().is_empty() {
            // If the arena has exited, the read fails, which also stops the program.
            let request = receive_request(socket, &mut [0; 16]);
            if matches!(request, Ok((MonitorRequest::CollectEvidence, _))) {
                let evidence = state.lock_exit_log().take_evidence();
                send_report(socket, &MonitorReport::Evidence(evidence))?;
                continue;
            }
            let can_keep_fork_server =
                matches!(request, Ok((MonitorRequest::StopFork, _))) && !reaper.has_reaped();
            match can_keep_fork_server.then(|| stop_fork(state)).flatten() {
                Some(peak_bytes) => {
                    send_report(socket, &MonitorReport::ForkStopped { peak_bytes })?
                }
                None => break,
            }
            continue;
        }
        rustix::io::read(child_signals, &mut [0; size_of::<libc::signalfd_siginfo>()])?;
        if is_fork_server {
            // Set the flag before reaping an orphan, so that the worker sees either the orphan or
            // the flag.
            state.has_descendants.set();
        }
        reaper.reap_exited_children();
    }
    let mut exit = reaper.kill_and_reap_all();
    if let Some(program) = state.lock_running_program().take() {
        exit.violation = program.violation;
        exit.was_ptrace_denied = program.was_memory_unreadable;
        exit.peak_bytes = exit.peak_bytes.max(program.peak_bytes);
    }
    exit.exec_errno = exec_errno;
    Ok(exit)
}

/// Kills the fork server's children and returns their peak memory in bytes. Returns `None` if a
/// limit was exceeded, so that the whole tree must be killed.
fn stop_fork(state: &MonitorState) -> Option<u64> {
    let mut running = state.lock_running_program();
    let fork_server = running
        .as_mut()
        .filter(|running| running.violation.is_none())?;
    let forks = inspect::list_thread_children(fork_server.pid, fork_server.pid);
    state.lock_exit_log().set_monitor_targets(forks.clone());
    for fork in forks.into_iter().filter_map(Pid::from_raw) {
        let _ = rustix::process::kill_process(fork, Signal::KILL);
    }
    // Resetting `start_time` prevents a limit check in progress from being applied to the next
    // fork.
    fork_server.start_time = Instant::now();
    Some(std::mem::take(&mut fork_server.peak_bytes))
}

fn receive_request(
    socket: BorrowedFd<'_>,
    buffer: &mut [u8],
) -> io::Result<(MonitorRequest, Vec<OwnedFd>)> {
    let (length, descriptors) = channel::receive_message(socket, buffer)?;
    Ok((
        postcard::from_bytes(&buffer[..length]).map_err(io::Error::other)?,
        descriptors,
    ))
}

fn send_report(socket: BorrowedFd<'_>, report: &MonitorReport) -> io::Result<()> {
    rustix::net::send(
        socket,
        &postcard::to_vec(report).map_err(io::Error::other)?,
        SendFlags::NOSIGNAL,
    )?;
    Ok(())
}

/// Resets the descriptors and signal state inherited from the user's shell, and returns a signalfd
/// for `SIGCHLD`.
fn initialize_process() -> io::Result<OwnedFd> {
    rustix::thread::set_name(&std::ffi::CString::new(PROCESS_NAME)?)?;
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    // Make the OOM killer select a bot before the user's other processes.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    // SAFETY: no descriptor above 2 has an owner in this process yet, no handler that is reset is
    // relied on, a zeroed sigaction is SIG_DFL, and the sets are initialised by sigfillset and sigemptyset before use.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
        let mut signals = std::mem::zeroed();
        libc::sigfillset(&raw mut signals);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const signals, std::ptr::null_mut());
        for signal in 1..=libc::SIGRTMAX() {
            libc::signal(signal, libc::SIG_DFL);
        }
        // Suspending and resuming a bot must not wake the monitor. `execve` clears this flag.
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_flags = libc::SA_NOCLDSTOP;
        libc::sigaction(libc::SIGCHLD, &raw const action, std::ptr::null_mut());
        libc::sigemptyset(&raw mut signals);
        libc::sigaddset(&raw mut signals, libc::SIGCHLD);
        match libc::signalfd(-1, &raw const signals, libc::SFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(OwnedFd::from_raw_fd(descriptor)),
        }
    }
}

fn start_threads(setup: MonitorSetup, state: &Arc<MonitorState>) -> io::Result<()> {
    let (enforcer_state, broker_state) = (Arc::clone(state), Arc::clone(state));
    std::thread::Builder::new()
        .name(LIMIT_ENFORCER_THREAD_NAME.into())
        .spawn(move || limit_enforcer::enforce_limits(&enforcer_state, &setup.usable_cores))?;
    if setup.sandbox {
        sandbox::drop_privileges()?;
        // A thread started after the filter would inherit it.
        let (sender, listener) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            listener
                .recv()
                .map(|listener| broker::serve_requests(&listener, &broker_state))
        })?;
        sender
            .send(sandbox::install_filter(setup.redacts_metadata)?)
            .map_err(io::Error::other)?;
    }
    Ok(())
}
