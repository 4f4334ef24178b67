//! Summarizes a stored tuning: the progress of its search and the result of its validation test.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::Serialize;

use super::Results;
use super::results::for_each_course;
use crate::event::{Event, Ranking, Tuning, TuningRound};
use crate::model::MatchResult;
use crate::rules::relative_scores::{self, BotCourseScore, CourseScores, ScoreComparison};
use crate::schedule::TrialEvaluator;
use crate::stats::{DuelStats, Estimate, MeanAccumulator};
use crate::store::{PlayedCourse, ReadMode};

/// The search rounds, fault counts and validation result of a tuning.
pub struct TuningResult<'a> {
    pub tuning: &'a Tuning,
    pub rounds: Vec<TuningRound>,
    pub trial_count: u64,
    /// The number of trials whose point proportion was not 0.5.
    pub decisive_trial_count: u64,
    /// Covers the tuned bot's runs in the search.
    pub search_faults: FaultSummary,
    /// Covers the validation test's runs with the tuned values.
    pub validation_faults: FaultSummary,
    /// The number of finished validation courses. `gain` is `None` until all of them are finished.
    pub validated_course_count: u64,
    pub gain: Option<TuningImprovement>,
}

/// The number of faults in a set of runs.
#[derive(Clone, Copy, Default)]
pub struct FaultSummary {
    pub run_count: u64,
    pub fault_count: u64,
    /// The seed of the first fault, and the index in `Event::participants` of the bot that caused
    /// it.
    pub first_fault: Option<(u64, usize)>,
}

/// The advantage of the tuned parameter values over the initial values.
#[derive(Clone, Copy)]
pub struct TuningImprovement {
    /// `None` if there are too few distinct courses for a confidence interval.
    pub estimate: Option<Estimate>,
    pub unit: GainUnit,
    pub distinct_course_count: u64,
    /// False if the ranking is by score and the score difference is either not significant or
    /// overridden by the failure counts.
    is_reliable: bool,
}

/// The unit of a [`TuningImprovement`], which depends on the ranking and on whether opponents were specified.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GainUnit {
    Elo,
    PercentOfPoints,
    RelativeScore,
    Score,
}

/// The result of one course of the validation test.
struct ValidationCourse {
    /// A hash of the course's matches. Equal for courses whose matches were all identical.
    play_hash: u64,
    point_proportion: f64,
    /// The scores with the tuned values and with the initial values.
    scores: [BotCourseScore; 2],
}

/// Accumulates the finished courses of the validation test.
#[derive(Default)]
struct ValidationTest {
    /// Keyed by course identity, and also by opponent if the course has a nonzero `play_hash`.
    courses: BTreeMap<(u64, Option<usize>), Vec<ValidationCourse>>,
    has_costs: bool,
}

impl TuningImprovement {
    pub fn is_significant_gain(&self) -> bool {
        self.is_reliable && self.estimate.is_some_and(|gain| gain.low > 0.0)
    }

    pub fn is_significant_loss(&self) -> bool {
        self.is_reliable && self.estimate.is_some_and(|gain| gain.high < 0.0)
    }
}

impl Results {
    pub fn is_tuning(&self) -> bool {
        self.event.tuning.is_some()
    }

    pub fn compute_tuning_result(&self) -> Result<TuningResult<'_>> {
        self.evaluate_tuning(&self.event)
    }

    /// `event` is any of the file's.
    pub(super) fn evaluate_tuning<'a>(&self, event: &'a Event) -> Result<TuningResult<'a>> {
        let results_path = self.store.path().display();
        let tuning =
            (event.tuning.as_ref()).with_context(|| format!("{results_path} holds no tuning"))?;
        ensure!(
            self.store.read_events()?.contains(event),
            "{results_path} holds a tuning, whose search went by its ranking; leave out --ranking"
        );
        let mut result = TuningResult {
            tuning,
            rounds: self.store.read_tuning_rounds(event)?,
            trial_count: 0,
            decisive_trial_count: 0,
            search_faults: FaultSummary::default(),
            validation_faults: FaultSummary::default(),
            validated_course_count: 0,
            gain: None,
        };
        let evaluator = TrialEvaluator::new(event, tuning, &*self.rules);
        let mut validation = ValidationTest::default();
        for_each_course(&self.store, event, ReadMode::BySeed, |played_course, _| {
            let course_index = played_course.id.seed - event.courses.seed;
            let lineups = evaluator.generate_lineups(&result.rounds, course_index);
            let matches = played_course.iter_results();
            let matches = matches.filter(|match_result| lineups.contains(&match_result.key.lineup));
            let matches = matches.cloned().collect_vec();
            if matches.is_empty() || matches.len() < lineups.len() {
                return Ok(());
            }
            let point_proportion =
                evaluator.compute_point_proportion(&result.rounds, course_index, &matches);
            if course_index < tuning.budget {
                result.trial_count += 1;
                result.decisive_trial_count += u64::from(point_proportion != 0.5);
                result
                    .search_faults
                    .add_matches(&matches, &[Tuning::CANDIDATE_INDEX, Tuning::OPPONENT_INDEX]);
            } else {
                result.validated_course_count += 1;
                result
                    .validation_faults
                    .add_matches(&matches, &[Tuning::TUNED_INDEX]);
                validation.add_course(
                    event,
                    &played_course,
                    evaluator.get_validation_opponent(course_index),
                    point_proportion,
                );
            }
            Ok(())
        })?;
        // Report the gain only for a complete test, because stopping early at a favorable result
        // would bias the estimate.
        if result.validated_course_count
            == tuning.validation_range.end - tuning.validation_range.start
        {
            result.gain = Some(validation.compute_gain(event));
        }
        Ok(result)
    }
}

impl FaultSummary {
    fn add_matches(&mut self, matches: &[MatchResult], bots: &[usize]) {
        for match_result in matches {
            for (bot, _, run) in match_result
                .iter_seated_runs()
                .filter(|run| bots.contains(&run.0))
            {
                self.run_count += 1;
                if run.run_verdict.verdict.is_fault() {
                    self.fault_count += 1;
                    self.first_fault
                        .get_or_insert((match_result.key.course.seed, bot));
                }
            }
        }
    }
}

impl ValidationTest {
    fn add_course(
        &mut self,
        event: &Event,
        played_course: &PlayedCourse,
        opponent: Option<usize>,
        point_proportion: f64,
    ) {
        let scores = CourseScores::from_matches(event, played_course.iter_results(), None);
        self.has_costs |= scores.has_costs;
        // As in the standings, a course file counts as one course regardless of its matches.
        let is_course_file = event.game.ranking != Ranking::Wins
            && event.courses.get_file_path(played_course.id.seed).is_some();
        let identities = played_course
            .iter_results()
            .map(|match_result| match_result.identity);
        let play_hash = if is_course_file {
            0
        } else {
            identities.fold(0, u64::wrapping_add)
        };
        let key = (
            played_course.metadata.identity,
            opponent.filter(|_| play_hash != 0),
        );
        self.courses.entry(key).or_default().push(ValidationCourse {
            play_hash,
            point_proportion,
            scores: [Tuning::TUNED_INDEX, Tuning::BASELINE_INDEX].map(|bot| scores.bots[bot]),
        });
    }

    /// Returns the independent observations. Duplicates of a course are fully correlated and form
    /// one observation, unless their matches differ, in which case each is a separate observation.
    fn iter_observations(&self) -> impl Iterator<Item = &[ValidationCourse]> {
        self.courses.values().flat_map(|repeats| {
            let are_identical = repeats.iter().map(|course| course.play_hash).all_equal();
            repeats.chunks(if are_identical { repeats.len() } else { 1 })
        })
    }

    fn compute_gain(&self, event: &Event) -> TuningImprovement {
        let (mut duel, mut point_proportions, mut comparison) = (
            DuelStats::default(),
            MeanAccumulator::default(),
            ScoreComparison::default(),
        );
        for observation in self.iter_observations() {
            let point_proportion = observation
                .iter()
                .map(|course| course.point_proportion)
                .sum::<f64>()
                / observation.len() as f64;
            duel.add_score(point_proportion);
            point_proportions.add_value(point_proportion);
            let [mut tuned_score, mut initial_score] = [BotCourseScore::default(); 2];
            for course in observation {
                tuned_score.add_totals(course.scores[0]);
                initial_score.add_totals(course.scores[1]);
            }
            comparison.add_course(tuned_score, initial_score);
        }
        let (unit, estimate) = match event.game.ranking {
            Ranking::Wins if event.get_opponent_range().is_empty() => {
                (GainUnit::Elo, duel.estimate_elo())
            }
            Ranking::Wins => (
                GainUnit::PercentOfPoints,
                point_proportions
                    .estimate_proportion()
                    .map(convert_to_percent_advantage),
            ),
            Ranking::Relative => (
                GainUnit::RelativeScore,
                comparison.sort_key_difference.estimate_mean(),
            ),
            Ranking::Total => (
                GainUnit::Score,
                comparison.sort_key_difference.estimate_mean(),
            ),
        };
        let failures_first =
            relative_scores::is_ranked_by_failures_first(&event.game, self.has_costs);
        TuningImprovement {
            estimate,
            unit,
            distinct_course_count: point_proportions.count(),
            is_reliable: event.game.ranking == Ranking::Wins
                || (comparison.sort_key_difference.is_significant()
                    && !comparison.is_decided_by_failures(failures_first)),
        }
    }
}

/// Converts `point_proportion`, which equals `0.5 + advantage / 2`, to the advantage in percentage
/// points.
fn convert_to_percent_advantage(point_proportion: Estimate) -> Estimate {
    let [value, low, high] = [
        point_proportion.value,
        point_proportion.low,
        point_proportion.high,
    ]
    .map(|proportion| 200.0 * (proportion - 0.5));
    Estimate { value, low, high }
}
