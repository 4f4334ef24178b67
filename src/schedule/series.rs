//! One series of a knockout. It is scheduled and scored as a duel of its two bots, with the higher
//! seed as the first bot.

use std::cmp::Ordering;
use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use super::seating;
use crate::event::{Event, EventKind, Knockout, Ranking};
use crate::model::{Lineup, MatchKey, MatchResult};
use crate::rules::Rules;
use crate::rules::points::{self, PairMatrix, WinDrawLoss};
use crate::rules::relative_scores::{self, BotCourseScore, CourseScores};
use crate::stats::remove_rounding_error;

/// The matches between two bots in one round of a knockout.
pub struct Series<'a> {
    /// Indices in `Event::participants`, with the upper bracket slot first. `None` for an unfilled
    /// slot.
    pub bots: [Option<usize>; 2],
    /// The winner's index, and the rule that decided the series.
    pub decision: Option<(usize, DecidingRule)>,
    event: &'a Event,
    knockout: &'a Knockout,
    rules: &'a dyn Rules,
    round: usize,
    /// `None` until both bots are known.
    duel: Option<SeriesDuel>,
}

/// The rule that determined the winner of a [`Series`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum DecidingRule {
    Bye,
    /// The winner had fewer failures, in a ranking by total score that orders by failures first.
    Failures,
    Points,
    ExtraCourses,
    HigherSeed,
}

/// The scheduling state and results of a series whose two bots are known.
struct SeriesDuel {
    event: Event,
    /// Maps each bot of `event` to its participant index in the knockout.
    bots: [usize; 2],
    /// The lineups, which are the same on every course.
    lineups: Vec<Lineup>,
    has_extra_courses: bool,
    /// The course whose matches are queued once `queued_matches` is empty.
    next_course_index: u64,
    queued_matches: VecDeque<MatchKey>,
    /// The results on unfinished courses, keyed by course index.
    pending_results: BTreeMap<u64, Vec<MatchResult>>,
    /// Ordered by course index, so that floating-point sums do not depend on the order of play.
    finished_courses: BTreeMap<u64, SeriesTotals>,
}

/// The totals over one or more courses, from the higher seed's perspective.
#[derive(Clone, Copy, Default)]
struct SeriesTotals {
    score: WinDrawLoss,
    bot_scores: [BotCourseScore; 2],
    has_costs: bool,
}

impl<'a> Series<'a> {
    pub(super) fn new(
        event: &'a Event,
        knockout: &'a Knockout,
        rules: &'a dyn Rules,
        round_index: usize,
    ) -> Self {
        Self {
            bots: [None; 2],
            decision: None,
            event,
            knockout,
            rules,
            round: round_index,
            duel: None,
        }
    }

    pub fn get_winner(&self) -> Option<usize> {
        self.decision.map(|(winner, _)| winner)
    }

    pub fn get_loser(&self) -> Option<usize> {
        let winner = self.get_winner()?;
        self.bots.into_iter().flatten().find(|&bot| bot != winner)
    }

    /// Returns the number of courses on which all matches have a result.
    pub fn count_finished_courses(&self) -> u64 {
        self.iter_finished_seeds().count() as u64
    }

    /// Returns the seeds of the finished courses, in course order.
    pub fn iter_finished_seeds(&self) -> impl Iterator<Item = u64> {
        let indices = self
            .duel
            .iter()
            .flat_map(|duel| duel.finished_courses.keys());
        indices.map(|&course_index| self.event.courses.get(course_index).seed)
    }

    /// Returns the result of `bot` in the ranking's unit: match points, mean relative score or
    /// total score. Returns `None` until a course is finished.
    pub fn compute_points(&self, bot: usize) -> Option<f64> {
        let duel = self
            .duel
            .as_ref()
            .filter(|_| self.count_finished_courses() > 0)?;
        let side = usize::from(bot == duel.bots[1]);
        let SeriesTotals {
            score, bot_scores, ..
        } = duel.compute_totals();
        Some(match self.event.game.ranking {
            Ranking::Wins => [score, score.to_reversed()][side].get_points(),
            Ranking::Relative => bot_scores[side].get_mean_relative_score(),
            Ranking::Total => remove_rounding_error(
                bot_scores[side].get_mean_score() * self.count_finished_courses() as f64,
            ),
        })
    }

    pub(super) fn assign_slot(&mut self, slot_index: usize, bot: usize) {
        self.bots[slot_index] = Some(bot);
        let [Some(upper_bot), Some(lower_bot)] = self.bots else {
            return;
        };
        let bots = [upper_bot.min(lower_bot), upper_bot.max(lower_bot)];
        let event = Event {
            kind: EventKind::Duel,
            knockout: None,
            participants: bots.map(|bot| self.event.participants[bot].clone()).into(),
            ..self.event.clone()
        };
        self.duel = Some(SeriesDuel {
            lineups: seating::generate_lineups(&event, event.courses.seed),
            event,
            bots,
            has_extra_courses: false,
            next_course_index: self.knockout.get_course_range(self.round, false).start,
            queued_matches: VecDeque::new(),
            pending_results: BTreeMap::new(),
            finished_courses: BTreeMap::new(),
        });
    }

    pub(super) fn award_bye(&mut self) {
        self.decision = self.bots[0].map(|bot| (bot, DecidingRule::Bye));
    }

    pub(super) fn next_match(&mut self) -> Option<MatchKey> {
        let duel = self.duel.as_mut()?;
        let course_range = self
            .knockout
            .get_course_range(self.round, duel.has_extra_courses);
        while duel.queued_matches.is_empty() && course_range.contains(&duel.next_course_index) {
            let course_index = duel.next_course_index;
            duel.next_course_index += 1;
            if duel.finished_courses.contains_key(&course_index) {
                continue;
            }
            let stored_results = duel
                .pending_results
                .get(&course_index)
                .map_or(&[][..], Vec::as_slice);
            for &lineup in &duel.lineups {
                if stored_results
                    .iter()
                    .all(|match_result| match_result.key.lineup != lineup)
                {
                    let bots = lineup.iter_bot_indices().map(|side| duel.bots[side]);
                    duel.queued_matches.push_back(MatchKey {
                        course: self.event.courses.get(course_index),
                        lineup: Lineup::new(lineup.first_seat(), bots),
                        repeat: 0,
                    });
                }
            }
        }
        duel.queued_matches.pop_front()
    }

    pub(super) fn is_expecting(&self, key: &MatchKey) -> bool {
        let course_index = self.event.courses.find_index(key.course.seed);
        let (Some(duel), Some(course_index)) = (&self.duel, course_index) else {
            return false;
        };
        let course_range = self
            .knockout
            .get_course_range(self.round, duel.has_extra_courses);
        course_range.contains(&course_index)
            && key
                .lineup
                .iter_bot_indices()
                .all(|bot| duel.bots.contains(&bot))
    }

    /// Records `result`, for which [`Self::is_expecting`] must be true. Decides the series, or adds
    /// the extra courses, once all scheduled courses are finished.
    pub(super) fn record_result(&mut self, result: &MatchResult) {
        let course_index = self.event.courses.find_index(result.key.course.seed);
        let (Some(duel), Some(course_index)) = (&mut self.duel, course_index) else {
            return;
        };
        duel.add_result(self.rules, course_index, result.clone());
        let course_range = self
            .knockout
            .get_course_range(self.round, duel.has_extra_courses);
        if (duel.finished_courses.len() as u64) < course_range.end - course_range.start {
            return;
        }
        let higher_seed = duel.bots[0];
        self.decision = match duel.find_leader() {
            Some((bot, _)) if duel.has_extra_courses => Some((bot, DecidingRule::ExtraCourses)),
            None if duel.has_extra_courses => Some((higher_seed, DecidingRule::HigherSeed)),
            leader => leader,
        };
        duel.has_extra_courses |= self.decision.is_none();
    }
}

impl SeriesDuel {
    fn add_result(&mut self, rules: &dyn Rules, course_index: u64, mut result: MatchResult) {
        let lineup = result.key.lineup;
        let sides = lineup
            .iter_bot_indices()
            .map(|bot| usize::from(bot == self.bots[1]));
        result.key.lineup = Lineup::new(lineup.first_seat(), sides);
        let mut matches = self
            .pending_results
            .remove(&course_index)
            .unwrap_or_default();
        matches.push(result);
        if matches.len() < self.lineups.len() {
            self.pending_results.insert(course_index, matches);
            return;
        }
        let mut pair_results = PairMatrix::new(2);
        points::compute_pair_results(rules, &self.event, matches.iter(), &mut pair_results);
        // Use the better of the two scores as the best score, so that other series cannot affect
        // the result.
        let bot_scores = CourseScores::from_matches(&self.event, matches.iter(), None);
        let totals = SeriesTotals {
            score: pair_results[(0, 1)].score,
            bot_scores: [bot_scores.bots[0], bot_scores.bots[1]],
            has_costs: bot_scores.has_costs,
        };
        self.finished_courses.insert(course_index, totals);
    }

    fn compute_totals(&self) -> SeriesTotals {
        let mut sum = SeriesTotals::default();
        for course in self.finished_courses.values() {
            sum.score += course.score;
            sum.bot_scores[0].add_totals(course.bot_scores[0]);
            sum.bot_scores[1].add_totals(course.bot_scores[1]);
            sum.has_costs |= course.has_costs;
        }
        sum
    }

    /// Returns the leading bot and the rule by which it leads, or `None` if the bots are tied.
    fn find_leader(&self) -> Option<(usize, DecidingRule)> {
        let game = &self.event.game;
        let totals = self.compute_totals();
        let [first, second] = totals.bot_scores;
        let failure_order = second
            .get_failure_rate()
            .total_cmp(&first.get_failure_rate());
        let (order, deciding_rule) = if game.ranking == Ranking::Wins {
            (
                totals.score.wins.cmp(&totals.score.losses),
                DecidingRule::Points,
            )
        } else if relative_scores::is_ranked_by_failures_first(game, totals.has_costs)
            && failure_order.is_ne()
        {
            (failure_order, DecidingRule::Failures)
        } else {
            let [first, second] =
                [first.get_mean_sort_key(), second.get_mean_sort_key()].map(remove_rounding_error);
            (first.partial_cmp(&second)?, DecidingRule::Points)
        };
        match order {
            Ordering::Greater => Some((self.bots[0], deciding_rule)),
            Ordering::Less => Some((self.bots[1], deciding_rule)),
            Ordering::Equal => None,
        }
    }
}
