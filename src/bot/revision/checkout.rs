//! Extracts any path of a revision's repository into a temporary directory.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::git::TreeEntryKind;
use super::{Revision, RevisionError};
use crate::files::BotFiles;
use crate::process::TemporaryDirectory;

/// A temporary directory of files extracted from `revision`, which is removed on drop. Its methods
/// take canonical work tree paths.
pub struct Checkout {
    pub revision: Revision,
    directory: TemporaryDirectory,
    excluded_paths: Vec<PathBuf>,
    extraction_count: AtomicUsize,
}

impl Checkout {
    pub fn new(
        revision: Revision,
        directory: TemporaryDirectory,
        excluded_paths: Vec<PathBuf>,
    ) -> Self {
        Self {
            revision,
            directory,
            excluded_paths,
            extraction_count: AtomicUsize::new(0),
        }
    }

    pub fn is_in_repository(&self, path: &Path) -> bool {
        path.starts_with(self.revision.get_work_tree())
    }

    /// Returns the [`Revision`] for `path` in the same git tree, or `None` if that tree has no
    /// regular file or directory there.
    pub fn find_path(&self, path: &Path) -> Result<Option<Revision>, RevisionError> {
        let revision = &self.revision;
        let Ok(relative_path) = path.strip_prefix(revision.get_work_tree()) else {
            return Ok(None);
        };
        let kind = revision
            .repository
            .get_entry_kind(&revision.tree, relative_path)?;
        let kind =
            kind.filter(|kind| !matches!(kind, TreeEntryKind::Symlink | TreeEntryKind::Submodule));
        Ok(kind.map(|kind| Revision {
            is_directory: kind == TreeEntryKind::Directory,
            relative_path: relative_path.to_owned(),
            canonical_path: path.to_owned(),
            ..revision.clone()
        }))
    }

    /// Extracts `revision` into a new subdirectory, and returns the path of the copy.
    pub fn extract_revision(&self, revision: &Revision) -> Result<PathBuf, RevisionError> {
        revision.extract_into(&self.create_directory()?, &self.excluded_paths)
    }

    /// Extracts `path` and returns the path of the copy, or `None` if the revision lacks `path`.
    pub fn extract_path(&self, path: &Path) -> Result<Option<PathBuf>, RevisionError> {
        let revision = self.find_path(path)?;
        revision
            .map(|revision| self.extract_revision(&revision))
            .transpose()
    }

    /// Copies the untracked files in the work tree's `directory` into `extracted_directory`.
    pub fn copy_untracked_files(
        &self,
        directory: &Path,
        extracted_directory: &Path,
    ) -> Result<(), RevisionError> {
        let tracked_paths = self.revision.list_tracked_paths()?;
        let mut files = BotFiles::default();
        files.add_path(directory, Path::new(""), &self.excluded_paths)?;
        files.retain_files(|name| {
            // A committed symlink must not redirect a write.
            let mut parents = name
                .ancestors()
                .skip(1)
                .map(|parent| extracted_directory.join(parent));
            let is_blocked = parents.any(|parent| parent.is_symlink() || parent.is_file());
            !is_blocked && !tracked_paths.contains(&directory.join(name))
        });
        files.copy_to(extracted_directory)?;
        Ok(())
    }

    pub(super) fn create_directory(&self) -> Result<PathBuf, RevisionError> {
        let index = self.extraction_count.fetch_add(1, Ordering::Relaxed);
        let directory = self.directory.0.join(index.to_string());
        fs::create_dir_all(&directory)?;
        Ok(directory)
    }
}
