//! Stores results in a SQLite file. Matches are append-only, and reading never modifies a file.
//!
//! The entry type is [`Store`]. It writes [`EncodedMatch`]es, and reads them back as
//! [`PlayedCourse`]s that are verified against their checksums.
//!
//! The database uses a rollback journal, which, unlike a write-ahead log, works on a network file
//! system and leaves no extra files. With this journal a reader blocks the writer, so reads are
//! split into short pages.

mod best;
mod cases;
mod checksum;
mod course_reader;
mod error;
mod migrate;
mod read;
mod rounds;
mod rows;
mod tags;
#[cfg(test)]
mod tests;
mod transcript;
mod write;
mod writer;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

pub use self::best::BestScores;
pub use self::error::StoreError;
use self::error::StoreErrorKind;
use self::migrate::CURRENT_FORMAT;
pub use self::read::{PlayedCourse, ReadMode, StoredMatch};
pub use self::transcript::EncodedTranscript;
pub use self::write::EncodedMatch;
pub use self::writer::PermissionCheckResult;
use self::writer::ResultsFileWriter;
use crate::files::signature::APPLICATION_ID;
use crate::process::private_file;

/// An open results file.
pub struct Store {
    path: PathBuf,
    connection: Connection,
    /// Must be dropped after `connection`, because closing any descriptor of a file releases
    /// SQLite's locks on that file.
    write_lock: Option<ResultsFileWriter>,
    /// Contains the temporary copy of a file that could not be read without modifying it.
    _copy_directory: Option<TempDir>,
    /// Approximate number of matches that are read per acquisition of the file lock.
    matches_per_page: usize,
}

/// Specifies whether a results file is opened for reading, creation or appending.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AccessMode {
    Read,
    /// Creates the file, and fails if it already exists.
    Create,
    /// Appends to the file, and creates it if it does not exist.
    Extend,
}

impl Store {
    pub fn open(path: &Path, access_mode: AccessMode) -> Result<Self, StoreError> {
        Self::open_database(path, access_mode).map_err(|kind| kind.with_path(path))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `None` unless the file was world-readable when an event was stored in it.
    pub fn get_exposure(&self) -> Option<PermissionCheckResult> {
        self.write_lock.as_ref()?.get_exposure()
    }

    /// Returns the path of `target` relative to the directory of the results file. The path stays
    /// valid if both are moved together.
    pub fn to_relative_path(&self, target: &Path) -> Option<PathBuf> {
        let path = pathdiff::diff_paths(
            target.canonicalize().ok()?,
            self.path.canonicalize().ok()?.parent()?,
        )?;
        // Events are stored as JSON, so the path must be valid UTF-8.
        path.to_str().is_some().then_some(path)
    }

    /// Resolves a `path` that [`Self::to_relative_path`] returned. Returns `None` if the target no
    /// longer exists.
    pub fn resolve_relative_path(&self, path: &Path) -> Option<PathBuf> {
        self.path
            .canonicalize()
            .ok()?
            .parent()?
            .join(path)
            .canonicalize()
            .ok()
    }

    fn open_database(path: &Path, access_mode: AccessMode) -> Result<Self, StoreErrorKind> {
        let write_lock = if access_mode == AccessMode::Read {
            None
        } else {
            Some(ResultsFileWriter::open(path, access_mode)?)
        };
        if !fs::metadata(path)?.is_file() {
            return Err(StoreErrorKind::NotResultsFile);
        }
        let (connection, copy_directory) = match &write_lock {
            Some(write_lock) => {
                let (connection, has_upgrade) = open_for_writing(path)?;
                write_lock.has_unused_upgrade.set(has_upgrade);
                write_lock.record_commit();
                (connection, None)
            }
            None => open_for_reading(path)?,
        };
        let totals_query = "SELECT (SELECT * FROM totals) IS (SELECT * FROM recount)";
        if !connection.query_row(totals_query, [], |row| row.get::<_, bool>(0))? {
            return Err(StoreErrorKind::Corrupt(
                "a course, an event or a bot is missing".into(),
            ));
        }
        Ok(Self {
            path: path.to_owned(),
            connection,
            write_lock,
            _copy_directory: copy_directory,
            matches_per_page: read::MATCHES_PER_PAGE,
        })
    }

    fn with_connection<T>(
        &self,
        operation: impl FnOnce(&Connection) -> Result<T, StoreErrorKind>,
    ) -> Result<T, StoreError> {
        operation(&self.connection).map_err(|error| {
            // SQLite reports a displaced file as read-only or as corrupt.
            let displacement = self.write_lock.as_ref().and_then(|write_lock| {
                let is_idle = self.connection.is_autocommit();
                let checked = write_lock.check_writable();
                checked
                    .and_then(|()| {
                        if is_idle {
                            write_lock.check_path()
                        } else {
                            Ok(())
                        }
                    })
                    .err()
            });
            displacement.unwrap_or(error).with_path(&self.path)
        })
    }
}

/// Also returns whether a format upgrade is pending in an open transaction.
fn open_for_writing(path: &Path) -> Result<(Connection, bool), StoreErrorKind> {
    let connection = open_connection(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let format = read_format_version(&connection, path)?;
    match format {
        // Refuses to append to a structurally corrupt file.
        CURRENT_FORMAT => run_integrity_check(&connection, "PRAGMA quick_check(1)")?,
        0 => migrate::migrate_and_commit(&connection, format)?,
        _ => {
            // No page reaches the file before the commit, so a rollback leaves every byte as it was.
            connection.pragma_update(None, "cache_spill", false)?;
            migrate::begin_migration(&connection, format)?;
        }
    }
    Ok((connection, (1..CURRENT_FORMAT).contains(&format)))
}

fn get_journal_path(database_path: &Path) -> PathBuf {
    let mut path = database_path.as_os_str().to_owned();
    path.push("-journal");
    path.into()
}

/// Opens `path` without modifying it. A file that has an older format, or a hot journal from a
/// killed writer, is read from a temporary copy.
fn open_for_reading(path: &Path) -> Result<(Connection, Option<TempDir>), StoreErrorKind> {
    let original = open_connection(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // This read transaction prevents writers from modifying the file.
    original.execute_batch("BEGIN")?;
    match read_format_version(&original, path) {
        Ok(0) => return Err(StoreErrorKind::Empty),
        Ok(CURRENT_FORMAT) => {
            original.execute_batch("COMMIT")?;
            return Ok((original, None));
        }
        Ok(_) | Err(StoreErrorKind::HotJournal) => {}
        Err(kind) => return Err(kind),
    }
    let directory = tempfile::tempdir().map_err(StoreErrorKind::CopyFailed)?;
    let copy_path = directory.path().join("copy");
    let original_path = path.canonicalize()?;
    // Copies the journal first, so that it can roll back any part of its transaction that the later
    // copy of the database contains.
    let journal_paths = [&original_path, &copy_path].map(|path| get_journal_path(path));
    for [from, to] in [journal_paths, [original_path, copy_path.clone()]] {
        let copy_result = File::open(from).and_then(|mut from| {
            let mut to = private_file::get_open_options().create_new(true).open(to)?;
            std::io::copy(&mut from, &mut to)
        });
        match copy_result {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(StoreErrorKind::CopyFailed(error));
            }
            _ => {}
        }
    }
    drop(original);
    let connection = open_connection(&copy_path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    match read_format_version(&connection, &copy_path)? {
        CURRENT_FORMAT => run_integrity_check(&connection, "PRAGMA quick_check(1)")?,
        format => migrate::migrate_and_commit(&connection, format)?,
    }
    Ok((connection, Some(directory)))
}

fn open_connection(path: &Path, flags: OpenFlags) -> Result<Connection, StoreErrorKind> {
    // An absolute path prevents SQLite from interpreting the name as a URI or as `:memory:`.
    let connection = Connection::open_with_flags(
        std::path::absolute(path)?,
        flags | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(Duration::from_secs(30))?;
    Ok(connection)
}

/// Returns the file's format version, or 0 if the file is empty.
fn read_format_version(connection: &Connection, path: &Path) -> Result<u32, StoreErrorKind> {
    let header_query = "SELECT * FROM pragma_application_id, pragma_user_version";
    let (application_id, format): (i32, u32) =
        connection.query_row(header_query, [], |row| row.try_into())?;
    // Checks the file size directly, because SQLite treats a one-byte file as an empty database.
    if fs::metadata(path)?.len() == 0 {
        Ok(0)
    } else if application_id != APPLICATION_ID || format == 0 {
        Err(StoreErrorKind::NotResultsFile)
    } else if format > CURRENT_FORMAT {
        Err(StoreErrorKind::NewerFormat(format))
    } else if !migrate::is_released(format) {
        Err(StoreErrorKind::UnreleasedFormat(format))
    } else {
        Ok(format)
    }
}

/// Runs the SQLite consistency check `pragma`, and returns the first reported problem as an error.
fn run_integrity_check(connection: &Connection, pragma: &str) -> Result<(), StoreErrorKind> {
    match connection.query_row(pragma, [], |row| row.get::<_, String>(0))? {
        message if message == "ok" => Ok(()),
        message => Err(StoreErrorKind::Corrupt(
            message.lines().last().unwrap_or_default().to_owned(),
        )),
    }
}
