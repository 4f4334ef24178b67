//! Inspects paths, and matches their parts against space-separated lists.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

pub fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// Returns the parent of `path`, which is empty for a top-level file.
pub fn get_parent_directory(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

pub fn matches_glob(pattern: &str, name: &str) -> bool {
    glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name))
}

/// Replaces a leading `~` component of `path` with the home directory.
pub fn expand_home(path: impl AsRef<Path>) -> PathBuf {
    match (path.as_ref().strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.as_ref().to_owned(),
    }
}

/// Lexically resolves the `.` and `..` components of `path`. Returns `None` if `path` is absolute
/// or escapes its base directory.
pub fn normalize_relative_path(path: &Path) -> Option<PathBuf> {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => normalized.push(name),
            Component::CurDir => {}
            Component::ParentDir if normalized.pop() => {}
            _ => return None,
        }
    }
    Some(normalized)
}

pub fn get_file_name(path: &Path) -> String {
    decode_file_name(path.file_name().unwrap_or_default().as_encoded_bytes())
}

/// Decodes `name` as UTF-8, or else as Windows-1252. Invalid UTF-8 most likely comes from Windows,
/// and Windows-1252 maps distinct byte sequences to distinct strings.
pub fn decode_file_name(name: &[u8]) -> String {
    match str::from_utf8(name) {
        Ok(name) => name.to_owned(),
        Err(_) => {
            let (name, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(name);
            name.into_owned()
        }
    }
}

pub fn get_file_stem(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default();
    stem.to_string_lossy().into_owned()
}

pub fn get_lowercase_extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

/// Returns `name` without its extension. `.tar.gz` counts as a single extension.
pub fn strip_extension(name: &str) -> &str {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem.strip_suffix(".tar").unwrap_or(stem)
}

pub fn has_extension(path: &Path, extensions: &str) -> bool {
    path.extension()
        .is_some_and(|extension| is_in_list(extension, extensions))
}

pub fn has_stem(path: &Path, stems: &str) -> bool {
    path.file_stem().is_some_and(|stem| is_in_list(stem, stems))
}

/// Returns whether `name` equals one of the space-separated `candidates`, ignoring ASCII case.
pub fn is_in_list(name: &OsStr, candidates: &str) -> bool {
    candidates
        .split(' ')
        .any(|candidate| name.eq_ignore_ascii_case(candidate))
}

pub fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// Returns whether `name` equals one of the space-separated `candidates`, including case.
pub(super) fn is_in_exact_list(name: &str, candidates: &str) -> bool {
    candidates.split(' ').any(|candidate| candidate == name)
}

/// Returns whether a lowercased component of `path` matches one of the space-separated glob
/// `patterns`.
pub(super) fn has_matching_component(path: &Path, patterns: &str) -> bool {
    path.iter().any(|component| {
        let component = component.to_string_lossy().to_lowercase();
        patterns
            .split(' ')
            .any(|pattern| matches_glob(pattern, &component))
    })
}

/// Returns whether `text` contains the file name of `path` as a complete token.
pub fn is_named_in(path: &Path, text: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    text.match_indices(&*name).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + name.len()..]);
        // A trailing period may end the sentence, so it is not part of the name.
        let after = after.strip_prefix('.').unwrap_or(after);
        !before.ends_with(is_name_character) && !after.starts_with(is_name_character)
    })
}

pub fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "_-.".contains(character)
}
