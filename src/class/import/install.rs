//! Moves a student's staged directory into the class directory, unless the existing directory
//! should be retained.

use std::fs;
use std::io;
use std::path::Path;

use itertools::Itertools;

use super::contents::{compute_digest, hash_directory_files};
use super::manifest::{ImportManifest, ImportRecord};
use super::{SubmissionChange, find_unused_name};
use crate::files::{FileKind, is_named_in};
use crate::model::format_path_list;

const SETTINGS_FILE_NAME: &str = "bot.toml";

/// Installs `staging_directory` in `class_directory` and updates `manifest`. `record` describes the
/// staged files, with a directory name derived from the student's name.
///
/// Returns the kind of change, and the record of the student's directory after the call.
pub fn install_submission(
    staging_directory: &Path,
    mut record: ImportRecord,
    class_directory: &Path,
    manifest: &mut ImportManifest,
    notes: &mut Vec<String>,
) -> io::Result<(SubmissionChange, ImportRecord)> {
    let previous_record = manifest.get(&record.id).cloned();
    record.directory = match &previous_record {
        Some(previous_record) => previous_record.directory.clone(),
        None => find_unused_name(&record.directory, |name| {
            is_name_in_use(name, class_directory, manifest)
        }),
    };
    let directory = class_directory.join(&record.directory);
    let Some(previous_record) = previous_record.filter(|_| directory.exists()) else {
        manifest.save_record(record.clone())?;
        fs::rename(staging_directory, directory)?;
        return Ok((SubmissionChange::New, record));
    };
    if record.contents == previous_record.contents {
        notes.clear();
        record.timestamp = record.timestamp.max(previous_record.timestamp);
        record.replaced_digests = previous_record.replaced_digests;
        manifest.save_record(record.clone())?;
        return Ok((SubmissionChange::Unchanged, record));
    }
    if is_older(&record, &previous_record) {
        let note = "this download has an earlier attempt; to take it, delete the directory first";
        *notes = vec![note.into()];
        return Ok((SubmissionChange::Unchanged, previous_record));
    }
    // A later submission without a program, such as a report, does not replace the existing
    // program.
    if let Some(problem) = record
        .problem
        .as_ref()
        .filter(|_| previous_record.problem.is_none())
    {
        *notes = vec![format!(
            "kept the earlier program, since in this download {problem}"
        )];
        return Ok((SubmissionChange::Unchanged, previous_record));
    }
    let mut removed_files = previous_record.contents.keys().collect_vec();
    removed_files.retain(|file| {
        FileKind::from_path(file) == FileKind::Code && !record.contents.contains_key(*file)
    });
    if !removed_files.is_empty() {
        notes.push(format!(
            "no longer has {}",
            format_path_list(&removed_files)
        ));
    }
    let backup_path = manifest.allocate_backup_path(&record.directory)?;
    let mut edited_files = list_edited_files(&directory, &previous_record)?;
    for edited_file in edited_files.extract_if(.., |edited_file| {
        can_carry_over(edited_file, &directory, staging_directory)
    }) {
        fs::copy(
            directory.join(&edited_file),
            staging_directory.join(&edited_file),
        )?;
        notes.push(format_kept_settings_note(
            &edited_file,
            staging_directory,
            &removed_files,
        )?);
    }
    let (edited_names, backup_display) = (format_path_list(&edited_files), backup_path.display());
    notes.push(match edited_files.len() {
        0 => format!("the earlier attempt is in {backup_display}"),
        _ => format!(
            "your changes to {edited_names} are not carried over; they are in {backup_display}"
        ),
    });
    record.replaced_digests = [
        previous_record.replaced_digests,
        vec![compute_digest(&previous_record.contents)],
    ]
    .concat();
    // The order of these three steps lets the next import complete an interrupted import.
    fs::rename(&directory, backup_path)?;
    manifest.save_record(record.clone())?;
    fs::rename(staging_directory, directory)?;
    Ok((SubmissionChange::Updated, record))
}

fn format_kept_settings_note(
    settings_file: &str,
    staging_directory: &Path,
    removed_files: &[&String],
) -> io::Result<String> {
    let bytes = fs::read(staging_directory.join(settings_file))?;
    let text = crate::files::text_file::decode_text(&bytes);
    let missing_file = removed_files
        .iter()
        .find(|file| is_named_in(Path::new(file), &text));
    Ok(match missing_file {
        Some(file) => {
            format!("kept your {settings_file}, but it still names {file}: correct or delete it")
        }
        None => format!("kept your {settings_file}"),
    })
}

fn is_name_in_use(name: &str, class_directory: &Path, manifest: &ImportManifest) -> bool {
    class_directory.join(name).symlink_metadata().is_ok()
        || manifest.records().any(|record| record.directory == name)
}

/// Returns whether `new_record` is an earlier attempt than `previous_record`. Without distinct
/// timestamps, an attempt is known to be earlier only if it has already been replaced.
fn is_older(new_record: &ImportRecord, previous_record: &ImportRecord) -> bool {
    if new_record.timestamp.is_empty()
        || previous_record.timestamp.is_empty()
        || new_record.timestamp == previous_record.timestamp
    {
        return previous_record
            .replaced_digests
            .contains(&compute_digest(&new_record.contents));
    }
    new_record.timestamp < previous_record.timestamp
}

/// Returns the files in `directory` that were added, changed or removed since the import that
/// `record` describes.
fn list_edited_files(directory: &Path, record: &ImportRecord) -> io::Result<Vec<String>> {
    let current_hashes = hash_directory_files(directory)?;
    let names = current_hashes.keys().merge(record.contents.keys()).dedup();
    let edited_names = names.filter(|name| current_hashes.get(*name) != record.contents.get(*name));
    Ok(edited_names.cloned().collect())
}

/// Returns whether `edited_file` can be copied into the new submission. Only `bot.toml` qualifies,
/// because old source code could be run instead of the new code.
fn can_carry_over(edited_file: &str, directory: &Path, staging_directory: &Path) -> bool {
    let target = staging_directory.join(edited_file);
    target.ends_with(SETTINGS_FILE_NAME)
        && directory.join(edited_file).is_file()
        && !target.is_dir()
        && target.parent().is_some_and(Path::is_dir)
}
