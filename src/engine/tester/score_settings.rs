//! Resolves a tester's objective and failure scores after the tester is built.

use std::fmt::Display;
use std::io;

use super::TesterChoice;
use crate::build::{TesterOrigin, TesterPrograms};
use crate::event::Objective;
use crate::rules::referee::tester::{ScoreSettings, VerdictFormat};

pub fn resolve_score_settings(
    choice: &TesterChoice,
    programs: &TesterPrograms,
) -> io::Result<ScoreSettings> {
    let (description, source) = (&choice.description, choice.source.display());
    let reported_settings = match choice.origin {
        TesterOrigin::Jar(_) => {
            parse_topcoder_settings(&programs.read_built_file(TesterOrigin::JAR_SETTINGS_FILE)?)
        }
        _ => None,
    };
    let reported_objective = reported_settings.map(|(objective, _)| objective);
    let objective = require_objective(
        &source,
        choice.objective.or(reported_objective),
        description.verdict_format,
    )?;
    reject_other_objective(source, reported_objective, Some(objective))?;
    let failure_scores = reported_settings.map(|(_, error_score)| vec![error_score]);
    Ok(ScoreSettings {
        objective,
        failure_scores: failure_scores.or_else(|| description.failure_scores.clone()),
        max_score: description.max_score,
    })
}

/// Returns `objective`, or else the default that `verdict_format` implies. Fails if there is no
/// default.
pub fn require_objective(
    source: impl Display,
    objective: Option<Objective>,
    verdict_format: VerdictFormat,
) -> io::Result<Objective> {
    // Testlib and Kattis checkers report points, so a higher score is better.
    let default_objective = (verdict_format != VerdictFormat::ScoreLine).then_some(Objective::Max);
    objective.or(default_objective).ok_or_else(|| {
        io::Error::other(format!(
            "{source} does not say whether the highest or the lowest score wins; see the problem's \
             statement, and pass --objective max or --objective min (`objective` in a config)"
        ))
    })
}

/// Fails if the objective that `source` declares differs from `requested`.
pub fn reject_other_objective(
    source: impl Display,
    declared: Option<Objective>,
    requested: Option<Objective>,
) -> io::Result<()> {
    match declared.zip(requested) {
        Some((declared, requested)) if declared != requested => Err(io::Error::other(format!(
            "{source} has the objective {}, not {}; leave out --objective (`objective` in a config or a referee.toml)",
            declared.as_str(),
            requested.as_str()
        ))),
        _ => Ok(()),
    }
}

/// Parses the output of `TopcoderProbe.java`, such as `min -1`. Skips any JVM warnings that precede
/// it.
fn parse_topcoder_settings(text: &str) -> Option<(Objective, f64)> {
    text.lines().find_map(|line| {
        let (objective, error_score) = match line.split_once(' ')? {
            ("min", error_score) => (Objective::Min, error_score),
            ("max", error_score) => (Objective::Max, error_score),
            _ => return None,
        };
        Some((objective, error_score.parse().ok()?))
    })
}
