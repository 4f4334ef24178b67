//! Performs file system calls on behalf of a program, if the target is in its work directory.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags, Timespec, Timestamps};
use rustix::io::Errno;

use crate::process::linux::monitor::MonitorState;
use crate::process::linux::sandbox::{AttributeChange, PathArgument, is_memory_restricted_by_yama};
use crate::process::linux::work_directory::INITIAL_MTIME;

/// The files that a sanitizer reads in `/proc/self`. Landlock cannot grant them to a process that
/// has not started yet.
const PROC_SELF_FILES: [&str; 5] = ["maps", "environ", "cmdline", "statm", "status"];

const CURRENT_TIMESTAMPS: Timestamps = {
    let now = Timespec {
        tv_sec: 0,
        tv_nsec: rustix::fs::UTIME_NOW,
    };
    Timestamps {
        last_access: now,
        last_modification: now,
    }
};

/// The thread that is blocked on the broker's response.
pub struct BrokerCaller<'a> {
    pub thread_id: i32,
    pub state: &'a MonitorState,
}

impl BrokerCaller<'_> {
    /// Opens the path at `address`, if it names one of the caller's [`PROC_SELF_FILES`].
    pub fn open_proc_self_file(&self, address: u64) -> Option<File> {
        let path = read_path(&self.open_memory().ok()?, address).ok()?;
        let name = PROC_SELF_FILES
            .iter()
            .find(|name| path == Path::new("/proc/self").join(name))?;
        File::open(format!("/proc/{}/{name}", self.thread_id)).ok()
    }

    /// Returns whether the `sigevent` at `address` specifies `SIGCONT`. Another thread may change
    /// it after this read; the supervisor then charges the bot for CPU time used between turns.
    pub fn is_sigcont_event(&self, address: u64) -> bool {
        let mut signal = [0; size_of::<i32>()];
        let offset = std::mem::offset_of!(libc::sigevent, sigev_signo) as u64;
        address != 0
            && File::open(format!("/proc/{}/mem", self.thread_id))
                .and_then(|memory| {
                    memory.read_exact_at(&mut signal, address.saturating_add(offset))
                })
                .is_ok_and(|()| i32::from_ne_bytes(signal) == libc::SIGCONT)
    }

    pub fn change_attribute(
        &self,
        target: PathArgument,
        change: AttributeChange,
    ) -> io::Result<()> {
        let file_fd = self.open_target(target)?;
        let fd_path = format_fd_path(&file_fd);
        match change {
            AttributeChange::Mode(mode) => {
                fs::set_permissions(fd_path, fs::Permissions::from_mode(mode & 0o1777))
            }
            AttributeChange::Owner(user, group) => {
                std::os::unix::fs::chown(fd_path, Some(user), Some(group))
            }
            AttributeChange::Times {
                address,
                nanoseconds_per_unit,
            } => self.set_times(&fd_path, address, nanoseconds_per_unit),
            AttributeChange::Length(length) => self.set_length(&fd_path, length),
        }
    }

    pub fn rename_file(&self, from: PathArgument, to: PathArgument, flags: u32) -> io::Result<()> {
        let flags = RenameFlags::from_bits_retain(flags);
        // The remaining flag, `RENAME_WHITEOUT`, creates a device node.
        if !(RenameFlags::NOREPLACE | RenameFlags::EXCHANGE).contains(flags) {
            return Err(Errno::INVAL.into());
        }
        let ((from, old_name), (to, new_name)) = (self.open_parent(from)?, self.open_parent(to)?);
        Ok(rustix::fs::renameat_with(
            from, old_name, to, new_name, flags,
        )?)
    }

    pub fn create_hard_link(&self, from: PathArgument, to: PathArgument) -> io::Result<()> {
        let (file, (to, name)) = (self.open_target(from)?, self.open_parent(to)?);
        Ok(rustix::fs::linkat(
            CWD,
            format_fd_path(&file),
            to,
            name,
            AtFlags::SYMLINK_FOLLOW,
        )?)
    }

    fn set_times(&self, fd_path: &Path, address: u64, nanoseconds_per_unit: i64) -> io::Result<()> {
        let mut times = if address == 0 {
            CURRENT_TIMESTAMPS
        } else {
            read_times(&self.open_memory()?, address, nanoseconds_per_unit)?
        };
        // Setting the mtime back to its initial value could hide a modification.
        if times.last_modification.tv_sec == INITIAL_MTIME.as_secs().cast_signed() {
            times.last_modification.tv_sec += 1;
        }
        Ok(rustix::fs::utimensat(
            CWD,
            fd_path,
            &times,
            AtFlags::empty(),
        )?)
    }

    fn set_length(&self, fd_path: &Path, length: i64) -> io::Result<()> {
        let length = u64::try_from(length).map_err(|_| Errno::INVAL)?;
        // The caller's `RLIMIT_FSIZE` does not apply to the broker.
        let running = *self.state.lock_running_program();
        if running.is_none_or(|running| length > running.limits.file_bytes) {
            return Err(Errno::FBIG.into());
        }
        // `NONBLOCK` prevents a named pipe from blocking the broker.
        let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = rustix::fs::open(fd_path, flags, Mode::empty())?;
        Ok(rustix::fs::ftruncate(file, length)?)
    }

    fn open_memory(&self) -> io::Result<File> {
        let memory = File::open(format!("/proc/{}/mem", self.thread_id));
        if memory.is_err()
            && is_memory_restricted_by_yama()
            && let Some(running) = self.state.lock_running_program().as_mut()
        {
            running.was_memory_unreadable = true;
        }
        memory
    }

    fn open_target(&self, target: PathArgument) -> io::Result<OwnedFd> {
        let (path, follow) = self.resolve_path(target)?;
        let flags = if follow {
            OFlags::empty()
        } else {
            OFlags::NOFOLLOW
        };
        self.open_in_work_directory(&path, flags)
    }

    /// Opens the parent directory of `target`, and returns it with the target's file name.
    fn open_parent(&self, target: PathArgument) -> io::Result<(OwnedFd, PathBuf)> {
        let (path, _) = self.resolve_path(target)?;
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::BUSY)?;
        Ok((
            self.open_in_work_directory(parent, OFlags::DIRECTORY)?,
            name.into(),
        ))
    }

    fn open_in_work_directory(&self, path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
        let file_fd =
            rustix::fs::open(path, flags | OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        if !fs::read_link(format_fd_path(&file_fd))?.starts_with(&self.state.directory) {
            return Err(Errno::PERM.into());
        }
        Ok(file_fd)
    }

    /// Returns the path of `target` as seen from the broker, and whether to follow a final symlink.
    fn resolve_path(&self, target: PathArgument) -> io::Result<(PathBuf, bool)> {
        let proc_directory = PathBuf::from(format!("/proc/{}", self.thread_id));
        let base = match target.base_fd {
            libc::AT_FDCWD => proc_directory.join("cwd"),
            descriptor => proc_directory.join(format!("fd/{descriptor}")),
        };
        let path = if target.path == 0 {
            PathBuf::new()
        } else {
            read_path(&self.open_memory()?, target.path)?
        };
        Ok(match path.strip_prefix("/proc/self") {
            // libc uses `/proc/self` paths to change a file without following a symlink.
            Ok(relative_path) => (proc_directory.join(relative_path), true),
            Err(_) if path.as_os_str().is_empty() => (base, true),
            Err(_) => (base.join(&path), target.follows_symlink),
        })
    }
}

/// Returns the `/proc/self/fd` path that refers to `file_fd`.
pub fn format_fd_path(file_fd: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", file_fd.as_raw_fd()).into()
}

pub fn read_path(memory: &File, address: u64) -> io::Result<PathBuf> {
    let mut bytes = [0; libc::PATH_MAX as usize];
    // The read is truncated at the end of a mapping; a valid string is terminated before that.
    let _length = memory
        .read_at(&mut bytes, address)
        .map_err(|_| Errno::FAULT)?;
    let path = CStr::from_bytes_until_nul(&bytes).map_err(|_| Errno::NAMETOOLONG)?;
    Ok(OsStr::from_bytes(path.to_bytes()).into())
}

fn read_times(memory: &File, address: u64, nanoseconds_per_unit: i64) -> io::Result<Timestamps> {
    let mut fields = [[0; 8]; 4];
    memory
        .read_exact_at(fields.as_flattened_mut(), address)
        .map_err(|_| Errno::FAULT)?;
    let [accessed, accessed_subseconds, modified, modified_subseconds] =
        fields.map(i64::from_ne_bytes);
    let to_timespec = |tv_sec, subseconds: i64| Timespec {
        tv_sec,
        tv_nsec: subseconds.saturating_mul(nanoseconds_per_unit),
    };
    Ok(Timestamps {
        last_access: to_timespec(accessed, accessed_subseconds),
        last_modification: to_timespec(modified, modified_subseconds),
    })
}
