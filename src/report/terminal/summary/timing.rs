//! Writes the terminal summary of a timing: each solver's pass count and times, and pairwise
//! comparisons.

use std::io::{self, Write};

use itertools::Itertools;

use super::{ladder, scores, write_bot_figures};
use crate::analysis::BotStanding;
use crate::event::{Event, Objective, Ranking};
use crate::game::racetrack;
use crate::model::{ResourceUsage, format_count, format_thousands};
use crate::report::labels::{
    format_name, format_run_location, format_run_verdict, get_course_noun,
};
use crate::report::table::{self, Column};
use crate::report::text::{self, BOLD_STYLE, DIM_STYLE, ERROR_STYLE, SUCCESS_STYLE, apply_style};
use crate::report::view::{ComparisonRow, View, columns};
use crate::stats::{Estimate, PairedDifference};

/// Maximum `high / low` for which both bounds of a time ratio's interval are printed. A wider
/// interval is uninformative.
const MAX_INTERVAL_RATIO: f64 = 10.0;
/// A measured ratio of times from which two solvers are not called close.
const MIN_LOPSIDED_RATIO: f64 = 1.5;
const MORE_RUNS_HINT: &str = "raise -n, or pass --repeat";

pub fn write_timing_summary(out: &mut dyn Write, view: &View<'_>) -> io::Result<()> {
    if view.is_large_timing() {
        write!(
            out,
            "\n{}",
            table::render_table(columns::build_standings_columns(view))
        )?;
        write_failures(out, view)?;
    } else {
        write_solver_details(out, view)?;
    }
    if let Some(grid) = &view.grid {
        let table = table::render_table(grid.build_columns(view));
        write!(out, "\n{}:\n{table}", grid.format_title(view))?;
    }
    if let Some(note) = columns::build_standings_note(view)
        .filter(|_| view.is_large_timing() || view.get_scoreboard().is_some())
    {
        writeln!(out, "\n{}", apply_style(DIM_STYLE, note))?;
    }
    write_bot_figures(out, view)?;
    write_comparisons(out, view)?;
    if view.is_large_timing() {
        return Ok(());
    }
    ladder::write_leaders(out, view)
}

pub fn write_comparisons(out: &mut dyn Write, view: &View<'_>) -> io::Result<()> {
    if !view.should_describe_comparisons() {
        let hint =
            "To compare them in pairs: arena standings --against BOT, or --against previous.";
        return writeln!(out, "\n{}", apply_style(DIM_STYLE, hint));
    }
    for comparison in view.comparisons.iter().flatten() {
        writeln!(
            out,
            "\n{}",
            format_comparison(view.event, comparison).join("\n  ")
        )?;
    }
    for difference in &view.differences {
        scores::write_score_gaps(out, view, difference)?;
        writeln!(
            out,
            "\n{}",
            apply_style(
                BOLD_STYLE,
                scores::format_score_conclusion(view, difference)
            )
        )?;
    }
    Ok(())
}

/// Writes each solver's first failure for each verdict.
fn write_failures(out: &mut dyn Write, view: &View<'_>) -> io::Result<()> {
    if view.iter_ranked_bots().any(|bot| bot.passed < bot.runs) {
        writeln!(
            out,
            "\nThe first failure of each kind; `arena export` lists them all:"
        )?;
    }
    for bot in view.iter_ranked_bots() {
        let failures = bot.standing.failures.iter();
        for failure in failures.unique_by(|failure| &failure.run.run_verdict.verdict) {
            let (name, location) = (
                format_name(bot.name),
                format_run_location(view.event, failure),
            );
            writeln!(
                out,
                "  {name} on {location}: {}",
                format_run_verdict(&failure.run)
            )?;
        }
    }
    Ok(())
}

/// Writes one paragraph per solver, with its pass count, results, resource usage and failures.
fn write_solver_details(out: &mut dyn Write, view: &View<'_>) -> io::Result<()> {
    let event = view.event;
    for bot in view.iter_ranked_bots() {
        let standing = bot.standing;
        let passed = format!(
            "passed {}",
            text::format_count_of_total(standing.pass_count, standing.run_count)
        );
        let failures = bot
            .failure_summary
            .as_ref()
            .map(|counts| format!(" ({counts})"));
        let passed = apply_style(
            if failures.is_none() {
                SUCCESS_STYLE
            } else {
                ERROR_STYLE
            },
            passed + &failures.unwrap_or_default(),
        );
        writeln!(
            out,
            "\n{}: {passed}",
            apply_style(BOLD_STYLE, format_name(bot.name))
        )?;
        if let Some(mode) = bot.bot_selected_mode {
            writeln!(out, "  mode: {}", mode.as_str())?;
        }
        let lines = match view.get_scoreboard() {
            Some(_) => scores::format_score_lines(view, bot),
            None => Vec::from_iter(format_result_line(standing)),
        };
        for line in lines {
            writeln!(out, "  {line}")?;
        }
        render_usage_table(standing)
            .lines()
            .try_for_each(|line| writeln!(out, "  {line}"))?;
        if let Some(explanation) = explain_long_wall_time(event, standing) {
            writeln!(out, "  {}", apply_style(DIM_STYLE, explanation))?;
        }
        for failure in &standing.failures {
            writeln!(
                out,
                "  {}: {}",
                format_run_location(event, failure),
                format_run_verdict(&failure.run)
            )?;
        }
        let unlisted_count = (standing.run_count - standing.pass_count)
            .saturating_sub(standing.failures.len() as u64 * u64::from(event.repeats));
        if unlisted_count > 0 {
            writeln!(
                out,
                "  and {}; `arena export` lists them all",
                format_count(unlisted_count, "more failed run")
            )?;
        }
    }
    Ok(())
}

fn format_result_line(standing: &BotStanding) -> Option<String> {
    if let Some(points) = standing.points.get_value() {
        return Some(format!("score: {points:.2} on average"));
    }
    let mean = |sum: u64| sum as f64 / standing.pass_count as f64;
    standing.compute_par_ratio().map(|ratio| {
        let [moves, limit, par] = [
            standing.passing_moves,
            standing.passing_move_limit,
            standing.passing_par,
        ]
        .map(mean);
        format!(
            "moves: {moves:.1} on average; limit {limit:.0}, par {par:.1} ({ratio:.2} times par)"
        )
    })
}

/// Returns an explanation if the longest run's wall time exceeded the time limit because waiting is
/// not charged.
fn explain_long_wall_time(event: &Event, standing: &BotStanding) -> Option<String> {
    let limit = event.limits.time;
    let ResourceUsage {
        wall_time,
        charged_time,
        ..
    } = standing.uncharged_time.longest_run?;
    if event.game.has_turns || wall_time <= limit.max(charged_time.mul_f64(1.05)) {
        return None;
    }
    let judge_note = if event.rules.has_interactive_tester() {
        " or for the judge"
    } else {
        ""
    };
    let [limit, wall, charged] = [limit, wall_time, charged_time].map(text::format_time);
    Some(format!(
        "The wall time is above the limit of {limit}, but waiting for a core{judge_note} is not charged: a run that took {wall} was charged {charged}."
    ))
}

fn render_usage_table(standing: &BotStanding) -> String {
    let build_quantile_column = |title, quantile| {
        let [cpu, wall, memory] = [&standing.cpu_us, &standing.wall_us, &standing.peak_kib]
            .map(|histogram| histogram.compute_quantile(quantile));
        Column::from_numbers(
            title,
            [
                text::format_micros(cpu),
                text::format_micros(wall),
                text::format_kib(memory),
            ],
        )
    };
    table::render_table(vec![
        Column::from_text(
            "a run",
            ["CPU time", "wall time", "memory"].map(String::from),
        ),
        build_quantile_column("median", 0.5),
        build_quantile_column("worst", 1.0),
    ])
}

/// Formats `comparison` as a heading followed by one line per metric.
pub fn format_comparison(event: &Event, comparison: &ComparisonRow<'_>) -> Vec<String> {
    let [bot, baseline] = [comparison.bot, comparison.baseline].map(format_name);
    let course_noun = if event.game.name == racetrack::NAME {
        "road"
    } else {
        get_course_noun(event)
    };
    if comparison.courses == 0 {
        return vec![format!(
            "{bot} and {baseline} passed no {course_noun} in common."
        )];
    }
    let mut lines = vec![format!(
        "{bot} against {baseline}, on the {} that both passed:",
        format_count(comparison.courses, course_noun)
    )];
    if event.game.ranking == Ranking::Wins {
        lines.push(format_result_comparison(event, comparison, course_noun));
    }
    for (metric_name, ratio) in [
        ("CPU time", comparison.cpu_ratio),
        ("wall time", comparison.wall_ratio),
    ] {
        lines
            .extend(ratio.map(|ratio| format!("{metric_name}: {}", format_time_comparison(ratio))));
    }
    if comparison.wall_ratio.is_none() {
        lines.push(format!("too few runs to compare times; {MORE_RUNS_HINT}"));
    }
    lines
}

/// Formats the per-course results of `comparison`, e.g. "optimal used fewer moves on 5 of 5
/// roads".
fn format_result_comparison(
    event: &Event,
    comparison: &ComparisonRow<'_>,
    course_noun: &str,
) -> String {
    let [metric_name, worse, better] = match event.game.objective {
        _ if !event.game.is_scored => ["moves", "used more moves", "used fewer moves"],
        Objective::Max => ["score", "scored lower", "scored higher"],
        Objective::Min => ["score", "scored higher", "scored lower"],
    };
    let course_count = format_count(comparison.courses, course_noun);
    let mut clauses = [(worse, comparison.worse_on), (better, comparison.better_on)]
        .into_iter()
        .filter(|&(_, count)| count > 0)
        .map(|(result, count)| format!("{result} on {}", format_thousands(count)));
    let clauses = clauses.join(" and ");
    if clauses.is_empty() {
        return format!("{metric_name}: the same on every {course_noun}");
    }
    let mut line = format!(
        "{} {clauses} of {course_count}",
        format_name(comparison.bot)
    );
    if let Some(seed) = comparison.worst_seed {
        line += &format!("; worst: seed {seed}");
    }
    if let Some(extra_moves @ Estimate { value, low, high }) = comparison.extra_moves {
        line += &format!("; {value:+.1} on average");
        // With so few courses, an interval that includes 0 can extend far beyond any possible
        // result.
        line += &if comparison.courses < PairedDifference::MIN_NONZERO_COUNT
            && !extra_moves.excludes_value(0.0)
        {
            format!(", but too few {course_noun}s to tell")
        } else {
            format!(" (95% interval {low:+.1} to {high:+.1})")
        };
    }
    line
}

/// Formats `ratio`, a solver's time divided by the baseline's time, as a speedup with its interval.
fn format_time_comparison(ratio: Estimate) -> String {
    let Estimate { value, low, high } = ratio;
    let [min_factor, max_factor] = if value < 1.0 {
        [high, low]
    } else {
        [low, high]
    }
    .map(format_factor);
    let speedup = format_speedup(value);
    match (ratio.excludes_value(1.0), high <= low * MAX_INTERVAL_RATIO) {
        (true, true) => format!("{speedup} (95% interval {min_factor} to {max_factor})"),
        (true, false) => format!("{speedup} (at least {min_factor}, with 95% confidence)"),
        (false, true) if value.max(value.recip()) < MIN_LOPSIDED_RATIO => {
            format!(
                "too close to call, from {} to {}",
                format_speedup(low),
                format_speedup(high)
            )
        }
        (false, _) => format!("{speedup} in these runs, but too few to tell; {MORE_RUNS_HINT}"),
    }
}

/// Formats the time ratio `ratio` as a speedup or slowdown, e.g. "49x faster".
fn format_speedup(ratio: f64) -> String {
    format!(
        "{} {}",
        format_factor(ratio),
        if ratio < 1.0 { "faster" } else { "slower" }
    )
}

fn format_factor(ratio: f64) -> String {
    match ratio.max(ratio.recip()) {
        factor @ ..2.0 => format!("{factor:.2}x"),
        factor @ ..10.0 => format!("{factor:.1}x"),
        factor @ ..1e6 => format!("{factor:.0}x"),
        _ => "over a million times".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_interval_is_reported_as_bound_or_inconclusive() {
        let compare = |value, low, high| format_time_comparison(Estimate { value, low, high });
        assert_eq!(
            compare(0.25, 0.2, 0.5),
            "4.0x faster (95% interval 2.0x to 5.0x)"
        );
        assert_eq!(
            compare(0.02, 0.0008, 0.5),
            "50x faster (at least 2.0x, with 95% confidence)"
        );
        assert_eq!(
            compare(1.0, 0.5, 2.0),
            "too close to call, from 2.0x faster to 2.0x slower"
        );
        assert!(compare(3.0, 0.0, 1e9).starts_with("3.0x slower in these runs, but too few"));
    }
}
