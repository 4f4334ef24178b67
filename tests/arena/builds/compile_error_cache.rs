//! Tests that compile errors are cached, and that other build failures are not.

use crate::support::env::{CommandOutput, TestEnv, as_text, find_bot, has_tool};

const LADDER_COMMAND: &str = "ladder house:explorer house:random -n 1 --seed 1 --out out.db --json";

/// Runs the arena with `args` and debug logging. Returns the number of builds and the command's
/// output.
fn run_and_count_builds(env: &TestEnv, args: &str) -> (usize, CommandOutput) {
    let output =
        CommandOutput::from_command(env.build_arena_command(args).env("ARENA_LOG", "debug"));
    (output.stderr.matches(" building ").count(), output)
}

/// Runs a ladder with a bot that fails to build, given by `bot_args`. Returns the number of builds
/// and the bot's `problem` message.
#[track_caller]
fn run_ladder(env: &TestEnv, bot_args: &str) -> (usize, String) {
    let (build_count, output) =
        run_and_count_builds(env, &format!("{LADDER_COMMAND} bad={bot_args}"));
    let summary = output.parse_json();
    let reason = as_text(&find_bot(&summary, "bad")["problem"]).to_owned();
    assert!(reason.contains("does not build"), "{summary}");
    (build_count, reason)
}

#[test]
fn rerun_reports_cached_compile_error_without_building() {
    let env = TestEnv::new();
    for (tool, file, source) in [
        ("cc", "a.c", "int main() { return x; }"),
        ("c++", "a.cpp", "int main() { return x; }"),
        ("rustc", "a.rs", "fn main() { x }"),
        ("javac", "A.java", "class A { int f() { return x; } }"),
        ("python3", "a.py", "def f(:"),
        ("node", "a.js", "let = = 1"),
        ("bash", "a.sh", "if then"),
    ] {
        if has_tool(tool) {
            let (build_count, first_reason) = run_ladder(env.write_file(file, source), file);
            assert!(build_count > 0, "{file}");
            assert_eq!(run_ladder(&env, file), (0, first_reason), "{file}");
        }
    }
}

#[test]
fn source_change_check_and_redo_bypass_cached_compile_error() {
    let env = TestEnv::new();
    env.write_file("a.c", "#include <own.h>\nint main() { return x; }")
        .write_file("headers/own.h", "");
    let bot_args = "a.c --include headers";
    assert_eq!(run_ladder(&env, bot_args).0, 1);
    assert_eq!(run_ladder(&env, bot_args).0, 0);
    assert_eq!(run_ladder(&env, &format!("{bot_args} --redo bad")).0, 1);
    assert_eq!(
        run_and_count_builds(&env, &format!("check {bot_args}")).0,
        1
    );
    assert_eq!(run_ladder(&env, bot_args).0, 0);
    assert_eq!(
        run_ladder(env.write_file("headers/own.h", "int y;"), bot_args).0,
        1
    );
    assert_eq!(
        run_ladder(env.write_file("a.c", "int y = z;"), bot_args).0,
        1
    );
}

#[test]
fn build_failure_with_possible_external_cause_is_not_cached() {
    let env = TestEnv::new();
    env.write_file("header.c", "#include <not_installed.h>")
        .write_file("library.c", "int f(); int main() { return f(); }")
        .write_file("wrong.c", "int main() { return x; }");
    let mut bots = Vec::from(["header.c", "library.c", "wrong.c --no-sandbox"]);
    for (name, build_command) in [
        ("silent", "exit 1"),
        ("killed", "sh -c 'kill -9 $$' || cc a.c"),
        ("ended", "cc a.c || kill -SEGV $$"),
        ("tool", "./not-installed || cc a.c"),
        (
            "full",
            "echo 'a.c:1: error: No space left on device'; exit 1",
        ),
    ] {
        let manifest = format!("build = \"{build_command}\"\nrun = './a.out'");
        env.write_file(&format!("{name}/bot.toml"), manifest)
            .write_file(&format!("{name}/a.c"), "int main() { return x; }");
        bots.push(name);
    }
    for bot_args in bots {
        let _ = std::fs::remove_file(env.get_path("out.db"));
        // A build whose error output indicates a host error is attempted three times.
        let expected_build_count = if matches!(bot_args, "killed" | "full") {
            3
        } else {
            1
        };
        assert_eq!(
            [(); 2].map(|()| run_ladder(&env, bot_args).0),
            [expected_build_count; 2],
            "{bot_args}"
        );
    }
}

#[test]
fn missing_header_in_unreported_build_attempt_prevents_caching() {
    if has_tool("c++") {
        let env = TestEnv::new();
        let source = "#if __cplusplus > 201703L\n#error\n#else\n#include <not_installed>\n#endif";
        env.write_file("a.cpp", source);
        assert_eq!([(); 2].map(|()| run_ladder(&env, "a.cpp").0), [1, 1]);
    }
}

#[test]
fn toolchain_directory_change_invalidates_cached_compile_error() {
    let env = TestEnv::new();
    let languages_config = format!(
        "[tools.c]\nnames = ['cc']\nlocate = 'echo read={}'",
        env.get_path("kit/include").display()
    );
    env.write_file(".config/bot-arena/languages.toml", languages_config)
        .write_file("kit/include/old.h", "")
        .write_file("a.c", "int main() { return x; }");
    assert_eq!([(); 2].map(|()| run_ladder(&env, "a.c").0), [1, 0]);
    assert_eq!(
        run_ladder(env.write_file("kit/include/new.h", ""), "a.c").0,
        1
    );
}
