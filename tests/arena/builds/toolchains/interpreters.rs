//! A source runs under the interpreter that it asks for, or not at all.

use std::os::unix::fs::symlink;

use crate::builds::toolchains::untrusted_tools::{run_with_path, write_script};
use crate::support::env::{CommandOutput, TestEnv, as_text, find_bot, has_tool};

const BROKEN_SHIM: &str = "echo 'pyenv: no such version' >&2; exit 127";

/// Plays every bot in `subs`, with `tools` first on PATH.
fn run_ladder(env: &TestEnv) -> CommandOutput {
    env.write_file(
        "l.toml",
        "game = 'racetrack'\ncount = 1\nbots = ['subs/*', 'house:cautious']",
    );
    run_with_path(env, "tools", "ladder l.toml --json")
}

#[test]
fn a_missing_or_broken_interpreter_makes_the_bot_unplayable() {
    let env = TestEnv::new();
    for name in ["python2", "pypy3", "dash", "zsh"] {
        write_script(&env, &format!("tools/{name}"), BROKEN_SHIM);
    }
    write_script(&env, "tools/python2.7", "echo 3.11.2");
    // A shell's built-in row does not run it, so this one does.
    env.write_file(
        ".config/bot-arena/languages.toml",
        "[tools.shell]\nnames = ['bash', 'dash', 'zsh', 'ksh99']\nlocate = '\"$0\" -c :'",
    );
    let cases = [
        (
            "old.py",
            "#!/missing/python2\nprint(1 / 2)",
            "python2 does not work",
        ),
        (
            "alias.py",
            "#!/usr/bin/env python2.7\n",
            "python2.7 on PATH is version 3.11.2",
        ),
        (
            "fast.py",
            "#!/usr/bin/env pypy3\n",
            "pyenv: no such version",
        ),
        (
            "future.py",
            "#!/usr/bin/python3.99\n",
            "python3.99 is not installed",
        ),
        (
            "other.py",
            "#!/usr/bin/env -S no-such-python -u\n",
            "no-such-python is not installed",
        ),
        ("zshell.sh", "#!/bin/zsh\n", "zsh does not work"),
        ("korn.sh", "#!/bin/ksh99\n", "ksh99 is not installed"),
        (
            "bare",
            "#!/usr/bin/env no-such-shell\n",
            "no-such-shell is not installed",
        ),
        (
            "piped/bot.toml",
            "run = 'cat | dash x'",
            "dash does not work",
        ),
        (
            "chained/bot.toml",
            "run = 'cd . && python3.99 x'",
            "python3.99 is not installed",
        ),
        ("own/bot.toml", "run = './play'", "pypy3 does not work"),
    ];
    env.write_file("subs/own/play", "#!/usr/bin/env pypy3\n");
    for (path, source, _) in cases {
        env.write_file(&format!("subs/{path}"), source);
    }
    let summary = run_ladder(&env).parse_json();
    for (path, _, expected) in cases {
        let result = find_bot(&summary, path.split(['.', '/']).next().unwrap());
        assert!(as_text(&result["problem"]).contains(expected), "{result}");
    }
}

#[test]
fn the_named_interpreter_is_found_on_path_and_runs_the_source() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    write_script(&env, "tools/ksh", "NAME=ksh exec /bin/sh \"$@\"");
    let script = "python3 -c 'import sys; print(\"%d.%d\" % sys.version_info[:2])'";
    let version = env.run_shell(script).assert_status(0).stdout;
    let cases = [
        (
            "korn.sh",
            "#!/missing/ksh\necho \"ran-$NAME\"".to_owned(),
            "ran-ksh",
        ),
        ("moved.py", "#!/missing/python3\nprint('ran')".into(), "ran"),
        (
            "versioned.py",
            format!("#!/missing/python{version}print('ran')"),
            "ran",
        ),
        (
            "windows.py",
            "#!C:\\Python\\python.exe\nprint('ran')".into(),
            "ran",
        ),
        ("comment.py", "#! coding: utf-8\nprint('ran')".into(), "ran"),
    ];
    for (path, source, _) in &cases {
        env.write_file(&format!("subs/{path}"), source);
    }
    let summary = run_ladder(&env).parse_json();
    for (path, _, expected) in cases {
        let result = find_bot(&summary, path.split('.').next().unwrap());
        let detail = as_text(&result["failures"][0]["detail"]);
        assert!(detail.contains(&format!("\"{expected}\"")), "{result}");
    }
}

#[test]
fn a_broken_python_3_is_not_replaced() {
    let env = TestEnv::new();
    env.write_file("subs/a.py", "");
    // It can be located, but fails in the build. The second tool accepts any source.
    write_script(
        &env,
        "tools/python3",
        "[ $1 = -E ] || { echo 'no libpython' >&2; exit 1; }",
    );
    write_script(&env, "tools/python2", "true");
    let summary = run_ladder(&env).parse_json();
    assert!(
        as_text(&find_bot(&summary, "a")["problem"]).contains("no libpython"),
        "{summary}"
    );

    env.write_file("venv/pyvenv.cfg", "")
        .write_file("venv/bin/activate", "");
    symlink("/missing/python3", env.get_path("venv/bin/python3")).unwrap();
    run_with_path(&env, "venv/bin", "check subs/a.py")
        .assert_status(1)
        .assert_stdout_contains("venv/bin/python3 does not work");
}

#[test]
fn a_compiled_source_may_have_an_upper_case_extension() {
    // `new` is a keyword in C++, which is what `cc` takes a `.C` file for.
    let source = "#include <stdio.h>\nint main() { int new = 7; printf(\"ran-%d\", new); }";
    let env = TestEnv::new();
    env.write_file("BOT.C", source)
        .run_arena("check BOT.C --game racetrack")
        .assert_stdout_contains("\"ran-7\"");
}
