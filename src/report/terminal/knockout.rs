//! Renders a knockout's bracket as terminal text.
//!
//! [`write_bracket`] takes a [`BracketView`] and prints one table per round, with one row per
//! [`SeriesRow`].

use std::io::{self, Write};

use itertools::Itertools;

use crate::report::table::{self, Column};
use crate::report::text::{BOLD_STYLE, MISSING_VALUE, WARNING_STYLE, apply_style, sanitize_text};
use crate::report::view::knockout::{BracketView, SeriesRow, SeriesSideRow};

pub fn write_bracket(out: &mut dyn Write, view: &BracketView<'_>) -> io::Result<()> {
    let title = format!("A {}, from seed {}", view.title, view.seed);
    writeln!(
        out,
        "{}\n{}",
        apply_style(BOLD_STYLE, title),
        view.rules_text
    )?;
    for note in &view.notes {
        writeln!(out, "{note}")?;
    }
    for round in &view.rounds {
        let round_table = table::render_table(build_round_columns(&round.series));
        write!(
            out,
            "\n{}\n{round_table}",
            apply_style(BOLD_STYLE, &round.name)
        )?;
    }
    let result_line = match view.winner {
        Some(winner) => apply_style(BOLD_STYLE, format!("Winner: {}", sanitize_text(winner))),
        None => apply_style(
            WARNING_STYLE,
            "The knockout is unfinished, and has no winner.",
        ),
    };
    writeln!(
        out,
        "\n{result_line}\n{} stored in {}; `arena report` makes its page.",
        view.play_count_text,
        sanitize_text(&view.results_path)
    )
}

/// Builds the table columns for one round. The winner of each series is listed first.
fn build_round_columns(series_rows: &[SeriesRow<'_>]) -> Vec<Column> {
    let sides = series_rows.iter().map(|series| match &series.bots {
        [upper, Some(lower)] if lower.has_won => [Some(lower), upper.as_ref()],
        [upper, lower] => [upper.as_ref(), lower.as_ref()],
    });
    let format_side = |side: Option<&SeriesSideRow<'_>>| match side {
        Some(side) => format!("({}) {}", side.seeding, sanitize_text(side.name)),
        None => MISSING_VALUE.into(),
    };
    let points = sides.clone().map(|sides| {
        let formatted_points = sides
            .into_iter()
            .flatten()
            .map(|side| &side.formatted_points);
        formatted_points
            .filter(|points| !points.is_empty())
            .join(" : ")
    });
    let is_decided = series_rows.iter().all(|series| series.winner.is_some());
    vec![
        Column::from_text(
            if is_decided { "winner" } else { "bot" },
            sides.clone().map(|[first, _]| format_side(first)),
        ),
        Column::from_text(
            "against",
            sides.clone().map(|[_, second]| format_side(second)),
        ),
        Column::from_numbers("points", points),
        Column::from_text(
            "decided",
            series_rows
                .iter()
                .map(|series| series.get_decision_label().into()),
        ),
    ]
}
