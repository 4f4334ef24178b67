//! Tests that an event uses exactly the program, arguments, limits and courses that the user
//! specified.

use serde_json::json;

use crate::support::env::{
    SMALLEST_MAZE, TestEnv, WALL_FOLLOWER, as_text, find_bot, select_columns,
};

/// Creates an environment with the maze `cell.txt` and an executable `bin/engine` that always
/// fails. Tests put `bin` on `PATH` to create a name conflict.
fn create_env_with_conflicting_program() -> TestEnv {
    let env = TestEnv::new();
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("bin/engine", "#!/bin/sh\nexit 1\n");
    env.run_shell("chmod +x bin/engine").assert_status(0);
    env
}

#[track_caller]
fn assert_all_bots_escape(env: &TestEnv, bots: &[&str]) {
    env.write_file(
        "l.toml",
        format!(
            "game = 'maze'\ncourses = ['cell.txt']\nbots = [{}]",
            bots.join(",")
        ),
    );
    let summary = env
        .run_shell("PATH=$PWD/bin:$PATH arena ladder l.toml --json")
        .parse_json();
    assert_eq!(
        select_columns(&summary, &["passed"]),
        json!(vec![[2]; bots.len()]),
        "{summary}"
    );
}

#[test]
fn run_command_prefers_program_in_bot_directory() {
    let (env, script) = (
        create_env_with_conflicting_program(),
        format!("#!/bin/bash\n{WALL_FOLLOWER}"),
    );
    env.write_file("own/engine", &script)
        .write_file("built/source", &script);
    env.write_file("handed-in/sort", &script)
        .write_file("handed-in/bot.toml", "run = 'sort'");
    env.write_file("made/source", &script).write_file(
        "made/bot.toml",
        "build = 'install source sort'\nrun = 'sort'",
    );
    env.write_file("tooled/bash/walk", WALL_FOLLOWER);
    assert_all_bots_escape(
        &env,
        &[
            "{ path = 'own', run = 'engine' }",
            "{ path = 'built', build = 'install source engine', run = 'engine --fast' }",
            "{ path = 'built', build = 'install source unheard-of', run = 'unheard-of' }",
            "{ path = 'handed-in', run = 'LEVEL=1 sort 2>&1' }",
            "{ path = 'tooled', run = 'bash bash/walk' }",
            "'handed-in'",
            "'made'",
        ],
    );
}

#[test]
fn ambiguous_program_name_is_rejected() {
    let env = create_env_with_conflicting_program();
    env.write_file("engine", format!("#!/bin/bash\n{WALL_FOLLOWER}"));
    env.run_shell("chmod +x engine; PATH=$PWD/bin:$PATH arena check 'engine --fast'")
        .assert_status(1)
        .assert_stdout_contains("could be ./engine or");
}

#[test]
fn arguments_are_passed_verbatim_and_file_arguments_are_readable() {
    let env = create_env_with_conflicting_program();
    for name in ["3", "0.5", "fast/notes", "weights", "book.txt", "data/book"] {
        env.write_file(name, "here");
    }
    env.write_file(
        "words",
        format!("[ \"$*\" = '--depth 3 --rate=0.5 fast --style=fast' ] || exit 1\n{WALL_FOLLOWER}"),
    );
    env.write_file("results/secret", "").write_file(
        "blind.sh",
        format!("[ -e \"$1\" ] && exit 1\n{WALL_FOLLOWER}"),
    );
    env.write_file(
        "files.sh",
        format!("for file; do grep -q here \"${{file#*=}}\" || exit 1; done\n{WALL_FOLLOWER}"),
    );
    assert_all_bots_escape(
        &env,
        &[
            "'bash words --depth 3 --rate=0.5 fast --style=fast'",
            "'bash blind.sh results'",
            "'bash files.sh book.txt --book=book.txt data/book ./3'",
            "'./files.sh weights --net=weights --book=book.txt data/book'",
        ],
    );
}

#[test]
fn explicit_limit_applies_even_if_equal_to_default() {
    let env = TestEnv::new();
    for (config_lines, flags, expected_minutes) in [
        ("run_time_limit = '5min'", "--time-limit 10min", 5),
        ("run_time_limit = '5min'\ntime_limit = '10min'", "", 5),
        ("time_limit = '10min'", "", 10),
        ("time_limit = '10min'", "--time-limit 2s", 5),
    ] {
        env.write_file(
            "l.toml",
            format!("game = 'maze'\ncount = 1\nbots = ['house:explorer']\n{config_lines}"),
        );
        let summary = env.run_json(&format!("ladder l.toml {flags}"));
        assert_eq!(
            summary["limits"]["run_time_ms"],
            f64::from(expected_minutes * 60_000),
            "{config_lines} {flags}"
        );
    }
    env.run_arena(
        "duel house:random house:explorer --seed 1 -n 5 --size 9 --time-limit 10min --run-time-limit 5min",
    )
    .assert_stdout_contains("--run-time-limit 5m");
}

/// Creates an environment with three roads and a README in `roads`, copies of the roads in `sets`,
/// a solver, and a ladder config for that solver.
fn create_env_with_roads() -> TestEnv {
    let env = TestEnv::new();
    for seed in 1..=3 {
        let road = env
            .run_arena(&format!("gen racetrack --length 30 --seed {seed}"))
            .stdout;
        env.write_file(&format!("roads/{seed}.txt"), &road)
            .write_file(&format!("sets/{seed}/road"), &road);
    }
    env.write_file("roads/README.md", "Roads.")
        .write_file("solver.sh", "echo A");
    env.write_file("l.toml", "game = 'racetrack'\nbots = ['solver.sh']");
    env
}

#[test]
fn all_course_arguments_are_played_regardless_of_flag_position() {
    let env = create_env_with_roads();
    env.write_file(
        "folder.toml",
        "game = 'racetrack'\ncourses = ['roads']\nbots = ['solver.sh', 'sets/*/*']",
    );
    env.write_file("sets/1/other.sh", "echo A");
    let other_and_solver = json!(["other", "solver"]);
    let (solver_only, optimal_and_solver) = (json!(["solver"]), json!(["optimal", "solver"]));
    for (command, expected_run_count, expected_names) in [
        ("time solver.sh --course roads/*.txt", 3, &solver_only),
        ("time --course roads/*.txt solver.sh", 3, &solver_only),
        ("time --course roads/1.txt solver.sh", 1, &solver_only),
        ("time --course sets/*/road solver.sh", 3, &solver_only),
        ("time --course sets/[23] solver.sh", 2, &solver_only),
        ("time --course 'sets/[23]' solver.sh", 2, &solver_only),
        ("time solver.sh --course roads", 3, &solver_only),
        ("time solver.sh --course=roads/*", 3, &solver_only),
        (
            "time house:optimal --course roads/*.txt solver.sh",
            3,
            &optimal_and_solver,
        ),
        (
            "duel --game racetrack --course roads/*.txt house:optimal solver.sh",
            3,
            &optimal_and_solver,
        ),
        (
            "duel house:optimal --course roads/*.txt --game racetrack solver.sh",
            3,
            &optimal_and_solver,
        ),
        ("ladder --course roads/*.txt l.toml", 3, &solver_only),
        ("ladder --course roads/1.txt l.toml", 1, &solver_only),
        ("ladder l.toml --course roads/*.txt", 3, &solver_only),
        ("ladder folder.toml", 3, &other_and_solver),
    ] {
        let summary = env
            .run_shell(&format!("arena {command} --json"))
            .parse_json();
        let mut bot_names: Vec<_> = summary["bots"]
            .as_array()
            .unwrap()
            .iter()
            .map(|bot| as_text(&bot["name"]))
            .collect();
        bot_names.sort_unstable();
        assert_eq!(&json!(bot_names), expected_names, "{command}");
        assert_eq!(
            find_bot(&summary, "solver")["runs"],
            expected_run_count,
            "{command}"
        );
    }
}

#[test]
fn event_is_rejected_if_a_specified_course_would_be_skipped() {
    let env = create_env_with_roads();
    env.write_file(
        "few.toml",
        "game = 'racetrack'\ncount = 2\ncourses = ['roads/*']\nbots = ['solver.sh']",
    );
    env.write_file("damaged/2.road", "30 1\nx")
        .run_shell("cp roads/1.txt damaged/1.road; mkdir empty")
        .assert_status(0);
    for (command, expected_message) in [
        ("ladder few.toml", "raise it to 3"),
        ("ladder few.toml --seed 1 --shard 1/2", "raise it to 3"),
        (
            "duel house:optimal house:cautious --course roads -n 2 --sprt",
            "raise it to 3",
        ),
        ("time solver.sh --course damaged/*", "2.road:"),
        ("time solver.sh --course empty", "matches no course"),
        ("time solver.sh roads/1.txt", "is a course, not a bot"),
        ("time --course roads/*.txt", "name a bot"),
        (
            "duel house:optimal house:cautious solver.sh --course roads/*.txt",
            "two bots",
        ),
        ("ladder l.toml few.toml", "one config"),
    ] {
        env.run_shell(&format!("arena {command}"))
            .assert_error_contains(&[expected_message]);
    }
    assert!(!env.get_path("results").exists());
}
