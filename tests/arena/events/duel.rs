//! Tests `arena duel`: determinism, statistics, the sequential test and the summary.

use serde_json::json;

use crate::support::env::{
    SMALLEST_MAZE, TestEnv, WALL_FOLLOWER, as_text, find_bot, get_project_path, has_tool,
    select_columns,
};

#[test]
fn same_seed_produces_same_runs_for_any_worker_count() {
    let env = TestEnv::new();
    for worker_count in [1, 2] {
        env.run_arena(&format!(
            "duel house:explorer house:random --seed 5 -n 30 -j {worker_count} --out {worker_count}.db"
        ))
        .assert_status(0);
    }
    assert_eq!(env.export_runs_without_usage("1.db").len(), 120);
    assert_eq!(
        env.export_runs_without_usage("1.db"),
        env.export_runs_without_usage("2.db")
    );
}

#[test]
fn duel_and_ladder_produce_the_same_matches() {
    let env = TestEnv::new();
    // This bot forfeits in a round derived from `ARENA_SEED`, by crashing or by a move that may hit
    // a wall.
    let forfeiting_source = WALL_FOLLOWER.replace(
        "; do\n",
        "; do\n  ((++turn < ARENA_SEED % 20)) || { ((ARENA_SEED % 2)) && exit 1; echo UP; continue; }\n",
    );
    env.write_file("frail.sh", &forfeiting_source)
        .write_file("frailer.sh", forfeiting_source.replace("% 20", "% 13"));
    let pairs = [
        ["house:explorer", "house:random"],
        ["frail.sh", "house:wall-follower"],
        ["frail.sh", "frailer.sh"],
    ];
    for (seed, [first, second]) in (1000..).step_by(1000).zip(pairs) {
        env.write_file(
            "pair.toml",
            format!("game = 'maze'\nbots = ['{first}', '{second}']"),
        );
        let [duel, ladder] =
            [format!("duel {first} {second}"), "ladder pair.toml".into()].map(|command| {
                select_columns(
                    &env.run_json(&format!("{command} --seed {seed} -n 40 --size 5-12")),
                    &["name", "wins", "draws", "losses"],
                )
            });
        assert_eq!(duel, ladder);
    }
}

#[test]
fn summary_prints_conclusion_and_reproduction_commands() {
    let env = TestEnv::new();
    let stdout = env
        .run_arena(
            "duel house:random house:explorer --seed 1 -n 40 --size 9-15 --starts far --out all.db",
        )
        .assert_status(0)
        .assert_stdout_contains("explorer is stronger than random, by")
        .assert_stdout_contains("caves")
        .stdout;
    let reproduction_args = stdout
        .lines()
        .find_map(|line| line.trim().strip_prefix("arena duel"))
        .unwrap();
    env.run_arena(&format!("duel {reproduction_args} --out one.db"))
        .assert_status(0);
    let all_runs = env.export_runs_without_usage("all.db");
    assert!(
        env.export_runs_without_usage("one.db")
            .iter()
            .all(|run| all_runs.contains(run))
    );
    env.run_arena("duel house:explorer house:wall-follower --seed 1 -n 10")
        .assert_stdout_contains("Too close to call");
}

#[test]
fn elo_is_finite_when_one_bot_wins_every_match() {
    let summary = TestEnv::new().run_json("duel house:optimal house:cautious --seed 1 -n 20");
    assert_eq!(summary["duel"]["pairs"], json!([0, 0, 0, 0, 20]));
    let [low, elo, high] =
        ["elo_low", "elo", "elo_high"].map(|key| summary["duel"][key].as_f64().unwrap());
    assert!(0.0 < low && low < elo && elo < high);
}

#[test]
fn sprt_decision_is_independent_of_worker_count() {
    let env = TestEnv::new();
    let run_sprt = |args: &str| env.run_json(&format!("duel {args} --sprt --seed 1 --size 5-12"));
    let [one_worker, two_workers] = [1, 2]
        .map(|worker_count| run_sprt(&format!("house:explorer house:random -j {worker_count}")));
    assert_eq!(
        (
            &one_worker["duel"]["decision"],
            &one_worker["duel"],
            &one_worker["count"]
        ),
        (
            &json!("stronger"),
            &two_workers["duel"],
            &two_workers["count"]
        )
    );
    assert_eq!(
        run_sprt("house:random house:explorer")["duel"]["decision"],
        "not_stronger"
    );
    assert_eq!(
        run_sprt("house:explorer house:random -n 3")["duel"]["decision"],
        "undecided"
    );
    env.run_arena("duel house:explorer house:explorer -n 1")
        .assert_stdout_contains("are the very same program");
    let identical_bots = run_sprt("house:explorer house:explorer");
    assert_eq!(
        (
            &identical_bots["duel"]["decision"],
            &identical_bots["duel"]["pairs"]
        ),
        (&json!("undecided"), &json!([0, 0, 200, 0, 0]))
    );
}

#[test]
fn five_mazes_repeated_over_200_seeds_count_as_five() {
    let env = TestEnv::new();
    let mut flags = String::new();
    for seed in 1..=5 {
        env.write_file(
            &format!("{seed}.txt"),
            env.run_arena(&format!("gen maze --size 7 --seed {seed}"))
                .stdout,
        );
        flags += &format!(" --course {seed}.txt");
    }
    let [default_count, repeated] = ["", "-n 200"].map(|count_flag| {
        env.run_json(&format!(
            "duel house:explorer house:wall-follower {flags} {count_flag}"
        ))
    });
    assert_eq!(
        (
            &default_count["count"],
            &repeated["count"],
            &repeated["distinct_courses"]
        ),
        (&json!(5), &json!(200), &json!(5))
    );
    for key in ["pairs", "elo", "elo_low", "elo_high"] {
        assert_eq!(default_count["duel"][key], repeated["duel"][key]);
    }
}

#[test]
fn unplayable_bot_fails_the_duel_with_the_compiler_error() {
    let env = TestEnv::new();
    let summary = env
        .write_file("broken.c", "int main() { return missing; }")
        .run_arena("duel broken.c house:explorer --json")
        .assert_status(1)
        .parse_json();
    let broken = find_bot(&summary, "broken");
    assert!(
        as_text(&broken["problem"]).contains("missing")
            && broken["elo"].is_null()
            && broken["verdicts"] == json!({}),
        "{broken}"
    );
}

#[test]
fn results_are_never_overwritten() {
    let env = TestEnv::new();
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("precious.db", "mine");
    env.run_arena("duel house:random house:random --course cell.txt --out precious.db")
        .assert_error_contains(&["precious.db", "never overwritten"]);
    assert_eq!(
        std::fs::read_to_string(env.get_path("precious.db")).unwrap(),
        "mine"
    );
}

#[test]
fn per_move_python_bot_plays_against_persistent_cpp_bot() {
    if has_tool("python3") && has_tool("c++") {
        let [python, cpp] = ["hackerrank.py", "starter.cpp"]
            .map(|name| get_project_path(&format!("bots/starters/maze/{name}")));
        let summary =
            TestEnv::new().run_json(&format!("duel '{python}' '{cpp}' --seed 1 -n 5 --size 5-9"));
        assert_eq!(
            [
                &find_bot(&summary, "hackerrank")["mode"],
                &find_bot(&summary, "starter")["mode"]
            ],
            ["per-move", "persistent"]
        );
        assert!(
            find_bot(&summary, "hackerrank")["passed"].as_u64() > Some(0)
                && find_bot(&summary, "hackerrank")["failures"] == json!([])
        );
    }
}

#[test]
fn champion_is_stronger_than_explorer() {
    let summary = TestEnv::new().run_json("duel house:champion house:explorer --seed 7000 -n 300");
    assert!(
        summary["duel"]["elo_low"].as_f64() > Some(0.0),
        "{}",
        summary["duel"]
    );
}

#[test]
fn random_seed_has_at_most_15_digits() {
    let env = TestEnv::new();
    for _ in 0..10 {
        let stderr = env.run_arena("gen maze --size 5").assert_status(0).stderr;
        assert!(
            stderr.trim().strip_prefix("seed ").unwrap().len() <= 15,
            "{stderr}"
        );
    }
}
