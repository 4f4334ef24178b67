//! Tests games that are defined by a user-supplied referee.

use serde_json::json;

use crate::support::env::{TestEnv, as_text, find_bot, get_project_path, has_tool, select_columns};

/// A two-player referee: each seat replies with a number, and the higher number wins.
const HIGHER_NUMBER_REFEREE: &str = r#"echo '{"players": 2, "mode": "per-move", "frame": "the start"}'; read -r seed
for seat in 1 2; do
  echo "{\"ask\": $seat, \"input\": \"you are $seat\\n\", \"frame\": \"asking $seat\"}"; read -r answer
  scores[seat]=$(tr -dc 0-9 <<<"0$answer" | sed 's/^0\(.\)/\1/')
done
echo "{\"scores\": [${scores[1]}, ${scores[2]}], \"note\": \"done\"}""#;

fn create_higher_number_env() -> TestEnv {
    let env = TestEnv::new();
    env.write_file("higher.sh", HIGHER_NUMBER_REFEREE)
        .write_file(
            "l.toml",
            "referee = 'higher.sh'\nseed = 1\ncount = 2\nbots = ['subs/*']",
        );
    for number in 1..=3 {
        env.write_file(&format!("subs/b{number}.sh"), format!("echo {number}"));
    }
    env
}

#[test]
fn ladder_plays_all_pairings_then_only_those_of_added_bot() {
    let env = create_higher_number_env();
    let summary = env.run_json("ladder l.toml");
    assert_eq!(
        select_columns(&summary, &["name", "wins", "losses"]),
        json!([["b3", 8, 0], ["b2", 4, 4], ["b1", 0, 8]])
    );
    let first_run = &env.export_runs("")[0];
    assert_eq!(
        json!([
            first_run["verdict"],
            first_run["score"],
            first_run["opponent"],
            summary["runs_played"]
        ]),
        json!(["scored", 1.0, "b2", 24])
    );
    let summary = env
        .write_file("subs/late.sh", "exit 1")
        .run_json("ladder l.toml");
    assert_eq!(
        json!([
            summary["runs_played"],
            find_bot(&summary, "late")["verdicts"],
            find_bot(&summary, "late")["losses"]
        ]),
        json!([24, {"crash": 12}, 12])
    );
    assert_eq!(
        env.write_file("higher.sh", format!("{HIGHER_NUMBER_REFEREE}\n"))
            .run_json("ladder l.toml")["runs_reused"],
        0
    );
}

#[test]
fn gauntlet_plays_named_bots_against_all_others() {
    let env = create_higher_number_env();
    let summary = env
        .write_file(
            "g.toml",
            "referee = 'higher.sh'\ncount = 2\nbots = ['subs/*']\ngauntlet = ['b2']",
        )
        .run_json("ladder g.toml");
    assert_eq!(
        select_columns(&summary, &["name", "runs"]),
        json!([["b3", 4], ["b2", 8], ["b1", 4]])
    );
    let config = "referee = 'higher.sh'\ncount = 1\nbots = ['subs/*', 'house:random']\ngauntlet = ['house:random']";
    assert_eq!(
        env.write_file("h.toml", config).run_json("ladder h.toml")["runs_played"],
        12
    );
}

#[test]
fn refereed_game_supports_sprt_shards_and_replays() {
    let env = create_higher_number_env();
    env.write_file(
        "seeded.sh",
        HIGHER_NUMBER_REFEREE.replace("you are $seat", "${seed//[^0-9]/}"),
    );
    assert_eq!(
        env.run_json("duel subs/b2.sh subs/b1.sh --referee seeded.sh --sprt")["duel"]["decision"],
        "stronger"
    );
    env.run_arena("duel subs/b2.sh subs/b1.sh --referee higher.sh -n 1")
        .assert_status(0);
    env.run_arena("replay --bot b1 --seat 2")
        .assert_stdout_contains("asking 2\nb1 is sent: you are 2\nb1 replies: 1");
    assert_eq!(
        env.run_arena("replay --bot b1 --seat 2 --input").stdout,
        "you are 2\n"
    );
    env.run_shell("for k in 1 2; do arena ladder l.toml --shard $k/2; done; arena merge results/l-*.db --out all.db; arena ladder l.toml").assert_status(0);
    assert_eq!(
        env.export_runs_without_usage("all.db"),
        env.export_runs_without_usage("results/l.db")
    );
}

#[test]
fn a_one_player_game_is_ranked_on_its_scores() {
    let env = create_higher_number_env();
    env.write_file(
        "higher.sh",
        HIGHER_NUMBER_REFEREE
            .replace("players\": 2", "players\": 1")
            .replace("in 1 2", "in 1")
            .replace(", ${scores[2]}", ""),
    );
    assert_eq!(
        select_columns(
            &env.run_json("ladder l.toml"),
            &["name", "wins", "runs", "mean_points"]
        ),
        json!([["b3", 4, 2, 3.0], ["b2", 2, 2, 2.0], ["b1", 0, 2, 1.0]])
    );
    assert!(env.export_runs("")[0].get("opponent").is_none());
    env.run_arena("time subs/b1.sh --referee higher.sh -n 2")
        .assert_status(0)
        .assert_stdout_contains("score: 1.00");
}

#[test]
fn referee_failure_is_an_error_that_identifies_the_message() {
    let env = create_higher_number_env();
    let format_referee = |script_after_greeting: &str| {
        format!(
            "echo '{{\"players\": 2, \"mode\": \"persistent\"}}'; read -r _; {script_after_greeting}"
        )
    };
    env.write_file("echo.sh", "while read -r _; do echo 1; done");
    let private_path = env.get_path("l.toml").display().to_string();
    for (source, expected_message) in [
        ("if then".into(), "does not build"),
        ("exit 3".into(), "message 1 (crash)"),
        ("echo hello".into(), "message 1: it is not a JSON object"),
        (
            r#"echo '{"players": 9, "mode": "persistent"}'"#.into(),
            "from 1 to 8",
        ),
        (
            r#"echo '{"players": 2, "mode": "fast"}'"#.into(),
            "per-move",
        ),
        (format_referee("sleep 60"), "message 2 (timeout)"),
        (format_referee("exit"), "message 2 (crash)"),
        (
            format_referee(&format!("cat {private_path}")),
            "Permission denied",
        ),
        (
            format_referee(r#"echo '{"ask": 3, "input": ""}'"#),
            "asks seat 3",
        ),
        (format_referee(r#"echo '{"ask": 1}'"#), "must have either"),
        (
            format_referee(r#"echo '{"scores": [1]}'"#),
            "1 scores for 2 players",
        ),
        (
            format_referee(r#"echo '{"scores": [NaN, 0]}'"#),
            "not valid",
        ),
        (
            format_referee(r#"echo '{"score": [1, 0]}'"#),
            "unknown field `score`",
        ),
        (format_referee("head -c 3000000 /dev/zero"), "over_limit"),
        (
            format_referee(r#"yes '{"ask": 1, "input": "x\n"}' | head -n 200000 & cat >/dev/null"#),
            "at most 100000 turns",
        ),
        (
            format_referee(
                r#"f=$(printf %500000s); for _ in {1..50}; do echo "{\"ask\": 1, \"input\": \"\\n\", \"frame\": \"$f\"}"; read -r _; done"#,
            ),
            "16.0 MiB",
        ),
    ] {
        env.write_file("broken.sh", source)
            .run_arena("duel echo.sh echo.sh --referee broken.sh -n 1 -j 1")
            .assert_error_contains(&["the referee broken", expected_message]);
    }
    let late_error_script = r#"for _ in 1 2 3; do echo '{"ask": 1, "input": "x\n"}'; read -r answer; done
        [[ $answer = *fault* ]] && echo '{"scores": [0, 1]}' || echo '{"score": [1, 0]}'"#;
    env.write_file("broken.sh", format_referee(late_error_script))
        .run_arena("check --referee broken.sh")
        .assert_status(1)
        .assert_stdout_contains("message 5");
    env.write_file("broken.sh", format_referee("exit"))
        .run_arena("check --referee broken.sh")
        .assert_status(1)
        .assert_stdout_contains("message 2");
}

#[test]
fn runs_completed_before_referee_failure_are_stored() {
    let env = create_higher_number_env();
    env.write_file(
        "higher.sh",
        HIGHER_NUMBER_REFEREE.replacen(
            "read -r seed",
            "read -r seed; [[ $seed != *2* ]] || exit 1",
            1,
        ),
    );
    env.run_arena("ladder l.toml -j 1")
        .assert_error_contains(&["on seed 2"]);
    assert!(
        env.export_runs("").len() == 12
            && env
                .export_runs("")
                .iter()
                .all(|run| as_text(&run["verdict"]) == "scored")
    );
}

#[test]
fn connect_four_example_plays_and_passes_check() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    let summary = env.run_json(&format!(
        "ladder '{}' -n 4 --seed 1",
        get_project_path("configs/connect-four.toml")
    ));
    assert_eq!(
        select_columns(&summary, &["name", "verdicts"]),
        json!([["lookahead", {"scored": 8}], ["dice", {"scored": 8}]])
    );
    env.run_arena("replay")
        .assert_status(0)
        .assert_stdout_contains("0 1 2 3 4 5 6")
        .assert_stdout_contains("four in a line");
    let [referee, random_bot] =
        ["referee", "dice"].map(|name| get_project_path(&format!("bots/connect-four/{name}.py")));
    env.run_arena(&format!("check --referee '{referee}'"))
        .assert_status(0)
        .assert_stdout_contains("replies nonsense: 0 to 1");
    env.run_arena(&format!("check '{random_bot}' --referee '{referee}'"))
        .assert_status(0)
        .assert_stdout_contains("✓ is deterministic");
}

/// A referee that sends one request to one persistent bot, and scores the byte length of the
/// response message.
const SINGLE_REQUEST_REFEREE: &str = r#"echo '{"players": 1, "mode": "persistent"}'; read -r _
echo '{"ask": 1, "input": "x\n"}'; echo "{\"scores\": [$(head -n 1 | wc -c)]}""#;

#[test]
fn reply_size_limit_is_exact() {
    let env = TestEnv::new();
    env.write_file("one.sh", SINGLE_REQUEST_REFEREE);
    for (name, length) in [("fits", (1 << 20) - 1), ("over", 1 << 20)] {
        env.write_file(
            &format!("{name}.sh"),
            format!("printf '%{length}s\\n' x; sleep 60"),
        );
    }
    let summary = env.run_json("time fits.sh over.sh --referee one.sh -n 6");
    assert_eq!(
        select_columns(&summary, &["verdicts"]),
        json!([[{"scored": 6}], [{"over_limit": 6}]])
    );
}

#[test]
fn nonzero_exit_after_partial_line_is_a_crash() {
    let env = TestEnv::new();
    env.write_file("one.sh", SINGLE_REQUEST_REFEREE)
        .write_file("dies.sh", "printf po; exit 1")
        .write_file("ends.sh", "printf pong");
    let summary = env.run_json("time ends.sh dies.sh --referee one.sh -n 2");
    assert_eq!(
        select_columns(&summary, &["verdicts"]),
        json!([[{"scored": 2}], [{"crash": 2}]])
    );
}

#[test]
fn duplicate_matches_count_once() {
    let env = create_higher_number_env();
    let run_duel = |referee: &str, flags: &str| {
        env.write_file("own.sh", referee).run_json(&format!(
            "duel subs/b2.sh subs/b1.sh --referee own.sh --seed 1 {flags}"
        ))
    };
    let [one_course_summary, thirty_course_summary] =
        ["-n 1", "-n 30"].map(|count_flag| run_duel(HIGHER_NUMBER_REFEREE, count_flag));
    assert_eq!(
        json!([
            thirty_course_summary["courses"],
            thirty_course_summary["distinct_courses"]
        ]),
        json!([30, 1])
    );
    assert_eq!(
        thirty_course_summary["duel"]["elo_low"],
        one_course_summary["duel"]["elo_low"]
    );
    assert_eq!(
        run_duel(HIGHER_NUMBER_REFEREE, "--sprt")["duel"]["decision"],
        "undecided"
    );

    let three_input_referee =
        HIGHER_NUMBER_REFEREE.replace("you are $seat", "$((${seed//[^0-9]/} % 3))");
    assert_eq!(
        run_duel(&three_input_referee, "-n 12")["distinct_courses"],
        3
    );
    // The bots receive the same input on every course, but the seed still affects the scores.
    let seed_dependent_referee = HIGHER_NUMBER_REFEREE.replace(
        "[${scores[1]},",
        "[$((scores[1] + ${seed//[^0-9]/} % 4 / 3 * 5)),",
    );
    let summary = run_duel(&seed_dependent_referee, "-n 12");
    assert_eq!(
        json!([summary["distinct_courses"], summary["duel"]["score"]]),
        json!([12, 0.875])
    );
}

#[test]
fn unterminated_greeting_error_suggests_newline() {
    let env = TestEnv::new();
    let referee = r#"printf '{"players": 1, "mode": "per-move"}'; read -r -t 60 _"#;
    let output = env
        .write_file("open.sh", referee)
        .run_arena("check --referee open.sh")
        .assert_status(1)
        .assert_stdout_contains("message 1 (timeout): no whole line came within")
        .assert_stdout_contains("end each message with a newline, and flush");
    assert!(!output.stdout.contains("did not read"), "{}", output.stdout);
}

#[test]
fn unterminated_reply_is_quoted_in_timeout_detail() {
    let env = TestEnv::new();
    let referee = r#"echo '{"players": 1, "mode": "persistent"}'; read -r _
echo '{"ask": 1, "input": "go\n"}'; read -r _; echo '{"scores": [0]}'"#;
    env.write_file("game.sh", referee)
        .write_file("open.sh", "while read -r _; do printf 7; done");
    env.run_arena("time open.sh --referee game.sh -n 1 --time-limit 300ms")
        .assert_status(1)
        .assert_stdout_contains(r#"it had printed "7" with no newline"#);
}
