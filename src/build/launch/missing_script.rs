//! Detects a `run` command that names a nonexistent script, by running its interpreter and matching
//! the error.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::build::recipe::{CommandToken, MANIFEST_FILE};
use crate::build::{Build, PrepareError, UnplayableReason};
use crate::files::is_named_in;
use crate::process::{EventCompletion, HostError, Program, StdoutLimit, Supervisor, TimeLimits};

/// The text that precedes the name of a missing script in each interpreter's error message.
const MISSING_SCRIPT_PREFIXES: [&str; 10] = [
    ": can't open file ",
    ": No module named ",
    "Error: Cannot find module ",
    ": No such file or directory -- ",
    "Can't open perl script ",
    "bash: ",
    "sh: 0: ",
    "Could not open input file: ",
    "Could not find or load main class ",
    "Unable to access jarfile ",
];
/// The maximum stdout of a missing-script error, which PHP prints on stdout. More output means that
/// the script exists and is running.
const MAX_ERROR_STDOUT_BYTES: usize = 4096;

/// Returns an error if the bot's `run` command names a missing script. Runs the command, because
/// argv alone cannot distinguish a script from an option's value.
pub async fn reject_missing_script(
    build: &Build,
    program: &Arc<Program>,
    time_limits: TimeLimits,
    supervisor: &mut Supervisor,
) -> Result<(), PrepareError> {
    let candidates = list_script_candidates(build);
    if candidates.is_empty() {
        return Ok(());
    }
    let Some(failure_output) = capture_failure_output(program, time_limits, supervisor).await?
    else {
        return Ok(());
    };
    let failure_output = build
        .hints
        .normalize_paths(&failure_output, supervisor.get_work_directory());
    let Some(script) = candidates
        .into_iter()
        .find(|name| is_reported_missing(name, &failure_output))
    else {
        return Ok(());
    };
    if let Some(hint) = build.hints.find_miscased_argument(&script) {
        return Err(UnplayableReason::WrongCase(hint).into());
    }
    let source = build.recipe.source.as_ref();
    let files = build.recipe.files.iter_regular_files();
    let other_files = files.filter(|file| *file != MANIFEST_FILE);
    Err(UnplayableReason::MissingScript {
        script,
        is_in_manifest: source.is_some_and(|file| file.ends_with(MANIFEST_FILE)),
        files: other_files.map(PathBuf::from).collect(),
    }
    .into())
}

/// Returns the tokens of the `run` command, other than options, between its interpreter and the
/// first token that names one of the bot's files.
fn list_script_candidates(build: &Build) -> Vec<String> {
    let recipe = &build.recipe;
    if !recipe.has_custom_run() {
        return Vec::new();
    }
    let tokens = recipe.run.iter().flat_map(|token| match token {
        CommandToken::Literal(text) | CommandToken::Program(text) => vec![text.clone()],
        CommandToken::Script(text) => shlex::split(text).unwrap_or_default(),
        _ => Vec::new(),
    });
    let files = &build.cache_entry.files;
    let is_interpreter = |token: &String| {
        Path::new(token).ends_with("sh") || recipe.tools.iter().any(|tool| tool.name == *token)
    };
    tokens
        .map(|token| token.trim_end_matches(';').to_owned())
        .skip_while(|token| !is_interpreter(token))
        .skip(1)
        .filter(|token| !token.starts_with('-') && token.contains(char::is_alphabetic))
        .take_while(|token| {
            // A command names a class or a module without its file extension.
            let last_part = token.rsplit('.').next().map(AsRef::as_ref);
            let names = files.listing().iter_paths().map(Path::new);
            let mut names = names.filter(|name| *name != MANIFEST_FILE);
            !files.root().join(token).is_file() && !names.any(|name| name.file_stem() == last_part)
        })
        .collect()
}

/// Runs `program` with stdin closed. Returns its stderr and stdout if it exits with a failure, and
/// otherwise `None`.
async fn capture_failure_output(
    program: &Arc<Program>,
    time_limits: TimeLimits,
    supervisor: &mut Supervisor,
) -> Result<Option<String>, HostError> {
    let time_limits = TimeLimits {
        turn: time_limits.turn.max(time_limits.startup),
        run: std::time::Duration::MAX,
        ..time_limits
    };
    let stdout_limit = StdoutLimit::Strict(MAX_ERROR_STDOUT_BYTES);
    let completion = supervisor
        .run_to_completion(program, time_limits, b"", stdout_limit)
        .await?;
    let has_failed = matches!(completion, EventCompletion::Exited(exit) if !exit.is_success());
    let pipes = supervisor.pipes();
    let stdout = std::mem::take(&mut pipes.output);
    let stderr = pipes.take_stderr_excerpt().unwrap_or_default();
    Ok(has_failed.then(|| format!("{stderr}\n{}", String::from_utf8_lossy(&stdout))))
}

fn is_reported_missing(script: &str, failure_output: &str) -> bool {
    failure_output.lines().any(|line| {
        let prefixes = MISSING_SCRIPT_PREFIXES.iter();
        let mut remainders = prefixes.filter_map(|prefix| Some(line.split_once(prefix)?.1));
        // The OS error message follows the script name, after a colon.
        remainders.any(|remainder| {
            is_named_in(
                Path::new(script),
                remainder.split(": ").next().unwrap_or(remainder),
            )
        })
    })
}
