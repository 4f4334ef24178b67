//! View model of the score difference between a bot and a baseline, in a ranking by scores.

use serde::Serialize;

use crate::analysis::{Metric, ScoreDifference, ScoreGap, Scoreboard};
use crate::event::Event;

/// The paired score comparison of `bot` with `baseline`.
#[derive(Serialize)]
pub struct DifferenceRow<'a> {
    pub bot: &'a str,
    pub baseline: &'a str,
    pub courses: u64,
    /// The bot's ranking metric minus the baseline's.
    difference: f64,
    difference_low: Option<f64>,
    difference_high: Option<f64>,
    /// Name of the better bot. `None` if the difference is not statistically significant.
    pub better: Option<&'a str>,
    pub worse_on: u64,
    pub better_on: u64,
    /// The courses with the bot's largest deficits. `best` holds the courses with its largest
    /// advantages.
    pub worst: Vec<ScoreGapRow<'a>>,
    pub best: Vec<ScoreGapRow<'a>>,
    #[serde(skip)]
    pub metric: Metric,
    #[serde(skip)]
    pub score_difference: &'a ScoreDifference,
}

/// The scores of the bot and the baseline on one course. A score is `None` for a failed run.
#[derive(Serialize)]
pub struct ScoreGapRow<'a> {
    pub seed: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    pub score: Option<f64>,
    pub baseline_score: Option<f64>,
}

impl<'a> DifferenceRow<'a> {
    pub(super) fn new(
        event: &'a Event,
        scoreboard: &Scoreboard,
        score_difference: &'a ScoreDifference,
    ) -> Self {
        let [bot, baseline] = [score_difference.bot, score_difference.baseline]
            .map(|bot| event.participants[bot].name.as_str());
        let metric = scoreboard.estimate_difference(score_difference);
        let deciding_difference = scoreboard.get_deciding_difference(score_difference);
        let leader = if deciding_difference.get_mean() > 0.0 {
            bot
        } else {
            baseline
        };
        let [worst, best] = score_difference.largest_gaps.each_ref().map(|score_gaps| {
            let rows = score_gaps
                .iter()
                .map(|score_gap| ScoreGapRow::new(event, score_gap));
            rows.collect()
        });
        Self {
            bot,
            baseline,
            courses: score_difference
                .comparison
                .sort_key_difference
                .get_course_count(),
            difference: metric.value,
            difference_low: metric.get_lower_bound(),
            difference_high: metric.get_upper_bound(),
            better: deciding_difference.is_significant().then_some(leader),
            worse_on: score_difference
                .comparison
                .sort_key_difference
                .negative_count,
            better_on: score_difference
                .comparison
                .sort_key_difference
                .positive_count,
            worst,
            best,
            metric,
            score_difference,
        }
    }
}

impl<'a> ScoreGapRow<'a> {
    fn new(event: &'a Event, score_gap: &ScoreGap) -> Self {
        Self {
            seed: score_gap.seed,
            file: event.courses.get_file_path(score_gap.seed),
            score: score_gap.scores[0],
            baseline_score: score_gap.scores[1],
        }
    }
}
