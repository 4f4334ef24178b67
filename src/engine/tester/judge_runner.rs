//! Runs a tester's commands for one case, sequentially in a shared case directory.

use std::fmt::{Display, Write};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use itertools::Itertools;

use super::Tester;
use crate::diagnostics::find_main_error_line;
use crate::model::{CourseId, Timeout, quote_text};
use crate::process::relay::{self, Relay};
use crate::process::{
    CaseDirectory, EventCompletion, HostError, ProcessExit, StartRequest, StdinMode, StdoutLimit,
    Supervisor, TimeLimits,
};
use crate::rules::referee::tester::{
    Case, CaseSettings, CommandRole, FEEDBACK_FILES, JudgeOutput, JudgeVerdict, KattisFeedback,
    MAX_CASE_BYTES, Placeholder, TesterDescription, VerdictFormat, VerdictParseError,
};

const CASE_DIRECTORY_NAME: &str = "arena-case";
const INPUT_FILE: &str = "input";
const OUTPUT_FILE: &str = "output";
const ANSWER_FILE: &str = "answer";
const FEEDBACK_DIRECTORY: &str = "feedback/";

/// Time limit for each of the tester's commands. Time spent waiting for the solver is not charged.
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// Bytes retained from the end of a judge's stdout, which holds the verdict, and read from each
/// feedback file.
const MAX_RETAINED_BYTES: usize = 64 << 10;
const MAX_EXCERPT_LINES: usize = 8;

/// An error that prevents a tester from judging a case.
pub enum JudgeError {
    /// A tester's command failed. Holds the error message.
    Judge(String),
    /// The judge's output cannot be interpreted without an additional setting. This is not
    /// attributed to a solver.
    MissingSetting(String),
    Host(HostError),
}

impl From<HostError> for JudgeError {
    fn from(error: HostError) -> Self {
        Self::Host(error)
    }
}

impl From<io::Error> for JudgeError {
    fn from(error: io::Error) -> Self {
        Self::Host(error.into())
    }
}

/// Runs a tester's commands for one case on one supervisor, and parses their output.
pub struct JudgeRunner<'a> {
    tester: &'a Tester,
    pub supervisor: &'a mut Supervisor,
    pub case_directory: CaseDirectory,
    seed: u64,
    case_settings: CaseSettings,
    /// The role of the most recently started command.
    role: CommandRole,
}

impl<'a> JudgeRunner<'a> {
    pub async fn open(
        tester: &'a Tester,
        supervisor: &'a mut Supervisor,
        course: CourseId,
    ) -> Result<Self, HostError> {
        let time_limits = TimeLimits {
            turn: TIME_LIMIT,
            run: Duration::MAX,
            startup: Duration::ZERO,
        };
        supervisor
            .start_run(&tester.programs.program, time_limits)
            .await?;
        Ok(Self {
            case_directory: CaseDirectory::create(
                &supervisor.get_work_directory().join(CASE_DIRECTORY_NAME),
            )?,
            tester,
            supervisor,
            seed: course.seed,
            case_settings: tester
                .get_case_file(course)
                .map(|file| file.settings.clone())
                .unwrap_or_default(),
            role: CommandRole::Generate,
        })
    }

    pub fn get_description(&self) -> &'a TesterDescription {
        &self.tester.choice.description
    }

    pub async fn generate_case(&mut self) -> Result<Vec<u8>, JudgeError> {
        let exit = self.run_command(CommandRole::Generate, b"").await?;
        let case = std::mem::take(&mut self.supervisor.pipes().output);
        if exit.is_success() && !case.is_empty() {
            return Ok(case);
        }
        let judge_output = self.collect_judge_output(&exit)?;
        Err(self.create_error_with_output("printed no case", Some(&exit), &judge_output))
    }

    /// Creates the input file, the answer file and the feedback directory, each only if a judge
    /// command has its placeholder.
    pub fn write_case_files(&self, case: Option<&Case>) -> io::Result<()> {
        let uses_placeholder =
            |placeholder| self.get_description().has_judge_placeholder(placeholder);
        if uses_placeholder(Placeholder::Input) {
            self.case_directory
                .write_file(INPUT_FILE, case.map_or(&[], |case| &case.input))?;
        }
        if uses_placeholder(Placeholder::Answer) {
            self.case_directory
                .write_file(ANSWER_FILE, case.map_or(&[], |case| &case.answer))?;
        }
        if uses_placeholder(Placeholder::Feedback) {
            self.case_directory
                .create_subdirectory(FEEDBACK_DIRECTORY)?;
        }
        Ok(())
    }

    pub fn write_output_file(&self, solver_output: &[u8]) -> io::Result<()> {
        if self
            .get_description()
            .has_placeholder(CommandRole::Check, Placeholder::Output)
        {
            self.case_directory.write_file(OUTPUT_FILE, solver_output)?;
        }
        Ok(())
    }

    pub fn open_relay(&self) -> io::Result<Relay> {
        Relay::open(&self.case_directory, &self.tester.programs.arena_executable)
    }

    /// Runs the `check` command on `solver_output`, which is passed on stdin unless the command has
    /// the `{output}` placeholder.
    pub async fn run_checker(&mut self, solver_output: &[u8]) -> Result<JudgeVerdict, JudgeError> {
        let uses_output_file = self
            .get_description()
            .has_placeholder(CommandRole::Check, Placeholder::Output);
        let stdin = if uses_output_file { &[] } else { solver_output };
        let exit = self.run_command(CommandRole::Check, stdin).await?;
        let judge_output = self.collect_judge_output(&exit)?;
        self.parse_judgement(&exit, &judge_output, solver_output)
    }

    pub fn parse_judgement(
        &self,
        exit: &ProcessExit,
        judge_output: &JudgeOutput,
        solver_output: &[u8],
    ) -> Result<JudgeVerdict, JudgeError> {
        let (settings, scoring) = (&self.tester.score_settings, &self.case_settings.scoring);
        match self.get_description().verdict_format.parse_verdict(
            judge_output,
            solver_output,
            settings,
            scoring,
        ) {
            Ok(judgement) => Ok(judgement),
            Err(VerdictParseError::NeedsSetting(message)) => {
                Err(JudgeError::MissingSetting(message))
            }
            // Few judges handle invalid UTF-8. It counts as a wrong answer, so that a solver cannot
            // use it to abort the event.
            Err(_) if str::from_utf8(solver_output).is_err() => Ok(JudgeVerdict::from_rejection(
                "it printed bytes that are not UTF-8 text",
            )),
            Err(parse_error) => {
                Err(self.create_error_with_output(parse_error, Some(exit), judge_output))
            }
        }
    }

    pub async fn start_command(
        &mut self,
        role: CommandRole,
        input: &[u8],
        stdin: StdinMode,
    ) -> Result<(), HostError> {
        self.role = role;
        let commands = &self.get_description().commands;
        let command_index = commands
            .iter()
            .take_while(|(command_role, _)| *command_role != role)
            .count();
        let values = Placeholder::ALL.into_iter();
        let values =
            values.filter_map(|name| Some((name.as_str(), self.resolve_placeholder(name)?)));
        let arguments = (
            Placeholder::Arguments.as_str(),
            &*self.case_settings.validator_arguments,
        );
        let command =
            self.tester
                .programs
                .expand_command(command_index, &values.collect_vec(), arguments);
        self.supervisor.set_command(command)?;
        let start_request = StartRequest {
            input,
            stdin,
            ..StartRequest::default()
        };
        self.supervisor.start_process(start_request).await
    }

    async fn run_command(
        &mut self,
        role: CommandRole,
        input: &[u8],
    ) -> Result<ProcessExit, JudgeError> {
        self.start_command(role, input, StdinMode::Close).await?;
        let stdout_limit = match role {
            CommandRole::Check => StdoutLimit::Tail(MAX_RETAINED_BYTES),
            _ => StdoutLimit::Strict(MAX_CASE_BYTES),
        };
        match self.supervisor.wait_for_completion(stdout_limit).await? {
            EventCompletion::Exited(exit) => Ok(exit),
            EventCompletion::TimedOut(timeout) => Err(self.create_timeout_error(timeout)),
            EventCompletion::OutputLimitExceeded => Err(self.create_output_limit_error()),
        }
    }

    /// Truncates the judge's buffered stdout to about the last `MAX_RETAINED_BYTES`, at a line
    /// boundary if possible.
    pub fn trim_output(&mut self) {
        StdoutLimit::Tail(MAX_RETAINED_BYTES).trim_output(&mut self.supervisor.pipes().output);
    }

    /// Collects the stdout, stderr and feedback files of the command that exited with `exit`. Fails
    /// if the command exceeded a limit or could not be executed.
    pub fn collect_judge_output(&mut self, exit: &ProcessExit) -> Result<JudgeOutput, JudgeError> {
        let pipes = self.supervisor.pipes();
        let stdout = std::mem::take(&mut pipes.output);
        let stderr = pipes.take_stderr().unwrap_or_default().to_string();
        let mut files = FEEDBACK_FILES.map(|_| None);
        if self.get_description().verdict_format == VerdictFormat::Kattis {
            for (text, name) in files.iter_mut().zip(FEEDBACK_FILES) {
                let bytes = self.case_directory.read_file(
                    &[FEEDBACK_DIRECTORY, name].concat(),
                    MAX_RETAINED_BYTES as u64,
                );
                let bytes = bytes
                    .map_err(|error| self.create_error(format!("left a bad {name}: {error}")))?;
                *text = bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            }
        }
        let clean_output = |text: &str| {
            self.tester
                .programs
                .normalize_paths(text, self.supervisor.get_work_directory())
        };
        let judge_output = JudgeOutput {
            role: self.role,
            exit_code: exit.status.get_exit_code(),
            stdout: clean_output(&String::from_utf8_lossy(&stdout)),
            stderr: clean_output(&stderr),
            feedback: KattisFeedback::from_files(files),
        };
        if exit.violation.is_some() || exit.exec_errno.is_some() {
            return Err(self.create_error_with_output("failed", Some(exit), &judge_output));
        }
        Ok(judge_output)
    }

    pub fn create_timeout_error(&self, timeout: Timeout) -> JudgeError {
        self.create_error(format!("took too long: {timeout}"))
    }

    pub fn create_output_limit_error(&self) -> JudgeError {
        self.create_error(format!(
            "printed more than {}",
            ByteSize(MAX_CASE_BYTES as u64)
        ))
    }

    /// Returns an error in which `message` follows the name of the most recently started command.
    pub fn create_error(&self, message: impl Display) -> JudgeError {
        JudgeError::Judge(self.format_error_message(message))
    }

    /// Like [`Self::create_error`], but appends the exit status and excerpts of the command's
    /// stdout and stderr.
    pub fn create_error_with_output(
        &self,
        message: impl Display,
        exit: Option<&ProcessExit>,
        judge_output: &JudgeOutput,
    ) -> JudgeError {
        let mut text = self.format_error_message(message);
        if let Some(exit) = exit {
            let _ = write!(text, "; it {exit}");
        }
        let stdout_lines = select_excerpt_lines(&judge_output.stdout, None);
        let stderr_lines = select_excerpt_lines(
            &judge_output.stderr,
            find_main_error_line(&judge_output.stderr),
        );
        for (stream, lines) in [("stdout", stdout_lines), ("stderr", stderr_lines)] {
            for line in lines {
                let _ = write!(text, "\n  {stream}: {}", quote_text(line));
            }
        }
        if let Some(hint) = self.tester.programs.find_hint(&judge_output.stderr) {
            let _ = write!(text, "\n  {hint}");
        }
        JudgeError::Judge(text)
    }

    fn format_error_message(&self, message: impl Display) -> String {
        let command = self
            .get_description()
            .get_command(self.role)
            .unwrap_or_default();
        format!(
            "its `{}` command, {}, {message}",
            self.role.as_str(),
            quote_text(command)
        )
    }

    /// Returns the value of `placeholder`, or `None` for the argument list. Each value is a single
    /// token, both for a shell and for a tester that splits its command at whitespace.
    fn resolve_placeholder(&self, placeholder: Placeholder) -> Option<String> {
        let name = match placeholder {
            Placeholder::Seed => return Some(self.seed.to_string()),
            Placeholder::Arguments => return None,
            Placeholder::Input => INPUT_FILE,
            Placeholder::Output => OUTPUT_FILE,
            Placeholder::Answer => ANSWER_FILE,
            Placeholder::Feedback => FEEDBACK_DIRECTORY,
            Placeholder::Bot => relay::NAME,
        };
        Some(format!(
            "{}/{name}",
            get_shell_safe_case_path(self.supervisor.get_work_directory()).display()
        ))
    }
}

/// Returns up to `MAX_EXCERPT_LINES` non-blank lines of `text`: the last lines, or those starting
/// at `key_line` if it occurs earlier.
fn select_excerpt_lines<'a>(text: &'a str, key_line: Option<&str>) -> Vec<&'a str> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let lines = lines.collect_vec();
    let tail_start = lines.len().saturating_sub(MAX_EXCERPT_LINES);
    let key_line_index = lines.iter().rposition(|&line| Some(line) == key_line);
    let start = key_line_index.map_or(tail_start, |index| index.min(tail_start));
    lines
        .into_iter()
        .skip(start)
        .take(MAX_EXCERPT_LINES)
        .collect()
}

/// Returns the absolute path of the case directory, which stays valid if a tester changes its
/// working directory. Returns a relative path instead if `work_directory`, which depends on
/// `TMPDIR`, contains characters that need quoting.
fn get_shell_safe_case_path(work_directory: &Path) -> PathBuf {
    let is_shell_safe = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-".contains(byte);
    if work_directory
        .as_os_str()
        .as_encoded_bytes()
        .iter()
        .all(is_shell_safe)
    {
        work_directory.join(CASE_DIRECTORY_NAME)
    } else {
        Path::new(".").join(CASE_DIRECTORY_NAME)
    }
}
