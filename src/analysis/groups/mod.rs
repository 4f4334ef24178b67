//! Breaks results down by the value of a course tag.
//!
//! The entry point is [`Results::group_by_tags`], which returns a [`CourseGrouping`] per tag. A first
//! pass over the runs collects the tag's values in a `TagValueSample`, which determines the `TagBins`.
//! A second pass adds each course to its [`CourseGroup`], which holds a [`GroupTotals`] per bot. As
//! in the standings, only courses that every bot has finished are counted.

mod bins;
mod group_totals;

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use self::bins::TagBins;
pub(super) use self::bins::TagValueSample;
pub use self::group_totals::GroupTotals;
use super::scoreboard::{ScoredCourse, hash_matches};
use super::standings::sum_scores_by_bot;
use super::tags::CourseTagValue;
use super::{Results, Scoreboard, TagSource};
use crate::event::Event;
use crate::model::TagValue;
use crate::rules::points::{self, PairMatrix};
use crate::schedule::DuplicateDetector;
use crate::store::{PlayedCourse, ReadMode};

/// The results of an event, grouped by the value of one tag.
pub struct CourseGrouping {
    pub tag: String,
    pub source: TagSource,
    bins: TagBins,
    groups: BTreeMap<(GroupKind, usize), CourseGroup>,
}

/// The class of tag values that a [`CourseGroup`] contains. Groups are displayed in variant order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupKind {
    Numbers,
    #[serde(rename = "word")]
    Text,
    #[serde(rename = "other_words")]
    OtherText,
    Disputed,
    Untagged,
}

impl GroupKind {
    /// Returns the display label of a group. `range` holds the minimum and maximum tag value in the
    /// group.
    pub fn format_label(self, range: Option<&(TagValue, TagValue)>) -> String {
        match (self, range) {
            (Self::OtherText, _) => "(other words)".into(),
            (Self::Disputed, _) => "(bots disagree)".into(),
            (_, None) => "(no tag)".into(),
            (_, Some((low, high))) if low == high => low.to_string(),
            (_, Some((low, high))) => format!("{low} to {high}"),
        }
    }
}

/// The aggregated results on the courses whose tag values fall into one bin.
pub struct CourseGroup {
    /// The minimum and maximum tag value in the group.
    pub range: Option<(TagValue, TagValue)>,
    pub course_count: u64,
    /// The number of courses, with duplicates counted once. This is the sample size of the
    /// confidence intervals.
    pub distinct_course_count: u64,
    /// Indexed like `Event::participants`.
    pub bots: Vec<GroupTotals>,
    pub scoreboard: Scoreboard,
    /// The course identity and the hash of the matches of the most recently added course.
    last_identity: Option<(u64, u64)>,
}

impl CourseGroup {
    fn new(event: &Event, baseline: usize) -> Self {
        let other_bots = event.iter_playable_indices().filter(|&bot| bot != baseline);
        Self {
            range: None,
            course_count: 0,
            distinct_course_count: 0,
            bots: Vec::new(),
            scoreboard: Scoreboard::new(event, other_bots.map(|bot| (bot, baseline))),
            last_identity: None,
        }
    }

    fn add_course(
        &mut self,
        played_course: &PlayedCourse,
        course_totals: &[GroupTotals],
        is_duplicate: bool,
    ) {
        let identity = (played_course.metadata.identity, hash_matches(played_course));
        let is_distinct = self
            .last_identity
            .replace(identity)
            .is_none_or(|last_identity| last_identity != identity && !is_duplicate);
        self.course_count += 1;
        self.distinct_course_count += u64::from(is_distinct);
        self.bots
            .resize_with(course_totals.len(), GroupTotals::default);
        for (total, bot_course_totals) in self.bots.iter_mut().zip(course_totals) {
            total.add_course(bot_course_totals, is_distinct);
        }
    }
}

impl CourseGrouping {
    pub fn groups(&self) -> impl Iterator<Item = (GroupKind, &CourseGroup)> {
        self.groups.iter().map(|(&(kind, _), group)| (kind, group))
    }

    /// Returns the group of `played_course`, after extending the group's `range` to include the
    /// course's tag value.
    fn get_or_insert_group(
        &mut self,
        played_course: &PlayedCourse,
        event: &Event,
        baseline: usize,
    ) -> &mut CourseGroup {
        let tag_value = self.source.find_value(&self.tag, played_course);
        let group = self
            .groups
            .entry(self.bins.get_group_key(&tag_value))
            .or_insert_with(|| CourseGroup::new(event, baseline));
        if let CourseTagValue::Value(value) = tag_value {
            group.range = Some(match group.range.take() {
                Some((low, high)) => (low.min(value.clone()), high.max(value)),
                None => (value.clone(), value),
            });
        }
        group
    }
}

impl Results {
    /// Groups the results by each of `tags`, omitting tags that no course has. Scores are compared
    /// with those of the bot `baseline`.
    pub fn group_by_tags(&self, tags: &[&str], baseline: usize) -> Result<Vec<CourseGrouping>> {
        if tags.is_empty() {
            return Ok(Vec::new());
        }
        let mut groupings = self.create_empty_groupings(tags)?;
        let best_scores = self.store.load_best_scores(&self.event)?;
        let mut duplicate_detector = DuplicateDetector::new(&self.event);
        self.for_each_course(ReadMode::GroupedByIdentity, |played_course, is_complete| {
            if is_complete {
                let course_totals = self.compute_course_totals(&played_course);
                let is_duplicate = duplicate_detector.is_duplicate(
                    played_course.metadata.identity,
                    played_course.iter_results(),
                );
                let scored_course =
                    ScoredCourse::from_played_course(&self.event, &played_course, &best_scores)?;
                for grouping in &mut groupings {
                    let group = grouping.get_or_insert_group(&played_course, &self.event, baseline);
                    group.add_course(&played_course, &course_totals, is_duplicate);
                    if let Some(scored_course) = &scored_course {
                        group.scoreboard.add_course(scored_course);
                    }
                }
            }
            Ok(())
        })?;
        for group in groupings
            .iter_mut()
            .flat_map(|tag_grouping| tag_grouping.groups.values_mut())
        {
            group.scoreboard.flush_course();
        }
        Ok(groupings)
    }

    /// Returns a [`CourseGrouping`] without courses for each of `tags` that occurs, with its source and
    /// bins determined.
    fn create_empty_groupings(&self, tags: &[&str]) -> Result<Vec<CourseGrouping>> {
        let mut samples_by_tag = tags
            .iter()
            .map(|&tag| {
                (
                    tag,
                    TagSource::ALL.map(|source| (source, TagValueSample::default())),
                )
            })
            .collect_vec();
        self.for_each_course(ReadMode::BySeed, |played_course, is_complete| {
            for (tag, samples_by_source) in samples_by_tag.iter_mut().filter(|_| is_complete) {
                for (source, value_sample) in samples_by_source {
                    value_sample.add_value(
                        played_course.id.seed,
                        source.find_value(tag, &played_course),
                    );
                }
            }
            Ok(())
        })?;
        let groupings = samples_by_tag
            .into_iter()
            .filter_map(|(tag, samples_by_source)| {
                let (source, value_sample) = samples_by_source
                    .into_iter()
                    .find(|(_, value_sample)| value_sample.has_values)?;
                Some(CourseGrouping {
                    tag: tag.to_owned(),
                    source,
                    bins: value_sample.into_bins(),
                    groups: BTreeMap::new(),
                })
            });
        Ok(groupings.collect())
    }

    fn compute_course_totals(&self, played_course: &PlayedCourse) -> Vec<GroupTotals> {
        let mut pair_results = PairMatrix::new(self.event.participants.len());
        points::compute_pair_results(
            &*self.rules,
            &self.event,
            played_course.iter_results(),
            &mut pair_results,
        );
        let mut course_totals = sum_scores_by_bot(&pair_results)
            .into_iter()
            .map(GroupTotals::new)
            .collect_vec();
        for result in played_course.iter_results() {
            for (bot, _, run) in result.iter_seated_runs() {
                if !self.event.is_filler(bot, result.key.lineup) {
                    course_totals[bot].add_run(&self.event.game, run);
                }
            }
        }
        course_totals
    }
}
