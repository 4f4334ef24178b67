//! Tests the command-line arguments and environment variables that a user passes to a bot.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::env::{SMALLEST_MAZE, TestEnv, WALL_FOLLOWER, as_text, select_columns};

/// A C bot that escapes only if its first argument equals the comma-separated list of `$K`, `$L`
/// and its remaining arguments.
const PARAMETER_CHECKING_BOT: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int count, char **words) {
    char got[999], a[9], b[9], c[9];
    sprintf(got, "%s,%s", getenv("K") ?: "", getenv("L") ?: "");
    for (int i = 2; i < count; i++) strcat(strcat(got, ","), words[i]);
    if (count < 2 || strcmp(got, words[1])) return 1;
    if (strstr(got, ".txt") && !fopen(words[count - 1], "r")) return 1;
    while (scanf("%*s %s %s %s", a, b, c) == 3) {
        puts(b[2] != '#' ? "RIGHT" : a[1] != '#' ? "UP" : b[0] != '#' ? "LEFT" : "DOWN");
        fflush(stdout);
    }
}
"#;

fn create_env() -> TestEnv {
    let env = TestEnv::new();
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("maze/v3.c", PARAMETER_CHECKING_BOT)
        .write_file("my bots/main.c", PARAMETER_CHECKING_BOT)
        .write_file("net.txt", "")
        .write_file(
            "k.sh",
            format!("[ \"$K\" = \"$1\" ] || exit 1\n{WALL_FOLLOWER}"),
        );
    env
}

fn write_config(env: &TestEnv, bots: &[String]) {
    let bots = bots.join(",\n");
    let config_text = format!("game = 'maze'\ncourses = ['cell.txt']\nbots = [\n{bots}]");
    env.write_file("l.toml", config_text);
}

fn get_sorted_column(summary: &Value, key: &str) -> Vec<String> {
    let bots = summary["bots"].as_array().unwrap().iter();
    bots.map(|bot| as_text(&bot[key]).to_owned())
        .sorted()
        .collect()
}

#[test]
fn parameters_reach_bot_and_round_trip_through_printed_source() {
    let env = create_env();
    let bots = [
        r#""maze/v3.c ,,3,0.05 3 0.05""#,
        r#""K=3 L=0.5 maze/v3.c 3,0.5""#,
        r#""new=K=sort maze/v3.c sort,""#,
        r#""K=true 'my bots' true,,a=* a=*""#,
        r#""maze/v3.c ,,net.txt net.txt""#,
        r#""K=3 bash k.sh 3""#,
        r#"{ path = "maze/v3.c", args = ["it's,1.0,2,a b", 2, "a b"], env = { K = "it's", L = 1.0 } }"#,
        r#"{ run = "bash k.sh", args = [false], env = { K = false } }"#,
    ];
    write_config(&env, &bots.map(String::from));
    let summary = env.run_json("ladder l.toml");
    let expected_pass_counts = json!(vec![[2]; bots.len()]);
    assert_eq!(
        select_columns(&summary, &["passed"]),
        expected_pass_counts,
        "{summary}"
    );
    assert_eq!(
        get_sorted_column(&summary, "fingerprint")
            .iter()
            .unique()
            .count(),
        8
    );
    assert!(get_sorted_column(&summary, "name").contains(&"v3-K3-L0.5-30.5".into()));

    let sources = get_sorted_column(&summary, "source");
    write_config(
        &env,
        &sources
            .iter()
            .map(|source| json!(source).to_string())
            .collect_vec(),
    );
    assert_eq!(
        select_columns(&env.run_json("ladder l.toml"), &["passed"]),
        expected_pass_counts
    );
}

#[test]
fn parameter_variants_share_one_build() {
    let env = create_env();
    let script =
        "ARENA_LOG=debug arena duel 'maze/v3.c ,,1 1' 'K=2 maze/v3.c 2,' -j 2 -n 1 --size 9";
    let log = env.run_shell(script).assert_status(0).stderr;
    assert_eq!(log.matches(" building ").count(), 1, "{log}");
}

#[test]
fn name_prefix_is_not_parsed_as_environment_variable() {
    let env = create_env();
    env.run_shell("chmod +x k.sh").assert_status(0);
    let bots = [
        "'A=bash k.sh'",
        "'B=./k.sh \"\"'",
        "'C=my bots'",
        "'K=1 ./k.sh 1'",
    ];
    write_config(&env, &bots.map(String::from));
    let summary = env.run_json("ladder l.toml");
    assert_eq!(get_sorted_column(&summary, "name"), ["A", "B", "C", "k"]);
}

#[test]
fn invalid_parameters_are_rejected_with_config_location() {
    let env = create_env();
    for (bot, expected_message) in [
        (
            "{ path = 'k.sh', env = { HOME = 1 } }",
            "the arena sets HOME",
        ),
        (
            "{ path = 'k.sh', env = { 'a b' = 1 } }",
            "cannot name a variable",
        ),
        ("{ path = 'k.sh', args = [[1]] }", "write text, a number"),
        (
            "{ path = 'house:random', args = [1] }",
            "takes no arguments",
        ),
        ("'ARENA_SEED=1 k.sh'", "the arena sets ARENA_SEED"),
        ("'K=1 L=2'", "no file or directory"),
        ("'2K=1 k.sh'", "cannot name a variable"),
    ] {
        write_config(&env, &[bot.into()]);
        env.run_arena("ladder l.toml")
            .assert_error_contains(&["l.toml:4", expected_message]);
    }
}
