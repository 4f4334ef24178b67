//! The second step of preparing a bot: turns a [`Build`] into a [`Bot`] that can be launched.

mod class_archive;
mod missing_script;
mod profile;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::environment::expand_size_placeholders;
use super::recipe::{ArgumentStyle, CommandToken, Recipe};
use super::{
    Bot, Build, Builder, LaunchOptions, PrepareError, UnplayableReason, create_time_limits,
    create_tree_limits,
};
use crate::bot::{BotSource, BotSpec, Parameters};
use crate::diagnostics::HintContext;
use crate::model::{Digest, Hint, Limits, Mode};
use crate::process::{FORK_SERVER_SCRIPT, INITIAL_MTIME, Program, Supervisor};
use crate::tools::list_system_directories;

/// The maximum number of source files that are scanned for the cause of a failure.
const MAX_SCANNED_SOURCES: usize = 50;

/// A bot's program and digest before any parameters are applied.
pub(super) struct BaseProgram {
    program: Program,
    digest: Digest,
    argument_style: ArgumentStyle,
}

impl BaseProgram {
    pub fn new(program: Program, digest: Digest) -> Self {
        Self {
            program,
            digest,
            argument_style: ArgumentStyle::default(),
        }
    }
}

fn apply_parameters(
    base_program: &Program,
    argument_style: &ArgumentStyle,
    parameters: &Parameters,
) -> Program {
    let mut program = base_program.clone();
    argument_style.append_arguments(&mut program.command, &parameters.arguments);
    for (name, value) in &parameters.variables {
        let prefix = format!("{name}=");
        let environment = &mut program.environment;
        environment.retain(|entry| !entry.as_encoded_bytes().starts_with(prefix.as_bytes()));
        environment.push(format!("{prefix}{value}").into());
    }
    program
}

impl Builder {
    /// Verifies that `build` starts with `parameters`, determines its launch profile, and returns
    /// the launchable bot.
    pub async fn create_bot(
        &self,
        build: &Build,
        options: LaunchOptions<'_>,
        parameters: &Parameters,
        supervisor: &mut Supervisor,
    ) -> Result<Bot, PrepareError> {
        let mut cold_program = self.create_base_program(build, &options.limits)?;
        cold_program.limits.is_trusted = options.is_trusted;
        let warm_program =
            create_warm_program(&build.recipe, &cold_program).filter(|_| options.allows_warm_start);
        let argument_style = build.recipe.get_argument_style();
        let add_parameters = |base_program: &Program| {
            Arc::new(apply_parameters(base_program, &argument_style, parameters))
        };
        let variants = LaunchVariants {
            cold: add_parameters(&cold_program),
            warm: warm_program.as_ref().map(add_parameters),
        };
        let profile = self
            .retry_on_host_error(async || {
                self::profile::resolve_launch_profile(
                    build, &variants, options, parameters, supervisor,
                )
                .await
            })
            .await?;

        let digest = Digest::default()
            .with_part(&build.cache_entry.fingerprint)
            .with_part(profile.mode.as_str())
            .with_part(if profile.starts_warm { "warm" } else { "cold" });
        let base_program = BaseProgram {
            program: warm_program
                .filter(|_| profile.starts_warm)
                .unwrap_or(cold_program),
            digest: digest.clone(),
            argument_style,
        };
        let command = build.cache_entry.command.clone();
        Ok(Bot {
            fingerprint: parameters.add_to_digest(digest).to_hex(),
            mode: profile.mode,
            is_mode_assumed: profile.is_mode_assumed,
            kind: build.recipe.kind.clone(),
            entry_point: (build.recipe.source.as_ref()).map(|source| source.display().to_string()),
            build_command: command.map(|command| build.hints.restore_include_paths(command)),
            program: variants
                .warm
                .filter(|_| profile.starts_warm)
                .unwrap_or(variants.cold),
            base_program: Arc::new(base_program),
            log_quota: Default::default(),
            time_limits: create_time_limits(&options.limits),
            hints: build.hints.with_sources(self.list_source_paths(build)),
        })
    }

    /// Returns the cached paths of up to [`MAX_SCANNED_SOURCES`] source files, with the entry point
    /// first. Skips third-party packages.
    fn list_source_paths(&self, build: &Build) -> Vec<PathBuf> {
        let files = &build.cache_entry.files;
        let names = files.listing().iter_paths().map(Path::new).filter(|name| {
            let is_package = name
                .iter()
                .any(|part| part == "node_modules" || part == "vendor");
            !is_package && self.languages.find_by_source_file(name).is_some()
        });
        let entry_point = build.recipe.source.as_deref();
        let names = entry_point
            .into_iter()
            .chain(names)
            .take(MAX_SCANNED_SOURCES);
        names.map(|name| files.root().join(name)).collect()
    }

    /// Returns whether each run gets a copy of the bot's files in its work directory. A directory
    /// bot or a single script does, so that it can write next to its own files. A compiled
    /// single-file bot runs from the cache, which avoids the copy.
    fn runs_from_work_directory(&self, recipe: &Recipe) -> bool {
        let mut files = recipe
            .run
            .iter()
            .enumerate()
            .filter_map(|(index, token)| match token {
                CommandToken::File(_, name) => Some((index, name)),
                _ => None,
            });
        let is_single_script = match (files.next(), files.next()) {
            (Some((1.., name)), None) => {
                recipe.source.as_ref() == Some(name)
                    || self.languages.find_by_source_file(name).is_some()
            }
            _ => false,
        };
        recipe.is_directory || is_single_script
    }

    /// Returns the house bot that `spec` names, or `None` for any other source. A house bot needs
    /// no build and no mode probe, and therefore no supervisor.
    pub fn create_house_bot(&self, spec: &BotSpec, options: LaunchOptions<'_>) -> Option<Bot> {
        let BotSource::House(house_bot) = spec.source else {
            return None;
        };
        let mode = options
            .mode
            .get_fixed_mode()
            .or(spec.mode)
            .unwrap_or(Mode::Persistent);
        let digest = Digest::default()
            .with_part(house_bot.name)
            .with_part(house_bot.revision.to_le_bytes())
            .with_part(mode.as_str());
        let program = Program {
            command: vec![
                self.arena_executable.clone().into(),
                "bot".into(),
                house_bot.name.into(),
            ],
            environment: Vec::new(),
            files: None,
            required_directories: Vec::new(),
            grants: self.build_read_grants(&Recipe::default(), vec![self.arena_executable.clone()]),
            limits: create_tree_limits(&options.limits),
            is_warm: false,
        };
        Some(Bot {
            fingerprint: digest.clone().to_hex(),
            mode,
            is_mode_assumed: false,
            kind: "house bot".into(),
            entry_point: None,
            build_command: None,
            program: Arc::new(program.clone()),
            base_program: Arc::new(BaseProgram::new(program, digest)),
            log_quota: Default::default(),
            time_limits: create_time_limits(&options.limits),
            hints: HintContext::default(),
        })
    }

    pub(super) fn create_program(
        &self,
        build: &Build,
        limits: &Limits,
        parameters: &Parameters,
    ) -> Result<Program, PrepareError> {
        let base_program = self.create_base_program(build, limits)?;
        Ok(apply_parameters(
            &base_program,
            &build.recipe.get_argument_style(),
            parameters,
        ))
    }

    fn create_base_program(&self, build: &Build, limits: &Limits) -> Result<Program, PrepareError> {
        let (recipe, cache_entry) = (&build.recipe, &build.cache_entry);
        let uses_work_directory = self.runs_from_work_directory(recipe);
        let mut names = cache_entry.files.listing().iter_paths().map(Path::new);
        let files_path = if recipe.is_directory {
            PathBuf::from(".")
        } else if uses_work_directory {
            // Python would keep a `./` prefix in `__file__`, so the prefix is added only if a name
            // such as `-x.py` would be parsed as an option.
            let has_dash = names.any(|name| name.to_string_lossy().starts_with('-'));
            PathBuf::from(if has_dash { "." } else { "" })
        } else {
            cache_entry.files.root().to_owned()
        };
        let mut command = recipe.build_command_line(&files_path, cache_entry.output.root())?;
        let Some(name) = command.first().cloned() else {
            return Err(UnplayableReason::EmptyLanguageRun.into());
        };
        let mut own_paths = vec![cache_entry.output.root().to_owned()];
        own_paths.extend((!uses_work_directory).then_some(files_path));
        if let Some(tool) = recipe.tools.iter().find(|tool| name == *tool.name) {
            let options = tool
                .config
                .options
                .get(tool.name.rsplit('/').next().unwrap_or_default())
                .into_iter()
                .flatten();
            let options = options.map(|option| expand_size_placeholders(option, limits.memory));
            command.splice(
                ..1,
                [tool.program.clone().into()].into_iter().chain(options),
            );
            own_paths.extend(recipe.is_program_trusted.then(|| tool.program.clone()));
        } else if !name.as_encoded_bytes().contains(&b'/') {
            let system_program = list_system_directories()
                .map(|directory| directory.join(&name))
                .find(|path| path.is_file());
            command[0] = system_program
                .unwrap_or_else(|| Path::new(".").join(name))
                .into();
        }
        Ok(Program {
            command,
            environment: self.build_environment(recipe, limits.memory, &BTreeMap::new()),
            files: uses_work_directory.then(|| Arc::clone(&cache_entry.files)),
            required_directories: [&cache_entry.output]
                .into_iter()
                .chain((!uses_work_directory).then_some(&cache_entry.files))
                .cloned()
                .collect(),
            grants: self.build_read_grants(recipe, own_paths),
            limits: create_tree_limits(limits),
            is_warm: false,
        })
    }
}

impl Bot {
    /// Returns a bot with the same build and mode, and with `parameters` replacing the current
    /// ones.
    pub fn with_parameters(&self, parameters: &Parameters) -> Self {
        let base_program = &self.base_program;
        Self {
            fingerprint: parameters
                .add_to_digest(base_program.digest.clone())
                .to_hex(),
            program: Arc::new(apply_parameters(
                &base_program.program,
                &base_program.argument_style,
                parameters,
            )),
            ..self.clone()
        }
    }

    /// Returns a hint about a path in the bot's source that cannot be opened. Such a failure is
    /// silent if the bot ignores errors.
    pub fn find_path_hint(&self) -> Option<Hint> {
        self.hints.find_source_hint()
    }

    /// Returns the names of the bot's files that a finished run modified in `work_directory`.
    pub fn list_overwritten_files(&self, work_directory: &Path) -> Vec<String> {
        let initial_mtime = SystemTime::UNIX_EPOCH + INITIAL_MTIME;
        let names = self
            .program
            .files
            .iter()
            .flat_map(|files| files.listing().iter_paths());
        let modified_names = names.map(Path::new).filter(|name| {
            let metadata = work_directory.join(name).symlink_metadata();
            metadata.is_ok_and(|file| file.is_file() && file.modified().ok() != Some(initial_mtime))
        });
        modified_names
            .map(|name| name.display().to_string())
            .collect()
    }
}

/// The cold-start program of a bot, and its warm-start program if it has one.
pub struct LaunchVariants {
    pub cold: Arc<Program>,
    pub warm: Option<Arc<Program>>,
}

/// Returns `cold_program` adapted to run under a fork server, if its command has the form `python
/// FILE.py ...` and warm starts are not disabled.
fn create_warm_program(recipe: &Recipe, cold_program: &Program) -> Option<Program> {
    let [interpreter, script, ..] = &cold_program.command[..] else {
        return None;
    };
    let is_warm_tool = recipe
        .tools
        .iter()
        .any(|tool| tool.config.warm && tool.program == *interpreter);
    let is_python_source = crate::files::get_lowercase_extension(Path::new(script)) == "py";
    if !is_warm_tool || recipe.warm == Some(false) || !is_python_source {
        return None;
    }
    let mut warm_program = Program {
        is_warm: true,
        ..cold_program.clone()
    };
    warm_program
        .command
        .splice(1..1, ["-c".into(), FORK_SERVER_SCRIPT.into()]);
    Some(warm_program)
}
