//! Tests that a bot's log output is stored under the correct move, either in full or with a
//! truncation notice.

use bot_arena::internals::{ReplayedRun, Results, RunSelector};

use crate::support::env::{ChildGuard, SMALLEST_MAZE, TestEnv, has_tool, wait_until};

/// A bot that moves back and forth, in `CELL` from seat 1 and in any corridor. The placeholder
/// `LOG` marks where a logging command runs before each reply.
const OSCILLATING_BOT: &str = r#"while read -r _ && read -r a && read -r b && read -r c; do
  ((++turn)); LOG
  if [ "${c:1:1}" = - ]; then echo DOWN; elif [ "${a:1:1}" = - ]; then echo UP
  elif [ "${b:2:1}" = - ]; then echo RIGHT; else echo LEFT; fi
done"#;

/// Plays `OSCILLATING_BOT` with `log_command` on the courses that `course_flags` selects, and
/// stores the runs in `r.db`.
fn run_oscillating_bot(env: &TestEnv, log_command: &str, course_flags: &str) {
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("bot.sh", OSCILLATING_BOT.replace("LOG", log_command));
    env.run_arena(&format!(
        "time bot.sh --game maze {course_flags} --seed 1 --time-limit 10s --out r.db"
    ));
}

fn load_stored_runs(env: &TestEnv, file: &str) -> Vec<ReplayedRun> {
    let results = Results::open(&env.get_path(file), None).unwrap();
    let mut runs = Vec::new();
    for run in env.export_runs(file) {
        let mut participants = results.event.participants.iter();
        let selector = RunSelector {
            bot: participants.position(|participant| run["bot"] == participant.name),
            seed: run["seed"].as_u64(),
            seat: run["seat"].as_u64().map(|seat| seat as u8),
            ..RunSelector::default()
        };
        runs.push(
            results
                .load_replay(selector)
                .unwrap()
                .unwrap()
                .runs
                .swap_remove(0),
        );
    }
    assert!(!runs.is_empty());
    runs
}

#[track_caller]
fn assert_stderr_per_turn(
    runs: &[ReplayedRun],
    min_turn_count: usize,
    expected_stderr: impl Fn(usize) -> String,
) {
    for run in runs {
        assert!(
            run.count_steps() >= min_turn_count,
            "{:?}",
            run.run.run_verdict
        );
        for turn in 1..=run.count_steps() {
            assert_eq!(run.get_stderr(Some(turn)), expected_stderr(turn));
        }
    }
}

#[test]
fn stderr_is_attributed_to_next_move_under_cpu_load() {
    let _busy_loops: Vec<_> = (0..3).map(|_| ChildGuard::spawn_busy_loop()).collect();
    let format_turn_log = |turn| format!("turn {turn}\n");
    let format_turn_7_log = |turn| {
        if turn == 7 {
            format_turn_log(turn)
        } else {
            String::new()
        }
    };
    let print_turn_command = "echo turn $turn >&2";
    for (log_command, expected_stderr) in [
        (
            print_turn_command.into(),
            &format_turn_log as &dyn Fn(usize) -> String,
        ),
        (
            format!("((turn == 7)) && {print_turn_command}"),
            &format_turn_7_log,
        ),
        (
            format!("echo chatter; ((turn == 7)) && {print_turn_command}"),
            &format_turn_7_log,
        ),
    ] {
        let env = TestEnv::new();
        run_oscillating_bot(&env, &log_command, "--course cell.txt -n 8");
        assert_stderr_per_turn(&load_stored_runs(&env, "r.db"), 50, expected_stderr);
    }

    let env = TestEnv::new();
    let per_move_bot =
        format!("read -r turn <n; ((++turn)); echo $turn >n; {print_turn_command}; echo UP");
    let persistent_bot =
        format!("while read -r _; do ((++turn)); {print_turn_command}; echo 1; done");
    let referee = r#"echo '{"players": 2, "mode": "persistent"}'; read -r _
for ((n = 0; n < 200; n++)); do echo "{\"ask\": $((n % 2 + 1)), \"input\": \"go\\n\"}"; read -r _; done
echo '{"scores": [1, 0]}'"#;
    let judge = "for ((n = 0; n < 100; n++)); do echo go; read -r _; done; exit 42";
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("once/bot.sh", per_move_bot)
        .write_file("once/n", "0\n")
        .write_file("talker.sh", persistent_bot)
        .write_file("referee.sh", referee)
        .write_file("tools/judge.sh", judge)
        .write_file("tools/in/1.in", "1\n")
        .write_file("tools/referee.toml", TESTER_CONFIG);
    for (command, file, min_turn_count) in [
        ("time once --game maze --course cell.txt", "once.db", 1),
        (
            "duel talker.sh b=talker.sh --referee referee.sh -n 1",
            "refereed.db",
            100,
        ),
        (
            "time talker.sh --referee tools/referee.toml",
            "tested.db",
            100,
        ),
    ] {
        let output = env.run_arena(&format!("{command} --time-limit 10s --out {file}"));
        assert!(output.status < 2, "{}", output.stderr);
        assert_stderr_per_turn(
            &load_stored_runs(&env, file),
            min_turn_count,
            format_turn_log,
        );
    }
}

#[test]
fn stderr_is_attributed_to_correct_move_after_many_fast_moves() {
    let env = TestEnv::new();
    env.compile_c_program("pacer", &[])
        .write_file("cell.txt", SMALLEST_MAZE);
    env.run_arena("time './pacer logs' --game maze --course cell.txt -n 40 --out r.db");
    assert_stderr_per_turn(&load_stored_runs(&env, "r.db"), 50, |turn| match turn {
        30.. => format!("turn {turn}\n"),
        _ => String::new(),
    });
}

const TESTER_CONFIG: &str = r#"cases = "in"
interact = "bash judge.sh {input} {answer} {feedback}"
result = "kattis"
"#;

#[test]
fn typical_debug_log_is_stored_untruncated() {
    let env = TestEnv::new();
    let log_command = r"printf '%080d\n' $turn $turn $turn $turn $turn >&2";
    run_oscillating_bot(
        &env,
        log_command,
        "--size 30 --style corridors --starts far -n 1",
    );
    let expected_stderr = |turn| format!("{turn:080}\n").repeat(5);
    assert_stderr_per_turn(&load_stored_runs(&env, "r.db"), 1800, expected_stderr);
}

#[test]
fn oversized_log_has_text_or_exact_truncation_notice_for_each_move() {
    let env = TestEnv::new();
    run_oscillating_bot(&env, r"printf '%099999d\n' $turn >&2", "--course cell.txt");
    let notice = "[4,100,000 bytes of moves 3 to 43 left out: a run keeps 1.0 MiB]\n";
    assert_stderr_per_turn(&load_stored_runs(&env, "r.db"), 50, |turn| match turn {
        3..=43 => notice.into(),
        _ => format!("{}{turn:02}\n", "0".repeat(99_997)),
    });
    env.run_arena("replay r.db --move 20")
        .assert_stdout_contains(notice);
    env.run_arena("replay r.db --move 50")
        .assert_stdout_contains("0[99,599 more bytes]0")
        .assert_stdout_contains("0050\n");
}

#[test]
fn oversized_turn_log_keeps_head_tail_and_omitted_byte_count() {
    let env = TestEnv::new();
    env.write_file("loud.sh", "seq 1000000 >&2; exit 1")
        .run_arena("time loud.sh -n 1 --time-limit 20s");
    let full_stderr: String = (1..=1_000_000).map(|line| format!("{line}\n")).collect();
    let stored_stderr = env.run_arena("replay --stderr").assert_status(0).stdout;
    let (head, rest) = stored_stderr.split_once("\n[").unwrap();
    let (omitted_bytes, tail) = rest.split_once(" bytes left out]\n").unwrap();
    let omitted_bytes: usize = omitted_bytes.replace(',', "").parse().unwrap();
    assert!(full_stderr.starts_with(head) && full_stderr.ends_with(tail) && tail.len() > 300_000);
    assert_eq!(head.len() + omitted_bytes + tail.len(), full_stderr.len());
}

#[test]
fn reply_is_read_from_packet_mode_pipe() {
    let source = r#"#define _GNU_SOURCE
#include <fcntl.h>
#include <unistd.h>
int main(void) {
    char turn[99];
    fcntl(1, F_SETFL, O_DIRECT);
    while (read(0, turn, 99) > 0) write(1, "x\n", 2), write(1, "U", 1), write(1, "P\n", 2);
}"#;
    let env = TestEnv::new();
    let bots = "bots = [{ path = 'bot.c', mode = 'persistent' }]";
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("bot.c", source)
        .write_file(
            "l.toml",
            format!("game = 'maze'\ncourses = ['cell.txt']\n{bots}"),
        )
        .run_arena("ladder l.toml --out r.db");
    assert_eq!(env.export_runs("r.db")[0]["verdict"], "hit_wall");
}

#[test]
fn replay_viewer_seeks_to_move_and_scrolls_log() {
    if !has_tool("tmux") {
        return;
    }
    let env = TestEnv::new();
    run_oscillating_bot(
        &env,
        r#"seq -f "line %g of turn $turn" 60 >&2"#,
        "--course cell.txt",
    );
    let run_tmux = |args: &str| env.run_shell(&format!("tmux -u -S tmux.socket {args}"));
    run_tmux("new-session -d -x 80 -y 24 'timeout --foreground 100 arena replay r.db'")
        .assert_status(0);
    let wait_for_text = |expected_text: &str| {
        wait_until(expected_text, || {
            run_tmux("capture-pane -p").stdout.contains(expected_text)
        })
    };
    wait_for_text("go to move  Home/End");
    for (keys, expected_text) in [
        ("3 9 BSpace 7", "go to move 37 of 50"),
        ("Enter", "line 60 of turn 37"),
        ("u u u u u u", "line 1 of turn 37"),
        ("Down", "[↑ 1 more"),
        ("Right", "line 60 of turn 38"),
        ("5 Escape", "q quit"),
        ("9 9 9 Enter", "trapped"),
        ("Home", "move 1/50"),
    ] {
        run_tmux(&format!("send-keys {keys}"));
        wait_for_text(expected_text);
    }
    run_tmux("send-keys q");
    wait_until("it has quit", || run_tmux("has-session").status != 0);
}
