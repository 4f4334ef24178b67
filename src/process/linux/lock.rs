//! An advisory lock that allows one writer per database file.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

/// Takes the database's writer lock until `file` is closed. Returns false if another writer holds
/// the lock.
///
/// The lock covers one byte far from the range that SQLite locks. `flock` is unsuitable: on NFS it
/// becomes a whole-file lock, which would block SQLite.
pub fn lock_for_writing(file: &File) -> io::Result<bool> {
    let lock_range = libc::flock {
        l_type: libc::F_WRLCK as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: 1 << 29,
        l_len: 1,
        l_pid: 0,
    };
    // SAFETY: `F_OFD_SETLK` only reads the `flock` struct.
    if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &raw const lock_range) } == 0 {
        return Ok(true);
    }
    let error = io::Error::last_os_error();
    if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) {
        Ok(false)
    } else {
        Err(error)
    }
}
