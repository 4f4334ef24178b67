//! Tests toolchains whose version or install location differs from the host's default toolchain.

mod interpreters;
pub mod untrusted_tools;

use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::json;

use crate::support::env::{CommandOutput, TestEnv, find_bot, get_project_path, has_tool};

/// Runs the arena with `args` and with `bin_directory` prepended to `PATH`, on a host with the
/// simulated traits `host`.
fn run_with_toolchain(
    env: &TestEnv,
    bin_directory: PathBuf,
    host: &str,
    args: &str,
) -> CommandOutput {
    let search_path = format!(
        "{}:{}",
        bin_directory.display(),
        std::env::var("PATH").unwrap()
    );
    CommandOutput::from_command(
        env.build_command_on_host(host, args)
            .env("PATH", search_path),
    )
}

/// Returns the `bin` directory of the toolchain `name`, which `.ci/run` installs. Returns `None` if
/// `ARENA_TEST_RELEASES` is unset.
fn find_toolchain(name: &str) -> Option<PathBuf> {
    let Some(toolchains_directory) = std::env::var_os("ARENA_TEST_RELEASES") else {
        // Writes to stderr directly, because the test harness captures `eprintln!`.
        let _ = writeln!(
            std::io::stderr(),
            "skipped: a test needs {name}, which is not installed"
        );
        return None;
    };
    Some(PathBuf::from(toolchains_directory).join(name).join("bin"))
}

/// Asserts that the bot named `it` got the verdict `unfinished`, which means that it printed
/// nothing and exited with status 0.
#[track_caller]
fn assert_bot_exited_cleanly(output: CommandOutput) {
    let summary = output.assert_status(1).parse_json();
    let bot_summary = find_bot(&summary, "it");
    assert_eq!(
        bot_summary["verdicts"],
        json!({"unfinished": 1}),
        "{bot_summary}"
    );
}

#[test]
fn legacy_c_builds_with_compiler_that_defaults_to_c23() {
    let Some(bin_directory) = find_toolchain("gcc") else {
        return;
    };
    let env = TestEnv::new();
    let source = "typedef int bool;\nint twice();\nmain() { return abs(twice(0)); }\nint twice(int x) { return 2 * x; }";
    assert_bot_exited_cleanly(run_with_toolchain(
        env.write_file("it.c", source),
        bin_directory,
        "",
        "time it.c -n 1 --json",
    ));
}

#[test]
fn the_java_starters_play_under_java_8() {
    let Some(bin_directory) = find_toolchain("java8") else {
        return;
    };
    let env = TestEnv::new();
    for (game, expected_verdict) in [("racetrack", "finished"), ("maze", "escaped")] {
        let starter = get_project_path(&format!("bots/starters/{game}/Starter.java"));
        let args = format!("check {starter} --game {game}");
        run_with_toolchain(&env, bin_directory.clone(), "", &args)
            .assert_status(0)
            .assert_stdout_contains(expected_verdict);
    }
}

#[test]
fn node_young_generation_heap_stays_within_memory_limit() {
    if !has_tool("node") {
        return;
    }
    let env = TestEnv::new();
    let source =
        "const kept = [];\nfor (let i = 0; i < 4e6; i++) kept[i % 2e5] = { a: i, b: [i, i + 1] };";
    let args = "time it.js -n 1 --memory-limit 160MiB --time-limit 60s --json";
    assert_bot_exited_cleanly(env.write_file("it.js", source).run_arena(args));
}

#[test]
fn utilities_are_found_through_nixos_profile_symlinks() {
    let env = TestEnv::new();
    // The bot finds the program `beside` only if the package directory `store` is on its `PATH`.
    env.write_file("store/sed", "#!/bin/sh\n")
        .write_file("store/beside", "#!/bin/sh\n")
        .write_file("it.sh", "beside")
        .run_shell("chmod +x store/*; mkdir profile")
        .assert_status(0);
    symlink(env.get_path("store/sed"), env.get_path("profile/sed")).unwrap();
    assert_bot_exited_cleanly(run_with_toolchain(
        &env,
        env.get_path("profile"),
        "nixos",
        "time it.sh -n 1 --json",
    ));
}

#[test]
fn environment_module_tool_can_read_its_libraries_but_not_sibling_files() {
    let env = TestEnv::new();
    let tool_source = "int open(const char *, int, ...), needed(void);\n\
        int main(void) { return needed() + (open(SECRET, 0) >= 0); }";
    env.write_file("needed.c", "int needed(void) { return 0; }")
        .write_file("tool.c", tool_source)
        .write_file("elsewhere/secret", "")
        .write_file("rows.toml", "[languages.own]\nextensions = ['own']\ntools = ['tool']\nrun = ['tool', '{source}']")
        .write_file("it.own", "")
        .run_shell(
            r#"mkdir -p module/bin && cc -shared -fPIC needed.c -o elsewhere/libneeded.so &&
            cc tool.c -DSECRET="\"$PWD/elsewhere/secret\"" -Lelsewhere -lneeded -o module/bin/tool"#,
        )
        .assert_status(0);
    let search_path = format!("{}:/usr/bin:/bin", env.get_path("module/bin").display());
    let mut command = env.build_arena_command("time it.own -n 1 --json");
    command
        .env("PATH", search_path)
        .env("ARENA_LANGUAGES", env.get_path("rows.toml"))
        .env("LD_LIBRARY_PATH", env.get_path("elsewhere"));
    assert_bot_exited_cleanly(CommandOutput::from_command(&mut command));
}
