//! Prints the speed table. Each row is the median of three rounds, and each round measures its own
//! baseline.

use itertools::Itertools;

use crate::scale::{HOUSE_BOTS, write_ladder_config};
use crate::support::env::{TestEnv, get_project_path, has_tool};
use crate::{baseline, codingame, generate_open_maze, measure_seconds};

const ROUND_COUNT: usize = 3;

/// Takes a worker count, and returns the arena's rate and the baseline's rate, or `None` if the
/// baseline is unavailable.
type RateMeasurement<'a> = &'a dyn Fn(usize) -> Option<(f64, f64)>;

/// Returns the wall time of `command_line` in seconds. Deletes `out.db` first, so that no runs are
/// reused.
pub fn time_command(env: &TestEnv, command_line: &str, worker_count: usize) -> f64 {
    let _ = std::fs::remove_file(env.get_path("out.db"));
    measure_seconds(|| {
        assert!(
            env.run_arena(&format!(
                "{command_line} -j {worker_count} --seed 1 --out out.db"
            ))
            .status
                < 2
        )
    })
}

fn measure_moves_per_second(env: &TestEnv, command_line: &str, worker_count: usize) -> f64 {
    let elapsed_seconds = time_command(env, command_line, worker_count);
    let connection = rusqlite::Connection::open(env.get_path("out.db")).unwrap();
    let query =
        "SELECT total(moves), total(verdict NOT IN ('trapped', 'escaped', 'scored')) FROM runs";
    let (move_count, fault_count): (f64, f64) = connection
        .query_row(query, [], |row| row.try_into())
        .unwrap();
    assert_eq!(fault_count, 0.0);
    move_count / elapsed_seconds
}

fn create_env() -> TestEnv {
    let env = TestEnv::new();
    env.compile_c_program("pacer", &[])
        .compile_c_program("relay", &[])
        .write_file("1800.txt", generate_open_maze(30))
        .write_file("400.txt", generate_open_maze(14));
    let python_source =
        std::fs::read_to_string(get_project_path("bots/starters/maze/hackerrank.py")).unwrap();
    env.write_file(
        "state.py",
        python_source.replace(
            "import os\n",
            "import os\nimport random\nimport collections\n",
        ),
    );
    for (name, bot) in [
        ("pacer", "./pacer"),
        ("once", "./pacer once"),
        ("state", "state.py"),
    ] {
        env.write_file(
            &format!("{name}.toml"),
            format!("game = 'maze'\nbots = ['{bot}']"),
        );
    }
    write_ladder_config(&env, 40);
    env
}

pub fn print_speed_table() {
    let env = &create_env();
    let get_absolute_path = |name: &str| env.get_path(name).display().to_string();
    let python_path = has_tool("python3").then(|| {
        env.run_shell("python3 -c 'import sys; print(sys.executable)'")
            .stdout
            .trim()
            .to_owned()
    });
    let measure_persistent = |command_line: &'static str| {
        move |worker_count| {
            Some((
                measure_moves_per_second(env, command_line, worker_count),
                baseline::measure_ping_pong_rate(env, worker_count),
            ))
        }
    };
    let measure_per_move = |worker_count| {
        Some((
            measure_moves_per_second(env, "ladder once.toml --course 400.txt -n 3", worker_count),
            baseline::measure_spawn_rate(
                env,
                worker_count,
                1200,
                &get_absolute_path("pacer"),
                "once",
            ),
        ))
    };
    let measure_warm = |worker_count| {
        let cold_rate = baseline::measure_spawn_rate(
            env,
            worker_count,
            30,
            python_path.as_ref()?,
            &get_absolute_path("state.py"),
        );
        Some((
            measure_moves_per_second(env, "ladder state.toml -n 40 --size 12", worker_count),
            cold_rate,
        ))
    };
    let measure_roads = |worker_count| {
        Some((
            2000.0 / time_command(env, "time './pacer road' -n 2000", worker_count),
            baseline::measure_pahcer_rate(env, worker_count, 2000)?,
        ))
    };
    // The ladder has 10 copies each of 4 bots, so 10 distinct duels, weighted by their counts,
    // represent all 780 pairs.
    let measure_ladder = |worker_count| {
        let pairs = HOUSE_BOTS.into_iter().array_combinations_with_replacement();
        let duel_seconds: f64 = pairs
            .map(|[a, b]| {
                time_command(
                    env,
                    &format!("duel house:{a} house:{b} -n 30"),
                    worker_count,
                ) * if a == b { 45.0 } else { 100.0 }
            })
            .sum();
        Some((
            46_800.0 / time_command(env, "ladder field.toml -n 30", worker_count),
            46_800.0 / duel_seconds,
        ))
    };
    let measure_jar = |worker_count| codingame::measure_games_per_second(env, worker_count);
    let rows: [(&str, &str, f64, RateMeasurement<'_>); 10] = [
        (
            "persistent, 1,800 moves, ladder",
            "ping-pong",
            0.7,
            &measure_persistent("ladder pacer.toml --course 1800.txt -n 60"),
        ),
        (
            "persistent, 1,800 moves, duel",
            "ping-pong",
            0.65,
            &measure_persistent("duel ./pacer ./pacer --course 1800.txt -n 30"),
        ),
        (
            "persistent, 392 moves, ladder",
            "ping-pong",
            0.4,
            &measure_persistent("ladder pacer.toml --course 400.txt -n 200"),
        ),
        (
            "persistent, 392 moves, duel",
            "ping-pong",
            0.4,
            &measure_persistent("duel ./pacer ./pacer --course 400.txt -n 100"),
        ),
        (
            "refereed, 3,600 moves a match",
            "ping-pong",
            0.25,
            &measure_persistent("duel ./pacer ./pacer --referee ./relay -n 14"),
        ),
        ("per-move C", "bare spawn", 0.8, &measure_per_move),
        ("per-move Python", "cold start", 5.0, &measure_warm),
        ("C solver, 2,000 roads", "pahcer", 1.0, &measure_roads),
        ("40-bot ladder, matches", "duels", 10.0, &measure_ladder),
        ("CodinGame jar, games", "its own", 3.0, &measure_jar),
    ];
    let label_filter = std::env::var("ROWS").unwrap_or_default();
    println!(
        "{:32} {:10} {:>6} {:>25} {:>25} {:>7}",
        "a second: arena / baseline", "baseline", "target", "one worker", "two workers", "scaling"
    );
    for (label, baseline, min_ratio, measure) in
        rows.into_iter().filter(|row| row.0.contains(&label_filter))
    {
        let measure_median = |worker_count| {
            let rounds: Vec<_> = (0..ROUND_COUNT)
                .map(|_| measure(worker_count))
                .collect::<Option<_>>()?;
            rounds
                .into_iter()
                .sorted_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)))
                .nth(ROUND_COUNT / 2)
        };
        let Some((one_worker_rates, two_worker_rates)) = measure_median(1).zip(measure_median(2))
        else {
            println!("{label:32} skipped: its baseline is not installed");
            continue;
        };
        let format_cell = |(arena_rate, baseline_rate): (f64, f64)| {
            let decimals = if baseline_rate < 10.0 { 2 } else { 0 };
            format!(
                "{arena_rate:.decimals$} / {baseline_rate:.decimals$} = {:5.2}{}",
                arena_rate / baseline_rate,
                if arena_rate / baseline_rate < min_ratio {
                    '!'
                } else {
                    ' '
                }
            )
        };
        println!(
            "{label:32} {baseline:10} {min_ratio:6.2} {:>25} {:>25} {:6.2}x",
            format_cell(one_worker_rates),
            format_cell(two_worker_rates),
            two_worker_rates.0 / one_worker_rates.0
        );
    }
    println!("! marks a miss. The target for scaling is 1.8x.");
}
