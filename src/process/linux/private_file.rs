//! Permissions of output files that other local users must not read.

use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

const OWNER_READ_WRITE: u32 = 0o600;
const OTHER_READ: u32 = 0o004;

/// Returns options that create a file with mode 0600.
pub fn get_open_options() -> OpenOptions {
    let mut options = File::options();
    options.write(true).mode(OWNER_READ_WRITE);
    options
}

/// Returns whether `file` is a world-readable regular file. The mode of a device or pipe does not
/// apply to the data written to it.
pub fn is_world_readable(file: &File) -> io::Result<bool> {
    let metadata = file.metadata()?;
    Ok(metadata.is_file() && metadata.permissions().mode() & OTHER_READ != 0)
}

/// Sets a world-readable file to mode 0600, and returns whether it was world-readable. A file that
/// is shared only with its group keeps its mode.
pub fn restrict_access(file: &File) -> io::Result<bool> {
    let was_world_readable = is_world_readable(file)?;
    if was_world_readable {
        match file.set_permissions(Permissions::from_mode(OWNER_READ_WRITE)) {
            // The file has another owner, or its file system has no per-file modes, as with FAT.
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported
                ) => {}
            result => result?,
        }
    }
    Ok(was_world_readable)
}

/// Like [`std::fs::write`], but the file is not world-readable when `content` is written.
pub fn write_file(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let mut file = get_open_options().create(true).truncate(true).open(path)?;
    restrict_access(&file)?;
    file.write_all(content.as_ref())
}
