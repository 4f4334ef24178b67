//! Defines the column titles that are not self-explanatory.

use itertools::Itertools;

use crate::report::table::Column;

const DEFINITIONS: &[(&str, &str)] = &[
    (
        "ranks",
        "its best and worst plausible rank, with 95% confidence",
    ),
    (
        "score",
        "its share of the points, where a draw is half a win",
    ),
    ("W-D-L", "wins, draws and losses"),
    (
        "moves/par",
        "its moves divided by those of a perfect run, in the runs that it passed",
    ),
    (
        "time/move",
        "the mean time that the clock charged for a move; waiting for a core is not charged",
    ),
    ("worst move", "the maximum time that it charged for one"),
    (
        "time/run",
        "the mean time that the clock charged for a run; waiting for a core is not charged",
    ),
    ("worst run", "the maximum time that it charged for one"),
    (
        "median CPU",
        "the CPU time of a whole run; half of its runs took less",
    ),
    (
        "median wall",
        "the median elapsed time of a whole run, including waiting",
    ),
    ("memory", "the peak memory of its runs"),
];

/// Returns `(title, definition)` for each title in `columns` that has a glossary entry.
pub fn list_definitions(columns: &[Column]) -> Vec<(&'static str, &'static str)> {
    let definitions = DEFINITIONS.iter().copied();
    definitions
        .filter(|(title, _)| columns.iter().map(Column::title).contains(title))
        .collect()
}
