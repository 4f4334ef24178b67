//! Builds table columns from the figures that bots report about themselves.

use itertools::Itertools;

use super::View;
use crate::analysis::sort_by_frequency;
use crate::model::TagValue;
use crate::report::labels::format_name;
use crate::report::table::Column;
use crate::report::text::format_optional;
use crate::stats::round_to_significant_digits;

/// Maximum number of figure columns in a terminal or HTML table.
const MAX_DISPLAYED_FIGURES: usize = 12;
/// Maximum number of CSV columns for figures, and for each source of tags.
pub const MAX_EXPORTED_COLUMNS: usize = 100;

/// Returns the figure names, in descending order of the number of bots that report them.
pub fn list_figure_names<'a>(view: &View<'a>) -> impl Iterator<Item = &'a str> {
    sort_by_frequency(view.bots.iter().flat_map(|bot| bot.figures.keys().copied()))
}

/// Builds a table with one row per bot that reported figures. Returns `None` if no bot reported
/// any.
pub fn build_figure_columns(view: &View<'_>) -> Option<Vec<Column>> {
    let bots = view.bots.iter().filter(|bot| !bot.figures.is_empty());
    let bots = bots.collect_vec();
    let mut columns = vec![Column::from_text(
        "bot",
        bots.iter().map(|bot| format_name(bot.name)),
    )];
    for figure_name in list_figure_names(view).take(MAX_DISPLAYED_FIGURES) {
        let means = bots.iter().map(|bot| bot.figures.get(figure_name).copied());
        let cells = means.map(|mean| format_optional(mean.map(round_mean)));
        columns.push(Column::from_numbers(&format_name(figure_name), cells).with_drop_priority(1));
    }
    (!bots.is_empty()).then_some(columns)
}

pub const TABLE_TITLE: &str = "The bots' own figures, as means over their runs";

/// Rounds `mean` to four significant digits, or to an integer if its magnitude is between 1e3 and
/// 1e12.
fn round_mean(mean: f64) -> TagValue {
    TagValue::Number(if (1e3..1e12).contains(&mean.abs()) {
        mean.round()
    } else {
        round_to_significant_digits(mean, 4)
    })
}
