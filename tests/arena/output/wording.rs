//! Tests the units and the conclusions of summaries, and that a failure is printed once.

use crate::support::env::TestEnv;

const SINGLE_PLAYER_REFEREE: &str = r#"echo '{"players": 1, "mode": "per-move"}'; read -r seed
echo '{"ask": 1, "input": "go\n"}'; read -r answer
echo '{"scores": [1]}'"#;

#[test]
fn summary_counts_matches_only_where_bots_play_together() {
    let env = TestEnv::new();
    env.run_arena("duel house:explorer house:random --seed 1 -n 3 --size 5-7")
        .assert_stdout_contains("6 matches played");
    env.run_arena("time house:optimal --seed 1 -n 3 --length 40")
        .assert_stdout_contains("3 runs played");
}

#[test]
fn refereed_game_summary_counts_seeds() {
    let env = TestEnv::new();
    env.write_file("game.sh", SINGLE_PLAYER_REFEREE)
        .write_file("one.sh", "echo 1")
        .write_file("two.sh", "echo 2");
    let stdout = env
        .run_arena("duel one.sh two.sh --referee game.sh --seed 5 -n 2")
        .assert_stdout_contains("game duel: 2 seeds starting at 5")
        .stdout;
    assert!(!stdout.contains("course"), "{stdout}");
}

#[test]
fn sprt_headline_calls_clear_loser_weaker() {
    TestEnv::new()
        .run_arena("duel house:random house:champion --seed 1 --size 9-12 --sprt --beta 0.01")
        .assert_stdout_contains("random is weaker than champion, with 99% confidence: it lost ");
}

#[test]
fn failure_is_printed_once() {
    let env = TestEnv::new();
    env.write_file("crash.sh", "echo out of ideas >&2; exit 1");
    for command in [
        "duel crash.sh house:explorer --seed 1 -n 1 --size 7",
        "check crash.sh",
    ] {
        let stdout = env.run_arena(command).stdout;
        let lines: Vec<_> = stdout
            .lines()
            .filter(|line| line.contains("out of ideas"))
            .collect();
        // The duel has one run for each seat.
        let seat_1_count = lines.iter().filter(|line| !line.contains("seat 2")).count();
        assert!(!lines.is_empty() && seat_1_count <= 1, "{stdout}");
        assert!(lines.len() - seat_1_count <= 1, "{stdout}");
    }
}

#[test]
fn racetrack_tables_omit_inapplicable_columns() {
    let env = TestEnv::new();
    env.write_file("rash.sh", "echo A A A A A A A")
        .write_file("idle.sh", "echo X");
    let stdout = env
        .run_arena("duel rash.sh idle.sh --game racetrack --seed 1 -n 2 --length 40")
        .assert_stdout_contains("finished")
        .stdout;
    assert!(!stdout.contains("moves/par"), "{stdout}");
    let page = env
        .run_shell("arena report --out report.html && cat report.html")
        .assert_stdout_contains(">named as</th>")
        .stdout;
    assert!(!page.contains(">mode</th>"));
}
