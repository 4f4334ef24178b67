//! Tests the diagnoses of `arena check`: each is triggered by a bot with that fault, and none by a
//! correct bot.

use crate::support::env::{CommandOutput, TestEnv, WALL_FOLLOWER, get_project_path, has_tool};

const TURN_LOOP_HEADER: &str = "while read -r _ && read -r a && read -r b && read -r c; do";

/// A wall follower that treats moves as compass directions, although the view rotates with the bot.
const COMPASS_BOT: &str = r#"words=(UP RIGHT DOWN LEFT); heading=0
while read -r _ && read -r a && read -r b && read -r c; do
  cells=("${a:1:1}" "${b:2:1}" "${c:1:1}" "${b:0:1}")
  for turn in 1 0 3 2; do way=$(((heading + turn) % 4)); [ "${cells[way]}" = '#' ] || break; done
  heading=$way; echo "${words[way]}"
done"#;

const UNFLUSHED_BOT: &str = r#"#include <stdio.h>
int main() { char word[9]; while (scanf("%8s %8s %8s %8s", word, word, word, word) == 4) puts("RIGHT"); }"#;

#[track_caller]
fn assert_cause(env: &TestEnv, arguments: &str, expected_cause: &str) -> CommandOutput {
    let output = env
        .run_arena(&format!("check {arguments} --time-limit 700ms"))
        .assert_status(1);
    assert!(
        output
            .stdout
            .split_once("Likely cause:")
            .is_some_and(|(_, actual_cause)| actual_cause.contains(expected_cause)),
        "no {expected_cause:?} in:\n{}",
        output.stdout
    );
    output
}

#[test]
fn each_maze_fault_is_diagnosed() {
    let env = TestEnv::new();
    let outside_path = env.get_path("state.txt").display().to_string();
    for (file, source, expected_cause) in [
        ("unflushed.c", UNFLUSHED_BOT.into(), "does not flush"),
        (
            "greedy.sh",
            WALL_FOLLOWER.replace("read -r c;", "read -r c && read -r d;"),
            "waits for more input",
        ),
        (
            "typo.sh",
            format!("{TURN_LOOP_HEADER} echo RIGTH; done"),
            "misspelt move: by \"RIGTH\" it probably meant RIGHT",
        ),
        (
            "wordy.sh",
            format!("{TURN_LOOP_HEADER} echo Move: up; done"),
            "UP alone on its line",
        ),
        (
            "north.sh",
            format!("{TURN_LOOP_HEADER} echo NORTH; done"),
            "compass directions",
        ),
        (
            "compass.sh",
            COMPASS_BOT.into(),
            "seems to take moves as compass directions",
        ),
        (
            "marked.sh",
            WALL_FOLLOWER.replace("; do\n", "; do\n  [ \"${b:1:1}\" = b ] || exit 1\n"),
            "expects `b` in the centre",
        ),
        (
            "outside.sh",
            format!("echo 1 >{outside_path} || exit 1\n{WALL_FOLLOWER}"),
            "outside its directory",
        ),
        (
            "spins.sh",
            format!("{TURN_LOOP_HEADER} while ((SECONDS < 60)); do :; done; done"),
            "stuck in a loop",
        ),
        (
            "paces.sh",
            WALL_FOLLOWER.replace(
                "  if [",
                "  if [ \"${c:1:1}\" = - ]; then echo DOWN; elif [",
            ),
            "stuck in a loop",
        ),
        (
            "twice.sh",
            WALL_FOLLOWER.replace("done", "done | sed -u p"),
            "more than one move",
        ),
        (
            "status.sh",
            WALL_FOLLOWER.replace("done", "exit 3; done"),
            "exit status must be 0",
        ),
        ("forgetful.sh", "cat state.txt".into(), "not there"),
        (
            "blind.sh",
            format!("{TURN_LOOP_HEADER} echo UP; done"),
            "moved into a `#`",
        ),
    ] {
        assert_cause(env.write_file(file, source), file, expected_cause);
    }
}

#[test]
fn failure_report_shows_input_stdout_and_stderr() {
    let env = TestEnv::new();
    assert_cause(
        env.write_file("two.sh", "echo UP; echo DOWN"),
        "two.sh",
        "more than one",
    )
    .assert_stdout_contains("stdout:\n      UP\n      DOWN");
    env.write_file("typo.sh", "echo my notes >&2; echo LFET");
    assert_cause(&env, "typo.sh", "LEFT")
        .assert_stdout_contains("sent:\n      1\n")
        .assert_stdout_contains("stdout:\n      LFET")
        .assert_stdout_contains("stderr:\n      my notes");
}

#[test]
fn slow_startup_is_diagnosed() {
    let env = TestEnv::new();
    env.write_file("slow.sh", format!("sleep 1.5\n{WALL_FOLLOWER}"));
    assert_cause(
        &env,
        "slow.sh --startup-time-limit 300ms",
        "--startup-time-limit",
    );
}

#[test]
fn game_flag_is_suggested_only_if_the_bot_never_moves() {
    let env = TestEnv::new();
    let source = format!(
        "{TURN_LOOP_HEADER} [ ${{a:1:1}} = - ] || {{ echo no way >&2; exit 1; }}; echo UP; exit; done"
    );
    let output = env
        .write_file("corner.sh", source)
        .run_arena("check corner.sh")
        .assert_status(1)
        .assert_stdout_contains("move 1: ")
        .assert_stdout_contains("no way");
    assert!(!output.stdout.contains("--game"), "{}", output.stdout);
    assert_cause(env.write_file("other.sh", "exit 1"), "other.sh", "--game");
}

#[test]
fn lowercase_tokens_and_debug_text_are_diagnosed() {
    let env = TestEnv::new();
    assert_cause(
        env.write_file("low.sh", "echo al al l"),
        "low.sh --game racetrack",
        "lower-case",
    )
    .assert_stdout_contains("stdout:\n      al al l");
    assert_cause(
        env.write_file("label.sh", "echo Solution: A"),
        "label.sh --game racetrack",
        "debug text",
    )
    .assert_stdout_contains("Solution: A\n");
}

#[test]
fn python_2_source_without_interpreter_is_diagnosed() {
    if has_tool("python3") {
        let env = TestEnv::new();
        env.write_file("old.py", "print 'UP'").write_file(
            "tools/python2",
            "#!/bin/sh\necho 'python2: not found' >&2; exit 127",
        );
        env.run_shell("chmod +x tools/*; PATH=$PWD/tools:$PATH arena check old.py")
            .assert_status(1)
            .assert_stdout_contains("Likely cause: it is Python 2 source");
    }
}

#[test]
fn correct_bot_has_no_diagnosis_and_determinism_is_reported() {
    let env = TestEnv::new();
    env.write_file("walker.sh", WALL_FOLLOWER).write_file(
        "moody.sh",
        WALL_FOLLOWER.replace(
            "  if [",
            "  if ((SRANDOM % 3 == 0)) && [ \"${c:1:1}\" = - ]; then echo DOWN; elif [",
        ),
    );
    for bot in [
        "walker.sh",
        "house:random",
        "house:champion",
        "house:optimal",
        "house:cautious",
    ] {
        assert!(
            !env.run_arena(&format!("check {bot}"))
                .assert_status(0)
                .assert_stdout_contains("✓ is deterministic")
                .stdout
                .contains("cause")
        );
    }
    let forward_first = WALL_FOLLOWER.replace(
        "  if [",
        "  if [ \"${a:1:1}\" != '#' ]; then echo UP; elif [",
    );
    env.write_file("simple.sh", forward_first)
        .run_arena("check simple.sh")
        .assert_status(0)
        .assert_stdout_contains("- passes the door by and stays inside in 4 of 6 runs");
    env.run_arena("check moody.sh")
        .assert_status(0)
        .assert_stdout_contains("is not deterministic");
}

#[test]
fn bot_that_ignores_the_door_is_diagnosed() {
    let env = TestEnv::new();
    let format_wall_follower = |condition: &str| {
        format!(
            r#"words=(RIGHT UP LEFT DOWN); {TURN_LOOP_HEADER}
  cells=("${{b:2:1}}" "${{a:1:1}}" "${{b:0:1}}" "${{c:1:1}}")
  for way in 0 1 2 3; do {condition} && break; done; echo "${{words[way]}}"
done"#
        )
    };
    // This bot traverses the whole maze, but treats the door as a wall.
    env.write_file(
        "blind.sh",
        format_wall_follower(r#"[ "${cells[way]}" = - ]"#),
    );
    let output = assert_cause(&env, "blind.sh", "it does not take the door")
        .assert_stdout_contains("passes the door by and stays inside in 6 of 6 runs");
    let (transcript, cause) = output.stdout.split_once("Likely cause:").unwrap();
    let (move_number, view) = transcript
        .split_once("sent for move ")
        .unwrap()
        .1
        .split_once(':')
        .unwrap();
    let rows: Vec<&str> = view.split_whitespace().skip(1).take(3).collect();
    let exit_direction = match rows.concat().find('e').unwrap() {
        1 => "UP",
        3 => "LEFT",
        5 => "RIGHT",
        7 => "DOWN",
        _ => panic!("the door is not beside it in:\n{transcript}"),
    };
    assert!(
        cause.contains(&format!("At move {move_number} ")),
        "{cause}"
    );
    assert!(
        cause.contains(&format!("so {exit_direction} would")),
        "{cause}"
    );
}

#[test]
fn sanitizer_summary_is_quoted_from_stderr() {
    if !has_tool("c++") {
        return;
    }
    let env = TestEnv::new();
    for (bug, summary) in [
        ("volatile int* volatile p = nullptr; *p = 1;", "SEGV"),
        (
            "volatile int* volatile p = new int[2]; p[2] = 1;",
            "heap-buffer-overflow",
        ),
    ] {
        let source = format!("#include <stdio.h>\nint main() {{ getchar(); {bug} }}");
        env.write_file("wild/main.cpp", source)
            .write_file("wild/bot.toml", "mode = 'per-move'")
            .run_arena("check wild --cxxflags=-fsanitize=address --time-limit 60s")
            .assert_status(1)
            .assert_stdout_contains(&format!("stderr: \"SUMMARY: AddressSanitizer: {summary}"));
    }
}

#[test]
fn every_starter_bot_passes_check() {
    let env = TestEnv::new();
    for game in ["maze", "racetrack"] {
        for file in std::fs::read_dir(get_project_path(&format!("bots/starters/{game}"))).unwrap() {
            let path = file.unwrap().path();
            let tools = [
                ("py", "python3"),
                ("cpp", "c++"),
                ("rs", "rustc"),
                ("java", "javac"),
                ("js", "node"),
            ];
            if has_tool(
                tools
                    .into_iter()
                    .find(|&(extension, _)| path.extension().unwrap() == extension)
                    .unwrap()
                    .1,
            ) {
                let output = env
                    .run_arena(&format!("check '{}' --game {game}", path.display()))
                    .assert_status(0);
                assert!(
                    output
                        .stdout
                        .lines()
                        .all(|line| line.starts_with(['$', '✓'])),
                    "{}",
                    output.stdout
                );
            }
        }
    }
}

#[test]
fn bot_output_that_imitates_arena_messages_does_not_affect_diagnosis() {
    let env = TestEnv::new();
    let message = "two moves, no newline, must also exit, speed twice, lower-case, of starting";
    env.write_file("mimic.sh", format!("echo '{message}' >&2; exit 1"));
    assert_cause(&env, "mimic.sh", "failed on its first input");
    assert_cause(
        &env,
        "mimic.sh --game racetrack",
        "failed on its first input",
    );

    env.write_file("broken.sh", "without flushing, Python 2 source )");
    let output = env
        .run_arena("check broken.sh")
        .assert_status(1)
        .assert_stdout_contains("Python 2 source )");
    assert!(!output.stdout.contains("Likely cause"), "{}", output.stdout);
}

#[test]
fn assumed_mode_is_not_reported_as_detected() {
    let env = TestEnv::new();
    env.write_file("fails.sh", "exit 1");
    let output = env
        .run_arena("check fails.sh")
        .assert_status(1)
        .assert_stdout_contains("assumed to be persistent");
    assert!(
        !output.stdout.contains("is persistent"),
        "{}",
        output.stdout
    );
}

#[test]
fn check_supports_eight_players_with_declared_faults() {
    let referee = r#"#!/bin/bash
echo '{"players": [2, 8], "mode": "persistent"}'
read -r _
for seat in 1 2 3 4 5 6 7 8; do
  printf '{"ask": %d, "input": "%d\\n"}\n' $seat $seat
  read -r reply
  if [[ $reply == *\"$seat\"* ]]; then faults+=,null; else faults+=',"named another seat"'; fi
done
echo "{\"scores\": [1, 2, 3, 4, 5, 6, 7, 8], \"faults\": [${faults#,}]}"
"#;
    let env = TestEnv::new();
    env.write_file("referee", referee)
        .write_file("right", "#!/bin/sh\nread -r seat; echo $seat; read -r _")
        .write_file(
            "wrong",
            "#!/bin/sh\nread -r seat; echo $((seat % 8)); read -r _",
        );
    env.run_arena("check --referee referee --players 8")
        .assert_status(0)
        .assert_stdout_contains("for 8 players")
        .assert_stdout_contains("1, 2, 3, 4, 5, 6, 7, 8 (bad_reply: named another seat)");
    env.run_arena("check right --referee referee --players 8")
        .assert_status(0)
        .assert_stdout_contains("scored 1, 2, 3, 4, 5, 6, 7, 8 after 8 moves");
    env.run_arena("check wrong --referee referee --players 8")
        .assert_status(1)
        .assert_stdout_contains("seat 8: bad_reply: named another seat");
}

#[test]
fn no_cause_is_reported_without_evidence() {
    let env = TestEnv::new();
    env.write_file(
        "blind.sh",
        format!("{TURN_LOOP_HEADER} cat notes.txt; echo LEFT; done"),
    );
    let output = assert_cause(
        &env,
        "blind.sh",
        "LEFT leads to the cell left of the centre",
    );
    assert!(!output.stdout.contains("compass"), "{}", output.stdout);

    env.write_file("rash.sh", "echo AR AR AR AR AR AR AR AR AR");
    let output = env
        .run_arena("check rash.sh --game racetrack")
        .assert_stdout_contains("off_road");
    assert!(!output.stdout.contains("Likely cause"), "{}", output.stdout);

    let slow_source = WALL_FOLLOWER.replace("; do\n", "; do\n  sleep 0.1\n");
    let arguments = "slow.sh --run-time-limit 250ms";
    assert_cause(
        env.write_file("slow.sh", slow_source),
        arguments,
        "--run-time-limit",
    );
}

#[test]
fn fatal_signal_is_diagnosed_with_debugging_commands() {
    let env = TestEnv::new();
    let format_source = |bug: &str| {
        format!(
            "#include <assert.h>\n#include <stdio.h>\nint main() {{ volatile int n = getchar() * 0; volatile int *volatile p = 0;\n{bug}; }}"
        )
    };
    let mut bugs = vec![
        ("null.c", "*p = n", "null or dangling pointer"),
        ("sure.c", "assert(n)", "an assertion failed"),
    ];
    // Integer division by zero traps on x86-64, but not on the other supported architectures.
    if cfg!(target_arch = "x86_64") {
        bugs.push(("zero.c", "return 7 / n", "by zero"));
    }
    for (file, bug, expected_cause) in bugs {
        let output = assert_cause(
            env.write_file(file, format_source(bug)),
            file,
            expected_cause,
        )
        .assert_stdout_contains("replay --input");
        assert!(!output.stdout.contains("--cxxflags"), "{}", output.stdout);
    }
    if has_tool("c++") {
        let flags = "--cxxflags \"-g -fsanitize=address,undefined\"";
        env.write_file("null.cpp", format_source("*p = n"));
        assert_cause(&env, "null.cpp --game racetrack", flags);
        env.run_arena(&format!("check null.cpp --game racetrack {flags}"))
            .assert_stdout_contains("null.cpp:4");
    }
}

#[test]
fn bot_for_another_game_gets_a_game_flag_suggestion() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    env.run_arena("init .").assert_status(0);
    // These two bots read racetrack input without crashing.
    env.write_file("up.sh", format!("{TURN_LOOP_HEADER} echo UP; done"))
        .write_file("any.sh", format!("{TURN_LOOP_HEADER} echo RIGHT; done"));
    for bot in ["maze/starter.py", "maze/hackerrank.py", "up.sh", "any.sh"] {
        env.run_arena(&format!("check {bot} --game racetrack"))
            .assert_status(1)
            .assert_stdout_contains("it plays maze, but was tried on racetrack: add --game maze.");
        env.run_arena(&format!("time {bot} -n 2"))
            .assert_status(1)
            .assert_stdout_contains("If it plays maze and not racetrack, add --game maze.");
    }
    env.run_arena("check racetrack/starter.py")
        .assert_status(1)
        .assert_stdout_contains("it plays racetrack, but was tried on maze: add --game racetrack.");
    let duel = env
        .run_arena("duel racetrack/starter.py house:random -n 2")
        .assert_stdout_contains(
            "starter failed every course at its first reply. If it plays racetrack",
        );
    assert!(!duel.stdout.contains("random failed"), "{}", duel.stdout);
    env.write_file("rash.sh", "yes A | head -n 100");
    for command in [
        "time rash.sh -n 2 --seed 1",
        "check rash.sh --game racetrack",
    ] {
        let output = env.run_arena(command).assert_status(1);
        assert!(!output.stdout.contains("add --game"), "{}", output.stdout);
    }
}

#[test]
fn cpu_bound_timeout_does_not_suggest_another_game() {
    let env = TestEnv::new();
    env.write_file(
        "slow.sh",
        "read -r _; for ((i = 0; i < 5000000; i++)); do :; done",
    );
    let output = env
        .run_arena("time slow.sh -n 2 --time-limit 100ms")
        .assert_stdout_contains("timeout");
    assert!(!output.stdout.contains("add --game"), "{}", output.stdout);
}
