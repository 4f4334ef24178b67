//! Renders plain-text tables that fit the terminal width.

use comfy_table::{CellAlignment, presets};

use super::text::{DIM_STYLE, apply_style};

/// A table column: a title and one formatted cell per row.
pub struct Column {
    title: String,
    cells: Vec<String>,
    is_text: bool,
    /// If the table is too wide, the column with the highest value is dropped first. A column with
    /// 0 is never dropped.
    drop_priority: u8,
}

impl Column {
    /// Creates a right-aligned column. `cells` must already be sanitized.
    pub fn from_numbers(title: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self {
            title: title.to_owned(),
            cells: cells.into_iter().collect(),
            is_text: false,
            drop_priority: 0,
        }
    }

    pub fn from_text(title: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self {
            is_text: true,
            ..Self::from_numbers(title, cells)
        }
    }

    pub fn with_drop_priority(self, drop_priority: u8) -> Self {
        Self {
            drop_priority,
            ..self
        }
    }

    pub fn select_row(&self, row_index: usize) -> Self {
        Self {
            title: self.title.clone(),
            cells: vec![self.cells[row_index].clone()],
            ..*self
        }
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    pub fn cells(&self) -> &[String] {
        &self.cells
    }

    pub fn is_text(&self) -> bool {
        self.is_text
    }
}

/// Returns the width of stdout in characters, or `None` if stdout is not a terminal.
fn get_terminal_width() -> Option<usize> {
    comfy_table::Table::new()
        .width()
        .map(usize::from)
        .filter(|&width| width > 0)
}

/// Renders `columns`, dropping columns in `drop_priority` order until the table fits the terminal.
/// The result ends with a newline.
pub fn render_table(mut columns: Vec<Column>) -> String {
    let max_width = get_terminal_width().unwrap_or(usize::MAX);
    loop {
        let mut table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .force_no_tty()
            .set_header(columns.iter().map(|column| &column.title));
        let row_count = columns.first().map_or(0, |column| column.cells.len());
        table.add_rows(
            (0..row_count)
                .map(|row_index| columns.iter().map(move |column| &column.cells[row_index])),
        );
        for (table_column, column) in table.column_iter_mut().zip(&columns) {
            table_column.set_padding((0, 2));
            table_column.set_cell_alignment(if column.is_text {
                CellAlignment::Left
            } else {
                CellAlignment::Right
            });
        }
        let width: usize = table
            .column_max_content_widths()
            .into_iter()
            .map(|width| usize::from(width) + 2)
            .sum();
        let drop_candidate = (0..columns.len()).max_by_key(|&index| columns[index].drop_priority);
        match drop_candidate
            .filter(|&index| width - 2 > max_width && columns[index].drop_priority > 0)
        {
            Some(index) => drop(columns.remove(index)),
            None => {
                let text = table.trim_fmt();
                let (header, body) = text.split_once('\n').unwrap_or((&text, ""));
                return format!("{}\n{body}\n", apply_style(DIM_STYLE, header));
            }
        }
    }
}
