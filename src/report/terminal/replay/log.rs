//! Wraps and scrolls the log of one move, which may be longer than its panel.

use ratatui::style::Stylize;
use ratatui::text::Line;

use super::get_stream_name;
use crate::analysis::ReplayedRun;
use crate::model::LogStream;
use crate::report::text::sanitize_lines;

/// Returns the bot's log output in `turn`, excluding its reply, wrapped to `width` columns.
pub fn build_log_rows(replayed_run: &ReplayedRun, turn: usize, width: usize) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    for entry in replayed_run.get_log_entries(turn) {
        let mut label = match entry.stream {
            LogStream::Gap => String::new(),
            stream => format!("{} ", get_stream_name(stream)),
        };
        for line in sanitize_lines(&entry.text) {
            let label = std::mem::take(&mut label);
            let mut wrapped = wrap_line(&(label.clone() + &line), width).into_iter();
            if let Some(first) = wrapped.next() {
                let (label, rest) = first.split_at(label.len().min(first.len()));
                rows.push(vec![label.to_owned().dim(), rest.to_owned().into()].into());
            }
            rows.extend(wrapped.map(Line::from));
        }
    }
    rows
}

pub fn wrap_line(line: &str, width: usize) -> Vec<String> {
    let rows = textwrap::wrap(line, width.max(1));
    rows.into_iter().map(String::from).collect()
}

/// Returns the number of rows that do not fit in `height`, which is the maximum `scroll_offset` of
/// [`select_visible_rows`].
pub fn count_hidden_rows(row_count: usize, height: usize) -> usize {
    if row_count <= height {
        return 0;
    }
    row_count - height.saturating_sub(1).max(1)
}

/// Returns the rows that fit in `height`, ending `scroll_offset` rows before the last row and
/// preceded by a count of the hidden rows. The offset counts from the end because the end of a
/// traceback is the most informative part.
pub fn select_visible_rows(
    mut rows: Vec<Line<'static>>,
    height: usize,
    scroll_offset: usize,
) -> Vec<Line<'static>> {
    let hidden_count = count_hidden_rows(rows.len(), height);
    if hidden_count == 0 {
        return rows;
    }
    let rows_below = scroll_offset.min(hidden_count);
    let rows_above = hidden_count - rows_below;
    let notice = match rows_below {
        0 => format!("[↑ {rows_above} more lines]"),
        _ => format!("[↑ {rows_above} more lines, ↓ {rows_below}]"),
    };
    rows.truncate(rows.len() - rows_below);
    rows.splice(..rows_above, [Line::from(notice).dim()]);
    rows
}
