//! Formats the terminal output of `arena import`.

use std::io::{self, Write};
use std::path::Path;

use glob::Pattern;
use itertools::Itertools;

use super::batch_check::write_identical_groups;
use crate::class::{ImportSummary, ImportedStudent, SubmissionChange};
use crate::model::format_count;
use crate::report::commands::quote_shell_arg;
use crate::report::table::{self, Column};
use crate::report::text::{sanitize_text, truncate_end};

const CHANGE_KINDS: [SubmissionChange; 3] = [
    SubmissionChange::New,
    SubmissionChange::Updated,
    SubmissionChange::Unchanged,
];

fn get_change_label(change: SubmissionChange) -> &'static str {
    match change {
        SubmissionChange::New => "new",
        SubmissionChange::Updated => "updated",
        SubmissionChange::Unchanged => "unchanged",
    }
}

pub fn write_import_summary(
    out: &mut dyn Write,
    import: &ImportSummary,
    class_directory: &Path,
) -> io::Result<()> {
    let students = &import.students;
    let names = students.iter().map(|student| sanitize_text(&student.name));
    let changes = students
        .iter()
        .map(|student| get_change_label(student.change).into());
    let table = table::render_table(vec![
        Column::from_text("Student", names),
        Column::from_text("Change", changes),
        Column::from_text("Notes", students.iter().map(format_student_notes)),
    ]);
    let counts = CHANGE_KINDS.map(|change| {
        let matching_students = students.iter().filter(|student| student.change == change);
        format!("{} {}", matching_students.count(), get_change_label(change))
    });
    let problems = students.iter().filter(|student| student.problem.is_some());
    writeln!(
        out,
        "{table}\n{} into {}: {}; {} without a program.",
        format_count(students.len(), "student"),
        sanitize_text(&class_directory.to_string_lossy()),
        counts.join(", "),
        problems.count()
    )?;
    if !import.skipped_files.is_empty() {
        let files = sanitize_text(&import.skipped_files.join(", "));
        writeln!(out, "Left out: {}", truncate_end(&files, 1000))?;
    }
    write_identical_groups(out, &import.identical_groups)
}

fn format_student_notes(student: &ImportedStudent) -> String {
    let problem = student.problem.iter();
    let problem = problem.map(|problem| format!("NOT IMPORTED: {problem}"));
    let notes = problem.chain(student.notes.iter().cloned());
    notes
        .map(|text| truncate_end(&sanitize_text(&text), 400))
        .join("; ")
}

pub fn write_next_step(
    out: &mut dyn Write,
    class_directory: &Path,
    config: Option<&Path>,
) -> io::Result<()> {
    if let Some(config) = config {
        let config = quote_shell_arg(&config.to_string_lossy());
        return writeln!(out, "\nNext:\n  arena check {config}");
    }
    let escaped_directory =
        Pattern::escape(class_directory.to_string_lossy().trim_end_matches('/'));
    let pattern = sanitize_text(&toml::Value::from(escaped_directory + "/*").to_string());
    writeln!(
        out,
        "\nSave this here as class.toml:\n  game = \"maze\"\n  bots = [{pattern}, \"house:wall-follower\"]\n\n\
         Next:\n  arena check class.toml"
    )
}
