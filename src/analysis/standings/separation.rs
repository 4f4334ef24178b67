//! Distinguishes bots of similar strength from bots whose ranks overlap only because too few
//! courses were played.

use itertools::Itertools;

use super::Standings;
use crate::event::Ranking;
use crate::stats::{self, LadderStats, convert_elo_to_score};

impl Standings {
    /// Returns the bot indices of each pair of ranked bots whose result is lopsided, whether or not
    /// it is statistically significant. The higher-ranked bot is first.
    pub fn list_lopsided_pairs(&self, ranking: Ranking) -> Vec<[usize; 2]> {
        let mut pairs = if ranking == Ranking::Wins {
            let pairs = self.iter_ranked_bots().array_combinations();
            pairs
                .filter(|&pair| self.has_lopsided_wins(pair))
                .collect_vec()
        } else {
            let scoreboard = &self.scoreboard;
            (scoreboard.differences.iter())
                .filter(|pair| scoreboard.get_deciding_difference(pair).is_lopsided())
                .map(|pair| [pair.bot, pair.baseline])
                .collect_vec()
        };
        pairs.retain(|pair| pair.iter().all(|&bot| self.bots[bot].rank.is_some()));
        for pair in &mut pairs {
            pair.sort_by_key(|&bot| self.bots[bot].rank);
        }
        pairs
    }

    /// Returns whether the head-to-head score of `first` and `second`, or the score that their
    /// ratings predict, is lopsided. Ratings cover pairs that have played no match.
    fn has_lopsided_wins(&self, [first, second]: [usize; 2]) -> bool {
        let ratings = self.bots[first].rating.zip(self.bots[second].rating);
        let expected_score = ratings.map(|(a, b)| convert_elo_to_score(a.elo.value - b.elo.value));
        let score_fractions = [
            self.get_head_to_head(first, second).get_point_fraction(),
            expected_score,
        ];
        score_fractions
            .into_iter()
            .flatten()
            .any(stats::is_lopsided_share)
    }

    /// Estimates the number of courses needed to separate the ranks, for
    /// [`Self::courses_for_ranks`]. `rated_bot_indices` lists the bots of `ladder`.
    pub(super) fn count_courses_for_ranks(
        &self,
        ranking: Ranking,
        ladder: &LadderStats,
        rated_bot_indices: &[usize],
    ) -> Option<u64> {
        let rank_ranges = self
            .bots
            .iter()
            .filter_map(|bot| bot.rank_range)
            .collect_vec();
        if rank_ranges.len() < 2 || rank_ranges.iter().any(|&(best_rank, _)| best_rank > 1) {
            return None;
        }
        // If there are enough courses for winning all of them to be significant, and no pair is
        // lopsided, the bots have similar strength.
        if self.distinct_course_count >= stats::count_courses_for_sweep(rank_ranges.len())
            && self.list_lopsided_pairs(ranking).is_empty()
        {
            return None;
        }
        match ranking {
            Ranking::Wins => ladder.count_courses_to_separate(),
            Ranking::Relative | Ranking::Total => {
                self.scoreboard.count_courses_to_separate(rated_bot_indices)
            }
        }
    }
}
