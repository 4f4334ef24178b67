//! Lists and scores the matches on one course of a tuning. Each comparison is scheduled and scored
//! as a duel of its two bots.

use itertools::Itertools;

use super::seating;
use crate::event::{Event, EventKind, Ranking, Tuning, TuningRound};
use crate::model::{Lineup, MatchResult};
use crate::rules::Rules;
use crate::rules::points::{self, PairMatrix};
use crate::rules::relative_scores::CourseScores;
use crate::stats::tune::TrialOpponent;

/// Two indices in the tuning's `Event::participants`.
type ParticipantPair = [usize; 2];

/// Determines the lineups of a tuning's courses, and converts their results into point proportions.
pub struct TrialEvaluator<'a> {
    event: &'a Event,
    tuning: &'a Tuning,
    rules: &'a dyn Rules,
    /// A duel with the tuning's settings. Any [`ParticipantPair`] can be mapped to its two bots.
    duel_event: Event,
}

impl<'a> TrialEvaluator<'a> {
    pub fn new(event: &'a Event, tuning: &'a Tuning, rules: &'a dyn Rules) -> Self {
        let duel_event = Event {
            kind: EventKind::Duel,
            tuning: None,
            participants: event.participants[..2].to_vec(),
            ..event.clone()
        };
        Self {
            event,
            tuning,
            rules,
            duel_event,
        }
    }

    /// Returns the lineups of the course at `course_index`, or an empty list if the course is in
    /// neither `rounds` nor the validation test.
    pub fn generate_lineups(&self, rounds: &[TuningRound], course_index: u64) -> Vec<Lineup> {
        let seed = self.event.courses.get(course_index).seed;
        let duel_lineups = seating::generate_lineups(&self.duel_event, seed);
        itertools::iproduct!(self.list_pairs(rounds, course_index), &duel_lineups)
            .map(|(pair, lineup)| {
                Lineup::new(
                    lineup.first_seat(),
                    lineup.iter_bot_indices().map(|side| pair[side]),
                )
            })
            .unique()
            .collect()
    }

    /// Returns the proportion of points, from 0 to 1, for the trial's values, or for the tuned
    /// values in the validation test. `matches` must contain all matches of the course.
    pub fn compute_point_proportion(
        &self,
        rounds: &[TuningRound],
        course_index: u64,
        matches: &[MatchResult],
    ) -> f64 {
        match self.list_pairs(rounds, course_index)[..] {
            [pair] => self.compute_pair_proportion(pair, matches),
            [tuned_pair, initial_pair] => {
                0.5 + (self.compute_pair_proportion(tuned_pair, matches)
                    - self.compute_pair_proportion(initial_pair, matches))
                    / 2.0
            }
            _ => 0.5,
        }
    }

    /// Returns the opponent on the validation course at `course_index`, assigned round-robin, or
    /// `None` if no opponents were specified.
    pub fn get_validation_opponent(&self, course_index: u64) -> Option<usize> {
        let opponents = self.event.get_opponent_range();
        let opponent_offset = (course_index as usize).checked_rem(opponents.len())?;
        Some(opponents.start + opponent_offset)
    }

    fn list_pairs(&self, rounds: &[TuningRound], course_index: u64) -> Vec<ParticipantPair> {
        if self.tuning.validation_range.contains(&course_index) {
            return match self.get_validation_opponent(course_index) {
                Some(opponent) => vec![
                    [Tuning::TUNED_INDEX, opponent],
                    [Tuning::BASELINE_INDEX, opponent],
                ],
                None => vec![[Tuning::TUNED_INDEX, Tuning::BASELINE_INDEX]],
            };
        }
        match TuningRound::find_trial(rounds, course_index).map(|trial| &trial.opponent) {
            Some(TrialOpponent::Values(_)) => {
                vec![[Tuning::CANDIDATE_INDEX, Tuning::OPPONENT_INDEX]]
            }
            Some(TrialOpponent::Opponent(opponent)) => {
                vec![[
                    Tuning::CANDIDATE_INDEX,
                    self.event.get_opponent_range().start + opponent,
                ]]
            }
            None => Vec::new(),
        }
    }

    fn compute_pair_proportion(&self, pair: ParticipantPair, matches: &[MatchResult]) -> f64 {
        let duel_results = matches
            .iter()
            .filter_map(|match_result| convert_to_duel_result(pair, match_result));
        let duel_results = duel_results.collect_vec();
        if self.event.game.ranking == Ranking::Wins {
            let mut pair_results = PairMatrix::new(2);
            points::compute_pair_results(
                self.rules,
                &self.duel_event,
                duel_results.iter(),
                &mut pair_results,
            );
            return pair_results[(0, 1)]
                .score
                .get_point_fraction()
                .unwrap_or(0.5);
        }
        let scores = CourseScores::from_matches(&self.duel_event, duel_results.iter(), None);
        let [own_score, opponent_score] = [0, 1].map(|side| {
            let score = scores.bots[side].get_mean_passing_score()?;
            Some(self.event.game.objective.to_sort_key(score))
        });
        0.5 + compute_bounded_advantage(own_score, opponent_score) / 2.0
    }
}

/// Returns `match_result` with the bots of `pair` renumbered to 0 and 1, or `None` if its lineup
/// has any other bot.
fn convert_to_duel_result(
    pair: ParticipantPair,
    match_result: &MatchResult,
) -> Option<MatchResult> {
    let lineup = match_result.key.lineup;
    let sides = lineup
        .iter_bot_indices()
        .map(|bot| pair.iter().position(|&pair_bot| pair_bot == bot));
    let sides: Vec<usize> = sides.collect::<Option<_>>()?;
    let mut match_result = match_result.clone();
    match_result.key.lineup = Lineup::new(lineup.first_seat(), sides);
    Some(match_result)
}

/// Returns the score difference divided by the larger absolute score, clamped to the range -1 to 1.
/// A `None` score denotes a failure.
fn compute_bounded_advantage(own_score: Option<f64>, opponent_score: Option<f64>) -> f64 {
    match (own_score, opponent_score) {
        _ if own_score == opponent_score => 0.0,
        (Some(own_score), Some(opponent_score)) => ((own_score - opponent_score)
            / own_score.abs().max(opponent_score.abs()))
        .clamp(-1.0, 1.0),
        (Some(_), None) => 1.0,
        (None, _) => -1.0,
    }
}

#[cfg(test)]
mod tests {
    use super::compute_bounded_advantage;

    #[test]
    fn advantage_is_bounded_and_failure_ranks_below_any_score() {
        assert_eq!(compute_bounded_advantage(Some(100.0), Some(75.0)), 0.25);
        assert_eq!(compute_bounded_advantage(Some(-100.0), Some(-75.0)), -0.25);
        assert_eq!(compute_bounded_advantage(Some(5.0), Some(-5.0)), 1.0);
        assert_eq!(compute_bounded_advantage(Some(0.0), Some(0.0)), 0.0);
        assert_eq!(compute_bounded_advantage(None, Some(-1e9)), -1.0);
        assert_eq!(compute_bounded_advantage(None, None), 0.0);
    }
}
