//! Writes to a [`Store`]. Writes become durable at the next [`Store::commit`].

use std::sync::Arc;

use itertools::izip;
use rusqlite::{Connection, ffi, params};

use super::rows::{self, MatchHeader, RunRow, TranscriptLink};
use super::{
    EncodedTranscript, ResultsFileWriter, Store, StoreError, StoreErrorKind, cases, checksum,
};
use crate::event::{BotVersion, Event};
use crate::model::{CourseMetadata, MatchResult};

/// A match with its course metadata and encoded transcripts, ready to be stored.
pub struct EncodedMatch {
    pub course: CourseMetadata,
    /// A tester's case, which is stored once per course identity.
    pub case: Option<Arc<[u8]>>,
    pub result: MatchResult,
    /// One transcript per run, in lineup order.
    pub transcripts: Vec<EncodedTranscript>,
    /// The maximum `redone_at` of the lineup's versions at the time when the match was played.
    pub generation: i64,
}

impl Store {
    /// Appends `event`, unless it equals the latest stored event.
    pub fn add_event(&mut self, event: &Event) -> Result<(), StoreError> {
        self.run_in_transaction(|connection| {
            let text = serde_json::to_string(event)?;
            connection.execute(
                "INSERT INTO events (description, checksum) SELECT ?1, ?2
                 WHERE ?1 IS NOT (SELECT description FROM events ORDER BY id DESC LIMIT 1)",
                params![text, checksum::hash_bytes(text.as_bytes())],
            )?;
            Ok(())
        })?;
        if let Some(write_lock) = &mut self.write_lock {
            write_lock.is_unused = false;
            write_lock.has_uncommitted_event.set(true);
        }
        Ok(())
    }

    pub fn add_source(&self, id: i64, text: &str) -> Result<(), StoreError> {
        self.run_in_transaction(|connection| {
            let row = params![id, text, checksum::hash_bytes(text.as_bytes())];
            connection.execute("INSERT OR IGNORE INTO sources VALUES (?, ?, ?)", row)?;
            Ok(())
        })
    }

    pub fn add_version(
        &self,
        name: &str,
        fingerprint: &str,
        settings_hash: &str,
        redone_at: i64,
    ) -> Result<BotVersion, StoreError> {
        self.run_in_transaction(|connection| {
            let sql =
                "INSERT INTO versions (name, fingerprint, terms, redone_at) VALUES (?, ?, ?, ?)";
            let id = connection.prepare_cached(sql)?.insert(params![
                name,
                fingerprint,
                settings_hash,
                redone_at
            ])?;
            Ok(BotVersion { id, redone_at })
        })
    }

    /// Stores `encoded_match`. Returns `false`, without writing, if the match is already stored.
    pub fn add_match(
        &self,
        event: &Event,
        encoded_match: &EncodedMatch,
    ) -> Result<bool, StoreError> {
        let EncodedMatch {
            course,
            case,
            result,
            transcripts,
            generation,
        } = encoded_match;
        let key = result.key;
        let header = MatchHeader {
            course: [
                key.course.seed.cast_signed(),
                event.courses.get_source_id(key.course),
            ],
            lineup: &rows::format_lineup(event, key.lineup),
            repeat: key.repeat,
            identity: result.identity,
            attempt_count: result.attempt_count,
            generation: *generation,
        };
        self.run_in_transaction(|connection| {
            let mut exists_query = connection.prepare_cached(
                "SELECT 1 FROM runs WHERE (seed, source, lineup, repeat, seat) = (?, ?, ?, ?, ?)",
            )?;
            let [seed, source] = header.course;
            if exists_query.exists(params![
                seed,
                source,
                header.lineup,
                key.repeat,
                key.lineup.first_seat()
            ])? {
                return Ok(false);
            }
            let identity = course.identity.cast_signed();
            if let Some(case) = case {
                cases::insert_case_if_missing(connection, identity, case)?;
            }
            let mut insert_transcript = connection.prepare_cached(
                "INSERT INTO transcripts (version, packed, case_identity) VALUES (?, ?, ?)",
            )?;
            let mut runs = Vec::new();
            for (seat, run, encoded) in
                izip!(key.lineup.get_seat_range(), &result.runs, transcripts)
            {
                // A transcript that was copied from another file already references its case.
                let case = encoded.case_identity.or(case.is_some().then_some(identity));
                let id = insert_transcript.insert(params![encoded.version, encoded.bytes, case])?;
                runs.push(RunRow {
                    seat,
                    run,
                    transcript: TranscriptLink {
                        id,
                        checksum: encoded.compute_checksum_with_case(case),
                    },
                });
            }
            rows::insert_match(connection, course, header, &runs)?;
            self.accept_upgrade();
            Ok(true)
        })
    }

    /// Does nothing while the transaction has a format upgrade and no match, so that a command that
    /// fails before its first match leaves the file in its old format.
    pub fn commit(&self) -> Result<(), StoreError> {
        let Some(write_lock) = &self.write_lock else {
            return Ok(());
        };
        self.with_connection(|connection| {
            write_lock.check_writable()?;
            if write_lock.has_unused_upgrade.get() {
                return Ok(());
            }
            if !connection.is_autocommit() {
                write_lock.restrict_access()?;
                let committed = connection.execute_batch("COMMIT");
                write_lock.record_commit();
                let code = committed
                    .as_ref()
                    .err()
                    .and_then(rusqlite::Error::sqlite_error);
                if code
                    .is_some_and(|code| code.extended_code.get() == ffi::SQLITE_IOERR_DELETE_NOENT)
                {
                    write_lock.remove_moved_journal();
                }
                committed?;
            }
            write_lock.check_path()
        })
    }

    /// The last commit of a command that has succeeded. It includes a pending format upgrade.
    pub fn commit_final(&self) -> Result<(), StoreError> {
        self.accept_upgrade();
        self.commit()
    }

    fn accept_upgrade(&self) {
        if let Some(write_lock) = &self.write_lock {
            write_lock.has_unused_upgrade.set(false);
        }
    }

    pub(super) fn run_in_transaction<T>(
        &self,
        operation: impl FnOnce(&Connection) -> Result<T, StoreErrorKind>,
    ) -> Result<T, StoreError> {
        self.with_connection(|connection| {
            self.write_lock
                .iter()
                .try_for_each(ResultsFileWriter::check_writable)?;
            if connection.is_autocommit() {
                self.begin_transaction()?;
            }
            // Rolls back on failure, so that a partially written match is never committed.
            operation(connection).inspect_err(|_| drop(connection.execute_batch("ROLLBACK")))
        })
    }

    fn begin_transaction(&self) -> Result<(), StoreErrorKind> {
        if self
            .write_lock
            .iter()
            .any(|write_lock| !write_lock.is_at_path())
        {
            // SQLite creates no journal file for a database that has left its path. This
            // transaction saves the finished matches, and its commit reports the displacement.
            self.connection
                .pragma_update(None, "journal_mode", "MEMORY")?;
        }
        Ok(self.connection.execute_batch("BEGIN IMMEDIATE")?)
    }
}
