//! Accumulates the head-to-head scores of each pair of bots, treating each pair as a duel.

use crate::stats::proportion::Proportion;

/// A pair of bots that play each other on a course, with the lower index first.
#[derive(Clone, Copy, Debug)]
pub struct Pairing {
    pub(super) bot_indices: [u32; 2],
    pub match_count: f64,
}

impl Pairing {
    pub fn bot_indices(&self) -> [usize; 2] {
        [self.bot_indices[0] as usize, self.bot_indices[1] as usize]
    }
}

/// The head-to-head score sums of every pair of bots in a ladder.
#[derive(Clone, Debug)]
pub struct PairwiseTotals {
    bot_count: usize,
    /// The pair `a < b` is at index `b * bot_count + a`, which approximates the order of a course's
    /// pairings.
    pairs: Vec<PairSums>,
}

/// Sums of the lower-indexed bot's fraction of a pair's points, over the courses on which the pair
/// played.
#[derive(Clone, Copy, Debug, Default)]
struct PairSums {
    course_count: f64,
    score_sum: f64,
    squared_score_sum: f64,
}

impl PairwiseTotals {
    pub fn new(bot_count: usize) -> Self {
        Self {
            bot_count,
            pairs: vec![PairSums::default(); bot_count * bot_count],
        }
    }

    pub fn add_course(&mut self, pairings: &[Pairing], points: &[f64]) {
        for pairing in pairings {
            let [a, b] = pairing.bot_indices();
            let score = points[a * self.bot_count + b] / pairing.match_count;
            let sums = &mut self.pairs[b * self.bot_count + a];
            sums.course_count += 1.0;
            sums.score_sum += score;
            sums.squared_score_sum += score * score;
        }
    }

    /// Returns the head-to-head score of `bot` against `opponent`, or `None` if they have no match.
    pub fn compute_proportion(&self, bot: usize, opponent: usize) -> Option<Proportion> {
        let sums = self.pairs[bot.max(opponent) * self.bot_count + bot.min(opponent)];
        if sums.course_count == 0.0 {
            return None;
        }
        let mean = sums.score_sum / sums.course_count;
        Some(Proportion {
            course_count: sums.course_count,
            mean: if bot < opponent { mean } else { 1.0 - mean },
            variance: (sums.squared_score_sum / sums.course_count - mean * mean).max(0.0),
            duel_count: 1.0,
        })
    }
}
