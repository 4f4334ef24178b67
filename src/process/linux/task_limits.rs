//! The host's limits on the number of tasks (processes and threads), at which `fork` and thread
//! creation fail with `EAGAIN`.
//!
//! The pids controller counts such failures. `RLIMIT_NPROC` has no counter, and a cgroup namespace
//! hides those of the cgroups above it, so these two are probed by creating threads.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use rustix::process::Resource;

use super::rlimits::get_hard_limit;
use crate::process::HostFailure;

/// The maximum number of threads of one bot.
const PROBE_THREAD_COUNT: u64 = 128;
const PROBE_STACK_BYTES: usize = 64 << 10;
/// How long a successful probe stays valid.
const PROBE_LIFETIME: Duration = Duration::from_secs(1);
/// `RLIMIT_NPROC` is not probed while it exceeds the host's task count by this margin.
const SAFE_NPROC_MARGIN: u64 = 4096;
/// A bot that exceeds its own limit holds its tasks for up to 100 ms, so a shortage must last longer.
const SHORTAGE_DURATION: Duration = Duration::from_millis(300);
const SHORTAGE_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Detects whether a cgroup's `pids.max` or `RLIMIT_NPROC` may have prevented task creation.
pub struct TaskLimits {
    /// The arena's cgroup and its visible ancestors, where they have the pids controller.
    cgroups: Vec<Cgroup>,
    has_hidden_ancestors: bool,
    initial_failure_count: u64,
    last_successful_probe: Mutex<Option<Instant>>,
}

struct Cgroup {
    directory: PathBuf,
    events: File,
}

/// A cgroup's `pids.max`, and the number of tasks still available under it.
struct TaskCapacity {
    path: PathBuf,
    limit: u64,
    free_count: u64,
}

impl Cgroup {
    fn open(directory: &Path) -> Option<Self> {
        // Where the first file exists, the second also counts the limits of unrelated descendants.
        let events = ["pids.events.local", "pids.events"]
            .iter()
            .find_map(|name| File::open(directory.join(name)).ok())?;
        let directory = directory.to_owned();
        Some(Self { directory, events })
    }

    fn read_failure_count(&self) -> Option<u64> {
        let mut buffer = [0; 64];
        let length = self.events.read_at(&mut buffer, 0).ok()?;
        let mut lines = str::from_utf8(&buffer[..length]).ok()?.lines();
        lines.find_map(|line| line.strip_prefix("max ")?.parse().ok())
    }

    /// Reads the cgroup's task capacity, or returns `None` if it has no limit.
    fn read_capacity(&self) -> Option<TaskCapacity> {
        let read_number = |path: &Path| fs::read_to_string(path).ok()?.trim().parse::<u64>().ok();
        let path = self.directory.join("pids.max");
        let limit = read_number(&path)?;
        let used_count = read_number(&self.directory.join("pids.current"))?;
        Some(TaskCapacity {
            path,
            limit,
            free_count: limit.saturating_sub(used_count),
        })
    }
}

impl TaskLimits {
    pub(super) fn discover() -> Self {
        let read_text = |path| String::from_utf8_lossy_owned(fs::read(path).unwrap_or_default());
        let directories = list_cgroup_directories(
            &read_text("/proc/self/cgroup"),
            &read_text("/proc/self/mountinfo"),
        );
        // Only the true root of a version 2 hierarchy lacks this file. Version 1 counts a failure
        // in the cgroup of the caller, so it hides none.
        let is_nested = |top: &PathBuf| top.join("cgroup.type").exists();
        let cgroups: Vec<_> = directories
            .iter()
            .filter_map(|path| Cgroup::open(path))
            .collect();
        Self {
            has_hidden_ancestors: directories.last().is_some_and(is_nested),
            initial_failure_count: cgroups.iter().filter_map(Cgroup::read_failure_count).sum(),
            cgroups,
            last_successful_probe: Mutex::default(),
        }
    }

    /// Returns how often a visible `pids.max` has rejected a task of the arena or of another
    /// process under the same cgroups.
    pub(super) fn read_failure_count(&self) -> u64 {
        self.cgroups
            .iter()
            .filter_map(Cgroup::read_failure_count)
            .sum()
    }

    fn read_lowest_capacity(&self) -> Option<TaskCapacity> {
        let capacities = self.cgroups.iter().filter_map(Cgroup::read_capacity);
        capacities.min_by_key(|capacity| capacity.free_count)
    }

    /// Fails if a visible limit leaves fewer than `required_count` tasks for [`SHORTAGE_DURATION`].
    pub(super) fn check_capacity(&self, required_count: u64) -> Result<(), HostFailure> {
        let start_time = Instant::now();
        while let Some(TaskCapacity {
            path,
            limit,
            free_count,
        }) = self.read_lowest_capacity()
            && free_count < required_count
        {
            if start_time.elapsed() >= SHORTAGE_DURATION {
                return Err(HostFailure::TaskLimit {
                    path,
                    limit,
                    required_count,
                });
            }
            std::thread::sleep(SHORTAGE_POLL_INTERVAL);
        }
        Ok(())
    }

    /// Fails if a task limit may explain the failure of a tool that ran without a monitor, such as
    /// git.
    pub fn check_tool_failure(&self) -> Result<(), HostFailure> {
        if self.read_failure_count() > self.initial_failure_count {
            self.check_capacity(PROBE_THREAD_COUNT)?;
        }
        self.check_uncounted_limits(true)
    }

    /// Fails if a limit that has no counter leaves fewer than [`PROBE_THREAD_COUNT`] tasks. After
    /// one successful probe, only a program that has failed causes another.
    pub(super) fn check_uncounted_limits(
        &self,
        has_program_failed: bool,
    ) -> Result<(), HostFailure> {
        let mut last_success = self
            .last_successful_probe
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if last_success.is_some_and(|time| !has_program_failed || time.elapsed() < PROBE_LIFETIME) {
            return Ok(());
        }
        // The probe must not exhaust a visible limit, whose counter is better evidence.
        let needs_probe = (self.has_hidden_ancestors || is_nproc_limit_near())
            && self
                .read_lowest_capacity()
                .is_none_or(|capacity| capacity.free_count >= 2 * PROBE_THREAD_COUNT);
        let has_shortage = needs_probe && !can_create_threads(PROBE_THREAD_COUNT);
        *last_success = (!has_shortage).then(Instant::now);
        if has_shortage {
            return Err(HostFailure::UncountedTaskLimit(PROBE_THREAD_COUNT));
        }
        Ok(())
    }
}

fn is_nproc_limit_near() -> bool {
    // The fourth field is RUNNABLE/TOTAL, in tasks of all users.
    let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let task_count = load
        .split([' ', '/'])
        .nth(4)
        .and_then(|count| count.parse::<u64>().ok());
    task_count.is_none_or(|count| get_hard_limit(Resource::Nproc) < count + SAFE_NPROC_MARGIN)
}

/// Returns whether `thread_count` additional threads can exist concurrently.
fn can_create_threads(thread_count: u64) -> bool {
    let barrier = RwLock::new(());
    std::thread::scope(|scope| {
        let _guard = barrier.write();
        (0..thread_count).all(|_| {
            let builder = std::thread::Builder::new().stack_size(PROBE_STACK_BYTES);
            builder.spawn_scoped(scope, || drop(barrier.read())).is_ok()
        })
    })
}

/// Lists the directories of this process's cgroup and its ancestors, innermost first, in the
/// hierarchy that has the pids controller. `memberships` is in the format of cgroups(7), and
/// `mounts` in that of proc_pid_mountinfo(5).
fn list_cgroup_directories(memberships: &str, mounts: &str) -> Vec<PathBuf> {
    let has_pids = |list: &str| list.split(',').any(|name| name == "pids");
    let find_path = |is_match: &dyn Fn(&str) -> bool| {
        memberships.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            is_match(controllers).then_some(Path::new(path))
        })
    };
    let version_1_path = find_path(&has_pids);
    let path = version_1_path.or_else(|| find_path(&str::is_empty));
    let list_directories = |mount: &str| {
        let (mount_fields, file_system_fields) = mount.split_once(" - ")?;
        let is_hierarchy = match file_system_fields.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup", _, options] => has_pids(options),
            ["cgroup2", ..] => version_1_path.is_none(),
            _ => false,
        };
        let mut fields = mount_fields.split(' ').skip(3);
        let (root, mount_point) = (fields.next()?, Path::new(fields.next()?));
        let relative_path = path.filter(|_| is_hierarchy)?.strip_prefix(root).ok()?;
        Some(
            relative_path
                .ancestors()
                .map(|ancestor| mount_point.join(ancestor))
                .collect(),
        )
    };
    // A later mount shadows an earlier one at the same mount point.
    mounts
        .lines()
        .rev()
        .find_map(list_directories)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cgroup_directories_are_listed_for_both_versions_and_in_a_container() {
        let version_2 = "30 1 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate";
        let hybrid = "31 1 0:27 / /cg/pids rw - cgroup cgroup rw,pids\n\
                      32 1 0:28 / /cg/cpu rw - cgroup cgroup rw,cpu\n\
                      33 1 0:29 / /cg/unified rw - cgroup2 cgroup2 rw";
        let container = "31 1 0:27 /docker/a /cg/pids ro - cgroup cgroup rw,pids";
        for (memberships, mounts, expected) in [
            ("0::/a/b:c", version_2, &["/cg/a/b:c", "/cg/a", "/cg"][..]),
            (
                "2:cpu:/x\n1:pids:/a\n0::/y",
                hybrid,
                &["/cg/pids/a", "/cg/pids"],
            ),
            ("1:pids:/docker/a", container, &["/cg/pids"]),
            ("0::/a", "", &[]),
        ] {
            let expected: Vec<_> = expected.iter().map(PathBuf::from).collect();
            assert_eq!(list_cgroup_directories(memberships, mounts), expected);
        }
    }
}
