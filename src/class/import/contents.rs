//! Hashes the files of a directory, to detect changed and identical submissions.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::writer::STUDENT_LIMITS;
use crate::build::NOT_IMPORTED_FILE;
use crate::files::{FileKind, decode_file_name, is_hidden, is_in_list, is_system_artifact};
use crate::model::Digest;

/// Maps each file's path, relative to the directory, to the hash of its contents.
pub type ContentHashes = BTreeMap<String, String>;

/// Returns the regular files under `directory`, as relative paths.
pub fn list_files(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let walker = WalkDir::new(directory).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in walker.filter_entry(|entry| !is_system_artifact(entry.file_name())) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.extend(entry.path().strip_prefix(directory).map(Path::to_owned));
        }
    }
    Ok(files)
}

pub fn hash_directory_files(directory: &Path) -> io::Result<ContentHashes> {
    let mut contents = ContentHashes::new();
    for file in list_files(directory)? {
        let name = decode_file_name(file.as_os_str().as_encoded_bytes());
        contents.insert(name, hash_file(&directory.join(file))?);
    }
    Ok(contents)
}

pub fn compute_digest(contents: &ContentHashes) -> String {
    let parts = contents.iter().flat_map(|(name, hash)| [name, hash]);
    parts.fold(Digest::default(), Digest::with_part).to_hex()
}

fn hash_file(file: &Path) -> io::Result<String> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(File::open(file)?)?;
    Ok(hasher.finalize().to_string())
}

/// Returns the groups of names in `submissions` whose authored files have identical contents,
/// regardless of file names.
pub fn find_identical_submissions(
    submissions: impl IntoIterator<Item = (String, PathBuf)>,
) -> Vec<Vec<String>> {
    let hashed_submissions = submissions
        .into_iter()
        .filter_map(|(name, path)| Some((hash_authored_files(&path)?, name)));
    let groups = hashed_submissions.into_group_map().into_values();
    groups.filter(|names| names.len() > 1).sorted().collect()
}

/// Returns the sorted hashes of the authored files under `path`, excluding documentation and empty
/// files. Returns `None` if there is no program, the files exceed the per-student byte limit, or a
/// read fails.
fn hash_authored_files(path: &Path) -> Option<Vec<String>> {
    let walker = WalkDir::new(path).follow_root_links(false).into_iter();
    let (mut hashes, mut total_bytes, mut has_program) = (Vec::new(), 0, false);
    for entry in walker.filter_entry(|entry| entry.depth() == 0 || is_authored(entry)) {
        let entry = entry.ok()?;
        let (kind, size) = (
            FileKind::from_path(entry.file_name()),
            entry.metadata().ok()?.len(),
        );
        if !entry.file_type().is_file() || kind == FileKind::Documentation || size == 0 {
            continue;
        }
        total_bytes += size;
        if total_bytes > STUDENT_LIMITS.max_bytes {
            return None;
        }
        has_program |= kind == FileKind::Code;
        hashes.push(hash_file(entry.path()).ok()?);
    }
    hashes.sort();
    has_program.then_some(hashes)
}

/// Returns whether `entry` is the student's own work, as opposed to a dependency, a build output or
/// a metadata file.
fn is_authored(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let is_generated = entry.file_type().is_dir()
        && (is_in_list(name, "node_modules target build obj")
            || entry.path().join("pyvenv.cfg").exists());
    !(is_generated || is_system_artifact(name) || is_hidden(name) || name == NOT_IMPORTED_FILE)
}
