//! Defines [`Builder`], which holds the state shared by all steps of preparing a bot.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use itertools::Itertools;
use tracing::{Instrument, debug, debug_span};

use super::cache::BuildCache;
use super::headers::CachedHeaders;
use super::pipeline::BuildRole;
use super::toolchain::ToolchainCache;
use super::{Bot, CachedErrorPolicy, PrepareError};
use crate::bot::{BotSource, BotSpec};
use crate::event::CompilerOptions;
use crate::files::is_executable;
use crate::game::ModeChoice;
use crate::model::Limits;
use crate::process::{Host, Supervisor, read_cpu_model, run_with_retries};
use crate::tools::{LanguageTable, SubmissionPaths};

/// Prepares the bots of one event. Holds the language table, the compiler options, and the
/// toolchain and build caches.
pub struct Builder {
    pub(super) host: Arc<Host>,
    pub(super) languages: LanguageTable,
    pub(super) compiler_options: CompilerOptions,
    pub(super) headers: Mutex<Option<Arc<CachedHeaders>>>,
    /// Headers for bots at git revisions, keyed by work tree path and tree hash.
    pub(super) revision_headers: Mutex<HashMap<(PathBuf, String), Arc<CachedHeaders>>>,
    pub(super) cpu_model: String,
    pub(super) toolchains: ToolchainCache,
    pub(super) cache: BuildCache,
    /// One lock per cache key, held while that key is being compiled.
    compile_locks: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
    /// The config, course and results files. They are excluded from a bot's files even if they are
    /// in its directory.
    pub(super) event_files: Vec<PathBuf>,
    /// Sorted paths that are excluded from every read grant for a system or toolchain directory.
    pub(super) protected_paths: Vec<PathBuf>,
    /// The canonical paths in the specs of the bots and the referee.
    pub(super) program_paths: Vec<PathBuf>,
    pub(super) arena_executable: PathBuf,
}

/// The limits, mode and cache policies with which a program is prepared for launch.
#[derive(Clone, Copy)]
pub struct LaunchOptions<'a> {
    pub limits: Limits,
    pub mode: ModeChoice<'a>,
    pub allows_warm_start: bool,
    /// Whether the program is the user's own judge rather than a participant.
    pub is_trusted: bool,
    /// Whether to ignore a cached launch profile and detect the mode again.
    pub forces_mode_detection: bool,
    pub cached_error_policy: CachedErrorPolicy,
}

impl Builder {
    pub fn open(
        host: Arc<Host>,
        languages: LanguageTable,
        compiler_options: CompilerOptions,
        event_files: &[PathBuf],
        specs: &[&BotSpec],
    ) -> io::Result<Self> {
        let canonicalize = |path: &PathBuf| path.canonicalize().ok();
        let cache = BuildCache::open(&host.scratch)?;
        cache.prune_unused_entries();
        let arena_executable = std::env::current_exe()?;
        let mut protected_paths = vec![
            arena_executable.clone(),
            cache.root().to_owned(),
            host.scratch.path().to_owned(),
            ".".into(),
        ];
        protected_paths.extend(std::env::home_dir());
        protected_paths.extend_from_slice(event_files);
        // Paths in a `bin` directory are not protected: a system program stays readable even if a
        // bot's command names it.
        let source_paths = specs.iter().flat_map(|bot| bot.source.list_paths());
        let program_paths = source_paths
            .clone()
            .filter_map(|path| canonicalize(&path))
            .collect();
        protected_paths.extend(source_paths.filter(|path| {
            !path
                .parent()
                .is_some_and(|directory| directory.ends_with("bin"))
        }));
        let protected_paths: Vec<PathBuf> = protected_paths
            .iter()
            .filter_map(canonicalize)
            .sorted()
            .dedup()
            .collect();
        let event_files = event_files.iter().filter_map(canonicalize).collect();
        // Of the paths that a command names, neither its interpreter nor its data is the bot.
        let is_bot_path = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_program = is_executable(path) && languages.find_tool_config(&name).is_none();
            path.is_dir() || is_program || languages.find_by_source_file(path).is_some()
        };
        let bot_paths = specs.iter().flat_map(|bot| {
            let is_command = matches!(bot.source, BotSource::Command { .. });
            let paths = bot.source.list_paths().into_iter();
            paths.filter(move |path| !is_command || is_bot_path(path))
        });
        let submissions = SubmissionPaths::new(bot_paths);
        let toolchains =
            ToolchainCache::new(Arc::clone(&host), submissions, protected_paths.clone());
        Ok(Self {
            host,
            languages,
            compiler_options,
            headers: Mutex::default(),
            revision_headers: Mutex::default(),
            cpu_model: read_cpu_model()?,
            toolchains,
            cache,
            compile_locks: Mutex::default(),
            event_files,
            protected_paths,
            program_paths,
            arena_executable,
        })
    }

    /// Builds the bot in `spec` and makes it ready to launch with the spec's parameters.
    pub async fn prepare_bot(
        &self,
        spec: &BotSpec,
        options: LaunchOptions<'_>,
        supervisor: &mut Supervisor,
    ) -> Result<Bot, PrepareError> {
        self.prepare_with_role(spec, BuildRole::Bot, options, supervisor)
            .await
    }

    /// Like [`Self::prepare_bot`], but for a referee, which is built without the user's compiler
    /// options.
    pub async fn prepare_referee(
        &self,
        spec: &BotSpec,
        options: LaunchOptions<'_>,
        supervisor: &mut Supervisor,
    ) -> Result<Bot, PrepareError> {
        self.prepare_with_role(spec, BuildRole::Referee, options, supervisor)
            .await
    }

    async fn prepare_with_role(
        &self,
        spec: &BotSpec,
        role: BuildRole,
        options: LaunchOptions<'_>,
        supervisor: &mut Supervisor,
    ) -> Result<Bot, PrepareError> {
        if let Some(bot) = self.create_house_bot(spec, options) {
            return Ok(bot);
        }
        let preparation = async {
            let build = self
                .build_program(spec, role, options.cached_error_policy, supervisor)
                .await?;
            self.create_bot(&build, options, &spec.parameters, supervisor)
                .await
        };
        let result = preparation
            .instrument(debug_span!("preparing", bot = ?spec.get_name()))
            .await;
        match &result {
            Ok(bot) => debug!(bot = ?spec.get_name(), bot.fingerprint, "ready"),
            Err(error) => debug!(bot = ?spec.get_name(), reason = ?error.to_string(), "not ready"),
        }
        result
    }

    /// Acquires the lock for the cache key `key`. Variants of one bot block here until the first
    /// has compiled, and then find its build in the cache.
    pub(super) async fn acquire_compile_lock(&self, key: &str) -> tokio::sync::OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.compile_locks.lock().expect("no holder panics");
            Arc::clone(locks.entry(key.to_owned()).or_default())
        };
        lock.lock_owned().await
    }

    /// Runs `operation`, and repeats it if it fails with a retryable host error.
    pub(super) async fn retry_on_host_error<T>(
        &self,
        mut operation: impl AsyncFnMut() -> Result<T, PrepareError>,
    ) -> Result<T, PrepareError> {
        let attempt = async || match operation().await {
            Err(PrepareError::Host(error)) => {
                Err(error.classify_io_error(|error| self.cache.classify_error(error)))
            }
            result => Ok(result),
        };
        run_with_retries(attempt).await?.0
    }
}
