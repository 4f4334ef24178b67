//! Determines which bots are significantly stronger than which, with 95% simultaneous confidence.
//!
//! In a round robin, bots are compared by points. Ratings are unsuitable there: as results become
//! more one-sided, the size of a rating difference becomes less certain while its sign becomes more
//! certain.

use itertools::Itertools;
use nalgebra::DMatrix;
use statrs::distribution::{ContinuousCDF, Normal};

use super::fit::{RatingFit, compute_difference_variance};
use super::pairwise_totals::PairwiseTotals;
use crate::model::MAX_COURSES;
use crate::stats::Estimate;
use crate::stats::elo::compute_expected_score;
use crate::stats::proportion::Proportion;

/// The significance level for exactly two bots, the same as in a duel.
const DUEL_ERROR_RATE: f64 = 0.05;

/// The familywise error rate for more than two bots. It is below 5% because multiple comparisons
/// depend on extreme tail probabilities, which are only approximate.
const FAMILYWISE_ERROR_RATE: f64 = 0.03;

/// The hypothesis that one bot is stronger than another, with its test statistic.
pub struct RankClaim {
    pub stronger_index: usize,
    pub weaker_index: usize,
    /// The stronger bot's advantage, in standard errors of a normal distribution.
    pub z_score: f64,
}

/// Returns the best and the worst rank of each bot.
///
/// Uses Holm's step-down procedure: tests `claims` in descending order of `z_score`, and divides
/// the error rate by the number of remaining claims.
pub fn compute_rank_ranges(bot_count: usize, mut claims: Vec<RankClaim>) -> Vec<(usize, usize)> {
    claims.sort_unstable_by(|a, b| b.z_score.total_cmp(&a.z_score));
    let mut ranges = vec![(1, bot_count); bot_count];
    for (accepted_count, claim) in claims.iter().enumerate() {
        if !is_significant(claim.z_score, bot_count, claims.len() - accepted_count) {
            break;
        }
        ranges[claim.stronger_index].1 -= 1;
        ranges[claim.weaker_index].0 += 1;
    }
    ranges
}

/// One step of Holm's procedure.
fn is_significant(z_score: f64, bot_count: usize, open_pair_count: usize) -> bool {
    let error_rate = if bot_count == 2 {
        DUEL_ERROR_RATE
    } else {
        FAMILYWISE_ERROR_RATE
    };
    2.0 * Normal::standard().sf(z_score) < error_rate / open_pair_count as f64
}

/// The lowest number of courses above `course_count` at which [`compute_rank_ranges`] separates any of
/// `pairs`. `project_clarity` must not fall as its number of courses grows.
pub fn find_separating_count<T>(
    bot_count: usize,
    course_count: u64,
    pairs: &[T],
    project_clarity: impl Fn(&T, u64) -> f64,
) -> Option<u64> {
    let mut sufficient = MAX_COURSES + 1;
    for pair in pairs {
        let is_separated =
            |count| is_significant(project_clarity(pair, count), bot_count, pairs.len());
        // The first probe rules out a pair that cannot improve on the others.
        let (mut insufficient, mut probe) = (course_count, sufficient - 1);
        while probe > insufficient {
            if is_separated(probe) {
                sufficient = probe;
            } else {
                insufficient = probe;
            }
            probe = insufficient.midpoint(sufficient);
        }
    }
    (sufficient <= MAX_COURSES).then_some(sufficient)
}

/// The number of courses after which a bot that won all its matches against another is clearly
/// stronger. The clarity of such a sweep is the square root of that number.
pub fn count_courses_for_sweep(bot_count: usize) -> u64 {
    let pair_count = bot_count * (bot_count - 1) / 2;
    let is_clear = |&count: &u64| is_significant((count as f64).sqrt(), bot_count, pair_count);
    (1..MAX_COURSES).find(is_clear).unwrap_or(MAX_COURSES)
}

/// The samples on which a [`RankClaim`] rests.
pub struct PairSample {
    stronger_index: usize,
    weaker_index: usize,
    /// `None` for bots with equal ratings.
    contest: Option<Proportion>,
    duel: Option<Proportion>,
}

impl PairSample {
    /// The claim that a sample with `scale` times the courses, and the same results, would give.
    pub fn to_claim(&self, bot_count: usize, scale: f64) -> RankClaim {
        let [comparison, head_to_head] =
            [self.contest, self.duel].map(|share| Some(share?.scale_courses(scale)));
        RankClaim {
            stronger_index: self.stronger_index,
            weaker_index: self.weaker_index,
            z_score: comparison.map_or(0.0, |comparison| {
                compute_z_score(comparison, head_to_head, bot_count)
            }),
        }
    }
}

/// One for each two bots that a chain of matches links.
pub fn sample_pairs(
    fit: &RatingFit,
    elos: &[Estimate],
    pairwise_totals: &PairwiseTotals,
) -> Vec<PairSample> {
    let statistics = fit.statistics;
    let ladder_indices = statistics
        .compact_indices
        .iter()
        .positions(Option::is_some)
        .collect_vec();
    let points_by_strength =
        (!statistics.is_round_robin()).then(|| compute_points_by_strength(fit));
    let mut samples = Vec::new();
    for b in 0..elos.len() {
        for a in (0..b).filter(|&a| statistics.component_ids[a] == statistics.component_ids[b]) {
            let is_a_stronger = elos[a].value > elos[b].value;
            let (stronger_index, weaker_index) = if is_a_stronger { (a, b) } else { (b, a) };
            let head_to_head = pairwise_totals
                .compute_proportion(ladder_indices[stronger_index], ladder_indices[weaker_index]);
            let comparison = match &points_by_strength {
                _ if elos[a].value == elos[b].value => None,
                None => Some(compare_by_points(fit, stronger_index, weaker_index)),
                Some(points_by_strength) => Some(compare_by_ratings(
                    fit,
                    points_by_strength,
                    stronger_index,
                    weaker_index,
                )),
            };
            samples.push(PairSample {
                stronger_index,
                weaker_index,
                contest: comparison,
                duel: head_to_head,
            });
        }
    }
    samples
}

/// Returns the z-score of `comparison` by the duel's small-sample test, or the z-score of
/// `head_to_head` if that is greater.
///
/// The test of `comparison` allows for unobserved courses on which the weaker bot beats every bot
/// and the stronger bot loses to every bot. Under that test, even a bot that wins every
/// head-to-head match has a low z-score.
///
/// Among many pairs, some have a variance that is far too low by chance, and a bot may beat an
/// opponent that scores better against the other bots. The result is therefore capped by Student's
/// t-test on `comparison`, converted to a z-score by Wallace's approximation.
fn compute_z_score(
    comparison: Proportion,
    head_to_head: Option<Proportion>,
    bot_count: usize,
) -> f64 {
    let comparison_z_score = comparison.compute_z_score().max(0.0);
    if bot_count == 2 || comparison_z_score == 0.0 {
        return comparison_z_score;
    }
    let head_to_head_z_score =
        head_to_head.map_or(0.0, |head_to_head| head_to_head.compute_z_score());
    let degrees_of_freedom = (comparison.course_count - 1.0).max(1.0);
    let squared_effect_size = (comparison.mean - 0.5).powi(2) / comparison.variance;
    let student_z_score = (degrees_of_freedom * squared_effect_size.ln_1p()).sqrt();
    comparison_z_score
        .max(head_to_head_z_score)
        .min(student_z_score)
}

/// Returns the two bots' difference in points as a per-course score whose mean is 0.5 if and only
/// if they are equally strong.
fn compare_by_points(fit: &RatingFit, stronger_index: usize, weaker_index: usize) -> Proportion {
    let (stronger_sample, weaker_sample) = (
        fit.compute_proportion(stronger_index),
        fit.compute_proportion(weaker_index),
    );
    let range = 2.0 * fit.statistics.sample_sizes[stronger_index].max_points;
    Proportion {
        mean: 0.5 + (stronger_sample.mean - weaker_sample.mean) / 2.0,
        variance: compute_difference_variance(
            &fit.residual_covariance,
            stronger_index,
            weaker_index,
        ) / range.powi(2),
        course_count: stronger_sample.course_count,
        duel_count: fit
            .statistics
            .count_duels_of_either(stronger_index, weaker_index),
    }
}

/// Returns the equivalent of `compare_by_points` for bots with different opponents. The advantage
/// is derived from the fraction of the points that would change if the two bots swapped strengths,
/// and has the same relative error as their strength difference.
fn compare_by_ratings(
    fit: &RatingFit,
    points_by_strength: &DMatrix<f64>,
    stronger_index: usize,
    weaker_index: usize,
) -> Proportion {
    let [stronger_sample, weaker_sample] =
        [stronger_index, weaker_index].map(|bot| fit.statistics.sample_sizes[bot]);
    let strength_difference = fit.strengths[stronger_index] - fit.strengths[weaker_index];
    // `points_by_strength` changes only one bot's strength, so it includes only half of the swap's
    // effect on the head-to-head matches.
    let head_to_head_points = fit.statistics.matches[(stronger_index, weaker_index)]
        * (compute_expected_score(strength_difference) - 0.5);
    let lost_points = points_by_strength[(stronger_index, stronger_index)]
        - points_by_strength[(stronger_index, weaker_index)]
        + head_to_head_points;
    let gained_points = points_by_strength[(weaker_index, stronger_index)]
        - points_by_strength[(weaker_index, weaker_index)]
        + head_to_head_points;
    let advantage =
        (lost_points / stronger_sample.max_points + gained_points / weaker_sample.max_points) / 4.0;
    let course_count = stronger_sample
        .effective_course_count
        .min(weaker_sample.effective_course_count);
    Proportion {
        course_count,
        mean: 0.5 + advantage,
        variance: course_count
            * fit.compute_strength_difference_variance(stronger_index, weaker_index)
            * (advantage / strength_difference).powi(2),
        duel_count: fit
            .statistics
            .count_duels_of_either(stronger_index, weaker_index),
    }
}

/// Returns a matrix whose element `(a, b)` is the expected points of bot `a` in its own matches if
/// it had the strength of bot `b`.
fn compute_points_by_strength(fit: &RatingFit) -> DMatrix<f64> {
    let bot_count = fit.statistics.get_bot_count();
    let scores = DMatrix::from_fn(bot_count, bot_count, |opponent, bot| {
        compute_expected_score(fit.strengths[bot] - fit.strengths[opponent])
    });
    &fit.statistics.matches * scores
}
