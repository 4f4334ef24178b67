//! Tests nested case directories, and answer files that are in a different directory from their
//! cases.

use serde_json::json;

use crate::support::env::{TestEnv, select_columns};

const TIME_COMMAND: &str = "time echo.sh --referee tools";

fn write_config(env: &TestEnv, settings: &str) {
    let judge = "check = 'cmp -s {output} {answer}'\nresult = 'testlib'";
    env.write_file("tools/referee.toml", format!("{judge}\n{settings}"))
        .write_file("echo.sh", "cat");
}

#[track_caller]
fn assert_pass_count(env: &TestEnv, flags: &str, expected_count: u32) {
    let summary = env.run_json(&format!("{TIME_COMMAND} {flags}"));
    assert_eq!(
        select_columns(&summary, &["passed", "runs"]),
        json!([[expected_count, expected_count]])
    );
}

#[test]
fn nested_cases_are_played_or_rejected() {
    let env = TestEnv::new();
    for name in ["sample/1", "secret/small/2", "secret/large/deep/3"] {
        env.write_file(&format!("tools/data/{name}.in"), name)
            .write_file(&format!("tools/data/{name}.ans"), name);
    }
    env.write_file("tools/data/secret/generator/main.py", "");
    for cases in ["data", "data/*", "data/**/*.in"] {
        write_config(&env, &format!("cases = '{cases}'"));
        assert_pass_count(&env, "", 3);
    }
    assert_pass_count(&env, "--course tools/data/secret", 2);
    assert_pass_count(
        &env,
        "--course tools/data/secret/large tools/data/secret/small",
        2,
    );
    env.run_arena(&format!("{TIME_COMMAND} --course 'tools/data/*/*.in'"))
        .assert_error_contains(&["deep/3.in", "tools/data/*/**/*.in"]);
    env.write_file(
        "l.toml",
        "referee = 'tools'\nbots = ['echo.sh', 'other.sh']\ncourses = ['tools/data/*']",
    )
    .write_file("other.sh", "true");
    assert_eq!(env.run_json("ladder l.toml")["runs_played"], 6);

    write_config(&env, "cases = 'data/*/*.in'");
    env.run_arena(TIME_COMMAND).assert_error_contains(&[
        "referee.toml:3",
        "deep/3.in",
        "exclude_cases",
    ]);
    write_config(&env, "cases = 'data/*/*.in'\nexclude_cases = 'data/secret'");
    assert_pass_count(&env, "", 1);
    write_config(&env, "cases = 'data'\nexclude_cases = 'data/secret/large'");
    assert_pass_count(&env, "", 2);
}

#[test]
fn answers_in_another_directory_are_rejected_unless_declared() {
    for (input, answer, template) in [
        ("in/N.in", "out/N.out", "out/{name}.out"),
        (
            "tests/input/inputN.txt",
            "tests/output/outputN.txt",
            "tests/output/output{number}.txt",
        ),
    ] {
        let env = TestEnv::new();
        for number in ["01", "02"] {
            for path in [input, answer] {
                env.write_file(&format!("tools/{}", path.replace('N', number)), number);
            }
        }
        let cases = format!("cases = '{}'", input.replace('N', "*"));
        let answers = format!("answers = \"{template}\"");
        write_config(&env, &cases);
        env.run_arena(TIME_COMMAND)
            .assert_error_contains(&[&answers]);
        write_config(&env, &format!("{cases}\n{answers}"));
        assert_pass_count(&env, "", 2);
        let missing_answer = answer.replace('N', "02");
        std::fs::remove_file(env.get_path(&format!("tools/{missing_answer}"))).unwrap();
        env.run_arena(TIME_COMMAND)
            .assert_error_contains(&["has no answer", &missing_answer]);
    }
}

#[test]
fn checker_that_compares_with_empty_answer_is_rejected() {
    let env = TestEnv::new();
    env.write_file("tools/in/first.in", "1\n");
    write_config(&env, "cases = 'in'");
    env.run_arena(TIME_COMMAND)
        .assert_error_contains(&["accepts an empty output", "`answers = \"none\"`"]);
    write_config(&env, "cases = 'in'\nanswers = 'none'");
    assert!(
        !env.run_arena(TIME_COMMAND)
            .assert_status(1)
            .stderr
            .contains("{answer}")
    );

    let config =
        "cases = 'in'\ncheck = 'sh check.sh {input} {output} {answer}'\nresult = 'testlib'";
    env.write_file("tools/referee.toml", config)
        .write_file("tools/check.sh", r#"cmp -s "$1" "$2""#);
    assert_pass_count(&env, "", 1);
}

#[test]
fn a_solver_cannot_read_declared_answers_in_its_own_directory() {
    let env = TestEnv::new();
    write_config(&env, "cases = 'in'\nanswers = '../solver/keys/{name}.dat'");
    env.write_file("tools/in/1.in", "1\n")
        .write_file("solver/keys/1.dat", "secret\n")
        .write_file("solver/main.sh", "cat keys/1.dat; true");
    let summary = env.run_json("time solver --referee tools");
    assert_eq!(
        select_columns(&summary, &["passed", "runs"]),
        json!([[0, 1]])
    );
}
