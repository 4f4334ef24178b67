//! Host failures and their retry logic. A host failure is an error, never a bot's verdict.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use bytesize::ByteSize;
use tracing::debug;

use super::WaitStatus;
use super::linux::codes;
use super::linux::self_signals::EXTERNAL_KILL_SIGNALS;
use crate::model::{ExitReason, Fault, ProcessTermination, Timeout};

/// A failure caused by the host rather than by the program.
#[derive(Clone, Debug, thiserror::Error)]
pub enum HostFailure {
    #[error("the program {0}, sent from outside")]
    Killed(WaitStatus),
    #[error("a process that the program started {0}, sent from outside")]
    DescendantKilled(WaitStatus),
    #[error("the kernel killed a process because memory ran out")]
    OutOfMemory,
    #[error(
        "a process or thread could not be created, because {} is {limit} and the running programs may need {required_count} more tasks",
        .path.display()
    )]
    TaskLimit {
        path: PathBuf,
        limit: u64,
        required_count: u64,
    },
    #[error(
        "the system allows fewer than the {0} further processes and threads that a bot may use"
    )]
    UncountedTaskLimit(u64),
    /// Created only by [`request_retry`], so it never aborts an event.
    #[error("{0}")]
    Suspected(&'static str),
    #[error("the process that watched the program was killed")]
    MonitorKilled,
    #[error("the machine gave the program too little time to finish a turn")]
    Stalled,
    #[error("the system could not start the program: {}", io::Error::from_raw_os_error(*.0))]
    SpawnFailed(i32),
    #[error("the disk that holds the cache of builds, {}, is full", .0.display())]
    CacheFull(PathBuf),
    #[error("{} was deleted from the cache of builds", .0.display())]
    CacheDeleted(PathBuf),
    #[error("the temporary directory {} was deleted", .0.display())]
    ScratchDeleted(PathBuf),
    #[error("the disk that holds {} is full", .0.display())]
    ScratchFull(PathBuf),
    #[error(
        "a program crashed, perhaps because the hard limit on stack size (`ulimit -H -s`) gave it {} and not {}",
        ByteSize(*.granted), ByteSize(*.promised)
    )]
    StackLimitTooLow { granted: u64, promised: u64 },
    #[error(
        "a program could not set a file's mode or times, as a linker must, since Yama's `ptrace_scope` of 2 or 3 keeps the sandbox from reading which file it means"
    )]
    PtraceDenied,
}

/// An error in starting or supervising a program.
#[derive(Debug, thiserror::Error)]
pub enum HostError {
    /// Displayed if the failure aborts the event, so it includes a suggestion for the user.
    #[error("{}; {}. Nothing that this may have spoiled was stored", .0, .0.get_suggestion())]
    Failure(HostFailure),
    /// An I/O error that is not classified as a [`HostFailure`], and is therefore not retried.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl HostError {
    /// Applies `classify` to an I/O error, and returns a classified failure unchanged.
    pub fn classify_io_error(self, classify: impl FnOnce(io::Error) -> Self) -> Self {
        match self {
            Self::Io(error) => classify(error),
            failure => failure,
        }
    }

    pub fn get_retry_policy(&self) -> RetryPolicy {
        match self {
            Self::Failure(failure) => failure.get_retry_policy(),
            Self::Io(_) => RetryPolicy::None,
        }
    }
}

/// How the arena can recover from a [`HostError`] automatically.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RetryPolicy {
    /// Repeat the affected operation.
    Retry,
    /// Recreate the event's directories and builds.
    Rebuild,
    None,
}

impl HostFailure {
    /// The maximum number of attempts at an operation, including the first.
    pub const MAX_ATTEMPTS: u8 = 3;

    /// Returns the host error that could explain `fault`. A bot could simulate these errors, but a
    /// referee has no incentive to.
    pub fn infer_from_fault(fault: &Fault) -> Option<Self> {
        let Fault::Exited {
            exit_reason: ExitReason::Crashed(ProcessTermination::Exited(status)),
            ..
        } = fault
        else {
            return fault
                .get_timeout()
                .is_some_and(Timeout::is_stall)
                .then_some(Self::Stalled);
        };
        let signal = WaitStatus(status.into_raw()).get_reported_signal()?;
        EXTERNAL_KILL_SIGNALS
            .contains(&signal)
            .then_some(Self::Killed(WaitStatus(signal)))
    }

    fn get_retry_policy(&self) -> RetryPolicy {
        match self {
            Self::Killed(_)
            | Self::DescendantKilled(_)
            | Self::OutOfMemory
            | Self::TaskLimit { .. }
            | Self::UncountedTaskLimit(_)
            | Self::Suspected(_)
            | Self::MonitorKilled
            | Self::Stalled
            | Self::SpawnFailed(_) => RetryPolicy::Retry,
            Self::CacheDeleted(_) | Self::ScratchDeleted(_) => RetryPolicy::Rebuild,
            Self::CacheFull(_)
            | Self::ScratchFull(_)
            | Self::StackLimitTooLow { .. }
            | Self::PtraceDenied => RetryPolicy::None,
        }
    }

    /// Returns the suggestion shown to the user when automatic recovery has failed.
    fn get_suggestion(&self) -> &'static str {
        match self {
            Self::Killed(_) | Self::DescendantKilled(_) | Self::MonitorKilled => {
                "find what kills it; if memory is short, lower -j or --memory-limit, or raise the cgroup's memory.max"
            }
            Self::OutOfMemory => "lower -j or --memory-limit, or raise the cgroup's memory.max",
            Self::TaskLimit { .. } => {
                "raise that limit (systemd's TasksMax, Docker's --pids-limit), or lower -j"
            }
            Self::UncountedTaskLimit(_) => {
                "end other processes, or raise `ulimit -H -u` or the pids.max of the container's parent cgroups"
            }
            Self::Suspected(_) => "run the command again",
            Self::Stalled => "stop other work on this machine, or raise --time-limit",
            Self::SpawnFailed(_) => {
                "lower -j, or raise the limits that `ulimit -a` shows or the cgroup's pids.max"
            }
            Self::CacheFull(_) => "free some space, or set XDG_CACHE_HOME to another place",
            Self::CacheDeleted(_) => "stop what deletes it, or set XDG_CACHE_HOME to another place",
            Self::ScratchDeleted(_) => "stop what deletes it, or set TMPDIR to another place",
            Self::ScratchFull(_) => "free some space, or set TMPDIR to another place",
            Self::PtraceDenied => {
                "have root run `sysctl kernel.yama.ptrace_scope=1` (from 3, that takes a restart); or, if you trust every bot, pass --no-sandbox"
            }
            Self::StackLimitTooLow { .. } => {
                "start the arena from a shell that has not lowered it, or have it raised in /etc/security/limits.conf"
            }
        }
    }
}

impl From<HostFailure> for HostError {
    fn from(failure: HostFailure) -> Self {
        Self::Failure(failure)
    }
}

/// Fails if `status` shows that a trusted tool, such as git, was killed by an external signal.
pub fn check_tool_status(status: ExitStatus) -> Result<(), HostError> {
    let status = WaitStatus(status.into_raw());
    if status.is_possible_external_kill() || status.has_kill_exit_code() {
        return Err(HostFailure::Killed(status).into());
    }
    Ok(())
}

/// Returns whether `stderr` contains a message that shells, compilers and runtimes print when a
/// child is killed by `SIGKILL`.
pub fn has_sigkill_message(stderr: &str) -> bool {
    ["Killed", "SIGKILL", "signal 9", "signal: killed"]
        .iter()
        .any(|message| stderr.contains(message))
}

/// Converts `EAGAIN` or `ENOMEM` from `fork` or thread creation into [`HostFailure::SpawnFailed`].
pub fn classify_spawn_error(error: io::Error) -> HostError {
    match error.raw_os_error() {
        Some(errno @ (codes::EAGAIN | codes::ENOMEM)) => HostFailure::SpawnFailed(errno).into(),
        _ => error.into(),
    }
}

/// Returns whether `error` indicates resource exhaustion or a failure of the host, regardless of
/// the file involved.
pub fn is_host_failure(error: &io::Error) -> bool {
    use codes::{EAGAIN, EFBIG, EIO, EMFILE, ENFILE, ENOMEM, EROFS, ESTALE, ETXTBSY};
    // `walkdir` wraps the OS error in its own error type.
    let walkdir_cause = error
        .get_ref()
        .and_then(|inner| inner.downcast_ref::<walkdir::Error>()?.io_error());
    let errno = walkdir_cause.unwrap_or(error).raw_os_error();
    is_out_of_space(error)
        || matches!(
            errno,
            Some(EAGAIN | EFBIG | EIO | EMFILE | ENFILE | ENOMEM | EROFS | ESTALE | ETXTBSY)
        )
}

pub fn is_out_of_space(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}

tokio::task_local! {
    /// Set during every attempt of [`run_with_retries`] except the last.
    static HAS_ATTEMPTS_LEFT: bool;
}

/// Returns an error that triggers a retry, for a failure that the host may have caused but with
/// inconclusive evidence. Returns `Ok` in the last attempt, because a recurring failure is
/// attributed to the program.
pub fn request_retry(reason: &'static str) -> Result<(), HostError> {
    match HAS_ATTEMPTS_LEFT.try_get() {
        Ok(true) => Err(HostFailure::Suspected(reason).into()),
        _ => Ok(()),
    }
}

/// Runs `operation`, repeating it after a retryable host error, up to `MAX_ATTEMPTS` times in
/// total. Returns its result and the last host error, if any.
pub async fn run_with_retries<T>(
    mut operation: impl AsyncFnMut() -> Result<T, HostError>,
) -> Result<(T, Option<HostFailure>), HostError> {
    let mut last_failure = None;
    for _ in 1..HostFailure::MAX_ATTEMPTS {
        match HAS_ATTEMPTS_LEFT.scope(true, operation()).await {
            Ok(value) => return Ok((value, last_failure)),
            Err(HostError::Failure(failure))
                if failure.get_retry_policy() == RetryPolicy::Retry =>
            {
                debug!(host_error = ?failure.to_string(), "trying again");
                last_failure = Some(failure);
            }
            Err(error) => return Err(error),
        }
    }
    Ok((operation().await?, last_failure))
}
