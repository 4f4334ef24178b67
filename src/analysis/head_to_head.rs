//! Compares two bots head to head. Only their own runs are read, so the cost does not grow with the
//! number of participants.

use anyhow::{Context, Result};

use super::comparison::{PairTotals, find_losing_side, get_pair_result, record_loss};
use super::results::retain_scheduled_matches;
use super::scoreboard::ScoredCourse;
use super::severity::{self, AssessedRun};
use super::{BotStanding, Metric, Results, RunIndex, Scoreboard, WorstRun};
use crate::event::{Event, Ranking};
use crate::rules::WinDrawLoss;
use crate::rules::points::{self, PairMatrix, PairResult};
use crate::schedule::Pairings;
use crate::store::PlayedCourse;

/// The comparison of two bots, overall and by tag.
pub struct HeadToHead {
    pub overall: HeadToHeadTotals,
    /// Indexed by the tag's position in the [`RunIndex`], then by group index.
    pub by_tag: Vec<Vec<HeadToHeadTotals>>,
    /// For each of the two bots, its worst run on each of its most severely lost courses, most
    /// severe first.
    pub worst_losses: [Vec<WorstRun>; 2],
}

/// The results of the first bot against the second on a set of courses.
#[derive(Clone)]
pub struct HeadToHeadTotals {
    pub course_count: u64,
    /// For each of the two bots, the number of courses on which it won more points than the other.
    pub won_course_counts: [u64; 2],
    /// Holds a score difference for the two bots only if the ranking is by score.
    pub scoreboard: Scoreboard,
    pair_totals: PairTotals,
}

impl HeadToHeadTotals {
    fn new(event: &Event, [bot, opponent]: [usize; 2]) -> Self {
        Self {
            course_count: 0,
            won_course_counts: [0; 2],
            scoreboard: Scoreboard::new(event, std::iter::once((bot, opponent))),
            pair_totals: PairTotals::default(),
        }
    }

    pub fn get_score(&self) -> WinDrawLoss {
        self.pair_totals.score
    }

    /// Returns the first bot's proportion of the points between the two, or `None` if they have no
    /// match.
    pub fn estimate_point_proportion(&self) -> Option<Metric> {
        self.pair_totals.estimate_point_proportion()
    }

    fn add_course(
        &mut self,
        identity: u64,
        pair_result: PairResult,
        scored_course: Option<&ScoredCourse>,
    ) {
        self.course_count += 1;
        if let Some(losing_side) =
            find_losing_side([pair_result.score.wins, pair_result.score.losses])
        {
            self.won_course_counts[1 - losing_side] += 1;
        }
        self.pair_totals.add_course(identity, pair_result);
        if let Some(scored_course) = scored_course {
            self.scoreboard.add_course(scored_course);
        }
    }

    fn flush_last_course(&mut self) {
        self.pair_totals.flush_repeats();
        self.scoreboard.flush_course();
    }
}

impl Results {
    /// Compares the two `bots`. As in the standings, only courses that every bot has finished are
    /// counted.
    pub fn compute_head_to_head(
        &self,
        run_index: &RunIndex,
        bots: [usize; 2],
    ) -> Result<HeadToHead> {
        let event = &self.event;
        let [first_version, second_version] = bots.map(|bot| event.participants[bot].version);
        let versions = first_version
            .zip(second_version)
            .context("a bot is unplayable")?
            .into();
        let empty_totals = HeadToHeadTotals::new(event, bots);
        let group_counts = run_index.tags.iter().map(|tag| tag.group_labels.len());
        let mut head_to_head = HeadToHead {
            by_tag: group_counts
                .map(|group_count| vec![empty_totals.clone(); group_count])
                .collect(),
            overall: empty_totals,
            worst_losses: Default::default(),
        };
        let is_ranked_by_score = event.game.ranking != Ranking::Wins;
        let best_scores = is_ranked_by_score.then(|| self.store.load_best_scores(event));
        let best_scores = best_scores.transpose()?;
        let pairings = Pairings::new(event);
        let mut pair_results = PairMatrix::new(event.participants.len());

        let courses = run_index.courses.iter().enumerate();
        for (course_index, course) in courses.filter(|(_, course)| course.is_complete) {
            let Some(mut played_course) =
                self.store.read_pair_matches(event, course.id, versions)?
            else {
                continue;
            };
            retain_scheduled_matches(event, &pairings, &mut played_course);
            points::compute_pair_results(
                &*self.rules,
                event,
                played_course.iter_results(),
                &mut pair_results,
            );
            let pair_result = get_pair_result(&pair_results, bots[0], bots[1]);
            if pair_result.score.get_match_count() == 0 {
                continue;
            }
            let scored_course = match &best_scores {
                Some(best_scores) => {
                    ScoredCourse::from_played_course(event, &played_course, best_scores)?
                }
                None => None,
            };
            let identity = played_course.metadata.identity;
            head_to_head
                .overall
                .add_course(identity, pair_result, scored_course.as_ref());
            for (tag, group_totals) in run_index.tags.iter().zip(&mut head_to_head.by_tag) {
                group_totals[tag.get_group_index(course_index)].add_course(
                    identity,
                    pair_result,
                    scored_course.as_ref(),
                );
            }
            if let Some(side) = find_losing_side([pair_result.score.wins, pair_result.score.losses])
                && let Some(run) =
                    self.find_worst_run_against(&played_course, bots[side], bots[1 - side])
            {
                record_loss(
                    &mut head_to_head.worst_losses[side],
                    BotStanding::MAX_WORST_LOSSES,
                    (run.severity, played_course.id.seed),
                    || run.build_worst_run(event, &played_course),
                );
            }
        }
        head_to_head.overall.flush_last_course();
        head_to_head
            .by_tag
            .iter_mut()
            .flatten()
            .for_each(HeadToHeadTotals::flush_last_course);
        Ok(head_to_head)
    }

    fn find_worst_run_against<'a>(
        &self,
        played_course: &'a PlayedCourse,
        bot: usize,
        opponent: usize,
    ) -> Option<AssessedRun<'a>> {
        // In a duel against other opponents, the two bots may never be in the same lineup.
        let opponent_filter = (!self.event.is_indirect_duel()).then_some(opponent);
        let assessed_runs =
            severity::assess_runs(&self.event, &*self.rules, played_course, opponent_filter);
        let (lost_runs, other_runs): (Vec<_>, Vec<_>) = assessed_runs
            .filter(|run| run.side.bot_index == bot)
            .partition(|run| run.severity.has_lost);
        severity::find_worst_run(lost_runs).or_else(|| severity::find_worst_run(other_runs))
    }
}
