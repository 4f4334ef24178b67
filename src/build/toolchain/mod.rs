//! Resolves a compiler or interpreter on `PATH` to its real executable, its version and the files
//! that it needs.

mod confined;
mod installation;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use itertools::Itertools;
use tracing::debug;

use self::installation::ToolInstallation;
use super::error::{PrepareError, ToolError, UnplayableReason};
use crate::diagnostics::ErrorPattern;
use crate::files::is_executable;
use crate::model::Digest;
use crate::process::{Host, has_sigkill_message};
use crate::tools::{
    SubmissionPaths, ToolConfig, find_on_path, find_venv_config, list_search_directories,
    list_system_directories,
};

pub const PRELUDE: &str = include_str!("prelude.sh");

const INSTALL_HINTS: [(&str, &str); 3] = [
    ("tsc", "get it with `npm install -g typescript`"),
    (
        "kotlinc",
        "get Kotlin's command-line compiler from kotlinlang.org, or conda-forge's `kotlin`",
    ),
    (
        "dotnet",
        "get the .NET SDK from dotnet.microsoft.com, or conda-forge's `dotnet-sdk`",
    ),
];

/// A located compiler or interpreter, with the paths and environment that it needs.
#[derive(Debug)]
pub struct Toolchain {
    /// The name or path by which the tool was requested.
    pub name: String,
    /// The real executable. It bypasses any version manager's shim, which would take longer to run
    /// than most bots.
    pub program: PathBuf,
    pub readable_paths: Vec<PathBuf>,
    pub environment: Vec<String>,
    /// The version text that the tool's `locate` script printed.
    pub version: String,
    pub fingerprint: String,
    pub config: ToolConfig,
    /// `None` if the tool may run only in the sandbox.
    submissions: Option<Arc<SubmissionPaths>>,
}

impl Toolchain {
    /// A command that runs the tool outside the sandbox. Fails if a submitter could have written the tool.
    pub fn create_unconfined_command(&self) -> io::Result<Command> {
        let Some(submissions) = &self.submissions else {
            return Err(io::Error::other(format!(
                "{} must run outside the sandbox, but it is in a virtual environment or in a \
                 directory that holds a bot; put another {} first on PATH",
                self.program.display(),
                self.name
            )));
        };
        submissions.create_unconfined_command(&self.program)
    }
}

/// An error in locating a toolchain.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LocateError {
    /// The tool is missing or broken.
    #[error("{0}")]
    Unusable(ToolError),
    /// A host failure prevented the lookup, so the tool may still be usable.
    #[error(
        "cannot ask {name} where its files are: {cause}; try again when the machine has more to spare"
    )]
    Host { name: String, cause: String },
}

impl From<LocateError> for PrepareError {
    fn from(error: LocateError) -> Self {
        match error {
            LocateError::Unusable(tool) => Self::Unplayable(UnplayableReason::Tool { tool }),
            LocateError::Host { .. } => io::Error::other(error).into(),
        }
    }
}

type LocateResult = Result<Arc<Toolchain>, LocateError>;

/// Caches toolchain lookups by name. Each tool is located once, by the first worker that needs it.
pub struct ToolchainCache {
    slots: Mutex<HashMap<String, Arc<OnceLock<LocateResult>>>>,
    host: Arc<Host>,
    submissions: Arc<SubmissionPaths>,
    /// Real paths, sorted, that no tool may be granted.
    secrets: Vec<PathBuf>,
}

impl ToolchainCache {
    pub fn new(host: Arc<Host>, submissions: SubmissionPaths, secrets: Vec<PathBuf>) -> Self {
        Self {
            slots: Mutex::default(),
            host,
            submissions: Arc::new(submissions),
            secrets,
        }
    }

    /// `name` is a bare name or a path that the user gave. Of bare names joined by `|`, the first that
    /// is installed is taken, even if it is broken.
    pub fn get_or_locate(&self, name: &str, config: ToolConfig) -> LocateResult {
        let cell = Arc::clone(
            self.slots
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(name.to_owned())
                .or_default(),
        );
        let result = cell.get_or_init(|| {
            let result = self.inspect_tool(name, config);
            match &result {
                Ok(tool) => debug!(name, program = ?tool.program, readable = ?tool.readable_paths, "located a tool"),
                Err(error) => debug!(name, reason = ?error.to_string(), "found no such tool"),
            }
            result.map(Arc::new)
        });
        result.clone()
    }

    fn inspect_tool(&self, name: &str, config: ToolConfig) -> Result<Toolchain, LocateError> {
        let found_path = find_program(name).map_err(LocateError::Unusable)?;
        let script = config
            .locate
            .as_deref()
            .unwrap_or(r#"libraries_beside "$0""#);
        if self.host.sandbox && !self.submissions.is_trusted(&found_path) {
            let script_output = self.ask_in_sandbox(name, &found_path, script, &config)?;
            return parse_answer(name, found_path, config, &script_output);
        }
        // A wrapper whose child was killed may just exit with status 1, so a failure must recur.
        let run_script = || run_locate_script(name, &found_path, script, &self.submissions);
        let script_output = run_script().or_else(|_| run_script())?;
        Ok(Toolchain {
            submissions: Some(Arc::clone(&self.submissions)),
            ..parse_answer(name, found_path, config, &script_output)?
        })
    }

    /// Returns the output of `script` without the paths that are outside the installation of `program`.
    fn ask_in_sandbox(
        &self,
        name: &str,
        program: &Path,
        script: &str,
        config: &ToolConfig,
    ) -> Result<String, LocateError> {
        let create_error = |stderr: String| {
            LocateError::Unusable(ToolError::BrokenInSandbox {
                program: program.into(),
                stderr,
            })
        };
        // A submitter can cause any error here, such as a loop of links, so none may stop the event.
        let real_program = program.canonicalize().map_err(|error| {
            LocateError::Unusable(ToolError::Unreadable {
                file: program.into(),
                cause: error.to_string(),
            })
        })?;
        let installation =
            ToolInstallation::find(program, &real_program, config, &self.submissions);
        let is_secret = program.is_symlink() && self.secrets.contains(&real_program);
        if is_secret || !installation.is_allowed_program(program) {
            return Err(create_error(
                "it is not executable, or it links to another bot's or the event's files".into(),
            ));
        }
        let script_output =
            confined::run_locate_script(&self.host, program, script, &installation, &self.secrets)
                .map_err(|error| LocateError::Host {
                    name: name.to_owned(),
                    cause: error.to_string(),
                })?
                .map_err(create_error)?;
        let mut lines = script_output
            .lines()
            .filter(|line| match line.split_once('=') {
                Some(("read", path)) => installation.contains(Path::new(path)),
                Some(("program", path)) => {
                    // The arena's own binary is a secret, even in a system directory.
                    let is_other_secret = std::fs::canonicalize(path)
                        .is_ok_and(|path| path != real_program && self.secrets.contains(&path));
                    !is_other_secret && installation.is_allowed_program(Path::new(path))
                }
                _ => !line.contains('\0'),
            });
        Ok(lines.join("\n"))
    }
}

/// The path of the tool `name`. A dangling link is reported, where a shell would go on to the next program.
fn find_program(name: &str) -> Result<PathBuf, ToolError> {
    if name.contains('/') {
        let missing = || match crate::files::text_file::find_case_variant(Path::new(name)) {
            Some(variant) => ToolError::WrongCase(name.into(), variant),
            None => ToolError::Missing(name.into()),
        };
        let path = std::path::absolute(name).ok();
        return path
            .filter(|path| path.symlink_metadata().is_ok())
            .ok_or_else(missing);
    }
    let directories = list_search_directories("PATH");
    let find_installed = |name: &str| {
        let working_program = find_on_path(name);
        let paths = directories.iter().map(|directory| directory.join(name));
        let mut dangling_links = paths
            .take_while(|path| !is_executable(path))
            .filter(|path| path.is_symlink() && !path.exists());
        // An activated virtual environment is the user's choice. Another link may just be stale.
        let dangling_link = dangling_links.find(|link| {
            working_program.is_none() || link.parent().and_then(find_venv_config).is_some()
        });
        match dangling_link {
            Some(program) => Some(Err(ToolError::Broken {
                program,
                stderr: "it is a symbolic link to a file that does not exist".into(),
            })),
            None => working_program.map(Ok),
        }
    };
    let found_path = name.split('|').find_map(find_installed);
    found_path.unwrap_or_else(|| Err(ToolError::Missing(format_with_install_hint(name))))
}

/// Runs the `locate` script of a trusted tool, and gives what it printed.
fn run_locate_script(
    name: &str,
    program: &Path,
    script: &str,
    submissions: &SubmissionPaths,
) -> Result<String, LocateError> {
    let create_host_error = |cause: String| LocateError::Host {
        name: name.to_owned(),
        cause,
    };
    let mut command = submissions
        .create_unconfined_command(Path::new("/bin/sh"))
        .map_err(|error| create_host_error(error.to_string()))?;
    command
        .args(["-c", &format!("{PRELUDE}\n{script}")])
        .arg(program)
        .env("ARENA_FOLDER", std::env::current_dir().unwrap_or_default());
    let output = command
        .output()
        .map_err(|error| create_host_error(format!("cannot run /bin/sh: {error}")))?;

    let stderr = String::from_utf8_lossy(&output.stderr);
    // A script may continue after a failed step, in which case its output is incomplete.
    if has_sigkill_message(&stderr) {
        return Err(create_host_error(
            "one of its processes was ended by signal 9".into(),
        ));
    }
    if let Some(line) = stderr
        .lines()
        .find(|line| ErrorPattern::ResourceExhaustion.matches_text(line))
    {
        return Err(create_host_error(line.to_owned()));
    }
    match output.status.code() {
        Some(0) => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        // The shell reports a command that a signal terminated as 128 plus the signal number.
        Some(code @ 129..=192) => Err(create_host_error(format!(
            "it was ended by signal {}",
            code - 128
        ))),
        Some(_) => Err(LocateError::Unusable(ToolError::Broken {
            program: program.into(),
            stderr: stderr.trim().into(),
        })),
        None => Err(create_host_error(format!(
            "it was ended by {}",
            output.status
        ))),
    }
}

/// `answer` is what the `locate` script printed for the program `found`.
fn parse_answer(
    name: &str,
    found_path: PathBuf,
    mut config: ToolConfig,
    script_output: &str,
) -> Result<Toolchain, LocateError> {
    let (mut program, mut readable_paths, mut environment) =
        (found_path.clone(), Vec::new(), config.environment.clone());
    let mut digest = Digest::default();
    let mut version = String::new();
    for line in script_output.lines() {
        match line.split_once('=') {
            Some(("program", path)) => program = path.into(),
            Some(("read", path)) => {
                readable_paths.extend(Some(PathBuf::from(path)).filter(|path| path.is_absolute()))
            }
            Some(("env", variable)) => environment.push(variable.to_owned()),
            Some(("option", option_text)) => {
                let bare_name = name.rsplit('/').next().unwrap_or(name);
                config
                    .options
                    .entry(bare_name.into())
                    .or_default()
                    .push(option_text.into());
            }
            _ => {
                digest.add_part(line);
                version.extend([line, "\n"]);
            }
        }
    }
    // Paths and timestamps are not hashed, so that two hosts with the same tools compute the same
    // fingerprint.
    for file in [&found_path, &program] {
        digest.add_part(
            read_program_identity(file).map_err(|error| classify_read_error(name, file, &error))?,
        );
    }
    for (program, options) in &config.options {
        digest.add_part(program);
        options.iter().for_each(|option| digest.add_part(option));
    }
    config
        .environment
        .iter()
        .for_each(|variable| digest.add_part(variable));
    readable_paths.push(program.clone());
    if !program
        .parent()
        .is_some_and(|directory| list_system_directories().contains(&directory))
    {
        add_module_libraries(&mut readable_paths, &mut environment);
    }
    Ok(Toolchain {
        name: name.to_owned(),
        program,
        readable_paths,
        environment,
        version,
        fingerprint: digest.to_hex(),
        config,
        submissions: None,
    })
}

/// Adds the shared libraries in `LD_LIBRARY_PATH` to `readable_paths`, and the variable to
/// `environment`, which a tool from a cluster's environment modules needs. Only the libraries are
/// granted, because a directory may also contain the user's own files.
fn add_module_libraries(readable_paths: &mut Vec<PathBuf>, environment: &mut Vec<String>) {
    let directories = list_search_directories("LD_LIBRARY_PATH");
    if directories.is_empty() {
        return;
    }
    let entries = directories
        .iter()
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten();
    readable_paths.extend(entries.map(|entry| entry.path()).filter(|path| {
        // By the target's name, since a link could lead to any file.
        let real_path = path.canonicalize().unwrap_or_default();
        let name = real_path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("lib") && name.split('.').contains(&"so")
    }));
    let directories = directories
        .iter()
        .map(|directory| directory.display())
        .join(":");
    environment.push(format!("LD_LIBRARY_PATH={directories}"));
}

/// Formats the tool `name` for an error message, with installation instructions if
/// [`INSTALL_HINTS`] has them.
fn format_with_install_hint(name: &str) -> String {
    let first_name = name.split('|').next().unwrap_or(name);
    match INSTALL_HINTS.iter().find(|(tool, _)| *tool == first_name) {
        Some((tool, install_hint)) => format!("{tool} ({install_hint})"),
        None => name.replace('|', " or "),
    }
}

fn classify_read_error(name: &str, file: &Path, error: &io::Error) -> LocateError {
    use io::ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};
    let tool_error = ToolError::Unreadable {
        file: file.into(),
        cause: error.to_string(),
    };
    match error.kind() {
        NotFound | PermissionDenied | IsADirectory | NotADirectory => {
            LocateError::Unusable(tool_error)
        }
        _ => LocateError::Host {
            name: name.to_owned(),
            cause: tool_error.to_string(),
        },
    }
}

/// Returns the bytes that identify the program `file`: its contents if it is under 4 MiB, and
/// otherwise its size, since its version text is hashed too.
fn read_program_identity(file: &Path) -> io::Result<Vec<u8>> {
    match file.metadata()?.len() {
        ..0x40_0000 => std::fs::read(file),
        size => Ok(size.to_le_bytes().into()),
    }
}
