//! Benchmarks the release binary with default settings, against baselines measured in the same
//! invocation.
//!
//! `cargo bench` prints the speed table. `cargo bench -- standings refereed serve wide clock
//! champion tuning refusals java sigterm` runs the named benchmarks, which take several minutes.
//! The host should be otherwise idle.

mod baseline;
mod clock;
mod codingame;
mod scale;
mod serve;
mod startup;
#[path = "../../tests/arena/support/mod.rs"]
mod support;
mod table;
mod tuning;
mod typical_bots;

use std::time::Instant;

fn main() {
    let benchmark_names: Vec<String> = std::env::args()
        .skip(1)
        .filter(|arg| !arg.starts_with('-'))
        .collect();
    if benchmark_names.is_empty() {
        table::print_speed_table();
        typical_bots::benchmark_typical_bots();
    }
    for benchmark_name in benchmark_names {
        match benchmark_name.as_str() {
            "table" => table::print_speed_table(),
            "ordinary" => typical_bots::benchmark_typical_bots(),
            "standings" => scale::benchmark_standings(),
            "refereed" => scale::benchmark_refereed_ladders(),
            "serve" => serve::benchmark_live_page(),
            "wide" => scale::benchmark_misc_workloads(),
            "champion" => scale::benchmark_champion(),
            "clock" => clock::benchmark_under_load(),
            "refusals" => startup::benchmark_failed_builds(),
            "java" => startup::benchmark_java_startup(),
            "sigterm" => startup::benchmark_sigterm(),
            "tuning" => tuning::benchmark_tuning(),
            _ => panic!(
                "there is no part {benchmark_name}; choose from standings, refereed, serve, wide, champion, clock, refusals, java, sigterm and tuning"
            ),
        }
    }
}

fn measure_seconds(task: impl FnOnce()) -> f64 {
    let start_time = Instant::now();
    task();
    start_time.elapsed().as_secs_f64()
}

/// Returns a square maze with no inner walls. `tests/bots/pacer.c` never reaches its door, so each
/// run lasts `2 * side_length * side_length` moves.
fn generate_open_maze(side_length: usize) -> String {
    let (wall, floor) = ("#".repeat(side_length), "-".repeat(side_length - 4));
    let middle_rows = format!("#-{floor}-#\n").repeat(side_length - 4);
    format!("{wall}\n#v{floor}v#\n{middle_rows}#-{floor}-e\n{wall}\n")
}
