//! The Linux back end: process creation, the sandbox, resource limits and `/proc`.
//!
//! The entry type is `supervisor::Supervisor`, which implements `Backend`. It starts programs through
//! a `monitor` process, confines them with `sandbox`, and gives each run a `work_directory`.
#![allow(unsafe_code)]

pub mod case_directory;
pub mod channel;
pub mod cleanup;
pub mod codes;
pub mod cores;
pub mod cpu_model;
pub mod current_process;
pub mod directory_manifest;
pub mod disk;
pub mod event_flag;
pub mod fork_server;
pub mod host;
pub mod inspect;
pub mod interrupt;
pub mod lock;
pub mod monitor;
pub mod monitor_client;
pub mod oom_kills;
pub mod open_path;
pub mod orphans;
pub mod pipes;
pub mod private_file;
pub mod relay;
pub mod rlimits;
pub mod sandbox;
pub mod scratch;
pub mod self_signals;
pub mod socket_owner;
pub mod stack;
pub mod supervisor;
pub mod task_limits;
pub mod untrusted_file;
pub mod work_directory;
