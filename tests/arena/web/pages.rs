//! Tests `arena serve` over HTTP. Tests that need a browser are in `tests/browser`.

use std::fs;

use itertools::Itertools;
use rustix::process::Signal;
use serde_json::Value;

use crate::support::env::{TestEnv, WALL_FOLLOWER, as_text, find_bot, get_project_path};
use crate::support::server::{TestServer, extract_replay_urls};

const LADDER_COMMAND: &str =
    "ladder house:explorer house:random house:wall-follower --size 9 --seed 1 --out l.db";

/// A referee that sends the seed to the bot and uses the bot's reply as its score.
const REFEREE: &str = r#"echo '{"players": 1, "mode": "per-move"}'; read -r seed; seed=${seed//[^0-9]/}
echo "{\"ask\": 1, \"input\": \"$seed\\n\", \"tags\": {\"n\": $seed, \"odd\": $((seed % 2))}}"; read -r answer
echo "{\"scores\": [${answer//[^0-9]/}]}""#;

fn serve_ladder(course_count: u32) -> (TestEnv, TestServer) {
    let env = TestEnv::new();
    env.run_arena(&format!("{LADDER_COMMAND} -n {course_count}"))
        .assert_status(0);
    let server = TestServer::start(&env, "l.db");
    (env, server)
}

/// Returns the replay URLs from all pages of `/runs` with the filter `query`.
fn list_replay_urls(server: &TestServer, query: &str) -> Vec<String> {
    let mut replay_urls = Vec::new();
    for page_number in 1.. {
        let page = server.fetch_page(&format!("/runs?{query}&page={page_number}"));
        replay_urls.extend(extract_replay_urls(&page));
        if page.contains("<a>Next</a>") {
            break;
        }
    }
    replay_urls
}

#[track_caller]
fn fetch_replay(server: &TestServer, url: &str) -> Value {
    serde_json::from_str(&server.fetch_page(url)).unwrap()
}

#[track_caller]
fn assert_contains(page: &str, expected_text: &str) {
    assert!(
        page.contains(expected_text),
        "no {expected_text:?} in:\n{page}"
    );
}

#[test]
fn every_run_is_listed_once_and_can_be_filtered_and_replayed() {
    let (env, server) = serve_ladder(20);
    let stored_runs = env.export_runs("l.db");
    let replay_urls = list_replay_urls(&server, "");
    assert_eq!(
        (replay_urls.len(), replay_urls.iter().unique().count()),
        (120, 120)
    );
    let replayed = replay_urls.iter().map(|url| {
        let runner = fetch_replay(&server, url)["runners"][0].take();
        let move_count = runner["steps"].as_array().unwrap().len() as u64;
        (
            runner["name"].to_string(),
            runner["seat"].as_u64(),
            Some(move_count),
        )
    });
    let exported = stored_runs.iter().map(|run| {
        let [seat, moves] = ["seat", "moves"].map(|key| run[key].as_u64());
        (run["bot"].to_string(), seat, moves)
    });
    assert_eq!(replayed.counts(), exported.counts());

    let failed_run = stored_runs.iter().find(|run| run["verdict"] != "escaped");
    let [name, verdict, style] =
        ["bot", "verdict", "style"].map(|key| as_text(&failed_run.unwrap()[key]));
    let matching_runs = stored_runs
        .iter()
        .filter(|run| run["bot"] == name && run["verdict"] == verdict && run["style"] == style);
    let query = format!("bot={name}&verdict={verdict}&tag=style={style}");
    assert_eq!(
        list_replay_urls(&server, &query).len(),
        matching_runs.count()
    );
    assert_eq!(
        list_replay_urls(&server, &format!("bot={name}&tag=")).len(),
        40
    );
    assert_contains(
        &server.fetch_page("/runs?verdict=crash"),
        "No stored run fits",
    );
}

#[test]
fn compare_and_ratings_pages_match_standings() {
    let (env, server) = serve_ladder(12);
    let standings = env.run_json("standings l.db --against random");
    let explorer = find_bot(&standings, "explorer");
    let [percentage, low, high] = ["against", "against_low", "against_high"]
        .map(|key| 100.0 * explorer[key].as_f64().unwrap());
    let page = server.fetch_page("/compare?bot=explorer&vs=random");
    assert_contains(
        &page,
        &format!("took {percentage:.1}% (95% interval {low:.1}% to {high:.1}%)"),
    );
    assert_contains(&page, "Where random lost worst to explorer");
    let loss_replay = fetch_replay(&server, extract_replay_urls(&page).last().unwrap());
    let names = [0, 1].map(|runner_index| as_text(&loss_replay["runners"][runner_index]["name"]));
    assert_eq!(names, ["random", "explorer"]);

    let [elo, low, high] =
        ["elo", "elo_low", "elo_high"].map(|key| explorer[key].as_f64().unwrap());
    assert_contains(
        &server.fetch_page("/ratings"),
        &format!("explorer: {elo:+.0} ({low:+.0} to {high:+.0})"),
    );
}

#[test]
fn scores_are_compared_course_by_course_and_by_tag() {
    let env = TestEnv::new();
    env.write_file("judge.sh", REFEREE)
        .write_file("top.sh", "echo 100")
        .write_file("low.sh", "read -r s; echo $((s % 2 ? 50 : 100))")
        .run_arena(
            "ladder top.sh low.sh --referee judge.sh --ranking relative --seed 0 -n 20 --out l.db",
        )
        .assert_status(0);
    let server = TestServer::start(&env, "l.db");
    let page = server.fetch_page("/compare");
    assert_contains(&page, "seed by seed, is +25 (95% interval");
    assert_contains(&page, "ahead on 10 and behind on 0");
    assert_contains(
        &page,
        "<th scope=\"row\"><span>1</span></th><td>10</td><td>+50</td>",
    );
    assert_contains(&server.fetch_page("/ratings"), "low: 75 (");
    // The range 3 to 9 does not equal any group of the tag `n`.
    assert_eq!(list_replay_urls(&server, "tag=n=3+to+9").len(), 14);
    let total_ranking_server = TestServer::start(&env, "l.db --ranking total");
    assert_contains(
        &total_ranking_server.fetch_page("/compare"),
        "is +500 (95% interval",
    );
    assert_contains(&total_ranking_server.fetch_page("/ratings"), "low: 75 (");
}

#[test]
fn server_tracks_creation_update_and_deletion_of_results_file() {
    let env = TestEnv::new();
    let server = TestServer::start(&env, "l.db");
    assert_contains(&server.fetch_page("/"), "Waiting for results in l.db");
    assert!(!env.get_path("l.db").exists());
    env.run_arena(&format!("{LADDER_COMMAND} -n 2"))
        .assert_status(0);
    server.wait_for_text("/runs", "Runs 1 to 12 of 12");
    let url = extract_replay_urls(&server.fetch_page("/runs?bot=random")).remove(0);
    let original_runner = fetch_replay(&server, &url)["runners"][0].take();

    env.write_file("new.sh", WALL_FOLLOWER)
        .run_arena(&format!(
            "{} -n 3",
            LADDER_COMMAND.replace("house:random", "new.sh")
        ))
        .assert_status(0);
    server.wait_for_text("/runs?bot=new", "Runs 1 to 6 of 6");
    assert_eq!(fetch_replay(&server, &url)["runners"][0], original_runner);

    fs::remove_file(env.get_path("l.db")).unwrap();
    server.wait_for_text("/", "Waiting for results");
    env.write_file("l.db", "not results");
    server.wait_for_text("/", "this is not a results file");
}

#[test]
fn previous_standings_are_served_until_later_event_has_results() {
    let (env, server) = serve_ladder(2);
    env.write_file("slow/main.sh", "sleep 50")
        .write_file("slow/bot.toml", "mode = 'persistent'");
    let later_ladder = env.spawn_arena(&format!("{LADDER_COMMAND} slow -n 2 --time-limit 60s"));
    server.wait_for_text("/", "A later event has begun");
    assert_contains(&server.fetch_page("/runs"), "Runs 1 to 12 of 12");
    later_ladder.send_signal(Signal::INT);
    env.wait_for_output(later_ladder).assert_status(130);
    env.run_arena(&format!("{LADDER_COMMAND} -n 3"))
        .assert_status(0);
    server.wait_for_text("/runs", "Runs 1 to 18 of 18");
    assert!(!server.fetch_page("/").contains("A later event"));
}

#[test]
fn complete_standings_are_served_while_new_bot_has_pending_runs() {
    let (env, server) = serve_ladder(3);
    env.run_arena(&format!("{LADDER_COMMAND} house:champion -n 1"))
        .assert_status(0);
    server.wait_for_text("/", "Catching up: champion.");
    assert_contains(&server.fetch_page("/"), "3 courses");
    assert_contains(&server.fetch_page("/runs"), "Runs 1 to 18 of 18");
    let latest_page = TestServer::start(&env, "l.db --event 2").fetch_page("/");
    assert!(latest_page.contains("champion") && !latest_page.contains("Catching up"));

    env.run_arena(&format!("{LADDER_COMMAND} house:champion -n 3"))
        .assert_status(0);
    server.wait_for_text("/runs", "Runs 1 to 24 of 24");
    assert!(!server.fetch_page("/").contains("Catching up"));
    assert_contains(&server.fetch_page("/runs"), "s charged</small>");
}

#[test]
fn every_results_fixture_is_served_without_modification() {
    let env = TestEnv::new();
    let fixture_entries = fs::read_dir(get_project_path("tests/results")).unwrap();
    for file in fixture_entries.map(|entry| entry.unwrap().path()) {
        if file.extension().is_none_or(|extension| extension != "db") {
            continue;
        }
        let bytes = fs::read(&file).unwrap();
        let mut server = TestServer::start(env.write_file("r.db", &bytes), "r.db");
        let home_response = server.get("/");
        assert_eq!(
            server
                .get_if_none_match("/", home_response.get_etag())
                .status,
            304
        );
        let replay_urls = list_replay_urls(&server, "");
        assert_eq!(replay_urls.len(), env.export_runs("r.db").len(), "{file:?}");
        for url in replay_urls
            .iter()
            .take(4)
            .chain(&extract_replay_urls(&home_response.body))
        {
            fetch_replay(&server, url);
        }
        let has_ratings = home_response.body.contains("./ratings");
        for path in ["/ratings", "/compare"] {
            assert_eq!(server.get(path).status, if has_ratings { 200 } else { 404 });
        }
        server.process.send_signal(Signal::INT);
        assert_eq!(server.process.0.wait().unwrap().code(), Some(130));
        assert_eq!(fs::read(env.get_path("r.db")).unwrap(), bytes);
        env.assert_cleaned_up();
    }
}

#[test]
fn server_accepts_only_read_methods_and_allowed_hosts() {
    let env = TestEnv::new();
    let server = TestServer::start(&env, "--allow-host Class.Example");
    assert!(server.host.starts_with("127.0.0.1:"));
    for (host, expected_status) in [
        ("localhost:9999", 200),
        ("[::1]:80", 200),
        ("192.0.2.7", 200),
        ("class.example:443", 200),
        ("other.example", 403),
        ("localhost.other.example", 403),
        ("127.0.0.1.other.example", 403),
        ("other.example@localhost", 403),
        ("", 403),
    ] {
        for path in ["/", "/live.js", "/replay"] {
            let response = server.send_request(&format!("HEAD {path} HTTP/1.1\r\nHost: {host}"));
            assert_eq!(
                response.status == 403,
                expected_status == 403,
                "{host} {path}"
            );
            assert_contains(&response.head, "default-src 'none'; script-src 'self';");
        }
    }
    assert_eq!(server.send_request("GET / HTTP/1.0").status, 400);
    for method in ["POST", "PUT", "DELETE"] {
        let request = format!("{method} /runs HTTP/1.1\r\nHost: localhost");
        assert_eq!(server.send_request(&request).status, 405);
    }
    let stderr = fs::read_to_string(env.get_path(".served")).unwrap();
    assert!(!stderr.contains("password"), "{stderr}");
    let (_, port) = server.host.split_once(':').unwrap();
    env.run_arena(&format!("serve --port {port}"))
        .assert_error_contains(&["is in use", "--port 0"]);
    // The arena prints the warning and then fails to read the file, so this command never serves a
    // request.
    env.write_file("notes.txt", "not results")
        .run_arena("serve notes.txt --host 0.0.0.0 --port 0")
        .assert_error_contains(&["no password", "seeds", "not a results file"]);
}

#[test]
fn invalid_url_returns_explanatory_message() {
    let (_env, server) = serve_ladder(2);
    for (path, expected_status, expected_message) in [
        ("/runs?page=0", 400, "page"),
        ("/runs?page=2", 404, "no page 2"),
        ("/runs?colour=red", 400, "unknown field"),
        ("/runs?bot=%3Cimg%3E", 404, "No bot"),
        ("/runs?verdict=%3Cimg%3E", 404, "the verdicts are"),
        ("/runs?tag=size", 400, "NAME=VALUE"),
        ("/runs?tag=%3Cimg%3E=1", 404, "No course has the tag"),
        ("/runs?tag=size=%22%3E%3Cimg%3E", 200, "No stored run fits"),
        ("/compare?vs=nobody", 404, "No bot"),
        ("/?move=-1", 400, "move"),
        ("/replay", 400, "Name a run"),
        ("/replay?replay=1-1-255-0-0", 400, "names no run"),
        (
            "/replay?replay=1-1-1-0-0.0.0.0.0.0.0.0.0",
            400,
            "names no run",
        ),
        ("/replay?replay=1-1-1-0-99", 404, "no run"),
        ("/replay?replay=1-1-1-0-0-99", 404, "no run"),
        ("/replay?replay=9-1-1-0-0", 404, "no run"),
        ("/../l.db", 404, "no such page"),
    ] {
        let response = server.get(path);
        assert_eq!(response.status, expected_status, "{path}");
        assert_contains(&response.body, expected_message);
        assert!(!response.body.contains("<img"), "{path}");
    }
}
