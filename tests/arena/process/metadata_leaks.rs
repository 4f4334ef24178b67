//! Tests that no path that a bot can derive leads to private data. Landlock does not restrict
//! `stat`, so such a path would leak file metadata.

use std::collections::HashSet;
use std::path::Path;

use serde_json::json;

use crate::support::env::{CommandOutput, TestEnv, as_text, find_bot};

/// Runs `arena time` with `arguments` on one course, asserts that the run fails, and returns the
/// run's `detail` field.
fn get_failure_detail(env: &TestEnv, arguments: &str) -> String {
    env.run_arena(&format!("time {arguments} -n 1"))
        .assert_status(1);
    as_text(&env.export_runs("")[0]["detail"]).to_owned()
}

/// Creates a tester with 4 cases whose answer files differ in size. `commands` holds the
/// `referee.toml` keys that run the judge.
fn create_tester_env(commands: &str) -> TestEnv {
    let env = TestEnv::new();
    for (index, answer) in ["YES\n", "NO\n", "NO\n", "YES\n"].iter().enumerate() {
        env.write_file(&format!("problem/tests/{index}.in"), format!("{index}\n"))
            .write_file(&format!("problem/tests/{index}.ans"), answer);
    }
    let config = format!("cases = 'tests/*.in'\nresult = 'testlib'\n{commands}");
    env.write_file("problem/referee.toml", config)
        .write_file("problem/check.sh", r#"cmp -s "$1" "$2""#)
        .write_file(
            "problem/interact.sh",
            r#"read -r reply; [ "$reply" = "$(cat "$1")" ]"#,
        );
    env
}

const CHECKER: &str = "check = 'bash check.sh {output} {answer}'";
const INTERACTOR: &str = "interact = 'bash interact.sh {answer}'";
const FIRST_CASE_FLAGS: &str = "--referee problem --course problem/tests/0.in";

/// A solver that infers the answer from the size of the answer file. It searches numbered and
/// listed siblings of its ancestor directories, and the working directories of processes with
/// nearby PIDs.
const SEARCHING_SOLVER: &str = r#"for directory in {..,../..}/{{0..63},*}{,/run} $(seq -f /proc/%.0f/cwd $(($$ - 60)) $(($$ + 60))); do
  [ -e "$directory/arena-case/answer" ] || continue
  if [ "$(stat -c %s "$directory/arena-case/answer")" = 4 ]; then echo YES; else echo NO; fi
  exit
done
echo UNKNOWN"#;

fn count_passed_cases(env: &TestEnv, flags: &str) -> serde_json::Value {
    env.write_file("solver.sh", SEARCHING_SOLVER);
    let summary = env.run_json(&format!("time solver.sh --referee problem -j 1 {flags}"));
    assert_eq!(find_bot(&summary, "solver")["runs"], 4);
    find_bot(&summary, "solver")["passed"].clone()
}

#[test]
fn a_solver_cannot_find_the_directory_of_an_interactor() {
    let env = create_tester_env(INTERACTOR);
    assert_eq!(count_passed_cases(&env, ""), 0);
    assert_eq!(count_passed_cases(&env, "--no-sandbox"), 4);
}

#[test]
fn the_answer_for_a_checker_is_written_after_the_solver_exits() {
    let env = create_tester_env(CHECKER);
    // Without the sandbox, the solver can list the judge's directory.
    assert_eq!(count_passed_cases(&env, "--no-sandbox"), 0);
    assert_eq!(count_passed_cases(&env, ""), 0);
}

#[test]
fn free_disk_space_is_hidden() {
    let env = TestEnv::new();
    env.write_file(
        "bot.sh",
        "stat -f -c %f . >/dev/null 2>&1 && exit 3; exit 4",
    );
    assert!(get_failure_detail(&env, "bot.sh").contains("status 4"));
    assert!(get_failure_detail(&env, "bot.sh --no-sandbox").contains("status 3"));
}

#[test]
fn cache_entry_names_cannot_be_computed_from_content() {
    let list_entries = |env: &TestEnv| -> HashSet<String> {
        env.write_file("bot.sh", "echo YES");
        env.run_json("time bot.sh --referee problem");
        env.list_cache_entries().into_iter().collect()
    };
    let labs = [CHECKER; 2].map(create_tester_env);
    let [first_names, second_names] = labs.each_ref().map(list_entries);
    assert_eq!(first_names.len(), 2);
    assert!(first_names.is_disjoint(&second_names), "{first_names:?}");
    assert_eq!(list_entries(&labs[0]), first_names, "the cache is reused");
}

#[test]
fn a_command_with_absolute_paths_does_not_reveal_their_directories() {
    let env = TestEnv::new();
    let script = r#"[ -e "$(dirname "$0")/data/weights.txt" ] && [ -e "$1" ] && [ -e "$2" ] || exit 5
case "$PWD $0 $* $(env) $(find .)" in *classroom*) exit 3;; esac; exit 4"#;
    let names = ["ada/main.sh", "ada/data/weights.txt", "shared/book.txt"];
    let paths = names.map(|name| {
        let name = format!("classroom/{name}");
        env.write_file(&name, script)
            .get_path(&name)
            .display()
            .to_string()
    });
    let detail = get_failure_detail(&env, &format!("'bash {}'", paths.join(" ")));
    assert!(detail.contains("status 4"), "{detail}");
}

#[test]
fn a_scratch_directory_inside_a_toolchain_cannot_be_listed() {
    let env = TestEnv::new();
    let toolchain = env.get_path("toolchain");
    for directory in ["bin", "lib/tmp"] {
        std::fs::create_dir_all(toolchain.join(directory)).unwrap();
    }
    std::fs::copy(Path::new("/bin/bash"), toolchain.join("bin/bash")).unwrap();
    env.write_file("toolchain/lib/library.txt", "").write_file(
        "bot.sh",
        r#"cat "${BASH%/bin/*}/lib/library.txt" || exit 5; ls ../.. && exit 3; exit 4"#,
    );
    let search_path = format!("{}/bin:/usr/bin:/bin", toolchain.display());
    let mut command = env.build_arena_command("time bot.sh -n 1 --json");
    command
        .env("PATH", search_path)
        .env("TMPDIR", toolchain.join("lib/tmp"));
    let summary = CommandOutput::from_command(&mut command).parse_json();
    assert_eq!(find_bot(&summary, "bot")["verdicts"], json!({"crash": 1}));
    let detail = as_text(&find_bot(&summary, "bot")["failures"][0]["detail"]);
    assert!(detail.contains("status 4"), "{detail}");
}

#[test]
fn no_system_call_reveals_the_metadata_of_an_answer_file() {
    let env = create_tester_env(CHECKER);
    let case_directory = env.get_path("problem/tests");
    env.write_file("problem/tests/0.in", case_directory.to_str().unwrap())
        .compile_c_program("metadata_probe", &[]);
    for (host_features, flags, expected_status) in [
        ("", "", "status 100"),
        ("landlock=1 before-5.19", "", "status 100"),
        ("", "--no-sandbox", "status 112"),
    ] {
        let command_line = format!("time ./metadata_probe {FIRST_CASE_FLAGS} {flags}");
        CommandOutput::from_command(&mut env.build_command_on_host(host_features, &command_line))
            .assert_status(1);
        let runs = env.export_runs("");
        let detail = as_text(&runs[0]["detail"]);
        assert!(detail.contains(expected_status), "{flags}: {detail}");
    }
}

#[test]
fn a_build_cannot_read_the_size_of_an_answer_file() {
    let env = create_tester_env(CHECKER);
    let answer_path = env.get_path("problem/tests/0.ans");
    let build_script = format!("stat -c %s '{}' >size", answer_path.display());
    env.write_file("solver/build.sh", build_script)
        .write_file("solver/main.sh", "exit $((100 + $(cat size)))")
        .write_file(
            "solver/bot.toml",
            "build = 'bash build.sh'\nrun = 'bash main.sh'",
        );
    let detail = get_failure_detail(&env, &format!("solver {FIRST_CASE_FLAGS}"));
    assert!(detail.contains("status 100"), "{detail}");
}

/// Prints the answer of a case of [`create_tester_env`].
const CORRECT_SOLVER: &str = "read -r index; case $index in 0|3) echo YES;; *) echo NO;; esac";

#[test]
fn a_solver_plays_with_a_warning_if_yama_prevents_redaction() {
    let env = create_tester_env(CHECKER);
    env.write_file("solver.sh", CORRECT_SOLVER);
    for (host_features, expects_warning) in [("yama", true), ("", false)] {
        let mut command =
            env.build_command_on_host(host_features, "time solver.sh --referee problem");
        let stderr = CommandOutput::from_command(&mut command)
            .assert_status(0)
            .stderr;
        assert_eq!(stderr.contains("ptrace_scope"), expects_warning, "{stderr}");
    }
}

#[test]
fn the_exit_of_a_background_job_does_not_interrupt_a_brokered_stat() {
    let env = create_tester_env(CHECKER);
    let script = "for index in $(seq 30); do true & [ -d . ] || exit 3; done; wait; exit 4";
    env.write_file("solver.sh", format!("#!/bin/sh\n{script}"));
    let arguments = format!("solver.sh {FIRST_CASE_FLAGS}");
    let detail = get_failure_detail(&env, &arguments);
    assert!(detail.contains("status 4"), "{detail}");
}
