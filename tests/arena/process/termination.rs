//! Tests that no bot process survives and no finished run is lost, regardless of how the arena
//! terminates.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::support::env::{TestEnv, wait_until};

/// A solver that replies immediately, except on seed 5, where it spawns a detached child and sleeps
/// for 90 s.
const HANGING_SOLVER: &str =
    "read -r _ seed; [ $seed != 5 ] || { setsid sleep 90 & sleep 90; }; echo A";

fn spawn_hanging_event(env: &TestEnv) -> crate::support::env::ChildGuard {
    let arena = env
        .write_file("staller.sh", HANGING_SOLVER)
        .spawn_arena("time staller.sh --seed 1 --time-limit 80s --json --out out.db");
    wait_until("four runs are stored", || {
        env.run_arena("export out.db").stdout.lines().count() == 4 && env.list_bot_pids().len() >= 2
    });
    arena
}

#[test]
fn interrupt_preserves_finished_runs_and_records_no_loss() {
    for signal in [Signal::INT, Signal::TERM] {
        let env = TestEnv::new();
        let (arena, start_time) = (spawn_hanging_event(&env), Instant::now());
        arena.send_signal(signal);
        let summary = env.wait_for_output(arena).assert_status(130).parse_json();
        assert!(start_time.elapsed() < Duration::from_secs(10));
        assert_eq!(summary["bots"][0]["runs"], 4);
        assert_eq!(env.export_runs("out.db").len(), 4);
        env.assert_cleaned_up();
    }
}

#[test]
fn sigkill_leaves_no_bot_process_and_next_start_cleans_up() {
    let env = TestEnv::new();
    drop(spawn_hanging_event(&env));
    wait_until("no bot is left", || env.list_bot_pids().is_empty());
    assert_eq!(env.export_runs("out.db").len(), 4);
    env.run_arena("time house:optimal -n 1").assert_status(0);
    env.assert_cleaned_up();
}

#[test]
fn interrupt_cancels_bot_copy_without_marking_it_unplayable() {
    let env = TestEnv::new();
    env.write_bot_with_many_files("big", 20_000);
    let arena = env.spawn_arena("ladder big house:random -n 1 --out out.db");
    wait_until("the copying has begun", || {
        !env.list_staging_directories().is_empty()
    });
    // SIGSTOP prevents the arena from finishing the copy before SIGTERM is delivered.
    arena.send_signal(Signal::STOP);
    let was_copying =
        !env.list_staging_directories().is_empty() && env.list_cache_entries().len() == 1;
    arena.send_signal(Signal::TERM);
    arena.send_signal(Signal::CONT);
    let output = env.wait_for_output(arena).assert_status(130);
    assert!(!(output.stdout + &output.stderr).contains("unplayable"));
    wait_until("no copy is left", || {
        env.list_staging_directories().is_empty() && env.list_temporary_entries().is_empty()
    });
    assert!(!was_copying || env.list_cache_entries().is_empty());
}

#[test]
fn cleanup_process_removes_directories_without_permissions() {
    use std::os::unix::process::CommandExt;

    let env = TestEnv::new();
    env.write_file(".tmp/a/inner/file", "")
        .write_file(".tmp/b/file", "");
    env.run_shell("chmod 0 .tmp/a/inner").assert_status(0);
    let mut cleanup_command = env.build_arena_command(".tmp/a .tmp/gone .tmp/b");
    crate::support::env::CommandOutput::from_command(
        cleanup_command.arg0(bot_arena::internals::CLEANUP_PROCESS_NAME),
    )
    .assert_status(0);
    env.assert_cleaned_up();
}
