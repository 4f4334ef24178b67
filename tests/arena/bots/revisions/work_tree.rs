//! Tests whether a bot at a git revision gets its headers and argument files from that revision or
//! from the work tree.

use std::fs;

use rustix::process::Signal;
use serde_json::Value;

use super::{get_fingerprint, run_git_script};
use crate::support::env::{CommandOutput, TestEnv, has_tool, wait_until};

const PRINT_VALUE_SOURCE: &str =
    "#include <stdio.h>\n#include \"value.h\"\nint main() { puts(\"value=\" VALUE \".\"); }";

fn write_header(env: &TestEnv, path: &str, value: &str) {
    env.write_file(path, format!("#define VALUE \"{value}\"\n"));
}

fn commit_all(env: &TestEnv, repository: &str) {
    let script = format!("cd {repository}; git init -q; git add -A; git commit -qm commit");
    run_git_script(env, &script).assert_status(0);
}

/// Runs `arena check` with `arguments` on the racetrack game. The bot's reply is not a valid move,
/// so the returned output quotes it.
fn check_bot(env: &TestEnv, arguments: &str) -> CommandOutput {
    env.run_arena(&format!("check {arguments} --game racetrack"))
}

#[test]
fn headers_come_from_revision_for_any_include_directory() {
    for (header, include_directory) in [
        ("all/repo/value.h", "all/repo"),
        ("all/repo/include/value.h", "all/repo/include"),
        ("all/repo/value.h", "all"),
    ] {
        let env = TestEnv::new();
        let name = header
            .strip_prefix(include_directory)
            .unwrap()
            .trim_start_matches('/');
        env.write_file(
            "all/repo/solver.c",
            PRINT_VALUE_SOURCE.replace("value.h", name),
        );
        write_header(&env, header, "committed");
        commit_all(&env, "all/repo");
        write_header(&env, header, "edited");
        let options = format!("--include {include_directory}");
        check_bot(&env, &format!("all/repo/solver.c {options}"))
            .assert_stdout_contains("value=edited.");
        check_bot(&env, &format!("all/repo/solver.c@HEAD {options}"))
            .assert_stdout_contains("value=committed.")
            .assert_stdout_contains(&format!("-I {include_directory} "));
    }
}

#[test]
fn later_header_deletions_moves_and_additions_do_not_affect_revision() {
    let env = TestEnv::new();
    let header_check = "#if __has_include(<added.h>)\n#error added.h is visible\n#endif";
    env.write_file(
        "repo/main.c",
        format!("{header_check}\n{PRINT_VALUE_SOURCE}"),
    );
    write_header(&env, "repo/second/value.h", "committed");
    commit_all(&env, "repo");
    fs::remove_file(env.get_path("repo/second/value.h")).unwrap();
    commit_all(env.write_file("repo/second/added.h", ""), "repo");
    write_header(&env, "repo/first/value.h", "moved");
    let options = "--include repo/first --include repo/second";
    check_bot(&env, &format!("repo/main.c@HEAD~1 {options}"))
        .assert_stdout_contains("value=committed.");
    check_bot(&env, &format!("repo/main.c@HEAD {options}"))
        .assert_stdout_contains("added.h is visible");
}

#[test]
fn untracked_library_uses_work_tree_and_submodule_uses_recorded_commit() {
    for (setup, expected) in [
        ("true", "edited"),
        ("echo library >.gitignore", "edited"),
        ("git init -q library", "edited"),
        (
            "cd library; git init -q; git add .; git commit -qm commit; cd ..
            git submodule -q add ./library library",
            "original",
        ),
    ] {
        let env = TestEnv::new();
        env.write_file("repo/main.c", PRINT_VALUE_SOURCE);
        write_header(&env, "repo/library/include/value.h", "original");
        let script =
            format!("cd repo; git init -q; {setup}; git add main.c; git commit -qm commit");
        run_git_script(&env, &script).assert_status(0);
        write_header(&env, "repo/library/include/value.h", "edited");
        check_bot(&env, "repo/main.c@HEAD --include repo/library/include")
            .assert_stdout_contains(&format!("value={expected}."));
    }
}

#[test]
fn a_revision_does_not_get_the_headers_of_another_bots_directory() {
    let env = TestEnv::new();
    env.write_file(
        "repo/main.c",
        PRINT_VALUE_SOURCE.replace("value.h", "rival/value.h"),
    )
    .write_file("repo/rival/main.c", "");
    write_header(&env, "repo/rival/value.h", "private");
    commit_all(&env, "repo");
    check_bot(&env, "repo/main.c@HEAD --include repo")
        .assert_stdout_contains("rival/value.h: No such file");
}

#[test]
fn header_in_cxxflags_comes_from_revision_or_is_rejected() {
    if !has_tool("c++") {
        return;
    }
    let env = TestEnv::new();
    env.write_file(
        "repo/main.cpp",
        PRINT_VALUE_SOURCE.replace("#include \"value.h\"", ""),
    );
    write_header(&env, "repo/value.h", "committed");
    commit_all(&env, "repo");
    write_header(&env, "repo/value.h", "edited");
    check_bot(
        &env,
        "repo/main.cpp@HEAD --include repo --cxxflags '-include value.h'",
    )
    .assert_stdout_contains("value=committed.");
    check_bot(&env, "repo@HEAD --cxxflags '-I. -include value.h'")
        .assert_stdout_contains("value=committed.");
    let repository = env.get_path("repo").display().to_string();
    for flags in [
        format!("-I{repository} -include value.h"),
        format!("-include {repository}/value.h"),
    ] {
        let arguments = format!("repo/main.cpp@HEAD --cxxflags '{flags}'");
        check_bot(&env, &arguments).assert_stdout_contains("does not build");
        check_bot(&env, &format!("{arguments} --no-sandbox"))
            .assert_stdout_contains("--cxxflags names");
    }
}

#[test]
fn an_unchanged_work_tree_shares_its_fingerprint_until_a_header_is_edited_or_committed() {
    let env = TestEnv::new();
    env.write_file("repo/main.c", PRINT_VALUE_SOURCE)
        .write_file("repo/library/all", "#pragma once")
        .write_file("repo/library.h", "")
        .write_file("repo/Makefile", "all:");
    write_header(&env, "repo/value.h", "committed");
    commit_all(&env, "repo");
    env.write_file("repo/library/untracked.h", "");
    let bots = "new=repo/main.c old=repo/main.c@HEAD --include repo";
    let watcher = env.spawn_arena(&format!(
        "ladder {bots} --game racetrack -n 1 --watch --json"
    ));
    let wait_for_fingerprints = |index: usize| {
        let read_output = || fs::read_to_string(env.get_path(".out")).unwrap();
        wait_until("the standings are printed", || {
            read_output().matches('\n').count() > index
        });
        let summary: Value =
            serde_json::from_str(read_output().lines().nth(index).unwrap()).unwrap();
        ["new", "old"].map(|name| get_fingerprint(&summary, name).to_owned())
    };
    let [original_fingerprint, head_fingerprint] = wait_for_fingerprints(0);
    assert_eq!(head_fingerprint, original_fingerprint);
    write_header(&env, "repo/value.h", "edited");
    let [edited_fingerprint, head_fingerprint] = wait_for_fingerprints(1);
    assert_ne!(edited_fingerprint, original_fingerprint);
    assert_eq!(head_fingerprint, original_fingerprint);
    run_git_script(&env, "git -C repo commit -qam commit").assert_status(0);
    assert_eq!(
        wait_for_fingerprints(2),
        [edited_fingerprint.clone(), edited_fingerprint]
    );
    watcher.send_signal(Signal::INT);
    env.wait_for_output(watcher).assert_status(130);
}

#[test]
fn file_parameter_comes_from_revision_if_tracked() {
    let env = TestEnv::new();
    let script = r#"echo "value=$(find ${FILE-} "$@" -type f | sort | xargs cat).""#;
    env.write_file("repo/bot.sh", script)
        .write_file("repo/edited.txt", "old")
        .write_file("repo/deleted.txt", "kept")
        .write_file("repo/data/a.txt", "a1");
    commit_all(&env, "repo");
    fs::remove_file(env.get_path("repo/deleted.txt")).unwrap();
    env.write_file("repo/edited.txt", "new")
        .write_file("repo/untracked.txt", "local")
        .write_file("repo/data/a.txt", "a2")
        .write_file("repo/data/untracked.txt", "b");
    for (bot, expected) in [
        ("repo/bot.sh repo/edited.txt", "new"),
        ("repo/bot.sh@HEAD repo/edited.txt", "old"),
        ("FILE=repo/edited.txt repo/bot.sh@HEAD", "old"),
        ("repo/bot.sh@HEAD repo/deleted.txt", "kept"),
        ("repo/bot.sh@HEAD repo/untracked.txt", "local"),
        ("repo/bot.sh@HEAD repo/data", "a1b"),
    ] {
        check_bot(&env, &format!("'{bot}'")).assert_stdout_contains(&format!("value={expected}."));
    }
}
