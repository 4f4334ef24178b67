//! Runs a bot for one run: sends its input, reads its replies and converts its faults to verdicts.
//!
//! [`Player`] is the entry type for turn-based play, in per-move or persistent mode. It assembles
//! each reply in a [`ReplyBuffer`], records stdout in a [`StdoutCapture`], and classifies a failed
//! turn with a [`FailureContext`]. `Solver` is the counterpart of `Player` for a bot that a tester
//! judges. Both are built on a [`BotRun`].

mod bot_run;
mod fault_classifier;
pub mod log;
mod per_move;
mod persistent;
mod reply;
mod solver;
mod stdout_capture;
#[cfg(test)]
mod tests;

use std::time::Duration;

use tracing::debug;

use self::bot_run::{BotRun, derive_process_seed};
use self::fault_classifier::{FailureContext, TurnFailure, find_prompted_move, get_fault_verdict};
use self::log::CapturedOutput;
use self::persistent::PendingInput;
use self::reply::ReplyBuffer;
pub use self::solver::Solver;
use self::stdout_capture::StdoutCapture;
use crate::build::Bot;
use crate::model::{
    Digest, Fault, LogStream, Mode, Reply, ReplyFormat, ReplyLength, ResourceUsage, RunVerdict,
    Seat, TimedReply,
};
use crate::process::{
    Backend, HostError, ProcessExit, StartRequest, StdinMode, Supervisor, TurnEvent,
};

/// Drives one bot through the turns of one run, using the process backend `B`.
pub struct Player<'a, B = Supervisor> {
    run: BotRun<'a, B>,
    reply_format: ReplyFormat,
    /// A digest of the course's seed and the seat, from which each `ARENA_SEED` is derived.
    seed_digest: Digest,
    turn: u32,
    reply: ReplyBuffer,
    pending_input: PendingInput,
    has_started: bool,
    /// The stdout lines of the current turn that are not part of the reply.
    extra_stdout: Vec<u8>,
    /// The exit of a persistent bot's process. Moves that it printed before exiting are still
    /// valid.
    exit: Option<ProcessExit>,
    stdout_capture: StdoutCapture,
    /// True if the arena, not the bot, appended the newline at the end of the unread output.
    has_added_newline: bool,
}

impl<'a, B: Backend> Player<'a, B> {
    pub async fn begin_run(
        supervisor: &'a mut B,
        bot: &'a Bot,
        reply_format: ReplyFormat,
        seed: u64,
        seat: Seat,
    ) -> Result<Self, HostError> {
        let seed_digest = Digest::default()
            .with_part("ARENA_SEED")
            .with_part(seed.to_le_bytes())
            .with_part([seat]);
        Ok(Self {
            run: BotRun::begin_run(supervisor, bot).await?,
            reply_format,
            seed_digest,
            turn: 0,
            reply: ReplyBuffer::default(),
            pending_input: PendingInput::default(),
            has_started: false,
            extra_stdout: Vec::new(),
            exit: None,
            stdout_capture: StdoutCapture::new(reply_format, &bot.log_quota),
            has_added_newline: false,
        })
    }

    /// Sends `input` and reads a reply of the default length, within the default time limit.
    pub async fn request_reply(
        &mut self,
        input: &[u8],
    ) -> Result<Result<&str, RunVerdict>, HostError> {
        let reply = self
            .request_timed_reply(input, ReplyLength::Default, None)
            .await?;
        Ok(reply.map(|reply| reply.text))
    }

    /// Sends `input` and reads a reply of the given `length`. `time_limit`, if set, replaces the
    /// event's limit and applies to the whole reply.
    pub async fn request_timed_reply(
        &mut self,
        input: &[u8],
        length: ReplyLength<'_>,
        time_limit: Option<Duration>,
    ) -> Result<Result<TimedReply<'_>, RunVerdict>, HostError> {
        if self.turn > 0 {
            let unread_bytes = self.run.supervisor.get_stdout_buffer().len();
            self.stdout_capture
                .begin_turn(unread_bytes.saturating_sub(self.has_added_newline.into()));
        }
        self.turn += 1;
        self.extra_stdout.clear();
        self.reply.clear();
        let is_persistent = self.run.bot.mode == Mode::Persistent;
        if length == ReplyLength::Lines(0) && (is_persistent || input.is_empty()) {
            self.buffer_input(input, time_limit);
            let charged_time = Duration::ZERO;
            return Ok(Ok(TimedReply {
                text: "",
                charged_time,
            }));
        }

        let extra_time = self.apply_turn_limit(time_limit);
        let failure = if is_persistent {
            self.send_turn_input(input).await?;
            self.read_persistent_reply(length).await?
        } else {
            self.play_per_move_turn(input, length).await?
        };
        if let Some(failure) = failure {
            return self.handle_turn_failure(failure, length).await.map(Err);
        }
        self.log_turn();
        self.stdout_capture
            .increase_capacity(self.reply.byte_count.max(self.reply.text.len()));
        Ok(Ok(TimedReply {
            text: &self.reply.text,
            charged_time: self
                .run
                .supervisor
                .get_turn_charge()
                .saturating_sub(extra_time),
        }))
    }

    /// Marks the run as failed, so that its log may use the quota reserved for failed runs.
    pub fn mark_run_failed(&mut self) {
        self.run.log.has_run_failed = true;
    }

    /// Stops the bot, and returns its resource usage, its captured output and the verdict of any
    /// limit violation or timeout not yet reported. `moves` are the replies as parsed by the game;
    /// output that they do not represent is logged.
    pub async fn finish_run(
        mut self,
        moves: &[Reply],
    ) -> Result<(ResourceUsage, CapturedOutput, Option<RunVerdict>), HostError> {
        let exit = self.stop_process().await?.or(self.exit.take());
        let violation = exit.and_then(|exit| exit.violation);
        self.extra_stdout = std::mem::take(self.run.supervisor.get_stdout_buffer());
        if self.is_single_reply_run()
            && moves != [&self.reply.text]
            && !self.reply.text.split_whitespace().eq(moves)
        {
            self.extra_stdout = std::mem::take(&mut self.reply.text).into_bytes();
        }
        self.log_turn();
        let run_verdict =
            violation.map(|violation| self.create_run_verdict(Fault::LimitViolation(violation)));
        self.run.log.has_run_failed |= run_verdict.is_some();
        let (usage, mut captured_output) = self.run.finish_run();
        captured_output.raw_io = self.stdout_capture.into_raw_io(moves);
        Ok((usage, captured_output, run_verdict))
    }

    async fn wait_for_event(&mut self) -> Result<TurnEvent, HostError> {
        let previous_length = self.run.supervisor.get_stdout_buffer().len();
        let event = self.run.supervisor.wait_for_event().await?;
        self.stdout_capture
            .record_output(&self.run.supervisor.get_stdout_buffer()[previous_length..]);
        Ok(event)
    }

    async fn stop_process(&mut self) -> Result<Option<ProcessExit>, HostError> {
        let previous_length = self.run.supervisor.get_stdout_buffer().len();
        let exit = self.run.supervisor.stop_process().await?;
        self.stdout_capture
            .record_output(&self.run.supervisor.get_stdout_buffer()[previous_length..]);
        Ok(exit)
    }

    fn create_start_request<'i>(&self, input: &'i [u8], stdin: StdinMode) -> StartRequest<'i> {
        let seed_digest = self.seed_digest.clone().with_part(self.turn.to_le_bytes());
        let seed = derive_process_seed(seed_digest);
        StartRequest { seed, input, stdin }
    }

    fn consume_reply(&mut self, length: ReplyLength<'_>) -> bool {
        let output = self.run.supervisor.get_stdout_buffer();
        self.reply
            .consume_lines(output, self.reply_format, length, &mut self.extra_stdout)
    }

    /// Appends the current turn's extra stdout and its stderr to the log, and returns an excerpt of
    /// the stderr.
    fn log_turn(&mut self) -> String {
        if !self.extra_stdout.trim_ascii().is_empty() {
            let extra_stdout = self.extra_stdout[..].into();
            self.run
                .log
                .add_entry(self.turn, LogStream::Stdout, extra_stdout);
        }
        self.run.log_stderr(self.turn)
    }

    /// Stops the bot, and determines the run's verdict from `failure` and the bot's remaining
    /// output.
    async fn handle_turn_failure(
        &mut self,
        failure: TurnFailure,
        length: ReplyLength<'_>,
    ) -> Result<RunVerdict, HostError> {
        // Output that arrives between the deadline and the end of the process is ignored.
        let output_before_deadline = std::mem::take(self.run.supervisor.get_stdout_buffer());
        let violation = self.stop_process().await?.and_then(|exit| exit.violation);
        *self.run.supervisor.get_stdout_buffer() = output_before_deadline;

        let mut context = FailureContext {
            has_output_line: matches!(self.reply_format, ReplyFormat::Any)
                && length == ReplyLength::Default
                && self.run.supervisor.get_stdout_buffer().contains(&b'\n'),
            ..FailureContext::new(self.run.bot.mode, violation)
        };
        if let ReplyFormat::Move(is_move) = self.reply_format {
            self.reply.clear();
            context.has_moved = self.consume_reply(length);
            context.partial_line = self.get_partial_line();
            if context.has_moved {
                self.reply.append_lines_to(&mut self.extra_stdout);
            } else if !self.extra_stdout.trim_ascii().is_empty() {
                let extra_stdout = String::from_utf8_lossy(&self.extra_stdout).into_owned();
                context.prompt_fault = find_prompted_move(&extra_stdout, is_move);
                context.extra_stdout = Some(extra_stdout);
            }
        } else if !matches!(length, ReplyLength::Default | ReplyLength::Lines(0)) {
            context.has_moved = self.consume_reply(length) && self.run.bot.mode == Mode::PerMove;
            context.incomplete_reply = self.reply.get_incomplete_reply(length);
            self.reply.append_lines_to(&mut self.extra_stdout);
        } else if length == ReplyLength::Default && self.run.bot.mode == Mode::Persistent {
            context.partial_line = self.get_partial_line();
        }
        self.reply.clear();
        self.extra_stdout
            .append(self.run.supervisor.get_stdout_buffer());
        context.stderr = self.log_turn();

        let fault = self.run.classify_failure(failure, context)?;
        Ok(self.create_run_verdict(fault))
    }

    /// Returns the unread output if it is non-empty and contains no newline.
    fn get_partial_line(&mut self) -> Option<String> {
        let unread_output = self.run.supervisor.get_stdout_buffer();
        let is_partial_line = !unread_output.is_empty() && !unread_output.contains(&b'\n');
        is_partial_line.then(|| String::from_utf8_lossy(unread_output).into_owned())
    }

    fn is_single_reply_run(&self) -> bool {
        matches!(self.reply_format, ReplyFormat::Any) && self.turn == 1
    }

    fn create_run_verdict(&self, fault: Fault) -> RunVerdict {
        let turn = (!self.is_single_reply_run()).then_some(self.turn);
        let run_verdict = RunVerdict::from_fault(get_fault_verdict(&fault), turn, fault);
        debug!(directory = ?self.run.supervisor.get_work_directory(), verdict = %run_verdict.verdict, detail = ?run_verdict.detail, "fault");
        run_verdict
    }
}

/// Appends a newline to non-empty `output` that does not end in one. Returns whether it did.
fn terminate_last_line(output: &mut Vec<u8>) -> bool {
    let is_unterminated = output.last().is_some_and(|&last_byte| last_byte != b'\n');
    if is_unterminated {
        output.push(b'\n');
    }
    is_unterminated
}
