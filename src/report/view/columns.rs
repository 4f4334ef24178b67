//! Defines the standings columns for the terminal, the HTML page and CSV.

use itertools::Itertools;

use super::baseline::BaselineRow;
use super::bot::ScoresRow;
use super::{BotRow, View, can_stop_runs_early, weakness};
use crate::analysis::Scoreboard;
use crate::event::{EventKind, Ranking};
use crate::model::{Mode, format_count, format_thousands};
use crate::report::labels::{format_name, get_course_noun};
use crate::report::table::Column;
use crate::report::terminal::summary::scores;
use crate::report::text::{self, format_optional};

/// A typed CSV cell value before formatting. `None` is written as an empty cell.
pub enum TableCell<'a> {
    Text(Option<&'a str>),
    Count(Option<u64>),
    Number(Option<f64>),
}

/// Extracts one CSV column's value from a `BotRow`.
pub type CsvColumn = for<'a> fn(&BotRow<'a>) -> TableCell<'a>;

/// Leading CSV columns of the standings. One count column per verdict follows them.
pub const CSV_BASE_COLUMNS: &[(&str, CsvColumn)] = &[
    ("rank", |bot| get_rank_cell(bot.rank)),
    ("name", |bot| TableCell::Text(Some(bot.name))),
    ("elo", |bot| TableCell::Number(bot.elo)),
    ("elo_low", |bot| TableCell::Number(bot.elo_low)),
    ("elo_high", |bot| TableCell::Number(bot.elo_high)),
    ("rank_best", |bot| get_rank_cell(bot.rank_best)),
    ("rank_worst", |bot| get_rank_cell(bot.rank_worst)),
    ("wins", |bot| TableCell::Count(Some(bot.wins))),
    ("draws", |bot| TableCell::Count(Some(bot.draws))),
    ("losses", |bot| TableCell::Count(Some(bot.losses))),
    ("runs", |bot| TableCell::Count(Some(bot.runs))),
    ("passed", |bot| TableCell::Count(Some(bot.passed))),
    ("moves_per_par", |bot| TableCell::Number(bot.moves_per_par)),
    ("mean_points", |bot| TableCell::Number(bot.mean_points)),
    ("mode", |bot| TableCell::Text(bot.mode.map(Mode::as_str))),
    ("problem", |bot| TableCell::Text(bot.problem)),
    ("fingerprint", |bot| TableCell::Text(bot.fingerprint)),
];

const CSV_RATE_COLUMNS: &[(&str, CsvColumn)] = &[
    ("pass_rate", |bot| TableCell::Number(bot.pass_rate)),
    ("score", |bot| TableCell::Number(bot.score)),
];

const CSV_SCORE_COLUMNS: &[(&str, CsvColumn)] = &[
    ("relative", |bot| get_score_cell(bot, |row| row.relative)),
    ("relative_low", |bot| {
        get_score_cell(bot, |row| row.relative_low)
    }),
    ("relative_high", |bot| {
        get_score_cell(bot, |row| row.relative_high)
    }),
    ("total", |bot| get_score_cell(bot, |row| row.total)),
    ("total_low", |bot| get_score_cell(bot, |row| row.total_low)),
    ("total_high", |bot| {
        get_score_cell(bot, |row| row.total_high)
    }),
];

const CSV_SOURCE_COLUMNS: &[(&str, CsvColumn)] = &[
    ("source", |bot| TableCell::Text(Some(bot.source))),
    ("entry", |bot| TableCell::Text(bot.entry)),
    ("language", |bot| TableCell::Text(bot.language)),
];

const CSV_USAGE_COLUMNS: &[(&str, CsvColumn)] = &[
    ("cpu_ms_median", |bot| TableCell::Number(bot.cpu_ms.median)),
    ("cpu_ms_worst", |bot| TableCell::Number(bot.cpu_ms.worst)),
    ("wall_ms_median", |bot| {
        TableCell::Number(bot.wall_ms.median)
    }),
    ("wall_ms_worst", |bot| TableCell::Number(bot.wall_ms.worst)),
    ("peak_kib_worst", |bot| {
        TableCell::Number(bot.peak_kib.worst)
    }),
];

const CSV_BASELINE_COLUMNS: &[(&str, CsvColumn)] = &[
    ("against", |bot| get_baseline_cell(bot, |row| row.against)),
    ("against_low", |bot| {
        get_baseline_cell(bot, |row| row.against_low)
    }),
    ("against_high", |bot| {
        get_baseline_cell(bot, |row| row.against_high)
    }),
];

const CSV_TOO_FEW_COURSES: &[(&str, CsvColumn)] = &[("courses_for_ranks", |bot| {
    TableCell::Count(bot.courses_for_ranks)
})];

/// Returns the CSV columns that follow the verdict counts.
pub fn list_trailing_csv_columns(view: &View<'_>) -> Vec<(&'static str, CsvColumn)> {
    let column_groups = [
        (CSV_RATE_COLUMNS, true),
        (CSV_SCORE_COLUMNS, view.event.game.is_scored),
        (CSV_SOURCE_COLUMNS, true),
        (CSV_USAGE_COLUMNS, view.event.kind == EventKind::Time),
        (CSV_BASELINE_COLUMNS, view.baseline.is_some()),
        (
            CSV_TOO_FEW_COURSES,
            view.standings.courses_for_ranks.is_some(),
        ),
    ];
    let enabled_groups = column_groups
        .into_iter()
        .filter(|&(_, is_enabled)| is_enabled);
    enabled_groups
        .flat_map(|(group, _)| group)
        .copied()
        .collect()
}

fn get_baseline_cell(
    bot: &BotRow<'_>,
    get_field: fn(BaselineRow<'_>) -> Option<f64>,
) -> TableCell<'static> {
    TableCell::Number(bot.baseline_comparison.and_then(get_field))
}

fn get_score_cell(bot: &BotRow<'_>, get_field: fn(ScoresRow) -> Option<f64>) -> TableCell<'static> {
    TableCell::Number(bot.scores.and_then(get_field))
}

fn get_rank_cell(rank: Option<usize>) -> TableCell<'static> {
    TableCell::Count(rank.map(|rank| rank as u64))
}

/// Builds the standings columns that the terminal and the HTML page share.
pub fn build_standings_columns(view: &View<'_>) -> Vec<Column> {
    let game = &view.event.game;
    let mut columns = vec![
        view.build_numeric_column("#", |bot| Some(bot.rank?.to_string())),
        view.build_text_column("bot", |bot| Some(format_name(bot.name))),
    ];
    if view.is_rated() {
        columns.extend([
            view.build_numeric_column("Elo", |bot| bot.elo.map(text::format_elo)),
            view.build_numeric_column("95% interval", |bot| {
                Some(text::format_elo_interval(bot.standing.rating?.elo))
            })
            .with_drop_priority(1),
        ]);
    }
    if let Some(scoreboard) = view.get_scoreboard() {
        columns.extend(build_score_columns(view, scoreboard));
    }
    if view.has_rank_ranges() && view.standings.courses_for_ranks.is_none() {
        columns.push(
            view.build_numeric_column("ranks", |bot| {
                Some([bot.rank_best?, bot.rank_worst?].iter().dedup().join("-"))
            })
            .with_drop_priority(5),
        );
    }
    if view.is_ranked_by_wins() {
        columns.extend([
            view.build_numeric_column("score", |bot| {
                Some(text::format_score_percent(bot.standing.score))
            }),
            view.build_numeric_column("W-D-L", |bot| {
                bot.rank
                    .map(|_| text::format_win_draw_loss(bot.standing.score))
            })
            .with_drop_priority(if view.is_rated() { 7 } else { 1 }),
        ]);
    }
    if game.is_scored && view.get_scoreboard().is_none() {
        columns.push(
            view.build_numeric_column("mean points", |bot| {
                Some(format!("{:.2}", bot.mean_points?))
            })
            .with_drop_priority(4),
        );
    } else if !game.is_scored && !can_stop_runs_early(view.event) {
        columns.push(build_success_column(view).with_drop_priority(2));
        if view.bots.iter().any(|bot| bot.moves_per_par.is_some()) {
            columns.push(
                view.build_numeric_column("moves/par", format_moves_per_par)
                    .with_drop_priority(4),
            );
        }
    }
    if view.is_large_timing() {
        columns.extend(build_charged_time_columns(view));
        columns.extend(build_brief_usage_columns(view));
    } else if view.event.kind == EventKind::Time {
        columns.extend(build_usage_columns(view));
    } else {
        columns.extend(build_charged_time_columns(view));
    }
    if view
        .iter_ranked_bots()
        .any(|bot| bot.bot_selected_mode.is_some())
    {
        columns.push(
            view.build_text_column("mode", |bot| Some(bot.bot_selected_mode?.as_str().into()))
                .with_drop_priority(2),
        );
    }
    if view
        .bots
        .iter()
        .any(|bot| bot.get_directory_entry_point().is_some())
    {
        columns.push(
            view.build_text_column("entry", |bot| {
                bot.get_directory_entry_point().map(format_entry_point)
            })
            .with_drop_priority(2),
        );
    }
    columns.extend(weakness::build_weakness_column(view));
    columns.push(
        view.build_text_column("failures", |bot| bot.format_failure_status())
            .with_drop_priority(3),
    );
    columns
}

fn build_passed_column(view: &View<'_>) -> Column {
    view.build_numeric_column("passed", |bot| {
        bot.rank
            .map(|_| text::format_count_of_total(bot.passed, bot.runs))
    })
}

/// Builds the column of passing runs: a count in a timing, a percentage in other events.
fn build_success_column(view: &View<'_>) -> Column {
    if view.event.kind == EventKind::Time {
        return build_passed_column(view);
    }
    view.build_numeric_column(&view.event.game.success, |bot| {
        Some(text::format_proportion(bot.passed, bot.runs))
    })
}

fn build_charged_time_columns(view: &View<'_>) -> [Column; 2] {
    let unit = if view.event.game.has_turns {
        "move"
    } else {
        "run"
    };
    [
        view.build_numeric_column(&format!("time/{unit}"), |bot| {
            bot.standing
                .compute_mean_request_time()
                .map(text::format_time)
        }),
        view.build_numeric_column(&format!("worst {unit}"), |bot| {
            bot.standing.get_max_request_time().map(text::format_time)
        }),
    ]
    .map(|column| column.with_drop_priority(6))
}

/// Builds the median and maximum CPU time, wall time and memory columns. For a small timing, the
/// terminal prints the same values under each solver.
fn build_usage_columns(view: &View<'_>) -> Vec<Column> {
    let mut columns = Vec::new();
    for (statistic, quantile) in [("median", 0.5), ("worst", 1.0)] {
        columns.extend([
            view.build_numeric_column(&format!("{statistic} CPU"), |bot| {
                Some(text::format_micros(
                    bot.standing.cpu_us.compute_quantile(quantile),
                ))
            }),
            view.build_numeric_column(&format!("{statistic} wall"), |bot| {
                Some(text::format_micros(
                    bot.standing.wall_us.compute_quantile(quantile),
                ))
            }),
            view.build_numeric_column(&format!("{statistic} memory"), |bot| {
                Some(text::format_kib(
                    bot.standing.peak_kib.compute_quantile(quantile),
                ))
            }),
        ]);
    }
    columns
        .into_iter()
        .map(|column| column.with_drop_priority(6))
        .collect()
}

fn build_brief_usage_columns(view: &View<'_>) -> [Column; 2] {
    [
        view.build_numeric_column("median CPU", |bot| {
            Some(text::format_micros(
                bot.standing.cpu_us.compute_quantile(0.5),
            ))
        })
        .with_drop_priority(7),
        view.build_numeric_column("memory", |bot| {
            Some(text::format_kib(
                bot.standing.peak_kib.compute_quantile(1.0),
            ))
        })
        .with_drop_priority(5),
    ]
}

/// Builds the columns for a ranking by scores, starting with the ranking metric.
fn build_score_columns(view: &View<'_>, scoreboard: &Scoreboard) -> Vec<Column> {
    let passed = build_passed_column(view);
    if scoreboard.is_pass_or_fail() {
        return vec![passed];
    }
    let total = view.build_numeric_column("total", |bot| {
        Some(text::format_total(
            bot.scores?.total?,
            bot.has_partial_total,
        ))
    });
    let mut columns = Vec::new();
    if view.should_show_relative() {
        columns.extend([
            view.build_numeric_column("relative", |bot| {
                bot.scores?.relative.map(text::format_relative_score)
            }),
            view.build_numeric_column("95% interval", |bot| {
                text::format_interval(
                    scoreboard.estimate_relative_score(bot.bot_index)?,
                    text::format_relative_score,
                )
            })
            .with_drop_priority(1),
            total.with_drop_priority(4),
        ]);
    } else {
        columns.push(total);
    }
    if view.event.game.ranking == Ranking::Total {
        columns.push(
            view.build_numeric_column("95% interval", |bot| {
                text::format_interval(
                    scoreboard
                        .estimate_total_score(bot.bot_index)
                        .filter(|_| !bot.has_partial_total)?,
                    text::format_score,
                )
            })
            .with_drop_priority(1),
        );
    }
    columns.extend([
        view.build_numeric_column("mean score", |bot| bot.mean_points.map(text::format_score))
            .with_drop_priority(7),
        passed.with_drop_priority(2),
    ]);
    columns
}

/// Returns the explanatory note for the standings columns, if one is needed.
pub fn build_standings_note(view: &View<'_>) -> Option<String> {
    let sentences = [explain_missing_ranges(view), explain_figures(view)];
    Some(sentences.into_iter().flatten().join("\n")).filter(|note| !note.is_empty())
}

fn explain_missing_ranges(view: &View<'_>) -> Option<String> {
    let noun = get_course_noun(view.event);
    let needed_count = view.standings.courses_for_ranks?;
    view.has_rank_ranges().then(|| {
        format!(
            "The {noun}s are too few for rank ranges: at this rate, {} need {}, and have played {}.",
            format_count(view.iter_ranked_bots().count(), "bot"),
            format_count(needed_count, &format!("distinct {noun}")),
            format_thousands(view.distinct_courses)
        )
    })
}

fn explain_figures(view: &View<'_>) -> Option<String> {
    if view.get_scoreboard().is_some() {
        return scores::explain_ranking(view);
    }
    view.bots.iter().any(has_partial_par_ratio).then(|| {
        format!(
            "In brackets: only its runs that {}, which may be the easy ones.",
            text::sanitize_text(&view.event.game.success)
        )
    })
}

/// Sanitizes `entry_point` and truncates it from the start to `MAX_CHARS`, which preserves the file
/// name.
fn format_entry_point(entry_point: &str) -> String {
    const MAX_CHARS: usize = 30;
    let reversed: String = text::sanitize_text(entry_point).chars().rev().collect();
    text::truncate_end(&reversed, MAX_CHARS)
        .chars()
        .rev()
        .collect()
}

fn has_partial_par_ratio(bot: &BotRow<'_>) -> bool {
    bot.moves_per_par.is_some() && bot.passed < bot.runs
}

fn format_moves_per_par(bot: &BotRow<'_>) -> Option<String> {
    Some(text::format_par_ratio(
        bot.moves_per_par?,
        has_partial_par_ratio(bot),
    ))
}

impl View<'_> {
    fn build_numeric_column(
        &self,
        title: &str,
        format_cell: impl Fn(&BotRow<'_>) -> Option<String>,
    ) -> Column {
        Column::from_numbers(
            title,
            self.bots.iter().map(format_cell).map(format_optional),
        )
    }

    pub(super) fn build_text_column(
        &self,
        title: &str,
        format_cell: fn(&BotRow<'_>) -> Option<String>,
    ) -> Column {
        Column::from_text(
            title,
            self.bots.iter().map(format_cell).map(format_optional),
        )
    }
}
