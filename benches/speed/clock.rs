//! Measures whether the clock charges bots correctly on an overloaded host.

use bot_arena::internals::cores;

use crate::generate_open_maze;
use crate::support::env::{ChildGuard, TestEnv};

pub fn benchmark_under_load() {
    let env = TestEnv::new();
    env.compile_c_program("timed", &[])
        .write_file("50.txt", generate_open_maze(5));
    let core_count = cores::CpuCores::detect().unwrap().usable.len();
    let _busy_loops: Vec<_> = (0..4 * core_count)
        .map(|_| ChildGuard::spawn_busy_loop())
        .collect();
    for (milliseconds, course_count, expected) in [
        (50, 10, "trapped: 1,000 moves with no time-out"),
        (150, 50, "timeout, all 100"),
    ] {
        let command_line = format!(
            "time './timed burns {milliseconds}' --game maze --course 50.txt -n {course_count} --time-limit 100ms -j {core_count}"
        );
        println!(
            "{milliseconds} ms of 100 ms, beside 4 busy loops a core: {} (wanted {expected})",
            env.run_json(&command_line)["bots"][0]["verdicts"]
        );
    }
}
