//! Tests that a bot is charged only for its own time. The tolerances here are wide; the `clock`
//! benchmark uses tight tolerances.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::support::env::{ChildGuard, SMALLEST_MAZE, TestEnv, as_text, find_bot, wait_until};

fn create_env() -> TestEnv {
    let env = TestEnv::new();
    env.compile_c_program("timed", &[])
        .write_file("cell.txt", SMALLEST_MAZE);
    env
}

#[test]
fn every_kind_of_time_use_counts_toward_the_limit() {
    let env = create_env();
    let behaviors = [
        "burns", "sleeps", "threads", "child", "nice", "ponders", "flickers",
    ];
    let bots = behaviors
        .map(|behavior| format!("'{behavior}=./timed {behavior} 320'"))
        .join(" ");
    let summary = env.run_json(&format!(
        "time {bots} --game maze --course cell.txt --time-limit 200ms -j 2"
    ));
    for behavior in behaviors {
        assert_eq!(
            find_bot(&summary, behavior)["verdicts"],
            json!({"timeout": 2}),
            "{behavior}"
        );
    }
}

#[test]
fn cpu_contention_causes_no_timeout() {
    let env = create_env();
    let _busy_loops: Vec<_> = (0..8).map(|_| ChildGuard::spawn_busy_loop()).collect();
    let summary = env
        .run_json("time './timed burns 10' --game maze --course cell.txt --time-limit 30ms -j 2");
    assert_eq!(
        summary["bots"][0]["verdicts"],
        json!({"trapped": 2}),
        "{summary}"
    );
}

#[test]
fn computation_between_turns_is_not_charged_to_the_opponent() {
    let summary = create_env().run_json(
        "duel 'own=./timed burns 15' 'other=./timed ponders 5000' --course cell.txt --time-limit 100ms -j 1",
    );
    assert_eq!(
        (
            &find_bot(&summary, "own")["verdicts"],
            &find_bot(&summary, "other")["verdicts"]
        ),
        (&json!({"stopped": 2}), &json!({"timeout": 2}))
    );
}

#[test]
fn short_sleeps_accumulate_toward_the_run_time_limit() {
    let env = create_env();
    let bots = "'one=./timed sleeps 1' 'three=./timed sleeps 3' 'per-move=./timed naps-once 3'";
    env.run_arena(&format!(
        "time {bots} --game maze --size 30 --style rooms --seed 1 -n 1 --run-time-limit 300ms"
    ))
    .assert_status(1);
    for run in env.export_runs("") {
        assert!(
            as_text(&run["detail"]).contains("used up the run's 300ms"),
            "{run}"
        );
    }
}

#[test]
fn broker_wait_time_is_not_charged() {
    // The bot's CPU time in these system calls is a fraction of the broker's CPU time.
    let env = create_env();
    env.run_arena(
        "time './timed calls-the-broker 20000' --game maze --course cell.txt --time-limit 20s",
    )
    .assert_status(1);
    let max_cpu_ms = env
        .export_runs("")
        .iter()
        .filter_map(|run| run["cpu_ms"].as_f64())
        .fold(0.0, f64::max);
    let command_line = format!(
        "time './timed calls-the-broker 20000' --game maze --course cell.txt --time-limit {:.0}ms",
        2.5 * max_cpu_ms
    );
    assert_eq!(
        env.run_json(&command_line)["bots"][0]["verdicts"],
        json!({"trapped": 2})
    );
}

#[test]
fn external_sigstop_is_not_charged_to_the_bot() {
    let env = create_env();
    let command_line =
        "time './timed sleeps 10' --game maze --course cell.txt --time-limit 200ms --json";
    env.run_arena(command_line);
    let arena = env.spawn_arena(command_line);
    wait_until("a bot is stopped", || {
        env.list_bot_pids()
            .first()
            .is_some_and(|&bot| rustix::process::kill_process(bot, Signal::STOP).is_ok())
    });
    assert_eq!(
        env.wait_for_output(arena).parse_json()["bots"][0]["verdicts"],
        json!({"trapped": 2})
    );
    assert!(
        as_text(&env.export_runs("")[0]["detail"]).contains("played again, since the machine gave")
    );
}

#[test]
fn startup_and_run_time_limits_are_enforced_separately() {
    let env = create_env();
    let get_failure_detail = |command_line: &str| {
        let summary = env.run_json(&format!(
            "time --game maze --course cell.txt --time-limit 200ms {command_line}"
        ));
        as_text(&summary["bots"][0]["failures"][0]["detail"]).to_owned()
    };
    assert!(get_failure_detail("'./timed starts-slowly 400'").contains("still inside"));
    assert!(
        get_failure_detail("'./timed starts-slowly 400' --startup-time-limit 20ms")
            .contains("did not read its input")
    );
    assert!(
        get_failure_detail("'./timed burns 20' --run-time-limit 300ms")
            .contains("used up the run's 300ms")
    );
}

#[test]
fn suspending_the_arena_causes_no_timeout() {
    let env = create_env();
    let arena = env.spawn_arena(
        "time './timed sleeps 20' --game maze --course cell.txt --time-limit 400ms --json",
    );
    for _ in 0..2 {
        wait_until("a bot plays", || !env.list_bot_pids().is_empty());
        std::thread::sleep(Duration::from_millis(200));
        arena.send_signal(Signal::STOP);
        std::thread::sleep(Duration::from_millis(900));
        arena.send_signal(Signal::CONT);
    }
    assert_eq!(
        env.wait_for_output(arena).parse_json()["bots"][0]["verdicts"],
        json!({"trapped": 2})
    );
}

#[test]
fn externally_killed_run_is_retried() {
    let env = create_env();
    let command_line = "time './timed sleeps 10' --game maze --course cell.txt --json";
    env.run_arena(command_line);
    let arena = env.spawn_arena(command_line);
    wait_until("a bot is killed", || {
        env.list_bot_pids()
            .first()
            .is_some_and(|&bot| rustix::process::kill_process(bot, Signal::KILL).is_ok())
    });
    assert_eq!(
        env.wait_for_output(arena).parse_json()["bots"][0]["verdicts"],
        json!({"trapped": 2})
    );
    assert!(
        as_text(&env.export_runs("")[0]["detail"])
            .contains("played again, since the program was ended by")
    );
}
