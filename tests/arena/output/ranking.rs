//! Tests the ranking of a one-player game by relative or total score.

use serde_json::{Value, json};

use crate::support::env::{TestEnv, find_bot, select_columns};

/// A referee that sends the seed to the bot and uses the bot's reply as its score. A reply that
/// contains `!` keeps its score but is marked as a fault.
const REFEREE: &str = r#"echo '{"players": 1, "mode": "per-move"}'; read -r seed; seed=${seed//[^0-9]/}
echo "{\"ask\": 1, \"input\": \"$((seed % ${PERIOD:-9999}))\\n\", \"tags\": {\"p1\": $((seed % 2))}}"; read -r answer
fault=null; [[ $answer == *'!'* ]] && fault='"it is wrong"'
echo "{\"scores\": [${answer//[^0-9-]/}], \"faults\": [$fault]}""#;

const GAME_FLAGS: &str = "--referee judge.sh --seed 0";

/// Creates a ladder from `solvers`, pairs of a name and a shell arithmetic expression that computes
/// the score from the seed `s`. A result of 666 makes the run fail with a score of 1.
fn create_ladder_env(solvers: &[(&str, &str)]) -> TestEnv {
    let env = TestEnv::new();
    env.write_file("judge.sh", REFEREE);
    for (name, score_expression) in solvers {
        let script =
            format!("read -r s; x=$(({score_expression})); [ $x = 666 ] && x='1!'; echo $x\n");
        env.write_file(&format!("{name}.sh"), script);
    }
    let bots: Vec<_> = solvers
        .iter()
        .map(|(name, _)| format!("{name}.sh"))
        .collect();
    let config =
        format!("referee = \"judge.sh\"\nseed = 0\nranking = \"relative\"\nbots = {bots:?}\n");
    env.write_file("ladder.toml", config);
    env
}

/// Creates a ladder in which `top` always scores 1000 and `steady` 980. `erratic` scores 990 on
/// three of every four courses and 100 on the fourth.
fn create_three_solver_env() -> TestEnv {
    create_ladder_env(&[
        ("top", "1000"),
        ("steady", "980"),
        ("erratic", "s % 4 ? 990 : 100"),
    ])
}

#[track_caller]
fn assert_near(actual: &Value, expected: f64) {
    assert!(
        (actual.as_f64().unwrap() - expected).abs() < 1e-3,
        "{actual} is not {expected}"
    );
}

#[test]
fn relative_ranking_weights_losses_by_score_margin() {
    let env = create_three_solver_env();
    let summary = env.run_json("ladder ladder.toml -n 40 --out a.db");
    assert_eq!(
        select_columns(
            &summary,
            &["name", "rank_best", "rank_worst", "total", "score", "elo"]
        ),
        json!([
            ["top", 1, 1, 40000.0, 1.0, null],
            ["steady", 2, 2, 39200.0, 0.125, null],
            ["erratic", 3, 3, 30700.0, 0.375, null]
        ])
    );
    assert_near(&find_bot(&summary, "steady")["relative"], 98.0);
    assert_near(&find_bot(&summary, "erratic")["relative"], 76.75);
    assert_near(&find_bot(&summary, "erratic")["relative_low"], 64.268);
    env.run_arena("standings a.db")
        .assert_stdout_contains("top leads, clear of the rest.");
    let by_wins = env.run_json("standings a.db --ranking wins");
    assert_eq!(
        select_columns(&by_wins, &["name"]),
        json!([["top"], ["erratic"], ["steady"]])
    );
    env.run_arena("export a.db --standings --format csv")
        .assert_stdout_contains(",score,relative,relative_low,");
    env.run_arena("report a.db --out a.html").assert_status(0);
    let page = std::fs::read_to_string(env.get_path("a.html")).unwrap();
    assert!(page.contains("76.75") && page.contains("less top") && !page.contains("Elo"));

    for shard in 1..=2 {
        env.run_arena(&format!(
            "ladder ladder.toml -n 40 --shard {shard}/2 --out {shard}.db"
        ))
        .assert_status(0);
    }
    let merged_summary = env.run_json("merge 1.db 2.db --out all.db");
    let keys = ["name", "relative", "relative_low", "total"];
    assert_eq!(
        select_columns(&merged_summary, &keys),
        select_columns(&summary, &keys)
    );
}

#[test]
fn best_score_of_removed_solver_is_retained_under_same_settings() {
    let env = create_three_solver_env();
    env.run_arena("ladder ladder.toml -n 4").assert_status(0);
    let config = std::fs::read_to_string(env.get_path("ladder.toml")).unwrap();
    env.write_file("ladder.toml", config.replace("\"top.sh\", ", ""));
    let without_top = env.run_json("ladder ladder.toml -n 4");
    assert_near(&without_top["bots"][0]["relative"], 98.0);
    let other_settings_summary = env.run_json("ladder ladder.toml -n 4 --time-limit 7s");
    assert_near(
        &find_bot(&other_settings_summary, "steady")["relative"],
        99.2424,
    );
}

#[test]
fn merge_preserves_best_scores_of_replaced_versions() {
    for (objective, replaced_score) in [("max", 2000), ("min", 490)] {
        let env = create_three_solver_env();
        for score in [replaced_score, 1000] {
            env.write_file(
                "top.sh",
                format!("read -r s; echo $((s % 3 ? {score} : 1000))"),
            );
            env.run_shell(&format!(
                "ladder='arena ladder ladder.toml -n 6 --objective {objective}'
                 $ladder --out whole.db; for k in 1 2; do $ladder --shard $k/2 --out $k.db; done"
            ))
            .assert_status(0);
        }
        let keys = ["name", "relative", "relative_low", "total", "runs"];
        let expected = select_columns(&env.run_json("standings whole.db"), &keys);
        for arguments in [
            "1.db 2.db --out all.db",
            "1.db 2.db --out all.db",
            "all.db --out again.db",
        ] {
            assert_eq!(
                select_columns(&env.run_json(&format!("merge {arguments}")), &keys),
                expected
            );
        }
        assert_eq!(
            env.export_runs_without_usage("again.db"),
            env.export_runs_without_usage("whole.db")
        );
        env.run_arena("standings again.db")
            .assert_stdout_contains("some of them from earlier events");
    }
}

#[test]
fn single_solver_summary_omits_relative_score() {
    let output = create_three_solver_env()
        .run_arena(&format!("time top.sh {GAME_FLAGS} -n 4 --ranking relative"))
        .assert_stdout_contains("score: 1,000 on average, 4,000 in total");
    assert!(!output.stdout.contains("elative"), "{}", output.stdout);
}

#[test]
fn two_solvers_are_compared_on_all_courses_and_by_tag() {
    let env = create_ladder_env(&[("old", "100"), ("new", "s == 3 ? 666 : 80")]);
    env.run_arena(&format!("time old.sh new.sh {GAME_FLAGS} -n 10 --objective min --ranking relative --out a.db"))
        .assert_stdout_contains("new is worse than old on 1 of 10 seeds:\n  seed 3: new failed, old 100\n    arena replay a.db --bot new --seed 3")
        .assert_stdout_contains("Too close to call: new's relative score less old's is +8 (95% interval -19.15 to +35.15).");
    let breakdown = &env.run_json("standings a.db --by p1")["by"];
    assert_eq!(breakdown["baseline"], "old");
    assert_near(
        &find_bot(&breakdown["groups"][0], "new")["difference"],
        20.0,
    );
    assert_near(
        &find_bot(&breakdown["groups"][1], "new")["difference"],
        -4.0,
    );

    let by_total = env.run_json("standings a.db --ranking total");
    assert_eq!(
        select_columns(&by_total, &["name", "total"]),
        json!([["old", 1000.0], ["new", 720.0]])
    );
    env.run_arena("standings a.db --ranking total")
        .assert_stdout_contains("(720) in total")
        .assert_stdout_contains("fewer failures rank first");
}

#[test]
fn pass_fail_checker_summary_omits_scores() {
    let env = create_ladder_env(&[("ada", "s == 3 ? 666 : 1"), ("bob", "1")]);
    for command in [
        format!("time ada.sh {GAME_FLAGS} --ranking relative"),
        "ladder ladder.toml".into(),
    ] {
        let output = env
            .run_arena(&format!("{command} -n 10"))
            .assert_stdout_contains("9 of 10")
            .assert_stdout_contains("it is wrong");
        assert!(
            !output.stdout.contains("elative") && !output.stdout.contains("total"),
            "{}",
            output.stdout
        );
    }
}

#[test]
fn repeats_of_a_course_count_once() {
    let env = create_three_solver_env();
    env.write_file("judge.sh", format!("PERIOD=2\n{REFEREE}"));
    let summary = env.run_json(&format!(
        "duel top.sh erratic.sh {GAME_FLAGS} -n 15 --ranking total"
    ));
    assert_eq!(
        select_columns(&summary, &["total"]),
        json!([[2000.0], [1090.0]])
    );
    assert_eq!(summary["differences"][0]["better"], Value::Null);
}

#[test]
fn sprt_uses_selected_ranking() {
    let env = create_three_solver_env();
    for (ranking, expected_decision) in [
        ("wins", "not_stronger"),
        ("relative", "stronger"),
        ("total", "stronger"),
    ] {
        let summary = env.run_json(&format!(
            "duel steady.sh erratic.sh {GAME_FLAGS} --sprt --ranking {ranking}"
        ));
        assert_eq!(summary["duel"]["decision"], expected_decision, "{ranking}");
    }
}

#[test]
fn ranking_flag_requires_scored_one_player_game() {
    let env = TestEnv::new();
    env.run_arena("duel house:explorer house:champion -n 1")
        .assert_status(0);
    env.run_arena("standings --ranking total")
        .assert_error_contains(&["leave out --ranking"]);
}
