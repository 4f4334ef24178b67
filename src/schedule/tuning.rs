//! Schedules a tuning's search rounds one at a time, and then its validation test. The tuner
//! receives only complete rounds, so the arrival order of results has no effect.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;

use super::{ScheduleStep, Scheduler, TrialEvaluator};
use crate::event::{Event, ParameterEffect, Tuning, TuningRound};
use crate::model::{CourseId, CourseMetadata, MatchKey, MatchResult};
use crate::rules::Rules;
use crate::stats::Estimate;
use crate::stats::tune::Tuner;

/// The [`Scheduler`] of a tuning. It plans each round with a [`Tuner`].
pub struct TuningSchedule<'a> {
    /// The stored rounds, followed by the rounds planned since.
    pub rounds: Vec<TuningRound>,
    pub tuning: &'a Tuning,
    event: &'a Event,
    evaluator: TrialEvaluator<'a>,
    tuner: Tuner,
    /// The index in `rounds` of the round in progress. `None` during the validation test.
    current_round_index: Option<usize>,
    /// The courses of the current round, or of the validation test, that have not been scheduled.
    unscheduled_courses: Range<u64>,
    /// The remaining matches of the most recently scheduled course.
    queued_matches: Vec<MatchKey>,
    /// The results on unfinished courses, keyed by course index.
    pending_results: HashMap<u64, Vec<MatchResult>>,
    /// The point proportion of each finished course, keyed by course index.
    point_proportions: HashMap<u64, f64>,
}

impl<'a> TuningSchedule<'a> {
    /// Creates the schedule, resuming from `stored_rounds`. Returns `None` if `event` is not a
    /// tuning.
    pub fn new(
        event: &'a Event,
        rules: &'a dyn Rules,
        stored_rounds: Vec<TuningRound>,
    ) -> Option<Self> {
        let tuning = event.tuning.as_ref()?;
        let parameter_ranges = tuning.parameters.iter().map(|parameter| parameter.range);
        let opponent_count = event.get_opponent_range().len();
        let mut schedule = Self {
            rounds: stored_rounds,
            tuning,
            event,
            evaluator: TrialEvaluator::new(event, tuning, rules),
            tuner: Tuner::new(
                parameter_ranges.collect(),
                opponent_count,
                event.courses.seed,
            ),
            current_round_index: None,
            unscheduled_courses: 0..0,
            queued_matches: Vec::new(),
            pending_results: HashMap::new(),
            point_proportions: HashMap::new(),
        };
        schedule.start_round(0);
        Some(schedule)
    }

    /// Returns the number of finished courses in the search and the validation test.
    pub fn count_finished_courses(&self) -> u64 {
        self.point_proportions.len() as u64
    }

    /// Returns the parameter values of `bot` on `course`, or `None` if `bot` is a fixed opponent.
    pub fn get_parameter_values(&self, bot: usize, course: CourseId) -> Option<Vec<f64>> {
        let course_index = self.event.courses.find_index(course.seed)?;
        self.tuning.get_bot_values(&self.rounds, bot, course_index)
    }

    /// Starts the round at `round_index`, planning it if it is not stored. A stored round is reused
    /// even if this release would plan it differently.
    fn start_round(&mut self, mut round_index: usize) {
        // Skip rounds without trials that only record the final result for a lower budget.
        let is_superseded = |round: &TuningRound| {
            round.trials.is_empty() && round.prior_trial_count < self.tuning.budget
        };
        while self.rounds.get(round_index).is_some_and(is_superseded) {
            round_index += 1;
        }
        if let Some(stored_round) = self.rounds.get(round_index) {
            // Advance the tuner's RNG as planning this round originally did.
            self.tuner.generate_round(stored_round.budget);
        } else {
            let planned_round = self.plan_round();
            self.rounds.push(planned_round);
        }
        let round = &self.rounds[round_index];
        (self.current_round_index, self.unscheduled_courses) = match round.trials.is_empty() {
            true => (None, self.tuning.validation_range.clone()),
            false => (Some(round_index), round.get_course_range()),
        };
    }

    fn plan_round(&mut self) -> TuningRound {
        let previous_trial_count = self
            .rounds
            .last()
            .map_or(0, |last_round| last_round.get_course_range().end);
        let effect_count = if previous_trial_count == 0 {
            0
        } else {
            self.tuning.parameters.len()
        };
        TuningRound {
            budget: self.tuning.budget,
            prior_trial_count: previous_trial_count,
            best_values: self.tuner.get_best_values(),
            effects: (0..effect_count)
                .map(|parameter_index| self.estimate_parameter_effect(parameter_index))
                .collect(),
            trials: self.tuner.generate_round(self.tuning.budget),
        }
    }

    fn estimate_parameter_effect(&self, parameter_index: usize) -> Vec<ParameterEffect> {
        let curve = self
            .tuner
            .estimate_parameter_effect(parameter_index)
            .into_iter();
        curve
            .map(
                |(parameter_value, Estimate { value, low, high })| ParameterEffect {
                    parameter_value,
                    value,
                    low,
                    high,
                },
            )
            .collect()
    }

    /// Passes each finished round to the tuner, in order. This is a loop because stored results can
    /// complete a later round before an earlier round.
    fn process_finished_rounds(&mut self) {
        while let Some(round_index) = self.current_round_index {
            let round = &self.rounds[round_index];
            let is_finished = |course_index| self.point_proportions.contains_key(&course_index);
            if !round.get_course_range().rev().all(is_finished) {
                return;
            }
            let point_proportions = round
                .get_course_range()
                .map(|course_index| self.point_proportions[&course_index]);
            self.tuner
                .record_round(round.trials.iter().cloned().zip(point_proportions));
            self.start_round(round_index + 1);
        }
    }

    fn list_unplayed_matches(&self, course_index: u64) -> Vec<MatchKey> {
        if self.point_proportions.contains_key(&course_index) {
            return Vec::new();
        }
        let course_results = self
            .pending_results
            .get(&course_index)
            .map_or(&[][..], Vec::as_slice);
        let lineups = self
            .evaluator
            .generate_lineups(&self.rounds, course_index)
            .into_iter();
        lineups
            .filter(|&lineup| {
                course_results
                    .iter()
                    .all(|result| result.key.lineup != lineup)
            })
            .map(|lineup| MatchKey {
                course: self.event.courses.get(course_index),
                lineup,
                repeat: 0,
            })
            .collect_vec()
    }
}

impl Scheduler for TuningSchedule<'_> {
    fn next_step(&mut self) -> ScheduleStep {
        loop {
            if let Some(key) = self.queued_matches.pop() {
                return ScheduleStep::Play(key);
            }
            match self.unscheduled_courses.next() {
                Some(course_index) => {
                    self.queued_matches = self.list_unplayed_matches(course_index)
                }
                None if self.current_round_index.is_some() => return ScheduleStep::Wait,
                None => return ScheduleStep::Done,
            }
        }
    }

    fn record_result(&mut self, _: &CourseMetadata, result: &MatchResult) {
        let Some(course_index) = self.event.courses.find_index(result.key.course.seed) else {
            return;
        };
        let lineups = self.evaluator.generate_lineups(&self.rounds, course_index);
        if !lineups.contains(&result.key.lineup) {
            return;
        }
        let course_results = self.pending_results.entry(course_index).or_default();
        course_results.push(result.clone());
        if course_results.len() == lineups.len() {
            let point_proportion =
                self.evaluator
                    .compute_point_proportion(&self.rounds, course_index, course_results);
            self.pending_results.remove(&course_index);
            self.point_proportions
                .insert(course_index, point_proportion);
            self.process_finished_rounds();
        }
    }

    /// Returns `None`, because a tuning reports its progress in courses.
    fn count_remaining_runs(&self) -> Option<u64> {
        None
    }

    fn as_tuning_schedule(&self) -> Option<&TuningSchedule<'_>> {
        Some(self)
    }
}
