//! Tests the file modes of outputs that contain the seed, and results files that a rejected command
//! opens or another program modifies.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rusqlite::Connection;

use crate::support::env::{ChildGuard, CommandOutput, TestEnv, get_project_path, wait_until};
use crate::support::server::TestServer;

const LADDER_COMMAND: &str = "ladder house:random house:explorer --size 5 --seed 1 -j 1";

fn get_mode(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

fn set_mode(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn read_fixture(name: &str) -> Vec<u8> {
    fs::read(get_project_path(&format!("tests/results/{name}.db"))).unwrap()
}

fn list_files(directory: &Path) -> Vec<std::path::PathBuf> {
    let entries = walkdir::WalkDir::new(directory).into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.map(walkdir::DirEntry::into_path).collect()
}

#[test]
fn outputs_are_created_with_mode_0600_under_any_umask() {
    let env = TestEnv::new();
    env.write_file(
        "configs/l.toml",
        "game = 'maze'\ncount = 1\nbots = ['house:random']",
    );
    env.run_shell(&format!(
        "umask 0; mkdir out elsewhere; touch out/empty.db out/old.html
         for k in 1 2; do arena {LADDER_COMMAND} -n 2 --shard $k/2 --out out/$k.db; done
         arena merge out/1.db out/2.db --out out/all.db
         arena {LADDER_COMMAND} -n 1 --out out/empty.db
         arena duel house:random house:explorer -n 1 --size 5 --out out/duel.db
         arena report out/all.db --out out/new.html
         arena report out/all.db --out out/old.html
         arena report out/all.db --per-bot out/pages
         cd elsewhere; arena ladder ../configs/l.toml"
    ))
    .assert_status(0);
    for (directory, file_count) in [("out", 9), ("elsewhere", 1), (".state", 1)] {
        let files = list_files(&env.get_path(directory));
        assert_eq!(files.len(), file_count, "{files:?}");
        for file in files {
            assert_eq!(get_mode(&file), 0o600, "{file:?}");
        }
    }
}

#[test]
fn journal_and_temporary_copy_have_mode_0600() {
    let env = TestEnv::new();
    env.run_arena(&format!("{LADDER_COMMAND} -n 1 --out r.db"))
        .assert_status(0);
    // A read transaction blocks the commit, so the journal file is not deleted.
    let reader = Connection::open(env.get_path("r.db")).unwrap();
    reader.execute_batch("BEGIN; SELECT * FROM events").unwrap();
    let ladder = env.spawn_arena(&format!("{LADDER_COMMAND} -n 2 --out r.db"));
    let journal = env.get_path("r.db-journal");
    wait_until("the journal exists", || journal.exists());
    assert_eq!(get_mode(journal), 0o600);
    drop(reader);
    env.wait_for_output(ladder).assert_status(0);

    env.write_file("old.db", read_fixture("format-1-ladder"));
    let _server = TestServer::start(&env, "old.db");
    let modes: Vec<_> = list_files(&env.get_path(".tmp"))
        .iter()
        .map(get_mode)
        .collect();
    assert_eq!(modes, [0o600]);
}

#[test]
fn writing_restricts_world_readable_file_and_preserves_group_only_mode() {
    for (mode, expected_mode) in [(0o644, 0o600), (0o664, 0o600), (0o640, 0o640)] {
        let env = TestEnv::new();
        env.write_file("r.db", read_fixture("format-3-ladder"));
        set_mode(env.get_path("r.db"), mode);
        env.run_arena("standings r.db").assert_status(0);
        assert_eq!(get_mode(env.get_path("r.db")), mode);
        let output = env
            .run_arena(&format!("{LADDER_COMMAND} -n 1 --out r.db"))
            .assert_status(0);
        assert_eq!(get_mode(env.get_path("r.db")), expected_mode);
        assert_eq!(output.stderr.contains("0600"), mode != expected_mode);
    }
}

#[test]
fn rejected_command_does_not_modify_old_format_file() {
    let env = TestEnv::new();
    env.write_file("maze.db", read_fixture("format-1-maze"))
        .write_file(
            "crashing.sh",
            r#"echo '{"players": 2, "mode": "persistent"}'; read -r _; exit 3"#,
        );
    env.write_file("a.sh", "cat").write_file("b.sh", "cat # b");
    for (fixture, command) in [
        ("format-1-duel", LADDER_COMMAND),
        ("format-1-duel", "duel house:random house:explorer --resume"),
        ("format-1-ladder", "merge maze.db"),
        ("format-1-ladder", "ladder a.sh b.sh --referee 'false'"),
        (
            "format-1-ladder",
            "ladder a.sh b.sh --referee crashing.sh -n 1",
        ),
    ] {
        let (path, content) = (env.get_path("old.db"), read_fixture(fixture));
        env.write_file("old.db", &content);
        set_mode(&path, 0o644);
        let get_mtime = || path.metadata().unwrap().modified().unwrap();
        let mtime = get_mtime();
        env.run_arena(&format!("{command} --out old.db"))
            .assert_status(2);
        assert!(fs::read(&path).unwrap() == content, "{command}");
        assert_eq!((get_mode(&path), get_mtime()), (0o644, mtime), "{command}");
        assert!(!env.get_path("old.db-journal").exists(), "{command}");
    }
}

/// Runs `script` during a ladder into `out/r.db`. Returns the ladder's output, and the number of
/// runs that were committed before the script.
fn run_script_during_ladder(env: &TestEnv, script: &str) -> (CommandOutput, usize) {
    let ladder = env.spawn_arena(&format!("{LADDER_COMMAND} -n 1000000 --out out/r.db"));
    let mut run_count = 0;
    wait_until("a run is committed", || {
        run_count = env.run_arena("export out/r.db").stdout.lines().count();
        run_count > 0
    });
    env.run_shell(script).assert_status(0);
    (env.wait_for_output(ladder), run_count)
}

#[test]
fn moved_or_deleted_file_retains_runs_and_error_reports_new_path() {
    for (script, cause, marker) in [
        ("mv out/r.db moved.db", "was moved", "stored in "),
        ("mv out renamed", "was moved", "stored in "),
        ("rm out/r.db", "was deleted", "recovered to "),
        (
            "echo notes > new; mv new out/r.db",
            "was replaced",
            "recovered to ",
        ),
    ] {
        let env = TestEnv::new();
        let (output, run_count) = run_script_during_ladder(&env, script);
        let message = output.stderr.clone();
        output.assert_error_contains(&["out/r.db", cause, marker, "--out"]);
        let (_, rest) = message.split_once(marker).unwrap();
        let (path, _) = rest.split_once(". To continue").unwrap();
        assert!(env.export_runs(path).len() >= run_count, "{script}");
        assert_eq!(get_mode(path), 0o600);
        assert!(!Path::new(&format!("{path}-journal")).exists(), "{script}");
        let resumed_summary = env.run_json(&format!("{LADDER_COMMAND} -n 1 --out {path}"));
        assert!(
            resumed_summary["runs_reused"].as_u64() > Some(0),
            "{script}"
        );
        if cause == "was replaced" {
            assert_eq!(fs::read(env.get_path("out/r.db")).unwrap(), b"notes\n");
        }
    }
}

/// Starts a ladder into `r.db` that stores its event after 2 s, and whose first match takes 30 s.
fn start_slow_ladder(env: &TestEnv) -> ChildGuard {
    let referee = r#"sleep 2; echo '{"players": 1, "mode": "per-move"}'; read -r _ || exit
echo '{"ask": 1, "input": "go\n"}'; read -r _; echo '{"scores": [7]}'"#;
    env.write_file("referee.sh", referee)
        .write_file("slow.sh", "sleep 30; echo ok")
        .spawn_arena("ladder slow.sh --referee referee.sh -n 1 -j 1 --time-limit 60s --out r.db")
}

#[test]
fn transaction_started_after_rename_is_committed() {
    let env = TestEnv::new();
    let ladder = start_slow_ladder(&env);
    wait_until("the schema is committed", || {
        let has_content = env
            .get_path("r.db")
            .metadata()
            .is_ok_and(|file| file.len() > 0);
        has_content && !env.get_path("r.db-journal").exists()
    });
    fs::rename(env.get_path("r.db"), env.get_path("moved.db")).unwrap();
    env.wait_for_output(ladder)
        .assert_error_contains(&["was moved", "moved.db"]);
    env.run_arena("standings moved.db")
        .assert_status(0)
        .assert_stdout_contains("referee ladder");
}

#[test]
fn overwritten_file_receives_no_further_writes() {
    let env = TestEnv::new();
    let ladder = start_slow_ladder(&env);
    wait_until("the event is stored", || {
        env.run_arena("standings r.db").status == 0
    });
    let content = read_fixture("format-3-ladder");
    env.write_file("r.db", &content);
    env.wait_for_output(ladder)
        .assert_error_contains(&["r.db", "overwrote"]);
    assert!(fs::read(env.get_path("r.db")).unwrap() == content);
}
