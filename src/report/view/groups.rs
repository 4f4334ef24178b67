//! View model of the results grouped by the value of a course tag.

use itertools::Itertools;
use serde::Serialize;

use super::bot::ScoresRow;
use super::{BotRow, View, can_stop_runs_early, to_milliseconds};
use crate::analysis::{
    CourseGroup, CourseGrouping, GroupKind, GroupTotals, Metric, Scoreboard, TagSource,
};
use crate::event::Ranking;
use crate::model::{TagValue, format_thousands};
use crate::report::labels::{format_name, get_course_noun};
use crate::report::table::Column;
use crate::report::text::{self, format_optional};
use crate::stats::Estimate;

/// The results of each bot in each group of courses, for one tag.
#[derive(Serialize)]
pub struct GroupingRow<'a> {
    tag: &'a str,
    source: TagSource,
    groups: Vec<GroupRow<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<&'a str>,
}

#[derive(Serialize)]
struct GroupRow<'a> {
    label: String,
    kind: GroupKind,
    low: Option<&'a TagValue>,
    high: Option<&'a TagValue>,
    courses: u64,
    distinct_courses: u64,
    /// One row per bot, in the order of the overall standings.
    bots: Vec<GroupTotalsRow<'a>>,
}

#[derive(Serialize)]
struct GroupTotalsRow<'a> {
    name: &'a str,
    wins: u64,
    draws: u64,
    losses: u64,
    score: Option<f64>,
    score_low: Option<f64>,
    score_high: Option<f64>,
    runs: u64,
    passed: u64,
    mean_points: Option<f64>,
    mean_points_low: Option<f64>,
    mean_points_high: Option<f64>,
    moves_per_par: Option<f64>,
    run_ms: Option<f64>,
    #[serde(flatten)]
    scores: Option<ScoresRow>,
    #[serde(flatten)]
    baseline_difference: Option<BaselineDifference>,
    /// The metric that determines the rank in a ranking by scores.
    #[serde(skip)]
    ranking_metric: Option<Metric>,
    #[serde(skip)]
    totals: &'a GroupTotals,
}

/// A bot's ranking metric minus the baseline's, in a ranking by scores.
#[derive(Clone, Copy, Serialize)]
struct BaselineDifference {
    difference: f64,
    difference_low: Option<f64>,
    difference_high: Option<f64>,
    #[serde(skip)]
    metric: Metric,
}

impl<'a> GroupingRow<'a> {
    /// Builds the rows for `grouping`, including only the `max_bots` highest-ranked bots.
    pub fn new(view: &View<'a>, grouping: &'a CourseGrouping, max_bots: usize) -> Self {
        let groups = grouping.groups().map(|(kind, group)| {
            let range = group
                .range
                .as_ref()
                .filter(|_| kind != GroupKind::OtherText);
            let bots = view.iter_ranked_bots().take(max_bots);
            GroupRow {
                label: kind.format_label(group.range.as_ref()),
                kind,
                low: range.map(|(low, _)| low),
                high: range.map(|(_, high)| high),
                courses: group.course_count,
                distinct_courses: view
                    .get_scoreboard()
                    .map_or(group.distinct_course_count, |_| {
                        group.scoreboard.course_count
                    }),
                bots: bots
                    .map(|bot| GroupTotalsRow::new(view, bot, group))
                    .collect(),
            }
        });
        Self {
            tag: &grouping.tag,
            source: grouping.source,
            groups: groups.collect(),
            baseline: view.get_scoreboard().map(|_| {
                view.event.participants[view.standings.baseline]
                    .name
                    .as_str()
            }),
        }
    }

    pub fn format_title(&self) -> String {
        let source = match self.source {
            TagSource::Bots => ", as the bots report it",
            TagSource::Game | TagSource::Referee => "",
        };
        format!("By {}{source}", format_name(self.tag))
    }

    /// Builds a table with one row per bot in each group.
    pub fn build_columns(&self, view: &View<'_>) -> Vec<Column> {
        let game = &view.event.game;
        let mut columns = vec![
            Column::from_text(
                &format_name(self.tag),
                self.build_group_header_cells(|group| format_name(&group.label)),
            ),
            Column::from_numbers(
                &format!("{}s", get_course_noun(view.event)),
                self.build_group_header_cells(format_course_count),
            ),
            Column::from_text("bot", self.iter_bot_rows().map(|row| format_name(row.name))),
        ];
        if let Some(scoreboard) = view.get_scoreboard() {
            columns.extend(self.build_score_columns(view, scoreboard));
        } else if view.is_ranked_by_wins() {
            columns.extend([
                self.build_totals_column("score", |totals| {
                    Some(text::format_score_percent(totals.score))
                }),
                self.build_totals_column("95% interval", |totals| {
                    totals
                        .estimate_point_proportion()
                        .map(format_percent_interval)
                }),
                self.build_totals_column("W-D-L", |totals| {
                    Some(text::format_win_draw_loss(totals.score))
                })
                .with_drop_priority(4),
            ]);
        } else {
            columns.extend([
                self.build_totals_column("passed", |totals| {
                    Some(text::format_proportion(totals.pass_count, totals.run_count))
                }),
                self.build_totals_column("95% interval", |totals| {
                    totals.estimate_pass_rate().map(format_percent_interval)
                })
                .with_drop_priority(u8::from(game.is_scored)),
            ]);
        }
        if game.is_scored && view.get_scoreboard().is_none() {
            let drop_priority = u8::from(view.is_ranked_by_wins());
            columns.extend([
                self.build_totals_column("mean points", |totals| {
                    Some(format!("{:.2}", totals.compute_mean_score()?))
                })
                .with_drop_priority(drop_priority),
                self.build_totals_column("95% interval", |totals| {
                    let Estimate { low, high, .. } = totals.estimate_mean_score()?;
                    Some(format!("{low:.2} to {high:.2}"))
                })
                .with_drop_priority(2 * drop_priority),
            ]);
        } else if !game.is_scored && !can_stop_runs_early(view.event) {
            columns.push(
                self.build_totals_column("moves/par", |totals| {
                    Some(text::format_par_ratio(
                        totals.compute_par_ratio()?,
                        totals.pass_count < totals.run_count,
                    ))
                })
                .with_drop_priority(2),
            );
        }
        columns.push(
            self.build_totals_column("time/run", |totals| {
                totals.compute_time_per_run().map(text::format_time)
            })
            .with_drop_priority(5),
        );
        columns
    }

    fn build_score_columns(&self, view: &View<'_>, scoreboard: &Scoreboard) -> Vec<Column> {
        let passed = self.build_totals_column("passed", |totals| {
            Some(text::format_count_of_total(
                totals.pass_count,
                totals.run_count,
            ))
        });
        if scoreboard.is_pass_or_fail() {
            let interval = self.build_totals_column("95% interval", |totals| {
                totals.estimate_pass_rate().map(format_percent_interval)
            });
            return vec![passed, interval];
        }
        let mut columns = Vec::new();
        if view.should_show_relative() {
            columns.extend([
                self.build_row_column("relative", |row| {
                    Some(text::format_relative_score(row.ranking_metric?.value))
                }),
                self.build_row_column("95% interval", |row| {
                    text::format_interval(row.ranking_metric?, text::format_relative_score)
                })
                .with_drop_priority(3),
            ]);
        } else if view.event.game.ranking == Ranking::Total {
            columns.push(self.build_row_column("total", |row| {
                let is_partial = scoreboard.is_ranked_by_failures_first() && row.passed < row.runs;
                Some(text::format_total(row.ranking_metric?.value, is_partial))
            }));
        }
        if let Some(baseline) = self
            .baseline
            .filter(|_| view.iter_ranked_bots().count() > 1)
        {
            columns.extend([
                self.build_row_column(&format!("less {}", format_name(baseline)), |row| {
                    Some(text::format_signed(row.baseline_difference?.difference))
                }),
                self.build_row_column("95% interval", |row| {
                    text::format_interval(row.baseline_difference?.metric, text::format_signed)
                })
                .with_drop_priority(1),
            ]);
        }
        columns.extend([
            self.build_row_column("mean score", |row| row.mean_points.map(text::format_score))
                .with_drop_priority(4),
            passed.with_drop_priority(2),
        ]);
        columns
    }

    fn build_row_column(
        &self,
        title: &str,
        format_cell: impl Fn(&GroupTotalsRow<'_>) -> Option<String>,
    ) -> Column {
        Column::from_numbers(
            title,
            self.iter_bot_rows().map(format_cell).map(format_optional),
        )
    }

    fn iter_bot_rows(&self) -> impl Iterator<Item = &GroupTotalsRow<'a>> {
        self.groups.iter().flat_map(|group| &group.bots)
    }

    fn build_totals_column(
        &self,
        title: &str,
        format_cell: fn(&GroupTotals) -> Option<String>,
    ) -> Column {
        self.build_row_column(title, |row| format_cell(row.totals))
    }

    /// Returns a column's cells, with the result of `format_cell` in the first row of each group
    /// and empty strings in the other rows.
    fn build_group_header_cells(&self, format_cell: fn(&GroupRow<'_>) -> String) -> Vec<String> {
        let cells = self.groups.iter().flat_map(|group| {
            let row_count = group.bots.len();
            let header_cell = std::iter::once(format_cell(group));
            header_cell
                .pad_using(row_count, |_| String::new())
                .take(row_count)
        });
        cells.collect()
    }
}

impl<'a> GroupTotalsRow<'a> {
    fn new(view: &View<'_>, bot: &BotRow<'a>, group: &'a CourseGroup) -> Self {
        let totals = &group.bots[bot.bot_index];
        let (points_fraction, points) = (
            totals.estimate_point_proportion(),
            totals.estimate_mean_score(),
        );
        let scoreboard = &group.scoreboard;
        let score_difference = scoreboard
            .differences
            .iter()
            .find(|score_difference| score_difference.bot == bot.bot_index);
        let difference = score_difference
            .map(|score_difference| scoreboard.estimate_difference(score_difference));
        Self {
            name: bot.name,
            wins: totals.score.wins,
            draws: totals.score.draws,
            losses: totals.score.losses,
            score: totals.score.get_point_fraction(),
            score_low: points_fraction.map(|points_fraction| points_fraction.low),
            score_high: points_fraction.map(|points_fraction| points_fraction.high),
            runs: totals.run_count,
            passed: totals.pass_count,
            mean_points: totals.compute_mean_score(),
            mean_points_low: points.map(|points| points.low),
            mean_points_high: points.map(|points| points.high),
            moves_per_par: totals
                .compute_par_ratio()
                .filter(|_| !can_stop_runs_early(view.event)),
            run_ms: totals.compute_time_per_run().map(to_milliseconds),
            scores: ScoresRow::new(view.event, scoreboard, bot.bot_index),
            baseline_difference: difference.map(|metric| BaselineDifference {
                difference: metric.value,
                difference_low: metric.get_lower_bound(),
                difference_high: metric.get_upper_bound(),
                metric,
            }),
            ranking_metric: scoreboard.estimate_ranking_metric(bot.bot_index),
            totals,
        }
    }
}

fn format_course_count(group: &GroupRow<'_>) -> String {
    let total_text = format_thousands(group.courses);
    if group.distinct_courses == group.courses {
        total_text
    } else {
        format!(
            "{total_text} ({} distinct)",
            format_thousands(group.distinct_courses)
        )
    }
}

fn format_percent_interval(Estimate { low, high, .. }: Estimate) -> String {
    [low, high].map(text::format_whole_percent).join(" to ")
}
