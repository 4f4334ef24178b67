//! Performs `stat` calls on behalf of a program, and redacts the metadata of files that it may not
//! read. Landlock does not restrict these calls, and an answer file's size can reveal its content.
//!
//! The broker reads the path once, opens it, and takes both the metadata and the canonical path
//! from that descriptor. The result therefore does not depend on how the path is spelled, or on
//! changes by another thread.

use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, Stat, Statx, StatxFlags};
use rustix::io::Errno;

use super::files::{BrokerCaller, format_fd_path, read_path};
use crate::process::linux::sandbox::{MetadataFormat, MetadataQuery};

/// Replaces the real block size, which depends on the file's size on ZFS.
const REDACTED_BLOCK_SIZE: u16 = 4096;
const PATH_FLAGS: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

// The structs are copied to the caller, so their sizes must equal the kernel's.
const _: () = assert!(size_of::<Stat>() == size_of::<libc::stat>() && size_of::<Statx>() == 256);

impl BrokerCaller<'_> {
    /// Writes the result of `query` to the caller's buffer. `check_pending` must fail if the caller
    /// no longer waits for the response, since its thread id or its buffer may then be reused.
    pub fn write_metadata(
        &self,
        query: MetadataQuery,
        check_pending: impl Fn() -> io::Result<()>,
    ) -> io::Result<()> {
        let memory = self.open_writable_memory()?;
        let allows_empty_path = query.flags & libc::AT_EMPTY_PATH != 0;
        let path = match query.path {
            0 if allows_empty_path => PathBuf::new(),
            address => read_path(&memory, address)?,
        };
        if path.as_os_str().is_empty() && !allows_empty_path {
            return Err(Errno::NOENT.into());
        }
        let follows_symlink = query.flags & libc::AT_SYMLINK_NOFOLLOW == 0;
        let file_fd = self.open_queried_file(query.base_fd, &path, follows_symlink)?;
        let write_result = |bytes: &[u8]| {
            check_pending()?;
            let result = memory.write_all_at(bytes, query.buffer);
            Ok(result.map_err(|_| Errno::FAULT)?)
        };
        match query.format {
            MetadataFormat::Stat => {
                let mut stat = rustix::fs::fstat(&file_fd)?;
                if self.is_metadata_private(&file_fd, stat.st_mode) {
                    redact_stat(&mut stat);
                }
                // SAFETY: `Stat` has the kernel's layout, in which all padding is integer fields.
                write_result(unsafe { as_bytes(&stat) })
            }
            MetadataFormat::Statx { mask } => {
                let mask = StatxFlags::from_bits_retain(mask) | StatxFlags::TYPE;
                let mut statx = rustix::fs::statx(&file_fd, c"", AtFlags::EMPTY_PATH, mask)?;
                if self.is_metadata_private(&file_fd, statx.stx_mode.into()) {
                    redact_statx(&mut statx);
                }
                // SAFETY: `Statx` has the kernel's layout, in which all padding is integer fields.
                write_result(unsafe { as_bytes(&statx) })
            }
        }
    }

    /// Adds `SA_RESTART` to the kernel `sigaction` struct at address `action`. `dash` handles
    /// `SIGCHLD` without it, so a background job's exit would fail a brokered `stat` with `EINTR`.
    pub fn add_restart_flag(
        &self,
        action: u64,
        check_pending: impl Fn() -> io::Result<()>,
    ) -> io::Result<()> {
        // `sa_flags` follows the handler's address.
        let flags_address = action.saturating_add(size_of::<usize>() as u64);
        let memory = self.open_writable_memory()?;
        let mut flags = [0; size_of::<u64>()];
        memory.read_exact_at(&mut flags, flags_address)?;
        let flags = u64::from_ne_bytes(flags) | libc::SA_RESTART as u64;
        check_pending()?;
        memory.write_all_at(&flags.to_ne_bytes(), flags_address)
    }

    fn open_writable_memory(&self) -> io::Result<fs::File> {
        let path = format!("/proc/{}/mem", self.thread_id);
        fs::File::options().read(true).write(true).open(path)
    }

    /// Opens `path`, relative to the caller's `base_fd`, with `O_PATH`. Follows only the caller's
    /// own magic links in `/proc`: Landlock denies it those of other processes, but not the broker.
    fn open_queried_file(
        &self,
        base_fd: i32,
        path: &Path,
        follows_symlink: bool,
    ) -> Result<OwnedFd, Errno> {
        let flags = if follows_symlink {
            PATH_FLAGS
        } else {
            PATH_FLAGS | OFlags::NOFOLLOW
        };
        let open_link = |link: &str, flags| {
            let link_path = format!("/proc/{}/{link}", self.thread_id);
            rustix::fs::open(link_path, flags, Mode::empty())
        };
        let resolve_flags = ResolveFlags::NO_MAGICLINKS;
        let (base, path) = match self.split_magic_link(path, follows_symlink) {
            Some((link, suffix)) if suffix.as_os_str().is_empty() => {
                return open_link(&link, flags);
            }
            Some((link, suffix)) => (open_link(&link, PATH_FLAGS)?, suffix),
            None if path.is_absolute() => {
                return rustix::fs::openat2(CWD, path, flags, Mode::empty(), resolve_flags);
            }
            None if base_fd == libc::AT_FDCWD => (open_link("cwd", PATH_FLAGS)?, path),
            None => match open_link(&format!("fd/{base_fd}"), PATH_FLAGS) {
                Err(Errno::NOENT) => return Err(Errno::BADF),
                base => (base?, path),
            },
        };
        if path.as_os_str().is_empty() {
            return Ok(base);
        }
        rustix::fs::openat2(base, path, flags, Mode::empty(), resolve_flags)
    }

    /// If `path` starts with one of the caller's magic links, returns the link's name in the
    /// caller's `/proc` directory, and the remaining components.
    fn split_magic_link<'a>(
        &self,
        path: &'a Path,
        follows_symlink: bool,
    ) -> Option<(String, &'a Path)> {
        let stream_fd = ["/dev/stdin", "/dev/stdout", "/dev/stderr"]
            .iter()
            .position(|stream| follows_symlink && path == Path::new(stream));
        if let Some(stream_fd) = stream_fd {
            return Some((format!("fd/{stream_fd}"), Path::new("")));
        }
        let proc_directory = format!("/proc/{}", self.thread_id);
        let prefixes = ["/proc/self", "/proc/thread-self", &proc_directory];
        let mut components = prefixes
            .iter()
            .chain(path.starts_with("/dev/fd").then_some(&"/dev"))
            .find_map(|prefix| path.strip_prefix(prefix).ok())?
            .iter();
        let link = match components.next()?.to_str()? {
            "fd" => format!("fd/{}", components.next()?.to_str()?.parse::<u32>().ok()?),
            name @ ("cwd" | "exe" | "root") => name.to_owned(),
            _ => return None,
        };
        Some((link, components.as_path()))
    }

    /// Returns whether `file_fd`, whose `st_mode` is `mode`, is a regular file, a directory or a
    /// symlink outside the paths that the caller may read.
    fn is_metadata_private(&self, file_fd: &OwnedFd, mode: u32) -> bool {
        let is_readable = |path: PathBuf| {
            path.starts_with(&self.state.directory)
                || path.as_os_str().as_bytes().starts_with(b"/memfd:")
                || self.state.lock_readable_paths().contains(&path)
        };
        matches!(
            FileType::from_raw_mode(mode),
            FileType::RegularFile | FileType::Directory | FileType::Symlink
        ) && !fs::read_link(format_fd_path(file_fd)).is_ok_and(is_readable)
    }
}

/// Clears the size and the timestamps. For a regular file, also clears the inode number and the
/// link count, which would identify equal answers that are hard links to one file.
fn redact_stat(stat: &mut Stat) {
    (stat.st_size, stat.st_blocks) = (0, 0);
    stat.st_blksize = REDACTED_BLOCK_SIZE.into();
    (stat.st_atime, stat.st_mtime, stat.st_ctime) = (0, 0, 0);
    (stat.st_atime_nsec, stat.st_mtime_nsec, stat.st_ctime_nsec) = (0, 0, 0);
    if FileType::from_raw_mode(stat.st_mode).is_file() {
        (stat.st_ino, stat.st_nlink) = (0, 1);
    }
}

/// Like [`redact_stat`], for the result of `statx`.
fn redact_statx(statx: &mut Statx) {
    (statx.stx_size, statx.stx_blocks) = (0, 0);
    statx.stx_blksize = REDACTED_BLOCK_SIZE.into();
    for timestamp in [
        &mut statx.stx_atime,
        &mut statx.stx_btime,
        &mut statx.stx_ctime,
        &mut statx.stx_mtime,
    ] {
        (timestamp.tv_sec, timestamp.tv_nsec) = (0, 0);
    }
    if FileType::from_raw_mode(statx.stx_mode.into()).is_file() {
        (statx.stx_ino, statx.stx_nlink) = (0, 1);
    }
}

/// Returns the memory representation of `value`.
///
/// # Safety
///
/// `T` must have no uninitialized padding.
unsafe fn as_bytes<T>(value: &T) -> &[u8] {
    // SAFETY: the slice covers exactly `value`, whose bytes are all initialized.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>()) }
}
