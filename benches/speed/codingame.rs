//! Compares the throughput of a real CodinGame jar under the arena and under the jar's own
//! command-line interface.
//!
//! `CODINGAME_JAR` is the absolute path of a jar that accepts `-p1 BOT -p2 BOT ... -d seed=N`.
//! `CODINGAME_BOT` is the absolute path of a compiled bot for that game.

use std::process::Command;

use crate::support::env::{CommandOutput, TestEnv};
use crate::{measure_seconds, table};

const COURSE_COUNT: usize = 10;
/// Number of games that each worker plays in the baseline measurement.
const BASELINE_GAME_COUNT: usize = 8;

/// Returns the games per second under the arena and with the jar run directly. Returns `None`
/// unless both `CODINGAME_JAR` and `CODINGAME_BOT` are set.
pub fn measure_games_per_second(env: &TestEnv, worker_count: usize) -> Option<(f64, f64)> {
    let jar = std::env::var("CODINGAME_JAR").ok()?;
    let bot = std::env::var("CODINGAME_BOT").ok()?;
    let duel_command = format!("duel 'a={bot}' 'b={bot}' --referee '{jar}'");
    // This duel also populates the cache, as a user's first duel does.
    let player_count = env.run_json(&format!("{duel_command} -n 1"))["players"].as_u64()?;

    let arena_seconds = table::time_command(
        env,
        &format!("{duel_command} -n {COURSE_COUNT}"),
        worker_count,
    );
    let runs = env.export_runs("out.db");
    assert!(runs.iter().all(|run| run["verdict"] == "scored"));
    let game_count = runs.len() as f64 / player_count as f64;

    let baseline_seconds = measure_seconds(|| {
        std::thread::scope(|scope| {
            for _ in 0..worker_count {
                scope.spawn(|| run_jar_directly(&jar, &bot, player_count));
            }
        });
    });
    Some((
        game_count / arena_seconds,
        (worker_count * BASELINE_GAME_COUNT) as f64 / baseline_seconds,
    ))
}

fn run_jar_directly(jar: &str, bot: &str, player_count: u64) {
    for seed in 1..=BASELINE_GAME_COUNT {
        let mut java = Command::new("java");
        java.args(["--add-opens=java.base/java.lang=ALL-UNNAMED", "-jar", jar]);
        for seat in 1..=player_count {
            java.args([&format!("-p{seat}"), bot]);
        }
        CommandOutput::from_command(java.args(["-d", &format!("seed={seed}")])).assert_status(0);
    }
}
