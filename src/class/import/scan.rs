//! Scans a download, and groups its files and directories by student.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;

use super::archive::{self, FailedMembers};
use super::lms_naming::{SubmissionLabel, SubmissionSite};
use super::manifest::ImportManifest;
use super::writer::{BoundedWriter, DOWNLOAD_LIMITS, ExtractionError};
use crate::files::{
    self, FileKind, get_file_name, has_extension, has_stem, is_hidden, is_in_list,
    is_system_artifact,
};
use crate::model::take_prefix_chars;

const MAX_WRAPPER_DEPTH: usize = 4;

/// A file or directory in the download that belongs to one student.
#[derive(Clone)]
pub struct SubmissionPart {
    pub path: PathBuf,
    pub label: SubmissionLabel,
}

/// Traverses a download, extracts its LMS archives, and collects each student's
/// [`SubmissionPart`]s.
pub struct DownloadScanner<'a> {
    manifest: &'a ImportManifest,
    writer: BoundedWriter,
    download_name: String,
    extracted_archive_count: usize,
    /// Keyed by student ID.
    pub parts_by_student: BTreeMap<String, Vec<SubmissionPart>>,
    pub skipped_files: Vec<String>,
    pub issues: ExtractionIssues,
}

/// The members of the download that failed to extract or had to be renamed.
#[derive(Default)]
pub struct ExtractionIssues {
    pub failed_members: FailedMembers,
    pub renamed_paths: BTreeSet<PathBuf>,
}

/// A file or directory in the download, with the label parsed from its name, if any.
struct DownloadEntry {
    path: PathBuf,
    name: String,
    is_directory: bool,
    label: Option<SubmissionLabel>,
}

impl DownloadEntry {
    /// Returns the name without a file extension. For an unlabelled submission, this is the
    /// student's name.
    fn get_stem(&self) -> &str {
        if self.is_directory {
            &self.name
        } else {
            files::strip_extension(&self.name)
        }
    }

    fn is_document(&self) -> bool {
        !self.is_directory && FileKind::from_path(&self.name).is_document()
    }

    /// Returns whether the entry is metadata that the LMS or the teacher stores next to the
    /// submissions.
    fn is_metadata(&self) -> bool {
        let is_metadata_file = has_extension(&self.path, "csv tsv xlsx ods toml json db log")
            || has_stem(&self.path, "readme license licence")
            || self.name == "index.html";
        self.label.is_none()
            && (is_hidden(self.name.as_ref()) || (is_metadata_file && !self.is_directory))
    }

    fn is_project_marker(&self) -> bool {
        const MARKER_NAMES: &str = ".github src makefile cmakelists.txt package.json pom.xml build.gradle \
                             build.gradle.kts cargo.toml go.mod index.js";
        is_in_list(self.name.as_ref(), MARKER_NAMES) || has_stem(&self.path, "main bot program")
    }
}

impl<'a> DownloadScanner<'a> {
    pub fn scan_download(download: &Path, manifest: &'a ImportManifest) -> Result<Self> {
        let mut scanner = Self {
            manifest,
            writer: BoundedWriter::new(DOWNLOAD_LIMITS),
            download_name: get_file_name(download),
            extracted_archive_count: 0,
            parts_by_student: BTreeMap::new(),
            skipped_files: Vec::new(),
            issues: ExtractionIssues::default(),
        };
        let root = if download.is_dir() {
            download.to_owned()
        } else {
            scanner.extract_download(download)?
        };
        scanner.scan_directory(&root, 0)?;
        let skipped_paths = std::mem::take(&mut scanner.writer.skipped_paths).into_iter();
        scanner
            .skipped_files
            .extend(skipped_paths.map(|name| format!("{name} (a link or an unsafe path)")));
        scanner.issues.renamed_paths = std::mem::take(&mut scanner.writer.renamed_paths);
        Ok(scanner)
    }

    fn extract_download(&mut self, download: &Path) -> Result<PathBuf> {
        self.extracted_archive_count += 1;
        let root = self
            .manifest
            .get_temp_directory()
            .join(self.extracted_archive_count.to_string());
        let failed_members = archive::extract_archive(download, &root, &mut self.writer)
            .map_err(|error| create_download_error(&get_file_name(download), &error))?;
        // A member with an invalid path has no placeholder file for the scan to find, so report it
        // here.
        for (path, error) in failed_members.iter().filter(|(path, _)| !path.exists()) {
            let name = path.strip_prefix(&root).unwrap_or(path).to_string_lossy();
            let name_prefix = take_prefix_chars(&name, 80);
            self.skipped_files
                .push(format!("{name_prefix}, which {error}"));
        }
        self.issues.failed_members.extend(failed_members);
        Ok(root)
    }

    fn scan_directory(&mut self, directory: &Path, depth: usize) -> Result<()> {
        let entries = list_entries(directory)
            .with_context(|| format!("cannot read {}", directory.display()))?;
        let (metadata_entries, entries): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(DownloadEntry::is_metadata);
        self.skipped_files
            .extend(metadata_entries.into_iter().map(|entry| entry.name));
        let is_only_entry = entries.len() == 1;
        let mut unlabelled_entries = Vec::new();
        for entry in entries {
            match entry.label {
                Some(label) => self.add_labelled_part(entry.path, label),
                None if depth == MAX_WRAPPER_DEPTH => unlabelled_entries.push(entry),
                None if entry.is_directory && self.is_wrapper(&entry, is_only_entry) => {
                    self.scan_directory(&entry.path, depth + 1)?;
                }
                None if is_lms_archive(&entry) => {
                    let root = self.extract_download(&entry.path)?;
                    self.scan_directory(&root, depth + 1)?;
                }
                None => unlabelled_entries.push(entry),
            }
        }
        // Sort previously imported students first, so that they keep their IDs, and documents last,
        // so that each is added to the program with the same stem.
        unlabelled_entries.sort_by_key(|entry| {
            (
                entry.is_document(),
                self.manifest.find_id_by_source_name(&entry.name).is_none(),
            )
        });
        unlabelled_entries
            .into_iter()
            .for_each(|entry| self.add_unlabelled_entry(entry));
        Ok(())
    }

    /// Returns whether `directory` contains several students' submissions or wraps one, instead of
    /// being a submission itself.
    fn is_wrapper(&self, directory: &DownloadEntry, is_only_entry: bool) -> bool {
        let mut children = list_entries(&directory.path).unwrap_or_default();
        let is_project = children.iter().any(DownloadEntry::is_project_marker);
        if is_project || self.is_known_student(directory) {
            return false;
        }
        children.retain(|entry| !entry.is_metadata());
        if children
            .iter()
            .filter(|entry| entry.label.is_some())
            .count()
            * 2
            > children.len()
        {
            return true;
        }
        let is_clone = |entry: &&DownloadEntry| {
            [".git", ".github"]
                .iter()
                .any(|name| entry.path.join(name).exists())
        };
        if children.iter().filter(is_clone).count() > 1 {
            return true;
        }
        if !is_only_entry {
            return false;
        }
        // The directory is either a whole class, or the only student in a download of late
        // submissions.
        let name = directory.name.to_lowercase();
        let mut tokens = name.split(|character: char| !character.is_alphabetic());
        let is_container = |entry: &DownloadEntry| {
            entry.is_directory || FileKind::from_path(&entry.name) == FileKind::Archive
        };
        tokens.any(|token| is_in_list(token.as_ref(), "submissions late class download"))
            || children.iter().any(|entry| self.is_known_student(entry))
            || children.iter().filter(|entry| is_container(entry)).count() > 1
            || (self.manifest.is_empty()
                && (children.len() > 1 || children.iter().any(is_container)))
            || (directory.name == files::strip_extension(&self.download_name)
                && children.iter().all(is_container))
    }

    fn is_known_student(&self, entry: &DownloadEntry) -> bool {
        self.manifest
            .get(&format_plain_id(entry.get_stem()))
            .is_some()
    }

    fn add_labelled_part(&mut self, path: PathBuf, mut label: SubmissionLabel) {
        // Moodle names have no timestamp, so if two nested downloads contain the same student,
        // import both under separate IDs.
        while label.site == SubmissionSite::Moodle
            && self.is_id_used_in_other_directory(&label.id, &path)
        {
            label.id.push('+');
        }
        let parts = self.parts_by_student.entry(label.id.clone()).or_default();
        parts.push(SubmissionPart { path, label });
    }

    fn is_id_used_in_other_directory(&self, id: &str, path: &Path) -> bool {
        let parts = self.parts_by_student.get(id);
        parts.is_some_and(|parts| parts[0].path.parent() != path.parent())
    }

    fn add_unlabelled_entry(&mut self, entry: DownloadEntry) {
        let known_id = self.manifest.find_id_by_source_name(&entry.name);
        let mut id = known_id.map_or_else(|| format_plain_id(entry.get_stem()), str::to_owned);
        while self.is_id_used_in_other_directory(&id, &entry.path)
            || (self.parts_by_student.contains_key(&id) && !entry.is_document())
        {
            id.push('+');
        }
        let file_name = (!entry.is_directory).then_some(entry.name.as_str());
        let label = SubmissionLabel::new(
            SubmissionSite::Plain,
            id,
            entry.get_stem().into(),
            file_name,
        );
        self.add_labelled_part(entry.path, label);
    }
}

/// Converts `error` into a message about the download `name`. The default messages ask for a
/// resubmission, whereas the teacher can repeat a download.
fn create_download_error(name: &str, error: &ExtractionError) -> anyhow::Error {
    match error {
        ExtractionError::Truncated => anyhow!(
            "the download {name} is cut off before its end, so students may be missing; download it \
             again, or if you know it to be whole, unpack it and import the directory"
        ),
        ExtractionError::Damaged(cause) => {
            anyhow!("the download {name} is damaged or unreadable ({cause}); download it again")
        }
        _ => anyhow!("the download {name} {error}"),
    }
}

fn format_plain_id(stem: &str) -> String {
    format!("plain {stem}/")
}

/// Returns whether `entry` is a zip archive produced by an LMS, as opposed to a student's archive.
fn is_lms_archive(entry: &DownloadEntry) -> bool {
    if !has_extension(&entry.path, "zip") || entry.path.is_symlink() || !entry.path.is_file() {
        return false;
    }
    let names = archive::list_zip_paths(&entry.path);
    let is_labelled = |name: &&String| match name.split_once('/') {
        Some((directory, _)) => SubmissionLabel::from_file_name(directory, true).is_some(),
        None => SubmissionLabel::from_file_name(name, false).is_some(),
    };
    let has_program = names.iter().any(|name| {
        !name.contains('/')
            && FileKind::from_path(name) == FileKind::Code
            && SubmissionLabel::from_file_name(name, false).is_none()
    });
    !has_program && names.iter().filter(is_labelled).count() * 2 > names.len()
}

fn list_entries(directory: &Path) -> std::io::Result<Vec<DownloadEntry>> {
    let mut entries = Vec::new();
    for directory_entry in fs::read_dir(directory)? {
        let directory_entry = directory_entry?;
        if is_system_artifact(&directory_entry.file_name()) {
            continue;
        }
        let (path, is_directory) = (
            directory_entry.path(),
            directory_entry.file_type()?.is_dir(),
        );
        let name = get_file_name(&path);
        entries.push(DownloadEntry {
            label: SubmissionLabel::from_file_name(&name, is_directory),
            path,
            name,
            is_directory,
        });
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    clear_false_canvas_labels(&mut entries);
    Ok(entries)
}

/// Clears the Canvas labels whose file ID is not unique. Canvas assigns each file a unique ID, so
/// `hw_2026_1_ada.py` and `hw_2026_1_bob.py` only resemble Canvas names.
fn clear_false_canvas_labels(entries: &mut [DownloadEntry]) {
    let get_file_id = |entry: &DownloadEntry| {
        let label = entry
            .label
            .as_ref()
            .filter(|label| label.site == SubmissionSite::Canvas)?;
        Some((label.id.clone(), *label.timestamp.first()?))
    };
    let counts = entries.iter().filter_map(get_file_id).counts();
    for entry in entries {
        if get_file_id(entry).is_some_and(|id| counts[&id] > 1) {
            entry.label = None;
        }
    }
}
