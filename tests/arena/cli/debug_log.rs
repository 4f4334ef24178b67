//! Tests that `ARENA_LOG=debug` logs each command that the arena runs, with its settings.

use crate::support::env::{CommandOutput, TestEnv, WALL_FOLLOWER};

fn run_with_debug_log(env: &TestEnv, command_line: &str) -> CommandOutput {
    CommandOutput::from_command(
        env.build_arena_command(command_line)
            .env("ARENA_LOG", "debug")
            .env("TOKEN", "hunter2"),
    )
}

#[track_caller]
fn assert_log_line(log: &str, expected_substrings: &[&str]) {
    let is_found = log.lines().any(|line| {
        expected_substrings
            .iter()
            .all(|expected| line.contains(expected))
    });
    assert!(is_found, "no line with {expected_substrings:?} in:\n{log}");
}

#[test]
fn log_records_tool_lookup_build_launch_and_exit() {
    let env = TestEnv::new();
    env.write_file("walker.sh", WALL_FOLLOWER);
    let first_output =
        run_with_debug_log(&env, "check walker.sh --time-limit 900ms").assert_status(0);
    assert_log_line(&first_output.stderr, &["located a tool", "/bash"]);
    assert_log_line(&first_output.stderr, &["walker", "building", "bash -n"]);
    assert_log_line(&first_output.stderr, &["persistent", "the probe showed it"]);
    assert_log_line(
        &first_output.stderr,
        &[
            "launching",
            "\"walker.sh",
            "directory=",
            "ARENA_SEED=",
            "turn: 900ms",
            "memory:",
        ],
    );
    assert_log_line(&first_output.stderr, &["ended", "exited with status 0"]);

    let second_output =
        run_with_debug_log(&env, "check walker.sh --time-limit 900ms").assert_status(0);
    assert_log_line(&second_output.stderr, &["found the build in the cache"]);
    let unlogged_output = env
        .run_arena("check walker.sh --time-limit 900ms")
        .assert_status(0);
    assert_eq!(
        (unlogged_output.stdout, unlogged_output.stderr),
        (first_output.stdout, String::new())
    );
}

#[test]
fn log_contains_no_escape_sequences_or_inherited_secrets() {
    let env = TestEnv::new();
    let name = "odd\u{1b}[2J\u{202e}.sh";
    env.write_file(
        &format!("bot/{name}"),
        "printf '\\033[2Jboo\\a' >&2; exit 3",
    );
    let log = run_with_debug_log(&env, "check bot --no-sandbox")
        .assert_status(1)
        .stderr;
    assert_log_line(&log, &["fault", "status 3", "boo"]);
    assert_log_line(&log, &["launching", "odd", "\"TOKEN\""]);
    assert!(!log.contains(['\u{1b}', '\u{7}', '\u{202e}']), "{log:?}");
    assert!(!log.contains("hunter2"));
}

#[test]
fn unknown_log_level_is_rejected() {
    CommandOutput::from_command(
        TestEnv::new()
            .build_arena_command("check house:random")
            .env("ARENA_LOG", "loud"),
    )
    .assert_error_contains(&["ARENA_LOG", "debug"]);
}
