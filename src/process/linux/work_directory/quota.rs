//! Enforces the limits on a directory's file count, total size and depth.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};

use crate::model::LimitViolation;
use crate::process::TreeLimits;

/// Checks the tree at `root` against `limits`, starting from `byte_count` bytes. A running program
/// may be modifying the tree, or may have made it unreadable.
pub fn check_quota(
    root: &Path,
    limits: &TreeLimits,
    byte_count: u64,
) -> Result<(), LimitViolation> {
    let mut quota = DiskQuota {
        limits,
        file_count: 0,
        byte_count,
    };
    quota.scan_tree(root, 0)?;
    quota.check_byte_limit()
}

/// Running totals of files and bytes, checked against `limits`.
pub struct DiskQuota<'a> {
    pub limits: &'a TreeLimits,
    pub file_count: u64,
    pub byte_count: u64,
}

impl DiskQuota<'_> {
    pub fn scan_tree(&mut self, root: &Path, depth: usize) -> Result<(), LimitViolation> {
        let mut pending = vec![(root.to_owned(), depth)];
        while let Some((directory, depth)) = pending.pop() {
            if depth > self.limits.depth {
                return Err(LimitViolation::DirectoryDepth { limit: depth - 1 });
            }
            let Some(mode) = fs::symlink_metadata(&directory)
                .ok()
                .filter(|metadata| metadata.is_dir())
                .map(|metadata| metadata.mode())
            else {
                continue;
            };
            if mode & 0o500 != 0o500 {
                make_readable(&directory, mode);
            }
            for entry in fs::read_dir(&directory).into_iter().flatten().flatten() {
                let metadata = entry.metadata().ok();
                self.count_entry(metadata.as_ref())?;
                if !metadata.is_some_and(|metadata| metadata.is_dir()) {
                    continue;
                }
                // A path longer than about 4,000 bytes cannot be opened, so deeper entries would
                // not be counted.
                if directory.as_os_str().len() > 3000 {
                    return Err(LimitViolation::DirectoryDepth { limit: depth });
                }
                pending.push((entry.path(), depth + 1));
            }
        }
        Ok(())
    }

    /// Counts the entry at `path`, if it exists. An inaccessible entry is a violation, because its
    /// size is unknown.
    pub fn count_path(&mut self, path: &Path) -> Result<Option<Metadata>, LimitViolation> {
        match fs::symlink_metadata(path) {
            Ok(metadata) => self.count_entry(Some(&metadata)).map(|()| Some(metadata)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(_) => Err(LimitViolation::FileCount),
        }
    }

    fn count_entry(&mut self, metadata: Option<&Metadata>) -> Result<(), LimitViolation> {
        if let Some(file) = metadata.filter(|metadata| !metadata.is_dir() && !metadata.is_symlink())
        {
            self.byte_count = self.byte_count.saturating_add(file.len());
        }
        self.file_count += 1;
        if self.file_count > self.limits.files {
            return Err(LimitViolation::FileCount);
        }
        Ok(())
    }

    pub fn check_byte_limit(&self) -> Result<(), LimitViolation> {
        if self.byte_count > self.limits.file_bytes {
            return Err(LimitViolation::FileBytes);
        }
        Ok(())
    }
}

/// Restores read and search permission on `directory`, unless the bot has replaced a path component
/// with a symlink.
fn make_readable(directory: &Path, mode: u32) {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    if let Ok(directory_fd) = rustix::fs::openat2(
        CWD,
        directory,
        flags,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    ) {
        let _ = fs::set_permissions(
            format!("/proc/self/fd/{}", directory_fd.as_raw_fd()),
            Permissions::from_mode(mode | 0o500),
        );
    }
}
