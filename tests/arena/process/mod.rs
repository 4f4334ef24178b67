//! The sandbox, the limits, the clock and host failures.

mod clock;
pub mod host_failures;
mod host_kills;
mod host_limits;
mod hosts;
mod inherited;
mod metadata_leaks;
mod misbehaving;
pub mod runtimes;
pub mod sandbox;
mod suspension;
mod termination;
mod work_directory;
