//! Tests how each command handles a `referee.toml` and its case files.

use serde_json::{Value, json};

use crate::support::env::{TestEnv, as_text, select_columns};

const CHECKER_CONFIG: &str = r#"cases = "data/*"
check = "bash check.sh {input} {output} {answer}"
result = "testlib"
"#;

/// Creates a tester with two addition cases and their answers, a correct solver `right.sh`, and a
/// solver `three.sh` that always prints 3.
fn create_addition_problem() -> TestEnv {
    let env = TestEnv::new();
    env.write_file("tools/referee.toml", CHECKER_CONFIG)
        .write_file("tools/check.sh", r#"cmp -s "$2" "$3""#)
        .write_file("tools/data/a.in", "1 2\n")
        .write_file("tools/data/a.ans", "3\n")
        .write_file("tools/data/a.desc", "A small one.\n")
        .write_file("tools/data/b.in", "\u{feff}20 22\n")
        .write_file("tools/data/b.ans", "42\n")
        .write_file("right.sh", "read -r a b; echo $((a + b))")
        .write_file("three.sh", "echo 3");
    env
}

fn get_column(runs: &[Value], key: &str) -> Value {
    runs.iter().map(|run| run[key].clone()).collect()
}

#[test]
fn case_files_are_played_once_each_with_their_answers_and_tags() {
    let env = create_addition_problem();
    env.write_file(
        "tools/referee.toml",
        format!("{CHECKER_CONFIG}tags = ['A']"),
    );
    let summary = env.run_json("time three.sh right.sh --referee tools --out r.db");
    assert_eq!(
        select_columns(&summary, &["name", "passed", "runs"]),
        json!([["right", 2, 2], ["three", 1, 2]])
    );
    assert_eq!(
        env.export_runs("r.db")[3]["tags"],
        json!({"A": 20, "p2": 22})
    );
    for courses in ["tools/data/b.in", "tools/data/b.ans tools/data/b.in"] {
        let command = format!("time three.sh --referee tools/referee.toml --course {courses}");
        assert_eq!(
            select_columns(&env.run_json(&command), &["passed", "runs"]),
            json!([[0, 1]])
        );
    }
}

#[test]
fn a_ladder_plays_only_new_solvers_and_new_cases() {
    let env = create_addition_problem();
    std::fs::rename(env.get_path("right.sh"), env.get_path("tools/right.sh")).unwrap();
    env.write_file(
        "l.toml",
        "referee = 'tools'\nbots = ['tools/right.sh', 'three.sh']",
    );
    let run_ladder = || env.run_json("ladder l.toml")["runs_played"].clone();
    assert_eq!([run_ladder(), run_ladder()], [4, 0]);
    env.write_file("tools/right.sh", "read -r a b; echo $((b + a))");
    assert_eq!(run_ladder(), 2);
    env.write_file("tools/data/0.in", "0 0\n")
        .write_file("tools/data/0.ans", "0\n");
    assert_eq!(run_ladder(), 2);
    env.write_file("tools/data/0.ans", "1\n");
    assert_eq!(run_ladder(), 2);
    env.write_file("tools/check.sh", r#"diff "$2" "$3""#);
    assert_eq!(run_ladder(), 6);
}

#[test]
fn seeds_are_passed_unchanged_to_generator_and_shards_merge() {
    let env = TestEnv::create_batch_problem();
    let config =
        "referee = 'tools'\nobjective = 'max'\nseed = 0\ncount = 4\nbots = ['all.sh', 'one.sh']";
    env.write_file("all.sh", "cat")
        .write_file("one.sh", "echo 1")
        .write_file("l.toml", config);
    env.run_arena("ladder l.toml --out whole.db")
        .assert_status(0);
    for shard in 1..=2 {
        env.run_arena(&format!("ladder l.toml --shard {shard}/2 --out {shard}.db"))
            .assert_status(0);
    }
    env.run_arena("merge 1.db 2.db --out merged.db")
        .assert_status(0);
    let mut runs = env.export_runs_without_usage("merged.db");
    assert_eq!(runs, env.export_runs_without_usage("whole.db"));
    runs.retain(|run| run["bot"] == "all");
    assert_eq!(get_column(&runs, "score"), json!([10.0, 11.0, 12.0, 13.0]));

    let duel_summary =
        env.run_json("duel all.sh one.sh --referee tools --objective min --sprt --seed 0");
    assert_eq!(as_text(&duel_summary["duel"]["decision"]), "not_stronger");
}

#[test]
fn check_validates_tester_and_solver() {
    let env = create_addition_problem();
    env.run_arena("check --referee tools")
        .assert_status(0)
        .assert_stdout_contains("2 case files")
        .assert_stdout_contains("it fails a solver that replies nonsense");
    env.run_arena("check right.sh --referee tools")
        .assert_status(0)
        .assert_stdout_contains("b.in: scored 1");
    env.run_arena("check three.sh --referee tools")
        .assert_status(1)
        .assert_stdout_contains("b.in: bad_reply");

    env.write_file("tools/check.sh", r#"cmp -s "$1" "$2""#);
    env.run_arena("check --referee tools")
        .assert_stdout_contains("it rejects the answer to tools/data/a.in");
    env.write_file("tools/check.sh", "if then");
    env.run_arena("time right.sh --referee tools")
        .assert_error_contains(&["`check`", "syntax error"]);

    let env = TestEnv::create_batch_problem();
    env.write_file("tools/gen.sh", "echo $SRANDOM");
    env.run_arena("check --referee tools --objective max")
        .assert_status(1)
        .assert_stdout_contains("the same seed produced a different case");
}

#[test]
fn missing_or_conflicting_objective_is_rejected() {
    let env = TestEnv::create_batch_problem();
    env.write_file("all.sh", "cat");
    env.run_arena("time all.sh --referee tools")
        .assert_error_contains(&["--objective max or --objective min"]);
    let env = create_addition_problem();
    env.write_file(
        "tools/referee.toml",
        format!("{CHECKER_CONFIG}objective = 'min'"),
    );
    env.run_arena("time right.sh --referee tools --objective max")
        .assert_error_contains(&["objective min, not max"]);
}

#[test]
fn config_error_is_reported_with_location_and_suggestion() {
    let env = create_addition_problem();
    for (original_text, replacement, expected_messages) in [
        (
            "check =",
            "chekc =",
            ["referee.toml:2", "did you mean `check`"],
        ),
        (
            "{input}",
            "{inptu}",
            ["referee.toml:2", "it can name {input}"],
        ),
        ("{input}", "{bot}", ["referee.toml:2", "cannot name {bot}"]),
        ("bash ", "bash\u{a0}", ["referee.toml:2", "no-break space"]),
        ("check =", "drive =", ["referee.toml:2", "add {bot}"]),
        (
            "data/*",
            "in/*",
            ["referee.toml:1", "matches no course file"],
        ),
        (
            "cases = \"data/*\"",
            "generate = './gen'",
            ["referee.toml:1", "add {seed}"],
        ),
        ("cases = \"data/*\"", "", ["has no cases", "--course"]),
        ("testlib", "icpc", ["referee.toml:3", "`kattis`"]),
        (
            "result = \"testlib\"",
            "",
            ["how its result is read", "score-line"],
        ),
        (
            "result",
            "build = 'echo no rule; false'\nresult",
            ["cannot run", "no rule"],
        ),
    ] {
        env.write_file(
            "tools/referee.toml",
            CHECKER_CONFIG.replace(original_text, replacement),
        );
        env.run_arena("time right.sh --referee tools")
            .assert_error_contains(&expected_messages);
    }
    env.write_file("tools/referee.toml", CHECKER_CONFIG)
        .write_file("tools/data/c.in", "1 1\n");
    env.run_arena("time right.sh --referee tools")
        .assert_error_contains(&["c.in has no answer", "c.ans"]);
}

#[test]
fn answer_files_with_unknown_extension_are_not_treated_as_empty() {
    let env = TestEnv::new();
    env.write_file("right.sh", "echo 2")
        .write_file("tools/data/1.in", "1 1\n");
    let command = "time right.sh --referee tools";
    for cases in ["data", "data/*.in"] {
        let settings = format!(
            "cases = '{cases}'\ncheck = 'cmp -s {{output}} {{answer}}'\nresult = 'testlib'"
        );
        env.write_file("tools/referee.toml", settings)
            .write_file("tools/data/1.expected", "2\n");
        env.run_arena(command).assert_error_contains(&[
            "1.in has no answer",
            "1.ans",
            "data/{name}.expected",
        ]);
    }
    let rename_file = |from, to| std::fs::rename(env.get_path(from), env.get_path(to)).unwrap();
    rename_file("tools/data/1.expected", "tools/1.expected");
    env.run_arena(command)
        .assert_error_contains(&["answers = \"{name}.expected\""]);
    rename_file("tools/1.expected", "tools/data/1.ans");
    assert!(
        !env.run_arena(command)
            .assert_status(0)
            .stderr
            .contains("{answer}")
    );
}
