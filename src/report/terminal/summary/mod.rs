//! Writes the terminal summary that `arena duel`, `arena ladder` and `arena time` print on
//! completion.
//!
//! The entry point is [`write_summary`], which takes a `View`. It writes the title and the caveats,
//! delegates the body to the `duel`, `ladder` or `timing` module, and ends with suggested commands.
//! The HTML report reuses the title, the caveats and the conclusions.

pub mod duel;
pub(super) mod ladder;
pub mod leaders;
pub mod scores;
pub mod timing;

use std::io::{self, Write};

use itertools::Itertools;

pub use self::ladder::write_standings_table;
use crate::analysis::Standings;
use crate::event::{Event, EventKind, LineupPolicy, Objective, RulesEntry};
use crate::game::{self, racetrack};
use crate::model::{Run, Verdict, format_count, format_thousands, is_cpu_bound};
use crate::report::labels::{format_course_range, format_name, format_play_count, get_course_noun};
use crate::report::text::{
    BOLD_STYLE, DIM_STYLE, ERROR_STYLE, WARNING_STYLE, apply_style, format_excerpt, sanitize_text,
};
use crate::report::view::{View, metrics};
use crate::report::{commands, table};

pub const LOWER_IS_BETTER: &str = "In the referee's points, lower is better.";

pub fn write_summary(out: &mut dyn Write, view: &View<'_>) -> io::Result<()> {
    let View {
        event, standings, ..
    } = *view;
    writeln!(
        out,
        "{}",
        apply_style(BOLD_STYLE, format_event_title(event, standings))
    )?;
    writeln!(out, "{}", apply_style(DIM_STYLE, format_run_counts(view)))?;
    for caveat in build_caveats(event, standings) {
        writeln!(out, "{}", apply_style(WARNING_STYLE, caveat))?;
    }
    if let Some(baseline) = &view.baseline {
        let table = table::render_table(baseline.build_columns(view));
        let notes = apply_style(DIM_STYLE, baseline.build_notes(view).join("\n"));
        writeln!(
            out,
            "\nAgainst {}:\n{table}{notes}",
            baseline.format_label()
        )?;
        if event.kind == EventKind::Time {
            timing::write_comparisons(out, view)?;
        }
        return Ok(());
    }
    if let Some(grouping) = &view.grouping {
        return write!(
            out,
            "\n{}:\n{}",
            grouping.format_title(),
            table::render_table(grouping.build_columns(view))
        );
    }
    if standings.course_count > 0 {
        match event.kind {
            EventKind::Duel => duel::write_duel_summary(out, view),
            EventKind::Ladder | EventKind::Knockout | EventKind::Tuning => {
                ladder::write_ladder_summary(out, view)
            }
            EventKind::Time => timing::write_timing_summary(out, view),
        }?;
    }
    for participant in &event.participants {
        if let Some(problem) = &participant.problem {
            let (first_line, remaining_lines) = problem.split_once('\n').unwrap_or((problem, ""));
            write!(
                out,
                "\n{} {}\n{}",
                apply_style(
                    ERROR_STYLE,
                    format!("{} is unplayable:", format_name(&participant.name))
                ),
                sanitize_text(first_line),
                format_excerpt(remaining_lines, 4, 20)
            )?;
        }
    }
    write_wrong_game_warnings(out, view)?;
    write_next_steps(out, view)
}

/// Warns about each bot that failed every run at its first reply. `arena duel` and `arena time`
/// have different default games, so a bot is easily run on the wrong game.
fn write_wrong_game_warnings(out: &mut dyn Write, view: &View<'_>) -> io::Result<()> {
    let event = view.event;
    let is_duel_or_timing = matches!(event.kind, EventKind::Duel | EventKind::Time);
    if !is_duel_or_timing || !matches!(event.rules, RulesEntry::BuiltIn(_)) {
        return Ok(());
    }
    let (current_game, other_game) = (&event.game.name, game::get_other_game(&event.game.name));
    let other_game = other_game.get_info().name;
    for bot in view.iter_ranked_bots() {
        let standing = bot.standing;
        // In a racetrack, the maze move `UP` is a valid no-op, so a maze bot ends as `unfinished`.
        let unfinished = standing.verdict_counts.get(&racetrack::UNFINISHED);
        let immediate_failure_count = standing.startup_failure_count + unfinished.unwrap_or(&0);
        let mut failures = standing.failures.iter();
        let is_resource_failure =
            failures.any(|failure| has_exhausted_resources(event, &failure.run));
        if standing.run_count > 0
            && immediate_failure_count == standing.run_count
            && !is_resource_failure
        {
            let warning = format!(
                "{} failed every course at its first reply. If it plays {other_game} and not {}, add --game {other_game}.",
                format_name(bot.name),
                sanitize_text(current_game)
            );
            writeln!(out, "\n{}", apply_style(WARNING_STYLE, warning))?;
        }
    }
    Ok(())
}

/// Returns whether `run` ran out of memory, or timed out while computing. Such a failure does not
/// suggest the wrong game.
fn has_exhausted_resources(event: &Event, run: &Run) -> bool {
    let verdict = &run.run_verdict.verdict;
    *verdict == Verdict::OUT_OF_MEMORY
        || (*verdict == Verdict::TIMEOUT && is_cpu_bound(run.usage.cpu_time, event.limits.time))
}

fn write_bot_figures(out: &mut dyn Write, view: &View<'_>) -> io::Result<()> {
    match metrics::build_figure_columns(view) {
        Some(columns) => write!(
            out,
            "\n{}:\n{}",
            metrics::TABLE_TITLE,
            table::render_table(columns)
        ),
        None => Ok(()),
    }
}

fn format_run_counts(view: &View<'_>) -> String {
    let file = sanitize_text(&view.results_path);
    if view.is_read_only {
        return format!(
            "{} stored in {file}",
            format_play_count(view.event, view.runs_reused)
        );
    }
    let reused = match view.runs_reused / view.event.get_lineup_size().max(1) as u64 {
        0 => String::new(),
        reused_count => format!(", {} reused", format_thousands(reused_count)),
    };
    format!(
        "{} played{reused}; stored in {file}",
        format_play_count(view.event, view.runs_played)
    )
}

pub fn format_event_title(event: &Event, standings: &Standings) -> String {
    let shard = event
        .shard
        .map(|shard| format!(", shard {shard}"))
        .unwrap_or_default();
    let league = event
        .rules
        .get_league()
        .map(|level| format!(", league {level}"));
    let league = league.unwrap_or_default();
    let course_count = format_count(standings.course_count, get_course_noun(event));
    let courses = if event.game.is_scored && event.courses.has_file_sources() {
        format!(
            "{course_count} from {}",
            format_count(event.courses.sources.len(), "file")
        )
    } else if let Some(game_seed) = event.rules.get_fixed_game_seed() {
        format!("game seed {game_seed}")
    } else {
        format_course_range(event, standings.course_count)
    };
    format!(
        "{} {}{league}{shard}: {courses}",
        sanitize_text(&event.game.name),
        event.kind,
    )
}

/// Returns the number of course files if it limits the number of distinct courses. Returns `None`
/// if courses are generated, or if repeats had different results and therefore count as distinct.
fn get_course_file_limit(view: &View<'_>) -> Option<u64> {
    let courses = &view.event.courses;
    let file_count = courses.sources.len() as u64;
    (courses.has_file_sources() && view.standings.distinct_course_count <= file_count)
        .then_some(file_count)
}

/// Returns whether a higher course count would only repeat the course files.
fn has_exhausted_course_files(view: &View<'_>) -> bool {
    get_course_file_limit(view).is_some_and(|file_count| view.standings.course_count > file_count)
}

/// Explains how the winner is determined in a duel whose matches include other bots.
fn describe_multiplayer_duel(event: &Event) -> String {
    let [first, second] = [0, 1].map(|bot_index| format_name(&event.participants[bot_index].name));
    let mut opponent_names = event.participants[2..]
        .iter()
        .map(|participant| format_name(&participant.name));
    let opponents_text = match opponent_names.len() {
        0 => format!("copies of {second}"),
        _ => opponent_names.join(", "),
    };
    format!(
        "{first} and {second} took each seat in turn against {opponents_text}; the one that placed higher there wins."
    )
}

/// Returns the caveats that affect the interpretation of `standings`, one sentence each.
pub fn build_caveats(event: &Event, standings: &Standings) -> Vec<String> {
    let noun = get_course_noun(event);
    let Standings {
        course_count,
        distinct_course_count,
        impassable_course_count,
        ..
    } = *standings;
    let mut caveats = Vec::new();
    if !event.has_enough_bots() {
        caveats.push("Too few bots are playable to schedule a match.".into());
    } else if course_count < event.count_shard_courses() {
        caveats.push(format!(
            "Unfinished: only the {noun}s that every bot has completed count, {course_count} of {}.",
            event.count_shard_courses()
        ));
    }
    if let (EventKind::Duel, [first, second, ..]) = (event.kind, &event.participants[..])
        && first.fingerprint.is_some()
        && first.fingerprint == second.fingerprint
    {
        let [first, second] = [first, second].map(|participant| format_name(&participant.name));
        caveats.push(format!("{first} and {second} are the very same program."));
    }
    if event.game.objective == Objective::Min {
        caveats.push(LOWER_IS_BETTER.into());
    }
    caveats.extend(scores::build_ranking_caveats(event, standings));
    if event.lineups == LineupPolicy::Sample {
        caveats.push(format!(
            "Each {noun} has a sample of the lineups; more {noun}s cover more lineups."
        ));
    }
    if event.is_indirect_duel() {
        caveats.push(describe_multiplayer_duel(event));
    }
    if distinct_course_count < course_count {
        caveats.push(format!(
            "Repeats of a {noun} count once: the intervals rest on {}.",
            format_count(distinct_course_count, &format!("distinct {noun}"))
        ));
    }
    if impassable_course_count > 0 {
        caveats.push(format!("Nobody can pass {impassable_course_count} of these courses: no solution is within the move limit."));
    }
    if !event.sandbox {
        caveats.push("Played without the sandbox.".into());
    }
    caveats
}

fn write_next_steps(out: &mut dyn Write, view: &View<'_>) -> io::Result<()> {
    let View {
        event,
        results,
        standings,
        ..
    } = *view;
    let mut next_steps = Vec::new();
    if let Some(participant) = event
        .participants
        .iter()
        .find(|participant| participant.fingerprint.is_none())
    {
        next_steps.push((
            commands::format_check_command(view, &participant.source),
            "what to fix",
        ));
    }
    if event.shard.is_some() {
        next_steps.push((
            format!(
                "{} ... --out all.db",
                commands::format_results_command("merge", results)
            ),
            "join the shards",
        ));
    } else if standings.course_count > 0 {
        let replay = if event.kind == EventKind::Duel {
            commands::format_replay_bot_command(results, 0)
        } else {
            commands::format_results_command("replay", results)
        };
        next_steps.push((
            replay,
            if event.kind == EventKind::Duel {
                "its most informative match"
            } else {
                "the most informative run; or --bot NAME"
            },
        ));
        next_steps.push((
            format!(
                "{} --out report.html",
                commands::format_results_command("report", results)
            ),
            "a page with plots and replays",
        ));
    }
    if !next_steps.is_empty() {
        writeln!(out, "\nNext:")?;
    }
    next_steps.iter().try_for_each(|(command, purpose)| {
        writeln!(
            out,
            "  {command}  {}",
            apply_style(DIM_STYLE, format!("# {purpose}"))
        )
    })
}
