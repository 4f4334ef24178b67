//! Builds one student's directory by copying the parts of the submission and extracting its
//! archives.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::archive::{self, FailedMembers};
use super::contents::list_files;
use super::find_unused_name;
use super::lms_naming::SubmissionSite;
use super::scan::{ExtractionIssues, SubmissionPart};
use super::writer::{BoundedWriter, ExtractionError, STUDENT_LIMITS};
use crate::build::NOT_IMPORTED_FILE;
use crate::files::{self, FileKind, get_file_name};
use crate::model::{format_count, format_path_list};

const MAX_NESTING_DEPTH: usize = 4;

/// Builds the directory `root` from one student's submission, within the per-student extraction
/// limits.
pub struct SubmissionAssembler<'a> {
    root: &'a Path,
    writer: BoundedWriter,
    notes: &'a mut Vec<String>,
    problems: Vec<String>,
}

impl<'a> SubmissionAssembler<'a> {
    pub fn new(root: &'a Path, notes: &'a mut Vec<String>) -> Self {
        Self {
            root,
            writer: BoundedWriter::new(STUDENT_LIMITS),
            notes,
            problems: Vec::new(),
        }
    }

    /// Creates `root` from `parts`. Returns a description of the problem if the directory contains
    /// no program.
    pub fn assemble_submission(
        mut self,
        parts: &[SubmissionPart],
        issues: &ExtractionIssues,
    ) -> io::Result<Option<String>> {
        fs::create_dir(self.root)?;
        parts
            .iter()
            .try_for_each(|part| self.copy_part(part, &issues.failed_members))?;
        if self.problems.is_empty() {
            self.extract_nested_archives(parts[0].label.site != SubmissionSite::Plain)?;
        } else {
            // An incomplete program would fail with a misleading error, so remove all copied files.
            fs::remove_dir_all(self.root)?;
            fs::create_dir(self.root)?;
        }
        let files = list_files(self.root)?;
        let has_program = has_code(&files);
        if !has_program && self.problems.is_empty() {
            self.problems.push(match files.len() {
                0 => "the submission is empty".into(),
                _ if let Some(file) =
                    files.iter().find(|file| is_source_with_txt_extension(file)) =>
                {
                    let name = file.display();
                    format!("{name} was saved as a text file; take the .txt off its name")
                }
                _ => format!("no program was sent, only {}", format_path_list(&files)),
            });
        }
        if !self.problems.is_empty() {
            let file = self.root.join(NOT_IMPORTED_FILE);
            if !file.is_dir() {
                fs::write(file, self.problems.join("\n") + "\n")?;
            }
        }
        let skipped_paths = &self.writer.skipped_paths;
        if !skipped_paths.is_empty() {
            let names = format_path_list(skipped_paths);
            self.notes
                .push(format!("left out links or outside paths: {names}"));
        }
        let is_in_submission =
            |path: &&PathBuf| parts.iter().any(|part| path.starts_with(&part.path));
        let renamed_count = issues.renamed_paths.iter().filter(is_in_submission).count()
            + self.writer.renamed_paths.len();
        if renamed_count > 0 {
            let names = format_count(renamed_count, "file name");
            self.notes
                .push(format!("changed {names} that Linux does not allow"));
        }
        if has_program {
            self.notes.append(&mut self.problems);
        }
        Ok((!has_program).then(|| self.problems.join("; ")))
    }

    fn copy_part(
        &mut self,
        part: &SubmissionPart,
        failed_members: &FailedMembers,
    ) -> io::Result<()> {
        let file = part.label.file_name.as_deref();
        let mut failed_members = failed_members.iter();
        if let Some((path, extraction_error)) =
            failed_members.find(|(path, _)| path.starts_with(&part.path))
        {
            let name = file.map_or_else(|| get_file_name(path), str::to_owned);
            self.problems.push(format!("{name} {extraction_error}"));
            return Ok(());
        }
        if part.path.is_symlink() {
            let problem = "the submission is a link, and links are not followed";
            self.problems.push(problem.into());
            return Ok(());
        }
        let destination = match file {
            None if part.path.is_dir() => Ok(Some(self.root.to_owned())),
            _ => self
                .writer
                .resolve_path(self.root, file.unwrap_or("submission")),
        };
        let copy_result = match destination {
            Ok(Some(destination)) => self.writer.copy_recursively(&part.path, &destination),
            other => other.map(drop),
        };
        copy_result.or_else(|extraction_error| {
            self.record_error(file.unwrap_or("the submission"), extraction_error)
        })
    }

    fn record_error(&mut self, name: &str, extraction_error: ExtractionError) -> io::Result<()> {
        if let ExtractionError::Host(error) = extraction_error {
            return Err(error);
        }
        self.problems.push(format!("{name} {extraction_error}"));
        Ok(())
    }

    /// Extracts nested archives until `root` contains a program, since an archive next to a program
    /// is treated as its data. If `has_uploaded_files` is set, top-level archives are always
    /// extracted.
    fn extract_nested_archives(&mut self, has_uploaded_files: bool) -> io::Result<()> {
        let mut failed_archives = HashSet::new();
        for depth in 0..=MAX_NESTING_DEPTH {
            let mut archives = list_files(self.root)?;
            let has_program = has_code(&archives);
            archives.retain(|file| {
                let is_upload = has_uploaded_files && depth == 0 && file.iter().count() == 1;
                FileKind::from_path(file) == FileKind::Archive && (is_upload || !has_program)
            });
            archives.retain(|file| !failed_archives.contains(file));
            if depth == MAX_NESTING_DEPTH && !archives.is_empty() {
                let problem = format!("its archives are nested over {MAX_NESTING_DEPTH} deep");
                self.problems.push(problem);
                break;
            }
            for file in &archives {
                let is_whole_submission = archives.len() == 1 && !has_program;
                if let Err(extraction_error) =
                    self.extract_archive(file, is_whole_submission, has_program)
                {
                    self.record_error(&get_file_name(file), extraction_error)?;
                    failed_archives.insert(file.clone());
                }
                if self.writer.is_limit_exceeded() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Extracts the archive `file`, and deletes it unless `keep_archive` is set.
    ///
    /// The contents go into the archive's parent directory if `is_whole_submission` is set or they
    /// are a single directory, provided that no name conflicts. Otherwise they go into a new
    /// subdirectory.
    fn extract_archive(
        &mut self,
        file: &Path,
        is_whole_submission: bool,
        keep_archive: bool,
    ) -> Result<(), ExtractionError> {
        let (path, name) = (self.root.join(file), get_file_name(file));
        let parent_directory = path.parent().unwrap_or(self.root);
        let temp_directory = tempfile::tempdir_in(self.root.parent().unwrap_or(self.root))?;
        let extracted_directory = temp_directory.path().join("files");
        let failed_members =
            archive::extract_archive(&path, &extracted_directory, &mut self.writer)?;
        if let Some((_, extraction_error)) = failed_members.into_iter().next() {
            return Err(extraction_error);
        }
        if !keep_archive {
            fs::remove_file(&path)?;
        }
        let names = fs::read_dir(&extracted_directory)?.map_ok(|entry| entry.file_name());
        let names: Vec<_> = names.try_collect()?;
        let is_single_directory =
            matches!(&names[..], [only_name] if extracted_directory.join(only_name).is_dir());
        if (is_whole_submission || is_single_directory)
            && names
                .iter()
                .all(|name| !parent_directory.join(name).exists())
        {
            for name in names {
                fs::rename(extracted_directory.join(&name), parent_directory.join(name))?;
            }
            self.notes.push(format!("unpacked {name}"));
        } else {
            let directory_name = find_unused_name(files::strip_extension(&name), |name| {
                parent_directory.join(name).exists()
            });
            fs::rename(extracted_directory, parent_directory.join(&directory_name))?;
            self.notes
                .push(format!("unpacked {name} into {directory_name}/"));
        }
        Ok(())
    }
}

fn has_code(files: &[PathBuf]) -> bool {
    files
        .iter()
        .any(|file| FileKind::from_path(file) == FileKind::Code)
}

/// Returns whether `file` has a name such as `bot.py.txt`, which Notepad produces when saving
/// `bot.py`.
fn is_source_with_txt_extension(file: &Path) -> bool {
    let intended_path = file.with_extension("");
    files::has_extension(file, "txt")
        && intended_path.extension().is_some()
        && FileKind::from_path(intended_path) == FileKind::Code
}
