//! Tests the grades, comparisons and reports for solvers that are judged by a tester.

use serde_json::{Value, json};

use crate::support::env::{TestEnv, find_bot, select_columns};

/// Shell code that reads a line and then uses a few tenths of a second of CPU time, regardless of
/// host load.
const CPU_BOUND_SCRIPT: &str = "read -r _; for ((i = 0; i < 150000; i++)); do :; done";

/// Creates five solvers in `subs` and a tester with three cases. Each case is a number that the
/// solver must echo.
fn create_class_env() -> TestEnv {
    let env = TestEnv::new();
    let config = "cases = \"in\"\ncheck = \"cmp -s {input} {output}\"\nresult = \"testlib\"\n";
    env.write_file("problem/referee.toml", config);
    for case_number in 1..=3 {
        env.write_file(
            &format!("problem/in/{case_number}.in"),
            format!("{case_number}\n"),
        );
    }
    for (name, script) in [
        ("crash", "exit 3"),
        ("empty", "true"),
        ("one", "echo 1"),
        ("right", "cat"),
        ("two", "read -r n; echo $((n % 3))"),
    ] {
        env.write_file(&format!("subs/{name}.sh"), script);
    }
    env
}

fn list_baseline_pairs(rows: &Value) -> Value {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| json!([row["bot"], row["baseline"]]))
        .collect()
}

fn render_report(env: &TestEnv) -> String {
    env.run_arena("report --out page.html").assert_status(0);
    std::fs::read_to_string(env.get_path("page.html")).unwrap()
}

/// Creates the tester of [`TestEnv::create_batch_problem`] and the solvers `v1`, `v2` and `v3`,
/// which always score 1, 9 and 5.
fn create_versions_env() -> TestEnv {
    let env = TestEnv::create_batch_problem();
    env.write_file("v1.sh", "echo 1")
        .write_file("v2.sh", "echo 9")
        .write_file("v3.sh", "echo 5");
    env
}

const TESTER_FLAGS: &str = "--referee tools --objective max --seed 0";

#[test]
fn cases_have_equal_weight_in_pass_rate_regardless_of_count() {
    let env = create_class_env();
    for course_count in [3, 4, 5, 20] {
        let command = format!("ladder subs/one.sh subs/two.sh --referee problem -n {course_count}");
        assert_eq!(
            select_columns(&env.run_json(&command), &["name", "pass_rate"]),
            json!([["two", 2.0 / 3.0], ["one", 1.0 / 3.0]]),
            "{course_count}"
        );
    }
}

#[test]
fn csv_has_pass_rate_and_intervals_stay_within_valid_range() {
    let env = create_class_env();
    env.run_shell("arena time subs/* --referee problem")
        .assert_status(1);
    let csv = env
        .run_arena("export --standings --format csv")
        .assert_status(0)
        .stdout;
    let rows = csv::Reader::from_reader(csv.as_bytes()).into_deserialize();
    let rows: Vec<std::collections::HashMap<String, String>> = rows.map(Result::unwrap).collect();
    assert_eq!(rows.len(), 5);
    for (row, passed_count) in rows.iter().zip([3.0, 2.0, 1.0, 0.0, 0.0]) {
        let [pass_rate, low, high] =
            ["pass_rate", "total_low", "total_high"].map(|key| row[key].parse::<f64>().unwrap());
        assert_eq!(
            (pass_rate, row["mean_points"].as_str()),
            (passed_count / 3.0, "")
        );
        assert!(
            [0.0, low, passed_count, high, 3.0].is_sorted() && low < high,
            "{row:?}"
        );
    }

    let env = create_versions_env();
    env.write_file("once.sh", "read -r n; echo $((n == 10 ? 9 : 99))");
    let summary = env.run_json(&format!("time v2.sh once.sh {TESTER_FLAGS} -n 3"));
    assert_eq!(find_bot(&summary, "once")["total_low"], 0.0);
    assert_eq!(summary["differences"][0]["difference_low"], -100.0);
}

#[test]
fn summary_of_many_solvers_has_one_table_and_lists_failures() {
    let env = create_class_env();
    let output = env
        .run_shell("arena time subs/* --referee problem")
        .assert_stdout_contains("2 of 3")
        .assert_stdout_contains("crash on problem/in/1.in: crash")
        .assert_stdout_contains("two on problem/in/3.in: bad_reply");
    assert!(output.stdout.lines().count() < 25, "{}", output.stdout);
    for text in [output.stdout, render_report(&env)] {
        assert!(
            !text.contains("both passed") && !text.contains("Too "),
            "{text}"
        );
    }
    env.run_shell("arena time subs/* --referee problem --against right")
        .assert_stdout_contains("two against right, on the 2 cases that both passed");
    env.run_arena("time subs/crash.sh subs/empty.sh subs/right.sh --referee problem")
        .assert_stdout_contains("Neither empty nor crash passed a case.")
        .assert_stdout_contains(
            "Too few cases to tell: right passed 3 of 3, and crash 0. It takes 6",
        );
}

#[test]
fn insufficient_sample_is_not_reported_as_close_result() {
    let env = create_versions_env();
    env.run_arena(&format!("duel v2.sh v1.sh {TESTER_FLAGS} -n 4"))
        .assert_stdout_contains("Too few seeds to tell: v2's relative score less v1's is +88.89")
        .assert_stdout_contains(
            "It takes 6 seeds that differ, and 4 did; at this rate, play at least 6.",
        );
    env.run_arena(&format!("duel v2.sh v1.sh {TESTER_FLAGS} -n 6"))
        .assert_stdout_contains("v2 is better than v1");
}

#[test]
fn solvers_are_compared_with_previous_or_named_baseline() {
    let env = create_versions_env();
    let time_command = format!("time v1.sh v2.sh v3.sh {TESTER_FLAGS} -n 6 --against");
    for (baseline, expected) in [
        ("previous", json!([["v2", "v1"], ["v3", "v2"]])),
        ("v3", json!([["v1", "v3"], ["v2", "v3"]])),
    ] {
        let played_summary = env.run_json(&format!("{time_command} {baseline}"));
        for summary in [
            played_summary,
            env.run_json(&format!("standings --against {baseline}")),
        ] {
            assert_eq!(list_baseline_pairs(&summary["comparisons"]), expected);
            assert_eq!(list_baseline_pairs(&summary["differences"]), expected);
        }
    }
    env.run_arena("standings --against previous")
        .assert_stdout_contains("v2 is better than v3: v3's relative score less v2's is -44.44");
    env.run_arena(&format!("{time_command} v9 --out none.db"))
        .assert_error_contains(&["v9"]);
    assert!(!env.get_path("none.db").exists());

    let config =
        "referee = \"tools\"\nobjective = \"max\"\nranking = \"total\"\nbots = [\"v?.sh\"]";
    env.write_file("ladder.toml", config);
    env.run_arena("ladder ladder.toml -n 2 --out l.db")
        .assert_status(0);
    assert_eq!(
        select_columns(
            &env.run_json("standings l.db --against previous"),
            &["name", "baseline", "against", "difference"]
        ),
        json!([
            ["v2", "v1", 1.0, 16.0],
            ["v3", "v2", 0.0, -8.0],
            ["v1", null, null, null]
        ])
    );
}

#[test]
fn cpu_contention_warning_is_printed_once_with_solver_name() {
    let env = create_versions_env();
    env.write_file("thinks.sh", format!("{CPU_BOUND_SCRIPT}; echo 5"));
    // Pins the arena and two busy loops to the first core in the test's affinity mask.
    let taskset_prefix = "taskset -c $(taskset -cp $$ | sed 's/.*: //; s/[-,].*//')";
    let busy_loop_command =
        format!("{taskset_prefix} bash -c 'while ((SECONDS < 120)); do :; done' >/dev/null 2>&1 &");
    let contention_script = format!(
        "{busy_loop_command} first=$!; {busy_loop_command} trap \"kill $first $!\" EXIT; {taskset_prefix} arena time thinks.sh v1.sh {TESTER_FLAGS} -n 2"
    );
    let output = env
        .run_shell(&contention_script)
        .assert_status(0)
        .assert_stdout_contains("busy: thinks waited");
    assert_eq!(
        output.stdout.matches("lower --jobs").count(),
        1,
        "{}",
        output.stdout
    );

    let config = "interact = \"bash slow.sh {seed}\"\nresult = \"score-line\"\n";
    env.write_file("tools/referee.toml", config).write_file(
        "tools/slow.sh",
        "sleep 1; echo; read -r n; echo \"Score = $n\" >&2",
    );
    let output = env
        .run_arena(&format!("time thinks.sh {TESTER_FLAGS} -n 1"))
        .assert_status(0);
    assert!(!output.stdout.contains("busy"), "{}", output.stdout);
}

#[test]
fn timeout_summary_omits_uncharged_time_note() {
    let env = create_class_env();
    let config = "cases = \"in/1.in\"\ninteract = \"bash slow.sh {input}\"\nresult = \"testlib\"\n";
    env.write_file("problem/referee.toml", config)
        .write_file("problem/slow.sh", "sleep 0.5; echo; read -r _")
        .write_file("spins.sh", "read -r _; while ((SECONDS < 20)); do :; done");
    let output = env
        .run_arena("time spins.sh --referee problem --time-limit 200ms")
        .assert_stdout_contains("1 timeout");
    assert!(!output.stdout.contains("not charged"), "{}", output.stdout);
}

#[test]
fn report_omits_empty_run_lists() {
    let env = create_class_env();
    env.run_arena("time subs/right.sh --referee problem")
        .assert_status(0);
    let passing_report = render_report(&env);
    for unexpected_text in ["Where each bot lost", "runs listed", "href=\"#bot-"] {
        assert!(
            !passing_report.contains(unexpected_text),
            "{unexpected_text}"
        );
    }
    env.run_arena("time subs/two.sh --referee problem")
        .assert_status(1);
    let failing_report = render_report(&env);
    assert!(
        failing_report.contains("Where each bot lost")
            && failing_report.contains("href=\"#bot-1\"")
    );
}

#[test]
fn insufficient_case_files_are_reported_regardless_of_count() {
    let env = create_class_env();
    for course_count in [3, 9] {
        env.run_arena(&format!(
            "time subs/right.sh subs/two.sh --referee problem -n {course_count}"
        ))
        .assert_stdout_contains(
            "that takes 18 case files, and you have 3. Add more files, since repeats count once.",
        );
    }
}

#[test]
fn checker_exception_is_quoted_from_its_error_line() {
    if !crate::support::env::has_tool("node") {
        return;
    }
    let env = create_class_env();
    let config = "cases = 'in'\ncheck = 'node check.js {input} {output}'\nresult = 'testlib'";
    env.write_file("problem/referee.toml", config)
        .write_file("problem/check.js", "process.exit(answer);")
        .run_arena("time subs/right.sh --referee problem")
        .assert_error_contains(&["ReferenceError: answer is not defined", "check.js:1"]);
}
