//! Finds the subdirectory of a submission that is the root of the bot.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::python;
use crate::files::{self, BotFiles, MAKEFILE_NAMES, get_parent_directory};
use crate::tools::LanguageTable;

const PROJECT_FILES: [&str; 7] = [
    "bot.toml",
    "package.json",
    "CMakeLists.txt",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "go.mod",
];

/// Returns the deepest directory that contains all of `files` except documents and tool-managed
/// files, without descending into a Python package. The path is empty if that directory is the top
/// level.
pub fn find_nested_root(files: &BotFiles) -> PathBuf {
    let relevant_files = files
        .iter_regular_files()
        .filter(|path| !files::is_document(path) && !files::is_tool_managed(path));
    let directories = relevant_files
        .map(get_parent_directory)
        .unique()
        .collect_vec();
    let mut nested_root = PathBuf::new();
    for component in directories
        .first()
        .into_iter()
        .flat_map(|first| first.iter())
    {
        let subdirectory = nested_root.join(component);
        let contains_all_files = directories
            .iter()
            .all(|directory| directory.starts_with(&subdirectory));
        if !contains_all_files || python::is_package(&subdirectory, files) {
            break;
        }
        nested_root = subdirectory;
    }
    nested_root
}

/// Returns the directory of the manifest or project file that `entry` belongs to. Returns `None` if
/// there is no such file, or if it is at the top level.
pub fn find_project_directory(
    entry: &Path,
    files: &BotFiles,
    languages: &LanguageTable,
) -> Option<PathBuf> {
    let is_language_manifest = |path: &&Path| languages.find_by_manifest(path).is_some();
    let is_project_file = |path: &&Path| {
        let name = path.file_name().unwrap_or_default();
        let mut project_file_names = PROJECT_FILES.iter().chain(&MAKEFILE_NAMES);
        project_file_names.any(|project_file_name| name == *project_file_name)
    };
    let ancestor_files = files
        .iter_regular_files()
        .filter(|path| entry.starts_with(get_parent_directory(path)))
        .sorted_by_key(|path| path.components().count())
        .collect_vec();
    let manifest = ancestor_files.iter().copied().find(is_language_manifest);
    let file = manifest.or_else(|| ancestor_files.iter().copied().find(is_project_file))?;
    (!super::is_top_level(file)).then(|| get_parent_directory(file).to_owned())
}
