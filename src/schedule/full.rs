//! Schedules every match of an event that has no result yet.

use std::iter::StepBy;
use std::ops::Range;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::pairings::MatchList;
use super::{Pairings, ScheduleStep, Scheduler};
use crate::event::{Event, EventKind};
use crate::model::{CourseMetadata, MatchKey, MatchResult};

/// The maximum number of consecutive courses that a ladder schedules for one lineup, so that the
/// bots' work directories can be reused.
const MAX_BLOCK_LENGTH: usize = 32;

/// A [`Scheduler`] that returns all of an event's matches, in blocks of courses.
pub struct FullSchedule<'a> {
    event: &'a Event,
    pairings: Pairings<'a>,
    /// The indices of the courses that have not been assigned to a block.
    remaining_courses: StepBy<Range<u64>>,
    /// The courses in progress. The first match of each course is scheduled, then the second match
    /// of each course, and so on.
    block: Vec<(u64, Arc<MatchList>)>,
    position: usize,
    /// One bit per match of each course, set if the match has a result. Extends only to the last
    /// recorded match.
    recorded_matches: FixedBitSet,
    recorded_run_count: u64,
}

impl<'a> FullSchedule<'a> {
    pub fn new(event: &'a Event) -> Self {
        Self {
            event,
            pairings: Pairings::new(event),
            remaining_courses: event.iter_course_indices(),
            block: Vec::new(),
            position: 0,
            recorded_matches: FixedBitSet::new(),
            recorded_run_count: 0,
        }
    }

    /// Returns the index of the last course in the current block, or 0 before the first block.
    pub fn get_latest_course_index(&self) -> u64 {
        self.block
            .last()
            .map_or(0, |&(course_index, _)| course_index)
    }

    fn compute_bit_index(&self, course_index: u64, match_index: usize) -> usize {
        course_index as usize * self.pairings.count_matches_per_course() + match_index
    }

    /// Fills `block` with the next courses. Returns false if no course remains.
    fn start_next_block(&mut self) -> bool {
        // The block length starts at 1 and doubles, so that some courses are complete even after an
        // early interrupt.
        let max_length =
            if self.event.kind == EventKind::Ladder && !self.pairings.has_varying_lineups() {
                MAX_BLOCK_LENGTH
            } else {
                1
            };
        let block_length = (self.block.len() * 2).clamp(1, max_length);
        self.block = self
            .remaining_courses
            .by_ref()
            .take(block_length)
            .map(|course_index| (course_index, self.pairings.get_match_list(course_index)))
            .collect();
        self.position = 0;
        !self.block.is_empty()
    }
}

impl Scheduler for FullSchedule<'_> {
    fn next_step(&mut self) -> ScheduleStep {
        let matches_per_course = self.pairings.count_matches_per_course();
        loop {
            if matches_per_course == 0
                || (self.position == self.block.len() * matches_per_course
                    && !self.start_next_block())
            {
                return ScheduleStep::Done;
            }
            let match_index = self.position / self.block.len();
            let (course_index, match_list) = &self.block[self.position % self.block.len()];
            self.position += 1;
            if let Some((lineup, repeat)) = match_list.get(match_index)
                && !self
                    .recorded_matches
                    .contains(self.compute_bit_index(*course_index, match_index))
            {
                return ScheduleStep::Play(MatchKey {
                    course: self.event.courses.get(*course_index),
                    lineup,
                    repeat,
                });
            }
        }
    }

    fn record_result(&mut self, _: &CourseMetadata, result: &MatchResult) {
        if let Some(course_index) = self.event.courses.find_index(result.key.course.seed)
            && self.event.is_course_in_shard(course_index)
            && let Some(match_index) = self
                .pairings
                .get_match_list(course_index)
                .find_match_index(&result.key)
        {
            self.recorded_matches
                .grow_and_insert(self.compute_bit_index(course_index, match_index));
            self.recorded_run_count += result.runs.len() as u64;
        }
    }

    fn count_remaining_runs(&self) -> Option<u64> {
        Some(self.pairings.count_total_runs() - self.recorded_run_count)
    }
}
