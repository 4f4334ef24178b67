//! Decides which programs may run outside the sandbox.
//!
//! Only system programs and programs on the user's PATH are trusted. A PATH entry is untrusted if
//! it belongs to a virtual environment or is inside a directory that contains a bot.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use itertools::Itertools;

use super::search_path::{list_search_directories, list_system_directories};
use crate::files::is_executable;

/// Environment variables removed from unconfined commands. They make a tool load additional code or
/// options, in which case bots do not receive them either, or point a version manager at a project
/// directory.
const UNSAFE_ENV_VARIABLES: &str = "BASH_ENV ENV CDPATH OLDPWD INIT_CWD LD_PRELOAD LD_AUDIT NODE_OPTIONS NODE_PATH \
    RUBYOPT RUBYLIB RUBYGEMS_GEMDEPS BUNDLE_GEMFILE BUNDLER_SETUP PERL5OPT PERL5LIB PERLLIB PHPRC \
    PHP_INI_SCAN_DIR CLASSPATH JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS GOFLAGS GOWORK MONO_PATH \
    MONO_ENV_OPTIONS COMPILER_PATH GCC_EXEC_PREFIX PYENV_DIR RBENV_DIR NODENV_DIR GOENV_DIR JENV_DIR \
    PLENV_DIR PHPENV_DIR";

/// Directories in which system packages install programs that are not on PATH, such as a JDK.
const PACKAGE_DIRECTORIES: [&str; 4] = ["/usr/lib", "/usr/lib64", "/usr/libexec", "/nix/store"];

/// The directories in which a submitter may have written files.
#[derive(Debug)]
pub struct SubmissionPaths {
    directories: Vec<SubmissionDirectory>,
    working_directory: PathBuf,
}

#[derive(Debug)]
struct SubmissionDirectory {
    /// The absolute path, with symbolic links unresolved.
    named_path: PathBuf,
    real_path: PathBuf,
}

impl SubmissionPaths {
    /// Collects each of `bot_paths` that is a directory, and the parent of each path that is a file
    /// or is in a subdirectory of the working directory. The home directory and its ancestors are
    /// excluded.
    pub fn new(bot_paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let working_directory = std::env::current_dir().unwrap_or_default();
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let contains_home = |path: &Path| home.as_deref().unwrap_or("/".as_ref()).starts_with(path);
        let is_in_project = |path: &Path| {
            path.starts_with(&working_directory)
                && path != working_directory
                && !contains_home(&working_directory)
        };
        let mut paths = Vec::new();
        for path in bot_paths.into_iter().flat_map(std::path::absolute) {
            let parent = path.parent().unwrap_or(&path).to_owned();
            // The directory of an installed program, such as `~/.cargo/bin`, is not a submission.
            if is_in_project(&parent) || (path.is_file() && !parent.ends_with("bin")) {
                paths.push(parent);
            }
            paths.extend(path.is_dir().then_some(path));
        }
        let directories = paths.into_iter().unique().filter_map(|named_path| {
            let real_path = named_path.canonicalize().ok()?;
            (!contains_home(&real_path)).then_some(SubmissionDirectory {
                named_path,
                real_path,
            })
        });
        Self {
            directories: directories.collect(),
            working_directory,
        }
    }

    /// Returns whether `path` or any of its ancestors resolves to a path inside a submission
    /// directory.
    fn contains(&self, path: &Path) -> bool {
        let mut real_paths = path.ancestors().flat_map(Path::canonicalize);
        real_paths.any(|real_path| {
            let mut directories = self.directories.iter();
            directories.any(|directory| real_path.starts_with(&directory.real_path))
        })
    }

    /// Returns whether `real_path` is in a submission directory that contains neither `program` nor
    /// the working directory.
    pub fn is_in_other_submission(&self, real_path: &Path, program: &Path) -> bool {
        let program_directories = program
            .ancestors()
            .filter(|ancestor| !ancestor.is_symlink())
            .flat_map(Path::canonicalize)
            .collect_vec();
        self.directories.iter().any(|directory| {
            real_path.starts_with(&directory.real_path)
                && !self.working_directory.starts_with(&directory.real_path)
                && !program.starts_with(&directory.named_path)
                && !program_directories.contains(&directory.real_path)
        })
    }

    fn is_trusted_directory(&self, directory: &Path) -> bool {
        list_system_directories().contains(&directory)
            || (find_venv_config(directory).is_none() && !self.contains(directory))
    }

    /// Returns the entries of the search path in `variable` that no submitter controls.
    fn list_trusted_directories(&self, variable: &str) -> Vec<PathBuf> {
        let mut directories = list_search_directories(variable);
        directories.retain(|directory| self.is_trusted_directory(directory));
        directories
    }

    /// Returns whether `program`, an absolute path, may run outside the sandbox.
    pub fn is_trusted(&self, program: &Path) -> bool {
        // `directory` is not canonicalized, because a symbolic link to `/usr/bin` can have a
        // submitter's `pyvenv.cfg` beside it.
        let directory = program.parent().unwrap_or(program);
        let is_packaged = !program.components().contains(&Component::ParentDir)
            && PACKAGE_DIRECTORIES
                .iter()
                .any(|root| program.starts_with(root));
        let is_listed = is_packaged
            || list_search_directories("PATH")
                .iter()
                .any(|entry| entry == directory);
        list_system_directories().contains(&directory)
            || (is_listed && self.is_trusted_directory(directory) && !self.contains(program))
    }

    /// Returns the first trusted executable called `name` on PATH.
    pub fn find_trusted_program(&self, name: &str) -> Option<PathBuf> {
        let mut programs = list_search_directories("PATH")
            .into_iter()
            .map(|entry| entry.join(name));
        programs.find(|path| is_executable(path) && self.is_trusted(path))
    }

    /// Creates a command for the trusted `program` that no submitted file can influence.
    ///
    /// The working directory is `/`, because version managers read configuration from the working
    /// directory and all its ancestors, and relative search path entries resolve against it. Only
    /// `/` is guaranteed to have no submitted file in it or in an ancestor.
    pub fn create_unconfined_command(&self, program: &Path) -> io::Result<Command> {
        let join_search_path =
            |directories: Vec<PathBuf>| std::env::join_paths(directories).map_err(io::Error::other);
        let mut program_directories = self.list_trusted_directories("PATH");
        program_directories.extend(["/usr/bin".into(), "/bin".into()]);
        let library_directories = self.list_trusted_directories("LD_LIBRARY_PATH");
        let mut command = Command::new(program);
        command
            .stdin(Stdio::null())
            .current_dir("/")
            .env("PWD", "/")
            .env("PATH", join_search_path(program_directories)?)
            .env("LD_LIBRARY_PATH", join_search_path(library_directories)?)
            .env("LC_ALL", "C.UTF-8");
        for variable in UNSAFE_ENV_VARIABLES.split(' ') {
            command.env_remove(variable);
        }
        Ok(command)
    }
}

/// Returns the `pyvenv.cfg` that a Python executable in `directory` reads. CPython searches
/// `directory` and its parent.
pub fn find_venv_config(directory: &Path) -> Option<PathBuf> {
    let directories = directory.ancestors().take(2);
    directories
        .map(|directory| directory.join("pyvenv.cfg"))
        .find(|path| path.symlink_metadata().is_ok())
}
