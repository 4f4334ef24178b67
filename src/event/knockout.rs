//! The knockout-specific settings of an event. A knockout's `Event::participants` are in seeding
//! order.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Event;

/// Number of additional courses that a tied series plays.
pub const TIEBREAK_COURSE_COUNT: u64 = 5;
pub const MAX_ENTRANTS: usize = 64;

/// The seeding and the series length of a single-elimination tournament.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Knockout {
    #[serde(rename = "tie_courses")]
    pub series_course_count: u64,
    #[serde(rename = "extra_courses")]
    pub tiebreak_course_count: u64,
    /// Ladder rank of each participant, in seeding order.
    pub ranks: Vec<usize>,
    /// Names of the bots that share the last participant's rank and were excluded by random
    /// selection.
    #[serde(rename = "unlucky")]
    pub excluded_tied_bots: Vec<String>,
    #[serde(rename = "house_bots_left_out")]
    pub excluded_house_bot_count: usize,
    /// The knockout repeats courses of the ladder, because the user specified the seed.
    #[serde(rename = "repeats_courses")]
    pub reuses_ladder_courses: bool,
}

impl Knockout {
    pub fn get_round_count(&self) -> usize {
        self.ranks.len().next_power_of_two().ilog2() as usize
    }

    pub fn get_total_course_count(&self) -> u64 {
        self.get_round_count() as u64 * (self.series_course_count + self.tiebreak_course_count)
    }

    pub(super) fn is_valid_for(&self, event: &Event) -> bool {
        let course_count = event.courses.count;
        self.ranks.len() == event.participants.len()
            && (2..=MAX_ENTRANTS).contains(&self.ranks.len())
            && (1..=course_count).contains(&self.series_course_count)
            && (1..=course_count).contains(&self.tiebreak_course_count)
            && self.get_total_course_count() <= course_count
    }

    /// Returns the index range in `Event::courses` that every series of round `round_index` plays,
    /// with the tiebreak courses if `includes_tiebreak` is set. The ranges of different rounds are
    /// disjoint.
    pub fn get_course_range(&self, round_index: usize, includes_tiebreak: bool) -> Range<u64> {
        let start_index =
            round_index as u64 * (self.series_course_count + self.tiebreak_course_count);
        let tiebreak_count = if includes_tiebreak {
            self.tiebreak_course_count
        } else {
            0
        };
        start_index..start_index + self.series_course_count + tiebreak_count
    }
}
