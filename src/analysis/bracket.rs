//! Rebuilds the bracket of a stored knockout, and selects a representative match for each series.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::{Results, RunSelector};
use crate::rules::points;
use crate::schedule::{Bracket, Scheduler, Series};
use crate::store::ReadMode;

/// The search for a series' representative match stops after the course that brings the number of
/// penalty-free wins to this value.
const TARGET_CANDIDATE_COUNT: usize = 15;

impl Results {
    pub fn is_knockout(&self) -> bool {
        self.event.knockout.is_some()
    }

    /// Rebuilds the bracket from the stored results. Fails if the event is not a knockout, or if
    /// its ranking was overridden.
    pub fn build_bracket(&self) -> Result<Bracket<'_>> {
        let results_path = self.store.path().display();
        let mut bracket = Bracket::new(&self.event, &*self.rules)
            .with_context(|| format!("{results_path} holds no knockout"))?;
        ensure!(
            self.store.read_events()?.contains(&self.event),
            "{results_path} holds a knockout, whose ties were decided as they were played; leave out --ranking"
        );
        self.for_each_course(ReadMode::BySeed, |played_course, _| {
            for result in played_course.iter_results() {
                bracket.record_result(&played_course.metadata, result);
            }
            Ok(())
        })?;
        Ok(bracket)
    }

    /// Selects a representative match of `series`, preferring matches that the series winner won,
    /// and among those a match without a fault.
    ///
    /// Returns `None` for a bye and for an undecided series.
    pub fn select_highlight_match(&self, series: &Series<'_>) -> Result<Option<RunSelector>> {
        let (Some(winner), Some(loser)) = (series.get_winner(), series.get_loser()) else {
            return Ok(None);
        };
        let mut candidates = Vec::new();
        let mut ideal_count = 0;
        for seed in series.iter_finished_seeds() {
            let Some(played_course) = self.read_course(seed)? else {
                continue;
            };
            let sides = played_course
                .iter_results()
                .flat_map(|result| points::iter_match_sides(&*self.rules, result))
                .collect_vec();
            for winner_side in sides.iter().filter(|side| side.bot_index == winner) {
                let is_solo_run = winner_side.match_result.runs.len() == 1;
                let loser_side = sides
                    .iter()
                    .filter(|side| side.bot_index == loser)
                    .filter(|side| {
                        is_solo_run || side.match_result.key == winner_side.match_result.key
                    })
                    .max_by(|a, b| a.sort_key.total_cmp(&b.sort_key));
                let Some(loser_side) = loser_side else {
                    continue;
                };
                let penalties = [
                    winner_side.sort_key < loser_side.sort_key,
                    winner_side.sort_key == loser_side.sort_key,
                    !self.event.game.is_pass(winner_side.run),
                    loser_side.run.run_verdict.verdict.is_fault(),
                ];
                let selector = RunSelector {
                    bot: Some(winner),
                    opponent: Some(loser),
                    seed: Some(seed),
                    seat: Some(winner_side.seat),
                    lineup: Some(winner_side.match_result.key.lineup),
                    ..RunSelector::default()
                };
                ideal_count += usize::from(!penalties.contains(&true));
                candidates.push((penalties, winner_side.run.move_count, selector));
            }
            if ideal_count >= TARGET_CANDIDATE_COUNT {
                break;
            }
        }
        let mut best_candidates = candidates
            .into_iter()
            .min_set_by_key(|&(penalties, ..)| penalties);
        // Select the median move count, which avoids both very short and very long replays.
        best_candidates.sort_by_key(|&(_, moves, _)| moves);
        Ok(best_candidates
            .get(best_candidates.len() / 2)
            .map(|&(.., selector)| selector))
    }
}
