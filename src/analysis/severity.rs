//! Computes the severity of a run. Standings, comparisons, web pages and replays all use this order
//! to select the worst runs and courses.

use itertools::Itertools;

use super::comparison::CourseLoss;
use crate::event::{Event, GameProfile, Ranking};
use crate::model::{Lineup, Run, Seat, Verdict};
use crate::rules::Rules;
use crate::rules::points::{self, MatchSide};
use crate::rules::relative_scores::{self, MAX_RELATIVE_SCORE};
use crate::store::PlayedCourse;

/// A run, with the best opposing run that it is compared with, and its severity.
#[derive(Clone, Copy)]
pub struct AssessedRun<'a> {
    pub side: MatchSide<'a>,
    pub opponent: Option<MatchSide<'a>>,
    pub severity: RunSeverity,
}

/// The sort key for worst runs: a greater value is worse. Fields are compared in declaration order.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct RunSeverity {
    pub is_fault: bool,
    /// Whether the run neither passed nor was stopped because another run ended the match.
    pub has_failed: bool,
    pub has_lost: bool,
    /// The margin of the loss. If there is no numeric margin, a measure of the distance from the
    /// best possible result.
    magnitude: f64,
}

/// An owned summary of an assessed run, for listing in reports and selecting its replay.
#[derive(Clone, Debug)]
pub struct WorstRun {
    pub seed: u64,
    pub seat: Seat,
    pub lineup: Lineup,
    pub repeat: u32,
    pub run: Run,
    /// The opponent that beat the run, if any.
    pub winner: Option<BestOpponent>,
    pub style: String,
    pub size: String,
    pub severity: RunSeverity,
}

/// The opposing run that beat a [`WorstRun`].
#[derive(Clone, Debug)]
pub struct BestOpponent {
    pub bot: usize,
    pub run: Run,
    pub margin: LossMargin,
}

/// The margin by which a run lost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LossMargin {
    Points(f64),
    /// Both runs passed, and the losing run took this many more moves.
    Moves(u32),
    /// The verdicts decided the result, so there is no numeric margin.
    Verdict,
}

/// Assesses each run of `played_course`. If `opponent_filter` is set, returns only the runs that
/// are compared with that bot, each paired with that bot's run.
pub fn assess_runs<'a>(
    event: &Event,
    rules: &dyn Rules,
    played_course: &'a PlayedCourse,
    opponent_filter: Option<usize>,
) -> impl Iterator<Item = AssessedRun<'a>> {
    let list_sides = move || {
        played_course
            .iter_results()
            .flat_map(move |result| points::iter_match_sides(rules, result))
    };
    let is_solo_run = event.get_lineup_size() == 1;
    let is_candidate_opponent =
        move |side: &MatchSide<'_>| opponent_filter.is_none_or(|bot| bot == side.bot_index);
    let best_runs = is_solo_run.then(|| {
        BestRunsBySeat::from_sides(
            event,
            &list_sides().filter(is_candidate_opponent).collect_vec(),
        )
    });
    list_sides().filter_map(move |own_side| {
        let opponent = match &best_runs {
            Some(best_runs) => best_runs.find_opponent(event, &own_side),
            None => {
                let match_sides = points::iter_match_sides(rules, own_side.match_result);
                find_best_side(match_sides.filter(|other| {
                    other.bot_index != own_side.bot_index && is_candidate_opponent(other)
                }))
            }
        };
        (opponent.is_some() || opponent_filter.is_none()).then(|| AssessedRun {
            side: own_side,
            opponent,
            severity: compute_severity(event, &own_side, opponent.as_ref()),
        })
    })
}

/// Returns the side with the greatest sort key, or the first such side if several are equal.
fn find_best_side<'a>(sides: impl Iterator<Item = MatchSide<'a>>) -> Option<MatchSide<'a>> {
    sides.reduce(|best, next| {
        if next.sort_key > best.sort_key {
            next
        } else {
            best
        }
    })
}

/// For each seat, the best solo run, and the best solo run of any other bot.
struct BestRunsBySeat<'a>(Vec<[Option<MatchSide<'a>>; 2]>);

impl<'a> BestRunsBySeat<'a> {
    fn from_sides(event: &Event, sides: &[MatchSide<'a>]) -> Self {
        let find_best_two = |seat: Seat| {
            let runs = sides
                .iter()
                .copied()
                .filter(|side| side.seat == seat && side.match_result.key.repeat == 0);
            let best_side = find_best_side(runs.clone());
            [
                best_side,
                find_best_side(runs.filter(|side| {
                    best_side.is_some_and(|best_side| best_side.bot_index != side.bot_index)
                })),
            ]
        };
        Self((1..=event.game.seats).map(find_best_two).collect())
    }

    fn find_opponent(&self, event: &Event, own_side: &MatchSide<'_>) -> Option<MatchSide<'a>> {
        let seat = points::get_opposite_seat(own_side.seat, event.game.seats);
        self.0[usize::from(seat - 1)]
            .into_iter()
            .flatten()
            .find(|side| side.bot_index != own_side.bot_index)
    }
}

fn compute_margin(event: &Event, own_side: &MatchSide<'_>, winner: &MatchSide<'_>) -> LossMargin {
    let advantage = winner.sort_key - own_side.sort_key;
    if event.game.is_scored && advantage.is_finite() {
        LossMargin::Points(advantage)
    } else if event.game.is_pass(own_side.run) && event.game.is_pass(winner.run) {
        LossMargin::Moves(
            own_side
                .run
                .move_count
                .saturating_sub(winner.run.move_count),
        )
    } else {
        LossMargin::Verdict
    }
}

/// Returns the first of the most severe `runs`.
pub fn find_worst_run<'a>(
    runs: impl IntoIterator<Item = AssessedRun<'a>>,
) -> Option<AssessedRun<'a>> {
    runs.into_iter().reduce(|worst, next| {
        if next.severity > worst.severity {
            next
        } else {
            worst
        }
    })
}

fn is_failure(game: &GameProfile, run: &Run) -> bool {
    !game.is_pass(run) && run.run_verdict.verdict != Verdict::STOPPED
}

/// Converts `deficit`, by which `sort_key` is below the winner's, to the unit of the ranking.
fn scale_deficit(game: &GameProfile, sort_key: f64, deficit: f64) -> f64 {
    if game.ranking != Ranking::Relative || !deficit.is_finite() {
        return deficit;
    }
    let relative_score = relative_scores::compute_relative_score(sort_key, sort_key + deficit);
    MAX_RELATIVE_SCORE - relative_score.unwrap_or(0.0)
}

fn compute_severity(
    event: &Event,
    own_side: &MatchSide<'_>,
    opponent: Option<&MatchSide<'_>>,
) -> RunSeverity {
    let run = own_side.run;
    let has_failed = is_failure(&event.game, run);
    let winner = opponent.filter(|opponent| opponent.sort_key > own_side.sort_key);
    let magnitude = match winner.map(|winner| compute_margin(event, own_side, winner)) {
        Some(LossMargin::Points(points)) => scale_deficit(&event.game, own_side.sort_key, points),
        Some(LossMargin::Moves(moves)) => moves.into(),
        _ if event.game.is_scored => {
            opponent.map_or(0.0, |opponent| opponent.sort_key) - own_side.sort_key
        }
        // An earlier failure is more severe.
        _ if has_failed => -f64::from(run.move_count),
        // A stopped bot had not finished when its opponent escaped, and its remaining distance is
        // unknown.
        _ => f64::from(run.move_count) - f64::from(run.par.unwrap_or(0)),
    };
    RunSeverity {
        is_fault: run.run_verdict.verdict.is_fault(),
        has_failed,
        has_lost: winner.is_some(),
        magnitude: if magnitude.is_nan() { 0.0 } else { magnitude },
    }
}

/// One bot's runs on a course, aggregated so that the course has a [`RunSeverity`] like a single run.
#[derive(Clone, Copy, Default)]
pub struct CourseOutcome {
    has_fault: bool,
    has_failed: bool,
    /// The sum of the scores, or of the negated move counts in an unscored game. Higher is better.
    sort_key_sum: f64,
    run_count: u32,
}

impl CourseOutcome {
    pub fn add_run(&mut self, game: &GameProfile, run: &Run) {
        self.add_totals(Self {
            has_fault: run.run_verdict.verdict.is_fault(),
            has_failed: is_failure(game, run),
            sort_key_sum: match run.score {
                Some(score) => game.objective.to_sort_key(score),
                None if game.is_pass(run) => -f64::from(run.move_count),
                None => f64::NEG_INFINITY,
            },
            run_count: 1,
        });
    }

    pub fn add_totals(&mut self, other: Self) {
        self.has_fault |= other.has_fault;
        self.has_failed |= other.has_failed;
        self.sort_key_sum += other.sort_key_sum;
        self.run_count += other.run_count;
    }

    /// Returns 0 if there is no run.
    pub fn get_mean_sort_key(self) -> f64 {
        self.sort_key_sum / f64::from(self.run_count.max(1))
    }

    pub fn compute_loss_severity(self, game: &GameProfile, winner: Self) -> RunSeverity {
        let sort_key = self.get_mean_sort_key();
        let magnitude = scale_deficit(game, sort_key, winner.get_mean_sort_key() - sort_key);
        RunSeverity {
            is_fault: self.has_fault,
            has_failed: self.has_failed,
            has_lost: true,
            magnitude: if magnitude.is_nan() { 0.0 } else { magnitude },
        }
    }
}

impl CourseLoss for WorstRun {
    fn get_severity_and_seed(&self) -> (RunSeverity, u64) {
        (self.severity, self.seed)
    }
}

impl AssessedRun<'_> {
    pub fn build_worst_run(&self, event: &Event, played_course: &PlayedCourse) -> WorstRun {
        let winner = self.opponent.filter(|_| self.severity.has_lost);
        WorstRun {
            seed: played_course.id.seed,
            seat: self.side.seat,
            lineup: self.side.match_result.key.lineup,
            repeat: self.side.match_result.key.repeat,
            run: self.side.run.clone(),
            winner: winner.map(|winner| BestOpponent {
                bot: winner.bot_index,
                run: winner.run.clone(),
                margin: compute_margin(event, &self.side, &winner),
            }),
            style: played_course.metadata.style.clone(),
            size: played_course.metadata.size.clone(),
            severity: self.severity,
        }
    }
}
