//! Plays a case with a tester: loads or generates the case, runs the solver, and runs the judge.
//!
//! The entry type is [`Tester`], which is built from a validated [`TesterChoice`]. For each case, a
//! `JudgeRunner` runs the tester's commands, and an `InteractiveSession` connects an interactive
//! judge to the solver. [`CaseFile`] represents a case that is stored in files.

mod cases;
mod interactive;
mod judge_runner;
mod score_settings;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

pub use self::cases::CaseFile;
use self::judge_runner::{JudgeError, JudgeRunner};
pub use self::score_settings::{reject_other_objective, require_objective};
use super::{GameChoice, MatchError, Plan, PlayedMatch, Worker};
use crate::build::{Bot, Builder, PrepareError, TesterOrigin, TesterPrograms};
use crate::event::Objective;
use crate::model::{CourseId, Digest, Fault, Run, RunVerdict, Verdict};
use crate::player::Solver;
use crate::process::{HostError, Supervisor};
use crate::rules::RefereeError;
use crate::rules::referee::tester::{
    Aggregation, Case, CaseSlot, CommandRole, JudgeVerdict, Placeholder, ScaleValidator,
    ScoreSettings, SolverConnection, TesterDescription, VerdictFormat, build_course_metadata,
};

/// Part of a tester's fingerprint. Increment it when a change to verdict parsing can alter a
/// verdict.
const VERDICT_REVISION: u32 = 2;

/// The validated configuration of the selected tester, before it is built.
pub struct TesterChoice {
    pub name: String,
    /// The tester's path, in the form that `--referee` accepts.
    pub source: PathBuf,
    pub origin: TesterOrigin,
    pub description: TesterDescription,
    /// `None` only for a Topcoder tester, which reports its objective after it is built.
    pub objective: Option<Objective>,
    pub aggregation: Option<Aggregation>,
    /// The case files. If empty, cases are generated from the seed.
    pub cases: Vec<CaseFile>,
    /// Whether a command uses `{answer}` although no case has an answer file and `answers` is not
    /// declared.
    pub has_undeclared_answers: bool,
    /// Warnings that are shown to the user before play.
    pub warnings: Vec<String>,
}

impl TesterChoice {
    /// Joins all `warnings` into one message. Returns `None` if there are none.
    pub fn format_warnings(&self) -> Option<String> {
        (!self.warnings.is_empty()).then(|| self.warnings.join(".\nNote: "))
    }
}

impl GameChoice {
    /// Returns whether the game is a tester whose cases are stored in files.
    pub fn has_tester_case_files(&self) -> bool {
        matches!(self, Self::Tester(choice) if !choice.cases.is_empty())
    }
}

/// A built tester, which judges a solver's run on a case.
pub struct Tester {
    pub choice: Arc<TesterChoice>,
    pub score_settings: ScoreSettings,
    programs: TesterPrograms,
    scale_validator: ScaleValidator,
}

impl Tester {
    pub(super) async fn build_from_choice(
        choice: &Arc<TesterChoice>,
        plan: &Plan,
        builder: &Builder,
        supervisor: &mut Supervisor,
    ) -> Result<Self, PrepareError> {
        if matches!(choice.origin, TesterOrigin::Jar(_)) && plan.seed == Some(0) {
            let message = "a Topcoder tester makes a random case of seed 0, which differs for each solver; start at --seed 1";
            return Err(io::Error::other(message).into());
        }
        let description = &choice.description;
        let commands = description.commands.iter();
        let commands: Vec<&str> = commands.map(|(_, command)| command.as_str()).collect();
        let build = description.build.as_deref();
        let programs = builder
            .build_tester(&choice.origin, build, &commands, &plan.bots, supervisor)
            .await?;
        let tester = Self {
            choice: Arc::clone(choice),
            score_settings: score_settings::resolve_score_settings(choice, &programs)?,
            programs,
            scale_validator: ScaleValidator::default(),
        };
        if choice.has_undeclared_answers
            && description.has_placeholder(CommandRole::Check, Placeholder::Answer)
        {
            tester
                .reject_comparison_with_empty_answer(supervisor)
                .await?;
        }
        Ok(tester)
    }

    /// Fails if the checker accepts an empty output. This indicates that it compares the output
    /// with the empty answer file, and so would reject every other output.
    async fn reject_comparison_with_empty_answer(
        &self,
        supervisor: &mut Supervisor,
    ) -> Result<(), HostError> {
        let course = CourseId {
            seed: 1,
            source_index: 0,
        };
        let mut judge_runner = JudgeRunner::open(self, supervisor, course).await?;
        let trial = async {
            let case = self
                .load_case(&CaseSlot::new(course), &mut judge_runner)
                .await?;
            judge_runner.write_case_files(case.as_ref())?;
            judge_runner.write_output_file(b"")?;
            judge_runner.run_checker(b"").await
        };
        match trial.await {
            Ok(JudgeVerdict::Accepted { .. } | JudgeVerdict::Partial { .. }) => Err(self.create_setting_error(
                "uses {answer}, but no case has one beside it (NAME.ans), and with an empty answer it accepts an empty \
                 output. In its referee.toml, say where the answers are, such as `answers = \"answers/{name}.txt\"`, or \
                 set `answers = \"none\"` if it needs none",
            ).into()),
            Err(JudgeError::Host(error)) => Err(error),
            // If the judge also fails on a solver's output, the failure is reported during play.
            Ok(JudgeVerdict::Rejected { .. }) | Err(_) => Ok(()),
        }
    }

    /// Fails if `runs` and the runs from earlier calls, stored or new, have scores on two different
    /// scales.
    pub(super) fn validate_scale(&self, runs: &[Run]) -> io::Result<()> {
        if self.choice.description.verdict_format != VerdictFormat::Testlib {
            return Ok(());
        }
        let validate = |run| self.scale_validator.validate_run(run, &self.score_settings);
        let result = runs.iter().try_for_each(validate);
        result.map_err(|message| self.create_setting_error(message))
    }

    /// Returns an error for a missing setting. It is not a [`RefereeError`], since it must not
    /// cause a bot to be excluded.
    fn create_setting_error(&self, message: &str) -> io::Error {
        io::Error::other(format!("{} {message}", self.choice.source.display()))
    }

    /// Returns a hash of all inputs that affect a verdict, and of the names of the stored tags.
    pub(super) fn compute_fingerprint(&self) -> String {
        let description = &self.choice.description;
        let roles = description.commands.iter().map(|(role, _)| role.as_str());
        let names = description.tag_names.iter().map(String::as_str);
        let parts = [
            &self.programs.fingerprint,
            description.verdict_format.as_str(),
        ];
        let parts = parts.into_iter().chain(roles).chain(names);
        let settings = &self.score_settings;
        let verdict_settings = serde_json::json!([
            VERDICT_REVISION,
            settings.objective,
            settings.failure_scores,
            settings.max_score,
            description.output_limit,
        ]);
        let digest = Digest::default().with_part(verdict_settings.to_string());
        parts.fold(digest, Digest::with_part).to_hex()
    }

    pub(super) async fn attempt_case(
        &self,
        worker: &mut Worker,
        slot: &CaseSlot,
        bot: &Bot,
    ) -> Result<PlayedMatch, MatchError> {
        let [solver_supervisor, judge_supervisor] = worker.get_supervisors(2)? else {
            unreachable!("two were asked for")
        };
        let seed = slot.course.seed;
        let mut judge_runner = JudgeRunner::open(self, judge_supervisor, slot.course).await?;
        let mut solver = Solver::begin_run(solver_supervisor, bot, seed).await?;
        let judge_future = async {
            let case = self.load_case(slot, &mut judge_runner).await?;
            let judgement = self
                .run_and_judge(case.as_ref(), &mut solver, &mut judge_runner)
                .await?;
            Ok((case, judgement))
        };
        let (case, judgement) = judge_future
            .await
            .map_err(|judge_error| self.convert_judge_error(slot.course, judge_error))?;

        let tag_names = &self.choice.description.tag_names;
        let course = build_course_metadata(case.as_ref(), seed, solver.get_sent_input(), tag_names);
        let output_limit = self.choice.description.output_limit;
        let exceeded_limit = output_limit.filter(|&limit| solver.get_stdout().len() as u64 > limit);
        let judgement = judgement.and_then(|judgement| match exceeded_limit {
            Some(limit) => Err(RunVerdict::from_fault(
                Verdict::OVER_LIMIT,
                None,
                Fault::OutputLimitExceeded { limit },
            )),
            None => Ok(judgement),
        });
        let (run_verdict, score) = match judgement {
            Ok(JudgeVerdict::Partial { score, note }) => {
                (RunVerdict::new(Verdict::PARTIAL, note), Some(score))
            }
            Ok(JudgeVerdict::Accepted { score, note }) => {
                (RunVerdict::new(Verdict::SCORED, note), Some(score))
            }
            Ok(JudgeVerdict::Rejected { reason }) => {
                (RunVerdict::new(Verdict::BAD_REPLY, reason), None)
            }
            Err(fault) => (fault, None),
        };
        let identity = Digest::default()
            .with_part(solver.get_stdout())
            .with_part(score.unwrap_or(f64::INFINITY).to_le_bytes());
        let move_count = solver.count_turns();
        let (usage, tags, transcript) = solver.finish_run(score.is_none());
        let run = Run {
            run_verdict,
            move_count,
            par: None,
            score,
            usage,
            tags,
        };
        self.validate_scale(std::slice::from_ref(&run))?;
        Ok(PlayedMatch {
            course,
            case: case.map(|case| case.input),
            identity: identity.to_u64(),
            runs: vec![run],
            transcripts: vec![transcript],
            attempt_count: 1,
        })
    }

    /// Runs the checker on the answer file of `course`. Returns `None` if the course has no answer
    /// file or the judge is interactive.
    pub async fn judge_reference_answer(
        &self,
        worker: &mut Worker,
        course: CourseId,
    ) -> Result<Option<JudgeVerdict>, MatchError> {
        let file = self
            .get_case_file(course)
            .filter(|file| file.answer.is_some());
        let Some(file) = file
            .filter(|_| self.choice.description.get_solver_connection() == SolverConnection::Batch)
        else {
            return Ok(None);
        };
        let case = file.load_case()?;
        let mut judge_runner =
            JudgeRunner::open(self, &mut worker.get_supervisors(1)?[0], course).await?;
        judge_runner.write_case_files(Some(&case))?;
        judge_runner.write_output_file(&case.answer)?;
        let judgement = judge_runner.run_checker(&case.answer).await;
        judgement
            .map(Some)
            .map_err(|judge_error| self.convert_judge_error(course, judge_error))
    }

    fn get_case_file(&self, course: CourseId) -> Option<&CaseFile> {
        self.choice.cases.get(course.source_index)
    }

    /// Returns the case of `slot` from the cache, a file or the generator. Returns `None` if the
    /// judge derives the case from the seed itself.
    async fn load_case(
        &self,
        slot: &CaseSlot,
        judge_runner: &mut JudgeRunner<'_>,
    ) -> Result<Option<Case>, JudgeError> {
        let has_generator = self
            .choice
            .description
            .get_command(CommandRole::Generate)
            .is_some();
        let case = match (slot.get(), self.get_case_file(slot.course)) {
            (Some(case), _) => case,
            (None, Some(file)) => file.load_case()?,
            (None, None) if has_generator => {
                Case::new(judge_runner.generate_case().await?, Vec::new())
            }
            (None, None) => return Ok(None),
        };
        slot.cache_case(&case);
        Ok(Some(case))
    }

    /// Runs `solver` on `case` and judges its output. The inner result is `Err` if the solver had a
    /// fault, which takes precedence over the judgement.
    async fn run_and_judge(
        &self,
        case: Option<&Case>,
        solver: &mut Solver<'_>,
        judge_runner: &mut JudgeRunner<'_>,
    ) -> Result<Result<JudgeVerdict, RunVerdict>, JudgeError> {
        let description = &self.choice.description;
        let input = case.map_or(&[][..], |case| &case.input);
        let first_judgement = match description.get_solver_connection() {
            SolverConnection::Batch => {
                solver.run_with_input(input).await?;
                if let Some(fault) = solver.get_fault_verdict() {
                    return Ok(Err(fault));
                }
                // The files are written after the solver exits, so that the answer is not on disk
                // while it runs.
                judge_runner.write_case_files(case)?;
                judge_runner.write_output_file(solver.get_stdout())?;
                None
            }
            SolverConnection::Interactive(role) => {
                judge_runner.write_case_files(case)?;
                let judgement =
                    match interactive::run_interaction(role, input, solver, judge_runner).await? {
                        interactive::InteractionOutcome::Final(verdict) => return Ok(verdict),
                        interactive::InteractionOutcome::NeedsCheck(judgement) => judgement,
                    };
                // An interactor with the `{output}` placeholder writes the checker's output file
                // itself.
                if !description.has_placeholder(role, Placeholder::Output) {
                    judge_runner.write_output_file(solver.get_stdout())?;
                }
                judgement
            }
        };
        let judgement = judge_runner.run_checker(solver.get_stdout()).await?;
        Ok(Ok(description
            .verdict_format
            .combine_judgements(first_judgement, judgement)))
    }

    fn convert_judge_error(&self, course: CourseId, judge_error: JudgeError) -> MatchError {
        let explanation = match (judge_error, self.get_case_file(course)) {
            (JudgeError::Host(error), _) => return error.into(),
            (JudgeError::MissingSetting(message), _) => {
                return self.create_setting_error(&message).into();
            }
            (JudgeError::Judge(judge_message), None) => judge_message,
            (JudgeError::Judge(judge_message), Some(file)) => {
                format!("{judge_message}\n  the case was {}", file.input.display())
            }
        };
        RefereeError::from_reported_failure(&self.choice.name, course.seed, explanation).into()
    }
}
