//! Converts the raw scores on one course to each bot's relative score and sort key, for score-based
//! rankings.

use itertools::Itertools;

use crate::event::{Event, GameProfile, Objective, Ranking};
use crate::model::{MatchResult, Run};
use crate::stats::PairedDifference;

/// The relative score of the best run on a course.
pub const MAX_RELATIVE_SCORE: f64 = 100.0;

/// One bot's totals over a set of runs. A failed run adds 0 to `relative_score_sum` and
/// `score_sum`.
#[derive(Clone, Copy, Debug, Default)]
pub struct BotCourseScore {
    run_count: f64,
    failure_count: f64,
    relative_score_sum: f64,
    score_sum: f64,
    /// Sum of the runs' sort keys, in the unit of the ranking. Higher is better.
    sort_key_sum: f64,
}

/// The scores of all participants on one course.
#[derive(Clone)]
pub struct CourseScores {
    /// Indexed like `Event::participants`.
    pub bots: Vec<BotCourseScore>,
    /// Scores are minimized or some are negative, so the 0 of a failed run would rank above a
    /// passing score.
    pub has_costs: bool,
    /// At least one run passed with a score other than 1.
    pub has_non_binary_scores: bool,
    /// At least one passing score has no defined ratio to the best score, so its relative score is
    /// 0.
    pub has_undefined_ratio: bool,
    /// The best score comes from a stored run that belongs to no participant.
    pub is_best_external: bool,
}

/// The paired differences between two bots, accumulated per course.
#[derive(Clone, Debug, Default)]
pub struct ScoreComparison {
    pub sort_key_difference: PairedDifference,
    pass_rate_difference: PairedDifference,
}

/// Returns the score of `run` if it counts. A referee's score for a failed run counts only with
/// `Ranking::Wins`.
pub fn get_countable_score(game: &GameProfile, run: &Run) -> Option<f64> {
    run.score
        .filter(|_| game.ranking == Ranking::Wins || game.has_countable_score(run))
}

/// Returns `score` relative to `best`, from 0 to 100, as the ratio of the smaller magnitude to the
/// larger. Returns `None` if they differ and `best` is 0 or has the opposite sign.
pub fn compute_relative_score(score: f64, best: f64) -> Option<f64> {
    if score == best {
        return Some(MAX_RELATIVE_SCORE);
    }
    if best == 0.0 || score * best.signum() < 0.0 {
        return None;
    }
    let [score, best] = [score.abs(), best.abs()];
    Some(MAX_RELATIVE_SCORE * (score.min(best) / score.max(best)))
}

impl CourseScores {
    /// Computes the scores of `matches` relative to the best score, which is the better of
    /// `stored_best` and the best score in `matches`.
    pub fn from_matches<'a>(
        event: &Event,
        matches: impl Iterator<Item = &'a MatchResult>,
        stored_best: Option<f64>,
    ) -> Self {
        let game = &event.game;
        let mut scores = Vec::new();
        for match_result in matches {
            for (bot_index, _, run) in match_result.iter_seated_runs() {
                if !event.is_filler(bot_index, match_result.key.lineup) {
                    scores.push((
                        bot_index,
                        run.score.filter(|_| game.has_countable_score(run)),
                    ));
                }
            }
        }
        let passing_scores = scores.iter().filter_map(|&(_, score)| score);
        let sort_keys = passing_scores
            .clone()
            .map(|score| game.objective.to_sort_key(score));
        let range = sort_keys.minmax().into_option();
        let (worst_key, local_best_key) = range.unwrap_or_default();
        let stored_best = stored_best.map(|score| game.objective.to_sort_key(score));
        let best = stored_best.map_or(local_best_key, |stored| stored.max(local_best_key));

        let mut course_scores = Self {
            bots: vec![BotCourseScore::default(); event.participants.len()],
            has_costs: game.objective == Objective::Min || worst_key < 0.0,
            has_non_binary_scores: passing_scores.clone().any(|score| score != 1.0),
            has_undefined_ratio: false,
            is_best_external: stored_best.is_some() && (range.is_none() || best > local_best_key),
        };
        for &(bot_index, score) in &scores {
            let sort_key = score.map(|score| game.objective.to_sort_key(score));
            let relative_score =
                sort_key.map_or(Some(0.0), |sort_key| compute_relative_score(sort_key, best));
            course_scores.has_undefined_ratio |= relative_score.is_none();
            let relative_score = relative_score.unwrap_or(0.0);
            course_scores.bots[bot_index].add_totals(BotCourseScore {
                run_count: 1.0,
                failure_count: if score.is_some() { 0.0 } else { 1.0 },
                relative_score_sum: relative_score,
                score_sum: score.unwrap_or(0.0),
                sort_key_sum: match game.ranking {
                    // A failed run gets 0, or twice the highest cost, so it never ranks above a
                    // passing run.
                    Ranking::Total => sort_key.unwrap_or(worst_key - worst_key.abs()),
                    Ranking::Relative | Ranking::Wins => relative_score,
                },
            });
        }
        course_scores
    }
}

impl BotCourseScore {
    pub fn add_totals(&mut self, other: Self) {
        self.run_count += other.run_count;
        self.failure_count += other.failure_count;
        self.relative_score_sum += other.relative_score_sum;
        self.score_sum += other.score_sum;
        self.sort_key_sum += other.sort_key_sum;
    }

    pub fn has_runs(self) -> bool {
        self.run_count > 0.0
    }

    /// Returns the mean relative score per run, counting a failed run as 0.
    pub fn get_mean_relative_score(self) -> f64 {
        self.relative_score_sum / self.run_count
    }

    pub fn get_mean_score(self) -> f64 {
        self.score_sum / self.run_count
    }

    pub fn get_mean_sort_key(self) -> f64 {
        self.sort_key_sum / self.run_count
    }

    pub fn get_failure_rate(self) -> f64 {
        self.failure_count / self.run_count
    }

    /// Returns the mean score of the passing runs, or `None` if no run passed.
    pub fn get_mean_passing_score(self) -> Option<f64> {
        (self.failure_count < self.run_count)
            .then(|| self.score_sum / (self.run_count - self.failure_count))
    }
}

/// Returns whether the failure count takes precedence over the total score in the ranking of
/// `game`.
pub fn is_ranked_by_failures_first(game: &GameProfile, has_costs: bool) -> bool {
    game.ranking == Ranking::Total && (has_costs || game.requires_all_passes)
}

impl ScoreComparison {
    pub fn add_course(&mut self, own: BotCourseScore, other: BotCourseScore) {
        let max_magnitude = own
            .get_mean_sort_key()
            .abs()
            .max(other.get_mean_sort_key().abs());
        self.sort_key_difference.add_difference(
            own.get_mean_sort_key() - other.get_mean_sort_key(),
            max_magnitude,
        );
        self.pass_rate_difference
            .add_difference(other.get_failure_rate() - own.get_failure_rate(), 1.0);
    }

    /// Returns whether `failures_first` is set and the failure rates order the two bots differently
    /// from their scores.
    pub fn is_decided_by_failures(&self, failures_first: bool) -> bool {
        let mean_pass_difference = self.pass_rate_difference.get_mean();
        failures_first
            && mean_pass_difference != 0.0
            && mean_pass_difference * self.sort_key_difference.get_mean() <= 0.0
    }

    /// Returns the difference that determines the order of the two bots: in pass rate or in sort
    /// key.
    pub fn get_deciding_difference(&self, failures_first: bool) -> &PairedDifference {
        if self.is_decided_by_failures(failures_first) {
            &self.pass_rate_difference
        } else {
            &self.sort_key_difference
        }
    }
}

#[cfg(test)]
mod tests {
    use super::compute_relative_score;

    #[test]
    fn relative_score_is_ratio_of_magnitudes_when_defined() {
        assert_eq!(compute_relative_score(30.0, 120.0), Some(25.0));
        assert_eq!(compute_relative_score(-120.0, -30.0), Some(25.0));
        assert_eq!(compute_relative_score(0.0, 0.0), Some(100.0));
        assert_eq!(compute_relative_score(0.0, 5.0), Some(0.0));
        assert_eq!(compute_relative_score(-5.0, 0.0), None);
        assert_eq!(compute_relative_score(-5.0, 5.0), None);
    }
}
