//! Classifies a problem's files as case inputs, answers or auxiliary files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::answers::{AnswerLocation, reject_undeclared_answers};
use crate::config::courses::validate_file_count;

/// Extensions of answer files, as used by Kattis, Polygon and many course assignments.
pub const ANSWER_EXTENSIONS: [&str; 3] = ["ans", "a", "out"];
/// Extensions of the auxiliary files that a Kattis package stores next to its cases.
pub const AUXILIARY_EXTENSIONS: [&str; 5] = ["desc", "hint", "interaction", "yaml", "png"];

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|actual_extension| {
        extensions
            .iter()
            .any(|extension| actual_extension == *extension)
    })
}

/// Returns whether `path` has the extension of a case input, an answer or an auxiliary file.
pub fn is_case_or_answer(path: &Path) -> bool {
    has_extension(path, &["in"])
        || has_extension(path, &ANSWER_EXTENSIONS)
        || has_extension(path, &AUXILIARY_EXTENSIONS)
}

pub fn find_adjacent_answer(case: &Path) -> Option<PathBuf> {
    let candidates = ANSWER_EXTENSIONS.map(|extension| case.with_extension(extension));
    let mut candidates = candidates.into_iter();
    candidates.find(|answer| answer != case && answer.is_file())
}

/// Returns the case inputs among `files`, which may also include answers and auxiliary files.
pub fn select_inputs(files: &[PathBuf], location: &AnswerLocation) -> Result<Vec<PathBuf>> {
    // A template can map an answer file to its own path in a different form, so canonical paths are
    // compared.
    let get_real_path = |path: &Path| {
        path.with_file_name(".")
            .canonicalize()
            .ok()
            .zip(path.file_name().map(ToOwned::to_owned))
    };
    let answers = files.iter().filter_map(|case| {
        let answer = get_real_path(&location.find_answer(case)?);
        answer.filter(|answer| Some(answer) != get_real_path(case).as_ref())
    });
    let answers: HashSet<_> = answers.collect();
    let is_case = |file: &&PathBuf| {
        !get_real_path(file).is_some_and(|path| answers.contains(&path))
            && !has_extension(file, &AUXILIARY_EXTENSIONS)
    };
    let cases = files.iter().filter(is_case).unique().cloned().collect_vec();
    validate_file_count(cases.len())?;
    ensure!(
        files.is_empty() || !cases.is_empty(),
        "{} is a note on a case; name the cases' inputs, such as data/*.in",
        files[0].display()
    );
    Ok(cases)
}

/// Returns the answer file of each of `cases`. Fails if only some cases have one. Files in
/// `known_cases` are not treated as undeclared answers.
pub fn find_answers(
    cases: &[PathBuf],
    known_cases: &[PathBuf],
    location: &AnswerLocation,
    tester_directory: &Path,
) -> Result<Vec<Option<PathBuf>>> {
    let answers = cases
        .iter()
        .map(|case| location.find_answer(case))
        .collect_vec();
    match location {
        AnswerLocation::Disabled => return Ok(vec![None; cases.len()]),
        AnswerLocation::BesideCase if answers.iter().all(Option::is_none) => {
            reject_undeclared_answers(cases, known_cases, tester_directory)?;
            return Ok(answers);
        }
        AnswerLocation::BesideCase => {}
        AnswerLocation::Template { .. } => {
            if let Some(answer) = answers.iter().flatten().duplicates().next() {
                bail!(
                    "{} is the answer to several cases; make `answers` tell them apart, such as by {{directory}}",
                    answer.display()
                );
            }
        }
    }
    if let Some((case, _)) = cases
        .iter()
        .zip(&answers)
        .find(|(_, answer)| answer.is_none())
    {
        bail!(
            "{} has no answer; put one in {}, which may be empty",
            case.display(),
            location.get_expected_path(case).display()
        );
    }
    Ok(answers)
}

pub fn reject_answers_without_input(cases: &[PathBuf]) -> Result<()> {
    match cases
        .iter()
        .find(|case| has_extension(case, &ANSWER_EXTENSIONS))
    {
        Some(case) => bail!(
            "{} is named like an answer, and has no input beside it; name the cases' inputs, such as data/*.in",
            case.display()
        ),
        None => Ok(()),
    }
}
