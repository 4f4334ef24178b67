//! Schedules a knockout. The pairings and winners depend only on the match results, and not on
//! their arrival order, so [`Bracket`] serves both to schedule a knockout and to rebuild it from
//! the store.

use itertools::Itertools;

use super::series::Series;
use super::{ScheduleStep, Scheduler};
use crate::event::{Event, Knockout};
use crate::model::{CourseMetadata, MatchResult};
use crate::rules::Rules;

/// A single-elimination bracket, with the state of every [`Series`].
pub struct Bracket<'a> {
    /// The series of each round, from the top of the bracket to the bottom. The last round is the
    /// final.
    pub rounds: Vec<Vec<Series<'a>>>,
    pub event: &'a Event,
    pub knockout: &'a Knockout,
    pub run_count: u64,
}

impl<'a> Bracket<'a> {
    /// Creates the bracket with its first round seeded. Returns `None` if `event` is not a
    /// knockout.
    pub fn new(event: &'a Event, rules: &'a dyn Rules) -> Option<Self> {
        let knockout = event.knockout.as_ref()?;
        let round_count = knockout.get_round_count();
        let create_empty_round = |round_index: usize| {
            let series_indices = 0..1 << (round_count - 1 - round_index);
            series_indices
                .map(|_| Series::new(event, knockout, rules, round_index))
                .collect()
        };
        let mut bracket = Self {
            rounds: (0..round_count).map(create_empty_round).collect(),
            event,
            knockout,
            run_count: 0,
        };
        let pairs = compute_seeding_order(round_count).into_iter().tuples();
        for (series_index, (higher_seed, lower_seed)) in pairs.enumerate() {
            let series = &mut bracket.rounds[0][series_index];
            series.assign_slot(0, higher_seed);
            if lower_seed < event.participants.len() {
                series.assign_slot(1, lower_seed);
            } else {
                series.award_bye();
                bracket.advance_winner(0, series_index);
            }
        }
        Some(bracket)
    }

    /// Returns the winner's index in `Event::participants`, or `None` until the final is decided.
    pub fn get_winner(&self) -> Option<usize> {
        self.rounds.last()?[0].get_winner()
    }

    fn advance_winner(&mut self, round_index: usize, series_index: usize) {
        if let Some(winner) = self.rounds[round_index][series_index].get_winner()
            && let Some(next_round) = self.rounds.get_mut(round_index + 1)
        {
            next_round[series_index / 2].assign_slot(series_index % 2, winner);
        }
    }
}

impl Scheduler for Bracket<'_> {
    fn next_step(&mut self) -> ScheduleStep {
        match self
            .rounds
            .iter_mut()
            .flatten()
            .find_map(Series::next_match)
        {
            Some(key) => ScheduleStep::Play(key),
            None if self.get_winner().is_some() => ScheduleStep::Done,
            None => ScheduleStep::Wait,
        }
    }

    fn record_result(&mut self, _: &CourseMetadata, result: &MatchResult) {
        for round_index in 0..self.rounds.len() {
            let mut all_series = self.rounds[round_index].iter();
            if let Some(series_index) =
                all_series.position(|series| series.is_expecting(&result.key))
            {
                self.rounds[round_index][series_index].record_result(result);
                self.run_count += result.runs.len() as u64;
                return self.advance_winner(round_index, series_index);
            }
        }
    }

    /// Returns `None`, because any series may need extra courses.
    fn count_remaining_runs(&self) -> Option<u64> {
        None
    }
}

/// Returns the 0-based seeds of the first round, from the top of the bracket to the bottom. The top
/// two seeds can meet only in the final, the top four no earlier than the semi-finals, and so on.
fn compute_seeding_order(round_count: usize) -> Vec<usize> {
    let mut order = vec![0];
    for _ in 0..round_count {
        let last_seed = 2 * order.len() - 1;
        order = order
            .iter()
            .flat_map(|&bot| [bot, last_seed - bot])
            .collect();
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{EventKind, MAX_ENTRANTS};
    use crate::testing::{create_refereed_event, create_refereed_rules, create_scored_match};

    #[test]
    fn seeding_order_separates_top_seeds_until_last_rounds() {
        assert_eq!(compute_seeding_order(3), [0, 7, 3, 4, 1, 6, 2, 5]);
    }

    #[test]
    fn strongest_bot_wins_as_lowest_seed_for_any_bracket_size_and_result_order() {
        for (bot_count, seat_count) in itertools::iproduct!([2, 3, 5, 8, 13, MAX_ENTRANTS], 1..=3) {
            let mut event = create_refereed_event(EventKind::Knockout, seat_count, bot_count, 100);
            event.knockout = Some(Knockout {
                series_course_count: 2,
                tiebreak_course_count: 1,
                ranks: (1..=bot_count).collect(),
                excluded_tied_bots: Vec::new(),
                excluded_house_bot_count: 0,
                reuses_ladder_courses: false,
            });
            let rules = create_refereed_rules(seat_count);
            let mut bracket = Bracket::new(&event, &*rules).unwrap();
            let mut pending_matches = Vec::new();
            loop {
                match bracket.next_step() {
                    ScheduleStep::Play(key) => pending_matches.push(key),
                    ScheduleStep::Done => break,
                    ScheduleStep::Wait => {
                        let key = pending_matches.pop().unwrap();
                        // Only the last bot scores, so all other pairs draw.
                        let score = |bot| (bot, f64::from(bot == bot_count - 1));
                        let scores = key.lineup.iter_bot_indices().map(score).collect_vec();
                        let result = create_scored_match(key.course.seed, 1, &scores);
                        bracket.record_result(&CourseMetadata::default(), &result);
                    }
                }
            }
            assert_eq!(
                (bracket.get_winner(), pending_matches.len()),
                (Some(bot_count - 1), 0)
            );
            let all_series = bracket.rounds.iter().flatten();
            assert_eq!(
                all_series
                    .filter(|series| series.count_finished_courses() > 0)
                    .count(),
                bot_count - 1
            );
        }
    }
}
