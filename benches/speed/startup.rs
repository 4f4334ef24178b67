//! Benchmarks the startup phase: failing builds, JVM startup, and SIGTERM while a bot is being
//! copied.

use std::time::Duration;

use itertools::Itertools;
use rustix::process::Signal;

use crate::support::env::{TestEnv, get_project_path, has_tool, wait_until};
use crate::{baseline, measure_seconds, table};

/// Times the first and second invocation of a ladder whose C++ bots fail to compile.
pub fn benchmark_failed_builds() {
    const BOT_COUNT: usize = 6;
    if !has_tool("c++") {
        return;
    }
    let env = TestEnv::new();
    for bot_index in 0..BOT_COUNT {
        let source = format!("#include <iostream>\nint main() {{ std::cout << x{bot_index}; }}");
        env.write_file(&format!("subs/{bot_index}.cpp"), source);
    }
    let common_args = "house:explorer house:random -n 10";
    let command_line = format!("ladder 'subs/*.cpp' {common_args}");
    let [first_seconds, rerun_seconds] =
        [(); 2].map(|()| table::time_command(&env, &command_line, 2));
    let baseline_seconds = table::time_command(&env, &format!("ladder {common_args}"), 2);
    println!(
        "a ladder with {BOT_COUNT} C++ entries that do not build: {first_seconds:.2} s, its rerun {rerun_seconds:.2} s, and {baseline_seconds:.2} s without them"
    );
}

/// Compares the Java starter's starts per second under the arena with plain `java` on the same
/// core.
pub fn benchmark_java_startup() {
    const START_COUNT: u32 = 30;
    const ROUND_COUNT: usize = 3;
    if !has_tool("javac") {
        return;
    }
    let env = TestEnv::new();
    let source = std::fs::read(get_project_path("bots/starters/maze/Starter.java")).unwrap();
    let arguments = format!("-cp {} Starter", env.get_path("classes").display());
    env.write_file("Starter.java", source)
        .write_file("plain", arguments);
    env.run_shell("javac -d classes Starter.java")
        .assert_status(0);
    let java = which::which("java").unwrap().display().to_string();
    let argfile_argument = format!("@{}", env.get_path("plain").display());

    // A persistent bot starts once per run, and a per-move bot starts once per move.
    for (mode, course_count, start_count_sql) in [
        ("persistent", 60, "count(*)"),
        ("per-move", 6, "total(moves)"),
    ] {
        let bot = format!("{{ path = 'Starter.java', mode = '{mode}' }}");
        env.write_file("java.toml", format!("game = 'maze'\nbots = [{bot}]"));
        table::time_command(&env, "ladder java.toml --size 6 -n 1", 1);
        let measure_round = |_| {
            let elapsed_seconds = table::time_command(
                &env,
                &format!("ladder java.toml --size 6 -n {course_count}"),
                1,
            );
            let connection = rusqlite::Connection::open(env.get_path("out.db")).unwrap();
            let query = format!(
                "SELECT 1.0 * {start_count_sql}, total(verdict NOT IN ('trapped', 'escaped')) FROM runs"
            );
            let (start_count, fault_count): (f64, f64) = connection
                .query_row(&query, [], |row| row.try_into())
                .unwrap();
            assert_eq!(fault_count, 0.0);
            (
                start_count / elapsed_seconds,
                baseline::measure_spawn_rate(&env, 1, START_COUNT, &java, &argfile_argument),
            )
        };
        let rounds = (0..ROUND_COUNT).map(measure_round);
        let mut rounds = rounds.sorted_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
        let (arena_rate, baseline_rate) = rounds.nth(ROUND_COUNT / 2).unwrap();
        println!(
            "Java starter, {mode}, starts a second against plain java: {arena_rate:.1} / {baseline_rate:.1} = {:.2} (target 1.5)",
            arena_rate / baseline_rate
        );
    }
}

/// Measures the arena's exit latency after SIGTERM, sent at several delays while it prepares a bot
/// with many files.
pub fn benchmark_sigterm() {
    const FILE_COUNT: usize = 45_000;
    let env = TestEnv::new();
    env.write_bot_with_many_files("big", FILE_COUNT);
    let is_cleaned_up =
        || env.list_staging_directories().is_empty() && env.list_temporary_entries().is_empty();
    for delay in [200, 1000, 2000, 4000].map(Duration::from_millis) {
        let _ = std::fs::remove_file(env.get_path("out.db"));
        // Changing a file prevents a cache hit on an earlier copy of the bot.
        env.write_file("big/delay.txt", format!("{delay:?}"));
        let arena = env.spawn_arena("duel big house:random -n 100000 --out out.db");
        std::thread::sleep(delay);
        arena.send_signal(Signal::TERM);
        let exit_seconds = measure_seconds(|| drop(env.wait_for_output(arena).assert_status(130)));
        let cleanup_message = if is_cleaned_up() {
            "no folder is left".to_owned()
        } else {
            let cleanup_seconds = measure_seconds(|| wait_until("no copy is left", is_cleaned_up));
            format!("its folders are gone {cleanup_seconds:.2} s later")
        };
        println!(
            "SIGTERM {delay:?} into a bot of {FILE_COUNT} files: it ends in {exit_seconds:.2} s (target 1), and {cleanup_message}"
        );
    }
}
