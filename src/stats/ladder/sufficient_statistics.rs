//! Aggregates a `CourseHistory` into match counts, points, sample sizes and the covariance of
//! residuals.

use nalgebra::{DMatrix, DVector};

use super::course_history::{CourseBatch, CourseHistory, ROUNDING_TOLERANCE};
use crate::stats::elo::compute_expected_score;

/// The aggregated results of the bots that have a match, reindexed from 0.
///
/// `matches` and `points` are means over all courses, including courses that a bot did not play.
pub struct SufficientStatistics<'a> {
    batches: &'a [CourseBatch],
    /// Maps each bot's ladder index to its index in these statistics; `None` if the bot has no
    /// match.
    pub compact_indices: Vec<Option<usize>>,
    pub course_count: f64,
    pub matches: DMatrix<f64>,
    /// For each pair, the mean of its squared match count per course.
    pub squared_matches: DMatrix<f64>,
    pub points: DVector<f64>,
    pub sample_sizes: Vec<BotSampleSize>,
    /// For each bot, the lowest bot index in its connected component of the match graph.
    pub component_ids: Vec<usize>,
}

/// The sample size of one bot's results.
#[derive(Clone, Copy, Debug, Default)]
pub struct BotSampleSize {
    /// The maximum points available to the bot, as a mean over all courses.
    pub max_points: f64,
    /// Kish's effective sample size: the equivalent number of equally weighted courses.
    pub effective_course_count: f64,
    /// The weighted mean number of duels on a course that the bot plays.
    pub duel_count: f64,
}

impl<'a> SufficientStatistics<'a> {
    /// Aggregates `history`. Returns `None` if no match was played.
    pub fn from_history(history: &'a CourseHistory) -> Option<Self> {
        let batches = history.batches.as_slice();
        if batches.is_empty() {
            return None;
        }
        let mut compact_indices = vec![None; history.bot_count];
        for &bot in batches.iter().flat_map(|batch| &batch.bot_indices) {
            compact_indices[bot] = Some(0);
        }
        let mut bot_count = 0;
        for compact_index in compact_indices.iter_mut().flatten() {
            *compact_index = bot_count;
            bot_count += 1;
        }
        let mut statistics = Self {
            batches,
            compact_indices,
            course_count: batches.iter().map(|batch| batch.course_count).sum(),
            matches: DMatrix::zeros(bot_count, bot_count),
            squared_matches: DMatrix::zeros(bot_count, bot_count),
            points: DVector::zeros(bot_count),
            sample_sizes: Vec::new(),
            component_ids: Vec::new(),
        };
        statistics.accumulate_results();
        statistics.sample_sizes = statistics.compute_sample_sizes();
        statistics.component_ids = find_connected_components(&statistics.matches);
        Some(statistics)
    }

    pub fn get_bot_count(&self) -> usize {
        self.points.len()
    }

    /// Returns whether all pairs have the same match count on every course.
    pub fn is_round_robin(&self) -> bool {
        let [CourseBatch { pairings, .. }] = self.batches else {
            return false;
        };
        pairings.len() == self.get_bot_count() * (self.get_bot_count() - 1) / 2
            && pairings.iter().all(|pairing| {
                (pairing.match_count - pairings[0].match_count).abs() < ROUNDING_TOLERANCE
            })
    }

    /// Returns the covariance over courses of the residuals (observed points minus the points that
    /// `strengths` predict), without Bessel's correction.
    pub fn compute_residual_covariance(&self, strengths: &DVector<f64>) -> DMatrix<f64> {
        let mut covariance = DMatrix::zeros(self.get_bot_count(), self.get_bot_count());
        let mut mean_residual = DVector::zeros(self.get_bot_count());
        let mut expected_points = vec![0.0; self.get_bot_count()];
        for batch in self.batches {
            for pairing in &batch.pairings {
                let [a, b] = pairing.bot_indices().map(|bot| self.get_compact_index(bot));
                let score = compute_expected_score(strengths[a] - strengths[b]);
                expected_points[a] += pairing.match_count * score;
                expected_points[b] += pairing.match_count * (1.0 - score);
            }
            let mut residuals = Vec::new();
            for (&bot, points) in batch.bot_indices.iter().zip(&batch.mean_points) {
                let bot = self.get_compact_index(bot);
                residuals.push((bot, points - std::mem::take(&mut expected_points[bot])));
            }
            let weight = batch.course_count / self.course_count;
            let scatter = batch.compute_scatter_matrix();
            for (column, &(b, residual_b)) in residuals.iter().enumerate() {
                mean_residual[b] += weight * residual_b;
                for (row, &(a, residual_a)) in residuals.iter().enumerate() {
                    covariance[(a, b)] += scatter[(row, column)] / self.course_count
                        + weight * residual_a * residual_b;
                }
            }
        }
        covariance.ger(-1.0, &mean_residual, &mean_residual, 1.0);
        covariance
    }

    /// Returns the number of duels that a pairing with `matches` matches counts as: one per two
    /// matches, as when seats rotate, and at least one. With only two bots the result is always
    /// one.
    fn count_duels(&self, matches: f64) -> f64 {
        if self.get_bot_count() == 2 {
            1.0
        } else {
            (matches / 2.0).max(1.0)
        }
    }

    /// Returns the number of duels per course that involve bot `a` or bot `b`. The duel between
    /// them counts once.
    pub fn count_duels_of_either(&self, a: usize, b: usize) -> f64 {
        let [size_a, size_b] = [a, b].map(|bot| self.sample_sizes[bot]);
        let shared_duel_count = size_a.duel_count * self.matches[(a, b)] / size_a.max_points;
        size_a.duel_count + size_b.duel_count - shared_duel_count
    }

    fn get_compact_index(&self, bot: usize) -> usize {
        self.compact_indices[bot].expect("a bot in a batch has played")
    }

    fn accumulate_results(&mut self) {
        for batch in self.batches {
            let weight = batch.course_count / self.course_count;
            for pairing in &batch.pairings {
                let [a, b] = pairing.bot_indices().map(|bot| self.get_compact_index(bot));
                for cell in [(a, b), (b, a)] {
                    self.matches[cell] += weight * pairing.match_count;
                    self.squared_matches[cell] += weight * pairing.match_count.powi(2);
                }
            }
            for (&bot, points) in batch.bot_indices.iter().zip(&batch.mean_points) {
                let bot = self.get_compact_index(bot);
                self.points[bot] += weight * points;
            }
        }
    }

    fn compute_sample_sizes(&self) -> Vec<BotSampleSize> {
        let mut sample_sizes = vec![BotSampleSize::default(); self.get_bot_count()];
        let mut squared_max_points = vec![0.0; self.get_bot_count()];
        let mut course_sizes = vec![BotSampleSize::default(); self.compact_indices.len()];
        for batch in self.batches {
            for pairing in &batch.pairings {
                for bot in pairing.bot_indices() {
                    course_sizes[bot].max_points += pairing.match_count;
                    course_sizes[bot].duel_count += self.count_duels(pairing.match_count);
                }
            }
            let weight = batch.course_count / self.course_count;
            for &bot in &batch.bot_indices {
                let course_size = std::mem::take(&mut course_sizes[bot]);
                let bot = self.get_compact_index(bot);
                sample_sizes[bot].max_points += weight * course_size.max_points;
                sample_sizes[bot].duel_count +=
                    weight * course_size.max_points * course_size.duel_count;
                squared_max_points[bot] += weight * course_size.max_points.powi(2);
            }
        }
        for (sample_size, squared_points) in sample_sizes.iter_mut().zip(squared_max_points) {
            sample_size.duel_count /= sample_size.max_points;
            sample_size.effective_course_count =
                self.course_count * sample_size.max_points.powi(2) / squared_points;
        }
        sample_sizes
    }
}

fn find_connected_components(matches: &DMatrix<f64>) -> Vec<usize> {
    let mut component_ids = vec![None; matches.ncols()];
    for root in 0..component_ids.len() {
        if component_ids[root].is_some() {
            continue;
        }
        component_ids[root] = Some(root);
        let mut stack = vec![root];
        while let Some(bot) = stack.pop() {
            for (opponent, &match_count) in matches.column(bot).iter().enumerate() {
                if match_count > 0.0 && component_ids[opponent].is_none() {
                    component_ids[opponent] = Some(root);
                    stack.push(opponent);
                }
            }
        }
    }
    component_ids.into_iter().flatten().collect()
}
