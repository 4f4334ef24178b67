//! Compares a solver with a baseline on paired runs, by move count and by time.

use std::cmp::Reverse;
use std::time::Duration;

use super::BotStanding;
use crate::analysis::comparison::{find_losing_side, record_loss};
use crate::analysis::severity::{CourseOutcome, RunSeverity};
use crate::event::GameProfile;
use crate::model::Run;
use crate::stats::{Estimate, MeanAccumulator};

/// The paired differences between the solver `bot` and the solver `baseline`. Only runs that both
/// passed are compared, so that an early failure does not count as fast.
pub struct TimingComparison {
    pub bot: usize,
    pub baseline: usize,
    /// The solver's move count, or referee score, minus the baseline's.
    move_difference: PairedMean,
    /// Time ratios are averaged as logarithms, so that ratios of 2 and 1/2 have equal weight.
    wall_log_ratio: PairedMean,
    cpu_log_ratio: PairedMean,
    /// The number of courses on which the solver took more moves than the baseline, or scored
    /// worse. `better_course_count` counts the opposite case.
    pub worse_course_count: u64,
    pub better_course_count: u64,
    /// The severity and seed of the course that the solver lost worst. Has at most one element.
    worst_courses: Vec<(RunSeverity, u64)>,
    /// The seed of the current course, and the outcomes of the solver and the baseline on it.
    current_course: (u64, [CourseOutcome; 2]),
}

/// Returns the `(bot, baseline)` pairs to compare, among the solvers that passed at least one run.
///
/// The baseline is the first such solver. If a later solver passed more runs, the remaining solvers
/// are also compared with the solver that passed the most, so that the first solver's failures do
/// not hide any results.
pub(super) fn select_comparison_pairs(standings: &[BotStanding]) -> Vec<(usize, usize)> {
    let passing_bots = (0..standings.len()).filter(|&bot| standings[bot].pass_count > 0);
    let Some(first_bot) = passing_bots.clone().next() else {
        return Vec::new();
    };
    let other_bots = passing_bots.skip(1);
    let mut pairs: Vec<_> = other_bots.clone().map(|bot| (bot, first_bot)).collect();
    let best_bot = other_bots
        .clone()
        .min_by_key(|&bot| Reverse(standings[bot].pass_count));
    if let Some(best_bot) = best_bot
        .filter(|&best_bot| standings[best_bot].pass_count > standings[first_bot].pass_count)
    {
        pairs.extend(
            other_bots
                .filter(|&bot| bot != best_bot)
                .map(|bot| (bot, best_bot)),
        );
    }
    pairs
}

/// The mean of paired differences, both per course and per run.
#[derive(Default)]
struct PairedMean {
    by_course: MeanAccumulator,
    by_run: MeanAccumulator,
    current_sum_and_count: (f64, u32),
}

impl PairedMean {
    fn add_difference(&mut self, difference: f64) {
        self.by_run.add_value(difference);
        self.current_sum_and_count = (
            self.current_sum_and_count.0 + difference,
            self.current_sum_and_count.1 + 1,
        );
    }

    fn flush_course(&mut self) {
        let (sum, run_count) = std::mem::take(&mut self.current_sum_and_count);
        if run_count > 0 {
            self.by_course.add_value(sum / f64::from(run_count));
        }
    }

    /// Estimates the mean across courses. With a single course, uses the variance of its repeated
    /// runs instead.
    fn estimate_mean(&self) -> Option<Estimate> {
        self.by_course
            .compute_estimate()
            .or_else(|| self.by_run.compute_estimate())
    }

    fn estimate_ratio(&self) -> Option<Estimate> {
        self.estimate_mean().map(|log_ratio| Estimate {
            value: log_ratio.value.exp(),
            low: log_ratio.low.exp(),
            high: log_ratio.high.min(700.0).exp(),
        })
    }
}

impl TimingComparison {
    pub(super) fn new(bot: usize, baseline: usize) -> Self {
        Self {
            bot,
            baseline,
            move_difference: PairedMean::default(),
            wall_log_ratio: PairedMean::default(),
            cpu_log_ratio: PairedMean::default(),
            worse_course_count: 0,
            better_course_count: 0,
            worst_courses: Vec::new(),
            current_course: Default::default(),
        }
    }

    /// Returns the number of distinct courses that were compared.
    pub fn count_courses(&self) -> u64 {
        self.move_difference.by_course.count()
    }

    pub fn estimate_extra_moves(&self) -> Option<Estimate> {
        self.move_difference.estimate_mean()
    }

    pub fn get_worst_seed(&self) -> Option<u64> {
        self.worst_courses.first().map(|&(_, seed)| seed)
    }

    pub fn estimate_wall_ratio(&self) -> Option<Estimate> {
        self.wall_log_ratio.estimate_ratio()
    }

    pub fn estimate_cpu_ratio(&self) -> Option<Estimate> {
        self.cpu_log_ratio.estimate_ratio()
    }

    pub(super) fn add_run_pair(
        &mut self,
        game: &GameProfile,
        seed: u64,
        run: &Run,
        baseline_run: &Run,
    ) {
        let get_result = |run: &Run| run.score.unwrap_or(run.move_count.into());
        let log_seconds = |time: Duration| time.max(Duration::from_micros(1)).as_secs_f64().ln();
        let difference = get_result(run) - get_result(baseline_run);
        self.move_difference.add_difference(difference);
        // Duplicates of a course may have different seeds. Any of those seeds regenerates the
        // course.
        self.current_course.0 = seed;
        self.current_course.1[0].add_run(game, run);
        self.current_course.1[1].add_run(game, baseline_run);
        self.wall_log_ratio.add_difference(
            log_seconds(run.usage.wall_time) - log_seconds(baseline_run.usage.wall_time),
        );
        self.cpu_log_ratio.add_difference(
            log_seconds(run.usage.cpu_time) - log_seconds(baseline_run.usage.cpu_time),
        );
    }

    pub(super) fn flush_course(&mut self, game: &GameProfile) {
        let (seed, outcomes) = std::mem::take(&mut self.current_course);
        match find_losing_side(outcomes.map(CourseOutcome::get_mean_sort_key)) {
            Some(0) => {
                self.worse_course_count += 1;
                let loss = (outcomes[0].compute_loss_severity(game, outcomes[1]), seed);
                record_loss(&mut self.worst_courses, 1, loss, || loss);
            }
            Some(_) => self.better_course_count += 1,
            None => {}
        }
        [
            &mut self.move_difference,
            &mut self.wall_log_ratio,
            &mut self.cpu_log_ratio,
        ]
        .into_iter()
        .for_each(PairedMean::flush_course);
    }
}
