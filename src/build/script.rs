//! Runs a build script in the same sandbox as the bot itself.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::cache::compile_errors::read_redirected_errors;
use super::error::{BuildFailure, BuildTermination};
use super::recipe::Recipe;
use super::toolchain::PRELUDE;
use super::{Builder, OUTPUT_DIRECTORY, PrepareError, UnplayableReason};
use crate::diagnostics::{ErrorPattern, HintContext};
use crate::model::quote_token;
use crate::process::{
    DirectoryManifest, EventCompletion, HostError, HostFailure, Program, StdoutLimit, Supervisor,
    TimeLimits, TreeLimits, has_sigkill_message, request_retry,
};

const BUILD_LIMITS: TreeLimits = TreeLimits {
    memory: 4 << 30,
    processes: 128,
    threads: 1024,
    file_bytes: 4 << 30,
    files: 200_000,
    depth: 64,
    descriptors: 4096,
    is_trusted: false,
};
const FILE_BUILD_TIMEOUT: Duration = Duration::from_secs(120);
const DIRECTORY_BUILD_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_COMMAND_LOG_BYTES: usize = 64 << 10;

/// The inputs that a build script receives in addition to the bot's files. The running bot receives
/// none of them.
#[derive(Default)]
pub struct BuildInputs {
    /// The script's `"$@"`.
    pub arguments: Vec<OsString>,
    pub variables: BTreeMap<String, String>,
    pub readable_directories: Vec<Arc<DirectoryManifest>>,
    /// Shell commands that run before the build script.
    pub setup_script: String,
}

impl BuildInputs {
    pub fn set_path_variable(&mut self, variable: &str, path: &Path) {
        let path = path.to_string_lossy().into_owned();
        self.variables.insert(variable.into(), path);
    }
}

impl Builder {
    /// Runs the build script of `recipe` on a copy of `sources`. Returns the build command to
    /// display, if there was one.
    pub(super) async fn run_build_script(
        &self,
        recipe: &Recipe,
        sources: Arc<DirectoryManifest>,
        inputs: &BuildInputs,
        hints: &HintContext,
        supervisor: &mut Supervisor,
    ) -> Result<Option<String>, PrepareError> {
        let output_setup = if recipe.builds_in_source {
            String::new()
        } else {
            format!("OUT=$PWD/{OUTPUT_DIRECTORY}; mkdir \"$OUT\"")
        };
        let script = format!(
            "{PRELUDE}\nexec 9>&1 >&2\nSOURCE=$1; shift\n{output_setup}\n{}\n{}",
            inputs.setup_script,
            recipe.build.as_deref().unwrap_or_default()
        );
        let source = Path::new(".").join(recipe.get_relative_source().unwrap_or(Path::new("")));
        let mut command = Vec::from(["/bin/sh", "-c", &script, "build"].map(OsString::from));
        command.push(source.into());
        command.extend_from_slice(&inputs.arguments);
        let readable_paths = inputs
            .readable_directories
            .iter()
            .map(|directory| directory.root().to_owned());
        let program = Arc::new(Program {
            command,
            environment: self.build_environment(recipe, BUILD_LIMITS.memory, &inputs.variables),
            files: Some(sources),
            required_directories: inputs.readable_directories.clone(),
            grants: self.build_read_grants(recipe, readable_paths.collect()),
            limits: BUILD_LIMITS,
            is_warm: false,
        });
        let timeout = if recipe.is_directory {
            DIRECTORY_BUILD_TIMEOUT
        } else {
            FILE_BUILD_TIMEOUT
        };
        let time_limits = TimeLimits {
            turn: timeout,
            run: timeout,
            startup: Duration::ZERO,
        };
        let stdout_limit = StdoutLimit::Head(MAX_COMMAND_LOG_BYTES);
        let completion = supervisor
            .run_to_completion(&program, time_limits, b"", stdout_limit)
            .await?;
        let command_log = std::mem::take(&mut supervisor.pipes().output);
        // Without the sandbox, the sender of a kill signal cannot be identified.
        if let EventCompletion::Exited(exit) = &completion
            && exit.violation.is_none()
            && (exit.status.is_possible_external_kill() || exit.status.has_kill_exit_code())
        {
            request_retry("the build may have been killed from outside")?;
        }
        let termination = match completion {
            // A linker reports no error if it cannot make its output executable, so the exit status
            // is unreliable here.
            EventCompletion::Exited(exit) if exit.was_ptrace_denied => {
                return Err(HostFailure::PtraceDenied.into());
            }
            EventCompletion::Exited(exit) if exit.is_success() => {
                check_build_errors("", supervisor.get_work_directory())?;
                let command = format_user_script(recipe).or(parse_command_log(&command_log).pop());
                let directory_prefix = format!("{}/", supervisor.get_work_directory().display());
                return Ok(command.map(|command| command.replace(&directory_prefix, "")));
            }
            EventCompletion::Exited(exit)
                if exit.violation.is_none() && exit.status.get_exit_code().is_some() =>
            {
                BuildTermination::NonZeroExit
            }
            EventCompletion::Exited(exit) => BuildTermination::Aborted(exit),
            EventCompletion::TimedOut(_) => BuildTermination::TimedOut(timeout),
            EventCompletion::OutputLimitExceeded => unreachable!("`stdout_limit` is not strict"),
        };
        let stderr = hints.normalize_paths(
            &supervisor.pipes().take_stderr_excerpt().unwrap_or_default(),
            supervisor.get_work_directory(),
        );
        check_build_errors(&stderr, supervisor.get_work_directory())?;
        let hint = hints.find_build_hint(&stderr);
        // If the script made several attempts, it prints the errors of the first, so the first
        // command is reported.
        let command =
            format_user_script(recipe).or(parse_command_log(&command_log).into_iter().next());
        let failure = BuildFailure {
            termination,
            command: command
                .map(|command| hints.normalize_paths(&command, supervisor.get_work_directory())),
            stderr,
            hint,
        };
        Err(UnplayableReason::Build(Box::new(failure)).into())
    }
}

/// Requests a retry if `stderr`, or the errors of an earlier attempt by the script in `directory`,
/// report a host failure. A build can print any text, so this is not proof, but a retry gives the
/// build no advantage.
fn check_build_errors(stderr: &str, directory: &Path) -> Result<(), HostError> {
    let hidden_errors = read_redirected_errors(directory).unwrap_or_default();
    let has_host_error = |errors: &str| {
        has_sigkill_message(errors)
            || ErrorPattern::ResourceExhaustion.matches_text(errors)
            || ErrorPattern::DiskFull.matches_text(errors)
    };
    if has_host_error(stderr) || has_host_error(&hidden_errors) {
        request_retry("the build reported a failure of the host")?;
    }
    Ok(())
}

/// Parses the commands that a script logged through the shell function `shown`. Byte 0 terminates
/// each argument, and byte 1 terminates each command.
fn parse_command_log(command_log: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(command_log);
    let commands = text.split_terminator('\x01');
    commands
        .map(|command| {
            command
                .split_terminator('\0')
                .map(format_argument)
                .join(" ")
        })
        .collect()
}

/// Quotes `argument` unless it is a plain path or flag, such as `-std=c++20`.
fn format_argument(argument: &str) -> String {
    let is_safe_character =
        |character: char| character.is_alphanumeric() || "+-=_.,:/@%".contains(character);
    if argument.is_empty() || !argument.chars().all(is_safe_character) {
        quote_token(argument)
    } else {
        argument.to_owned()
    }
}

/// Returns a user-defined build script on one line, to display as the build command. Returns `None`
/// for a built-in script.
fn format_user_script(recipe: &Recipe) -> Option<String> {
    let script = recipe
        .build
        .as_ref()
        .filter(|_| recipe.revision.is_none())?;
    let lines = script.lines().map(str::trim);
    Some(lines.filter(|line| !line.is_empty()).join("; "))
}
