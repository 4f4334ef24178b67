//! Expands glob patterns such as `submissions/*`.
//!
//! The `glob` crate's directory traversal is not used, because it skips names that are not UTF-8
//! and follows symbolic links in untrusted submissions.

use std::fs;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use itertools::Itertools;
use walkdir::WalkDir;

use crate::files::{expand_home, is_system_artifact};
use crate::model::quote_text;

const MAX_MATCHES: usize = 100_000;

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Returns whether the file stem of `path` is `readme`, `license` or `licence`, ignoring case.
pub fn is_readme_or_license(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    ["readme", "license", "licence"]
        .iter()
        .any(|name| stem.eq_ignore_ascii_case(name))
}

/// Returns whether `path` is the rollback journal that SQLite creates next to a results file during
/// a write.
pub fn is_journal(path: &Path) -> bool {
    path.extension() == Some("db-journal".as_ref())
}

/// Returns whether `path` is a document, backup or journal file, which bot patterns skip. An
/// archive is not a document: it is a submission, and appears in the standings as unplayable.
pub fn is_document(path: &Path) -> bool {
    const DOCUMENT_EXTENSIONS: [&str; 12] = [
        "md", "txt", "rst", "pdf", "doc", "docx", "csv", "xlsx", "html", "toml", "db", "log",
    ];
    let has_document_extension = path.extension().is_some_and(|extension| {
        DOCUMENT_EXTENSIONS
            .iter()
            .any(|known_extension| extension.eq_ignore_ascii_case(known_extension))
    });
    let is_backup = path.as_os_str().as_encoded_bytes().ends_with(b"~");
    !path.is_dir()
        && (has_document_extension || is_backup || is_journal(path) || is_readme_or_license(path))
}

/// Returns the sorted paths that the pattern `text` matches relative to `base`. Unless
/// `follow_links` is set, expansion stops at the first symbolic link at or after a wildcard
/// component, and the link itself is returned.
pub fn expand_pattern(text: &str, base: &Path, follow_links: bool) -> Result<Vec<PathBuf>, String> {
    let pattern_path = expand_home(text);
    if base.join(&pattern_path).exists() {
        return Ok(vec![base.join(pattern_path)]);
    }
    let (mut paths, mut terminal_links, mut has_wildcard) =
        (vec![base.to_owned()], Vec::new(), false);
    for component in &pattern_path {
        let name = component.to_string_lossy();
        has_wildcard |= is_pattern(&name);
        let pattern = Pattern::new(&name)
            .map_err(|error| format!("{} is no pattern; {}", quote_text(text), error.msg))?;
        let expand_component = |directory: &PathBuf| -> Box<dyn Iterator<Item = PathBuf>> {
            match &*name {
                "**" => Box::new(walk_directories(directory.clone())),
                _ if is_pattern(&name) && !directory.join(component).exists() => {
                    Box::new(list_matching_entries(directory, &pattern).into_iter())
                }
                _ => Box::new(
                    [directory.join(component)]
                        .into_iter()
                        .filter(|path| path.symlink_metadata().is_ok()),
                ),
            }
        };
        paths = paths
            .iter()
            .flat_map(expand_component)
            .take(MAX_MATCHES + 1)
            .collect();
        if paths.len() > MAX_MATCHES {
            return Err(format!(
                "{} matches over {MAX_MATCHES} files; narrow it",
                quote_text(text)
            ));
        }
        terminal_links.extend(paths.extract_if(.., |path| {
            has_wildcard && !follow_links && path.is_symlink()
        }));
    }
    paths.retain(|path| !text.ends_with('/') || path.is_dir());
    Ok(paths.into_iter().chain(terminal_links).sorted().collect())
}

pub fn list_matching_entries(directory: &Path, pattern: &Pattern) -> Vec<PathBuf> {
    let options = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    let names = fs::read_dir(Path::new(".").join(directory))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name());
    let matching_names = names.filter(|name| {
        !is_system_artifact(name) && pattern.matches_with(&name.to_string_lossy(), options)
    });
    matching_names.map(|name| directory.join(name)).collect()
}

fn walk_directories(root: PathBuf) -> impl Iterator<Item = PathBuf> {
    let root = if root.as_os_str().is_empty() {
        ".".into()
    } else {
        root
    };
    let is_traversable = |entry: &walkdir::DirEntry| {
        let is_hidden = is_system_artifact(entry.file_name())
            || entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || (entry.file_type().is_dir() && !is_hidden)
    };
    WalkDir::new(root)
        .into_iter()
        .filter_entry(is_traversable)
        .flatten()
        .map(walkdir::DirEntry::into_path)
}
