//! Tests every syntax for specifying a bot, and the languages in the language table.

use serde_json::json;

use crate::support::env::{
    SMALLEST_MAZE, TestEnv, WALL_FOLLOWER, as_text, find_bot, has_tool, select_columns,
};

/// The required tool, file name and source of a per-move bot in each language. Each bot counts its
/// moves in a file, and replies `UP`, `UP`, `RIGHT`, `LEFT`.
const LANGUAGE_CASES: &[(&str, &str, &str)] = &[
    (
        "cc",
        "a.c",
        r#"#include <stdio.h>
        int main() { FILE *f = fopen("n", "a"); fputc('x', f); printf(ftell(f) == 3 ? "RIGHT" : ftell(f) == 4 ? "LEFT" : "UP"); }"#,
    ),
    (
        "c++",
        "a.cpp",
        r#"#include <bits/stdc++.h>
        using namespace std; int data; int main() { ofstream f("n", ios::app); f << 'x' << flush; data = f.tellp(); cout << (data == 3 ? "RIGHT" : data == 4 ? "LEFT" : "UP"); }"#,
    ),
    (
        "rustc",
        "a b.rs",
        r#"fn main() { let n = std::fs::read_to_string("n").unwrap_or_default() + "x"; std::fs::write("n", &n).unwrap(); print!("{}", ["UP", "UP", "RIGHT", "LEFT"][n.len() - 1]) }"#,
    ),
    (
        "python3",
        "a.py",
        "f = open('n', 'a'); f.write('x'); print('debug'); print(['UP', 'UP', 'RIGHT', 'LEFT'][f.tell() - 1])",
    ),
    (
        "python2",
        "old.py",
        "f = open('n', 'a'); f.write('x'); print 'UP UP RIGHT LEFT'.split()[f.tell() - 1]",
    ),
    (
        "javac",
        "any name.java",
        r#"package some.place; public class Solution { public static void main(String[] a) throws Exception {
        var f = new java.io.FileOutputStream("n", true); f.write(1); System.out.print("UP UP RIGHT LEFT".split(" ")[(int) new java.io.File("n").length() - 1]); } }"#,
    ),
    (
        "node",
        "a.js",
        r#"const fs = require("fs"); fs.appendFileSync("n", "x"); console.log(["UP", "UP", "RIGHT", "LEFT"][fs.statSync("n").size - 1]);"#,
    ),
    (
        "go",
        "a.go",
        r#"package main
        import ("fmt"; "os")
        func main() { n, _ := os.ReadFile("n"); os.WriteFile("n", append(n, 1), 0600); fmt.Print([]string{"UP", "UP", "RIGHT", "LEFT"}[len(n)]) }"#,
    ),
    (
        "mcs",
        "a.cs",
        r#"using System.IO; class Solution { static void Main() { File.AppendAllText("n", "x"); System.Console.Write("UP UP RIGHT LEFT".Split(' ')[File.ReadAllText("n").Length - 1]); } }"#,
    ),
    (
        "php",
        "a.php",
        r#"<?php file_put_contents("n", "x", FILE_APPEND); echo ["UP", "UP", "RIGHT", "LEFT"][filesize("n") - 1];"#,
    ),
    (
        "ruby",
        "a.rb",
        r#"File.write("n", "x", mode: "a"); puts %w[UP UP RIGHT LEFT][File.size("n") - 1]"#,
    ),
    (
        "perl",
        "a.pl",
        r#"open F, ">>n"; print F "x"; print((qw(UP UP RIGHT LEFT))[tell(F) - 1]);"#,
    ),
    (
        "bash",
        "a.sh",
        r#"mkdir -p deep/er; echo >>deep/er/n; words=(- UP UP RIGHT LEFT); printf %s "${words[$(wc -l <deep/er/n)]}""#,
    ),
];

#[test]
fn each_language_builds_and_persists_state_in_a_file() {
    let env = TestEnv::new();
    env.write_file("maze.txt", "#####\n#>--#\n#^#-e\n#####\n#####\n");
    for (_, file, source) in LANGUAGE_CASES.iter().filter(|(tool, ..)| has_tool(tool)) {
        let summary = env.write_file(file, source).run_json(&format!(
            "time '{file}' --game maze --course maze.txt --time-limit 20s"
        ));
        let bot_summary = &summary["bots"][0];
        assert_eq!(bot_summary["mode"], "per-move", "{bot_summary}");
        let run = env
            .export_runs("")
            .into_iter()
            .find(|run| run["bot"] == bot_summary["name"])
            .unwrap();
        assert_eq!(
            (&run["verdict"], &run["replies"]),
            (&json!("escaped"), &json!(["UP", "UP", "RIGHT", "LEFT"])),
            "{run}"
        );
    }
}

#[test]
fn every_bot_spec_syntax_is_playable() {
    let env = TestEnv::new();
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("my bot.sh", WALL_FOLLOWER)
        .write_file("script", format!("#!/bin/bash\n{WALL_FOLLOWER}"));
    env.write_file("one/only.sh", "source ./lib/walk")
        .write_file("one/lib/walk", WALL_FOLLOWER)
        .write_file("two/bot.sh", WALL_FOLLOWER)
        .write_file("two/other.sh", "exit 1");
    env.write_file(
        "made/bot.toml",
        "build = 'cat head tail >whole'\nrun = 'bash whole'",
    )
    .write_file("made/head", &WALL_FOLLOWER[..9])
    .write_file("made/tail", &WALL_FOLLOWER[9..]);
    env.write_file("twin/my bot.sh", WALL_FOLLOWER)
        .compile_c_program("pacer", &[]);
    let bots =
        "'my bot.sh' 'twin/my bot.sh' ./script one two/ made 'named=bash script --depth 3' ./pacer";
    let summary = env.run_json(&format!("time {bots} --game maze --course cell.txt"));
    for name in ["twin/my bot", "script", "one", "two", "made", "named"] {
        assert_eq!(
            find_bot(&summary, name)["verdicts"],
            json!({"escaped": 2}),
            "{name}"
        );
    }
    assert_eq!(
        find_bot(&summary, "pacer")["verdicts"],
        json!({"trapped": 2})
    );
}

#[test]
fn mode_is_detected_before_the_first_run() {
    let env = TestEnv::new();
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("loops.sh", WALL_FOLLOWER)
        .write_file("once.sh", WALL_FOLLOWER.replace("done", "exit; done"));
    env.write_file("to_eof.sh", "cat >/dev/null; echo UP")
        .write_file("crashes.sh", "exit 1")
        .write_file("buffers.sh", "n=$(wc -l); yes UP | head -n $((n / 4))");
    let summary = env.run_json(
        "time loops.sh once.sh to_eof.sh crashes.sh buffers.sh --game maze --course cell.txt --time-limit 1s",
    );
    let modes = ["loops", "once", "to_eof", "crashes", "buffers"]
        .map(|name| find_bot(&summary, name)["mode"].clone());
    assert_eq!(
        json!(modes),
        json!(["persistent", "per-move", "per-move", "persistent", null])
    );
    assert!(as_text(&find_bot(&summary, "buffers")["problem"]).contains("flush"));
}

#[test]
fn user_language_is_supported_and_missing_tool_is_reported() {
    let env = TestEnv::new();
    let language_config = "[languages.words]\nextensions = ['words']\nrun = ['cat', '{source}']\n\
        [languages.rare]\nextensions = ['rare']\ntools = ['rare-lang']\nrun = ['rare-lang', '{source}']";
    env.write_file(".config/bot-arena/languages.toml", language_config)
        .write_file("a.words", "AAA")
        .write_file("b.rare", "");
    let summary = env.run_json("time a.words b.rare -n 1");
    assert_eq!(
        select_columns(&summary, &["verdicts", "problem"]),
        json!([[{"bad_reply": 1}, null], [{}, "rare-lang is not installed, or not on PATH"]])
    );
}

#[test]
fn a_build_is_cached_until_the_source_changes() {
    let env = TestEnv::new();
    env.write_file(
        "own/bot.toml",
        "build = 'date +%N >built'\nrun = 'cat built'",
    );
    let get_build_timestamp =
        || env.run_json("time own -n 1")["bots"][0]["failures"][0]["detail"].clone();
    let (first, second) = (get_build_timestamp(), get_build_timestamp());
    env.write_file("own/more", "");
    assert!(first == second && first != get_build_timestamp());
}

#[test]
fn a_cargo_package_builds_with_vendored_dependencies() {
    let env = TestEnv::new();
    let format_manifest =
        |name: &str| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    env.write_file(
        "own/Cargo.toml",
        format_manifest("own") + "[dependencies]\nwords = '1'",
    )
    .write_file("own/src/main.rs", "fn main() { words::say() }");
    env.write_file(
        "own/.cargo/config.toml",
        "[source.crates-io]\nreplace-with = 'vendored'\n[source.vendored]\ndirectory = 'vendor'",
    );
    env.write_file("own/vendor/words/Cargo.toml", format_manifest("words"))
        .write_file(
            "own/vendor/words/src/lib.rs",
            "pub fn say() { print!(\"AAA\") }",
        );
    env.write_file("own/vendor/words/.cargo-checksum.json", r#"{"files": {}}"#);
    assert_eq!(
        select_columns(&env.run_json("time own -n 1"), &["problem", "verdicts"]),
        json!([[null, {"bad_reply": 1}]])
    );
}

#[test]
fn runtime_heap_exhaustion_is_out_of_memory() {
    let java = "class Hog { public static void main(String[] a) { byte[][] all = new byte[300][1 << 20]; } }";
    let node = "const all = []; while (all.length < 30) all.push(new Array(1e6).fill(0.5));";
    for (_, file, source) in [("javac", "a.java", java), ("node", "a.js", node)]
        .into_iter()
        .filter(|(tool, ..)| has_tool(tool))
    {
        let summary = TestEnv::new()
            .write_file(file, source)
            .run_json(&format!("time {file} -n 1 --memory-limit 128MiB"));
        assert_eq!(
            summary["bots"][0]["verdicts"],
            json!({"out_of_memory": 1}),
            "{file}"
        );
    }
}

#[test]
fn main_class_name_is_read_only_from_a_short_regular_file() {
    let env = TestEnv::new();
    let language_config = r#"[languages.named]
        extensions = ["named"]
        build = '. "./$SOURCE"'
        run = ["/bin/echo", "@{out}/main"]"#;
    env.write_file("rows.toml", language_config)
        .write_file("secret", "Secret\n");
    let symlink_command = format!("ln -s '{}' \"$OUT/main\"", env.get_path("secret").display());
    let rejection_message = "must leave the main class's name in the plain file";
    for (build_command, expected) in [
        ("echo ' Named' >\"$OUT/main\"", "\"Named\" is longer"),
        ("printf %05000d 0 >\"$OUT/main\"", rejection_message),
        ("printf 'a\\0b' >\"$OUT/main\"", rejection_message),
        (&symlink_command, rejection_message),
        ("true", rejection_message),
    ] {
        env.write_file("bot.named", build_command)
            .run_shell("ARENA_LANGUAGES=rows.toml arena check bot.named --game racetrack")
            .assert_stdout_contains(expected);
    }
}
