//! Finds the build file, the additional sources and the include directories of a C or C++ entry
//! point.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::import_graph::{ImportGraph, SourceFile};
use super::is_top_level;
use super::source_scan::parse_includes;
use crate::files::{self, MAKEFILE_NAMES, get_parent_directory};

/// Returns the top-level build file and the name of the language table entry that builds it. A
/// Makefile that CMake generated is ignored.
pub fn find_build_file(graph: &ImportGraph) -> Option<(&'static Path, &'static str)> {
    let files = graph.files;
    let makefile = MAKEFILE_NAMES
        .iter()
        .map(Path::new)
        .find(|name| files.has_regular_file(name));
    let is_generated = files.has_regular_file(Path::new("CMakeCache.txt"));
    let cmake = Some(Path::new("CMakeLists.txt")).filter(|name| files.has_regular_file(name));
    match (makefile, cmake) {
        (Some(makefile), _) if !is_generated => Some((makefile, "make")),
        (_, cmake) => Some((cmake?, "cmake")),
    }
}

/// Returns the sources without a `main` to link with `entry`: those in its directory (and below it,
/// if `entry` is not top-level), and those with the same stem as a header that the program
/// includes.
pub fn list_linked_sources(entry: &Path, graph: &ImportGraph) -> Vec<PathBuf> {
    let dependencies = graph.list_dependencies(entry);
    let included_names = list_included_names(&list_program_sources(entry, graph));
    let linkable = graph.sources.iter().filter(|source| {
        let is_included = included_names
            .iter()
            .any(|name| has_included_file_name(&source.path, name));
        ["c", "cpp"].contains(&&*source.language)
            && source.path != entry
            && !source.scan.has_entry_point
            && !source.scan.has_test_framework
            && !is_included
    });
    let directory = get_parent_directory(entry);
    let (mut linked_sources, remote_sources): (Vec<_>, Vec<_>) = linkable.partition(|source| {
        let is_under_src = !is_top_level(entry)
            && source.path.starts_with(directory)
            && !files::is_in_low_priority_directory(
                source.path.strip_prefix(directory).unwrap_or(&source.path),
            );
        let is_local = get_parent_directory(&source.path) == directory || is_under_src;
        is_local
            && files::get_lowercase_extension(&source.path) == files::get_lowercase_extension(entry)
    });
    let reachable_paths = linked_sources
        .iter()
        .flat_map(|local_source| graph.list_dependencies(&local_source.path));
    let reachable_paths = reachable_paths
        .chain(dependencies)
        .map(|source| &source.path)
        .collect_vec();
    for remote_source in remote_sources {
        let stem = remote_source.path.file_stem();
        let is_duplicate_stem = linked_sources
            .iter()
            .any(|linked_source| linked_source.path.file_stem() == stem);
        if reachable_paths.contains(&&remote_source.path)
            && !is_duplicate_stem
            && stem != entry.file_stem()
        {
            linked_sources.push(remote_source);
        }
    }
    linked_sources
        .iter()
        .map(|source| source.path.clone())
        .collect()
}

/// Returns the include directories of the headers that cannot be resolved relative to the including
/// file.
pub fn list_include_directories(graph: &ImportGraph) -> Vec<PathBuf> {
    let headers = graph.sources.iter().map(|source| &source.path);
    let headers = headers.filter(|path| files::is_header(path)).collect_vec();
    let mut include_directories = Vec::new();
    for source in &graph.sources {
        for name in parse_includes(&source.scan.code) {
            if headers.contains(&&get_parent_directory(&source.path).join(&name)) {
                continue;
            }
            let header = headers.iter().find(|header| header.ends_with(&name));
            let depth = Path::new(&name).components().count();
            include_directories.extend(header.and_then(|header| header.ancestors().nth(depth)));
        }
    }
    include_directories
        .into_iter()
        .unique()
        .map(PathBuf::from)
        .collect()
}

fn list_program_sources<'a>(entry: &Path, graph: &'a ImportGraph) -> Vec<&'a SourceFile> {
    let entry_source = graph.get_source(entry).into_iter();
    entry_source.chain(graph.list_dependencies(entry)).collect()
}

fn list_included_names(sources: &[&SourceFile]) -> Vec<String> {
    let names = sources
        .iter()
        .flat_map(|source| parse_includes(&source.scan.code));
    names.collect()
}

fn has_included_file_name(path: &Path, include: &str) -> bool {
    path.file_name() == Path::new(include).file_name()
}
