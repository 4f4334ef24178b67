//! Reads courses in pages, and assembles the run rows of each course into matches.

use std::collections::HashMap;

use rusqlite::Connection;

use super::read::{
    PlayedCourse, ReadMode, StoredMatch, StoredTranscript, load_verified_transcript,
};
use super::rows::{
    self, COURSE_COLUMN_COUNT, CourseKey, MatchHeader, RUN_COLUMN_COUNT, TranscriptLink,
};
use super::tags::{self, RefereeTags};
use super::{EncodedTranscript, StoreErrorKind, checksum};
use crate::event::Event;
use crate::model::{CourseId, CourseMetadata, Lineup, MatchKey, MatchResult, Seat};

/// Maximum size of the preloaded data in one page. Further transcripts are loaded on demand.
const MAX_PAGE_BYTES: usize = 2 << 20;

/// A paging reader for the stored courses of one event.
pub struct CourseReader<'a> {
    connection: &'a Connection,
    event: &'a Event,
    read_mode: ReadMode,
    /// Maps a version id to its index in `Event::participants`.
    bot_index_by_version_id: HashMap<i64, usize>,
    /// An SQL condition that filters the runs; `None` selects all runs.
    pub condition: Option<String>,
    read_course_count: i64,
    page_bytes: usize,
}

impl<'a> CourseReader<'a> {
    pub fn new(connection: &'a Connection, event: &'a Event, read_mode: ReadMode) -> Self {
        let bot_indices = event
            .participants
            .iter()
            .zip(0..)
            .filter_map(|(participant, bot_index)| Some((participant.version?.id, bot_index)));
        Self {
            connection,
            event,
            read_mode,
            bot_index_by_version_id: bot_indices.collect(),
            condition: None,
            read_course_count: 0,
            page_bytes: 0,
        }
    }

    /// Writes the keys of the courses to read to a temporary table. SQLite sorts on disk, so memory
    /// usage is independent of the course count.
    pub fn create_course_list(&self) -> Result<(), StoreErrorKind> {
        self.connection.execute_batch(
            "DROP TABLE IF EXISTS temp.listed; CREATE TEMP TABLE listed (seed, source)",
        )?;
        let order_prefix = match self.read_mode {
            ReadMode::GroupedByIdentity => "min(seed) OVER (PARTITION BY identity), identity,",
            ReadMode::BySeed | ReadMode::WithTranscripts => "",
        };
        // The unary `+` forces a table scan, like the scan that verified the totals. A B-tree
        // search can silently miss rows in a corrupt file.
        let sql = format!(
            "INSERT INTO listed SELECT seed, source FROM courses WHERE +seed BETWEEN ? AND ? ORDER BY {order_prefix} seed"
        );
        let courses = &self.event.courses;
        self.connection.execute(
            &sql,
            [courses.seed, courses.get_last_seed()].map(u64::cast_signed),
        )?;
        Ok(())
    }

    /// Returns the next page of about `max_match_count` matches, or `None` after the last page.
    pub fn read_next_page(
        &mut self,
        max_match_count: usize,
    ) -> Result<Option<Vec<PlayedCourse>>, StoreErrorKind> {
        // Acquires the file lock once for the entire page. Unlike `BEGIN`, a savepoint can nest in
        // a writer's transaction.
        self.connection.execute_batch("SAVEPOINT page")?;
        let previous_count = self.read_course_count;
        let page = self.read_page(max_match_count);
        let release_result = self.connection.execute_batch("RELEASE page");
        let page = page?;
        release_result?;
        Ok((self.read_course_count > previous_count).then_some(page))
    }

    fn read_page(&mut self, max_match_count: usize) -> Result<Vec<PlayedCourse>, StoreErrorKind> {
        let mut query = self
            .connection
            .prepare_cached("SELECT seed, source FROM listed WHERE rowid > ? ORDER BY rowid")?;
        let mut page = Vec::new();
        let mut match_count = 0;
        self.page_bytes = 0;
        for key in query.query_map([self.read_course_count], |row| <(i64, i64)>::try_from(row))? {
            let (seed, source) = key?;
            self.read_course_count += 1;
            let courses = &self.event.courses;
            if let Some(id) = courses.find_by_seed(seed.cast_unsigned())
                && courses.get_source_id(id) == source
            {
                let create_missing_error =
                    || StoreErrorKind::Corrupt(format!("seed {} cannot be found", id.seed));
                let played_course = self.read_course(id)?.ok_or_else(create_missing_error)?;
                match_count += played_course.matches.len();
                page.extend(played_course.into_non_empty());
            }
            match_count += 1;
            if match_count >= max_match_count || self.page_bytes >= MAX_PAGE_BYTES {
                break;
            }
        }
        Ok(page)
    }

    pub fn read_course(&mut self, id: CourseId) -> Result<Option<PlayedCourse>, StoreErrorKind> {
        let key: CourseKey = [id.seed.cast_signed(), self.event.courses.get_source_id(id)];
        let mut query = self
            .connection
            .prepare_cached("SELECT * FROM courses WHERE seed = ? AND source = ?")?;
        // This open query holds the read lock, so no writer can add a run that the course's
        // checksum does not cover.
        let mut course_rows = query.query(key)?;
        let Some(row) = course_rows.next()? else {
            return Ok(None);
        };
        let values = rows::read_columns::<COURSE_COLUMN_COUNT>(row)?;
        let mut tags = RefereeTags::default();
        let (matches, total_checksum) = self.read_matches(id, key, &mut tags)?;
        let total_checksum = checksum::add_checksums(total_checksum, checksum::hash_row(&values));
        if self.condition.is_none() && total_checksum != row.get::<_, i64>(COURSE_COLUMN_COUNT)? {
            return Err(StoreErrorKind::Corrupt(format!(
                "the runs on seed {} are not as they were stored",
                id.seed
            )));
        }
        let metadata = CourseMetadata {
            tags: tags.into_most_frequent(),
            ..rows::read_course(&values)?
        };
        Ok(Some(PlayedCourse {
            id,
            metadata,
            matches,
        }))
    }

    fn format_run_query(&self) -> String {
        let condition = self.condition.as_deref().unwrap_or("true");
        format!(
            "SELECT * FROM runs WHERE seed = ? AND source = ? AND ({condition}) ORDER BY lineup, repeat, seat"
        )
    }

    /// Returns the event's matches on the course, and the checksum of all selected runs, including
    /// those of other events.
    fn read_matches(
        &mut self,
        id: CourseId,
        key: CourseKey,
        referee_tags: &mut RefereeTags,
    ) -> Result<(Vec<StoredMatch>, i64), StoreErrorKind> {
        let mut query = self.connection.prepare_cached(&self.format_run_query())?;
        let mut run_rows = query.query(key)?;
        let mut matches: Vec<StoredMatch> = Vec::new();
        let mut total_checksum = 0;
        while let Some(row) = run_rows.next()? {
            let values = rows::read_columns::<RUN_COLUMN_COUNT>(row)?;
            total_checksum = checksum::add_checksums(total_checksum, checksum::hash_row(&values));
            let incomplete_match = matches
                .pop_if(|last| last.result.runs.len() < last.result.key.lineup.get_bot_count());
            let (header, seat) = rows::read_header(&values)?;
            let Some(mut stored) = incomplete_match.or_else(|| self.create_match(id, header, seat))
            else {
                continue;
            };
            let (mut run, link) = rows::read_run(&values)?;
            if let Some(encoded) = rows::read_encoded_tags(&values)? {
                run.tags = tags::decode_tags(encoded, referee_tags)?;
                self.page_bytes += encoded.len();
            }
            stored.result.runs.push(run);
            stored.transcripts.push(StoredTranscript {
                link,
                preloaded: self.preload_transcript(link)?,
            });
            matches.push(stored);
        }
        Ok((matches, total_checksum))
    }

    /// Creates a match without runs from `header`. Returns `None` if the match is not part of this
    /// event, for example because one of its bots is no longer a participant.
    fn create_match(
        &self,
        course: CourseId,
        header: MatchHeader<'_>,
        seat: Seat,
    ) -> Option<StoredMatch> {
        let lineup_size = self.event.get_lineup_size();
        let bot_indices = header
            .lineup
            .split(' ')
            .map(|id| self.bot_index_by_version_id.get(&id.parse().ok()?).copied());
        let lineup = Lineup::new(
            seat,
            bot_indices
                .clone()
                .take(lineup_size)
                .map_while(|bot_index| bot_index),
        );
        if lineup.get_bot_count() != lineup_size || bot_indices.count() != lineup_size {
            return None;
        }
        let result = MatchResult {
            key: MatchKey {
                course,
                lineup,
                repeat: header.repeat,
            },
            identity: header.identity,
            runs: Vec::with_capacity(lineup_size),
            attempt_count: header.attempt_count,
        };
        Some(StoredMatch {
            result,
            transcripts: Vec::with_capacity(lineup_size),
            generation: header.generation,
        })
    }

    fn preload_transcript(
        &mut self,
        link: TranscriptLink,
    ) -> Result<Option<Box<EncodedTranscript>>, StoreErrorKind> {
        if self.read_mode != ReadMode::WithTranscripts || self.page_bytes >= MAX_PAGE_BYTES {
            return Ok(None);
        }
        let encoded = load_verified_transcript(self.connection, link)?;
        self.page_bytes += encoded.bytes.len();
        Ok(Some(Box::new(encoded)))
    }
}
