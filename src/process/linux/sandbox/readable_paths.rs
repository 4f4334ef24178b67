//! Transfers a program's readable paths to its broker, which cannot query a Landlock ruleset.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::MemfdFlags;

/// The canonical paths of the files and directory trees that a program may read.
#[derive(Default)]
pub struct ReadablePaths(HashSet<PathBuf>);

impl ReadablePaths {
    /// Writes `paths` to a memory file, since the list can exceed the maximum size of a message.
    pub(super) fn write_to_memfd<'a>(paths: impl Iterator<Item = &'a Path>) -> io::Result<OwnedFd> {
        let paths: Vec<_> = paths.map(|path| path.as_os_str().as_bytes()).collect();
        let mut file = File::from(rustix::fs::memfd_create("paths", MemfdFlags::CLOEXEC)?);
        file.write_all(&paths.join(&0))?;
        file.rewind()?;
        Ok(file.into())
    }

    pub fn read_from_memfd(memfd: OwnedFd) -> io::Result<Self> {
        let mut bytes = Vec::new();
        File::from(memfd).read_to_end(&mut bytes)?;
        let paths = bytes.split(|&byte| byte == 0).map(OsStr::from_bytes);
        Ok(Self(paths.map(PathBuf::from).collect()))
    }

    /// Returns whether the canonical `path` is a readable path or a descendant of one.
    pub fn contains(&self, path: &Path) -> bool {
        path.is_absolute() && path.ancestors().any(|ancestor| self.0.contains(ancestor))
    }
}
