//! Computes the coordinates and labels of the report's plots and heatmaps, which the HTML template
//! lays out.

use std::time::Duration;

use itertools::Itertools;

use crate::analysis::{CategoryResults, Standings};
use crate::event::Event;
use crate::report::text::{self, sanitize_text};
use crate::report::view::{BotRow, View};
use crate::rules::WinDrawLoss;
use crate::stats::Estimate;

/// Maximum number of bots in the head-to-head heatmap. A larger heatmap is unreadable and would
/// dominate the file size.
const MAX_HEATMAP_BOTS: usize = 60;

/// A plot of one interval per row on a shared axis. Positions are percentages of the axis width.
pub struct IntervalPlot {
    pub title: &'static str,
    pub note: &'static str,
    pub ticks: Vec<(f64, String)>,
    pub rows: Vec<IntervalRow>,
}

/// One bot's row in an `IntervalPlot`: an outer range (`whisker`), an inner range (`band`) and a
/// point estimate.
pub struct IntervalRow {
    pub name: String,
    pub whisker: [f64; 2],
    pub band: [f64; 2],
    pub point: f64,
    pub label: String,
}

/// A matrix of percentages with one row per bot, shaded by value.
pub struct Heatmap {
    pub title: String,
    pub note: String,
    pub column_headers: Vec<String>,
    pub rows: Vec<(String, Vec<Option<HeatmapCell>>)>,
}

/// One cell of a `Heatmap`.
pub struct HeatmapCell {
    /// The percentage without the `%` sign; the heatmap's note states the unit.
    pub percent: String,
    /// Colour level from 0 (worst) to 8 (best).
    pub shade: u8,
    pub tooltip: String,
}

impl HeatmapCell {
    fn from_score(score: WinDrawLoss) -> Option<Self> {
        let points_fraction = score.get_point_fraction()?;
        Some(Self {
            percent: text::format_whole_percent(points_fraction).replace('%', ""),
            shade: (points_fraction * 8.0).round() as u8,
            tooltip: text::format_win_draw_loss(score),
        })
    }
}

fn compute_axis_position(value: f64, [min, max]: [f64; 2]) -> f64 {
    (1000.0 * (value - min) / (max - min)).round() / 10.0
}

/// Plots the metric that determines the ranking: Elo, relative score or total score.
pub fn build_ratings_plot(view: &View<'_>) -> Option<IntervalPlot> {
    let Some(scoreboard) = view.get_scoreboard() else {
        let note = "Elo, with its 95% interval. The field's mean is 0.";
        return build_interval_plot(view, ["Ratings", note], text::format_elo, |bot| {
            Some(bot.standing.rating?.elo)
        });
    };
    if scoreboard.is_pass_or_fail() || view.iter_ranked_bots().count() < 2 {
        return None;
    }
    let (title, format_value): (_, fn(f64) -> String) = if view.should_show_relative() {
        ("Relative scores", text::format_relative_score)
    } else {
        ("Total scores", text::format_score)
    };
    let note = "With 95% intervals. All bots had the same inputs, so a difference between two is often clearer than these suggest.";
    build_interval_plot(view, [title, note], format_value, |bot| {
        scoreboard
            .estimate_ranking_metric(bot.bot_index)
            .filter(|_| !bot.has_partial_total)?
            .interval
    })
}

/// Plots each ranked bot's estimate with its interval. Returns `None` if `get_estimate` returns
/// `None` for any ranked bot.
fn build_interval_plot(
    view: &View<'_>,
    [title, note]: [&'static str; 2],
    format_value: fn(f64) -> String,
    get_estimate: impl Fn(&BotRow<'_>) -> Option<Estimate>,
) -> Option<IntervalPlot> {
    let estimates = view
        .iter_ranked_bots()
        .map(|bot| Some((bot.name, get_estimate(bot)?)))
        .collect::<Option<Vec<_>>>()?;
    let (min, max) = estimates
        .iter()
        .flat_map(|(_, estimate)| [estimate.low, estimate.high])
        .minmax()
        .into_option()?;
    let steps = (0..18).flat_map(|power| [1.0, 2.0, 5.0].map(|step| step * 10_f64.powi(power)));
    let step = steps.into_iter().find(|step| (max - min) / step <= 4.0)?;
    let (first, last) = ((min / step).floor() as i64, (max / step).ceil() as i64);
    let last = last.max(first.checked_add(1)?);
    let axis = [first, last].map(|tick| tick as f64 * step);
    let build_row = |&(bot_name, Estimate { value, low, high }): &(&str, Estimate)| {
        let band = [low, high].map(|bound| compute_axis_position(bound, axis));
        let label = format!(
            "{} ({} to {})",
            format_value(value),
            format_value(low),
            format_value(high)
        );
        IntervalRow {
            name: sanitize_text(bot_name),
            whisker: band,
            band,
            point: compute_axis_position(value, axis),
            label,
        }
    };
    let ticks = (first..=last)
        .map(|tick| tick as f64 * step)
        .map(|value| (compute_axis_position(value, axis), format_value(value)));
    Some(IntervalPlot {
        title,
        note,
        ticks: ticks.collect(),
        rows: estimates.iter().map(build_row).collect(),
    })
}

/// Plots the distribution of each bot's wall time per run on a base-10 logarithmic axis.
pub fn build_times_plot(event: &Event, standings: &Standings) -> IntervalPlot {
    let get_quantiles = |bot_index: usize| {
        [0.0, 0.25, 0.5, 0.75, 1.0].map(|quantile| {
            standings.bots[bot_index]
                .wall_us
                .compute_quantile(quantile)
                .unwrap_or(0)
                .max(1)
        })
    };
    let (min, max) = standings
        .iter_ranked_bots()
        .flat_map(get_quantiles)
        .minmax()
        .into_option()
        .unwrap_or((1, 1));
    let powers = min.ilog10()..=max.ilog10() + 1;
    let axis = [*powers.start(), *powers.end()].map(f64::from);
    let build_row = |bot_index: usize| {
        let times = get_quantiles(bot_index);
        let [min, lower, point, upper, max] =
            times.map(|time| compute_axis_position((time as f64).log10(), axis));
        let label = format!(
            "median {}, worst {}",
            text::format_micros(Some(times[2])),
            text::format_micros(Some(times[4]))
        );
        IntervalRow {
            name: sanitize_text(&event.participants[bot_index].name),
            whisker: [min, max],
            band: [lower, upper],
            point,
            label,
        }
    };
    let build_tick = |power| {
        (
            compute_axis_position(f64::from(power), axis),
            text::format_time(Duration::from_micros(10_u64.saturating_pow(power)))
                .replace(".0", ""),
        )
    };
    IntervalPlot {
        title: "Time for a run",
        note: "Wall time. The line goes from the fastest run to the slowest, the band holds the middle half, and the dot is the median.",
        ticks: powers.clone().map(build_tick).collect(),
        rows: standings.iter_ranked_bots().map(build_row).collect(),
    }
}

pub fn build_head_to_head_heatmap(event: &Event, standings: &Standings) -> Option<Heatmap> {
    let bots = standings
        .iter_ranked_bots()
        .take(MAX_HEATMAP_BOTS)
        .collect_vec();
    let build_row = |(&bot_index, number): (&usize, u8)| {
        let cells = bots.iter().map(|&opponent| {
            HeatmapCell::from_score(standings.get_head_to_head(bot_index, opponent))
        });
        (
            format!(
                "{number}. {}",
                sanitize_text(&event.participants[bot_index].name)
            ),
            cells.collect(),
        )
    };
    let truncation_note = if standings.iter_ranked_bots().count() > MAX_HEATMAP_BOTS {
        format!(" Only the best {MAX_HEATMAP_BOTS} are shown.")
    } else {
        String::new()
    };
    (bots.len() > 1).then(|| Heatmap {
        title: "Head to head".into(),
        note: format!(
            "The percentage of the points that each row took from each column.{truncation_note}"
        ),
        column_headers: (1..=bots.len()).map(|number| number.to_string()).collect(),
        rows: bots.iter().zip(1..).map(build_row).collect(),
    })
}

pub fn build_category_heatmap(view: &View<'_>) -> Option<Heatmap> {
    let View {
        event, standings, ..
    } = *view;
    let categories = standings
        .by_style
        .iter()
        .chain(&standings.by_size)
        .collect_vec();
    let shows_pass_rate = !view.is_ranked_by_wins();
    let build_cell = |bot_index: usize, category_result: &CategoryResults| {
        let (passed, runs) = category_result.pass_counts[bot_index];
        HeatmapCell::from_score(if shows_pass_rate {
            WinDrawLoss {
                wins: passed,
                draws: 0,
                losses: runs - passed,
            }
        } else {
            category_result.scores[bot_index]
        })
    };
    let build_row = |bot_index: usize| {
        (
            sanitize_text(&event.participants[bot_index].name),
            categories
                .iter()
                .map(|(_, category_result)| build_cell(bot_index, category_result))
                .collect(),
        )
    };
    let metric_description = if shows_pass_rate {
        format!("its runs that {}", event.game.success)
    } else {
        "the points that it took".into()
    };
    (!categories.is_empty()).then(|| Heatmap {
        title: "By style and size of course".into(),
        note: format!(
            "For each bot, the percentage of {metric_description}. The number of courses is in brackets."
        ),
        column_headers: categories
            .iter()
            .map(|(category, category_result)| format!("{} ({})", sanitize_text(category), category_result.course_count))
            .collect(),
        rows: standings.iter_ranked_bots().map(build_row).collect(),
    })
}
