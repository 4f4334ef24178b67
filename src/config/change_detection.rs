//! Detects changes to a ladder's input files by their metadata, without reading a bot's file
//! contents.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{EventFlags, EventRequest, RESULTS_DIRECTORY, courses, pattern};
use crate::bot::{BotSource, BotSpec};
use crate::build::list_workspace_inputs;
use crate::engine::GameChoice;
use crate::files::{is_generated, is_system_artifact, is_tool_file};
use crate::model::FileStamp;

/// Maximum number of entries scanned per root. A bot with more files is unplayable.
const MAX_FILES: usize = 60_000;

/// A snapshot of a ladder's bots and input files. Two snapshots are equal if no input was modified
/// between them.
#[derive(Clone, PartialEq)]
pub struct LadderInputsState {
    bots: Vec<String>,
    files: Vec<(PathBuf, FileStamp)>,
}

impl LadderInputsState {
    pub fn capture_state(request: &EventRequest, flags: &EventFlags) -> Self {
        let mut roots = Vec::from_iter(request.config_path.clone());
        roots.extend(request.bots.iter().flat_map(list_input_paths));
        roots.extend_from_slice(&request.courses);
        roots.extend(courses::expand_course_flags(&flags.course).unwrap_or_default());
        roots.extend(
            flags
                .game
                .override_compiler_options(request.compiler_options.clone())
                .include,
        );
        let flag_game = flags.game.resolve_game().ok().flatten();
        if let Some(GameChoice::Refereed(referee)) = flag_game.as_ref().or(request.game.as_ref()) {
            roots.extend(list_input_paths(referee));
        }
        Self {
            bots: request.bots.iter().map(format_bot_identity).collect(),
            files: roots
                .iter()
                .flat_map(|root| collect_file_states(root, request.results_path.as_deref()))
                .collect(),
        }
    }
}

/// Returns the spec of `bot`, plus the tree hash for a Git revision, since a name such as `HEAD`
/// can resolve to a different tree later.
fn format_bot_identity(bot: &BotSpec) -> String {
    match &bot.source {
        BotSource::Revision(revision) => format!("{} {}", bot.format_spec(), revision.tree),
        _ => bot.format_spec(),
    }
}

/// Returns the source paths of `bot`, the files that its arguments and environment variables refer
/// to, and the inputs of its Cargo workspace.
fn list_input_paths(bot: &BotSpec) -> Vec<PathBuf> {
    let arguments = bot.parameters.arguments.iter();
    let values = arguments.map(|argument| {
        argument
            .split_once('=')
            .map_or(&**argument, |(_, value)| value)
    });
    let files = values
        .chain(bot.parameters.variables.values().map(String::as_str))
        .map(|value| bot.base_directory.join(value))
        .filter(|path| path.is_file());
    let paths = bot.source.list_paths();
    let workspace_inputs = paths.iter().flat_map(|path| list_workspace_inputs(path));
    files.chain(workspace_inputs).chain(paths.clone()).collect()
}

fn collect_file_states(
    root: &Path,
    results_path: Option<&Path>,
) -> impl Iterator<Item = (PathBuf, FileStamp)> {
    // Results files are excluded, since they may be inside a bot's directory.
    let results_paths = [results_path, Some(Path::new(RESULTS_DIRECTORY))]
        .into_iter()
        .flatten();
    let results_paths: Vec<PathBuf> = results_paths
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    let is_input = move |entry: &DirEntry| {
        let path = entry.path();
        let is_ignored =
            is_system_artifact(entry.file_name()) || is_tool_file(path) || is_generated(path);
        let is_result = results_paths
            .iter()
            .any(|results_file| results_file == path)
            || pattern::is_journal(path);
        entry.depth() == 0 || !(is_ignored || is_result)
    };
    let canonical_root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
    let entries = WalkDir::new(canonical_root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_input);
    // Directories are excluded, because an editor's temporary files change their `ctime`.
    let files = entries
        .take(MAX_FILES)
        .flatten()
        .filter(|entry| !entry.file_type().is_dir());
    files.filter_map(|entry| {
        let metadata = entry.path().symlink_metadata().ok()?;
        Some((entry.into_path(), FileStamp::from(&metadata)))
    })
}
