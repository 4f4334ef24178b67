//! Tests ladders that have no config file, and `arena ladder --watch`.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::env::{TestEnv, WALL_FOLLOWER, find_bot, wait_until};

const SMALL_LADDER_FLAGS: &str = "-n 3 --size 5";

fn write_bot_version(env: &TestEnv, name: &str) {
    env.write_file(
        &format!("versions/{name}.sh"),
        format!("# {name}\n{WALL_FOLLOWER}"),
    );
}

/// Waits until the `--watch` process has printed line `line_number` (counted from 1) to stdout, and
/// returns that line parsed as a JSON summary.
#[track_caller]
fn wait_for_summary(env: &TestEnv, line_number: usize) -> Value {
    let read_stdout = || fs::read_to_string(env.get_path(".out")).unwrap();
    wait_until("a state is printed", || {
        read_stdout().matches('\n').count() >= line_number
    });
    serde_json::from_str(read_stdout().lines().nth(line_number - 1).unwrap()).unwrap()
}

#[track_caller]
fn wait_for_stderr(env: &TestEnv, expected_text: &str) {
    wait_until(expected_text, || {
        fs::read_to_string(env.get_path(".err"))
            .unwrap()
            .contains(expected_text)
    });
}

#[test]
fn ladder_without_config_reuses_its_results_file() {
    let env = TestEnv::new();
    env.write_file("versions/notes.md", "ideas");
    write_bot_version(&env, "v1");
    write_bot_version(&env, "v2");
    let first_summary = env
        .run_shell(&format!(
            "arena ladder versions/* {SMALL_LADDER_FLAGS} --json"
        ))
        .parse_json();
    assert_eq!(first_summary["runs_played"], 12);
    let other_summary = env.run_json(&format!(
        "ladder house:explorer house:champion {SMALL_LADDER_FLAGS}"
    ));
    assert_ne!(other_summary["results"], first_summary["results"]);

    write_bot_version(&env, "v3");
    let second_summary = env.run_json(&format!("ladder 'versions/v*' {SMALL_LADDER_FLAGS}"));
    assert_eq!(
        [
            &second_summary["runs_played"],
            &second_summary["runs_reused"]
        ],
        [6, 12]
    );
    assert_eq!(second_summary["seed"], first_summary["seed"]);
    let subset_summary = env.run_json(&format!(
        "ladder versions/notes.md versions/v1.sh versions/v3.sh {SMALL_LADDER_FLAGS}"
    ));
    assert_eq!(
        [
            &subset_summary["runs_played"],
            &subset_summary["runs_reused"]
        ],
        [0, 12]
    );

    env.run_shell("cd versions; arena knockout ../results/ladder.db -n 1 --out ../final.db")
        .assert_status(0)
        .assert_stdout_contains("v3");
    env.run_arena("ladder 'nothing/*'")
        .assert_error_contains(&["matches no bot"]);
}

#[test]
fn watch_detects_added_and_removed_bots() {
    let env = TestEnv::new();
    write_bot_version(&env, "v1");
    write_bot_version(&env, "v2");
    let watcher = env.spawn_arena(&format!(
        "ladder versions/v1.sh versions/v2.sh {SMALL_LADDER_FLAGS} --watch --json"
    ));
    assert_eq!(wait_for_summary(&env, 1)["runs_played"], 12);
    wait_for_stderr(&env, "Watching versions/*");

    write_bot_version(&env, "v3");
    assert_eq!(wait_for_summary(&env, 2)["runs_played"], 6);
    env.write_file("versions/v4.c", "int main( {");
    assert!(find_bot(&wait_for_summary(&env, 3), "v4")["problem"].is_string());
    fs::remove_file(env.get_path("versions/v1.sh")).unwrap();
    assert_eq!(
        wait_for_summary(&env, 4)["bots"].as_array().unwrap().len(),
        3
    );

    watcher.send_signal(Signal::INT);
    assert_eq!(
        env.wait_for_output(watcher)
            .assert_status(130)
            .stdout
            .lines()
            .count(),
        4
    );
    env.assert_cleaned_up();
}

#[test]
fn watch_keeps_standings_while_runs_are_pending_and_tolerates_invalid_config() {
    let env = TestEnv::new();
    let write_config = |bots: &str| {
        let config_text =
            format!("game = 'maze'\ntime_limit = '100s'\nbots = ['versions/*', {bots}]");
        env.write_file("l.toml", config_text);
    };
    write_bot_version(&env, "v1");
    write_config("'house:explorer'");
    let watcher = env.spawn_arena(&format!(
        "ladder l.toml {SMALL_LADDER_FLAGS} --watch --json"
    ));
    wait_for_summary(&env, 1);

    env.write_file("slow.sh", "sleep 90");
    write_config("'house:explorer', { path = 'slow.sh', mode = 'persistent' }");
    wait_for_stderr(&env, "Catching up: slow");
    let standings = env.run_json("standings");
    assert_eq!(standings["courses"], 3);
    assert_eq!(standings["catching_up"], json!(["slow"]));

    write_config("'house:explorer', [");
    wait_for_stderr(&env, "Still watching");
    write_config("'house:champion'");
    assert_eq!(find_bot(&wait_for_summary(&env, 2), "champion")["runs"], 6);

    watcher.send_signal(Signal::INT);
    let output = env.wait_for_output(watcher).assert_status(130);
    assert_eq!(output.stderr.matches("Still watching").count(), 1);
    env.assert_cleaned_up();
}

#[test]
fn a_watch_retries_after_a_host_failure() {
    let env = TestEnv::new();
    write_bot_version(&env, "v1");
    fs::remove_dir(env.get_path(".tmp")).unwrap();
    let watcher = env.spawn_arena(&format!(
        "ladder versions/v1.sh house:random {SMALL_LADDER_FLAGS} --watch --json"
    ));
    wait_for_stderr(&env, "retrying");
    fs::create_dir(env.get_path(".tmp")).unwrap();
    assert_eq!(wait_for_summary(&env, 1)["runs_played"], 12);

    watcher.send_signal(Signal::INT);
    assert_eq!(
        env.wait_for_output(watcher)
            .assert_status(130)
            .stderr
            .matches("set TMPDIR")
            .count(),
        1
    );
}

#[test]
fn a_watch_waits_while_another_arena_writes_to_its_results() {
    let env = TestEnv::new();
    env.write_file("slow.sh", "sleep 90");
    let write_config =
        "game = 'maze'\ntime_limit = '100s'\nbots = [{ path = 'slow.sh', mode = 'persistent' }]";
    env.write_file("l.toml", write_config);
    let writer = env
        .build_arena_command(&format!("ladder l.toml {SMALL_LADDER_FLAGS} --out out.db"))
        .spawn();
    let writer = crate::support::env::ChildGuard(writer.unwrap());
    wait_until("the first arena plays", || !env.list_bot_pids().is_empty());
    write_bot_version(&env, "v1");
    let watcher = env.spawn_arena(&format!(
        "ladder versions/v1.sh house:random {SMALL_LADDER_FLAGS} --out out.db --watch --json"
    ));
    wait_for_stderr(&env, "another arena is writing");
    drop(writer);
    assert_eq!(wait_for_summary(&env, 1)["runs_played"], 12);

    watcher.send_signal(Signal::INT);
    env.wait_for_output(watcher).assert_status(130);
}
