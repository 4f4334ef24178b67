//! Tests `arena knockout`, which plays a bracket among the top-ranked bots of a ladder.

use std::collections::HashSet;
use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::env::{
    CommandOutput, SMALLEST_MAZE, TestEnv, WALL_FOLLOWER, as_text, get_project_path, has_tool,
    wait_until,
};

/// Creates a `TestEnv` with `solver_count` solvers, where solver `sN` scores N. `settings` is
/// prepended to the config.
fn create_solver_env(solver_count: u32, settings: &str) -> TestEnv {
    let env = TestEnv::create_batch_problem();
    for number in 1..=solver_count {
        env.write_file(&format!("class/s{number}.sh"), format!("echo {number}"));
    }
    let config = format!("{settings}\nreferee = 'tools'\ncount = 2\nbots = ['class/*']");
    env.write_file("c.toml", config);
    env
}

/// Returns one string per series of `bracket`, in round order, with its two bots, its winner and
/// the deciding rule.
fn format_series_results(bracket: &Value) -> Vec<String> {
    let rounds = bracket["rounds"].as_array().unwrap().iter();
    let all_series = rounds.flat_map(|round| round["ties"].as_array().unwrap());
    all_series
        .map(|series| {
            let [upper, lower] = [0, 1].map(|side| as_text(&series["bots"][side]["name"]));
            let (winner, deciding_rule) =
                (as_text(&series["winner"]), as_text(&series["decided_by"]));
            format!("{upper}-{lower} {winner} {deciding_rule}")
        })
        .collect()
}

fn collect_seeds(env: &TestEnv, file: &str) -> HashSet<u64> {
    let runs = env.export_runs(file);
    runs.iter().filter_map(|run| run["seed"].as_u64()).collect()
}

#[test]
fn top_seeds_get_byes_and_each_round_uses_new_courses() {
    let env = create_solver_env(6, "objective = 'max'");
    env.run_arena("ladder c.toml --out l.db").assert_status(0);
    let ladder_bytes = fs::read(env.get_path("l.db")).unwrap();
    let bracket = env.run_json("knockout l.db --top 5 -n 2 --out k.db");
    let expected = [
        "s6- s6 bye",
        "s3-s2 s3 points",
        "s5- s5 bye",
        "s4- s4 bye",
        "s6-s3 s6 points",
        "s5-s4 s5 points",
        "s6-s5 s6 points",
    ];
    assert_eq!(format_series_results(&bracket), expected);
    assert_eq!(bracket["winner"], "s6");
    assert_eq!(bracket["rounds"][1]["ties"][0]["bots"][1]["points"], 50.0);
    assert_eq!(collect_seeds(&env, "k.db").len(), 6);
    assert!(collect_seeds(&env, "k.db").is_disjoint(&collect_seeds(&env, "l.db")));
    assert_eq!(fs::read(env.get_path("l.db")).unwrap(), ladder_bytes);

    assert_eq!(env.run_json("standings k.db"), bracket);
    env.run_arena("standings k.db")
        .assert_stdout_contains("Winner: s6");
    assert_eq!(
        env.run_json("standings k.db --list")["events"][0]["finished"],
        true
    );
    env.run_arena("export k.db --standings --format csv")
        .assert_stdout_contains("\"s4\",3,3,3,\"s5\"");
    env.run_arena("replay k.db --bot s4 --vs s5")
        .assert_status(0);
    let page = env
        .run_shell("arena report k.db; cat report.html")
        .assert_status(0)
        .stdout;
    assert_eq!(page.matches("<button data-replay").count(), 4);

    env.run_arena("standings k.db --ranking total")
        .assert_error_contains(&["leave out --ranking"]);
    env.run_arena("knockout k.db")
        .assert_error_contains(&["holds a knockout"]);
    env.run_arena("knockout l.db --top 7")
        .assert_error_contains(&["6 playable"]);
    env.run_arena("knockout l.db --top 1")
        .assert_error_contains(&["2 to 64"]);
    env.run_arena("knockout l.db --out l.db")
        .assert_error_contains(&["l.db"]);
}

#[test]
fn tied_series_is_decided_by_extra_courses_then_by_higher_seed() {
    let env = create_solver_env(0, "objective = 'max'\nseed = 0");
    // The input of each case is its seed plus 10.
    env.write_file("class/steady.sh", "read -r n; echo $((n < 100 ? 6 : 5))")
        .write_file("class/late.sh", "read -r n; echo $((n > 111 ? 9 : 5))");
    env.run_arena("ladder c.toml --out l.db").assert_status(0);
    let extended_bracket = env.run_json("knockout l.db -n 2 --seed 100");
    assert_eq!(
        format_series_results(&extended_bracket),
        ["steady-late late extra-courses"]
    );
    assert_eq!(extended_bracket["rounds"][0]["ties"][0]["replay_seed"], 104);
    let tied_bracket = env.run_json("knockout l.db -n 2 --seed 90");
    assert_eq!(
        format_series_results(&tied_bracket),
        ["steady-late steady higher-seed"]
    );
    env.run_arena("knockout l.db -n 2 --seed 1")
        .assert_stdout_contains("not all fresh");
}

#[test]
fn minimized_total_compares_failures_first_and_equal_ranks_are_ordered_randomly() {
    let env = create_solver_env(1, "objective = 'min'\nranking = 'total'\nseed = 0");
    env.write_file("class/s1.sh", "read -r n; ((n < 100)) && echo 1");
    for name in ["a", "b"] {
        env.write_file(&format!("class/{name}.sh"), "echo 7");
    }
    env.run_arena("ladder c.toml --out l.db").assert_status(0);
    let bracket = env.run_json("knockout l.db --top 2 -n 2 --seed 89");
    let selected_name = as_text(&bracket["entrants"][1]["name"]);
    assert_eq!(
        format_series_results(&bracket),
        [format!("s1-{selected_name} {selected_name} failures")]
    );
    assert_eq!(
        bracket["left_out_by_lot"],
        json!([if selected_name == "a" { "b" } else { "a" }])
    );
    assert!(as_text(&bracket["notes"][0]).contains("2 bots share rank 2"));
}

#[test]
fn house_bots_require_a_flag_and_the_seed_determines_the_bracket() {
    for game in ["maze", "racetrack"] {
        let env = TestEnv::new();
        let generator_flags = if game == "maze" {
            "--size 7"
        } else {
            "--length 30"
        };
        let config = get_project_path(&format!("configs/{game}.toml"));
        env.run_arena(&format!(
            "ladder {config} -n 3 {generator_flags} --out l.db"
        ))
        .assert_status(0);
        env.run_arena("knockout l.db")
            .assert_error_contains(&["--house"]);
        let [one_worker, two_workers] = [1, 2].map(|worker_count| {
            env.run_json(&format!(
                "knockout l.db --house -n 3 --seed 5 -j {worker_count}"
            ))
        });
        assert_eq!(one_worker["rounds"], two_workers["rounds"]);
        assert!(one_worker["winner"].is_string());
        env.run_arena("report").assert_status(0);
    }
}

#[test]
fn knockout_runs_from_any_directory_and_rejects_changed_inputs() {
    let env = TestEnv::new();
    let config = r#"game = "maze"
bots = ["subs/*", { name = "own", path = "own", run = "bash walk" }, "house:random"]"#;
    env.write_file("class/c.toml", config)
        .write_file("class/own/walk", WALL_FOLLOWER)
        .write_file("class/subs/ann.sh", WALL_FOLLOWER)
        .write_file("cell.txt", SMALLEST_MAZE)
        .write_file("elsewhere/note", "");
    env.run_arena("ladder class/c.toml --course cell.txt --out l.db")
        .assert_status(0);
    let run_knockout = || {
        CommandOutput::from_command(
            env.build_arena_command("knockout ../l.db")
                .current_dir(env.get_path("elsewhere")),
        )
    };
    run_knockout()
        .assert_status(0)
        .assert_stdout_contains("courses are not fresh")
        .assert_stdout_contains("House bots are left out")
        .assert_stdout_contains("as the higher seed");

    env.write_file("cell.txt", SMALLEST_MAZE.replace("#---e", "#-#-e"));
    run_knockout().assert_error_contains(&["cell.txt has changed"]);
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("class/own/walk", "echo UP");
    run_knockout().assert_error_contains(&["own", "has changed", "run the ladder again"]);
    env.write_file("class/subs/bob.sh", WALL_FOLLOWER);
    fs::remove_file(env.get_path("class/subs/ann.sh")).unwrap();
    run_knockout().assert_error_contains(&["ann", "put it back"]);
    assert_eq!(
        fs::read_dir(env.get_path("elsewhere/results"))
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn refereed_series_uses_duel_seating_for_any_player_count() {
    if !has_tool("python3") {
        return;
    }
    for (player_count, runs_per_course) in [(2, 4), (3, 12)] {
        let env = TestEnv::new();
        let config = get_project_path("configs/tron.toml");
        env.run_arena(&format!(
            "ladder {config} --players {player_count} -n 1 --seed 1 --out l.db"
        ))
        .assert_status(0);
        let bracket = env.run_json("knockout l.db --top 2 -n 1 --seed 9");
        let course_count = bracket["rounds"][0]["ties"][0]["courses"].as_u64().unwrap();
        assert_eq!(bracket["runs"], runs_per_course * course_count);
        env.run_shell("arena report; grep -c '<button data-replay' report.html")
            .assert_status(0);
    }
}

#[test]
fn interrupt_preserves_finished_runs() {
    let env = create_solver_env(2, "objective = 'max'");
    env.run_arena("ladder c.toml --out l.db").assert_status(0);
    let arena = env.spawn_arena("knockout l.db -n 5000 --out k.db");
    wait_until("a run is stored", || {
        !env.run_arena("export k.db").stdout.is_empty()
    });
    arena.send_signal(Signal::INT);
    env.wait_for_output(arena)
        .assert_status(130)
        .assert_stdout_contains("unfinished");
    assert!(env.run_json("standings k.db")["runs"].as_u64() > Some(0));
    env.run_arena("export k.db --standings")
        .assert_error_contains(&["--partial"]);
    env.run_arena("report k.db").assert_status(0);
}
