//! Tests that common beginner coding patterns either work or are diagnosed with the correct cause.

use crate::support::env::{TestEnv, WALL_FOLLOWER, as_text, find_bot, has_tool};

#[test]
fn single_file_bot_writes_to_its_directory_and_state_resets_between_runs() {
    if !has_tool("python3") {
        return;
    }
    let source = "import os
with open(os.path.join(os.path.dirname(os.path.abspath(__file__)), 'state'), 'a') as state:
    print('x', file=state)
print('X ' * os.path.getsize(state.name))";
    let env = TestEnv::new();
    env.write_file("bot.py", source);
    env.run_arena("time bot.py --game racetrack -n 3 -j 1 --out r.db");
    let moves: Vec<_> = env
        .export_runs("r.db")
        .iter()
        .map(|run| run["moves"].clone())
        .collect();
    assert_eq!(moves, [2, 2, 2]);
    assert!(!env.get_path("state").exists());
}

#[test]
fn unsupported_operations_are_diagnosed_in_check_and_run_details() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    let outside_path = env.get_path("state").display().to_string();
    let write_outside = format!("open('{outside_path}', 'w')");
    let prompting_source =
        "while True:\n  [input('Row: ') for _ in range(4)]\n  print('UP', flush=True)";
    for (name, game, source, expected_cause) in [
        (
            "path",
            "maze",
            &*write_outside,
            &*format!("absolute path \"{outside_path}\""),
        ),
        (
            "drive",
            "maze",
            r"open(r'C:\Users\me\a.txt')",
            r#"absolute path "C:\Users\me\a.txt""#,
        ),
        (
            "pool",
            "maze",
            "import multiprocessing\nmultiprocessing.Lock()",
            "in one process",
        ),
        ("asks", "maze", prompting_source, "print no prompt"),
        (
            "road",
            "racetrack",
            "input('Enter the road: ')",
            "print no prompt",
        ),
        (
            "lacks",
            "maze",
            "import no_such_package",
            "imports \"no_such_package\"",
        ),
        (
            "draws",
            "maze",
            "import tkinter\ntkinter.Tk()",
            "has no screen",
        ),
        (
            "dials",
            "maze",
            "import socket\nsocket.socket()",
            "allows no sockets",
        ),
    ] {
        env.write_file(&format!("{name}.py"), source);
        let output = env
            .run_arena(&format!("check {name}.py --game {game}"))
            .assert_status(1);
        let (_, likely_cause) = output
            .stdout
            .split_once("Likely cause:")
            .expect(&output.stdout);
        assert!(likely_cause.contains(expected_cause), "{}", output.stdout);
        assert!(!output.stdout.contains("--no-sandbox"), "{}", output.stdout);
        env.run_arena(&format!(
            "time {name}.py --game {game} -n 1 --out {name}.db"
        ));
        let runs = env.export_runs(&format!("{name}.db"));
        assert!(
            as_text(&runs[0]["detail"]).contains(expected_cause),
            "{runs:?}"
        );
    }
}

#[test]
fn check_warns_about_stale_state_file_and_unused_absolute_path() {
    let env = TestEnv::new();
    let per_move_source = WALL_FOLLOWER.replace("done", "echo new >state; exit; done");
    env.write_file("left/bot.sh", per_move_source)
        .write_file("left/state", "old")
        .write_file("left/data", "only read");
    let output = env
        .run_arena("check left")
        .assert_stdout_contains("it overwrites \"state\"");
    assert!(!output.stdout.contains("\"data\""), "{}", output.stdout);
    env.write_file(
        "quiet.sh",
        format!("state='/home/me/state'\n{WALL_FOLLOWER}"),
    )
    .run_arena("check quiet.sh")
    .assert_status(0)
    .assert_stdout_contains("- it uses the absolute path \"/home/me/state\"");
}

#[test]
fn bot_with_missing_run_script_is_unplayable() {
    let env = TestEnv::new();
    let cases = [
        ("python3", "python3 -u bot.py --depth 3", "bot.py"),
        ("python3", "python3 -m bot", "bot"),
        ("python3", "DEPTH=3 python3 src/bot.py", "src/bot.py"),
        ("node", "node bot.js", "bot.js"),
        ("ruby", "ruby bot.rb", "bot.rb"),
        ("perl", "perl -I lib bot.pl", "bot.pl"),
        ("bash", "bash bot.sh", "bot.sh"),
        ("bash", "sh ./bot.sh", "./bot.sh"),
        ("php", "php bot.php", "bot.php"),
        ("java", "java -jar bot.jar", "bot.jar"),
        ("java", "java Bot.java", "Bot.java"),
    ];
    let cases: Vec<_> = cases.iter().filter(|(tool, ..)| has_tool(tool)).collect();
    for (index, (_, run_command, _)) in cases.iter().enumerate() {
        env.write_file(
            &format!("class/s{index}/bot.toml"),
            format!("run = '{run_command}'"),
        )
        .write_file(&format!("class/s{index}/solution.py"), "");
    }
    // This bot's script exists. `errtrace` is the value of `-o`, not a script path.
    env.write_file("class/sound/bot.toml", "run = 'bash -o errtrace walk.sh'")
        .write_file("class/sound/walk.sh", format!("{WALL_FOLLOWER}\nexit 1"));
    let ladder = env.run_arena("ladder class/* house:random -n 1 --size 5 --json");
    let summary: serde_json::Value = serde_json::from_str(&ladder.stdout).expect(&ladder.stderr);
    for (index, (_, run_command, script)) in cases.iter().enumerate() {
        assert_eq!(
            find_bot(&summary, &format!("s{index}"))["problem"],
            format!(
                "the `run` of its bot.toml names \"{script}\", which is not there; correct that. It has solution.py"
            ),
            "{run_command}"
        );
    }
    assert!(find_bot(&summary, "sound")["problem"].is_null());
    let check = env
        .run_arena("check class/s0")
        .assert_status(1)
        .assert_stdout_contains("is not there");
    assert!(!check.stdout.contains("absolute path"), "{}", check.stdout);
}

#[test]
fn interpreter_path_in_stderr_is_not_reported_as_an_absolute_path() {
    let env = TestEnv::new();
    let error_message =
        "/opt/py/bin/python3: can't open file 'a.py': [Errno 2] No such file or directory";
    env.write_file("bot/main.sh", "cat words >&2; exit 2")
        .write_file("bot/words", error_message);
    let check = env
        .run_arena("check bot")
        .assert_status(1)
        .assert_stdout_contains("can't open file");
    assert!(!check.stdout.contains("absolute path"), "{}", check.stdout);
}

/// Asserts that `check` and the stored results both give `expected` as the cause.
#[track_caller]
fn assert_diagnosed(env: &TestEnv, arguments: &str, expected: &str) {
    env.run_arena(&format!("check {arguments}"))
        .assert_status(1)
        .assert_stdout_contains(expected);
    let summary = env.run_json(&format!("time {arguments} -n 1"));
    let result = &summary["bots"][0];
    let detail = [&result["problem"], &result["failures"][0]["detail"]].map(as_text);
    assert!(detail.concat().contains(expected), "{result}");
}

#[test]
fn a_pause_after_the_reply_is_diagnosed() {
    let env = TestEnv::new();
    let expected = "remove that read, and exit after the reply";
    if has_tool("python3") {
        let pause = "input('Press Enter to exit')";
        let walker = "_, a, b, c = [input() for _ in range(4)]\n\
            print('RIGHT' if b[2] != '#' else 'UP' if a[1] != '#' else 'LEFT' if b[0] != '#' else 'DOWN')";
        env.write_file("maze.py", format!("{walker}\n{pause}"))
            .write_file(
                "road.py",
                format!("import sys; sys.stdin.read(); print('A')\n{pause}"),
            );
        assert_diagnosed(&env, "maze.py --game maze", expected);
        assert_diagnosed(&env, "road.py --game racetrack", expected);
    }
    env.write_file(
        "pause.c",
        "#include <stdio.h>\n#include <stdlib.h>\nint main() { puts(\"A\"); return system(\"pause\") != 0; }",
    );
    assert_diagnosed(&env, "pause.c --game racetrack", "remove system(\"pause\")");
}

#[test]
fn a_name_in_the_wrong_letter_case_is_diagnosed_with_the_existing_file() {
    let crash = "#include <stdio.h>\nint main() { return fgetc(fopen(\"Weights.txt\", \"r\")); }";
    for (tool, entry, source, existing) in [
        ("python3", "main.py", "open('Weights.txt')", "weights.txt"),
        ("python3", "main.py", "open('Data/book')", "data/book"),
        ("python3", "main.py", "import Helper", "helper.py"),
        ("node", "main.js", "require('./Helper')", "helper.js"),
        ("ruby", "main.rb", "require_relative 'Helper'", "helper.rb"),
        ("cc", "main.c", "#include \"Map.h\"\nint main() {}", "map.h"),
        ("cc", "main.c", crash, "weights.txt"),
        ("bash", "bot.toml", "run = 'bash Play.sh'", "play.sh"),
        ("bash", "bot.toml", "run = './Play'", "play"),
    ] {
        if has_tool(tool) {
            let env = TestEnv::new();
            env.write_file(&format!("own/{entry}"), source)
                .write_file(&format!("own/{existing}"), "");
            let expected = format!("the file is called \"{existing}\"");
            assert_diagnosed(&env, "own --game racetrack", &expected);
        }
    }
    let env = TestEnv::new();
    env.write_file("bots/play.sh", "cat Book.txt")
        .write_file("bots/book.txt", "");
    env.run_arena("check Bots/Play.sh")
        .assert_error_contains(&["did you mean bots/play.sh?"]);
    assert_diagnosed(
        &env,
        "'bash bots/Play.sh' --game racetrack",
        "called \"bots/play.sh\"",
    );
    assert_diagnosed(
        &env,
        "bots/play.sh --game racetrack",
        "book.txt (written Book.txt",
    );
}
