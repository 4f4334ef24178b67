//! Expands the patterns that select a tester's cases, including cases in nested directories.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use glob::Pattern;
use itertools::Itertools;

use crate::config::courses::{self, CoursePattern};
use crate::config::pattern;
use crate::files::expand_home;
use crate::model::quote_text;

/// Returns the files that `course_pattern` matches, and the files at any depth in the directories
/// that it matches.
pub fn find_files(course_pattern: &CoursePattern) -> Result<Vec<PathBuf>, String> {
    let CoursePattern { text, base } = course_pattern;
    let (mut files, mut nested_files) = (Vec::new(), Vec::new());
    let named_path = base.join(expand_home(text));
    if named_path.is_file() {
        return Ok(vec![named_path]);
    } else if named_path.is_dir() {
        let all_files = courses::list_files_recursively(&named_path)?.into_iter();
        (files, nested_files) = all_files.partition(|file| file.parent() == Some(&named_path));
    } else {
        for path in pattern::expand_pattern(&text.to_string_lossy(), base, true)? {
            if path.is_dir() {
                nested_files.extend(courses::list_files_recursively(&path)?);
            } else if courses::is_course_candidate(&path) {
                files.push(path);
            }
        }
    }
    // If the cases are `.in` files, nested files are filtered by extension, since a subdirectory
    // may contain a generator or other auxiliary files.
    let input_extension = Some(OsStr::new("in"));
    let mut all_files = files.iter().chain(&nested_files);
    if all_files.any(|file| file.extension() == input_extension) {
        let extensions = files.iter().map(|file| file.extension());
        let extensions: HashSet<_> = extensions.chain([input_extension]).collect();
        nested_files.retain(|file| extensions.contains(&file.extension()));
    }
    files.extend(nested_files);
    if files.is_empty() {
        return Err(courses::format_no_match_error(text, base));
    }
    Ok(files.into_iter().sorted().dedup().collect())
}

/// Fails if the last component of `course_pattern` also matches a case in a deeper directory,
/// unless that case is in `cases` or `known_files`. `alternative` is appended to the error message.
pub fn reject_unlisted_nested_cases(
    course_pattern: &CoursePattern,
    cases: &[PathBuf],
    known_files: &[PathBuf],
    alternative: &str,
) -> Result<(), String> {
    let CoursePattern { text, base } = course_pattern;
    let (Some(parent), Some(name)) = (text.parent(), text.file_name()) else {
        return Ok(());
    };
    let name = name.to_string_lossy();
    if !pattern::is_pattern(&name) || base.join(expand_home(text)).exists() {
        return Ok(());
    }
    let name_pattern = Pattern::new(&name).map_err(|error| error.to_string())?;
    let extensions: HashSet<_> = cases.iter().map(|case| case.extension()).collect();
    let normalize = |path: &PathBuf| Path::new(".").join(path);
    let known_files: HashSet<_> = cases.iter().chain(known_files).map(normalize).collect();
    let directories =
        pattern::expand_pattern(&Path::new(".").join(parent).to_string_lossy(), base, true)?;
    for directory in directories.iter().filter(|path| path.is_dir()) {
        let mut files = courses::list_files_recursively(directory)?.into_iter();
        let unlisted_case = files.find(|file| {
            name_pattern.matches(&file.file_name().unwrap_or_default().to_string_lossy())
                && extensions.contains(&file.extension())
                && !known_files.contains(&normalize(file))
        });
        if let Some(case) = unlisted_case {
            return Err(format!(
                "{} leaves out the nested case {}; write {} to play such cases, or {alternative}",
                quote_text(&text.to_string_lossy()),
                case.components().collect::<PathBuf>().display(),
                quote_text(&parent.join("**").join(&*name).to_string_lossy())
            ));
        }
    }
    Ok(())
}
