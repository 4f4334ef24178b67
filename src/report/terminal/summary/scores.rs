//! Formats the messages for events that are ranked by relative or total score.

use std::io::{self, Write};

use super::get_course_file_limit;
use crate::analysis::{Scoreboard, Standings};
use crate::event::{Event, EventKind, Ranking};
use crate::model::{Verdict, format_count, format_thousands};
use crate::report::commands;
use crate::report::labels::{format_course_label, format_name, get_course_noun};
use crate::report::text::{self, DIM_STYLE, apply_style};
use crate::report::view::{BotRow, DifferenceRow, View};
use crate::stats::{PairedDifference, find_separating_count};

/// Minimum fraction of a solver's wall time spent waiting for a CPU that triggers a warning.
const CPU_WAIT_WARNING_THRESHOLD: f64 = 0.25;

/// Returns the caveats that apply to a ranking by scores.
pub fn build_ranking_caveats(event: &Event, standings: &Standings) -> Vec<String> {
    let noun = get_course_noun(event);
    let scoreboard = &standings.scoreboard;
    let mut caveats = Vec::new();
    if event.game.ranking == Ranking::Relative && scoreboard.no_ratio_course_count > 0 {
        caveats.push(format!(
            "On {}, the best score is 0 or the scores differ in sign, so a pass got a relative score of 0; --ranking total may suit this game.",
            format_count(scoreboard.no_ratio_course_count, noun)
        ));
    }
    caveats.extend(build_cpu_contention_warning(event, standings));
    caveats
}

/// Returns a warning if a solver's CPU wait fraction reaches `CPU_WAIT_WARNING_THRESHOLD`.
/// Optimization solvers stop at a wall-clock deadline, so waiting for a CPU reduces their compute
/// time.
fn build_cpu_contention_warning(event: &Event, standings: &Standings) -> Option<String> {
    let is_scored_solver_game = event.game.seats == 1 && !standings.scoreboard.is_pass_or_fail();
    // Waiting for an interactive judge is indistinguishable from waiting for a CPU.
    if !is_scored_solver_game || event.rules.has_interactive_tester() {
        return None;
    }
    let bot_standings = standings.bots.iter().zip(&event.participants);
    let (wait_fraction, participant) = bot_standings
        .filter_map(|(standing, participant)| {
            Some((standing.uncharged_time.compute_fraction()?, participant))
        })
        .filter(|&(wait_fraction, _)| wait_fraction >= CPU_WAIT_WARNING_THRESHOLD)
        .max_by(|left, right| left.0.total_cmp(&right.0))?;
    let redo_hint = match event.kind {
        EventKind::Ladder => ", with --redo for each such solver",
        _ => "",
    };
    Some(format!(
        "The machine was busy: {} waited for a core for {:.0}% of its wall time. A solver that stops by the \
         wall clock then scores less. Stop other work or lower --jobs, and play again{redo_hint}.",
        format_name(&participant.name),
        100.0 * wait_fraction
    ))
}

/// Explains the ranking metric, or returns `None` if no explanation is needed.
pub fn explain_ranking(view: &View<'_>) -> Option<String> {
    let noun = get_course_noun(view.event);
    let scoreboard = view
        .get_scoreboard()
        .filter(|scoreboard| !scoreboard.is_pass_or_fail())?;
    if view.event.game.ranking == Ranking::Relative {
        let earlier_events_note = if scoreboard.has_external_best {
            ", some of them from earlier events"
        } else {
            ""
        };
        return view.should_show_relative().then(|| {
            format!("Relative: 100 is the best stored score on every {noun}{earlier_events_note}; a failure gets 0.")
        });
    }
    let has_partial_totals = view.iter_ranked_bots().any(|bot| bot.has_partial_total);
    has_partial_totals.then(|| {
        format!("A total in brackets leaves out failed {noun}s. Fewer failures rank first, and in a difference \
         a failure costs twice the worst score on its {noun}.")
    })
}

/// Formats the mean and total score of `bot` on one line, and the relative score, if shown, on a
/// second line.
pub fn format_score_lines(view: &View<'_>, bot: &BotRow<'_>) -> Vec<String> {
    let noun = get_course_noun(view.event);
    let scoreboard = &view.standings.scoreboard;
    let (Some(mean), Some(total)) = (
        bot.mean_points,
        scoreboard.estimate_total_score(bot.bot_index),
    ) else {
        return Vec::new();
    };
    if scoreboard.is_pass_or_fail() {
        return Vec::new();
    }
    let scope_note = if bot.standing.verdict_counts.contains_key(&Verdict::PARTIAL) {
        format!(", over the {noun}s on which it has a score")
    } else if bot.passed < bot.runs {
        format!(", over the {noun}s that it passed")
    } else {
        String::new()
    };
    let mean = text::format_score(mean);
    let total = text::format_total(total.value, bot.has_partial_total);
    let mut lines = vec![format!(
        "score: {mean} on average, {total} in total{scope_note}"
    )];
    if let Some(relative) = scoreboard
        .estimate_relative_score(bot.bot_index)
        .filter(|_| view.should_show_relative())
    {
        lines.push(format!(
            "relative: {}",
            text::format_with_interval(relative, text::format_relative_score)
        ));
    }
    lines
}

/// Formats the sentence that states whether `row.bot` or `row.baseline` is better.
pub fn format_score_conclusion(view: &View<'_>, row: &DifferenceRow<'_>) -> String {
    let noun = get_course_noun(view.event);
    let scoreboard = &view.standings.scoreboard;
    let [bot, baseline] = [row.bot, row.baseline].map(format_name);
    let is_overruled = row
        .score_difference
        .comparison
        .is_decided_by_failures(scoreboard.is_ranked_by_failures_first());
    let deciding_difference = scoreboard.get_deciding_difference(row.score_difference);
    let [bot_standing, baseline_standing] =
        [row.score_difference.bot, row.score_difference.baseline]
            .map(|bot| &view.standings.bots[bot]);
    if bot_standing.pass_count == 0 && baseline_standing.pass_count == 0 {
        return format!("Neither {bot} nor {baseline} passed a {noun}.");
    }
    if deciding_difference.get_nonzero_count() == 0 {
        return format!("Too close to call: no {noun} differed between {bot} and {baseline}.");
    }
    let sample_size_hint = format_sample_size_hint(view, deciding_difference);
    let conclusion = match row.better {
        Some(better) if better == row.bot => format!("{bot} is better than {baseline}"),
        Some(_) => format!("{baseline} is better than {bot}"),
        None if sample_size_hint.is_some() => format!("Too few {noun}s to tell"),
        None => "Too close to call".into(),
    };
    let sample_size_hint = sample_size_hint.unwrap_or_default();
    let pass_counts = format!(
        "{bot} passed {} of {}, and {baseline} {}",
        format_thousands(bot_standing.pass_count),
        format_thousands(bot_standing.run_count),
        format_thousands(baseline_standing.pass_count)
    );
    if scoreboard.is_pass_or_fail() {
        return format!("{conclusion}: {pass_counts}.{sample_size_hint}");
    }
    // With so few courses, the interval can extend far beyond any possible score, so it is omitted.
    let difference = if row.better.is_none() && row.courses < PairedDifference::MIN_NONZERO_COUNT {
        text::format_signed(row.metric.value)
    } else {
        text::format_with_interval(row.metric, text::format_signed)
    };
    let unit = format_score_unit(view.event);
    let difference_text = format!("{bot}'s {unit} less {baseline}'s is {difference}");
    if is_overruled {
        format!(
            "{conclusion}: fewer failures rank first, and {pass_counts}; {difference_text}.{sample_size_hint}"
        )
    } else {
        format!("{conclusion}: {difference_text}.{sample_size_hint}")
    }
}

/// A sentence to append, if too few courses differed for any lead to be clear, or for a lopsided one.
fn format_sample_size_hint(view: &View<'_>, difference: &PairedDifference) -> Option<String> {
    let noun = get_course_noun(view.event);
    let (differing_count, min_differing_count) = (
        difference.get_nonzero_count(),
        PairedDifference::MIN_NONZERO_COUNT,
    );
    let has_few_differing = (1..min_differing_count).contains(&differing_count);
    if !has_few_differing && (difference.is_significant() || !difference.is_lopsided()) {
        return None;
    }
    let required_course_count = find_separating_count(
        2,
        difference.get_course_count(),
        &[difference],
        |difference, course_count| difference.project_clarity(course_count),
    );
    let required_course_count = required_course_count
        .unwrap_or((difference.get_course_count() * min_differing_count).div_ceil(differing_count));
    let suggestion = match get_course_file_limit(view) {
        Some(file_count) if file_count < required_course_count => format!(
            "that takes {}, and you have {}. Add more files, since repeats count once",
            format_count(required_course_count, "case file"),
            format_thousands(file_count)
        ),
        _ if view.standings.distinct_course_count < view.standings.course_count => format!(
            "that takes {}, since repeats count once",
            format_count(required_course_count, &format!("distinct {noun}"))
        ),
        _ => format!("play at least {}", format_thousands(required_course_count)),
    };
    Some(if has_few_differing {
        format!(
            " It takes {min_differing_count} {noun}s that differ, and {differing_count} did; at this rate, {suggestion}."
        )
    } else {
        format!(" At this rate, {suggestion}.")
    })
}

/// Writes, for each of the two bots in `row`, the number of courses on which the bot scored worse,
/// and the largest score gaps.
pub fn write_score_gaps(
    out: &mut dyn Write,
    view: &View<'_>,
    row: &DifferenceRow<'_>,
) -> io::Result<()> {
    let noun = get_course_noun(view.event);
    let scoreboard = &view.standings.scoreboard;
    let [bot, baseline] = [row.bot, row.baseline].map(format_name);
    let sides = [
        (
            row.score_difference.bot,
            [&bot, &baseline],
            row.worse_on,
            &row.worst,
        ),
        (
            row.score_difference.baseline,
            [&baseline, &bot],
            row.better_on,
            &row.best,
        ),
    ];
    if row.worse_on + row.better_on > 0 {
        writeln!(out)?;
    }
    for (bot_index, [loser, winner], course_count, score_gaps) in sides {
        if course_count == 0 {
            continue;
        }
        writeln!(
            out,
            "{loser} is worse than {winner} on {} of {}{}:",
            format_thousands(course_count),
            format_count(row.courses, noun),
            if course_count > score_gaps.len() as u64 {
                ", most of all"
            } else {
                ""
            }
        )?;
        for score_gap in score_gaps {
            writeln!(
                out,
                "  {}: {bot} {}, {baseline} {}",
                format_course_label(view.event, score_gap.seed),
                format_course_result(scoreboard, score_gap.score),
                format_course_result(scoreboard, score_gap.baseline_score)
            )?;
            let replay_command =
                commands::format_replay_seed_command(view.results, bot_index, score_gap.seed);
            writeln!(out, "    {}", apply_style(DIM_STYLE, replay_command))?;
        }
    }
    Ok(())
}

fn format_course_result(scoreboard: &Scoreboard, score: Option<f64>) -> String {
    match score {
        None => "failed".into(),
        Some(_) if scoreboard.is_pass_or_fail() => "passed".into(),
        Some(score) => score.to_string(),
    }
}

pub fn format_score_unit(event: &Event) -> String {
    format!("{} score", event.game.ranking.as_str())
}
