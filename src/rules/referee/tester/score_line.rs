//! Parses the verdict of a judge that prints `Score = N`.

use itertools::Itertools;

use super::verdict_parser::{VerdictParseError, parse_finite_number};
use super::{CommandRole, JudgeOutput, JudgeVerdict, ScoreSettings};
use crate::event::Objective;
use crate::rules::referee::message::MAX_MAGNITUDE;

pub(super) fn parse_score_line_verdict(
    judge_output: &JudgeOutput,
    solver_bytes: &[u8],
    settings: &ScoreSettings,
) -> Result<JudgeVerdict, VerdictParseError> {
    // An interactive tester may echo the solver's lines to stdout, so its stderr is searched first.
    let streams = match judge_output.role {
        CommandRole::Drive | CommandRole::Interact => [&judge_output.stderr, &judge_output.stdout],
        CommandRole::Check | CommandRole::Generate => [&judge_output.stdout, &judge_output.stderr],
    };
    let scores = streams.map(|text| text.lines().rev().filter_map(parse_score_line));
    let scores = scores.into_iter().flatten().collect_vec();
    let solver_output = String::from_utf8_lossy(solver_bytes);
    let solver_score_counts = solver_output
        .split(['\n', '\r'])
        .filter_map(parse_score_line);
    let solver_score_counts = solver_score_counts.map(f64::to_bits).counts();
    let judge_score_counts = scores.iter().map(|score| score.to_bits()).counts();
    let is_from_judge = |score: &&f64| {
        judge_score_counts.get(&score.to_bits()) > solver_score_counts.get(&score.to_bits())
    };

    let is_failure = |score: &&f64| match &settings.failure_scores {
        _ if **score <= 0.0 && judge_output.exit_code != Some(0) => true,
        Some(failure_scores) => failure_scores.contains(score),
        // With `max`, 0 adds nothing to a total whether or not it denotes a failure.
        None => **score == 0.0 && settings.objective == Objective::Max,
    };
    if let Some(score) = scores.iter().find(is_failure) {
        let reason = streams
            .iter()
            .find_map(|text| extract_rejection_reason(text, solver_bytes));
        return Ok(JudgeVerdict::from_rejection(&match reason {
            Some(reason) => format!("{reason} (Score = {score})"),
            None => format!("the judge gave Score = {score}"),
        }));
    }
    let lowest_score = scores
        .iter()
        .filter(is_from_judge)
        .copied()
        .reduce(f64::min);
    if let Some(score) = lowest_score.filter(|&score| score <= 0.0)
        && settings.failure_scores.is_none()
    {
        return Err(VerdictParseError::NeedsSetting(format!(
            "gave Score = {score}, which may be a true score or denote an invalid output. Add to its referee.toml \
             `failure_score = {score}` if it denotes an invalid output; otherwise the score that does, or \
             `failure_score = \"none\"`"
        )));
    }
    match scores.iter().find(is_from_judge) {
        Some(_) if judge_output.exit_code != Some(0) => Err(VerdictParseError::Failed),
        Some(&score) if score.abs() > MAX_MAGNITUDE => {
            Err(VerdictParseError::BadScore(format!("{score:e}")))
        }
        // The addition turns -0 into 0.
        Some(&score) => Ok(JudgeVerdict::from_score(score + 0.0, "")),
        None if scores.is_empty() => Err(VerdictParseError::NoScore),
        None => Ok(JudgeVerdict::from_rejection(
            "it printed a line `Score = N` on stdout, which cannot be told from the judge's; print that on stderr",
        )),
    }
}

/// Parses `Score = 12`, or Topcoder's format `Seed = 1, Score = 1.2E7, RunTime = 208 ms`.
fn parse_score_line(line: &str) -> Option<f64> {
    let mut fields = line.trim().split(", ");
    let field = fields.find(|field| !field.starts_with("Seed = "))?;
    let value = field
        .strip_prefix("Score")?
        .trim_start()
        .strip_prefix('=')?;
    parse_finite_number(value.split_whitespace().next()?)
}

/// Returns the last two lines of `text` that are not a score, an indented stack frame or an echo of
/// `solver_bytes`.
fn extract_rejection_reason(text: &str, solver_bytes: &[u8]) -> Option<String> {
    let is_informative = |line: &&str| {
        let is_echo = memchr::memmem::find(solver_bytes, line.as_bytes()).is_some();
        !line.starts_with(char::is_whitespace) && parse_score_line(line).is_none() && !is_echo
    };
    let mut last_lines = text.lines().rev().take(50).filter(is_informative).take(2);
    let final_line = last_lines.next()?;
    Some(last_lines.chain([final_line]).join("; "))
}
