//! Tags: named values that describe a course, or a bot's run on a course. Tags do not affect
//! ratings.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use super::TagList;

/// Maximum number of tag names that a referee or a bot can assign to a course, and of names in a
/// bot's `figures`.
pub const MAX_TAGS: usize = 32;

/// `f64` represents every integer up to this value exactly.
const MAX_EXACT_INTEGER: f64 = (1_u64 << 53) as f64;

/// The value of a tag. Numbers are finite, and sort before text.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum TagValue {
    Number(f64),
    Text(String),
}

/// A map from tag name to value.
pub type Tags = BTreeMap<String, TagValue>;

/// The tags that a bot printed on stderr in one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct BotTags {
    /// Tags that describe the course, from `[TDATA]` and `[DATA]` lines.
    pub course: TagList,
    /// Metrics that describe the bot's own run, from `[PDATA]` lines.
    pub figures: TagList,
}

/// The number of occurrences of each value of a tag.
#[derive(Default)]
pub struct TagValueCounts(BTreeMap<TagValue, usize>);

impl TagValueCounts {
    pub fn add_value(&mut self, value: TagValue) {
        *self.0.entry(value).or_default() += 1;
    }

    /// Returns the values that have the highest count, in ascending order.
    pub fn into_most_frequent(self) -> impl Iterator<Item = TagValue> {
        let max_count = self.0.values().max().copied();
        let counts = self.0.into_iter();
        counts.filter_map(move |(value, count)| (Some(count) == max_count).then_some(value))
    }
}

impl Ord for TagValue {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            // Adding 0 makes -0 equal to 0.
            (Self::Number(own), Self::Number(other)) => (own + 0.0).total_cmp(&(other + 0.0)),
            (Self::Number(_), Self::Text(_)) => Ordering::Less,
            (Self::Text(_), Self::Number(_)) => Ordering::Greater,
            (Self::Text(own), Self::Text(other)) => own.cmp(other),
        }
    }
}

impl PartialOrd for TagValue {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for TagValue {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for TagValue {}

/// Serializes an integral number without a decimal point, as the bot printed it.
impl Serialize for TagValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(number) if number.fract() == 0.0 && number.abs() <= MAX_EXACT_INTEGER => {
                serializer.serialize_i64(*number as i64)
            }
            Self::Number(number) => serializer.serialize_f64(*number),
            Self::Text(text) => serializer.serialize_str(text),
        }
    }
}

impl fmt::Display for TagValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number)
                if *number == 0.0 || (1e-6..=MAX_EXACT_INTEGER).contains(&number.abs()) =>
            {
                write!(formatter, "{}", number + 0.0)
            }
            Self::Number(number) => write!(formatter, "{number:e}"),
            Self::Text(text) => formatter.write_str(text),
        }
    }
}
