//! The tuning-specific settings of an event. A tuning's `Event::participants` are the tuned bot in
//! four roles, followed by any opponents.

use std::fmt;
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Event;
use crate::model::Lineup;
use crate::stats::tune::{ParameterRange, TrialOpponent, TuningTrial};

pub const MAX_PARAMETERS: usize = 32;
const MIN_VALIDATION_COURSES: u64 = 100;

/// The parameters, search budget and validation courses of a tuning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// The tuned bot's name.
    pub bot: String,
    pub parameters: Vec<TunedParameter>,
    /// Number of search trials. The trials play the first `budget` courses of the event.
    pub budget: u64,
    /// Index range in `Event::courses` of the validation test.
    #[serde(rename = "test")]
    pub validation_range: Range<u64>,
    /// Number of course files that are reserved for the validation test.
    #[serde(rename = "files_kept_back")]
    pub holdout_file_count: usize,
}

/// The name and the range of one tuned parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TunedParameter {
    pub name: String,
    #[serde(flatten)]
    pub range: ParameterRange,
}

/// The optimizer's estimate at the start of one round, and the trials of that round. Rounds are
/// stored, so that reading a tuning does not rerun the optimizer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TuningRound {
    /// The value of `Tuning::budget` when the round was planned.
    pub budget: u64,
    /// Total number of trials in all earlier rounds.
    #[serde(rename = "after")]
    pub prior_trial_count: u64,
    #[serde(rename = "best")]
    pub best_values: Vec<f64>,
    /// One effect curve per parameter. Empty in the first round.
    pub effects: Vec<Vec<ParameterEffect>>,
    /// Empty if the budget is exhausted, in which case `best_values` is the final result.
    pub trials: Vec<TuningTrial>,
}

/// The estimated Elo difference between `parameter_value` and the parameter's best value, with its
/// 95% interval.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ParameterEffect {
    #[serde(rename = "at")]
    pub parameter_value: f64,
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Tuning {
    /// Index in `Event::participants` of the first of the four roles. The validation test plays
    /// `TUNED_INDEX` and `BASELINE_INDEX`; the search plays `CANDIDATE_INDEX` and `OPPONENT_INDEX`.
    pub const TUNED_INDEX: usize = 0;
    pub const BASELINE_INDEX: usize = 1;
    pub const CANDIDATE_INDEX: usize = 2;
    pub const OPPONENT_INDEX: usize = 3;
    /// Participant names of the four roles, in index order.
    pub const ROLE_NAMES: [&str; 4] = ["found", "start", "tried", "rival"];
    /// Minimum number of course files at which some files are reserved for the validation test.
    pub const MIN_FILES_FOR_HOLDOUT: usize = 40;

    /// Returns the course index range of the validation test. The range starts after both the
    /// `budget` search courses and the first `reserved_course_count` courses.
    pub fn compute_validation_range(budget: u64, reserved_course_count: u64) -> Range<u64> {
        let start_index = budget.max(reserved_course_count);
        start_index..start_index + (budget / 4).max(MIN_VALIDATION_COURSES)
    }

    pub fn get_start_values(&self) -> Vec<f64> {
        let parameters = self.parameters.iter();
        parameters.map(|parameter| parameter.range.start).collect()
    }

    /// Returns each parameter's name and value, formatted as the bot receives them. Rust formats a
    /// float without an exponent, and an integral float without a decimal point.
    pub fn format_value_pairs(&self, values: &[f64]) -> Vec<(String, String)> {
        let pairs = self.parameters.iter().zip(values);
        pairs
            .map(|(parameter, value)| (parameter.name.clone(), value.to_string()))
            .collect()
    }

    /// Formats `values` as `A=1 B=0.5`.
    pub fn format_values(&self, values: &[f64]) -> String {
        let pairs = self.format_value_pairs(values).into_iter();
        pairs
            .map(|(name, value)| format!("{name}={value}"))
            .join(" ")
    }

    /// Returns `text` with each `{NAME}` placeholder replaced by that parameter's element of
    /// `values`.
    pub fn substitute_values(&self, text: &str, values: &[f64]) -> String {
        let mut text = text.to_owned();
        for (name, value) in self.format_value_pairs(values) {
            text = text.replace(&format!("{{{name}}}"), &value);
        }
        text
    }

    /// Returns whether the validation courses are disjoint from the search courses.
    pub fn has_independent_validation(&self, event: &Event) -> bool {
        self.holdout_file_count > 0 || !event.courses.has_file_sources()
    }

    /// Returns the best parameter values, or `None` if the search has not exhausted its budget.
    pub fn get_final_values<'a>(&self, rounds: &'a [TuningRound]) -> Option<&'a [f64]> {
        let last_round = rounds
            .last()
            .filter(|last_round| last_round.prior_trial_count == self.budget)?;
        Some(&last_round.best_values)
    }

    /// Returns the parameter values of participant `bot_index` on course `course_index`, or `None`
    /// if that participant is an external opponent.
    pub fn get_bot_values(
        &self,
        rounds: &[TuningRound],
        bot_index: usize,
        course_index: u64,
    ) -> Option<Vec<f64>> {
        match bot_index {
            Self::TUNED_INDEX => self.get_final_values(rounds).map(<[f64]>::to_vec),
            Self::BASELINE_INDEX => Some(self.get_start_values()),
            Self::CANDIDATE_INDEX => Some(
                TuningRound::find_trial(rounds, course_index)?
                    .values
                    .clone(),
            ),
            Self::OPPONENT_INDEX => {
                match &TuningRound::find_trial(rounds, course_index)?.opponent {
                    TrialOpponent::Values(values) => Some(values.clone()),
                    TrialOpponent::Opponent(_) => None,
                }
            }
            _ => None,
        }
    }

    /// Returns whether this tuning schedules `lineup` on course `course_index`. Returns `false` for
    /// a match of an event with a different budget: a later search reuses the courses of an earlier
    /// validation test.
    pub fn is_match_scheduled(&self, course_index: u64, lineup: Lineup) -> bool {
        let has_any_role = |role_indices: [usize; 2]| {
            lineup
                .iter_bot_indices()
                .any(|bot_index| role_indices.contains(&bot_index))
        };
        if self.validation_range.contains(&course_index) {
            !has_any_role([Self::CANDIDATE_INDEX, Self::OPPONENT_INDEX])
        } else {
            course_index < self.budget && !has_any_role([Self::TUNED_INDEX, Self::BASELINE_INDEX])
        }
    }

    pub(super) fn is_valid_for(&self, event: &Event) -> bool {
        let has_range = |parameter: &TunedParameter| parameter.range.low < parameter.range.high;
        event.participants.len() >= Self::ROLE_NAMES.len()
            && (1..=MAX_PARAMETERS).contains(&self.parameters.len())
            && self.parameters.iter().all(has_range)
            && (1..=self.validation_range.start).contains(&self.budget)
            && self.validation_range.start < self.validation_range.end
            && self.validation_range.end == event.courses.count
    }
}

impl fmt::Display for TunedParameter {
    /// Formats the parameter in the syntax of `--param`.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ParameterRange {
            low,
            high,
            start,
            is_integer,
        } = self.range;
        let decimal_suffix = if is_integer || low.fract() != 0.0 {
            ""
        } else {
            ".0"
        };
        write!(
            formatter,
            "{}={low}{decimal_suffix}:{high}:{start}",
            self.name
        )
    }
}

impl TuningRound {
    /// Returns the index range in `Event::courses` of this round's trials.
    pub fn get_course_range(&self) -> Range<u64> {
        self.prior_trial_count..self.prior_trial_count + self.trials.len() as u64
    }

    pub fn find_trial(rounds: &[Self], course_index: u64) -> Option<&TuningTrial> {
        let round = rounds
            .iter()
            .find(|round| round.get_course_range().contains(&course_index))?;
        Some(&round.trials[(course_index - round.prior_trial_count) as usize])
    }

    pub fn is_valid_for(&self, event: &Event) -> bool {
        let Some(tuning) = &event.tuning else {
            return false;
        };
        let parameter_count = tuning.parameters.len();
        let is_trial_valid = |trial: &TuningTrial| match &trial.opponent {
            TrialOpponent::Values(values) => values.len() == parameter_count,
            TrialOpponent::Opponent(opponent_index) => {
                *opponent_index < event.get_opponent_range().len()
            }
        };
        self.best_values.len() == parameter_count
            && [0, parameter_count].contains(&self.effects.len())
            && self
                .prior_trial_count
                .saturating_add(self.trials.len() as u64)
                <= tuning.budget
            && self
                .trials
                .iter()
                .all(|trial| trial.values.len() == parameter_count)
            && self.trials.iter().all(is_trial_valid)
    }
}
