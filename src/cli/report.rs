//! `arena report`: writes a self-contained HTML report, or one private feedback page per bot.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;

use super::results_args::ResultsArgs;
use super::{CommandStatus, event, print_message};
use crate::analysis::{Results, Standings};
use crate::config::values;
use crate::files::signature::OutputKind;
use crate::model::format_count;
use crate::process::private_file;
use crate::report::{feedback, html};

/// Seeds below this value can be found by brute force on one computer.
const MIN_SECURE_SEED: u64 = 1 << 40;

/// Write the standings, plots and replays as one HTML page that needs no network
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena report --out report.html
  arena report results/maze.db --out maze.html
  arena report results/maze.db --per-bot feedback")]
pub struct ReportArgs {
    #[command(flatten)]
    results_args: ResultsArgs,
    /// The page to write; only an earlier report is ever replaced
    #[arg(long, value_name = "FILE", default_value = "report.html", value_parser = values::create_path_parser())]
    out: PathBuf,
    /// Write a private page for each bot into this directory instead
    #[arg(long, value_name = "DIR", conflicts_with = "out", value_parser = values::create_path_parser())]
    per_bot: Option<PathBuf>,
    /// Accept an event that is unfinished or has lost a tool, or one shard
    #[arg(long, requires = "per_bot")]
    partial: bool,
}

impl ReportArgs {
    pub fn run(self) -> Result<CommandStatus> {
        if let Some(output_directory) = &self.per_bot {
            let results = self.results_args.open_results()?;
            let standings = self
                .results_args
                .compute_grading_standings(&results, self.partial)?;
            return write_private_pages(&results, &standings, output_directory)
                .map(|()| CommandStatus::Done);
        }
        let out = self.out.display();
        ensure!(
            is_replaceable(&self.out),
            "{out} exists and is not a report of arena's; choose another --out"
        );
        let results = self.results_args.open_for_display()?;
        let html = if results.is_knockout() {
            html::bracket::render_page(&results)?
        } else if results.is_tuning() {
            html::tuning::render_page(
                &super::tune::build_tuning_view(&results, None)?,
                results.event.game.ranking,
            )?
        } else {
            html::render_report(&event::build_view(
                &results,
                &results.compute_standings()?,
                None,
            ))?
        };
        fs::create_dir_all(self.out.parent().unwrap_or(Path::new("")))
            .and_then(|()| private_file::write_file(&self.out, html))
            .with_context(|| format!("cannot write {out}"))?;
        print_message(&format!("Wrote {out}; open it in a browser."));
        Ok(CommandStatus::Done)
    }
}

fn write_private_pages(
    results: &Results,
    standings: &Standings,
    output_directory: &Path,
) -> Result<()> {
    let view = event::build_view(results, standings, None);
    let file_names = feedback::assign_file_names(view.bots.iter().map(|bot| bot.name));
    let paths = file_names
        .iter()
        .map(|file| output_directory.join(file))
        .collect_vec();
    for path in &paths {
        let can_overwrite = path.symlink_metadata().ok().is_none_or(|metadata| {
            metadata.is_file()
                && OutputKind::detect_from_file(path) == Some(OutputKind::PrivatePage)
        });
        ensure!(
            can_overwrite,
            "{} exists and is not a page that --per-bot wrote; move it, or name another directory",
            path.display()
        );
    }
    fs::create_dir_all(output_directory)
        .with_context(|| format!("cannot make the directory {}", output_directory.display()))?;
    feedback::for_each_feedback(
        &view,
        &list_directories_to_redact(results),
        |row_index, bot_feedback| {
            let path = &paths[row_index];
            private_file::write_file(path, html::render_private_page(bot_feedback)?)
                .with_context(|| format!("cannot write {}", path.display()))
        },
    )?;
    print_message(&format!(
        "Wrote {} in {}.",
        format_count(paths.len(), "page"),
        output_directory.display()
    ));
    let event = &results.event;
    if !event.game.is_scored
        && !event.courses.is_seed_random
        && event.courses.seed < MIN_SECURE_SEED
    {
        print_message(
            "The seed is small enough to be found by trying seeds against a replay's course. \
             If these courses will be used again, play without a stated seed.",
        );
    }
    Ok(())
}

/// Returns the host directories that a traceback or a compiler message is likely to contain.
fn list_directories_to_redact(results: &Results) -> Vec<PathBuf> {
    let file = results.store.path().canonicalize().ok();
    let directories = [
        file.and_then(|file| Some(file.parent()?.to_owned())),
        env::current_dir().ok(),
        Some(env::temp_dir()),
        dirs::cache_dir(),
        env::home_dir(),
    ];
    directories.into_iter().flatten().collect()
}

fn is_replaceable(path: &Path) -> bool {
    let is_empty = path.metadata().is_ok_and(|file| file.len() == 0);
    !path.is_file() || is_empty || OutputKind::detect_from_file(path) == Some(OutputKind::Page)
}
