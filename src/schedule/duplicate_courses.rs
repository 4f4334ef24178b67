//! Detects duplicate courses in events whose lineups vary by course.
//!
//! In such events, the matches between two bots differ even if the referee ignores its seed,
//! because the other bots in the lineup differ.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{MAX_TRACKED_COURSES, seating};
use crate::event::Event;
use crate::model::MatchResult;

/// Detects a course whose identity, lineups and matches all equal those of an earlier course.
pub struct DuplicateDetector {
    /// Maps `(course identity, hash of the lineups)` to a hash of the matches. `None` if lineups do
    /// not vary, or once the same key has produced different matches: the game is then
    /// nondeterministic, so every course is an independent observation.
    play_hashes: Option<HashMap<(u64, u64), u64>>,
}

impl DuplicateDetector {
    pub fn new(event: &Event) -> Self {
        Self {
            play_hashes: seating::has_varying_lineups(event).then(HashMap::new),
        }
    }

    /// Records the course, and returns whether it duplicates an earlier course.
    pub fn is_duplicate<'a>(
        &mut self,
        course_identity: u64,
        matches: impl Iterator<Item = &'a MatchResult>,
    ) -> bool {
        let Some(play_hashes) = &mut self.play_hashes else {
            return false;
        };
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let (mut lineups_hash, mut play_hash) = (0, 0);
        for match_result in matches {
            lineups_hash ^= hasher.hash_one(match_result.key.lineup);
            play_hash ^= hasher.hash_one((match_result.key.lineup, match_result.identity));
        }
        match play_hashes.get(&(course_identity, lineups_hash)) {
            Some(&earlier_hash) if earlier_hash == play_hash => return true,
            Some(_) => self.play_hashes = None,
            None if play_hashes.len() < MAX_TRACKED_COURSES => {
                play_hashes.insert((course_identity, lineups_hash), play_hash);
            }
            None => {}
        }
        false
    }
}
