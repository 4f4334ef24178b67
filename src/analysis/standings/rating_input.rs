//! Converts per-course results into independent observations for the ratings, so that duplicate
//! courses count once.

use crate::event::{Event, EventKind};
use crate::rules::points::{
    PairMatrix, PairPoints, PairResult, RepeatStatus, RepeatTracker, compute_point_fraction,
};
use crate::stats::{DuelStats, LadderStats, Rating};

/// Deduplicates courses, and adds the resulting observations to the ladder or duel statistics.
#[derive(Clone)]
pub struct RatingInput {
    event_kind: EventKind,
    /// The indices of the playable bots, excluding a duel's additional opponents.
    pub rated_bots: Vec<usize>,
    pub ladder: LadderStats,
    pub duel: DuelStats,
    /// The number of independent observations added to the statistics.
    pub observation_count: u64,
    /// The results of the first course with the current identity, until a duplicate is added. Most
    /// courses have no duplicate, and never allocate `repeat_trackers`.
    first_course: Option<PairMatrix<PairResult>>,
    /// Tracks the courses with the current identity, once there are at least two.
    repeat_trackers: Option<PairMatrix<RepeatTracker>>,
    /// The next observation: a row-major matrix of the points that each rated bot won from each
    /// other rated bot.
    observation: Vec<f64>,
    is_observation_empty: bool,
}

impl RatingInput {
    pub fn new(event: &Event) -> Self {
        let fixed_opponents = event.get_opponent_range();
        let rated_bots: Vec<usize> = event
            .iter_playable_indices()
            .filter(|bot| !fixed_opponents.contains(bot))
            .collect();
        Self {
            event_kind: event.kind,
            ladder: LadderStats::new(rated_bots.len()),
            duel: DuelStats::default(),
            observation_count: 0,
            first_course: None,
            repeat_trackers: None,
            observation: vec![0.0; rated_bots.len() * rated_bots.len()],
            is_observation_empty: true,
            rated_bots,
        }
    }

    /// Adds the `pair_results` of one course. All courses added between two calls of
    /// [`Self::flush_repeats`] must have the same identity.
    pub fn add_course(&mut self, pair_results: PairMatrix<PairResult>) {
        if self.first_course.is_none() && self.repeat_trackers.is_none() {
            self.first_course = Some(pair_results);
            return;
        }
        let mut repeat_trackers = self
            .repeat_trackers
            .take()
            .unwrap_or_else(|| PairMatrix::new(pair_results.bot_count()));
        for course in self.first_course.take().into_iter().chain([pair_results]) {
            self.add_repeat(&mut repeat_trackers, &course);
        }
        self.repeat_trackers = Some(repeat_trackers);
    }

    /// Adds the pending courses as a single observation. Call it whenever the course identity
    /// changes, and after the last course.
    pub fn flush_repeats(&mut self) {
        if let Some(pair_results) = self.first_course.take() {
            self.fill_observation(|pair| {
                Some(pair_results[pair].score)
                    .filter(|score| score.get_match_count() > 0)
                    .map(PairPoints::from)
            });
        } else if let Some(repeat_trackers) = self.repeat_trackers.take() {
            self.fill_observation(|pair| repeat_trackers[pair].get_mean_points());
        }
        self.submit_observation();
    }

    /// Returns the index in `Event::participants` and the rating of each bot that has a rating.
    pub fn compute_ratings(&self) -> Vec<(usize, Rating)> {
        let is_duel = self.event_kind == EventKind::Duel;
        let ratings = if is_duel {
            self.duel.compute_ratings()
        } else {
            self.ladder.compute_ratings()
        };
        let indexed_ratings = ratings.into_iter().flatten().enumerate();
        indexed_ratings
            .filter(|&(rated_index, _)| is_duel || self.ladder.has_played(rated_index))
            .map(|(rated_index, rating)| (self.rated_bots[rated_index], rating))
            .collect()
    }

    fn add_repeat(
        &mut self,
        repeat_trackers: &mut PairMatrix<RepeatTracker>,
        pair_results: &PairMatrix<PairResult>,
    ) {
        let mut deferred_results = PairMatrix::<(u64, PairPoints)>::new(pair_results.bot_count());
        let mut max_deferred_count = 0;
        self.fill_observation(|pair| {
            let pair_result = Some(pair_results[pair])
                .filter(|pair_result| pair_result.score.get_match_count() > 0)?;
            match repeat_trackers[pair].add_result(pair_result) {
                RepeatStatus::First | RepeatStatus::Repeat => return None,
                RepeatStatus::FirstDifferent {
                    earlier_count,
                    mean_points: points_per_course,
                } => {
                    deferred_results[pair] = (earlier_count, points_per_course);
                    max_deferred_count = max_deferred_count.max(earlier_count);
                }
                RepeatStatus::Independent => {}
            }
            Some(pair_result.score.into())
        });
        self.submit_observation();
        for repeat_index in 0..max_deferred_count {
            self.fill_observation(|pair| {
                (repeat_index < deferred_results[pair].0).then_some(deferred_results[pair].1)
            });
            self.submit_observation();
        }
    }

    /// Fills `observation` by calling `get_pair_points` for each pair of rated bots, identified by
    /// their indices in `Event::participants`.
    fn fill_observation(
        &mut self,
        mut get_pair_points: impl FnMut((usize, usize)) -> Option<PairPoints>,
    ) {
        let rated_count = self.rated_bots.len();
        for (later_index, &later_bot) in self.rated_bots.iter().enumerate() {
            for (earlier_index, &earlier_bot) in self.rated_bots[..later_index].iter().enumerate() {
                let pair_points = get_pair_points((earlier_bot, later_bot));
                self.is_observation_empty &= pair_points.is_none();
                [
                    self.observation[earlier_index * rated_count + later_index],
                    self.observation[later_index * rated_count + earlier_index],
                ] = pair_points.unwrap_or_default();
            }
        }
    }

    fn submit_observation(&mut self) {
        if std::mem::replace(&mut self.is_observation_empty, true) {
            return;
        }
        self.observation_count += 1;
        match self.event_kind {
            EventKind::Duel => self.duel.add_score(compute_point_fraction([
                self.observation[1],
                self.observation[self.rated_bots.len()],
            ])),
            EventKind::Ladder => self.ladder.add_course(&self.observation),
            EventKind::Time | EventKind::Knockout | EventKind::Tuning => {}
        }
    }
}
