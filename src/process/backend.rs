//! The [`Backend`] trait: the part of [`Supervisor`] that players use, so that tests can substitute
//! a fake.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{
    Host, HostError, ProcessExit, Program, StartRequest, Supervisor, TimeLimits, TurnEvent,
};
use crate::model::{BotTags, ResourceUsage, Timeout, TruncatedOutput};

/// Runs the programs of one seat. [`Supervisor`] documents the methods.
// A backend stays on its worker thread, so its futures need not be `Send`.
#[allow(async_fn_in_trait)]
pub trait Backend: Sized {
    /// State shared by all backends of one event.
    type Shared;

    fn open(shared: &Arc<Self::Shared>) -> Result<Self, HostError>;
    fn has_loaded(&self, program: &Arc<Program>) -> bool;
    async fn start_run(
        &mut self,
        program: &Arc<Program>,
        time_limits: TimeLimits,
    ) -> Result<(), HostError>;
    async fn start_process(&mut self, request: StartRequest<'_>) -> Result<(), HostError>;
    fn set_turn_limit(&mut self, limit: Option<Duration>);
    fn get_turn_charge(&self) -> Duration;
    fn is_waiting_for_input(&self) -> bool;
    fn start_turn(&mut self, input: &[u8]) -> io::Result<()>;
    async fn wait_for_event(&mut self) -> Result<TurnEvent, HostError>;
    fn end_turn(&mut self) -> Option<Timeout>;
    fn enforce_suspension(&mut self) -> io::Result<Option<Instant>>;
    async fn stop_process(&mut self) -> Result<Option<ProcessExit>, HostError>;
    fn check_exec_failure(&self, exit: &ProcessExit) -> io::Result<()>;
    /// Returns the buffer of stdout bytes that have been read but not yet consumed.
    fn get_stdout_buffer(&mut self) -> &mut Vec<u8>;
    /// Returns the stderr output received since the previous call.
    fn take_stderr(&mut self) -> Option<TruncatedOutput>;
    /// Returns the tags parsed from the whole run's stderr.
    fn take_tags(&mut self) -> Option<Box<BotTags>>;
    fn get_work_directory(&self) -> &Path;
    fn get_usage(&self) -> ResourceUsage;
}

impl Backend for Supervisor {
    type Shared = Host;

    fn open(host: &Arc<Host>) -> Result<Self, HostError> {
        Supervisor::open(host)
    }

    fn has_loaded(&self, program: &Arc<Program>) -> bool {
        Supervisor::has_loaded(self, program)
    }

    fn start_run(
        &mut self,
        program: &Arc<Program>,
        time_limits: TimeLimits,
    ) -> impl Future<Output = Result<(), HostError>> {
        Supervisor::start_run(self, program, time_limits)
    }

    fn start_process(
        &mut self,
        request: StartRequest<'_>,
    ) -> impl Future<Output = Result<(), HostError>> {
        Supervisor::start_process(self, request)
    }

    fn set_turn_limit(&mut self, limit: Option<Duration>) {
        Supervisor::set_turn_limit(self, limit);
    }

    fn get_turn_charge(&self) -> Duration {
        Supervisor::get_turn_charge(self)
    }

    fn is_waiting_for_input(&self) -> bool {
        Supervisor::is_waiting_for_input(self)
    }

    fn start_turn(&mut self, input: &[u8]) -> io::Result<()> {
        Supervisor::start_turn(self, input)
    }

    fn wait_for_event(&mut self) -> impl Future<Output = Result<TurnEvent, HostError>> {
        Supervisor::wait_for_event(self)
    }

    fn end_turn(&mut self) -> Option<Timeout> {
        Supervisor::end_turn(self)
    }

    fn enforce_suspension(&mut self) -> io::Result<Option<Instant>> {
        Supervisor::enforce_suspension(self)
    }

    fn stop_process(&mut self) -> impl Future<Output = Result<Option<ProcessExit>, HostError>> {
        Supervisor::stop_process(self)
    }

    fn check_exec_failure(&self, exit: &ProcessExit) -> io::Result<()> {
        Supervisor::check_exec_failure(self, exit)
    }

    fn get_stdout_buffer(&mut self) -> &mut Vec<u8> {
        &mut self.pipes().output
    }

    fn take_stderr(&mut self) -> Option<TruncatedOutput> {
        self.pipes().take_stderr()
    }

    fn take_tags(&mut self) -> Option<Box<BotTags>> {
        std::mem::take(&mut self.pipes().tags).into_tags()
    }

    fn get_work_directory(&self) -> &Path {
        Supervisor::get_work_directory(self)
    }

    fn get_usage(&self) -> ResourceUsage {
        Supervisor::get_usage(self)
    }
}
