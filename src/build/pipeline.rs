//! The first step of preparing a bot: resolves a [`BotSpec`] to a recipe and compiles it into a
//! [`Build`].

use std::path::PathBuf;
use std::{fs, io};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cache::CacheEntry;
use super::cache::compile_errors::SOURCE_ERROR_PATTERNS;
use super::error::BuildTermination;
use super::recipe::Recipe;
use super::{Builder, CachedErrorPolicy, CodinGameJar, PrepareError, UnplayableReason};
use crate::bot::BotSpec;
use crate::diagnostics::{ErrorPattern, HintContext};
use crate::process::Supervisor;

/// A bot's files, toolchains and command, with the compiled output. A `Build` does not depend on
/// limits, the game or parameters, so many `Bot`s can share it.
pub struct Build {
    pub(super) recipe: Recipe,
    pub(super) cache_entry: CacheEntry,
    pub(super) hints: HintContext,
}

/// Whether a program is built as a bot or as a referee. The user's compiler options apply only to
/// bots, so that they cannot change the game's rules.
#[derive(Clone, Copy)]
pub enum BuildRole {
    Bot,
    Referee,
}

impl Build {
    /// Reads the JSON file `file_name` that an earlier event stored in this build's cache entry.
    /// Returns `None` if the file is missing or does not parse.
    pub fn read_metadata<T: DeserializeOwned>(&self, file_name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.cache_entry.directory.join(file_name)).ok()?).ok()
    }

    /// Stores `value` as the JSON file `file_name` in this build's cache entry, for later events.
    pub fn write_metadata(&self, file_name: &str, value: &impl Serialize) -> io::Result<()> {
        fs::write(
            self.cache_entry.directory.join(file_name),
            serde_json::to_vec(value)?,
        )
    }
}

impl Builder {
    /// Resolves and compiles `spec`, retrying after host errors. `spec` must not be a house bot,
    /// which has no files: see [`Self::create_house_bot`].
    pub(super) async fn build_program(
        &self,
        spec: &BotSpec,
        role: BuildRole,
        cached_error_policy: CachedErrorPolicy,
        supervisor: &mut Supervisor,
    ) -> Result<Build, PrepareError> {
        let attempt_build = async || {
            let recipe = match role {
                BuildRole::Bot => self.apply_compiler_options(self.create_recipe(spec)?)?,
                BuildRole::Referee => self.create_recipe(spec)?,
            };
            let single_file = spec
                .source
                .list_paths()
                .pop()
                .filter(|_| !recipe.is_directory);
            let mut attempt_build = self
                .build_recipe(recipe, single_file, cached_error_policy, supervisor)
                .await?;
            let own_paths = attempt_build.hints.file_paths.iter().cloned();
            attempt_build.hints.file_paths = own_paths.chain(spec.find_case_variants()).collect();
            Ok(attempt_build)
        };
        self.retry_on_host_error(attempt_build).await
    }

    /// Builds the referee in a CodinGame `jar`, retrying after host errors.
    pub async fn build_jar(
        &self,
        jar: &CodinGameJar,
        supervisor: &mut Supervisor,
    ) -> Result<Build, PrepareError> {
        let attempt_build = async || {
            let recipe = self.create_jar_recipe(jar)?;
            self.build_recipe(recipe, None, CachedErrorPolicy::Discard, supervisor)
                .await
        };
        self.retry_on_host_error(attempt_build).await
    }

    /// Compiles `recipe` without retries, and collects the context for failure hints. `single_file`
    /// is the original path of a bot that is not a directory.
    pub(super) async fn build_recipe(
        &self,
        mut recipe: Recipe,
        single_file: Option<PathBuf>,
        cached_error_policy: CachedErrorPolicy,
        supervisor: &mut Supervisor,
    ) -> Result<Build, PrepareError> {
        let mut hints = HintContext::new(self.host.sandbox, single_file);
        hints.file_paths = recipe
            .files
            .iter_regular_files()
            .map(PathBuf::from)
            .collect();
        hints.ignored_files = recipe.files.list_ignored_files();
        if let Some(headers) = &recipe.headers {
            hints.include_directories.clone_from(&headers.directories);
        }
        hints.is_rust_without_cargo = recipe.language_name == "rust";
        hints.package_json_error =
            super::entry_point::package_json::find_parse_error(&recipe.files);

        let _checkout = recipe.checkout.take();
        let (recipe, cache_entry) = self
            .compile_with_fallback(recipe, &hints, cached_error_policy, supervisor)
            .await?;
        hints.copy_path = Some(cache_entry.files.root().to_owned());
        for tool in &recipe.tools {
            hints.tool_paths.push(tool.program.clone());
            hints.tool_paths.extend_from_slice(&tool.readable_paths);
        }
        let tool_configs = recipe.tools.iter().map(|tool| &tool.config);
        hints.out_of_memory_patterns = tool_configs
            .filter_map(|config| config.out_of_memory.clone())
            .collect();
        Ok(Build {
            recipe,
            cache_entry,
            hints,
        })
    }

    /// Compiles `recipe`. If that fails, tries its alternative recipe and then its language's
    /// `otherwise` fallback. Returns the recipe that compiled, or the first failure if none did.
    async fn compile_with_fallback(
        &self,
        recipe: Recipe,
        hints: &HintContext,
        cached_error_policy: CachedErrorPolicy,
        supervisor: &mut Supervisor,
    ) -> Result<(Recipe, CacheEntry), PrepareError> {
        let result = self
            .compile_recipe(&recipe, hints, cached_error_policy, supervisor)
            .await;
        if let (Err(PrepareError::Unplayable(_)), Some(alternative)) =
            (&result, &recipe.alternative)
        {
            match self
                .compile_recipe(alternative, hints, cached_error_policy, supervisor)
                .await
            {
                Err(PrepareError::Unplayable(_)) => {}
                result => return Ok((Recipe::clone(alternative), result?)),
            }
        }
        let (reason, language) = match (result, recipe.fallback_language.clone()) {
            (Err(PrepareError::Unplayable(reason)), Some(language))
                if is_rejected_source(&reason, &recipe) =>
            {
                (reason, language)
            }
            (result, _) => return Ok((recipe, result?)),
        };
        let recipe = match self.create_language_recipe(recipe, &language) {
            Err(PrepareError::Unplayable(fallback_reason)) => {
                return Err(combine_fallback_errors(reason, fallback_reason).into());
            }
            recipe => recipe?,
        };
        match self
            .compile_recipe(&recipe, hints, cached_error_policy, supervisor)
            .await
        {
            Err(PrepareError::Unplayable(_)) => Err(reason.into()),
            result => Ok((recipe, result?)),
        }
    }
}

/// Whether the tool of `recipe` worked and rejected the source. Only then may another language be tried.
fn is_rejected_source(reason: &UnplayableReason, recipe: &Recipe) -> bool {
    let UnplayableReason::Build(failure) = reason else {
        return false;
    };
    // The error format of a user's own row is unknown.
    let is_users_row = recipe.revision.is_none();
    matches!(failure.termination, BuildTermination::NonZeroExit)
        && (is_users_row
            || SOURCE_ERROR_PATTERNS.is_match(&failure.stderr)
            || ErrorPattern::RejectedSource.matches_text(&failure.stderr))
}

/// Returns the build failure `reason`. Adds the missing interpreter from `fallback_reason` only if
/// the compiler's errors indicate Python 2 source.
fn combine_fallback_errors(
    reason: UnplayableReason,
    fallback_reason: UnplayableReason,
) -> UnplayableReason {
    match (reason, fallback_reason) {
        (UnplayableReason::Build(failure), UnplayableReason::Tool { tool })
            if ErrorPattern::Python2.matches_text(&failure.stderr) =>
        {
            UnplayableReason::Python2 {
                failure,
                python2: tool,
            }
        }
        (reason, _) => reason,
    }
}
