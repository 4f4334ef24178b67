//! Finds the entry point among the files of a directory that has no `bot.toml`.
//!
//! An [`ImportGraph`] holds a `SourceScan` of each source file and the dependencies between the
//! files. `select_entry_point` uses the graph and the file names to return an [`EntrySelection`].
//! The `native`, `java` and `python` modules derive the other layout information that a build or a
//! run needs.

mod import_graph;
pub mod java;
pub mod native;
pub mod package_json;
pub mod python;
mod root;
mod run_command;
mod selection;
pub mod shebang;
mod source_scan;

use std::path::{Path, PathBuf};

use itertools::Itertools;

pub use self::import_graph::ImportGraph;
pub use self::root::{find_nested_root, find_project_directory};
pub use self::selection::{EntrySelection, select_entry_point};
use super::UnplayableReason;
use crate::files::{BotFiles, get_parent_directory};
use crate::model::take_prefix_chars;

/// The marker file that `arena import` writes instead of a submission that it could not extract.
pub const NOT_IMPORTED_FILE: &str = "NOT-IMPORTED.txt";
const MAX_REASON_CHARS: usize = 400;

/// Returns the error to report when each of `entries` could be the entry point.
pub fn explain_ambiguous_entry(entries: Vec<PathBuf>, files: &BotFiles) -> UnplayableReason {
    find_package_json_error(entries.iter().map(PathBuf::as_path), files)
        .unwrap_or(UnplayableReason::AmbiguousEntryPoint(entries))
}

/// Returns the parse error of a malformed `package.json`, if that file could have named one of
/// `candidates`.
fn find_package_json_error<'a>(
    mut candidates: impl Iterator<Item = &'a Path>,
    files: &BotFiles,
) -> Option<UnplayableReason> {
    let parse_error = package_json::find_parse_error(files)?;
    candidates
        .any(package_json::has_script_extension)
        .then_some(UnplayableReason::InvalidPackageJson(parse_error))
}

/// Returns the error to report when `files` contains no entry point.
pub fn explain_missing_entry(files: &BotFiles) -> UnplayableReason {
    let marker_text = files
        .read_text(Path::new(NOT_IMPORTED_FILE))
        .unwrap_or_default();
    if let Some(reason) = marker_text
        .lines()
        .next()
        .filter(|line| !line.trim().is_empty())
    {
        return UnplayableReason::NotImported(
            take_prefix_chars(reason.trim(), MAX_REASON_CHARS).into(),
        );
    }
    if let Some(reason) = find_package_json_error(files.iter_regular_files(), files) {
        return reason;
    }
    let names = files
        .iter_regular_files()
        .map(PathBuf::from)
        .chain(files.list_ignored_files());
    let sorted_names = names.sorted_by_key(|name| name.components().count());
    UnplayableReason::NoEntryPoint {
        files: sorted_names.collect(),
        symlinks: files.iter_symlinks().map(PathBuf::from).collect(),
    }
}

fn is_top_level(path: &Path) -> bool {
    get_parent_directory(path).as_os_str().is_empty()
}
