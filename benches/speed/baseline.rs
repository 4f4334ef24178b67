//! Baseline throughput of the host without the arena. Each worker thread and its child processes
//! are pinned to one core.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use bot_arena::internals::cores;

use crate::measure_seconds;
use crate::support::env::TestEnv;

const TURN_INPUT: &[u8] = b"1\n###\n#--\n#--\n";

/// Calls `task` once on each of `worker_count` threads, and returns the total iterations per
/// second. Each call must perform `iteration_count` iterations.
fn measure_rate(worker_count: usize, iteration_count: u32, task: impl Fn(usize) + Sync) -> f64 {
    let usable_cores = cores::CpuCores::detect().unwrap().usable;
    let elapsed_seconds = measure_seconds(|| {
        std::thread::scope(|scope| {
            for worker_index in 0..worker_count {
                let (task, core) = (&task, usable_cores[worker_index % usable_cores.len()]);
                scope.spawn(move || {
                    cores::set_thread_affinity(&[core])
                        .map(|()| task(worker_index))
                        .unwrap()
                });
            }
        });
    });
    worker_count as f64 * f64::from(iteration_count) / elapsed_seconds
}

fn spawn_piped(command: &mut Command) -> std::process::Child {
    command
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

pub fn measure_ping_pong_rate(env: &TestEnv, worker_count: usize) -> f64 {
    const ROUND_TRIP_COUNT: u32 = 100_000;
    measure_rate(worker_count, ROUND_TRIP_COUNT, |_| {
        let mut bot = spawn_piped(&mut Command::new(env.get_path("pacer")));
        let (stdin, stdout) = (bot.stdin.as_mut().unwrap(), bot.stdout.as_mut().unwrap());
        for _ in 0..ROUND_TRIP_COUNT {
            stdin.write_all(TURN_INPUT).unwrap();
            assert!(stdout.read(&mut [0; 16]).unwrap() > 0);
        }
        bot.wait().unwrap();
    })
}

/// Returns the total process starts per second. Each iteration spawns `program`, writes one turn,
/// reads the reply and reaps the process.
pub fn measure_spawn_rate(
    env: &TestEnv,
    worker_count: usize,
    iteration_count: u32,
    program: &str,
    argument: &str,
) -> f64 {
    measure_rate(worker_count, iteration_count, |worker_index| {
        let directory = tempfile::Builder::new()
            .suffix(&worker_index.to_string())
            .tempdir_in(env.get_path(""))
            .unwrap();
        for _ in 0..iteration_count {
            let mut bot = spawn_piped(Command::new(program).arg(argument).current_dir(&directory));
            bot.stdin.take().unwrap().write_all(TURN_INPUT).unwrap();
            assert!(
                bot.stdout
                    .take()
                    .unwrap()
                    .read_to_end(&mut Vec::new())
                    .unwrap()
                    > 0
            );
            assert!(bot.wait().unwrap().success());
        }
    })
}

/// Returns pahcer's throughput in roads per second, with a pregenerated road file and no judge.
/// Returns `None` if `pahcer` is not on `PATH`.
pub fn measure_pahcer_rate(env: &TestEnv, worker_count: usize, road_count: u32) -> Option<f64> {
    which::which("pahcer").ok()?;
    let config = format!(
        "[general]\nversion = '0.3.0'\n[problem]\nproblem_name = 'roads'\nobjective = 'Max'\nscore_regex = '(?m)^Score = (?P<score>\\d+)'\n\
         [test]\nstart_seed = 0\nend_seed = {road_count}\nthreads = {worker_count}\nout_dir = './pahcer'\ncompile_steps = []\n\
         [[test.test_steps]]\nprogram = './pacer'\nargs = ['road']\nstdin = './road.txt'\nmeasure_time = true"
    );
    env.write_file("pahcer_config.toml", config)
        .write_file("road.txt", env.run_arena("gen racetrack --seed 1").stdout);
    Some(
        f64::from(road_count)
            / measure_seconds(|| drop(env.run_shell("pahcer run >/dev/null").assert_status(0))),
    )
}
