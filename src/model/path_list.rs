//! Formats lists of file paths for messages.

use std::path::Path;

use itertools::Itertools;

/// Formats the first five paths in `files`, followed by the number of omitted paths.
pub fn format_path_list(files: &[impl AsRef<Path>]) -> String {
    const MAX_LISTED_PATHS: usize = 5;
    let mut names = files
        .iter()
        .take(MAX_LISTED_PATHS)
        .map(|file| file.as_ref().display());
    match files.len().saturating_sub(MAX_LISTED_PATHS) {
        0 => names.join(", "),
        omitted_count => format!("{} and {omitted_count} more", names.join(", ")),
    }
}
