//! Finds the file that a name would refer to on a case-insensitive file system.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::diagnostics::absolute_paths::QUOTES;
use crate::files::is_name_character;
use crate::model::Hint;

/// Finds a name in `text` that differs only in letter case from one of `paths` or from one of their
/// parent directories.
pub fn find_case_mismatch(text: &str, paths: &[PathBuf]) -> Option<Hint> {
    // ASCII case folding preserves byte offsets.
    let folded_text = text.to_ascii_lowercase();
    let mut name_forms = paths.iter().flat_map(|path| list_name_forms(path));
    let correct_names: HashSet<&str> = name_forms.clone().map(|(_, text)| text).collect();
    name_forms.find_map(|(path, name_form)| {
        let folded_name = name_form.to_ascii_lowercase();
        let mut matches = folded_text.match_indices(&folded_name);
        let written = matches.find_map(|(start, _)| {
            let end = start + name_form.len();
            let written = &text[start..end];
            let is_mismatch = !correct_names.contains(written)
                && is_file_name(&text[..start], written, &text[end..]);
            is_mismatch.then_some(written)
        })?;
        Some(Hint::CaseMismatch {
            referenced: written.into(),
            existing: path.display().to_string(),
        })
    })
}

/// Finds a string literal that matches one of `paths` except for letter case, as in
/// `fopen("Weights.txt")`.
pub fn find_miscased_literal(literals: &[String], paths: &[PathBuf]) -> Option<Hint> {
    // A literal without an extension or a directory, such as "UP", is seldom a path.
    let literals = literals.iter().filter(|text| text.contains(['.', '/']));
    let mut names = literals.map(|text| text.trim_start_matches("./"));
    let paths_by_folded_name = paths
        .iter()
        .into_group_map_by(|path| path.as_os_str().to_ascii_lowercase());
    names.find_map(|name| {
        let variants = paths_by_folded_name.get(&OsStr::new(name).to_ascii_lowercase())?;
        let is_missing = variants.iter().all(|path| path.as_os_str() != name);
        is_missing.then(|| Hint::CaseMismatch {
            referenced: name.into(),
            existing: variants[0].display().to_string(),
        })
    })
}

/// Returns each form in which a message can name `path` or one of its parent directories: a suffix
/// of its components, or a module name.
fn list_name_forms(path: &Path) -> impl Iterator<Item = (&Path, &str)> + Clone {
    path.ancestors().flat_map(|path| {
        let text = path.to_str().unwrap_or_default();
        let starts = text.match_indices('/').map(|(index, _)| index + 1);
        let suffixes = [0].into_iter().chain(starts).map(|start| &text[start..]);
        let stem = path.file_stem().and_then(|stem| stem.to_str());
        let name_forms = suffixes.chain(stem).filter(|text| !text.is_empty());
        name_forms.map(move |name_form| (path, name_form))
    })
}

/// Returns whether `token`, between the texts `before` and `after`, is a complete file or module
/// name rather than part of the message's prose.
fn is_file_name(before: &str, token: &str, after: &str) -> bool {
    if token.contains(['.', '/']) {
        return !before.ends_with(is_name_character) && !after.starts_with(is_name_character);
    }
    let has_opening_delimiter = before.ends_with(QUOTES) || before.ends_with(['/', '.']);
    // Ruby prints a missing feature after `--`, and Java prints a path before the parenthesized
    // reason.
    (has_opening_delimiter && (after.starts_with(QUOTES) || after.starts_with('/')))
        || (before.ends_with(['/', ' '])
            && (after.is_empty() || after.starts_with('\n') || after.starts_with(" (")))
}
