//! Migrates a results file from any released format to the current format, in one transaction.

use std::collections::HashMap;

use itertools::Itertools;
use rusqlite::{Connection, Row, params};
use serde_json::{Value, json};

use super::rows::{self, MatchHeader, RunRow, TranscriptLink};
use super::{APPLICATION_ID, EncodedTranscript, StoreErrorKind, checksum, run_integrity_check};
use crate::game;
use crate::model::{
    CourseMetadata, ResourceUsage, Run, RunVerdict, compute_course_identity, compute_match_identity,
};

type MigrationStep = fn(&Connection) -> Result<(), StoreErrorKind>;

/// Each released format, with the step that converts the previous one to it. The result of a released
/// step is never changed.
const MIGRATION_STEPS: [(u32, MigrationStep); 2] =
    [(1, migrate_to_format_1), (3, migrate_to_format_3)];
pub const CURRENT_FORMAT: u32 = MIGRATION_STEPS[MIGRATION_STEPS.len() - 1].0;

pub fn is_released(format: u32) -> bool {
    MIGRATION_STEPS
        .iter()
        .any(|&(released, _)| released == format)
}

pub fn migrate_and_commit(connection: &Connection, from_format: u32) -> Result<(), StoreErrorKind> {
    begin_migration(connection, from_format)?;
    Ok(connection.execute_batch("COMMIT")?)
}

/// Leaves its transaction open. Closing the connection rolls it back.
pub fn begin_migration(connection: &Connection, from_format: u32) -> Result<(), StoreErrorKind> {
    // Format 1 has no checksums, so only this check can detect corruption in such a file.
    run_integrity_check(connection, "PRAGMA integrity_check(1)")?;
    connection.execute_batch("BEGIN IMMEDIATE")?;
    for (_, step) in MIGRATION_STEPS
        .iter()
        .filter(|&&(format, _)| format > from_format)
    {
        step(connection)?;
    }
    connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    Ok(connection.pragma_update(None, "user_version", CURRENT_FORMAT)?)
}

fn migrate_to_format_1(connection: &Connection) -> Result<(), StoreErrorKind> {
    Ok(connection.execute_batch(include_str!("schema-1.sql"))?)
}

fn migrate_to_format_3(connection: &Connection) -> Result<(), StoreErrorKind> {
    connection.execute_batch(
        "ALTER TABLE events RENAME TO old_events;
         ALTER TABLE courses RENAME TO old_courses;
         ALTER TABLE runs RENAME TO old_runs;",
    )?;
    connection.execute_batch(include_str!("schema-3.sql"))?;
    // A duplicate row in `entrants` was created by `--redo`. Format 1 stored no timestamp, so the
    // row's id serves as `redone_at`.
    connection.execute_batch(
        "INSERT INTO versions SELECT id, name, fingerprint, terms,
             iif(id > min(id) OVER (PARTITION BY name, fingerprint, terms), id, 0) FROM entrants",
    )?;
    let redone_at: HashMap<i64, i64> = connection
        .prepare("SELECT id, redone_at FROM versions")?
        .query_map([], |row| row.try_into())?
        .try_collect()?;

    for row in connection
        .prepare("SELECT id, description FROM old_events")?
        .query_map([], |row| row.try_into())?
    {
        let (id, description): (i64, String) = row?;
        let text = convert_event(serde_json::from_str(&description)?, &redone_at)?.to_string();
        connection.execute(
            "INSERT INTO events VALUES (?, ?, ?)",
            params![id, text, checksum::hash_bytes(text.as_bytes())],
        )?;
    }
    for row in connection
        .prepare("SELECT id, text FROM decks")?
        .query_map([], |row| row.try_into())?
    {
        let (id, text): (i64, String) = row?;
        connection.execute(
            "INSERT INTO sources VALUES (?, ?, ?)",
            params![id, text, checksum::hash_bytes(text.as_bytes())],
        )?;
    }
    convert_runs(connection, &redone_at)?;
    Ok(connection.execute_batch(
        "DROP TABLE old_events; DROP TABLE old_courses; DROP TABLE old_runs; DROP TABLE entrants; DROP TABLE decks;",
    )?)
}

fn convert_event(old_event: Value, redone_at: &HashMap<i64, i64>) -> Result<Value, StoreErrorKind> {
    let create_invalid_event_error =
        || StoreErrorKind::Corrupt("an event failed validation".into());
    let mut participants = old_event["field"]
        .as_array()
        .ok_or_else(create_invalid_event_error)?
        .clone();
    for participant in &mut participants {
        let participant = participant
            .as_object_mut()
            .ok_or_else(create_invalid_event_error)?;
        let id = participant.remove("entrant").and_then(|id| id.as_i64());
        let version = id.map(|id| json!({ "id": id, "redone_at": redone_at.get(&id) }));
        participant.insert("version".into(), json!(version));
    }

    let is_refereed = !old_event["referee"].is_null();
    let (rules, success, has_turns, mode) = if is_refereed {
        let mode = participants
            .iter()
            .find_map(|participant| participant["mode"].as_str())
            .unwrap_or("persistent");
        (
            json!({ "referee": old_event["referee"] }),
            "scored",
            true,
            Some(mode),
        )
    } else {
        let game_info = old_event["game"]
            .as_str()
            .and_then(game::find_game)
            .ok_or_else(create_invalid_event_error)?
            .get_info();
        let mut settings = old_event["settings"].clone();
        let maze = settings
            .get_mut("maze")
            .and_then(Value::as_object_mut)
            .ok_or_else(create_invalid_event_error)?;
        maze.entry("starts").or_insert("far".into());
        let has_turns = game_info.turn_protocol.is_some();
        (
            json!({ "built_in": settings }),
            game_info.success_verdict.as_str(),
            has_turns,
            (!has_turns).then_some("per-move"),
        )
    };
    Ok(json!({
        "kind": old_event["kind"],
        "release": old_event["release"],
        "config": null,
        "game": {
            "name": old_event["game"],
            "seats": old_event["seats"],
            "success": success,
            "has_turns": has_turns,
            "mode": mode,
            "is_interactive": is_refereed,
            "is_scored": is_refereed,
        },
        "rules": rules,
        "courses": {
            "seed": old_event["seed"],
            "is_seed_drawn": false,
            "count": old_event["count"],
            "sources": old_event["decks"],
            "listed": [],
        },
        "repeats": old_event["repeats"],
        "limits": old_event["limits"],
        "sandbox": old_event["sandbox"],
        "terms": old_event["terms"],
        "shard": old_event["shard"],
        "sprt": old_event["sprt"],
        "was_cut_short": false,
        "field": participants,
    }))
}

/// Selects the runs of format 1, which has one row per run with a reference to the opponent. The
/// ordering makes the rows of a match adjacent.
const FORMAT_1_RUNS_QUERY: &str = "
    SELECT seed, deck, entrant, opponent, seat, repeat, identity, style, size, move_limit,
           verdict, detail, moves, par, score, cpu_us, wall_us, peak_kib, transcript
    FROM old_runs LEFT JOIN old_courses USING (seed, deck)
    ORDER BY seed, deck, iif(opponent != 0 AND seat = 2, opponent, entrant),
             iif(opponent != 0 AND seat = 2, entrant, opponent), repeat, seat";

/// The source id (`deck` in format 1) of a refereed game.
const REFEREE_SOURCE_ID: i64 = 0;

fn convert_runs(
    connection: &Connection,
    redone_at: &HashMap<i64, i64>,
) -> Result<(), StoreErrorKind> {
    let mut query = connection.prepare(FORMAT_1_RUNS_QUERY)?;
    let mut old_rows = query.query([])?;
    while let Some(row) = old_rows.next()? {
        let (seed, source_id, version_id, opponent_id, seat, repeat): (
            i64,
            i64,
            i64,
            i64,
            u8,
            u32,
        ) = row.try_into()?;
        let mut course = CourseMetadata {
            identity: row.get::<_, i64>(6)?.cast_unsigned(),
            style: row.get(7)?,
            size: row.get(8)?,
            move_limit: row.get(9)?,
            ..CourseMetadata::default()
        };
        let mut version_ids = vec![version_id];
        let mut runs = vec![read_format_1_run(connection, row)?];
        if opponent_id != 0 {
            let create_incomplete_match_error =
                || StoreErrorKind::Corrupt("a match has only one of its runs".into());
            let second_row = old_rows.next()?.ok_or_else(create_incomplete_match_error)?;
            if <(i64, i64, i64, i64)>::try_from(second_row)?
                != (seed, source_id, opponent_id, version_id)
            {
                return Err(create_incomplete_match_error());
            }
            version_ids.push(opponent_id);
            runs.push(read_format_1_run(connection, second_row)?);
        }

        let mut identity = 0;
        if source_id == REFEREE_SOURCE_ID {
            let exchanges = runs[0].2.to_transcript()?.exchanges;
            course.identity = compute_course_identity(&exchanges);
            identity = compute_match_identity(&exchanges, runs.iter().map(|(run, ..)| run.score));
        }
        let header = MatchHeader {
            course: [seed, source_id],
            lineup: &version_ids.iter().join(" "),
            repeat,
            identity,
            attempt_count: 1,
            generation: version_ids
                .iter()
                .filter_map(|id| redone_at.get(id).copied())
                .max()
                .unwrap_or(0),
        };
        let runs = runs
            .iter()
            .zip(seat..)
            .map(|((run, transcript, _), seat)| RunRow {
                seat,
                run,
                transcript: *transcript,
            });
        rows::insert_match(connection, &course, header, &runs.collect_vec())?;
    }
    Ok(())
}

fn read_format_1_run(
    connection: &Connection,
    row: &Row<'_>,
) -> Result<(Run, TranscriptLink, EncodedTranscript), StoreErrorKind> {
    let cpu_time = rows::decode_duration(row.get(15)?);
    let run = Run {
        tags: None,
        run_verdict: RunVerdict::new(row.get::<_, String>(10)?.into(), row.get::<_, String>(11)?),
        move_count: row.get(12)?,
        par: row.get(13)?,
        score: row.get(14)?,
        // Format 1 did not store the charged time. CPU time is its main component, so it serves as
        // the estimate.
        usage: ResourceUsage {
            cpu_time,
            wall_time: rows::decode_duration(row.get(16)?),
            peak_kib: row.get::<_, i64>(17)?.unsigned_abs(),
            charged_time: cpu_time,
            max_move_time: None,
        },
    };
    let id = row.get(18)?;
    let mut query =
        connection.prepare_cached("SELECT version, packed FROM transcripts WHERE id = ?")?;
    let (version, bytes) = query.query_row([id], |row| row.try_into())?;
    let encoded = EncodedTranscript {
        version,
        bytes,
        case_identity: None,
    };
    Ok((
        run,
        TranscriptLink {
            id,
            checksum: encoded.compute_checksum(),
        },
        encoded,
    ))
}
