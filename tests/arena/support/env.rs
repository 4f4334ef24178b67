//! Test support: a temporary directory (`TestEnv`), functions that run the arena in it, and
//! assertions on the output. The benchmarks also include this module.
#![allow(dead_code)]

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use serde_json::Value;
use tempfile::TempDir;

/// Returns `ARENA_TEST_COPY`, if set. CI runs some tests as another user, from this directory,
/// which holds a copy of the binary and the fixtures.
fn get_copy_directory() -> Option<String> {
    std::env::var("ARENA_TEST_COPY").ok()
}

/// Returns the absolute path of the `arena` binary under test.
pub fn get_arena_path() -> String {
    get_copy_directory().map_or(env!("CARGO_BIN_EXE_arena").into(), |directory| {
        directory + "/arena"
    })
}

/// Source of a persistent maze bot in bash that follows the right-hand wall.
pub const WALL_FOLLOWER: &str = r#"while read -r _ && read -r a && read -r b && read -r c; do
  if [ "${b:2:1}" != '#' ]; then echo RIGHT; elif [ "${a:1:1}" != '#' ]; then echo UP
  elif [ "${b:0:1}" != '#' ]; then echo LEFT; else echo DOWN; fi
done
"#;

/// A 5x5 maze, the minimum size. Its move limit is 50.
pub const SMALLEST_MAZE: &str = "#####\n#>--#\n#---e\n#^--#\n#####\n";

/// Returns the absolute form of `path`, which is relative to the project root.
pub fn get_project_path(path: &str) -> String {
    format!(
        "{}/{path}",
        get_copy_directory().unwrap_or(env!("CARGO_MANIFEST_DIR").into())
    )
}

/// Returns whether `tool` runs on this host, and prints a skip notice if it does not. Panics if a
/// missing `tool` is listed in `ARENA_TEST_TOOLS`, which CI sets.
pub fn has_tool(tool: &str) -> bool {
    let version_flag = match tool {
        "go" => "version",
        "tmux" => "-V",
        "kotlinc" => "-version",
        _ => "--version",
    };
    let is_available = Command::new(tool)
        .arg(version_flag)
        .output()
        .is_ok_and(|output| output.status.success());
    if !is_available {
        let required_tools = std::env::var("ARENA_TEST_TOOLS").unwrap_or_default();
        assert!(
            !required_tools.split(' ').any(|name| name == tool),
            "{tool} is required"
        );
        // Writes to stderr directly, because the test harness captures `eprintln!` output.
        let _ = writeln!(
            std::io::stderr(),
            "skipped: a test needs {tool}, which is not installed"
        );
    }
    is_available
}

/// A temporary working directory for one test, with private `TMPDIR` and XDG directories. It is
/// deleted on drop.
pub struct TestEnv(TempDir);

/// The exit status, stdout and stderr of a finished command. `status` is -1 if a signal terminated
/// the command.
pub struct CommandOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl TestEnv {
    pub fn new() -> Self {
        let env = Self(
            tempfile::Builder::new()
                .prefix("arena-test-")
                .tempdir()
                .unwrap(),
        );
        fs::create_dir(env.get_path(".tmp")).unwrap();
        env
    }

    pub fn get_path(&self, relative_path: &str) -> PathBuf {
        self.0.path().join(relative_path)
    }

    pub fn write_file(&self, relative_path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.get_path(relative_path).parent().unwrap()).unwrap();
        fs::write(self.get_path(relative_path), content).unwrap();
        self
    }

    /// Compiles `tests/bots/{name}.c` with the extra compiler `flags` to the file `name` in the
    /// test directory.
    pub fn compile_c_program(&self, name: &str, flags: &[&str]) -> &Self {
        let source = get_project_path(&format!("tests/bots/{name}.c"));
        assert!(
            Command::new("cc")
                .args(["-O1", "-pthread", &source, "-o"])
                .arg(self.get_path(name))
                .args(flags)
                .status()
                .unwrap()
                .success()
        );
        self
    }

    pub fn build_command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .env_remove("ARENA_LANGUAGES");
        command
            .env("TMPDIR", self.get_path(".tmp"))
            .env("XDG_CACHE_HOME", self.get_path(".cache"))
            .env("XDG_STATE_HOME", self.get_path(".state"))
            .env("XDG_CONFIG_HOME", self.get_path(".config"));
        command
    }

    /// Builds an `arena` command, splitting `command_line` into arguments by shell quoting rules.
    pub fn build_arena_command(&self, command_line: &str) -> Command {
        let mut command = self.build_command(&get_arena_path());
        command.args(shlex::split(command_line).unwrap());
        command
    }

    /// Builds an `arena` command that preloads `tests/bots/other_host.c` to simulate
    /// `host_features`. An empty `host_features` selects the real host.
    pub fn build_command_on_host(&self, host_features: &str, command_line: &str) -> Command {
        let mut command = self.build_arena_command(command_line);
        if !host_features.is_empty() {
            if !self.get_path("other_host").exists() {
                self.compile_c_program("other_host", &["-shared", "-fPIC", "-ldl"]);
            }
            command
                .env("LD_PRELOAD", self.get_path("other_host"))
                .env("OTHER_HOST", host_features);
        }
        command
    }

    pub fn run_arena(&self, command_line: &str) -> CommandOutput {
        CommandOutput::from_command(&mut self.build_arena_command(command_line))
    }

    /// Runs `script` with `bash -e`, with the arena's directory first on `PATH`.
    pub fn run_shell(&self, script: &str) -> CommandOutput {
        let path = format!(
            "{}:{}",
            Path::new(&get_arena_path()).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        CommandOutput::from_command(
            self.build_command("bash")
                .args(["-ec", script])
                .env("PATH", path),
        )
    }

    #[track_caller]
    pub fn run_json(&self, command_line: &str) -> Value {
        self.run_arena(&format!("{command_line} --json"))
            .parse_json()
    }

    #[track_caller]
    pub fn export_runs(&self, results_path: &str) -> Vec<Value> {
        self.run_arena(&format!("export {results_path}"))
            .assert_status(0)
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Exports the runs in `results_path` without the nondeterministic `cpu_ms`, `wall_ms` and
    /// `peak_kib` keys.
    #[track_caller]
    pub fn export_runs_without_usage(&self, results_path: &str) -> Vec<Value> {
        let mut runs = self.export_runs(results_path);
        for run in &mut runs {
            run.as_object_mut()
                .unwrap()
                .retain(|key, _| !["cpu_ms", "wall_ms", "peak_kib"].contains(&key.as_str()));
        }
        runs
    }

    pub fn spawn_arena(&self, command_line: &str) -> ChildGuard {
        let create_file = |name| fs::File::create(self.get_path(name)).unwrap();
        ChildGuard(
            self.build_arena_command(command_line)
                .stdout(create_file(".out"))
                .stderr(create_file(".err"))
                .spawn()
                .unwrap(),
        )
    }

    /// Waits for `child` to exit, and returns its status with the output that the latest
    /// `spawn_arena` call redirected to `.out` and `.err`.
    pub fn wait_for_output(&self, mut child: ChildGuard) -> CommandOutput {
        let status = child.0.wait().unwrap().code().unwrap_or(-1);
        let read_file = |name| fs::read_to_string(self.get_path(name)).unwrap();
        CommandOutput {
            status,
            stdout: read_file(".out"),
            stderr: read_file(".err"),
        }
    }

    /// Returns the PIDs of the processes whose working directory is under this test's `TMPDIR`,
    /// where the arena creates run directories.
    pub fn list_bot_pids(&self) -> Vec<Pid> {
        let is_bot = |entry: &fs::DirEntry| {
            fs::read_link(entry.path().join("cwd"))
                .is_ok_and(|directory| directory.starts_with(self.get_path(".tmp")))
        };
        let processes = fs::read_dir("/proc").unwrap().flatten().filter(is_bot);
        processes
            .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
            .collect()
    }

    /// Writes the directory `name` with a maze bot and `file_count` empty files.
    pub fn write_bot_with_many_files(&self, name: &str, file_count: usize) {
        self.write_file(&format!("{name}/main.sh"), WALL_FOLLOWER);
        for file_index in 0..file_count {
            self.write_file(
                &format!("{name}/{}/{file_index}.txt", file_index / 1000),
                "",
            );
        }
    }

    fn list_file_names(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.get_path(directory))
            .into_iter()
            .flatten()
            .flatten();
        entries
            .map(|entry| entry.file_name().display().to_string())
            .collect()
    }

    pub fn list_temporary_entries(&self) -> Vec<String> {
        self.list_file_names(".tmp")
    }

    pub fn list_cache_entries(&self) -> Vec<String> {
        let mut entries = self.list_file_names(".cache/bot-arena");
        entries.retain(|name| !name.starts_with("salt-"));
        entries
    }

    pub fn list_staging_directories(&self) -> Vec<String> {
        let mut entries = self.list_cache_entries();
        entries.retain(|name| name.starts_with("staging-"));
        entries
    }

    #[track_caller]
    pub fn assert_cleaned_up(&self) {
        assert_eq!(self.list_bot_pids(), []);
        assert_eq!(
            fs::read_dir(self.get_path(".tmp"))
                .unwrap()
                .map(|entry| entry.unwrap().path())
                .collect::<Vec<_>>(),
            [""; 0].map(PathBuf::from)
        );
    }
}

impl CommandOutput {
    pub fn from_command(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let decode_utf8 = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: decode_utf8(output.stdout),
            stderr: decode_utf8(output.stderr),
        }
    }

    #[track_caller]
    pub fn assert_status(self, expected_status: i32) -> Self {
        assert_eq!(
            self.status, expected_status,
            "{}{}",
            self.stdout, self.stderr
        );
        self
    }

    #[track_caller]
    pub fn assert_stdout_contains(self, expected: &str) -> Self {
        assert!(
            self.stdout.contains(expected),
            "no {expected:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts that the exit status is 2 (error) and that stderr contains all of
    /// `expected_substrings`.
    #[track_caller]
    pub fn assert_error_contains(self, expected_substrings: &[&str]) {
        assert!(
            self.status == 2
                && expected_substrings
                    .iter()
                    .all(|expected| self.stderr.contains(expected)),
            "expected {expected_substrings:?}, got {}: {}{}",
            self.status,
            self.stdout,
            self.stderr
        );
    }

    #[track_caller]
    pub fn parse_json(self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON in: {}{}", self.stdout, self.stderr))
    }
}

/// A child process of the test, which is killed and reaped on drop.
pub struct ChildGuard(pub Child);

impl ChildGuard {
    /// Spawns a process that uses one CPU until the guard is dropped, or for at most 600 seconds.
    pub fn spawn_busy_loop() -> Self {
        Self(
            Command::new("bash")
                .args(["-c", "while ((SECONDS < 600)); do :; done"])
                .spawn()
                .unwrap(),
        )
    }

    pub fn send_signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    /// Polls the process until it exits. Returns its peak resident memory in KiB and the maximum
    /// sampled number of open file descriptors.
    pub fn measure_peak_usage(&mut self) -> (u64, usize) {
        let (mut peak_kib, mut max_descriptor_count) = (0, 0);
        while self.0.try_wait().unwrap().is_none() {
            let status =
                fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap_or_default();
            peak_kib = peak_kib.max(
                status
                    .split("VmHWM:")
                    .nth(1)
                    .and_then(|rest| rest.split_whitespace().next()?.parse().ok())
                    .unwrap_or(0),
            );
            max_descriptor_count = max_descriptor_count
                .max(fs::read_dir(format!("/proc/{}/fd", self.0.id())).map_or(0, Iterator::count));
            std::thread::sleep(Duration::from_millis(5));
        }
        (peak_kib, max_descriptor_count)
    }
}

impl Drop for ChildGuard {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Polls `condition` every 10 ms until it returns `true`. Panics with `description` after 40
/// seconds.
#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let start_time = Instant::now();
    while !condition() {
        assert!(
            start_time.elapsed() < Duration::from_secs(40),
            "timed out waiting until {description}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Returns the object for the bot `name` in the `--json` output `summary`. Panics if there is none.
#[track_caller]
pub fn find_bot<'a>(summary: &'a Value, name: &str) -> &'a Value {
    summary["bots"]
        .as_array()
        .unwrap()
        .iter()
        .find(|bot| bot["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in {summary}"))
}

/// Returns a JSON array with one row per bot of `summary`, in rank order. Each row holds the values
/// of `keys`.
pub fn select_columns(summary: &Value, keys: &[&str]) -> Value {
    summary["bots"]
        .as_array()
        .unwrap()
        .iter()
        .map(|bot| keys.iter().map(|&key| bot[key].clone()).collect::<Value>())
        .collect()
}

/// Returns the string in `value`, or an empty string for any other JSON type.
pub fn as_text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
