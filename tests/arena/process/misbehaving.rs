//! Tests that each misbehaving bot gets the expected verdict and affects neither the arena nor
//! other bots.

use std::fmt::Write;

use crate::support::env::{SMALLEST_MAZE, TestEnv, as_text};

const PER_MOVE: &str = "per-move";
const PERSISTENT: &str = "persistent";

/// Cases that time out. Each tuple holds a behavior name from `misbehave.c`, the bot's mode, the
/// expected verdict and a substring of the expected detail.
const TIMEOUT_CASES: &[(&str, &str, &str, &str)] = &[
    (
        "never-replies",
        PERSISTENT,
        "timeout",
        "no reply within 300ms (CPU",
    ),
    ("later-never-replies", PERSISTENT, "timeout", "move 31"),
    ("later-drips", PERSISTENT, "timeout", "move 31"),
    ("later-closes-stdout", PERSISTENT, "timeout", "move 31"),
    ("spins", PER_MOVE, "timeout", "waiting for a core"),
    ("drips", PERSISTENT, "timeout", "no newline"),
    (
        "never-reads",
        PERSISTENT,
        "timeout",
        "did not read its input",
    ),
    ("closes-stdin", PERSISTENT, "timeout", "move 2"),
    ("closes-stdout", PERSISTENT, "timeout", "move 1"),
    ("ignores-signals", PER_MOVE, "timeout", "move 1"),
    ("stops-itself", PERSISTENT, "timeout", "move 1"),
    (
        "stays-after-replying",
        PER_MOVE,
        "timeout",
        "must also exit",
    ),
];
/// Cases that do not time out, in the format of `TIMEOUT_CASES`. The verdict `trapped` means that
/// the behavior is not a fault.
const NON_TIMEOUT_CASES: &[(&str, &str, &str, &str)] = &[
    ("segfaults", PERSISTENT, "crash", "SIGSEGV"),
    ("later-segfaults", PERSISTENT, "crash", "move 31"),
    ("later-long-line", PERSISTENT, "over_limit", "move 31"),
    ("later-floods-stderr", PERSISTENT, "trapped", ""),
    ("aborts", PER_MOVE, "crash", "SIGABRT"),
    ("signals-its-group", PERSISTENT, "crash", "SIGUSR1"),
    ("kills-itself", PERSISTENT, "crash", "SIGKILL"),
    ("raises-sigterm", PER_MOVE, "crash", "SIGTERM"),
    ("has-a-child-kill-it", PER_MOVE, "crash", "SIGKILL"),
    ("kills-itself-by-timer", PERSISTENT, "crash", "SIGKILL"),
    ("kills-itself-by-limit", PERSISTENT, "crash", "SIGKILL"),
    (
        "kills-itself-by-exit-signal",
        PERSISTENT,
        "crash",
        "status 9",
    ),
    ("fails-after-replying", PER_MOVE, "crash", "status 3"),
    ("quits", PERSISTENT, "crash", "move 2: quit"),
    ("says-nothing", PER_MOVE, "bad_reply", "without printing"),
    ("misspells", PER_MOVE, "bad_reply", "\"UPP\""),
    ("binary", PER_MOVE, "bad_reply", "no move"),
    ("two-moves", PER_MOVE, "bad_reply", "two moves"),
    ("hits-a-wall", PER_MOVE, "hit_wall", "runs into a wall"),
    ("memory", PERSISTENT, "out_of_memory", "100.0 MiB"),
    ("shared-memory", PER_MOVE, "out_of_memory", "memory"),
    ("memory-in-a-child", PERSISTENT, "out_of_memory", "memory"),
    ("memory-in-many", PER_MOVE, "out_of_memory", "memory"),
    ("memory-file", PERSISTENT, "out_of_memory", "memory"),
    ("many-children", PERSISTENT, "over_limit", "32 processes"),
    ("many-threads", PER_MOVE, "over_limit", "128 threads"),
    ("fills-its-directory", PERSISTENT, "over_limit", "bytes"),
    ("deleted-files", PER_MOVE, "over_limit", "bytes"),
    ("many-files", PER_MOVE, "over_limit", "files"),
    ("deep-directories", PERSISTENT, "over_limit", "deep"),
    ("long-line", PERSISTENT, "over_limit", "printed more than"),
    (
        "endless-newlines",
        PER_MOVE,
        "over_limit",
        "printed more than",
    ),
    ("floods-stderr", PERSISTENT, "trapped", ""),
    ("prints-extra-line", PER_MOVE, "trapped", ""),
    ("signals-its-parent", PERSISTENT, "trapped", ""),
    ("detaches-a-child", PER_MOVE, "trapped", ""),
    ("locks-its-directory", PERSISTENT, "trapped", ""),
];

fn assert_verdicts(cases: &[(&str, &str, &str, &str)], time_limit: &str) {
    let env = TestEnv::new();
    env.compile_c_program("misbehave", &[])
        .write_file("cell.txt", SMALLEST_MAZE);
    let mut config = format!(
        "game = 'maze'\nseed = 1\ncourses = ['cell.txt']\ntime_limit = '{time_limit}'\nstartup_time_limit = '{time_limit}'\n\
         memory_limit = '100MiB'\n[[bots]]\npath = 'house:explorer'\n"
    );
    env.write_file("alone.toml", &config)
        .run_arena("ladder alone.toml")
        .assert_status(0);
    for (behavior, mode, ..) in cases {
        writeln!(
            config,
            "[[bots]]\nname = '{behavior}'\npath = './misbehave {behavior}'\nmode = '{mode}'"
        )
        .unwrap();
    }
    let mut arena = env
        .write_file("all.toml", config)
        .spawn_arena("ladder all.toml -j 2");
    let (peak_kib, descriptor_count) = arena.measure_peak_usage();
    assert!(
        !env.wait_for_output(arena)
            .assert_status(0)
            .stdout
            .contains('\x1b')
    );
    assert!(
        peak_kib < 64 << 10 && descriptor_count < 50,
        "{peak_kib} KiB, {descriptor_count} descriptors"
    );
    env.assert_cleaned_up();

    let runs = env.export_runs_without_usage("results/all.db");
    let get_bot_runs = |name: &'static str| {
        runs.iter()
            .filter(|run| run["bot"] == name)
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(
        get_bot_runs("explorer"),
        env.export_runs_without_usage("results/alone.db")
    );
    assert_eq!(runs.len(), 2 * (cases.len() + 1));
    for &(behavior, _, expected_verdict, expected_detail) in cases {
        for run in runs.iter().filter(|run| run["bot"] == behavior) {
            assert!(
                run["verdict"] == expected_verdict
                    && as_text(&run["detail"]).contains(expected_detail),
                "{run}"
            );
            assert!(!as_text(&run["detail"]).contains("played again"), "{run}");
        }
    }
}

#[test]
fn unresponsive_bots_time_out() {
    assert_verdicts(TIMEOUT_CASES, "300ms");
}

#[test]
fn non_timeout_cases_get_expected_verdicts() {
    assert_verdicts(NON_TIMEOUT_CASES, "20s");
}

#[test]
fn oversized_stderr_is_truncated_to_head_and_tail() {
    let env = TestEnv::new();
    env.write_file(
        "loud.sh",
        "{ echo first words; seq 300000; echo last words; } >&2; exit 1",
    );
    env.run_arena("time loud.sh -n 1").assert_status(1);
    assert!(
        env.run_arena("replay")
            .assert_stdout_contains("first words")
            .assert_stdout_contains("last words")
            .stdout
            .len()
            < 20_000
    );
}
