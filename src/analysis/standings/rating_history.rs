//! Records each bot's ranking metric at increasing course counts, for the rating history.

use super::rating_input::RatingInput;
use crate::analysis::{Metric, Scoreboard};
use crate::event::{Event, Ranking};

/// The course count of the first checkpoint. Fewer courses give no meaningful estimate.
const MIN_COURSE_COUNT: u64 = 2;

/// Each bot's ranking metric after `course_count` courses.
pub struct RatingCheckpoint {
    pub course_count: u64,
    /// Elo, relative score or mean score per course, depending on the ranking. Indexed like
    /// `Event::participants`.
    pub metrics: Vec<Option<Metric>>,
}

impl RatingCheckpoint {
    /// Returns whether `course_count` is at least 1.5 times the count of the `last` checkpoint. A
    /// million courses therefore produce about 30 checkpoints.
    pub(super) fn is_due(course_count: u64, last: Option<&Self>) -> bool {
        course_count
            >= last.map_or(MIN_COURSE_COUNT, |last| {
                last.course_count + last.course_count.div_ceil(2)
            })
    }

    pub(super) fn from_ratings(
        event: &Event,
        course_count: u64,
        mut rating_input: RatingInput,
    ) -> Self {
        rating_input.flush_repeats();
        let mut metrics = vec![None; event.participants.len()];
        for (bot, rating) in rating_input.compute_ratings() {
            metrics[bot] = Some(Metric {
                value: rating.elo.value,
                interval: Some(rating.elo),
            });
        }
        Self {
            course_count,
            metrics,
        }
    }

    pub(super) fn from_scoreboard(
        event: &Event,
        course_count: u64,
        mut scoreboard: Scoreboard,
    ) -> Self {
        scoreboard.flush_course();
        // A total grows with the course count, so record the mean per course, which converges.
        let scale = match event.game.ranking {
            Ranking::Total => 1.0 / scoreboard.course_count as f64,
            Ranking::Relative | Ranking::Wins => 1.0,
        };
        let metrics = (0..event.participants.len()).map(|bot| {
            let metric = scoreboard.estimate_ranking_metric(bot)?;
            Some(Metric {
                value: metric.value * scale,
                interval: metric.interval.map(|interval| interval.scale_by(scale)),
            })
        });
        Self {
            course_count,
            metrics: metrics.collect(),
        }
    }
}
