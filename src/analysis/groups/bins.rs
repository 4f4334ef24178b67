//! Partitions the values of a tag into groups, using bounded memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use itertools::Itertools;

use super::GroupKind;
use crate::analysis::tags::CourseTagValue;
use crate::model::{Digest, TagValue};

/// A tag with more distinct numbers than this is grouped into `BIN_COUNT` ranges.
const MAX_UNBINNED_NUMBERS: usize = 10;
const BIN_COUNT: usize = 5;
/// The maximum number of courses that are sampled to compute the bin edges.
const MAX_SAMPLE_SIZE: usize = 10_000;
/// The maximum number of text values that get a separate group, most frequent first. All other text
/// values form a single group.
const MAX_TEXT_GROUPS: usize = 30;
const MAX_COUNTED_TEXTS: usize = 10_000;

/// A bounded sample of one tag's values over all courses.
#[derive(Default)]
pub struct TagValueSample {
    pub has_values: bool,
    /// The distinct numbers. Collection stops once their count exceeds `MAX_UNBINNED_NUMBERS`.
    distinct_numbers: BTreeSet<TagValue>,
    /// A `(seed hash, number)` pair for each of the courses with the lowest seed hashes.
    sample: BinaryHeap<(u64, TagValue)>,
    text_counts: BTreeMap<TagValue, u64>,
}

/// Maps each value of a tag to a group.
pub struct TagBins {
    /// The inclusive upper bounds of the numeric bins, in ascending order. Larger numbers fall into
    /// a final bin.
    edges: Vec<TagValue>,
    frequent_texts: Vec<TagValue>,
}

impl TagValueSample {
    pub fn add_value(&mut self, seed: u64, tag_value: CourseTagValue) {
        self.has_values |= tag_value != CourseTagValue::Missing;
        match tag_value {
            CourseTagValue::Value(number @ TagValue::Number(_)) => {
                if self.distinct_numbers.len() <= MAX_UNBINNED_NUMBERS {
                    self.distinct_numbers.insert(number.clone());
                }
                let hash = Digest::default().with_part(seed.to_le_bytes()).to_u64();
                self.sample.push((hash, number));
                if self.sample.len() > MAX_SAMPLE_SIZE {
                    self.sample.pop();
                }
            }
            CourseTagValue::Value(text) => {
                if self.text_counts.len() < MAX_COUNTED_TEXTS
                    || self.text_counts.contains_key(&text)
                {
                    *self.text_counts.entry(text).or_default() += 1;
                }
            }
            CourseTagValue::Disputed | CourseTagValue::Missing => {}
        }
    }

    pub fn into_bins(self) -> TagBins {
        let edges = if self.distinct_numbers.len() <= MAX_UNBINNED_NUMBERS {
            self.distinct_numbers.into_iter().collect()
        } else {
            let numbers = self.sample.into_iter().map(|(_, number)| number);
            compute_quantile_edges(&numbers.sorted().collect_vec())
        };
        let most_frequent = self
            .text_counts
            .into_iter()
            .sorted_by_key(|&(_, count)| Reverse(count))
            .take(MAX_TEXT_GROUPS);
        TagBins {
            edges,
            frequent_texts: most_frequent.map(|(text, _)| text).sorted().collect(),
        }
    }
}

/// Returns edges that split `sorted_values` into at most `BIN_COUNT` bins of similar size. Equal
/// numbers stay in one bin, and the remaining values are divided among the remaining bins.
fn compute_quantile_edges(mut sorted_values: &[TagValue]) -> Vec<TagValue> {
    let mut edges = Vec::new();
    for remaining_bin_count in (2..=BIN_COUNT).rev() {
        let bin_size = sorted_values.len().div_ceil(remaining_bin_count);
        let Some(edge) = sorted_values[..bin_size].last() else {
            break;
        };
        edges.push(edge.clone());
        sorted_values = &sorted_values[sorted_values.partition_point(|number| number <= edge)..];
    }
    edges
}

impl TagBins {
    /// Returns the key of the group that contains `tag_value`. Groups are displayed in key order.
    pub fn get_group_key(&self, tag_value: &CourseTagValue) -> (GroupKind, usize) {
        match tag_value {
            CourseTagValue::Value(number @ TagValue::Number(_)) => (
                GroupKind::Numbers,
                self.edges.partition_point(|edge| edge < number),
            ),
            CourseTagValue::Value(text) => match self.frequent_texts.binary_search(text) {
                Ok(text_index) => (GroupKind::Text, text_index),
                Err(_) => (GroupKind::OtherText, 0),
            },
            CourseTagValue::Disputed => (GroupKind::Disputed, 0),
            CourseTagValue::Missing => (GroupKind::Untagged, 0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_stay_balanced_when_course_count_exceeds_sample_size() {
        let square = |seed: u64| CourseTagValue::Value(TagValue::Number((seed * seed) as f64));
        let mut value_sample = TagValueSample::default();
        (0..30_000).for_each(|seed| value_sample.add_value(seed, square(seed)));
        assert_eq!(value_sample.sample.len(), MAX_SAMPLE_SIZE);
        let bins = value_sample.into_bins();
        let counts = (0..30_000).counts_by(|seed| bins.get_group_key(&square(seed)).1);
        assert_eq!(counts.len(), BIN_COUNT);
        assert!(counts.values().all(|count| count.abs_diff(6000) < 400));
    }
}
