//! Converts courses and runs to and from rows of SQL values. Writing, reading and checksums share
//! this representation.

use std::time::Duration;

use itertools::Itertools;
use rusqlite::types::{FromSql, FromSqlResult, ValueRef};
use rusqlite::{Connection, Row, params_from_iter};

use super::{StoreErrorKind, checksum, tags};
use crate::event::Event;
use crate::model::{CourseMetadata, Lineup, ResourceUsage, Run, RunVerdict, Seat, Tags, Verdict};

/// A course's seed, and the id of its source.
pub type CourseKey = [i64; 2];

pub const COURSE_COLUMN_COUNT: usize = 6;
pub const RUN_COLUMN_COUNT: usize = 21;

/// The columns that are equal in all run rows of a match.
#[derive(Clone, Copy)]
pub struct MatchHeader<'a> {
    pub course: CourseKey,
    pub lineup: &'a str,
    pub repeat: u32,
    pub identity: u64,
    pub attempt_count: u8,
    pub generation: i64,
}

/// The row id of a transcript, and its expected checksum.
#[derive(Clone, Copy, Debug)]
pub struct TranscriptLink {
    pub id: i64,
    pub checksum: i64,
}

/// The per-seat data of one row in the `runs` table.
pub struct RunRow<'a> {
    pub seat: Seat,
    pub run: &'a Run,
    pub transcript: TranscriptLink,
}

/// Formats `lineup` for the `lineup` column: its version ids in seat order, separated by spaces.
pub fn format_lineup(event: &Event, lineup: Lineup) -> String {
    let versions = event.iter_lineup_versions(lineup);
    versions.map(|version| version.id).join(" ")
}

/// Inserts the `runs` of a match that is not stored yet. Inserts `course` if it is new, and
/// otherwise updates its checksum.
pub fn insert_match(
    connection: &Connection,
    course: &CourseMetadata,
    header: MatchHeader<'_>,
    runs: &[RunRow<'_>],
) -> Result<(), StoreErrorKind> {
    let mut insert_run = connection.prepare_cached(
        "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    let mut runs_checksum = 0;
    let no_tags = Tags::new();
    for (index, row) in runs.iter().enumerate() {
        let referee_tags = if index == 0 { &course.tags } else { &no_tags };
        let tags = tags::encode_tags(referee_tags, row.run.tags.as_deref())?;
        let values = encode_run_row(header, row, tags.as_deref());
        insert_run.execute(params_from_iter(values))?;
        runs_checksum = checksum::add_checksums(runs_checksum, checksum::hash_row(&values));
    }
    let values = encode_course_row(header.course, course);
    let checksum_params = [
        checksum::add_checksums(runs_checksum, checksum::hash_row(&values)),
        runs_checksum,
        checksum::MASK,
    ]
    .map(ValueRef::Integer);
    let mut insert_course = connection.prepare_cached(
        "INSERT INTO courses VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET checksum = (checksum + ?) & ?",
    )?;
    insert_course.execute(params_from_iter(values.into_iter().chain(checksum_params)))?;
    Ok(())
}

fn encode_course_row(
    [seed, source]: CourseKey,
    course: &CourseMetadata,
) -> [ValueRef<'_>; COURSE_COLUMN_COUNT] {
    [
        encode_integer(seed),
        encode_integer(source),
        encode_integer(course.identity.cast_signed()),
        course.style.as_str().into(),
        course.size.as_str().into(),
        course.move_limit.map_or(ValueRef::Null, encode_integer),
    ]
}

fn encode_run_row<'a>(
    header: MatchHeader<'a>,
    row: &RunRow<'a>,
    tags: Option<&'a [u8]>,
) -> [ValueRef<'a>; RUN_COLUMN_COUNT] {
    let Run {
        tags: _,
        run_verdict,
        move_count,
        par,
        score,
        usage,
    } = row.run;
    [
        encode_integer(header.course[0]),
        encode_integer(header.course[1]),
        header.lineup.into(),
        encode_integer(header.repeat),
        encode_integer(row.seat),
        encode_integer(header.identity.cast_signed()),
        encode_integer(header.attempt_count),
        encode_integer(header.generation),
        run_verdict.verdict.as_str().into(),
        run_verdict.detail.as_str().into(),
        encode_integer(*move_count),
        par.map_or(ValueRef::Null, encode_integer),
        score.map_or(ValueRef::Null, ValueRef::Real),
        encode_microseconds(usage.cpu_time),
        encode_microseconds(usage.wall_time),
        encode_integer(usage.peak_kib.cast_signed()),
        encode_microseconds(usage.charged_time),
        usage
            .max_move_time
            .map_or(ValueRef::Null, encode_microseconds),
        encode_integer(row.transcript.id),
        encode_integer(row.transcript.checksum),
        tags.map_or(ValueRef::Null, ValueRef::Blob),
    ]
}

fn encode_integer(number: impl Into<i64>) -> ValueRef<'static> {
    ValueRef::Integer(number.into())
}

fn encode_microseconds(time: Duration) -> ValueRef<'static> {
    encode_integer(time.as_micros() as i64)
}

/// Returns the first `N` columns of `row`.
pub fn read_columns<'a, const N: usize>(row: &'a Row<'_>) -> rusqlite::Result<[ValueRef<'a>; N]> {
    let mut values = [ValueRef::Null; N];
    for (column_index, value) in values.iter_mut().enumerate() {
        *value = row.get_ref(column_index)?;
    }
    Ok(values)
}

/// Decodes a course row. `tags` is empty, because the referee's tags are stored per match and may
/// differ between matches.
pub fn read_course(values: &[ValueRef<'_>; COURSE_COLUMN_COUNT]) -> FromSqlResult<CourseMetadata> {
    let [_, _, identity, style, size, move_limit] = *values;
    Ok(CourseMetadata {
        tags: Tags::new(),
        identity: identity.as_i64()?.cast_unsigned(),
        style: decode_value(style)?,
        size: decode_value(size)?,
        move_limit: decode_value(move_limit)?,
    })
}

pub fn read_header<'a>(
    values: &'a [ValueRef<'_>; RUN_COLUMN_COUNT],
) -> FromSqlResult<(MatchHeader<'a>, Seat)> {
    let [
        seed,
        source,
        lineup,
        repeat,
        seat,
        identity,
        attempt_count,
        generation,
        ..,
    ] = values;
    let header = MatchHeader {
        course: [seed.as_i64()?, source.as_i64()?],
        lineup: lineup.as_str()?,
        repeat: decode_value(*repeat)?,
        identity: identity.as_i64()?.cast_unsigned(),
        attempt_count: decode_value(*attempt_count)?,
        generation: generation.as_i64()?,
    };
    Ok((header, decode_value(*seat)?))
}

pub fn read_encoded_tags<'a>(
    values: &'a [ValueRef<'_>; RUN_COLUMN_COUNT],
) -> FromSqlResult<Option<&'a [u8]>> {
    values[RUN_COLUMN_COUNT - 1].as_blob_or_null()
}

/// Decodes a run row, except for its tags.
pub fn read_run(values: &[ValueRef<'_>; RUN_COLUMN_COUNT]) -> FromSqlResult<(Run, TranscriptLink)> {
    let [
        ..,
        verdict,
        detail,
        move_count,
        par,
        score,
        cpu_time,
        wall_time,
        peak_kib,
        charged_time,
        max_move_time,
        transcript,
        checksum,
        _,
    ] = *values;
    let usage = ResourceUsage {
        cpu_time: decode_duration(decode_value(cpu_time)?),
        wall_time: decode_duration(decode_value(wall_time)?),
        peak_kib: peak_kib.as_i64()?.unsigned_abs(),
        charged_time: decode_duration(decode_value(charged_time)?),
        max_move_time: decode_value::<Option<i64>>(max_move_time)?.map(decode_duration),
    };
    let run = Run {
        tags: None,
        run_verdict: RunVerdict::new(read_verdict(verdict.as_str()?), detail.as_str()?),
        move_count: decode_value(move_count)?,
        par: decode_value(par)?,
        score: decode_value(score)?,
        usage,
    };
    Ok((
        run,
        TranscriptLink {
            id: decode_value(transcript)?,
            checksum: decode_value(checksum)?,
        },
    ))
}

/// Parses `name` without allocating for `scored`. A refereed course can have 100,000 runs, nearly
/// all with that verdict.
fn read_verdict(name: &str) -> Verdict {
    if name == Verdict::SCORED.as_str() {
        Verdict::SCORED
    } else {
        name.to_owned().into()
    }
}

pub fn decode_duration(microseconds: i64) -> Duration {
    Duration::from_micros(microseconds.unsigned_abs())
}

fn decode_value<T: FromSql>(value: ValueRef<'_>) -> FromSqlResult<T> {
    T::column_result(value)
}
