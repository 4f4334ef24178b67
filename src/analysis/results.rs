//! Opens one event of a results file, and reads its scheduled matches course by course.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::events::{self, SelectedEvent};
use crate::event::{Event, Ranking};
use crate::model::quote_text;
use crate::rules::{self, Rules};
use crate::schedule::Pairings;
use crate::store::{AccessMode, PlayedCourse, ReadMode, Store};

/// One event of a results file, opened for reading, with its store and rules.
pub struct Results {
    pub store: Store,
    pub event: Event,
    pub rules: Box<dyn Rules>,
    /// The 1-based position of the event in the file.
    pub number: usize,
    pub event_count: usize,
    /// Whether `event` has the courses of a larger earlier event, instead of those that it was
    /// played on.
    pub is_widened: bool,
}

impl Results {
    /// Opens the event with the 1-based `number`, or the latest event if `number` is `None`. See
    /// [`events::select_event`].
    pub fn open(path: &Path, number: Option<usize>) -> Result<Self> {
        let store = Store::open(path, AccessMode::Read)?;
        let events = store.require_events()?;
        let selected_event = events::select_event(&store, &events, number)?;
        Self::new(store, selected_event, events.len())
    }

    /// Opens the latest event of `store`, without extending its courses.
    pub fn from_latest_event(store: Store) -> Result<Self> {
        let events = store.require_events()?;
        let selected_event = events::select_event(&store, &events, Some(events.len()))?;
        Self::new(store, selected_event, events.len())
    }

    fn new(
        store: Store,
        SelectedEvent {
            number,
            event,
            is_widened,
        }: SelectedEvent,
        event_count: usize,
    ) -> Result<Self> {
        let course_files = store.read_course_files(&event)?;
        let rules = rules::load_rules(&event, course_files)
            .with_context(|| store.path().display().to_string())?;
        Ok(Self {
            store,
            event,
            rules,
            number,
            event_count,
            is_widened,
        })
    }

    /// Overrides the ranking that the event was played with. Fails unless `ranking` is unchanged or
    /// the game is a scored single-player game.
    pub fn set_ranking(&mut self, ranking: Ranking) -> Result<()> {
        let game = &mut self.event.game;
        if ranking == game.ranking {
            return Ok(());
        }
        ensure!(
            game.is_scored && game.seats == 1,
            "{} holds {}, which is no scored game for one player and so is ranked by wins; leave out --ranking",
            self.store.path().display(),
            quote_text(&game.name)
        );
        game.ranking = ranking;
        // The SPRT tested a hypothesis about the original ranking, so it no longer applies.
        self.event.sprt = None;
        Ok(())
    }

    /// Calls `visit` for each course, with the stored matches that the event schedules and whether
    /// all scheduled matches are stored.
    pub fn for_each_course(
        &self,
        read_mode: ReadMode,
        visit: impl FnMut(PlayedCourse, bool) -> Result<()>,
    ) -> Result<()> {
        for_each_course(&self.store, &self.event, read_mode, visit)
    }

    /// Reads the course with `seed`, keeping only the matches that the event schedules.
    pub fn read_course(&self, seed: u64) -> Result<Option<PlayedCourse>> {
        let mut played_course = self.store.read_course(&self.event, seed)?;
        if let Some(played_course) = &mut played_course {
            retain_scheduled_matches(&self.event, &Pairings::new(&self.event), played_course);
        }
        Ok(played_course)
    }
}

pub(super) fn for_each_course(
    store: &Store,
    event: &Event,
    read_mode: ReadMode,
    mut visit: impl FnMut(PlayedCourse, bool) -> Result<()>,
) -> Result<()> {
    let pairings = Pairings::new(event);
    store.for_each_course(event, read_mode, |mut played_course| {
        let is_complete = retain_scheduled_matches(event, &pairings, &mut played_course);
        if played_course.matches.is_empty() {
            Ok(())
        } else {
            visit(played_course, is_complete)
        }
    })
}

/// Removes from `played_course` the matches that `event` does not schedule, and sorts the rest in
/// schedule order. Returns whether every scheduled match is present.
pub(super) fn retain_scheduled_matches(
    event: &Event,
    pairings: &Pairings<'_>,
    played_course: &mut PlayedCourse,
) -> bool {
    // A knockout's file contains only the matches that its bracket scheduled.
    if event.knockout.is_some() {
        return true;
    }
    let index = event.courses.find_index(played_course.id.seed);
    if let Some((tuning, index)) = event.tuning.as_ref().zip(index) {
        played_course.matches.retain(|stored_match| {
            tuning.is_match_scheduled(index, stored_match.result.key.lineup)
        });
        return true;
    }
    let Some(match_list) = index
        .filter(|&index| event.is_course_in_shard(index))
        .map(|index| pairings.get_match_list(index))
    else {
        played_course.matches.clear();
        return false;
    };
    played_course.matches.sort_by_cached_key(|stored_match| {
        match_list
            .find_match_index(&stored_match.result.key)
            .unwrap_or(usize::MAX)
    });
    let scheduled_count = played_course.matches.partition_point(|stored_match| {
        match_list
            .find_match_index(&stored_match.result.key)
            .is_some()
    });
    played_course.matches.truncate(scheduled_count);
    scheduled_count == match_list.count_matches()
}
