//! Tests how the arena derives a verdict and score from a testlib checker's stderr and exit status.

use serde_json::json;

use crate::support::env::{TestEnv, select_columns};

/// A checker that runs the first line of the solver's output as a script, so that each solver
/// selects its own verdict. The script is ROT13-encoded, so that the checker's stderr does not
/// match the solver's output. The script can read the second output line as `$quotation`.
const CHECKER: &str = r#"{ read -r script; read -r quotation; } <"$1"
eval "$(tr a-zA-Z n-za-mN-ZA-M <<<"$script")" >&2"#;

fn create_problem(settings: &str) -> TestEnv {
    let env = TestEnv::new();
    let config = format!(
        "cases = '*.in'\ncheck = 'bash checker.sh {{output}}'\nresult = 'testlib'\n{settings}"
    );
    env.write_file("tools/referee.toml", config)
        .write_file("tools/checker.sh", CHECKER)
        .write_file("tools/1.in", "1\n");
    env
}

/// Returns the source of a solver that makes `CHECKER` print `stderr` and exit with `status`. The
/// solver prints `quotation` as its second line.
fn format_solver(stderr: &str, status: u8, quotation: &str) -> String {
    format!(
        "tr a-zA-Z n-za-mN-ZA-M <<'END'\nprintf \"{stderr}\\n\"; exit {status}\nEND\necho '{quotation}'"
    )
}

/// Asserts the verdict and score for each of `rows`. A row holds the checker's stderr, its exit
/// status, the quotation, the expected verdict and the expected score.
#[track_caller]
fn assert_verdicts(env: &TestEnv, rows: &[(&str, u8, &str, &str, Option<f64>)]) {
    let sources: Vec<_> = rows
        .iter()
        .map(|row| format_solver(row.0, row.1, row.2))
        .collect();
    let solvers = sources.iter().zip(rows);
    let solvers = solvers.map(|(source, row)| (source.as_str(), row.3, json!(row.4), ""));
    env.assert_solver_results("", &solvers.collect::<Vec<_>>());
}

#[test]
fn verdict_is_parsed_despite_other_checker_output() {
    let partial_99 = "partially correct (99)";
    assert_verdicts(
        &create_problem("max_score = 100"),
        &[
            ("ok", 0, "", "scored", Some(100.0)),
            ("points 100", 7, "", "scored", Some(100.0)),
            ("points 0", 7, "", "bad_reply", None),
            (
                r"n = 3\npartially correct (0) none",
                0,
                "",
                "bad_reply",
                None,
            ),
            (
                r"n = 3\npartially correct (1) few",
                1,
                "",
                "partial",
                Some(1.0),
            ),
            (
                r"n = 3\npartially correct (3) few",
                3,
                "",
                "partial",
                Some(3.0),
            ),
            (
                r"n = 3\npartially correct (7) few",
                7,
                "",
                "partial",
                Some(7.0),
            ),
            (
                "partially correct (20) TESTSYS",
                70,
                "",
                "partial",
                Some(20.0),
            ),
            (
                r"points 3 so far\npoints 40 in all",
                7,
                "",
                "partial",
                Some(40.0),
            ),
            ("no newline: points 40", 7, "", "partial", Some(40.0)),
            ("points 40 of max points 100", 7, "", "partial", Some(40.0)),
            (
                r"\033[1;33mpoints \033[0m\033[0m12.5 near",
                7,
                "",
                "partial",
                Some(12.5),
            ),
            (
                r"points 40\nChecker: x\nExit code: 7",
                7,
                "",
                "partial",
                Some(40.0),
            ),
            (
                r"$quotation\npoints 5",
                7,
                "points 100",
                "partial",
                Some(5.0),
            ),
            (
                r"points 5 found\n$quotation",
                7,
                "points 100",
                "partial",
                Some(5.0),
            ),
            (
                r"points 90 possible\npoints 5",
                7,
                "points 5",
                "partial",
                Some(5.0),
            ),
            ("$quotation points 5", 7, "points 100", "partial", Some(5.0)),
            (
                r"$quotation\nwrong answer",
                1,
                partial_99,
                "bad_reply",
                None,
            ),
            ("$quotation", 1, partial_99, "bad_reply", None),
            ("$quotation", 1, "partially correct (1)", "bad_reply", None),
            (r"$quotation\nok", 0, partial_99, "scored", Some(100.0)),
            (r"$quotation\nwrong answer", 1, "FAIL", "bad_reply", None),
            (
                r"n = 3\nwrong answer Exception: cannot open",
                1,
                "",
                "bad_reply",
                None,
            ),
            ("wrong answer ejudge", 5, "", "bad_reply", None),
            ("wrong output format ejudge", 4, "", "bad_reply", None),
            ("unexpected eof", 8, "", "bad_reply", None),
            ("ok Contester", 0xAC, "", "scored", Some(100.0)),
            (
                "wrong output format PE_EXIT_CODE",
                14,
                "",
                "bad_reply",
                None,
            ),
            ("points 30 POINTS_EXIT_CODE", 0, "", "partial", Some(30.0)),
        ],
    );
}

#[test]
fn checker_failure_is_an_error_and_not_a_verdict() {
    let env = create_problem("");
    // The failure does not depend on the output, so no solver is excluded for it.
    for script in [
        r"printf 'n = 3\nFAIL bad answer'; exit 3",
        r"printf 'FAIL ejudge'; exit 6",
        r"printf 'points 5\nTraceback (most recent call last):\nKeyError'; exit 1",
        r"printf 'points points_info=5'; exit 7",
    ] {
        env.write_file("tools/checker.sh", format!("exec >&2; {script}"))
            .write_file("solver.sh", "echo 1");
        env.run_arena("time solver.sh --referee tools")
            .assert_error_contains(&["`check`"]);
    }
}

#[test]
fn a_partial_score_ranks_below_ok_and_is_not_a_pass() {
    let env = create_problem("");
    env.write_file("correct.sh", format_solver("ok", 0, ""))
        .write_file("half.sh", format_solver("partially correct (50)", 50, ""))
        .write_file("zero.sh", format_solver("points 0", 7, ""));
    assert_eq!(
        select_columns(
            &env.run_json("ladder zero.sh half.sh correct.sh --referee tools"),
            &["name", "total", "pass_rate"]
        ),
        json!([
            ["correct", 1.0, 1.0],
            ["half", 0.5, 0.0],
            ["zero", 0.0, 0.0]
        ])
    );
}

#[test]
fn mixing_ok_and_points_requires_max_score_across_commands() {
    let env = create_problem("");
    env.write_file("bots/half.sh", format_solver("points 50", 7, ""))
        .write_file("ladder.toml", "referee = 'tools'\nbots = ['bots/*']");
    let get_totals = || select_columns(&env.run_json("ladder ladder.toml"), &["name", "total"]);
    env.write_file("bots/low.sh", format_solver("points 2", 7, ""));
    assert_eq!(get_totals(), json!([["half", 50.0], ["low", 2.0]]));
    env.write_file("bots/correct.sh", format_solver("ok", 0, ""));
    env.run_arena("ladder ladder.toml")
        .assert_error_contains(&["`max_score`"]);

    let config = std::fs::read_to_string(env.get_path("tools/referee.toml")).unwrap();
    env.write_file("tools/referee.toml", format!("{config}max_score = 10"));
    env.run_arena("ladder ladder.toml")
        .assert_error_contains(&["above the maximum of 10"]);
    env.write_file("tools/referee.toml", format!("{config}max_score = 80"));
    assert_eq!(
        get_totals(),
        json!([["correct", 80.0], ["half", 50.0], ["low", 2.0]])
    );
}

#[test]
fn verdict_in_report_file_is_not_inferred_from_exit_status() {
    let env = create_problem("");
    env.write_file(
        "solver.sh",
        format_solver("See file to check exit message", 0, ""),
    );
    env.run_arena("time solver.sh --referee tools")
        .assert_error_contains(&["report file"]);
}

#[test]
fn zero_points_pass_under_min_objective() {
    assert_verdicts(
        &create_problem("objective = 'min'"),
        &[
            ("points 0", 7, "", "scored", Some(0.0)),
            (
                r"points 9 found\n$quotation",
                7,
                "points 1",
                "scored",
                Some(9.0),
            ),
        ],
    );
}

#[test]
fn interactor_points_are_preserved_when_checker_accepts() {
    let env = create_problem("interact = 'bash interactor.sh'");
    env.write_file(
        "tools/interactor.sh",
        "read -r _; echo 'points 30' >&2; exit 7",
    )
    .write_file("tools/checker.sh", r#"grep -q yes "$1""#);
    env.assert_solver_results(
        "",
        &[
            ("echo yes", "scored", json!(30), ""),
            ("echo no", "bad_reply", json!(null), ""),
        ],
    );
}
