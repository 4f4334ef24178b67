//! The binary encoding of the `tags` column of a run row. It preserves numbers exactly.

use std::collections::BTreeMap;

use super::StoreErrorKind;
use crate::model::{BotTags, TagList, TagRef, TagValueCounts, Tags};

/// The referee's course tags, the bot's course tags and the bot's `figures`, in that order.
type TagsEncoding<'a> = [Vec<(&'a str, TagRef<'a>)>; 3];

/// The value counts of each tag that the referee reported in the matches on one course.
#[derive(Default)]
pub struct RefereeTags(BTreeMap<String, TagValueCounts>);

impl RefereeTags {
    fn add_tag(&mut self, name: &str, value: TagRef<'_>) {
        match self.0.get_mut(name) {
            Some(counts) => counts.add_value(value.into()),
            None => self
                .0
                .entry(name.into())
                .or_default()
                .add_value(value.into()),
        }
    }

    /// Returns the most frequent value of each tag. Among equally frequent values, the smallest is
    /// chosen.
    pub fn into_most_frequent(self) -> Tags {
        let tags = self.0.into_iter();
        tags.filter_map(|(name, counts)| Some((name, counts.into_most_frequent().next()?)))
            .collect()
    }
}

/// Encodes `referee_tags` and `bot_tags`. Returns `None` if there are no tags.
pub fn encode_tags(
    referee_tags: &Tags,
    bot_tags: Option<&BotTags>,
) -> Result<Option<Vec<u8>>, StoreErrorKind> {
    if referee_tags.is_empty() && bot_tags.is_none() {
        return Ok(None);
    }
    let empty_tags = BotTags::default();
    let bot_tags = bot_tags.unwrap_or(&empty_tags);
    let referee_tags = TagList::from(referee_tags);
    let encoding: TagsEncoding<'_> =
        [&referee_tags, &bot_tags.course, &bot_tags.figures].map(|tags| tags.iter().collect());
    postcard::to_vec(&encoding)
        .map(Some)
        .map_err(create_corruption_error)
}

/// Decodes `bytes`, adds the referee's tags to `course_referee_tags`, and returns the bot's tags.
pub fn decode_tags(
    bytes: &[u8],
    course_referee_tags: &mut RefereeTags,
) -> Result<Option<Box<BotTags>>, StoreErrorKind> {
    let [referee_tags, course, figures]: TagsEncoding<'_> =
        postcard::from_bytes(bytes).map_err(create_corruption_error)?;
    for (name, value) in referee_tags {
        course_referee_tags.add_tag(name, value);
    }
    let has_bot_tags = !course.is_empty() || !figures.is_empty();
    Ok(has_bot_tags.then(|| {
        Box::new(BotTags {
            course: course.into_iter().collect(),
            figures: figures.into_iter().collect(),
        })
    }))
}

fn create_corruption_error(_: impl std::error::Error) -> StoreErrorKind {
    StoreErrorKind::Corrupt("a run's tags failed validation".into())
}
