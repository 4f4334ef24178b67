//! The implementation of the `arena` binary. `docs/architecture.md` describes the modules. This
//! crate has no stable library API.
#![cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]

mod analysis;
mod bot;
mod build;
mod check;
mod class;
mod cli;
mod config;
mod diagnostics;
mod engine;
mod event;
mod files;
mod game;
#[path = "../bots/house/mod.rs"]
mod house;
mod model;
mod player;
mod process;
mod report;
mod rules;
mod schedule;
mod stats;
mod store;
#[cfg(test)]
mod testing;
mod tools;
mod web;

use std::path::PathBuf;
use std::process::ExitCode;

use self::process::{cleanup, monitor, relay};

/// Dispatches on `argv[0]` to the monitor, relay or cleanup process, and otherwise to the CLI.
pub fn main() -> ExitCode {
    let program_name = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    if program_name.as_os_str() == monitor::PROCESS_NAME {
        monitor::main()
    } else if program_name.ends_with(relay::NAME) {
        relay::main(&program_name)
    } else if program_name.as_os_str() == cleanup::NAME {
        cleanup::main()
    } else {
        let status = cli::main();
        cleanup::spawn_cleanup_process();
        status
    }
}

/// The items that the integration tests and benchmarks use. The dead-code lint does not apply to an
/// exported item, so the list is minimal.
#[doc(hidden)]
pub mod internals {
    pub use crate::analysis::{ReplayedRun, Results, RunSelector};
    pub use crate::event::{Event, LineupPolicy, Participant, TuningRound};
    pub use crate::game::rng::StableRng;
    pub use crate::model::{Lineup, MatchKey, TagRef, format_count};
    pub use crate::process::cleanup::NAME as CLEANUP_PROCESS_NAME;
    pub use crate::process::cores;
    pub use crate::schedule::Pairings;
    pub use crate::stats::DuelStats;
    pub use crate::stats::tune::{ParameterRange, TrialOpponent, Tuner};
    pub use crate::store::{AccessMode, EncodedMatch, PlayedCourse, ReadMode, Store, StoreError};
}
