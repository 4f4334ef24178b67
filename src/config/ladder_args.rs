//! Interprets the positional arguments of a ladder as either a config or a list of bots.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use glob::Pattern;

use super::bots::parse_bot_args;
use super::file::has_bots_key;
use super::{
    EventFlags, EventRequest, RESULTS_DIRECTORY, courses, is_config, pattern, read_ladder_config,
};
use crate::engine::GameChoice;

/// The definition of a ladder's bots: a config file or command-line arguments.
pub enum LadderSource {
    Config(PathBuf),
    /// Bot specs and glob patterns.
    BotArgs(Vec<String>),
}

impl LadderSource {
    pub fn from_args(mut args: Vec<PathBuf>, flags: &EventFlags) -> Result<Self> {
        ensure!(
            !args.is_empty(),
            "only courses are named; name a config or bots too"
        );
        if let [arg] = args.as_slice()
            && (is_config(arg) || has_bots_key(arg))
        {
            return Ok(Self::Config(arg.clone()));
        }
        collapse_directory_args(&mut args, &list_event_files(flags)?);
        ensure!(
            !args.iter().any(|arg| is_config(arg) && arg.is_file()),
            "a ladder takes one config, or bots, but got {args:?}; list the bots in the config, and put --course before courses"
        );
        let texts = args.iter().map(|arg| {
            let text = arg.to_str().map(str::to_owned);
            text.with_context(|| format!("{arg:?} is not UTF-8; quote a pattern that matches it"))
        });
        Ok(Self::BotArgs(texts.collect::<Result<_>>()?))
    }

    /// Builds the ladder's request from the current state of its files.
    pub fn read_request(&self, flags: &EventFlags) -> Result<EventRequest> {
        match self {
            Self::Config(config) => Ok(read_ladder_config(config, &flags.game)?),
            Self::BotArgs(args) => build_request(args, Path::new(""), &list_event_files(flags)?),
        }
    }
}

/// Builds a request from the bots in `args`, relative to `base`. Patterns never match
/// `event_files`.
pub(super) fn build_request(
    args: &[String],
    base: &Path,
    event_files: &[PathBuf],
) -> Result<EventRequest> {
    let (bots, skipped_files) =
        parse_bot_args(args, base, event_files).map_err(|error| anyhow!(error))?;
    Ok(EventRequest {
        bot_args: args.to_vec(),
        bots,
        skipped_files,
        ..EventRequest::default()
    })
}

fn list_event_files(flags: &EventFlags) -> Result<Vec<PathBuf>> {
    let mut files = courses::expand_course_flags(&flags.course)?;
    files.extend_from_slice(&flags.course);
    files.extend_from_slice(&flags.game.include);
    files.extend(flags.out.clone());
    if let Some(GameChoice::Refereed(referee)) = flags.game.resolve_game()? {
        files.extend(referee.source.list_paths());
    }
    Ok(files)
}

/// Reverses a shell's expansion of `DIRECTORY/*`: if `args` include every bot in a directory, they
/// are replaced by that pattern.
fn collapse_directory_args(args: &mut Vec<PathBuf>, event_files: &[PathBuf]) {
    let wildcard = Pattern::new("*").expect("this is a pattern");
    let event_files = event_files.iter().map(PathBuf::as_path);
    let event_files: HashSet<PathBuf> = event_files
        .chain([Path::new(RESULTS_DIRECTORY)])
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    let is_bot = |path: &&PathBuf| {
        let is_event_file = path
            .canonicalize()
            .is_ok_and(|canonical_path| event_files.contains(&canonical_path));
        !is_event_file && !pattern::is_document(path) && !courses::is_course_file(path)
    };
    let arg_paths: HashSet<PathBuf> = args.iter().cloned().collect();
    let directories: HashSet<&Path> = arg_paths.iter().filter_map(|arg| arg.parent()).collect();
    for directory in directories {
        let entries = pattern::list_matching_entries(directory, &wildcard);
        let bots: Vec<&PathBuf> = entries.iter().filter(is_bot).collect();
        // In the working directory, a single bot or a config is assumed to be an explicit argument,
        // not a glob match.
        let has_config = entries
            .iter()
            .any(|path| arg_paths.contains(path) && is_config(path));
        let is_explicit_argument =
            directory.as_os_str().is_empty() && (bots.len() == 1 || has_config);
        if bots.is_empty()
            || is_explicit_argument
            || !bots.iter().all(|bot| arg_paths.contains(*bot))
        {
            continue;
        }
        let (Some(text), Some(first_index)) = (
            directory.to_str(),
            args.iter().position(|arg| entries.contains(arg)),
        ) else {
            continue;
        };
        args.retain(|arg| !entries.contains(arg));
        args.insert(first_index, Path::new(&Pattern::escape(text)).join("*"));
    }
}
