//! Tests that a duel or timing continued with `--resume` has the same results as an uninterrupted
//! event.

use rustix::process::Signal;

use crate::support::env::{TestEnv, WALL_FOLLOWER, wait_until};

const DUEL_COMMAND: &str = "duel house:wall-follower house:explorer";

#[test]
fn duel_resumes_to_higher_count_with_stored_settings() {
    let env = TestEnv::new();
    let settings_flags = "--seed 5 --size 7 --time-limit 9s";
    let uninterrupted = env.run_json(&format!(
        "{DUEL_COMMAND} {settings_flags} -n 12 --out whole.db"
    ));
    env.run_json(&format!("{DUEL_COMMAND} {settings_flags} -n 5"));
    env.run_json("duel house:explorer house:wall-follower -n 1");
    let resumed = env.run_json(&format!("{DUEL_COMMAND} -n 12 --resume"));
    assert_eq!(resumed["duel"], uninterrupted["duel"]);
    assert_eq!(resumed["limits"], uninterrupted["limits"]);
    assert_eq!([&resumed["runs_played"], &resumed["runs_reused"]], [28, 20]);

    env.run_arena(&format!("{DUEL_COMMAND} --out whole.db"))
        .assert_error_contains(&["--resume"]);
    for (conflicting_flag, expected_message) in [
        ("--seed 6", "--seed 5"),
        ("--time-limit 1s", "--time-limit 9s"),
        ("--size 9", "--size"),
        ("--sprt", "no --sprt"),
        ("-n 3", "12 courses already"),
    ] {
        env.run_arena(&format!(
            "{DUEL_COMMAND} --out whole.db --resume {conflicting_flag}"
        ))
        .assert_error_contains(&["whole.db", expected_message]);
    }
    env.run_arena("duel house:explorer house:wall-follower --out whole.db --resume")
        .assert_error_contains(&["other bots"]);
    env.run_arena(&format!("{DUEL_COMMAND} --out typo.db --resume"))
        .assert_error_contains(&["typo.db"]);
    assert_eq!(
        env.run_json("standings whole.db")["duel"],
        uninterrupted["duel"]
    );
}

#[test]
fn sprt_resumes_until_decided_and_then_plays_no_runs() {
    let env = TestEnv::new();
    let sprt_flags = "--seed 5 --size 7 --sprt --elo1 60";
    let uninterrupted = env.run_json(&format!("{DUEL_COMMAND} {sprt_flags} --out whole.db"));
    env.run_json(&format!("{DUEL_COMMAND} {sprt_flags} -n 2 --out part.db"));
    let resume_command = format!("{DUEL_COMMAND} --out part.db --resume");
    env.run_arena(&format!("{resume_command} --sprt --elo1 5"))
        .assert_error_contains(&["--elo1 60"]);
    let resumed = env.run_json(&resume_command);
    assert_eq!(resumed["duel"], uninterrupted["duel"]);
    assert_eq!(resumed["runs_reused"], 8);
    for extra_flags in ["", "--sprt", "-n 5000"] {
        let rerun_summary = env.run_json(&format!("{resume_command} {extra_flags}"));
        assert_eq!(rerun_summary["runs_played"], 0);
        assert_eq!(rerun_summary["duel"], uninterrupted["duel"]);
    }
    assert_eq!(
        env.run_json("standings part.db")["duel"],
        uninterrupted["duel"]
    );
}

#[test]
fn killed_duel_resumes_to_same_result_unless_bot_changed() {
    let env = TestEnv::new();
    env.write_file("slow.sh", format!("sleep 0.05\n{WALL_FOLLOWER}"));
    let duel_command = "duel slow.sh house:explorer";
    let settings_flags = "--seed 5 --size 5 -n 16 -j 1";
    let uninterrupted = env.run_json(&format!("{duel_command} {settings_flags} --out whole.db"));
    for (signal, file) in [(Signal::KILL, "killed.db"), (Signal::INT, "stopped.db")] {
        let process = env.spawn_arena(&format!("{duel_command} {settings_flags} --out {file}"));
        wait_until("a run is stored", || {
            !env.run_arena(&format!("export {file}")).stdout.is_empty()
        });
        process.send_signal(signal);
        env.wait_for_output(process);
        let resumed = env.run_json(&format!("{duel_command} --out {file} --resume"));
        assert_eq!(resumed["duel"], uninterrupted["duel"]);
        assert_ne!(resumed["runs_reused"], 0);
    }
    env.write_file("slow.sh", WALL_FOLLOWER);
    env.run_arena(&format!("{duel_command} --out killed.db --resume"))
        .assert_error_contains(&["slow.sh", "has changed"]);
}

#[test]
fn resumed_timing_preserves_repeat_count() {
    let env = TestEnv::new();
    env.run_json("time house:optimal -n 2 --repeat 2 --length 20");
    let resumed = env.run_json("time house:optimal -n 3 --resume");
    assert_eq!([&resumed["runs_played"], &resumed["runs_reused"]], [2, 4]);
}

#[test]
fn inconclusive_duel_prints_resume_command() {
    let env = TestEnv::new();
    let initial_output = env
        .run_arena(&format!("{DUEL_COMMAND} --seed 5 --size 7 -n 5"))
        .assert_stdout_contains("would settle it");
    let command = initial_output
        .stdout
        .lines()
        .find(|line| line.contains("--resume"));
    env.run_shell(command.unwrap())
        .assert_status(0)
        .assert_stdout_contains("10 reused");
}

#[test]
fn undecided_sprt_prints_resume_command() {
    let env = TestEnv::new();
    let initial_output = env.run_arena(&format!(
        "{DUEL_COMMAND} --seed 5 --size 7 --sprt --elo1 60 -n 2"
    ));
    let command = initial_output
        .stdout
        .lines()
        .find(|line| line.ends_with("--resume"));
    let resumed_output = env
        .run_shell(command.expect(&initial_output.stdout))
        .assert_stdout_contains("is not stronger");
    assert!(
        !resumed_output.stdout.contains("--resume"),
        "{}",
        resumed_output.stdout
    );
}

#[test]
fn inconclusive_duel_on_repeated_course_files_suggests_more_files() {
    let env = TestEnv::new();
    env.run_shell("for seed in 1 2 3; do arena gen maze --seed $seed --size 7 > $seed.txt; done")
        .assert_status(0);
    let course_flags = "--course 1.txt --course 2.txt --course 3.txt";
    let output = env
        .run_arena(&format!("{DUEL_COMMAND} {course_flags} --seed 1 -n 9"))
        .assert_stdout_contains("more course files would settle it");
    assert!(!output.stdout.contains("--resume"), "{}", output.stdout);
}
