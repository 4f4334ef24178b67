//! Collects the tag names of an event, and determines the value of a tag on a course.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use crate::model::{CourseMetadata, MAX_TAGS, TagValue, TagValueCounts};
use crate::store::PlayedCourse;

/// The origin of a tag. If two sources use the same tag name, the earlier variant takes precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TagSource {
    Game,
    Referee,
    Bots,
}

/// The value of one tag on one course, or the reason why there is no value.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CourseTagValue {
    Value(TagValue),
    /// The bots reported different values, and no single value has the most votes.
    Disputed,
    Missing,
}

impl TagSource {
    pub(super) const ALL: [Self; 3] = [Self::Game, Self::Referee, Self::Bots];

    pub(super) fn find_value(self, tag: &str, played_course: &PlayedCourse) -> CourseTagValue {
        let value = match self {
            Self::Game => list_built_in_tags(&played_course.metadata)
                .find(|&(name, _)| name == tag)
                .map(|(_, text)| TagValue::Text(text.to_owned())),
            Self::Referee => played_course.metadata.tags.get(tag).cloned(),
            Self::Bots => return compute_plurality_value(tag, played_course),
        };
        value.map_or(CourseTagValue::Missing, CourseTagValue::Value)
    }
}

fn list_built_in_tags(course: &CourseMetadata) -> impl Iterator<Item = (&'static str, &str)> {
    [("style", course.style.as_str()), ("size", &course.size)]
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
}

/// Returns the value of `tag` that the most bots reported. Each bot has one vote, regardless of its
/// run count.
fn compute_plurality_value(tag: &str, played_course: &PlayedCourse) -> CourseTagValue {
    let mut votes_by_bot = BTreeMap::<usize, TagValueCounts>::new();
    for (bot, _, run) in played_course
        .iter_results()
        .flat_map(|result| result.iter_seated_runs())
    {
        if let Some(value) = run.tags.as_ref().and_then(|tags| tags.course.get(tag)) {
            votes_by_bot.entry(bot).or_default().add_value(value);
        }
    }
    let mut votes = TagValueCounts::default();
    for value in votes_by_bot
        .into_values()
        .filter_map(|bot_votes| bot_votes.into_most_frequent().next())
    {
        votes.add_value(value);
    }
    match votes.into_most_frequent().at_most_one() {
        Ok(Some(value)) => CourseTagValue::Value(value),
        Ok(None) => CourseTagValue::Missing,
        Err(_) => CourseTagValue::Disputed,
    }
}

/// A map that retains only the alphabetically first `MAX_TAGS` names, regardless of insertion
/// order.
#[derive(Clone, Default)]
pub struct BoundedTagMap<T>(BTreeMap<String, T>);

impl<T: Default> BoundedTagMap<T> {
    /// Returns the value for `name`, inserting a default value if it is absent. Returns `None` if
    /// the map is full and `name` sorts after all its keys.
    pub(super) fn get_or_insert(&mut self, name: &str) -> Option<&mut T> {
        if !self.0.contains_key(name) {
            self.0.insert(name.to_owned(), T::default());
            if self.0.len() > MAX_TAGS {
                self.0.pop_last();
            }
        }
        self.0.get_mut(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }
}

/// The tag names of an event. Each bot has a separate capacity, so that one bot's names cannot
/// evict another bot's.
#[derive(Default)]
pub struct TagNames {
    game: BoundedTagMap<()>,
    referee: BoundedTagMap<()>,
    bots: BTreeMap<usize, BoundedTagMap<()>>,
    figures: BTreeMap<usize, BoundedTagMap<()>>,
}

impl TagNames {
    pub fn add_course(&mut self, played_course: &PlayedCourse) {
        for (name, _) in list_built_in_tags(&played_course.metadata) {
            self.game.get_or_insert(name);
        }
        for name in played_course.metadata.tags.keys() {
            self.referee.get_or_insert(name);
        }
        for (bot, _, run) in played_course
            .iter_results()
            .flat_map(|result| result.iter_seated_runs())
        {
            for (name, _) in run.tags.iter().flat_map(|tags| tags.course.iter()) {
                self.bots.entry(bot).or_default().get_or_insert(name);
            }
            for (name, _) in run.tags.iter().flat_map(|tags| tags.figures.iter()) {
                self.figures.entry(bot).or_default().get_or_insert(name);
            }
        }
    }

    /// Returns each tag name once, with its source: the game's tags, then the referee's, then the
    /// bots' in descending order of the number of bots that reported them.
    pub fn list_with_sources(&self) -> Vec<(&str, TagSource)> {
        let game = self.game.iter().map(|(name, ())| (name, TagSource::Game));
        let referee = self
            .referee
            .iter()
            .map(|(name, ())| (name, TagSource::Referee));
        let bots = sort_names_by_bot_count(&self.bots)
            .into_iter()
            .map(|name| (name, TagSource::Bots));
        game.chain(referee)
            .chain(bots)
            .unique_by(|&(name, _)| name)
            .collect()
    }

    /// Returns the names of the referee's tags, the bots' course tags and the bots' figures, in
    /// that order.
    pub fn list_stored_names(&self) -> [Vec<&str>; 3] {
        [
            self.referee.iter().map(|(name, ())| name).collect(),
            sort_names_by_bot_count(&self.bots),
            sort_names_by_bot_count(&self.figures),
        ]
    }
}

fn sort_names_by_bot_count(names_by_bot: &BTreeMap<usize, BoundedTagMap<()>>) -> Vec<&str> {
    let reported_names = names_by_bot.values().flat_map(BoundedTagMap::iter);
    sort_by_frequency(reported_names.map(|(name, ())| name)).collect()
}

/// Returns the distinct `names` in descending order of frequency, with ties in alphabetical order.
pub fn sort_by_frequency<'a>(
    names: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = &'a str> {
    names
        .counts()
        .into_iter()
        .sorted_by_key(|&(name, count)| (Reverse(count), name))
        .map(|(name, _)| name)
}
