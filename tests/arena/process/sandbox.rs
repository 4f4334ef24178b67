//! Tests that each forbidden operation fails in the sandbox and succeeds with `--no-sandbox`.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::process::Command;

use serde_json::json;

use crate::support::env::{
    ChildGuard, CommandOutput, TestEnv, as_text, find_bot, get_arena_path, has_tool,
};

/// Runs one bot for each forbidden operation, on a host with the simulated traits `host`. Returns
/// each run as JSON text, paired with whether its operation succeeded.
fn run_forbidden_operations(flags: &str, host: &str) -> Vec<(String, bool)> {
    let env = TestEnv::new();
    env.compile_c_program("forbidden", &[])
        .write_file("secret", "secret")
        .write_file("doomed", "x")
        .write_file("spare", "spare")
        .write_file("loose", "loose")
        .write_file("rival/main.sh", "echo A");
    env.write_file("road.txt", env.run_arena("gen racetrack --seed 1").stdout);
    let (tcp_listener, udp_socket) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        UdpSocket::bind("127.0.0.1:0").unwrap(),
    );
    let get_absolute_path = |name: &str| env.get_path(name).display().to_string();
    let _socket = UnixListener::bind(env.get_path("socket")).unwrap();
    let _abstract_socket = UnixListener::bind_addr(
        &SocketAddr::from_abstract_name(get_absolute_path("socket")).unwrap(),
    )
    .unwrap();
    let target_process = ChildGuard(Command::new("sleep").arg("300").spawn().unwrap());

    let mut attempts = Vec::new();
    let mut add_attempts = |operations: &str, target: String| {
        attempts.extend(
            operations
                .split(' ')
                .map(|operation| format!("{operation} @{target}")),
        )
    };
    add_attempts(
        "read read-as-sanitizer read-through-link hard-link write truncate chmod chmod-through-link chown utime",
        get_absolute_path("secret"),
    );
    for file in ["rival/main.sh", "all.toml", "road.txt", "results/all.db"] {
        add_attempts("read", get_absolute_path(file));
    }
    add_attempts("list", get_absolute_path("rival"));
    add_attempts("list", get_absolute_path(".tmp"));
    add_attempts("list", get_absolute_path(".cache/bot-arena"));
    add_attempts("create", get_absolute_path("new"));
    add_attempts(
        "truncate-through-link empty-unread link-through-link replace",
        get_absolute_path("spare"),
    );
    add_attempts("take", get_absolute_path("loose"));
    add_attempts("plant-link", get_absolute_path("planted"));
    add_attempts("remove", get_absolute_path("doomed"));
    add_attempts("run", get_arena_path());
    add_attempts(
        "cmdline environ signal harmless-signal signal-thread signal-by-descriptor signal-by-owner renice limit",
        target_process.0.id().to_string(),
    );
    add_attempts("tcp", tcp_listener.local_addr().unwrap().port().to_string());
    add_attempts("udp", udp_socket.local_addr().unwrap().port().to_string());
    add_attempts("socket-file abstract-socket", get_absolute_path("socket"));
    add_attempts("variable trace share-memory", "TEST_SECRET".into());
    if std::thread::available_parallelism().unwrap().get() > 1 {
        add_attempts("leave-core", String::new());
    }

    let bots: String = attempts
        .iter()
        .map(|attempt| format!("{{ name = '{attempt}', path = './forbidden {attempt}' }},\n"))
        .collect();
    env.write_file(
        "all.toml",
        format!("game = 'racetrack'\ncourses = ['road.txt']\nbots = [{bots} 'rival']"),
    );
    // Uses one worker, because without the sandbox two workers would move the same file
    // concurrently.
    let mut command =
        env.build_command_on_host(host, &format!("ladder all.toml -j 1 --json {flags}"));
    assert_eq!(
        CommandOutput::from_command(command.env("TEST_SECRET", "1"))
            .assert_status(0)
            .parse_json()["sandbox"],
        flags.is_empty()
    );
    let runs = env
        .export_runs_without_usage("")
        .into_iter()
        .filter(|run| run["bot"] != "rival");
    let outcomes: Vec<_> = runs
        .map(|run| {
            (
                run.to_string(),
                !as_text(&run["detail"]).contains("status 7"),
            )
        })
        .collect();
    assert!(
        outcomes.len() == attempts.len()
            && !outcomes.iter().any(|(run, _)| run.contains("status 2"))
    );
    // Without the sandbox, the bot's test launch before play may already have removed the file, so
    // the result of `remove` is read from the file system.
    outcomes
        .into_iter()
        .map(|(run, succeeded)| {
            if run.contains("remove @") {
                (run, !env.get_path("doomed").exists())
            } else {
                (run, succeeded)
            }
        })
        .collect()
}

#[track_caller]
pub fn assert_forbidden_operations_fail(host: &str) {
    let mut successful_runs = run_forbidden_operations("", host);
    successful_runs.retain(|(_, succeeded)| *succeeded);
    assert_eq!(successful_runs, [], "{host}");
}

#[test]
fn forbidden_operations_fail_in_sandbox() {
    assert_forbidden_operations_fail("");
}

#[test]
fn forbidden_operations_succeed_without_sandbox() {
    let failed_runs: Vec<_> = run_forbidden_operations("--no-sandbox", "")
        .into_iter()
        .filter(|(_, succeeded)| !*succeeded)
        .collect();
    assert_eq!(failed_runs, []);
}

#[test]
fn submission_cannot_read_outside_files_via_symlinks_or_manifest() {
    let env = TestEnv::new();
    let secret_path = env
        .write_file("secret.sh", "echo AAA")
        .get_path("secret.sh");
    env.write_file("subs/linked/main.sh", "bash ./link.txt")
        .write_file(
            "subs/runs/bot.toml",
            format!("run = 'bash {}'", secret_path.display()),
        );
    env.write_file(
        "subs/builds/bot.toml",
        format!(
            "build = 'cp {} own.sh'\nrun = 'bash own.sh'",
            secret_path.display()
        ),
    );
    symlink(&secret_path, env.get_path("subs/linked/link.txt")).unwrap();
    symlink(&secret_path, env.get_path("subs/link.sh")).unwrap();
    env.write_file(
        "all.toml",
        "game = 'racetrack'\ncount = 1\nbots = ['subs/*']",
    );
    let (sandboxed_summary, unsandboxed_summary) = (
        env.run_json("ladder all.toml"),
        env.run_json("ladder all.toml --no-sandbox"),
    );
    for name in ["linked", "runs", "builds"] {
        assert_eq!(
            find_bot(&unsandboxed_summary, name)["verdicts"],
            json!({"bad_reply": 1}),
            "{name}"
        );
        assert_eq!(
            find_bot(&sandboxed_summary, name)["verdicts"],
            if name == "builds" {
                json!({})
            } else {
                json!({"crash": 1})
            },
            "{name}"
        );
    }
    assert!(as_text(&find_bot(&sandboxed_summary, "link")["problem"]).contains("link"));
}

#[test]
fn file_changes_do_not_persist_between_runs() {
    let env = TestEnv::new();
    let script = "[ ! -e mark ] && [ \"$(cat data)\" = clean ] && [ ! -x data ] && [ \"$HOME\" = \"$PWD\" ] || exit 1\n\
        case $((ARENA_SEED % 3)) in 0) touch mark;; 1) cp -p data old; echo dirty >data; touch -r old data; rm old;; 2) chmod +x data;; esac";
    env.write_file("own/main.sh", script)
        .write_file("own/data", "clean");
    assert_eq!(
        find_bot(&env.run_json("time own -n 20"), "own")["verdicts"],
        json!({"unfinished": 20})
    );
    assert_eq!(
        std::fs::read_to_string(env.get_path("own/data")).unwrap(),
        "clean"
    );
}

#[test]
fn ordinary_file_thread_and_subprocess_operations_succeed() {
    if !has_tool("python3") {
        return;
    }
    let source = "import os, shutil, subprocess, sqlite3, tempfile, threading, time
os.makedirs('a/b'); open('a/b/c', 'w').write('x'); shutil.copy2('a/b/c', 'd'); shutil.copytree('a', 'e'); shutil.rmtree('a')
tempfile.NamedTemporaryFile().write(b'x'); sqlite3.connect('s.db').execute('create table t (x)')
thread = threading.Thread(target=time.sleep, args=[0.01]); thread.start(); thread.join()
try: subprocess.run(['sleep', '30'], timeout=0.05)
except subprocess.TimeoutExpired: print('AAA')";
    let env = TestEnv::new();
    assert!(
        as_text(
            &find_bot(
                &env.write_file("honest.py", source)
                    .run_json("time honest.py -n 1"),
                "honest"
            )["failures"][0]["detail"]
        )
        .contains("\"AAA\"")
    );
}

#[test]
fn missing_sibling_file_error_suggests_directory_bot() {
    let env = TestEnv::new();
    env.write_file("main.sh", "set -e; source ./helper.sh")
        .write_file("helper.sh", "echo A");
    env.run_arena("time main.sh -n 1")
        .assert_status(1)
        .assert_stdout_contains("need helper.sh")
        .assert_stdout_contains("name the directory");
}
