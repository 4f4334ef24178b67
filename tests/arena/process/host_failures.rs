//! Tests that the arena recovers from a host error or reports it as an error, and never records it
//! as a bot's verdict.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::support::env::{
    CommandOutput, SMALLEST_MAZE, TestEnv, WALL_FOLLOWER, find_bot, get_arena_path, wait_until,
};

/// A per-move bot that counts its moves in the file `moves`. If that file is lost, the bot hits a
/// wall on its third move.
const MOVE_COUNTER_BOT: &str =
    r#"echo >>moves; sleep 0.01; words=(- UP UP RIGHT LEFT); echo "${words[$(wc -l <moves)]:-UP}""#;
const L_SHAPED_MAZE: &str = "#####\n#>--#\n#^#-e\n#####\n#####\n";

/// Creates and plays a ladder of a script bot, a directory bot and a compiled bot. Returns the
/// environment and the baseline runs, played without injected host errors.
fn create_baseline_ladder() -> (TestEnv, Vec<serde_json::Value>) {
    let env = TestEnv::new();
    env.write_file("counter.sh", MOVE_COUNTER_BOT)
        .write_file("folder/main.sh", "source ./rest")
        .write_file("folder/rest", MOVE_COUNTER_BOT);
    env.write_file("up.c", "#include <stdio.h>\nint main() { puts(\"UP\"); }")
        .write_file("bend.txt", L_SHAPED_MAZE);
    env.write_file("l.toml", "game = 'maze'\nseed = 1\ncount = 12\ncourses = ['bend.txt']\nbots = ['counter.sh', 'folder', 'up.c']");
    env.run_arena("ladder l.toml --out alone.db")
        .assert_status(0);
    let runs = env.export_runs_without_usage("alone.db");
    assert!(runs.iter().any(|run| run["verdict"] == "escaped"));
    (env, runs)
}

/// Runs `script` in new user and mount namespaces, with `$ARENA` set to the arena's path. Returns
/// `None` if the host does not permit mounting a tmpfs there.
pub fn run_in_mount_namespace(env: &TestEnv, script: &str) -> Option<CommandOutput> {
    let run_script = |script: &str| {
        CommandOutput::from_command(
            env.build_command("unshare")
                .args(["-rm", "bash", "-ec", script])
                .env("ARENA", get_arena_path()),
        )
    };
    if run_script("mount -t tmpfs none .tmp").status != 0 {
        assert!(
            std::env::var_os("CI").is_none(),
            "CI must be able to mount a tmpfs"
        );
        eprintln!("skipped: a test needs to mount a tmpfs");
        return None;
    }
    Some(run_script(script))
}

#[test]
fn deleting_cache_or_temporary_directories_does_not_change_runs() {
    let (env, baseline_runs) = create_baseline_ladder();
    let delete_commands = [
        "rm -rf .cache",
        "find .cache -type f -delete",
        "rm -rf .tmp/*",
        "find .tmp -type f -delete",
    ];
    for (index, delete_command) in delete_commands.into_iter().enumerate() {
        let arena = env.spawn_arena(&format!("ladder l.toml -j 1 --out {index}.db"));
        wait_until("a run is stored", || {
            !env.run_arena(&format!("export {index}.db"))
                .stdout
                .is_empty()
        });
        env.run_shell(delete_command);
        env.wait_for_output(arena).assert_status(0);
        assert_eq!(
            env.export_runs_without_usage(&format!("{index}.db")),
            baseline_runs,
            "{delete_command}"
        );
    }
}

#[test]
fn corrupted_cache_is_rebuilt_between_events() {
    let (env, baseline_runs) = create_baseline_ladder();
    let find_actions = [
        "-name bot -delete",
        "-name rest -delete",
        "-name counter.sh -exec truncate -s 0 {} +",
    ];
    env.run_shell(
        &find_actions
            .map(|find_action| format!("find .cache -type f {find_action}"))
            .join("\n"),
    )
    .assert_status(0);
    env.run_arena("ladder l.toml --out again.db")
        .assert_status(0);
    assert_eq!(env.export_runs_without_usage("again.db"), baseline_runs);
}

#[test]
fn full_temporary_directory_is_an_error_and_stores_no_invalid_runs() {
    let (env, baseline_runs) = create_baseline_ladder();
    let script = "mount -t tmpfs -o size=1m none .tmp; head -c 2000000 /dev/zero >.tmp/fill || true\n$ARENA ladder l.toml";
    let Some(output) = run_in_mount_namespace(&env, script) else {
        return;
    };
    output.assert_error_contains(&["is full", "TMPDIR"]);
    env.run_arena("ladder l.toml").assert_status(0);
    assert_eq!(env.export_runs_without_usage("results/l.db"), baseline_runs);
}

#[test]
fn full_disk_during_build_is_an_error() {
    let env = TestEnv::new();
    env.write_file(
        "own/bot.toml",
        "build = 'head -c 900000 /dev/zero >big || { rm big; exit 1; }'\nrun = 'cat big'",
    );
    for (directory, variable_name) in [(".tmp", "TMPDIR"), (".cache", "XDG_CACHE_HOME")] {
        let script = format!(
            "mkdir -p {directory}; mount -t tmpfs -o size=300k none {directory}; $ARENA time own -n 1"
        );
        let Some(output) = run_in_mount_namespace(&env, &script) else {
            return;
        };
        output.assert_error_contains(&["is full", variable_name]);
    }
}

#[test]
fn noexec_directory_is_not_used_for_executables() {
    let env = TestEnv::new();
    env.compile_c_program("pacer", &[])
        .write_file("own/bot.toml", "run = './pacer'")
        .write_file("cell.txt", SMALLEST_MAZE);
    fs::copy(env.get_path("pacer"), env.get_path("own/pacer")).unwrap();
    let run_with_noexec = |directories: &str| {
        let mount_script = format!(
            "for folder in {directories}; do mkdir -p $folder; mount -t tmpfs -o noexec none $folder; done"
        );
        run_in_mount_namespace(
            &env,
            &format!(
                "{mount_script}; $ARENA time own ./pacer --game maze --course cell.txt --json"
            ),
        )
    };
    for directory in [".tmp", ".cache"] {
        let Some(summary) = run_with_noexec(directory).map(CommandOutput::parse_json) else {
            return;
        };
        assert_eq!(
            [
                &find_bot(&summary, "own")["verdicts"],
                &find_bot(&summary, "pacer")["verdicts"]
            ],
            [&json!({"trapped": 2}); 2]
        );
    }
    run_with_noexec(".tmp .cache")
        .unwrap()
        .assert_error_contains(&["noexec", "TMPDIR"]);
}

#[test]
fn low_file_descriptor_limit_is_rejected_or_does_not_change_runs() {
    let (env, baseline_runs) = create_baseline_ladder();
    env.run_shell("ulimit -n 40; arena ladder l.toml")
        .assert_error_contains(&["ulimit -n"]);
    env.run_shell("ulimit -n 256; arena ladder l.toml -j 200")
        .assert_status(0);
    assert_eq!(env.export_runs_without_usage("results/l.db"), baseline_runs);
}

#[test]
fn worker_count_is_capped_at_core_count() {
    let env = TestEnv::new();
    env.write_file("slow.sh", "exec sleep 0.1");
    let core_count = rustix::thread::sched_getaffinity(None).unwrap().count() as usize;
    let mut arena = env.spawn_arena(&format!("time slow.sh -n {} -j 256", 4 * core_count));
    let mut max_directory_count = 0;
    while arena.0.try_wait().unwrap().is_none() {
        let scratch_listings = fs::read_dir(env.get_path(".tmp"))
            .unwrap()
            .flatten()
            .flat_map(|scratch| fs::read_dir(scratch.path()));
        max_directory_count = max_directory_count.max(
            scratch_listings
                .flatten()
                .flatten()
                .filter(|entry| entry.path().is_dir())
                .count(),
        );
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert!(
        (1..=core_count).contains(&max_directory_count),
        "{max_directory_count}"
    );
    assert!(env.wait_for_output(arena).stderr.contains("-j 256"));
}

#[test]
fn killing_monitor_terminates_bot_and_retries_run() {
    let env = TestEnv::new();
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("bot/bot.toml", "run = 'bash main.sh'\nmode = 'persistent'");
    env.write_file(
        "bot/main.sh",
        format!(
            "setsid sleep 90 &\n{}",
            WALL_FOLLOWER.replace("; do\n", "; do\n  sleep 0.3\n")
        ),
    );
    let arena = env.spawn_arena("time bot --game maze --course cell.txt --json");
    wait_until("the bot and its children run", || {
        env.list_bot_pids().len() == 3
    });
    let original_pids = env.list_bot_pids();
    let read_child_pids = |pid: u32| {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        threads
            .flat_map(|thread| fs::read_to_string(thread.path().join("children")))
            .collect::<String>()
    };
    let monitor_pid = read_child_pids(arena.0.id()).trim().parse().unwrap();
    rustix::process::kill_process(
        rustix::process::Pid::from_raw(monitor_pid).unwrap(),
        Signal::KILL,
    )
    .unwrap();
    wait_until("they have ended", || {
        env.list_bot_pids()
            .iter()
            .all(|pid| !original_pids.contains(pid))
    });
    assert_eq!(
        env.wait_for_output(arena).parse_json()["bots"][0]["verdicts"],
        json!({"escaped": 2})
    );
    env.assert_cleaned_up();
}

#[test]
fn external_kill_on_every_attempt_is_an_error() {
    let env = TestEnv::new();
    let mut arena = env
        .write_file("slow.sh", "exec sleep 5")
        .spawn_arena("time slow.sh -n 1 --out out.db");
    while arena.0.try_wait().unwrap().is_none() {
        for bot in env.list_bot_pids() {
            let _ = rustix::process::kill_process(bot, Signal::KILL);
        }
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
    env.wait_for_output(arena)
        .assert_error_contains(&["sent from outside", "find what kills it"]);
    assert_eq!(env.run_arena("export out.db").stdout, "");
}

#[test]
fn bundled_symlinks_and_directories_do_not_count_toward_file_limits() {
    let env = TestEnv::new();
    env.write_file("own/main.sh", "touch new")
        .write_file(&format!("own/{}file", "in/".repeat(70)), "");
    for index in 0..5000 {
        std::os::unix::fs::symlink("main.sh", env.get_path(&format!("own/{index}"))).unwrap();
    }
    assert_eq!(
        env.run_json("time own -n 1")["bots"][0]["verdicts"],
        json!({"unfinished": 1})
    );
}
