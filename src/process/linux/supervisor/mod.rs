//! The [`Supervisor`] runs the programs of one seat on a worker. It owns a monitor client, a work
//! directory, the pipes and the clock.
//!
//! A run calls `start_run`, then `start_process` with a [`StartRequest`] for each process,
//! `wait_for_event` until a [`TurnEvent`] completes each turn, and finally `stop_process`.
//! `run_to_completion` does all of this for a non-interactive program.

mod completion;
mod disk_space;
mod fork;
mod host_checks;
mod load;
mod log;
mod stream;
mod suspension;
mod turn;

use std::ffi::OsString;
use std::future::poll_fn;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::Sleep;

pub use self::completion::{EventCompletion, StdoutLimit};
use self::disk_space::DiskUsage;
use self::suspension::Suspension;
use super::fork_server::ForkServer;
use super::monitor::MonitorRequest;
use super::monitor_client::MonitorClient;
use super::oom_kills::OomKills;
use super::pipes::Pipes;
use super::work_directory::WorkDirectory;
use crate::model::{ResourceUsage, Timeout};
use crate::process::clock::Clock;
use crate::process::{Host, HostError, ProcessExit, Program, TimeLimits, TreeLimits};

/// The parameters for starting one process of the loaded program.
#[derive(Clone, Copy, Debug, Default)]
pub struct StartRequest<'a> {
    /// The value of `ARENA_SEED`.
    pub seed: u32,
    /// The input of the first turn.
    pub input: &'a [u8],
    pub stdin: StdinMode,
}

/// How a program's stdin is handled after the first turn's input is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StdinMode {
    #[default]
    Close,
    /// More turns follow, and the program's startup has a separate time limit.
    KeepOpen,
    /// The turn lasts until the program exits, and input is sent with
    /// [`Supervisor::forward_input`].
    Stream,
}

/// An event that occurs while a turn is in progress.
pub enum TurnEvent {
    /// New bytes are available in [`Pipes::output`].
    Output,
    /// The clock has polled the process tree, and the turn continues.
    Waiting,
    /// The turn exceeded a time limit, and the caller must stop the program.
    TimedOut(Timeout),
    /// The turn is over: the whole process tree has exited, and all output has been read.
    Exited(ProcessExit, Option<Timeout>),
}

/// Starts, times and stops the programs of one seat.
pub struct Supervisor {
    host: Arc<Host>,
    path: PathBuf,
    monitor: MonitorClient,
    loaded: Option<LoadedProgram>,
    running: RunningProcess,
    /// The fork has written output, so its process exists and the monitor can find it.
    has_fork_output: bool,
    pipes: Pipes,
    clock: Clock,
    suspension: Suspension,
    /// Fires no later than the clock's next poll. It may fire early, because resetting it on every
    /// turn would cost more than a fast turn.
    poll_timer: Pin<Box<Sleep>>,
    usage: ResourceUsage,
    disk_usage: DiskUsage,
    oom_kills: OomKills,
    /// The cgroups' count of rejected tasks at the last check.
    task_failure_count: u64,
    /// A turn of this run has exceeded its time limit.
    has_timed_out: bool,
}

struct LoadedProgram {
    program: Arc<Program>,
    work_directory: WorkDirectory,
    /// The program's limits, increased by the size, count and depth of its initial files.
    limits: TreeLimits,
    /// The command to execute: `program.command`, unless `set_command` has replaced it.
    command: Vec<OsString>,
}

/// The process that the monitor has started, and whose exit it has not yet reported.
#[derive(Default)]
enum RunningProcess {
    #[default]
    Idle,
    Program,
    /// A fork server with no forked process. The server runs no bot code, so it can be reused
    /// across the runs of one bot.
    IdleForkServer(ForkServer),
    /// A fork server and the process that it has forked.
    Fork(ForkServer),
}

impl RunningProcess {
    fn get_fork_server(&self) -> Option<&ForkServer> {
        match self {
            Self::IdleForkServer(fork_server) | Self::Fork(fork_server) => Some(fork_server),
            Self::Idle | Self::Program => None,
        }
    }

    /// Returns whether any bot code may be running.
    fn has_program(&self) -> bool {
        matches!(self, Self::Program | Self::Fork(_))
    }
}

impl Supervisor {
    pub fn open(host: &Arc<Host>) -> Result<Self, HostError> {
        Self::open_with_redaction(host, host.redacts_metadata)
    }

    fn open_with_redaction(host: &Arc<Host>, redacts_metadata: bool) -> Result<Self, HostError> {
        // Loading a program recreates this directory, which changes the times of its parent. The
        // parent is private, so that bots cannot observe each other in the scratch root's metadata.
        let path = host.scratch.generate_unique_path().join("run");
        let zero = Duration::ZERO;
        Ok(Self {
            monitor: MonitorClient::open(host, &path, redacts_metadata)?,
            host: Arc::clone(host),
            path,
            loaded: None,
            running: RunningProcess::Idle,
            has_fork_output: false,
            pipes: Pipes::default(),
            clock: Clock::new(
                TimeLimits {
                    turn: zero,
                    run: zero,
                    startup: zero,
                },
                Instant::now(),
            ),
            suspension: Suspension::default(),
            poll_timer: Box::pin(tokio::time::sleep(zero)),
            usage: ResourceUsage::default(),
            disk_usage: DiskUsage::default(),
            oom_kills: OomKills::default(),
            task_failure_count: 0,
            has_timed_out: false,
        })
    }

    /// Starts a run of `program` with a clean work directory and a new clock.
    pub async fn start_run(
        &mut self,
        program: &Arc<Program>,
        time_limits: TimeLimits,
    ) -> Result<(), HostError> {
        // A monitor that was killed since the last run has affected no result, so its error is
        // ignored.
        let stop_result = if self.monitor.has_exited || !self.running.has_program() {
            Ok(None)
        } else {
            self.kill_tree().await
        };
        if !self.monitor.has_exited {
            stop_result?;
        }
        let redacts_metadata = self.host.redacts_metadata && !program.limits.is_trusted;
        if self.monitor.has_exited || self.monitor.redacts_metadata != redacts_metadata {
            *self = Self::open_with_redaction(&self.host, redacts_metadata)?;
        }
        self.monitor.clear_self_signals();
        if !self.try_reuse_directory(program) {
            self.kill_tree().await?;
            self.load_program(program)?;
        }
        self.pipes = Pipes::default();
        self.clock = Clock::new(time_limits, Instant::now());
        self.suspension = Suspension::default();
        self.usage = ResourceUsage::default();
        self.reset_host_checks()
    }

    /// Starts the program and its first turn.
    pub async fn start_process(&mut self, request: StartRequest<'_>) -> Result<(), HostError> {
        self.log_launch(request);
        let is_warm = self
            .loaded
            .as_ref()
            .is_some_and(|loaded| loaded.program.is_warm);
        if is_warm && self.running.get_fork_server().is_none() {
            self.start_fork_server().await?;
        }
        let streams = self.pipes.open()?;
        self.clock
            .start_process(Instant::now(), request.stdin == StdinMode::KeepOpen);
        self.start_turn(request.input)?;
        self.pipes.should_report_eof = request.stdin == StdinMode::Stream;
        match request.stdin {
            StdinMode::Close => self.pipes.close_input()?,
            StdinMode::KeepOpen => {}
            StdinMode::Stream => self.clock.start_stream(),
        }
        let RunningProcess::IdleForkServer(fork_server) = std::mem::take(&mut self.running) else {
            return Ok(self.spawn_process(request.seed, &streams)?);
        };
        let fork_result = fork_server.request_fork(request.seed, &streams);
        self.running = RunningProcess::Fork(fork_server);
        self.has_fork_output = false;
        Ok(fork_result?)
    }

    /// Overrides the run's turn time limit with `limit` for subsequent turns. `None` restores the
    /// default.
    pub fn set_turn_limit(&mut self, limit: Option<Duration>) {
        self.clock.set_turn_limit(limit);
    }

    /// Returns the time charged for the last completed turn.
    pub fn get_turn_charge(&self) -> Duration {
        self.clock.get_last_turn_charge()
    }

    /// Returns whether the program has read all its input and was sleeping at the clock's last
    /// poll.
    pub fn is_waiting_for_input(&self) -> bool {
        self.clock.is_asleep() && self.pipes.count_unread_input_bytes() == 0
    }

    pub fn start_turn(&mut self, input: &[u8]) -> io::Result<()> {
        self.clock.start_turn(Instant::now());
        if self.poll_timer.deadline() > self.clock.get_next_poll_time().into() {
            self.poll_timer
                .as_mut()
                .reset(self.clock.get_next_poll_time().into());
        }
        self.pipes.blocking_poll_timeout = self.clock.get_fast_path_timeout();
        self.pipes.send_input(input)?;
        self.suspension.resume_processes();
        Ok(())
    }

    /// Ends the turn of a program that has replied and is still running. Returns the timeout, if
    /// any.
    pub fn end_turn(&mut self) -> Option<Timeout> {
        let now = Instant::now();
        let activity = self.clock.needs_poll(now).then(|| self.sample_activity());
        self.suspension.record_reply(now);
        self.clock.record_reply(now, activity)
    }

    /// Kills the program and returns its exit status, or `None` if it was not running.
    pub async fn stop_process(&mut self) -> Result<Option<ProcessExit>, HostError> {
        let exit = if self.running.has_program() {
            if self.clock.needs_final_poll() {
                let activity = self.sample_activity();
                self.clock.record_final_poll(Instant::now(), activity);
            }
            self.resume_before_stop();
            match self.running {
                RunningProcess::Fork(_) if self.has_fork_output => Some(self.stop_fork().await?),
                _ => self.kill_tree().await?,
            }
        } else {
            None
        };
        exit.iter().try_for_each(|exit| self.check_host(exit))?;
        Ok(exit)
    }

    async fn kill_tree(&mut self) -> Result<Option<ProcessExit>, HostError> {
        if matches!(self.running, RunningProcess::Idle) {
            return Ok(None);
        }
        tracing::debug!(directory = ?self.path, "stopping");
        self.monitor.send_request(&MonitorRequest::Stop, &[])?;
        if !self.host.sandbox {
            self.monitor.resume_monitor();
        }
        let exit = poll_fn(|context| self.monitor.poll_exit(context)).await?;
        Ok(Some(self.finalize_tree_exit(exit)))
    }

    /// Returns the run's resource usage, which is complete only after the program has stopped.
    pub fn get_usage(&self) -> ResourceUsage {
        ResourceUsage {
            wall_time: self.clock.wall_time,
            charged_time: self.clock.compute_total_charge(),
            max_move_time: self.clock.max_move_time(),
            ..self.usage
        }
    }

    pub fn pipes(&mut self) -> &mut Pipes {
        &mut self.pipes
    }

    /// Returns the program's observed sleep time in the current turn.
    pub fn get_sleep_time(&self) -> Duration {
        self.clock.get_sleep_time()
    }

    pub fn get_work_directory(&self) -> &Path {
        &self.path
    }

    pub fn has_loaded(&self, program: &Arc<Program>) -> bool {
        self.loaded
            .as_ref()
            .is_some_and(|loaded| Arc::ptr_eq(&loaded.program, program))
    }
}
