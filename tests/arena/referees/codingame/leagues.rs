//! Tests detection of the league when `--league` is not specified.

use super::{MAIN_CLASS_BYTES, MAIN_CLASS_PATH, create_jar_env, write_jar};
use crate::support::env::CommandOutput;

const DUEL_COMMAND: &str = "duel one two --referee game.jar -n 1";

#[test]
fn highest_working_league_is_detected_once() {
    let cases = [
        ("throw", 3),
        ("exit", 3),
        ("end", 3),
        ("12", 19),
        ("20", 19),
    ];
    for (fallback, expected) in cases {
        let Some(env) = create_jar_env(&format!("units=2,5,12\nfallback={fallback}")) else {
            return;
        };
        assert_eq!(env.run_json(DUEL_COMMAND)["league"], expected, "{fallback}");
        if fallback == "throw" {
            let second_output = CommandOutput::from_command(
                env.build_arena_command(DUEL_COMMAND)
                    .env("ARENA_LOG", "debug"),
            )
            .assert_stdout_contains("league 3");
            assert!(
                !second_output.stderr.contains("trying the game"),
                "{}",
                second_output.stderr
            );
            env.run_arena(&format!("{DUEL_COMMAND} --league 19"))
                .assert_error_contains(&["unknown league", "--league"]);
        }
    }
}

#[test]
fn player_count_can_differ_between_leagues() {
    let Some(env) = create_jar_env("units=2,5,12\nmost=3\nthreePlayerLeague=3") else {
        return;
    };
    let summary = env.run_json(DUEL_COMMAND);
    assert_eq!([&summary["league"], &summary["players"]], [19, 3]);
}

#[test]
fn inconclusive_league_detection_is_an_error_that_suggests_a_league() {
    let cases = [
        ("fallback=0", "becomes zero"),
        ("fallback=0\nprintsNoise=1", "becomes zero"),
        ("fallback=2", "as in league 1 again"),
        ("lastFinishingLeague=3", "no scoring table"),
    ];
    for (settings, expected_error) in cases {
        let Some(env) = create_jar_env(&format!("units=2,5,12\n{settings}")) else {
            return;
        };
        env.run_arena(DUEL_COMMAND)
            .assert_error_contains(&[expected_error, "Pass --league 3"]);
        assert_eq!(
            env.run_json(&format!("{DUEL_COMMAND} --league 3"))["league"],
            3
        );
    }
}

#[test]
fn undetectable_league_dependence_is_an_error() {
    let Some(env) = create_jar_env("") else {
        return;
    };
    let entries = [
        (MAIN_CLASS_PATH, MAIN_CLASS_BYTES.as_deref().unwrap()),
        ("game.properties", b""),
        ("com/codingame/game/Scoring.class", b"getLeagueLevel"),
    ];
    write_jar(&env, "game.jar", &entries);
    env.run_arena(DUEL_COMMAND)
        .assert_error_contains(&["every league starts identically", "--league 1"]);
}

#[test]
fn config_directory_declares_league_and_player_count() {
    let settings = "units=2,5,12\nfallback=0\nmost=3";
    let Some(env) = create_jar_env(settings) else {
        return;
    };
    let entries = [
        (MAIN_CLASS_PATH, MAIN_CLASS_BYTES.as_deref().unwrap()),
        ("game.properties", settings.as_bytes()),
        ("config/level1/Boss.py", b""),
        ("config/level2/Boss.py", b""),
    ];
    env.write_file(
        "project/target/game.jar",
        std::fs::read(env.get_path("game.jar")).unwrap(),
    )
    .write_file("project/config/level1/Boss.py", "")
    .write_file("project/config/level3/Boss.py", "")
    .write_file(
        "project/config/config.ini",
        "type=multi\r\nmin_players = 3\r\n",
    );
    let summary = env.run_json("duel one two --referee project/target/game.jar -n 1");
    assert_eq!([&summary["league"], &summary["players"]], [3, 3]);
    write_jar(&env, "game.jar", &entries);
    assert_eq!(env.run_json(DUEL_COMMAND)["league"], 2);
}
