//! Snapshots the header files in the user's include directories as [`CachedHeaders`]. A build receives a
//! copy of only the headers, because an include directory may also contain bots, courses and
//! results. The `revision` submodule selects the headers for a bot at a git revision.

mod revision;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use walkdir::{DirEntry, WalkDir};

use super::Builder;
use crate::files::BotFiles;
use crate::process::{DirectoryManifest, HostError, is_host_failure};

const HEADER_EXTENSIONS: [&str; 10] = [
    "h", "hh", "hpp", "hxx", "h++", "inc", "inl", "ipp", "tcc", "tpp",
];
/// A file with no extension, such as `atcoder/all`, is a header if one of its lines starts with one
/// of these preprocessor directives.
const DIRECTIVES: [&str; 4] = ["#include", "#pragma", "#ifndef", "#define"];

/// A cached copy of the header files in all include directories.
pub struct CachedHeaders {
    /// A hash of the headers' paths and contents.
    pub digest: String,
    pub copy: Arc<DirectoryManifest>,
    /// For each include directory, the path of its copy and the path that the user gave.
    pub directories: Vec<(PathBuf, PathBuf)>,
}

impl Builder {
    /// Returns the headers, or `None` if there is no include directory. They are copied once, so
    /// that all bots are built with the same version.
    pub(super) fn get_headers(&self) -> Result<Option<Arc<CachedHeaders>>, HostError> {
        let mut headers = self.headers.lock().unwrap_or_else(PoisonError::into_inner);
        if headers.is_none() && !self.compiler_options.include.is_empty() {
            *headers = Some(Arc::new(self.copy_headers()?));
        }
        Ok(headers.clone())
    }

    fn copy_headers(&self) -> Result<CachedHeaders, HostError> {
        let mut files = BotFiles::default();
        for (index, directory) in self.compiler_options.include.iter().enumerate() {
            let result = self.add_headers(&mut files, directory, Path::new(&index.to_string()));
            result.map_err(|error| {
                io::Error::other(format!(
                    "cannot take the headers in {}: {error}; give --include just the library's directory",
                    directory.display()
                ))
            })?;
        }
        self.store_headers(&files)
    }

    /// Stores `files` in the cache. Each relative path in `files` starts with the index of its
    /// include directory.
    fn store_headers(&self, files: &BotFiles) -> Result<CachedHeaders, HostError> {
        let entry = self.create_snapshot("headers", files, |_, _| Ok(()))?;
        let include_directories = self.compiler_options.include.iter().enumerate();
        let directories = include_directories.map(|(index, directory)| {
            (
                entry.files.root().join(index.to_string()),
                directory.clone(),
            )
        });
        Ok(CachedHeaders {
            directories: directories.collect(),
            digest: entry.fingerprint,
            copy: entry.files,
        })
    }

    fn add_headers(&self, files: &mut BotFiles, directory: &Path, prefix: &Path) -> io::Result<()> {
        let root = directory.canonicalize()?;
        let walker = WalkDir::new(&root).min_depth(1).sort_by_file_name();
        for entry in walker
            .into_iter()
            .filter_entry(|entry| !self.is_private(entry))
        {
            let entry = match entry.map_err(io::Error::from) {
                Ok(entry) => entry,
                Err(error) if is_host_failure(&error) => return Err(error),
                // Skips a directory that the user cannot list, since it contains none of the user's
                // headers.
                Err(_) => continue,
            };
            if entry.file_type().is_file() && is_header(entry.path()) {
                let relative_path = entry.path().strip_prefix(&root).map_err(io::Error::other)?;
                files.add_path(entry.path(), &prefix.join(relative_path), &[])?;
            }
        }
        Ok(())
    }

    /// Returns whether `entry` is hidden, is a protected path such as an event file, or is a bot's
    /// directory, whether or not that bot is in the event.
    fn is_private(&self, entry: &DirEntry) -> bool {
        self.is_hidden_or_protected(entry.path())
            || (entry.file_type().is_dir() && self.has_entry_point(entry.path()))
    }

    fn is_hidden_or_protected(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        name.as_encoded_bytes().starts_with(b".")
            || self
                .protected_paths
                .iter()
                .any(|protected_path| protected_path == path)
    }

    fn has_entry_point(&self, directory: &Path) -> bool {
        let mut files = fs::read_dir(directory).into_iter().flatten().flatten();
        files.any(|file| self.is_entry_point_file(&file.path()))
    }

    fn is_entry_point_file(&self, file: &Path) -> bool {
        let stem = file.file_stem().unwrap_or_default().to_ascii_lowercase();
        let is_source = || self.languages.find_by_source_file(file).is_some();
        file.ends_with("bot.toml") || ((stem == "main" || stem == "bot") && is_source())
    }
}

fn has_header_extension(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    HEADER_EXTENSIONS
        .iter()
        .any(|known_extension| extension.eq_ignore_ascii_case(known_extension))
}

fn is_header(file: &Path) -> bool {
    if file.extension().is_some() {
        return has_header_extension(file);
    }
    let mut head = Vec::new();
    let read_result = File::open(file).and_then(|file| file.take(8192).read_to_end(&mut head));
    let is_directive = |line: &str| {
        DIRECTIVES
            .iter()
            .any(|directive| line.starts_with(directive))
    };
    read_result.is_ok()
        && !head.contains(&0)
        && String::from_utf8_lossy(&head).lines().any(is_directive)
}
