//! Implements the default grader of the legacy Kattis format, for the configurations in which it
//! equals a weighted sum of the case scores.

use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;

use super::group::{OnReject, TestGroup, find_inherited};
use crate::rules::MAX_MAGNITUDE;
use crate::rules::referee::tester::CaseScoring;

const IGNORE_SAMPLE: &str = "ignore_sample";
const SCORE_MODES: [&str; 4] = ["sum", "avg", "min", "max"];
const VERDICT_MODES: [&str; 4] = ["worst_error", "first_error", "no_errors", "always_accept"];
const ACCEPT_IF_ANY: &str = "accept_if_any_accepted";

/// The inherited `grader_flags` of a group.
pub struct Grader<'a> {
    flags: Vec<&'a str>,
    /// The group whose configuration sets `flags`.
    source: &'a TestGroup,
}

impl<'a> Grader<'a> {
    /// Returns the grader of the last of `groups`, which are ordered from outermost to innermost.
    pub fn from_groups(groups: &[&'a TestGroup]) -> Result<Self> {
        let inherited = find_inherited(groups, |config| config.grader_flags.as_deref());
        let (flags, source) = inherited.unwrap_or(("", groups[groups.len() - 1]));
        let flags = flags.split_whitespace().collect_vec();
        let known_flags = [
            &SCORE_MODES[..],
            &VERDICT_MODES,
            &[IGNORE_SAMPLE, ACCEPT_IF_ANY],
        ]
        .concat();
        if let Some(flag) = flags.iter().find(|flag| !known_flags.contains(flag)) {
            bail!(
                "{}: `grader_flags: {flag}` is not supported; the flags are {}",
                source.get_location(),
                known_flags.join(", ")
            );
        }
        Ok(Self { flags, source })
    }

    /// Returns the last of `modes` that occurs in `flags`, or `modes[0]` by default.
    fn get_mode(&self, modes: [&'a str; 4]) -> &'a str {
        let mode = self.flags.iter().rfind(|flag| modes.contains(flag));
        mode.copied().unwrap_or(modes[0])
    }

    pub fn is_sample_ignored(&self) -> bool {
        self.flags.contains(&IGNORE_SAMPLE)
    }

    /// Returns whether the group can be accepted although one of its children is rejected.
    pub fn is_rejection_tolerated(&self) -> bool {
        self.flags.contains(&ACCEPT_IF_ANY) || self.get_mode(VERDICT_MODES) == "always_accept"
    }
}

/// Returns the group that configures the outermost grader in `groups` that tolerates a rejected
/// child.
pub fn find_tolerant_group<'a>(groups: &[&'a TestGroup]) -> Result<Option<&'a TestGroup>> {
    for depth in 1..=groups.len() {
        let grader = Grader::from_groups(&groups[..depth])?;
        if grader.is_rejection_tolerated() {
            return Ok(Some(grader.source));
        }
    }
    Ok(None)
}

/// Computes the scoring of a case from its enclosing `groups`, outermost first.
/// `has_partial_credit` is true if any group of the package tolerates a rejection.
pub fn compute_case_scoring(
    groups: &[&TestGroup],
    data_directory: &Path,
    has_partial_credit: bool,
) -> Result<CaseScoring> {
    let mut weight = 1.0;
    let mut scoring = CaseScoring {
        score_range: -MAX_MAGNITUDE..=MAX_MAGNITUDE,
        ..CaseScoring::default()
    };
    for (index, group) in groups.iter().enumerate() {
        let enclosing_groups = &groups[..=index];
        let grader = Grader::from_groups(enclosing_groups)?;
        let is_sample_ignored = group.directory == data_directory
            && grader.is_sample_ignored()
            && data_directory.join("sample").is_dir();
        let child_count = group.child_count - usize::from(is_sample_ignored);
        if child_count < 2 {
            continue;
        }
        match grader.get_mode(SCORE_MODES) {
            "sum" => {}
            "avg" => weight /= child_count as f64,
            mode => bail!(
                "{}: `grader_flags: {mode}` is not supported, because each case is scored by itself; use `sum` or `avg`",
                grader.source.get_location()
            ),
        }
        let on_reject = find_inherited(enclosing_groups, |config| config.on_reject);
        let continues_on_reject = matches!(on_reject, Some((OnReject::Continue, _)));
        ensure!(
            !has_partial_credit || (continues_on_reject && grader.is_rejection_tolerated()),
            "{}: a group in which one rejected case voids others is not supported beside `always_accept` or \
             `{ACCEPT_IF_ANY}`; give it `on_reject: continue` and `grader_flags: always_accept` to score each case by itself",
            group.get_location()
        );
    }
    if let Some((score, group)) = find_inherited(groups, |config| config.reject_score) {
        ensure!(
            score == 0.0 || !has_partial_credit,
            "{}: `reject_score: {score}` is not supported; a rejected case scores 0",
            group.get_location()
        );
    }
    if let Some((range, group)) = find_inherited(groups, |config| config.range.as_deref()) {
        let [lower, upper] = parse_range(range).ok_or_else(|| {
            anyhow!(
                "{}: `range` must be two numbers, such as `0 100`",
                group.get_location()
            )
        })?;
        // `range` bounds the group's score, so it bounds a case's score only if the group sums
        // non-negative scores.
        if lower >= 0.0 && Grader::from_groups(groups)?.get_mode(SCORE_MODES) == "sum" {
            scoring.score_range = 0.0..=upper.min(MAX_MAGNITUDE);
        }
    }
    let mut accept_score = 1.0;
    if let Some((score, group)) = find_inherited(groups, |config| config.accept_score) {
        ensure!(
            score.abs() <= MAX_MAGNITUDE,
            "{}: `accept_score` must be a finite number",
            group.get_location()
        );
        accept_score = score;
    }
    Ok(CaseScoring {
        default_score: Some(accept_score * weight),
        score_weight: Some(weight),
        multiplier_weight: Some(accept_score * weight),
        ..scoring
    })
}

fn parse_range(text: &str) -> Option<[f64; 2]> {
    let [lower, upper] = text.split_whitespace().collect_array()?;
    Some([lower.parse().ok()?, upper.parse().ok()?]).filter(|[lower, upper]| lower <= upper)
}
