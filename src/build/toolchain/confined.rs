//! Runs the `locate` script of an untrusted tool in the sandbox.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::installation::ToolInstallation;
use super::{PRELUDE, add_module_libraries};
use crate::build::{MAX_REPLY_OUTPUT_BYTES, create_tree_limits};
use crate::model::Limits;
use crate::process::sandbox::ReadGrants;
use crate::process::{
    EventCompletion, Host, HostError, Program, StdoutLimit, Supervisor, TimeLimits, interrupt,
    request_retry, run_with_retries,
};
use crate::tools::list_system_directories;

const TIMEOUT: Duration = Duration::from_secs(30);
const MEMORY_LIMIT: u64 = 2 << 30;
const INTERRUPT_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The script's stdout on success, or an error message that describes the tool's failure.
type ScriptResult = Result<String, String>;

/// Runs `script` in the sandbox with `tool_path` as `$0`. The script can read the paths of
/// `installation`, except for `secret_paths`.
pub fn run_locate_script(
    host: &Arc<Host>,
    tool_path: &Path,
    script: &str,
    installation: &ToolInstallation,
    secret_paths: &[PathBuf],
) -> Result<ScriptResult, HostError> {
    let mut readable_paths = installation.paths.clone();
    readable_paths.extend(list_system_directories().map(Path::to_owned));
    let search_path = list_system_directories().chain(tool_path.parent());
    let mut environment = vec![
        format!("PATH={}", search_path.map(Path::display).join(":")),
        "LC_ALL=C.UTF-8".into(),
        format!(
            "ARENA_HOME={}",
            std::env::home_dir().unwrap_or_default().display()
        ),
        format!("ARENA_FOLDER={}", std::env::current_dir()?.display()),
    ];
    environment.extend_from_slice(&installation.variables);
    add_module_libraries(&mut readable_paths, &mut environment);
    // The supervisor sets HOME to the run's directory, but the tool must find the user's packages.
    let script = format!("{PRELUDE}\ncd /\nHOME=$ARENA_HOME\n{script}");
    let mut command = Vec::from(["/bin/sh", "-c", &script].map(OsString::from));
    command.push(tool_path.into());
    let program = Arc::new(Program {
        command,
        environment: environment.into_iter().map(OsString::from).collect(),
        files: None,
        required_directories: Vec::new(),
        // `secret_paths` includes any path that a bot's command names, so `tool_path` is granted as
        // the program's own path, which overrides the denial.
        grants: ReadGrants::new(&readable_paths, &[tool_path.to_owned()], secret_paths),
        limits: create_tree_limits(&Limits {
            memory: MEMORY_LIMIT,
            ..Limits::DEFAULT
        }),
        is_warm: false,
    });
    // Recipes are synchronous, and the calling thread is already inside a runtime.
    let run_in_new_runtime = || {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.enable_all().build()?.block_on(async {
            tokio::select! {
                result = run_with_retries(async || run_program(host, &program).await) => Ok(result?.0),
                error = wait_for_interrupt() => Ok(Err(error.to_string())),
            }
        })
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, run_in_new_runtime)?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

async fn wait_for_interrupt() -> io::Error {
    loop {
        match interrupt::check_interrupt() {
            Ok(()) => tokio::time::sleep(INTERRUPT_POLL_INTERVAL).await,
            Err(error) => return error,
        }
    }
}

async fn run_program(host: &Arc<Host>, program: &Arc<Program>) -> Result<ScriptResult, HostError> {
    let mut supervisor = Supervisor::open(host)?;
    let time_limits = TimeLimits {
        turn: TIMEOUT,
        run: TIMEOUT,
        startup: Duration::ZERO,
    };
    let stdout_limit = StdoutLimit::Strict(MAX_REPLY_OUTPUT_BYTES);
    let completion = supervisor
        .run_to_completion(program, time_limits, b"", stdout_limit)
        .await?;
    let failure = match completion {
        EventCompletion::Exited(exit) if exit.is_success() => {
            return Ok(Ok(
                String::from_utf8_lossy(&supervisor.pipes().output).into()
            ));
        }
        EventCompletion::Exited(exit) => {
            // A wrapper whose child was killed may exit with status 1, so a failure is accepted
            // only if a retry reproduces it.
            request_retry("the tool may have been killed from outside")?;
            format!("it {exit}")
        }
        EventCompletion::TimedOut(_) => format!("it did not exit within {TIMEOUT:?}"),
        EventCompletion::OutputLimitExceeded => {
            format!("it printed more than {MAX_REPLY_OUTPUT_BYTES} bytes")
        }
    };
    let stderr = supervisor.pipes().take_stderr_excerpt().unwrap_or_default();
    Ok(Err(format!("{}\n{failure}", stderr.trim()).trim().into()))
}
