//! Tests that a bot which makes the referee or checker fail is excluded, and that the other bots
//! finish the event.

use std::fs;

use serde_json::{Value, json};

use crate::support::env::{TestEnv, as_text, find_bot, select_columns};

/// A referee that plays three rounds with simultaneous moves. Each bot receives its opponent's
/// previous reply, and scores the sum of its own replies. The referee exits on a non-numeric reply.
/// The placeholder `ON_FAULT` is the command that runs when a bot has a fault.
const REFEREE: &str = r#"echo '{"players": 2, "mode": "persistent"}'; read -r seed
scores=(0 0 0); previous=(0 0 0)
finish() { echo "{\"scores\": [${scores[1]}, ${scores[2]}]}"; exit; }
for _ in 1 2 3; do
  for seat in 1 2; do
    echo "{\"ask\": $seat, \"input\": \"${seed//[^0-9]/} ${previous[3 - seat]}\\n\"}"; read -r answer
    [[ $answer != *fault* ]] || ON_FAULT
    replies[seat]=$(cut -d '"' -f 4 <<<"$answer")
  done
  for seat in 1 2; do
    [[ ${replies[seat]} =~ ^[0-9]+$ ]] || { echo "cannot parse ${replies[seat]}" >&2; exit 1; }
    previous[seat]=${replies[seat]}; scores[seat]=$((scores[seat] + replies[seat]))
  done
done
finish"#;
const REFEREED_LADDER: &str = "ladder 'bots/*' --referee referee.sh --seed 1 -n 3 --out results.db";
const CHECKED_LADDER: &str = "ladder 'bots/*' --referee problem --seed 1 --out results.db";

/// Creates a `TestEnv` with `REFEREE` and `bots`. Each element of `bots` is a name and the shell
/// command that handles one turn.
fn create_game(on_fault: &str, bots: &[(&str, &str)]) -> TestEnv {
    let env = TestEnv::new();
    env.write_file("referee.sh", REFEREE.replace("ON_FAULT", on_fault));
    for (name, command) in bots {
        let source = format!("while read -r seed other; do {command}; done");
        env.write_file(&format!("bots/{name}.sh"), source);
    }
    env
}

/// Creates a `TestEnv` with `solvers` and a checker that crashes on the output `crash_output`. The
/// expected answer of each case equals its input.
fn create_problem(crash_output: &str, solvers: &[(&str, &str)]) -> TestEnv {
    let env = TestEnv::new();
    let settings =
        "cases = 'tests/*.in'\ncheck = 'bash checker.sh {output} {answer}'\nresult = 'testlib'";
    let checker = format!(
        r#"[[ $(<"$1") != {crash_output} ]] || {{ echo "expected secret-$(<"$2")" >&2; kill -SEGV $$; }}
cmp -s "$1" "$2" && echo ok >&2 || {{ echo "wrong answer" >&2; exit 1; }}"#
    );
    env.write_file("problem/referee.toml", settings)
        .write_file("problem/checker.sh", checker);
    for case in 1..=3 {
        for extension in ["in", "ans"] {
            env.write_file(
                &format!("problem/tests/{case}.{extension}"),
                format!("{case}\n"),
            );
        }
    }
    for (name, source) in solvers {
        env.write_file(&format!("bots/{name}.sh"), source);
    }
    env
}

fn list_excluded_bots(summary: &Value) -> Vec<&str> {
    let bots = summary["bots"].as_array().unwrap().iter();
    let excluded = bots.filter(|bot| as_text(&bot["problem"]).contains("set aside"));
    excluded.map(|bot| as_text(&bot["name"])).collect()
}

const INVALID_REPLY_ON_SEED_2: &str = "((seed == 2)) && echo junk || echo 9";

#[test]
fn standings_equal_those_of_a_ladder_without_the_excluded_bot() {
    let env = create_game(
        "finish",
        &[
            ("high", "echo 2"),
            ("junk", INVALID_REPLY_ON_SEED_2),
            ("low", "echo 1"),
        ],
    );
    let summary = env
        .run_arena(&format!("{REFEREED_LADDER} --json"))
        .assert_status(0)
        .parse_json();
    assert_eq!(list_excluded_bots(&summary), ["junk"]);
    let problem = as_text(&find_bot(&summary, "junk")["problem"]);
    assert!(
        problem.contains("on seed 2") && problem.contains("cannot parse junk"),
        "{problem}"
    );
    let keys = ["name", "wins", "losses"];
    let expected = json!([["high", 6, 0], ["low", 0, 6], ["junk", 0, 0]]);
    assert_eq!(select_columns(&summary, &keys), expected);
    assert_eq!(
        select_columns(&env.run_json("standings results.db"), &keys),
        expected
    );
    env.run_arena("export results.db --standings")
        .assert_status(0)
        .assert_stdout_contains("set aside");
}

#[test]
fn exclusion_persists_until_the_bot_or_course_set_changes() {
    let env = create_game(
        "finish",
        &[
            ("high", "echo 2"),
            ("junk", INVALID_REPLY_ON_SEED_2),
            ("low", "echo 1"),
        ],
    );
    env.run_arena(REFEREED_LADDER)
        .assert_status(0)
        .assert_stdout_contains("junk is unplayable: it was set aside");
    let events = env
        .run_arena("standings results.db --list")
        .assert_status(0)
        .stdout;
    let second_summary = env.run_json(REFEREED_LADDER);
    assert_eq!(
        (
            list_excluded_bots(&second_summary),
            &second_summary["runs_played"]
        ),
        (vec!["junk"], &json!(0))
    );
    assert_eq!(env.run_arena("standings results.db --list").stdout, events);

    let first_course = env.run_json(&REFEREED_LADDER.replace("-n 3", "-n 1"));
    assert_eq!(find_bot(&first_course, "junk")["wins"], 4);
    env.write_file("bots/junk.sh", "while read -r _; do echo 9; done");
    assert_eq!(find_bot(&env.run_json(REFEREED_LADDER), "junk")["wins"], 12);
}

#[test]
fn causing_bot_is_identified_in_any_seat() {
    let invalid_reply = "echo junk";
    let invalid_reply_against_7 = "((other == 7)) && echo junk || echo 5";
    for (on_fault, bots, expected) in [
        (
            "finish",
            &[("a", invalid_reply), ("b", "echo 1")][..],
            &["a"][..],
        ),
        ("finish", &[("a", "echo 1"), ("b", invalid_reply)], &["b"]),
        (
            "finish",
            &[
                ("a", invalid_reply),
                ("b", invalid_reply),
                ("c", "echo 1"),
                ("d", "echo 2"),
            ],
            &["a", "b"],
        ),
        (
            "exit 1",
            &[("a", "exit 3"), ("b", "echo 1"), ("c", "echo 2")],
            &["a"],
        ),
        // Only one pair of bots makes the referee fail, so the recorded replies determine which bot
        // is the cause.
        (
            "finish",
            &[
                ("a", invalid_reply_against_7),
                ("b", "echo 7"),
                ("c", "echo 1"),
            ],
            &["a"],
        ),
        (
            "finish",
            &[
                ("a", "echo 7"),
                ("b", invalid_reply_against_7),
                ("c", "echo 1"),
            ],
            &["b"],
        ),
    ] {
        let summary = create_game(on_fault, bots).run_json(&format!("{REFEREED_LADDER} -j 1"));
        assert_eq!(list_excluded_bots(&summary), expected, "{bots:?}");
    }
}

#[test]
fn match_ended_early_by_a_crash_does_not_prove_the_referee_works() {
    let env = create_game(
        "finish",
        &[("a", "echo 1"), ("b", "echo 2"), ("crasher", "exit 3")],
    );
    let defective_referee = REFEREE
        .replace("ON_FAULT", "finish")
        .replace("done\nfinish", "done\nexit 1");
    env.write_file("referee.sh", defective_referee)
        .run_arena(REFEREED_LADDER)
        .assert_error_contains(&["the referee referee, on seed 1"]);
}

#[test]
fn duel_stops_and_reports_the_causing_bot() {
    create_game(
        "finish",
        &[("junk", INVALID_REPLY_ON_SEED_2), ("low", "echo 1")],
    )
    .run_arena("duel bots/low.sh bots/junk.sh --referee referee.sh --seed 1 -n 3")
    .assert_error_contains(&["cannot parse junk", "so the cause is \"junk\""]);
}

#[test]
fn output_that_crashes_the_checker_excludes_only_its_solver() {
    let invalid_reply = "read -r case; ((case == 2)) && echo junk || echo $case";
    let env = create_problem(
        "junk",
        &[("ada", invalid_reply), ("bob", "echo 1"), ("cy", "cat")],
    );
    let summary = env
        .run_arena(&format!("{CHECKED_LADDER} --json"))
        .assert_status(0)
        .parse_json();
    assert_eq!(
        select_columns(&summary, &["name", "passed"]),
        json!([["cy", 3], ["bob", 1], ["ada", 0]])
    );
    assert!(as_text(&find_bot(&summary, "ada")["problem"]).contains("secret-2"));

    env.run_arena("report results.db --per-bot pages")
        .assert_status(0);
    let page = fs::read_to_string(env.get_path("pages/ada.html")).unwrap();
    assert!(page.contains("set aside") && !page.contains("secret-2") && !page.contains("seed 2"));

    let timing = env
        .run_arena("time bots/ada.sh bots/cy.sh --referee problem --seed 1 --json")
        .assert_status(1)
        .parse_json();
    assert_eq!(
        (
            list_excluded_bots(&timing),
            &find_bot(&timing, "cy")["passed"]
        ),
        (vec!["ada"], &json!(3))
    );
}

#[test]
fn checker_crash_on_correct_output_is_an_error() {
    create_problem("2", &[("ada", "cat"), ("bob", "cat"), ("cy", "echo 0")])
        .run_arena(CHECKED_LADDER)
        .assert_error_contains(&["2.in", "SIGSEGV"]);
}

#[test]
fn merge_excludes_a_bot_excluded_in_any_shard() {
    let env = create_game(
        "finish",
        &[
            ("high", "echo 2"),
            ("junk", INVALID_REPLY_ON_SEED_2),
            ("low", "echo 1"),
        ],
    );
    for shard in 1..=2 {
        let command =
            REFEREED_LADDER.replace("results.db", &format!("{shard}.db --shard {shard}/2"));
        env.run_arena(&command).assert_status(0);
    }
    for shards in ["1.db 2.db", "2.db 1.db"] {
        let _ = fs::remove_file(env.get_path("all.db"));
        env.run_arena(&format!("merge {shards} --out all.db"))
            .assert_status(0);
        let summary = env.run_json("standings all.db");
        assert_eq!(list_excluded_bots(&summary), ["junk"]);
        assert_eq!(
            select_columns(&summary, &["name", "wins"]),
            json!([["high", 6], ["low", 0], ["junk", 0]])
        );
    }
}

#[test]
fn excluded_bot_does_not_affect_relative_scores() {
    let env = TestEnv::new();
    let referee = r#"echo '{"players": 1, "mode": "per-move"}'; read -r seed
echo "{\"ask\": 1, \"input\": \"${seed//[^0-9]/}\\n\"}"; read -r answer
echo "{\"scores\": [$(tr -dc 0-9 <<<"$answer")]}""#;
    env.write_file("referee.sh", referee)
        .write_file(
            "bots/junk.sh",
            "read -r seed; ((seed == 3)) && echo junk || echo 10",
        )
        .write_file("bots/low.sh", "echo 5");
    let summary = env.run_json(&format!("{REFEREED_LADDER} --ranking relative -j 1"));
    assert_eq!(list_excluded_bots(&summary), ["junk"]);
    assert_eq!(find_bot(&summary, "low")["relative"], 100.0);
}
