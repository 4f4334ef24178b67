//! Tests which changes to a bot's files alter its fingerprint.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::env::{TestEnv, WALL_FOLLOWER, as_text, has_tool};

const IGNORED_FILES: [&str; 22] = [
    ".main.sh.swp",
    ".main.sh.swo",
    "main.sh~",
    "#main.sh#",
    "main.sh.save",
    "main.sh.save.1",
    "main.sh.bak",
    "main.sh.orig",
    "main.sh___jb_tmp___",
    ".idea/workspace.xml",
    ".vscode/settings.json",
    ".git/HEAD",
    ".hg/dirstate",
    ".gitignore",
    "README",
    "readme.txt",
    "LICENSE",
    "LICENSE-MIT",
    "NOTES.txt",
    "TODO",
    "ideas.md",
    "docs/plan.md",
];

#[track_caller]
fn get_fingerprint(env: &TestEnv, bot: &str) -> String {
    let summary = env.run_json(&format!("duel {bot} house:random -n 1"));
    let fingerprint = as_text(&crate::support::env::find_bot(&summary, bot)["fingerprint"]);
    assert!(!fingerprint.is_empty(), "{summary}");
    fingerprint.to_owned()
}

#[test]
fn notes_and_editor_files_are_excluded_from_fingerprint_and_run_directory() {
    let env = TestEnv::new();
    env.write_file(
        "bot/main.sh",
        format!("# See README.\n[ \"$(ls -A)\" = main.sh ] || exit 1\n{WALL_FOLLOWER}"),
    );
    let before = get_fingerprint(&env, "bot");
    for name in IGNORED_FILES {
        env.write_file(&format!("bot/{name}"), "text");
    }
    symlink("me@host.1", env.get_path("bot/.#main.sh")).unwrap();
    std::fs::remove_dir_all(env.get_path(".cache")).unwrap();
    assert_eq!(get_fingerprint(&env, "bot"), before);
    env.run_arena("check bot").assert_status(0);
}

#[test]
fn data_files_change_the_fingerprint() {
    let env = TestEnv::new();
    env.write_file("bot/main.sh", WALL_FOLLOWER);
    let mut before = get_fingerprint(&env, "bot");
    for name in [
        "weights.txt",
        "book.txt",
        "model.save",
        "notes.py",
        "docs/table.csv",
        ".env",
    ] {
        let after = get_fingerprint(env.write_file(&format!("bot/{name}"), "1"), "bot");
        assert_ne!(after, before, "{name}");
        before = after;
    }
}

#[test]
fn documentation_file_read_by_the_build_changes_the_fingerprint() {
    let env = TestEnv::new();
    env.write_file("made/bot.toml", "build = 'make -s'\nrun = 'bash bot.sh'")
        .write_file(
            "made/Makefile",
            "# See TODO\nbot.sh: README.md\n\tcp $< $@\n",
        )
        .write_file("made/README.md", WALL_FOLLOWER);
    if has_tool("make") {
        let before = get_fingerprint(&env, "made");
        assert_eq!(
            get_fingerprint(env.write_file("made/TODO", "win"), "made"),
            before
        );
        assert_ne!(
            get_fingerprint(
                env.write_file("made/README.md", format!("{WALL_FOLLOWER}\n")),
                "made"
            ),
            before
        );
    }
    env.write_file(
        "rusty/main.rs",
        "#![doc = include_str!(\"README.md\")]\nfn main() { println!(\"UP\") }",
    )
    .write_file("rusty/README.md", "A bot.");
    if has_tool("rustc") {
        env.run_arena("check rusty")
            .assert_stdout_contains("builds and starts");
    }
}

#[test]
fn failure_caused_by_an_ignored_file_is_diagnosed() {
    let env = TestEnv::new();
    env.write_file("bot/main.sh", "cat notes.txt || exit 1")
        .write_file("bot/notes.txt", "UP");
    env.run_arena("check bot")
        .assert_status(1)
        .assert_stdout_contains("Likely cause: it seems to need notes.txt, but notes");
    env.write_file("built/bot.toml", "build = 'sh build.sh'\nrun = 'sh bot.sh'")
        .write_file("built/build.sh", "cp bot.md bot.sh")
        .write_file("built/bot.md", "echo UP");
    env.run_arena("check built")
        .assert_status(1)
        .assert_stdout_contains("it seems to need bot.md, but notes");
}

#[test]
fn user_language_config_text_changes_the_fingerprint() {
    let env = TestEnv::new();
    env.write_file("bot/main.sh", WALL_FOLLOWER);
    let [first, second] = ["true", "true; true"].map(|build| {
        let language_config = format!(
            "[languages.shell]\nrevision = 1\nextensions = ['sh']\ntools = ['bash']\n\
             build = '{build}'\nrun = ['bash', '{{source}}']"
        );
        get_fingerprint(
            env.write_file(".config/bot-arena/languages.toml", language_config),
            "bot",
        )
    });
    assert_ne!(first, second);
}

/// A change to this value would invalidate every user's stored runs. The bot uses no tool whose
/// version differs between hosts.
#[test]
fn fingerprint_matches_the_pinned_value() {
    let env = TestEnv::new();
    env.write_file(
        "bot/bot.toml",
        "build = 'true'\nrun = './play 3'\nmode = 'per-move'",
    )
    .write_file("bot/play", "#!/bin/sh\necho UP\n")
    .write_file("bot/data/book.txt", "UP");
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(env.get_path("bot/play"), executable).unwrap();
    symlink("data/book.txt", env.get_path("bot/link")).unwrap();
    assert_eq!(
        get_fingerprint(&env, "bot"),
        "e7124f5a3fc336cdbfb7957ff0d6dd94"
    );
}

#[test]
fn generated_reports_and_results_do_not_change_the_fingerprint() {
    let env = TestEnv::new();
    env.write_file("bot/main.sh", WALL_FOLLOWER);
    let before = get_fingerprint(&env, "bot");
    for command in [
        "report --out bot/report.html",
        "report --per-bot bot/pages/private",
        "duel house:random house:explorer -n 1 --out bot/other.results",
    ] {
        env.run_arena(command).assert_status(0);
    }
    assert_eq!(get_fingerprint(&env, "bot"), before);
    env.write_file("bot/pages/own.html", "<!doctype html>");
    assert_ne!(get_fingerprint(&env, "bot"), before);
}
