//! Tests that `replay` reproduces the exact input and output bytes of a run.

use std::fs;

use crate::support::env::{SMALLEST_MAZE, TestEnv, get_project_path};

/// Runs `replay` with `flags` and a piped stdout, and returns the raw stdout bytes.
#[track_caller]
pub fn capture_replay_stdout(env: &TestEnv, flags: &str) -> Vec<u8> {
    let output = env
        .build_arena_command(&format!("replay {flags}"))
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
    output.stdout
}

#[test]
fn replay_reproduces_racetrack_output_exactly() {
    let env = TestEnv::new();
    let long_answer = "A B\t".repeat(50_000).into_bytes();
    let answers: [(&[u8], u8); 6] = [
        (b"\xef\xbb\xbfA  A\r\nB \xff\x1b[0m", 0),
        (b"A B\n", 0),
        (b"A\nB\n", 0),
        (b"A A", 3),
        (b"", 0),
        (&long_answer, 0),
    ];
    for (answer, status) in answers {
        env.write_file("bot/answer", answer)
            .write_file("bot/main.sh", format!("cat answer; exit {status}"));
        env.run_arena("time bot --seed 1 -n 1");
        assert!(
            capture_replay_stdout(&env, "--output") == answer,
            "{:?}",
            answer.get(..3)
        );
    }
    env.run_arena("replay --output --move 2")
        .assert_error_contains(&["only 1 turn"]);
    env.run_arena("replay --case")
        .assert_error_contains(&["no case file"]);
}

#[test]
fn maze_replay_preserves_extra_stdout_and_line_endings_per_turn() {
    let env = TestEnv::new();
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("plain.sh", "echo UP")
        .write_file("bare.sh", r"printf 'hm \377\nUP'")
        .write_file("ahead.sh", r"printf 'UP\r\nso\nUP\nUP'");
    for (bot, mode, turns) in [
        ("plain", "per-move", [&b"UP\n"[..]; 3]),
        (
            "bare",
            "per-move",
            [b"hm \xff\nUP"; 3].map(|turn| &turn[..]),
        ),
        ("ahead", "persistent", [b"UP\r\n", b"so\nUP\n", b"UP"]),
    ] {
        let bots = format!("bots = [{{ path = '{bot}.sh', mode = '{mode}' }}]");
        env.write_file(
            "l.toml",
            format!("game = 'maze'\ncourses = ['cell.txt']\n{bots}"),
        );
        env.run_arena(&format!("ladder l.toml --out {bot}.db"))
            .assert_status(0);
        let flags = format!("{bot}.db --seat 1 --output");
        assert_eq!(capture_replay_stdout(&env, &flags), turns.concat(), "{bot}");
        for (turn, move_number) in turns.iter().zip(1..) {
            assert_eq!(
                &capture_replay_stdout(&env, &format!("{flags} --move {move_number}")),
                turn
            );
        }
    }
    env.run_arena("replay plain.db --seat 1 --move 1")
        .assert_stdout_contains("#####\n#>>-#\n")
        .assert_stdout_contains("sent for move 1:");
    env.run_arena("replay plain.db --seat 1 --move 4")
        .assert_error_contains(&["only 3 moves"]);
}

#[test]
fn long_output_is_truncated_with_a_warning() {
    let env = TestEnv::new();
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("loud.sh", "seq 30000; echo UP")
        .run_arena("time loud.sh --game maze --course cell.txt");
    let first_move = env
        .run_arena("replay --seat 1 --output --move 1")
        .assert_status(0);
    assert!(first_move.stdout.ends_with("30000\nUP\n") && !first_move.stderr.contains("cut"));
    let whole_run = env.run_arena("replay --seat 1 --output").assert_status(0);
    let full_output = first_move.stdout.repeat(3);
    assert!(whole_run.stdout.len() >= 256 << 10 && full_output.starts_with(&whole_run.stdout));
    let omitted_bytes =
        bot_arena::internals::format_count(full_output.len() - whole_run.stdout.len(), "byte");
    assert!(
        whole_run.stderr.contains(&format!("{omitted_bytes} more")),
        "{}",
        whole_run.stderr
    );
}

#[test]
fn refereed_replay_preserves_line_endings() {
    let env = TestEnv::new();
    let referee = get_project_path("bots/connect-four/referee.py");
    env.write_file("a.sh", r"while read -r _; do printf '3\r\n'; done");
    env.run_arena(&format!("duel --referee {referee} a.sh b=a.sh -n 1"));
    assert_eq!(
        capture_replay_stdout(&env, "--bot a --seat 1 --output --move 2"),
        b"3\r\n"
    );
}

#[test]
fn output_from_older_formats_is_reported_as_rebuilt() {
    let env = TestEnv::new();
    for (format, is_rebuilt) in [(1, true), (3, false)] {
        let file = get_project_path(&format!("tests/results/format-{format}-road.db"));
        env.write_file("r.db", fs::read(file).unwrap());
        let output = env
            .run_arena("replay r.db --output")
            .assert_status(0)
            .assert_stdout_contains("A");
        assert_eq!(output.stderr.contains("rebuilt"), is_rebuilt);
    }
}

#[test]
fn run_is_selected_by_course_path_substring() {
    let env = TestEnv::new();
    for seed in [1, 11, 12] {
        let road = env
            .run_arena(&format!("gen racetrack --seed {seed}"))
            .stdout;
        env.write_file(&format!("in/{seed}.txt"), road);
    }
    env.run_arena("time house:optimal --course in/1.txt --course in/11.txt --course in/12.txt")
        .assert_status(0);
    for (substring, seed) in [("1", 1), ("1.txt", 1), ("./in/11.txt", 11), ("2.t", 12)] {
        let road = fs::read(env.get_path(&format!("in/{seed}.txt"))).unwrap();
        assert_eq!(
            capture_replay_stdout(&env, &format!("--course {substring} --input")),
            road
        );
    }
    env.run_arena("replay --course txt")
        .assert_error_contains(&["matches 3 course files"]);
    env.run_arena("replay --course 7")
        .assert_error_contains(&["no course file"]);
}
