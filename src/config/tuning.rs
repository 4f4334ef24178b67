//! Builds the [`Plan`] of a tuning from `--param` and `--vs`.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::{EventFlags, EventRequest, resume};
use crate::bot::{BotSource, BotSpec, Parameters, assign_unique_names};
use crate::engine::{Plan, TuningPlan};
use crate::event::{EventKind, MAX_PARAMETERS, TunedParameter, Tuning};
use crate::model::{find_closest_match, format_thousands, quote_text};
use crate::stats::tune::ParameterRange;

const DEFAULT_BUDGET: u64 = 1000;
/// The budget is bounded because each round refits the model to all previous trials.
const MAX_BUDGET: u64 = 1_000_000;
/// With at most this many digits, every value between the bounds survives a round trip through the
/// store exactly.
const MAX_DIGITS: usize = 11;
const SYNTAX_HINT: &str =
    "write NAME=LOW:HIGH or NAME=LOW:HIGH:START, such as DEPTH=1:8 or RATE=0.0:1.0:0.2";

/// Parses `NAME=LOW:HIGH[:START]`.
pub fn parse_parameter(text: &str) -> Result<TunedParameter, String> {
    let (name, range_text) = text.split_once('=').ok_or(SYNTAX_HINT)?;
    Parameters::validate_variable_name(name)?;
    let (low, high, start) = match range_text.split(':').collect_vec()[..] {
        [low, high] => (low, high, None),
        [low, high, start] => (low, high, Some(start)),
        _ => return Err(SYNTAX_HINT.into()),
    };
    let mut range = ParameterRange {
        low: parse_number(low)?,
        high: parse_number(high)?,
        start: 0.0,
        is_integer: !low.contains('.') && !high.contains('.'),
    };
    if range.low >= range.high {
        return Err(format!(
            "LOW, {low}, is not below HIGH, {high}; give the lower bound first, and a range to search"
        ));
    }
    range.start = start.map_or(Ok(range.to_value(0.5)), parse_number)?;
    if !(range.low..=range.high).contains(&range.start) {
        return Err(format!(
            "START, {}, is outside the range; give one from {low} to {high}",
            range.start
        ));
    }
    if range.is_integer && range.start.fract() != 0.0 {
        return Err(format!(
            "START, {start}, is not a whole number, and bounds without a decimal point allow only those; for fractions write {name}={low}.0:{high}.0:{start}",
            start = range.start
        ));
    }
    Ok(TunedParameter {
        name: name.to_owned(),
        range,
    })
}

fn parse_number(text: &str) -> Result<f64, String> {
    let digit_count = text
        .matches(|character: char| character.is_ascii_digit())
        .count();
    match text.parse::<f64>() {
        Ok(value) if digit_count <= MAX_DIGITS && !text.contains(char::is_alphabetic) => {
            Ok(value + 0.0)
        }
        _ => Err(format!(
            "{} is not a plain number of at most {MAX_DIGITS} digits; write one such as 40 or -0.001",
            quote_text(text)
        )),
    }
}

/// Builds the plan of a tuning. `bots` lists the bot to tune, followed by its opponents. If
/// `parameters` is empty, the parameters of the stored tuning are used.
pub fn build_tuning_plan(
    bots: &[String],
    mut parameters: Vec<TunedParameter>,
    mut flags: EventFlags,
    is_resumed: bool,
) -> Result<Plan> {
    ensure!(
        parameters.len() <= MAX_PARAMETERS,
        "{} parameters are over the limit of {MAX_PARAMETERS}; tune some of them at a time",
        parameters.len()
    );
    let names = parameters.iter().map(|parameter| parameter.name.as_str());
    if let Some(name) = names.duplicates().next() {
        bail!("--param {name} is given twice; leave one out");
    }
    let requested_budget = flags.count.take();
    let budget = requested_budget.unwrap_or(DEFAULT_BUDGET);
    ensure!(
        budget <= MAX_BUDGET,
        "a budget of {} courses is over the limit of {}; give a lower -n",
        format_thousands(budget),
        format_thousands(MAX_BUDGET)
    );

    let mut request = EventRequest::from_bots(bots)?;
    let original_bot = request.bots.remove(0);
    if parameters.is_empty() {
        parameters = resume::read_tuned_parameters(&original_bot, &flags)?;
    }
    validate_tuned_bot(&original_bot, &parameters)?;
    let bot_name = original_bot.get_name();
    let tuned_bot = add_parameter_placeholders(&original_bot, &parameters);
    let plan = TuningPlan {
        tuning: Tuning {
            bot: bot_name,
            parameters,
            budget,
            validation_range: Tuning::compute_validation_range(budget, 0),
            holdout_file_count: 0,
        },
        template: tuned_bot.parameters.clone(),
        is_budget_explicit: requested_budget.is_some(),
    };
    let role_bots = Tuning::ROLE_NAMES.map(|role| BotSpec {
        name: Some(role.to_owned()),
        ..tuned_bot.clone()
    });
    request.bots.splice(..0, role_bots);
    assign_unique_names(&mut request.bots);
    if is_resumed {
        request = request.resume_stored_event(EventKind::Tuning, &flags)?;
    }
    Ok(Plan {
        course_count: plan.tuning.validation_range.end,
        tuning: Some(plan),
        ..request.into_plan(EventKind::Tuning, &flags)?
    })
}

/// Returns a copy of `bot` with an environment variable `NAME={NAME}` for each of `parameters`.
pub(super) fn add_parameter_placeholders(bot: &BotSpec, parameters: &[TunedParameter]) -> BotSpec {
    let mut tuned_bot = bot.clone();
    for TunedParameter { name, .. } in parameters {
        let variables = &mut tuned_bot.parameters.variables;
        variables.insert(name.clone(), format!("{{{name}}}"));
    }
    tuned_bot
}

fn validate_tuned_bot(bot: &BotSpec, parameters: &[TunedParameter]) -> Result<()> {
    ensure!(
        !matches!(bot.source, BotSource::House(_)),
        "{} has no parameters; name a bot of your own, and house bots with --vs",
        bot.format_spec()
    );
    let names = parameters.iter().map(|parameter| parameter.name.as_str());
    for name in names.clone() {
        ensure!(
            !bot.parameters.variables.contains_key(name),
            "{name} is both set for the bot and tuned; give its value as START in --param {name}=LOW:HIGH:START"
        );
    }
    let fragments = bot.parameters.arguments.iter();
    let fragments = fragments.flat_map(|argument| argument.split('{').skip(1));
    for (placeholder, _) in fragments.filter_map(|fragment| fragment.split_once('}')) {
        if Parameters::validate_variable_name(placeholder).is_ok()
            && !names.clone().contains(&placeholder)
        {
            let suggestion = match find_closest_match(placeholder, names) {
                Some(closest_name) => format!("did you mean {{{closest_name}}}?"),
                None => format!("add --param {placeholder}=LOW:HIGH"),
            };
            bail!(
                "the bot's arguments have {{{placeholder}}}, which no --param names; {suggestion}"
            );
        }
    }
    Ok(())
}
