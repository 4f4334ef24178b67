//! Tests the AtCoder and Topcoder testers, which need no `referee.toml`, using stubs with the same
//! command-line interfaces as the real tools.

use serde_json::json;

use crate::support::env::{TestEnv, get_project_path, has_tool};

const GENERATOR_SOURCE: &str = r#"fn main() {
    let seeds = std::fs::read_to_string(std::env::args().nth(1).unwrap()).unwrap();
    std::fs::create_dir_all("in").unwrap();
    for (line, seed) in seeds.lines().enumerate() {
        let seed: u64 = seed.parse().unwrap();
        std::fs::write(format!("in/{line:04}.txt"), format!("{}\n", seed * 100)).unwrap();
    }
}"#;

const VISUALIZER_SOURCE: &str = r#"fn main() {
    let read = |place| std::fs::read_to_string(std::env::args().nth(place).unwrap()).unwrap();
    println!("Score = {}", if read(1) == read(2) { read(1) } else { "0".into() });
    std::fs::write("vis.html", "picture").unwrap();
}"#;

/// Source of a stub AtCoder `tester` that writes the case to the solver's stdin and reports the
/// solver's reply as the score.
const TESTER_SOURCE: &str = r#"use std::io::{Read, Write};
use std::process::{Command, Stdio};
fn main() {
    let mut words = std::env::args().skip(1);
    let mut case = String::new();
    READ_CASE.read_to_string(&mut case).unwrap();
    let mut command = Command::new(words.next().unwrap());
    let mut solver = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    solver.stdin.take().unwrap().write_all(case.as_bytes()).unwrap();
    let reply = String::from_utf8(solver.wait_with_output().unwrap().stdout).unwrap();
    eprintln!("Score = {}", reply.trim().parse().unwrap_or(0));
}"#;

#[test]
fn atcoder_tools_run_without_configuration() {
    let env = TestEnv::new();
    env.write_file(
        "tools/Cargo.toml",
        "[package]\nname = 'tools'\nversion = '0.1.0'\nedition = '2021'",
    )
    .write_file("tools/src/bin/gen.rs", GENERATOR_SOURCE)
    .write_file("tools/src/bin/vis.rs", VISUALIZER_SOURCE)
    .write_file("tools/in/0000.txt", "42\n");
    let solvers = [
        ("cat", "scored", json!(500), ""),
        ("echo junk", "bad_reply", json!(null), "Score = 0"),
    ];
    env.assert_solver_results("--objective min", &solvers);
    env.assert_solver_results(
        "--objective min --course tools/in",
        &[("cat", "scored", json!(42), "")],
    );
    env.run_arena("time s0.sh --referee tools")
        .assert_error_contains(&["--objective"]);

    let file_reader =
        "/* Usage: <input> <command> */ std::fs::File::open(words.next().unwrap()).unwrap()";
    for case_reader in ["std::io::stdin()", file_reader] {
        env.write_file(
            "tools/src/bin/tester.rs",
            TESTER_SOURCE.replace("READ_CASE", case_reader),
        );
        env.assert_solver_results("--objective min", &solvers);
    }
    assert!(!env.get_path("tools/target").exists() && !env.get_path("tools/vis.html").exists());
}

#[test]
fn topcoder_tester_generates_case_from_seed() {
    if !has_tool("javac") {
        return;
    }
    let env = TestEnv::new();
    let source = get_project_path("tests/topcoder/MarathonController.java");
    let build_script = format!(
        "javac -d classes '{source}'; jar cfe tools com.topcoder.marathon.MarathonController -C classes ."
    );
    env.run_shell(&build_script).assert_status(0);
    env.assert_solver_results(
        "--objective min",
        &[
            (
                "read -r n; echo $((n * 10000000))",
                "scored",
                json!(5e7),
                "",
            ),
            (
                "echo 'Score = 1.0' >&2; echo 2; sleep 20",
                "scored",
                json!(2),
                "",
            ),
            (
                "echo junk",
                "bad_reply",
                json!(null),
                "Cannot parse your output",
            ),
            ("exit 3", "crash", json!(null), "status 3"),
        ],
    );
    env.run_arena("time s0.sh --referee tools --objective min --seed 0")
        .assert_error_contains(&["--seed 1"]);
    assert_eq!(env.export_runs("judged.db")[0]["tags"], json!({"p1": 5}));
    env.run_arena("time s0.sh --referee tools")
        .assert_error_contains(&["--objective"]);
    env.run_arena("time s0.sh --referee tools --objective min --course s1.sh")
        .assert_error_contains(&["makes its own case"]);
}

#[test]
fn a_topcoder_tester_reports_its_objective_and_error_score() {
    if !has_tool("javac") {
        return;
    }
    let env = TestEnv::new();
    let sources = get_project_path("tests/topcoder");
    let script =
        format!("javac -d classes '{sources}'/*.java; jar cfe tools CostTester -C classes .");
    env.run_shell(&script).assert_status(0);
    env.assert_solver_results(
        "",
        &[
            ("echo 0", "scored", json!(0), ""),
            ("echo -1", "scored", json!(-1), ""),
            ("echo junk", "bad_reply", json!(null), "Score = 999"),
        ],
    );
    let summary = env.run_json("standings judged.db --ranking total");
    assert_eq!(summary["objective"], "min");
    assert_eq!(summary["bots"][0]["name"], "s1");
    env.run_arena("time s0.sh --referee tools --objective max")
        .assert_error_contains(&["objective min, not max"]);
}
