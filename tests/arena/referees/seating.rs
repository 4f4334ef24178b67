//! Tests matches of three or more players, and sampled lineups.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::env::{TestEnv, find_bot, get_project_path, has_tool, select_columns};

/// A referee for 2 to 8 players that uses each seat's numeric reply as its score, and adds `$EDGE`
/// to the score of seat 1.
const HIGHEST_NUMBER_REFEREE: &str = r#"echo '{"players": [2, 8], "mode": "persistent"}'; read -r start
[[ $start =~ \"players\":\ ?([0-9]) ]]; players=${BASH_REMATCH[1]}
for ((seat = 1; seat <= players; seat++)); do
  echo "{\"ask\": $seat, \"input\": \"${start//[^0-9]}\\n\"}"; read -r answer
  scores+=${scores:+,}$((10#0${answer//[^0-9]} + (seat == 1 ? EDGE : 0)))
done
echo "{\"scores\": [$scores]}""#;

fn create_ladder_env(bot_count: usize, settings: &str) -> TestEnv {
    let env = TestEnv::new();
    let config = format!("referee = 'highest.sh'\nseed = 1\nbots = ['subs/*']\n{settings}");
    env.write_file("highest.sh", format!("EDGE=0\n{HIGHEST_NUMBER_REFEREE}"))
        .write_file("l.toml", config);
    (1..=bot_count).for_each(|bot_number| add_bot(&env, bot_number));
    env
}

fn add_bot(env: &TestEnv, bot_number: usize) {
    env.write_file(
        &format!("subs/b{bot_number}.sh"),
        format!("read -r _; echo {bot_number}"),
    );
}

fn get_win_draw_loss_table(summary: &Value) -> Value {
    select_columns(summary, &["name", "wins", "draws", "losses", "elo"])
}

#[test]
fn every_bot_takes_every_seat_on_every_seed() {
    for (player_count, bot_count, expected_runs_per_seat) in
        [(3, 4, 3), (4, 4, 1), (8, 8, 1), (3, 7, 3)]
    {
        let env = create_ladder_env(bot_count, &format!("players = {player_count}\ncount = 2"));
        let summary = env.run_json("ladder l.toml");
        assert_eq!(summary["bots"][0]["name"], format!("b{bot_count}"));
        assert_eq!(
            summary["lineups"],
            if bot_count == 7 { "sample" } else { "all" }
        );
        let runs = env.export_runs("");
        let seat_run_counts = runs
            .iter()
            .counts_by(|run| json!([run["bot"], run["seed"], run["seat"]]).to_string());
        assert_eq!(seat_run_counts.len(), bot_count * 2 * player_count);
        assert!(
            seat_run_counts
                .values()
                .all(|&run_count| run_count == expected_runs_per_seat)
        );
    }
}

#[test]
fn lineup_sample_is_deterministic_and_added_bot_plays_only_its_matches() {
    let env = create_ladder_env(7, "players = 3\ncount = 4");
    assert_eq!(env.run_json("ladder l.toml")["runs_played"], 4 * 7 * 9);
    assert_eq!(env.run_json("ladder l.toml")["runs_played"], 0);
    add_bot(&env, 8);
    let extended_summary = env.run_json("ladder l.toml");
    assert_eq!(
        extended_summary["runs_played"],
        3 * find_bot(&extended_summary, "b8")["runs"].as_u64().unwrap()
    );

    for shard in ["1/2", "2/2"] {
        env.run_json(&format!("ladder l.toml --shard {shard}"));
    }
    env.run_arena("merge results/l-1-of-2.db results/l-2-of-2.db --out all.db")
        .assert_status(0);
    assert_eq!(
        get_win_draw_loss_table(&env.run_json("standings all.db")),
        get_win_draw_loss_table(&extended_summary)
    );
    assert_eq!(
        env.export_runs_without_usage("all.db"),
        env.export_runs_without_usage("results/l.db")
    );
}

#[test]
fn two_player_lineups_can_be_sampled() {
    let env = create_ladder_env(5, "count = 2");
    let sample_summary = env.run_json("ladder l.toml --lineups sample");
    assert_eq!(sample_summary["runs_played"], 2 * 5 * 4);
    let full_summary = env.run_json("ladder l.toml");
    assert_eq!(
        [&full_summary["runs_played"], &full_summary["runs_reused"]],
        [40, 40]
    );
    env.run_arena("ladder l.toml --lineups some")
        .assert_error_contains(&["all", "sample"]);
}

#[test]
fn duel_controls_for_seat_advantage() {
    let env = create_ladder_env(3, "");
    env.write_file("highest.sh", format!("EDGE=100\n{HIGHEST_NUMBER_REFEREE}"));
    let run_duel = |bots: &str| {
        let summary = env.run_json(&format!(
            "duel {bots} --referee highest.sh --players 3 -n 4"
        ));
        (
            select_columns(&summary, &["name", "wins", "draws", "losses"]),
            summary,
        )
    };
    let (records, summary) = run_duel("subs/b2.sh subs/b1.sh");
    assert_eq!(records, json!([["b2", 8, 4, 0], ["b1", 0, 4, 8]]));
    assert_eq!(summary["runs_played"], 4 * 4 * 3);
    assert_eq!(select_columns(&summary, &["runs"]), json!([[12], [12]]));

    env.write_file("gone.sh", "exit 1");
    let (records, _) = run_duel("subs/b1.sh gone.sh --vs subs/b3.sh");
    assert_eq!(records[0], json!(["b1", 12, 0, 0]));

    let (records, summary) = run_duel("subs/b1.sh subs/b3.sh --vs subs/b2.sh");
    assert_eq!(
        records,
        json!([["b3", 8, 4, 0], ["b1", 0, 4, 8], ["b2", 0, 0, 0]])
    );
    assert_eq!(find_bot(&summary, "b2")["rank"], Value::Null);

    env.run_arena("duel house:random house:explorer --vs house:champion")
        .assert_error_contains(&["--vs", "do not affect each other"]);
}

#[test]
fn sprt_decides_four_player_duel() {
    let env = create_ladder_env(2, "");
    for (bots, expected_decision) in [
        ("subs/b2.sh subs/b1.sh", "stronger"),
        ("subs/b1.sh subs/b2.sh", "not_stronger"),
    ] {
        let summary = env.run_json(&format!(
            "duel {bots} --referee highest.sh --players 4 --sprt"
        ));
        assert_eq!(summary["duel"]["decision"], expected_decision);
    }
}

#[test]
fn multiplayer_courses_are_deduplicated_if_referee_ignores_seed() {
    let env = create_ladder_env(3, "players = 3\ncount = 30");
    env.write_file(
        "highest.sh",
        HIGHEST_NUMBER_REFEREE.replace("${start//[^0-9]}", "go"),
    );
    let summary = env.run_json("ladder l.toml");
    // Three bots have two distinct cyclic seat orders.
    assert_eq!([&summary["courses"], &summary["distinct_courses"]], [30, 2]);
}

#[test]
fn tron_ranks_bots_with_two_and_four_players() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    for player_count in [2, 4] {
        let config = get_project_path("configs/tron.toml");
        let summary = env.run_json(&format!(
            "ladder '{config}' --seed 1 -n 3 --players {player_count}"
        ));
        assert_eq!(
            select_columns(&summary, &["name"]),
            json!([["roomy"], ["dice"]])
        );
        assert!(
            env.export_runs("")
                .iter()
                .all(|run| run["verdict"] == "scored")
        );
    }
    let referee = get_project_path("bots/tron/referee.py");
    env.write_file("rude.sh", "while read -r _; do echo NO; done");
    env.run_arena(&format!("check rude.sh --referee '{referee}' --players 3"))
        .assert_status(1)
        .assert_stdout_contains("no direction");
}

#[test]
fn check_reports_reply_with_missing_line() {
    let referee = r#"echo '{"players": 1, "mode": "persistent"}'; read -r _
echo '{"ask": 1, "input": "go\n", "lines": 2, "time_limit_ms": 300}'; read -r _
echo '{"scores": [0]}'"#;
    let env = TestEnv::new();
    env.write_file("two.sh", referee)
        .write_file("one.sh", "while read -r _; do echo 1; done");
    env.run_arena("check one.sh --referee two.sh")
        .assert_status(1)
        .assert_stdout_contains("reply is incomplete");
}
