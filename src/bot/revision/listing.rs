//! Lists the files that a revision has in some directories, including those of its submodules.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::git::{Repository, TreeEntry, TreeEntryKind};
use super::unpack::write_file;
use super::{Checkout, Revision, RevisionError};
use crate::files::{MAX_FILE_COUNT, MAX_TOTAL_BYTES};
use crate::process::interrupt;

/// Higher than a bot's file limit, because the whole repository is listed and most entries are not
/// extracted.
const MAX_TREE_ENTRIES: usize = 10 * MAX_FILE_COUNT;

/// The regular files of a revision and its submodules. All paths are absolute work tree paths.
#[derive(Default)]
pub struct RevisionListing {
    /// Each repository with its regular files.
    repositories: Vec<(Repository, Vec<(PathBuf, TreeEntry)>)>,
    /// The paths in the current git index of each repository. Any other file is untracked.
    pub tracked_paths: HashSet<PathBuf>,
}

impl Revision {
    pub fn get_work_tree(&self) -> &Path {
        let depth = self.relative_path.components().count();
        self.canonical_path
            .ancestors()
            .nth(depth)
            .unwrap_or(Path::new("/"))
    }

    pub(super) fn list_tracked_paths(&self) -> Result<HashSet<PathBuf>, RevisionError> {
        let work_tree = self.get_work_tree();
        let names = Repository::discover_from_directory(work_tree)?
            .0
            .list_index()?;
        Ok(names.iter().map(|name| work_tree.join(name)).collect())
    }

    /// Lists the revision's files in each repository or submodule whose work tree contains, or is
    /// inside, one of `directories`.
    pub fn list_files(&self, directories: &[PathBuf]) -> Result<RevisionListing, RevisionError> {
        let is_relevant = |path: &Path| {
            let mut directories = directories.iter();
            directories.any(|directory| directory.starts_with(path) || path.starts_with(directory))
        };
        let mut listing = RevisionListing::default();
        let mut pending = vec![(self.get_work_tree().to_owned(), self.tree.clone())];
        while let Some((work_tree, object_id)) = pending.pop() {
            // A submodule that is not checked out has no objects to read.
            if !is_relevant(&work_tree)
                || work_tree.canonicalize().ok().as_ref() != Some(&work_tree)
            {
                continue;
            }
            let (repository, prefix) = match Repository::discover_from_directory(&work_tree) {
                Err(RevisionError::NoRepository { .. }) if work_tree != self.get_work_tree() => {
                    continue;
                }
                result => result?,
            };
            if !prefix.as_os_str().is_empty() {
                continue;
            }
            let Some(tree) = repository.resolve_tree_hash(&object_id)? else {
                return Err(RevisionError::MissingSubmoduleCommit {
                    path: work_tree,
                    commit: object_id,
                });
            };
            let entries =
                repository.list_tree_recursively(&tree, Path::new(""), MAX_TREE_ENTRIES + 1)?;
            if entries.len() > MAX_TREE_ENTRIES {
                return Err(RevisionError::TooLarge);
            }
            let mut files = Vec::new();
            for entry in entries.into_iter().filter(TreeEntry::has_valid_path) {
                let path = work_tree.join(&entry.path);
                match entry.kind {
                    TreeEntryKind::File | TreeEntryKind::Executable => files.push((path, entry)),
                    TreeEntryKind::Submodule => pending.push((path, entry.object_id)),
                    TreeEntryKind::Directory | TreeEntryKind::Symlink => {}
                }
            }
            let index_paths = repository.list_index()?;
            listing
                .tracked_paths
                .extend(index_paths.iter().map(|name| work_tree.join(name)));
            listing.repositories.push((repository, files));
        }
        Ok(listing)
    }
}

impl RevisionListing {
    pub fn iterate_paths(&self) -> impl Iterator<Item = &Path> {
        let files = self.repositories.iter().flat_map(|(_, files)| files);
        files.map(|(path, _)| path.as_path())
    }

    /// Extracts the files that satisfy `is_selected`. Returns each work tree path with the path of
    /// its copy, which has the same file name.
    pub fn extract_files(
        &self,
        checkout: &Checkout,
        is_selected: impl Fn(&Path) -> bool,
    ) -> Result<Vec<(PathBuf, PathBuf)>, RevisionError> {
        let mut extracted = Vec::new();
        let mut total_bytes = 0_u64;
        for (repository, files) in &self.repositories {
            let mut blob_reader = repository.open_blob_reader()?;
            for (path, entry) in files.iter().filter(|(path, _)| is_selected(path)) {
                interrupt::check_interrupt()?;
                total_bytes = total_bytes.saturating_add(entry.size_bytes.unwrap_or(0));
                if total_bytes > MAX_TOTAL_BYTES || extracted.len() == MAX_FILE_COUNT {
                    return Err(RevisionError::TooLarge);
                }
                let file_name = path.file_name().unwrap_or_default();
                let extracted_path = checkout.create_directory()?.join(file_name);
                match write_file(&extracted_path, entry, &mut blob_reader) {
                    // A file without an extension was selected only to inspect its content, so an
                    // LFS pointer is skipped.
                    Err(RevisionError::Lfs(_)) if path.extension().is_none() => continue,
                    result => result?,
                }
                extracted.push((path.clone(), extracted_path));
            }
        }
        Ok(extracted)
    }
}
