//! Prepares a program's work directory and monitor, and starts its processes.

use std::ffi::OsString;
use std::future::poll_fn;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use super::{LoadedProgram, RunningProcess, Supervisor};
use crate::process::linux::fork_server::ForkServer;
use crate::process::linux::monitor::{LoadRequest, MonitorRequest};
use crate::process::linux::work_directory::WorkDirectory;
use crate::process::{HostError, HostFailure, Program};

const FORK_SERVER_STARTUP_TIMEOUT: Duration = Duration::from_secs(120);

impl Supervisor {
    /// Restores the work directory if `program` is already loaded. Returns false if `program` must
    /// be loaded.
    pub(super) fn try_reuse_directory(&self, program: &Arc<Program>) -> bool {
        // With `can_read_proc_self`, the sandbox's ruleset would grow with each start.
        if !self.has_loaded(program) || program.grants.can_read_proc_self {
            return false;
        }
        self.loaded.as_ref().is_some_and(|loaded| {
            loaded
                .work_directory
                .restore_contents(program.files.as_deref(), program.limits.is_trusted)
                .unwrap_or(false)
        })
    }

    pub(super) fn load_program(&mut self, program: &Arc<Program>) -> Result<(), HostError> {
        self.loaded = None;
        let work_directory = self
            .create_parent_directory()
            .map_err(HostError::Io)
            .and_then(|()| WorkDirectory::create(&self.path, program.files.as_deref()))
            .map_err(|error| {
                error.classify_io_error(|error| self.host.scratch.classify_error(error))
            })?;
        let mut limits = program.limits;
        if let Some(listing) = program.files.as_ref().map(|files| files.listing()) {
            limits.file_bytes += listing.compute_total_bytes();
            limits.files += listing.count_entries();
            limits.depth += listing.compute_max_depth();
        }
        let environment = program
            .environment
            .iter()
            .cloned()
            .chain(self.build_directory_variables())
            .collect();
        let ruleset = self
            .host
            .sandbox
            .then(|| program.grants.build_ruleset(&self.path))
            .transpose()?;
        let readable_paths = self
            .monitor
            .redacts_metadata
            .then(|| program.grants.export_readable_paths())
            .transpose()?;
        let descriptors: Vec<_> = ruleset
            .iter()
            .chain(&readable_paths)
            .map(AsFd::as_fd)
            .collect();
        let request = LoadRequest {
            command: program.command.clone(),
            environment,
            limits,
            warm: program.is_warm,
            can_read_proc_self: program.grants.can_read_proc_self,
        };
        self.monitor
            .send_request(&MonitorRequest::Load(request), &descriptors)?;
        self.loaded = Some(LoadedProgram {
            program: Arc::clone(program),
            work_directory,
            limits,
            command: program.command.clone(),
        });
        Ok(())
    }

    /// Fails if the scratch root is missing: a recreated root would be neither locked nor private.
    fn create_parent_directory(&self) -> io::Result<()> {
        match self.path.parent().map(std::fs::create_dir) {
            Some(Err(error)) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => Ok(()),
        }
    }

    /// Sets the `command` for subsequent starts, keeping the loaded program's work directory and
    /// grants.
    pub fn set_command(&mut self, command: Vec<OsString>) -> io::Result<()> {
        match &mut self.loaded {
            Some(loaded) if loaded.command != command => {
                loaded.command.clone_from(&command);
                self.monitor
                    .send_request(&MonitorRequest::Command(command), &[])
            }
            _ => Ok(()),
        }
    }

    /// Returns `HOME` and `TMPDIR` assignments that point to the run's work directory.
    pub(super) fn build_directory_variables(&self) -> [OsString; 2] {
        ["HOME=", "TMPDIR="]
            .map(|name| [name.as_ref(), self.path.as_os_str()].into_iter().collect())
    }

    pub(super) fn spawn_process(&mut self, seed: u32, streams: &[OwnedFd; 3]) -> io::Result<()> {
        self.running = RunningProcess::Program;
        self.monitor.send_request(
            &MonitorRequest::Start { seed },
            &streams.each_ref().map(AsFd::as_fd),
        )
    }

    /// Starts the fork server, without charging the time to the bot. No bot code runs until the
    /// server forks.
    pub(super) async fn start_fork_server(&mut self) -> Result<(), HostError> {
        let [_, stdout, stderr] = self.pipes.open()?;
        let (fork_server, request_socket) = ForkServer::open()?;
        self.spawn_process(0, &[request_socket, stdout, stderr])?;
        let ready_report = poll_fn(|context| fork_server.poll_report(context));
        let ready_report = tokio::time::timeout(FORK_SERVER_STARTUP_TIMEOUT, ready_report).await;
        self.running = RunningProcess::IdleForkServer(fork_server);
        if ready_report.map_err(|_| HostFailure::Stalled)??.is_some() {
            return Ok(());
        }
        let exit = poll_fn(|context| self.monitor.poll_exit(context)).await?;
        let exit = self.finalize_tree_exit(exit);
        self.check_host(&exit)?;
        if exit.violation.is_none() && exit.status.is_possible_external_kill() {
            return Err(HostFailure::Killed(exit.status).into());
        }
        Err(io::Error::new(
            io::ErrorKind::Unsupported,
            "the warm interpreter did not start",
        )
        .into())
    }
}
