//! Formats the title, conclusion, warnings and snippets of a tuning report.

use itertools::Itertools;

use crate::analysis::{FaultSummary, GainUnit, Results, TuningImprovement, TuningResult};
use crate::event::{Event, TunedParameter, Tuning};
use crate::model::{format_count, format_thousands};
use crate::report::commands::{self, quote_shell_arg};
use crate::report::labels::{format_course_range, get_course_noun};
use crate::report::text::{self, sanitize_text};
use crate::report::view::ReproductionFlags;
use crate::report::view::tuning::ParameterRow;

/// Minimum fraction of the search's runs that must end in a fault to trigger a warning.
const FAULT_WARNING_THRESHOLD: f64 = 0.05;

pub fn format_title(event: &Event, tuning: &Tuning, opponents: &[&str]) -> String {
    let opponents_text = match opponents {
        [] if event.game.seats == 1 => String::new(),
        [] => " against itself".into(),
        _ => format!(" against {}", opponents.join(", ")),
    };
    sanitize_text(&format!(
        "Tuning {}{opponents_text} in {}, on {}",
        tuning.bot,
        event.game.name,
        format_course_range(event, tuning.budget)
    ))
}

pub fn format_conclusion(results: &Results, result: &TuningResult<'_>) -> String {
    let noun = get_course_noun(&results.event);
    let Tuning {
        budget,
        validation_range,
        ..
    } = result.tuning;
    match result.gain {
        Some(gain) if gain.is_significant_gain() => "The found values are stronger than the start.".into(),
        Some(gain) if gain.is_significant_loss() => {
            "No gain is shown: the found values are worse than the start. Keep the start.".into()
        }
        Some(gain) if gain.estimate.is_some_and(|gain| gain.value < 0.0) => {
            "No gain is shown, and the found values did worse in the test. Keep the start, or search longer with --resume and a higher -n.".into()
        }
        Some(_) => "No gain is shown. The start may be as good as any; --resume with a higher -n searches longer.".into(),
        None => format!(
            "Unfinished, after {} trials and {} {noun}s of the test, so no gain is shown. To continue, run the same command with --out {} --resume",
            text::format_count_of_total(result.trial_count, *budget),
            text::format_count_of_total(result.validated_course_count, validation_range.end - validation_range.start),
            quote_shell_arg(&results.store.path().to_string_lossy())
        ),
    }
}

pub fn format_validation_summary(
    event: &Event,
    tuning: &Tuning,
    gain: TuningImprovement,
) -> String {
    let noun = get_course_noun(event);
    let course_count = tuning.validation_range.end - tuning.validation_range.start;
    let mut courses = match tuning.has_independent_validation(event) {
        true => format_count(course_count, &format!("fresh {noun}")),
        false => format_count(course_count, noun),
    };
    if tuning.holdout_file_count > 0 {
        let files = format_count(tuning.holdout_file_count, "file");
        courses += &format!(" from {files} that the search never played");
    }
    if gain.distinct_course_count < course_count {
        courses += &format!(
            " ({} distinct)",
            format_thousands(gain.distinct_course_count)
        );
    }
    let Some(estimate) = gain.estimate else {
        return format!("The test had {courses}, too few for an interval.");
    };
    let (format_value, unit): (fn(f64) -> String, _) = match gain.unit {
        GainUnit::Elo => (text::format_elo, " Elo"),
        GainUnit::PercentOfPoints => (text::format_signed, "% of the points against the opponents"),
        GainUnit::RelativeScore => (text::format_signed, " in relative score"),
        GainUnit::Score => (text::format_signed, " in mean score"),
    };
    let [value, low, high] = [estimate.value, estimate.low, estimate.high].map(format_value);
    format!(
        "On {courses}, the gain of the found values over the start is {value}{unit} (95% interval {low} to {high})."
    )
}

pub fn build_warnings(
    results: &Results,
    result: &TuningResult<'_>,
    parameters: &[ParameterRow],
) -> Vec<String> {
    let mut warnings = Vec::new();
    if result.tuning.get_final_values(&result.rounds).is_some() {
        warnings.extend(build_parameter_warnings(parameters, result));
    }
    if result.search_faults.fault_count as f64
        >= FAULT_WARNING_THRESHOLD * result.search_faults.run_count as f64
    {
        warnings.extend(build_fault_warning(
            results,
            result.search_faults,
            "in the search",
        ));
    }
    warnings.extend(build_fault_warning(
        results,
        result.validation_faults,
        "with the found values",
    ));
    if !result.tuning.has_independent_validation(&results.event) {
        warnings.push(format!(
            "The test's courses are not fresh: it plays the search's files, so a gain may hold only on those. \
             With {} files or more, some are kept back for it.",
            Tuning::MIN_FILES_FOR_HOLDOUT
        ));
    }
    warnings
}

fn build_parameter_warnings(parameters: &[ParameterRow], result: &TuningResult<'_>) -> Vec<String> {
    let (effective, ineffective): (Vec<_>, Vec<_>) =
        parameters.iter().partition(|row| row.has_effect);
    // A boolean parameter is always on a bound, so it gets no warning.
    let is_boolean = |row: &ParameterRow| row.is_integer && row.high.0 - row.low.0 == 1.0;
    let near_bound = effective
        .iter()
        .filter(|row| row.on_bound && !is_boolean(row));
    let mut warnings = near_bound
        .map(|row| {
            format!(
                "{} is best at or near a bound of its range, {} to {}; a wider range may hold a better value.",
                sanitize_text(&row.name),
                row.low,
                row.high
            )
        })
        .collect_vec();
    // A significant gain implies that some parameter has an effect, even if the search was too
    // short to identify the parameter.
    let is_contradicted =
        effective.is_empty() && result.gain.is_some_and(|gain| gain.is_significant_gain());
    let names = ineffective
        .iter()
        .map(|row| sanitize_text(&row.name))
        .join(", ");
    if is_contradicted && ineffective.len() > 1 {
        warnings.push(format!(
            "Which of {names} gave the gain is not clear; a higher -n would tell."
        ));
    } else if !is_contradicted && !ineffective.is_empty() {
        warnings.push(format!(
            "{names} showed no effect that stands out from chance. A small one needs a higher -n; if you expected \
             a large one, check that the bot reads the value, from the environment or from {{NAME}} in its arguments."
        ));
    }
    warnings
}

fn build_fault_warning(results: &Results, faults: FaultSummary, phase: &str) -> Option<String> {
    let (seed, bot_index) = faults.first_fault?;
    Some(format!(
        "{} runs {phase} ended in a fault; see one with: {}",
        text::format_count_of_total(faults.fault_count, faults.run_count),
        commands::format_replay_seed_command(results, bot_index, seed)
    ))
}

/// Returns `(label, snippet)` pairs: the `best` values for a shell and for a config file, and a
/// command that retests them. If the measured gain is negative, returns only the command.
pub fn build_snippets(
    event: &Event,
    result: &TuningResult<'_>,
    best: &[f64],
    reproduction_flags: &ReproductionFlags,
) -> Vec<(&'static str, String)> {
    let tuning = result.tuning;
    let bot_args = [
        (Tuning::TUNED_INDEX, best),
        (Tuning::BASELINE_INDEX, &tuning.get_start_values()),
    ]
    .map(|(bot_index, values)| {
        let participant = &event.participants[bot_index];
        let mut source = participant.source.clone();
        for TunedParameter { name, .. } in &tuning.parameters {
            // Remove the quotes around the placeholder, since a numeric value needs none.
            source = source.replace(&format!("'{{{name}}}'"), &format!("{{{name}}}"));
        }
        quote_shell_arg(&format!(
            "{}={}",
            participant.name,
            tuning.substitute_values(&source, values)
        ))
    });
    let is_multiplayer = event.game.is_interactive && event.game.seats > 1;
    let opponents = event
        .get_opponent_range()
        .map(|bot_index| &event.participants[bot_index].source);
    let bot_args = bot_args.join(" ");
    let mut flags = reproduction_flags.settings_flags.clone();
    // `arena duel` accepts `--vs` opponents only if they play in the same match.
    let mut command = if is_multiplayer || event.get_opponent_range().is_empty() {
        flags.splice(..0, opponents.map(|source| ("vs", Some(source.clone()))));
        format!("arena duel {bot_args} --sprt")
    } else {
        format!(
            "arena ladder {bot_args} {}",
            opponents.map(|source| quote_shell_arg(source)).join(" ")
        )
    };
    for flag in flags {
        command += &format!(" {}", commands::format_flag(&flag));
    }
    let retest_snippet = ("To test them again", command);
    let estimate = result.gain.and_then(|gain| gain.estimate);
    if estimate.is_some_and(|gain| gain.value < 0.0) {
        return vec![retest_snippet];
    }
    let settings = tuning.format_value_pairs(best).into_iter();
    let env_table = settings
        .map(|(name, value)| format!("{} = \"{value}\"", sanitize_text(&name)))
        .join(", ");
    vec![
        (
            "In a shell",
            sanitize_text(&format!("env {}", tuning.format_values(best))),
        ),
        ("In a bot's table", format!("env = {{ {env_table} }}")),
        retest_snippet,
    ]
}
