//! Locates the answer file of each case.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use walkdir::WalkDir;

use super::cases::{ANSWER_EXTENSIONS, AUXILIARY_EXTENSIONS, find_adjacent_answer, has_extension};

const NAME_PLACEHOLDER: &str = "{name}";
const NUMBER_PLACEHOLDER: &str = "{number}";
const DIRECTORY_PLACEHOLDER: &str = "{directory}";
/// A file in another directory is a candidate answer if it has one of these extensions, or no
/// extension.
const LIKELY_EXTENSIONS: [&str; 9] = [
    "txt", "expected", "exp", "sol", "ok", "res", "result", "answer", "output",
];
const MAX_SEARCH_DEPTH: usize = 3;

/// The value of the `answers` key in `referee.toml`.
pub enum AnswerLocation {
    /// The key is absent: each answer is in the directory of its case, with the same file stem.
    BesideCase,
    /// `answers = "none"`: the judge needs no answer files.
    Disabled,
    /// A path with placeholders, relative to `base`.
    Template { text: String, base: PathBuf },
}

impl AnswerLocation {
    pub fn parse(text: &str, base: &Path) -> Result<Self, String> {
        if text == "none" {
            Ok(Self::Disabled)
        } else if text.contains(NAME_PLACEHOLDER) || text.contains(NUMBER_PLACEHOLDER) {
            Ok(Self::Template {
                text: text.to_owned(),
                base: base.to_owned(),
            })
        } else {
            Err(format!(
                "`answers` has neither {NAME_PLACEHOLDER} nor {NUMBER_PLACEHOLDER}; write it like \"answers/{NAME_PLACEHOLDER}.txt\", or \"none\""
            ))
        }
    }

    /// Returns the path at which the answer to `case` is expected, whether or not it exists.
    pub fn get_expected_path(&self, case: &Path) -> PathBuf {
        let Self::Template { text, base } = self else {
            return find_adjacent_answer(case)
                .unwrap_or_else(|| case.with_extension(ANSWER_EXTENSIONS[0]));
        };
        let name = get_stem(case);
        let path = text
            .replace(NUMBER_PLACEHOLDER, extract_last_number(&name))
            .replace(NAME_PLACEHOLDER, &name);
        match path.strip_prefix(DIRECTORY_PLACEHOLDER) {
            Some(rest) => case.with_file_name(rest.trim_start_matches('/')),
            None => base.join(path),
        }
    }

    pub fn find_answer(&self, case: &Path) -> Option<PathBuf> {
        Some(self.get_expected_path(case)).filter(|answer| answer != case && answer.is_file())
    }
}

fn get_stem(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default();
    stem.to_string_lossy().into_owned()
}

/// Returns the last sequence of digits in `name`, or an empty string if it has no digit.
fn extract_last_number(name: &str) -> &str {
    let mut numbers = name.rsplit(|character: char| !character.is_ascii_digit());
    numbers.find(|digits| !digits.is_empty()).unwrap_or("")
}

/// Fails if a file near `cases` or in `tester_directory` appears to be an answer. Called when no
/// case has an adjacent answer file, since a judge that compares with an empty answer rejects every
/// solver.
pub fn reject_undeclared_answers(
    cases: &[PathBuf],
    known_cases: &[PathBuf],
    tester_directory: &Path,
) -> Result<()> {
    // If a whole directory was specified, `cases` includes the undeclared answers, so a `.in` file
    // is preferred.
    let input = cases.iter().find(|case| has_extension(case, &["in"]));
    let Some(case) = input.or(cases.first()) else {
        return Ok(());
    };
    let case_path = std::path::absolute(case)?;
    let tester_directory = std::path::absolute(Path::new(".").join(tester_directory))?;
    let known_cases = known_cases.iter().chain(cases);
    let known_cases: HashSet<_> = known_cases.flat_map(|path| path.canonicalize()).collect();
    let name = get_stem(case);
    let number = extract_last_number(&name);

    let is_candidate = |path: &Path| {
        let stem = get_stem(path);
        if path.parent() == case_path.parent() && stem == name {
            return path != case_path && !has_extension(path, &AUXILIARY_EXTENSIONS);
        }
        let is_known_case = path
            .canonicalize()
            .is_ok_and(|path| known_cases.contains(&path));
        (stem == name || !number.is_empty() && extract_last_number(&stem) == number)
            && (has_extension(path, &ANSWER_EXTENSIONS)
                || !is_known_case
                    && (path.extension().is_none() || has_extension(path, &LIKELY_EXTENSIONS)))
    };
    // Searches the directory of the cases and its siblings, unless the siblings are other problems.
    let roots = case_path.ancestors().skip(1).zip([1, 2]);
    let roots = roots.filter(|&(root, _)| Some(root) != tester_directory.parent());
    let roots = roots.chain([(tester_directory.as_path(), MAX_SEARCH_DEPTH)]);
    let walks = roots.map(|(root, depth)| WalkDir::new(root).max_depth(depth).sort_by_file_name());
    let mut paths = walks.flatten().flatten().map(walkdir::DirEntry::into_path);
    let Some(answer) = paths.find(|path| path.is_file() && is_candidate(path)) else {
        return Ok(());
    };

    let answer = pathdiff::diff_paths(&answer, &tester_directory).unwrap_or(answer);
    let file_name = answer.file_name().unwrap_or_default().to_string_lossy();
    let template = answer.with_file_name(if get_stem(&answer) == name {
        file_name.replacen(&name, NAME_PLACEHOLDER, 1)
    } else {
        file_name.replacen(number, NUMBER_PLACEHOLDER, 1)
    });
    bail!(
        "{} has no answer in {}, but {} may be it. Add to referee.toml `answers = {template:?}` if so, \
         or `answers = \"none\"` if the judge needs no answers",
        case.display(),
        case.with_extension(ANSWER_EXTENSIONS[0]).display(),
        answer.display()
    )
}
