//! Selects a student's latest submission from all parts in a download, and restores the original
//! file names.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::lms_naming::{SubmissionSite, compile_regex};
use super::scan::SubmissionPart;
use crate::files::text_file::{self, MAX_FILE_BYTES};
use crate::files::{FileKind, get_file_name};
use crate::model::format_count;

/// Returns the parts to import, and appends to `notes` what was skipped or renamed. If two parts
/// have the same name, the later part takes precedence.
pub fn select_latest_parts(
    mut parts: Vec<SubmissionPart>,
    notes: &mut Vec<String>,
) -> Vec<SubmissionPart> {
    parts.sort_by_key(|part| (part.label.is_late, part.label.timestamp.clone()));
    if parts.iter().any(|part| part.label.is_late) {
        notes.push("late".into());
    }
    match parts[0].label.site {
        SubmissionSite::Moodle | SubmissionSite::Plain => parts,
        SubmissionSite::Canvas => select_latest_file_versions(parts, notes),
        SubmissionSite::Brightspace => select_last_attempt(parts, notes),
        SubmissionSite::Blackboard => select_last_attempt(apply_receipts(parts), notes),
    }
}

fn can_be_program(part: &SubmissionPart) -> bool {
    match &part.label.file_name {
        Some(file) => !FileKind::from_path(file).is_document(),
        None => fs::read_dir(&part.path)
            .into_iter()
            .flatten()
            .flatten()
            .any(|entry| !FileKind::from_path(entry.file_name()).is_document()),
    }
}

/// Removes the parts that are older than the last part that may be a program. A document submitted
/// after the program therefore does not replace the program.
fn select_last_attempt(
    mut parts: Vec<SubmissionPart>,
    notes: &mut Vec<String>,
) -> Vec<SubmissionPart> {
    let Some(last_program) = parts.iter().rfind(|part| can_be_program(part)) else {
        return parts;
    };
    let time = last_program.label.timestamp.clone();
    let earlier_parts = parts.extract_if(.., |part| part.label.timestamp < time);
    let earlier_count = earlier_parts
        .map(|part| part.label.timestamp)
        .dedup()
        .count();
    if earlier_count > 0 {
        let count_text = format_count(earlier_count, "earlier attempt");
        notes.push(format!("passed over {count_text}"));
    }
    parts
}

/// Updates the labels of `parts` from Blackboard's receipts, which contain the student's name and
/// the original name of each file.
fn apply_receipts(mut parts: Vec<SubmissionPart>) -> Vec<SubmissionPart> {
    static STUDENT_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"^Name: (.+) \((.+)\)"));
    static FILE_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"Original filename: ([^\r\n/\\]+)\s+Filename: ([^\r\n]+)"));
    let receipts = parts.iter().filter(|part| part.label.file_name.is_none());
    let receipts = receipts
        .map(|part| read_text_or_empty(&part.path))
        .join("\n");
    let student = STUDENT_PATTERN.captures(&receipts);
    for part in &mut parts {
        if let Some(student) = &student {
            part.label.student = format!("{}_{}", &student[1], &student[2]);
        }
        let name = get_file_name(&part.path);
        let mut files = FILE_PATTERN.captures_iter(&receipts);
        if part.label.file_name.is_none() {
            part.label.file_name = Some("receipt.md".into());
        } else if let Some(file) = files.find(|file| file[2] == name) {
            part.label.file_name = Some(file[1].into());
        }
    }
    parts
}

/// Removes the `-1`, `-2` or UUID suffix that Canvas appends when a student reuses a file name.
fn strip_canvas_suffix(uploaded_name: &str) -> String {
    static NAME_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(concat!(
            r"^(.+?)(?:-[1-9][0-9]?|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})+",
            r"((?:\.[A-Za-z0-9+]+)*)$"
        ))
    });
    NAME_PATTERN.replace(uploaded_name, "$1$2").into_owned()
}

fn select_latest_file_versions(
    mut parts: Vec<SubmissionPart>,
    notes: &mut Vec<String>,
) -> Vec<SubmissionPart> {
    let get_uploaded_name =
        |part: &SubmissionPart| part.label.file_name.clone().unwrap_or_default();
    let programs = parts.iter().filter(|part| can_be_program(part));
    let (late_parts, on_time_parts): (Vec<_>, Vec<_>) =
        programs.partition(|part| part.label.is_late);
    let is_resubmitted = |old_part: &&SubmissionPart| {
        let name = strip_canvas_suffix(&get_uploaded_name(old_part));
        late_parts
            .iter()
            .any(|new_part| strip_canvas_suffix(&get_uploaded_name(new_part)) == name)
    };
    if !late_parts.is_empty()
        && !on_time_parts.is_empty()
        && !on_time_parts.iter().any(is_resubmitted)
    {
        notes.push("passed over 1 earlier attempt".into());
        parts.retain(|part| part.label.is_late);
    }
    let source_files = parts
        .iter()
        .filter(|part| FileKind::from_path(get_uploaded_name(part)) == FileKind::Code);
    let source_files = source_files.map(|part| (&part.path, read_text_or_empty(&part.path)));
    let source_files = source_files.collect_vec();
    let mut selected_parts: Vec<SubmissionPart> = Vec::new();
    for part in parts.iter().rev() {
        let (uploaded_name, name) = (
            get_uploaded_name(part),
            strip_canvas_suffix(&get_uploaded_name(part)),
        );
        let mut other_sources = source_files.iter().filter(|(path, _)| **path != part.path);
        // A name such as `part-1.js` is the original name if another source file refers to it.
        let is_referenced =
            uploaded_name != name && other_sources.any(|(_, text)| text.contains(&uploaded_name));
        // A data file's numeric suffix may be original too, so import it under both names. The
        // extra copy is harmless.
        let names = match FileKind::from_path(&uploaded_name) {
            _ if is_referenced => vec![&uploaded_name],
            FileKind::Data if uploaded_name != name => vec![&name, &uploaded_name],
            _ => vec![&name],
        };
        let previous_count = selected_parts.len();
        for name in names {
            let file = Some(name.clone());
            if selected_parts
                .iter()
                .all(|selected_part| selected_part.label.file_name != file)
            {
                let mut part = part.clone();
                part.label.file_name = file;
                selected_parts.push(part);
            }
        }
        match selected_parts
            .get(previous_count)
            .and_then(|new_part| new_part.label.file_name.as_ref())
        {
            None => notes.push(format!("passed over the earlier {uploaded_name}")),
            Some(name) if *name != uploaded_name => {
                notes.push(format!("took {uploaded_name} as {name}"))
            }
            Some(_) => {}
        }
    }
    selected_parts
}

/// Reads `path` as text, truncated at the size limit for text files. Returns an empty string unless
/// `path` is a readable regular file; the copy step reports that error later.
fn read_text_or_empty(path: &Path) -> String {
    let mut bytes = Vec::new();
    if path.is_file() && !path.is_symlink() {
        let _ = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
    }
    text_file::decode_text(&bytes).into_owned()
}
