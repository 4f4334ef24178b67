//! View model of a tuning, shared by the terminal, JSON and HTML outputs.

use std::borrow::Cow;
use std::fmt;

use anyhow::Result;
use itertools::Itertools;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::{PlaySummary, ReproductionFlags};
use crate::analysis::{GainUnit, Results, TuningImprovement, TuningResult};
use crate::event::{ParameterEffect, TunedParameter, Tuning, TuningRound};
use crate::report::terminal::tuning::messages;

/// A point on an effect curve counts as worse than the best only if the difference exceeds this
/// multiple of its margin of error. The factor compensates for testing many points.
const EFFECT_MARGIN_FACTOR: f64 = 1.5;
/// Minimum effect, as a fraction of the largest effect of any parameter. In a low-noise game, a
/// smaller effect may be the model's approximation error.
const MIN_EFFECT_FRACTION: f64 = 0.01;
/// A non-integer value counts as on a bound if its distance from the bound is at most this fraction
/// of the range.
const BOUND_TOLERANCE_FRACTION: f64 = 0.03;

/// A tuning's results and messages, prepared for output.
#[derive(Serialize)]
pub struct TuningView<'a> {
    game: &'a str,
    seed: u64,
    #[serde(rename = "results")]
    pub results_path: Cow<'a, str>,
    runs_played: u64,
    interrupted: bool,
    pub finished: bool,
    pub tune: TuneRow<'a>,
    #[serde(skip)]
    pub title: String,
    #[serde(skip)]
    pub conclusion: String,
    /// Describes the gain that the validation test measured.
    #[serde(skip)]
    pub validation_summary: Option<String>,
    /// Text for the user to paste, as `(label, snippet)` pairs.
    #[serde(skip)]
    pub snippets: Vec<(&'static str, String)>,
    #[serde(skip)]
    pub is_searching: bool,
    #[serde(skip)]
    pub rounds: Vec<TuningRound>,
}

/// The search and validation results: the `tune` object in the JSON output.
#[derive(Serialize)]
pub struct TuneRow<'a> {
    bot: &'a str,
    opponents: Vec<&'a str>,
    pub budget: u64,
    trials: u64,
    best: Map<String, Value>,
    start: Map<String, Value>,
    gain_claimed: bool,
    /// Result of the validation test. `None` until the test is finished.
    test: Option<ValidationRow>,
    pub parameters: Vec<ParameterRow>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
struct ValidationRow {
    first_seed: u64,
    courses: u64,
    distinct_courses: u64,
    fresh: bool,
    unit: GainUnit,
    gain: Option<f64>,
    gain_low: Option<f64>,
    gain_high: Option<f64>,
}

/// One tuned parameter's range, start value, best value and estimated effect.
#[derive(Serialize)]
pub struct ParameterRow {
    pub name: String,
    pub low: DisplayValue,
    pub high: DisplayValue,
    pub start: DisplayValue,
    pub best: DisplayValue,
    pub on_bound: bool,
    pub has_effect: bool,
    #[serde(skip)]
    pub is_integer: bool,
    #[serde(skip)]
    pub effect_curve: Vec<ParameterEffect>,
}

/// A parameter value. An integral value is serialized without a decimal point, so that a script can
/// pass it to a bot unchanged.
#[derive(Clone, Copy)]
pub struct DisplayValue(pub f64);

impl Serialize for DisplayValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.fract() == 0.0 {
            serializer.serialize_i64(self.0 as i64)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}

impl fmt::Display for DisplayValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl<'a> TuningView<'a> {
    /// Builds the view of the tuning in `results`. `play_summary` is `None` for a read-only
    /// command.
    pub fn from_results(
        results: &'a Results,
        reproduction_flags: &ReproductionFlags,
        play_summary: Option<PlaySummary>,
    ) -> Result<Self> {
        let (event, result) = (&results.event, results.compute_tuning_result()?);
        let tuning = result.tuning;
        let start = tuning.get_start_values();
        let best = result
            .rounds
            .last()
            .map_or(&start, |last_round| &last_round.best_values);
        let parameter_indices = 0..tuning.parameters.len();
        let parameters = parameter_indices
            .map(|parameter_index| {
                ParameterRow::new(&result, parameter_index, best[parameter_index])
            })
            .collect_vec();
        let opponents = event.get_opponent_range();
        let tune = TuneRow {
            bot: &tuning.bot,
            opponents: opponents
                .map(|bot_index| &*event.participants[bot_index].name)
                .collect(),
            budget: tuning.budget,
            trials: result.trial_count,
            best: map_values_by_name(tuning, best),
            start: map_values_by_name(tuning, &start),
            gain_claimed: result.gain.is_some_and(|gain| gain.is_significant_gain()),
            test: result
                .gain
                .map(|gain| ValidationRow::new(results, tuning, gain)),
            warnings: messages::build_warnings(results, &result, &parameters),
            parameters,
        };
        Ok(Self {
            game: &event.game.name,
            seed: event.courses.seed,
            results_path: results.store.path().to_string_lossy(),
            runs_played: play_summary.map_or(0, |play_summary| play_summary.runs_played),
            interrupted: play_summary.is_some_and(|play_summary| play_summary.interrupted),
            finished: result.gain.is_some(),
            title: messages::format_title(event, tuning, &tune.opponents),
            conclusion: messages::format_conclusion(results, &result),
            validation_summary: result
                .gain
                .map(|gain| messages::format_validation_summary(event, tuning, gain)),
            snippets: messages::build_snippets(event, &result, best, reproduction_flags),
            is_searching: tuning.get_final_values(&result.rounds).is_none(),
            rounds: result.rounds,
            tune,
        })
    }
}

fn map_values_by_name(tuning: &Tuning, values: &[f64]) -> Map<String, Value> {
    let pairs = tuning.parameters.iter().zip(values);
    pairs
        .map(|(parameter, &value)| {
            (
                parameter.name.clone(),
                serde_json::json!(DisplayValue(value)),
            )
        })
        .collect()
}

impl ValidationRow {
    fn new(results: &Results, tuning: &Tuning, gain: TuningImprovement) -> Self {
        Self {
            first_seed: results
                .event
                .courses
                .get(tuning.validation_range.start)
                .seed,
            courses: tuning.validation_range.end - tuning.validation_range.start,
            distinct_courses: gain.distinct_course_count,
            fresh: tuning.has_independent_validation(&results.event),
            unit: gain.unit,
            gain: gain.estimate.map(|gain| gain.value),
            gain_low: gain.estimate.map(|gain| gain.low),
            gain_high: gain.estimate.map(|gain| gain.high),
        }
    }
}

impl ParameterRow {
    fn new(result: &TuningResult<'_>, parameter_index: usize, best: f64) -> Self {
        let TunedParameter { name, range } = &result.tuning.parameters[parameter_index];
        let effect = result
            .rounds
            .last()
            .and_then(|last_round| last_round.effects.get(parameter_index));
        let effect_curve = effect.cloned().unwrap_or_default();
        let is_worse = |point: &ParameterEffect| {
            point.value + EFFECT_MARGIN_FACTOR * (point.high - point.value) < 0.0
        };
        let bound_distance = (best - range.low).min(range.high - best);
        let nearest_bound_effect = if best - range.low == bound_distance {
            effect_curve.first()
        } else {
            effect_curve.last()
        };
        let all_effects = result
            .rounds
            .last()
            .into_iter()
            .flat_map(|last_round| &last_round.effects);
        let min_effect = all_effects
            .flatten()
            .map(|point| point.value)
            .fold(0.0, f64::min);
        let is_significant = |point: &ParameterEffect| {
            is_worse(point) && point.value <= MIN_EFFECT_FRACTION * min_effect
        };
        Self {
            name: name.clone(),
            low: DisplayValue(range.low),
            high: DisplayValue(range.high),
            start: DisplayValue(range.start),
            best: DisplayValue(best),
            on_bound: bound_distance <= BOUND_TOLERANCE_FRACTION * (range.high - range.low)
                && !nearest_bound_effect.is_some_and(is_worse),
            has_effect: result.decisive_trial_count > 0 && effect_curve.iter().any(is_significant),
            is_integer: range.is_integer,
            effect_curve,
        }
    }
}
