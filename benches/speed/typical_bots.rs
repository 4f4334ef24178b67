//! Benchmarks typical user bots. Each is timed against a simpler baseline bot in the same round.

use std::path::Path;

use itertools::Itertools;

use crate::measure_seconds;
use crate::support::env::{TestEnv, get_project_path};

const ROUND_COUNT: usize = 3;
const WEIGHTS_BYTES: usize = 100_000_000;
const DATA_FILE_COUNT: usize = 5000;

struct PairedBenchmark {
    label: &'static str,
    command_line: &'static str,
    baseline_command_line: &'static str,
    /// Maximum duration of `command_line`, as a multiple of the duration of
    /// `baseline_command_line`.
    max_ratio: f64,
    is_on_tmpfs: bool,
}

const fn define_benchmark(
    label: &'static str,
    command_line: &'static str,
    baseline_command_line: &'static str,
    max_ratio: f64,
) -> PairedBenchmark {
    PairedBenchmark {
        label,
        command_line,
        baseline_command_line,
        max_ratio,
        is_on_tmpfs: false,
    }
}

const CPP_DUEL: &str = "duel starter.cpp house:random -n 300";
const CPP_SELF_PLAY: &str = "duel starter.cpp starter.cpp -n 300";
const WEIGHTS_BENCHMARK: PairedBenchmark = define_benchmark(
    "100 MB of weights / none",
    "duel heavy house:random -n 300",
    "duel light house:random -n 300",
    1.2,
);
const BENCHMARKS: [PairedBenchmark; 8] = [
    define_benchmark(
        "Python starter / C++",
        "duel starter.py house:random -n 300",
        CPP_DUEL,
        2.0,
    ),
    define_benchmark(
        "Python with numpy / C++",
        "duel arrays.py house:random -n 300",
        CPP_DUEL,
        2.0,
    ),
    define_benchmark(
        "Python in both seats / C++",
        "duel starter.py starter.py -n 300",
        CPP_SELF_PLAY,
        2.0,
    ),
    define_benchmark(
        "numpy in both seats / C++",
        "duel arrays.py arrays.py -n 300",
        CPP_SELF_PLAY,
        2.0,
    ),
    define_benchmark(
        "Connect Four, warm / cold",
        "duel dice.py lookahead.py --referee referee.py -n 50",
        "duel dice.py lookahead.py --referee referee.py -n 50 --cold",
        1.0 / 6.0,
    ),
    WEIGHTS_BENCHMARK,
    PairedBenchmark {
        label: "the weights, on tmpfs",
        is_on_tmpfs: true,
        ..WEIGHTS_BENCHMARK
    },
    define_benchmark(
        "per-move, 5,000 files / none",
        "duel crowded house:random -n 30",
        "duel bare house:random -n 30",
        1.5,
    ),
];

fn create_env() -> TestEnv {
    let env = TestEnv::new();
    let read_project_file = |path: &str| std::fs::read_to_string(get_project_path(path)).unwrap();
    let starter = read_project_file("bots/starters/maze/starter.py");
    env.write_file("starter.py", &starter)
        .write_file(
            "starter.cpp",
            read_project_file("bots/starters/maze/starter.cpp"),
        )
        .write_file("arrays.py", format!("import numpy\n{starter}"));
    for name in ["dice.py", "lookahead.py", "referee.py"] {
        env.write_file(
            name,
            read_project_file(&format!("bots/connect-four/{name}")),
        );
    }
    for directory in ["heavy", "light"] {
        env.write_file(
            &format!("{directory}/main.py"),
            format!("import helper\n{starter}"),
        )
        .write_file(&format!("{directory}/helper.py"), "DEPTH = 3\n");
    }
    env.write_file("heavy/weights.bin", vec![7; WEIGHTS_BYTES]);
    for directory in ["crowded", "bare"] {
        env.write_file(
            &format!("{directory}/main.c"),
            read_project_file("tests/bots/pacer.c"),
        )
        .write_file(
            &format!("{directory}/common.h"),
            read_project_file("tests/bots/common.h"),
        )
        .write_file(&format!("{directory}/bot.toml"), "mode = 'per-move'\n");
    }
    for file_index in 0..DATA_FILE_COUNT {
        env.write_file(
            &format!("crowded/data/{file_index}.txt"),
            file_index.to_string(),
        );
    }
    env
}

/// Returns the wall time of `command_line` in seconds. Deletes `out.db` first, so that no runs are
/// reused.
fn time_command(env: &TestEnv, command_line: &str, temporary_directory: &Path) -> f64 {
    let _ = std::fs::remove_file(env.get_path("out.db"));
    let mut command = env.build_arena_command(&format!("{command_line} --seed 1 --out out.db"));
    command.env("TMPDIR", temporary_directory);
    let elapsed_seconds = measure_seconds(|| drop(command.output().unwrap()));
    let connection = rusqlite::Connection::open(env.get_path("out.db")).unwrap();
    let query = "SELECT count(*), total(verdict IN ('crash', 'timeout')) FROM runs";
    let (run_count, fault_count): (i64, f64) = connection
        .query_row(query, [], |row| row.try_into())
        .unwrap();
    assert!(
        run_count > 0 && fault_count == 0.0,
        "{command_line} did not play cleanly"
    );
    elapsed_seconds
}

pub fn benchmark_typical_bots() {
    let env = &create_env();
    let has_numpy = env.run_shell("python3 -c 'import numpy'").status == 0;
    let tmpfs = tempfile::tempdir_in("/dev/shm").unwrap();
    let label_filter = std::env::var("ROWS").unwrap_or_default();
    println!(
        "{:32} {:>7} {:>24}",
        "seconds, on every core", "at most", "bot / twin"
    );
    for benchmark in BENCHMARKS
        .iter()
        .filter(|benchmark| benchmark.label.contains(&label_filter))
    {
        let PairedBenchmark {
            label, max_ratio, ..
        } = benchmark;
        if label.contains("numpy") && !has_numpy {
            println!("{label:32} skipped: numpy is not installed");
            continue;
        }
        let temporary_directory = match benchmark.is_on_tmpfs {
            true => tmpfs.path().to_owned(),
            false => env.get_path(".tmp"),
        };
        // Taking the median excludes the first round, which includes the build time.
        let (bot_seconds, baseline_seconds) = (0..ROUND_COUNT)
            .map(|_| {
                (
                    time_command(env, benchmark.command_line, &temporary_directory),
                    time_command(env, benchmark.baseline_command_line, &temporary_directory),
                )
            })
            .sorted_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)))
            .nth(ROUND_COUNT / 2)
            .unwrap();
        let miss_marker = if bot_seconds / baseline_seconds > *max_ratio {
            '!'
        } else {
            ' '
        };
        println!(
            "{label:32} {max_ratio:7.3} {bot_seconds:7.2} / {baseline_seconds:5.2} = {:6.3}{miss_marker}",
            bot_seconds / baseline_seconds
        );
    }
}
