//! Benchmarks events with many participants, and workloads that the speed table does not cover.

use bot_arena::internals::{
    AccessMode, EncodedMatch, Event, Lineup, LineupPolicy, PlayedCourse, ReadMode, Store,
    StoreError,
};
use itertools::Itertools;

use crate::measure_seconds;
use crate::support::env::{TestEnv, get_project_path, has_tool};
use crate::support::large_ladder::LargeLadder;

fn benchmark_command(env: &TestEnv, label: &str, command_line: &str) {
    let mut peak_kib = 0;
    let elapsed_seconds = measure_seconds(|| {
        let mut arena = env.spawn_arena(command_line);
        peak_kib = arena.measure_peak_usage().0;
        assert!(arena.0.wait().unwrap().code() < Some(2), "{command_line}");
    });
    println!(
        "{label:52} {elapsed_seconds:7.3} s {:5} MiB",
        peak_kib >> 10
    );
}

pub const HOUSE_BOTS: [&str; 4] = ["explorer", "wall-follower", "random", "champion"];

pub fn write_ladder_config(env: &TestEnv, bot_count: usize) {
    let participants = (0..bot_count)
        .map(|bot_index| format!("'b{bot_index}=house:{}'", HOUSE_BOTS[bot_index % 4]));
    env.write_file(
        "field.toml",
        format!(
            "game = 'maze'\nseed = 1\ncount = 1000\nbots = [{}]",
            participants.format(", ")
        ),
    );
}

pub fn benchmark_standings() {
    let env = TestEnv::new();
    write_ladder_config(&env, 40);
    benchmark_command(
        &env,
        "40 bots on 1,000 courses, played",
        "ladder field.toml",
    );
    benchmark_command(&env, "  again, unchanged (target 1 s)", "ladder field.toml");
    benchmark_command(&env, "  its report (target 3 s)", "report");
    println!(
        "  the report takes {:.1} MB (target 5 MB)",
        env.get_path("report.html").metadata().unwrap().len() as f64 / 1e6
    );
    // The other 360 bots are duplicates of the first 40, so their runs are copied instead of
    // played.
    write_ladder_config(&env, 400);
    env.run_arena("ladder field.toml -n 1").assert_status(0);
    copy_runs(&env.get_path("results/field.db"), 40);
    benchmark_command(
        &env,
        "400 bots, unchanged (target 15 s, 256 MiB)",
        "ladder field.toml",
    );
    benchmark_command(&env, "  export of its 800,000 runs", "export");
}

/// Copies the runs of the first event, which has `played_bot_count` bots, to the second event. Bot
/// `i` receives the runs of bot `i % played_bot_count`.
fn copy_runs(results_path: &std::path::Path, played_bot_count: usize) {
    let store = Store::open(results_path, AccessMode::Extend).unwrap();
    let events = store.read_events().unwrap();
    let large_event = Event {
        courses: events[0].courses.clone(),
        ..events[1].clone()
    };
    let copy_course = |stored_course: PlayedCourse| {
        for stored_match in stored_course.matches {
            let transcripts = vec![store.read_encoded_transcript(&stored_match.transcripts[0])?];
            let lineup = stored_match.result.key.lineup;
            let mut encoded_match = EncodedMatch {
                course: stored_course.metadata.clone(),
                case: None,
                result: stored_match.result,
                transcripts,
                generation: 0,
            };
            for bot_index in (lineup.iter_bot_indices().next().unwrap()
                ..large_event.participants.len())
                .step_by(played_bot_count)
            {
                encoded_match.result.key.lineup = Lineup::new(lineup.first_seat(), [bot_index]);
                store.add_match(&large_event, &encoded_match)?;
            }
        }
        Ok::<(), StoreError>(())
    };
    store
        .for_each_course(&events[0], ReadMode::WithTranscripts, copy_course)
        .unwrap();
    store.commit().unwrap();
}

/// Times `replay` and `report` on large refereed ladders. With `LineupPolicy::All`, doubling the
/// bot count quadruples the match count.
pub fn benchmark_refereed_ladders() {
    println!("Targets: time in step with the matches, and under 64 MiB.");
    for (bot_count, course_count, lineups, has_bot_tags) in [
        (50, 2, LineupPolicy::All, false),
        (100, 2, LineupPolicy::All, false),
        (200, 2, LineupPolicy::All, false),
        (200, 2, LineupPolicy::All, true),
        (200, 200, LineupPolicy::Sample, false),
    ] {
        let env = TestEnv::new();
        let ladder = LargeLadder {
            bot_count,
            course_count,
            lineups,
            has_bot_tags,
            frame_bytes: 0,
        };
        let match_count = ladder.write_results(&env);
        let tags_suffix = if has_bot_tags {
            ", which print tags"
        } else {
            ""
        };
        println!(
            "{bot_count} refereed bots{tags_suffix}: {match_count} matches on {course_count} courses"
        );
        for command_line in ["replay", "replay --bot b7 --seed 2", "report"] {
            benchmark_command(&env, &format!("  {command_line}"), command_line);
        }
    }
}

pub fn benchmark_misc_workloads() {
    let env = TestEnv::new();
    env.compile_c_program("pacer", &[]).write_file(
        "tiny.toml",
        "game = 'maze'\nbots = ['house:explorer']\n[maze]\nsize = 5",
    );
    benchmark_command(
        &env,
        "a duel of one course",
        "duel house:champion house:explorer -n 1",
    );
    benchmark_command(
        &env,
        "configs/maze.toml: 1,600 runs",
        &format!(
            "ladder '{}' --seed 1",
            get_project_path("configs/maze.toml")
        ),
    );
    benchmark_command(
        &env,
        "a house bot on 5x5 mazes: 10,000 runs",
        "ladder tiny.toml -n 5000",
    );
    benchmark_command(
        &env,
        "house:optimal on a road of 30,000 rows",
        "time house:optimal --length 30000 -n 1 --seed 1",
    );
    for (_, file) in [
        ("python3", "starter.py"),
        ("node", "starter.js"),
        ("javac", "Starter.java"),
    ]
    .into_iter()
    .filter(|(tool, _)| has_tool(tool))
    {
        let command_line = format!(
            "duel '{}' house:explorer --seed 1",
            get_project_path(&format!("bots/starters/maze/{file}"))
        );
        env.run_arena(&format!("{command_line} -n 1"))
            .assert_status(0);
        benchmark_command(
            &env,
            &format!("{file}: a duel of one course"),
            &format!("{command_line} -n 1"),
        );
        benchmark_command(
            &env,
            &format!("{file}: a duel of 100 courses"),
            &command_line,
        );
    }
    benchmark_command(
        &env,
        "1,000,000 runs of a C solver",
        "time './pacer road' --length 18 -n 1000000 -j 2",
    );
    benchmark_command(&env, "  export of those", "export");
}

/// Measures `house:champion` and `house:optimal` on seeds that were not used to fit the champion's
/// parameters.
pub fn benchmark_champion() {
    let env = TestEnv::new();
    let duel = env.run_json("duel house:champion house:explorer --seed 900000 -n 2000");
    println!(
        "champion against explorer: {}; by style: {}",
        duel["duel"]["score"], duel["duel"]["by_style"]
    );
    env.run_arena("time house:champion --game maze --seed 900000 -n 2000")
        .assert_status(0);
    let sum_column = |key: &str| {
        env.export_runs("")
            .iter()
            .map(|run| run[key].as_f64().unwrap())
            .sum::<f64>()
    };
    println!(
        "it escapes every time, at {:.0} µs a move, start-up included (target 100)",
        1e3 * sum_column("wall_ms") / sum_column("moves")
    );
    env.run_arena("time house:optimal --seed 900000 -n 2000")
        .assert_status(0);
    println!(
        "optimal equals par on {} of 2000 roads",
        env.export_runs("")
            .iter()
            .filter(|run| run["moves"] == run["par"])
            .count()
    );
}
