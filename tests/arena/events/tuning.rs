//! Tests `arena tune`: the search for a bot's best parameter values, and the validation test that
//! follows the search.

use std::collections::HashSet;
use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::env::{TestEnv, as_text, get_project_path, has_tool, wait_until};

/// A referee in which each seat replies with a number. The score is 200 minus the distance from 70,
/// plus pseudorandom noise from 0 to 19.
const REFEREE: &str = r#"#!/bin/bash
echo "{\"players\": $1, \"mode\": \"persistent\"}"
read -r line; seed=${line//[^0-9]/}; RANDOM=$((seed % 30011 * 7919))
for ((seat = 1; seat <= $1; seat++)); do
    echo "{\"ask\": $seat, \"input\": \"$seed\\n\"}"
    read -r line; guess=${line//[^0-9]/}; miss=$((${guess:-0} - 70))
    for ((draw = 0; draw < ${guess:-0} % 7; draw++)); do : $RANDOM; done
    scores+=${scores:+,}$((200 - ${miss#-} + RANDOM % 20))
done
echo "{\"scores\": [$scores]}"
"#;

fn create_tuning_env() -> TestEnv {
    let env = TestEnv::new();
    env.write_file("near.sh", REFEREE)
        .write_file("bot.sh", "read -r _; echo $GUESS")
        .write_file("deaf.sh", "read -r _; echo 50");
    env
}

fn format_tune_command(player_count: u8, args: &str) -> String {
    format!("tune {args} --referee 'bash near.sh {player_count}' --seed 1")
}

#[track_caller]
fn assert_optimum_found(summary: &Value) {
    let tuning = &summary["tune"];
    let best_value = tuning["best"]["GUESS"].as_i64().unwrap();
    assert!((45..=95).contains(&best_value), "{summary}");
    assert_eq!(tuning["gain_claimed"], true, "{summary}");
    assert!(tuning["test"]["gain_low"].as_f64().unwrap() > 0.0);
}

#[test]
fn finds_optimum_in_single_player_self_play_and_against_opponents() {
    let env = create_tuning_env();
    for (player_count, extra_flags, expected_unit) in [
        (1, "--ranking total", "score"),
        (1, "--ranking relative --vs deaf.sh", "relative_score"),
        (2, "", "elo"),
        (3, "--vs deaf.sh", "percent_of_points"),
    ] {
        let args = format!("bot.sh --param GUESS=0:100:20 -n 72 {extra_flags}");
        let summary = env.run_json(&format_tune_command(player_count, &args));
        assert_optimum_found(&summary);
        assert_eq!(summary["tune"]["start"], json!({"GUESS": 20}));
        assert_eq!(summary["tune"]["test"]["unit"], expected_unit);
    }
}

#[test]
fn tuned_values_are_substituted_in_arguments_and_appear_in_all_outputs() {
    let env = create_tuning_env();
    env.write_file(
        "args.sh",
        r#"read -r _; echo "$1 ${2#--rate=} $RATE" >&2; [ "$2" = "--rate=$RATE" ] && echo $1"#,
    );
    let args = "'bash args.sh {GUESS} --rate={RATE}' --param GUESS=0:100:20 --param RATE=0:0.000001 -n 100 --out t.db";
    let summary = env.run_json(&format_tune_command(1, args));
    assert_optimum_found(&summary);
    assert_eq!(env.run_json("standings t.db")["tune"], summary["tune"]);

    let runs = env.export_runs("t.db");
    assert_eq!(runs.len(), 400);
    let collect_seeds = |bots: [&str; 2]| -> HashSet<_> {
        let bot_runs = runs
            .iter()
            .filter(|run| bots.contains(&as_text(&run["bot"])));
        bot_runs.map(|run| run["seed"].as_u64()).collect()
    };
    assert!(collect_seeds(["tried", "rival"]).is_disjoint(&collect_seeds(["found", "start"])));
    for run in &runs {
        let expected_prefix = format!("GUESS={} RATE=0", as_text(&run["replies"][0]));
        let values = as_text(&run["values"]);
        assert!(
            values.starts_with(&expected_prefix) && !values.contains('e'),
            "{run}"
        );
    }
    env.run_arena("export t.db --standings --format csv")
        .assert_status(0)
        .assert_stdout_contains("\"GUESS\",0,100,20,");
    env.run_arena("replay t.db --bot found").assert_status(0);
    env.run_arena("report t.db").assert_status(0);
    let page = fs::read_to_string(env.get_path("report.html")).unwrap();
    assert_eq!(page.matches("<svg").count(), 4);
    assert!(!page.contains("NaN"));

    let stdout = env.run_arena("standings t.db").assert_status(0).stdout;
    let duel_command = stdout.lines().find(|line| line.contains("arena duel"));
    let duel_output = env.run_shell(&format!("{} --seed 5000 --json", duel_command.unwrap()));
    assert_eq!(duel_output.parse_json()["duel"]["decision"], "stronger");
}

#[test]
fn warns_about_unused_parameter_optimum_at_bound_and_faults() {
    let env = create_tuning_env();
    let unused_parameter_output =
        env.run_arena(&format_tune_command(1, "deaf.sh --param GUESS=0:100 -n 48"));
    unused_parameter_output
        .assert_status(0)
        .assert_stdout_contains("No gain is shown")
        .assert_stdout_contains("GUESS showed no effect");
    env.write_file("frail.sh", "read -r _; [ $GUESS -gt 15 ] && echo $GUESS");
    let args = "frail.sh --param GUESS=0:40:10 --ranking relative -n 48";
    let faulting_output = env
        .run_arena(&format_tune_command(1, args))
        .assert_status(0);
    faulting_output.assert_stdout_contains("runs in the search ended in a fault");
    let args = "bot.sh --param GUESS=0:10:0 --param DEAD=0:9 --ranking relative -n 300";
    env.write_file("bot.sh", "read -r _; echo $((GUESS * 7))");
    let at_bound_output = env
        .run_arena(&format_tune_command(1, args))
        .assert_status(0);
    at_bound_output
        .assert_stdout_contains("GUESS is best at or near a bound")
        .assert_stdout_contains("\nDEAD showed no effect");
}

#[test]
fn result_is_independent_of_kills_and_worker_count_and_higher_budget_revalidates() {
    let env = create_tuning_env();
    let command = format_tune_command(2, "bot.sh --param GUESS=0:100:20 --param DEAD=0.0:1.0");
    let uninterrupted = env.run_json(&format!("{command} -n 100 -j 1 --out whole.db"));

    let process = env.spawn_arena(&format!("{command} -n 100 -j 2 --out cut.db"));
    wait_until("some runs are stored", || {
        !env.run_arena("export cut.db").stdout.is_empty()
    });
    process.send_signal(Signal::KILL);
    env.wait_for_output(process);
    let resume_command = format!("{command} --out cut.db --resume");
    let resumed = env.run_json(&resume_command);
    assert!(resumed["runs_played"].as_u64() < uninterrupted["runs_played"].as_u64());
    assert_eq!(resumed["tune"], uninterrupted["tune"]);
    assert_eq!(
        env.export_runs_without_usage("cut.db"),
        env.export_runs_without_usage("whole.db")
    );
    assert_eq!(env.run_json(&resume_command)["runs_played"], 0);

    let extended_summary = env.run_json(&format!("{resume_command} -n 120"));
    assert_optimum_found(&extended_summary);
    assert_eq!(extended_summary["runs_played"], 4 * (20 + 100));
    assert_eq!(extended_summary["tune"]["test"]["first_seed"], 201);
    assert_eq!(env.export_runs("cut.db").len(), 4 * (120 + 100));
    env.run_arena(&format!("{resume_command} -n 50"))
        .assert_error_contains(&["a budget of 120"]);
    env.run_arena(&format!("{resume_command} --param MORE=1:2"))
        .assert_error_contains(&["GUESS=0:100:20 DEAD=0.0:1:0.5"]);
    env.write_file("bot.sh", "read -r _; echo 1");
    env.run_arena(&resume_command)
        .assert_error_contains(&["has changed"]);
}

#[test]
fn large_case_set_is_split_for_validation_and_each_case_counts_once() {
    let env = create_tuning_env();
    let tester_config =
        "cases = 'in'\ncheck = 'sh score.sh'\nresult = 'score-line'\nobjective = 'max'";
    env.write_file("tools/referee.toml", tester_config)
        .write_file("tools/score.sh", "read -r guess; echo Score = $guess");
    for (file_count, expected_distinct_count, is_held_out) in [(3, 3, false), (40, 10, true)] {
        for file_index in 0..file_count {
            env.write_file(
                &format!("tools/in/{file_index:02}.txt"),
                format!("{file_index}\n"),
            );
        }
        let args = "bot.sh --param GUESS=1:100:1 --referee tools -n 48 --seed 1";
        let summary = env.run_json(&format!("tune {args} --out {file_count}.db"));
        let validation = &summary["tune"]["test"];
        assert_eq!(
            validation["distinct_courses"], expected_distinct_count,
            "{summary}"
        );
        assert_eq!(validation["fresh"], is_held_out);
        assert_eq!(summary["tune"]["gain_claimed"], is_held_out);
        let runs = env.export_runs(&format!("{file_count}.db"));
        let [search_files, validation_files] = ["tried", "found"].map(|bot| {
            let bot_runs = runs.iter().filter(|run| run["bot"] == bot);
            bot_runs
                .map(|run| as_text(&run["file"]))
                .collect::<HashSet<_>>()
        });
        assert_eq!(search_files.is_disjoint(&validation_files), is_held_out);
    }
}

#[test]
fn tuning_improves_example_maze_bot() {
    if has_tool("c++") {
        let ranges = "--param STEP=0.0:1.0:0.02 --param UNSEEN=0.0:1.0:0.9";
        let bot = get_project_path("bots/tuning/mapper.cpp");
        let line = format!("tune '{bot}' {ranges} -n 48 --size 10 --seed 1");
        assert_eq!(TestEnv::new().run_json(&line)["tune"]["gain_claimed"], true);
    }
}

#[test]
fn invalid_tune_arguments_are_reported() {
    let env = create_tuning_env();
    let excess_parameters: Vec<_> = (0..33)
        .map(|index| format!("--param P{index}=0:1"))
        .collect();
    for (args, expected_message) in [
        ("bot.sh", "--param"),
        ("bot.sh --param A", "NAME=LOW:HIGH"),
        ("bot.sh --param A=1", "NAME=LOW:HIGH"),
        ("bot.sh --param 2A=0:1", "no digit first"),
        ("bot.sh --param HOME=0:1", "the arena sets HOME"),
        ("bot.sh --param A=0:inf", "not a plain number"),
        ("bot.sh --param A=0:1e3", "not a plain number"),
        ("bot.sh --param A=5:5", "not below HIGH"),
        ("bot.sh --param A=0:5:6", "outside the range"),
        ("bot.sh --param A=0:1:0.5", "0.0:1.0"),
        ("bot.sh --param A=0:1 --param A=0:2", "given twice"),
        ("bot.sh --param A=0:1 B=0:1", "--param before each"),
        ("'A=1 bash bot.sh' --param A=0:1", "both set"),
        ("'bash bot.sh {DEPHT}' --param DEPTH=0:9", "mean {DEPTH}"),
        ("house:explorer --param A=0:1", "has no parameters"),
        (
            &format!("bot.sh {}", excess_parameters.join(" ")),
            "limit of 32",
        ),
    ] {
        env.run_arena(&format!("tune {args}"))
            .assert_error_contains(&[expected_message]);
    }
    env.write_file("broken.c", "int main( {");
    let output = env
        .run_arena("tune broken.c --param A=0:1 --out t.db")
        .assert_status(1);
    assert!(output.stderr.contains("broken cannot be played") && !env.get_path("t.db").exists());
}

#[test]
fn resumed_tuning_restores_stored_parameters() {
    let env = create_tuning_env();
    env.run_arena("tune bot.sh")
        .assert_error_contains(&["--param"]);
    env.run_arena("tune bot.sh --resume")
        .assert_error_contains(&["no tuning of bot"]);
    let command = format_tune_command(1, "bot.sh --param GUESS=0:100:20 --param DEAD=0.0:1.0");
    let first_summary = env.run_json(&format!("{command} -n 8"));
    let resumed_summary = env.run_json("tune bot.sh --resume");
    assert_eq!(resumed_summary["runs_played"], 0);
    assert_eq!(resumed_summary["tune"], first_summary["tune"]);
    env.write_file("other.sh", "echo 1")
        .run_arena("tune other.sh --resume")
        .assert_error_contains(&["no tuning of other"]);
}

#[test]
fn fractional_start_with_integer_bounds_is_rejected_with_suggestion() {
    TestEnv::new()
        .run_arena("tune bot.sh --param TURN=0:2:0.5")
        .assert_error_contains(&["START, 0.5, is not a whole number", "TURN=0.0:2.0:0.5"]);
}

#[test]
fn higher_budget_preserves_earlier_validation_as_separate_event() {
    for (player_count, opponent) in [(1, ""), (2, "--vs deaf.sh")] {
        let env = create_tuning_env();
        let command = format_tune_command(
            player_count,
            &format!("bot.sh --param GUESS=0:100:20 {opponent} --out t.db"),
        );
        let first_summary = env.run_json(&format!("{command} -n 8"));
        let first_runs = env.export_runs("t.db");
        // The resumed search plays some of the courses of the first validation test.
        let second_summary = env.run_json(&format!("{command} -n 30 --resume"));
        env.run_arena(&format!("{command} --resume"))
            .assert_status(0);

        let events = env.run_json("standings t.db --list")["events"].clone();
        let states = events
            .as_array()
            .unwrap()
            .iter()
            .map(|event| &event["finished"]);
        assert_eq!(states.collect::<Vec<_>>(), [true, true]);
        assert_eq!(env.export_runs("t.db --event 1"), first_runs);
        assert_eq!(
            env.run_json("standings t.db --event 1")["tune"],
            first_summary["tune"]
        );
        assert_eq!(
            env.run_json("standings t.db")["tune"],
            second_summary["tune"]
        );
        let seed = &first_summary["tune"]["test"]["first_seed"];
        env.run_arena(&format!("replay t.db --event 1 --bot found --seed {seed}"))
            .assert_status(0);
        env.run_arena("report t.db --event 1").assert_status(0);
    }
}
