//! Builds a tester's programs, which share one sandbox configuration.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::{Builder, CachedErrorPolicy, PrepareError};
use crate::bot::{BotSpec, Parameters};
use crate::diagnostics::HintContext;
use crate::model::{Hint, Limits};
use crate::process::{Program, Supervisor};

const MAX_MEMORY_BYTES: u64 = 2 << 30;
/// The disk limit: enough for a test case, its answer and a solver's output, each at its maximum
/// size.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// Enables huge pages in glibc's allocator. A visualizer may render every frame before it prints
/// the score, and spend half its time on page faults.
const HUGE_PAGES_VARIABLE: &str = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1";

/// The location and kind of a tester's files.
pub enum TesterOrigin {
    /// A directory. The tester's commands run in a copy of it.
    Directory(PathBuf),
    /// A Cargo package, all of whose binaries are built. The tester's commands refer to one as
    /// `bin/NAME`.
    CargoTools(PathBuf),
    /// A jar. The tester's commands refer to its copy as [`Self::JAR_FILE`].
    Jar(PathBuf),
}

impl TesterOrigin {
    pub const JAR_FILE: &str = "tester.jar";
    /// The file to which the build of a jar tester writes its objective and its error score.
    pub const JAR_SETTINGS_FILE: &str = "tester-settings.txt";

    pub fn get_path(&self) -> &Path {
        let (Self::Directory(path) | Self::CargoTools(path) | Self::Jar(path)) = self;
        path
    }
}

/// A built tester: its command templates and the sandbox configuration that they share.
pub struct TesterPrograms {
    /// A hash of the tester's files, commands and toolchains.
    pub fingerprint: String,
    /// The files, read grants and limits that all of the tester's commands share.
    pub program: Arc<Program>,
    /// The path of the arena executable, which the tester's commands may start as a relay.
    pub arena_executable: PathBuf,
    commands: Vec<Vec<OsString>>,
    hints: HintContext,
}

impl Builder {
    /// Builds the tester at `origin` and resolves its `commands`. The files of `bots` are excluded,
    /// even if they are in the tester's directory.
    pub async fn build_tester(
        &self,
        origin: &TesterOrigin,
        build_script: Option<&str>,
        commands: &[&str],
        bots: &[BotSpec],
        supervisor: &mut Supervisor,
    ) -> Result<TesterPrograms, PrepareError> {
        let paths = bots.iter().flat_map(|bot| bot.source.list_paths());
        let bots: Vec<PathBuf> = paths.filter_map(|path| path.canonicalize().ok()).collect();
        let build = async || {
            let (recipe, command_tokens) =
                self.create_tester_recipe(origin, build_script, commands, &bots)?;
            Ok((
                self.build_recipe(recipe, None, CachedErrorPolicy::Discard, supervisor)
                    .await?,
                command_tokens,
            ))
        };
        let (mut build, command_tokens) = self.retry_on_host_error(build).await?;

        let limits = Limits {
            memory: MAX_MEMORY_BYTES,
            ..Limits::DEFAULT
        };
        let mut program = self.create_program(&build, &limits, &Parameters::default())?;
        let mut commands = Vec::new();
        for tokens in command_tokens {
            build.recipe.run = tokens;
            commands.push(
                self.create_program(&build, &limits, &Parameters::default())?
                    .command,
            );
        }
        let tool_paths = build.recipe.tools.iter().map(|tool| tool.program.clone());
        let own_paths = [
            self.arena_executable.clone(),
            build.cache_entry.output.root().to_owned(),
        ];
        program.grants =
            self.build_read_grants(&build.recipe, tool_paths.chain(own_paths).collect());
        program.limits.file_bytes = MAX_FILE_BYTES;
        program.limits.is_trusted = true;
        program.environment.push(HUGE_PAGES_VARIABLE.into());
        if let TesterOrigin::CargoTools(_) = origin {
            program.files = None;
        }
        Ok(TesterPrograms {
            fingerprint: build.cache_entry.fingerprint.clone(),
            program: Arc::new(program),
            arena_executable: self.arena_executable.clone(),
            commands,
            hints: build.hints,
        })
    }
}

impl TesterPrograms {
    /// Returns the command at `command_index`, with each placeholder in `substitutions` replaced by
    /// its value. The placeholder `list_name` expands to one argument for each of `list_items`, or
    /// to their quoted text within a shell script.
    pub fn expand_command(
        &self,
        command_index: usize,
        values: &[(&str, String)],
        (list_name, list_items): (&str, &[String]),
    ) -> Vec<OsString> {
        let quoted_items = shlex::try_join(list_items.iter().map(String::as_str));
        let quoted_items = quoted_items.expect("the items have no NUL character");
        let expand_argument = |argument_bytes: &OsString| {
            let mut argument_bytes = argument_bytes.as_bytes().to_vec();
            let substitutions = values.iter().map(|(name, value)| (*name, value));
            for (name, value) in substitutions.chain([(list_name, &quoted_items)]) {
                let positions =
                    memchr::memmem::find_iter(&argument_bytes, name).collect::<Vec<_>>();
                for position in positions.into_iter().rev() {
                    argument_bytes.splice(position..position + name.len(), value.bytes());
                }
            }
            OsString::from_vec(argument_bytes)
        };
        let mut command = Vec::new();
        for argument in &self.commands[command_index] {
            if argument == list_name {
                command.extend(list_items.iter().map(OsString::from));
            } else {
                command.push(expand_argument(argument));
            }
        }
        command
    }

    /// Reads the text file `name` that the build created in the tester's directory.
    pub fn read_built_file(&self, name: &str) -> io::Result<String> {
        let files = self.program.files.as_ref().ok_or(io::ErrorKind::NotFound)?;
        fs::read_to_string(files.root().join(name))
    }

    pub fn normalize_paths(&self, text: &str, work_directory: &Path) -> String {
        self.hints.normalize_paths(text, work_directory)
    }

    pub fn find_hint(&self, stderr: &str) -> Option<Hint> {
        self.hints.find_hint(stderr)
    }
}
