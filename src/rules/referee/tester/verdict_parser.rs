//! Parses a judge's exit status and output into a [`JudgeVerdict`].

use std::ops::RangeInclusive;

use itertools::Itertools;
use serde::Deserialize;

use super::kattis::parse_kattis_verdict;
use super::score_line::parse_score_line_verdict;
use super::testlib::{is_points_note, parse_testlib_verdict};
use super::{CaseScoring, CommandRole, KattisFeedback};
use crate::event::Objective;
use crate::model::{quote_text, take_prefix_bytes};

const MAX_NOTE_BYTES: usize = 1000;

/// The convention by which a judge reports its verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VerdictFormat {
    ScoreLine,
    Testlib,
    Kattis,
}

/// The exit code, the output streams and the feedback files of a judge process.
pub struct JudgeOutput {
    pub role: CommandRole,
    /// `None` if a signal terminated the process.
    pub exit_code: Option<i32>,
    /// The tail of stdout; empty if stdout was connected to the solver.
    pub stdout: String,
    pub stderr: String,
    pub feedback: KattisFeedback,
}

/// Settings that determine how a judge's reported scores are interpreted.
#[derive(Clone, Debug, Default)]
pub struct ScoreSettings {
    pub objective: Objective,
    /// The scores with which a `score-line` judge rejects an output; `None` if undeclared.
    pub failure_scores: Option<Vec<f64>>,
    /// The score of testlib's `ok`; `None` if undeclared.
    pub max_score: Option<f64>,
}

/// A judge's verdict on one solver output.
#[derive(Debug, PartialEq)]
pub enum JudgeVerdict {
    Accepted {
        score: f64,
        note: String,
    },
    /// The score is below a known maximum. The score counts, but the run is not a pass.
    Partial {
        score: f64,
        note: String,
    },
    Rejected {
        reason: String,
    },
}

/// The reason why a judge's output is not a valid verdict. The message is displayed after the
/// program's name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum VerdictParseError {
    #[error("printed no line `Score = N`")]
    NoScore,
    #[error("failed")]
    Failed,
    #[error("gave neither 42 nor 43 as its exit status")]
    InvalidKattisStatus,
    #[error("gave the score {}, which is out of range", quote_text(.0))]
    BadScore(String),
    #[error("exited with status 7, but printed no line `points N` on stderr")]
    NoPoints,
    #[error("wrote {} to {file_name}, which is not a number from {:?} to {:?}", quote_text(text), range.start(), range.end())]
    ScoreOutOfRange {
        file_name: &'static str,
        text: String,
        range: RangeInclusive<f64>,
    },
    #[error("accepted the output without writing the score file that the problem package requires")]
    MissingScoreFile,
    #[error("wrote {0}, which the package's `type` or `score_mode` does not permit for this case")]
    UnexpectedScoreFile(&'static str),
    /// The judge ran correctly, but `referee.toml` lacks the setting that is needed to interpret
    /// its verdict.
    #[error("{0}")]
    NeedsSetting(String),
    #[error("wrote both score.txt and score_multiplier.txt")]
    ConflictingScoreFiles,
    #[error("asked for another pass, and only problems of one pass can be judged")]
    MultiPassUnsupported,
}

impl VerdictFormat {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ScoreLine => "score-line",
            Self::Testlib => "testlib",
            Self::Kattis => "kattis",
        }
    }

    /// Parses `judge_output` in this format. `solver_output` is used to recognize text that the
    /// judge echoed from the solver.
    pub fn parse_verdict(
        self,
        judge_output: &JudgeOutput,
        solver_output: &[u8],
        settings: &ScoreSettings,
        case_scoring: &CaseScoring,
    ) -> Result<JudgeVerdict, VerdictParseError> {
        match self {
            Self::ScoreLine => parse_score_line_verdict(judge_output, solver_output, settings),
            Self::Testlib => parse_testlib_verdict(judge_output, solver_output, settings),
            Self::Kattis => parse_kattis_verdict(judge_output, case_scoring),
        }
    }

    /// Returns the `checker` judgement, unless it is testlib's `ok` and the `interactor` judgement
    /// has a score.
    pub fn combine_judgements(
        self,
        interactor: Option<JudgeVerdict>,
        checker: JudgeVerdict,
    ) -> JudgeVerdict {
        let is_ok =
            matches!(&checker, JudgeVerdict::Accepted { note, .. } if !is_points_note(note));
        let has_score = |judgement: &JudgeVerdict| match judgement {
            JudgeVerdict::Accepted { note, .. } => is_points_note(note),
            JudgeVerdict::Partial { .. } => true,
            JudgeVerdict::Rejected { .. } => false,
        };
        let interactor = interactor.filter(|_| self == Self::Testlib && is_ok);
        interactor.filter(has_score).unwrap_or(checker)
    }
}

impl JudgeVerdict {
    pub(super) fn from_score(score: f64, note: &str) -> Self {
        let note = summarize_last_lines(note);
        Self::Accepted { score, note }
    }

    pub fn from_rejection(reason: &str) -> Self {
        let reason = match summarize_last_lines(reason) {
            empty_summary if empty_summary.is_empty() => {
                "the judge rejected it, and gave no reason".into()
            }
            summary => summary,
        };
        Self::Rejected { reason }
    }
}

pub(super) fn parse_finite_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|&number: &f64| number.is_finite())
}

/// Joins the last three non-empty lines of `text`, where a judge usually states its reason, and
/// truncates the result to `MAX_NOTE_BYTES`.
pub(super) fn summarize_last_lines(text: &str) -> String {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let line = lines.tail(3).join("; ");
    take_prefix_bytes(&line, MAX_NOTE_BYTES).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_judge_output(
        role: CommandRole,
        status: i32,
        stdout: &str,
        stderr: &str,
    ) -> JudgeOutput {
        JudgeOutput {
            role,
            exit_code: Some(status),
            stdout: stdout.into(),
            stderr: stderr.into(),
            feedback: KattisFeedback::default(),
        }
    }

    /// Returns the parsed score, `Ok(None)` for a rejection, or the parse error.
    fn parse_score(
        format: VerdictFormat,
        judge_output: &JudgeOutput,
        solver_output: &str,
    ) -> Result<Option<f64>, VerdictParseError> {
        let settings = ScoreSettings {
            failure_scores: Some(vec![0.0, -1.0]),
            ..ScoreSettings::default()
        };
        let scoring = CaseScoring::default();
        Ok(
            match format.parse_verdict(
                judge_output,
                solver_output.as_bytes(),
                &settings,
                &scoring,
            )? {
                JudgeVerdict::Accepted { score, .. } | JudgeVerdict::Partial { score, .. } => {
                    Some(score)
                }
                JudgeVerdict::Rejected { .. } => None,
            },
        )
    }

    #[test]
    fn score_line_echoed_from_solver_is_not_accepted() {
        use VerdictParseError::*;
        let solver_score_line = "Score = 9\n";
        for (status, stdout, stderr, solver_output, expected) in [
            (0, "Score = 1293.0\n", "", "", Ok(Some(1293.0))),
            (0, "Score = 1.2345678E7", "", "", Ok(Some(12_345_678.0))),
            (
                0,
                "Seed = 2, Score = 5.0, RunTime = 8 ms",
                "",
                "",
                Ok(Some(5.0)),
            ),
            (0, "Score = -1.0\n", "", "", Ok(None)),
            (1, "", "bad\nScore = 0\n", "", Ok(None)),
            (
                0,
                solver_score_line,
                "Score = 4\n",
                solver_score_line,
                Ok(Some(4.0)),
            ),
            (
                0,
                solver_score_line,
                "Score = 0\n",
                solver_score_line,
                Ok(None),
            ),
            (
                0,
                "Score = 4\nScore = 9\n",
                "",
                solver_score_line,
                Ok(Some(4.0)),
            ),
            (
                0,
                "Score = 4\n",
                "Score = 9\n",
                solver_score_line,
                Ok(Some(4.0)),
            ),
            (
                0,
                solver_score_line,
                "Score = 9\n",
                solver_score_line,
                Ok(Some(9.0)),
            ),
            (0, solver_score_line, "", solver_score_line, Ok(None)),
            (0, solver_score_line, "", "# Score = 9\n", Ok(Some(9.0))),
            (
                0,
                "For input \"Score = 9\"\n",
                "",
                solver_score_line,
                Err(NoScore),
            ),
            (0, "Score = inf\n", "", "", Err(NoScore)),
            (
                0,
                "Score = 1.7E308\n",
                "",
                "",
                Err(BadScore("1.7e308".into())),
            ),
            (101, "Score = 5\n", "", "", Err(Failed)),
        ] {
            let judge_output = create_judge_output(CommandRole::Drive, status, stdout, stderr);
            let actual = parse_score(VerdictFormat::ScoreLine, &judge_output, solver_output);
            assert_eq!(actual, expected, "{stdout:?} {stderr:?}");
        }
    }

    #[test]
    fn testlib_verdict_depends_on_status_and_message() {
        let traceback = "Traceback (most recent call last):\nKeyError";
        for (status, stderr, expected) in [
            (0, "ok 3 numbers", Ok(Some(1.0))),
            (1, "wrong answer found: 'partially correct (9)'", Ok(None)),
            (2, "wrong output format Extra information", Ok(None)),
            (1, "", Ok(None)),
            (
                3,
                "FAIL the answer is wrong",
                Err(VerdictParseError::Failed),
            ),
            (1, traceback, Err(VerdictParseError::Failed)),
            (
                2,
                "python3: can't open file 'x'",
                Err(VerdictParseError::Failed),
            ),
            (
                1,
                "SyntaxError: invalid syntax",
                Err(VerdictParseError::Failed),
            ),
            (7, "points 2.5 near", Ok(Some(2.5))),
            (7, "points 0", Ok(None)),
            (7, "points x", Err(VerdictParseError::NoPoints)),
            (
                7,
                "points 1e308",
                Err(VerdictParseError::BadScore("1e308".into())),
            ),
            (3, "partially correct (3) so so", Ok(Some(0.03))),
            (0, "partially correct (0)", Ok(None)),
        ] {
            let judge_output = create_judge_output(CommandRole::Check, status, "", stderr);
            assert_eq!(
                parse_score(VerdictFormat::Testlib, &judge_output, ""),
                expected,
                "{stderr}"
            );
        }
    }

    #[test]
    fn kattis_accepts_only_exit_status_42() {
        use VerdictParseError::*;
        let no_files = [None; 5];
        let score_files = [Some("7.5\n"), None, None, None, None];
        for (status, files, expected) in [
            (42, no_files, Ok(Some(1.0))),
            (42, score_files, Ok(Some(7.5))),
            (42, [None, Some("0.25"), None, None, None], Ok(Some(0.25))),
            (43, score_files, Ok(None)),
            (0, no_files, Err(InvalidKattisStatus)),
            (
                42,
                [Some("1"), Some("1"), None, None, None],
                Err(ConflictingScoreFiles),
            ),
            (
                42,
                [None, None, None, None, Some("")],
                Err(MultiPassUnsupported),
            ),
        ] {
            let judge_output = JudgeOutput {
                feedback: KattisFeedback::from_files(files.map(|file| file.map(str::to_owned))),
                ..create_judge_output(CommandRole::Check, status, "", "")
            };
            assert_eq!(
                parse_score(VerdictFormat::Kattis, &judge_output, ""),
                expected
            );
        }
    }
}
