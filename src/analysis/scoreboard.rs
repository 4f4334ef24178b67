//! Aggregates referee scores into relative and total scores, over all courses or a group of
//! courses.

use std::cmp::Ordering;

use anyhow::Result;

use super::Metric;
use super::comparison::{CourseLoss, find_losing_side, record_loss};
use super::severity::{CourseOutcome, RunSeverity};
use crate::event::{Event, GameProfile, Ranking};
use crate::model::Digest;
use crate::rules::relative_scores::{
    self, BotCourseScore, CourseScores, MAX_RELATIVE_SCORE, ScoreComparison,
};
use crate::stats::{
    Estimate, MeanAccumulator, PairedDifference, RankClaim, compute_rank_ranges,
    find_separating_count, remove_rounding_error,
};
use crate::store::{BestScores, PlayedCourse};

const MAX_SCORE_GAPS: usize = 3;

/// Each bot's scores on one course, relative to the best stored score.
#[derive(Clone)]
pub struct ScoredCourse {
    seed: u64,
    /// The course identity and a hash of the matches. Equal for duplicates of a course.
    identity: (u64, u64),
    scores: CourseScores,
    /// Indexed like `Event::participants`.
    outcomes: Vec<CourseOutcome>,
}

/// Accumulates each bot's scores, and the score differences of selected pairs of bots.
#[derive(Clone)]
pub struct Scoreboard {
    game: GameProfile,
    /// Indexed like `Event::participants`.
    bots: Vec<ScoreTotals>,
    pub differences: Vec<ScoreDifference>,
    /// The number of courses, with duplicates counted once.
    pub course_count: u64,
    /// The number of courses on which a passing run got a relative score of 0 because its ratio to
    /// the best score is undefined.
    pub no_ratio_course_count: u64,
    /// Whether, on some course, the best score belongs to a bot version or run outside the event.
    pub has_external_best: bool,
    has_costs: bool,
    is_graded: bool,
    /// The lower and upper bound of a total. A bound is 0 if no score has its sign, and infinite
    /// otherwise.
    total_bounds: [f64; 2],
    /// The most recent course, merged with its duplicates so far, and not yet added to the totals.
    pending_course: Option<ScoredCourse>,
}

/// One bot's running means, each with one sample per distinct course.
#[derive(Clone, Default)]
struct ScoreTotals {
    relative: MeanAccumulator,
    points: MeanAccumulator,
    sort_key: MeanAccumulator,
    failures: MeanAccumulator,
}

/// The comparison of `bot` with `baseline` on all courses, including failed ones.
#[derive(Clone)]
pub struct ScoreDifference {
    pub bot: usize,
    pub baseline: usize,
    pub comparison: ScoreComparison,
    /// The courses that `bot` (index 0) and `baseline` (index 1) lost worst, most severe first.
    pub largest_gaps: [Vec<ScoreGap>; 2],
}

/// A course on which one of two compared bots scored worse than the other.
#[derive(Clone)]
pub struct ScoreGap {
    pub seed: u64,
    /// The scores of the bot and of the baseline. `None` for a failure.
    pub scores: [Option<f64>; 2],
    severity: RunSeverity,
}

impl CourseLoss for ScoreGap {
    fn get_severity_and_seed(&self) -> (RunSeverity, u64) {
        (self.severity, self.seed)
    }
}

impl ScoredCourse {
    /// Scores `played_course` against `best_scores`. Returns `None` if the game has no scores.
    pub fn from_played_course(
        event: &Event,
        played_course: &PlayedCourse,
        best_scores: &BestScores<'_>,
    ) -> Result<Option<Self>> {
        if !event.game.is_scored {
            return Ok(None);
        }
        // A course file counts as one course regardless of its matches. A referee's course may be
        // random after its first input, so its matches are part of its identity.
        let play_hash = match event.courses.get_file_path(played_course.id.seed) {
            Some(_) => played_course.id.source_index as u64,
            None => hash_matches(played_course),
        };
        let mut outcomes = vec![CourseOutcome::default(); event.participants.len()];
        for result in played_course.iter_results() {
            for (bot, _, run) in result.iter_seated_runs() {
                if !event.is_filler(bot, result.key.lineup) {
                    outcomes[bot].add_run(&event.game, run);
                }
            }
        }
        Ok(Some(Self {
            outcomes,
            seed: played_course.id.seed,
            identity: (played_course.metadata.identity, play_hash),
            scores: CourseScores::from_matches(
                event,
                played_course.iter_results(),
                best_scores.get_best_score(played_course.id)?,
            ),
        }))
    }
}

impl Scoreboard {
    /// Creates an empty scoreboard that compares each `(bot, baseline)` of `compared_pairs`. The
    /// pairs are ignored if the ranking is by wins.
    pub fn new(event: &Event, compared_pairs: impl Iterator<Item = (usize, usize)>) -> Self {
        let compared_pairs = compared_pairs.take_while(|_| event.game.ranking != Ranking::Wins);
        let differences = compared_pairs.map(|(bot, baseline)| ScoreDifference {
            bot,
            baseline,
            comparison: ScoreComparison::default(),
            largest_gaps: Default::default(),
        });
        Self {
            game: event.game.clone(),
            bots: vec![ScoreTotals::default(); event.participants.len()],
            differences: differences.collect(),
            course_count: 0,
            no_ratio_course_count: 0,
            has_external_best: false,
            has_costs: false,
            is_graded: false,
            total_bounds: [0.0; 2],
            pending_course: None,
        }
    }

    /// Adds `course`. Duplicates of a course must be added consecutively.
    pub fn add_course(&mut self, course: &ScoredCourse) {
        let scores = &course.scores;
        self.has_costs |= scores.has_costs;
        self.is_graded |= scores.has_non_binary_scores;
        self.has_external_best |= scores.is_best_external;
        match &mut self.pending_course {
            Some(pending_course) if pending_course.identity == course.identity => {
                pending_course.scores.has_undefined_ratio |= scores.has_undefined_ratio;
                for (total, &bot_score) in pending_course.scores.bots.iter_mut().zip(&scores.bots) {
                    total.add_totals(bot_score);
                }
                for (total, &outcome) in pending_course.outcomes.iter_mut().zip(&course.outcomes) {
                    total.add_totals(outcome);
                }
            }
            _ => {
                self.flush_course();
                self.pending_course = Some(course.clone());
            }
        }
    }

    /// Adds `pending_course` to the totals. Must be called after the last course.
    pub fn flush_course(&mut self) {
        let Some(course) = self.pending_course.take() else {
            return;
        };
        let scores = &course.scores;
        self.course_count += 1;
        self.no_ratio_course_count += u64::from(scores.has_undefined_ratio);
        for (totals, bot_score) in self.bots.iter_mut().zip(&scores.bots) {
            if bot_score.has_runs() {
                totals
                    .relative
                    .add_value(bot_score.get_mean_relative_score());
                totals.points.add_value(bot_score.get_mean_score());
                if bot_score.get_mean_score() < 0.0 {
                    self.total_bounds[0] = f64::NEG_INFINITY;
                } else if bot_score.get_mean_score() > 0.0 {
                    self.total_bounds[1] = f64::INFINITY;
                }
                totals.sort_key.add_value(bot_score.get_mean_sort_key());
                totals.failures.add_value(bot_score.get_failure_rate());
            }
        }
        for difference in &mut self.differences {
            difference.add_course(&self.game, &course);
        }
    }

    /// Returns whether every passing run scored 1, as with a checker that only accepts or rejects.
    pub fn is_pass_or_fail(&self) -> bool {
        !self.is_graded
    }

    pub fn is_ranked_by_failures_first(&self) -> bool {
        relative_scores::is_ranked_by_failures_first(&self.game, self.has_costs)
    }

    pub fn estimate_relative_score(&self, bot: usize) -> Option<Metric> {
        let totals = &self.bots[bot];
        let value = totals.relative.get_value()?;
        let bounds = if self.is_pass_or_fail() && self.game.ranking != Ranking::Wins {
            let failure_rate = totals.failures.estimate_proportion();
            failure_rate.map(|failure_rate| {
                [failure_rate.high, failure_rate.low]
                    .map(|bound| MAX_RELATIVE_SCORE * (1.0 - bound))
            })
        } else {
            totals
                .relative
                .compute_estimate()
                .map(|mean| [mean.low, mean.high])
        };
        let interval = bounds.map(|[low, high]| Estimate { value, low, high });
        Some(Metric { value, interval }.clamp_interval([0.0, MAX_RELATIVE_SCORE]))
    }

    /// Returns the total score of the passing runs of `bot`, or `None` if it has no run.
    pub fn estimate_total_score(&self, bot: usize) -> Option<Metric> {
        let points = &self.bots[bot].points;
        let course_count = points.count() as f64;
        let (mean, total_bounds) = if self.is_pass_or_fail() {
            (points.estimate_proportion(), [0.0, course_count])
        } else {
            (points.compute_estimate(), self.total_bounds)
        };
        let total = Metric {
            value: points.sum(),
            interval: mean.map(|mean| mean.scale_by(course_count)),
        };
        (course_count > 0.0).then(|| total.clamp_interval(total_bounds))
    }

    /// Returns the total score of `bot` if the ranking is by total, and its relative score
    /// otherwise.
    pub fn estimate_ranking_metric(&self, bot: usize) -> Option<Metric> {
        match self.game.ranking {
            Ranking::Total => self.estimate_total_score(bot),
            Ranking::Relative | Ranking::Wins => self.estimate_relative_score(bot),
        }
    }

    /// Returns the ranking metric of `difference.bot` minus that of `difference.baseline`.
    pub fn estimate_difference(&self, difference: &ScoreDifference) -> Metric {
        let paired_difference = &difference.comparison.sort_key_difference;
        let scale = match self.game.ranking {
            Ranking::Total => self
                .game
                .objective
                .to_sort_key(paired_difference.get_course_count() as f64),
            Ranking::Relative | Ranking::Wins => 1.0,
        };
        let max_magnitude = match self.game.ranking {
            Ranking::Total if self.is_pass_or_fail() => paired_difference.get_course_count() as f64,
            Ranking::Total => f64::INFINITY,
            Ranking::Relative | Ranking::Wins => MAX_RELATIVE_SCORE,
        };
        let metric = Metric {
            value: paired_difference.get_mean() * scale + 0.0,
            interval: paired_difference
                .estimate_mean()
                .map(|mean| mean.scale_by(scale)),
        };
        metric.clamp_interval([-max_magnitude, max_magnitude])
    }

    /// Returns the paired difference that orders the two bots: the difference in failures if
    /// failures override the scores, and the difference in scores otherwise.
    pub fn get_deciding_difference<'a>(
        &self,
        difference: &'a ScoreDifference,
    ) -> &'a PairedDifference {
        difference
            .comparison
            .get_deciding_difference(self.is_ranked_by_failures_first())
    }

    /// Returns the ranking metric of `bot` minus that of `opponent`, or `None` if the pair is not
    /// compared.
    pub fn find_difference(&self, bot: usize, opponent: usize) -> Option<Metric> {
        self.differences.iter().find_map(|pair| {
            if (pair.bot, pair.baseline) == (bot, opponent) {
                Some(self.estimate_difference(pair))
            } else if (pair.bot, pair.baseline) == (opponent, bot) {
                Some(
                    self.estimate_difference(pair)
                        .convert_unit(|advantage| 0.0 - advantage),
                )
            } else {
                None
            }
        })
    }

    /// Returns the key by which `bot` is ranked. A greater key ranks higher.
    pub fn compute_ranking_key(&self, bot: usize) -> (f64, f64) {
        let totals = &self.bots[bot];
        let failures = if self.is_ranked_by_failures_first() {
            totals.failures.sum()
        } else {
            0.0
        };
        (
            -remove_rounding_error(failures),
            remove_rounding_error(totals.sort_key.sum()),
        )
    }

    /// After how many courses in all the rank ranges would first separate two of `bots`, if the
    /// scores went on as they have.
    pub fn count_courses_to_separate(&self, bots: &[usize]) -> Option<u64> {
        let is_listed = |bot| bots.binary_search(&bot).is_ok();
        let leads: Vec<&PairedDifference> = (self.differences.iter())
            .filter(|pair| is_listed(pair.bot) && is_listed(pair.baseline))
            .map(|pair| self.get_deciding_difference(pair))
            .collect();
        find_separating_count(bots.len(), self.course_count, &leads, |lead, count| {
            lead.project_clarity(count)
        })
    }

    /// Returns the best and worst statistically plausible rank of each of `bots`. `bots` must be
    /// sorted, and every pair of them must be in `differences`.
    pub fn compute_rank_ranges(&self, bots: &[usize]) -> Vec<(usize, usize)> {
        let claims = self.differences.iter().filter_map(|difference| {
            let bot = bots.binary_search(&difference.bot).ok()?;
            let baseline = bots.binary_search(&difference.baseline).ok()?;
            let paired_difference = self.get_deciding_difference(difference);
            let (better_bot, worse_bot) = match paired_difference.get_mean().total_cmp(&0.0) {
                Ordering::Greater => (bot, baseline),
                Ordering::Less | Ordering::Equal => (baseline, bot),
            };
            Some(RankClaim {
                stronger_index: better_bot,
                weaker_index: worse_bot,
                z_score: paired_difference.compute_z_score(),
            })
        });
        compute_rank_ranges(bots.len(), claims.collect())
    }
}

impl ScoreDifference {
    fn add_course(&mut self, game: &GameProfile, course: &ScoredCourse) {
        let (seed, bots) = (course.seed, [self.bot, self.baseline]);
        let scores = bots.map(|bot| course.scores.bots[bot]);
        self.comparison.add_course(scores[0], scores[1]);
        let Some(side) = find_losing_side(scores.map(BotCourseScore::get_mean_sort_key)) else {
            return;
        };
        let outcomes = bots.map(|bot| course.outcomes[bot]);
        let severity = outcomes[side].compute_loss_severity(game, outcomes[1 - side]);
        let build_gap = || ScoreGap {
            seed,
            scores: scores.map(BotCourseScore::get_mean_passing_score),
            severity,
        };
        record_loss(
            &mut self.largest_gaps[side],
            MAX_SCORE_GAPS,
            (severity, seed),
            build_gap,
        );
    }
}

/// Returns a hash of the identities of the matches on `played_course`.
pub fn hash_matches(played_course: &PlayedCourse) -> u64 {
    played_course
        .iter_results()
        .filter(|result| result.identity != 0)
        .fold(Digest::default(), |digest, result| {
            digest.with_part(result.identity.to_le_bytes())
        })
        .to_u64()
}
