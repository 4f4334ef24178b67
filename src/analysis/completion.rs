//! Counts the complete courses and stored runs of events.
//!
//! A ladder gains an event for each new or edited bot, so a results file may hold hundreds of
//! events that share nearly all their runs. Such events are counted in batches, with one pass over
//! the store per batch.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use itertools::{Itertools, iproduct};

use super::results::for_each_course;
use crate::event::{Event, EventKind};
use crate::model::Lineup;
use crate::schedule;
use crate::store::{PlayedCourse, ReadMode, Store, StoreError};

/// A batch accepts no further event once its estimated memory use reaches this many bytes.
const MAX_BATCH_BYTES: usize = 24 << 20;
/// Approximate memory use of one loaded match, in bytes.
const ESTIMATED_MATCH_BYTES: usize = 600;

/// The progress of an event.
#[derive(Clone, Copy, Debug, Default)]
pub struct EventCompletion {
    /// The number of courses that every bot has finished.
    pub course_count: u64,
    pub run_count: u64,
}

/// Ladder events whose completion is computed in a single pass over the store.
struct EventBatch<'a> {
    /// A synthetic event with all the courses and all the bot versions of `members`.
    union_event: Event,
    /// Maps a bot version ID to its participant index in `union_event`.
    index_by_version: HashMap<i64, usize>,
    members: Vec<EventBatchMember<'a>>,
    estimated_bytes: usize,
}

/// One event of an [`EventBatch`], with its running counts.
struct EventBatchMember<'a> {
    event: &'a Event,
    /// Maps the index of each playable bot of `event` to its participant index in the union event.
    union_indices: Vec<usize>,
    /// The lineups that `event` schedules on the current course, as participant indices in the
    /// union event.
    lineups: Vec<Lineup>,
    completion: EventCompletion,
}

impl EventCompletion {
    pub(super) fn from_store(store: &Store, event: &Event) -> Result<Self> {
        let mut completion = Self::default();
        for_each_course(
            store,
            event,
            ReadMode::BySeed,
            |played_course, is_complete| {
                completion.course_count += u64::from(is_complete);
                completion.run_count += played_course
                    .iter_results()
                    .map(|result| result.runs.len() as u64)
                    .sum::<u64>();
                Ok(())
            },
        )?;
        Ok(completion)
    }

    pub(super) fn compute_for_events(store: &Store, events: &[Event]) -> Result<Vec<Self>> {
        let mut completions = Vec::new();
        let mut events = events.iter().peekable();
        while let Some(first_event) = events.next() {
            if first_event.kind != EventKind::Ladder {
                completions.push(Self::from_store(store, first_event)?);
                continue;
            }
            let mut batch = EventBatch::new(first_event);
            while let Some(event) = events.next_if(|event| batch.can_add(event)) {
                batch.add_event(event);
            }
            completions.extend(batch.compute_completions(store)?);
        }
        Ok(completions)
    }
}

impl<'a> EventBatch<'a> {
    fn new(first_event: &'a Event) -> Self {
        let mut batch = Self {
            union_event: Event {
                participants: Vec::new(),
                ..first_event.clone()
            },
            index_by_version: HashMap::new(),
            members: Vec::new(),
            estimated_bytes: 0,
        };
        batch.add_event(first_event);
        // The first event must be read regardless of its size, so it does not count towards the
        // limit.
        batch.estimated_bytes = 0;
        batch
    }

    fn can_add(&self, event: &Event) -> bool {
        let courses = &self.union_event.courses;
        self.estimated_bytes < MAX_BATCH_BYTES
            && event.kind == EventKind::Ladder
            && event.get_lineup_size() == self.union_event.get_lineup_size()
            && (courses.contains_all(&event.courses) || event.courses.contains_all(courses))
    }

    fn add_event(&mut self, event: &'a Event) {
        if event.courses.count > self.union_event.courses.count {
            self.union_event.courses = event.courses.clone();
        }
        let participants = &mut self.union_event.participants;
        let previous_count = participants.len();
        let mut union_indices = vec![0; event.participants.len()];
        for (participant, union_index) in event.participants.iter().zip(&mut union_indices) {
            if let Some(version) = participant.version {
                *union_index = *self.index_by_version.entry(version.id).or_insert_with(|| {
                    participants.push(participant.clone());
                    participants.len() - 1
                });
            }
        }
        let mut member = EventBatchMember {
            event,
            union_indices,
            lineups: Vec::new(),
            completion: EventCompletion::default(),
        };
        member.update_lineups(event.courses.seed);
        let lineups = member.lineups.iter();
        let new_lineups =
            lineups.filter(|lineup| lineup.iter_bot_indices().any(|bot| bot >= previous_count));
        self.estimated_bytes +=
            new_lineups.count() * ESTIMATED_MATCH_BYTES + size_of_val(member.lineups.as_slice());
        self.members.push(member);
    }

    fn compute_completions(mut self, store: &Store) -> Result<Vec<EventCompletion>, StoreError> {
        store.for_each_course(
            &self.union_event,
            ReadMode::BySeed,
            |played_course: PlayedCourse| {
                let keys = played_course.iter_results().map(|result| result.key);
                let stored_keys = keys.map(|key| (key.lineup, key.repeat)).collect();
                for member in &mut self.members {
                    member.add_course(played_course.id.seed, &stored_keys);
                }
                Ok::<(), StoreError>(())
            },
        )?;
        let members = self.members.iter();
        Ok(members.map(|member| member.completion).collect())
    }
}

impl EventBatchMember<'_> {
    fn update_lineups(&mut self, seed: u64) {
        let lineups = schedule::generate_lineups(self.event, seed).into_iter();
        let union_lineups = lineups.map(|lineup| {
            let bots = lineup.iter_bot_indices().map(|bot| self.union_indices[bot]);
            Lineup::new(lineup.first_seat(), bots)
        });
        self.lineups = union_lineups.collect_vec();
    }

    /// Adds the course with `seed` to `completion`. `stored_keys` holds the lineup and repeat index
    /// of each stored match on that course.
    fn add_course(&mut self, seed: u64, stored_keys: &HashSet<(Lineup, u32)>) {
        let event = self.event;
        let index = event.courses.find_index(seed);
        if !index.is_some_and(|index| event.is_course_in_shard(index)) {
            return;
        }
        if schedule::has_varying_lineups(event) {
            self.update_lineups(seed);
        }
        let scheduled_keys = iproduct!(self.lineups.iter().copied(), 0..event.repeats);
        let stored_count = scheduled_keys
            .filter(|key| stored_keys.contains(key))
            .count();
        let is_complete =
            stored_count > 0 && stored_count == self.lineups.len() * event.repeats as usize;
        self.completion.course_count += u64::from(is_complete);
        self.completion.run_count += (stored_count * event.get_lineup_size()) as u64;
    }
}
