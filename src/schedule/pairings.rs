//! Lists the matches that an event schedules on each of its courses.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use itertools::iproduct;

use super::seating;
use crate::event::Event;
use crate::model::{Lineup, MatchKey};

/// The number of earlier match lists to cache if lineups vary by course. It exceeds the number of
/// courses that workers play concurrently.
const CACHE_CAPACITY: usize = 8;

/// Provides the [`MatchList`] of each course of an event.
pub struct Pairings<'a> {
    event: &'a Event,
    /// The match list of the first course. Every course has the same number of matches.
    first_course: Arc<MatchList>,
    /// Recently built match lists with their course indices, newest first. `None` if every course
    /// has the same lineups.
    cache: Option<Mutex<RecentLists>>,
}

type RecentLists = VecDeque<(u64, Arc<MatchList>)>;

/// The matches of one course as `(lineup, repeat index)` pairs, in schedule order.
pub struct MatchList {
    matches: Vec<(Lineup, u32)>,
    index_by_match: HashMap<(Lineup, u32), usize>,
}

impl<'a> Pairings<'a> {
    pub fn new(event: &'a Event) -> Self {
        Self {
            event,
            first_course: MatchList::from_course(event, 0),
            cache: seating::has_varying_lineups(event).then(Mutex::default),
        }
    }

    /// Returns the matches of the course at `course_index`.
    pub fn get_match_list(&self, course_index: u64) -> Arc<MatchList> {
        let Some(cache) = &self.cache else {
            return Arc::clone(&self.first_course);
        };
        let mut cache = cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, match_list)) = cache
            .iter()
            .find(|(cached_index, _)| *cached_index == course_index)
        {
            return Arc::clone(match_list);
        }
        let match_list = MatchList::from_course(self.event, course_index);
        cache.truncate(CACHE_CAPACITY);
        cache.push_front((course_index, Arc::clone(&match_list)));
        match_list
    }

    pub fn has_varying_lineups(&self) -> bool {
        self.cache.is_some()
    }

    pub fn count_matches_per_course(&self) -> usize {
        self.first_course.count_matches()
    }

    pub fn count_total_runs(&self) -> u64 {
        self.event.count_shard_courses()
            * (self.count_matches_per_course() * self.event.get_lineup_size()) as u64
    }
}

impl MatchList {
    fn from_course(event: &Event, course_index: u64) -> Arc<Self> {
        let lineups = seating::generate_lineups(event, event.courses.get(course_index).seed);
        // The repeat index is the outer loop, so that solvers alternate and a temporary host
        // slowdown affects them equally.
        let matches: Vec<_> = iproduct!(0..event.repeats, lineups)
            .map(|(repeat, lineup)| (lineup, repeat))
            .collect();
        let index_by_match = matches.iter().copied().zip(0..).collect();
        Arc::new(Self {
            matches,
            index_by_match,
        })
    }

    pub fn count_matches(&self) -> usize {
        self.matches.len()
    }

    pub fn get(&self, match_index: usize) -> Option<(Lineup, u32)> {
        self.matches.get(match_index).copied()
    }

    /// Returns the index of the match `key` in this list, or `None` if the event does not schedule
    /// it.
    pub fn find_match_index(&self, key: &MatchKey) -> Option<usize> {
        self.index_by_match.get(&(key.lineup, key.repeat)).copied()
    }
}
