//! Reports the course styles and sizes on which each bot of a ladder scores worst.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::View;
use crate::analysis::CategoryResults;
use crate::event::EventKind;
use crate::report::labels::format_name;
use crate::report::table::Column;
use crate::report::text::{format_optional, format_whole_percent, sanitize_text};

/// Maximum number of bots in the category grid. With more bots, the standings get a "weakest on"
/// column instead.
const MAX_GRID_BOTS: usize = 10;

/// Builds a table of each bot's score on each course style and size.
pub fn build_category_grid(view: &View<'_>) -> Option<Vec<Column>> {
    let categories = list_varying_dimensions(view)
        .into_iter()
        .flatten()
        .collect_vec();
    if categories.is_empty() || view.iter_ranked_bots().count() > MAX_GRID_BOTS {
        return None;
    }
    let names = view.iter_ranked_bots().map(|bot| format_name(bot.name));
    let mut columns = vec![Column::from_text("score on", names)];
    for (category, category_result) in categories {
        let fractions = view
            .iter_ranked_bots()
            .map(|bot| category_result.scores[bot.bot_index].get_point_fraction());
        let cells = fractions.map(|fraction| format_optional(fraction.map(format_whole_percent)));
        columns.push(Column::from_numbers(&sanitize_text(category), cells).with_drop_priority(1));
    }
    Some(columns)
}

/// Builds the standings column with each bot's worst course style and worst course size.
pub fn build_weakness_column(view: &View<'_>) -> Option<Column> {
    let dimensions = list_varying_dimensions(view);
    if dimensions.is_empty() || view.iter_ranked_bots().count() <= MAX_GRID_BOTS {
        return None;
    }
    let cells = view.bots.iter().map(|bot| {
        let categories = dimensions
            .iter()
            .filter_map(|categories| format_weakest_category(categories, bot.bot_index));
        let cell = categories.format(", ").to_string();
        format_optional(Some(cell).filter(|cell| !cell.is_empty()))
    });
    Some(Column::from_text("weakest on", cells).with_drop_priority(4))
}

/// Returns the results by style and the results by size, omitting a dimension that has fewer than
/// two categories.
fn list_varying_dimensions<'a>(view: &View<'a>) -> Vec<&'a BTreeMap<String, CategoryResults>> {
    let is_applicable = view.event.kind == EventKind::Ladder && view.is_ranked_by_wins();
    [&view.standings.by_style, &view.standings.by_size]
        .into_iter()
        .filter(|categories| is_applicable && categories.len() > 1)
        .collect()
}

/// Formats the category in which `bot_index` scores lowest, with that score. Returns `None` if the
/// bot scores the same in all `categories`.
fn format_weakest_category(
    categories: &BTreeMap<String, CategoryResults>,
    bot_index: usize,
) -> Option<String> {
    let fractions = categories.iter().filter_map(|(category, category_result)| {
        Some((
            category,
            category_result.scores[bot_index].get_point_fraction()?,
        ))
    });
    let ((category, min_fraction), (_, max_fraction)) = fractions
        .minmax_by(|a, b| a.1.total_cmp(&b.1))
        .into_option()?;
    (min_fraction < max_fraction).then(|| {
        format!(
            "{} {}",
            sanitize_text(category),
            format_whole_percent(min_fraction)
        )
    })
}
