//! Tests storing tester runs and rendering their replays as plain text.

use std::path::Path;

use super::*;
use crate::analysis::{Results, RunSelector};
use crate::event::EventKind;
use crate::model::{CourseMetadata, LogEntry, RawIo, Transcript};
use crate::store::{AccessMode, EncodedMatch, EncodedTranscript, Store};
use crate::testing::{create_refereed_event, create_scored_match};

/// Stores a tester ladder at `path`, in which each of `bot_count` bots has one run on `case` with
/// `raw_io`.
fn store_ladder(path: &Path, bot_count: usize, case: &[u8], raw_io: RawIo) {
    let mut event = create_refereed_event(EventKind::Ladder, 1, bot_count, 1);
    event.game.has_turns = false;
    event.game.is_interactive = false;
    event.courses.sources[0].file = Some("in/0000.txt".into());
    let transcript = Transcript {
        log: vec![LogEntry {
            turn: 1,
            stream: LogStream::Stderr,
            text: "thinking".into(),
        }],
        raw_io: Some(raw_io),
        ..Transcript::default()
    };
    let mut store = Store::open(path, AccessMode::Create).unwrap();
    store.add_event(&event).unwrap();
    for bot_index in 0..bot_count {
        let encoded_match = EncodedMatch {
            course: CourseMetadata::default(),
            case: Some(case.into()),
            result: create_scored_match(0, 1, &[(bot_index, 7.0)]),
            transcripts: vec![EncodedTranscript::new(&transcript)],
            generation: 0,
        };
        store.add_match(&event, &encoded_match).unwrap();
    }
    store.commit().unwrap();
}

fn load_replay(path: &Path) -> anyhow::Result<(Event, Replay)> {
    let results = Results::open(path, None)?;
    let replay = results.load_replay(RunSelector::default())?.unwrap();
    Ok((results.event, replay))
}

fn render_plain_text(path: &Path, move_number: Option<usize>) -> String {
    let (event, replay) = load_replay(path).unwrap();
    let mut out = Vec::new();
    plain_text::write_replay(&mut out, &event, &replay, move_number).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn case_is_deduplicated_and_merged_and_corruption_is_reported() {
    let directory = tempfile::tempdir().unwrap();
    let [shard_path, merged_path] = ["part.db", "all.db"].map(|name| directory.path().join(name));
    let case: Vec<u8> = (0..1 << 20).map(|_| rand::random()).collect();
    let output = b"1 2\r\n\xff\n".repeat(700_000);
    let raw_io = RawIo {
        output: output.clone(),
        ..RawIo::default()
    };
    store_ladder(&shard_path, 3, &case, raw_io);
    crate::engine::merge_shards(&[shard_path], &merged_path).unwrap();
    assert!(merged_path.metadata().unwrap().len() < 3 << 19);

    let (_, replay) = load_replay(&merged_path).unwrap();
    assert!(replay.case_bytes.as_ref() == Some(&case) && replay.runs[0].get_stdin(None) == case);
    assert!(replay.runs[0].get_stdout(None).0 == output);
    let rendered = render_plain_text(&merged_path, None);
    for expected in ["(in/0000.txt)", "[1399989 more lines]", "thinking"] {
        assert!(
            rendered.contains(expected) && rendered.len() < 20_000,
            "{rendered}"
        );
    }

    let connection = rusqlite::Connection::open(&merged_path).unwrap();
    for corrupting_sql in [
        "UPDATE cases SET packed = x'0100000010ff'",
        "DELETE FROM cases",
    ] {
        connection.execute(corrupting_sql, []).unwrap();
        let error = load_replay(&merged_path).err().unwrap();
        assert!(format!("{error:#}").contains("damaged"));
    }
}

#[test]
fn interactive_run_is_rendered_per_turn() {
    let (mut input, mut raw_io) = (Vec::new(), RawIo::default());
    for turn in 1..=3000 {
        raw_io.turn_offsets.push((input.len(), raw_io.output.len()));
        input.extend(format!("ask {turn}\n").bytes());
        raw_io.output.extend(format!("say {turn}\n").bytes());
    }
    raw_io.turn_offsets.remove(0);
    raw_io.input = Some(input);
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("r.db");
    store_ladder(&path, 1, b"hidden", raw_io);

    let (_, replay) = load_replay(&path).unwrap();
    assert_eq!(&*replay.runs[0].get_stdin(Some(1500)), b"ask 1500\n");
    assert_eq!(&*replay.runs[0].get_stdout(Some(3000)).0, b"say 3000\n");
    let full_text = render_plain_text(&path, None);
    assert!(full_text.contains("[turns 3 to 2998 are left out") && full_text.contains("say 3000"));
    let turn_text = render_plain_text(&path, Some(17));
    assert!(turn_text.ends_with("turn 17 of 3000\nsent:\n    ask 17\nprinted:\n    say 17\n"));
}
