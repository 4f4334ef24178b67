//! A subdirectory of a judge's work directory, where the arena writes one test case and reads the
//! verdict.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags, ResolveFlags};

const OWNER_ONLY_MODE: Mode = Mode::RWXU;

/// The directory of one test case. The judge can modify its contents, so the arena never follows
/// symlinks in it.
pub struct CaseDirectory(OwnedFd);

impl CaseDirectory {
    pub fn create(path: &Path) -> io::Result<Self> {
        rustix::fs::mkdir(path, OWNER_ONLY_MODE)?;
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::open(path, flags, Mode::empty())?))
    }

    pub fn create_subdirectory(&self, name: &str) -> io::Result<()> {
        Ok(rustix::fs::mkdirat(&self.0, name, OWNER_ONLY_MODE)?)
    }

    pub fn write_file(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC;
        File::from(self.open_entry(name, flags)?).write_all(bytes)
    }

    /// Returns the first `max_bytes` of the file `name`, or `None` if the file does not exist.
    pub fn read_file(&self, name: &str, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
        let file = match self.open_entry(name, OFlags::RDONLY) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => File::from(file?),
        };
        let mut bytes = Vec::new();
        file.take(max_bytes).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    pub(super) fn create_symlink(&self, name: &str, target: &Path) -> io::Result<()> {
        Ok(rustix::fs::symlinkat(target, &self.0, name)?)
    }

    /// Creates the FIFO `name`, and returns the arena's descriptor for it, opened with `access`.
    pub(super) fn create_fifo(&self, name: &str, access: OFlags) -> io::Result<OwnedFd> {
        rustix::fs::mkfifoat(&self.0, name, OWNER_ONLY_MODE)?;
        self.open_entry(name, access)
    }

    fn open_entry(&self, name: &str, flags: OFlags) -> io::Result<OwnedFd> {
        let mode = if flags.contains(OFlags::CREATE) {
            Mode::RUSR | Mode::WUSR
        } else {
            Mode::empty()
        };
        let flags = flags | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let resolve_flags = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        Ok(rustix::fs::openat2(
            &self.0,
            name,
            flags,
            mode,
            resolve_flags,
        )?)
    }
}
