//! Tests that a problem with a results file is reported as an error and corrupts no data.

use std::fs;

use crate::support::env::{TestEnv, get_project_path, wait_until};

const CONFIG: &str =
    "game = 'maze'\nseed = 1\ncount = 100\nbots = ['house:explorer', 'house:random']";

#[test]
fn invalid_results_file_is_rejected_and_not_modified() {
    let env = TestEnv::new();
    env.write_file("l.toml", CONFIG)
        .run_arena("ladder l.toml --out good.db")
        .assert_status(0);
    let valid_bytes = fs::read(env.get_path("good.db")).unwrap();
    let execute_sql = |name: &str, statement| {
        rusqlite::Connection::open(env.get_path(name))
            .unwrap()
            .execute_batch(statement)
            .unwrap()
    };
    env.write_file("text.db", "my notes\n")
        .write_file("newer.db", &valid_bytes)
        .write_file("unreleased.db", &valid_bytes)
        .write_file("cut.db", &valid_bytes[..valid_bytes.len() / 2]);
    execute_sql("other.db", "CREATE TABLE theirs (x)");
    execute_sql("newer.db", "PRAGMA user_version = 99");
    execute_sql("unreleased.db", "PRAGMA user_version = 2");
    for (file, expected_message) in [
        ("text.db", "not a results file"),
        ("other.db", "not a results file"),
        ("newer.db", "newer release"),
        ("unreleased.db", "format 2"),
        ("cut.db", "damaged"),
    ] {
        let original_bytes = fs::read(env.get_path(file)).unwrap();
        for command in [
            "ladder l.toml --out",
            "export",
            "replay",
            "report",
            "merge good.db --out",
        ] {
            env.run_arena(&format!("{command} {file}"))
                .assert_error_contains(&[file, expected_message]);
        }
        assert_eq!(fs::read(env.get_path(file)).unwrap(), original_bytes);
    }
}

#[test]
fn running_ladder_allows_readers_but_rejects_second_writer() {
    let env = TestEnv::new();
    let _running_ladder = env
        .write_file("l.toml", CONFIG)
        .spawn_arena("ladder l.toml -n 100000 -j 1");
    wait_until("runs can be read", || {
        env.run_arena("export --standings --partial")
            .stdout
            .contains("\"escaped\"")
    });
    env.run_arena("ladder l.toml")
        .assert_error_contains(&["l.db", "another arena"]);
}

#[test]
fn a_full_disk_is_an_error_and_the_same_command_completes_the_ladder() {
    let env = TestEnv::new();
    env.write_file("l.toml", CONFIG)
        .run_arena("ladder l.toml -n 5")
        .assert_status(0);
    env.run_shell("trap '' XFSZ; ulimit -S -f 64; arena ladder l.toml -n 400")
        .assert_error_contains(&["l.db", "disk is full"]);
    assert!(env.run_json("ladder l.toml -n 400")["runs_reused"].as_u64() >= Some(20));
    assert_eq!(env.export_runs("").len(), 1600);
}

#[test]
fn results_without_starts_setting_replay_with_far_starts() {
    let env = TestEnv::new();
    env.write_file(
        "old.db",
        fs::read(get_project_path("tests/results/format-1-generated.db")).unwrap(),
    );
    for starts in ["far", "anywhere"] {
        let flags = format!("--seed 1 -n 2 --size 11 --starts {starts} --out {starts}.db");
        env.run_arena(&format!("duel house:explorer house:wall-follower {flags}"))
            .assert_status(0);
    }
    let read_replay_input = |file| {
        env.run_arena(&format!(
            "replay {file} --bot explorer --seed 1 --seat 1 --input"
        ))
        .assert_status(0)
        .stdout
    };
    assert_eq!(read_replay_input("old.db"), read_replay_input("far.db"));
    assert_ne!(
        read_replay_input("old.db"),
        read_replay_input("anywhere.db")
    );
}

#[test]
fn csv_export_escapes_formulas_in_bot_names() {
    let env = TestEnv::new();
    env.write_file("l.toml", "game = 'racetrack'\ncount = 1\nbots = [{ name = '=1+1', path = 'a.sh' }, { name = ' @Zoë, \"Z\"', path = 'a.sh' }]");
    env.write_file("a.sh", "echo A")
        .run_arena("ladder l.toml")
        .assert_status(0);
    for (flag, column_index) in [("", 0), ("--standings", 1)] {
        let csv_text = env
            .run_arena(&format!("export --format csv {flag}"))
            .assert_status(0)
            .stdout;
        let mut names: Vec<_> = csv::Reader::from_reader(csv_text.as_bytes())
            .records()
            .map(|row| row.unwrap()[column_index].to_owned())
            .collect();
        names.sort();
        assert_eq!(names, ["' @Zoë, \"Z\"", "'=1+1"]);
    }
}
