//! Formats the labels of bots, courses and runs for the terminal and the HTML pages.

use itertools::Itertools;

use super::text::{self, sanitize_text};
use crate::analysis::{BestOpponent, LossMargin, WorstRun};
use crate::event::{Event, RulesEntry};
use crate::model::{Run, format_count, format_thousands};
use crate::stats::round_to_significant_digits;

/// Sanitizes `name` and truncates it to 40 characters for use in a table.
pub fn format_name(name: &str) -> String {
    text::truncate_middle(&sanitize_text(name), 40)
}

/// Returns the singular noun for a course of `event`: "course" in a built-in game; in a contest's
/// game, "case" for a file and "seed" otherwise.
pub fn get_course_noun(event: &Event) -> &'static str {
    if matches!(event.rules, RulesEntry::BuiltIn(_)) {
        "course"
    } else if event.courses.has_file_sources() {
        "case"
    } else {
        "seed"
    }
}

/// Formats `course_count` with the first seed of `event`, e.g. "6 courses from seed 1".
pub fn format_course_range(event: &Event, course_count: u64) -> String {
    let noun = get_course_noun(event);
    let preposition = if noun == "seed" {
        "starting at"
    } else {
        "from seed"
    };
    format!(
        "{} {preposition} {}",
        format_count(course_count, noun),
        event.courses.seed
    )
}

/// Formats `run_count` as a number of matches if the bots of `event` play together, and as a number
/// of runs otherwise.
pub fn format_play_count(event: &Event, run_count: u64) -> String {
    match event.get_lineup_size() as u64 {
        ..=1 => format_count(run_count, "run"),
        lineup_size => match run_count / lineup_size {
            1 => "1 match".into(),
            match_count => format!("{} matches", format_thousands(match_count)),
        },
    }
}

/// Returns the file name of the course with `seed`, or a label such as "seed 7" if the course has
/// no file.
pub fn format_course_label(event: &Event, seed: u64) -> String {
    match event.courses.get_file_path(seed) {
        Some(file) => sanitize_text(file),
        None => format!("seed {seed}"),
    }
}

/// Formats the course and seat of `worst_run`, e.g. "seed 7, seat 1 (caves, large)".
pub fn format_run_location(event: &Event, worst_run: &WorstRun) -> String {
    if event.game.is_scored && event.game.seats == 1 {
        return format_course_label(event, worst_run.seed);
    }
    let seat = if event.game.seats > 1 {
        format!(", seat {}", worst_run.seat)
    } else {
        String::new()
    };
    let file = event.courses.get_file_path(worst_run.seed);
    let course_details = file.map_or_else(
        || {
            [&worst_run.style, &worst_run.size]
                .into_iter()
                .filter(|part| !part.is_empty())
                .join(", ")
        },
        str::to_owned,
    );
    format!(
        "seed {}{seat}{}",
        worst_run.seed,
        if course_details.is_empty() {
            course_details
        } else {
            format!(" ({})", sanitize_text(&course_details))
        }
    )
}

/// Formats a suffix such as "; lost to ada by 12 moves". Returns an empty string if `worst_run` did
/// not lose.
pub fn format_defeat_suffix(event: &Event, worst_run: &WorstRun) -> String {
    let Some(winner) = &worst_run.winner else {
        return String::new();
    };
    format_loss_to_winner(
        event,
        winner,
        &format_name(&event.participants[winner.bot].name),
    )
}

pub fn format_loss_to_winner(event: &Event, winner: &BestOpponent, winner_name: &str) -> String {
    let margin = match winner.margin {
        LossMargin::Points(points) => format!(" by {}", format_point_count(points)),
        LossMargin::Moves(moves) => format!(" by {}", format_count(moves, "move")),
        LossMargin::Verdict if event.game.is_scored => " outright".into(),
        LossMargin::Verdict => format!(
            " ({} after {})",
            sanitize_text(winner.run.run_verdict.verdict.as_str()),
            format_count(winner.run.move_count, "move")
        ),
    };
    format!("; lost to {winner_name}{margin}")
}

/// Formats `points` with six significant digits, because the difference of two scores has
/// floating-point error in the last digits.
fn format_point_count(points: f64) -> String {
    let rounded = round_to_significant_digits(points, 6);
    format!("{rounded} point{}", if rounded == 1.0 { "" } else { "s" })
}

/// Formats the verdict, score and detail of `run`, e.g. "timeout: move 3: no reply within 2s".
pub fn format_run_verdict(run: &Run) -> String {
    let score = run
        .score
        .map(|score| format!(" {score}"))
        .filter(|_| !run.run_verdict.verdict.is_fault())
        .unwrap_or_default();
    let detail = if run.run_verdict.detail.is_empty() {
        String::new()
    } else {
        format!(": {}", run.run_verdict.detail)
    };
    sanitize_text(&format!("{}{score}{detail}", run.run_verdict.verdict))
}
