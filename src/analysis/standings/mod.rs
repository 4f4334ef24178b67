//! Computes the standings of a duel, ladder or timing from the stored runs. Only courses that every
//! bot has finished are counted.
//!
//! The entry point is [`Results::compute_standings`]. It passes each course to a
//! `StandingsAccumulator`, which updates a [`BotStanding`] per bot, the ratings, the [`Scoreboard`]
//! and any [`TimingComparison`]s, and returns them as [`Standings`].

mod accumulator;
mod bot;
mod comparison;
mod rating_history;
mod rating_input;
mod separation;
mod uncharged_time;

use std::cmp::Ordering;
use std::collections::BTreeMap;

use anyhow::Result;

use self::accumulator::StandingsAccumulator;
pub(super) use self::accumulator::sum_scores_by_bot;
pub use self::bot::BotStanding;
pub use self::comparison::TimingComparison;
pub use self::rating_history::RatingCheckpoint;
use super::scoreboard::ScoredCourse;
use super::{BaselineChoice, Results, Scoreboard, TagNames};
use crate::event::EventKind;
use crate::rules::WinDrawLoss;
use crate::rules::points::PairMatrix;
use crate::schedule::{DuelProgress, SprtState};
use crate::stats::DuelStats;
use crate::store::ReadMode;

/// The ranking and aggregated results of all bots of an event.
pub struct Standings {
    /// The number of courses that every bot has finished.
    pub course_count: u64,
    /// The number of runs on the counted courses.
    pub run_count: u64,
    /// The number of courses, with duplicates counted once. This is the sample size of the
    /// confidence intervals.
    pub distinct_course_count: u64,
    /// Set if the courses are too few for the rank ranges to separate any two bots: the number of
    /// distinct courses with which they would, if the results went on as they have.
    pub courses_for_ranks: Option<u64>,
    /// The number of counted courses that cannot be passed within the move limit.
    pub impassable_course_count: u64,
    /// Indexed like `Event::participants`.
    pub bots: Vec<BotStanding>,
    /// Indices in `bots`, best first, with unplayable bots last.
    pub rank_order: Vec<usize>,
    /// Keyed by style name, as `by_size` is by size name. Both are empty in a refereed game.
    pub by_style: BTreeMap<String, CategoryResults>,
    pub by_size: BTreeMap<String, CategoryResults>,
    pub tags: TagNames,
    pub duel: Option<DuelSummary>,
    /// In a timing, the comparison of each solver that passed a run with its baseline.
    pub comparisons: Vec<TimingComparison>,
    /// Empty if the game has no scores.
    pub scoreboard: Scoreboard,
    /// The index of the bot whose scores the other bots are compared with.
    pub baseline: usize,
    /// In a timing, the `(bot, baseline)` pairs that the user requested, if any.
    pub requested_pairs: Option<Vec<(usize, usize)>>,
    head_to_head: PairMatrix<WinDrawLoss>,
}

/// The results on the courses of one style or size.
#[derive(Clone)]
pub struct CategoryResults {
    pub course_count: u64,
    /// Indexed like `Event::participants`, as is `pass_counts`.
    pub scores: Vec<WinDrawLoss>,
    /// The `(passing runs, total runs)` counts of each bot.
    pub pass_counts: Vec<(u64, u64)>,
}

/// The statistics and SPRT state of a duel, from the first bot's perspective.
pub struct DuelSummary {
    pub stats: DuelStats,
    pub sprt: Option<SprtState>,
}

impl Standings {
    /// Returns the indices of the bots that have runs, best first.
    pub fn iter_ranked_bots(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        self.rank_order
            .iter()
            .copied()
            .filter(|&bot| self.bots[bot].rank.is_some())
    }

    pub fn get_head_to_head(&self, bot: usize, opponent: usize) -> WinDrawLoss {
        match bot.cmp(&opponent) {
            Ordering::Less => self.head_to_head[(bot, opponent)],
            Ordering::Equal => WinDrawLoss::default(),
            Ordering::Greater => self.head_to_head[(opponent, bot)].to_reversed(),
        }
    }
}

impl Results {
    /// Computes the standings. Fails for a knockout or a tuning.
    pub fn compute_standings(&self) -> Result<Standings> {
        self.compute_standings_for_kind(None)
    }

    /// Computes the standings, and checkpoints of the ranking metric at increasing course counts.
    /// The last checkpoint covers all courses.
    pub fn compute_standings_with_history(&self) -> Result<(Standings, Vec<RatingCheckpoint>)> {
        let mut history = Vec::new();
        let standings = self.compute_standings_for_kind(Some(&mut history))?;
        Ok((standings, history))
    }

    fn compute_standings_for_kind(
        &self,
        history: Option<&mut Vec<RatingCheckpoint>>,
    ) -> Result<Standings> {
        let mut standings = match self.event.kind {
            EventKind::Time => self.accumulate_timing_standings(history)?,
            EventKind::Duel | EventKind::Ladder => self.accumulate_standings(&[], history)?,
            EventKind::Tuning => anyhow::bail!(
                "{} holds a tuning, which has values and no ratings; `arena standings` shows them, with no other option",
                self.store.path().display()
            ),
            EventKind::Knockout => anyhow::bail!(
                "{} holds a knockout, which has a bracket and no ratings; name the ladder's results",
                self.store.path().display()
            ),
        };
        if let Some(duel) = standings
            .duel
            .as_mut()
            .filter(|_| self.event.sprt.is_some())
        {
            let mut duel_progress = DuelProgress::new(&self.event, &*self.rules);
            self.for_each_course(ReadMode::BySeed, |played_course, _| {
                played_course
                    .iter_results()
                    .for_each(|result| duel_progress.add_result(&played_course.metadata, result));
                Ok(())
            })?;
            duel.sprt = duel_progress.sprt_state;
        }
        Ok(standings)
    }

    /// Computes the standings. In a timing, the solvers are compared with the baseline that
    /// `baseline_choice` selects, if it is set.
    pub fn compute_standings_against(
        &self,
        baseline_choice: Option<BaselineChoice>,
    ) -> Result<Standings> {
        let Some(baseline_choice) = baseline_choice.filter(|_| self.event.kind == EventKind::Time)
        else {
            return self.compute_standings();
        };
        let pairs = baseline_choice.list_pairs(&self.event);
        let mut standings = self.accumulate_standings(&pairs, None)?;
        standings.requested_pairs = Some(pairs);
        Ok(standings)
    }

    /// Computes the standings of a timing. The baselines depend on pass counts that are known only
    /// after a full pass, so the runs are read a second time unless the first solver is the only
    /// baseline.
    fn accumulate_timing_standings(
        &self,
        history: Option<&mut Vec<RatingCheckpoint>>,
    ) -> Result<Standings> {
        let mut playable = self.event.iter_playable_indices();
        let first_bot = playable.next().unwrap_or_default();
        let default_pairs: Vec<_> = playable.map(|bot| (bot, first_bot)).collect();
        let mut standings = self.accumulate_standings(&default_pairs, history)?;
        let selected_pairs = comparison::select_comparison_pairs(&standings.bots);
        if selected_pairs
            .iter()
            .any(|&(_, baseline)| baseline != first_bot)
        {
            return self.accumulate_standings(&selected_pairs, None);
        }
        standings
            .comparisons
            .retain(|pair| selected_pairs.contains(&(pair.bot, pair.baseline)));
        Ok(standings)
    }

    fn accumulate_standings(
        &self,
        compared_pairs: &[(usize, usize)],
        mut history: Option<&mut Vec<RatingCheckpoint>>,
    ) -> Result<Standings> {
        let mut accumulator = StandingsAccumulator::new(&self.event, &*self.rules, compared_pairs);
        let best_scores = self.store.load_best_scores(&self.event)?;
        self.for_each_course(ReadMode::GroupedByIdentity, |played_course, is_complete| {
            if is_complete {
                if let Some(history) = &mut history
                    && RatingCheckpoint::is_due(accumulator.get_course_count(), history.last())
                {
                    history.push(accumulator.create_checkpoint());
                }
                accumulator.add_course(
                    &played_course,
                    ScoredCourse::from_played_course(&self.event, &played_course, &best_scores)?,
                );
            }
            Ok(())
        })?;
        if let Some(history) = history.filter(|_| accumulator.get_course_count() > 0) {
            history.push(accumulator.create_checkpoint());
        }
        Ok(accumulator.into_standings())
    }
}
