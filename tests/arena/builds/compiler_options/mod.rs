//! Tests user compiler flags, include directories, and the build command that `check` prints.

mod seeded_clock;

use crate::support::env::{TestEnv, as_text, has_tool};

const PRINT_MACRO_SOURCE: &str =
    "#include <stdio.h>\n#include <lib/all>\nint main() { puts(WORD); }";

fn write_header_library(env: &TestEnv, macro_value: &str) {
    env.write_file("headers/lib/all", "#include <lib/word.hpp>")
        .write_file(
            "headers/lib/word.hpp",
            format!("#define WORD \"{macro_value}\""),
        );
}

#[test]
fn user_flags_override_defaults_and_check_prints_the_build_command() {
    if !has_tool("c++") {
        return;
    }
    let env = TestEnv::new();
    let source = "#if __cplusplus != 201703L || defined __OPTIMIZE__\n#error other flags\n#endif\nint main() {}";
    env.write_file("a b.cpp", source);
    let default_command = "$ c++ -O2 -std=gnu++20 -pthread -o .arena-out/bot './a b.cpp'";
    env.run_arena("check 'a b.cpp'")
        .assert_stdout_contains(&format!("{default_command}\n✗ it does not build"));
    for _ in 0..2 {
        env.run_arena("check 'a b.cpp' --cxxflags '-O0 -std=c++17'")
            .assert_stdout_contains(&format!("{default_command} -O0 -std=c++17 # linked with"));
    }
    env.write_file(
        "old.cpp",
        "#if __cplusplus > 201402L\n#error\n#endif\nint main() {}",
    );
    env.run_arena("check old.cpp")
        .assert_stdout_contains("$ c++ -O2 -std=gnu++14");
}

#[test]
fn compiler_options_change_only_fingerprints_of_affected_bots() {
    if !has_tool("c++") {
        return;
    }
    let env = TestEnv::new();
    write_header_library(&env, "first");
    env.write_file("a.cpp", "int main() {}")
        .write_file("b.c", "int main() {}")
        .write_file("c.sh", "true");
    let get_fingerprints = |options: &str| {
        ["a.cpp", "b.c", "c.sh"].map(|bot| {
            let summary = env.run_json(&format!("time {bot} -n 1 {options}"));
            as_text(&summary["bots"][0]["fingerprint"]).to_owned()
        })
    };
    let compare_fingerprints = |before: &[String; 3], options: &str| {
        let after = get_fingerprints(options);
        [0, 1, 2].map(|index| before[index] != after[index])
    };
    let (without_headers, with_headers) =
        (get_fingerprints(""), get_fingerprints("--include headers"));
    assert_eq!(
        compare_fingerprints(&without_headers, "--cxxflags -O3"),
        [true, false, false]
    );
    assert_eq!(
        compare_fingerprints(&without_headers, "--include headers"),
        [true, true, false]
    );
    env.write_file("headers/log.txt", "no header");
    assert_eq!(
        compare_fingerprints(&with_headers, "--include headers"),
        [false; 3]
    );
    write_header_library(&env, "second");
    assert_eq!(
        compare_fingerprints(&with_headers, "--include headers"),
        [true, true, false]
    );
}

#[test]
fn build_reads_only_headers_from_an_include_directory() {
    let env = TestEnv::new();
    write_header_library(&env, "spoken");
    env.write_file("a.c", PRINT_MACRO_SOURCE);
    env.run_arena("check a.c --include headers")
        .assert_stdout_contains("-I headers")
        .assert_stdout_contains("spoken");
    env.write_file("headers/rival.c", "int x;")
        .write_file("headers/course", "int x;")
        .write_file("headers/rival/main.c", "")
        .write_file("headers/rival/plan.h", "int x;");
    std::os::unix::fs::symlink("rival.c", env.get_path("headers/linked.h")).unwrap();
    let absolute_path = env.get_path("headers/rival.c").display().to_string();
    for file in [
        "rival.c",
        "course",
        "rival/plan.h",
        "linked.h",
        &absolute_path,
    ] {
        env.write_file("a.c", format!("#include <{file}>\nint main() {{}}"));
        env.run_arena("check a.c --include headers")
            .assert_stdout_contains("does not build");
    }
}

#[test]
fn missing_atcoder_library_is_reported_with_a_suggestion() {
    let env = TestEnv::new();
    env.write_file("a.c", "#include <atcoder/no_such_part>\nint main() {}");
    env.run_arena("check a.c")
        .assert_status(1)
        .assert_stdout_contains("ac-library, and add --include");
}
