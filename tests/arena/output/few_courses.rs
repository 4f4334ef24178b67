//! Tests that one-sided results on too few courses are reported as insufficient data, not as "too
//! close to call".

use std::fs;

use serde_json::Value;

use crate::support::env::{TestEnv, find_bot};
use crate::support::server::TestServer;

/// A referee that sends the seed to each seat, and uses each reply as that seat's score. `$1` is
/// the player count.
const REFEREE: &str = r#"echo "{\"players\": $1, \"mode\": \"per-move\"}"
read -r seed || exit; seed=${seed//[^0-9]/}
for ((seat = 1; seat <= $1; seat++)); do
    echo "{\"ask\": $seat, \"input\": \"$seed\\n\"}"
    read -r reply; scores+=${scores:+,}${reply//[^0-9]/}
done
echo "{\"scores\": [$scores]}""#;

/// Creates a `TestEnv` with one bot per element of `scores`, named `b1.sh`, `b2.sh` and so on. Each
/// element is a shell arithmetic expression in the seed `s`.
fn create_bots(scores: impl IntoIterator<Item = String>) -> TestEnv {
    let env = TestEnv::new();
    env.write_file("referee.sh", REFEREE);
    for (score, bot_number) in scores.into_iter().zip(1..) {
        env.write_file(
            &format!("bots/b{bot_number}.sh"),
            format!("read -r s; echo $(({score}))\n"),
        );
    }
    env
}

fn format_ladder(flags: &str, course_count: u64) -> String {
    format!("ladder 'bots/*' {flags} --seed 0 -n {course_count} --out r.db")
}

fn has_rank_ranges(summary: &Value) -> bool {
    let bots = summary["bots"].as_array().unwrap();
    bots.iter().any(|bot| bot["rank_best"] != 1)
}

#[test]
fn every_output_reports_the_course_count_required_for_rank_ranges() {
    for flags in [
        "--referee 'bash referee.sh 1' --ranking wins",
        "--referee 'bash referee.sh 1' --ranking relative",
        "--referee 'bash referee.sh 1' --ranking total",
    ] {
        let env = create_bots((1..=14).map(|bot_number| format!("{bot_number} * 10")));
        let terminal_output = env.run_arena(&format_ladder(flags, 10)).assert_status(0);
        env.run_arena("report r.db").assert_status(0);
        env.run_arena("report r.db --per-bot pages")
            .assert_status(0);
        let read_page = |path| fs::read_to_string(env.get_path(path)).unwrap();
        let terminal_output = terminal_output.assert_stdout_contains("b14 leads so far");
        for output in [
            terminal_output.stdout,
            read_page("report.html"),
            read_page("pages/b1.html"),
            TestServer::start(&env, "r.db").fetch_page("/"),
        ] {
            assert!(
                output.contains("14 bots need 13 distinct seeds"),
                "{output}"
            );
            assert!(!output.contains("1-14") && !output.contains("too close to call"));
        }
        assert_eq!(
            find_bot(&env.run_json("standings r.db"), "b1")["courses_for_ranks"],
            13
        );
        let csv = env.run_arena("export r.db --standings --format csv");
        csv.assert_stdout_contains(",courses_for_ranks\n")
            .assert_stdout_contains(",13\n");

        assert!(!has_rank_ranges(&env.run_json(&format_ladder(flags, 12))));
        let sufficient_summary = env.run_json(&format_ladder(flags, 13));
        assert!(has_rank_ranges(&sufficient_summary));
        assert!(
            find_bot(&sufficient_summary, "b1")
                .get("courses_for_ranks")
                .is_none()
        );
    }
}

#[test]
fn required_course_count_is_correct_for_mixed_results() {
    // The results have a period of 5 seeds, and `b2` ranks last on one seed in each period.
    for flags in [
        "--referee 'bash referee.sh 2'",
        "--referee 'bash referee.sh 1' --ranking total",
    ] {
        let env = create_bots(["20", "s % 5 ? 30 : 10", "20"].map(String::from));
        let first_summary = env.run_json(&format_ladder(flags, 5));
        let required_course_count = find_bot(&first_summary, "b1")["courses_for_ranks"]
            .as_u64()
            .unwrap();
        let period_count = required_course_count.div_ceil(5);
        assert!(!has_rank_ranges(
            &env.run_json(&format_ladder(flags, 5 * (period_count - 1)))
        ));
        assert!(has_rank_ranges(
            &env.run_json(&format_ladder(flags, 5 * period_count))
        ));
    }
}

#[test]
fn only_an_equal_opponent_is_reported_as_too_close_to_call() {
    let scores = ["s % 5 ? 40 : 20", "s % 5 ? 40 : 20", "30", "1"];
    create_bots(scores.map(String::from))
        .run_arena(&format_ladder(
            "--referee 'bash referee.sh 1' --ranking wins",
            10,
        ))
        .assert_stdout_contains("b1 and b2 share the lead, and are too close to call.")
        .assert_stdout_contains("Too few seeds to confirm the lead over b3.");
}

#[test]
fn one_sided_short_duel_is_reported_as_too_few_courses() {
    for (flags, course_count) in [("2'", 3), ("2'", 5), ("1' --ranking total", 10)] {
        let env = create_bots(["s % 5 == 4 ? 10 : 30", "20"].map(String::from));
        env.run_arena(&format!(
            "duel bots/b1.sh bots/b2.sh --seed 0 -n {course_count} --referee 'bash referee.sh {flags}"
        ))
        .assert_stdout_contains("Too few seeds to tell");
    }
}
