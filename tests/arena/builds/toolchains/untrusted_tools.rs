//! An interpreter that a submitter could have written runs only in the sandbox, and cannot widen its grants.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::env::{CommandOutput, TestEnv, has_tool};

/// A bot that exits with the message `imported=own`, which `arena check` prints, only if
/// `own_package` was imported.
const IMPORTING_BOT: &str = "import sys, own_package; sys.exit('imported=' + own_package.NAME)";

pub fn write_script(env: &TestEnv, path: &str, script: &str) {
    env.write_file(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(env.get_path(path), Permissions::from_mode(0o755)).unwrap();
}

/// Creates a virtual environment with one package. Returns the relative path of its `site-packages`.
fn create_venv(env: &TestEnv, path: &str, options: &str) -> String {
    let script =
        format!("python3 -m venv --without-pip {options} {path}; echo {path}/lib/*/site-packages");
    let package_directory = env
        .run_shell(&script)
        .assert_status(0)
        .stdout
        .trim()
        .to_owned();
    env.write_file(
        &format!("{package_directory}/own_package.py"),
        "NAME = 'own'",
    );
    package_directory
}

/// Runs `command` with `directory` first on PATH.
pub fn run_with_path(env: &TestEnv, directory: &str, command: &str) -> CommandOutput {
    env.run_shell(&format!("PATH=$PWD/{directory}:$PATH arena {command}"))
}

#[test]
fn a_submitted_interpreter_runs_only_in_the_sandbox() {
    let env = TestEnv::new();
    let marker = env.get_path("marker");
    let script = format!("echo >'{}'; echo 'stub ran' >&2; exit 1", marker.display());
    for name in ["python3", "readlink", "git", "sed"] {
        write_script(&env, &format!("subs/ada/tools/bin/{name}"), &script);
    }
    let interpreter = env
        .get_path("subs/ada/tools/bin/python3")
        .display()
        .to_string();
    env.write_file("subs/ada/bot.py", "")
        .write_file("subs/ada/src/main.py", "")
        .write_file("subs/ada/line", format!("#!{interpreter}\n"))
        .write_file("subs/ada/manifest/bot.toml", format!("run = '{interpreter} x'"))
        .write_file("subs/ada/bot.sh", "echo shell ran")
        .write_file(
            "l.toml",
            format!("game = 'maze'\ncount = 1\nbots = [{{ path = 'subs/ada/src', run = '{interpreter} main.py' }}]"),
        );
    for command in [
        "check 'subs/ada/tools/bin/python3 subs/ada/bot.py'",
        "check 'subs/ada/tools/bin/python3 subs/ada/src/main.py'",
        "ladder l.toml --json",
    ] {
        env.run_arena(command).assert_stdout_contains("stub ran");
    }
    for bot in ["subs/ada/line", "subs/ada/manifest"] {
        env.run_arena(&format!("check {bot}")).assert_status(1);
    }
    for (bot, expected) in [
        ("subs/ada/bot.py", "stub ran"),
        ("subs/ada/src", "stub ran"),
        ("subs/ada/bot.sh", "shell ran"),
    ] {
        let command = format!("check {bot}");
        run_with_path(&env, "subs/ada/tools/bin", &command).assert_stdout_contains(expected);
    }
    run_with_path(&env, "subs/ada/tools/bin", "check subs/ada/bot.py@HEAD").assert_status(2);
    assert!(!marker.exists());
}

#[test]
fn venv_packages_are_importable_and_hooks_are_sandboxed() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    let marker = env.get_path("marker");
    env.write_file("bots/bot.py", IMPORTING_BOT);
    for (venv, options) in [("linked", "--symlinks"), ("copied", "--copies")] {
        let package_directory = create_venv(&env, venv, options);
        let hook = format!(
            "import os; os.system(\"echo 2>/dev/null >'{}'\")\n",
            marker.display()
        );
        env.write_file(&format!("{package_directory}/hook.pth"), &hook)
            .write_file(&format!("{package_directory}/sitecustomize.py"), &hook);
        env.run_arena(&format!("check '{venv}/bin/python bots/bot.py'"))
            .assert_stdout_contains("imported=own");
        run_with_path(&env, &format!("{venv}/bin"), "check bots/bot.py")
            .assert_stdout_contains("imported=own");
    }
    assert!(!marker.exists());
}

#[test]
fn a_submitted_interpreter_cannot_widen_its_grants() {
    let env = TestEnv::new();
    let root = env.get_path("").display().to_string();
    let secret_paths = ["private/lib/answer", "subs/bob/lib/answer"];
    let script = format!(
        r#"cd '{root}'
        if [ "$1" = -E ]; then
          for path in . private private/lib subs/bob subs/bob/lib subs/ada/venv/lib subs/ada/venv/include; do
            echo "read=$PWD/$path"
          done
          echo "program=$PWD/private/lib/answer"
        else cat {} subs/ada/venv/include/own >&2; exit 1; fi"#,
        secret_paths.join(" ")
    );
    write_script(&env, "subs/ada/venv/bin/python", &script);
    for path in secret_paths {
        env.write_file(path, "secret text\n");
    }
    symlink(
        env.get_path("private/lib"),
        env.get_path("subs/ada/venv/lib"),
    )
    .unwrap();
    env.write_file("subs/ada/bot.py", "")
        .write_file("subs/ada/venv/include/own", "own text\n")
        .write_file("subs/bob/bot.sh", "")
        .write_file("subs/bob/lib/python3/os.py", "");
    for home in ["private/bin", "subs/bob/bin"] {
        env.write_file("subs/ada/venv/pyvenv.cfg", format!("home = {root}{home}\n"));
        env.run_arena("duel 'ada=subs/ada/venv/bin/python subs/ada/bot.py' subs/bob -n 1 --cold");
        let output = env
            .run_arena("replay --bot ada --seat 1")
            .assert_stdout_contains("own text")
            .stdout;
        assert!(!output.contains("secret text"), "{output}");
    }
}

#[test]
fn a_pyenv_shim_that_is_not_on_path_works_by_its_path() {
    if !has_tool("/usr/bin/python3") {
        return;
    }
    let env = TestEnv::new();
    let shim = "exec \"$PYENV_ROOT/versions/$PYENV_VERSION/bin/python\" \"$@\"";
    write_script(&env, "pyenv/shims/python", shim);
    env.run_shell("/usr/bin/python3 -m venv --without-pip pyenv/versions/own")
        .assert_status(0);
    env.write_file(
        "bots/bot.py",
        "import sys; sys.exit('prefix=' + sys.prefix.split('/')[-1])",
    )
    .run_shell(
        "PYENV_ROOT=$PWD/pyenv PYENV_VERSION=own arena check 'pyenv/shims/python bots/bot.py'",
    )
    .assert_stdout_contains("prefix=own");
}
