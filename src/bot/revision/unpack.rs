//! Extracts the files of a revision into a temporary directory.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::git::{BlobReader, TreeEntry, TreeEntryKind};
use super::{Revision, RevisionError};
use crate::files::{MAX_FILE_COUNT, MAX_TOTAL_BYTES};
use crate::process::interrupt;

const LFS_POINTER_PREFIX: &[u8] = b"version https://git-lfs.github.com/spec/";
/// The maximum length of a symlink target that the kernel accepts.
const MAX_SYMLINK_TARGET_BYTES: u64 = 4095;

impl Revision {
    /// Extracts the revision into the empty `output_directory`, and returns the bot's path there.
    /// `excluded` lists the canonical work tree paths to skip.
    pub fn extract_into(
        &self,
        output_directory: &Path,
        excluded: &[PathBuf],
    ) -> Result<PathBuf, RevisionError> {
        let entries = self.repository.list_tree_recursively(
            &self.tree,
            &self.relative_path,
            MAX_FILE_COUNT + 1,
        )?;
        let sizes = entries.iter().filter_map(|entry| entry.size_bytes);
        if entries.len() > MAX_FILE_COUNT || sizes.fold(0, u64::saturating_add) > MAX_TOTAL_BYTES {
            return Err(RevisionError::TooLarge);
        }
        let excluded: Vec<&Path> = excluded
            .iter()
            .filter_map(|path| path.strip_prefix(&self.canonical_path).ok())
            .filter(|path| !path.as_os_str().is_empty())
            .collect();
        let bot_path = output_directory.join(self.get_file_name());
        let mut destinations = Vec::new();
        for entry in &entries {
            let relative_path = self.validate_entry_path(entry)?;
            if !excluded.iter().any(|path| relative_path.starts_with(path)) {
                destinations.push((
                    bot_path.iter().chain(relative_path).collect::<PathBuf>(),
                    entry,
                ));
            }
        }

        // All directories are created before any symlink, and no file is overwritten, so no write
        // can traverse a symlink.
        if self.is_directory {
            fs::create_dir(&bot_path)?;
        }
        for (path, entry) in &destinations {
            match entry.kind {
                TreeEntryKind::Directory => fs::create_dir_all(path)?,
                _ => fs::create_dir_all(path.parent().unwrap_or(output_directory))?,
            }
        }
        let mut blob_reader = self.repository.open_blob_reader()?;
        for (path, entry) in &destinations {
            interrupt::check_interrupt()?;
            match entry.kind {
                TreeEntryKind::Directory => {}
                TreeEntryKind::Submodule => {
                    return Err(RevisionError::Submodule(entry.path.clone()));
                }
                TreeEntryKind::Symlink => write_symlink(path, entry, &mut blob_reader)?,
                TreeEntryKind::File | TreeEntryKind::Executable => {
                    write_file(path, entry, &mut blob_reader)?
                }
            }
        }
        Ok(bot_path)
    }

    /// Returns the path of `entry` relative to the bot. It is validated because git can read
    /// malformed trees that it would never create.
    fn validate_entry_path<'a>(&self, entry: &'a TreeEntry) -> Result<&'a Path, RevisionError> {
        let relative_path = entry.path.strip_prefix(&self.relative_path).ok();
        // The bot's root path is dereferenced later, so it must not be a symlink.
        let is_valid = |relative_path: &&Path| {
            entry.kind != TreeEntryKind::Symlink || !relative_path.as_os_str().is_empty()
        };
        let relative_path = relative_path
            .filter(is_valid)
            .filter(|_| entry.has_valid_path());
        relative_path.ok_or_else(|| RevisionError::InvalidEntry(entry.path.clone()))
    }
}

fn write_symlink(
    path: &Path,
    entry: &TreeEntry,
    blob_reader: &mut BlobReader,
) -> Result<(), RevisionError> {
    if entry.size_bytes > Some(MAX_SYMLINK_TARGET_BYTES) {
        return Err(RevisionError::InvalidEntry(entry.path.clone()));
    }
    let mut target = Vec::new();
    blob_reader.copy_blob(entry, &mut target)?;
    Ok(symlink(OsStr::from_bytes(&target), path)?)
}

pub(super) fn write_file(
    path: &Path,
    entry: &TreeEntry,
    blob_reader: &mut BlobReader,
) -> Result<(), RevisionError> {
    let mut file = File::create_new(path)?;
    blob_reader.copy_blob(entry, &mut file)?;
    let mode = if entry.kind == TreeEntryKind::Executable {
        0o700
    } else {
        0o600
    };
    file.set_permissions(Permissions::from_mode(mode))?;
    let mut head = Vec::new();
    File::open(path)?
        .take(LFS_POINTER_PREFIX.len() as u64)
        .read_to_end(&mut head)?;
    if head == LFS_POINTER_PREFIX {
        return Err(RevisionError::Lfs(entry.path.clone()));
    }
    Ok(())
}
