//! The tuning-specific parts of the engine: parameter substitution for each match, and the
//! selection of validation courses.

use anyhow::{Result, ensure};
use itertools::Itertools;

use crate::bot::{BotSpec, Parameters};
use crate::build::{Bot, UnplayableReason};
use crate::event::{Event, Tuning};
use crate::model::{CourseId, format_thousands};

/// Every fourth course file is reserved for the validation test, if there are enough files.
const HOLDOUT_INTERVAL: usize = 4;

/// The tuning-specific part of a plan.
pub struct TuningPlan {
    pub tuning: Tuning,
    /// The bot's arguments and environment variables, with a `{NAME}` placeholder for each tuned
    /// value.
    pub template: Parameters,
    pub is_budget_explicit: bool,
}

/// The tuned bot or an opponent is unplayable, so the tuning cannot produce a result.
#[derive(Debug, thiserror::Error)]
#[error("{name} cannot be played: {problem}")]
pub struct UnplayableBotError {
    name: String,
    problem: String,
}

impl TuningPlan {
    pub(super) fn build_parameters(&self, values: &[f64]) -> Parameters {
        let mut parameters = self.template.clone();
        let variables = parameters.variables.values_mut();
        for text in parameters.arguments.iter_mut().chain(variables) {
            *text = self.tuning.substitute_values(text, values);
        }
        parameters
    }

    /// Expands `prepared_bots`, the tuned bot followed by its opponents, to the participant list,
    /// with one copy of the tuned bot per role. Fails if any bot is unplayable.
    pub(super) fn assign_roles(
        &self,
        prepared_bots: Vec<Result<Bot, UnplayableReason>>,
        specs: &[BotSpec],
    ) -> Result<Vec<Result<Bot, UnplayableReason>>, UnplayableBotError> {
        let opponent_names = specs[1..].iter().map(BotSpec::get_name);
        let names = [self.tuning.bot.clone()].into_iter().chain(opponent_names);
        let mut bots = Vec::new();
        for (bot, name) in prepared_bots.into_iter().zip(names) {
            let create_error = |reason: UnplayableReason| UnplayableBotError {
                name,
                problem: reason.to_string(),
            };
            bots.push(bot.map_err(create_error)?);
        }
        let copies = vec![bots[0].clone(); Tuning::ROLE_NAMES.len() - 1];
        Ok(copies.into_iter().chain(bots).map(Ok).collect())
    }

    /// Sets the tuning and the courses of `event`. Continues the tuning of `previous_event` if it
    /// has one.
    pub(super) fn configure_event(
        &self,
        event: &mut Event,
        previous_event: Option<&Event>,
    ) -> Result<()> {
        let mut tuning = self.tuning.clone();
        if let Some(previous_tuning) = previous_event.and_then(|event| event.tuning.as_ref()) {
            self.resume_tuning(previous_tuning, &mut tuning)?;
        }
        event.courses.count = tuning.validation_range.end;
        event.courses.explicit_courses.clear();
        assign_holdout_files(event, &mut tuning);
        event.tuning = Some(tuning);
        Ok(())
    }

    fn resume_tuning(&self, previous_tuning: &Tuning, tuning: &mut Tuning) -> Result<()> {
        ensure!(
            tuning.parameters == previous_tuning.parameters,
            "with --resume, leave out --param, or give those that the tuning began with, in their order: {}",
            previous_tuning.parameters.iter().join(" ")
        );
        if !self.is_budget_explicit || tuning.budget == previous_tuning.budget {
            (tuning.budget, tuning.validation_range) = (
                previous_tuning.budget,
                previous_tuning.validation_range.clone(),
            );
            return Ok(());
        }
        ensure!(
            tuning.budget > previous_tuning.budget,
            "the tuning has a budget of {} courses already; give that -n or a higher one",
            format_thousands(previous_tuning.budget)
        );
        tuning.validation_range =
            Tuning::compute_validation_range(tuning.budget, previous_tuning.validation_range.end);
        Ok(())
    }
}

/// Reserves course files for the validation test. A file yields the same course under any seed, so
/// the test is independent only on files that the search does not play.
fn assign_holdout_files(event: &mut Event, tuning: &mut Tuning) {
    let courses = &mut event.courses;
    if courses.sources.len() < Tuning::MIN_FILES_FOR_HOLDOUT {
        return;
    }
    let (holdout_indices, search_indices): (Vec<usize>, Vec<usize>) =
        (0..courses.sources.len()).partition(|file_index| (file_index + 1) % HOLDOUT_INTERVAL == 0);
    let select_course = |index: u64| {
        let file_indices = if tuning.validation_range.contains(&index) {
            &holdout_indices
        } else {
            &search_indices
        };
        CourseId {
            seed: courses.seed + index,
            source_index: file_indices[index as usize % file_indices.len()],
        }
    };
    courses.explicit_courses = (0..courses.count).map(select_course).collect();
    tuning.holdout_file_count = holdout_indices.len();
}
