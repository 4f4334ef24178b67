//! Tests which scores of a `score-line` judge denote a failure.

use serde_json::json;

use crate::support::env::{TestEnv, select_columns};

/// Creates a `TestEnv` with a judge that reports the solver's output as the score. `settings` is
/// appended to `referee.toml`.
fn create_problem(settings: &str) -> TestEnv {
    let env = TestEnv::new();
    let config =
        format!("cases = '*.in'\ncheck = 'sh judge.sh'\nresult = 'score-line'\n{settings}");
    env.write_file("tools/referee.toml", config)
        .write_file("tools/judge.sh", r#"echo "Score = $(cat)""#)
        .write_file("tools/1.in", "1\n")
        .write_file("zero.sh", "echo 0")
        .write_file("negative.sh", "echo -1")
        .write_file("seven.sh", "echo 7");
    env
}

#[test]
fn ambiguous_score_stops_the_event_and_suggests_failure_score() {
    let env = create_problem("");
    for (solver, objective, suggestion) in [
        ("zero.sh", "min", "`failure_score = 0`"),
        ("negative.sh", "min", "`failure_score = -1`"),
        ("negative.sh", "max", "`failure_score = -1`"),
    ] {
        env.run_arena(&format!(
            "time seven.sh {solver} --referee tools --objective {objective}"
        ))
        .assert_error_contains(&[suggestion, "\"none\""]);
    }
    env.assert_solver_results("--objective min", &[("echo 7", "scored", json!(7), "")]);
    env.assert_solver_results(
        "--objective max",
        &[("echo 0", "bad_reply", json!(null), "Score = 0")],
    );
}

#[test]
fn only_the_declared_scores_are_failures() {
    for (failure_score, expected) in [
        (
            "'none'",
            json!([["negative", 1], ["zero", 1], ["seven", 1]]),
        ),
        ("-1", json!([["zero", 1], ["seven", 1], ["negative", 0]])),
        ("0", json!([["negative", 1], ["seven", 1], ["zero", 0]])),
        (
            "[7, 1e9]",
            json!([["negative", 1], ["zero", 1], ["seven", 0]]),
        ),
    ] {
        let env = create_problem(&format!(
            "objective = 'min'\nfailure_score = {failure_score}"
        ));
        let summary =
            env.run_json("ladder seven.sh zero.sh negative.sh --referee tools --ranking total");
        assert_eq!(select_columns(&summary, &["name", "passed"]), expected);
    }
}

#[test]
fn invalid_score_setting_is_rejected_with_its_line_number() {
    for setting in [
        "failure_score = 'zero'",
        "failure_score = nan",
        "max_score = 100",
    ] {
        create_problem(setting)
            .run_arena("time seven.sh --referee tools --objective max")
            .assert_error_contains(&["referee.toml:4"]);
    }
}
