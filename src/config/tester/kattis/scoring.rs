//! Implements the scoring of Kattis format 2025-09, for the configurations in which it equals a sum
//! of the case scores.

use anyhow::{Result, bail, ensure};

use super::group::{ScoreMode, TestGroup};
use super::metadata::FormatVersion;
use crate::rules::MAX_MAGNITUDE;
use crate::rules::referee::tester::CaseScoring;

const DEFAULT_SECRET_MAX_SCORE: f64 = 100.0;

/// Returns the scoring of a sample case, which is judged but has zero weight.
pub fn get_sample_scoring() -> CaseScoring {
    CaseScoring {
        default_score: Some(0.0),
        score_weight: Some(0.0),
        multiplier_weight: Some(0.0),
        ..CaseScoring::default()
    }
}

/// Computes the scoring of a case. `subdirectories` are the directories between `secret_group` and
/// the case, outermost first.
pub fn compute_case_scoring(
    secret_group: &TestGroup,
    subdirectories: &[&TestGroup],
    version: FormatVersion,
) -> Result<CaseScoring> {
    // In the draft format, every directory is a group.
    let is_group =
        |group: &&TestGroup| group.config_path.is_some() || version == FormatVersion::Draft;
    if let Some(group) = subdirectories.iter().skip(1).copied().find(is_group) {
        bail!(
            "{}: a scored group within a group is not supported; move it directly under data/secret",
            group.get_location()
        );
    }
    let secret_max_score = parse_max_score(secret_group, Some(DEFAULT_SECRET_MAX_SCORE))?;
    let (group, max_score) = match subdirectories.first().copied().filter(is_group) {
        Some(group) => {
            validate_aggregation(secret_group, "sum", secret_group.child_count)?;
            validate_aggregation(group, "pass-fail", group.case_count)?;
            let max_score = parse_max_score(group, None)?;
            ensure!(
                max_score.is_some() || secret_max_score.is_none(),
                "{}: `max_score` must be set, because that of data/secret is bounded",
                group.get_location()
            );
            (group, max_score)
        }
        None => {
            validate_aggregation(secret_group, "sum", secret_group.case_count)?;
            (secret_group, secret_max_score)
        }
    };
    let case_max_score = max_score.map(|score| score / group.case_count.max(1) as f64);
    let mode = match (group.config.score_mode, case_max_score) {
        (None | Some(ScoreMode::Absolute), None) => Some(ScoreMode::Absolute),
        (Some(_), None) => bail!(
            "{}: `score_mode` must be `absolute`, because `max_score` is unbounded",
            group.get_location()
        ),
        (mode, Some(_)) => mode,
    };
    // Early revisions of 2025-09 have no `score_mode`, and permit either `score.txt` or
    // `score_multiplier.txt`. The revisions of the draft format disagree on whether `score.txt` is
    // a multiplier.
    let allows_mode = |expected_mode| mode.is_none_or(|mode| mode == expected_mode);
    let is_ambiguous = mode.is_none() && version == FormatVersion::Draft;
    Ok(CaseScoring {
        default_score: case_max_score.filter(|_| allows_mode(ScoreMode::None)),
        score_weight: (allows_mode(ScoreMode::Absolute) && !is_ambiguous).then_some(1.0),
        multiplier_weight: case_max_score.filter(|_| allows_mode(ScoreMode::Relative)),
        score_range: 0.0..=case_max_score.unwrap_or(MAX_MAGNITUDE),
    })
}

/// Fails unless the `score_aggregation` of `group` is equivalent to `sum`. If `child_count` is
/// below 2, `min` and `pass-fail` are equivalent too.
fn validate_aggregation(
    group: &TestGroup,
    default_aggregation: &str,
    child_count: usize,
) -> Result<()> {
    let declared_aggregation = group.config.score_aggregation.as_deref();
    let aggregation = declared_aggregation.unwrap_or(default_aggregation);
    ensure!(
        aggregation == "sum" || (child_count < 2 && ["min", "pass-fail"].contains(&aggregation)),
        "{}: `score_aggregation: {aggregation}`{} is not supported, because each case is scored by itself; \
         set `score_aggregation: sum`",
        group.get_location(),
        if declared_aggregation.is_none() {
            ", the default for a group,"
        } else {
            ""
        }
    );
    Ok(())
}

/// Returns the `max_score` of `group`, `default_score` if the key is absent, or `None` if it is
/// `unbounded`.
fn parse_max_score(group: &TestGroup, default_score: Option<f64>) -> Result<Option<f64>> {
    match group.config.max_score.as_deref() {
        None => Ok(default_score),
        Some("unbounded") => Ok(None),
        Some(text) => match text.parse::<u64>() {
            Ok(score) => Ok(Some(score as f64)),
            Err(_) => bail!(
                "{}: `max_score` must be a non-negative integer or `unbounded`",
                group.get_location()
            ),
        },
    }
}
