//! Stored and released names keep their spelling, whatever the Rust identifiers are called.
//!
//! The expected values are the files in `tests/results`, which `make.sh` recorded from the released
//! binary. If a test fails after a rename, add `#[serde(rename)]` or `#[arg(long = ...)]`. Do not
//! record the files again.

use std::collections::BTreeSet;
use std::fs;

use bot_arena::internals::{Event, TuningRound};
use itertools::Itertools;
use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::env::{TestEnv, get_project_path, has_tool};
use crate::support::server::{TestServer, extract_replay_urls};

/// The keys of printed JSON whose string values are pinned. Other values are data or prose.
const ENUM_KEYS: [&str; 14] = [
    "change",
    "decided_by",
    "decision",
    "game",
    "kind",
    "language",
    "lineups",
    "mode",
    "model",
    "objective",
    "ranking",
    "site",
    "unit",
    "verdict",
];

/// Each hash of 0.2.0 that was changed on purpose, and its current value. Runs that are stored under
/// the old value are played again.
const REVISED_HASHES: &[(&str, &str)] = &[
    // Revision 2 of the language rows `c` and `cpp`.
    (
        "a41dda557b3e5d08b9a04a63e2085f06",
        "06b50c4be1a9e23968c53777b1445a81",
    ),
    (
        "d0900b2335be04bc961766f15fb5b868",
        "1bc9c40906dab46b6cf633ffff0185b9",
    ),
    (
        "e743879ad28984955d2f8d99dee15ac3",
        "de2ad6da143b10d02d7437d6ea1eba07",
    ),
    // The settings hash covers `JUDGING_REVISION`, which is now 3.
    (
        "40fd9fa6f6379907ee376c6cb5e02404",
        "4c65e2036f303451b1e7b9eb80a49314",
    ),
    (
        "7f79fc2eb1f6ca709b239a485261d47d",
        "086441d35c201c396443a5bdae46f1fc",
    ),
    (
        "6d28a61291714438af262e876d7469b6",
        "4311910f9484f0545f8b6d9e23994b05",
    ),
    // A tester's also covers `VERDICT_REVISION` and its score settings.
    (
        "fb087a3fba31ea20de7640fa4b93f9b5",
        "f29964adf30169decb719c15b3a83d92",
    ),
];

/// Calls `visit` with the JSON pointer and the value of every node, `value` included.
fn visit_nodes(pointer: &str, value: &Value, visit: &mut impl FnMut(&str, &Value)) {
    visit(pointer, value);
    let children = match value {
        Value::Object(object) => object
            .iter()
            .map(|(key, child)| (key.clone(), child))
            .collect(),
        Value::Array(items) => (0..)
            .map(|index: usize| index.to_string())
            .zip(items)
            .collect(),
        _ => Vec::new(),
    };
    for (key, child) in children {
        visit_nodes(&format!("{pointer}/{key}"), child, visit);
    }
}

/// Reduces a scenario's output to `HEADING: ITEM` lines. A JSON line gives an item for the path of
/// each key and for each enum value. Any other line is an item itself.
fn collect_items(output: &str) -> BTreeSet<String> {
    let mut items = BTreeSet::new();
    let mut heading = "";
    for line in output.lines().filter(|line| !line.is_empty()) {
        if let Some(text) = line.strip_prefix("## ") {
            heading = text;
        } else if line.starts_with(['{', '[']) {
            visit_nodes("", &line.parse().unwrap(), &mut |pointer, value| {
                let keys = pointer
                    .split('/')
                    .filter(|key| key.parse::<usize>().is_err());
                let path = keys.format(".").to_string();
                let key = path.rsplit('.').next().unwrap();
                // A bot's `source` is data, and a tag's is an enum.
                let is_enum = ENUM_KEYS.contains(&key) || path.ends_with("tags.source");
                if is_enum && value.is_string() {
                    items.insert(format!("{heading}: {path} = {value}"));
                }
                items.insert(format!("{heading}: {path}"));
            });
        } else {
            items.insert(format!("{heading}: {line}"));
        }
    }
    items
}

/// Runs `tests/results/scenarios/NAME.sh`, whose output must have every item of `NAME.out`.
/// A later release may print more.
#[track_caller]
fn assert_scenario_matches_release(name: &str) {
    let path_stem = get_project_path(&format!("tests/results/scenarios/{name}"));
    let mut recorded = fs::read_to_string(format!("{path_stem}.out")).unwrap();
    for (released_hash, current_hash) in REVISED_HASHES {
        recorded = recorded.replace(released_hash, current_hash);
    }
    let expected = collect_items(&recorded);
    assert!(!expected.is_empty(), "{path_stem}.out is empty");
    let script = shlex::try_join(["bash", &format!("{path_stem}.sh")]).unwrap();
    let actual = collect_items(&TestEnv::new().run_shell(&script).assert_status(0).stdout);
    assert!(
        expected.is_subset(&actual),
        "{name}.sh no longer prints:\n{}\n\nIt prints these, which the release did not:\n{}",
        expected.difference(&actual).format("\n"),
        actual.difference(&expected).format("\n")
    );
}

/// Each row of `table`, in every results file of format 3, must keep its keys and values when it is
/// deserialized as `Document` and serialized again.
fn assert_documents_round_trip<Document: Serialize + DeserializeOwned>(table: &str) {
    let env = TestEnv::new();
    let mut document_count = 0;
    for path in glob::glob(&get_project_path("tests/results/format-3-*.db")).unwrap() {
        let path = path.unwrap();
        fs::copy(&path, env.get_path("copy.db")).unwrap();
        let connection = Connection::open(env.get_path("copy.db")).unwrap();
        let sql = format!("SELECT description FROM {table}");
        let mut query = connection.prepare(&sql).unwrap();
        for text in query.query_map([], |row| row.get::<_, String>(0)).unwrap() {
            let text = text.unwrap();
            let document: Document = serde_json::from_str(&text)
                .unwrap_or_else(|error| panic!("{table} in {}: {error}", path.display()));
            let actual = serde_json::to_value(document).unwrap();
            visit_nodes("", &text.parse().unwrap(), &mut |pointer, expected| {
                let is_preserved = actual.pointer(pointer).is_some_and(|value| match expected {
                    Value::Object(_) => value.is_object(),
                    Value::Array(items) => value.as_array().map(Vec::len) == Some(items.len()),
                    _ => value == expected,
                });
                assert!(
                    is_preserved,
                    "{pointer} = {expected} is lost from {table} in {}: {actual}",
                    path.display()
                );
            });
            document_count += 1;
        }
    }
    assert!(document_count > 0, "no file has a row in {table}");
}

#[test]
fn stored_events_keep_every_key_and_value() {
    assert_documents_round_trip::<Event>("events");
}

#[test]
fn stored_tuning_rounds_keep_every_key_and_value() {
    assert_documents_round_trip::<TuningRound>("rounds");
}

#[test]
fn stored_transcripts_and_tags_decode() {
    assert_scenario_matches_release("transcripts");
}

#[test]
fn reading_commands_keep_their_keys_and_columns() {
    assert_scenario_matches_release("stored_events");
}

#[test]
fn playing_commands_keep_their_keys() {
    assert_scenario_matches_release("events");
}

#[test]
fn tunings_keep_their_keys() {
    assert_scenario_matches_release("tuning");
}

#[test]
fn import_keeps_its_keys_and_continues_a_released_class() {
    assert_scenario_matches_release("import");
}

#[test]
fn subcommands_keep_their_flags_and_values() {
    assert_scenario_matches_release("flags");
}

#[test]
fn settings_files_keep_their_keys() {
    assert_scenario_matches_release("settings");
}

#[test]
fn the_referee_protocol_keeps_its_keys() {
    assert_scenario_matches_release("referee_protocol");
}

#[test]
fn the_build_cache_keeps_its_keys() {
    assert_scenario_matches_release("cache");
}

#[test]
fn fingerprints_keep_their_values() {
    if has_tool("python3") {
        assert_scenario_matches_release("fingerprints");
    }
}

#[test]
fn seeds_keep_their_values() {
    assert_scenario_matches_release("seeds");
}

#[test]
fn the_live_page_keeps_its_query_parameters() {
    let env = TestEnv::new();
    let fixture = get_project_path("tests/results/format-3-ladder.db");
    fs::copy(fixture, env.get_path("results.db")).unwrap();
    let server = TestServer::start(&env, "results.db");
    let query = "bot=explorer&vs=random&verdict=escaped&tag=&page=1&move=1";
    let page = server.fetch_page(&format!("/runs?{query}"));
    assert_eq!(server.get("/runs?unknown=1").status, 400);
    assert!(!extract_replay_urls(&page).is_empty(), "{page}");
    server.fetch_page("/runs?replay=2-1-1-0-0");
}
