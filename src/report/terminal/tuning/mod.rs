//! Renders the result of a tuning as terminal text.
//!
//! [`write_tuning_summary`] takes a [`TuningView`] and prints one table row per [`ParameterRow`],
//! followed by the conclusion, the warnings and snippets to paste.

pub mod messages;

use std::io::{self, Write};

use crate::report::table::{self, Column};
use crate::report::text::{BOLD_STYLE, WARNING_STYLE, apply_style, sanitize_text};
use crate::report::view::tuning::TuningView;

pub fn write_tuning_summary(out: &mut dyn Write, view: &TuningView<'_>) -> io::Result<()> {
    writeln!(out, "{}\n", apply_style(BOLD_STYLE, &view.title))?;
    writeln!(
        out,
        "{}",
        table::render_table(build_parameter_columns(view))
    )?;
    writeln!(out, "{}", apply_style(BOLD_STYLE, &view.conclusion))?;
    if let Some(validation_summary) = &view.validation_summary {
        writeln!(out, "{validation_summary}")?;
    }
    for warning in &view.tune.warnings {
        writeln!(out, "{}", apply_style(WARNING_STYLE, warning))?;
    }
    writeln!(out)?;
    for (label, snippet) in &view.snippets {
        writeln!(out, "{label}:\n  {snippet}")?;
    }
    let file = sanitize_text(&view.results_path);
    writeln!(
        out,
        "Stored in {file}; `arena report` plots each parameter."
    )
}

pub fn build_parameter_columns(view: &TuningView<'_>) -> Vec<Column> {
    let rows = view.tune.parameters.iter();
    let best_title = if view.is_searching {
        "best so far"
    } else {
        "found"
    };
    vec![
        Column::from_text(
            "parameter",
            rows.clone().map(|row| sanitize_text(&row.name)),
        ),
        Column::from_text(
            "range",
            rows.clone()
                .map(|row| format!("{} to {}", row.low, row.high)),
        ),
        Column::from_numbers("start", rows.clone().map(|row| row.start.to_string())),
        Column::from_numbers(best_title, rows.map(|row| row.best.to_string())),
    ]
}
