//! Exports the final rank of each entrant in a knockout.

use std::io::Write;

use anyhow::Result;
use itertools::Itertools;

use super::{ExportFormat, ExportWriter, TableCell, format_table_cell};
use crate::report::view::knockout::BracketView;

const COLUMNS: [&str; 5] = ["name", "seeding", "ladder_rank", "place", "lost_to"];

pub fn export_placements(
    out: &mut dyn Write,
    view: &BracketView<'_>,
    format: ExportFormat,
) -> Result<()> {
    let mut export_writer = ExportWriter::open(out, format, COLUMNS.into_iter())?;
    for entrant in view
        .entrants
        .iter()
        .sorted_by_key(|entrant| entrant.final_rank)
    {
        let cells = [
            TableCell::Text(Some(entrant.name)),
            TableCell::Count(Some(entrant.seeding as u64)),
            TableCell::Count(Some(entrant.ladder_rank as u64)),
            TableCell::Count(entrant.final_rank.map(|rank| rank as u64)),
            TableCell::Text(entrant.lost_to),
        ];
        export_writer.write_row(entrant, || cells.map(format_table_cell))?;
    }
    export_writer.finish_export()
}
