//! Tests TypeScript, Kotlin, .NET and Jupyter notebook bots with their real toolchains.

use serde_json::json;

use crate::support::env::{CommandOutput, TestEnv, has_tool};

/// Asserts that `arena check` fails for `bot` and that its stdout, which quotes the bot's reply or
/// error, contains `expected_text`.
#[track_caller]
fn assert_check_fails_with(env: &TestEnv, bot: &str, expected_text: &str) -> CommandOutput {
    let command = format!("check {bot} --game racetrack --time-limit 20s");
    env.run_arena(&command)
        .assert_status(1)
        .assert_stdout_contains(expected_text)
}

#[test]
fn typescript_modules_run_without_type_checking() {
    if !has_tool("tsc") {
        return;
    }
    let env = TestEnv::new();
    let main_source = r#"import fs from "node:fs";
import { word, type Word } from "./lib/word.js";
const wrong: number = await Promise.resolve(word as Word);
fs.writeFileSync(new URL("state", import.meta.url), wrong);
console.log(fs.readFileSync(__dirname + "/state", "utf8") + 6 * 7);"#;
    let library_source = "export type Word = string;\nexport const word = 'module';";
    env.write_file("esm/main.ts", main_source)
        .write_file("esm/lib/word.ts", library_source)
        .write_file("esm/package.json", r#"{"type": "module"}"#);
    assert_check_fails_with(&env, "esm", "module42");
    let commonjs_source = "if (require.main === module) console.log('common' + (6 as number) * 7);";
    assert_check_fails_with(
        env.write_file("common.ts", commonjs_source),
        "common.ts",
        "common42",
    );
    assert_check_fails_with(
        env.write_file("bad.ts", "let x = (;"),
        "bad.ts",
        "does not build",
    );
}

#[test]
fn kotlin_build_includes_helper_files_and_excludes_tests() {
    if !has_tool("kotlinc") {
        return;
    }
    let env = TestEnv::new();
    env.write_file("k/Main.kt", "package a\nfun main() = println(word())")
        .write_file("k/My words.kt", "package a\nfun word() = \"kt\" + 6 * 7")
        .write_file("k/WordTest.kt", "import org.junit.Test\nclass WordTest");
    assert_check_fails_with(&env, "k", "kt42");
}

#[test]
fn dotnet_project_for_other_framework_version_builds_and_respects_memory_limit() {
    if !has_tool("dotnet") {
        return;
    }
    let project_xml = "<Project Sdk=\"Microsoft.NET.Sdk\"><PropertyGroup><OutputType>Exe</OutputType>\
        <TargetFramework>net6.0</TargetFramework><ImplicitUsings>enable</ImplicitUsings>\
        </PropertyGroup></Project>";
    let env = TestEnv::new();
    env.write_file("n/My Bot.csproj", project_xml)
        .write_file("n/Program.cs", "Console.WriteLine(new Word(6 * 7).Text);")
        .write_file(
            "n/lib/W.cs",
            "record Word(int N) { public string Text => $\"net{N}\"; }",
        )
        .write_file("n/obj/Debug/Stale.cs", "not C#");
    assert_check_fails_with(&env, "n", "net42");
    let allocating_source =
        "var all = new List<byte[]>(); while (all.Count < 900) all.Add(new byte[1 << 20]);";
    assert_check_fails_with(
        env.write_file("n/Program.cs", allocating_source),
        "n",
        "out_of_memory",
    );
    env.assert_cleaned_up();
}

#[test]
fn notebook_runs_cells_in_order_and_reports_failing_cell() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    let first_cell = "%matplotlib inline\n!pip install x\nn = (142\n% 100)";
    for (last_cell, expected_text) in [
        ("%%time\nprint(f'cell{n}')", "cell42"),
        ("n / 0", "code cell 2: ZeroDivisionError"),
        ("\nn = (", "code cell 2, line 2: SyntaxError"),
    ] {
        let notebook = json!({"cells": [
            {"cell_type": "code", "source": [first_cell]},
            {"cell_type": "markdown", "source": ["Not Python"]},
            {"cell_type": "code", "source": last_cell},
        ]});
        assert_check_fails_with(
            env.write_file("a.ipynb", notebook.to_string()),
            "a.ipynb",
            expected_text,
        );
    }
}

#[test]
fn missing_toolchain_is_reported_with_install_suggestion() {
    let env = TestEnv::new();
    env.write_file("n/Bot.csproj", "<Project/>");
    CommandOutput::from_command(
        env.build_arena_command("check n")
            .env("PATH", env.get_path("empty")),
    )
    .assert_status(1)
    .assert_stdout_contains("dotnet (get the .NET SDK");
}
