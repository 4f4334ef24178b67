//! The files that an untrusted tool may be granted, derived from its layout without running it.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::files::{is_executable, read_file_head};
use crate::tools::{SubmissionPaths, ToolConfig, find_venv_config, list_system_directories};

/// Glob patterns granted under every installation prefix. `ToolConfig::installation` adds more.
const PREFIX_PATTERNS: [&str; 6] = ["bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/// Glob patterns that a virtual environment needs under the prefix of its base Python installation.
const BASE_PYTHON_PATTERNS: [&str; 4] = ["lib", "lib64", "bin/python*", "bin/pypy*"];

/// An upper bound on a tool's read grants.
pub struct ToolInstallation {
    /// The readable paths, with symbolic links resolved.
    pub paths: Vec<PathBuf>,
    /// The environment variables that `ToolConfig::installation` refers to, as `NAME=VALUE`.
    pub variables: Vec<String>,
}

impl ToolInstallation {
    /// Derives the installation from the directory layout. `program` is the absolute path by which
    /// the tool was named, and `real_program` is its canonical path.
    pub fn find(
        program: &Path,
        real_program: &Path,
        tool_config: &ToolConfig,
        submissions: &SubmissionPaths,
    ) -> Self {
        let mut paths = vec![real_program.to_owned()];
        let mut variables = Vec::new();
        let mut prefix_patterns = PREFIX_PATTERNS.to_vec();
        for pattern in &tool_config.installation {
            if let Some(relative_pattern) = pattern.strip_prefix('$') {
                let (name, relative_pattern) = relative_pattern
                    .split_once('/')
                    .unwrap_or((relative_pattern, ""));
                if let Ok(value) = std::env::var(name) {
                    paths.extend(expand_globs_within(Path::new(&value), &[relative_pattern]));
                    variables.push(format!("{name}={value}"));
                }
            } else if let Some(relative_pattern) = pattern.strip_prefix('/') {
                paths.extend(expand_globs_within(Path::new("/"), &[relative_pattern]));
            } else {
                prefix_patterns.push(pattern);
            }
        }
        for directory in [program, real_program].into_iter().filter_map(Path::parent) {
            // Every bot can read the system's installation already.
            if !list_system_directories().contains(&directory) {
                paths.extend(expand_globs_within(get_prefix(directory), &prefix_patterns));
            }
        }
        if let Some(base_prefix) = find_base_python(program) {
            paths.extend(expand_globs_within(&base_prefix, &BASE_PYTHON_PATTERNS));
        }
        paths.retain(|path| !submissions.is_in_other_submission(path, program));
        Self { paths, variables }
    }

    pub fn contains(&self, path: &Path) -> bool {
        path.canonicalize()
            .is_ok_and(|real_path| self.paths.iter().any(|root| real_path.starts_with(root)))
    }

    /// Returns whether the tool may report `path` as its real program: an absolute path to an
    /// executable in a system directory or in this installation.
    pub fn is_allowed_program(&self, path: &Path) -> bool {
        let real_path = path.canonicalize().unwrap_or_default();
        let is_system =
            list_system_directories().any(|directory| real_path.parent() == Some(directory));
        path.is_absolute() && is_executable(path) && (is_system || self.contains(path))
    }
}

/// Returns the installation prefix of the programs in `directory`: its parent for `bin` or `.bin`,
/// and otherwise `directory` itself.
fn get_prefix(directory: &Path) -> &Path {
    let is_bin = directory.ends_with("bin") || directory.ends_with(".bin");
    directory.parent().filter(|_| is_bin).unwrap_or(directory)
}

/// Returns the canonical paths that match `patterns` under the absolute path `root`, excluding
/// symbolic links that resolve outside `root`.
fn expand_globs_within(root: &Path, patterns: &[&str]) -> Vec<PathBuf> {
    let Some(root) = root.canonicalize().ok().filter(|_| root.is_absolute()) else {
        return Vec::new();
    };
    let escaped_root = glob::Pattern::escape(&root.to_string_lossy());
    patterns
        .iter()
        .flat_map(|pattern| glob::glob(&Path::new(&escaped_root).join(pattern).to_string_lossy()))
        .flatten()
        .flatten()
        .flat_map(|path| path.canonicalize())
        .filter(|path| path.starts_with(&root))
        .collect()
}

/// Returns the prefix of the `home` directory in the `pyvenv.cfg` of `program`, if that prefix
/// contains Python's standard library.
fn find_base_python(program: &Path) -> Option<PathBuf> {
    let config_path = find_venv_config(program.parent()?).filter(|path| path.is_file())?;
    let config = read_file_head(&config_path).ok()?;
    let mut settings = config.lines().filter_map(|line| line.split_once('='));
    let (_, home) = settings.find(|(key, _)| key.trim() == "home")?;
    let prefix = get_prefix(Path::new(home.trim()));
    let has_standard_library = !expand_globs_within(prefix, &["lib*/p*/os.py"]).is_empty();
    has_standard_library.then(|| prefix.to_owned())
}
