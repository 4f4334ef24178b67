//! Tests that a persistent bot is suspended between its turns, so that the duration of the
//! opponent's or referee's turn does not affect it.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::env::{SMALLEST_MAZE, TestEnv, as_text, find_bot, wait_until};

/// Maximum CPU time between two replies: far above the overhead of one reply, and far below
/// `SLOW_TURN_SECONDS`.
const CPU_TOLERANCE_MS: u64 = 100;
const SLOW_TURN_SECONDS: f64 = 0.8;

/// Creates a `TestEnv` whose referee runs `script`, in which `ask SEAT INPUT [LIMIT_MS]` plays one
/// turn with a default limit of 300 ms.
fn create_referee_env(player_count: usize, script: &str) -> TestEnv {
    let env = TestEnv::new();
    let scores = json!(vec![1; player_count]);
    let referee = format!(
        r#"echo '{{"players": {player_count}, "mode": "persistent"}}'; read -r _
ask() {{ echo "{{\"ask\": $1, \"input\": \"$2\\n\", \"time_limit_ms\": ${{3:-300}}}}"; read -r _; }}
{script}
echo '{{"scores": {scores}}}'"#
    );
    env.compile_c_program("background", &[])
        .write_file("game.sh", referee);
    env
}

/// Creates a `TestEnv` whose referee plays one turn, sleeps for `SLOW_TURN_SECONDS` and plays a
/// second turn.
fn create_single_player_env() -> TestEnv {
    create_referee_env(1, &format!("ask 1 go; sleep {SLOW_TURN_SECONDS}; ask 1 go"))
}

fn play_single_player_run(env: &TestEnv, arguments: &str) -> Value {
    env.run_json(&format!("time {arguments} --referee game.sh -n 1"));
    env.export_runs("").remove(0)
}

/// Asserts that every reply in `run` is below `CPU_TOLERANCE_MS`. Each reply of `background.c` is
/// its CPU time in ms since the previous reply.
#[track_caller]
fn assert_was_suspended(run: &Value) {
    assert_eq!(run["verdict"], "scored", "{run}");
    let replies = run["replies"].as_array().unwrap();
    assert!(replies.len() >= 2, "{run}");
    for reply in replies {
        assert!(
            as_text(reply).parse::<u64>().unwrap() < CPU_TOLERANCE_MS,
            "{run}"
        );
    }
}

#[test]
fn a_background_thread_neither_runs_nor_is_charged_during_the_opponents_turn() {
    let env = create_referee_env(2, "for seat in 1 2 1 2; do ask $seat go 5000; done");
    let opponent = format!("while read -r _; do sleep {SLOW_TURN_SECONDS}; echo 0; done");
    env.write_file("slow.sh", opponent)
        .run_json("duel 'own=./background thread' slow.sh --referee game.sh -n 1");
    let mut runs = env.export_runs("");
    runs.retain(|run| run["bot"] == "own");
    assert_eq!(runs.len(), 2);
    runs.iter().for_each(assert_was_suspended);
}

#[test]
fn no_descendant_runs_during_the_referees_turn() {
    let env = create_single_player_env();
    for method in ["thread", "child", "setsid", "sigcont", "timer"] {
        assert_was_suspended(&play_single_player_run(
            &env,
            &format!("'./background {method}'"),
        ));
    }
    assert_was_suspended(&play_single_player_run(
        &env,
        "'./background setsid' --no-sandbox",
    ));
}

#[test]
fn a_bot_is_suspended_when_fast_rounds_are_followed_by_a_slow_one() {
    let script = format!(
        "for _ in {{1..50}}; do ask 1 fast; done; ask 1 go; sleep {SLOW_TURN_SECONDS}; ask 1 go"
    );
    assert_was_suspended(&play_single_player_run(
        &create_referee_env(1, &script),
        "'./background late'",
    ));
}

#[test]
fn request_for_zero_lines_does_not_resume_bot() {
    let script = format!(
        r#"ask 1 go; echo '{{"ask": 1, "input": "g", "lines": 0}}'; read -r _
sleep {SLOW_TURN_SECONDS}; ask 1 o"#
    );
    let mut run = play_single_player_run(&create_referee_env(1, &script), "'./background thread'");
    assert_eq!(run["replies"].as_array_mut().unwrap().remove(1), "");
    assert_was_suspended(&run);
}

#[test]
fn a_bot_that_resumes_itself_is_charged_and_then_killed() {
    // The bot can create the timer only with `--no-sandbox`.
    let arguments = "'./background timer' --no-sandbox";
    // The referee waits until the bot has used `ticks` of CPU time, so the test is independent of
    // host load.
    let wait_for_cpu_time = |ticks: u32| {
        format!(
            r#"ask 1 go
for keeper in $(cat /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/task/*/children); do
  [ $keeper = $PPID ] || read -r pid _ < /proc/$keeper/task/$keeper/children
done
while read -ra fields < /proc/$pid/stat && ((fields[13] + fields[14] < {ticks})); do
  ((SECONDS < 60)) || break
  sleep 0.05; echo '{{"ask": 1, "input": "", "lines": 0}}'; read -r _
done
ask 1 go"#
        )
    };
    let run = play_single_player_run(&create_referee_env(1, &wait_for_cpu_time(45)), arguments);
    assert_eq!(run["verdict"], "timeout", "{run}");
    let run = play_single_player_run(&create_referee_env(1, &wait_for_cpu_time(500)), arguments);
    assert_eq!(run["verdict"], "over_limit", "{run}");
    assert!(as_text(&run["detail"]).contains("while suspended"), "{run}");
}

#[test]
fn stderr_that_follows_the_last_reply_is_kept() {
    let env = create_referee_env(1, "ask 1 go; sleep 0.1");
    env.write_file(
        "bot.sh",
        "read -r _; echo 0; echo final-message >&2; read -r _",
    );
    play_single_player_run(&env, "bot.sh");
    env.run_arena("replay")
        .assert_stdout_contains("final-message");
}

#[test]
fn a_bot_stays_suspended_when_the_arena_is_stopped_and_continued() {
    let env = create_referee_env(1, "ask 1 go; touch replied; sleep 2; ask 1 go");
    let arena = env.spawn_arena("time './background thread' --referee game.sh -n 1");
    wait_until("the bot has replied", || {
        let mut pids = env.list_bot_pids().into_iter();
        pids.any(|pid| std::fs::exists(format!("/proc/{pid}/cwd/replied")).unwrap_or(false))
    });
    arena.send_signal(Signal::STOP);
    std::thread::sleep(std::time::Duration::from_millis(500));
    arena.send_signal(Signal::CONT);
    env.wait_for_output(arena).assert_status(0);
    assert_was_suspended(&env.export_runs("")[0]);
}

#[test]
fn a_background_thread_is_suspended_in_a_maze_duel() {
    // `timed background` exits with an error if it has used over 100 ms between two turns.
    let env = TestEnv::new();
    env.compile_c_program("timed", &[])
        .write_file("cell.txt", SMALLEST_MAZE);
    let summary = env.run_json(
        "duel 'own=./timed background 10000' 'other=./timed sleeps-once 900' --course cell.txt --time-limit 5s -j 1",
    );
    assert_eq!(find_bot(&summary, "own")["verdicts"], json!({"trapped": 2}));
}
