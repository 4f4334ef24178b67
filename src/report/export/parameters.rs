//! Exports the result of a tuning, one row per parameter.

use std::io::Write;

use anyhow::Result;

use super::{ExportFormat, ExportWriter};
use crate::report::view::tuning::TuningView;

const COLUMNS: [&str; 7] = [
    "name",
    "low",
    "high",
    "start",
    "best",
    "on_bound",
    "has_effect",
];

pub fn export_parameters(
    out: &mut dyn Write,
    view: &TuningView<'_>,
    format: ExportFormat,
) -> Result<()> {
    let mut export_writer = ExportWriter::open(out, format, COLUMNS.into_iter())?;
    for row in &view.tune.parameters {
        let numbers = [row.low, row.high, row.start, row.best].map(|value| value.to_string());
        let flags = [row.on_bound, row.has_effect].map(|flag| flag.to_string());
        let cells = [row.name.clone()].into_iter().chain(numbers).chain(flags);
        export_writer.write_row(row, || cells)?;
    }
    export_writer.finish_export()
}
