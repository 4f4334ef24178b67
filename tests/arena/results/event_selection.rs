//! Tests that commands which read results select the intended file and event, and detect incomplete
//! events.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::env::{SMALLEST_MAZE, TestEnv, WALL_FOLLOWER, wait_until};

const LADDER_CONFIG: &str =
    "game = 'maze'\ncount = 6\nbots = ['house:explorer', 'house:random']\n[maze]\nsize = 7";

fn get_graded_run_count(env: &TestEnv, flags: &str) -> Value {
    let output = env
        .run_arena(&format!("export --standings {flags}"))
        .assert_status(0);
    let first_row: Value = serde_json::from_str(output.stdout.lines().next().unwrap()).unwrap();
    first_row["runs"].clone()
}

#[test]
fn standings_match_the_ladder_and_report_their_source() {
    let env = TestEnv::new();
    let ladder_summary = env
        .write_file("l.toml", LADDER_CONFIG)
        .run_json("ladder l.toml");
    assert_eq!(env.run_json("standings")["bots"], ladder_summary["bots"]);
    for command in ["standings", "export", "replay", "report --out r.html"] {
        let stderr = env.run_arena(command).assert_status(0).stderr;
        assert!(stderr.contains("results/l.db, event 1 of 1"), "{stderr}");
    }
    env.run_arena("standings --event 2")
        .assert_error_contains(&["has 1 event", "--list"]);
}

#[test]
fn interrupted_ladder_with_a_new_bot_cannot_export_grades() {
    let env = TestEnv::new();
    env.write_file("l.toml", LADDER_CONFIG)
        .run_json("ladder l.toml -n 200");
    env.write_file("late.sh", format!("sleep 0.2\n{WALL_FOLLOWER}"))
        .write_file(
            "l.toml",
            LADDER_CONFIG.replace("bots = [", "bots = ['late.sh', "),
        );
    let arena = env.spawn_arena("ladder l.toml -n 200");
    wait_until("the late entry has finished a course", || {
        let event_list = env.run_json("standings --list");
        event_list["events"][1]["courses"].as_u64() > Some(0)
    });
    arena.send_signal(Signal::INT);
    env.wait_for_output(arena).assert_status(130);

    env.run_arena("export --standings").assert_error_contains(&[
        "unfinished",
        "of its 200 courses",
        "--partial",
    ]);
    assert!(get_graded_run_count(&env, "--partial").as_u64().unwrap() < 400);
    assert_eq!(get_graded_run_count(&env, "--event 1"), 400);
    let events = &env.run_json("standings --list")["events"];
    assert_eq!(
        [&events[0]["finished"], &events[1]["finished"]],
        [true, false]
    );
}

#[test]
fn single_shard_cannot_export_grades() {
    let env = TestEnv::new();
    env.write_file("l.toml", LADDER_CONFIG)
        .run_json("ladder l.toml --seed 1 --shard 1/2");
    env.run_arena("export --standings")
        .assert_error_contains(&["1/2", "merge"]);
    assert_eq!(get_graded_run_count(&env, "--partial"), 6);
}

#[test]
fn rerun_with_lower_count_does_not_hide_earlier_courses() {
    let env = TestEnv::new();
    env.write_file("l.toml", LADDER_CONFIG)
        .run_json("ladder l.toml");
    assert_eq!(env.run_json("ladder l.toml -n 2")["courses"], 2);
    assert_eq!(env.run_json("standings")["courses"], 6);
    assert_eq!(env.export_runs("").len(), 24);
    assert_eq!(get_graded_run_count(&env, ""), 12);
    assert_eq!(get_graded_run_count(&env, "--event 2"), 4);

    env.write_file("late.sh", WALL_FOLLOWER)
        .write_file(
            "l.toml",
            LADDER_CONFIG.replace("bots = [", "bots = ['late.sh', "),
        )
        .run_json("ladder l.toml -n 2");
    env.run_arena("export --standings")
        .assert_error_contains(&["only 2 of its 6 courses", "--event 3"]);
}

#[test]
fn export_requires_event_flag_after_settings_change() {
    for changed_flags in ["--time-limit 1s", "--seed 5"] {
        let env = TestEnv::new();
        let first_summary = env
            .write_file("l.toml", LADDER_CONFIG)
            .run_json("ladder l.toml");
        env.run_json(&format!("ladder l.toml -n 2 {changed_flags}"));
        env.run_arena("export --standings").assert_error_contains(&[
            "event is ambiguous",
            "--event 1",
            "--event 2",
            &changed_flags[2..],
        ]);
        env.run_arena("standings --list")
            .assert_stdout_contains("--size 7");
        assert_eq!(get_graded_run_count(&env, "--event 1"), 12);
        assert!(
            env.run_arena("standings")
                .assert_status(0)
                .stderr
                .contains("--event 1")
        );

        let second_summary = env.run_json("ladder l.toml");
        assert_eq!(second_summary["seed"], first_summary["seed"]);
        assert_eq!(second_summary["runs_played"], 0);
        assert_eq!(get_graded_run_count(&env, ""), 12);
    }
}

#[test]
fn configs_with_the_same_file_name_use_separate_results() {
    let env = TestEnv::new();
    env.write_file("A/maze.toml", LADDER_CONFIG)
        .write_file("B/maze.toml", LADDER_CONFIG);
    let [first, second] =
        ["A", "B"].map(|directory| env.run_json(&format!("ladder {directory}/maze.toml")));
    assert_ne!(first["seed"], second["seed"]);
    assert_ne!(first["results"], second["results"]);
    for (directory, before) in [("A", first), ("B", second)] {
        let second_summary = env.run_json(&format!("ladder {directory}/maze.toml"));
        assert_eq!(second_summary["seed"], before["seed"]);
        assert_eq!(second_summary["runs_played"], 0);
    }
}

#[test]
fn config_resolves_its_results_from_any_working_directory() {
    for first_directory in ["class", ".", "elsewhere"] {
        let env = TestEnv::new();
        env.write_file("class/maze.toml", LADDER_CONFIG)
            .write_file("elsewhere/note", "");
        let run_ladder_in = |directory: &str| {
            let config = env.get_path("class/maze.toml");
            let script = format!("cd {directory} && arena ladder {} --json", config.display());
            env.run_shell(&script).assert_status(0).parse_json()
        };
        let first = run_ladder_in(first_directory);
        for directory in ["class", ".", "elsewhere"] {
            let second_summary = run_ladder_in(directory);
            let seed_and_run_count = json!([second_summary["seed"], second_summary["runs_played"]]);
            assert_eq!(
                seed_and_run_count,
                json!([first["seed"], 0]),
                "{first_directory} {directory}"
            );
        }
    }
}

#[test]
fn adding_or_removing_a_course_file_affects_only_its_runs() {
    let env = TestEnv::new();
    let config = "game = 'maze'\ncourses = ['m/*']\nbots = ['house:explorer', 'house:random']";
    env.write_file("l.toml", config)
        .write_file("m/b.txt", SMALLEST_MAZE);
    env.write_file("m/c.txt", SMALLEST_MAZE.replace('^', "v"));
    assert_eq!(env.run_json("ladder l.toml")["runs_played"], 8);
    env.write_file("m/a.txt", SMALLEST_MAZE.replace('^', "<"));
    let second_summary = env.run_json("ladder l.toml");
    assert_eq!(
        [
            &second_summary["runs_played"],
            &second_summary["runs_reused"]
        ],
        [4, 8]
    );

    std::fs::remove_file(env.get_path("m/b.txt")).unwrap();
    assert_eq!(env.run_json("ladder l.toml")["runs_played"], 0);
    assert_eq!(get_graded_run_count(&env, ""), 4);
}

#[test]
fn results_are_found_after_the_directory_is_renamed() {
    let env = TestEnv::new();
    env.write_file("class/ann.sh", WALL_FOLLOWER).write_file(
        "class/maze.toml",
        LADDER_CONFIG.replace("bots = [", "bots = ['ann.sh', "),
    );
    let first = env.run_json("ladder class/maze.toml");
    let script = "mv class fall && cd fall && arena ladder maze.toml --json";
    assert_eq!(
        env.run_shell(script).assert_status(0).parse_json()["seed"],
        first["seed"]
    );
}
