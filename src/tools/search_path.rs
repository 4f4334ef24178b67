//! Finds programs on the user's `PATH` and in the system directories.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;

const DEFAULT_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// One representative program from each package that build scripts depend on.
const UTILITIES: [&str; 6] = ["mkdir", "find", "grep", "sed", "awk", "sh"];

/// The canonical directories of the [`UTILITIES`] that are not in [`DEFAULT_PATH`], as on NixOS.
pub static UTILITY_DIRECTORIES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let is_on_default_path = |name: &&str| {
        DEFAULT_PATH
            .iter()
            .any(|directory| Path::new(directory).join(name).exists())
    };
    let other_utilities = UTILITIES
        .into_iter()
        .filter(|name| !is_on_default_path(name));
    let programs = other_utilities.filter_map(|name| find_on_path(name)?.canonicalize().ok());
    programs
        .filter_map(|program| Some(program.parent()?.to_owned()))
        .unique()
        .collect()
});

/// Returns the system directories on the `PATH` of every bot and build.
pub fn list_system_directories<'a>() -> impl Iterator<Item = &'a Path> {
    let default_directories = DEFAULT_PATH.into_iter().map(Path::new);
    default_directories.chain(UTILITY_DIRECTORIES.iter().map(PathBuf::as_path))
}

/// Returns the absolute directories in the search path `variable`. Relative directories are
/// skipped, because they could contain a submission.
pub fn list_search_directories(variable: &str) -> Vec<PathBuf> {
    let path = std::env::var_os(variable).unwrap_or_default();
    std::env::split_paths(&path)
        .filter(|directory| directory.is_absolute())
        .collect()
}

pub fn find_on_path(name: &str) -> Option<PathBuf> {
    // An empty search path would mean the current directory.
    let directories = std::env::join_paths(list_search_directories("PATH"))
        .ok()
        .filter(|directories| !directories.is_empty())?;
    which::which_in_global(name, Some(directories)).ok()?.next()
}
