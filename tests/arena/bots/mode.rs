//! Tests that the mode probe detects a bot's mode from its behavior on valid turns, and never
//! infers the mode from a fault.

use serde_json::{Value, json};

use crate::support::env::{SMALLEST_MAZE, TestEnv, WALL_FOLLOWER, as_text, find_bot, has_tool};

const BASE_CONFIG: &str = "game = 'maze'\nseed = 1\ntime_limit = '500ms'\nmemory_limit = '64MiB'\ncourses = ['cell.txt']\n";

/// Returns the source of a wall follower that runs the shell code `before_reply` after it reads
/// turn `$n`, and `after_reply` after it prints its move.
fn format_walker(before_reply: &str, after_reply: &str) -> String {
    WALL_FOLLOWER
        .replace("; do\n", &format!("; do\n  n=$((n + 1)); {before_reply}\n"))
        .replace("done", &format!("{after_reply}\ndone"))
}

fn run_ladder(env: &TestEnv, bots: &[(&str, String)]) -> Value {
    for (name, source) in bots {
        env.write_file(&format!("subs/{name}.sh"), source);
    }
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("l.toml", format!("{BASE_CONFIG}bots = ['subs/*']"))
        .run_json("ladder l.toml")
}

#[track_caller]
fn assert_mode_and_verdict(summary: &Value, name: &str, expected_mode: &str, verdict: &str) {
    let bot = find_bot(summary, name);
    assert_eq!(
        (as_text(&bot["mode"]), &bot["verdicts"]),
        (expected_mode, &json!({ verdict: 2 })),
        "{bot}"
    );
}

#[test]
fn bot_that_faults_on_second_turn_is_detected_as_persistent() {
    let faults = [
        ("crashes", "kill -ABRT $$", "crash"),
        ("quits", "exit 0", "crash"),
        ("dozes_and_quits", "{ sleep 0.15; exit 0; }", "crash"),
        ("hangs", "sleep 20", "timeout"),
        ("spins", "while ((SECONDS < 20)); do :; done", "timeout"),
        ("babbles", "{ echo RIGTH; continue; }", "bad_reply"),
    ];
    let bots =
        faults.map(|(name, fault, _)| (name, format_walker(&format!("((n == 2)) && {fault}"), "")));
    let summary = run_ladder(&TestEnv::new(), &bots);
    for (name, _, verdict) in faults {
        assert_mode_and_verdict(&summary, name, "persistent", verdict);
    }
}

#[test]
fn bot_that_exits_cleanly_after_reply_is_detected_as_per_move() {
    let bots = [
        ("prompt", format_walker("", "exit")),
        ("lingers", format_walker("", "sleep 0.1; exit")),
        ("drains", format_walker("", "cat >/dev/null; exit")),
        (
            "reads_all",
            format!("turn=$(cat); {{ {} }} <<<$turn", format_walker("", "exit")),
        ),
        (
            "no_newline",
            format_walker("", "exit").replace("echo", "printf"),
        ),
    ];
    let summary = run_ladder(&TestEnv::new(), &bots);
    for (name, _) in bots {
        assert_mode_and_verdict(&summary, name, "per-move", "escaped");
    }
}

/// Python source that defines `read`, which reads one turn and returns a wall follower's move.
/// Unlike `input`, `read` does not flush stdout.
const PYTHON_PRELUDE: &str = "import sys, threading, traceback
def read():
    _, a, b, c = [sys.stdin.readline() for _ in range(4)]
    return 'RIGHT' if b[2] != '#' else 'UP' if a[1] != '#' else 'LEFT' if b[0] != '#' else 'DOWN'
";

fn run_python_ladder(bots: &[(&str, &str)]) -> Value {
    let env = TestEnv::new();
    for (name, source) in bots {
        env.write_file(
            &format!("subs/{name}.py"),
            format!("{PYTHON_PRELUDE}{source}\n"),
        );
    }
    run_ladder(&env, &[])
}

#[test]
fn stack_trace_after_reply_does_not_imply_per_move_mode() {
    let summary = run_python_ladder(&[
        (
            "thread",
            "threading.Thread(target=lambda: (print(read(), flush=True), 1 / 0)).start()",
        ),
        (
            "catches",
            "try: print(read(), flush=True); 1 / 0\nexcept Exception: traceback.print_exc()",
        ),
        (
            "reads_on",
            "print(read(), flush=True); threading.Thread(target=lambda: 1 / 0).start(); sys.stdin.read()",
        ),
        (
            "recovers",
            "try: open('state')\nexcept OSError: traceback.print_exc()\nprint(read(), flush=True)",
        ),
        (
            "remarks",
            "print(read(), flush=True); print('error 0.5', file=sys.stderr)",
        ),
    ]);
    assert_mode_and_verdict(&summary, "thread", "persistent", "crash");
    assert_mode_and_verdict(&summary, "catches", "persistent", "crash");
    assert_mode_and_verdict(&summary, "reads_on", "persistent", "timeout");
    assert_mode_and_verdict(&summary, "recovers", "per-move", "escaped");
    assert_mode_and_verdict(&summary, "remarks", "per-move", "escaped");
}

#[test]
fn per_move_bot_may_read_past_end_of_turn_input() {
    let blocking_bots = [
        ("buffered", "print(read()); sys.stdin.readline()"),
        ("flushed", "print(read(), flush=True); sys.stdin.readline()"),
        ("two_keys", "print(read(), flush=True); sys.stdin.read(2)"),
        (
            "five_lines",
            "move = read(); sys.stdin.readline(); print(move)",
        ),
    ];
    let unflushed_bots = [
        ("loops", "while True: print(read())"),
        (
            "quits",
            "print(read())\ntry: read()\nexcept IndexError: pass",
        ),
    ];
    let summary = run_python_ladder(&[&blocking_bots[..], &unflushed_bots].concat());
    for (name, _) in blocking_bots {
        assert_mode_and_verdict(&summary, name, "per-move", "escaped");
    }
    for (name, _) in unflushed_bots {
        let bot = find_bot(&summary, name);
        assert!(as_text(&bot["problem"]).contains("flush"), "{bot}");
    }
}

#[test]
fn mode_is_detected_despite_faults_on_some_starts() {
    // The probe passes the zero-based index of each sample start as `ARENA_SEED`.
    let fault = "((ARENA_SEED < 4)) && exit 1";
    let bots = [
        ("stays", format_walker(fault, "")),
        ("leaves", format_walker(fault, "exit")),
    ];
    let summary = run_ladder(&TestEnv::new(), &bots);
    assert_mode_and_verdict(&summary, "stays", "persistent", "escaped");
    assert_mode_and_verdict(&summary, "leaves", "per-move", "escaped");
}

#[test]
fn a_caught_error_on_some_starts_does_not_make_a_persistent_bot_per_move() {
    // The probe passes the zero-based index of each sample start as `ARENA_SEED`.
    let exit_command = "((ARENA_SEED < 4)) && exit 0";
    let bots = [
        ("after_reply", format_walker("", exit_command)),
        (
            "within_turn",
            format_walker("", "").replace(
                "_ &&",
                &format!("_ && {{ ((n)) && {exit_command}; true; }} &&"),
            ),
        ),
    ];
    let summary = run_ladder(&TestEnv::new(), &bots);
    for (name, _) in bots {
        assert_mode_and_verdict(&summary, name, "persistent", "escaped");
    }
}

#[test]
fn slow_reply_is_not_misclassified_as_missing_flush() {
    let bots = [
        ("dozes", format_walker("((n == 1)) && sleep 0.2", "")),
        (
            "dozes_and_crashes",
            format_walker("((n == 1)) && sleep 0.2; ((n == 2)) && exit 1", ""),
        ),
        ("late", format_walker("((n == 1)) && sleep 0.9", "")),
        ("barely_late", format_walker("((n == 1)) && sleep 0.55", "")),
    ];
    let summary = run_ladder(&TestEnv::new(), &bots);
    for ((name, _), verdict) in bots.iter().zip(["escaped", "crash", "timeout"]) {
        assert_mode_and_verdict(&summary, name, "persistent", verdict);
    }
    // On a loaded host, measurement uncertainty may keep `barely_late` from timing out, so only its
    // mode is asserted.
    assert_eq!(
        as_text(&find_bot(&summary, "barely_late")["mode"]),
        "persistent"
    );
}

#[test]
fn second_probe_turn_is_consistent_with_first_move() {
    // The bot stops replying unless the row behind it on turn 2 matches the row that it left on
    // turn 1.
    let source = r#"read -r _; read -r a; read -r b; read -r c
if [ ${c:1:1} = - ]; then echo DOWN; row=$(rev <<<$b); elif [ ${a:1:1} = - ]; then echo UP; row=$b
elif [ ${b:0:1} = - ]; then echo LEFT; row=${c:1:1}-${a:1:1}; else echo RIGHT; row=${a:1:1}-${c:1:1}; fi
read -r _; read -r a; read -r b; read -r c
[ $c = $row ] || exec cat >/dev/null
echo DOWN
"#;
    let summary = run_ladder(
        &TestEnv::new(),
        &[(
            "mapper",
            format!("rev() {{ read -r r; echo ${{r:2:1}}-${{r:0:1}}; }}\n{source}{WALL_FOLLOWER}"),
        )],
    );
    assert_mode_and_verdict(&summary, "mapper", "persistent", "escaped");
}

/// Writes a bot and a ladder config. The bot reads its behavior (`leave`, `fail` or `stay`) from a
/// file that is not part of its fingerprint.
fn write_configurable_bot(env: &TestEnv) {
    let source = format_walker("", "").replace(
        "while",
        &format!("read -r habit <{}\nwhile", env.get_path("habit").display()),
    );
    env.write_file(
        "moody.sh",
        source
            .replace("done", "[ $habit = leave ] && exit\ndone")
            .replace("; do\n", "; do\n[ $habit = fail ] && exit 1\n"),
    );
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("l.toml", format!("{BASE_CONFIG}bots = ['moody.sh']"));
}

#[test]
fn only_conclusive_mode_is_cached_and_redo_probes_again() {
    let env = TestEnv::new();
    write_configurable_bot(&env);
    let run_with_behavior = |behavior: &str, flags: &str| {
        let summary = env
            .write_file("habit", format!("{behavior}\n"))
            .run_json(&format!("ladder l.toml --no-sandbox {flags}"));
        (
            as_text(&summary["bots"][0]["mode"]).to_owned(),
            summary["runs_played"].as_u64().unwrap(),
        )
    };
    assert_eq!(run_with_behavior("fail", ""), ("persistent".into(), 2));
    assert_eq!(run_with_behavior("leave", ""), ("per-move".into(), 2));
    assert_eq!(run_with_behavior("stay", ""), ("per-move".into(), 0));
    assert_eq!(
        run_with_behavior("stay", "--redo moody"),
        ("persistent".into(), 2)
    );
    assert_eq!(run_with_behavior("leave", "").0, "persistent");
    run_with_behavior("fail", "--redo moody");
    assert_eq!(run_with_behavior("leave", "").0, "per-move");
}

#[test]
fn standings_show_mode_only_for_games_with_multiple_modes() {
    let env = TestEnv::new();
    env.write_file("once.sh", format_walker("", "exit"))
        .write_file("cell.txt", SMALLEST_MAZE);
    let stdout = env
        .run_arena("duel once.sh house:random --course cell.txt")
        .assert_status(0)
        .stdout;
    let has_mode_row = |name, mode| {
        stdout
            .lines()
            .any(|line| line.contains(name) && line.contains(mode))
    };
    assert!(
        has_mode_row("once", "per-move") && has_mode_row("random", "persistent"),
        "{stdout}"
    );
    env.run_arena("report --out page.html").assert_status(0);
    let page = std::fs::read_to_string(env.get_path("page.html")).unwrap();
    assert!(
        page.split_once("</table>")
            .unwrap()
            .0
            .contains(">per-move<")
    );
    env.run_arena("time once.sh --game maze --course cell.txt")
        .assert_stdout_contains("mode: per-move");
    assert!(
        !env.run_arena("duel house:optimal house:cautious -n 1")
            .assert_status(0)
            .stdout
            .contains("mode")
    );
    if has_tool("script") {
        let narrow_terminal_script = "script -qec 'stty cols 80 rows 24; arena duel once.sh house:random --course cell.txt' /dev/null";
        env.run_shell(narrow_terminal_script)
            .assert_stdout_contains("per-move");
    }
}
