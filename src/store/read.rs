//! Reads events, courses and transcripts from a [`Store`], and verifies their checksums.

use itertools::Itertools;
use rusqlite::{Connection, Row};

use super::course_reader::CourseReader;
use super::rounds::read_rounds;
use super::rows::{self, TranscriptLink};
use super::{EncodedTranscript, Store, StoreError, StoreErrorKind, checksum};
use crate::event::{BotVersion, Event, EventKind, RulesEntry};
use crate::model::{CourseId, CourseMetadata, Lineup, MatchResult, Transcript};

/// A page ends with the course that brings its match count to at least this value.
pub(super) const MATCHES_PER_PAGE: usize = 4096;
/// Replaces `MATCHES_PER_PAGE` for a reader that may wait for a CPU core while it holds the file
/// lock.
const MATCHES_PER_SHORT_PAGE: usize = 128;

/// A course of an event, with the stored matches of the event's participants on that course.
#[derive(Clone, Debug)]
pub struct PlayedCourse {
    pub id: CourseId,
    pub metadata: CourseMetadata,
    pub matches: Vec<StoredMatch>,
}

/// A match that was read from a store, with references to its transcripts.
#[derive(Clone, Debug)]
pub struct StoredMatch {
    pub result: MatchResult,
    /// One transcript per run, in lineup order.
    pub transcripts: Vec<StoredTranscript>,
    pub generation: i64,
}

/// A reference to a transcript, which [`Store::read_transcript`] loads.
#[derive(Clone, Debug)]
pub struct StoredTranscript {
    pub(super) link: TranscriptLink,
    pub(super) preloaded: Option<Box<EncodedTranscript>>,
}

/// A row of the `versions` table: a bot version with its name and fingerprint.
pub struct StoredVersion {
    pub version: BotVersion,
    pub name: String,
    pub fingerprint: String,
}

/// Specifies the order in which courses are read, and whether transcripts are preloaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReadMode {
    BySeed,
    /// Orders by seed and preloads transcripts, which is faster for a caller that needs every
    /// transcript.
    WithTranscripts,
    /// Returns the duplicates of a course immediately after its first occurrence.
    GroupedByIdentity,
}

impl PlayedCourse {
    pub fn iter_results(&self) -> impl Iterator<Item = &MatchResult> + Clone {
        self.matches.iter().map(|stored| &stored.result)
    }

    /// Returns `None` if `matches` is empty, which is the case if only other events played the
    /// course.
    pub(super) fn into_non_empty(self) -> Option<Self> {
        (!self.matches.is_empty()).then_some(self)
    }
}

impl Store {
    /// Returns the stored events in chronological order, without superseded events.
    pub fn read_events(&self) -> Result<Vec<Event>, StoreError> {
        self.with_connection(|connection| {
            let mut query =
                connection.prepare("SELECT description, checksum FROM events ORDER BY id")?;
            let mut events: Vec<Event> = Vec::new();
            for text in query.query_and_then([], read_verified_text)? {
                let event: Event = serde_json::from_str(&text?)?;
                if !event.is_valid() {
                    return Err(StoreErrorKind::Corrupt("an event failed validation".into()));
                }
                if let Some(previous) = events.last()
                    && is_superseded(connection, previous, &event)?
                {
                    events.pop();
                }
                events.push(event);
            }
            Ok(events)
        })
    }

    /// Returns the stored events, or an error if the file has none.
    pub fn require_events(&self) -> Result<Vec<Event>, StoreError> {
        let events = self.read_events()?;
        if events.is_empty() {
            Err(StoreErrorKind::Empty.with_path(&self.path))
        } else {
            Ok(events)
        }
    }

    /// Returns the text of each course file of `event`. The result is empty for a tester, whose
    /// files are stored as cases.
    pub fn read_course_files(&self, event: &Event) -> Result<Vec<String>, StoreError> {
        if matches!(event.rules, RulesEntry::Referee(_)) {
            return Ok(Vec::new());
        }
        self.with_connection(|connection| {
            let files = event
                .courses
                .sources
                .iter()
                .filter(|source| source.file.is_some());
            let sql = "SELECT text, checksum FROM sources WHERE id = ?";
            files
                .map(|source| connection.query_row_and_then(sql, [source.id], read_verified_text))
                .collect()
        })
    }

    /// Returns the versions that have `settings_hash`, newest first.
    pub fn read_versions(&self, settings_hash: &str) -> Result<Vec<StoredVersion>, StoreError> {
        self.with_connection(|connection| {
            let mut query = connection.prepare("SELECT id, redone_at, name, fingerprint FROM versions WHERE terms = ? ORDER BY id DESC")?;
            let versions = query.query_map([settings_hash], |row| {
                let (id, redone_at, name, fingerprint) = row.try_into()?;
                Ok(StoredVersion { version: BotVersion { id, redone_at }, name, fingerprint })
            })?;
            Ok(versions.try_collect()?)
        })
    }

    pub fn read_encoded_transcript(
        &self,
        stored: &StoredTranscript,
    ) -> Result<EncodedTranscript, StoreError> {
        self.with_connection(|connection| match &stored.preloaded {
            Some(encoded) => Ok(EncodedTranscript::clone(encoded)),
            None => load_verified_transcript(connection, stored.link),
        })
    }

    pub fn read_transcript(&self, stored: &StoredTranscript) -> Result<Transcript, StoreError> {
        self.decode_transcript(&self.read_encoded_transcript(stored)?)
    }

    pub fn decode_transcript(&self, encoded: &EncodedTranscript) -> Result<Transcript, StoreError> {
        self.with_connection(|_| encoded.to_transcript())
    }

    /// Returns the course with `seed`, or `None` if `event` has no stored match on that course.
    pub fn read_course(
        &self,
        event: &Event,
        seed: u64,
    ) -> Result<Option<PlayedCourse>, StoreError> {
        let Some(id) = event.courses.find_by_seed(seed) else {
            return Ok(None);
        };
        let course = self.with_connection(|connection| {
            CourseReader::new(connection, event, ReadMode::BySeed).read_course(id)
        })?;
        Ok(course.and_then(PlayedCourse::into_non_empty))
    }

    /// Returns the matches on course `id` that compare the two `versions`. In an indirect duel or a
    /// game with more than two seats, the result has every match that includes either version.
    ///
    /// A checksum covers an entire course and is not verified here, so the course must have been
    /// read in full before.
    pub fn read_pair_matches(
        &self,
        event: &Event,
        id: CourseId,
        versions: [BotVersion; 2],
    ) -> Result<Option<PlayedCourse>, StoreError> {
        let [first_id, second_id] = versions.map(|version| version.id);
        let condition = if event.get_lineup_size() <= 2 && !event.is_indirect_duel() {
            format!(
                "lineup IN ('{first_id}', '{second_id}', '{first_id} {second_id}', '{second_id} {first_id}')"
            )
        } else {
            format!(
                "instr(' ' || lineup || ' ', ' {first_id} ') OR instr(' ' || lineup || ' ', ' {second_id} ')"
            )
        };
        self.read_filtered_course(event, id, condition)
    }

    /// Returns the matches of `lineups` on course `id`, from any seat. As with
    /// [`Self::read_pair_matches`], the course must have been read in full before.
    pub fn read_lineup_matches(
        &self,
        event: &Event,
        id: CourseId,
        lineups: impl Iterator<Item = Lineup>,
    ) -> Result<Option<PlayedCourse>, StoreError> {
        let mut quoted_lineups =
            lineups.map(|lineup| format!("'{}'", rows::format_lineup(event, lineup)));
        self.read_filtered_course(
            event,
            id,
            format!("lineup IN ({})", quoted_lineups.join(", ")),
        )
    }

    fn read_filtered_course(
        &self,
        event: &Event,
        id: CourseId,
        condition: String,
    ) -> Result<Option<PlayedCourse>, StoreError> {
        let mut reader = CourseReader::new(&self.connection, event, ReadMode::BySeed);
        reader.condition = Some(condition);
        let course = self.with_connection(|_| reader.read_course(id))?;
        Ok(course.and_then(PlayedCourse::into_non_empty))
    }

    /// Makes later reads hold the file lock for shorter periods, at some cost in throughput.
    pub fn use_short_pages(&mut self) {
        self.matches_per_page = MATCHES_PER_SHORT_PAGE;
    }

    /// Calls `visit` for each course on which `event` has a stored match. The file lock is not held
    /// during the call.
    pub fn for_each_course<E: From<StoreError>>(
        &self,
        event: &Event,
        read_mode: ReadMode,
        mut visit: impl FnMut(PlayedCourse) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut reader = CourseReader::new(&self.connection, event, read_mode);
        self.with_connection(|_| reader.create_course_list())?;
        while let Some(page) =
            self.with_connection(|_| reader.read_next_page(self.matches_per_page))?
        {
            page.into_iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }
}

/// Returns whether the event `next` replaces `previous`. A sequential test stores its duel again
/// once the course count is known. A tuning whose budget is raised remains a separate event only if
/// its search had finished.
fn is_superseded(
    connection: &Connection,
    previous: &Event,
    next: &Event,
) -> Result<bool, StoreErrorKind> {
    Ok(match previous.tuning.as_ref().zip(next.tuning.as_ref()) {
        Some((tuning, next_tuning)) => {
            tuning.budget == next_tuning.budget
                || tuning
                    .get_final_values(&read_rounds(connection, previous)?)
                    .is_none()
        }
        None => previous.kind == EventKind::Duel,
    })
}

pub(super) fn load_verified_transcript(
    connection: &Connection,
    link: TranscriptLink,
) -> Result<EncodedTranscript, StoreErrorKind> {
    let encoded = EncodedTranscript::load_by_id(connection, link.id)?;
    if encoded.compute_checksum() != link.checksum {
        return Err(StoreErrorKind::Corrupt(
            "a run's moves are not as they were stored".into(),
        ));
    }
    Ok(encoded)
}

/// Returns the text from a `(text, checksum)` row, or an error if the checksum does not match.
pub(super) fn read_verified_text(row: &Row<'_>) -> Result<String, StoreErrorKind> {
    let (text, stored_checksum): (String, i64) = row.try_into()?;
    if checksum::hash_bytes(text.as_bytes()) != stored_checksum {
        return Err(StoreErrorKind::Corrupt(
            "an event or a course file is not as it was stored".into(),
        ));
    }
    Ok(text)
}
