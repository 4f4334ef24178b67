//! Measures the latency of the live page, and the overhead that an open page adds to a ladder.

use std::thread;
use std::time::Duration;

use itertools::Itertools;

use crate::measure_seconds;
use crate::scale::write_ladder_config;
use crate::support::env::TestEnv;
use crate::support::server::{TestServer, extract_replay_urls};

pub fn benchmark_live_page() {
    let env = TestEnv::new();
    write_ladder_config(&env, 40);
    let (unwatched_seconds, _) = time_ladder(&env, false);
    let (watched_seconds, server_cpu_seconds) = time_ladder(&env, true);
    println!(
        "40 bots on 1,000 courses: {unwatched_seconds:.2} s alone, {watched_seconds:.2} s with a page open: {:+.1}% (target 5%)",
        100.0 * (watched_seconds / unwatched_seconds - 1.0)
    );
    println!(
        "  the server used {:.1}% of one core",
        100.0 * server_cpu_seconds / watched_seconds
    );

    let server = TestServer::start(&env, "");
    let paths = [
        "/",
        "/runs?page=1600",
        "/runs?bot=b39&verdict=escaped&tag=size=large",
        "/ratings",
        "/compare?bot=b0&vs=b39",
    ];
    let replay_path = extract_replay_urls(&server.fetch_page("/runs?bot=b2")).remove(0);
    for path in paths.into_iter().chain([replay_path.as_str()]) {
        let latencies = (0..20).map(|_| measure_seconds(|| drop(server.fetch_page(path))));
        let max_latency_ms = 1e3 * latencies.fold(0.0, f64::max);
        println!("  {path:48} {max_latency_ms:6.1} ms at worst (target 200)");
    }
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.0.id()));
    let status = status.unwrap();
    let peak_memory = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let peak_memory = peak_memory.unwrap().split_whitespace().join(" ");
    println!("  the server's peak memory: {peak_memory}");
}

/// Plays the ladder with no stored results. Returns its wall time and the server's CPU time, both
/// in seconds.
fn time_ladder(env: &TestEnv, is_page_open: bool) -> (f64, f64) {
    let _ = std::fs::remove_file(env.get_path("results/field.db"));
    let server = is_page_open.then(|| TestServer::start(env, "results/field.db"));
    thread::scope(|scope| {
        let ladder = scope.spawn(|| {
            measure_seconds(|| drop(env.run_arena("ladder field.toml").assert_status(0)))
        });
        let mut version = String::new();
        while let Some(server) = server.as_ref().filter(|_| !ladder.is_finished()) {
            version = server
                .get_if_none_match("/", &version)
                .get_etag()
                .to_owned();
            thread::sleep(Duration::from_secs(1));
        }
        (
            ladder.join().unwrap(),
            server.as_ref().map_or(0.0, read_cpu_seconds),
        )
    })
}

fn read_cpu_seconds(server: &TestServer) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.process.0.id())).unwrap();
    // Fields 14 and 15 of `/proc/PID/stat` are `utime` and `stime`.
    let ticks = stat
        .split(' ')
        .skip(13)
        .take(2)
        .map(|field| field.parse::<f64>().unwrap());
    ticks.sum::<f64>() / rustix::param::clock_ticks_per_second() as f64
}
