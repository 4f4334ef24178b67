//! An in-memory index of each course's runs and tag values, at four bytes per run. With the index,
//! a page of a filtered run list reads only the courses on that page from the store.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;

use super::groups::TagValueSample;
use super::tags::CourseTagValue;
use super::{Results, TagNames, TagSource, WorstRun, severity};
use crate::model::{CourseId, MAX_TAGS, TagValue, Verdict};
use crate::store::ReadMode;

/// The bot and verdict of every run of an event, and the tag values of every course.
pub struct RunIndex {
    /// Ordered so that the duplicates of a course immediately follow its first occurrence.
    pub(super) courses: Vec<IndexedCourse>,
    /// For each run, an index in `Event::participants` and an index in `verdicts`.
    runs: Vec<(u16, u16)>,
    pub verdicts: Vec<Verdict>,
    pub tags: Vec<TagColumn>,
}

/// One course of a [`RunIndex`], with the index range of its runs.
pub(super) struct IndexedCourse {
    pub id: CourseId,
    pub is_complete: bool,
    run_range: Range<usize>,
}

/// The value of one tag on every indexed course.
pub struct TagColumn {
    pub name: String,
    /// The label of each value group. Values are grouped by the same rules as in the standings.
    pub group_labels: Vec<String>,
    /// Each distinct value of the tag, with its index in `group_labels`.
    distinct_values: Vec<(CourseTagValue, usize)>,
    /// For each course, an index in `distinct_values`.
    value_index_by_course: Vec<u32>,
}

/// Builds a [`TagColumn`], one course at a time.
struct TagColumnBuilder<'a> {
    name: &'a str,
    source: TagSource,
    value_sample: TagValueSample,
    index_by_value: BTreeMap<CourseTagValue, u32>,
    value_index_by_course: Vec<u32>,
}

/// A filter on the runs of a [`RunIndex`]. A `None` field matches every run.
#[derive(Default)]
pub struct RunQuery<'a> {
    pub bot: Option<usize>,
    pub verdict: Option<&'a str>,
    /// A tag and its pattern: a group label, a single value, or a numeric range such as `3 to 7`.
    pub tag: Option<(&'a TagColumn, &'a str)>,
}

/// A run that matches a [`RunQuery`], with the index of its bot.
pub struct IndexedRun {
    pub bot: usize,
    pub run: WorstRun,
}

impl TagColumnBuilder<'_> {
    fn add_course(&mut self, seed: u64, tag_value: CourseTagValue) {
        let next_index = self.index_by_value.len() as u32;
        let value_index = *self
            .index_by_value
            .entry(tag_value.clone())
            .or_insert(next_index);
        self.value_index_by_course.push(value_index);
        self.value_sample.add_value(seed, tag_value);
    }

    fn build(self) -> TagColumn {
        let bins = self.value_sample.into_bins();
        let mut distinct_values = vec![(CourseTagValue::Missing, 0); self.index_by_value.len()];
        let mut group_labels = Vec::new();
        // `index_by_value` is sorted, so the values of each group are in ascending order.
        let values_by_group = (self.index_by_value.into_iter())
            .into_group_map_by(|(candidate_value, _)| bins.get_group_key(candidate_value));
        for ((kind, _), members) in values_by_group
            .into_iter()
            .sorted_by_key(|&(group, _)| group)
        {
            let range = match (members.first(), members.last()) {
                (Some((CourseTagValue::Value(low), _)), Some((CourseTagValue::Value(high), _))) => {
                    Some((low.clone(), high.clone()))
                }
                _ => None,
            };
            for (tag_value, value_index) in members {
                distinct_values[value_index as usize] = (tag_value, group_labels.len());
            }
            group_labels.push(kind.format_label(range.as_ref()));
        }
        TagColumn {
            name: self.name.to_owned(),
            group_labels,
            distinct_values,
            value_index_by_course: self.value_index_by_course,
        }
    }
}

impl TagColumn {
    /// Returns the index in `group_labels` of the group that contains the course at `course_index`.
    pub(super) fn get_group_index(&self, course_index: usize) -> usize {
        self.distinct_values[self.value_index_by_course[course_index] as usize].1
    }

    /// Returns, for each of `distinct_values`, whether it matches `pattern`. Numbers are compared
    /// with the bounds in `pattern` instead of a group label, because bin edges change as courses
    /// are added.
    fn match_values(&self, pattern: &str) -> Vec<bool> {
        let (low, high) = pattern.split_once(" to ").unwrap_or((pattern, pattern));
        let range = low.parse::<f64>().ok().zip(high.parse::<f64>().ok());
        let match_flags =
            self.distinct_values
                .iter()
                .map(|(tag_value, group_index)| match tag_value {
                    CourseTagValue::Value(TagValue::Number(number)) => {
                        range.is_some_and(|(low, high)| (low..=high).contains(number))
                    }
                    CourseTagValue::Value(TagValue::Text(text)) if text == pattern => true,
                    _ => self.group_labels[*group_index] == pattern,
                });
        match_flags.collect()
    }
}

impl RunQuery<'_> {
    fn is_match(&self, bot: usize, verdict: &Verdict) -> bool {
        self.bot.is_none_or(|expected_bot| expected_bot == bot)
            && self
                .verdict
                .is_none_or(|expected_verdict| expected_verdict == verdict.as_str())
    }
}

impl RunIndex {
    /// Returns each course that matches the tag of `query`, with the number of its runs that match
    /// `query`.
    fn count_runs_by_course(
        &self,
        query: &RunQuery<'_>,
    ) -> impl Iterator<Item = (CourseId, usize)> {
        let tag = (query.tag).map(|(column, pattern)| (column, column.match_values(pattern)));
        let courses = self
            .courses
            .iter()
            .enumerate()
            .filter(move |&(course_index, _)| {
                tag.as_ref().is_none_or(|(column, match_flags)| {
                    match_flags[column.value_index_by_course[course_index] as usize]
                })
            });
        courses.map(|(_, course)| {
            let runs = self.runs[course.run_range.clone()].iter();
            let matching_runs = runs.filter(|&&(bot, verdict)| {
                query.is_match(bot.into(), &self.verdicts[usize::from(verdict)])
            });
            (course.id, matching_runs.count())
        })
    }

    pub fn count_runs(&self, query: &RunQuery<'_>) -> usize {
        self.count_runs_by_course(query)
            .map(|(_, run_count)| run_count)
            .sum()
    }

    fn add_run(&mut self, bot: usize, verdict: &Verdict) {
        let known_verdict = self
            .verdicts
            .iter()
            .position(|known_verdict| known_verdict == verdict);
        let verdict_index = known_verdict.unwrap_or(self.verdicts.len());
        if known_verdict.is_none() {
            self.verdicts.push(verdict.clone());
        }
        self.runs.push((bot as u16, verdict_index as u16));
    }
}

impl Results {
    /// Collects the tag names of every course that has a run. `Standings::tags` covers only
    /// complete courses.
    pub fn collect_tag_names(&self) -> Result<TagNames> {
        let mut names = TagNames::default();
        self.for_each_course(ReadMode::BySeed, |played_course, _| {
            names.add_course(&played_course);
            Ok(())
        })?;
        Ok(names)
    }

    /// Builds the run index, including the courses that some bot has not finished.
    pub fn build_run_index(&self, tags: &TagNames) -> Result<RunIndex> {
        let tags = tags.list_with_sources().into_iter().take(MAX_TAGS);
        let mut columns = tags
            .map(|(name, source)| TagColumnBuilder {
                name,
                source,
                value_sample: TagValueSample::default(),
                index_by_value: BTreeMap::new(),
                value_index_by_course: Vec::new(),
            })
            .collect_vec();
        let mut run_index = RunIndex {
            courses: Vec::new(),
            runs: Vec::new(),
            verdicts: Vec::new(),
            tags: Vec::new(),
        };
        self.for_each_course(ReadMode::GroupedByIdentity, |played_course, is_complete| {
            let first_run_index = run_index.runs.len();
            for (bot, _, run) in played_course
                .iter_results()
                .flat_map(|result| result.iter_seated_runs())
            {
                run_index.add_run(bot, &run.run_verdict.verdict);
            }
            run_index.courses.push(IndexedCourse {
                id: played_course.id,
                is_complete,
                run_range: first_run_index..run_index.runs.len(),
            });
            for column in &mut columns {
                column.add_course(
                    played_course.id.seed,
                    column.source.find_value(column.name, &played_course),
                );
            }
            Ok(())
        })?;
        run_index.tags = columns.into_iter().map(TagColumnBuilder::build).collect();
        Ok(run_index)
    }

    /// Returns the runs that match `query` and whose position among all matching runs is in
    /// `page_range`.
    pub fn list_runs(
        &self,
        run_index: &RunIndex,
        query: &RunQuery<'_>,
        page_range: Range<usize>,
    ) -> Result<Vec<IndexedRun>> {
        let mut page_runs = Vec::new();
        let mut preceding_count = 0;
        for (id, run_count) in run_index.count_runs_by_course(query) {
            let course_range = page_range.start.saturating_sub(preceding_count)
                ..run_count.min(page_range.end - preceding_count);
            if !course_range.is_empty()
                && let Some(played_course) = self.read_course(id.seed)?
            {
                let assessed_runs =
                    severity::assess_runs(&self.event, &*self.rules, &played_course, None);
                let matching_runs = assessed_runs.filter(|run| {
                    query.is_match(run.side.bot_index, &run.side.run.run_verdict.verdict)
                });
                page_runs.extend(
                    matching_runs
                        .take(course_range.end)
                        .skip(course_range.start)
                        .map(|run| IndexedRun {
                            bot: run.side.bot_index,
                            run: run.build_worst_run(&self.event, &played_course),
                        }),
                );
            }
            preceding_count += run_count;
            if preceding_count >= page_range.end {
                break;
            }
        }
        Ok(page_runs)
    }
}
