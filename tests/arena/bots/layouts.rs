//! Tests entry point detection in typical student directory layouts, and source files in various
//! encodings.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::env::{TestEnv, as_text, find_bot, has_tool};

/// A maze that a bot escapes by replying `UP`, as each bot below does after it reads one line.
const CORRIDOR_MAZE: &str = "#####\n#->>e\n#---#\n#---#\n#####\n";
const PYTHON_BOT: &str = "input()\nprint('UP')\n";
const PYCHARM_TEMPLATE: &str = "# Press Shift+F10 to execute it.\ndef print_hi(name):\n    print(f'Hi, {name}')\n\
    if __name__ == '__main__':\n    print_hi('PyCharm')\n";
const PYTHON_LIBRARY: &str = "def step():\n    return 'UP'\n";
const PYTHON_BOT_WITH_MAIN_GUARD: &str = "def step():\n    return 'UP'\ndef main():\n    input()\n    print(step())\n\
    if __name__ == '__main__':\n    main()\n";
const NODE_BOT: &str =
    "process.stdin.once('data', () => { console.log('UP'); process.exit(); });\n";
const C_MAIN: &str =
    "#include <stdio.h>\n#include \"nav.h\"\nint main() { getchar(); puts(step()); }\n";
const C_HEADER: &str = "const char *step(void);\n";
const C_NAV: &str = "#include \"nav.h\"\nconst char *step(void) { return \"UP\"; }\n";
const C_NAV_WITH_MACRO: &str = "#include \"nav.h\"\nconst char *step(void) { return MOVE; }\n";
const JAVA_NAV: &str = "public class Nav { public static String step() { return \"UP\"; } }\n";
const JAVA_APP: &str = "public class App {\n  public static void main(String[] a) throws Exception {\n    \
    System.in.read(); System.out.println(Nav.step());\n  }\n}\n";

fn write_submission(env: &TestEnv, name: &str, files: &[(&str, &str)]) {
    for (path, content) in files {
        env.write_file(&format!("class/{name}/{path}"), content);
    }
}

fn run_submissions(env: &TestEnv) -> Value {
    env.write_file("corridor.txt", CORRIDOR_MAZE);
    env.run_shell("arena time class/* --game maze --course corridor.txt -n 1 --time-limit 20s --out class.db --json")
        .parse_json()
}

/// Asserts that each bot in `expected`, a list of (name, entry point, language), escapes and has
/// that entry point and language.
fn assert_entry_points(env: &TestEnv, expected: &[(&str, &str, &str)]) {
    let summary = run_submissions(env);
    let connection = rusqlite::Connection::open(env.get_path("class.db")).unwrap();
    let event: String = connection
        .query_row("SELECT description FROM events", [], |row| row.get(0))
        .unwrap();
    let event: Value = serde_json::from_str(&event).unwrap();
    let participants = event["field"].as_array().unwrap();
    for (name, entry_point, language) in expected {
        let bot_summary = find_bot(&summary, name);
        assert_eq!(
            bot_summary["verdicts"],
            json!({"escaped": 2}),
            "{bot_summary}"
        );
        let stored_participant = participants
            .iter()
            .find(|participant| participant["name"] == *name)
            .unwrap();
        let actual = (
            as_text(&stored_participant["entry"]),
            as_text(&stored_participant["language"]),
        );
        assert_eq!(actual, (*entry_point, *language), "{name}");
    }
}

#[test]
fn python_entry_point_is_detected_among_other_files() {
    let env = TestEnv::new();
    let format_importing_bot = |line: &str| format!("{line}\ninput()\nprint(step())\n");
    let data_reading_source = "input()\nprint(open('build/move.txt').read())\n";
    write_submission(
        &env,
        "lone",
        &[
            ("report.pdf", ""),
            ("__MACOSX/a/._x.py", ""),
            ("a/b/x.py", data_reading_source),
            ("a/b/build/move.txt", "UP"),
        ],
    );
    write_submission(
        &env,
        "helped",
        &[
            ("solver.py", &format_importing_bot("from utils import step")),
            ("utils.py", PYTHON_LIBRARY),
            ("setup.py", "setup()"),
            ("test_it.py", "import unittest\nunittest.main()"),
        ],
    );
    write_submission(
        &env,
        "stub",
        &[("main.py", PYCHARM_TEMPLATE), ("src/maze.py", PYTHON_BOT)],
    );
    write_submission(&env, "empty", &[("main.py", ""), ("maze.py", PYTHON_BOT)]);
    write_submission(
        &env,
        "simulated",
        &[
            ("maze.py", PYTHON_BOT_WITH_MAIN_GUARD),
            ("plot.py", "from maze import step\nprint(step())"),
        ],
    );
    write_submission(
        &env,
        "launched",
        &[
            ("maze.py", PYTHON_BOT_WITH_MAIN_GUARD),
            ("run.py", "from maze import main\nmain()"),
        ],
    );
    write_submission(
        &env,
        "named",
        &[("main.py", "print('UP')"), ("other.py", "print(input())")],
    );
    write_submission(
        &env,
        "package",
        &[
            (
                "maze/__main__.py",
                &format_importing_bot("from .logic import step"),
            ),
            ("maze/logic.py", PYTHON_LIBRARY),
        ],
    );
    write_submission(
        &env,
        "src",
        &[
            ("setup.py", "setup()"),
            (
                "src/maze/cli.py",
                &format_importing_bot("from maze.logic import step"),
            ),
            ("src/maze/logic.py", PYTHON_LIBRARY),
        ],
    );
    write_submission(
        &env,
        "settled",
        &[
            ("hw/bot.toml", "run = 'python3 a.py'"),
            ("hw/a.py", PYTHON_BOT),
            ("hw/b.py", "input()"),
        ],
    );
    let venv_checking_source =
        format!("import os\nassert not os.path.exists('env/lib')\n{PYTHON_BOT}");
    write_submission(
        &env,
        "venv",
        &[
            ("maze.py", &venv_checking_source),
            ("env/pyvenv.cfg", ""),
            ("env/lib/main.py", PYTHON_BOT),
        ],
    );
    symlink("lib", env.get_path("class/venv/env/lib64")).unwrap();
    assert_entry_points(
        &env,
        &[
            ("lone", "a/b/x.py", "python"),
            ("helped", "solver.py", "python"),
            ("stub", "src/maze.py", "python"),
            ("empty", "maze.py", "python"),
            ("simulated", "maze.py", "python"),
            ("launched", "run.py", "python"),
            ("named", "main.py", "python"),
            ("package", "maze/__main__.py", "python"),
            ("src", "src/maze/cli.py", "python"),
            ("settled", "hw/bot.toml", "folder"),
            ("venv", "maze.py", "python"),
        ],
    );
}

#[test]
fn ambiguous_or_missing_entry_point_is_reported() {
    let env = TestEnv::new();
    write_submission(
        &env,
        "two",
        &[
            ("hw/first.py", PYTHON_BOT),
            ("hw/second.py", PYTHON_BOT_WITH_MAIN_GUARD),
        ],
    );
    write_submission(&env, "essay", &[("report.pdf", "")]);
    write_submission(
        &env,
        "settings",
        &[("jest.config.js", "module.exports = {};")],
    );
    write_submission(
        &env,
        "packed",
        &[("NOT-IMPORTED.txt", "hw.rar is not a zip\nmore")],
    );
    write_submission(&env, "fine", &[("a.py", PYTHON_BOT)]);
    let summary = run_submissions(&env);
    for (name, expected_message) in [
        ("two", "any of hw/first.py, hw/second.py could be its entry"),
        ("essay", "holds only report.pdf"),
        ("settings", "holds only jest.config.js"),
    ] {
        let bot_summary = find_bot(&summary, name);
        assert!(
            as_text(&bot_summary["problem"]).contains(expected_message),
            "{bot_summary}"
        );
    }
    let reason = &find_bot(&summary, "packed")["problem"];
    assert_eq!(reason, "it has no program: hw.rar is not a zip");
}

#[test]
fn python_2_shebang_is_respected() {
    let env = TestEnv::new();
    env.write_file(
        "class/old/a.py",
        "#!/usr/bin/env python2\r\nraw_input()\r\nprint('UP')\r\n",
    )
    .write_file("class/ported/a.py", "#!/usr/bin/python2\nprint(f'UP')\n");
    let summary = run_submissions(&env);
    assert!(find_bot(&summary, "ported")["problem"].is_string());
    let old = find_bot(&summary, "old");
    if has_tool("python2") {
        assert_eq!(old["verdicts"], json!({"escaped": 2}));
    } else {
        assert!(as_text(&old["problem"]).contains("python2"), "{old}");
    }
}

#[test]
fn package_json_selects_the_entry_point() {
    if !has_tool("node") {
        return;
    }
    let env = TestEnv::new();
    let idle_source = "process.stdin.resume();";
    write_submission(
        &env,
        "start",
        &[
            (
                "package.json",
                r#"{"main": "b.js", "scripts": {"start": "node -r ./b.js ./src/a"}}"#,
            ),
            ("b.js", idle_source),
            ("c.js", idle_source),
            ("src/a.js", NODE_BOT),
        ],
    );
    write_submission(
        &env,
        "bin",
        &[
            (
                "package.json",
                r#"{"main": "index.js", "bin": {"x": "bin/x.js"}}"#,
            ),
            ("bin/x.js", NODE_BOT),
            ("src/y.js", idle_source),
        ],
    );
    write_submission(
        &env,
        "bare",
        &[
            ("index.js", NODE_BOT),
            ("eslint.config.js", idle_source),
            ("node_modules/a/main.js", idle_source),
        ],
    );
    assert_entry_points(
        &env,
        &[
            ("start", "src/a.js", "javascript"),
            ("bin", "bin/x.js", "javascript"),
            ("bare", "index.js", "javascript"),
        ],
    );
}

#[test]
fn c_and_cpp_projects_build_with_or_without_a_build_file() {
    let env = TestEnv::new();
    let sources = [("src/maze.c", C_MAIN), ("include/nav.h", C_HEADER)];
    for name in ["bare", "made", "cmade"] {
        write_submission(&env, name, &sources);
    }
    write_submission(
        &env,
        "bare",
        &[
            ("src/my ai/nav.c", C_NAV),
            ("tests/main.c", "int main() {}"),
        ],
    );
    let makefile = "all: bot tests\r\nbot:\r\n\tcc -Iinclude -DMOVE='\"UP\"' -o bot src/*.c\r\ntests:\r\n\tcp bot run_tests\r\n";
    write_submission(
        &env,
        "made",
        &[("src/nav.c", C_NAV_WITH_MACRO), ("Makefile", makefile)],
    );
    std::fs::copy("/bin/true", env.get_path("class/made/bot")).unwrap();
    let cmake = "cmake_minimum_required(VERSION 3.10)\nproject(x C)\ninclude_directories(include)\nadd_executable(x src/maze.c src/nav.c)\n";
    write_submission(
        &env,
        "cmade",
        &[
            ("src/nav.c", C_NAV),
            ("CMakeLists.txt", cmake),
            ("cmake-build-debug/id.c", "int main() {}"),
        ],
    );
    write_submission(
        &env,
        "flat",
        &[
            ("main.c", C_MAIN),
            ("nav.c", C_NAV),
            ("nav.h", C_HEADER),
            ("Makefile", "all:\n\tfalse"),
        ],
    );
    write_submission(
        &env,
        "flagged",
        &[
            ("main.c", C_MAIN),
            ("nav.c", C_NAV_WITH_MACRO),
            ("nav.h", C_HEADER),
            ("Makefile", "CFLAGS = -DMOVE='\"UP\"'\nmain: nav.o"),
        ],
    );
    let cpp17 = "#include <cstdio>\n#include <numbers>\n#include <optional>\nusing namespace std;\n\
        optional<int> numbers;\nint main() { numbers = getchar(); puts(\"UP\"); }";
    write_submission(&env, "seventeen", &[("a.cpp", cpp17)]);
    let cmake_entry = if has_tool("cmake") {
        "CMakeLists.txt"
    } else {
        "src/maze.c"
    };
    assert_entry_points(
        &env,
        &[
            ("bare", "src/maze.c", "c"),
            ("made", "Makefile", "c"),
            ("cmade", cmake_entry, "c"),
            ("flat", "main.c", "c"),
            ("flagged", "Makefile", "c"),
            ("seventeen", "a.cpp", "cpp"),
        ],
    );
}

#[test]
fn java_projects_build_without_their_tests_and_with_their_jars() {
    if !has_tool("javac") {
        return;
    }
    let env = TestEnv::new();
    let add_package_declaration = |source: &str| format!("package edu.maze;\n{source}");
    let hello_world_source = "public class Main {\n  public static void main(String[] a) { System.out.println(\"Hello world!\"); }\n}";
    write_submission(
        &env,
        "maven",
        &[
            ("pom.xml", "<project/>"),
            ("src/main/java/org/example/Main.java", hello_world_source),
            (
                "src/main/java/edu/maze/App.java",
                &add_package_declaration(JAVA_APP),
            ),
            (
                "src/main/java/edu/maze/Nav.java",
                &add_package_declaration(JAVA_NAV),
            ),
            (
                "src/test/java/edu/maze/NavTest.java",
                "import org.junit.Test;",
            ),
        ],
    );
    write_submission(
        &env,
        "lone",
        &[
            ("src/edu/maze/App.java", &add_package_declaration(JAVA_APP)),
            ("src/edu/maze/Nav.java", &add_package_declaration(JAVA_NAV)),
        ],
    );
    write_submission(
        &env,
        "jarred",
        &[("src/App.java", JAVA_APP), ("lib/.keep", "")],
    );
    env.write_file("Nav.java", JAVA_NAV)
        .run_shell("javac Nav.java && jar cf 'class/jarred/lib/the nav.jar' Nav.class")
        .assert_status(0);
    assert_entry_points(
        &env,
        &[
            ("maven", "src/main/java/edu/maze/App.java", "java"),
            ("lone", "src/edu/maze/App.java", "java"),
            ("jarred", "src/App.java", "java"),
        ],
    );
}

#[test]
fn source_encodings_are_normalized_and_data_files_are_unchanged() {
    let env = TestEnv::new();
    let encode_utf16 = |text: &str| -> Vec<u8> {
        let units = [0xfeff].into_iter().chain(text.encode_utf16());
        units.flat_map(u16::to_le_bytes).collect()
    };
    env.write_file("class/wide/main.c", encode_utf16(C_MAIN))
        .write_file("class/wide/nav.c", encode_utf16(C_NAV))
        .write_file("class/wide/nav.h", encode_utf16(C_HEADER));
    let data_checking_source =
        "import nav\nassert open('data.txt', 'rb').read() == b'\\xef\\xbb\\xbf\\xe9\\r\\n'\n";
    env.write_file(
        "class/latin/main.py",
        encode_utf16(&format!("{data_checking_source}{PYTHON_BOT}")),
    )
    .write_file(
        "class/latin/nav.py",
        b"# gr\xf6\xdfer\nassert '\xe9' == '\\xe9'\n",
    )
    .write_file("class/latin/data.txt", b"\xef\xbb\xbf\xe9\r\n");
    env.write_file(
        "class/coded/a.py",
        b"# coding: koi8-r\nassert '\xc1' == '\\u0430'\nprint('UP')\n",
    );
    write_submission(
        &env,
        "shell",
        &[("a.sh", "\u{feff}if read -r _; then\r\n  echo UP\r\nfi\r\n")],
    );
    write_submission(
        &env,
        "script",
        &[
            (
                "solve",
                "\u{feff}#!/Users/me/bin/python3\r\nprint('UP')\r\n",
            ),
            ("weights.txt", ""),
        ],
    );
    assert_entry_points(
        &env,
        &[
            ("wide", "main.c", "c"),
            ("latin", "main.py", "python"),
            ("coded", "a.py", "python"),
            ("shell", "a.sh", "shell"),
            ("script", "solve", "python"),
        ],
    );
}

#[test]
fn conventional_file_name_does_not_override_another_plausible_entry_point() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    let draft = "input()\nprint('DOWN')\n";
    let demo = "import bot\nprint('Testing:', bot.step())\n";
    let replit = (".replit", "run = \"python3 wall.py\"\n");
    let makefile = ("Makefile", "run:\n\tpython3 wall.py\n");
    write_submission(
        &env,
        "final",
        &[("bot.py", draft), ("bot_final.py", PYTHON_BOT)],
    );
    write_submission(
        &env,
        "again",
        &[("bot.py", draft), ("bot (1).py", PYTHON_BOT)],
    );
    write_submission(
        &env,
        "replit",
        &[("main.py", draft), ("wall.py", PYTHON_BOT), replit],
    );
    write_submission(
        &env,
        "demo",
        &[("main.py", demo), ("bot.py", PYTHON_BOT_WITH_MAIN_GUARD)],
    );
    write_submission(
        &env,
        "old",
        &[("bot.py", PYTHON_BOT), ("bot_old.py", draft)],
    );
    write_submission(
        &env,
        "copy",
        &[("bot.py", PYTHON_BOT), ("bot (1).py", PYTHON_BOT)],
    );
    write_submission(
        &env,
        "make",
        &[("rand.py", draft), ("wall.py", PYTHON_BOT), makefile],
    );
    write_submission(
        &env,
        "case",
        &[
            ("main.py", "import Logic\ninput()\n"),
            ("logic.py", PYTHON_LIBRARY),
        ],
    );
    let expect_python = |name, entry_point| (name, entry_point, "python");
    assert_entry_points(
        &env,
        &[
            expect_python("old", "bot.py"),
            expect_python("copy", "bot.py"),
            expect_python("make", "wall.py"),
        ],
    );
    let summary = env.run_json("standings class.db");
    for (name, candidates) in [
        ("final", "bot.py, bot_final.py"),
        ("again", "bot.py, bot (1).py"),
        ("replit", "main.py, wall.py"),
        ("demo", "main.py, bot.py"),
    ] {
        let bot_summary = find_bot(&summary, name);
        assert!(
            as_text(&bot_summary["problem"]).contains(candidates),
            "{bot_summary}"
        );
    }
    env.run_arena("check class/case")
        .assert_status(1)
        .assert_stdout_contains("letter case");
}

#[test]
fn invalid_package_json_is_reported_only_if_it_affects_the_bot() {
    if !has_tool("node") {
        return;
    }
    let env = TestEnv::new();
    let solver = "require('fs').readFileSync(0); console.log('A '.repeat(3));";
    let suggestion =
        "its package.json is not valid (trailing comma at line 3 column 1): correct it";
    let invalid_json = "{\n  \"main\": \"two.js\",\n}";
    let json_with_bom = "\u{feff}{\"main\": \"two.js\"}";
    let tolerated_json = r#"{"scripts": {"test": "true",}}"#;
    for (bot, package_json, sources, expected) in [
        ("doubt", invalid_json, &["one.js", "two.js"][..], suggestion),
        ("stopped", invalid_json, &["two.js"], suggestion),
        (
            "marked",
            json_with_bom,
            &["one.js", "two.js"],
            "builds and starts",
        ),
        (
            "overlooked",
            tolerated_json,
            &["two.js"],
            "builds and starts",
        ),
        ("unread", invalid_json, &["two.cjs"], "builds and starts"),
    ] {
        env.write_file(&format!("{bot}/package.json"), package_json);
        for source in sources {
            env.write_file(&format!("{bot}/{source}"), format!("{solver} // {source}"));
        }
        env.run_arena(&format!("check {bot} --game racetrack"))
            .assert_stdout_contains(expected);
    }
}
