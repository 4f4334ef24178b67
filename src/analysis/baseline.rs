//! Compares each bot with its baseline, using only the matches between those two bots.

use anyhow::Result;
use itertools::Itertools;

use super::comparison::{PairTotals, get_pair_result};
use super::{Metric, Results};
use crate::event::{Event, LineupPolicy};
use crate::rules::WinDrawLoss;
use crate::rules::points::{self, PairMatrix};
use crate::store::ReadMode;

/// Selects the baseline that each bot is compared with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BaselineChoice {
    /// The bot with this index in `Event::participants` is the baseline of every other bot.
    Bot(usize),
    /// Each bot's baseline is the preceding playable bot in `Event::participants`.
    Previous,
}

/// The head-to-head results of every bot against its baseline.
pub struct BaselineComparison {
    pub baseline_choice: BaselineChoice,
    /// Indexed like `Event::participants`.
    totals_by_bot: Vec<PairTotals>,
}

/// The reason why a bot's result against the baseline depends on the other participants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParticipantDependence {
    /// Each lineup has more than two bots.
    MultiplayerLineups,
    /// Only a sample of the possible lineups is played.
    SampledLineups,
    /// The baseline is not in the gauntlet, so it plays only the gauntlet's bots.
    OutsideGauntlet,
}

impl BaselineChoice {
    /// Returns a `(bot, baseline)` pair for each playable bot that has another bot as its baseline.
    pub fn list_pairs(self, event: &Event) -> Vec<(usize, usize)> {
        let playable = event.iter_playable_indices();
        match self {
            Self::Bot(baseline) => playable
                .filter(|&bot| bot != baseline)
                .map(|bot| (bot, baseline))
                .collect(),
            Self::Previous => playable
                .filter(|bot| !event.get_opponent_range().contains(bot))
                .tuple_windows()
                .map(|(earlier, later)| (later, earlier))
                .collect(),
        }
    }
}

impl ParticipantDependence {
    /// Returns why results against `baseline` depend on other participants, or `None` if they do
    /// not.
    pub fn from_event(event: &Event, baseline: usize) -> Option<Self> {
        if event.get_lineup_size() == 1 || event.is_indirect_duel() {
            None
        } else if event.get_lineup_size() > 2 {
            Some(Self::MultiplayerLineups)
        } else if event.lineups == LineupPolicy::Sample {
            Some(Self::SampledLineups)
        } else if event.has_gauntlet() && !event.participants[baseline].in_gauntlet {
            Some(Self::OutsideGauntlet)
        } else {
            None
        }
    }
}

impl BaselineComparison {
    /// Returns the proportion of points that `bot` won against its baseline, or `None` if the two
    /// have no match. Returns 0.5 for the baseline itself.
    pub fn estimate_point_proportion(&self, bot: usize) -> Option<Metric> {
        if self.baseline_choice == BaselineChoice::Bot(bot) {
            return Some(Metric {
                value: 0.5,
                interval: None,
            });
        }
        self.totals_by_bot[bot].estimate_point_proportion()
    }

    pub fn get_score(&self, bot: usize) -> WinDrawLoss {
        self.totals_by_bot[bot].score
    }
}

impl Results {
    /// Compares each bot with the baseline that `baseline_choice` selects. As in the standings,
    /// only courses that every bot has finished are counted.
    pub fn compare_with_baseline(
        &self,
        baseline_choice: BaselineChoice,
    ) -> Result<BaselineComparison> {
        let pairs = baseline_choice.list_pairs(&self.event);
        let participant_count = self.event.participants.len();
        let mut totals_by_bot = vec![PairTotals::default(); participant_count];
        let mut pair_results = PairMatrix::new(participant_count);
        self.for_each_course(ReadMode::GroupedByIdentity, |played_course, is_complete| {
            if !is_complete {
                return Ok(());
            }
            points::compute_pair_results(
                &*self.rules,
                &self.event,
                played_course.iter_results(),
                &mut pair_results,
            );
            for &(bot, baseline) in &pairs {
                let pair_result = get_pair_result(&pair_results, bot, baseline);
                totals_by_bot[bot].add_course(played_course.metadata.identity, pair_result);
            }
            Ok(())
        })?;
        totals_by_bot.iter_mut().for_each(PairTotals::flush_repeats);
        Ok(BaselineComparison {
            baseline_choice,
            totals_by_bot,
        })
    }
}
