//! The errors that prevent a bot from being prepared, and their messages.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::cargo::PackageError;
use super::jar::JarError;
use crate::bot::RevisionError;
use crate::model::{Hint, format_path_list, quote_text};
use crate::process::{HostError, HostFailure, ProcessExit, is_host_failure};

/// An error in preparing a bot: either the bot is unplayable or the host failed.
#[derive(Debug, thiserror::Error)]
pub enum PrepareError {
    /// Caused by the bot or by a missing toolchain. The event can continue with the other bots.
    #[error(transparent)]
    Unplayable(#[from] UnplayableReason),
    #[error(transparent)]
    Host(#[from] HostError),
}

/// The reason that a bot cannot be built or started.
#[derive(Clone, Debug, thiserror::Error)]
pub enum UnplayableReason {
    #[error("it is a link, and a pattern does not follow links; if you made it, list it by name")]
    Symlink,
    #[error("cannot take {}: {cause}", path.display())]
    CannotAddFile { path: PathBuf, cause: String },
    #[error("cannot read its files: {0}")]
    CannotRead(String),
    #[error("cannot keep its build: {0}")]
    CannotCacheBuild(String),
    /// Its `bot.toml` is invalid. Holds the error message.
    #[error("{0}")]
    InvalidManifest(String),
    #[error("it has a `build` but no `run`; add one")]
    BuildWithoutRun,
    #[error("its `run` is empty or has an unclosed quote")]
    InvalidRunCommand,
    #[error(
        "{} names {}, which is not there; correct that. {}",
        if *is_in_manifest { "the `run` of its bot.toml" } else { "its `run`" },
        quote_text(script),
        format_other_files(files)
    )]
    MissingScript {
        script: String,
        is_in_manifest: bool,
        files: Vec<PathBuf>,
    },
    /// An argument of the bot's command differs from a file name only in letter case.
    #[error("{0}")]
    WrongCase(Hint),
    #[error(
        "any of {} could be its entry; remove the others, or add a bot.toml whose `run` names one",
        format_path_list(.0)
    )]
    AmbiguousEntryPoint(Vec<PathBuf>),
    #[error("its entry is not known, since {}", Hint::BadPackageJson(Some(.0.clone())))]
    InvalidPackageJson(String),
    #[error("any of {} could be its project; keep one, or add a bot.toml", format_path_list(.0))]
    AmbiguousManifest(Vec<PathBuf>),
    #[error("it has no program: {}", format_directory_contents(files, symlinks))]
    NoEntryPoint {
        files: Vec<PathBuf>,
        symlinks: Vec<PathBuf>,
    },
    /// `arena import` found no submission to extract. Holds the reason.
    #[error("it has no program: {0}")]
    NotImported(String),
    #[error(
        "{} is neither an executable nor source in a known language; add a bot.toml, or a row to \
         the language table",
        .0.display()
    )]
    UnknownLanguage(PathBuf),
    #[error("the language table has no row {0:?}")]
    NoSuchLanguage(String),
    #[error("its language's `run` is empty")]
    EmptyLanguageRun,
    #[error("its build must leave the main class's name in the plain file $OUT/main: {0}")]
    NoMainClass(String),
    #[error("{name} could be ./{name} or {}; write the one that you mean", other_path.display())]
    AmbiguousProgram { name: String, other_path: PathBuf },
    #[error("{tool}{}", tool.format_stderr_suffix())]
    Tool { tool: ToolError },
    #[error(transparent)]
    Revision(Arc<RevisionError>),
    #[error(transparent)]
    Jar(JarError),
    #[error(transparent)]
    Package(PackageError),
    /// Cargo cannot resolve the dependencies. Holds Cargo's error message.
    #[error("its dependencies cannot be met; correct its Cargo.toml or Cargo.lock:\n{0}")]
    UnresolvedDependencies(String),
    #[error(transparent)]
    Build(Box<BuildFailure>),
    #[error(
        "{failure}\nIt looks like Python 2 source, and {python2}: install python2, or port the bot \
         to Python 3"
    )]
    Python2 {
        failure: Box<BuildFailure>,
        python2: ToolError,
    },
    #[error(
        "{program} {exit}; it must be built for this machine, and not be a link out of the bot's \
         directory, as a venv's python is. To use a venv, activate it and run `python3`"
    )]
    DoesNotStart { program: String, exit: ProcessExit },
    #[error(
        "it loops without flushing: its moves came only once its input was closed. Flush stdout \
         after each move (print(move, flush=True), fflush(stdout), std::endl), and read just four \
         lines for it"
    )]
    NotFlushing,
}

/// The reason that a compiler or interpreter cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ToolError {
    #[error("{0} is not installed, or not on PATH")]
    Missing(String),
    #[error("{} does not work", program.display())]
    Broken { program: PathBuf, stderr: String },
    #[error(
        "{} does not work in the sandbox, where it can read only its own installation; if it is a \
         shim or a wrapper, name the real program",
        program.display()
    )]
    BrokenInSandbox { program: PathBuf, stderr: String },
    /// Wraps the error of the interpreter named in a `#!` line.
    #[error("the interpreter in its #! line must be installed, or the line corrected: {0}")]
    ShebangInterpreter(Box<ToolError>),
    #[error("{name} on PATH is version {version}")]
    WrongVersion { name: String, version: String },
    /// The path that does not exist, and the existing path that differs from it only in letter
    /// case.
    #[error("{} does not exist; did you mean {}? Letter case must match", .0.display(), .1.display())]
    WrongCase(PathBuf, PathBuf),
    #[error("{} is not a system program, and the language table has no row for it", .0.display())]
    NotInTable(PathBuf),
    #[error("cannot read {}: {cause}", file.display())]
    Unreadable { file: PathBuf, cause: String },
}

/// A failed build: how it terminated, its command, its error output and an optional hint.
#[derive(Clone, Debug, thiserror::Error)]
pub struct BuildFailure {
    pub termination: BuildTermination,
    pub command: Option<String>,
    /// The build's error output, which includes its stdout.
    pub stderr: String,
    pub hint: Option<Hint>,
}

/// How a failed build process terminated.
#[derive(Clone, Debug)]
pub enum BuildTermination {
    /// The build exited with a non-zero status.
    NonZeroExit,
    /// A signal or a resource limit terminated the build.
    Aborted(ProcessExit),
    TimedOut(Duration),
}

fn format_other_files(files: &[PathBuf]) -> String {
    match files {
        [] => "It has no other file".into(),
        _ => format!("It has {}", format_path_list(files)),
    }
}

fn format_directory_contents(files: &[PathBuf], symlinks: &[PathBuf]) -> String {
    let suggestion = "add a source file in a known language, or a bot.toml";
    match (files, symlinks) {
        ([], []) => format!("its directory is empty; {suggestion}"),
        (_, []) => format!(
            "its directory holds only {}; {suggestion}",
            format_path_list(files)
        ),
        _ => format!(
            "its directory holds only {} (links are not followed); {suggestion}",
            format_path_list(&[symlinks, files].concat())
        ),
    }
}

impl From<RevisionError> for PrepareError {
    fn from(error: RevisionError) -> Self {
        match error {
            RevisionError::Host(error) => Self::Host(error),
            RevisionError::Io(error) => Self::from_file_error(UnplayableReason::CannotRead, error),
            error => UnplayableReason::Revision(Arc::new(error)).into(),
        }
    }
}

impl UnplayableReason {
    /// Prepends `directory` to the file paths in a reason that was found in that subdirectory, so
    /// that they are relative to the submission's root.
    pub(super) fn prefix_paths(mut self, directory: &Path) -> Self {
        let paths = match &mut self {
            Self::AmbiguousEntryPoint(paths) | Self::AmbiguousManifest(paths) => {
                paths.iter_mut().collect()
            }
            Self::NoEntryPoint { files, symlinks } => files.iter_mut().chain(symlinks).collect(),
            _ => Vec::new(),
        };
        for path in paths {
            *path = directory.join(&path);
        }
        self
    }

    /// Returns the failed build command, if this reason is a build failure.
    pub fn get_build_command(&self) -> Option<&str> {
        match self {
            Self::Build(failure) => failure.command.as_deref(),
            _ => None,
        }
    }
}

impl ToolError {
    /// Returns the tool's stderr, formatted to follow the error message, or an empty string.
    fn format_stderr_suffix(&self) -> String {
        match self {
            Self::ShebangInterpreter(error) => error.format_stderr_suffix(),
            Self::Broken { stderr, .. } | Self::BrokenInSandbox { stderr, .. } => {
                format!(":\n{stderr}")
            }
            _ => String::new(),
        }
    }
}

impl fmt::Display for BuildFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("it does not build")?;
        match &self.termination {
            BuildTermination::NonZeroExit => {}
            BuildTermination::Aborted(exit) => write!(formatter, " (the build {exit})")?,
            BuildTermination::TimedOut(limit) => {
                write!(formatter, " within {}", humantime::format_duration(*limit))?
            }
        }
        write!(
            formatter,
            ":\n{}",
            self.stderr.trim_matches('\n').trim_end()
        )?;
        if let Some(hint) = &self.hint {
            write!(formatter, "\n{hint}")?;
        }
        Ok(())
    }
}

impl PrepareError {
    /// Classifies an `error` from reading or copying a bot's files. Unless the host caused it,
    /// passes its message to `create_reason`.
    pub fn from_file_error(
        create_reason: fn(String) -> UnplayableReason,
        error: io::Error,
    ) -> Self {
        if is_host_failure(&error) {
            Self::Host(error.into())
        } else {
            Self::Unplayable(create_reason(error.to_string()))
        }
    }
}

impl From<io::Error> for PrepareError {
    fn from(error: io::Error) -> Self {
        Self::Host(error.into())
    }
}

impl From<HostFailure> for PrepareError {
    fn from(host_error: HostFailure) -> Self {
        Self::Host(host_error.into())
    }
}
