//! Tests that each common host configuration provides the same guarantees, or is rejected with the
//! cause and a suggested fix.

use itertools::Itertools;
use serde_json::json;

use crate::process::sandbox::assert_forbidden_operations_fail;
use crate::support::env::{CommandOutput, TestEnv, as_text, find_bot, has_tool};

fn run_on_host(env: &TestEnv, host_features: &str, command_line: &str) -> CommandOutput {
    CommandOutput::from_command(&mut env.build_command_on_host(host_features, command_line))
}

/// Asserts that `behavior` of `tests/bots/permitted.c` succeeds with `host_features`. On success the
/// solver exits with no answer (`unfinished`); on failure the verdict is `crash`.
#[track_caller]
fn assert_behavior_succeeds(host_features: &str, behavior: &str) {
    let env = TestEnv::new();
    env.compile_c_program("permitted", &[]);
    let command_line =
        format!("time 'it=./permitted {behavior}' -n 2 --memory-limit 100MiB --json");
    let summary = run_on_host(&env, host_features, &command_line)
        .assert_status(1)
        .parse_json();
    let bot_summary = find_bot(&summary, "it");
    assert_eq!(
        bot_summary["verdicts"],
        json!({"unfinished": 2}),
        "{host_features}: {bot_summary}"
    );
}

#[test]
fn forbidden_operations_fail_on_older_kernels() {
    for host_features in [
        "landlock=1 before-5.19",
        "landlock=2",
        "landlock=3",
        "landlock=5",
    ] {
        assert_forbidden_operations_fail(host_features);
    }
}

#[test]
fn a_bot_moves_and_truncates_its_own_files_under_every_landlock_abi() {
    for host_features in ["", "landlock=2", "landlock=1 before-5.19"] {
        assert_behavior_succeeds(host_features, "moves-files");
    }
}

#[test]
fn a_file_that_is_read_only_cannot_be_truncated() {
    let env = TestEnv::new();
    // The sandbox grants read-only access to build outputs.
    let language_config = r#"[languages.emptier]
extensions = ["emptier"]
tools = ["cc"]
build = 'cc -x c "$SOURCE" -o "$OUT/bot"; echo data >"$OUT/data"'
run = ["{out}/bot", "{out}/data"]"#;
    let source = "#include <fcntl.h>\n#include <unistd.h>
int main(int count, char **words) {
    char byte;
    open(words[1], O_RDONLY | O_TRUNC);
    return read(open(words[1], O_RDONLY), &byte, 1) != 1;
}";
    env.write_file("rows.toml", language_config)
        .write_file("it.emptier", source);
    for host_features in ["", "landlock=2", "landlock=1"] {
        let mut command = env.build_command_on_host(host_features, "time it.emptier -n 1 --json");
        let summary =
            CommandOutput::from_command(command.env("ARENA_LANGUAGES", env.get_path("rows.toml")))
                .assert_status(1)
                .parse_json();
        assert_eq!(
            find_bot(&summary, "it")["verdicts"],
            json!({"unfinished": 1}),
            "{host_features}"
        );
    }
}

#[test]
fn cargo_package_builds_under_landlock_abi_1() {
    if !has_tool("cargo") {
        return;
    }
    let env = TestEnv::new();
    env.write_file(
        "own/Cargo.toml",
        "[package]\nname = 'own'\nversion = '0.1.0'\nedition = '2021'",
    )
    .write_file("own/src/main.rs", "fn main() { own::play() }")
    .write_file("own/src/lib.rs", "pub fn play() {}");
    let summary = run_on_host(&env, "landlock=1 before-5.19", "time own -n 1 --json")
        .assert_status(1)
        .parse_json();
    assert_eq!(
        find_bot(&summary, "own")["verdicts"],
        json!({"unfinished": 1})
    );
}

#[test]
fn host_without_sandbox_support_is_rejected_with_a_suggestion() {
    let env = TestEnv::new();
    for (host_features, suggestion) in [("landlock=0", "lsm="), ("listener", "networkingMode=nat")]
    {
        run_on_host(&env, host_features, "time house:optimal -n 1")
            .assert_error_contains(&[suggestion, "--no-sandbox"]);
        run_on_host(&env, host_features, "time house:optimal -n 1 --no-sandbox")
            .assert_status(0)
            .assert_stdout_contains("without the sandbox");
    }
}

#[test]
fn failure_caused_by_yama_is_an_error_and_is_not_cached() {
    let env = TestEnv::new();
    env.write_file("linked.c", "int main(void) {}")
        .write_file("sets_mode.sh", "set -e; : >file; chmod 600 file")
        .write_file(
            "sets_mode.py",
            "import os\nopen('file', 'w')\nos.chmod('file', 0o600)",
        )
        .write_file("crashes.sh", "exit 1");
    let suggestion = ["Yama", "ptrace_scope=1"];
    run_on_host(&env, "yama", "time linked.c -n 1").assert_error_contains(&suggestion);
    run_on_host(&env, "yama", "time sets_mode.sh -n 1").assert_error_contains(&suggestion);
    if has_tool("python3") {
        run_on_host(&env, "yama", "duel sets_mode.py house:random -n 1")
            .assert_error_contains(&suggestion);
    }
    run_on_host(&env, "yama", "time crashes.sh -n 1")
        .assert_status(1)
        .assert_stdout_contains("1 crash");
    let summary = env.run_json("time linked.c -n 1");
    assert_eq!(
        find_bot(&summary, "linked")["verdicts"],
        json!({"unfinished": 1})
    );
}

#[test]
fn runtime_can_query_auxv_and_vector_length() {
    assert_behavior_succeeds("", "asks-for-auxv");
    assert_behavior_succeeds("", "asks-for-vector-length");
}

#[test]
fn memory_that_is_shared_with_a_child_counts_once_in_a_container() {
    assert_behavior_succeeds("docker", "lends-memory");
}

#[test]
fn directory_of_another_host_in_shared_tmpdir_is_not_removed() {
    let env = TestEnv::new();
    // This directory has no lock, as another host's directory would appear over NFS.
    let foreign_path = ".tmp/bot-arena-run-00000000-abcdef/witness";
    env.write_file(foreign_path, "")
        .run_arena("time house:optimal -n 1")
        .assert_status(0);
    assert!(env.get_path(foreign_path).exists());
}

#[test]
fn hardware_threads_of_one_physical_core_share_one_worker() {
    let env = TestEnv::new();
    env.compile_c_program("permitted", &[]);
    run_on_host(
        &env,
        "one-physical-core",
        "time './permitted names-its-core' -n 20",
    )
    .assert_status(1);
    let runs = env.export_runs_without_usage("");
    let cores: Vec<_> = runs
        .iter()
        .map(|run| as_text(&run["detail"]))
        .unique()
        .collect();
    assert!(
        cores.len() == 1 && cores[0].contains("on core"),
        "{cores:?}"
    );
}
