//! Snapshot tests of the complete command output for several fixed events. Time and memory
//! measurements are nondeterministic, so they are redacted.
//!
//! After an intended output change, `INSTA_UPDATE=always cargo test snapshots` regenerates the
//! snapshots.

use crate::support::env::{SMALLEST_MAZE, TestEnv, WALL_FOLLOWER};

/// A two-player referee: each seat replies with a number, and the higher score wins. The seed
/// modulo 3 is added to the score of seat 1.
const HIGHER_NUMBER_REFEREE: &str = r#"echo '{"players": 2, "mode": "per-move"}'; read -r seed; seed=$(tr -dc 0-9 <<<"$seed")
for seat in 1 2; do
  echo "{\"ask\": $seat, \"input\": \"seat $seat of $seed\\n\", \"frame\": \"asking $seat\"}"; read -r answer
  scores[seat]=$((10#0$(tr -dc 0-9 <<<"$answer")))
done
echo "{\"scores\": [$((scores[1] + seed % 3)), ${scores[2]}], \"note\": \"done\"}""#;

const SNAPSHOT_FILTERS: [(&str, &str); 10] = [
    (r"[0-9.]+ (µs|ms|s|KiB|MiB)\b", "[measure]"),
    (
        r#""(cpu_ms|wall_ms|peak_kib|move_ms|cpu_ratio|wall_ratio)":(\{[^}]*\}|[0-9.e-]+)"#,
        r#""$1":"[measure]""#,
    ),
    (r"(?m)^ *(CPU|wall) time: .*$", "$1 time: [measure]"),
    (r"[0-9a-f]{32}", "[fingerprint]"),
    (r"(?s)<style>.*</style>|<script>.*</script>", ""),
    (r"(?s)<h2>Time for a run</h2>.*?</section>", "[times]"),
    (r"arena [0-9]+\.[0-9]+\.[0-9]+", "arena [release]"),
    (r#"\},\{"name""#, "},\n{\"name\""),
    // Normalizes whitespace, because column widths depend on the measured values.
    (r" {2,}", "  "),
    (r"\n{3,}", "\n\n"),
];

/// Runs `commands` in order, and compares a transcript of each command's stderr, stdout and exit
/// status with the snapshot `name`.
#[track_caller]
fn assert_transcript_snapshot(name: &str, env: &TestEnv, commands: &[&str]) {
    let mut transcript = String::new();
    for command in commands {
        let output = env.run_shell(command);
        let stderr_lines: String = output
            .stderr
            .lines()
            .map(|line| format!("(stderr) {line}\n"))
            .collect();
        transcript += &format!(
            "$ {command}\n{stderr_lines}{}(exit {})\n\n",
            output.stdout, output.status
        );
    }
    insta::with_settings!({ filters => SNAPSHOT_FILTERS.to_vec(), omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(name, transcript);
    });
}

#[test]
fn duel_output_matches_snapshot() {
    let duel_command = "arena duel house:wall-follower house:champion --seed 1 --size 5-16";
    assert_transcript_snapshot(
        "duel",
        &TestEnv::new(),
        &[
            &format!("{duel_command} -n 30 --out a.db"),
            &format!("{duel_command} -n 30 --out b.db --json"),
            "arena replay a.db",
            "arena export a.db --standings --format csv",
            "arena duel house:explorer house:random --seed 1 --size 5-12 --sprt --out c.db",
            &format!(
                "{duel_command} -n 2 --out d.db >/dev/null; arena export d.db; arena report d.db; cat report.html"
            ),
        ],
    );
}

#[test]
fn ladder_output_matches_snapshot() {
    let env = TestEnv::new();
    env.write_file("subs/walker.sh", WALL_FOLLOWER)
        .write_file("subs/blind.sh", "echo UP")
        .write_file("subs/broken.sh", "if then");
    env.write_file(
        "subs/frail.sh",
        WALL_FOLLOWER.replace(
            "; do\n",
            "; do\n  ((++turn < 9)) || { echo tired >&2; exit 1; }\n",
        ),
    );
    env.write_file(
        "l.toml",
        "game = 'maze'\nseed = 1\ncount = 12\nbots = ['subs/*', 'house:explorer']\n[maze]\nsize = [5, 9]",
    );
    assert_transcript_snapshot(
        "ladder",
        &env,
        &[
            "arena ladder l.toml",
            "arena ladder l.toml --json",
            "arena export --standings --format csv",
            "arena replay",
            "arena replay --bot walker --vs explorer",
            "arena report; cat report.html",
            "for k in 1 2; do arena ladder l.toml --shard $k/2 | head -n 2; done; arena merge results/l-*.db --out all.db | head -n 2",
        ],
    );
}

#[test]
fn timing_output_matches_snapshot() {
    let env = TestEnv::new();
    env.write_file("rash.sh", "echo A A A A A A A")
        .write_file("cell.txt", SMALLEST_MAZE);
    assert_transcript_snapshot(
        "timing",
        &env,
        &[
            "arena time house:optimal house:cautious rash.sh --seed 1 -n 4 --length 40 --repeat 2 --out a.db",
            "arena time rash.sh house:optimal house:cautious --seed 1 -n 4 --length 40 --out b.db --json",
            "arena replay a.db",
            "arena export a.db --format csv | cut -d, -f1-3 | head -n 4",
            "arena time house:explorer --course cell.txt --seed 1 --out c.db",
            "arena check rash.sh --game racetrack",
        ],
    );
}

#[test]
fn refereed_game_output_matches_snapshot() {
    let env = TestEnv::new();
    env.write_file("higher.sh", HIGHER_NUMBER_REFEREE)
        .write_file("subs/one.sh", "echo 1")
        .write_file("subs/two.sh", "echo 2")
        .write_file("subs/sad.sh", "exit 1");
    env.write_file(
        "l.toml",
        "referee = 'higher.sh'\nseed = 1\ncount = 6\nbots = ['subs/*']",
    );
    assert_transcript_snapshot(
        "refereed",
        &env,
        &[
            "arena ladder l.toml",
            "arena export | head -n 6",
            "arena replay --bot one --vs two",
            "arena duel subs/one.sh subs/two.sh --referee higher.sh --seed 1 -n 9 --out a.db",
            "arena check subs/one.sh --referee higher.sh",
            "arena check --referee higher.sh",
        ],
    );
}
