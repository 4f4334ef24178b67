//! Reads the name of the main class, which a JVM build writes to `$OUT/main`.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::build::{PrepareError, UnplayableReason};
use crate::process::open_untrusted_file;

/// The token that represents the main class in a language's `run` command. The arena expands it,
/// because Java 8 does not support argument files.
pub const PLACEHOLDER: &str = "@{out}/main";
/// The maximum length of a class name. The name is also a file path, so it cannot exceed
/// `PATH_MAX`.
const MAX_NAME_BYTES: u64 = 4096;

/// Reads and validates the class name in `output_directory`. The file is untrusted, because the
/// build processed a submitter's files.
pub fn read_main_class(output_directory: &Path) -> Result<OsString, PrepareError> {
    read_class_name(&output_directory.join("main"))
        .map_err(|error| PrepareError::from_file_error(UnplayableReason::NoMainClass, error))
}

fn read_class_name(path: &Path) -> io::Result<OsString> {
    let file = open_untrusted_file(path)?;
    let mut text = Vec::new();
    file.take(MAX_NAME_BYTES + 1).read_to_end(&mut text)?;
    let name = text.trim_ascii();
    if text.len() as u64 > MAX_NAME_BYTES
        || name.is_empty()
        || name.iter().any(u8::is_ascii_control)
    {
        return Err(io::Error::other("it is not one short line"));
    }
    Ok(OsStr::from_bytes(name).into())
}
