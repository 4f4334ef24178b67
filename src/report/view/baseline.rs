//! Compares each bot with a baseline: either a bot that the user selected or the previous bot.

use std::collections::HashMap;

use serde::Serialize;

use super::View;
use crate::analysis::{BaselineChoice, BaselineComparison, Metric, ParticipantDependence};
use crate::event::{Event, Ranking};
use crate::report::commands::quote_shell_arg;
use crate::report::labels::{format_name, get_course_noun};
use crate::report::table::Column;
use crate::report::terminal::summary::scores;
use crate::report::text::{self, format_optional};
use crate::rules::WinDrawLoss;

/// The baseline that `--against` selects.
#[derive(Serialize)]
pub struct Baseline<'a> {
    /// Name of the baseline bot. `None` if each bot is compared with the previous bot.
    #[serde(rename = "baseline")]
    name: Option<&'a str>,
    #[serde(skip)]
    choice: BaselineChoice,
}

/// One bot's results against its baseline.
#[derive(Clone, Copy, Serialize)]
pub struct BaselineRow<'a> {
    /// Name of this bot's baseline. Present only if each bot is compared with the previous bot.
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<&'a str>,
    /// Fraction of the points that the bot scored against the baseline.
    pub against: Option<f64>,
    pub against_low: Option<f64>,
    pub against_high: Option<f64>,
    /// The bot's ranking metric minus the baseline's. In a ranking by wins, the metric is the
    /// fraction of the points.
    difference: Option<f64>,
    difference_low: Option<f64>,
    difference_high: Option<f64>,
    #[serde(skip)]
    score: WinDrawLoss,
}

impl View<'_> {
    pub fn set_baseline_comparison(&mut self, comparison: &BaselineComparison) {
        let (event, choice) = (self.event, comparison.baseline_choice);
        let baselines: HashMap<usize, usize> = choice.list_pairs(event).into_iter().collect();
        let scoreboard = self.get_scoreboard();
        for bot in &mut self.bots {
            let points_fraction = comparison.estimate_point_proportion(bot.bot_index);
            let baseline = baselines.get(&bot.bot_index).copied();
            let difference =
                baseline
                    .zip(points_fraction)
                    .and_then(|(baseline, points_fraction)| match scoreboard {
                        Some(scoreboard) => scoreboard.find_difference(bot.bot_index, baseline),
                        None => Some(
                            points_fraction
                                .convert_unit(|points_fraction| 2.0 * points_fraction - 1.0),
                        ),
                    });
            bot.baseline_comparison = Some(BaselineRow {
                baseline: baseline
                    .filter(|_| choice == BaselineChoice::Previous)
                    .map(|baseline| event.participants[baseline].name.as_str()),
                against: points_fraction.map(|points_fraction| points_fraction.value),
                against_low: points_fraction.and_then(Metric::get_lower_bound),
                against_high: points_fraction.and_then(Metric::get_upper_bound),
                difference: difference.map(|difference| difference.value),
                difference_low: difference.and_then(Metric::get_lower_bound),
                difference_high: difference.and_then(Metric::get_upper_bound),
                score: comparison.get_score(bot.bot_index),
            });
        }
        let name = match choice {
            BaselineChoice::Bot(baseline) => Some(event.participants[baseline].name.as_str()),
            BaselineChoice::Previous => None,
        };
        self.baseline = Some(Baseline { name, choice });
    }
}

impl Baseline<'_> {
    pub fn format_label(&self) -> String {
        self.name.map_or("the previous bot".into(), format_name)
    }

    pub fn build_columns(&self, view: &View<'_>) -> Vec<Column> {
        let format_value: fn(f64) -> String = match view.get_scoreboard() {
            Some(_) => text::format_signed,
            None => |difference| format!("{:+.1}%", 100.0 * difference),
        };
        let mut columns = vec![view.build_text_column("bot", |bot| Some(format_name(bot.name)))];
        if self.choice == BaselineChoice::Previous {
            columns.push(view.build_text_column("previous", |bot| {
                bot.baseline_comparison?.baseline.map(format_name)
            }));
        }
        columns.extend([
            build_baseline_column(view, "against", |row| row.against.map(text::format_percent)),
            build_baseline_column(view, "95% interval", |row| {
                format_bounds(row.against_low, row.against_high, text::format_percent)
            })
            .with_drop_priority(1),
            build_baseline_column(view, "W-D-L", |row| {
                (row.score.get_match_count() > 0).then(|| text::format_win_draw_loss(row.score))
            })
            .with_drop_priority(3),
            build_baseline_column(view, "difference", |row| row.difference.map(format_value)),
            build_baseline_column(view, "95% interval", |row| {
                format_bounds(row.difference_low, row.difference_high, format_value)
            }),
            view.build_text_column("failures", |bot| bot.format_failure_status())
                .with_drop_priority(2),
        ]);
        columns
    }

    /// Returns notes that explain the columns and warn if the values depend on the other
    /// participants.
    pub fn build_notes(&self, view: &View<'_>) -> Vec<String> {
        let noun = get_course_noun(view.event);
        let baseline = self.format_label();
        let metric_name = match view.get_scoreboard() {
            Some(_) => scores::format_score_unit(view.event),
            None => "share".into(),
        };
        let mut notes = vec![format!(
            "Against: its share of the points against {baseline}. Difference: its {metric_name} less {baseline}'s, {noun} by {noun}."
        )];
        if view.event.game.ranking == Ranking::Relative {
            notes.push(format!(
                "A relative score moves with the best score on each {noun}."
            ));
        } else if view.standings.scoreboard.is_ranked_by_failures_first() {
            notes.push(format!(
                "In a difference, a failure costs twice the worst score on its {noun}."
            ));
        }
        if let BaselineChoice::Bot(bot_index) = self.choice {
            let reason = explain_participant_dependence(view.event, bot_index);
            notes.extend(reason.map(|reason| format!("This is no grade: {reason}.")));
        }
        notes
    }
}

/// Explains why results against `baseline_index` depend on the other participants, and suggests a
/// fix. Returns `None` if the results are independent of them.
pub fn explain_participant_dependence(event: &Event, baseline_index: usize) -> Option<String> {
    let participant = &event.participants[baseline_index];
    let gauntlet = format!("gauntlet = [{:?}]", participant.name);
    Some(
        match ParticipantDependence::from_event(event, baseline_index)? {
            ParticipantDependence::MultiplayerLineups => format!(
                "at a table of {}, a result depends on who else sits there. Play with players = 2 if the \
             referee allows it, or grade each entry with `arena duel ENTRY {}`, where copies of that \
             bot fill the table",
                event.game.seats,
                quote_shell_arg(&participant.source)
            ),
            ParticipantDependence::SampledLineups => format!(
                "in a sample of the lineups, the field decides who meets whom. Put lineups = \"all\" in \
             the config, with {gauntlet} to play only the matches that are needed, and run the ladder again"
            ),
            ParticipantDependence::OutsideGauntlet => format!(
                "{} meets only the bots of the gauntlet. Put {gauntlet} in the config, and run the ladder again",
                format_name(&participant.name)
            ),
        },
    )
}

fn build_baseline_column(
    view: &View<'_>,
    title: &str,
    format_cell: impl Fn(BaselineRow<'_>) -> Option<String>,
) -> Column {
    let cells = view
        .bots
        .iter()
        .map(|bot| bot.baseline_comparison.and_then(&format_cell));
    Column::from_numbers(title, cells.map(format_optional))
}

fn format_bounds(
    low: Option<f64>,
    high: Option<f64>,
    format_value: fn(f64) -> String,
) -> Option<String> {
    Some(format!("{} to {}", format_value(low?), format_value(high?)))
}
