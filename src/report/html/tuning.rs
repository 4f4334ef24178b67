//! Renders a tuning's HTML page, with a trial history chart and an effect chart for each parameter.

use anyhow::Result;
use askama::Template;
use itertools::Itertools;

use super::chart_scale::ChartScale;
use crate::event::{ParameterEffect, Ranking};
use crate::model::format_thousands;
use crate::report::table::Column;
use crate::report::terminal::tuning;
use crate::report::text::{self, sanitize_text};
use crate::report::view::tuning::{ParameterRow, TuningView};

pub const STYLE: &str = include_str!("tuning.css");
/// Maximum number of trials plotted in a history chart. More dots would overlap and fill the chart.
const MAX_DOTS: usize = 600;

#[derive(Template)]
#[template(path = "tuning.html", config = "src/report/html/askama.toml", blocks = ["main"])]
struct TuningPage<'a> {
    view: &'a TuningView<'a>,
    columns: Vec<Column>,
    /// One `(parameter name, charts)` pair per tuned parameter.
    parameters: Vec<(String, Vec<Chart>)>,
}

/// A chart in a 100 x 100 view box, which the page stretches. The `*_path` fields are SVG path
/// data.
struct Chart {
    title: String,
    /// Labels of the x-axis bounds, lower bound first. `y_labels` has the same order.
    x_labels: [String; 2],
    y_labels: [String; 2],
    dots_path: String,
    band_path: String,
    line_path: String,
    /// Dashed line at the parameter's start value.
    start_marker_path: String,
}

pub fn render_page(view: &TuningView<'_>, ranking: Ranking) -> Result<String> {
    Ok(build_tuning_page(view, ranking).render()?)
}

/// Renders the content of the page's `<main>` element.
pub fn render_fragment(view: &TuningView<'_>, ranking: Ranking) -> Result<String> {
    Ok(build_tuning_page(view, ranking).as_main().render()?)
}

fn build_tuning_page<'a>(view: &'a TuningView<'a>, ranking: Ranking) -> TuningPage<'a> {
    let rows = view.tune.parameters.iter().enumerate();
    let parameters = rows.map(|(parameter_index, row)| {
        let charts = [build_history_chart(view, parameter_index, row)].into_iter();
        let charts = charts.chain(build_effect_chart(row, ranking));
        (sanitize_text(&row.name), charts.collect())
    });
    TuningPage {
        view,
        columns: tuning::build_parameter_columns(view),
        parameters: parameters.collect(),
    }
}

fn build_history_chart(view: &TuningView<'_>, parameter_index: usize, row: &ParameterRow) -> Chart {
    let budget = view.tune.budget;
    let chart_scale = ChartScale {
        x_range: [0.0, budget as f64],
        y_range: [row.low.0, row.high.0],
    };
    let rounds = view.rounds.iter();
    let trials = rounds.clone().flat_map(|round| &round.trials).enumerate();
    // Trials are sampled in pairs, so the stride must be odd to include both the first and the
    // second members.
    let dots = trials
        .step_by((budget as usize).div_ceil(MAX_DOTS) | 1)
        .map(|(trial_index, trial)| {
            chart_scale.format_path([(trial_index as f64, trial.values[parameter_index])]) + "h0"
        });
    let best_points = rounds.map(|round| {
        (
            round.prior_trial_count as f64,
            round.best_values[parameter_index],
        )
    });
    Chart {
        title: "Its value over the trials".into(),
        x_labels: ["0".into(), format_thousands(budget)],
        y_labels: [row.low, row.high].map(|bound| bound.to_string()),
        dots_path: dots.collect(),
        band_path: String::new(),
        line_path: chart_scale.format_path([(0.0, row.start.0)].into_iter().chain(best_points)),
        start_marker_path: chart_scale.format_path(chart_scale.x_range.map(|x| (x, row.start.0))),
    }
}

/// Builds the chart of the parameter's estimated effect. Returns `None` before the first round is
/// complete.
fn build_effect_chart(row: &ParameterRow, ranking: Ranking) -> Option<Chart> {
    let (unit, convert_elo): (_, fn(f64) -> f64) = match ranking {
        Ranking::Wins => ("Elo", |elo| elo),
        Ranking::Relative | Ranking::Total => {
            ("percent of the score", convert_elo_to_score_percent)
        }
    };
    let points = row.effect_curve.iter();
    let collect_points = |get_value: fn(&ParameterEffect) -> f64| {
        let points = points.clone();
        points.map(move |point| (point.parameter_value, convert_elo(get_value(point))))
    };
    let outline = collect_points(|point| point.high).chain(collect_points(|point| point.low).rev());
    let (min, max) = outline.clone().map(|(_, y)| y).minmax().into_option()?;
    let chart_scale = ChartScale {
        x_range: [row.low.0, row.high.0],
        y_range: [min.floor().min(-1.0), max.ceil().max(1.0)],
    };
    Some(Chart {
        title: format!("Its effect, in {unit}"),
        x_labels: [row.low, row.high].map(|bound| bound.to_string()),
        y_labels: chart_scale.y_range.map(text::format_signed),
        dots_path: String::new(),
        band_path: chart_scale.format_path(outline),
        line_path: chart_scale.format_path(collect_points(|point| point.value)),
        start_marker_path: chart_scale.format_path(chart_scale.y_range.map(|y| (row.start.0, y))),
    })
}

/// Converts `elo` to a score advantage in percent. In a ranking by scores, a trial's result is 0.5
/// plus half of its advantage.
fn convert_elo_to_score_percent(elo: f64) -> f64 {
    200.0 * (crate::stats::convert_elo_to_score(elo) - 0.5)
}
