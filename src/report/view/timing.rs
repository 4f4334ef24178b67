//! View model of the comparison of two solvers in a timing.

use serde::Serialize;

use crate::analysis::TimingComparison;
use crate::event::Event;
use crate::stats::Estimate;

/// The moves and times of `bot` relative to `baseline`, on the courses that both passed.
#[derive(Serialize)]
pub struct ComparisonRow<'a> {
    pub bot: &'a str,
    pub baseline: &'a str,
    pub courses: u64,
    pub extra_moves: Option<Estimate>,
    pub cpu_ratio: Option<Estimate>,
    pub wall_ratio: Option<Estimate>,
    /// Number of courses on which `bot` took more moves or scored worse than `baseline`.
    /// `better_on` counts the opposite case.
    pub worse_on: u64,
    pub better_on: u64,
    pub worst_seed: Option<u64>,
}

impl<'a> ComparisonRow<'a> {
    pub(super) fn new(event: &'a Event, comparison: &TimingComparison) -> Self {
        Self {
            bot: &event.participants[comparison.bot].name,
            baseline: &event.participants[comparison.baseline].name,
            courses: comparison.count_courses(),
            extra_moves: comparison.estimate_extra_moves(),
            cpu_ratio: comparison.estimate_cpu_ratio(),
            wall_ratio: comparison.estimate_wall_ratio(),
            worse_on: comparison.worse_course_count,
            better_on: comparison.better_course_count,
            worst_seed: comparison.get_worst_seed(),
        }
    }
}
