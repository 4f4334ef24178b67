//! Finds the source root, extra source files and class path of a Java entry point.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::import_graph::{ImportGraph, SourceFile};
use super::source_scan::parse_java_package;
use crate::files::{self, get_parent_directory};

const RESOURCE_DIRECTORY: &str = "src/main/resources";

/// Returns the directory that contains the top-level package of `entry`, or an empty path if the
/// directories do not match its package name.
pub fn find_source_root(entry: &Path, graph: &ImportGraph) -> PathBuf {
    let package = graph
        .get_source(entry)
        .map(get_package_directory)
        .unwrap_or_default();
    let directory = get_parent_directory(entry);
    let root = directory.ancestors().nth(package.components().count());
    let root = root.filter(|_| directory.ends_with(&package));
    root.unwrap_or(Path::new("")).to_owned()
}

/// Returns the dependencies of `entry` that javac cannot locate from their package and class names.
pub fn list_extra_sources(entry: &Path, graph: &ImportGraph) -> Vec<PathBuf> {
    let root = find_source_root(entry, graph);
    let mut dependencies = graph.list_dependencies(entry);
    dependencies.retain(|source| source.language == "java" && !source.scan.has_test_framework);
    let (resolvable, unresolvable): (Vec<_>, Vec<_>) =
        dependencies.into_iter().partition(|source| {
            let declares_stem = source
                .scan
                .exported_names
                .iter()
                .duplicates()
                .next()
                .is_some();
            declares_stem
                && get_parent_directory(&source.path) == root.join(get_package_directory(source))
        });
    // Skip a duplicate definition of a class, such as a backup copy, which would be a compile
    // error.
    let compiled_sources = resolvable.into_iter().chain(graph.get_source(entry));
    let mut classes: HashSet<&String> = compiled_sources
        .flat_map(|compiled_source| &compiled_source.scan.exported_names)
        .collect();
    let mut extra_sources = Vec::new();
    for source in unresolvable {
        let exported_names = &source.scan.exported_names;
        if !exported_names.iter().any(|name| classes.contains(name)) {
            classes.extend(exported_names);
            extra_sources.push(source.path.clone());
        }
    }
    extra_sources
}

/// Returns the jars that are not build output, followed by the Maven and Gradle resource
/// directories.
pub fn build_class_path(graph: &ImportGraph) -> Vec<PathBuf> {
    let jars = graph.files.iter_regular_files().filter(|path| {
        // A colon would split the class path.
        let has_colon = path.to_string_lossy().contains(':');
        files::get_lowercase_extension(path) == "jar"
            && !files::is_in_ignored_directory(path)
            && !has_colon
    });
    let resources = graph.files.iter_regular_files().filter_map(|path| {
        let mut ancestors = path.ancestors();
        ancestors.find(|directory| directory.ends_with(RESOURCE_DIRECTORY))
    });
    jars.chain(resources.unique()).map(PathBuf::from).collect()
}

fn get_package_directory(source: &SourceFile) -> PathBuf {
    let package = parse_java_package(&source.scan.code).unwrap_or_default();
    package.split('.').filter(|part| !part.is_empty()).collect()
}
