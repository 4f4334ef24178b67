//! The temporary directory that contains every run's work directory.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::interrupt;
use super::work_directory::get_initial_file_times;
use crate::process::{HostError, HostFailure, discard_tree, is_out_of_space};

/// The root of the work directories. It is locked while its arena process runs, so an unlocked one
/// from this host is stale.
pub struct ScratchDirectory {
    path: PathBuf,
    /// A file with the same timestamps as the files in a work directory, so that an age-based temp
    /// cleaner deletes it too.
    sentinel_path: PathBuf,
    _lock: File,
}

impl ScratchDirectory {
    pub fn create(parent: &Path) -> io::Result<Self> {
        let parent = parent.canonicalize()?;
        remove_stale_directories(&parent);
        loop {
            let permissions = Permissions::from_mode(0o700);
            let path = tempfile::Builder::new()
                .prefix(&build_name_prefix())
                .permissions(permissions)
                .tempdir_in(&parent)?
                .keep();
            // Another arena process may remove the directory as stale before it is locked.
            match File::open(&path) {
                Ok(lock) if lock.lock().is_err() || path.exists() => {
                    let sentinel_path = path.join("witness");
                    let scratch = Self {
                        path,
                        sentinel_path,
                        _lock: lock,
                    };
                    File::create(&scratch.sentinel_path)?.set_times(get_initial_file_times())?;
                    return Ok(scratch);
                }
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn check_exists(&self) -> Result<(), HostFailure> {
        if self.sentinel_path.exists() {
            Ok(())
        } else {
            Err(HostFailure::ScratchDeleted(self.path.clone()))
        }
    }

    /// Writes an 8 KiB temporary file. This also detects an exhausted quota, which `statvfs` does
    /// not report.
    pub(super) fn write_probe_file(&self) -> io::Result<File> {
        let mut file = tempfile::tempfile_in(&self.path)?;
        file.write_all(&[1; 8192])?;
        Ok(file)
    }

    /// Converts `error` from an operation in this directory into a [`HostFailure`], or adds the path
    /// to its message.
    pub(super) fn classify_error(&self, error: io::Error) -> HostError {
        if is_out_of_space(&error) {
            HostFailure::ScratchFull(self.path.clone()).into()
        } else if error.kind() == io::ErrorKind::NotFound {
            HostFailure::ScratchDeleted(self.path.clone()).into()
        } else {
            let displayed_path = self.path.display();
            io::Error::other(format!(
                "cannot work in {displayed_path}: {error}; set TMPDIR to another place"
            ))
            .into()
        }
    }

    /// Returns an unused path in this directory. The name is random, because a bot can `stat` any
    /// path that it can guess.
    pub fn generate_unique_path(&self) -> PathBuf {
        self.path.join(generate_random_name())
    }
}

/// Returns an unguessable file name of 128 bits from a cryptographic generator.
pub fn generate_random_name() -> String {
    format!("{:032x}", rand::random::<u128>())
}

impl Drop for ScratchDirectory {
    fn drop(&mut self) {
        discard_tree(&self.path);
    }
}

/// Returns the directory name prefix. It includes a hostname hash, because NFS does not share
/// directory locks between hosts.
fn build_name_prefix() -> String {
    let hostname_hash = xxhash_rust::xxh3::xxh3_64(rustix::system::uname().nodename().to_bytes());
    format!("bot-arena-run-{:08x}-", hostname_hash as u32)
}

fn remove_stale_directories(parent: &Path) {
    let prefix = build_name_prefix();
    let uid = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(prefix.as_bytes())
            && entry
                .metadata()
                .is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == uid)
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            discard_tree(&entry.path());
        }
    }
}

pub fn remove_tree(root: &Path) -> io::Result<()> {
    match fs::symlink_metadata(root) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        _ => clear_directory(root).and_then(|()| fs::remove_dir(root)),
    }
}

/// Removes the contents of `root`, regardless of their permissions and depth. Subdirectories are
/// first moved into `root`, which bounds the path length and the number of open descriptors.
pub(super) fn clear_directory(root: &Path) -> io::Result<()> {
    let grant_owner_access =
        |directory: &Path| fs::set_permissions(directory, Permissions::from_mode(0o700));
    let list_entries = |directory: &Path| fs::read_dir(directory)?.collect::<io::Result<Vec<_>>>();
    let metadata = fs::symlink_metadata(root)?;
    if !metadata.is_dir() {
        // An unsandboxed bot has replaced the directory with another file type.
        return fs::remove_file(root).and_then(|()| fs::create_dir(root));
    }
    if metadata.mode() & 0o700 != 0o700 {
        grant_owner_access(root)?;
    }
    let mut pending_directories = vec![root.to_owned()];
    while let Some(directory) = pending_directories.pop() {
        for entry in list_entries(&directory)? {
            interrupt::check_cleanup_timeout()?;
            if entry.file_type()?.is_dir() {
                let moved_path = root.join(generate_random_name());
                grant_owner_access(&entry.path())?;
                fs::rename(entry.path(), &moved_path)?;
                pending_directories.push(moved_path);
            } else {
                fs::remove_file(entry.path())?;
            }
        }
        if directory != root {
            fs::remove_dir(directory)?;
        }
    }
    Ok(())
}
