//! Tests the bytes read and the peak memory of commands that read a large ladder. No test in this
//! file measures time.

use bot_arena::internals::{AccessMode, LineupPolicy, Store};
use serde_json::json;

use crate::support::env::{TestEnv, wait_until};
use crate::support::large_ladder::LargeLadder;

/// Writes the results of a one-course round robin of `bot_count` bots. Returns the environment and
/// the number of matches.
fn create_round_robin(bot_count: usize) -> (TestEnv, u64) {
    let env = TestEnv::new();
    let ladder = LargeLadder {
        bot_count,
        course_count: 1,
        lineups: LineupPolicy::All,
        has_bot_tags: true,
        frame_bytes: 0,
    };
    let match_count = ladder.write_results(&env);
    (env, match_count)
}

/// Returns the number of bytes that the arena reads when run with `args`. The value comes from the
/// shell's `/proc/PID/io`, which includes the reads of exited children.
fn measure_bytes_read(env: &TestEnv, args: &str) -> u64 {
    let script = format!("arena {args} > /dev/null; read -r _ bytes < /proc/$$/io; echo $bytes");
    env.run_shell(&script)
        .assert_status(0)
        .stdout
        .trim()
        .parse()
        .unwrap()
}

fn measure_peak_memory_bytes(env: &TestEnv, args: &str) -> u64 {
    let mut arena = env.spawn_arena(args);
    let (peak_kib, _) = arena.measure_peak_usage();
    env.wait_for_output(arena).assert_status(0);
    peak_kib << 10
}

#[test]
fn report_does_not_scan_entire_course_for_each_replay() {
    // The course's data is larger than SQLite's page cache, so every scan of it adds to the bytes
    // read.
    let (env, _) = create_round_robin(130);
    let file_size = env.get_path("results/crowd.db").metadata().unwrap().len();
    let bytes_read = measure_bytes_read(&env, "report");
    assert!(
        bytes_read < 10 * file_size,
        "{bytes_read} bytes from a file of {file_size}"
    );
    let page = std::fs::read_to_string(env.get_path("report.html")).unwrap();
    assert!(page.matches("turn 20").count() >= 100);
}

#[test]
fn memory_per_tagged_match_is_bounded() {
    let (small_env, small_match_count) = create_round_robin(50);
    let (large_env, large_match_count) = create_round_robin(130);
    for args in ["replay", "report"] {
        let extra_bytes = measure_peak_memory_bytes(&large_env, args)
            .saturating_sub(measure_peak_memory_bytes(&small_env, args));
        let bytes_per_match = extra_bytes / (large_match_count - small_match_count);
        assert!(
            bytes_per_match < 2000,
            "{args} takes {bytes_per_match} bytes for a match"
        );
    }
}

/// Adds one event for each prefix of 3 or more participants, then an event with an unplayed course,
/// then an event with an unplayed bot version. Returns the total number of stored events.
fn add_event_history(env: &TestEnv) -> usize {
    // Retries, because a child process forked by another test may briefly hold an inherited
    // descriptor for the file's previous lock.
    let mut store = None;
    wait_until("the file is free", || {
        store = Store::open(&env.get_path("results/crowd.db"), AccessMode::Extend).ok();
        store.is_some()
    });
    let mut store = store.unwrap();
    let full_event = store.read_events().unwrap().pop().unwrap();
    let mut event = full_event.clone();
    for bot_count in 3..=full_event.participants.len() {
        event.participants = full_event.participants[..bot_count].to_vec();
        store.add_event(&event).unwrap();
    }
    event.courses.count += 1;
    store.add_event(&event).unwrap();
    event.participants[0].version = Some(
        store
            .add_version("b0", "", &event.settings_hash, 0)
            .unwrap(),
    );
    store.add_event(&event).unwrap();
    store.commit().unwrap();
    store.read_events().unwrap().len()
}

#[test]
fn the_events_of_a_ladder_are_listed_in_one_pass() {
    let env = TestEnv::new();
    let ladder = LargeLadder {
        bot_count: 20,
        course_count: 40,
        lineups: LineupPolicy::All,
        has_bot_tags: false,
        frame_bytes: 0,
    };
    ladder.write_results(&env);
    let event_count = add_event_history(&env);
    let file_size = env.get_path("results/crowd.db").metadata().unwrap().len();
    let bytes_read = measure_bytes_read(&env, "standings --list");
    assert!(
        bytes_read < 3 * file_size,
        "{bytes_read} bytes from a file of {file_size}"
    );

    let mut expected = vec![json!([40, true]); event_count];
    expected[0] = json!([1, true]);
    expected[event_count - 2] = json!([40, false]);
    expected[event_count - 1] = json!([0, false]);
    let event_list = env.run_json("standings --list");
    let states = event_list["events"].as_array().unwrap().iter();
    let states = states.map(|event| json!([event["courses"], event["finished"]]));
    assert_eq!(states.collect::<Vec<_>>(), expected);
}

#[test]
fn event_list_and_standings_have_same_course_count_for_sampled_lineups() {
    let env = TestEnv::new();
    let ladder = LargeLadder {
        bot_count: 6,
        course_count: 12,
        lineups: LineupPolicy::Sample,
        has_bot_tags: false,
        frame_bytes: 0,
    };
    ladder.write_results(&env);
    add_event_history(&env);
    let event_list = env.run_json("standings --list");
    for event in event_list["events"].as_array().unwrap() {
        let standings = env.run_json(&format!("standings --event {}", event["event"]));
        assert_eq!(event["courses"], standings["courses"], "{event}");
    }
}

#[test]
fn report_stops_reading_replays_at_size_limit() {
    let env = TestEnv::new();
    let ladder = LargeLadder {
        bot_count: 60,
        course_count: 6,
        lineups: LineupPolicy::Sample,
        has_bot_tags: false,
        frame_bytes: 300_000,
    };
    ladder.write_results(&env);
    let file_size = env.get_path("results/crowd.db").metadata().unwrap().len();
    let bytes_read = measure_bytes_read(&env, "report");
    assert!(
        bytes_read < file_size / 2,
        "{bytes_read} bytes from a file of {file_size}"
    );
}
