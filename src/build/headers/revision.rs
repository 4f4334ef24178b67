//! Selects the header files for a bot at a git revision.
//!
//! A header that the bot's repository tracks, now or in the revision, is taken from the revision.
//! Any other header, such as one in an ignored library or a nested repository, is taken from the
//! work tree.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use super::{CachedHeaders, has_header_extension, is_header};
use crate::bot::{Checkout, Revision, RevisionError, RevisionListing};
use crate::build::{Builder, PrepareError};
use crate::files::BotFiles;

/// The compiler options that take the path of a header or of an include directory.
const PATH_OPTIONS: [&str; 8] = [
    "-I",
    "-iquote",
    "-isystem",
    "-idirafter",
    "-include",
    "-imacros",
    "--include-directory=",
    "--include=",
];

impl Builder {
    /// Returns the headers for `checkout`, or `None` if there is no include directory. The result
    /// is cached for all variants of one revision.
    pub(in crate::build) fn get_revision_headers(
        &self,
        checkout: &Checkout,
    ) -> Result<Option<Arc<CachedHeaders>>, PrepareError> {
        let Some(work_tree_headers) = self.get_headers()? else {
            return Ok(None);
        };
        let revision = &checkout.revision;
        let key = (revision.get_work_tree().to_owned(), revision.tree.clone());
        let mut cached_headers = self
            .revision_headers
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(headers) = cached_headers.get(&key) {
            return Ok(Some(Arc::clone(headers)));
        }
        let files = self.select_revision_headers(checkout, &work_tree_headers)?;
        let headers = Arc::new(self.store_headers(&files)?);
        cached_headers.insert(key, Arc::clone(&headers));
        Ok(Some(headers))
    }

    fn select_revision_headers(
        &self,
        checkout: &Checkout,
        work_tree_headers: &CachedHeaders,
    ) -> Result<BotFiles, RevisionError> {
        let directories = self.compiler_options.include.iter().map(fs::canonicalize);
        let directories = directories.collect::<Result<Vec<_>, _>>()?;
        let listing = checkout.revision.list_files(&directories)?;
        let bot_directories = self.find_bot_directories(&listing, &directories);
        let is_visible = |path: &Path, directory: &Path| {
            let mut ancestors = path
                .ancestors()
                .take_while(|ancestor| *ancestor != directory);
            path.starts_with(directory)
                && !ancestors.any(|ancestor| {
                    self.is_hidden_or_protected(ancestor) || bot_directories.contains(ancestor)
                })
        };
        let mut committed_headers = listing.extract_files(checkout, |path| {
            (path.extension().is_none() || has_header_extension(path))
                && directories
                    .iter()
                    .any(|directory| is_visible(path, directory))
        })?;
        committed_headers.retain(|(_, copy_path)| is_header(copy_path));

        // Keyed by include directory index and relative path, which sorts in the order of a
        // directory walk.
        let mut source_paths = BTreeMap::new();
        for (index, directory) in directories.iter().enumerate() {
            for (path, copy_path) in committed_headers
                .iter()
                .filter(|(path, _)| is_visible(path, directory))
            {
                let name = path
                    .strip_prefix(directory)
                    .expect("`is_visible` checked the prefix");
                source_paths.insert((index, name), copy_path.clone());
            }
        }
        let committed_names: HashSet<&Path> = source_paths.keys().map(|(_, name)| *name).collect();
        for (index, directory) in directories.iter().enumerate() {
            let names = work_tree_headers.copy.listing().iter_paths().map(Path::new);
            for name in names.filter_map(|name| name.strip_prefix(index.to_string()).ok()) {
                let (path, copy_path) = (
                    directory.join(name),
                    work_tree_headers.directories[index].0.join(name),
                );
                // A header that was moved but not yet added to git must not shadow its committed
                // version.
                let is_replaced = listing.tracked_paths.contains(&path)
                    || (checkout.is_in_repository(&path) && committed_names.contains(name));
                if !is_replaced && copy_path.is_file() {
                    source_paths.insert((index, name), copy_path);
                }
            }
        }
        let mut files = BotFiles::default();
        for ((index, name), source_path) in source_paths {
            files.add_path(&source_path, &Path::new(&index.to_string()).join(name), &[])?;
        }
        Ok(files)
    }

    /// Returns the directories that contain an entry point file, either in the revision or
    /// untracked in the work tree.
    fn find_bot_directories(
        &self,
        listing: &RevisionListing,
        directories: &[PathBuf],
    ) -> HashSet<PathBuf> {
        let paths = listing.iterate_paths();
        let parents: HashSet<&Path> = paths.flat_map(|path| path.ancestors().skip(1)).collect();
        let untracked_paths = parents
            .into_iter()
            .filter(|parent| {
                directories
                    .iter()
                    .any(|directory| parent.starts_with(directory))
            })
            .flat_map(|parent| fs::read_dir(parent).into_iter().flatten().flatten())
            .map(|entry| entry.path())
            .filter(|path| !listing.tracked_paths.contains(path));
        let paths = listing
            .iterate_paths()
            .map(Path::to_owned)
            .chain(untracked_paths);
        paths
            .filter(|path| self.is_entry_point_file(path))
            .filter_map(|path| Some(path.parent()?.to_owned()))
            .collect()
    }

    /// Rejects an absolute path in `flags` that refers to version-controlled files, because without
    /// the sandbox the compiler would read them from the work tree instead of `revision`. A
    /// relative path is resolved in the bot's copy, so it is allowed.
    pub(in crate::build) fn check_flag_paths(
        &self,
        flags: &[String],
        revision: &Revision,
    ) -> Result<(), RevisionError> {
        if self.host.sandbox {
            return Ok(());
        }
        let flag_pairs = flags
            .iter()
            .enumerate()
            .map(|(index, flag)| (flags[..index].last(), flag));
        let paths = flag_pairs.filter_map(|(previous, flag)| {
            let is_operand = previous.is_some_and(|option| PATH_OPTIONS.contains(&option.as_str()));
            let mut attached_values = PATH_OPTIONS
                .iter()
                .filter_map(|option| flag.strip_prefix(option));
            let path = Path::new(if is_operand {
                flag.as_str()
            } else {
                attached_values.next()?
            });
            path.is_absolute().then(|| path.canonicalize().ok())?
        });
        for path in paths {
            let listing = revision.list_files(std::slice::from_ref(&path))?;
            let tracked_paths = listing.tracked_paths.iter().map(PathBuf::as_path);
            let mut versioned_paths = listing.iterate_paths().chain(tracked_paths);
            if versioned_paths.any(|file| file.starts_with(&path) && !file.is_dir()) {
                return Err(RevisionError::WorkTreeFlag(path));
            }
        }
        Ok(())
    }
}
