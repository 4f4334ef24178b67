//! Initializes the host resources that an event's supervisors share: resource limits, cores and the
//! scratch directory.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit};
use rustix::time::ClockId;

use super::cores::CpuCores;
use super::orphans::OrphanReaper;
use super::task_limits::TaskLimits;
use super::{inspect, rlimits, sandbox};
use crate::process::{ScratchDirectory, is_exec_allowed};

/// The number of file descriptors that the arena needs for itself, and per worker.
const ARENA_DESCRIPTOR_COUNT: u64 = 64;
const DESCRIPTORS_PER_WORKER: u64 = 96;
/// Minimum `RLIMIT_NOFILE` guaranteed to each bot.
const MIN_DESCRIPTOR_COUNT: u64 = 256;

/// Host resources shared by all supervisors of one event.
pub struct Host {
    pub sandbox: bool,
    /// Whether untrusted programs get redacted metadata for the files that they may not read.
    pub(super) redacts_metadata: bool,
    pub scratch: ScratchDirectory,
    pub cores: CpuCores,
    /// The worker count allowed by the usable cores and by `RLIMIT_NOFILE`.
    pub max_worker_count: usize,
    pub(super) orphan_reaper: OrphanReaper,
    pub task_limits: TaskLimits,
    /// The number of monitors, each of which runs at most one program.
    pub(super) monitor_count: AtomicU64,
}

impl Host {
    pub fn open(sandbox: bool) -> io::Result<Self> {
        let descriptor_limit = raise_descriptor_limit()?;
        rlimits::reset_process_state()?;
        inspect::check_support()?;
        if sandbox {
            sandbox::check_support()?;
        }
        let parent_directory = find_scratch_parent()?;
        let scratch = ScratchDirectory::create(&parent_directory).map_err(|error| {
            let parent_directory = parent_directory.display();
            io::Error::other(format!(
                "cannot make a directory in {parent_directory}: {error}; set TMPDIR to another place"
            ))
        })?;
        let cores = CpuCores::detect()?;
        let max_worker_count = cores
            .usable
            .len()
            .min(((descriptor_limit - ARENA_DESCRIPTOR_COUNT) / DESCRIPTORS_PER_WORKER) as usize);
        Ok(Self {
            sandbox,
            redacts_metadata: false,
            scratch,
            cores,
            max_worker_count,
            orphan_reaper: OrphanReaper::register_subreaper()?,
            task_limits: TaskLimits::discover(),
            monitor_count: AtomicU64::new(0),
        })
    }

    /// Hides the size and timestamps of unreadable files from untrusted programs, at the cost of a
    /// brokered call for each `stat`. Has no effect without the sandbox, or if Yama denies the
    /// broker access to a program's memory.
    pub fn enable_metadata_redaction(&mut self) {
        self.redacts_metadata = self.sandbox && !sandbox::is_memory_restricted_by_yama();
    }

    /// Returns whether the calling thread's core or the disk is overloaded, by timing a busy loop
    /// and an `fsync`.
    pub(super) fn is_overloaded(&self) -> bool {
        const PROBE_DURATION: Duration = Duration::from_millis(300);
        let read_cpu_time = || {
            Duration::try_from(rustix::time::clock_gettime(ClockId::ThreadCPUTime))
                .unwrap_or_default()
        };
        let (start_time, initial_cpu_time) = (Instant::now(), read_cpu_time());
        while start_time.elapsed() < PROBE_DURATION {}
        // A bot that reaches the wall-time limit has received less than 10% of its core's time.
        if read_cpu_time() - initial_cpu_time < start_time.elapsed() / 7 {
            return true;
        }
        let start_time = Instant::now();
        let _ = self
            .scratch
            .write_probe_file()
            .and_then(|file| file.sync_all());
        start_time.elapsed() > Duration::from_secs(1)
    }
}

/// Raises the soft `RLIMIT_NOFILE` to the hard limit, and returns that limit.
fn raise_descriptor_limit() -> io::Result<u64> {
    let maximum = rustix::process::getrlimit(Resource::Nofile).maximum;
    rustix::process::setrlimit(
        Resource::Nofile,
        Rlimit {
            current: maximum,
            maximum,
        },
    )?;
    match maximum.unwrap_or(u64::MAX) {
        insufficient_limit @ ..MIN_DESCRIPTOR_COUNT => Err(io::Error::other(format!(
            "only {insufficient_limit} files may be open at once, and bots need {MIN_DESCRIPTOR_COUNT}; raise that limit (ulimit -n)"
        ))),
        limit => Ok(limit),
    }
}

/// Returns the temporary directory, or the user's cache directory if the former is mounted
/// `noexec`, as on many hosts. Bots and builds execute files in their work directories.
fn find_scratch_parent() -> io::Result<PathBuf> {
    let temp_directory = std::env::temp_dir();
    if is_exec_allowed(&temp_directory).unwrap_or(true) {
        return Ok(temp_directory);
    }
    let is_usable = |directory: &PathBuf| {
        std::fs::create_dir_all(directory)
            .and_then(|()| is_exec_allowed(directory))
            .unwrap_or(false)
    };
    dirs::cache_dir().filter(is_usable).ok_or_else(|| {
        let parent_directory = temp_directory.display();
        io::Error::other(format!(
            "no program can run in {parent_directory}, which is mounted noexec; set TMPDIR to another place"
        ))
    })
}
