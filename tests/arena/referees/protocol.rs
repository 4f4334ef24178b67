//! Tests the optional parts of the referee protocol: player counts, reply lengths, time limits and
//! faults.

use serde_json::{Value, json};

use crate::support::env::{TestEnv, as_text, select_columns};

const ECHO_BOT: &str = r#"while read -r line; do echo "$line"; done"#;

fn build_single_player_greeting(mode: &str) -> Value {
    json!({"players": 1, "mode": mode})
}

/// Returns a request message that sends `input` to seat 1, with the additional JSON fields in
/// `fields`.
fn build_request(input: &str, mut fields: Value) -> Value {
    fields["ask"] = json!(1);
    fields["input"] = json!(input);
    fields
}

/// Returns the source of a referee that prints `messages` in order and ignores the arena's
/// responses.
fn format_scripted_referee(messages: &[Value]) -> String {
    let lines = messages
        .iter()
        .map(|message| format!("printf '%s\\n' '{message}'; read -r _\n"));
    lines.collect()
}

/// Plays `bot_source` in a one-player game whose referee sends `requests` and then awards a score
/// of 1. Returns the exported run.
fn run_single_player(
    env: &TestEnv,
    mode: &str,
    requests: &[Value],
    bot_source: &str,
    flags: &str,
) -> Value {
    let messages = [
        &[build_single_player_greeting(mode)],
        requests,
        &[json!({"scores": [1]})],
    ]
    .concat();
    env.write_file("game.sh", format_scripted_referee(&messages))
        .write_file("bot.sh", bot_source);
    env.run_json(&format!("time bot.sh --referee game.sh -n 1 {flags}"));
    env.export_runs("").remove(0)
}

#[track_caller]
fn assert_verdict(run: &Value, expected_verdict: &str, detail_substrings: &[&str]) {
    let has_all_substrings = detail_substrings
        .iter()
        .all(|substring| as_text(&run["detail"]).contains(substring));
    assert!(
        run["verdict"] == expected_verdict && has_all_substrings,
        "{run}"
    );
}

#[test]
fn reply_has_requested_length_and_remaining_output_is_buffered() {
    let requests = [
        build_request("a\n", json!({"lines": 0})),
        build_request("b\nc\n", json!({"lines": 2})),
        build_request("not END\n\nEND 1\nEND 2\n", json!({"until": "END"})),
        build_request("d\n", json!({})),
        build_request("", json!({"lines": 1})),
    ];
    let run = run_single_player(&TestEnv::new(), "persistent", &requests, ECHO_BOT, "");
    assert_eq!(
        run["replies"],
        json!(["", "a\nb", "c\nnot END\n\nEND 1", "END 2", "d"])
    );
    assert_verdict(&run, "scored", &[]);
}

#[test]
fn per_move_bot_restarts_for_each_request_and_reply_is_truncated() {
    let requests = [
        build_request("a\n", json!({"lines": 0})),
        build_request("b\r\nc\n", json!({"lines": 2})),
        build_request("END", json!({"until": "EN"})),
        build_request("", json!({"lines": 9})),
    ];
    let run = run_single_player(
        &TestEnv::new(),
        "per-move",
        &requests,
        "cat >>seen; cat seen",
        "",
    );
    assert_eq!(run["replies"], json!(["", "a\nb", "a\nb\nc\nEND"]));
    assert_verdict(
        &run,
        "bad_reply",
        &["move 4: exited after printing 4 of 9 lines"],
    );
}

#[test]
fn time_limit_covers_all_reply_lines_and_timeout_reports_line_count() {
    let env = TestEnv::new();
    let slow_bot =
        "echo 1; echo 2; for _ in 1 2 3 4 5 6; do sleep 0.2; printf .; done; echo; sleep 9";
    let slow_bot = format!("read -r _; {slow_bot}");
    for mode in ["persistent", "per-move"] {
        for (fields, expected_message) in [
            (json!({"lines": 3, "time_limit_ms": 400}), "2 of 3 lines"),
            (
                json!({"until": "END", "time_limit_ms": 400}),
                "2 lines, and none that starts with \"END\"",
            ),
        ] {
            let run =
                run_single_player(&env, mode, &[build_request("go\n", fields)], &slow_bot, "");
            assert_verdict(
                &run,
                "timeout",
                &["no reply within 400ms", expected_message],
            );
        }
    }
    let slow_lines_bot = "read -r _; for _ in 1 2 3 4 5 6 7 8; do sleep 0.2; echo; done";
    let eight_line_request = build_request("go\n", json!({"lines": 8, "time_limit_ms": 500}));
    assert_verdict(
        &run_single_player(
            &env,
            "persistent",
            &[eight_line_request],
            slow_lines_bot,
            "",
        ),
        "timeout",
        &["of 8 lines"],
    );
    let terminator_request = build_request("go\n", json!({"until": "END"}));
    let large_output_bot = "yes 0123456789 | head -c 3000000; sleep 9";
    assert_verdict(
        &run_single_player(
            &env,
            "persistent",
            &[terminator_request],
            large_output_bot,
            "",
        ),
        "over_limit",
        &[],
    );
}

#[test]
fn request_time_limit_overrides_event_limit_for_one_turn() {
    let env = TestEnv::new();
    let bot_source = r#"while read -r nap; do sleep "$nap"; echo ok; done"#;
    let requests = [
        build_request("0.5\n", json!({"time_limit_ms": 3000})),
        build_request("0.9\n", json!({})),
    ];
    for mode in ["persistent", "per-move"] {
        let run = run_single_player(&env, mode, &requests, bot_source, "--time-limit 200ms");
        assert_verdict(&run, "timeout", &["move 2: no reply within 200ms"]);
    }
}

#[test]
fn input_only_request_preserves_startup_time_and_adds_only_its_explicit_limit() {
    let env = TestEnv::new();
    let turn_request = build_request("turn\n", json!({"time_limit_ms": 150}));
    let build_requests = |fields: Value| {
        [
            build_request("map\n", fields),
            turn_request.clone(),
            turn_request.clone(),
        ]
    };
    let slow_startup_bot = format!("sleep 0.6; read -r _; {ECHO_BOT}");
    let run = run_single_player(
        &env,
        "persistent",
        &build_requests(json!({"lines": 0})),
        &slow_startup_bot,
        "",
    );
    assert_verdict(&run, "scored", &[]);

    let slow_preprocessing_bot = format!("read -r _; sleep 0.6; {ECHO_BOT}");
    let run = run_single_player(
        &env,
        "persistent",
        &build_requests(json!({"lines": 0})),
        &slow_preprocessing_bot,
        "",
    );
    assert_verdict(&run, "timeout", &["move 2: no reply within 150ms"]);

    let requests_with_time_limit = build_requests(json!({"lines": 0, "time_limit_ms": 2000}));
    assert_verdict(
        &run_single_player(
            &env,
            "persistent",
            &requests_with_time_limit,
            &slow_preprocessing_bot,
            "",
        ),
        "scored",
        &[],
    );
    let slow_last_move_bot = "read -r _; read -r _; echo 1; read -r _; sleep 0.6; echo 2";
    let run = run_single_player(
        &env,
        "persistent",
        &requests_with_time_limit,
        slow_last_move_bot,
        "",
    );
    assert_verdict(&run, "timeout", &["move 3: no reply within 150ms"]);
}

#[test]
fn final_input_is_delivered_and_does_not_block_if_unread() {
    let env = TestEnv::new();
    let final_request = build_request(
        &format!("{}\nfarewell\n", "x".repeat(300_000)),
        json!({"lines": 0}),
    );
    let logging_bot = r#"while read -r line; do echo "heard ${line:0:8}" >&2; echo ok; done"#;
    for requests in [
        vec![final_request.clone()],
        vec![build_request("go\n", json!({})), final_request],
    ] {
        let run = run_single_player(
            &env,
            "persistent",
            &requests,
            logging_bot,
            "--time-limit 20s",
        );
        assert_verdict(&run, "scored", &[]);
        env.run_arena("replay")
            .assert_stdout_contains("heard farewell");
        for non_reading_script in ["echo ok; sleep 60", "echo ok; exit 3"] {
            let flags = "--time-limit 100ms --startup-time-limit 100ms";
            let run = run_single_player(
                &env,
                "persistent",
                &requests,
                &format!("read -rn1 _; {non_reading_script}"),
                flags,
            );
            assert_verdict(&run, "scored", &[]);
            assert!(run["wall_ms"].as_f64() < Some(30_000.0), "{run}");
        }
    }
}

#[test]
fn computation_after_a_reply_is_charged_to_the_next_turn() {
    let env = TestEnv::new();
    env.compile_c_program("ponder", &[]).write_file(
        "nap.sh",
        "read -r _; sleep 0.7; echo ok; read -r _; echo ok",
    );
    for (time_limit_ms, expected_verdict, detail) in
        [(1000, "scored", ""), (100, "timeout", "100ms")]
    {
        let referee_source = format_scripted_referee(&[
            json!({"players": 2, "mode": "persistent"}),
            build_request("go\n", json!({"time_limit_ms": 1000})),
            json!({"ask": 2, "input": "go\n", "time_limit_ms": 3000}),
            build_request("go\n", json!({"time_limit_ms": time_limit_ms})),
            json!({"scores": [1, 0]}),
        ]);
        env.write_file("game.sh", referee_source);
        env.run_json("duel ./ponder nap.sh --referee game.sh -n 1 --time-limit 50ms");
        let runs = env.export_runs("");
        let first_seat_run = runs
            .iter()
            .find(|run| run["bot"] == "ponder" && run["seat"] == 1);
        assert_verdict(first_seat_run.unwrap(), expected_verdict, &[detail]);
    }
}

#[test]
fn referee_declared_fault_fails_run_and_preserves_score() {
    let env = TestEnv::new();
    let reason = format!("moved into a wall{}", "!".repeat(5000));
    let final_message = json!({"scores": [7], "faults": [reason]});
    env.write_file(
        "game.sh",
        format_scripted_referee(&[
            build_single_player_greeting("persistent"),
            build_request("go\n", json!({})),
            final_message,
        ]),
    );
    env.write_file("wall.sh", ECHO_BOT)
        .write_file("dies.sh", "exit 1");
    env.run_arena("time wall.sh --referee game.sh -n 2")
        .assert_status(1)
        .assert_stdout_contains("moved into a wall");
    let run = &env.export_runs("")[0];
    assert_verdict(run, "bad_reply", &["moved into a wall"]);
    assert!(run["score"] == 7.0 && as_text(&run["detail"]).len() <= 1000);
    env.run_json("time dies.sh --referee game.sh -n 1");
    assert_verdict(&env.export_runs("")[0], "crash", &[]);
}

/// Returns the source of a referee that prints `greeting` and uses each seat's reply as its score.
/// The match's `note` echoes the arena's first message.
fn format_auction_referee(greeting: &Value) -> String {
    format!(
        r#"echo '{greeting}'; read -r start; players={}
[[ $start =~ players\":([0-9]) ]] && players=${{BASH_REMATCH[1]}}
for ((seat = 1; seat <= players; seat++)); do
  echo "{{\"ask\": $seat, \"input\": \"bid\\n\"}}"; read -r answer; scores+=",${{answer//[^0-9]/}}"
done
echo "{{\"scores\": [${{scores:1}}], \"note\": \"${{start//\"/}}\"}}""#,
        greeting["players"].as_u64().unwrap_or(0)
    )
}

fn create_auction_env(greeting: &Value) -> TestEnv {
    let env = TestEnv::new();
    env.write_file("game.sh", format_auction_referee(greeting));
    for (name, bid) in [("low.sh", 1), ("high.sh", 2)] {
        env.write_file(name, format!("while read -r _; do echo {bid}; done"));
    }
    env
}

const DUEL_COMMAND: &str = "duel high.sh low.sh --referee game.sh -n 1 --seed 5";

#[test]
fn player_count_is_sent_only_to_referee_with_player_range() {
    for (players, flags, expected_start_message) in [
        (json!(3), "--players 3", "{seed:5}"),
        (json!([1, 4]), "", "{seed:5,players:2}"),
        (json!([3, 4]), "", "{seed:5,players:3}"),
        (json!([2, 4]), "--players 4", "{seed:5,players:4}"),
    ] {
        let env = create_auction_env(&json!({"players": players, "mode": "persistent"}));
        env.run_json(&format!("{DUEL_COMMAND} {flags}"));
        assert_eq!(env.export_runs("")[0]["detail"], expected_start_message);
    }
}

#[test]
fn objective_comes_from_referee_or_falls_back_to_flag() {
    for (objective, flags, winner) in [
        (json!("min"), "", "low"),
        (json!("min"), "--objective min", "low"),
        (json!(null), "--objective min", "low"),
        (json!(null), "", "high"),
    ] {
        let env = create_auction_env(
            &json!({"players": 2, "mode": "persistent", "objective": objective}),
        );
        for summary in [
            env.run_json(&format!("{DUEL_COMMAND} {flags}")),
            env.run_json("standings"),
        ] {
            assert_eq!(
                crate::support::env::find_bot(&summary, winner)["wins"],
                2,
                "{flags}"
            );
        }
    }
}

#[test]
fn option_unsupported_by_referee_is_rejected() {
    let env =
        create_auction_env(&json!({"players": [2, 4], "mode": "persistent", "objective": "min"}));
    for (flags, expected_message) in [
        ("--players 5", "is for 2 to 4 players, not 5"),
        ("--objective max", "has the objective min, not max"),
        ("--league 3", "has no leagues"),
    ] {
        env.run_arena(&format!("{DUEL_COMMAND} {flags}"))
            .assert_error_contains(&["the referee game", expected_message]);
    }
}

#[test]
fn eight_seats_run_at_minimum_file_descriptor_limit() {
    for mode in ["persistent", "per-move"] {
        let env = create_auction_env(&json!({"players": 8, "mode": mode}));
        let summary = env
            .run_shell(&format!("ulimit -n 256; arena {DUEL_COMMAND} -j 2 --json"))
            .assert_status(0)
            .parse_json();
        assert_eq!(
            select_columns(&summary, &["name"]),
            json!([["high"], ["low"]])
        );
        let runs = env.export_runs("");
        assert!(runs.iter().all(|run| run["verdict"] == "scored"));
        assert!(runs.iter().any(|run| run["seat"] == 8));
        env.assert_cleaned_up();
    }
}

#[test]
fn invalid_referee_message_is_an_error_that_names_the_bots() {
    let env = create_auction_env(&json!({}));
    let excess_tags: serde_json::Map<_, _> =
        (0..33).map(|tag| (tag.to_string(), json!(1))).collect();
    for (message, expected_message) in [
        (
            build_request("", json!({"lines": -1})),
            "\"lines\" must be a whole number from 0 to 100,000",
        ),
        (
            build_request("", json!({"lines": 1, "until": "x"})),
            "not both",
        ),
        (build_request("", json!({"until": ""})), "\"until\" must be"),
        (build_request("", json!({"until": "END\n"})), "no line end"),
        (
            build_request("", json!({"time_limit_ms": 0})),
            "from 1 to 3,600,000",
        ),
        (
            build_request("", json!({"time_limit_ms": 1e300})),
            "from 1 to 3,600,000",
        ),
        (
            build_request("", json!({"faults": [null, null]})),
            "belongs in the last message",
        ),
        (
            build_request("", json!({"tags": {"size": [1]}})),
            "the tag \"size\" must be a number",
        ),
        (
            build_request("", json!({"tags": {"kind": "x".repeat(65)}})),
            "at most 64",
        ),
        (
            build_request("", json!({"tags": excess_tags})),
            "at most 32 tags",
        ),
        (
            json!({"scores": [1, 0], "faults": ["x"]}),
            "1 faults for 2 players",
        ),
        (json!({"scores": [1, 0], "lines": 1}), "belong in an ask"),
    ] {
        env.write_file(
            "game.sh",
            format_scripted_referee(&[json!({"players": 2, "mode": "persistent"}), message]),
        );
        env.run_arena(&format!("{DUEL_COMMAND} -j 1"))
            .assert_error_contains(&[
                "message 2",
                expected_message,
                "high in seat 1, low in seat 2",
            ]);
    }
    for players in [
        json!(0),
        json!([4, 2]),
        json!([2, 9]),
        json!([2, 3, 4]),
        json!("2"),
    ] {
        env.write_file(
            "game.sh",
            format_scripted_referee(&[json!({"players": players, "mode": "persistent"})]),
        );
        env.run_arena(DUEL_COMMAND)
            .assert_error_contains(&["message 1", "from 1 to 8"]);
    }
}

#[test]
fn killed_referee_is_retried_and_third_kill_is_an_error() {
    let env = create_auction_env(&json!({}));
    let referee_source = format_auction_referee(&json!({"players": 2, "mode": "persistent"}));
    let marker_path = env.get_path("killed").display().to_string();
    // A referee process that is started only to read its greeting may get EOF on stdin. That
    // process must exit without creating the marker file.
    let kill_once_script = format!(
        "read -r start || exit; [[ -e {marker_path} ]] || {{ : >{marker_path}; kill -9 $$; }};"
    );
    env.write_file(
        "game.sh",
        referee_source.replace("read -r start;", &kill_once_script),
    );
    env.run_json(&format!("{DUEL_COMMAND} -j 1 --no-sandbox"));
    let runs = env.export_runs("");
    assert_eq!(runs.iter().filter(|run| run["attempts"] == 2).count(), 2);
    assert!(runs.iter().all(|run| run["verdict"] == "scored"));

    env.write_file(
        "game.sh",
        referee_source.replace("read -r start;", "read -r start; exit 137;"),
    );
    env.run_arena(&format!("{DUEL_COMMAND} -j 1"))
        .assert_error_contains(&["status 137", "high in seat 1"]);
}

#[test]
fn input_only_requests_distinguish_courses() {
    let env = TestEnv::new();
    let requests = [
        build_request("rules\n", json!({"lines": 0})),
        build_request("MAP\n", json!({"lines": 0})),
        build_request("go\n", json!({})),
    ];
    let referee_source = format_scripted_referee(
        &[
            &[build_single_player_greeting("persistent")],
            &requests[..],
            &[json!({"scores": [1]})],
        ]
        .concat(),
    );
    let referee_source = referee_source
        .replacen("read -r _", "read -r start", 1)
        .replace("MAP", "'$((${start//[^0-9]/} % 3))'");
    env.write_file("game.sh", referee_source)
        .write_file("a.sh", "echo 1")
        .write_file("b.sh", "echo 2");
    assert_eq!(
        env.run_json("duel a.sh b.sh --referee game.sh -n 9 --seed 1")["distinct_courses"],
        3
    );
}
