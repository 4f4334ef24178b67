//! Checks a tester against stub bots, or checks a user's solver under a tester.

use itertools::Itertools;

use super::cause::LikelyCause;
use super::diagnosis::collect_output;
use super::referee::STUB_BOTS;
use super::signal::FatalSignal;
use super::{CheckStep, SEEDS, StepCallback, create_repeatability_step};
use crate::analysis::ReplayedRun;
use crate::build::Bot;
use crate::engine::{MatchError, PlayedMatch, PreparedGame, Tester, TesterChoice, Worker};
use crate::model::{CourseId, Fault, LogStream, format_count};
use crate::rules::referee::tester::{CommandRole, JudgeVerdict, SolverConnection};

/// Reports the steps that need no solver: the tester's description, its warnings, and its verdict
/// on the first case's reference answer.
async fn check_tester_setup(
    worker: &mut Worker,
    tester: &Tester,
    on_step: StepCallback<'_>,
) -> Result<(), MatchError> {
    let choice = &*tester.choice;
    on_step(CheckStep::Passed(describe_tester(tester)));
    for warning in &choice.warnings {
        on_step(CheckStep::Note(warning.clone()));
    }
    let (first_course, case_name) = list_sample_courses(choice).swap_remove(0);
    match tester.judge_reference_answer(worker, first_course).await? {
        Some(JudgeVerdict::Accepted { .. }) => on_step(CheckStep::Passed(format!(
            "it accepts the answer to {case_name}"
        ))),
        Some(JudgeVerdict::Rejected { reason }) => on_step(CheckStep::Note(format!(
            "it rejects the answer to {case_name} ({reason}); if that file is a correct output, the checker or its command is wrong"
        ))),
        Some(JudgeVerdict::Partial { note, .. }) => on_step(CheckStep::Note(format!(
            "it gives the answer to {case_name} only a partial score ({note})"
        ))),
        None => {}
    }
    Ok(())
}

fn describe_tester(tester: &Tester) -> String {
    let choice = &*tester.choice;
    let description = &choice.description;
    let cases = match choice.cases.len() {
        0 => "a case for each seed".into(),
        file_count => format_count(file_count, "case file"),
    };
    let connection = match description.get_solver_connection() {
        SolverConnection::Batch => "checks the output afterwards",
        SolverConnection::Interactive(CommandRole::Drive) => "starts the solver through a relay",
        SolverConnection::Interactive(_) => "talks with the solver",
    };
    format!(
        "the tester builds: it has {cases}, and {connection} (result {}, objective {})",
        description.verdict_format.as_str(),
        tester.score_settings.objective.as_str()
    )
}

/// Returns the ID and the display name of the first cases, at most one for each of `SEEDS`.
fn list_sample_courses(choice: &TesterChoice) -> Vec<(CourseId, String)> {
    let cases = &choice.cases;
    let courses = SEEDS.enumerate().filter_map(|(case_index, seed)| {
        let (source_index, name) = match cases.get(case_index) {
            Some(case_name) => (case_index, case_name.input.display().to_string()),
            None if cases.is_empty() => (0, format!("seed {seed}")),
            None => return None,
        };
        Some((CourseId { seed, source_index }, name))
    });
    courses.collect_vec()
}

async fn play_case(
    worker: &mut Worker,
    game: &PreparedGame,
    bot: &Bot,
    course_id: CourseId,
) -> Result<PlayedMatch, MatchError> {
    let course = game.rules.generate_course(course_id);
    game.play_match(worker, &*course, course_id.seed, &[bot], 1..2)
        .await
}

pub async fn check_tester(
    worker: &mut Worker,
    game: &PreparedGame,
    tester: &Tester,
    bots: &[&Bot],
    on_step: StepCallback<'_>,
) -> Result<(), MatchError> {
    check_tester_setup(worker, tester, on_step).await?;
    let (course_id, _) = list_sample_courses(&tester.choice).swap_remove(0);
    let mut identities = Vec::new();
    for (bot, (_, behavior)) in bots.iter().zip(STUB_BOTS) {
        let played_match = play_case(worker, game, bot, course_id).await?;
        let run = &played_match.runs[0];
        let (verdict, detail) = (&run.run_verdict.verdict, &run.run_verdict.detail);
        on_step(match run.score {
            Some(score) => CheckStep::Note(format!("it gives {score} to a solver that {behavior}")),
            None => CheckStep::Passed(format!(
                "it fails a solver that {behavior} ({verdict}: {detail})"
            )),
        });
        identities.push(played_match.course.identity);
    }
    if !identities.iter().all_equal() {
        on_step(create_nondeterministic_generator_step());
    }
    Ok(())
}

pub async fn check_solver(
    worker: &mut Worker,
    game: &PreparedGame,
    tester: &Tester,
    bot: &Bot,
    name: &str,
    on_step: StepCallback<'_>,
) -> Result<(), MatchError> {
    check_tester_setup(worker, tester, on_step).await?;
    let mut first_match = None;
    for (course_id, case_name) in list_sample_courses(&tester.choice) {
        let played_match = play_case(worker, game, bot, course_id).await?;
        let run = &played_match.runs[0];
        let Some(score) = run.score else {
            on_step(create_failure_step(&case_name, bot, name, played_match));
            return Ok(());
        };
        let verdict = &run.run_verdict.verdict;
        let charged_ms = run.usage.charged_time.as_millis();
        on_step(CheckStep::Passed(format!(
            "{case_name}: {verdict} {score} in {charged_ms} ms"
        )));
        first_match.get_or_insert((course_id, played_match));
    }
    if let Some((course_id, first_match)) = first_match {
        worker.reset_supervisors();
        let repeated_match = play_case(worker, game, bot, course_id).await?;
        on_step(
            if repeated_match.course.identity == first_match.course.identity {
                create_repeatability_step(repeated_match.identity == first_match.identity)
            } else {
                create_nondeterministic_generator_step()
            },
        );
    }
    Ok(())
}

fn create_failure_step(
    case_name: &str,
    bot: &Bot,
    name: &str,
    mut played_match: PlayedMatch,
) -> CheckStep {
    let (run, transcript) = (
        played_match.runs.remove(0),
        played_match.transcripts.remove(0),
    );
    let run_verdict = &run.run_verdict;
    let summary = format!(
        "{case_name}: {}: {}",
        run_verdict.verdict, run_verdict.detail
    );
    let (replayed, _) =
        ReplayedRun::from_tester_run(name, run, transcript, played_match.case.as_deref());
    let cause = match replayed.run.run_verdict.fault() {
        Some(Fault::Timeout(timeout)) if timeout.is_cpu_bound() => Some(
            "it computed until its time ran out; if the contest allows more, raise --time-limit"
                .into(),
        ),
        Some(Fault::Timeout(_)) => Some(LikelyCause::IdlePerMove.to_string()),
        Some(fault) => {
            FatalSignal::from_fault(fault, &collect_output(&replayed, LogStream::Stderr), bot)
                .map(|signal| signal.to_string())
        }
        None => None,
    };
    CheckStep::from_failed_run(summary, replayed, cause)
}

fn create_nondeterministic_generator_step() -> CheckStep {
    let cause =
        "the generator must derive all randomness from {seed}, or solvers cannot be compared";
    CheckStep::from_error_message(
        "the same seed produced a different case",
        Some(cause.into()),
    )
}
