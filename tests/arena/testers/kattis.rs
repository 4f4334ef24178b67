//! Tests support for the settings of a Kattis problem package.

use serde_json::{Value, json};

use crate::support::env::{TestEnv, select_columns};

const CONFIG: &str =
    "cases = 'data'\ncheck = 'sh validator.sh {input} {answer} {feedback}'\nresult = 'kattis'\n";
/// A validator that accepts the output `accept`, or `NAME.txt VALUE`, for which it writes `VALUE`
/// to the feedback file `NAME.txt`.
const SCORING_VALIDATOR: &str = r#"read -r name value
case $name in *.txt) echo "$value" >"$3$name" ;; accept) ;; *) exit 43 ;; esac; exit 42"#;
/// A validator that accepts if its extra arguments, each enclosed in brackets, equal the answer
/// file.
const ARGUMENT_VALIDATOR: &str = r#"expected=$(cat "$2"); shift 3
[ "$(printf '[%s]' "$@")" = "$expected" ] && exit 42; exit 43"#;
const CURRENT_SCORING_METADATA: &str = "problem_format_version: 2025-09\ntype: scoring\n";
const TIME_COMMAND: &str = "time accept.sh --referee tools";

/// Creates a `TestEnv` with a four-case package whose `problem.yaml` is `metadata`. The input of
/// each case is the case's name.
fn create_package(metadata: &str) -> TestEnv {
    let env = TestEnv::new();
    for name in ["sample/1", "secret/a/1", "secret/a/2", "secret/b/1"] {
        env.write_file(&format!("tools/data/{name}.in"), name)
            .write_file(&format!("tools/data/{name}.ans"), "");
    }
    env.write_file("tools/referee.toml", CONFIG)
        .write_file("tools/problem.yaml", metadata)
        .write_file("tools/validator.sh", SCORING_VALIDATOR)
        .write_file("accept.sh", "echo accept");
    env
}

fn get_totals(env: &TestEnv, solvers: &str) -> Value {
    select_columns(
        &env.run_json(&format!("time {solvers} --referee tools")),
        &["name", "total"],
    )
}

#[track_caller]
fn assert_all_pass(env: &TestEnv) {
    assert_eq!(
        select_columns(&env.run_json(TIME_COMMAND), &["passed", "runs"]),
        json!([[4, 4]])
    );
}

#[test]
fn package_objective_determines_solver_order() {
    for key in ["grading", "scoring"] {
        let env = create_package(&format!(
            "type: scoring\nvalidation: custom score\n{key}:\n  objective: min\n"
        ));
        env.write_file("high.sh", "echo score.txt 900")
            .write_file("zero.sh", "echo score.txt 0");
        assert_eq!(
            get_totals(&env, "high.sh zero.sh"),
            json!([["zero", 0.0], ["high", 3600.0]])
        );
        env.run_arena("time high.sh --referee tools --objective max")
            .assert_error_contains(&["problem.yaml has the objective min, not max"]);
        env.run_arena(TIME_COMMAND)
            .assert_error_contains(&["without writing the score file"]);
    }
}

#[test]
fn legacy_validator_flags_are_inherited() {
    let env = create_package("validator_flags: float_tolerance 1e-6\n");
    env.write_file("tools/validator.sh", ARGUMENT_VALIDATOR)
        .write_file("tools/data/testdata.yaml", "output_validator_flags: root\n")
        .write_file("tools/data/secret/testdata.yaml", "# No keys.\n")
        .write_file(
            "tools/data/secret/b/testdata.yaml",
            "output_validator_flags: 007\n",
        );
    for (name, flag) in [
        ("sample/1", "root"),
        ("secret/a/1", "root"),
        ("secret/a/2", "root"),
        ("secret/b/1", "007"),
    ] {
        env.write_file(
            &format!("tools/data/{name}.ans"),
            format!("[float_tolerance][1e-6][{flag}]"),
        );
    }
    assert_all_pass(&env);
}

#[test]
fn validator_arguments_are_passed_unchanged_with_or_without_a_shell() {
    let env = create_package("problem_format_version: 2025-09\n");
    env.write_file("tools/validator.sh", ARGUMENT_VALIDATOR)
        .write_file("tools/data/sample/1.ans", "[]")
        .write_file("tools/data/sample/1.out", "")
        .write_file("tools/data/sample/1.in.statement", "")
        .write_file("tools/data/invalid_input/1.in", "")
        .write_file(
            "tools/data/secret/test_group.yaml",
            "output_validator_args: [1.10, yes]\n",
        )
        .write_file("tools/data/secret/a/1.ans", "[1.10][yes]")
        .write_file(
            "tools/data/secret/a/2.yaml",
            "output_validator_args: [\"it's $HOME; {input} {arguments}\"]\n",
        )
        .write_file(
            "tools/data/secret/a/2.ans",
            "[it's $HOME; {input} {arguments}]",
        )
        .write_file(
            "tools/data/secret/b/test_group.yaml",
            "output_validator_args: []\n",
        )
        .write_file("tools/data/secret/b/1.ans", "[]");
    assert_all_pass(&env);
    env.write_file(
        "tools/referee.toml",
        CONFIG.replace("{feedback}", "{feedback} < {output}"),
    );
    env.run_arena(TIME_COMMAND)
        .assert_error_contains(&["write {arguments}"]);
    env.write_file(
        "tools/referee.toml",
        CONFIG.replace("{feedback}", "{feedback} {arguments} < {output}"),
    );
    assert_all_pass(&env);
}

#[test]
fn ladder_reruns_a_case_when_its_validator_arguments_change() {
    let env = create_package("");
    env.write_file("other.sh", "true").write_file(
        "l.toml",
        "referee = 'tools'\nbots = ['accept.sh', 'other.sh']",
    );
    let count_played_runs = || env.run_json("ladder l.toml")["runs_played"].clone();
    assert_eq!([count_played_runs(), count_played_runs()], [8, 0]);
    env.write_file(
        "tools/data/secret/b/testdata.yaml",
        "output_validator_flags: strict\n",
    );
    assert_ne!(count_played_runs(), 0);
}

#[test]
fn legacy_scores_follow_the_default_grader() {
    let env = create_package("type: scoring\n");
    env.write_file(
        "tools/data/testdata.yaml",
        "grader_flags: ignore_sample\naccept_score: 10\n",
    )
    .write_file("tools/data/secret/testdata.yaml", "grader_flags: sum\n")
    .write_file(
        "tools/data/secret/a/testdata.yaml",
        "grader_flags: avg\naccept_score: 30\n",
    )
    .write_file("risky.sh", "grep -q b/1 || echo score.txt 100");
    // One rejected case rejects the whole submission, regardless of its total score.
    assert_eq!(
        get_totals(&env, "risky.sh accept.sh"),
        json!([["accept", 40.0], ["risky", 100.0]])
    );
    assert!(
        env.run_arena(TIME_COMMAND)
            .assert_status(0)
            .stderr
            .contains("leaves out 1 sample case")
    );

    env.write_file(
        "tools/data/secret/testdata.yaml",
        "grader_flags: always_accept\non_reject: continue\n",
    );
    env.run_arena(TIME_COMMAND)
        .assert_error_contains(&["a/testdata.yaml", "on_reject"]);
    env.write_file("tools/data/secret/a/testdata.yaml", "accept_score: 30\n");
    assert_eq!(
        get_totals(&env, "accept.sh risky.sh"),
        json!([["risky", 200.0], ["accept", 70.0]])
    );
    env.write_file("tools/data/secret/a/testdata.yaml", "range: 0 50\n");
    env.run_arena("time risky.sh --referee tools")
        .assert_error_contains(&["not a number from 0.0 to 50.0"]);
}

#[test]
fn current_format_scores_are_fractions_of_max_score() {
    let env = create_package(CURRENT_SCORING_METADATA);
    env.write_file("half.sh", "echo score_multiplier.txt 0.5")
        .write_file("tools/data/secret/test_group.yaml", "max_score: 90\n");
    assert_eq!(
        get_totals(&env, "half.sh accept.sh"),
        json!([["accept", 90.0], ["half", 45.0]])
    );

    let relative_settings = "score_aggregation: sum\nscore_mode: relative\n";
    env.write_file(
        "tools/data/secret/a/test_group.yaml",
        format!("{relative_settings}max_score: 80"),
    )
    .write_file(
        "tools/data/secret/b/test_group.yaml",
        format!("{relative_settings}max_score: 10"),
    )
    .write_file(
        "group_a.sh",
        "grep -q secret/a && echo score_multiplier.txt 1; true",
    );
    assert_eq!(
        get_totals(&env, "half.sh group_a.sh"),
        json!([["group_a", 80.0], ["half", 45.0]])
    );
    env.run_arena(TIME_COMMAND)
        .assert_error_contains(&["without writing the score file"]);
}

#[test]
fn identical_cases_in_two_groups_both_count() {
    let env = create_package("type: scoring\n");
    env.write_file("tools/data/secret/b/1.in", "secret/a/1")
        .write_file("tools/data/testdata.yaml", "accept_score: 5\n");
    assert_eq!(get_totals(&env, "accept.sh"), json!([["accept", 20.0]]));
}

#[test]
fn package_limits_are_applied() {
    let env = create_package("limits:\n  time_limit: 2.5\n  memory: 300\n  output: 1\n");
    env.write_file("flood.sh", "echo accept; head -c 2000000 /dev/zero");
    let summary = env.run_json("time flood.sh --referee tools --out r.db");
    assert_eq!(env.export_runs("r.db")[0]["verdict"], "over_limit");
    assert_eq!(summary["limits"]["time_ms"], 2500.0);
    assert_eq!(summary["limits"]["memory_bytes"], 300 << 20);

    env.write_file("tools/problem.yaml", "limits:\n  time_multiplier: 3\n");
    env.run_arena(TIME_COMMAND)
        .assert_error_contains(&["time_multiplier", "--time-limit"]);
    env.run_arena(&format!("{TIME_COMMAND} --time-limit 5s"))
        .assert_status(0);
}

#[test]
fn package_is_located_from_its_cases_directory() {
    let env = create_package("type: multi-pass\n");
    env.write_file(
        "judge/referee.toml",
        CONFIG.replace("'data'", "'../tools/data/secret'"),
    );
    env.run_arena("time accept.sh --referee judge")
        .assert_error_contains(&["multi-pass"]);
}

#[test]
fn unsupported_features_are_rejected_by_name() {
    let (legacy_metadata, current_metadata) = ("type: scoring\n", CURRENT_SCORING_METADATA);
    let (metadata_path, group_path) = ("problem.yaml", "data/secret/a/testdata.yaml");
    let current_group_path = "data/secret/a/test_group.yaml";
    for (base_metadata, path, content, expected) in [
        (
            "",
            metadata_path,
            "type: [scoring, multi-pass]",
            "multi-pass",
        ),
        ("", metadata_path, "type: submit-answer", "submit-answer"),
        ("", metadata_path, "type: file-output", "file-output"),
        (
            "",
            metadata_path,
            "validation: custom interactive",
            "`interact`",
        ),
        (
            "",
            metadata_path,
            "problem_format_version: 2031-01",
            "2031-01",
        ),
        ("", metadata_path, "languages: [cpp]", "languages"),
        ("", metadata_path, "limits: {code: 1}", "limits.code"),
        ("", metadata_path, "limits: {output: 100}", "limits.output"),
        (
            "",
            metadata_path,
            "limits: {validation_time: 600}",
            "validation_time",
        ),
        ("", metadata_path, "validator_flag: x", "validator_flag"),
        (
            "",
            metadata_path,
            "name: x\ngrading: {objective: least}",
            "problem.yaml:2",
        ),
        ("", "include/cpp/grader.h", "", "include/"),
        ("", "static_validator/run", "", "static_validator"),
        ("", "data/secret/a/1.files/table.txt", "", ".files"),
        ("", "data/secret/a/1.yaml", "args: [x]", "`args`"),
        (
            "constants: {n: 5}",
            "output_validator/run",
            "{{n}}",
            "constants",
        ),
        (
            legacy_metadata,
            group_path,
            "grading: custom",
            "custom grader",
        ),
        (
            legacy_metadata,
            group_path,
            "grader_flags: min",
            "grader_flags: min",
        ),
        (
            legacy_metadata,
            group_path,
            "max_score: 5",
            "problem_format_version",
        ),
        (
            legacy_metadata,
            "data/testdata.yaml",
            "{grader_flags: always_accept, on_reject: continue, reject_score: 5}",
            "reject_score",
        ),
        (
            current_metadata,
            current_group_path,
            "max_score: 5",
            "pass-fail",
        ),
        (
            current_metadata,
            current_group_path,
            "score_aggregation: min",
            "score_aggregation: min",
        ),
        (
            current_metadata,
            current_group_path,
            "require_pass: sample",
            "require_pass",
        ),
        (
            current_metadata,
            current_group_path,
            "static_validation_score: 5",
            "static_validation_score",
        ),
    ] {
        let env = create_package(base_metadata);
        env.write_file(&format!("tools/{path}"), content);
        env.run_arena(TIME_COMMAND)
            .assert_error_contains(&[path.split(".files").next().unwrap(), expected]);
    }
}
