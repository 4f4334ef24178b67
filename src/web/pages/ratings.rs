//! Renders the Ratings tab, which plots each bot's ranking metric against the number of courses
//! played.

use askama::Template;
use itertools::Itertools;

use super::{PageQuery, Tab};
use crate::analysis::{Metric, RatingCheckpoint};
use crate::event::{Event, Ranking};
use crate::model::format_thousands;
use crate::report::{ChartScale, format_name, text};

/// CSS variable names of the curve colours. More colours would not be distinguishable.
const COLOURS: [&str; 7] = [
    "first", "second", "third", "fourth", "fifth", "sixth", "seventh",
];

#[derive(Template)]
#[template(path = "ratings.html", config = "src/report/html/askama.toml")]
struct RatingsPage {
    title: &'static str,
    /// X-axis ticks, as `(position in percent, formatted course count)`.
    ticks: Vec<(f64, String)>,
    /// Y-axis labels of the combined plot, from bottom to top.
    y_labels: [String; 3],
    /// One curve per bot, in rank order.
    bots: Vec<RatingCurve>,
}

/// One bot's curve. The paths are SVG path data in a 100 x 100 view box.
struct RatingCurve {
    name: String,
    runs_url: String,
    colour: Option<&'static str>,
    label: String,
    /// Paths for the combined plot and for the bot's own plot, in that order.
    paths: [CurvePaths; 2],
    y_labels: [String; 3],
}

struct CurvePaths {
    line: String,
    band: String,
}

/// One bot's metric history. The x value of each point is the natural logarithm of the course
/// count.
struct RatingSeries {
    bot_index: usize,
    points: Vec<(f64, Metric)>,
    last_metric: Metric,
}

impl RatingSeries {
    fn from_history(bot_index: usize, history: &[RatingCheckpoint]) -> Option<Self> {
        let points = history.iter().filter_map(|checkpoint| {
            Some((
                (checkpoint.course_count as f64).ln(),
                checkpoint.metrics[bot_index]?,
            ))
        });
        let points = points.collect_vec();
        let last_metric = points.last()?.1;
        Some(Self {
            bot_index,
            points,
            last_metric,
        })
    }

    /// Returns the `[min, max]` of the values and confidence intervals in the second half of
    /// `points`. The early intervals are so wide that including them would flatten the rest of the
    /// curve.
    fn compute_y_range(&self) -> [f64; 2] {
        let second_half = self.points[self.points.len() / 2..].iter();
        let bounds = second_half.flat_map(|(_, metric)| {
            [
                metric.get_lower_bound(),
                Some(metric.value),
                metric.get_upper_bound(),
            ]
        });
        compute_extent(bounds.flatten())
    }

    fn build_paths(&self, scale: ChartScale) -> CurvePaths {
        let collect_points = |get_value: fn(Metric) -> Option<f64>| {
            let points = self.points.iter();
            points.filter_map(move |&(x, metric)| Some((x, get_value(metric)?)))
        };
        let outline = collect_points(Metric::get_upper_bound)
            .chain(collect_points(Metric::get_lower_bound).rev());
        CurvePaths {
            line: scale.format_path(collect_points(|metric| Some(metric.value))),
            band: (self
                .last_metric
                .interval
                .map(|_| scale.format_path(outline)))
            .unwrap_or_default(),
        }
    }
}

/// Returns the `[min, max]` of `values`. A zero-width range is extended by 1 on each side, so the
/// width is a valid divisor.
fn compute_extent(values: impl Iterator<Item = f64>) -> [f64; 2] {
    match values.minmax().into_option().unwrap_or_default() {
        (min, max) if min < max => [min, max],
        (value, _) => [value - 1.0, value + 1.0],
    }
}

fn insert_midpoint([min, max]: [f64; 2]) -> [f64; 3] {
    [min, min.midpoint(max), max]
}

pub fn render_ratings_tab(
    event: &Event,
    ranked: &[usize],
    history: &[RatingCheckpoint],
) -> askama::Result<String> {
    let (title, format_value): (_, fn(f64) -> String) = match event.game.ranking {
        Ranking::Wins => ("Elo", text::format_elo),
        Ranking::Relative => ("Relative score", text::format_score),
        Ranking::Total => ("Total score for each course", text::format_score),
    };
    let all_series = ranked
        .iter()
        .filter_map(|&bot| RatingSeries::from_history(bot, history));
    let all_series = all_series.collect_vec();
    let ([first, .., last], [_, ..]) = (history, &all_series[..]) else {
        let message =
            "There is nothing to plot. It takes ratings or scores, and three finished courses.";
        return super::render_message("Ratings", message);
    };
    let shared_scale = ChartScale {
        x_range: [first, last].map(|checkpoint| (checkpoint.course_count as f64).ln()),
        y_range: compute_extent(all_series.iter().flat_map(RatingSeries::compute_y_range)),
    };
    let curves = all_series.iter().enumerate().map(|(series_index, series)| {
        let bot_scale = ChartScale {
            y_range: series.compute_y_range(),
            ..shared_scale
        };
        let bot_name = &event.participants[series.bot_index].name;
        let interval = text::format_interval(series.last_metric, format_value)
            .map(|bounds| format!(" ({bounds})"));
        let runs_query = PageQuery {
            bot: Some(bot_name.clone()),
            ..PageQuery::default()
        };
        RatingCurve {
            name: format_name(bot_name),
            runs_url: runs_query.to_url(Tab::Runs),
            colour: COLOURS.get(series_index).copied(),
            label: format_value(series.last_metric.value) + &interval.unwrap_or_default(),
            paths: [shared_scale, bot_scale].map(|scale| series.build_paths(scale)),
            y_labels: insert_midpoint(bot_scale.y_range).map(format_value),
        }
    });
    let page = RatingsPage {
        title,
        ticks: build_ticks(first.course_count, last.course_count),
        y_labels: insert_midpoint(shared_scale.y_range).map(format_value),
        bots: curves.collect(),
    };
    page.render()
}

/// Returns x-axis ticks for `first`, `last` and each power of ten between 10% and 85% of the axis,
/// where its label does not overlap theirs.
fn build_ticks(first: u64, last: u64) -> Vec<(f64, String)> {
    let to_position = |course_count: u64| {
        let [span, total_span] =
            [course_count, last].map(|upper_count| (upper_count as f64 / first as f64).ln());
        (100.0 * span / total_span).round()
    };
    let powers = (1..=last.ilog10()).map(|power| 10_u64.pow(power));
    let inner_ticks =
        powers.filter(|&course_count| (10.0..=85.0).contains(&to_position(course_count)));
    let tick_values = [first].into_iter().chain(inner_ticks).chain([last]);
    tick_values
        .map(|course_count| (to_position(course_count), format_thousands(course_count)))
        .collect()
}
