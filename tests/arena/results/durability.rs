//! Tests that stored results are preserved across releases, killed writers and merges, and that
//! file corruption never silently changes a value.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use rusqlite::Connection;
use rustix::process::{Pid, Resource, Rlimit, Signal};
use serde_json::Value;

use crate::support::env::{
    ChildGuard, TestEnv, WALL_FOLLOWER, get_arena_path, get_project_path, wait_until,
};

const CONFIG: &str = "game = 'maze'\nseed = 1\ncount = 4\n\
    bots = ['house:explorer', 'house:random']\n[maze]\nsize = 7";
const SQLITE_PAGE_SIZE: usize = 4096;

fn read_fixture(name: &str) -> Vec<u8> {
    fs::read(get_project_path(&format!("tests/results/{name}"))).unwrap()
}

/// Returns the path and contents of every file in `directory`, sorted by path.
fn read_directory_files(env: &TestEnv, directory: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let mut files = Vec::new();
    for entry in fs::read_dir(env.get_path(directory)).unwrap() {
        let path = entry.unwrap().path();
        files.push((path.clone(), fs::read(path).unwrap()));
    }
    files.sort();
    files
}

/// Returns the database file and rollback journal that a writer leaves if it is killed during a
/// transaction on the database `original`.
fn simulate_interrupted_write(env: &TestEnv, original: &[u8]) -> [Vec<u8>; 2] {
    env.write_file("spilled.db", original);
    let connection = Connection::open(env.get_path("spilled.db")).unwrap();
    connection.execute_batch("BEGIN; DELETE FROM runs").unwrap();
    connection.cache_flush().unwrap();
    let files =
        ["spilled.db", "spilled.db-journal"].map(|name| fs::read(env.get_path(name)).unwrap());
    assert!(files[0] != original);
    files
}

/// Asserts that `old/r.db` produces the output that its original release recorded in the fixture
/// `name`, and that reading modifies no file.
fn assert_output_matches_fixture(env: &TestEnv, name: &str) {
    let original_files = read_directory_files(env, "old");
    let runs = env.export_runs("old/r.db");
    let expected = String::from_utf8(read_fixture(&format!("{name}.jsonl"))).unwrap();
    assert_eq!(runs.len(), expected.lines().count(), "{name}");
    for (run, line) in runs.iter().zip(expected.lines()) {
        // Compares only the recorded keys, because a later release may export additional keys.
        for (key, value) in line.parse::<Value>().unwrap().as_object().unwrap() {
            assert_eq!(&run[key], value, "{key} in {name}");
        }
    }
    let replay = String::from_utf8(read_fixture(&format!("{name}.input"))).unwrap();
    let (flags, input) = replay.split_once('\n').unwrap();
    let replay_output = env.run_arena(&format!("replay old/r.db {flags} --input"));
    assert_eq!(replay_output.assert_status(0).stdout, input, "{name}");
    env.run_arena("replay old/r.db").assert_status(0);
    env.run_arena("report old/r.db --out page.html")
        .assert_status(0);
    assert!(
        read_directory_files(env, "old") == original_files,
        "reading changed {name}"
    );
}

/// `tests/results/make.sh` generates the fixture files.
#[test]
fn every_released_results_format_is_read_without_loss_or_modification() {
    let mut names = Vec::new();
    for entry in fs::read_dir(get_project_path("tests/results")).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        names.extend(file.strip_suffix(".db").map(str::to_owned));
    }
    assert!(!names.is_empty());
    for name in names {
        let env = TestEnv::new();
        let original = read_fixture(&format!("{name}.db"));
        env.write_file("old/r.db", &original);
        assert_output_matches_fixture(&env, &name);

        let [file, journal] = simulate_interrupted_write(&env, &original);
        env.write_file("old/r.db", file)
            .write_file("old/r.db-journal", journal);
        for (path, mode) in [
            ("old/r.db", 0o444),
            ("old/r.db-journal", 0o444),
            ("old", 0o555),
        ] {
            fs::set_permissions(env.get_path(path), Permissions::from_mode(mode)).unwrap();
        }
        assert_output_matches_fixture(&env, &name);
        fs::set_permissions(env.get_path("old"), Permissions::from_mode(0o755)).unwrap();
        env.assert_cleaned_up();
    }
}

#[test]
fn results_with_hot_journal_are_read_at_last_commit() {
    let env = TestEnv::new();
    env.write_file("l.toml", CONFIG)
        .run_arena("ladder l.toml --out whole.db")
        .assert_status(0);
    let [file, journal] =
        simulate_interrupted_write(&env, &fs::read(env.get_path("whole.db")).unwrap());
    env.write_file("left/r.db", file)
        .write_file("left/r.db-journal", journal);
    let original_files = read_directory_files(&env, "left");
    assert_eq!(env.export_runs("left/r.db"), env.export_runs("whole.db"));
    assert!(read_directory_files(&env, "left") == original_files);
}

#[test]
fn interrupted_migration_loses_no_runs() {
    let env = TestEnv::new();
    let old_database = read_fixture("format-1-ladder.db");
    let runs = env
        .write_file("old.db", &old_database)
        .export_runs("old.db");
    // In the current format, since reading an older one writes a copy.
    env.run_arena("merge old.db --out part.db").assert_status(0);
    let mut partial_write_count = 0;
    // The kernel kills the arena with `SIGXFSZ` at its first write beyond `limit_kib` KiB.
    for limit_kib in (4..).step_by(4) {
        env.write_file("r.db", &old_database);
        let script = format!("ulimit -c 0 -f {limit_kib}; arena merge part.db --out r.db");
        env.run_shell(&script);
        if !env.get_path("r.db-journal").exists() {
            break;
        }
        partial_write_count += usize::from(fs::read(env.get_path("r.db")).unwrap() != old_database);
        assert_eq!(env.export_runs("r.db"), runs, "at {limit_kib} KiB");
        env.run_arena("merge part.db --out r.db").assert_status(0);
        assert_eq!(env.export_runs("r.db"), runs, "at {limit_kib} KiB");
    }
    assert!(partial_write_count > 0);
}

#[test]
fn migration_holds_write_lock() {
    let env = TestEnv::new();
    env.write_file("r.db", read_fixture("format-1-ladder.db"))
        .write_file("l.toml", CONFIG);
    // An open read transaction blocks the migration's commit.
    let reader = Connection::open(env.get_path("r.db")).unwrap();
    reader.execute_batch("BEGIN").unwrap();
    let read_count = |row: &rusqlite::Row<'_>| row.get::<_, i64>(0);
    let entrant_count = reader.query_row("SELECT count(*) FROM entrants", [], read_count);
    assert!(entrant_count.unwrap() > 0);
    let migrating_process = env.spawn_arena("ladder l.toml --out r.db");
    wait_until("the migration begins", || {
        env.get_path("r.db-journal").exists()
    });
    env.run_arena("ladder l.toml --out r.db")
        .assert_error_contains(&["r.db", "another arena"]);
    drop(reader);
    env.wait_for_output(migrating_process).assert_status(0);
}

#[test]
fn corrupted_file_is_rejected_or_exports_identical_runs() {
    let env = TestEnv::new();
    env.write_file("l.toml", CONFIG)
        .run_arena("ladder l.toml -n 2 --out good.db")
        .assert_status(0);
    env.run_arena("ladder l.toml --out good.db")
        .assert_status(0);
    let valid_bytes = fs::read(env.get_path("good.db")).unwrap();
    let runs = env.run_arena("export good.db").assert_status(0).stdout;
    let assert_rejected_or_unchanged = |description: String, bytes: &[u8]| {
        let output = env.write_file("bad.db", bytes).run_arena("export bad.db");
        let is_rejected = output.status == 2 && output.stderr.contains("bad.db");
        assert!(
            is_rejected || (output.status == 0 && output.stdout == runs),
            "{description}: {}",
            output.stderr
        );
    };
    for offset in (0..valid_bytes.len()).step_by(512) {
        let sector = offset..offset + 512;
        if valid_bytes[sector.clone()] == [0; 512] {
            continue;
        }
        let mut corrupted_bytes = valid_bytes.clone();
        corrupted_bytes[sector.clone()]
            .iter_mut()
            .for_each(|byte| *byte = !*byte);
        assert_rejected_or_unchanged(format!("flipped at {offset}"), &corrupted_bytes);
        corrupted_bytes[sector].fill(0);
        assert_rejected_or_unchanged(format!("zeroed at {offset}"), &corrupted_bytes);
        assert_rejected_or_unchanged(format!("cut at {offset}"), &valid_bytes[..offset]);
    }
    for page_offset in (SQLITE_PAGE_SIZE..valid_bytes.len()).step_by(SQLITE_PAGE_SIZE) {
        // Offset 4 of a b-tree page holds the low byte of its cell count.
        let mut corrupted_bytes = valid_bytes.clone();
        corrupted_bytes[page_offset + 4] = corrupted_bytes[page_offset + 4].wrapping_sub(1);
        assert_rejected_or_unchanged(format!("a row lost at {page_offset}"), &corrupted_bytes);
    }
}

#[test]
fn modified_or_deleted_row_is_detected_as_corruption() {
    let env = TestEnv::new();
    env.write_file("l.toml", CONFIG)
        .run_arena("ladder l.toml -n 2 --out good.db")
        .assert_status(0);
    env.run_arena("ladder l.toml --out good.db")
        .assert_status(0);
    for statement in [
        "UPDATE runs SET moves = moves + 1 WHERE seed = 2",
        "DELETE FROM runs WHERE seed = 2 AND seat = 1",
        "DELETE FROM courses WHERE seed = 2",
        "UPDATE courses SET seed = seed + (1 << 40) WHERE seed = 2",
        "UPDATE courses SET source = (source | 1 << 40) - (source & 1 << 40) WHERE seed = 2",
        "DELETE FROM events WHERE id = (SELECT max(id) FROM events)",
        "DELETE FROM versions WHERE id = 2",
    ] {
        fs::copy(env.get_path("good.db"), env.get_path("bad.db")).unwrap();
        Connection::open(env.get_path("bad.db"))
            .unwrap()
            .execute_batch(statement)
            .unwrap();
        for command in ["export", "export --standings", "ladder l.toml --out"] {
            env.run_arena(&format!("{command} bad.db"))
                .assert_error_contains(&["bad.db", "damaged"]);
        }
    }
}

#[test]
fn merge_prefers_redone_runs_from_shard() {
    let env = TestEnv::new();
    env.write_file("l.toml", CONFIG);
    for shard in [1, 2] {
        env.run_arena(&format!("ladder l.toml --shard {shard}/2 --out {shard}.db"))
            .assert_status(0);
    }
    env.run_arena("merge 1.db 2.db --out all.db")
        .assert_status(0);
    let original_runs = env.export_runs("all.db");
    fs::copy(env.get_path("1.db"), env.get_path("stale.db")).unwrap();
    env.run_arena("ladder l.toml --shard 1/2 --out 1.db --redo random")
        .assert_status(0);

    // The redone runs differ from the original runs only in their time and memory measurements.
    let mut expected = [env.export_runs("1.db"), env.export_runs("2.db")].concat();
    expected.sort_by_key(|run| run["seed"].as_u64());
    assert_ne!(expected, original_runs);
    for (inputs, output_file) in [
        ("1.db", "all.db"),
        ("stale.db 2.db", "all.db"),
        ("stale.db 1.db 2.db", "fresh.db"),
        ("2.db 1.db stale.db", "reversed.db"),
    ] {
        env.run_arena(&format!("merge {inputs} --out {output_file}"))
            .assert_status(0);
        assert_eq!(
            env.export_runs(output_file),
            expected,
            "{inputs} into {output_file}"
        );
    }
}

#[test]
fn store_error_after_interrupt_is_reported() {
    let env = TestEnv::new();
    env.write_file(
        "slow.sh",
        WALL_FOLLOWER.replace("  if [", "  sleep 0.2; if ["),
    );
    // An interrupted SPRT duel always writes its course count to the store.
    let script = "trap '' XFSZ; exec \"$0\" duel slow.sh house:explorer --sprt --size 30 \
        --seed 1 --out d.db >.out 2>.err";
    let duel = ChildGuard(
        env.build_command("bash")
            .args(["-c", script, &get_arena_path()])
            .spawn()
            .unwrap(),
    );
    wait_until("the duel is stored", || {
        env.run_arena("standings d.db").status == 0
    });
    let file_size_limit = Rlimit {
        current: Some(SQLITE_PAGE_SIZE as u64),
        maximum: Some(SQLITE_PAGE_SIZE as u64),
    };
    rustix::process::prlimit(
        Some(Pid::from_child(&duel.0)),
        Resource::Fsize,
        file_size_limit,
    )
    .unwrap();
    duel.send_signal(Signal::INT);
    env.wait_for_output(duel)
        .assert_error_contains(&["d.db", "disk is full"]);
}
