//! Parses the verdict of a Kattis output validator.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::verdict_parser::{VerdictParseError, parse_finite_number};
use super::{JudgeOutput, JudgeVerdict};
use crate::rules::referee::message::MAX_MAGNITUDE;

/// Names of the feedback files, in the order that [`KattisFeedback::from_files`] expects.
pub const FEEDBACK_FILES: [&str; 5] = [
    "score.txt",
    "score_multiplier.txt",
    "teammessage.txt",
    "judgemessage.txt",
    "nextpass.in",
];

/// The contents of the feedback files that a Kattis validator wrote.
#[derive(Default)]
pub struct KattisFeedback {
    score: Option<String>,
    multiplier: Option<String>,
    message: String,
    requests_another_pass: bool,
}

/// The settings that a problem package specifies for one case.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CaseSettings {
    pub validator_arguments: Vec<String>,
    pub scoring: CaseScoring,
}

/// Maps the feedback files of an accepted run to its score.
#[derive(Clone, Debug, PartialEq)]
pub struct CaseScoring {
    /// The score if there is no score file; `None` if one is required.
    pub default_score: Option<f64>,
    /// The factor for the number in `score.txt`; `None` if that file is not permitted.
    pub score_weight: Option<f64>,
    /// The factor for the number in `score_multiplier.txt`; `None` if that file is not permitted.
    pub multiplier_weight: Option<f64>,
    /// The valid range of the number in `score.txt`.
    pub score_range: RangeInclusive<f64>,
}

/// The scoring for a validator that is used without a problem package.
impl Default for CaseScoring {
    fn default() -> Self {
        Self {
            default_score: Some(1.0),
            score_weight: Some(1.0),
            multiplier_weight: Some(1.0),
            score_range: 0.0..=MAX_MAGNITUDE,
        }
    }
}

impl KattisFeedback {
    pub fn from_files(files: [Option<String>; FEEDBACK_FILES.len()]) -> Self {
        let [score, multiplier, team_message, judge_message, next_pass] = files;
        let mut messages = [team_message, judge_message].into_iter().flatten();
        Self {
            score,
            multiplier,
            message: messages.join("\n"),
            requests_another_pass: next_pass.is_some(),
        }
    }
}

pub(super) fn parse_kattis_verdict(
    judge_output: &JudgeOutput,
    scoring: &CaseScoring,
) -> Result<JudgeVerdict, VerdictParseError> {
    let feedback = &judge_output.feedback;
    let message = match feedback.message.trim() {
        "" => &judge_output.stderr,
        message => message,
    };
    let [score_file, multiplier_file, ..] = FEEDBACK_FILES;
    let score = match (
        judge_output.exit_code,
        &feedback.score,
        &feedback.multiplier,
    ) {
        (Some(43), ..) => return Ok(JudgeVerdict::from_rejection(message)),
        (Some(42), ..) if feedback.requests_another_pass => {
            Err(VerdictParseError::MultiPassUnsupported)
        }
        (Some(42), None, None) => scoring
            .default_score
            .ok_or(VerdictParseError::MissingScoreFile),
        (Some(42), Some(_), Some(_)) => Err(VerdictParseError::ConflictingScoreFiles),
        (Some(42), Some(text), None) => {
            parse_score_file(score_file, text, scoring.score_weight, &scoring.score_range)
        }
        (Some(42), None, Some(text)) => parse_score_file(
            multiplier_file,
            text,
            scoring.multiplier_weight,
            &(0.0..=1.0),
        ),
        _ => Err(VerdictParseError::InvalidKattisStatus),
    };
    // The addition turns -0 into 0.
    Ok(JudgeVerdict::from_score(score? + 0.0, ""))
}

fn parse_score_file(
    file_name: &'static str,
    text: &str,
    weight: Option<f64>,
    range: &RangeInclusive<f64>,
) -> Result<f64, VerdictParseError> {
    let weight = weight.ok_or(VerdictParseError::UnexpectedScoreFile(file_name))?;
    let score = parse_finite_number(text.trim()).filter(|score| range.contains(score));
    let score = score.ok_or_else(|| VerdictParseError::ScoreOutOfRange {
        file_name,
        text: text.to_owned(),
        range: range.clone(),
    })?;
    Ok(score * weight)
}
