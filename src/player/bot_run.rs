//! The part of a run that is the same for a player and a solver.

use std::io;

use super::fault_classifier::{FailureContext, TurnFailure};
use super::log::{CapturedOutput, RunLog};
use crate::build::Bot;
use crate::model::{Digest, Fault, LogStream, ResourceUsage};
use crate::process::{Backend, HostError};

/// One run of a bot on a supervisor, with its log.
pub struct BotRun<'a, B> {
    pub supervisor: &'a mut B,
    pub bot: &'a Bot,
    pub log: RunLog,
}

impl<'a, B: Backend> BotRun<'a, B> {
    pub async fn begin_run(supervisor: &'a mut B, bot: &'a Bot) -> Result<Self, HostError> {
        supervisor.start_run(&bot.program, bot.time_limits).await?;
        Ok(Self {
            supervisor,
            bot,
            log: RunLog::default(),
        })
    }

    /// Appends the new stderr to the log of `turn` with the arena's internal paths removed, and
    /// returns an excerpt of its start and end.
    pub fn log_stderr(&mut self, turn: u32) -> String {
        let Some(stderr) = self.supervisor.take_stderr() else {
            return String::new();
        };
        let work_directory = self.supervisor.get_work_directory();
        let stderr = stderr.map_text(|text| match text.contains('/') {
            true => self.bot.hints.normalize_paths(text, work_directory),
            false => text.to_owned(),
        });
        let excerpt = stderr.format_excerpt();
        self.log.add_entry(turn, LogStream::Stderr, stderr);
        excerpt
    }

    /// Returns the bot's fault for `failure`. Fails instead if the program could not be executed.
    pub fn classify_failure(
        &self,
        failure: TurnFailure,
        context: FailureContext,
    ) -> io::Result<Fault> {
        if let TurnFailure::Exited(exit) = &failure
            && context.violation.or(exit.violation).is_none()
        {
            self.supervisor.check_exec_failure(exit)?;
        }
        Ok(context.classify_failure(failure, &self.bot.hints))
    }

    /// Returns the resource usage, the log and the tags. The process must have exited.
    pub fn finish_run(self) -> (ResourceUsage, CapturedOutput) {
        let tags = self.supervisor.take_tags();
        let captured_output = self.log.into_captured_output(&self.bot.log_quota, tags);
        (self.supervisor.get_usage(), captured_output)
    }
}

/// Returns the value of `ARENA_SEED` for `digest`, which fits a signed 32-bit integer.
pub fn derive_process_seed(digest: Digest) -> u32 {
    (digest.to_u64() >> 33) as u32
}
