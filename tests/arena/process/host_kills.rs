//! Tests that an external SIGKILL to any process never becomes a verdict, and that a bot cannot
//! simulate an external kill.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, Signal};
use serde_json::Value;

use crate::support::env::{
    ChildGuard, CommandOutput, SMALLEST_MAZE, TestEnv, has_tool, wait_until,
};

const COMMON_FLAGS: &str = "--game maze --course cell.txt -j 1 --time-limit 100s";
const PYTHON_WRAPPER: &str =
    "import subprocess, sys\nsys.exit(subprocess.run(['./sleeper']).returncode != 0)\n";

fn find_descendant(parent_pid: &str, name: &str) -> Option<Pid> {
    let threads = fs::read_dir(format!("/proc/{parent_pid}/task"))
        .ok()?
        .flatten();
    let children: String = threads
        .flat_map(|thread| fs::read_to_string(thread.path().join("children")))
        .collect();
    children.split_whitespace().find_map(|child_pid| {
        match fs::read_to_string(format!("/proc/{child_pid}/comm"))
            .ok()?
            .trim()
            == name
        {
            true => Pid::from_raw(child_pid.parse().ok()?),
            false => find_descendant(child_pid, name),
        }
    })
}

fn wait_for_descendant(arena: &ChildGuard, name: &str) -> Pid {
    let mut pid = None;
    wait_until(&format!("{name} runs"), || {
        pid = find_descendant(&arena.0.id().to_string(), name);
        pid.is_some()
    });
    pid.unwrap()
}

/// Creates a `TestEnv` with `bot/sleeper`, a program that sleeps until the file `release` exists.
fn create_env() -> TestEnv {
    let env = TestEnv::new();
    let release_path = format!("-DRELEASE_PATH=\"{}\"", env.get_path("release").display());
    env.compile_c_program("victim", &[&release_path])
        .write_file("cell.txt", SMALLEST_MAZE);
    fs::create_dir(env.get_path("bot")).unwrap();
    fs::copy(env.get_path("victim"), env.get_path("bot/sleeper")).unwrap();
    env
}

fn write_bot(env: &TestEnv, run_command: &str) {
    env.write_file(
        "bot/bot.toml",
        format!("run = '''{run_command}'''\nmode = 'per-move'"),
    );
}

/// Runs the arena with `args`, and sends SIGKILL to its first descendant process named `victim`.
fn run_and_kill_victim(env: &TestEnv, host_features: &str, args: &str) -> CommandOutput {
    let _ = fs::remove_file(env.get_path("release"));
    let create_file = |name| fs::File::create(env.get_path(name)).unwrap();
    let mut command = env.build_command_on_host(host_features, args);
    let arena = ChildGuard(
        command
            .stdout(create_file(".out"))
            .stderr(create_file(".err"))
            .spawn()
            .unwrap(),
    );
    rustix::process::kill_process(wait_for_descendant(&arena, "victim"), Signal::KILL).unwrap();
    env.write_file("release", "");
    env.wait_for_output(arena)
}

fn count_retried_runs(runs: &[Value]) -> usize {
    let is_retried = |run: &&Value| {
        run["detail"]
            .as_str()
            .unwrap_or("")
            .contains("played again")
    };
    runs.iter().filter(is_retried).count()
}

#[track_caller]
fn assert_run_is_retried(env: &TestEnv, host_features: &str, run_command: &str) {
    write_bot(env, run_command);
    env.run_shell("rm -f out.db*");
    run_and_kill_victim(
        env,
        host_features,
        &format!("ladder bot {COMMON_FLAGS} --out out.db"),
    )
    .assert_status(0);
    let runs = env.export_runs("out.db");
    assert!(
        runs.iter().all(|run| run["verdict"] == "hit_wall"),
        "{run_command}: {runs:?}"
    );
    assert_eq!(count_retried_runs(&runs), 1, "{run_command}: {runs:?}");
}

#[test]
fn run_with_killed_descendant_is_retried() {
    let env = create_env();
    for run_command in [
        "./sleeper; exit $?",
        "./sleeper in-child",
        "./sleeper | cat",
        "./sleeper 2>/dev/null || echo nonsense",
        // The bot's own SIGKILL to one child must not mask the external kill of another child.
        "sleep 9 & kill -KILL $!; wait; ./sleeper; exit $?",
    ] {
        assert_run_is_retried(&env, "", run_command);
    }
}

#[test]
fn run_with_killed_python_subprocess_is_retried() {
    if !has_tool("python3") {
        return;
    }
    let env = create_env();
    env.write_file("bot/main.py", PYTHON_WRAPPER);
    assert_run_is_retried(&env, "", "python3 main.py");
}

#[test]
fn without_pidfd_exit_status_reported_kill_is_retried_and_recurrence_is_a_crash() {
    let env = create_env();
    assert_run_is_retried(&env, "before-6.15", "./sleeper; exit $?");
    write_bot(&env, "cat; exit 137");
    CommandOutput::from_command(&mut env.build_command_on_host(
        "before-6.15",
        &format!("ladder bot {COMMON_FLAGS} --out feigned.db"),
    ))
    .assert_status(0);
    assert_eq!(env.export_runs("feigned.db")[0]["verdict"], "crash");
}

#[test]
fn bot_that_simulates_a_host_error_is_not_retried() {
    let env = create_env();
    env.compile_c_program("self_kill", &[]);
    fs::copy(env.get_path("self_kill"), env.get_path("bot/self_kill")).unwrap();
    for run_command in [
        "echo Killed >&2; exit 137",
        "touch file; echo No space left on device, Resource temporarily unavailable >&2; exit 1",
        "./self_kill pid",
        "./self_kill group",
        "./self_kill timer",
        "./self_kill parent-death",
    ] {
        write_bot(&env, run_command);
        env.run_shell("rm -f out.db*");
        env.run_arena(&format!("ladder bot {COMMON_FLAGS} --out out.db"))
            .assert_status(0);
        let runs = env.export_runs("out.db");
        assert_eq!(runs[0]["verdict"], "crash", "{run_command}");
        assert_eq!(count_retried_runs(&runs), 0, "{run_command}: {runs:?}");
    }
}

#[test]
fn build_that_simulates_a_host_error_is_unplayable() {
    let env = TestEnv::new();
    env.write_file(
        "bot/bot.toml",
        "build = 'echo Killed: No space left on device; exit 137'\nrun = 'true'",
    );
    let summary = env.run_json("ladder bot house:random -n 1 --size 5");
    assert!(
        crate::support::env::find_bot(&summary, "bot")["problem"].is_string(),
        "{summary}"
    );
}

#[test]
fn killed_compiler_causes_no_fallback_to_an_older_standard() {
    if !has_tool("g++") {
        return;
    }
    let source = "#include <cstdio>\n#include <regex>\nint main() { std::puts(__cplusplus >= 202002L ? \"UP\" : \"old\"); }";
    for (host_features, flags) in [("", ""), ("before-6.15", ""), ("", "--no-sandbox")] {
        let env = TestEnv::new();
        env.write_file("bot.cpp", source)
            .write_file("cell.txt", SMALLEST_MAZE);
        let mut command = env.build_command_on_host(
            host_features,
            &format!("ladder bot.cpp {COMMON_FLAGS} --out out.db {flags}"),
        );
        let mut arena = ChildGuard(command.stdout(std::process::Stdio::null()).spawn().unwrap());
        rustix::process::kill_process(wait_for_descendant(&arena, "cc1plus"), Signal::KILL)
            .unwrap();
        assert!(arena.0.wait().unwrap().success());
        assert_eq!(
            env.export_runs("out.db")[0]["verdict"],
            "hit_wall",
            "{host_features} {flags}"
        );
    }
}

/// Writes the wrapper `tools/{name}`. It runs `first_script` the first time that its arguments
/// match `args_pattern`, and otherwise executes the real tool.
fn write_tool_wrapper(env: &TestEnv, name: &str, args_pattern: &str, first_script: &str) {
    let real_path = env.run_shell(&format!("command -v {name}")).stdout;
    let marker = env.get_path("has_failed");
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in {args_pattern}) if mkdir '{}' 2>/dev/null; then {first_script}; fi; esac\nexec {} \"$@\"\n",
        marker.display(),
        real_path.trim()
    );
    let path = format!("tools/{name}");
    env.write_file(&path, script);
    fs::set_permissions(env.get_path(&path), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn tool_lookup_is_retried_after_one_failure() {
    if !has_tool("perl") {
        return;
    }
    let env = TestEnv::new();
    env.write_file("bots/bot.pl", "print \"UP\\n\";")
        .write_file("cell.txt", SMALLEST_MAZE);
    write_tool_wrapper(&env, "perl", "*", "exit 1");
    env.run_shell(&format!(
        "PATH=$PWD/tools:$PATH arena ladder bots/bot.pl {COMMON_FLAGS} --out out.db"
    ))
    .assert_status(0);
    assert!(env.get_path("has_failed").exists());
    assert_eq!(env.export_runs("out.db")[0]["verdict"], "hit_wall");
}

#[test]
fn revision_read_is_retried_after_git_is_killed() {
    if !has_tool("git") {
        return;
    }
    for args_pattern in ["*cat-file*", "*ls-tree*-r*"] {
        let env = TestEnv::new();
        env.write_file("repository/bot.sh", "echo UP")
            .write_file("repository/cell.txt", SMALLEST_MAZE);
        env.run_shell("cd repository; git init -q; git add .; git -c user.name=a -c user.email=a@example.org commit -qm a").assert_status(0);
        write_tool_wrapper(&env, "git", args_pattern, "kill -KILL $$");
        env.run_shell(&format!(
            "PATH=$PWD/tools:$PATH; cd repository; arena ladder bot.sh@HEAD {COMMON_FLAGS} --out ../out.db"
        ))
        .assert_status(0);
        assert!(env.get_path("has_failed").exists());
        assert_eq!(env.export_runs("out.db")[0]["verdict"], "hit_wall");
    }
}
