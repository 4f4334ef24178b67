//! Finds the current path of an open file, which may have been renamed or unlinked.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// When an open file is unlinked, NFS and FUSE rename it with one of these prefixes, and delete it
/// on close.
const UNLINKED_PREFIXES: [&str; 2] = [".nfs", ".fuse_hidden"];

/// Returns whether `path` resolves to the inode of `file`.
pub fn is_at_path(file: &File, path: &Path) -> bool {
    match (file.metadata(), path.metadata()) {
        (Ok(file_metadata), Ok(path_metadata)) => {
            (file_metadata.dev(), file_metadata.ino()) == (path_metadata.dev(), path_metadata.ino())
        }
        _ => false,
    }
}

/// Returns the current path of `file`, or `None` if it has been unlinked.
pub fn find_current_path(file: &File) -> Option<PathBuf> {
    let path = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).ok()?;
    let name = path.file_name()?.to_string_lossy();
    let is_unlinked = UNLINKED_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix));
    (!is_unlinked && is_at_path(file, &path)).then_some(path)
}
