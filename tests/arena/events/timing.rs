//! Tests `arena time`, which measures and compares solvers, and `arena judge`, which judges a saved
//! answer.

use serde_json::json;

use crate::support::env::{TestEnv, find_bot, get_project_path, has_tool};

#[test]
fn optimal_solver_move_count_equals_par() {
    let env = TestEnv::new();
    env.run_arena("time house:optimal --seed 1 -n 200 -j 2")
        .assert_status(0)
        .assert_stdout_contains("passed 200 of 200");
    for run in env.export_runs("") {
        assert_eq!(run["moves"], run["par"]);
        assert!(
            ["cpu_ms", "wall_ms", "peak_kib"]
                .iter()
                .all(|&key| run[key].as_f64() > Some(0.0)),
            "{run}"
        );
    }
    let answer = env
        .run_shell("arena gen racetrack --seed 1 >road.txt; arena bot optimal <road.txt")
        .assert_status(0)
        .stdout;
    assert_eq!(
        json!(answer.split_whitespace().collect::<Vec<_>>()),
        env.export_runs("")[0]["replies"]
    );
}

#[test]
fn failing_seeds_are_listed_with_reasons() {
    let env = TestEnv::new();
    env.write_file(
        "road.txt",
        "9 1\n22 25\n20 23\n18 21\n18 21\n16 19\n15 18\n13 16\n11 14\n11 14\n",
    )
    .write_file("rash.sh", "echo AL AL AL");
    env.run_arena("time rash.sh --course road.txt --seed 4")
        .assert_status(1)
        .assert_stdout_contains("seed 4 (road.txt): off_road: move 3: speed (3,-3) lands on row 6, column 18; the road is 13 to 16")
        .assert_stdout_contains("Nobody can pass");
}

/// Creates an environment with the solvers `quick.sh` and `slow.sh`, which print the same answer to
/// `road.txt`. `slow.sh` sleeps for 0.4 s first.
pub fn create_fast_and_slow_solvers() -> TestEnv {
    let env = TestEnv::new();
    let answer = env
        .run_shell("arena gen racetrack --seed 1 >road.txt; arena bot optimal <road.txt")
        .stdout;
    env.write_file("quick.sh", format!("echo {answer}"))
        .write_file("slow.sh", format!("sleep 0.4; echo {answer}"));
    env
}

#[test]
fn solvers_are_compared_on_the_same_roads() {
    let env = create_fast_and_slow_solvers();
    let summary = env.run_json("time quick.sh slow.sh --course road.txt --repeat 4");
    let comparison = &summary["comparisons"][0];
    assert_eq!(
        (
            &find_bot(&summary, "slow")["runs"],
            &comparison["extra_moves"]["value"]
        ),
        (&json!(4), &json!(0.0))
    );
    assert!(
        comparison["wall_ratio"]["value"].as_f64() > Some(1.5),
        "{comparison}"
    );
}

#[test]
fn maze_timing_requires_escape_from_both_seats() {
    let env = TestEnv::new();
    env.run_arena("time house:explorer --game maze -n 10")
        .assert_status(0)
        .assert_stdout_contains("passed 20 of 20");
    env.run_arena("time house:random --game maze -n 10 --seed 1")
        .assert_status(1)
        .assert_stdout_contains("trapped");
}

#[test]
fn a_python_solver_is_judged_on_100_roads() {
    if has_tool("python3") {
        let command = format!(
            "time '{}' --seed 1 --length 45 -j 2",
            get_project_path("bots/starters/racetrack/starter.py")
        );
        TestEnv::new()
            .run_arena(&command)
            .assert_status(0)
            .assert_stdout_contains("passed 100 of 100");
    }
}

#[test]
fn grid_reports_min_median_and_max_for_each_solver_and_road() {
    let env = create_fast_and_slow_solvers();
    env.run_shell("arena gen racetrack --seed 2 >other.txt")
        .assert_status(0);
    let command = "time quick.sh house:optimal --course road.txt other.txt --repeat 3 --grid";
    let summary = env.run_json(command);
    let cells = summary["grid"].as_array().unwrap();
    let cell_summaries = cells
        .iter()
        .map(|cell| json!([cell["file"], cell["bot"], cell["passed"], cell["runs"]]));
    assert_eq!(
        json!(cell_summaries.collect::<Vec<_>>()),
        json!([
            ["road.txt", "quick", 3, 3],
            ["road.txt", "optimal", 3, 3],
            ["other.txt", "quick", 0, 3],
            ["other.txt", "optimal", 3, 3]
        ])
    );
    let mut runs = env.export_runs("");
    runs.retain(|run| run["bot"] == "quick" && run["verdict"] == "finished");
    let mut cpu_times_ms: Vec<f64> = runs
        .iter()
        .filter_map(|run| run["cpu_ms"].as_f64())
        .collect();
    cpu_times_ms.sort_by(f64::total_cmp);
    for (key, expected_ms) in ["least", "median", "most"].into_iter().zip(cpu_times_ms) {
        assert!((cells[0]["cpu_ms"][key].as_f64().unwrap() - expected_ms).abs() < 1e-3);
    }
    let stdout = env.run_arena(command).assert_status(1).stdout;
    let row = stdout
        .lines()
        .find(|line| line.starts_with("other.txt"))
        .unwrap();
    assert!(
        row.contains("pass ") && row.contains("off_road "),
        "{stdout}"
    );
}

#[test]
fn answer_file_is_judged_like_solver_output() {
    let env = TestEnv::new();
    let setup_script =
        "arena gen racetrack --seed 1 --length 60 >road.txt; arena bot optimal <road.txt";
    let answer = env.run_shell(setup_script).stdout;
    let answer_text = format!("\u{feff}answer:\r\n{}\r\n", answer.replace(' ', "\r\n"));
    let utf16: Vec<u8> = answer_text
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    env.write_file("answer.txt", utf16)
        .write_file("short.txt", "A");
    env.run_arena("judge road.txt answer.txt")
        .assert_status(0)
        .assert_stdout_contains("finished: reached the end");
    env.run_shell("arena bot optimal <road.txt | arena judge road.txt -")
        .assert_status(0);
    env.run_arena("judge road.txt short.txt").assert_status(1);
    env.run_arena("judge road.txt missing.txt")
        .assert_error_contains(&["missing.txt"]);
    env.run_arena("judge short.txt road.txt")
        .assert_error_contains(&["short.txt"]);
}

#[test]
fn two_course_sample_reports_no_implausible_interval() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    env.run_arena("init .").assert_status(0);
    let command = "time racetrack/starter.py house:optimal --seed 2";
    let output = env
        .run_arena(&format!("{command} -n 2"))
        .assert_stdout_contains("on average, but too few roads to tell\n");
    let large_factor_pattern = regex::Regex::new(r"to (\d{4,}x|over a million)").unwrap();
    assert!(
        !large_factor_pattern.is_match(&output.stdout),
        "{}",
        output.stdout
    );
    env.run_arena(&format!("{command} -n 10"))
        .assert_stdout_contains("on average (95% interval -");
}
