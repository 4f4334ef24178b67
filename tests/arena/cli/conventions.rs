//! Tests command-line conventions: help, the man page, closed pipes, terminal output and escaping.

use crate::support::env::{TestEnv, has_tool};

const COMMANDS: [&str; 14] = [
    "standings",
    "duel",
    "ladder",
    "time",
    "check",
    "replay",
    "report",
    "export",
    "merge",
    "init",
    "gen",
    "bot",
    "completions",
    "man",
];

#[test]
fn every_command_has_help_with_an_example_and_is_in_the_man_page() {
    let env = TestEnv::new();
    let (man_page, completions) = (
        env.run_arena("man").assert_status(0).stdout,
        env.run_arena("completions bash").assert_status(0).stdout,
    );
    for command in COMMANDS {
        env.run_arena(&format!("{command} --help"))
            .assert_status(0)
            .assert_stdout_contains(&format!("  arena {command} "));
        assert!(man_page.contains(&format!("arena {command}")) && completions.contains(command));
    }
    env.run_arena("--version")
        .assert_status(0)
        .assert_stdout_contains(env!("CARGO_PKG_VERSION"));
}

#[test]
fn closed_stdout_pipe_causes_no_error() {
    let env = TestEnv::new();
    assert_eq!(
        env.run_arena("time house:random --game maze -n 100").stderr,
        ""
    );
    for command in [
        "export",
        "export --format csv",
        "gen racetrack --seed 1 --length 30000",
        "man",
        "completions zsh",
        "duel house:random house:random -n 1",
    ] {
        let output = env.run_shell(&format!("set -o pipefail; arena {command} | true"));
        let stderr = output.assert_status(0).stderr;
        let error_lines = stderr.lines().filter(|line| !line.starts_with("Reading "));
        assert_eq!(error_lines.count(), 0, "{command}: {stderr}");
    }
}

/// Runs `command` in a pseudoterminal that is `column_count` columns wide, and returns its output.
fn run_in_terminal(env: &TestEnv, column_count: u16, command: &str) -> String {
    env.run_shell(&format!(
        "unset NO_COLOR; TERM=xterm-256color script -qec 'stty cols {column_count} rows 24; {command}' /dev/null"
    ))
    .assert_status(0)
    .stdout
}

#[test]
fn terminal_output_has_colour_progress_bar_and_fitted_tables() {
    if !has_tool("script") {
        return;
    }
    let env = TestEnv::new();
    env.write_file(
        "l.toml",
        "game = 'maze'\ncount = 200\nbots = ['house:explorer', 'house:random', 'house:wall-follower']",
    );
    let wide_output = run_in_terminal(&env, 120, "arena ladder l.toml");
    assert!(
        ["\x1b[1m", "ETA", "slowest: ", "time/move"]
            .iter()
            .all(|substring| wide_output.contains(substring)),
        "{wide_output}"
    );
    let narrow_output = run_in_terminal(&env, 50, "NO_COLOR=1 arena ladder l.toml 2>/dev/null");
    let rows: Vec<_> = narrow_output
        .lines()
        .filter(|line| line.starts_with(['#', '1', '2', '3']) && !line.contains("reused"))
        .collect();
    assert!(
        !narrow_output.contains('\x1b')
            && rows.len() >= 4
            && rows.iter().all(|row| row.trim_end().chars().count() <= 50),
        "{narrow_output}"
    );
}

#[test]
fn bot_escape_sequences_are_sanitized_in_every_output() {
    let env = TestEnv::new();
    env.write_file(
        "subs/\x1b[2J\u{9b}.sh",
        r"printf '\033]0;title\007\302\233' | tee /dev/stderr",
    )
    .write_file("subs/broken.c", "#error \x1b[31m");
    env.write_file(
        "l.toml",
        "game = 'maze'\ncount = 1\nbots = ['subs/*', 'house:random']",
    )
    .write_file("bad.toml", "game = '\x1b[2J'");
    let commands = "ladder l.toml; ladder l.toml --json; export; export --format csv; export --standings; replay; check subs/*.sh; check subs/*.c; ladder bad.toml; time subs/*";
    for command in commands.split("; ") {
        let output = env.run_shell(&format!("CLICOLOR_FORCE=1 arena {command}"));
        let combined_output = output.stdout + &output.stderr;
        assert!(
            !combined_output.is_empty()
                && !["\x1b[2J", "\x1b]", "\x07", "\u{9b}", "#error \x1b"]
                    .iter()
                    .any(|substring| combined_output.contains(substring)),
            "{command}: {combined_output:?}"
        );
    }
}
