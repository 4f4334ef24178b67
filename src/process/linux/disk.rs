//! Queries a file system's free space and mount flags.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{FallocateFlags, StatVfsMountFlags};

/// Free space below which even a small write may fail.
pub const MIN_FREE_BYTES: u64 = 64 << 10;
const MIN_FREE_INODES: u64 = 16;

/// Returns the free bytes on the file system of `path`, or 0 if fewer than `MIN_FREE_INODES` inodes
/// are free.
pub fn read_free_bytes(path: &Path) -> io::Result<u64> {
    let stats = rustix::fs::statvfs(path)?;
    // A total of 0 means that the file system has no limit.
    if stats.f_files > 0 && stats.f_favail < MIN_FREE_INODES {
        return Ok(0);
    }
    Ok(if stats.f_blocks == 0 {
        u64::MAX
    } else {
        stats.f_bavail.saturating_mul(stats.f_frsize)
    })
}

/// Reserves `length` bytes for `file`. Unlike [`read_free_bytes`], this is subject to the user's
/// quota.
pub fn allocate_bytes(file: &File, length: u64) -> io::Result<()> {
    Ok(rustix::fs::fallocate(
        file,
        FallocateFlags::empty(),
        0,
        length.max(1),
    )?)
}

/// Returns false if `path` is on a `noexec` mount.
pub fn is_exec_allowed(path: &Path) -> io::Result<bool> {
    Ok(!rustix::fs::statvfs(path)?
        .f_flag
        .contains(StatVfsMountFlags::NOEXEC))
}
