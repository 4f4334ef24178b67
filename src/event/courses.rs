//! The courses of an event: their seeds, and the source to which each seed is assigned.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::model::{CourseId, SEED_LIMIT};

/// Maximum course count for which earlier seed assignments are reused. Above it, seeds are always
/// assigned to the files round-robin.
const MAX_LISTED_COURSES: u64 = 100_000;

/// The courses of an event, each of which is a seed and a source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Courses {
    /// The first seed.
    pub seed: u64,
    /// The arena chose `seed` at random, and reuses it for later events that specify no seed.
    #[serde(rename = "is_seed_drawn")]
    pub is_seed_random: bool,
    pub count: u64,
    /// The generator, the referee or the course files. Never empty.
    pub sources: Vec<SourceEntry>,
    /// Every course, sorted by seed. Empty if the seeds are assigned to `sources` round-robin.
    #[serde(rename = "listed")]
    pub explicit_courses: Vec<CourseId>,
}

/// A source of courses: a generator, a course file or a referee.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceEntry {
    /// Hash that identifies the courses that the source produces; 0 for a referee.
    pub id: i64,
    /// Path of the course file; `None` for a generator or a referee.
    pub file: Option<String>,
}

impl Courses {
    /// Returns the course at `index`, which must be less than `count`.
    pub fn get(&self, index: u64) -> CourseId {
        self.explicit_courses
            .get(index as usize)
            .copied()
            .unwrap_or_else(|| self.get_round_robin_course(index))
    }

    pub fn find_index(&self, seed: u64) -> Option<u64> {
        if self.explicit_courses.is_empty() {
            return seed
                .checked_sub(self.seed)
                .filter(|&index| index < self.count);
        }
        self.explicit_courses
            .binary_search_by_key(&seed, |course| course.seed)
            .ok()
            .map(|index| index as u64)
    }

    pub fn find_by_seed(&self, seed: u64) -> Option<CourseId> {
        self.find_index(seed).map(|index| self.get(index))
    }

    /// Returns `true` if the courses come from files, and `false` if a generator or a referee
    /// produces them.
    pub fn has_file_sources(&self) -> bool {
        self.sources[0].file.is_some()
    }

    /// Returns the path of the course file to which `seed` is assigned.
    pub fn get_file_path(&self, seed: u64) -> Option<&str> {
        self.sources[self.find_by_seed(seed)?.source_index]
            .file
            .as_deref()
    }

    pub fn get_last_seed(&self) -> u64 {
        self.get(self.count.saturating_sub(1)).seed
    }

    /// Returns whether `self` has the same first seed as `other` and contains every course of
    /// `other`.
    pub fn contains_all(&self, other: &Self) -> bool {
        // Two round-robin assignments that agree on `MAX_LISTED_COURSES` courses agree on all later
        // courses.
        let compared_count = other.count.min(MAX_LISTED_COURSES);
        let is_contained = |other_course: CourseId| {
            self.find_by_seed(other_course.seed)
                .is_some_and(|own_course| {
                    self.get_source_id(own_course) == other.get_source_id(other_course)
                })
        };
        self.seed == other.seed
            && self.count >= other.count
            && (0..compared_count)
                .map(|index| other.get(index))
                .all(is_contained)
    }

    pub fn get_source_id(&self, course: CourseId) -> i64 {
        self.sources[course.source_index].id
    }

    /// Assigns to each file the seeds that it had in `earlier`, the courses of previous events in
    /// chronological order. Stored runs of the other files therefore stay reusable when a file is
    /// added or removed.
    pub fn reuse_seed_assignments<'a>(
        &mut self,
        earlier: impl DoubleEndedIterator<Item = &'a Self>,
    ) {
        if self.count > MAX_LISTED_COURSES || !self.has_file_sources() {
            return;
        }
        let mut remaining_counts = vec![0_u64; self.sources.len()];
        (0..self.count).for_each(|index| {
            remaining_counts[self.get_round_robin_course(index).source_index] += 1
        });
        let source_indices: HashMap<i64, usize> = self
            .sources
            .iter()
            .map(|source| source.id)
            .zip(0..)
            .collect();

        let mut source_by_seed = BTreeMap::new();
        for earlier_courses in earlier
            .rev()
            .filter(|earlier_courses| earlier_courses.seed == self.seed)
        {
            for course in (0..earlier_courses.count.min(MAX_LISTED_COURSES))
                .map(|index| earlier_courses.get(index))
            {
                if let Some(&source) = source_indices.get(&earlier_courses.get_source_id(course))
                    && remaining_counts[source] > 0
                    && !source_by_seed.contains_key(&course.seed)
                {
                    source_by_seed.insert(course.seed, source);
                    remaining_counts[source] -= 1;
                }
            }
        }
        let mut next_free_seed = self.seed;
        // Resumes the round-robin order after the reused courses, so that a higher `count` yields
        // the same assignment as a new event.
        let mut sources = (0..self.sources.len())
            .cycle()
            .skip(source_by_seed.len() % self.sources.len());
        while (source_by_seed.len() as u64) < self.count {
            let Some(source) = sources.find(|&source| remaining_counts[source] > 0) else {
                break;
            };
            while source_by_seed.contains_key(&next_free_seed) {
                next_free_seed += 1;
            }
            source_by_seed.insert(next_free_seed, source);
            remaining_counts[source] -= 1;
        }

        let explicit_courses = source_by_seed
            .into_iter()
            .map(|(seed, source_index)| CourseId { seed, source_index })
            .collect();
        let reassigned = Self {
            explicit_courses,
            ..self.clone()
        };
        if !self.contains_all(&reassigned) {
            *self = reassigned;
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        !self.sources.is_empty()
            && self.seed.saturating_add(self.count) <= SEED_LIMIT
            && (self.explicit_courses.is_empty()
                || self.explicit_courses.len() as u64 == self.count)
            && self
                .explicit_courses
                .iter()
                .all(|course| course.source_index < self.sources.len())
    }

    fn get_round_robin_course(&self, index: u64) -> CourseId {
        CourseId {
            seed: self.seed + index,
            source_index: (index % self.sources.len() as u64) as usize,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_courses(source_ids: &[i64], count: u64, earlier: &[Courses]) -> Courses {
        let sources = source_ids
            .iter()
            .map(|&id| SourceEntry {
                id,
                file: Some(id.to_string()),
            })
            .collect();
        let mut courses = Courses {
            seed: 10,
            is_seed_random: false,
            count,
            sources,
            explicit_courses: Vec::new(),
        };
        courses.reuse_seed_assignments(earlier.iter());
        courses
    }

    fn list_seed_assignments(courses: &Courses) -> Vec<(u64, i64)> {
        (0..courses.count)
            .map(|index| courses.get(index))
            .map(|course| (course.seed, courses.get_source_id(course)))
            .collect()
    }

    #[test]
    fn file_keeps_its_seeds_when_other_files_are_added_or_removed() {
        let first = [create_courses(&[2, 3], 4, &[])];
        assert_eq!(
            list_seed_assignments(&first[0]),
            [(10, 2), (11, 3), (12, 2), (13, 3)]
        );
        assert_eq!(
            list_seed_assignments(&create_courses(&[1, 2, 3], 6, &first)),
            [(10, 2), (11, 3), (12, 2), (13, 3), (14, 1), (15, 1)]
        );
        assert_eq!(
            list_seed_assignments(&create_courses(&[3], 2, &first)),
            [(11, 3), (13, 3)]
        );
    }

    #[test]
    fn changing_course_count_preserves_round_robin_assignment() {
        for (earlier_count, later_count) in itertools::iproduct!(3..12, 3..12) {
            let earlier = [create_courses(&[1, 2, 3], earlier_count, &[])];
            let later = create_courses(&[1, 2, 3], later_count, &earlier);
            assert_eq!(later, create_courses(&[1, 2, 3], later_count, &[]));
            assert_eq!(
                later.contains_all(&earlier[0]),
                later_count >= earlier_count
            );
        }
    }
}
