//! View model of the matrix of results by solver and course.

use itertools::Itertools;
use serde::Serialize;

use super::{View, to_milliseconds};
use crate::analysis::{GridEntry, GridRow};
use crate::event::Event;
use crate::report::labels::{format_course_label, get_course_noun};
use crate::report::table::Column;
use crate::report::text::{self, MISSING_VALUE, sanitize_text};

/// The result of each solver on each course. Serialized as a flat list of cells, ordered by course.
#[derive(Serialize)]
#[serde(transparent)]
pub struct GridView<'a> {
    cells: Vec<CellRow<'a>>,
    #[serde(skip)]
    rows: &'a [GridRow],
}

#[derive(Serialize)]
struct CellRow<'a> {
    bot: &'a str,
    seed: u64,
    file: Option<&'a str>,
    runs: usize,
    passed: usize,
    verdict: &'a str,
    score: Option<f64>,
    cpu_ms: MinMedianMax,
}

#[derive(Serialize)]
struct MinMedianMax {
    #[serde(rename = "least")]
    min: f64,
    median: f64,
    #[serde(rename = "most")]
    max: f64,
}

impl<'a> GridView<'a> {
    pub fn new(event: &'a Event, rows: &'a [GridRow]) -> Self {
        let mut cells = Vec::new();
        for row in rows {
            for (participant, cell) in event.participants.iter().zip(&row.entries) {
                let Some(cell) = cell else { continue };
                let [min, median, max] = cell.cpu_times.map(to_milliseconds);
                cells.push(CellRow {
                    bot: &participant.name,
                    seed: row.seed,
                    file: event.courses.get_file_path(row.seed),
                    runs: cell.run_count,
                    passed: cell.pass_count,
                    verdict: cell.verdict.as_str(),
                    score: cell.score,
                    cpu_ms: MinMedianMax { min, median, max },
                });
            }
        }
        Self { cells, rows }
    }

    pub fn format_title(&self, view: &View<'_>) -> String {
        let noun = get_course_noun(view.event);
        if self.cells.iter().any(|cell| cell.runs > 1) {
            format!("Each {noun}, with the median CPU time (least to most)")
        } else {
            format!("Each {noun}, with the CPU time")
        }
    }

    /// Builds one column per solver, or one column per course if there are more solvers than
    /// courses.
    pub fn build_columns(&self, view: &View<'_>) -> Vec<Column> {
        let event = view.event;
        let bots = view.standings.iter_ranked_bots().collect_vec();
        let names = bots
            .iter()
            .map(|&bot_index| sanitize_text(&event.participants[bot_index].name));
        let courses = self
            .rows
            .iter()
            .map(|row| format_course_label(event, row.seed));
        // A pass/fail checker scores every passing run as 1.
        let has_points =
            (self.cells.iter()).any(|cell| cell.score.is_some_and(|score| score != 1.0));
        let format_cell = |row: &GridRow, bot_index: usize| match &row.entries[bot_index] {
            Some(cell) => format_grid_entry(cell, has_points),
            None => MISSING_VALUE.into(),
        };
        if bots.len() > self.rows.len() {
            let course_columns = courses.zip(self.rows).map(|(course, row)| {
                Column::from_text(
                    &course,
                    bots.iter().map(|&bot_index| format_cell(row, bot_index)),
                )
            });
            return [Column::from_text("solver", names)]
                .into_iter()
                .chain(course_columns)
                .collect();
        }
        let bot_columns = names.zip(&bots).map(|(name, &bot_index)| {
            Column::from_text(
                &name,
                self.rows.iter().map(|row| format_cell(row, bot_index)),
            )
        });
        [Column::from_text(get_course_noun(view.event), courses)]
            .into_iter()
            .chain(bot_columns)
            .collect()
    }
}

/// Formats `cell` as "pass 1.2 ms (1.1 ms to 1.6 ms)" or "timeout in 1 of 3, 9.9 s (...)".
fn format_grid_entry(cell: &GridEntry, has_points: bool) -> String {
    let failed_count = cell.run_count - cell.pass_count;
    let result = match cell.score.filter(|_| has_points) {
        Some(score) if failed_count == 0 => text::format_score(score) + ",",
        None if failed_count == 0 => "pass".into(),
        _ if cell.pass_count == 0 => cell.verdict.to_string(),
        _ => format!("{} in {failed_count} of {},", cell.verdict, cell.run_count),
    };
    let [min, median, max] = cell.cpu_times.map(text::format_time);
    match cell.run_count {
        1 => format!("{result} {median}"),
        _ => format!("{result} {median} ({min} to {max})"),
    }
}
