//! Selects the entry point among the source files of a directory, or lists the candidates if the
//! choice is ambiguous.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::import_graph::{ImportGraph, SourceFile};
use super::source_scan::LanguageFamily;
use super::{is_top_level, package_json, run_command};
use crate::files::{self, get_parent_directory};

/// The conventional file stems of an entry point, in descending priority.
const ENTRY_STEMS: [&str; 3] = ["main", "bot", "__main__"];

/// The suffixes, besides numbers, that mark a file name as a later version of another file.
const VERSION_SUFFIXES: [&str; 8] = [
    "", "v", "final", "new", "fixed", "latest", "updated", "improved",
];

/// The result of entry point selection.
pub enum EntrySelection {
    /// A top-level source that has a stem in `ENTRY_STEMS`, or that is the only top-level source.
    Conventional(PathBuf),
    /// A source that was inferred from the sources' content, a `package.json` or a run command.
    Inferred(PathBuf),
    Ambiguous(Vec<PathBuf>),
    NotFound,
}

/// A source file that may be the entry point, with its transitive dependencies.
struct EntryCandidate<'a> {
    source: &'a SourceFile,
    dependencies: Vec<&'a SourceFile>,
    dependency_paths: HashSet<&'a Path>,
}

impl<'a> EntryCandidate<'a> {
    fn new(source: &'a SourceFile, graph: &'a ImportGraph) -> Self {
        let dependencies = graph.list_dependencies(&source.path);
        let dependency_paths = dependencies
            .iter()
            .map(|dependencies| &*dependencies.path)
            .collect();
        Self {
            source,
            dependencies,
            dependency_paths,
        }
    }

    fn get_path(&self) -> &Path {
        &self.source.path
    }

    fn has_entry_point(&self) -> bool {
        self.source.scan.has_entry_point
    }

    /// Returns whether the source reads stdin, directly or through a dependency. A dependency with
    /// its own entry point counts only if its stdin reader is called, which excludes a simulator
    /// that imports a function from the bot.
    fn has_stdin_read(&self) -> bool {
        let is_stdin_dependency = |dependency: &&SourceFile| {
            dependency.scan.reads_stdin
                && (!dependency.scan.has_entry_point
                    || dependency.scan.list_stdin_readers().is_empty()
                    || self.has_call_to_stdin_reader(dependency))
        };
        self.source.scan.reads_stdin || self.dependencies.iter().any(is_stdin_dependency)
    }

    fn has_call_to_stdin_reader(&self, other: &SourceFile) -> bool {
        let mut readers = other.scan.list_stdin_readers().into_iter();
        readers.any(|function| self.source.scan.has_external_call(function))
    }

    /// Returns whether the source is a placeholder: it has no input or dependencies, and is empty,
    /// has no visible output, or is an IDE's hello-world template.
    fn is_stub(&self) -> bool {
        let scan = &self.source.scan;
        let can_spawn_process = matches!(
            scan.family,
            LanguageFamily::Shell | LanguageFamily::OtherScript
        ) || [
            "subprocess",
            "system(",
            "exec",
            "spawn",
            "import",
            "require",
        ]
        .iter()
        .any(|keyword| scan.code.contains(keyword));
        let is_silent = scan.code.trim().is_empty() || !(scan.writes_stdout || can_spawn_process);
        !scan.reads_stdin && self.dependencies.is_empty() && (is_silent || scan.is_hello_world())
    }

    fn is_library_for(&self, other: &Self) -> bool {
        let is_standalone = || {
            self.has_entry_point()
                && self.source.scan.reads_stdin
                && !other.has_call_to_stdin_reader(self.source)
        };
        other.dependency_paths.contains(self.get_path())
            && !self.dependency_paths.contains(other.get_path())
            && !is_standalone()
    }

    /// Returns whether the source is a notebook, or a TypeScript file whose compiled JavaScript is
    /// in the same directory.
    fn is_development_source(&self, graph: &ImportGraph) -> bool {
        match &*files::get_lowercase_extension(self.get_path()) {
            "ipynb" => true,
            "ts" => graph
                .get_source(&self.get_path().with_extension("js"))
                .is_some(),
            _ => false,
        }
    }
}

pub fn select_entry_point(graph: &ImportGraph) -> EntrySelection {
    let sources = graph
        .sources
        .iter()
        .filter(|source| can_be_entry_point(source));
    let mut candidates = sources
        .map(|source| EntryCandidate::new(source, graph))
        .collect_vec();
    if candidates
        .iter()
        .any(|candidate| !candidate.is_development_source(graph) && candidate.has_stdin_read())
    {
        candidates.retain(|candidate| !candidate.is_development_source(graph));
    }
    let conventional = find_conventional_entry(&candidates);
    let run_command_entry = run_command::find_entry_point(graph).filter(|path| {
        candidates
            .iter()
            .any(|candidate| candidate.get_path() == path)
    });
    let declared = package_json::find_entry_point(graph.files).or(run_command_entry.clone());
    if let Some(conventional) =
        conventional.filter(|conventional| !is_superseded(conventional, &candidates))
        && (conventional.has_stdin_read() || declared.is_none())
    {
        return check_competing_entries(conventional, &candidates, run_command_entry.as_deref());
    }
    // `npm init` sets `main` to `index.js`, even if that file remains a stub.
    let is_stub = |path: &PathBuf| {
        candidates
            .iter()
            .any(|candidate| candidate.get_path() == path && candidate.is_stub())
    };
    match declared.filter(|path| !is_stub(path)) {
        Some(path) => EntrySelection::Inferred(path),
        None => select_by_content(&candidates),
    }
}

fn can_be_entry_point(source: &SourceFile) -> bool {
    let (path, scan) = (&source.path, &source.scan);
    let is_test = scan.has_test_framework && (files::is_test(path) || !scan.reads_stdin);
    let is_config_file = files::is_config_file(path) && !(scan.reads_stdin && path == "setup.py");
    let has_entry_stem = get_entry_stem_rank(path).is_some();
    !files::is_header(path) && !is_config_file && (has_entry_stem || !is_test)
}

fn get_entry_stem_rank(path: &Path) -> Option<usize> {
    let stem = files::get_file_stem(path).to_lowercase();
    ENTRY_STEMS
        .iter()
        .position(|entry_stem| *entry_stem == stem)
}

/// Returns the candidates whose stem ranks highest in `ENTRY_STEMS`, or all of them if no stem is
/// listed there.
fn filter_by_best_stem<'a, 'b>(
    remaining: Vec<&'a EntryCandidate<'b>>,
) -> Vec<&'a EntryCandidate<'b>> {
    let rank = |candidate: &&EntryCandidate| {
        get_entry_stem_rank(candidate.get_path()).unwrap_or(usize::MAX)
    };
    remaining.into_iter().min_set_by_key(rank)
}

fn find_conventional_entry<'a, 'b>(
    candidates: &'a [EntryCandidate<'b>],
) -> Option<&'a EntryCandidate<'b>> {
    let mut top_level = candidates
        .iter()
        .filter(|candidate| is_top_level(candidate.get_path()))
        .collect_vec();
    top_level.retain(|candidate| {
        candidate.get_path().extension().is_some()
            || get_entry_stem_rank(candidate.get_path()).is_some()
    });
    retain_if_any(&mut top_level, |candidate| {
        candidate.get_path().extension().is_some()
    });
    filter_by_best_stem(top_level)
        .into_iter()
        .exactly_one()
        .ok()
}

/// Returns whether `conventional` is a library, a stub or a test while another candidate is a
/// runnable program.
fn is_superseded(conventional: &EntryCandidate, candidates: &[EntryCandidate]) -> bool {
    let mut alternatives = candidates.iter().filter(|candidate| {
        candidate.get_path() != conventional.get_path()
            && candidate.has_entry_point()
            && !candidate.is_stub()
    });
    alternatives.any(|alternative| {
        let is_library = conventional.source.scan.family.is_main_required()
            || conventional.is_library_for(alternative);
        let is_main_included = conventional.dependencies.iter().any(|dependency| {
            dependency.scan.has_entry_point && dependency.scan.family == LanguageFamily::Native
        });
        let is_test =
            files::is_test(conventional.get_path()) && !conventional.source.scan.reads_stdin;
        (is_library && !conventional.has_entry_point() && !is_main_included)
            || ((conventional.is_stub() || is_test) && alternative.has_stdin_read())
    })
}

/// Selects `conventional` unless a competing candidate makes the choice ambiguous. A file that is
/// only the sole top-level source and does not read stdin competes with a `src/main.py` that does.
/// Any file competes with a later version of itself, and with `run_command_entry`.
fn check_competing_entries(
    conventional: &EntryCandidate,
    candidates: &[EntryCandidate],
    run_command_entry: Option<&Path>,
) -> EntrySelection {
    let is_certain = conventional.has_stdin_read()
        || get_entry_stem_rank(conventional.get_path()).is_some()
        || conventional.source.scan.family == LanguageFamily::Shell;
    let alternatives = candidates.iter().filter(|candidate| {
        let is_named = get_entry_stem_rank(candidate.get_path()).is_some()
            || candidate.get_path().starts_with("src");
        let file_name = candidate
            .get_path()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let is_launched = conventional.source.scan.code.contains(&*file_name);
        let is_dependency = conventional.dependency_paths.contains(candidate.get_path());
        // A `main.py` that imports the bot but does not read stdin is only a demo.
        let is_demo_import = is_dependency && !conventional.has_stdin_read();
        let is_preferred = is_later_version(candidate.get_path(), conventional.get_path())
            || run_command_entry == Some(candidate.get_path());
        let is_plausible =
            (is_named && (!is_certain || is_demo_import)) || (is_preferred && !is_dependency);
        let has_different_code = candidate.source.scan.code != conventional.source.scan.code;
        is_plausible
            && has_different_code
            && !is_launched
            && candidate.has_entry_point()
            && candidate.has_stdin_read()
    });
    let alternatives = alternatives.collect_vec();
    if alternatives.is_empty() {
        return EntrySelection::Conventional(conventional.get_path().into());
    }
    let entries = [conventional].into_iter().chain(alternatives);
    EntrySelection::Ambiguous(
        entries
            .map(|candidate| candidate.get_path().into())
            .collect(),
    )
}

/// Returns whether `path` names a later version of `base_path`, as `bot (1).py`, `bot2.py` and
/// `bot_final.py` do for `bot.py`.
fn is_later_version(path: &Path, base_path: &Path) -> bool {
    let [stem, base_stem] = [path, base_path].map(|path| files::get_file_stem(path).to_lowercase());
    let suffix = stem
        .strip_prefix(&base_stem)
        .filter(|suffix| !suffix.is_empty());
    let is_version_suffix = |token: &str| VERSION_SUFFIXES.contains(&token);
    let is_sibling = get_parent_directory(path) == get_parent_directory(base_path)
        && files::get_lowercase_extension(path) == files::get_lowercase_extension(base_path);
    is_sibling
        && suffix.is_some_and(|suffix| {
            suffix
                .split(|character: char| !character.is_alphabetic())
                .all(is_version_suffix)
        })
}

fn select_by_content(candidates: &[EntryCandidate]) -> EntrySelection {
    let mut remaining = candidates.iter().collect_vec();
    retain_if_any(&mut remaining, |candidate| !candidate.is_stub());
    retain_if_any(&mut remaining, |candidate| {
        !files::is_test(candidate.get_path()) || candidate.source.scan.reads_stdin
    });
    retain_if_any(&mut remaining, |candidate| candidate.has_entry_point());
    retain_if_any(&mut remaining, |candidate| candidate.has_stdin_read());
    retain_if_any(&mut remaining, |candidate| {
        !files::is_test(candidate.get_path())
    });
    retain_if_any(&mut remaining, |candidate| {
        !files::is_in_low_priority_directory(candidate.get_path())
    });
    let importers = remaining.clone();
    retain_if_any(&mut remaining, |candidate| {
        !importers
            .iter()
            .any(|importer| candidate.is_library_for(importer))
    });
    // Stems are compared only within one directory: `v1/main.py` is no more likely than
    // `v2/solver.py`.
    if remaining
        .iter()
        .map(|candidate| get_parent_directory(candidate.get_path()))
        .all_equal()
    {
        remaining = filter_by_best_stem(remaining);
    }
    let unique_candidates = remaining.into_iter().unique_by(|candidate| {
        (
            get_parent_directory(candidate.get_path()),
            &candidate.source.scan.code,
        )
    });
    let mut paths = unique_candidates
        .map(|candidate| candidate.get_path().to_owned())
        .collect_vec();
    match paths.len() {
        0 => EntrySelection::NotFound,
        1 => EntrySelection::Inferred(paths.remove(0)),
        _ => EntrySelection::Ambiguous(paths),
    }
}

/// Retains the candidates that satisfy `predicate`. Leaves `remaining` unchanged if none does.
fn retain_if_any(
    remaining: &mut Vec<&EntryCandidate>,
    predicate: impl Fn(&EntryCandidate) -> bool,
) {
    let matching = remaining
        .iter()
        .copied()
        .filter(|candidate| predicate(candidate))
        .collect_vec();
    if !matching.is_empty() {
        *remaining = matching;
    }
}
