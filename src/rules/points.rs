//! Converts the matches on one course to win, draw and loss counts for each pair of bots.
//!
//! Every pair of bots in a match is compared. A solo run is compared with each other bot's run from
//! the opposite seat, so a maze ladder plays each run only once. In an indirect duel, the two bots
//! are compared in each seat that both have occupied.

use std::cmp::Ordering;
use std::ops::{AddAssign, Index, IndexMut};

use super::Rules;
use crate::event::Event;
use crate::model::{MatchResult, Run, Seat};

/// The win, draw and loss counts of one bot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WinDrawLoss {
    pub wins: u64,
    pub draws: u64,
    pub losses: u64,
}

/// One bot's seat, run and sort key in a match.
#[derive(Clone, Copy)]
pub struct MatchSide<'a> {
    pub bot_index: usize,
    pub seat: Seat,
    pub run: &'a Run,
    pub sort_key: f64,
    pub match_result: &'a MatchResult,
}

/// The result of two bots on one course, from the perspective of the bot with the lower participant
/// index.
#[derive(Clone, Copy, Debug, Default)]
pub struct PairResult {
    pub score: WinDrawLoss,
    /// Combined identity of the pair's matches. It is equal for two results whose matches were
    /// identical.
    pub identity: u64,
}

/// A triangular matrix with one value per pair of participants, indexed by `(earlier_index,
/// later_index)`.
#[derive(Clone, Debug)]
pub struct PairMatrix<T> {
    bot_count: usize,
    cells: Vec<T>,
}

impl WinDrawLoss {
    pub fn get_match_count(self) -> u64 {
        self.wins + self.draws + self.losses
    }

    pub fn get_points(self) -> f64 {
        self.wins as f64 + self.draws as f64 / 2.0
    }

    /// Returns the fraction of the available points that were won, or `None` if there are no
    /// matches.
    pub fn get_point_fraction(self) -> Option<f64> {
        (self.get_match_count() > 0).then(|| self.get_points() / self.get_match_count() as f64)
    }

    /// Returns the counts from the opponent's perspective.
    pub fn to_reversed(self) -> Self {
        Self {
            wins: self.losses,
            draws: self.draws,
            losses: self.wins,
        }
    }
}

impl AddAssign for WinDrawLoss {
    fn add_assign(&mut self, other: Self) {
        self.wins += other.wins;
        self.draws += other.draws;
        self.losses += other.losses;
    }
}

impl<T: Clone + Default> PairMatrix<T> {
    pub fn new(bot_count: usize) -> Self {
        Self {
            bot_count,
            cells: vec![T::default(); bot_count * bot_count.saturating_sub(1) / 2],
        }
    }

    pub fn clear(&mut self) {
        self.cells.fill(T::default());
    }

    /// Returns the cells that pair bot `later_index` with each bot of lower index, in index order.
    pub fn get_row(&self, later_index: usize) -> &[T] {
        &self.cells[compute_cell_index((0, later_index))..][..later_index]
    }

    pub fn get_row_mut(&mut self, later_index: usize) -> &mut [T] {
        &mut self.cells[compute_cell_index((0, later_index))..][..later_index]
    }

    pub fn bot_count(&self) -> usize {
        self.bot_count
    }
}

fn compute_cell_index((earlier_index, later_index): (usize, usize)) -> usize {
    later_index * later_index.saturating_sub(1) / 2 + earlier_index
}

impl<T> Index<(usize, usize)> for PairMatrix<T> {
    type Output = T;

    fn index(&self, pair: (usize, usize)) -> &T {
        &self.cells[compute_cell_index(pair)]
    }
}

impl<T> IndexMut<(usize, usize)> for PairMatrix<T> {
    fn index_mut(&mut self, pair: (usize, usize)) -> &mut T {
        &mut self.cells[compute_cell_index(pair)]
    }
}

pub fn iter_match_sides<'a>(
    rules: &dyn Rules,
    match_result: &'a MatchResult,
) -> impl Iterator<Item = MatchSide<'a>> {
    match_result
        .iter_seated_runs()
        .map(move |(bot_index, seat, run)| MatchSide {
            bot_index,
            seat,
            run,
            sort_key: rules.compute_sort_key(run),
            match_result,
        })
}

/// Returns the seat whose runs are compared with a solo run from `seat`.
pub fn get_opposite_seat(seat: Seat, seat_count: Seat) -> Seat {
    seat_count + 1 - seat
}

/// Overwrites `pair_results` with the results of `matches`, which must all be on one course.
pub fn compute_pair_results<'a>(
    rules: &dyn Rules,
    event: &Event,
    matches: impl Iterator<Item = &'a MatchResult>,
    pair_results: &mut PairMatrix<PairResult>,
) {
    pair_results.clear();
    if event.is_indirect_duel() {
        return compare_indirect_duel(rules, &matches.collect::<Vec<_>>(), pair_results);
    }
    let seat_count = event.game.seats;
    // Indexed by seat. Each list is later sorted by bot index.
    let mut solo_runs = vec![Vec::new(); usize::from(seat_count) + 1];
    // Skips repetitions, which a timing event plays only to measure time again.
    for match_result in matches.filter(|match_result| match_result.key.repeat == 0) {
        let mut ranked_runs = iter_match_sides(rules, match_result).map(RankedRun::from);
        if match_result.runs.len() == 1 {
            solo_runs[usize::from(match_result.key.lineup.first_seat())].extend(ranked_runs.next());
            continue;
        }
        let mut match_runs: Vec<_> = ranked_runs.collect();
        match_runs.sort_by_key(|ranked_run| ranked_run.bot_index);
        add_pair_results(&match_runs, &match_runs, pair_results);
    }
    solo_runs
        .iter_mut()
        .for_each(|runs| runs.sort_by_key(|ranked_run| ranked_run.bot_index));
    for seat in 1..=seat_count {
        add_pair_results(
            &solo_runs[usize::from(seat)],
            &solo_runs[usize::from(get_opposite_seat(seat, seat_count))],
            pair_results,
        );
    }
}

/// Compares the two bots of an indirect duel. The first bot wins a seat if it ranked higher there
/// than the second bot did against the same opponents.
fn compare_indirect_duel(
    rules: &dyn Rules,
    matches: &[&MatchResult],
    pair_results: &mut PairMatrix<PairResult>,
) {
    for first in matches {
        let Some(lineup_index) = first
            .key
            .lineup
            .iter_bot_indices()
            .position(|bot_index| bot_index == 0)
        else {
            continue;
        };
        let swapped_lineup = || {
            first
                .key
                .lineup
                .iter_bot_indices()
                .map(|bot_index| bot_index.max(1))
        };
        let Some(second) = matches
            .iter()
            .find(|other| other.key.lineup.iter_bot_indices().eq(swapped_lineup()))
        else {
            continue;
        };
        let [first, second] =
            [(0, first), (1, second)].map(|(bot_index, match_result)| RankedRun {
                bot_index,
                sort_key: compute_net_wins(rules, match_result, lineup_index),
                identity: match_result.identity,
            });
        add_pair_results(&[second], &[first], pair_results);
    }
}

/// Returns the number of runs in the match that the run at `lineup_index` beat, minus the number
/// that beat it. A fault subtracts 0.5, so that a bot that always fails ranks below a bot that only
/// loses.
fn compute_net_wins(rules: &dyn Rules, match_result: &MatchResult, lineup_index: usize) -> f64 {
    let own_key = rules.compute_sort_key(&match_result.runs[lineup_index]);
    let sort_keys = match_result
        .runs
        .iter()
        .map(|run| rules.compute_sort_key(run));
    let win_count = sort_keys.clone().filter(|&other| other < own_key).count();
    let loss_count = sort_keys.filter(|&other| other > own_key).count();
    let has_fault = match_result.runs[lineup_index]
        .run_verdict
        .verdict
        .is_fault();
    win_count as f64 - loss_count as f64 - if has_fault { 0.5 } else { 0.0 }
}

#[derive(Clone, Copy)]
struct RankedRun {
    bot_index: usize,
    sort_key: f64,
    identity: u64,
}

impl From<MatchSide<'_>> for RankedRun {
    fn from(side: MatchSide<'_>) -> Self {
        Self {
            bot_index: side.bot_index,
            sort_key: side.sort_key,
            identity: side.match_result.identity,
        }
    }
}

/// Compares each run in `later_runs` with the runs in `earlier_runs` that have a lower `bot_index`.
/// Both slices must be sorted by `bot_index`.
fn add_pair_results(
    later_runs: &[RankedRun],
    earlier_runs: &[RankedRun],
    pair_results: &mut PairMatrix<PairResult>,
) {
    for second in later_runs {
        let row = pair_results.get_row_mut(second.bot_index);
        for first in earlier_runs
            .iter()
            .take_while(|first| first.bot_index < second.bot_index)
        {
            let pair_result = &mut row[first.bot_index];
            let order = first.sort_key.partial_cmp(&second.sort_key);
            pair_result.score.wins += u64::from(order == Some(Ordering::Greater));
            pair_result.score.draws += u64::from(order == Some(Ordering::Equal));
            pair_result.score.losses += u64::from(order == Some(Ordering::Less));
            let identity = first.identity.rotate_left(1) ^ second.identity;
            pair_result.identity = pair_result.identity.wrapping_add(identity);
        }
    }
}

/// Tracks the results of one pair of bots on courses that have the same identity.
///
/// Identical results are fully correlated, so they count as one sample. If any result differs, the
/// bots or the referee are nondeterministic, and every result counts as an independent sample.
#[derive(Clone, Copy, Debug, Default)]
pub struct RepeatTracker {
    identity: u64,
    /// Number of results that are summed in `total`.
    count: u64,
    total: WinDrawLoss,
    has_varied: bool,
}

/// Specifies whether a pair result counts as an independent sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RepeatStatus {
    First,
    Repeat,
    /// The first result that differs. It counts independently, as does each of the `earlier_count`
    /// previous results, which each scored `mean_points`.
    FirstDifferent {
        earlier_count: u64,
        mean_points: PairPoints,
    },
    Independent,
}

/// The points of two bots against each other. The bot with the lower participant index is first.
pub type PairPoints = [f64; 2];

/// Returns the first bot's fraction of the points.
pub fn compute_point_fraction([first, second]: PairPoints) -> f64 {
    first / (first + second)
}

impl From<WinDrawLoss> for PairPoints {
    fn from(score: WinDrawLoss) -> Self {
        [score.get_points(), score.to_reversed().get_points()]
    }
}

impl RepeatTracker {
    pub fn add_result(&mut self, pair_result: PairResult) -> RepeatStatus {
        if self.has_varied {
            return RepeatStatus::Independent;
        }
        if let Some(mean_points) = self
            .get_mean_points()
            .filter(|_| pair_result.identity != self.identity)
        {
            self.has_varied = true;
            return RepeatStatus::FirstDifferent {
                earlier_count: self.count,
                mean_points,
            };
        }
        self.identity = pair_result.identity;
        self.count += 1;
        self.total += pair_result.score;
        if self.count == 1 {
            RepeatStatus::First
        } else {
            RepeatStatus::Repeat
        }
    }

    /// Returns the mean points of the identical results, or `None` if there are no results or any
    /// result differed.
    pub fn get_mean_points(&self) -> Option<PairPoints> {
        (self.count > 0 && !self.has_varied)
            .then(|| PairPoints::from(self.total).map(|points| points / self.count as f64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::EventKind;
    use crate::testing::{create_refereed_event, create_refereed_rules, create_scored_match};

    fn compute_pair_scores(
        kind: EventKind,
        seat_count: Seat,
        matches: &[MatchResult],
    ) -> [(u64, u64, u64); 3] {
        let mut pair_results = PairMatrix::new(3);
        compute_pair_results(
            &*create_refereed_rules(seat_count),
            &create_refereed_event(kind, seat_count, 3, 1),
            matches.iter(),
            &mut pair_results,
        );
        [(0, 1), (0, 2), (1, 2)]
            .map(|pair| pair_results[pair].score)
            .map(|score| (score.wins, score.draws, score.losses))
    }

    #[test]
    fn every_pair_of_bots_in_a_match_is_compared() {
        let matches = [create_scored_match(0, 1, &[(2, 5.0), (0, 1.0), (1, 1.0)])];
        assert_eq!(
            compute_pair_scores(EventKind::Ladder, 3, &matches),
            [(0, 1, 0), (0, 0, 1), (0, 0, 1)]
        );
    }

    #[test]
    fn solo_run_is_compared_with_runs_from_opposite_seat() {
        let runs = [
            (0, 1, 9.0),
            (0, 2, 0.0),
            (1, 1, 5.0),
            (1, 2, 5.0),
            (2, 1, 0.0),
            (2, 2, 1.0),
        ];
        let matches = runs
            .map(|(bot_index, seat, score)| create_scored_match(0, seat, &[(bot_index, score)]));
        assert_eq!(
            compute_pair_scores(EventKind::Ladder, 2, &matches),
            [(1, 0, 1), (1, 1, 0), (2, 0, 0)]
        );
    }

    #[test]
    fn indirect_duel_compares_ranks_in_the_same_seat() {
        let matches = [
            [(0, 9.0), (1, 5.0), (1, 1.0)],
            [(1, 9.0), (0, 5.0), (1, 5.0)],
            [(1, 1.0), (1, 2.0), (0, 3.0)],
            [(1, 30.0), (1, 20.0), (1, 10.0)],
        ];
        let matches = matches.map(|scores| create_scored_match(0, 1, &scores));
        assert_eq!(
            compute_pair_scores(EventKind::Duel, 3, &matches)[0],
            (1, 1, 1)
        );
    }

    #[test]
    fn repeated_results_count_once_until_one_differs() {
        let mut tracker = RepeatTracker::default();
        let score = WinDrawLoss {
            wins: 2,
            draws: 0,
            losses: 0,
        };
        let statuses =
            [7, 7, 8, 7].map(|identity| tracker.add_result(PairResult { score, identity }));
        let first_different = RepeatStatus::FirstDifferent {
            earlier_count: 2,
            mean_points: [2.0, 0.0],
        };
        assert_eq!(
            statuses,
            [
                RepeatStatus::First,
                RepeatStatus::Repeat,
                first_different,
                RepeatStatus::Independent
            ]
        );
    }
}
