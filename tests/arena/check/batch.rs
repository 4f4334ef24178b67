//! Tests `arena check CONFIG`, and the exclusion and overriding of bots in a config.

use serde_json::json;

use crate::support::env::{CommandOutput, TestEnv, select_columns};

/// A maze bot that moves in the first open direction of right, up, left and down.
const WALKER: &str = r##"while read -r _ && read -r a && read -r b && read -r c; do
  if [ "${b:2:1}" != "#" ]; then echo RIGHT; elif [ "${a:1:1}" != "#" ]; then echo UP
  elif [ "${b:0:1}" != "#" ]; then echo LEFT; else echo DOWN; fi
done
"##;

fn create_class_env(bots: &str) -> TestEnv {
    let env = TestEnv::new();
    let walker = format!("#!/bin/bash\n{WALKER}");
    env.write_file("class/al/bot.sh", &walker)
        .write_file("class/bo/mine.sh", &walker)
        .write_file("class/bo/report.pdf", "by Bo")
        .write_file("class/cy/bot.sh", walker + "# Cy\n")
        .write_file("class/x1/bot.sh", "while read -r _; do :; done; echo NO")
        .write_file("class/x2/essay.pdf", "")
        .write_file(
            "class.toml",
            format!("game = 'maze'\ncount = 1\nbots = [{bots}]\n[maze]\nsize = [7, 7]"),
        );
    env
}

#[test]
fn batch_check_lists_each_bot_with_same_problem_as_single_check() {
    let env = create_class_env("'class/*', 'house:explorer'");
    let output = env.run_arena("check class.toml").assert_status(1);
    let line = output.stdout.lines().find(|line| line.starts_with("bo "));
    let columns: Vec<_> = line.unwrap().split_whitespace().collect();
    assert_eq!(columns[..2], ["bo", "mine.sh"]);
    assert!(columns.ends_with(&["persistent", "-"]), "{}", output.stdout);
    for name in ["x1", "x2"] {
        let single_check_stdout = env
            .run_arena(&format!("check class/{name}"))
            .assert_status(1)
            .stdout;
        let problem = single_check_stdout
            .lines()
            .find_map(|line| line.strip_prefix("✗ "));
        assert!(
            output
                .stdout
                .contains(&format!("{name}: {}", problem.unwrap()))
        );
        let cause = single_check_stdout
            .lines()
            .find(|line| line.starts_with("Likely cause"));
        assert!(output.stdout.contains(cause.unwrap_or_default()));
    }
    output
        .assert_stdout_contains("Identical: al, bo\n")
        .assert_stdout_contains("6 bots, 2 with a problem.");
    assert!(!env.get_path("results").exists());
}

#[test]
fn bots_are_prepared_once_and_listed_in_config_order() {
    let env = create_class_env("'class/*', '!class/x2'");
    env.write_file("class/al/bot.sh", format!("sleep 0.2\n{WALKER}"));
    let mut command = env.build_arena_command("check class.toml");
    let output = CommandOutput::from_command(command.env("ARENA_LOG", "debug")).assert_status(1);
    assert_eq!(
        output.stderr.matches(" ready bot=").count(),
        4,
        "{}",
        output.stderr
    );
    let rows = output.stdout.lines().filter(|line| line.contains(".sh "));
    let names: Vec<_> = rows.filter_map(|row| row.split(' ').next()).collect();
    assert_eq!(names, ["al", "bo", "cy", "x1"], "{}", output.stdout);
}

#[test]
fn batch_check_passes_if_all_bots_are_valid() {
    let env = create_class_env("'!class/x*', 'class/*', '!./class/bo/'");
    env.run_arena("check class.toml")
        .assert_status(0)
        .assert_stdout_contains("2 bots, 0 with a problem.");
}

#[test]
fn bot_table_overrides_glob_match_in_either_order() {
    let tables =
        "{ path = './class/al/', name = 'Alan' }, { path = 'class/b*', mode = 'per-move' }";
    let pattern = "'class/*', '!class/x?', '!class/cy'";
    for bots in [[tables, pattern], [pattern, tables]] {
        let summary = create_class_env(&bots.join(", ")).run_json("ladder class.toml");
        assert_eq!(
            select_columns(&summary, &["name", "mode"]),
            json!([["Alan", "persistent"], ["bo", "per-move"]])
        );
    }
}

#[test]
fn exclusion_that_matches_no_bot_is_rejected() {
    for path in ["class/nobody", "class/z*", "class/al/bot.sh"] {
        create_class_env(&format!("'class/*', '!{path}'"))
            .run_arena("ladder class.toml")
            .assert_error_contains(&["class.toml:3:20", path, "leaves nothing out"]);
    }
}

#[test]
fn batch_check_supports_json_output() {
    let env = create_class_env("'class/al', 'class/bo', 'class/x2'");
    let output = env.run_arena("check class.toml --json").assert_status(1);
    let batch_result: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(
        select_columns(&batch_result, &["name", "entry", "mode"]),
        json!([
            ["al", "bot.sh", "persistent"],
            ["bo", "mine.sh", "persistent"],
            ["x2", null, null]
        ])
    );
    assert!(batch_result["bots"][0]["problem"].is_null());
    let problem = batch_result["bots"][2]["problem"]["what"].to_string();
    assert!(problem.contains("no program"), "{problem}");
    assert_eq!(batch_result["identical"], json!([["al", "bo"]]));
    env.run_arena("check class/al --json")
        .assert_error_contains(&["config"]);
}
