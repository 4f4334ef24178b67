//! Tests `arena replay`, both piped and on a terminal, and the overwrite protection and HTML
//! escaping of `arena report`.

use bot_arena::internals::{Results, RunSelector};

use crate::support::env::{SMALLEST_MAZE, TestEnv, WALL_FOLLOWER, as_text, has_tool, wait_until};

#[test]
fn every_stored_run_replays_to_its_stored_verdict() {
    let env = TestEnv::new();
    env.write_file(
        "crash.sh",
        WALL_FOLLOWER.replace("; do\n", "; do\n  ((++turn < 6)) || exit 1\n"),
    )
    .write_file("blind.sh", "echo UP");
    env.write_file("rash.sh", "echo A A A A A A")
        .write_file("short.sh", "echo X")
        .write_file("wordy.sh", "echo X what");
    let mut verdicts = std::collections::BTreeSet::new();
    for (index, command) in [
        "duel house:explorer house:random",
        "time crash.sh blind.sh house:random --game maze",
        "time house:optimal house:cautious rash.sh short.sh wordy.sh",
    ]
    .into_iter()
    .enumerate()
    {
        env.run_arena(&format!("{command} --seed 1 -n 12 --out {index}.db"));
        let results = Results::open(&env.get_path(&format!("{index}.db")), None).unwrap();
        for run in env.export_runs(&format!("{index}.db")) {
            let bot_index = results
                .event
                .participants
                .iter()
                .position(|participant| run["bot"] == participant.name);
            let selector = RunSelector {
                bot: bot_index,
                seed: run["seed"].as_u64(),
                seat: run["seat"].as_u64().map(|seat| seat as u8),
                ..RunSelector::default()
            };
            assert_eq!(
                results.load_replay(selector).unwrap().unwrap().runs[0]
                    .path
                    .len()
                    - 1,
                run["moves"]
            );
            verdicts.insert(as_text(&run["verdict"]).to_owned());
        }
    }
    assert_eq!(
        Vec::from_iter(verdicts).join(" "),
        "bad_reply crash escaped finished hit_wall off_road stopped too_slow trapped unfinished"
    );
    rusqlite::Connection::open(env.get_path("0.db"))
        .unwrap()
        .execute("UPDATE runs SET verdict = 'trapped'", [])
        .unwrap();
    env.run_arena("replay 0.db")
        .assert_error_contains(&["0.db", "damaged"]);
}

#[test]
fn piped_replay_prints_course_and_path() {
    let env = TestEnv::new();
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("blind.sh", "echo UP; echo why not >&2")
        .run_arena("duel blind.sh house:explorer --course cell.txt");
    env.run_arena("replay --bot blind --seat 1")
        .assert_stdout_contains(SMALLEST_MAZE)
        .assert_stdout_contains("#####\n#>>>X\n#---e\n#---#\n#####\n")
        .assert_stdout_contains("hit_wall: move 3")
        .assert_stdout_contains("why not");
    env.run_arena("replay --bot blnd")
        .assert_error_contains(&["did you mean blind?"]);
    env.run_arena("replay --seed 1")
        .assert_error_contains(&["no such run"]);
}

#[test]
fn replayed_input_reproduces_bot_replies() {
    let env = TestEnv::new();
    env.run_arena("time house:explorer --game maze --seed 3 -n 1");
    let moves = env
        .run_shell("arena replay --seat 2 --input | arena bot explorer")
        .assert_status(0)
        .stdout;
    assert_eq!(
        serde_json::json!(moves.lines().collect::<Vec<_>>()),
        env.export_runs("")[1]["replies"]
    );
    env.run_arena("time house:optimal --seed 3 -n 1");
    assert_eq!(
        env.run_arena("replay --input").stdout,
        env.run_arena("gen racetrack --seed 3").stdout
    );
}

#[test]
fn replay_viewer_steps_and_quits_on_80_by_24_terminal() {
    if !has_tool("tmux") {
        return;
    }
    let env = TestEnv::new();
    env.run_arena("duel house:explorer house:random --size 30 --starts far --seed 1 -n 1");
    let run_tmux = |args: &str| env.run_shell(&format!("tmux -u -S tmux.socket {args}"));
    run_tmux("new-session -d -x 80 -y 24 'timeout --foreground 100 arena replay --bot explorer'")
        .assert_status(0);
    let wait_for_text = |expected_text: &str| {
        wait_until(expected_text, || {
            run_tmux("capture-pane -p").stdout.contains(expected_text)
        })
    };
    wait_for_text("explorer wins");
    run_tmux("send-keys Home Right Right Right Left");
    wait_for_text("  move 3/");
    wait_for_text("move 3: ");
    run_tmux("send-keys + + + Space");
    wait_for_text("explorer wins");
    run_tmux("send-keys q");
    wait_until("it has quit", || run_tmux("has-session").status != 0);
}

#[test]
fn traceback_expands_into_rows_unused_by_other_bot() {
    if !has_tool("tmux") {
        return;
    }
    let env = TestEnv::new();
    env.write_file("dies/main.sh", "read -r _; seq -f 'frame %g' 6 >&2; exit 1")
        .write_file("dies/bot.toml", "mode = 'persistent'")
        .write_file("cell.txt", SMALLEST_MAZE)
        .run_arena("ladder dies house:explorer --course cell.txt --time-limit 60s")
        .assert_status(0);
    let run_tmux = |args: &str| env.run_shell(&format!("tmux -u -S tmux.socket {args}"));
    run_tmux("new-session -d -x 80 -y 24 'timeout --foreground 100 arena replay --bot dies'")
        .assert_status(0);
    wait_until("it is drawn", || {
        run_tmux("capture-pane -p").stdout.contains("q quit")
    });
    let screen = run_tmux("capture-pane -p")
        .assert_stdout_contains("stderr frame 1")
        .assert_stdout_contains("explorer, seat");
    assert!(!screen.stdout.contains("more lines"), "{}", screen.stdout);
    run_tmux("send-keys q");
    wait_until("it has quit", || run_tmux("has-session").status != 0);
}

#[test]
fn report_overwrites_only_reports_and_escapes_bot_markup() {
    let env = TestEnv::new();
    env.write_file("a.sh", "echo '</script><img src=x>' >&2")
        .run_arena("duel '<script>=a.sh' house:random -n 2");
    for _ in 0..2 {
        env.run_arena("report --out page.html").assert_status(0);
    }
    let page = std::fs::read_to_string(env.get_path("page.html")).unwrap();
    assert!(
        page.matches("<script").count() == 3
            && !page.contains("<img")
            && page.contains("\\u003cimg")
    );
    env.run_arena("report --out a.sh")
        .assert_error_contains(&["not a report"]);
}
