//! Stores a tester's cases. Each case is stored once, and a transcript references its run's case by
//! identity.

use rusqlite::{Connection, OptionalExtension, params};

use super::transcript::{compress_bytes, decompress_bytes};
use super::{EncodedTranscript, Store, StoreError, StoreErrorKind, checksum};

impl Store {
    /// Returns the case file that `transcript` references, or `None` if it references no case.
    pub fn read_case(&self, transcript: &EncodedTranscript) -> Result<Option<Vec<u8>>, StoreError> {
        let Some(identity) = transcript.case_identity else {
            return Ok(None);
        };
        self.with_connection(|connection| {
            let compressed = load_case(connection, identity)?;
            decompress_bytes(&compressed)
                .ok_or_else(create_corruption_error)
                .map(Some)
        })
    }

    /// Copies the case that `transcript` references from the store `source`, unless this store
    /// already has the case.
    pub fn copy_case(
        &self,
        source: &Self,
        transcript: &EncodedTranscript,
    ) -> Result<(), StoreError> {
        let Some(identity) = transcript.case_identity else {
            return Ok(());
        };
        if self.with_connection(|connection| is_stored(connection, identity))? {
            return Ok(());
        }
        let compressed = source.with_connection(|connection| load_case(connection, identity))?;
        self.run_in_transaction(|connection| insert_case(connection, identity, &compressed))
    }
}

pub fn insert_case_if_missing(
    connection: &Connection,
    identity: i64,
    case: &[u8],
) -> Result<(), StoreErrorKind> {
    if is_stored(connection, identity)? {
        return Ok(());
    }
    insert_case(connection, identity, &compress_bytes(case))
}

fn is_stored(connection: &Connection, identity: i64) -> Result<bool, StoreErrorKind> {
    let mut query = connection.prepare_cached("SELECT 1 FROM cases WHERE identity = ?")?;
    Ok(query.exists([identity])?)
}

fn insert_case(
    connection: &Connection,
    identity: i64,
    compressed: &[u8],
) -> Result<(), StoreErrorKind> {
    let mut statement = connection.prepare_cached("INSERT INTO cases VALUES (?, ?, ?)")?;
    statement.execute(params![
        identity,
        compute_checksum(identity, compressed),
        compressed
    ])?;
    Ok(())
}

fn load_case(connection: &Connection, identity: i64) -> Result<Vec<u8>, StoreErrorKind> {
    let sql = "SELECT checksum, packed FROM cases WHERE identity = ?";
    let row: Option<(i64, Vec<u8>)> = connection
        .query_row(sql, [identity], |row| row.try_into())
        .optional()?;
    match row {
        Some((stored_checksum, compressed))
            if stored_checksum == compute_checksum(identity, &compressed) =>
        {
            Ok(compressed)
        }
        _ => Err(create_corruption_error()),
    }
}

fn compute_checksum(identity: i64, compressed: &[u8]) -> i64 {
    checksum::add_checksums(checksum::hash_bytes(compressed), identity)
}

fn create_corruption_error() -> StoreErrorKind {
    StoreErrorKind::Corrupt("a case is missing, or not as it was stored".into())
}
