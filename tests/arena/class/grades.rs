//! Tests grading: the CSV export, `--against`, and selection of a bot by a substring of its name.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::support::env::{TestEnv, WALL_FOLLOWER, as_text, find_bot, select_columns};

/// A referee that sends the seed to each seat and reads one number. The highest number wins.
const HIGHEST_NUMBER_REFEREE: &str = r#"echo '{"players": SEATS, "mode": "per-move"}'; read -r seed; scores=
for ((seat = 1; seat <= SEATS; seat++)); do
  echo "{\"ask\": $seat, \"input\": \"${seed//[^0-9]/}\\n\"}"; read -r answer
  scores+=,$((10#0${answer//[^0-9]/}))
done
echo "{\"scores\": [${scores#,}]}""#;

fn create_refereed_env(seat_count: u8, settings: &str) -> TestEnv {
    let env = TestEnv::new();
    let config =
        format!("referee = 'judge.sh'\nseed = 0\ncount = 4\nbots = ['subs/*']\n{settings}");
    env.write_file(
        "judge.sh",
        HIGHEST_NUMBER_REFEREE.replace("SEATS", &seat_count.to_string()),
    )
    .write_file("l.toml", config)
    .write_file("subs/ann.sh", "read -r s; echo $((s + 1))")
    .write_file("subs/base.sh", "echo 2")
    .write_file("subs/cy.sh", "echo 1");
    env
}

fn export_csv(env: &TestEnv, flags: &str) -> Vec<HashMap<String, String>> {
    let stdout = env
        .run_arena(&format!("export --format csv {flags}"))
        .assert_status(0)
        .stdout;
    let mut reader = csv::Reader::from_reader(stdout.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

fn get_grade(env: &TestEnv, name: &str, baseline: &str) -> [String; 3] {
    let rows = export_csv(env, &format!("--standings --against {baseline}"));
    let row = rows.iter().find(|row| row["name"] == name).unwrap();
    ["against", "against_low", "against_high"].map(|key| row[key].clone())
}

#[test]
fn maze_grade_is_independent_of_other_participants() {
    let env = TestEnv::new();
    let config =
        "game = 'maze'\nseed = 1\ncount = 6\nmaze.size = 7\nbots = ['subs/*', 'house:explorer']";
    env.write_file("l.toml", config)
        .write_file("subs/ann/main.sh", WALL_FOLLOWER);
    env.run_arena("ladder l.toml")
        .assert_status(0)
        .assert_stdout_contains("main.sh")
        .assert_stdout_contains("score on");
    let before = get_grade(&env, "ann", "house:explorer");
    let summary = env.run_json("standings");
    assert_eq!(before[0], find_bot(&summary, "ann")["score"].to_string());
    assert_eq!(find_bot(&summary, "ann")["entry"], "main.sh");
    assert!(before[1] < before[0] && before[0] < before[2], "{before:?}");

    env.write_file("subs/a-crash.sh", "exit 1")
        .write_file("subs/broken.c", "int main(");
    env.run_arena("ladder l.toml").assert_status(0);
    assert_eq!(get_grade(&env, "ann", "EXPL"), before);
    assert_eq!(get_grade(&env, "broken", "explorer"), ["", "", ""]);
    let rows = export_csv(&env, "--standings");
    assert_eq!(rows[3]["source"], "subs/broken.c");
    assert!(rows[3]["problem"].contains("does not build"));
    env.run_arena("export --standings --against house:wall-follower")
        .assert_error_contains(&["Add \"house:wall-follower\" to `bots`"]);
    env.run_arena("standings --against broken")
        .assert_error_contains(&["has no runs"]);
}

#[test]
fn refereed_grade_is_independent_of_other_participants() {
    let env = create_refereed_env(2, "");
    env.run_arena("ladder l.toml").assert_status(0);
    let before = get_grade(&env, "ann", "base");
    assert_eq!(before[0], "0.625");
    assert_eq!(get_grade(&env, "cy", "base")[0], "0.0");
    env.write_file("subs/a.sh", "exit 1");
    std::fs::remove_file(env.get_path("subs/cy.sh")).unwrap();
    env.run_arena("ladder l.toml").assert_status(0);
    assert_eq!(get_grade(&env, "ann", "base"), before);
    env.run_arena("standings --against base")
        .assert_stdout_contains("62.5%")
        .assert_stdout_contains("+25.0%");
}

#[test]
fn grade_that_depends_on_other_participants_is_rejected() {
    for (seat_count, settings, suggestion) in [
        (2, "lineups = 'sample'", "lineups = \"all\""),
        (2, "gauntlet = ['cy']", "gauntlet = [\"base\"]"),
        (3, "", "arena duel ENTRY subs/base.sh"),
    ] {
        let env = create_refereed_env(seat_count, settings);
        env.run_arena("ladder l.toml -n 1").assert_status(0);
        env.run_arena("export --standings --against base")
            .assert_error_contains(&[suggestion]);
        env.run_arena("standings --against base")
            .assert_status(0)
            .assert_stdout_contains("This is no grade");
    }
}

#[test]
fn baseline_difference_uses_the_event_ranking() {
    let env = create_refereed_env(1, "ranking = 'total'");
    env.run_arena("ladder l.toml").assert_status(0);
    let summary = env.run_json("standings --against base");
    assert_eq!(summary["baseline"], "base");
    assert_eq!(
        select_columns(&summary, &["name", "against", "difference"]),
        json!([["ann", 0.625, 2.0], ["base", 0.5, null], ["cy", 0.0, -4.0]])
    );
    let ann = find_bot(&summary, "ann");
    assert!(
        ann["difference_low"].as_f64() < Some(2.0) && ann["difference_high"].as_f64() > Some(2.0)
    );
    let relative = env.run_json("standings --against base --ranking relative");
    assert_eq!(
        find_bot(&relative, "ann")["difference"]
            .as_f64()
            .unwrap()
            .round(),
        8.0
    );
}

fn run_ladder_with_names(names: &[&str], script: &str) -> TestEnv {
    let bots: Vec<_> = (names.iter())
        .map(|&name| format!("{{ name = {}, path = 'a.sh' }}", Value::from(name)))
        .collect();
    let env = TestEnv::new();
    let config = format!("game = 'racetrack'\ncount = 1\nbots = [{}]", bots.join(","));
    env.write_file("l.toml", config).write_file("a.sh", script);
    env.run_arena("ladder l.toml").assert_status(0);
    env
}

#[test]
fn bot_is_selected_by_any_unique_substring() {
    let env = run_ladder_with_names(&["Ann", "Anna Émond_17", "Joanna"], "echo A");
    for (query, expected_name) in [("Ann", "Ann"), ("ANN", "Ann"), ("émo", "Anna Émond_17")] {
        let summary = env.run_json(&format!("standings --against {query}"));
        assert_eq!(as_text(&summary["baseline"]), expected_name);
    }
    env.run_arena("replay --bot JO --vs 17")
        .assert_status(0)
        .assert_stdout_contains("Joanna");
    env.run_arena("replay --bot anna").assert_error_contains(&[
        "fits 2 bots",
        "Anna Émond_17",
        "Joanna",
    ]);
}

#[test]
fn csv_escapes_text_that_spreadsheets_would_convert() {
    let auto_converted_names = [
        "007",
        "1e5",
        "3-4",
        "Mar 1",
        "TRUE",
        "1234567890123456",
        "12:30",
        "#REF!",
    ];
    let plain_names = ["20231234", "May", "team 7", "b2"];
    let env = run_ladder_with_names(
        &[&auto_converted_names[..], &plain_names, &["a;=1"]].concat(),
        "echo Zoë >&2; exit 1",
    );
    let names: Vec<_> = export_csv(&env, "--standings")
        .iter()
        .map(|row| row["name"].clone())
        .collect();
    let escaped_names = auto_converted_names.map(|name| format!("'{name}"));
    for name in escaped_names
        .iter()
        .map(String::as_str)
        .chain(plain_names)
        .chain(["a;'=1"])
    {
        assert!(
            names.iter().any(|actual| actual == name),
            "{name} in {names:?}"
        );
    }
    assert!(
        env.run_arena("export --format csv")
            .stdout
            .starts_with("\u{feff}bot,")
    );
    assert!(
        env.run_arena("export --standings --format csv")
            .stdout
            .starts_with("rank,")
    );
}

#[test]
fn timing_csv_includes_wall_times() {
    let env = TestEnv::new();
    env.write_file("a.sh", "echo A").run_arena("time a.sh -n 1");
    let rows = export_csv(&env, "--standings");
    assert!(rows[0]["wall_ms_worst"].parse::<f64>().unwrap() > 0.0);
}

#[test]
fn large_ladder_reports_the_weakest_course_group_of_each_bot() {
    let env = TestEnv::new();
    let bots = (0..10)
        .map(|bot_index| format!("{{ name = 'w{bot_index}', path = 'house:wall-follower' }},"));
    let bots: String = bots.collect();
    env.write_file(
        "l.toml",
        format!("game = 'maze'\nseed = 1\ncount = 12\nbots = [{bots} 'house:explorer']"),
    );
    let stdout = env
        .run_arena("ladder l.toml")
        .assert_status(0)
        .assert_stdout_contains("weakest on")
        .stdout;
    assert!(!stdout.contains("score on"));
    let by_style = env.run_json("standings --by style");
    let groups = by_style["by"]["groups"].as_array().unwrap().iter();
    let get_score = |group: &Value| find_bot(group, "explorer")["score"].as_f64().unwrap();
    let weakest_group = groups
        .min_by(|a, b| get_score(a).total_cmp(&get_score(b)))
        .unwrap();
    let row = stdout
        .lines()
        .find(|line| line.contains("explorer"))
        .unwrap();
    assert!(row.contains(as_text(&weakest_group["label"])), "{stdout}");
}

#[test]
fn grade_export_fails_if_a_previously_used_tool_is_missing() {
    let env = TestEnv::new();
    let language_config = "[languages.rare]\nextensions = ['rare']\ntools = ['rare-lang']\nrun = ['bash', '{source}']";
    env.write_file(".config/bot-arena/languages.toml", language_config)
        .write_file("bin/rare-lang", "#!/bin/sh")
        .write_file("ada.rare", WALL_FOLLOWER)
        .write_file(
            "l.toml",
            "game = 'maze'\ncount = 1\nbots = ['ada.rare', 'house:random']",
        );
    let script_with_tool = "chmod +x bin/*; PATH=$PATH:$PWD/bin arena ladder l.toml";

    // A bot whose tool was never installed has a row that states the reason.
    env.run_arena("ladder l.toml").assert_status(0);
    env.run_arena("export --standings")
        .assert_status(0)
        .assert_stdout_contains("rare-lang is not");

    env.run_shell(script_with_tool).assert_status(0);
    env.run_arena("ladder l.toml").assert_status(0);
    for command_line in ["export --standings", "report --per-bot pages"] {
        env.run_arena(command_line).assert_error_contains(&[
            "\"ada\" has played before",
            "rare-lang is not installed",
            "--partial",
        ]);
        env.run_arena(&format!("{command_line} --partial"))
            .assert_status(0);
    }

    env.run_shell(script_with_tool)
        .assert_status(0)
        .assert_stdout_contains("0 runs played");
    env.run_arena("export --standings").assert_status(0);
}
