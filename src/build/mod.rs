//! Builds bots and makes them ready to launch.
//!
//! The entry type is [`Builder`]. It prepares a `BotSpec`, the user's description of a bot, in two
//! steps:
//!
//! 1. `Builder::build_program` resolves the bot's files, toolchains and command into a `Recipe`,
//!    then copies and compiles the files in the build cache. The result is a [`Build`].
//! 2. [`Builder::create_bot`] applies the limits and `Parameters`, and determines the launch
//!    profile by probing the mode. The result is a [`Bot`].
//!
//! Either step can fail with a [`PrepareError`]. During a run, a `Player` requests replies from the
//! [`Bot`], and classifies the fault if no reply arrives.

mod builder;
mod cache;
mod cargo;
mod compile;
mod entry_point;
mod environment;
mod error;
mod headers;
mod jar;
mod launch;
mod pipeline;
mod probe;
mod recipe;
mod script;
mod seeded_clock;
mod snapshot;
mod tester;
mod toolchain;
mod transcode;

use std::sync::Arc;

pub use self::builder::{Builder, LaunchOptions};
pub use self::cache::compile_errors::CachedErrorPolicy;
pub use self::cargo::list_workspace_inputs;
pub use self::entry_point::NOT_IMPORTED_FILE;
pub use self::error::{PrepareError, UnplayableReason};
pub use self::jar::CodinGameJar;
pub use self::pipeline::Build;
pub use self::tester::{TesterOrigin, TesterPrograms};

use crate::diagnostics::hints;
use crate::model::{Limits, LogQuota, Mode};
use crate::process::{Backend, Program, TimeLimits, TreeLimits};

/// The subdirectory of the work directory that a build script sees as `$OUT`.
const OUTPUT_DIRECTORY: &str = ".arena-out";

/// The maximum bytes that a bot may print on stdout for one reply.
pub const MAX_REPLY_OUTPUT_BYTES: usize = 1 << 20;

/// A built bot with its mode, limits and parameters, ready to launch.
#[derive(Clone)]
pub struct Bot {
    /// A hash of the bot's files, command, toolchain, parameters and mode, and of whether it starts
    /// warm.
    pub fingerprint: String,
    pub mode: Mode,
    /// Whether `mode` was assumed, because the bot failed from every start that the mode probe
    /// tried.
    pub is_mode_assumed: bool,
    /// A short description of how the bot is built and run, such as its language.
    pub kind: String,
    /// The file that is run, or the manifest that specifies it, relative to the bot's root.
    pub entry_point: Option<String>,
    /// The command that built the bot, on one line.
    pub build_command: Option<String>,
    pub program: Arc<Program>,
    base_program: Arc<launch::BaseProgram>,
    pub log_quota: LogQuota,
    pub time_limits: TimeLimits,
    pub hints: hints::HintContext,
}

impl Bot {
    pub fn is_loaded_in(&self, supervisor: &impl Backend) -> bool {
        supervisor.has_loaded(&self.program)
    }
}

#[cfg(test)]
impl Bot {
    /// Creates a bot that runs the `FakeBackend` script named `name`.
    pub fn from_fake_script(name: &str, mode: Mode) -> Self {
        let one_second = std::time::Duration::from_secs(1);
        let limits = Limits {
            time: one_second,
            run_time: one_second,
            startup_time: one_second,
            memory: 1 << 20,
        };
        let program =
            crate::process::fake::FakeBackend::create_program(name, create_tree_limits(&limits));
        Self {
            fingerprint: name.into(),
            mode,
            is_mode_assumed: false,
            kind: "scripted".into(),
            entry_point: None,
            build_command: None,
            log_quota: Default::default(),
            base_program: Arc::new(launch::BaseProgram::new(
                program.clone(),
                crate::model::Digest::default().with_part(name),
            )),
            program: Arc::new(program),
            time_limits: create_time_limits(&limits),
            hints: hints::HintContext::default(),
        }
    }
}

fn create_tree_limits(limits: &Limits) -> TreeLimits {
    TreeLimits {
        memory: limits.memory,
        processes: 32,
        threads: 128,
        file_bytes: 64 << 20,
        files: 4096,
        depth: 64,
        descriptors: 256,
        is_trusted: false,
    }
}

fn create_time_limits(limits: &Limits) -> TimeLimits {
    TimeLimits {
        turn: limits.time,
        run: limits.run_time,
        startup: limits.startup_time,
    }
}
