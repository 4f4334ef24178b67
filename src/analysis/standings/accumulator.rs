//! Builds [`Standings`] incrementally, one course at a time.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::rating_input::RatingInput;
use super::{
    BotStanding, CategoryResults, DuelSummary, RatingCheckpoint, Standings, TimingComparison,
};
use crate::analysis::scoreboard::{ScoredCourse, hash_matches};
use crate::analysis::{Scoreboard, TagNames, severity};
use crate::event::{Event, EventKind, Ranking};
use crate::rules::points::{self, PairMatrix, PairResult};
use crate::rules::{Rules, WinDrawLoss};
use crate::schedule::DuplicateDetector;
use crate::store::PlayedCourse;

/// Accumulates complete courses into [`Standings`].
pub struct StandingsAccumulator<'a> {
    event: &'a Event,
    rules: &'a dyn Rules,
    standings: Standings,
    rating_input: RatingInput,
    duplicate_detector: DuplicateDetector,
    /// The identity of the most recently added course.
    last_identity: Option<u64>,
    /// The [`hash_matches`] value of the most recently added course.
    last_play_hash: u64,
}

impl<'a> StandingsAccumulator<'a> {
    /// Creates an empty accumulator. `compared_pairs` lists the `(bot, baseline)` pairs that get a
    /// [`TimingComparison`].
    pub fn new(event: &'a Event, rules: &'a dyn Rules, compared_pairs: &[(usize, usize)]) -> Self {
        let participant_count = event.participants.len();
        let standings = Standings {
            run_count: 0,
            course_count: 0,
            distinct_course_count: 0,
            courses_for_ranks: None,
            impassable_course_count: 0,
            bots: (0..participant_count)
                .map(|_| BotStanding::default())
                .collect(),
            rank_order: (0..participant_count).collect(),
            by_style: BTreeMap::new(),
            by_size: BTreeMap::new(),
            tags: TagNames::default(),
            duel: None,
            comparisons: compared_pairs
                .iter()
                .map(|&(bot, baseline)| TimingComparison::new(bot, baseline))
                .collect(),
            scoreboard: Scoreboard::new(event, list_all_pairs(event, compared_pairs)),
            baseline: 0,
            requested_pairs: None,
            head_to_head: PairMatrix::new(participant_count),
        };
        Self {
            event,
            rules,
            standings,
            rating_input: RatingInput::new(event),
            duplicate_detector: DuplicateDetector::new(event),
            last_identity: None,
            last_play_hash: 0,
        }
    }

    /// Adds a course that every bot has finished. Duplicates of a course must be added
    /// consecutively.
    pub fn add_course(
        &mut self,
        played_course: &PlayedCourse,
        scored_course: Option<ScoredCourse>,
    ) {
        if let Some(scored_course) = scored_course {
            self.standings.scoreboard.add_course(&scored_course);
        }
        let (event, course) = (self.event, &played_course.metadata);
        let is_new_identity = self.last_identity.replace(course.identity) != Some(course.identity);
        if is_new_identity {
            self.rating_input.flush_repeats();
        }
        let play_hash = hash_matches(played_course);
        let has_different_play =
            std::mem::replace(&mut self.last_play_hash, play_hash) != play_hash;
        // A course file counts as one course regardless of its matches. A referee's course may be
        // random after its first input, so different matches make it a new course.
        if is_new_identity
            || (has_different_play && event.courses.get_file_path(played_course.id.seed).is_none())
        {
            self.standings
                .bots
                .iter_mut()
                .for_each(BotStanding::flush_course);
        }
        if has_different_play || is_new_identity {
            self.standings
                .comparisons
                .iter_mut()
                .for_each(|comparison| comparison.flush_course(&self.event.game));
            self.standings.distinct_course_count += 1;
        }
        self.standings.course_count += 1;
        self.standings.tags.add_course(played_course);
        let runs = played_course.iter_results().flat_map(|result| &result.runs);
        let min_par = runs.filter_map(|run| run.par).min();
        let is_impassable = course
            .move_limit
            .is_some_and(|limit| min_par.is_none_or(|par| par > limit));
        self.standings.impassable_course_count += u64::from(is_impassable);

        let scores = self.add_pair_results(played_course);
        let mut pass_counts = vec![(0, 0); scores.len()];
        for assessed_run in severity::assess_runs(event, self.rules, played_course, None) {
            let side = assessed_run.side;
            self.standings.run_count += 1;
            if event.is_filler(side.bot_index, side.match_result.key.lineup) {
                continue;
            }
            let standing = &mut self.standings.bots[side.bot_index];
            standing.add_run(&event.game, course, side.run);
            standing.record_notable_run(event, played_course, &assessed_run);
            pass_counts[side.bot_index].0 += u64::from(event.game.is_pass(side.run));
            pass_counts[side.bot_index].1 += 1;
        }
        let Standings {
            by_style, by_size, ..
        } = &mut self.standings;
        for (categories, name) in [(by_style, &course.style), (by_size, &course.size)] {
            if !name.is_empty() {
                add_to_category(categories, name, &scores, &pass_counts);
            }
        }
        self.update_timing_comparisons(played_course);
    }

    /// Adds the pairwise results of `played_course` to the totals and ratings. Returns each bot's
    /// score on that course.
    fn add_pair_results(&mut self, played_course: &PlayedCourse) -> Vec<WinDrawLoss> {
        let participant_count = self.event.participants.len();
        let mut pair_results = PairMatrix::new(participant_count);
        points::compute_pair_results(
            self.rules,
            self.event,
            played_course.iter_results(),
            &mut pair_results,
        );
        for later_bot in 0..participant_count {
            let totals = self.standings.head_to_head.get_row_mut(later_bot);
            for (total, pair_result) in totals.iter_mut().zip(pair_results.get_row(later_bot)) {
                *total += pair_result.score;
            }
        }
        let scores = sum_scores_by_bot(&pair_results);
        for (standing, &score) in self.standings.bots.iter_mut().zip(&scores) {
            standing.score += score;
        }
        if !self.duplicate_detector.is_duplicate(
            played_course.metadata.identity,
            played_course.iter_results(),
        ) {
            self.rating_input.add_course(pair_results);
        }
        scores
    }

    fn update_timing_comparisons(&mut self, played_course: &PlayedCourse) {
        if self.standings.comparisons.is_empty() {
            return;
        }
        let mut passing_runs = HashMap::new();
        for result in played_course.iter_results() {
            for (bot, seat, run) in result
                .iter_seated_runs()
                .filter(|(.., run)| self.event.game.is_pass(run))
            {
                passing_runs.insert((bot, seat, result.key.repeat), run);
            }
        }
        for comparison in &mut self.standings.comparisons {
            for (repeat, seat) in
                itertools::iproduct!(0..self.event.repeats, 1..=self.event.game.seats)
            {
                let runs = [comparison.bot, comparison.baseline]
                    .map(|bot| passing_runs.get(&(bot, seat, repeat)));
                if let [Some(run), Some(baseline)] = runs {
                    comparison.add_run_pair(&self.event.game, played_course.id.seed, run, baseline);
                }
            }
        }
    }

    pub fn get_course_count(&self) -> u64 {
        self.standings.course_count
    }

    /// Returns the ranking metrics over the courses added so far.
    pub fn create_checkpoint(&self) -> RatingCheckpoint {
        let (event, course_count) = (self.event, self.get_course_count());
        if event.game.ranking == Ranking::Wins {
            RatingCheckpoint::from_ratings(event, course_count, self.rating_input.clone())
        } else {
            RatingCheckpoint::from_scoreboard(
                event,
                course_count,
                self.standings.scoreboard.clone(),
            )
        }
    }

    pub fn into_standings(mut self) -> Standings {
        self.rating_input.flush_repeats();
        let mut standings = self.standings;
        standings
            .comparisons
            .iter_mut()
            .for_each(|comparison| comparison.flush_course(&self.event.game));
        standings
            .bots
            .iter_mut()
            .for_each(BotStanding::flush_course);
        standings.scoreboard.flush_course();
        let is_ranked_by_wins = self.event.game.ranking == Ranking::Wins;
        let ratings = self.rating_input.compute_ratings();
        let RatingInput {
            rated_bots,
            duel,
            observation_count,
            ladder,
            ..
        } = self.rating_input;
        if rated_bots.len() > 1 {
            standings.distinct_course_count = observation_count.min(standings.course_count);
        }
        let is_duel = self.event.kind == EventKind::Duel;
        if is_ranked_by_wins {
            for (bot, rating) in ratings {
                standings.bots[bot].rating = Some(rating);
                standings.bots[bot].rank_range = Some((rating.best_rank, rating.worst_rank));
            }
        } else if standings.course_count > 0 {
            standings.distinct_course_count = standings.scoreboard.course_count;
            for (&bot, rank_range) in rated_bots
                .iter()
                .zip(standings.scoreboard.compute_rank_ranges(&rated_bots))
            {
                standings.bots[bot].rank_range = Some(rank_range);
            }
        }
        standings.duel = is_duel.then_some(DuelSummary {
            stats: duel,
            sprt: None,
        });

        let compute_ranking_key = |bot: usize| {
            let standing = &standings.bots[bot];
            // Round the rating so that floating-point error cannot separate bots with identical
            // results.
            let elo = standing
                .rating
                .as_ref()
                .map_or(0.0, |rating| (rating.elo.value * 1e4).round());
            let game = &self.event.game;
            let points = match standing.points.get_value() {
                Some(points) => game.objective.to_sort_key(points),
                None if game.is_scored => f64::NEG_INFINITY,
                None => -(standing.passing_moves as f64),
            };
            let is_playable = rated_bots.contains(&bot);
            if !is_ranked_by_wins {
                let (failure_key, score_key) = standings.scoreboard.compute_ranking_key(bot);
                (is_playable, failure_key, score_key)
            } else if self.event.kind == EventKind::Time {
                (is_playable, standing.pass_count as f64, points)
            } else {
                (is_playable, elo, 0.0)
            }
        };
        let ranking_keys = (0..standings.bots.len())
            .map(compute_ranking_key)
            .collect_vec();
        standings.rank_order.sort_by(|&a, &b| {
            ranking_keys[b]
                .partial_cmp(&ranking_keys[a])
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        for &bot in &rated_bots {
            let higher_keys = ranking_keys
                .iter()
                .filter(|&other| *other > ranking_keys[bot]);
            standings.bots[bot].rank =
                (standings.bots[bot].run_count > 0).then(|| 1 + higher_keys.count());
        }
        if !is_duel {
            let ranking = self.event.game.ranking;
            standings.courses_for_ranks =
                standings.count_courses_for_ranks(ranking, &ladder, &rated_bots);
        }
        standings.baseline = match self.event.kind {
            EventKind::Duel => 1,
            EventKind::Ladder | EventKind::Knockout | EventKind::Tuning => {
                standings.rank_order.first().copied().unwrap_or_default()
            }
            EventKind::Time => rated_bots.first().copied().unwrap_or_default(),
        };
        standings
    }
}

/// Returns every pair of playable bots as `(bot, baseline)`. The baseline is the bot with the lower
/// index, except in a duel, which evaluates its first bot, and for pairs that `compared_pairs`
/// lists in the opposite order.
fn list_all_pairs(
    event: &Event,
    compared_pairs: &[(usize, usize)],
) -> impl Iterator<Item = (usize, usize)> {
    let pairs = event.iter_playable_indices().array_combinations();
    pairs.map(|[earlier_bot, later_bot]| {
        if event.kind == EventKind::Duel || compared_pairs.contains(&(earlier_bot, later_bot)) {
            (earlier_bot, later_bot)
        } else {
            (later_bot, earlier_bot)
        }
    })
}

/// Returns each bot's total score against all other bots in `pair_results`.
pub fn sum_scores_by_bot(pair_results: &PairMatrix<PairResult>) -> Vec<WinDrawLoss> {
    let mut scores = vec![WinDrawLoss::default(); pair_results.bot_count()];
    for later_bot in 0..scores.len() {
        let mut opponent_scores = WinDrawLoss::default();
        for (pair_result, earlier_score) in pair_results.get_row(later_bot).iter().zip(&mut scores)
        {
            *earlier_score += pair_result.score;
            opponent_scores += pair_result.score;
        }
        scores[later_bot] += opponent_scores.to_reversed();
    }
    scores
}

fn add_to_category(
    categories: &mut BTreeMap<String, CategoryResults>,
    name: &str,
    scores: &[WinDrawLoss],
    pass_counts: &[(u64, u64)],
) {
    let create_empty = || CategoryResults {
        course_count: 0,
        scores: vec![WinDrawLoss::default(); scores.len()],
        pass_counts: vec![(0, 0); scores.len()],
    };
    let category = categories
        .entry(name.to_owned())
        .or_insert_with(create_empty);
    category.course_count += 1;
    category
        .scores
        .iter_mut()
        .zip(scores)
        .for_each(|(total, &score)| *total += score);
    category
        .pass_counts
        .iter_mut()
        .zip(pass_counts)
        .for_each(|(total, course_counts)| {
            *total = (total.0 + course_counts.0, total.1 + course_counts.1)
        });
}
