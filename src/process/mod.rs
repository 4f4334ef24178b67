//! Starts, times, sandboxes and terminates untrusted programs.
//!
//! The entry type is [`Supervisor`]. A worker thread is pinned to one core and holds one supervisor
//! per seat. A supervisor communicates with its bot through pipes and measures its time. The bot is
//! spawned by the supervisor's *monitor*, a small process that remains the ancestor of every
//! process that the bot starts. The bot's process tree is therefore the set of the monitor's
//! descendants. If the arena exits, the monitor reads EOF on its socket and kills that tree.

mod backend;
mod clock;
#[cfg(test)]
pub mod fake;
mod host_error;
mod linux;
mod program;

pub use self::linux::{
    cleanup, codes, cores, current_process, interrupt, monitor, open_path, private_file, relay,
    sandbox, socket_owner, stack,
};

pub use self::backend::Backend;
pub use self::clock::TimeLimits;
pub use self::host_error::{
    HostError, HostFailure, RetryPolicy, check_tool_status, classify_spawn_error,
    has_sigkill_message, is_host_failure, is_out_of_space, request_retry, run_with_retries,
};
pub use self::linux::case_directory::CaseDirectory;
pub use self::linux::cleanup::{TemporaryDirectory, discard_tree};
pub use self::linux::cpu_model::read_cpu_model;
pub use self::linux::directory_manifest::{DirectoryListing, DirectoryManifest, copy_file};
pub use self::linux::disk::is_exec_allowed;
pub use self::linux::fork_server::FORK_SERVER_SCRIPT;
pub use self::linux::host::Host;
pub use self::linux::lock::lock_for_writing;
pub use self::linux::pipes::{Pipes, RETAINED_STDERR_BYTES, StderrTarget};
pub use self::linux::scratch::{ScratchDirectory, generate_random_name, remove_tree};
pub use self::linux::supervisor::{
    EventCompletion, StartRequest, StdinMode, StdoutLimit, Supervisor, TurnEvent,
};
pub use self::linux::untrusted_file::open_untrusted_file;
pub use self::linux::work_directory::INITIAL_MTIME;
pub use self::program::{ExitEvidence, ProcessExit, Program, TreeLimits, WaitStatus};
