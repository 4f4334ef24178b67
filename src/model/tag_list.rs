//! A compact encoding of tags. All runs on a course of a large ladder, about 100,000, are loaded
//! together, and a map per run would use many times the memory of the runs themselves.

use serde::{Deserialize, Serialize, Serializer};

use super::{TagValue, Tags};

/// A sequence of postcard-encoded `(name, TagRef)` pairs, sorted by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TagList(Box<[u8]>);

/// A [`TagValue`] that borrows from a [`TagList`]. Results files contain this encoding, so it must
/// never change.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum TagRef<'a> {
    Number(f64),
    #[serde(rename = "Word")]
    Text(&'a str),
}

impl TagList {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, TagRef<'_>)> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let (tag, remainder) = postcard::take_from_bytes(rest).ok()?;
            rest = remainder;
            Some(tag)
        })
    }

    pub fn get(&self, name: &str) -> Option<TagValue> {
        let (_, value) = self.iter().find(|&(tag_name, _)| tag_name == name)?;
        Some(value.into())
    }
}

impl<'a> FromIterator<(&'a str, TagRef<'a>)> for TagList {
    fn from_iter<I: IntoIterator<Item = (&'a str, TagRef<'a>)>>(tags: I) -> Self {
        let mut bytes = Vec::new();
        for tag in tags {
            postcard::to_extend(&tag, &mut bytes).expect("a name and a value can be encoded");
        }
        // Copies into an allocation of the exact size, because shrinking the vector would fragment
        // the heap.
        Self(bytes.as_slice().into())
    }
}

impl From<&Tags> for TagList {
    fn from(tags: &Tags) -> Self {
        tags.iter()
            .map(|(name, value)| (name.as_str(), value.into()))
            .collect()
    }
}

/// Serializes the list as a map, in the same format as [`Tags`].
impl Serialize for TagList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let tags = self.iter();
        serializer.collect_map(tags.map(|(name, value)| (name, TagValue::from(value))))
    }
}

impl<'a> From<&'a TagValue> for TagRef<'a> {
    fn from(value: &'a TagValue) -> Self {
        match value {
            TagValue::Number(number) => Self::Number(*number),
            TagValue::Text(text) => Self::Text(text),
        }
    }
}

impl From<TagRef<'_>> for TagValue {
    fn from(value: TagRef<'_>) -> Self {
        match value {
            TagRef::Number(number) => Self::Number(number),
            TagRef::Text(text) => Self::Text(text.to_owned()),
        }
    }
}
