//! Errors from accessing a results file. Their messages suggest a fix.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use rusqlite::{ErrorCode, ffi};

/// An error from opening, reading or writing the results file at `path`.
#[derive(Debug, thiserror::Error)]
#[error("{}: {kind}", path.display())]
pub struct StoreError {
    path: PathBuf,
    kind: StoreErrorKind,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum StoreErrorKind {
    #[error("the file exists, and results are never overwritten; choose another --out")]
    AlreadyExists,
    #[error("another arena is writing to this file; wait for it, or choose another --out")]
    InUse,
    #[error("another program has kept this file locked; close that, and run the command again")]
    Busy,
    #[error("this is not a results file of arena's; it was left as it is. Name another file")]
    NotResultsFile,
    #[error("a writer was killed while this file was being read; run the command again")]
    HotJournal,
    #[error("it holds no results yet")]
    Empty,
    #[error("it is from a newer release of arena (format {0}); upgrade arena to open it")]
    NewerFormat(u32),
    #[error(
        "it is in format {0}, which only a development build of arena wrote; the file was not changed. Read it with arena 0.2.0, or play into another --out"
    )]
    UnreleasedFormat(u32),
    #[error(
        "its replays are from a newer release of arena (version {0}); upgrade arena to read them"
    )]
    NewerTranscript(u32),
    #[error(
        "it must be copied to be read, and that failed ({0}); set TMPDIR to a place with room for it"
    )]
    CopyFailed(io::Error),
    #[error(
        "the file is damaged ({0}); it was left as it is. Restore a copy, or play into another --out"
    )]
    Corrupt(String),
    #[error(
        "cannot write: the disk is full or failing ({0}). What was stored is intact; free some space and run the command again"
    )]
    DiskFull(String),
    #[error("{0}")]
    Displaced(FileDisplacement),
    #[error("{0}")]
    Other(String),
}

/// What another program did to a results file while it was open for writing.
#[derive(Clone, Debug)]
pub(super) enum FileDisplacement {
    Moved(PathBuf),
    Unlinked {
        /// Another file is now at its path.
        is_replaced: bool,
        /// The path of the recovered copy, or why it could not be written.
        copy: Result<PathBuf, String>,
    },
    /// The inode is the same, and its content is not.
    Overwritten,
}

impl fmt::Display for FileDisplacement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const FIX: &str = "To continue, run the command again with that file as --out, and with --resume for a duel, a timing or a tuning";
        match self {
            Self::Moved(path) => write!(
                formatter,
                "the file was moved during play, so play has stopped. The finished runs are stored in {}. {FIX}",
                path.display()
            ),
            Self::Unlinked { is_replaced, copy } => {
                let cause = match is_replaced {
                    true => "replaced by another file",
                    false => "deleted, or moved to another file system,",
                };
                write!(formatter, "the file was {cause} during play, so play has stopped. ")?;
                match copy {
                    Ok(path) => write!(formatter, "The finished runs were recovered to {}. {FIX}", path.display()),
                    Err(error) => write!(formatter, "Its runs could not be recovered ({error}); restore a copy, or play into another --out"),
                }
            }
            Self::Overwritten => formatter.write_str(
                "another program overwrote the file during play, so play has stopped and the file was left as that program wrote it. Run the command again to play what the file now lacks, or choose another --out",
            ),
        }
    }
}

impl StoreError {
    /// Another process holds a lock on the file.
    pub fn is_locked(&self) -> bool {
        matches!(self.kind, StoreErrorKind::InUse | StoreErrorKind::Busy)
    }

    /// A write failed because the disk is full or failing.
    pub fn is_disk_full(&self) -> bool {
        matches!(self.kind, StoreErrorKind::DiskFull(_))
    }

    /// Returns whether the file is valid but contains no events yet.
    pub fn is_empty_file(&self) -> bool {
        matches!(self.kind, StoreErrorKind::Empty)
    }
}

impl StoreErrorKind {
    pub(super) fn with_path(self, path: &Path) -> StoreError {
        StoreError {
            path: path.to_owned(),
            kind: self,
        }
    }
}

impl From<io::Error> for StoreErrorKind {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Self::DiskFull(error.to_string())
            }
            _ => Self::Other(format!("{error}; check the path")),
        }
    }
}

impl From<rusqlite::Error> for StoreErrorKind {
    fn from(error: rusqlite::Error) -> Self {
        if error
            .sqlite_error()
            .is_some_and(|error| error.extended_code.get() == ffi::SQLITE_READONLY_ROLLBACK)
        {
            return Self::HotJournal;
        }
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Self::NotResultsFile,
            Some(ErrorCode::DatabaseBusy) => Self::Busy,
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                Self::DiskFull(error.to_string())
            }
            // A missing table, or a value of the wrong type.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) | None => {
                Self::Corrupt(error.to_string())
            }
            Some(_) => Self::Other(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for StoreErrorKind {
    fn from(error: serde_json::Error) -> Self {
        Self::Corrupt(error.to_string())
    }
}

impl From<rusqlite::types::FromSqlError> for StoreErrorKind {
    fn from(error: rusqlite::types::FromSqlError) -> Self {
        Self::Corrupt(error.to_string())
    }
}
