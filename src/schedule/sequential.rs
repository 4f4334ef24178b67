//! Schedules a duel's matches until all courses are played or its SPRT reaches a decision.

use super::{DuelProgress, FullSchedule, ScheduleStep, Scheduler};
use crate::event::Event;
use crate::model::{CourseMetadata, MAX_COURSES, MatchResult};
use crate::rules::Rules;

/// The maximum number of courses that scheduling may run ahead of the first unfinished course.
/// Later results are buffered in memory, and the SPRT may finish without them.
const MAX_LOOKAHEAD_COURSES: u64 = 4096;

/// The [`Scheduler`] of a duel: a [`FullSchedule`] that stops once the SPRT is decided.
pub struct SequentialSchedule<'a> {
    full_schedule: FullSchedule<'a>,
    progress: DuelProgress<'a>,
    is_open_ended: bool,
}

impl<'a> SequentialSchedule<'a> {
    pub fn new(event: &'a Event, rules: &'a dyn Rules) -> Self {
        Self {
            full_schedule: FullSchedule::new(event),
            progress: DuelProgress::new(event, rules),
            is_open_ended: event.sprt.is_some()
                && event.courses.count == MAX_COURSES
                && event.has_enough_bots(),
        }
    }
}

impl Scheduler for SequentialSchedule<'_> {
    fn next_step(&mut self) -> ScheduleStep {
        if self.progress.is_decided() {
            ScheduleStep::Done
        } else if self.full_schedule.get_latest_course_index()
            >= self.progress.course_count + MAX_LOOKAHEAD_COURSES
        {
            ScheduleStep::Wait
        } else {
            self.full_schedule.next_step()
        }
    }

    fn record_result(&mut self, course: &CourseMetadata, result: &MatchResult) {
        self.full_schedule.record_result(course, result);
        self.progress.add_result(course, result);
    }

    fn count_remaining_runs(&self) -> Option<u64> {
        self.full_schedule
            .count_remaining_runs()
            .filter(|_| !self.is_open_ended)
    }

    fn get_duel_progress(&self) -> Option<&DuelProgress<'_>> {
        Some(&self.progress)
    }
}
