//! Decodes the system calls that the seccomp filter forwards to the monitor's broker.

use landlock::AccessFs;

use super::files::has_right;

/// A system call forwarded to the broker, with its decoded arguments.
pub enum BrokeredCall {
    Signal {
        target: i32,
        signal: i32,
    },
    /// Requests a future signal: from a timer, on the parent's death, or at a CPU time limit. Only
    /// the CPU time limit is inherited by the caller's children.
    DeferredSignal {
        is_inherited: bool,
        /// The address of a timer's `sigevent` in the caller's memory, or 0.
        timer_event: u64,
    },
    /// May reap a child, whose wait status is then available only through a pidfd.
    Wait,
    /// A `prctl` option that is not allowed.
    ForbiddenPrctl,
    /// Sets a limit on a process other than the caller.
    SetOtherProcessLimit,
    /// Sets the priority of the process with this pid; `None` for a process group or a user.
    SetPriority(Option<i32>),
    /// Moves `process` into `group`. A `process` of 0 is the caller.
    SetProcessGroup {
        process: i32,
        group: i32,
    },
    /// Opens a file for reading as a sanitizer does. `path` is an address in the caller's memory.
    Open {
        path: u64,
    },
    /// Opens a file with `O_TRUNC` but not for writing, which would truncate a read-only file, or
    /// with [`NO_ACCESS_MODE`].
    ForbiddenOpen,
    Metadata(MetadataQuery),
    /// Sets the action for `SIGCHLD`. `action` is an address in the caller's memory.
    SetChildSignalAction {
        action: u64,
    },
    File(PathArgument, AttributeChange),
    Rename {
        from: PathArgument,
        to: PathArgument,
        flags: u32,
    },
    Link {
        from: PathArgument,
        to: PathArgument,
    },
}

/// The arguments that identify a file in a system call.
#[derive(Clone, Copy)]
pub struct PathArgument {
    /// The descriptor against which a relative path is resolved, or the file itself if `path` is 0.
    pub base_fd: i32,
    /// An address in the caller's memory, or 0.
    pub path: u64,
    pub follows_symlink: bool,
}

/// The arguments of a call of the `stat` family, in the form that `newfstatat` takes.
#[derive(Clone, Copy)]
pub struct MetadataQuery {
    pub base_fd: i32,
    /// An address in the caller's memory, or 0.
    pub path: u64,
    pub flags: i32,
    /// The address of the result in the caller's memory.
    pub buffer: u64,
    pub format: MetadataFormat,
}

/// The struct that a [`MetadataQuery`] returns.
#[derive(Clone, Copy)]
pub enum MetadataFormat {
    Stat,
    Statx { mask: u32 },
}

/// A requested change to a file's mode, owner, length or timestamps.
#[derive(Clone, Copy)]
pub enum AttributeChange {
    Mode(u32),
    Owner(u32, u32),
    Length(i64),
    Times {
        address: u64,
        nanoseconds_per_unit: i64,
    },
}

/// A sanitizer's runtime passes this mode even for read-only opens, where libc passes none. The
/// filter uses it to distinguish the sanitizer's few `/proc/self` reads from every other `open`.
pub const SANITIZER_OPEN_MODE: i32 = 0o660;

/// The access mode that requests neither reading nor writing. Landlock allows it for any file, and
/// `lseek` on the descriptor would return the file's size.
pub const NO_ACCESS_MODE: i32 = libc::O_WRONLY | libc::O_RDWR;

/// The same number on every architecture; the `libc` crate names it on only some.
const SYS_FCHMODAT2: i64 = 452;

impl BrokeredCall {
    /// Returns the number and decoded form of each system call that the broker handles.
    pub fn list_all() -> impl Iterator<Item = (i64, Self)> {
        (0..=SYS_FCHMODAT2).filter_map(|syscall_number| {
            Some((
                syscall_number,
                Self::decode_syscall(syscall_number, [0; 6])?,
            ))
        })
    }

    /// Returns whether the call needs no broker, because this kernel's Landlock checks it, or
    /// because it reads metadata and `redacts_metadata` is false.
    pub fn can_bypass_broker(&self, redacts_metadata: bool) -> bool {
        match self {
            Self::Metadata(_) => !redacts_metadata,
            Self::File(_, AttributeChange::Length(_)) => has_right(AccessFs::Truncate),
            Self::Rename { .. } | Self::Link { .. } => has_right(AccessFs::Refer),
            _ => false,
        }
    }

    fn decode_open(path: u64, flags: u64) -> Self {
        if flags as i32 & (libc::O_TRUNC | NO_ACCESS_MODE) == 0 {
            Self::Open { path }
        } else {
            Self::ForbiddenOpen
        }
    }

    /// Decodes a system call, or returns `None` if it is not brokered. The casts truncate each
    /// register to the type that the kernel reads.
    pub fn decode_syscall(
        syscall_number: i64,
        [arg0, arg1, arg2, arg3, arg4, _]: [u64; 6],
    ) -> Option<Self> {
        let should_follow = |flags: u64| flags as i32 & libc::AT_SYMLINK_NOFOLLOW == 0;
        let fd_target = PathArgument {
            base_fd: arg0 as i32,
            path: 0,
            follows_symlink: true,
        };
        let fd_relative_target = |follows_symlink| PathArgument {
            base_fd: arg0 as i32,
            path: arg1,
            follows_symlink,
        };
        let cwd_relative_target = |follows_symlink| PathArgument {
            base_fd: libc::AT_FDCWD,
            path: arg0,
            follows_symlink,
        };
        let destination = |base_fd: i32, path| PathArgument {
            base_fd,
            path,
            follows_symlink: false,
        };
        let decode_stat = |base_fd, path, flags, buffer| {
            Some(Self::Metadata(MetadataQuery {
                base_fd,
                path,
                flags,
                buffer,
                format: MetadataFormat::Stat,
            }))
        };
        let (target, change) = match syscall_number {
            // The descriptor may have been opened with `O_PATH`, which Landlock does not check.
            libc::SYS_fstat => return decode_stat(arg0 as i32, 0, libc::AT_EMPTY_PATH, arg1),
            libc::SYS_newfstatat => return decode_stat(arg0 as i32, arg1, arg3 as i32, arg2),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_stat => return decode_stat(libc::AT_FDCWD, arg0, 0, arg1),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_lstat => {
                return decode_stat(libc::AT_FDCWD, arg0, libc::AT_SYMLINK_NOFOLLOW, arg1);
            }
            libc::SYS_statx => {
                return Some(Self::Metadata(MetadataQuery {
                    base_fd: arg0 as i32,
                    path: arg1,
                    flags: arg2 as i32,
                    buffer: arg4,
                    format: MetadataFormat::Statx { mask: arg3 as u32 },
                }));
            }
            libc::SYS_kill | libc::SYS_tkill | libc::SYS_rt_sigqueueinfo => {
                return Some(Self::Signal {
                    target: arg0 as i32,
                    signal: arg1 as i32,
                });
            }
            // The kernel checks that the thread belongs to this process.
            libc::SYS_tgkill | libc::SYS_rt_tgsigqueueinfo => {
                return Some(Self::Signal {
                    target: arg0 as i32,
                    signal: arg2 as i32,
                });
            }
            libc::SYS_prlimit64 if arg0 as i32 != 0 => return Some(Self::SetOtherProcessLimit),
            libc::SYS_prctl if arg0 as i32 != libc::PR_SET_PDEATHSIG => {
                return Some(Self::ForbiddenPrctl);
            }
            libc::SYS_timer_create
            | libc::SYS_prctl
            | libc::SYS_prlimit64
            | libc::SYS_setrlimit => {
                let is_inherited =
                    matches!(syscall_number, libc::SYS_prlimit64 | libc::SYS_setrlimit);
                let timer_event = if syscall_number == libc::SYS_timer_create {
                    arg1
                } else {
                    0
                };
                return Some(Self::DeferredSignal {
                    is_inherited,
                    timer_event,
                });
            }
            libc::SYS_rt_sigaction if arg0 as i32 == libc::SIGCHLD => {
                return Some(Self::SetChildSignalAction { action: arg1 });
            }
            libc::SYS_wait4 | libc::SYS_waitid => return Some(Self::Wait),
            libc::SYS_setpriority => {
                let is_process = arg0 as i32 == libc::PRIO_PROCESS as i32;
                return Some(Self::SetPriority(is_process.then_some(arg1 as i32)));
            }
            libc::SYS_setpgid => {
                return Some(Self::SetProcessGroup {
                    process: arg0 as i32,
                    group: arg1 as i32,
                });
            }
            libc::SYS_openat => return Some(Self::decode_open(arg1, arg2)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open => return Some(Self::decode_open(arg0, arg1)),
            libc::SYS_renameat | libc::SYS_renameat2 => {
                return Some(Self::Rename {
                    from: fd_relative_target(false),
                    to: destination(arg2 as i32, arg3),
                    flags: if syscall_number == libc::SYS_renameat2 {
                        arg4 as u32
                    } else {
                        0
                    },
                });
            }
            libc::SYS_linkat => {
                return Some(Self::Link {
                    from: fd_relative_target(arg4 as i32 & libc::AT_SYMLINK_FOLLOW != 0),
                    to: destination(arg2 as i32, arg3),
                });
            }
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rename => {
                return Some(Self::Rename {
                    from: cwd_relative_target(false),
                    to: destination(libc::AT_FDCWD, arg1),
                    flags: 0,
                });
            }
            #[cfg(target_arch = "x86_64")]
            libc::SYS_link => {
                return Some(Self::Link {
                    from: cwd_relative_target(false),
                    to: destination(libc::AT_FDCWD, arg1),
                });
            }
            libc::SYS_truncate => (
                cwd_relative_target(true),
                AttributeChange::Length(arg1.cast_signed()),
            ),
            libc::SYS_fchmod => (fd_target, AttributeChange::Mode(arg1 as u32)),
            libc::SYS_fchmodat => (fd_relative_target(true), AttributeChange::Mode(arg2 as u32)),
            SYS_FCHMODAT2 => (
                fd_relative_target(should_follow(arg3)),
                AttributeChange::Mode(arg2 as u32),
            ),
            libc::SYS_fchown => (fd_target, AttributeChange::Owner(arg1 as u32, arg2 as u32)),
            libc::SYS_fchownat => (
                fd_relative_target(should_follow(arg4)),
                AttributeChange::Owner(arg2 as u32, arg3 as u32),
            ),
            libc::SYS_utimensat => (
                fd_relative_target(should_follow(arg3)),
                AttributeChange::Times {
                    address: arg2,
                    nanoseconds_per_unit: 1,
                },
            ),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => (
                cwd_relative_target(true),
                AttributeChange::Mode(arg1 as u32),
            ),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chown | libc::SYS_lchown => (
                cwd_relative_target(syscall_number == libc::SYS_chown),
                AttributeChange::Owner(arg1 as u32, arg2 as u32),
            ),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_utimes => (
                cwd_relative_target(true),
                AttributeChange::Times {
                    address: arg1,
                    nanoseconds_per_unit: 1000,
                },
            ),
            _ => return None,
        };
        Some(Self::File(target, change))
    }
}
