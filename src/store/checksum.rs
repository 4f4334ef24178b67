//! Checksums that detect corruption which SQLite would read as valid but different values.

use rusqlite::types::ValueRef;

/// Checksums are summed modulo `MASK + 1`, so that adding two cannot overflow a SQLite integer.
pub const MASK: i64 = (1 << 62) - 1;

/// Returns the masked XXH3 hash of `bytes`. The XXH3 specification is frozen, so library upgrades
/// do not change the value.
pub fn hash_bytes(bytes: &[u8]) -> i64 {
    xxhash_rust::xxh3::xxh3_64(bytes).cast_signed() & MASK
}

pub fn hash_row(values: &[ValueRef<'_>]) -> i64 {
    let mut bytes = Vec::with_capacity(256);
    for value in values {
        match *value {
            ValueRef::Null => bytes.push(0),
            ValueRef::Integer(number) => bytes.extend_from_slice(&number.to_le_bytes()),
            // SQLite stores -0 as 0.
            ValueRef::Real(number) => bytes.extend_from_slice(&(number + 0.0).to_le_bytes()),
            ValueRef::Text(text) | ValueRef::Blob(text) => bytes.extend_from_slice(text),
        }
        bytes.push(0xff);
    }
    hash_bytes(&bytes)
}

pub fn add_checksums(first: i64, second: i64) -> i64 {
    first.wrapping_add(second) & MASK
}
