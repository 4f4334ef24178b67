//! Tests that a host resource limit below the arena's own limit causes an error, never a verdict.

use std::fs;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;

use crate::process::host_failures::run_in_mount_namespace;
use crate::support::env::{
    ChildGuard, CommandOutput, SMALLEST_MAZE, TestEnv, find_bot, get_arena_path,
};

const COMMON_FLAGS: &str = "--game maze --course cell.txt -j 1 --time-limit 100s --out out.db";

/// A cgroup with `pids.max` set, nested in the test's cgroup. The arena runs in its `child` cgroup.
struct TestCgroup(PathBuf);

impl TestCgroup {
    /// Creates a cgroup whose `pids.max` is `max_tasks`. Returns `None` if the user cannot create
    /// cgroups.
    fn try_new(max_tasks: u32) -> Option<Self> {
        let memberships = fs::read_to_string("/proc/self/cgroup").unwrap();
        let parent = [(":pids:", "/sys/fs/cgroup/pids"), ("0::", "/sys/fs/cgroup")]
            .iter()
            .find_map(|(key, mount_point)| {
                let path = memberships.split_once(key)?.1.lines().next()?;
                Some(PathBuf::from(format!("{mount_point}{path}")))
            })?;
        let cgroup = Self(parent.join(format!("arena-test-{}-{max_tasks}", std::process::id())));
        let creation_result = fs::create_dir_all(cgroup.0.join("child"))
            .and_then(|()| {
                fs::OpenOptions::new()
                    .write(true)
                    .open(cgroup.0.join("pids.max"))
            })
            .and_then(|_| fs::write(cgroup.0.join("pids.max"), max_tasks.to_string()));
        if let Err(error) = &creation_result {
            eprintln!("skipped: a test needs to create a cgroup with a pids.max ({error})");
        }
        creation_result.ok().map(|()| cgroup)
    }

    fn run_arena(&self, env: &TestEnv, args: &str) -> CommandOutput {
        let directory = self.0.display();
        env.run_shell(&format!(
            "echo $$ >'{directory}/child/cgroup.procs'; exec arena {args}"
        ))
    }
}

impl Drop for TestCgroup {
    fn drop(&mut self) {
        let _ = fs::remove_dir(self.0.join("child"));
        let _ = fs::remove_dir(&self.0);
    }
}

/// Creates a `TestEnv` with the program `bot/task_user`, and a `bot.toml` that contains `settings`.
fn create_env(settings: &str) -> TestEnv {
    let env = TestEnv::new();
    env.compile_c_program("task_user", &["-pthread"])
        .write_file("cell.txt", SMALLEST_MAZE)
        .write_file("bot/bot.toml", format!("mode = 'per-move'\n{settings}"));
    fs::copy(env.get_path("task_user"), env.get_path("bot/task_user")).unwrap();
    env
}

#[test]
fn reaching_cgroup_pids_max_is_an_error() {
    let Some(cgroup) = TestCgroup::try_new(40) else {
        return;
    };
    for settings in [
        "run = './task_user 60'",
        "run = './task_user 60 || echo nonsense'",
        "build = './task_user 60'\nrun = 'echo UP'",
    ] {
        let env = create_env(settings);
        cgroup
            .run_arena(&env, &format!("ladder bot {COMMON_FLAGS}"))
            .assert_error_contains(&["pids.max is 40"]);
        assert_eq!(env.run_arena("export out.db").stdout, "");
        env.run_arena(&format!(
            "ladder bot {}",
            COMMON_FLAGS.replace("out.db", "unlimited.db")
        ))
        .assert_status(0);
        assert_eq!(env.export_runs("unlimited.db")[0]["verdict"], "hit_wall");
    }
    let env = create_env("run = './task_user 5; echo Cannot fork >&2; exit 1'");
    cgroup
        .run_arena(&env, &format!("ladder bot {COMMON_FLAGS}"))
        .assert_status(0);
    assert_eq!(env.export_runs("out.db")[0]["verdict"], "crash");
}

#[test]
fn bot_exceeding_both_its_own_and_the_cgroup_limit_does_not_abort_the_event() {
    let Some(cgroup) = TestCgroup::try_new(200) else {
        return;
    };
    let env = create_env("run = './task_user 300'");
    cgroup
        .run_arena(&env, &format!("ladder bot {COMMON_FLAGS}"))
        .assert_status(0);
    let verdict = &env.export_runs("out.db")[0]["verdict"];
    assert!(verdict == "over_limit" || verdict == "crash", "{verdict}");
}

#[test]
fn reaching_the_user_process_limit_is_an_error() {
    if !rustix::process::geteuid().is_root() {
        eprintln!("skipped: a test needs root, to run the arena as a user with no other processes");
        return;
    }
    let env = create_env("run = './task_user 100'");
    fs::copy(get_arena_path(), env.get_path("arena")).unwrap();
    let user_id = 2_000_000_000 + std::process::id();
    env.run_shell(&format!("chown -R {user_id} ."))
        .assert_status(0);
    let mut command = env.build_command("./task_user");
    command
        .args(["960", "hold"])
        .uid(user_id)
        .stdout(Stdio::piped());
    let mut task_holder = ChildGuard(command.spawn().unwrap());
    task_holder
        .0
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut [0])
        .unwrap();
    let script = format!("ulimit -u 1024; exec ./arena ladder bot {COMMON_FLAGS}");
    CommandOutput::from_command(env.build_command("bash").args(["-c", &script]).uid(user_id))
        .assert_error_contains(&["ulimit -H -u"]);
    assert_eq!(env.run_arena("export out.db").stdout, "");
}

#[test]
fn transient_full_disk_without_error_output_is_an_error() {
    let fill_script = "head -c 3000000 /dev/zero >big 2>/dev/null; status=$?; rm big";
    for settings in [
        format!("build = 'set +e; {fill_script}; exit $status'\nrun = 'echo UP'"),
        format!("run = '{fill_script}; echo UP; exit $status'"),
        format!("run = '{fill_script}; [ $status = 0 ] && echo UP || echo nonsense'"),
    ] {
        let env = create_env(&settings);
        let script =
            format!("mount -t tmpfs -o size=2m none .tmp; $ARENA ladder bot {COMMON_FLAGS}");
        let Some(output) = run_in_mount_namespace(&env, &script) else {
            return;
        };
        output.assert_error_contains(&["is full", "TMPDIR"]);
        assert_eq!(env.run_arena("export out.db").stdout, "");
    }
}

#[test]
fn false_disk_full_message_on_a_small_disk_is_a_bot_fault() {
    let env = create_env("run = 'touch file; echo No space left on device >&2; exit 1'");
    env.write_file("broken.c", "#error No space left on device");
    let script = "mount -t tmpfs -o size=2m none .tmp; $ARENA ladder bot broken.c house:random -n 1 --size 5 -j 1 --json";
    let Some(summary) = run_in_mount_namespace(&env, script).map(CommandOutput::parse_json) else {
        return;
    };
    assert!(
        find_bot(&summary, "broken")["problem"].is_string(),
        "{summary}"
    );
    assert_eq!(
        find_bot(&summary, "bot")["verdicts"],
        serde_json::json!({"crash": 2})
    );
}
