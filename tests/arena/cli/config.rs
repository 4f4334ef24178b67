//! Tests that config errors are reported before any run starts, with their location and a suggested
//! fix.

use serde_json::json;

use crate::support::env::{SMALLEST_MAZE, TestEnv, WALL_FOLLOWER, find_bot, select_columns};

#[test]
fn config_error_reports_file_line_and_suggestion() {
    let env = TestEnv::new();
    env.write_file("a.sh", WALL_FOLLOWER);
    let deeply_nested_line = format!("seed = {}", "[".repeat(50_000));
    let too_many_bots_line = format!("bots = [{}]", "'house:random',".repeat(1001));
    for (line, expected_message) in [
        ("time_limt = '1s'", "did you mean `time_limit`?"),
        ("time_limit = 2", "no unit"),
        ("time_limit = '500'", "no unit"),
        ("time_limit = '0s'", "from 1ms"),
        ("memory_limit = 512", "512MiB"),
        ("memory_limit = 'lots'", "256MiB"),
        ("count = 0", "from 1 to"),
        ("count = 1.5", "whole number"),
        ("seed = 9007199254740992", "9,007,199,254,740,991"),
        ("seed = -1", "from 0"),
        ("referee = 'a.sh'", "keep one"),
        ("courses = ['mazes/*.txt']", "matches no course"),
        ("courses = []", "leave it out"),
        ("gauntlet = ['a']", "refereed game"),
        ("maze = { size = [4, 9] }", "use 5 to 30"),
        ("maze = { styles = ['cave'] }", "caves"),
        ("maze = { starts = 'near' }", "anywhere or far"),
        ("maze = { sise = 7 }", "did you mean `size`?"),
        ("racetrack = { length = 5 }", "nobody can pass"),
        ("bots = ['house:explroer']", "did you mean house:explorer?"),
        ("bots = ['house:optimal']", "plays racetrack"),
        ("bots = ['subs/*']", "matches no bot"),
        ("bots = ['missing.py']", "no file or directory"),
        ("bots = [{ pth = 'a.sh' }]", "did you mean `path`?"),
        (
            "bots = [{ path = 'a.sh', mode = 'persistant' }]",
            "did you mean `persistent`?",
        ),
        ("bots = [{ name = 'x' }]", "no `path`"),
        ("bots = [7]", "a bot, such as"),
        ("bots = []", "is empty"),
        ("count = = 3", ""),
        (&deeply_nested_line, ""),
        (&too_many_bots_line, "limit of 1000 bots"),
    ] {
        let bots = if line.starts_with("bots") {
            ""
        } else {
            "bots = ['a.sh']"
        };
        env.write_file("my.toml", format!("game = 'maze'\n{line}\n{bots}"))
            .run_arena("ladder my.toml")
            .assert_error_contains(&["my.toml:2:", "^", expected_message]);
    }
    env.write_file("my.toml", "game = 'mase'\nbots = ['a.sh']")
        .run_arena("ladder my.toml")
        .assert_error_contains(&["my.toml:1:", "did you mean maze?"]);
    env.write_file("my.toml", "count: 5\ngame = 'maze'\nbots = ['a.sh']")
        .run_arena("ladder my.toml")
        .assert_error_contains(&["my.toml:1:"]);
    env.write_file("my.toml", "game = 'maze'\n[maze]\nbots = ['a.sh']")
        .run_arena("ladder my.toml")
        .assert_error_contains(&["my.toml:3:", "move it up"]);
    env.write_file("my.toml", "")
        .run_arena("ladder my.toml")
        .assert_error_contains(&["my.toml", "names no game"]);
    env.write_file("my.toml", "#".repeat(5 << 20))
        .run_arena("ladder my.toml")
        .assert_error_contains(&["my.toml", "over the limit"]);
    assert!(!env.get_path("results").exists());
}

#[test]
fn invalid_flags_are_rejected() {
    let env = TestEnv::new();
    for (flags, expected_message) in [
        ("--time-limit 2", "no unit"),
        ("--memory-limit 512", "no unit"),
        ("-j 100000", "256"),
        ("-n 0", "from 1"),
        ("--seed 9007199254740991 -n 2", "last seed"),
        ("--sprt --elo0 9 --elo1 3", "less than"),
        ("--elo1 3", "--sprt"),
        ("--starts near", "anywhere or far"),
        ("--length 50", "racetrack"),
        ("--game racetrack", "plays maze"),
        ("--course nowhere.txt", "nowhere.txt"),
    ] {
        env.run_arena(&format!("duel house:random house:explorer {flags}"))
            .assert_error_contains(&[expected_message]);
    }
}

#[test]
fn submission_glob_ignores_non_bot_files() {
    let env = TestEnv::new();
    for name in [
        "README.md",
        "README",
        ".DS_Store",
        "__MACOSX/._a.sh",
        "notes.txt",
        "a.sh",
        "a.sh~",
        "b/main.sh",
        "c.zip",
    ] {
        env.write_file(&format!("class/subs/{name}"), WALL_FOLLOWER);
    }
    env.write_file("class/cell.txt", SMALLEST_MAZE).write_file(
        "class/l.toml",
        "game = 'maze'\ncourses = ['*.txt']\nbots = ['subs/*', { path = 'subs/b', mode = 'per-move' }]",
    );
    let summary = env.run_json("ladder class/l.toml");
    assert_eq!(
        select_columns(&summary, &["name", "mode"]),
        json!([["a", "persistent"], ["b", "per-move"], ["c", null]])
    );
}

#[test]
fn flags_override_the_config() {
    let env = TestEnv::new();
    env.write_file("l.toml", "game = 'maze'\nseed = 5\ncount = 9\ntime_limit = '1s'\nmemory_limit = '64MiB'\n[[bots]]\npath = 'house:random'\nname = 'dice'");
    let summary = env.run_json("ladder l.toml --seed 6 -n 2 --time-limit 3s");
    assert_eq!(
        json!([
            summary["seed"],
            find_bot(&summary, "dice")["runs"],
            summary["limits"]["time_ms"],
            summary["limits"]["memory_bytes"]
        ]),
        json!([6, 4, 3000.0, 64 << 20])
    );
}
