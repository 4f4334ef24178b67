//! `arena import`: extracts an LMS download into one directory per student.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use itertools::Itertools;

use super::{CommandStatus, print_json, print_styled};
use crate::class::import;
use crate::config::{GameFlags, is_config, read_ladder_config, values};
use crate::report;

/// Turn a course site's download into one directory for each student
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena import download.zip submissions
  arena import late.zip submissions         only newer work is replaced

It knows Moodle, Canvas, Blackboard, Brightspace and GitHub Classroom, and takes any directory with a
file, a directory or an archive for each student.")]
pub struct ImportArgs {
    /// A zip, a tar or a directory; it is not changed
    #[arg(value_parser = values::create_path_parser())]
    download: PathBuf,
    /// The output directory
    #[arg(value_parser = values::create_path_parser())]
    dir: PathBuf,
    /// Print one JSON object instead of lines
    #[arg(long)]
    json: bool,
}

impl ImportArgs {
    pub fn run(self) -> Result<CommandStatus> {
        let summary = import::import_download(&self.download, &self.dir)?;
        if self.json {
            return print_json(&summary);
        }
        let config = find_class_config(&self.dir);
        print_styled(|out| {
            report::terminal::import::write_import_summary(out, &summary, &self.dir)?;
            report::terminal::import::write_next_step(out, &self.dir, config.as_deref())
        })?;
        Ok(CommandStatus::Done)
    }
}

/// Returns the first ladder config, in the working directory or the parent of `class_directory`,
/// that lists a bot inside `class_directory`.
fn find_class_config(class_directory: &Path) -> Option<PathBuf> {
    let canonical_directory = class_directory.canonicalize().ok()?;
    let mut files = Vec::new();
    for directory in [Path::new(""), class_directory.parent()?] {
        let entries = fs::read_dir(Path::new(".").join(directory)).into_iter();
        let entries = entries.flatten().flatten();
        files.extend(
            entries
                .map(|file| directory.join(file.file_name()))
                .sorted(),
        );
    }
    files.retain(|file| is_config(file));
    files.into_iter().find(|file| {
        let bots = read_ladder_config(file, &GameFlags::default()).map(|request| request.bots);
        let mut paths = bots
            .iter()
            .flatten()
            .flat_map(|bot| bot.source.list_paths());
        paths.any(|path| {
            path.canonicalize()
                .is_ok_and(|path| path.starts_with(&canonical_directory))
        })
    })
}
