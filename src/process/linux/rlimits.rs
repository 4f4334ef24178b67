//! Replaces the resource limits and process attributes inherited from the shell with fixed values,
//! so that verdicts do not depend on the user's environment.

use std::io;

use bytesize::ByteSize;
use rustix::fs::Mode;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::stack;
use crate::process::TreeLimits;

const UNLIMITED: u64 = u64::MAX;
/// The arena's own stack limit, which is also the minimum for bots.
const DEFAULT_STACK_BYTES: u64 = 8 << 20;
const DEFAULT_TIMER_SLACK_NS: libc::c_ulong = 50_000;
/// Minimum `RLIMIT_NOFILE` guaranteed to each bot. A build gets more if the hard limit is higher.
const MIN_DESCRIPTOR_COUNT: u64 = 256;

/// The minimum value required of one hard resource limit.
#[derive(Clone, Copy, Debug)]
struct RlimitRequirement {
    resource: Resource,
    name: &'static str,
    /// The `ulimit` option letter for `resource`.
    flag: char,
    minimum: u64,
}

/// Required hard limits. Address space is unlimited because runtimes and sanitizers reserve far
/// more than they use. CPU time is unlimited because `Clock` enforces the time limits.
const RLIMIT_REQUIREMENTS: [RlimitRequirement; 6] = [
    RlimitRequirement {
        resource: Resource::As,
        name: "virtual memory",
        flag: 'v',
        minimum: UNLIMITED,
    },
    RlimitRequirement {
        resource: Resource::Data,
        name: "data size",
        flag: 'd',
        minimum: UNLIMITED,
    },
    RlimitRequirement {
        resource: Resource::Cpu,
        name: "CPU time",
        flag: 't',
        minimum: UNLIMITED,
    },
    RlimitRequirement {
        resource: Resource::Nproc,
        name: "processes",
        flag: 'u',
        minimum: 1024,
    },
    RlimitRequirement {
        resource: Resource::Sigpending,
        name: "pending signals",
        flag: 'i',
        minimum: 1024,
    },
    RlimitRequirement {
        resource: Resource::Stack,
        name: "stack size",
        flag: 's',
        minimum: DEFAULT_STACK_BYTES,
    },
];

/// A hard resource limit is below its required minimum.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "the hard limit on {} (`ulimit -H -{flag}`) is {}, and bots need it to be {}; start the arena from a shell \
     that has not lowered it (`ulimit -S -{flag}` does no harm), or have it raised in /etc/security/limits.conf",
    .requirement.name, .requirement.format_limit(*.actual_limit), .requirement.format_limit(.requirement.minimum), flag = .requirement.flag
)]
pub struct RlimitError {
    requirement: RlimitRequirement,
    actual_limit: u64,
}

impl RlimitRequirement {
    fn check_hard_limit(self) -> Result<(), RlimitError> {
        let actual_limit = get_hard_limit(self.resource);
        if actual_limit < self.minimum {
            Err(RlimitError {
                requirement: self,
                actual_limit,
            })
        } else {
            Ok(())
        }
    }

    fn format_limit(self, value: u64) -> String {
        match self.resource {
            _ if value == UNLIMITED => "unlimited".into(),
            Resource::As | Resource::Data | Resource::Stack | Resource::Fsize => {
                ByteSize(value).to_string()
            }
            Resource::Cpu => format!("{value} s"),
            _ => value.to_string(),
        }
    }
}

pub(super) fn get_hard_limit(resource: Resource) -> u64 {
    getrlimit(resource).maximum.unwrap_or(UNLIMITED)
}

/// Returns the rlimits to set before starting a program, so that it runs under fixed values.
pub(super) fn compute_resource_limits(
    tree_limits: &TreeLimits,
) -> Result<Vec<(Resource, Rlimit)>, RlimitError> {
    // A fallback: the monitor's limit enforcer produces the verdict. `RLIMIT_FSIZE` also applies to
    // memory-backed files.
    let file_size = tree_limits
        .file_bytes
        .max(tree_limits.memory)
        .saturating_add(1 << 20);
    RlimitRequirement {
        resource: Resource::Fsize,
        name: "file size",
        flag: 'f',
        minimum: file_size,
    }
    .check_hard_limit()?;
    RlimitRequirement {
        resource: Resource::Nofile,
        name: "open files",
        flag: 'n',
        minimum: MIN_DESCRIPTOR_COUNT,
    }
    .check_hard_limit()?;

    let mut limits = Vec::new();
    for requirement in RLIMIT_REQUIREMENTS {
        requirement.check_hard_limit()?;
        // The hard limit is unchanged, because deeply recursive programs often request an unlimited
        // stack.
        let inherited = getrlimit(requirement.resource);
        let is_stack = requirement.resource == Resource::Stack;
        let current = if is_stack {
            Some(stack::compute_effective_size(tree_limits.memory))
        } else {
            inherited.maximum
        };
        // Unchanged limits are skipped, because the broker treats setting `RLIMIT_CPU` as a bot
        // arranging to be killed.
        if current != inherited.current {
            limits.push((
                requirement.resource,
                Rlimit {
                    current,
                    ..inherited
                },
            ));
        }
    }
    for (resource, requested_limit) in [
        (Resource::Fsize, file_size),
        (Resource::Nofile, tree_limits.descriptors),
        // Unlike 0, a limit of 1 also stops a core dump from being piped to a crash reporter.
        (Resource::Core, 1),
        (Resource::Memlock, 64 << 10),
        (Resource::Nice, 0),
        (Resource::Rtprio, 0),
    ] {
        let limit = Some(requested_limit.min(get_hard_limit(resource)));
        limits.push((
            resource,
            Rlimit {
                current: limit,
                maximum: limit,
            },
        ));
    }
    Ok(limits)
}

/// Resets the arena's rlimits, umask, scheduling and signal state, which monitors, bots and tools
/// inherit. Most of this state is per thread, so this function must run before any worker starts.
pub fn reset_process_state() -> io::Result<()> {
    for requirement in RLIMIT_REQUIREMENTS {
        let requested_limit = match requirement.resource {
            Resource::Stack => stack::MAX_STACK_BYTES,
            _ => requirement.minimum,
        };
        if get_hard_limit(requirement.resource) < requested_limit {
            // Raising a hard limit succeeds only for a privileged user.
            let _ = setrlimit(
                requirement.resource,
                Rlimit {
                    current: None,
                    maximum: None,
                },
            );
        }
        requirement.check_hard_limit().map_err(io::Error::other)?;
    }
    for resource in RLIMIT_REQUIREMENTS.map(|requirement| requirement.resource) {
        let maximum = getrlimit(resource).maximum;
        let current = if resource == Resource::Stack {
            Some(DEFAULT_STACK_BYTES)
        } else {
            maximum
        };
        setrlimit(resource, Rlimit { current, maximum })?;
    }
    // Keep the user's group and other umask bits, but clear the owner bits so that the arena can
    // access its own directories.
    let mask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
    rustix::process::umask(mask - Mode::RWXU);

    // An unprivileged user cannot lower the nice value. `Clock` does not charge bots for the
    // resulting scheduling delay.
    let _ = rustix::process::setpriority_process(None, 0);
    // SAFETY: a zeroed `sigset_t` is an empty set, a zeroed `sched_param` is valid for
    // `SCHED_OTHER`, and the arena has no `SIGCHLD` handler to overwrite.
    unsafe {
        let parameters: libc::sched_param = std::mem::zeroed();
        libc::syscall(
            libc::SYS_sched_setscheduler,
            0,
            libc::SCHED_OTHER,
            &raw const parameters,
        );
        libc::prctl(libc::PR_SET_TIMERSLACK, DEFAULT_TIMER_SLACK_NS);
        libc::personality(0);
        // While `SIGCHLD` is ignored, the kernel discards the exit status of every child.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
    }
    Ok(())
}
