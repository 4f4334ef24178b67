//! Detects changes to a file without reading its contents.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

/// The metadata that changes when a file or directory is modified or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp {
    pub inode: u64,
    pub size_bytes: u64,
    /// The inode change time, as seconds and nanoseconds. Unlike `mtime`, a copy cannot preserve
    /// it.
    ctime: (i64, i64),
}

impl From<&Metadata> for FileStamp {
    fn from(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size_bytes: metadata.len(),
            ctime: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}
