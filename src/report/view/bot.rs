//! View model of one bot's results.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

use super::baseline::BaselineRow;
use super::{can_stop_runs_early, to_milliseconds};
use crate::analysis::{BotStanding, Metric, Scoreboard, Standings};
use crate::event::{Event, Ranking};
use crate::model::{Mode, Seat, Verdict};
use crate::report::text::sanitize_text;
use crate::stats::Histogram;

/// One bot's row in the standings, with all values that the outputs display.
#[derive(Serialize)]
pub struct BotRow<'a> {
    pub name: &'a str,
    pub source: &'a str,
    pub fingerprint: Option<&'a str>,
    pub mode: Option<Mode>,
    pub problem: Option<&'a str>,
    pub verdicts: BTreeMap<&'a str, u64>,
    pub rank: Option<usize>,
    pub rank_best: Option<usize>,
    pub rank_worst: Option<usize>,
    pub wins: u64,
    pub draws: u64,
    pub losses: u64,
    pub elo: Option<f64>,
    pub elo_low: Option<f64>,
    pub elo_high: Option<f64>,
    pub runs: u64,
    pub passed: u64,
    pub moves_per_par: Option<f64>,
    pub mean_points: Option<f64>,
    pub cpu_ms: MedianAndMax,
    pub wall_ms: MedianAndMax,
    pub peak_kib: MedianAndMax,
    failures: Vec<FailureRow<'a>>,
    move_ms: MoveTimes,
    /// Mean of each figure that the bot reported about itself, keyed by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub figures: BTreeMap<&'a str, f64>,
    /// Fraction of the courses that the bot passed. With a pass/fail checker, this is the grade.
    pub pass_rate: Option<f64>,
    /// Fraction of the match points that the bot scored, computed from `wins`, `draws` and
    /// `losses`.
    pub score: Option<f64>,
    #[serde(flatten)]
    pub scores: Option<ScoresRow>,
    /// Entry point: the file that is executed.
    pub entry: Option<&'a str>,
    pub language: Option<&'a str>,
    #[serde(flatten)]
    pub baseline_comparison: Option<BaselineRow<'a>>,
    /// See [`Standings::courses_for_ranks`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub courses_for_ranks: Option<u64>,
    /// Whether the total excludes failed runs that would otherwise have increased it.
    #[serde(skip)]
    pub has_partial_total: bool,
    /// The bot's mode. `None` if the game prescribes the mode.
    #[serde(skip)]
    pub bot_selected_mode: Option<Mode>,
    /// Failure counts by verdict, e.g. "3 timeout, 1 crash".
    #[serde(skip)]
    pub failure_summary: Option<String>,
    /// Index of the bot in the event's participants.
    #[serde(skip)]
    pub bot_index: usize,
    #[serde(skip)]
    pub standing: &'a BotStanding,
}

/// A bot's relative and total scores with their 95% confidence intervals. Present only in a scored
/// game.
#[derive(Clone, Copy, Serialize)]
pub struct ScoresRow {
    pub relative: Option<f64>,
    pub relative_low: Option<f64>,
    pub relative_high: Option<f64>,
    pub total: Option<f64>,
    pub total_low: Option<f64>,
    pub total_high: Option<f64>,
}

impl ScoresRow {
    pub(super) fn new(event: &Event, scoreboard: &Scoreboard, bot_index: usize) -> Option<Self> {
        let (relative, total) = (
            scoreboard.estimate_relative_score(bot_index),
            scoreboard.estimate_total_score(bot_index),
        );
        event.game.is_scored.then(|| Self {
            relative: relative.map(|metric| metric.value),
            relative_low: relative.and_then(Metric::get_lower_bound),
            relative_high: relative.and_then(Metric::get_upper_bound),
            total: total.map(|metric| metric.value),
            total_low: total.and_then(Metric::get_lower_bound),
            total_high: total.and_then(Metric::get_upper_bound),
        })
    }
}

/// The median and the maximum (`worst`) of a measurement over a bot's runs.
#[derive(Serialize)]
pub struct MedianAndMax {
    pub median: Option<f64>,
    pub worst: Option<f64>,
}

/// Charged time in milliseconds per move, or for the single reply in a game without turns.
#[derive(Serialize)]
struct MoveTimes {
    mean: Option<f64>,
    worst: Option<f64>,
}

#[derive(Serialize)]
struct FailureRow<'a> {
    seed: u64,
    seat: Seat,
    verdict: &'a str,
    detail: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
}

impl<'a> BotRow<'a> {
    pub(super) fn new(event: &'a Event, bot_index: usize, standings: &'a Standings) -> Self {
        let standing = &standings.bots[bot_index];
        let scoreboard = &standings.scoreboard;
        let participant = &event.participants[bot_index];
        let rating = standing.rating;
        // In a pass/fail game, the mean over passing runs is always 1, which would look like a
        // perfect score.
        let is_pass_fail_ranking =
            event.game.ranking != Ranking::Wins && scoreboard.is_pass_or_fail();
        let verdicts = standing.verdict_counts.iter();
        let failures = standing.failures.iter().map(|failure| FailureRow {
            seed: failure.seed,
            seat: failure.seat,
            verdict: failure.run.run_verdict.verdict.as_str(),
            detail: &failure.run.run_verdict.detail,
            file: event
                .courses
                .get_file_path(failure.seed)
                .filter(|_| event.game.is_scored),
        });
        Self {
            name: &participant.name,
            source: &participant.source,
            fingerprint: participant.fingerprint.as_deref(),
            mode: participant.mode,
            problem: participant.problem.as_deref(),
            verdicts: verdicts
                .map(|(verdict, &count)| (verdict.as_str(), count))
                .collect(),
            rank: standing.rank,
            rank_best: standing.rank_range.map(|(best, _)| best),
            rank_worst: standing.rank_range.map(|(_, worst)| worst),
            wins: standing.score.wins,
            draws: standing.score.draws,
            losses: standing.score.losses,
            elo: rating.map(|rating| rating.elo.value),
            elo_low: rating.map(|rating| rating.elo.low),
            elo_high: rating.map(|rating| rating.elo.high),
            runs: standing.run_count,
            passed: standing.pass_count,
            moves_per_par: standing
                .compute_par_ratio()
                .filter(|_| !can_stop_runs_early(event)),
            mean_points: standing
                .points
                .get_value()
                .filter(|_| !is_pass_fail_ranking),
            cpu_ms: MedianAndMax::from_histogram(&standing.cpu_us, 1e3),
            wall_ms: MedianAndMax::from_histogram(&standing.wall_us, 1e3),
            peak_kib: MedianAndMax::from_histogram(&standing.peak_kib, 1.0),
            failures: failures.collect(),
            move_ms: MoveTimes {
                mean: standing.compute_mean_request_time().map(to_milliseconds),
                worst: standing.get_max_request_time().map(to_milliseconds),
            },
            figures: standing
                .figures
                .iter()
                .filter_map(|(name, mean)| Some((name, mean.get_value()?)))
                .filter(|(_, mean)| mean.is_finite())
                .collect(),
            pass_rate: standing.compute_pass_rate(),
            score: standing.score.get_point_fraction(),
            scores: ScoresRow::new(event, scoreboard, bot_index),
            entry: participant.entry.as_deref(),
            language: participant.language.as_deref(),
            baseline_comparison: None,
            courses_for_ranks: standing.rank_range.and(standings.courses_for_ranks),
            has_partial_total: scoreboard.is_ranked_by_failures_first()
                && standing.pass_count < standing.run_count,
            bot_selected_mode: participant.mode.filter(|_| event.game.mode.is_none()),
            failure_summary: format_failure_counts(standing, &event.game.success),
            bot_index,
            standing,
        }
    }

    /// Returns the entry point, or `None` if the bot's source is that single file.
    pub fn get_directory_entry_point(&self) -> Option<&'a str> {
        self.entry
            .filter(|entry_point| !Path::new(self.source).ends_with(entry_point))
    }

    /// Returns "unplayable" for an unplayable bot, otherwise `failure_summary`.
    pub fn format_failure_status(&self) -> Option<String> {
        match self.problem {
            Some(_) => Some("unplayable".into()),
            None => self.failure_summary.clone(),
        }
    }
}

impl MedianAndMax {
    fn from_histogram(histogram: &Histogram, unit_divisor: f64) -> Self {
        let [median, worst] = [0.5, 1.0]
            .map(|quantile| Some(histogram.compute_quantile(quantile)? as f64 / unit_divisor));
        Self { median, worst }
    }
}

fn format_failure_counts(standing: &BotStanding, success_verdict: &str) -> Option<String> {
    let counts = standing
        .verdict_counts
        .iter()
        .filter(|&(verdict, _)| verdict.as_str() != success_verdict && *verdict != Verdict::STOPPED)
        .sorted_by_key(|&(_, count)| Reverse(count))
        .map(|(verdict, count)| format!("{count} {verdict}"))
        .join(", ");
    (!counts.is_empty()).then(|| sanitize_text(&counts))
}
