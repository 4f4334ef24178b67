//! Tests results grouped by course tag, the `figures` that bots report, and the display of refereed
//! games.

use serde_json::{Value, json};

use crate::support::env::{TestEnv, WALL_FOLLOWER, find_bot, select_columns};

/// Returns the source of a referee that sends the seed to each seat and uses the reply as that
/// seat's score. `greeting_fields` is appended to the greeting, and `tags_script` can set `$tags`,
/// which is appended to the final message.
fn format_referee(greeting_fields: &str, seat_count: u8, tags_script: &str) -> String {
    format!(
        r#"echo '{{"players": {seat_count}, "mode": "per-move"{greeting_fields}}}'; read -r seed; seed=${{seed//[^0-9]/}}
for ((seat = 1; seat <= {seat_count}; seat++)); do
  echo "{{\"ask\": $seat, \"input\": \"$seed\\n\"}}"; read -r answer; answer=${{answer//[^0-9]/}}
  scores+=${{scores:+,}}${{answer:-0}}
done
{tags_script}
echo "{{\"scores\": [$scores]$tags}}""#
    )
}

/// Creates a ladder in which the bot `low` wins on seeds up to 10 and `high` wins on later seeds.
/// Both bots run `bot_script` before they reply.
fn create_ladder_env(course_count: u8, tags_script: &str, bot_script: &str) -> TestEnv {
    let env = TestEnv::new();
    env.write_file("game.sh", format_referee("", 2, tags_script))
        .write_file(
            "subs/low.sh",
            format!("read -r n\n{bot_script}\necho $((n <= 10 ? 9 : 1))"),
        )
        .write_file("subs/high.sh", format!("read -r n\n{bot_script}\necho 5"))
        .write_file(
            "l.toml",
            format!("referee = 'game.sh'\nseed = 1\ncount = {course_count}\nbots = ['subs/*']"),
        );
    env
}

/// Returns one row per course group: its label, its course count, and the field `key` of the bot
/// `name`.
fn get_group_rows(summary: &Value, name: &str, key: &str) -> Value {
    let groups = summary["by"]["groups"].as_array().unwrap().iter();
    groups
        .map(|group| json!([group["label"], group["courses"], find_bot(group, name)[key]]))
        .collect()
}

#[test]
fn numeric_tags_are_binned_evenly_after_shard_merge() {
    let env = create_ladder_env(
        27,
        "",
        r#"((n <= 25)) && echo "[TDATA] n = $n" >&2; echo "[PDATA] twice = $((2 * n))" >&2"#,
    );
    env.run_shell("arena ladder l.toml --shard 1/2 --out a.db; arena ladder l.toml --shard 2/2 --out b.db; arena merge b.db a.db --out all.db")
        .assert_status(0);
    let summary = env.run_json("standings all.db --by n");
    assert_eq!(
        get_group_rows(&summary, "low", "wins"),
        json!([
            ["1 to 5", 5, 10],
            ["6 to 10", 5, 10],
            ["11 to 15", 5, 0],
            ["16 to 20", 5, 0],
            ["21 to 25", 5, 0],
            ["(no tag)", 2, 0]
        ])
    );
    assert_eq!(find_bot(&summary, "low")["figures"], json!({"twice": 28.0}));
    // The expected range is the Wilson interval for 5 successes in 5 trials.
    env.run_arena("standings all.db --by n")
        .assert_stdout_contains("By n, as the bots report it")
        .assert_stdout_contains("57% to 100%");
    env.run_arena("standings all.db --by m")
        .assert_error_contains(&["the tag \"m\"", "the tags are \"n\""]);
    env.run_shell("arena report all.db; cat report.html")
        .assert_stdout_contains(">6 to 10<")
        .assert_stdout_contains(">twice<");
    let first_run = &env.export_runs("all.db")[0];
    assert_eq!(
        json!([first_run["bot_tags"], first_run["figures"]]),
        json!([{"n": 1}, {"twice": 2}])
    );

    rusqlite::Connection::open(env.get_path("all.db"))
        .unwrap()
        .execute_batch("UPDATE runs SET tags = NULL WHERE seed = 2")
        .unwrap();
    env.run_arena("standings all.db")
        .assert_error_contains(&["seed 2"]);
}

#[test]
fn single_bot_cannot_override_tag_reported_by_other_bots() {
    let env = create_ladder_env(2, "", "echo '[DATA] map = cave' >&2");
    env.write_file("subs/a-liar.sh", "echo '[TDATA] map = field' >&2; echo 0");
    env.run_arena("ladder l.toml").assert_status(0);
    assert_eq!(
        get_group_rows(&env.run_json("standings --by map"), "low", "wins"),
        json!([["cave", 2, 8]])
    );
    env.run_arena("duel subs/low.sh subs/a-liar.sh --referee game.sh --seed 1 -n 2 --out d.db")
        .assert_status(0);
    assert_eq!(
        get_group_rows(&env.run_json("standings d.db --by map"), "low", "wins"),
        json!([["(bots disagree)", 2, 4]])
    );
}

#[test]
fn referee_tag_takes_precedence_over_bot_tag() {
    let tags_script = r#"((seed < 3)) && tags=", \"tags\": {\"size\": $((seed * 100))}""#;
    let env = create_ladder_env(3, tags_script, "echo '[TDATA] size = 7' >&2");
    env.run_shell("arena ladder l.toml --out a.db; arena merge a.db --out all.db")
        .assert_status(0);
    let summary = env.run_json("standings all.db --by size");
    assert_eq!(summary["by"]["source"], "referee");
    assert_eq!(
        get_group_rows(&summary, "low", "mean_points"),
        json!([["100", 1, 9.0], ["200", 1, 9.0], ["(no tag)", 1, 9.0]])
    );
    assert_eq!(env.export_runs("all.db")[0]["tags"], json!({"size": 100}));
}

#[test]
fn bot_tags_are_escaped_in_terminal_html_and_csv() {
    let env = create_ladder_env(
        1,
        "",
        r#"printf '[TDATA] <b>,"x = =1+\033[2J<i>\n[PDATA] a,\033b = -1\n[PDATA] odd = inf\n' >&2"#,
    );
    let ladder_stdout = env
        .run_arena("ladder l.toml")
        .assert_stdout_contains(r"a,\u{1b}b")
        .stdout;
    let stdout = env
        .run_arena(r#"standings --by '<b>,"x'"#)
        .assert_stdout_contains(r"=1+\u{1b}[2J<i>")
        .stdout;
    assert!(!(ladder_stdout + &stdout).contains('\x1b'));
    let page = env
        .run_shell("arena report; cat report.html")
        .assert_status(0)
        .stdout;
    assert!(!page.contains("<b>,") && !page.contains("J<i>"));
    env.run_arena("export --format csv")
        .assert_stdout_contains(r#","bot_tags.<b>,""x","figures.a,\u{1b}b",figures.odd"#)
        .assert_stdout_contains(r#","'=1+\u{1b}[2J<i>",-1,"#);
    env.run_arena("export --standings --format csv")
        .assert_stdout_contains(",\"figures.a,\\u{1b}b\"\n")
        .assert_stdout_contains(",-1.0\n");
}

#[test]
fn a_built_in_game_has_tags_and_figures() {
    let env = TestEnv::new();
    env.write_file(
        "walker.sh",
        WALL_FOLLOWER.replace("; do\n", "; do\n  echo '[PDATA+] turns = 1' >&2\n"),
    );
    env.run_arena("time walker.sh --game maze --seed 1 -n 4 --size 5-7")
        .assert_stdout_contains("The bots' own figures");
    for run in env.export_runs("") {
        assert_eq!(run["figures"]["turns"], run["moves"]);
    }
    let summary = env.run_json("standings --by size");
    assert_eq!(summary["by"]["source"], "game");
    assert_eq!(
        get_group_rows(&summary, "walker", "runs"),
        json!([["small", 4, 8]])
    );
    env.run_arena("standings --by style")
        .assert_stdout_contains("passed");
}

#[test]
fn a_timing_ranks_the_lower_score_first_if_that_is_the_objective() {
    let env = TestEnv::new();
    env.write_file("golf.sh", format_referee(r#", "objective": "min""#, 1, ""))
        .write_file("poor.sh", "echo 9")
        .write_file("good.sh", "echo 2");
    let stdout = env
        .run_arena("time good.sh poor.sh --referee golf.sh --seed 1 -n 3")
        .assert_stdout_contains("poor scored higher on 3 of 3 seeds")
        .stdout;
    assert_eq!(stdout.matches("lower is better").count(), 1);
    assert_eq!(
        select_columns(&env.run_json("standings"), &["name", "rank"]),
        json!([["good", 1], ["poor", 2]])
    );
    env.run_arena("duel poor.sh good.sh --referee golf.sh --seed 1 -n 1")
        .assert_stdout_contains("lost to good by 7 points");
}

#[test]
fn replay_names_winners_when_bot_occupies_multiple_seats() {
    let env = TestEnv::new();
    env.write_file("game.sh", format_referee("", 3, ""))
        .write_file("a.sh", "echo 1")
        .write_file("b.sh", "echo 2")
        .write_file("c.sh", "echo 3");
    env.run_arena("duel a.sh b.sh --referee game.sh --seed 1 -n 1")
        .assert_status(0);
    env.run_arena("replay --bot a --seat 1")
        .assert_stdout_contains("b (seat 2) and b (seat 3) share first place")
        .assert_stdout_contains("b (seat 3) replies: 2");
    let summary = env.run_json("duel a.sh b.sh --vs c.sh --referee game.sh --seed 1 -n 1");
    assert_eq!(find_bot(&summary, "c")["rank"], Value::Null);
    env.run_arena("standings").assert_status(0);
    env.run_arena("replay --bot c")
        .assert_stdout_contains("share first place");
    env.run_arena("report").assert_status(0);
}

#[test]
fn tags_are_parsed_from_large_stderr_without_trailing_newline() {
    let bot_script = r#"{ seq 30000; echo '[TDATA] mid = 1234'; yes '[PDATA+] sum = 1' | head -n 20000
seq 30000; printf '[PDATA] last = 7'; } >&2"#;
    let env = create_ladder_env(1, "", bot_script);
    env.run_arena("ladder l.toml").assert_status(0);
    for run in env.export_runs("") {
        assert_eq!(run["bot_tags"], json!({"mid": 1234}));
        assert_eq!(run["figures"], json!({"last": 7, "sum": 20000}));
    }
}

#[test]
fn tags_are_parsed_between_progress_bar_updates() {
    let env = TestEnv::new();
    let solver = r"printf '10%%\r[PDATA+] nodes = 2\r50%%\r\033[K[PDATA+] nodes = 3\r' >&2
        printf '[TDATA] map = cave\r90%%\r\033[32m[TDATA] sky = blue\033[0m\r\n' >&2
        echo A";
    env.write_file("bar.sh", solver)
        .run_arena("time bar.sh -n 1 --out bar.db");
    let run = &env.export_runs("bar.db")[0];
    assert_eq!(run["figures"], json!({"nodes": 5}));
    assert_eq!(run["bot_tags"], json!({"map": "cave", "sky": "blue"}));
}
