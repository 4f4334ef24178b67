//! Tests the seeded wall clock of C and C++ bots, which starts at `ARENA_SEED`.

use std::fs;
use std::time::UNIX_EPOCH;

use serde_json::Value;

use crate::support::env::{CommandOutput, TestEnv, find_bot, get_project_path, has_tool};

/// Source of a per-move maze bot that selects a random unblocked direction.
const RANDOM_MOVE_BOT: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <time.h>
int main(void) {
    char top[9], middle[9], bottom[9];
    const char *moves[4];
    int seat, move_count = 0;
    if (scanf("%d %s %s %s", &seat, top, middle, bottom) != 4) return 0;
    srand(SEED_EXPRESSION);
    if (top[1] != '#') moves[move_count++] = "UP";
    if (middle[0] != '#') moves[move_count++] = "LEFT";
    if (middle[2] != '#') moves[move_count++] = "RIGHT";
    if (move_count == 0) moves[move_count++] = "DOWN";
    puts(moves[rand() % move_count]);
}"#;

const COMPARE_WITH_SEED: &str = r#"#include <stdio.h>
#include <stdlib.h>
long read_time(void);
int main(void) { puts(read_time() == atol(getenv("ARENA_SEED")) ? "clock=seeded" : "clock=real"); }"#;
const READ_TIME: &str = "#include <time.h>\nlong read_time(void) { return time(0); }";

/// Runs `arena check` on racetrack. The bot's reply is not a valid move, so the returned output
/// quotes it.
fn check_bot(env: &TestEnv, arguments: &str) -> CommandOutput {
    env.run_arena(&format!(
        "check {arguments} --game racetrack --time-limit 60s"
    ))
}

#[test]
fn seeding_from_time_equals_seeding_from_arena_seed() {
    let env = TestEnv::new();
    for (name, seed) in [
        ("clock", "time(0)"),
        ("seed", r#"atoi(getenv("ARENA_SEED"))"#),
    ] {
        env.write_file(
            &format!("{name}.c"),
            RANDOM_MOVE_BOT.replace("SEED_EXPRESSION", seed),
        );
    }
    let summary = env.run_json("ladder clock.c seed.c --seed 1 -n 10 --size 5 --out results.db");
    assert!(
        find_bot(&summary, "clock")["passed"].as_u64().unwrap() >= 15,
        "{summary}"
    );
    let runs = env.export_runs_without_usage("results.db");
    let list_outcomes = |name: &str| -> Vec<[Value; 4]> {
        let bot_runs = runs.iter().filter(|run| run["bot"] == name);
        let keys = ["seed", "seat", "verdict", "replies"];
        bot_runs
            .map(|run| keys.map(|key| run.get(key).unwrap().clone()))
            .collect()
    };
    assert_eq!(list_outcomes("clock").len(), 20);
    assert_eq!(list_outcomes("clock"), list_outcomes("seed"));
}

#[test]
fn every_build_system_links_and_reports_the_seeded_clock() {
    let cmake = "cmake_minimum_required(VERSION 3.10)\nproject(bot C)\n\
        add_library(reader reader.c)\nadd_executable(bot solver.c)\ntarget_link_libraries(bot reader)";
    for (tool, build_file, content, command) in [
        ("cc", "data.txt", "", "$ cc"),
        (
            "make",
            "Makefile",
            "bot:\n\t/usr/bin/env cc -flto -o bot solver.c reader.c",
            "$ make",
        ),
        ("cmake", "CMakeLists.txt", cmake, "$ cmake"),
        (
            "cc",
            "bot.toml",
            "build = 'cc -static *.c -o bot'\nrun = './bot'",
            "$ cc -static",
        ),
    ] {
        if !has_tool(tool) {
            continue;
        }
        let env = TestEnv::new();
        env.write_file("bot/solver.c", COMPARE_WITH_SEED)
            .write_file("bot/reader.c", READ_TIME)
            .write_file(&format!("bot/{build_file}"), content);
        check_bot(&env, "bot")
            .assert_stdout_contains(command)
            .assert_stdout_contains("# linked with a wall clock that starts at ARENA_SEED")
            .assert_stdout_contains("clock=seeded");
    }
}

#[test]
fn wall_clocks_file_times_and_absolute_deadlines_are_consistent() {
    if !has_tool("c++") {
        return;
    }
    let env = TestEnv::new();
    fs::copy(
        get_project_path("tests/bots/wall_clock.cpp"),
        env.get_path("bot.cpp"),
    )
    .unwrap();
    check_bot(&env, "bot.cpp --cxxflags -O0").assert_stdout_contains("\"consistent\"");
}

#[test]
fn bot_can_define_its_own_time_symbol() {
    let env = TestEnv::new();
    let source = "int printf(const char *, ...), stat(void);\nextern int time;\n\
        int main(void) { printf(\"sum=%d.\\n\", ++time + stat()); }";
    env.write_file("bot/main.c", source).write_file(
        "bot/symbols.c",
        "int time = 40;\nint stat(void) { return 1; }",
    );
    check_bot(&env, "bot").assert_stdout_contains("sum=42.");
}

#[test]
fn arena_clock_real_selects_the_real_clock() {
    let env = TestEnv::new();
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
    let source = format!(
        "#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n\
         int main(void) {{ printf(\"is_real=%d\\n\", labs(time(0) - {now}) < 3600); }}"
    );
    env.write_file("bot.c", source);
    check_bot(&env, "bot.c").assert_stdout_contains("is_real=0");
    check_bot(&env, "'ARENA_CLOCK=real bot.c'").assert_stdout_contains("is_real=1");
}
