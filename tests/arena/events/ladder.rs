//! Tests `arena ladder` and `arena merge`: stored runs are reused, and only missing runs are
//! played.

use std::time::Duration;

use bot_arena::internals::StableRng;
use serde_json::{Value, json};

use crate::support::env::{
    SMALLEST_MAZE, TestEnv, WALL_FOLLOWER, find_bot, get_project_path, has_tool, select_columns,
    wait_until,
};

const HOUSE_LADDER_CONFIG: &str = "game = 'maze'\nseed = 11\ncount = 150\nbots = ['house:explorer', 'house:wall-follower', 'house:random']\n[maze]\nsize = [5, 16]";

fn select_standings(summary: &Value) -> Value {
    select_columns(
        summary,
        &[
            "name", "rank", "wins", "draws", "losses", "elo", "elo_low", "elo_high", "verdicts",
        ],
    )
}

fn count_played_and_reused_runs(env: &TestEnv, command_line: &str) -> [u64; 2] {
    let summary = env.run_json(command_line);
    ["runs_played", "runs_reused"].map(|key| summary[key].as_u64().unwrap())
}

#[test]
fn bundled_configs_rank_the_house_bots() {
    let env = TestEnv::new();
    let get_ranking = |name: &str| {
        select_columns(
            &env.run_json(&format!(
                "ladder '{}' --seed 1",
                get_project_path(&format!("configs/{name}.toml"))
            )),
            &["name"],
        )
    };
    let maze = get_ranking("maze");
    assert_eq!(json!([maze[0], maze[3]]), json!([["champion"], ["random"]]));
    assert_eq!(get_ranking("racetrack"), json!([["optimal"], ["cautious"]]));
}

#[test]
fn only_new_or_changed_runs_are_played() {
    let env = TestEnv::new();
    env.write_file(
        "l.toml",
        "game = 'maze'\ncount = 4\nbots = ['subs/*', 'house:explorer']\n[maze]\nsize = 7",
    )
    .write_file("subs/a.sh", WALL_FOLLOWER);
    let run_ladder =
        |flags: &str| count_played_and_reused_runs(&env, &format!("ladder l.toml {flags}"));
    assert_eq!(run_ladder(""), [16, 0]);
    assert_eq!(run_ladder(""), [0, 16]);
    assert_eq!(run_ladder("-n 6"), [8, 16]);
    env.write_file("subs/b/main.sh", WALL_FOLLOWER);
    assert_eq!(run_ladder(""), [8, 16]);
    env.write_file("subs/b/weights.txt", "new");
    assert_eq!(run_ladder(""), [8, 16]);
    assert_eq!(run_ladder("--redo a"), [8, 16]);
    std::fs::remove_file(env.get_path("subs/a.sh")).unwrap();
    assert_eq!((run_ladder(""), env.export_runs("").len()), ([0, 16], 20));
    env.write_file("subs/a.sh", WALL_FOLLOWER);
    assert_eq!(run_ladder(""), [0, 24]);
    for changed_flags in [
        "--time-limit 3s",
        "--memory-limit 300MiB",
        "--no-sandbox",
        "--size 8",
        "--starts far",
        "--course cell.txt",
    ] {
        env.write_file("cell.txt", SMALLEST_MAZE);
        assert_eq!(run_ladder(changed_flags), [24, 0], "{changed_flags}");
    }
    env.write_file("cell.txt", SMALLEST_MAZE.replace('>', "v"));
    assert_eq!(run_ladder("--course cell.txt"), [24, 0]);
}

#[test]
fn changed_toolchain_invalidates_stored_runs() {
    let env = TestEnv::new();
    env.write_file("l.toml", "game = 'maze'\ncount = 1\nbots = ['a.sh']")
        .write_file("a.sh", WALL_FOLLOWER);
    let run_with_bash_version = |version: u8| {
        env.write_file(
            "tools/bash",
            format!("#!/bin/sh\n# version {version}\nexec /bin/bash \"$@\""),
        );
        env.run_shell("chmod +x tools/bash; PATH=$PWD/tools:$PATH arena ladder l.toml --json")
            .parse_json()["runs_played"]
            .clone()
    };
    assert_eq!([1, 1, 2].map(run_with_bash_version), [2, 0, 2]);
}

#[test]
fn adding_a_41st_bot_plays_only_200_runs() {
    let env = TestEnv::new();
    let run_ladder = |bot_count: u32| {
        let bot_list: String = (0..bot_count)
            .map(|bot_index| format!("'b{bot_index}=house:random', "))
            .collect();
        count_played_and_reused_runs(
            env.write_file(
                "l.toml",
                format!("game = 'maze'\nbots = [{bot_list}]\n[maze]\nsize = 5"),
            ),
            "ladder l.toml",
        )
    };
    assert_eq!([run_ladder(40), run_ladder(41)], [[8000, 0], [200, 8000]]);
}

#[test]
fn editing_a_bot_during_a_ladder_does_not_mix_versions() {
    let env = TestEnv::new();
    let arena = env
        .write_file("l.toml", "game = 'racetrack'\ncount = 30\nbots = ['a.sh']")
        .write_file("a.sh", "sleep 0.05")
        .spawn_arena("ladder l.toml --json");
    wait_until("a run is stored", || {
        !env.run_arena("export").stdout.is_empty()
    });
    env.write_file("a.sh", "exit 1");
    assert_eq!(
        find_bot(&env.wait_for_output(arena).parse_json(), "a")["verdicts"],
        json!({"unfinished": 30})
    );
}

#[test]
fn ladder_continues_without_an_unplayable_bot() {
    let env = TestEnv::new();
    env.write_file(
        "l.toml",
        "game = 'maze'\ncount = 2\nbots = ['bad.sh', 'house:explorer', 'house:random']",
    )
    .write_file("bad.sh", "if then");
    let summary = env
        .run_arena("ladder l.toml --json")
        .assert_status(0)
        .parse_json();
    assert!(
        summary["bots"][2]["problem"].is_string()
            && summary["bots"][2]["elo"].is_null()
            && summary["bots"][0]["elo"].is_number()
    );
}

#[test]
fn ladder_killed_20_times_equals_an_uninterrupted_ladder() {
    let env = TestEnv::new();
    let uninterrupted = env
        .write_file("l.toml", HOUSE_LADDER_CONFIG)
        .run_json("ladder l.toml -n 600 --out alone.db");
    let mut rng = StableRng::new("kills", 1);
    for kill_index in 0..20 {
        let _arena = env.spawn_arena("ladder l.toml -n 600 -j 1 --out killed.db");
        std::thread::sleep(Duration::from_millis(rng.sample_index(if kill_index < 5 {
            40
        } else {
            700
        }) as u64));
    }
    assert_eq!(
        select_standings(&env.run_json("ladder l.toml -n 600 --out killed.db")),
        select_standings(&uninterrupted)
    );
    assert_eq!(
        env.export_runs_without_usage("killed.db"),
        env.export_runs_without_usage("alone.db")
    );
    assert!(!env.get_path("killed.db-journal").exists());
}

#[test]
fn three_merged_shards_equal_the_unsharded_ladder() {
    let env = TestEnv::new();
    let unsharded = env
        .write_file("l.toml", HOUSE_LADDER_CONFIG)
        .run_json("ladder l.toml --out whole.db");
    let shard_command = "arena ladder l.toml --shard {}/3 -j 1";
    let all_shards_command = if has_tool("parallel") {
        format!("parallel --will-cite {shard_command} ::: 1 2 3")
    } else {
        format!("seq 3 | xargs -I{{}} {shard_command}")
    };
    assert_eq!(
        env.run_shell(&format!("{all_shards_command} >/dev/null; ls results"))
            .assert_status(0)
            .stdout,
        "l-1-of-3.db\nl-2-of-3.db\nl-3-of-3.db\n"
    );
    assert!(
        env.run_arena("merge results/l-1-of-3.db --out all.db")
            .assert_status(0)
            .stderr
            .contains("Still missing: 600 runs")
    );
    for _ in 0..2 {
        assert_eq!(
            select_standings(
                &env.run_shell("arena merge results/*.db --out all.db --json")
                    .parse_json()
            ),
            select_standings(&unsharded)
        );
    }
    assert_eq!(
        env.export_runs_without_usage("all.db"),
        env.export_runs_without_usage("whole.db")
    );
    assert_eq!(
        count_played_and_reused_runs(&env, "ladder l.toml --out all.db"),
        [0, 900]
    );
}

#[test]
fn incompatible_shards_are_rejected() {
    let env = TestEnv::new();
    env.write_file("l.toml", HOUSE_LADDER_CONFIG)
        .run_arena("ladder l.toml -n 4 --shard 1/2 --out first.db")
        .assert_status(0);
    for (flags, expected_cause) in [
        ("--seed 12", "seeds"),
        ("--time-limit 1s", "limits"),
        ("--size 9", "courses"),
        ("--no-sandbox", "sandbox"),
    ] {
        env.run_arena(&format!(
            "ladder l.toml -n 4 --shard 2/2 --out {expected_cause}.db {flags}"
        ))
        .assert_status(0);
        env.run_arena(&format!("merge first.db {expected_cause}.db --out all.db"))
            .assert_error_contains(&["do not belong together", expected_cause]);
        assert!(!env.get_path("all.db").exists());
    }
    env.write_file("l.toml", HOUSE_LADDER_CONFIG.replace("seed = 11", ""))
        .run_arena("ladder l.toml --shard 1/2")
        .assert_error_contains(&["stated seed"]);
}

/// Plays shards 1/2 and 2/2 with `flags`, and returns the command line that merges them.
fn play_shards(env: &TestEnv, flags: &str) -> &'static str {
    for shard in ["1/2", "2/2"] {
        env.run_arena(&format!("ladder l.toml --shard {shard} {flags}"))
            .assert_status(0);
    }
    "merge results/l-1-of-2.db results/l-2-of-2.db --out all.db"
}

#[test]
fn rerun_shards_update_the_merged_file() {
    let env = TestEnv::new();
    let config = "game = 'maze'\nseed = 3\ncount = 4\nbots = ['class/*', 'house:random']\n[maze]\nsize = [5, 6]";
    env.write_file("l.toml", config)
        .write_file("class/al.sh", WALL_FOLLOWER)
        .write_file("class/bo.sh", "exit 1");
    let merge_command = play_shards(&env, "");
    env.run_arena(merge_command).assert_status(0);
    let first_runs = env.export_runs_without_usage("all.db");
    env.run_shell("cp -r results old").assert_status(0);

    env.write_file("class/bo.sh", WALL_FOLLOWER)
        .write_file("class/cy.sh", "exit 2");
    play_shards(&env, "-n 6 --redo al");
    env.run_arena("merge results/l-1-of-2.db --out all.db")
        .assert_error_contains(&["a new --out", "name them all"]);
    assert_eq!(env.export_runs_without_usage("all.db"), first_runs);
    let merge_output = env.run_arena(merge_command).assert_status(0);
    assert!(
        merge_output.stderr.contains("earlier runs stay stored"),
        "{}",
        merge_output.stderr
    );
    assert!(
        env.run_arena(merge_command)
            .assert_status(0)
            .stderr
            .contains("Added 0 runs")
    );
    env.run_json("ladder l.toml -n 6 --out whole.db");
    assert_eq!(
        env.export_runs_without_usage("all.db"),
        env.export_runs_without_usage("whole.db")
    );

    env.run_arena("merge old/l-1-of-2.db old/l-2-of-2.db --out all.db")
        .assert_error_contains(&["a new --out"]);
    env.write_file("class/bo.sh", "exit 1");
    std::fs::remove_file(env.get_path("class/cy.sh")).unwrap();
    assert_eq!(
        count_played_and_reused_runs(&env, "ladder l.toml --out all.db"),
        [0, 24]
    );
}

#[test]
fn merge_accepts_a_reverted_bot_and_rejects_stale_shards() {
    for has_new_files in [false, true] {
        let env = TestEnv::new();
        let config = "game = 'maze'\nseed = 3\ncount = 2\nbots = ['al.sh', 'house:random']\n[maze]\nsize = 5";
        env.write_file("l.toml", config);
        for (step, source) in ["exit 1", WALL_FOLLOWER, "exit 1", WALL_FOLLOWER]
            .into_iter()
            .enumerate()
        {
            env.write_file("al.sh", source);
            env.run_arena(play_shards(&env, "")).assert_status(0);
            env.run_arena(&format!("ladder l.toml --out whole{step}.db"))
                .assert_status(0);
            assert_eq!(
                env.export_runs_without_usage("all.db"),
                env.export_runs_without_usage(&format!("whole{step}.db"))
            );
            let archive_command = if has_new_files { "mv" } else { "cp -r" };
            env.run_shell(&format!("{archive_command} results step{step}"))
                .assert_status(0);
        }
        env.run_shell("arena merge step0/*.db --out all.db")
            .assert_error_contains(&["out of date", "a new --out"]);
        if !has_new_files {
            env.run_shell("arena merge step2/*.db --out all.db")
                .assert_error_contains(&["out of date", "a new --out"]);
        }
    }
}
