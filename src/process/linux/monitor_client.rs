//! The worker's client for one monitor process.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rustix::process::{Pid, Signal};

use super::channel::Channel;
use super::event_flag::EventFlag;
use super::monitor::{self, MonitorReport, MonitorRequest, MonitorSetup};
use super::self_signals::SelfSignalCounter;
use crate::process::{
    ExitEvidence, Host, HostError, HostFailure, ProcessExit, WaitStatus, classify_spawn_error,
    remove_tree,
};

/// Owns a monitor process, sends it requests and receives its reports.
pub struct MonitorClient {
    host: Arc<Host>,
    channel: Channel,
    process: Child,
    /// The directory that contains only this monitor's work directory.
    parent_directory: PathBuf,
    /// The total CPU time of all programs whose exit the monitor has reported.
    pub reported_cpu: Duration,
    pub has_exited: bool,
    /// Whether the broker performs `stat` calls. It is fixed by the monitor's seccomp filter.
    pub redacts_metadata: bool,
    self_signals: SelfSignalCounter,
    has_signalled: bool,
    /// Set when a process from the fork server has descendants, so that other forks need no
    /// `CollectEvidence` request.
    pub has_descendants: EventFlag,
}

/// The processes whose termination a monitor reports.
pub enum StoppedScope {
    All(ProcessExit),
    Fork {
        peak_bytes: u64,
    },
    /// The response to [`MonitorRequest::CollectEvidence`].
    Descendants(ExitEvidence),
}

impl MonitorClient {
    pub fn open(
        host: &Arc<Host>,
        work_directory: &Path,
        redacts_metadata: bool,
    ) -> Result<Self, HostError> {
        let (channel, peer_socket) = Channel::open()?;
        let self_signals = SelfSignalCounter(EventFlag::new()?);
        let has_descendants = EventFlag::new()?;
        // A separate process group shields the monitor from the terminal's `SIGINT` and `SIGTSTP`.
        let process = Command::new("/proc/self/exe")
            .arg0(monitor::PROCESS_NAME)
            .stdin(peer_socket)
            .stdout(Stdio::null())
            .process_group(0)
            .spawn()
            .map_err(classify_spawn_error)?;
        host.monitor_count.fetch_add(1, Ordering::Relaxed);
        let client = Self {
            host: Arc::clone(host),
            channel,
            process,
            parent_directory: work_directory
                .parent()
                .ok_or(io::Error::from(io::ErrorKind::InvalidInput))?
                .into(),
            reported_cpu: Duration::ZERO,
            has_exited: false,
            redacts_metadata,
            self_signals,
            has_signalled: false,
            has_descendants,
        };
        let setup = MonitorSetup {
            sandbox: host.sandbox,
            redacts_metadata,
            directory: work_directory.into(),
            usable_cores: host.cores.usable.clone(),
        };
        let flags = [&client.self_signals.0, &client.has_descendants].map(|flag| flag.0.as_fd());
        client.send_request(&MonitorRequest::Setup(setup), &flags)?;
        Ok(client)
    }

    /// Returns whether the bot may have killed or stopped itself in this run. Always true without
    /// the sandbox.
    pub fn is_self_signal_possible(&mut self) -> bool {
        self.has_signalled |= self.self_signals.test_and_clear();
        self.has_signalled || !self.host.sandbox
    }

    pub fn clear_self_signals(&mut self) {
        self.self_signals.test_and_clear();
        self.has_signalled = false;
    }

    /// Returns the number of monitors in the event, including this one.
    pub fn count_monitors(&self) -> u64 {
        self.host.monitor_count.load(Ordering::Relaxed)
    }

    pub fn get_pid(&self) -> i32 {
        self.process.id().cast_signed()
    }

    pub(super) fn send_request(
        &self,
        request: &MonitorRequest,
        descriptors: &[BorrowedFd<'_>],
    ) -> io::Result<()> {
        self.channel.send(
            &postcard::to_vec(request).map_err(io::Error::other)?,
            descriptors,
        )
    }

    /// Sends `SIGCONT` to the monitor, in case it was stopped.
    pub fn resume_monitor(&self) {
        let _ = rustix::process::kill_process(Pid::from_child(&self.process), Signal::CONT);
    }

    pub fn poll_exit(&mut self, context: &mut Context<'_>) -> Poll<Result<ProcessExit, HostError>> {
        loop {
            if let StoppedScope::All(exit) = ready!(self.poll_report(context))? {
                return Poll::Ready(Ok(exit));
            }
        }
    }

    pub fn poll_report(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Result<StoppedScope, HostError>> {
        let mut buffer = [0; 512];
        let length = ready!(self.channel.poll_receive(context, &mut buffer))?;
        if length == 0 {
            self.has_exited = true;
            self.wait_for_monitor();
            if self.host.sandbox {
                return Poll::Ready(Err(HostFailure::MonitorKilled.into()));
            }
            // An unsandboxed bot can kill its monitor, which must not cause a retry.
            return Poll::Ready(Ok(StoppedScope::All(ProcessExit {
                status: WaitStatus(libc::SIGKILL),
                evidence: ExitEvidence {
                    has_sigkill: true,
                    ..ExitEvidence::default()
                },
                ..ProcessExit::default()
            })));
        }
        let report: MonitorReport =
            postcard::from_bytes(&buffer[..length]).map_err(io::Error::other)?;
        Poll::Ready(match report {
            MonitorReport::Ended(exit) => {
                self.reported_cpu += exit.cpu;
                Ok(StoppedScope::All(exit))
            }
            MonitorReport::ForkStopped { peak_bytes } => Ok(StoppedScope::Fork { peak_bytes }),
            MonitorReport::Evidence(evidence) => Ok(StoppedScope::Descendants(evidence)),
            MonitorReport::SpawnFailed(errno) => {
                self.has_exited = true;
                self.wait_for_monitor();
                Err(HostFailure::SpawnFailed(errno).into())
            }
            MonitorReport::Failed(error) => Err(io::Error::other(error).into()),
        })
    }

    fn wait_for_monitor(&mut self) {
        if !self.process.wait().is_ok_and(|status| status.success()) {
            self.host.orphan_reaper.kill_orphans();
        }
    }
}

impl Drop for MonitorClient {
    fn drop(&mut self) {
        self.host.monitor_count.fetch_sub(1, Ordering::Relaxed);
        if !self.has_exited {
            // Rename the directory so that the arena removes it: removal by the monitor could not
            // be interrupted by a signal.
            let removal_path = self.host.scratch.generate_unique_path();
            let _ = std::fs::rename(&self.parent_directory, &removal_path);
            self.channel.close();
            self.resume_monitor();
            self.wait_for_monitor();
            let _ = remove_tree(&removal_path);
        }
    }
}
