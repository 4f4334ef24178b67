//! Derives hints from a failed bot's stderr, for failures that are caused by how the arena runs the
//! bot.

mod letter_case;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use self::letter_case::{find_case_mismatch, find_miscased_literal};
use super::absolute_paths::{find_absolute_path, find_path_in_error, read_string_literals};
use super::error_patterns::ErrorPattern;
use crate::files::{is_name_character, is_named_in};
use crate::model::Hint;
use crate::tools::find_on_path;

/// The information about a bot that is needed to turn its error output into a [`Hint`].
#[derive(Clone, Default)]
pub struct HintContext {
    is_sandboxed: bool,
    /// The original path of a single-file bot, or of a command's script.
    single_file: Option<PathBuf>,
    sibling_names: OnceLock<Vec<String>>,
    source_paths: Vec<PathBuf>,
    /// The cached hint about the first path literal in `source_paths` that the bot cannot open.
    source_hint: OnceLock<Option<Hint>>,
    /// The relative paths of the bot's files.
    pub file_paths: Arc<[PathBuf]>,
    /// The path of the bot's copy in the cache. It is stripped from messages, because the author
    /// should edit the original.
    pub copy_path: Option<PathBuf>,
    /// The paths of the bot's interpreters and their libraries, which appear in their own error
    /// messages.
    pub tool_paths: Vec<PathBuf>,
    /// The files in the bot's directory that are omitted from its copy.
    pub ignored_files: Vec<PathBuf>,
    pub out_of_memory_patterns: Vec<String>,
    /// For each include directory, the path of its copy and the path that the user gave.
    pub include_directories: Vec<(PathBuf, PathBuf)>,
    /// Whether the bot is Rust source with no `Cargo.toml`.
    pub is_rust_without_cargo: bool,
    /// The error in the bot's `package.json`, if any. Node ignores some errors, and does not report
    /// the location of the others.
    pub package_json_error: Option<String>,
}

/// The maximum number of "not found" lines that are searched for a name in the wrong letter case.
const MAX_NOT_FOUND_LINES: usize = 8;
const MAX_NOT_FOUND_LINE_BYTES: usize = 2048;

/// Hints for sandbox restrictions, in priority order: the first matching pattern selects the hint.
const SANDBOX_HINTS: [(ErrorPattern, Hint); 5] = [
    (ErrorPattern::NeedsNetwork, Hint::BuildsAreOffline),
    (ErrorPattern::NeedsSharedMemory, Hint::NoSharedMemory),
    (ErrorPattern::FileDenied, Hint::FileAccessDenied),
    (ErrorPattern::OperationDenied, Hint::NoSockets),
    (ErrorPattern::UnknownSyscall, Hint::SyscallDenied),
];

impl HintContext {
    pub fn new(is_sandboxed: bool, single_file: Option<PathBuf>) -> Self {
        Self {
            is_sandboxed,
            single_file,
            ..Self::default()
        }
    }

    pub fn with_sources(&self, source_paths: Vec<PathBuf>) -> Self {
        Self {
            source_paths,
            ..self.clone()
        }
    }

    /// Strips the paths of the bot's copy and of `work_directory` from `text`, so that a message is
    /// identical on every worker.
    pub fn normalize_paths(&self, text: &str, work_directory: &Path) -> String {
        let internal_paths = self
            .copy_path
            .as_deref()
            .into_iter()
            .chain([work_directory]);
        let text = internal_paths.fold(text.to_owned(), |text, path| {
            let text = text.replace(&format!("{}/./", path.display()), "");
            text.replace(&format!("{}/", path.display()), "")
        });
        self.restore_include_paths(text)
    }

    /// Replaces the path of each include directory's copy in `text` with the path that the user
    /// gave.
    pub fn restore_include_paths(&self, text: String) -> String {
        // Iterates in reverse, because the path of copy 1 is a prefix of the path of copy 10.
        self.include_directories
            .iter()
            .rev()
            .fold(text, |text, (copy_path, original_path)| {
                text.replace(
                    &*copy_path.to_string_lossy(),
                    &original_path.to_string_lossy(),
                )
            })
    }

    /// Returns a hint for a failed build, based on the compiler's `stderr`.
    pub fn find_build_hint(&self, stderr: &str) -> Option<Hint> {
        let is_atcoder_missing =
            |line: &str| line.contains("fatal error") && line.contains("atcoder/");
        if filter_not_found_lines(stderr).any(is_atcoder_missing) {
            return Some(Hint::NeedsAtCoderLibrary);
        }
        if ErrorPattern::NewerCSharp.matches_text(stderr) && find_on_path("dotnet").is_none() {
            return Some(Hint::NeedsDotnet);
        }
        let is_crate_missing =
            self.is_rust_without_cargo && ErrorPattern::MissingCrate.matches_text(stderr);
        self.find_hint(stderr)
            .or(is_crate_missing.then_some(Hint::NeedsManifest))
    }

    pub fn is_out_of_memory(&self, stderr: &str) -> bool {
        self.out_of_memory_patterns
            .iter()
            .any(|pattern| stderr.contains(pattern))
    }

    /// Returns the highest-priority hint that matches `stderr`.
    pub fn find_hint(&self, stderr: &str) -> Option<Hint> {
        if ErrorPattern::InvalidPackageJson.matches_text(stderr) {
            return Some(Hint::BadPackageJson(self.package_json_error.clone()));
        }
        if let Some(hint) = self.find_case_error(stderr) {
            return Some(hint);
        }
        if let Some(file) = self.find_missing_ignored_file(stderr) {
            return Some(Hint::NeedsIgnoredFile(file.display().to_string()));
        }
        if let Some(sibling) = self.find_missing_sibling(stderr) {
            return Some(Hint::NeedsSiblingFile(sibling.clone()));
        }
        if ErrorPattern::NeedsDisplay.matches_text(stderr) {
            return Some(Hint::NoDisplay);
        }
        if let Some(package) = find_missing_package(stderr) {
            return Some(Hint::NeedsPackage(package.into()));
        }
        let is_denied = ErrorPattern::FileDenied.matches_text(stderr)
            || ErrorPattern::OperationDenied.matches_text(stderr);
        if self.is_sandboxed && is_denied && ErrorPattern::Multiprocessing.matches_text(stderr) {
            return Some(Hint::NoSharedMemory);
        }
        if let Some(path) = self.find_inaccessible_absolute_path(stderr) {
            return Some(Hint::AbsolutePath(path));
        }
        let (_, hint) = SANDBOX_HINTS
            .into_iter()
            .find(|(pattern, _)| pattern.matches_text(stderr))?;
        self.is_sandboxed.then_some(hint)
    }

    /// Searches the string literals in the bot's source for a path that it cannot open. Used when
    /// stderr does not explain a failure.
    pub fn find_source_hint(&self) -> Option<Hint> {
        let compute_hint = || {
            let sources = self.source_paths.iter();
            let literals = sources.filter_map(|file| read_string_literals(file));
            let literals: Vec<String> = literals.flatten().collect();
            let absolute_path = find_absolute_path(&literals).filter(|_| self.is_sandboxed);
            absolute_path
                .map(Hint::AbsolutePath)
                .or_else(|| find_miscased_literal(&literals, &self.file_paths))
        };
        self.source_hint.get_or_init(compute_hint).clone()
    }

    /// Finds the file that `argument`, a path or a module name in the bot's command, names in a
    /// different letter case.
    pub fn find_miscased_argument(&self, argument: &str) -> Option<Hint> {
        find_case_mismatch(&format!("'{argument}'"), &self.file_paths)
    }

    /// Finds a file that `stderr` reports as missing but that exists in a different letter case,
    /// among the bot's files or next to a single-file bot.
    fn find_case_error(&self, stderr: &str) -> Option<Hint> {
        let lines = filter_not_found_lines(stderr).take(MAX_NOT_FOUND_LINES);
        let text = lines
            .filter(|line| line.len() <= MAX_NOT_FOUND_LINE_BYTES)
            .join("\n");
        if text.is_empty() {
            return None;
        }
        find_case_mismatch(&text, &self.file_paths).or_else(|| {
            let file = self.single_file.as_ref()?;
            let names = self.sibling_names.get_or_init(|| list_sibling_names(file));
            let paths = names.iter().map(PathBuf::from).collect_vec();
            match find_case_mismatch(&text, &paths)? {
                Hint::CaseMismatch {
                    referenced,
                    existing,
                } => Some(Hint::NeedsSiblingFile(format!(
                    "{existing} (written {referenced}, and letter case must match too)"
                ))),
                hint => Some(hint),
            }
        })
    }

    fn find_inaccessible_absolute_path(&self, stderr: &str) -> Option<String> {
        let lines = stderr.lines().rev();
        let error_lines = lines.filter(|line| {
            ErrorPattern::FileDenied.matches_text(line)
                || ErrorPattern::MissingFile.matches_text(line)
        });
        let cache_directory = self.copy_path.as_deref().and_then(Path::parent);
        let readable_paths = self
            .tool_paths
            .iter()
            .map(PathBuf::as_path)
            .chain(cache_directory);
        let mut paths = error_lines.filter_map(find_path_in_error);
        paths.find(|path| {
            !readable_paths
                .clone()
                .any(|readable_path| Path::new(path).starts_with(readable_path))
        })
    }

    /// Returns an ignored file that `stderr` names, if `stderr` reports something as not found.
    /// Searches every line, because some runtimes name the file only in the source line that they
    /// quote.
    fn find_missing_ignored_file(&self, stderr: &str) -> Option<&PathBuf> {
        filter_not_found_lines(stderr).next()?;
        self.ignored_files
            .iter()
            .find(|file| is_named_in(file, stderr))
    }

    fn find_missing_sibling(&self, stderr: &str) -> Option<&String> {
        let file = self.single_file.as_ref()?;
        let tokens: Vec<&str> = filter_not_found_lines(stderr)
            .flat_map(|line| line.split(|character| !is_name_character(character)))
            .collect();
        let sibling_names = self.sibling_names.get_or_init(|| list_sibling_names(file));
        sibling_names.iter().find(|name| {
            let stem = name
                .rsplit_once('.')
                .map_or(name.as_str(), |(stem, _)| stem);
            // Runtimes quote a module name and omit its extension.
            let is_quoted =
                stderr.contains(&format!("{stem}'")) || stderr.contains(&format!("{stem}`"));
            !stem.is_empty()
                && (tokens.contains(&name.as_str()) || (tokens.contains(&stem) && is_quoted))
        })
    }
}

/// The text that precedes the name of a missing package in an error from Python, Node, Ruby or
/// javac.
const MISSING_PACKAGE_PREFIXES: [&str; 5] = [
    "No module named '",
    "Cannot find module '",
    "Cannot find package '",
    "cannot load such file -- ",
    "error: package ",
];

fn find_missing_package(stderr: &str) -> Option<&str> {
    let (_, rest) = MISSING_PACKAGE_PREFIXES
        .iter()
        .find_map(|prefix| stderr.rsplit_once(prefix))?;
    let name = rest.split(['\'', ' ', '\n']).next()?;
    let is_package = name.starts_with(|first: char| first.is_alphabetic() || "@_".contains(first));
    is_package.then_some(name)
}

/// Returns the lines of `stderr` that report a missing file or module.
fn filter_not_found_lines(stderr: &str) -> impl Iterator<Item = &str> {
    stderr.lines().filter(|line| {
        ErrorPattern::MissingFile.matches_text(line)
            || ErrorPattern::MissingModule.matches_text(line)
    })
}

/// Returns the sorted names of the other entries in the directory of `file`.
fn list_sibling_names(file: &Path) -> Vec<String> {
    let entries = std::path::absolute(file)
        .ok()
        .and_then(|file| fs::read_dir(file.parent()?).ok());
    let names = entries
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name());
    let sibling_names = names.filter(|name| Some(name.as_os_str()) != file.file_name());
    itertools::sorted(sibling_names.map(|name| name.to_string_lossy().into_owned())).collect()
}
