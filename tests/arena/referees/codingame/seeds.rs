//! Tests the game seed that the arena passes to a CodinGame referee.

use std::fs;

use serde_json::Value;

use super::{create_jar_env, write_bot};
use crate::support::env::{TestEnv, as_text, get_project_path};

const DUEL_COMMAND: &str = "duel one two --referee game.jar --league 1";
const CODINGAME_SEED: &str = "-8070450532247928831";

fn get_game_seeds(env: &TestEnv, file: &str) -> Vec<String> {
    let runs = env.export_runs(file);
    let mut seeds: Vec<_> = runs
        .iter()
        .map(|run| as_text(&run["game_seed"]).to_owned())
        .collect();
    seeds.dedup();
    seeds
}

/// Returns the arguments of the `arena duel` reproduction command in `summary`.
fn get_reproduction_arguments(summary: &str) -> &str {
    let line = summary
        .lines()
        .find_map(|line| line.trim().strip_prefix("arena duel "));
    line.expect(summary)
}

#[test]
fn referee_receives_a_stable_hash_of_the_seed() {
    let Some(env) = create_jar_env("") else {
        return;
    };
    env.run_arena(&format!("{DUEL_COMMAND} --seed 7 -n 2 --out out.db"))
        .assert_status(0);
    let expected = ["-5013827418618031531", "747566524146036335"];
    assert_eq!(get_game_seeds(&env, "out.db"), expected);
    env.run_arena("replay out.db --seed 8")
        .assert_stdout_contains(&format!("SEED {}", expected[1]));
    let csv = env
        .run_arena("export out.db --format csv")
        .assert_status(0)
        .stdout;
    let rows: Vec<_> = csv
        .lines()
        .map(|row| row.rsplit(',').next().unwrap())
        .collect();
    assert_eq!(rows[..2], ["game_seed", expected[0]]);
}

#[test]
fn game_seed_is_passed_unchanged_and_reproduced() {
    let Some(env) = create_jar_env("") else {
        return;
    };
    let summary = env
        .run_arena(&format!(
            "{DUEL_COMMAND} --game-seed {CODINGAME_SEED} --out out.db"
        ))
        .assert_status(0);
    let summary = summary
        .assert_stdout_contains(&format!(": game seed {CODINGAME_SEED}"))
        .stdout;
    assert_eq!(get_game_seeds(&env, "out.db"), [CODINGAME_SEED]);
    assert_eq!(
        env.run_json("standings out.db")["game_seed"],
        CODINGAME_SEED
    );
    env.run_arena("replay out.db")
        .assert_stdout_contains(&format!("SEED {CODINGAME_SEED}"));

    let arguments = get_reproduction_arguments(&summary);
    env.run_arena(&format!("duel {arguments} --out again.db"))
        .assert_status(0);
    assert_eq!(get_game_seeds(&env, "again.db"), [CODINGAME_SEED]);

    let resume_command = "duel one two --out out.db --resume";
    assert_eq!(env.run_json(resume_command)["runs_reused"], 4);
    env.run_arena(&format!("{resume_command} --game-seed 1"))
        .assert_error_contains(&["was begun with --game-seed", CODINGAME_SEED]);
    env.run_arena(&format!("{resume_command} -n 5"))
        .assert_error_contains(&["--game-seed plays one course"]);

    env.run_arena(&format!(
        "{DUEL_COMMAND} --game-seed seed={} --out max.db",
        i64::MAX
    ))
    .assert_status(0);
    assert_eq!(get_game_seeds(&env, "max.db"), [i64::MAX.to_string()]);
    env.run_arena("check one --referee game.jar --league 1 --game-seed -5")
        .assert_status(0)
        .assert_stdout_contains("game seed -5: scored 4 to 4");
}

#[test]
fn game_seed_is_preserved_by_merge_and_knockout() {
    let Some(env) = create_jar_env("") else {
        return;
    };
    let config = "referee = 'game.jar'\nleague = 1\nbots = ['one', 'two']\nseed = 7\ncount = 1";
    env.write_file("ladder.toml", config);
    env.run_arena("ladder ladder.toml --out hashed.db --shard 1/1")
        .assert_status(0);
    env.run_arena("ladder ladder.toml --out shard.db --shard 1/1 --game-seed 7")
        .assert_status(0);
    env.run_arena("merge hashed.db shard.db --out mixed.db")
        .assert_error_contains(&["do not belong together"]);
    env.run_arena("merge shard.db --out merged.db")
        .assert_status(0);
    assert_eq!(get_game_seeds(&env, "merged.db"), ["7"]);
    env.run_arena("knockout merged.db --out knockout.db")
        .assert_status(0);
    assert_eq!(get_game_seeds(&env, "knockout.db"), ["7"]);
    assert_eq!(
        env.run_json("ladder ladder.toml --out merged.db")["runs_reused"],
        0
    );
}

#[test]
fn game_seed_is_rejected_with_incompatible_options() {
    let Some(env) = create_jar_env("") else {
        return;
    };
    write_bot(&env, "referee", "true");
    for flags in ["--seed 1", "-n 2", "--sprt"] {
        let flag = flags.split(' ').next().unwrap();
        env.run_arena(&format!("{DUEL_COMMAND} --game-seed 7 {flags}"))
            .assert_error_contains(&["--game-seed plays one course", flag]);
    }
    for game in ["--game maze", "--referee referee"] {
        env.run_arena(&format!("duel one two {game} --game-seed 7"))
            .assert_error_contains(&["--game-seed", "CodinGame jar"]);
    }
    for seed in [CODINGAME_SEED, "8070450532247928831"] {
        env.run_arena(&format!("{DUEL_COMMAND} --seed {seed}"))
            .assert_error_contains(&["--game-seed"]);
    }
    env.run_arena(&format!("{DUEL_COMMAND} --game-seed 9223372036854775808"))
        .assert_error_contains(&["signed 64-bit"]);
}

/// The fixture holds the results of `duel one two --referee game.jar --seed 7 -n 1` with the mock
/// referee.
#[test]
fn event_from_release_0_2_0_retains_its_unhashed_seed() {
    let Some(env) = create_jar_env("") else {
        return;
    };
    fs::copy(
        get_project_path("tests/codingame/release-0.2.0.db"),
        env.get_path("old.db"),
    )
    .unwrap();
    assert_eq!(get_game_seeds(&env, "old.db"), ["7"]);
    env.run_arena("replay old.db --seed 7")
        .assert_status(0)
        .assert_stdout_contains("is sent: SEED 7\\n");
    let summary = env.run_arena("standings old.db").assert_status(0).stdout;
    let arguments = get_reproduction_arguments(&summary);
    env.run_arena(&format!("duel {arguments} --out again.db"))
        .assert_status(0);
    assert_eq!(get_game_seeds(&env, "again.db"), ["7"]);
    let get_limits =
        |file: &str| -> Value { env.run_json(&format!("standings {file}"))["limits"].take() };
    assert_eq!(
        get_limits("again.db")["startup_time_ms"].as_f64(),
        Some(3000.0)
    );
    env.run_arena("duel one two --out old.db --resume -n 2")
        .assert_error_contains(&["was begun with"]);
}
