//! A fake [`Backend`] for tests, which replays scripted actions instead of starting processes.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::linux::sandbox::ReadGrants;
use super::{
    Backend, HostError, HostFailure, ProcessExit, Program, StartRequest, TimeLimits, TreeLimits,
    TurnEvent, WaitStatus,
};
use crate::model::{BotTags, Deadline, LimitViolation, ResourceUsage, Timeout, TruncatedOutput};

/// One step in the script of a fake program.
#[derive(Clone, Debug)]
pub enum ScriptedAction {
    WriteStdout(&'static str),
    WriteStderr(&'static str),
    Exit(i32),
    TimeOut,
    /// The program has exceeded a limit, which is reported only when it is stopped.
    ViolateLimit(LimitViolation),
    FailWithHostError(HostFailure),
}

/// Maps each program name to the action lists of its remaining runs.
#[derive(Default)]
pub struct ScriptTable(Mutex<HashMap<OsString, VecDeque<Vec<ScriptedAction>>>>);

impl ScriptTable {
    pub fn add_run(&self, name: &str, actions: &[ScriptedAction]) {
        let mut scripts = self.0.lock().unwrap();
        scripts
            .entry(name.into())
            .or_default()
            .push_back(actions.to_vec());
    }

    pub fn count_remaining_runs(&self) -> usize {
        self.0.lock().unwrap().values().map(VecDeque::len).sum()
    }
}

/// A [`Backend`] that replays [`ScriptTable`], and records the seeds and inputs that it receives.
#[derive(Default)]
pub struct FakeBackend {
    scripts: Arc<ScriptTable>,
    loaded_program: Option<Arc<Program>>,
    actions: VecDeque<ScriptedAction>,
    output: Vec<u8>,
    stderr: Option<String>,
    /// The `ARENA_SEED` of each started process.
    pub seeds: Vec<u32>,
    pub inputs: Vec<String>,
}

impl FakeBackend {
    /// Creates a program that replays the script registered under `name`.
    pub fn create_program(name: &str, limits: TreeLimits) -> Program {
        Program {
            command: vec![name.into()],
            environment: Vec::new(),
            files: None,
            required_directories: Vec::new(),
            grants: ReadGrants::new(&[], &[], &[]),
            limits,
            is_warm: false,
        }
    }
}

fn create_timeout(deadline: Deadline) -> Timeout {
    let one_second = Duration::from_secs(1);
    Timeout {
        deadline,
        limit: one_second,
        cpu_time: one_second,
        wall_time: one_second,
        cpu_wait_time: Duration::ZERO,
        has_replied: false,
    }
}

impl Backend for FakeBackend {
    type Shared = ScriptTable;

    fn open(scripts: &Arc<ScriptTable>) -> Result<Self, HostError> {
        Ok(Self {
            scripts: Arc::clone(scripts),
            ..Self::default()
        })
    }

    fn has_loaded(&self, program: &Arc<Program>) -> bool {
        self.loaded_program
            .as_ref()
            .is_some_and(|loaded| Arc::ptr_eq(loaded, program))
    }

    async fn start_run(&mut self, program: &Arc<Program>, _: TimeLimits) -> Result<(), HostError> {
        let mut scripts = self.scripts.0.lock().unwrap();
        let actions = scripts
            .get_mut(&program.command[0])
            .and_then(VecDeque::pop_front);
        self.actions = actions.expect("the script has another run").into();
        self.loaded_program = Some(Arc::clone(program));
        self.output.clear();
        self.stderr = None;
        Ok(())
    }

    async fn start_process(&mut self, request: StartRequest<'_>) -> Result<(), HostError> {
        self.seeds.push(request.seed);
        self.output.clear();
        Ok(self.start_turn(request.input)?)
    }

    fn set_turn_limit(&mut self, _: Option<Duration>) {}

    fn get_turn_charge(&self) -> Duration {
        Duration::ZERO
    }

    fn is_waiting_for_input(&self) -> bool {
        true
    }

    fn start_turn(&mut self, input: &[u8]) -> io::Result<()> {
        self.inputs
            .push(String::from_utf8_lossy(input).into_owned());
        Ok(())
    }

    async fn wait_for_event(&mut self) -> Result<TurnEvent, HostError> {
        Ok(match self.actions.pop_front() {
            Some(ScriptedAction::WriteStdout(text)) => {
                self.output.extend(text.bytes());
                TurnEvent::Output
            }
            Some(ScriptedAction::WriteStderr(text)) => {
                self.stderr.get_or_insert_default().push_str(text);
                TurnEvent::Waiting
            }
            Some(ScriptedAction::Exit(code)) => {
                let status = WaitStatus(code << 8);
                TurnEvent::Exited(
                    ProcessExit {
                        status,
                        ..ProcessExit::default()
                    },
                    None,
                )
            }
            Some(ScriptedAction::TimeOut) => TurnEvent::TimedOut(create_timeout(Deadline::Turn)),
            Some(ScriptedAction::FailWithHostError(host_error)) => return Err(host_error.into()),
            other => panic!("a turn cannot go on with {other:?}"),
        })
    }

    fn end_turn(&mut self) -> Option<Timeout> {
        None
    }

    fn enforce_suspension(&mut self) -> io::Result<Option<Instant>> {
        Ok(None)
    }

    async fn stop_process(&mut self) -> Result<Option<ProcessExit>, HostError> {
        let Some(ScriptedAction::ViolateLimit(violation)) = self.actions.pop_front() else {
            return Ok(None);
        };
        Ok(Some(ProcessExit {
            violation: Some(violation),
            ..ProcessExit::default()
        }))
    }

    fn check_exec_failure(&self, _: &ProcessExit) -> io::Result<()> {
        Ok(())
    }

    fn get_stdout_buffer(&mut self) -> &mut Vec<u8> {
        &mut self.output
    }

    fn take_stderr(&mut self) -> Option<TruncatedOutput> {
        self.stderr.take().map(|text| text.as_bytes().into())
    }

    fn take_tags(&mut self) -> Option<Box<BotTags>> {
        None
    }

    fn get_work_directory(&self) -> &Path {
        Path::new("/fake")
    }

    fn get_usage(&self) -> ResourceUsage {
        ResourceUsage::default()
    }
}
