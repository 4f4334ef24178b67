//! Parses the verdict of a testlib checker or interactor.
//!
//! `quit` in testlib.h prints the outcome's name and a message on stderr, and exits with the
//! outcome's status. The parser needs both: the status of `_pc(n)` collides with all other
//! statuses, and stderr may also contain debug output and quotations of the solver's output.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU8, Ordering};

use itertools::Itertools;
use regex::Regex;

use super::verdict_parser::{VerdictParseError, parse_finite_number, summarize_last_lines};
use super::{JudgeOutput, JudgeVerdict, ScoreSettings};
use crate::diagnostics::ErrorPattern;
use crate::event::Objective;
use crate::model::Run;
use crate::rules::referee::message::MAX_MAGNITUDE;

const POINTS_STATUS: i32 = 7;
/// The status of `_pc(0)` in the default build and in a `TESTSYS` build.
const PARTIAL_BASE_STATUSES: [i32; 2] = [0, 50];
/// Without `max_score`, the argument of `_pc` is a percentage.
const FULL_PERCENTAGE: f64 = 100.0;
/// The only output of `quit` if the checker is given a report file. The status alone cannot
/// distinguish `_pc(0)` from `_ok`.
const REPORT_FILE_NOTICE: &str = "See file to check exit message";
const NOTE_LINE_COUNT: usize = 3;

static OUTCOME_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?<name>ok|wrong answer|wrong output format|unexpected eof|FAIL)(?-u:\b)|points (?<points>-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)|partially correct \((?<partial>[0-9]+(?:\.[0-9]+)?)\)";
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Clone, Copy, Debug, PartialEq)]
enum TestlibOutcome {
    Accepted,
    Rejected,
    JudgeFailure,
    Points(f64),
    Partial(f64),
}

/// An occurrence of an outcome's name on stderr.
#[derive(Clone, Copy)]
struct OutcomeCandidate<'a> {
    outcome: TestlibOutcome,
    /// The text from the outcome's name to the end of stderr.
    message: &'a str,
    starts_line: bool,
    /// The solver's output contains the same text, so the checker may be quoting the solver.
    may_be_quotation: bool,
}

impl TestlibOutcome {
    /// Maps an exit `status` of the default, `EJUDGE` or `CONTESTER` build to its outcome. Returns
    /// `None` for any other status, such as that of an outcome with a score.
    fn from_status(status: i32) -> Option<Self> {
        match status {
            0 | 0xAC => Some(Self::Accepted),
            1 | 2 | 4 | 5 | 8 | 0xAA | 0xAB => Some(Self::Rejected),
            3 | 6 | 0xA3 => Some(Self::JudgeFailure),
            _ => None,
        }
    }

    fn matches_status(self, status: i32) -> bool {
        match self {
            Self::Points(_) => status == POINTS_STATUS,
            Self::Partial(value) => PARTIAL_BASE_STATUSES
                .iter()
                .any(|&base| (f64::from(base) + value.trunc()) % 256.0 == f64::from(status)),
            _ => Self::from_status(status) == Some(self),
        }
    }

    /// Returns a key for which a lower value is worse for the solver.
    fn get_sort_key(self, objective: Objective) -> (u8, f64) {
        match self {
            Self::JudgeFailure => (0, 0.0),
            Self::Rejected => (1, 0.0),
            Self::Points(value) | Self::Partial(value) => (2, objective.to_sort_key(value)),
            Self::Accepted => (3, 0.0),
        }
    }
}

pub(super) fn parse_testlib_verdict(
    judge_output: &JudgeOutput,
    solver_bytes: &[u8],
    settings: &ScoreSettings,
) -> Result<JudgeVerdict, VerdictParseError> {
    let status = judge_output.exit_code.ok_or(VerdictParseError::Failed)?;
    let stderr = strip_color_codes(&judge_output.stderr);
    let stderr = stderr.trim();
    let solver_output = String::from_utf8_lossy(solver_bytes);
    let candidates = find_candidates(stderr, &solver_output);
    if let Some(candidate) = select_candidate(&candidates, status, settings.objective) {
        let note = candidate.message.lines().take(NOTE_LINE_COUNT).join("\n");
        return create_judgement(candidate.outcome, &note, settings);
    }
    if stderr.ends_with(REPORT_FILE_NOTICE) && !solver_output.contains(REPORT_FILE_NOTICE) {
        return Err(VerdictParseError::NeedsSetting(
            "writes its verdict to a report file; in its referee.toml, remove the arguments after {answer}".into(),
        ));
    }
    // A checker that does not use testlib.h may report only a status. Language runtimes also use
    // statuses 1 and 2 for a crash.
    let is_checker_error = |pattern: ErrorPattern| {
        pattern.matches_text(stderr) && !pattern.matches_text(&solver_output)
    };
    let has_crashed = !stderr.starts_with("wrong")
        && [ErrorPattern::StackTrace, ErrorPattern::InvalidScript]
            .into_iter()
            .any(is_checker_error);
    match TestlibOutcome::from_status(status) {
        Some(TestlibOutcome::Accepted) if stderr.is_empty() => {
            create_judgement(TestlibOutcome::Accepted, "", settings)
        }
        Some(TestlibOutcome::Accepted) => {
            let note = format!("ok: {}", summarize_last_lines(stderr));
            create_judgement(TestlibOutcome::Accepted, &note, settings)
        }
        Some(TestlibOutcome::Rejected) if !has_crashed => Ok(JudgeVerdict::from_rejection(stderr)),
        None if status == POINTS_STATUS => Err(VerdictParseError::NoPoints),
        _ => Err(VerdictParseError::Failed),
    }
}

fn strip_color_codes(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

fn find_candidates<'a>(stderr: &'a str, solver_output: &str) -> Vec<OutcomeCandidate<'a>> {
    let solver_outcomes = LazyCell::new(|| find_solver_outcomes(solver_output));
    let matches = OUTCOME_PATTERN.captures_iter(stderr).collect_vec();
    let candidates = matches.iter().filter_map(|captures| {
        let parse_group = |name| parse_finite_number(captures.name(name)?.as_str());
        let outcome = match captures.name("name").map(|name| name.as_str()) {
            Some("ok") => TestlibOutcome::Accepted,
            Some("FAIL") => TestlibOutcome::JudgeFailure,
            Some(_) => TestlibOutcome::Rejected,
            None => parse_group("points")
                .map(TestlibOutcome::Points)
                .or(parse_group("partial").map(TestlibOutcome::Partial))?,
        };
        let whole_match = captures.get_match();
        let start = whole_match.start();
        let starts_line = start == 0 || stderr[..start].ends_with('\n');
        // An outcome with a score may start mid-line, after debug output that lacks a final
        // newline. Other outcomes must start a line.
        if !starts_line && captures.name("name").is_some() {
            return None;
        }
        // A single `ok` is the common case, and needs no search of the solver's output.
        let is_sole_ok = outcome == TestlibOutcome::Accepted && matches.len() == 1;
        Some(OutcomeCandidate {
            outcome,
            message: &stderr[start..],
            starts_line,
            may_be_quotation: !is_sole_ok && has_prefix(&solver_outcomes, whole_match.as_str()),
        })
    });
    candidates.collect()
}

/// Returns the substrings of `solver_output` that would parse as an outcome if a checker quoted
/// them.
fn find_solver_outcomes(solver_output: &str) -> BTreeSet<String> {
    // A checker that reads tokens may quote them with other white space.
    let normalized_output = strip_color_codes(solver_output)
        .split_whitespace()
        .join(" ");
    let matches = OUTCOME_PATTERN.find_iter(&normalized_output);
    matches.map(|found| found.as_str().to_owned()).collect()
}

/// Returns whether any element of `texts` starts with `prefix`. A prefix match is needed because a
/// checker may truncate a number that it quotes.
fn has_prefix(texts: &BTreeSet<String>, prefix: &str) -> bool {
    let next_text = texts.range(prefix.to_owned()..).next();
    next_text.is_some_and(|text| text.starts_with(prefix))
}

/// Selects the candidate that is the checker's verdict. Returns `None` if only `status` determines
/// the verdict.
fn select_candidate<'a>(
    candidates: &[OutcomeCandidate<'a>],
    status: i32,
    objective: Objective,
) -> Option<OutcomeCandidate<'a>> {
    let is_from_checker =
        |candidate: &OutcomeCandidate| candidate.starts_line && !candidate.may_be_quotation;
    let matching = candidates.iter().copied();
    let mut matching = matching
        .filter(|candidate| candidate.outcome.matches_status(status))
        .collect_vec();
    let default_outcome = TestlibOutcome::from_status(status);
    if let Some(index) = matching.iter().rposition(is_from_checker) {
        // Debug output precedes the verdict, so the verdict is this line or a later one.
        matching.drain(..index);
        matching.retain(|candidate| candidate.starts_line);
    } else if let Some(outcome) = default_outcome
        && let Some(&first) = matching.first()
        && matching.iter().all(|candidate| candidate.may_be_quotation)
    {
        matching.push(OutcomeCandidate { outcome, ..first });
    }
    // Selects the worst of the ambiguous candidates, so that a solver cannot gain from being
    // quoted.
    let worst = matching.into_iter().min_by(|left, right| {
        let [left, right] =
            [left, right].map(|candidate| candidate.outcome.get_sort_key(objective));
        left.0.cmp(&right.0).then(left.1.total_cmp(&right.1))
    });
    // A testlib build may redefine the exit statuses. The verdict is then on the last line of
    // stderr.
    worst.or_else(|| {
        let last = *candidates
            .iter()
            .rfind(|candidate| is_from_checker(candidate))?;
        let is_credible = match last.outcome {
            TestlibOutcome::Accepted => false,
            TestlibOutcome::JudgeFailure => status != 0,
            _ => matches!(default_outcome, None | Some(TestlibOutcome::Accepted)),
        };
        (is_credible && !last.message.contains('\n')).then_some(last)
    })
}

fn create_judgement(
    outcome: TestlibOutcome,
    note: &str,
    settings: &ScoreSettings,
) -> Result<JudgeVerdict, VerdictParseError> {
    let is_maximized = settings.objective == Objective::Max;
    let (score, max_score) = match (outcome, settings.max_score) {
        (TestlibOutcome::JudgeFailure, _) => return Err(VerdictParseError::Failed),
        (TestlibOutcome::Rejected, _) => return Ok(JudgeVerdict::from_rejection(note)),
        (TestlibOutcome::Accepted, max_score) => (max_score.unwrap_or(1.0), None),
        (TestlibOutcome::Partial(value), _) if !is_maximized => {
            return Err(VerdictParseError::NeedsSetting(format!(
                "gave `partially correct ({value})`, which is not a cost; set the objective to max"
            )));
        }
        (TestlibOutcome::Partial(percentage), None) => (percentage / FULL_PERCENTAGE, Some(1.0)),
        (TestlibOutcome::Points(value) | TestlibOutcome::Partial(value), max_score) => {
            (value, max_score)
        }
    };
    if !(0.0..=MAX_MAGNITUDE).contains(&score) {
        return Err(VerdictParseError::BadScore(format!("{score:e}")));
    }
    match max_score {
        _ if score == 0.0 && is_maximized => Ok(JudgeVerdict::from_rejection(note)),
        Some(max_score) if score > max_score => Err(VerdictParseError::NeedsSetting(format!(
            "gave {:?}, which is above the maximum of {}; in its referee.toml, set `max_score` to the score of a fully correct output",
            summarize_last_lines(note),
            settings.max_score.unwrap_or(FULL_PERCENTAGE)
        ))),
        Some(max_score) if score < max_score => Ok(JudgeVerdict::Partial {
            score,
            note: summarize_last_lines(note),
        }),
        _ => Ok(JudgeVerdict::from_score(score, note)),
    }
}

/// Returns whether `note`, from a judgement or from a stored run's `detail`, reports `points N`.
pub(super) fn is_points_note(note: &str) -> bool {
    note.starts_with("points ")
}

/// Detects an event that mixes two score scales. Without `max_score`, `ok` scores 1 and `_pc` at
/// most 1, whereas `points N` can use any scale.
#[derive(Default)]
pub struct ScaleValidator {
    seen_scales: AtomicU8,
}

impl ScaleValidator {
    const UNIT_SCALE: u8 = 1;
    const POINTS_SCALE: u8 = 2;

    /// Records the scale of `run`, and fails if the event has used both scales. Must be called for
    /// every run, stored or new. The error is displayed after the tester's name.
    pub fn validate_run(&self, run: &Run, settings: &ScoreSettings) -> Result<(), &'static str> {
        let scale = match run.score.filter(|_| settings.max_score.is_none()) {
            Some(_) if !is_points_note(&run.run_verdict.detail) => Self::UNIT_SCALE,
            Some(score) if score > 1.0 || settings.objective == Objective::Min => {
                Self::POINTS_SCALE
            }
            _ => return Ok(()),
        };
        let seen_scales = self.seen_scales.fetch_or(scale, Ordering::Relaxed) | scale;
        match settings.objective {
            _ if seen_scales == scale => Ok(()),
            Objective::Max => Err(
                "gives `points N` above 1 to some outputs, and `ok` or `partially correct` to others. In its \
                 referee.toml, set `max_score` to the score of a fully correct output, such as `max_score = 100`",
            ),
            Objective::Min => Err(
                "gives `points N` to some outputs, and `ok`, which has no cost, to others. Make the checker give \
                 points to every valid output, or set the objective to max and declare `max_score`",
            ),
        }
    }
}
