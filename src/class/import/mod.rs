//! Imports a download from a learning management system into one directory per student.
//!
//! The entry point is [`import_download`], which returns an [`ImportSummary`]. `DownloadScanner`
//! groups the download's files by student, using the `SubmissionLabel` parsed from each name.
//! `select_latest_parts` selects each student's latest submission, and `SubmissionAssembler` copies
//! and extracts it into a staging directory. `install_submission` then compares that directory with
//! the `ImportManifest` and installs it.

mod archive;
mod assemble;
mod contents;
mod install;
mod latest_submission;
mod lms_naming;
mod manifest;
mod scan;
mod writer;

use std::fs;
use std::path::{self, Path};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::Serialize;

use self::assemble::SubmissionAssembler;
pub use self::contents::find_identical_submissions;
use self::lms_naming::SubmissionSite;
use self::manifest::{ImportManifest, ImportRecord};
use self::scan::{DownloadScanner, ExtractionIssues, SubmissionPart};
use crate::build::NOT_IMPORTED_FILE;
use crate::files;
use crate::model::take_prefix_bytes;

/// The result of importing one download.
#[derive(Serialize)]
pub struct ImportSummary {
    /// The students in this download.
    pub students: Vec<ImportedStudent>,
    /// The files in the download that belong to no student.
    #[serde(rename = "passed_over")]
    pub skipped_files: Vec<String>,
    /// The groups of students with identical submissions, among all imports into the class
    /// directory.
    #[serde(rename = "identical")]
    pub identical_groups: Vec<Vec<String>>,
}

/// The result of importing one student's submission.
#[derive(Serialize)]
pub struct ImportedStudent {
    /// The student's name, which is also the name of the student's directory.
    pub name: String,
    pub site: SubmissionSite,
    #[serde(rename = "from")]
    pub source_names: Vec<String>,
    pub change: SubmissionChange,
    pub notes: Vec<String>,
    /// The reason why the submission has no program, if it has none.
    pub problem: Option<String>,
}

/// The effect of an import on a student's directory.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SubmissionChange {
    New,
    Updated,
    Unchanged,
}

/// Imports the archive or directory `download` into `class_directory`, without modifying
/// `download`.
pub fn import_download(download: &Path, class_directory: &Path) -> Result<ImportSummary> {
    let canonical_download = download
        .canonicalize()
        .with_context(|| format!("cannot read {}; check the path", download.display()))?;
    ensure!(
        canonical_download.is_dir() || canonical_download.is_file(),
        "{} is neither an archive nor a directory",
        download.display()
    );
    ensure!(
        !has_path_overlap(&canonical_download, class_directory)?,
        "{} and {} lie one within the other, and a download is never changed; import into a directory beside it",
        download.display(),
        class_directory.display()
    );
    let mut manifest = ImportManifest::open(class_directory)
        .with_context(|| format!("cannot import into {}", class_directory.display()))?;
    let DownloadScanner {
        parts_by_student,
        skipped_files,
        issues,
        ..
    } = DownloadScanner::scan_download(&canonical_download, &manifest)?;
    ensure!(
        !parts_by_student.is_empty(),
        "{} holds no submissions; is it the right download?",
        download.display()
    );
    let mut students = Vec::new();
    for parts in parts_by_student.into_values() {
        let name = parts[0].label.student.clone();
        let student = import_student(parts, &issues, class_directory, &mut manifest);
        students.push(student.with_context(|| format!("cannot import {name}"))?);
    }
    students.sort_by_cached_key(|student| student.name.to_lowercase());
    let directories = manifest.records().map(|record| &record.directory).sorted();
    Ok(ImportSummary {
        students,
        skipped_files,
        identical_groups: find_identical_submissions(
            directories.map(|name| (name.clone(), class_directory.join(name))),
        ),
    })
}

/// Returns whether either path contains the other. `class_directory` need not exist yet.
fn has_path_overlap(download: &Path, class_directory: &Path) -> Result<bool> {
    let class_directory = path::absolute(class_directory)?;
    let existing_ancestor = class_directory
        .ancestors()
        .find_map(|path| path.canonicalize().ok());
    let existing_ancestor = existing_ancestor.unwrap_or_default();
    Ok(existing_ancestor.starts_with(download)
        || (class_directory.exists() && download.starts_with(existing_ancestor)))
}

fn import_student(
    parts: Vec<SubmissionPart>,
    issues: &ExtractionIssues,
    class_directory: &Path,
    manifest: &mut ImportManifest,
) -> Result<ImportedStudent> {
    let source_names = parts.iter().map(|part| files::get_file_name(&part.path));
    let source_names = source_names.collect_vec();
    let mut notes = Vec::new();
    let parts = latest_submission::select_latest_parts(parts, &mut notes);
    let label = &parts[0].label;
    let timestamp = parts.iter().map(|part| &part.label.timestamp).max();
    let staging_directory = manifest.get_temp_directory().join("draft");
    let problem = SubmissionAssembler::new(&staging_directory, &mut notes)
        .assemble_submission(&parts, issues)?;
    let record = ImportRecord {
        id: label.id.clone(),
        directory: sanitize_directory_name(&label.student),
        source_names: source_names.clone(),
        timestamp: timestamp.cloned().unwrap_or_default(),
        contents: contents::hash_directory_files(&staging_directory)?,
        replaced_digests: Vec::new(),
        problem,
    };
    let (change, record) = install::install_submission(
        &staging_directory,
        record,
        class_directory,
        manifest,
        &mut notes,
    )?;
    if staging_directory.exists() {
        fs::remove_dir_all(staging_directory)?;
    }
    // The teacher may have fixed the directory manually and removed the marker file of the failed
    // import.
    let is_manually_fixed = !class_directory
        .join(&record.directory)
        .join(NOT_IMPORTED_FILE)
        .exists();
    Ok(ImportedStudent {
        name: record.directory,
        site: label.site,
        source_names,
        change,
        notes,
        problem: record.problem.filter(|_| !is_manually_fixed),
    })
}

/// Converts the name `student` into a directory name that needs no shell quoting, contains no glob
/// characters and is not hidden.
fn sanitize_directory_name(student: &str) -> String {
    let is_combining_mark = |character| ('\u{300}'..'\u{370}').contains(&character);
    let is_name_character =
        |character: char| character.is_alphanumeric() || is_combining_mark(character);
    let tokens =
        student.split(|character| !is_name_character(character) && !"_.@".contains(character));
    let name = tokens.filter(|token| !token.is_empty()).join("-");
    let name = name.trim_start_matches(|character| !is_name_character(character));
    match take_prefix_bytes(name, 120) {
        "" => "student".into(),
        name => name.into(),
    }
}

/// Returns the first of `name`, `name-2`, `name-3` and so on for which `is_in_use` is false.
fn find_unused_name(name: &str, is_in_use: impl Fn(&str) -> bool) -> String {
    let (mut candidate, mut suffix) = (name.to_owned(), 1);
    while is_in_use(&candidate) {
        suffix += 1;
        candidate = format!("{name}-{suffix}");
    }
    candidate
}
