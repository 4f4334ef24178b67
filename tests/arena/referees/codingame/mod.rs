//! Tests CodinGame referee support against a mock referee, `tests/codingame/RefereeMain.java`.

mod disqualification;
mod leagues;
mod limits;
mod seeds;

use std::fs;
use std::io::Write;
use std::sync::LazyLock;

use serde_json::{Value, json};
use zip::write::SimpleFileOptions;

use crate::support::env::{CommandOutput, TestEnv, as_text, get_project_path, has_tool};

const MAIN_CLASS_PATH: &str = "com/codingame/gameengine/core/RefereeMain.class";

/// The compiled mock referee class, or `None` if `javac` is not installed.
static MAIN_CLASS_BYTES: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| {
    if !has_tool("javac") {
        return None;
    }
    let env = TestEnv::new();
    let source = get_project_path("tests/codingame/RefereeMain.java");
    let mut javac = env.build_command("javac");
    // String concatenation through method handles would dominate the duration of a game.
    javac.args(["-XDstringConcat=inline", "-d", ".", &source]);
    CommandOutput::from_command(&mut javac).assert_status(0);
    Some(fs::read(env.get_path(MAIN_CLASS_PATH)).unwrap())
});

fn write_jar(env: &TestEnv, name: &str, entries: &[(&str, &[u8])]) {
    let mut jar = zip::ZipWriter::new(fs::File::create(env.get_path(name)).unwrap());
    for (name, content) in entries {
        jar.start_file(*name, SimpleFileOptions::default()).unwrap();
        jar.write_all(content).unwrap();
    }
    jar.finish().unwrap();
}

/// Writes the bot `name`, which runs the shell command `reply` for each required output line, with
/// the turn number in `$n`.
fn write_bot(env: &TestEnv, name: &str, reply: &str) {
    let script = format!(
        "#!/bin/bash\nreply() {{ {reply}; }}\nwhile read -r word n; do\n  case $word$n in\n    \
         LEAGUE*) league=$n;;\n    SEED*) seed=$n;;\n    UNITS*|NOISE*|VACANCIES*) ;;\n    TURN3) reply; reply;;\n    *) reply;;\n  \
         esac\ndone\n"
    );
    env.write_file(name, script);
}

/// Creates a `TestEnv` with the bots `one` and `two`, and a `game.jar` configured by `settings`.
/// Returns `None` if `javac` is not installed.
fn create_jar_env(settings: &str) -> Option<TestEnv> {
    let class = MAIN_CLASS_BYTES.as_ref()?;
    let env = TestEnv::new();
    let entries = [
        (MAIN_CLASS_PATH, class.as_slice()),
        ("game.properties", settings.as_bytes()),
    ];
    write_jar(&env, "game.jar", &entries);
    write_bot(&env, "one", "echo 1");
    write_bot(&env, "two", "echo 2");
    Some(env)
}

/// Plays `bot` against `one` on game seed 7, and returns the runs of `bot`.
fn run_duel(env: &TestEnv, bot: &str, flags: &str) -> Vec<Value> {
    let _ = fs::remove_file(env.get_path("out.db"));
    let command_line =
        format!("duel {bot} one --referee game.jar --game-seed 7 --out out.db {flags}");
    let output = env.run_arena(&command_line);
    assert!(output.status < 2, "{}{}", output.stdout, output.stderr);
    let mut runs = env.export_runs("out.db");
    runs.retain(|run| run["bot"] == bot);
    assert!(!runs.is_empty());
    runs
}

#[track_caller]
fn assert_run_results(runs: &[Value], verdict: &str, score: f64, detail: &str) {
    for run in runs {
        assert_eq!(run["verdict"], verdict, "{run}");
        assert_eq!(run["score"].as_f64(), Some(score), "{run}");
        assert!(as_text(&run["detail"]).contains(detail), "{run}");
    }
}

#[test]
fn jar_is_checked_played_and_replayed() {
    let Some(env) = create_jar_env("viewBytes=900000\nprintsLeague=1") else {
        return;
    };
    fs::copy(env.get_path("game.jar"), env.get_path("a:b")).unwrap();
    env.run_arena("check --referee a:b")
        .assert_status(0)
        .assert_stdout_contains("for 2 players in persistent mode, in league 19")
        .assert_stdout_contains("replies nonsense: -1 to -1");
    env.run_arena("check two --referee game.jar --league 3")
        .assert_status(0)
        .assert_stdout_contains("in league 3")
        .assert_stdout_contains("scored 8 to 8");

    // The bot receives `league` and `seed` only in a request that expects zero output lines.
    write_bot(&env, "told", "echo $((league * 100 + seed))");
    assert_run_results(&run_duel(&env, "told", ""), "scored", 4.0 * 1907.0, "");
    env.run_arena("standings out.db")
        .assert_stdout_contains("league 19");
    assert_eq!(env.run_json("standings out.db")["league"], 19);
    env.run_arena("replay out.db --seed 7")
        .assert_status(0)
        .assert_stdout_contains("\nseat 1 adds 1907 & smiles\n");
    env.run_arena("report out.db --out page.html")
        .assert_status(0);
    let page = fs::read_to_string(env.get_path("page.html")).unwrap();
    assert!(page.contains("league 19"));
    env.assert_cleaned_up();
}

#[test]
fn league_and_objective_are_part_of_the_settings_hash() {
    let Some(env) = create_jar_env("") else {
        return;
    };
    write_bot(&env, "junk", "echo junk");
    let config = "referee = 'game.jar'\nbots = ['one', 'two', 'junk']\nseed = 1\ncount = 1";
    env.write_file("ladder.toml", config);
    let run_ladder = |flags: &str| {
        let summary = env.run_json(&format!("ladder ladder.toml {flags}"));
        let order = crate::support::env::select_columns(&summary, &["name"]);
        (summary["runs_reused"].as_u64().unwrap(), order)
    };
    let descending_order = json!([["two"], ["one"], ["junk"]]);
    assert_eq!(run_ladder(""), (0, descending_order.clone()));
    assert_eq!(
        run_ladder("--league 19 --players 2"),
        (12, descending_order.clone())
    );
    assert_eq!(run_ladder("--league 2"), (0, descending_order));
    let ascending_order = json!([["one"], ["two"], ["junk"]]);
    assert_eq!(run_ladder("--objective min"), (0, ascending_order));
}

#[test]
fn failing_bot_loses_with_verdict_and_detail() {
    let Some(env) = create_jar_env("limit=200") else {
        return;
    };
    let cases = [
        (
            "echo UP",
            "bad_reply",
            "disqualified: Expected <number> but got 'UP'",
        ),
        ("exit 3", "crash", "3"),
        // The time limit of the first turn is 3 s, so the timeout occurs in a later turn.
        ("sleep 0.6; echo 1", "timeout", "200"),
        ("printf '1%10000s\\n'", "over_limit", "10,000"),
    ];
    for (reply, verdict, detail) in cases {
        write_bot(&env, "bad", reply);
        assert_run_results(&run_duel(&env, "bad", ""), verdict, -1.0, detail);
    }
    write_bot(&env, "bad", "echo UP");
    env.run_arena("check bad --referee game.jar")
        .assert_status(1)
        .assert_stdout_contains("but got 'UP'");
}

#[test]
fn valid_negative_score_is_not_a_failure() {
    let Some(env) = create_jar_env("") else {
        return;
    };
    write_bot(&env, "low", "echo $((n == 1 ? -1 : 0))");
    assert_run_results(&run_duel(&env, "low", ""), "scored", -1.0, "");
}

#[test]
fn replies_are_split_into_lines_as_on_codingame() {
    let Some(env) = create_jar_env("") else {
        return;
    };
    // The bot prints all four lines in the first turn, with CR, CRLF and LF line endings.
    let reply_command = r"[ $n != 1 ] || printf '1\r20\r\n300\n4000\r\n'";
    write_bot(&env, "eager", reply_command);
    assert_run_results(&run_duel(&env, "eager", ""), "scored", 4321.0, "");
    // Java's reader would treat U+2028 as a line ending, and the remaining text as a protocol
    // message.
    write_bot(&env, "odd", r"printf '1\xe2\x80\xa8\n'");
    assert_run_results(&run_duel(&env, "odd", ""), "scored", 4.0, "");
}

#[test]
fn monitoring_referee_receives_the_charged_time() {
    let Some(env) = create_jar_env("monitors=200") else {
        return;
    };
    assert_run_results(&run_duel(&env, "two", ""), "scored", 8.0, "");
    write_bot(&env, "slow", "[ $n != 2 ] || sleep 0.6; echo 1");
    assert_run_results(&run_duel(&env, "slow", ""), "timeout", -1.0, "disqualified");
}

#[test]
fn player_count_is_detected_once_and_validated() {
    let Some(env) = create_jar_env("fewest=3\nmost=4") else {
        return;
    };
    let command_line = "duel one two --referee game.jar -n 1";
    assert_eq!(env.run_json(command_line)["players"], 3);
    let second_output = CommandOutput::from_command(
        env.build_arena_command(command_line)
            .env("ARENA_LOG", "debug"),
    );
    assert!(
        !second_output.stderr.contains("trying the game"),
        "{}",
        second_output.stderr
    );
    assert!(
        !second_output.stderr.contains("ArchiveClassesAtExit"),
        "{}",
        second_output.stderr
    );
    assert!(
        second_output.stderr.contains("SharedArchiveFile"),
        "{}",
        second_output.stderr
    );

    let mut command = env.build_arena_command(&format!("{command_line} --players 4 --json"));
    let explicit_output = CommandOutput::from_command(command.env("ARENA_LOG", "debug"));
    assert!(
        explicit_output.stderr.contains("trying the game"),
        "{}",
        explicit_output.stderr
    );
    assert_eq!(explicit_output.parse_json()["players"], 4);
    env.run_arena(&format!("{command_line} --players 2"))
        .assert_error_contains(&["fails with 2 players, and starts with 3 or 4"]);
}

#[test]
fn game_ending_before_any_request_rejects_the_player_count() {
    let Some(env) = create_jar_env("fewest=3\nmost=3\ncatchesInitError=1") else {
        return;
    };
    let command_line = "duel one two --referee game.jar -n 1 --league 1";
    assert_eq!(env.run_json(command_line)["players"], 3);
    env.run_arena(&format!("{command_line} --players 2"))
        .assert_error_contains(&["fails with 2 players, and starts with 3;"]);
}

#[test]
fn referee_failure_is_an_error() {
    let command_line = "duel one two --referee game.jar --game-seed 7";
    let cases = [
        ("seedShift=1", "", "it played seed \"8\" instead"),
        ("fewest=9", "", "any number of players"),
        ("most=3\nneverAsked=1", "--players 3", "never asked seat 3"),
    ];
    for (settings, flags, expected_error) in cases {
        let Some(env) = create_jar_env(settings) else {
            return;
        };
        env.run_arena(&format!("{command_line} {flags}"))
            .assert_error_contains(&[expected_error]);
    }
    let Some(env) = create_jar_env("") else {
        return;
    };
    write_bot(&env, "two", "echo BOOM");
    let output = env.run_arena(command_line);
    assert!(!output.stderr.contains("ArrayList"), "{}", output.stderr);
    output.assert_error_contains(&["seed 7", "the game has a bug", "Referee.java:56"]);
}

#[test]
fn unusable_jar_is_rejected_with_the_reason() {
    let env = TestEnv::new();
    write_bot(&env, "one", "echo 1");
    let build_duel_command =
        |referee: &str| env.build_arena_command(&format!("duel one one --referee {referee}"));
    // The header of a class file that requires Java 211.
    let main_entry = (MAIN_CLASS_PATH, &b"\xca\xfe\xba\xbe\0\0\0\xff"[..]);
    write_jar(&env, "new.jar", &[main_entry]);
    if has_tool("java") {
        CommandOutput::from_command(&mut build_duel_command("new.jar"))
            .assert_error_contains(&["new.jar needs Java 211 or later"]);
    }
    CommandOutput::from_command(build_duel_command("new.jar").env("PATH", env.get_path("empty")))
        .assert_error_contains(&["java is not installed"]);

    let jar_bytes = fs::read(env.get_path("new.jar")).unwrap();
    env.write_file("cut.jar", &jar_bytes[..jar_bytes.len() / 2]);
    CommandOutput::from_command(&mut build_duel_command("cut.jar"))
        .assert_error_contains(&["cut.jar is damaged"]);

    write_jar(&env, "thin.jar", &[("Main.class", b"")]);
    CommandOutput::from_command(&mut build_duel_command("thin.jar"))
        .assert_error_contains(&["thin.jar does not hold CodinGame's SDK"]);

    let solo_class_name = b"com/codingame/gameengine/core/AbstractSoloPlayer";
    let player_entry = ("com/codingame/game/Player.class", &solo_class_name[..]);
    write_jar(&env, "solo.jar", &[main_entry, player_entry]);
    CommandOutput::from_command(&mut build_duel_command("solo.jar"))
        .assert_error_contains(&["solo.jar is a solo game"]);
}
