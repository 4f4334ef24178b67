//! Tests writing to and reading from a results file.

use super::{AccessMode, EncodedTranscript, Store};
use crate::event::{EventKind, Objective};
use crate::model::{CourseId, RawIo, Transcript};
use crate::testing::{
    CRASH_SCORE, add_solo_runs, create_refereed_event, create_scored_match, create_store,
    encode_match,
};

/// Closes `store`, modifies one row of its file with `sql`, and reopens the file for reading.
fn corrupt_store(store: Store, sql: &str) -> Store {
    let path = store.path().to_owned();
    drop(store);
    let connection = rusqlite::Connection::open(&path).unwrap();
    assert_eq!(connection.execute(sql, []).unwrap(), 1);
    Store::open(&path, AccessMode::Read).unwrap()
}

#[test]
fn committed_match_is_read_back_unchanged() {
    let event = create_refereed_event(EventKind::Ladder, 2, 2, 3);
    let (_directory, store) = create_store(&event);
    let mut encoded = encode_match(create_scored_match(2, 1, &[(1, 2.5), (0, -7.0)]));
    let transcript = Transcript {
        raw_io: Some(RawIo {
            output: b"42\n".into(),
            ..RawIo::default()
        }),
        ..Transcript::default()
    };
    encoded.transcripts[1] = EncodedTranscript::new(&transcript);
    assert!(store.add_match(&event, &encoded).unwrap());
    store.commit().unwrap();
    let path = store.path().to_owned();
    drop(store);

    let store = Store::open(&path, AccessMode::Read).unwrap();
    assert_eq!(store.read_events().unwrap(), std::slice::from_ref(&event));
    assert!(store.read_course(&event, 1).unwrap().is_none());
    let course = store.read_course(&event, 2).unwrap().unwrap();
    assert_eq!(course.metadata, encoded.course);
    let results = course.iter_results().map(|result| format!("{result:?}"));
    assert_eq!(Vec::from_iter(results), [format!("{:?}", encoded.result)]);
    let transcripts = course.matches[0]
        .transcripts
        .iter()
        .map(|stored| store.read_transcript(stored).unwrap());
    assert_eq!(
        Vec::from_iter(transcripts),
        [Transcript::default(), transcript]
    );
}

#[test]
fn duplicate_match_is_rejected_and_first_result_is_retained() {
    let event = create_refereed_event(EventKind::Ladder, 1, 1, 1);
    let (_directory, store) = create_store(&event);
    add_solo_runs(&store, &event, &[&[3.0]]);
    let duplicate = encode_match(create_scored_match(0, 1, &[(0, 9.0)]));
    assert!(!store.add_match(&event, &duplicate).unwrap());
    let course = store.read_course(&event, 0).unwrap().unwrap();
    let scores = course.iter_results().map(|result| result.runs[0].score);
    assert_eq!(Vec::from_iter(scores), [Some(3.0)]);
}

#[test]
fn checksum_detects_modified_or_deleted_run_on_its_course_only() {
    for sql in [
        "UPDATE runs SET score = 9 WHERE score = 4",
        "DELETE FROM runs WHERE score = 4",
    ] {
        let event = create_refereed_event(EventKind::Ladder, 1, 2, 2);
        let (_directory, store) = create_store(&event);
        add_solo_runs(&store, &event, &[&[1.0, 2.0], &[3.0, 4.0]]);
        let store = corrupt_store(store, sql);
        assert_eq!(
            store.read_course(&event, 0).unwrap().unwrap().matches.len(),
            2
        );
        let message = store.read_course(&event, 1).unwrap_err().to_string();
        assert!(
            message.contains("the runs on seed 1 are not as they were stored"),
            "{message}"
        );
    }
}

#[test]
fn checksum_detects_modified_event() {
    let (_directory, store) = create_store(&create_refereed_event(EventKind::Ladder, 1, 1, 1));
    let sql = "UPDATE events SET description = replace(description, 'bot0', 'bot9')";
    let store = corrupt_store(store, sql);
    let message = store.read_events().unwrap_err().to_string();
    assert!(message.contains("is not as it was stored"), "{message}");
}

#[test]
fn best_score_follows_objective_and_settings_and_includes_removed_bots() {
    let mut event = create_refereed_event(EventKind::Ladder, 1, 3, 3);
    let (_directory, store) = create_store(&event);
    add_solo_runs(
        &store,
        &event,
        &[&[5.0, 2.0, 8.0], &[CRASH_SCORE, 4.0], &[CRASH_SCORE]],
    );
    event.participants.pop();
    for (objective, settings_hash, expected_scores) in [
        (Objective::Max, "", [Some(8.0), Some(4.0), None]),
        (Objective::Min, "", [Some(2.0), Some(4.0), None]),
        (Objective::Max, "other", [None; 3]),
    ] {
        event.game.objective = objective;
        event.settings_hash = settings_hash.into();
        let best_scores = store.load_best_scores(&event).unwrap();
        let scores = [0, 1, 2].map(|seed| {
            best_scores
                .get_best_score(CourseId {
                    seed,
                    source_index: 0,
                })
                .unwrap()
        });
        assert_eq!(scores, expected_scores);
    }
}
