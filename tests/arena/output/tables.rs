//! Tests which values and statements the summary tables include and omit.

use serde_json::json;

use crate::events::timing::create_fast_and_slow_solvers;
use crate::support::env::{TestEnv, find_bot};

#[test]
fn standings_match_event_summary_but_report_runs_as_stored() {
    let env = TestEnv::new();
    let duel_stdout = env
        .run_arena("duel house:explorer house:random --seed 1 -n 3 --size 5-7")
        .assert_status(0)
        .stdout;
    let standings_stdout = env
        .run_arena("standings")
        .assert_status(0)
        .assert_stdout_contains("6 matches stored in")
        .stdout;
    assert_eq!(
        standings_stdout.replace("6 matches stored", "6 matches played; stored"),
        duel_stdout
    );
}

#[test]
fn duel_omits_metrics_biased_by_stopped_runs() {
    let env = TestEnv::new();
    let stdout = env
        .run_arena("duel house:random house:explorer --seed 1 -n 8 --size 7-9")
        .assert_stdout_contains("; lost to explorer (escaped after ")
        .stdout;
    let header = stdout.lines().find(|line| line.contains("W-D-L")).unwrap();
    assert!(
        !header.contains("escaped") && !header.contains("par"),
        "{header}"
    );
    let summary = env.run_json("standings");
    assert!(find_bot(&summary, "explorer")["passed"].as_u64() > Some(0));
    assert!(find_bot(&summary, "explorer")["moves_per_par"].is_null());
    let page = env
        .run_shell("arena report; cat report.html")
        .assert_status(0)
        .stdout;
    assert!(!page.contains("moves/par"));
}

#[test]
fn an_unbeaten_bot_has_no_worst_course() {
    let env = TestEnv::new();
    env.write_file("sad.sh", "exit 1");
    let stdout = env
        .run_arena("duel house:explorer sad.sh --seed 1 -n 3 --size 7-9")
        .assert_status(0)
        .stdout;
    assert!(!stdout.contains("lost worst"), "{stdout}");
}

#[test]
fn summary_reports_maximum_and_mean_move_time() {
    let env = TestEnv::new();
    env.write_file(
        "nap.sh",
        crate::support::env::WALL_FOLLOWER
            .replace("; do\n", "; do\n  ((++turn == 2)) && sleep 0.3\n"),
    );
    let summary = env.run_json("time nap.sh --game maze --seed 1 -n 1 --size 15 --starts far");
    let [mean_ms, max_ms] =
        ["mean", "worst"].map(|key| find_bot(&summary, "nap")["move_ms"][key].as_f64().unwrap());
    assert!(max_ms > 200.0 && mean_ms < max_ms / 2.0, "{summary}");
}

#[test]
fn undecided_sprt_reports_no_winner() {
    let duel_command = "duel house:explorer house:random --seed 1 -n 12 --size 9-12";
    let env = TestEnv::new();
    env.run_arena(duel_command)
        .assert_stdout_contains("explorer is stronger");
    let sprt_stdout = env
        .run_arena(&format!("{duel_command} --sprt"))
        .assert_stdout_contains("undecided when play ended")
        .stdout;
    assert!(!sprt_stdout.contains("is stronger"), "{sprt_stdout}");
}

#[test]
fn ladder_reports_leader_and_lists_unplayable_bots() {
    let env = TestEnv::new();
    env.write_file("subs/a.sh", "exit 1").write_file("subs/b.sh", "exit 1").write_file("subs/broken.sh", "if then")
        .write_file("l.toml", "game = 'maze'\nseed = 1\ncount = 20\nbots = ['subs/*', 'house:explorer']\n[maze]\nsize = [5, 9]");
    for command in ["arena ladder l.toml", "arena report; cat report.html"] {
        let stdout = env
            .run_shell(command)
            .assert_stdout_contains("explorer leads, clear of the rest.")
            .assert_stdout_contains("too close to call the place of a and b.")
            .assert_stdout_contains("only 20 distinct courses; play more")
            .stdout;
        assert!(
            stdout.lines().any(|line| line.contains("broken")
                && line.contains("unplayable")
                && line.matches('-').count() > 5),
            "{stdout}"
        );
    }
    env.run_arena("ladder l.toml -n 1").assert_stdout_contains(
        "explorer leads so far, but the courses are too few to confirm any rank",
    );
}

#[test]
fn a_timing_compares_the_solvers_that_pass() {
    let env = TestEnv::new();
    env.write_file("rash.sh", "echo A A A A A A A")
        .write_file("broken.sh", "if then");
    for first_solver in ["rash.sh", "broken.sh"] {
        let time_command =
            format!("time {first_solver} house:optimal house:cautious --seed 1 -n 4 --length 40");
        env.run_arena(&time_command)
            .assert_stdout_contains("cautious against optimal, on the 1 road")
            .assert_stdout_contains("cautious used more moves on 1 of 1 road; worst: seed 2");
    }
    let summary =
        env.run_json("time house:cautious house:optimal house:optimal --seed 1 -n 4 --length 40");
    let course_counts: Vec<_> = summary["comparisons"]
        .as_array()
        .unwrap()
        .iter()
        .map(|comparison| &comparison["courses"])
        .collect();
    assert_eq!(json!(course_counts), json!([1, 1, 4]));
}

#[test]
fn timing_reports_speedup_factor() {
    let env = create_fast_and_slow_solvers();
    let stdout = env
        .run_arena("time slow.sh quick.sh --course road.txt --repeat 6")
        .assert_stdout_contains("moves: the same on every road")
        .stdout;
    assert!(
        stdout
            .lines()
            .any(|line| line.contains("wall time: ") && line.contains("x faster (95%")),
        "{stdout}"
    );
}
