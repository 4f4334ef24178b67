//! Tests each way to connect a tester to a solver (`check`, `drive` and `interact`), including
//! solver and judge failures.

use serde_json::{Value, json};

use crate::support::env::{TestEnv, as_text};

/// A checker for cases that contain one number. A reply up to that number is the score, and any
/// other reply is rejected with a score of 0.
pub const CHECKER_SCRIPT: &str = r#"read -r most <"$1"; read -r got <"$2"; echo picture >vis.html
if [[ $got =~ ^[0-9]+$ ]] && ((got <= most)); then echo "Score = $got"
else echo "bad answer:"; cat "$2"; echo "Score = 0"; fi"#;

/// An AtCoder-style tester that starts the solver. The case contains a secret number. The tester
/// copies the solver's lines to stdout and prints the score to stderr.
const DRIVER_SCRIPT: &str = r#"read -r shown secret
mkfifo to from; "$@" <to >from & pid=$!; exec {to}>to {from}<from
echo "$shown" >&$to
while read -r line <&$from; do
  echo "$line"
  case $line in
    '#'* | Score*) ;;
    '?') echo "$secret" >&$to ;;
    "! $secret") wait "$pid"; echo "Score = $secret" >&2; exit ;;
    *) kill "$pid"; echo "Invalid" >&2; echo "Score = 0" >&2; exit ;;
  esac
done
exit 1"#;

/// A Kattis-style interactive validator. It runs the shell code in `$PAUSE` before it answers a
/// query.
const VALIDATOR_SCRIPT: &str = r#"read -r shown secret <"$1"; echo "$shown"
while read -r line; do
  case $line in
    '?') eval "$PAUSE"; echo "$secret" ;;
    "! $secret") read -r more || exit 42; break ;;
    *) break ;;
  esac
done
echo "wanted another reply" >"$3judgemessage.txt"; exit 43"#;

const QUERYING_SOLVER: &str = r#"read -r _; echo '?'; read -r secret; echo "! $secret""#;
const BUSY_LOOP: &str = "while ((SECONDS < 20)); do :; done";

impl TestEnv {
    /// Creates an environment whose tester in `tools` generates a case from each seed and scores
    /// the solver's output with `CHECKER_SCRIPT`.
    pub fn create_batch_problem() -> Self {
        let env = Self::new();
        let config = r#"generate = "bash gen.sh {seed}"
check = "bash vis.sh {input} {output}"
result = "score-line"
failure_score = 0
"#;
        env.write_file("tools/referee.toml", config)
            .write_file("tools/gen.sh", r#"echo "$(($1 + 10))""#)
            .write_file("tools/vis.html", "left by hand")
            .write_file("tools/vis.sh", CHECKER_SCRIPT);
        env
    }

    /// Creates an environment whose `drive` command runs `tester_script`, which starts the solver.
    fn create_driver_problem(tester_script: &str) -> Self {
        let env = Self::new();
        let config = r#"cases = "in/*.txt"
drive = "bash tester.sh {bot}"
result = "score-line"
objective = "min"
failure_score = 0
"#;
        env.write_file("tools/referee.toml", config)
            .write_file("tools/in/0000.txt", "3 777\n")
            .write_file("tools/tester.sh", tester_script);
        env
    }

    /// Creates an environment whose `interact` command runs `VALIDATOR_SCRIPT` with `$PAUSE` set to
    /// `pause_script`.
    fn create_interactive_problem(pause_script: &str) -> Self {
        let env = Self::new();
        let config = r#"cases = "data"
interact = "bash validator.sh {input} {answer} {feedback}"
result = "kattis"
"#;
        env.write_file("tools/referee.toml", config)
            .write_file("tools/data/1.in", "3 777\n")
            .write_file(
                "tools/validator.sh",
                format!("PAUSE='{pause_script}'\n{VALIDATOR_SCRIPT}"),
            );
        env
    }

    /// Plays each solver on one case and asserts the result. Each tuple in `solvers` holds a shell
    /// script, the expected verdict, the expected score and a substring of the expected detail.
    #[track_caller]
    pub fn assert_solver_results(&self, flags: &str, solvers: &[(&str, &str, Value, &str)]) {
        let mut solver_args = String::new();
        for (solver_index, (script, ..)) in solvers.iter().enumerate() {
            self.write_file(&format!("s{solver_index}.sh"), script);
            solver_args += &format!(" s{solver_index}.sh");
        }
        let _ = std::fs::remove_file(self.get_path("judged.db"));
        let output = self.run_arena(&format!(
            "time{solver_args} --referee tools --seed 5 -n 1 --out judged.db {flags}"
        ));
        assert!(output.status < 2, "{}", output.stderr);
        let runs = self.export_runs("judged.db");
        for (solver_index, (script, verdict, score, detail)) in solvers.iter().enumerate() {
            let run = runs
                .iter()
                .find(|run| run["bot"] == format!("s{solver_index}"));
            let run = run.unwrap();
            assert!(
                run["verdict"] == *verdict
                    && run["score"].as_f64() == score.as_f64()
                    && as_text(&run["detail"]).contains(detail),
                "{script}\ngot {run}"
            );
        }
    }
}

#[test]
fn checker_judges_output_only_after_solver_exits_successfully() {
    let env = TestEnv::create_batch_problem();
    let no_score = || json!(null);
    env.assert_solver_results(
        "--objective min --time-limit 500ms",
        &[
            ("cat", "scored", json!(15), ""),
            ("printf 7; echo 'Score = 1' >&2", "scored", json!(7), ""),
            ("echo 16", "bad_reply", no_score(), "bad answer"),
            ("true", "bad_reply", no_score(), "Score = 0"),
            ("echo 'Score = 1'", "bad_reply", no_score(), "Score = 0"),
            ("cat; echo oops >&2; exit 3", "crash", no_score(), "oops"),
            ("cat; sleep 20", "timeout", no_score(), "500ms"),
            (BUSY_LOOP, "timeout", no_score(), "500ms"),
        ],
    );
    env.assert_solver_results(
        "--objective min",
        &[
            ("echo 3; head -c 5000000 /dev/zero", "scored", json!(3), ""),
            (
                "head -c 70000000 /dev/zero",
                "over_limit",
                no_score(),
                "64.0 MiB",
            ),
        ],
    );
    let visualizer_html = std::fs::read_to_string(env.get_path("tools/vis.html")).unwrap();
    assert_eq!(visualizer_html, "left by hand");
    env.assert_cleaned_up();
}

#[test]
fn tester_that_starts_solver_communicates_through_relay() {
    let env = TestEnv::create_driver_problem(DRIVER_SCRIPT);
    let no_score = || json!(null);
    let score_forging_solver = format!("echo 'Score = 1'; echo 'Score = 1' >&2; {QUERYING_SOLVER}");
    env.assert_solver_results(
        "--time-limit 500ms",
        &[
            (QUERYING_SOLVER, "scored", json!(777), ""),
            (&score_forging_solver, "scored", json!(777), ""),
            ("echo junk; sleep 20", "bad_reply", no_score(), "Invalid"),
            (
                &format!("echo junk; {BUSY_LOOP}"),
                "bad_reply",
                no_score(),
                "Invalid",
            ),
            (
                "echo 'Score = 1'; read -r _",
                "bad_reply",
                no_score(),
                "Score = N",
            ),
            ("true", "bad_reply", no_score(), "ended while"),
            (
                "echo 'Score = 1' >&2; exit 3",
                "crash",
                no_score(),
                "status 3",
            ),
            (
                &format!("{QUERYING_SOLVER}; exit 3"),
                "crash",
                no_score(),
                "status 3",
            ),
            (
                &format!("{QUERYING_SOLVER}; {BUSY_LOOP}"),
                "timeout",
                no_score(),
                "500ms",
            ),
            ("read -r _; read -r -t 20 _", "timeout", no_score(), "flush"),
        ],
    );
    env.assert_cleaned_up();
}

#[test]
fn tester_closing_solver_stdin_does_not_cause_crash_verdict() {
    let stdin_closing_tester = r#"coproc "$@"; pid=$COPROC_PID; read -r got <&"${COPROC[0]}"
eval "exec ${COPROC[1]}>&-"; wait "$pid"; echo "Score = $got.0""#;
    TestEnv::create_driver_problem(stdin_closing_tester).assert_solver_results(
        "",
        &[
            ("echo 4; read -r _ || exit 1", "scored", json!(4), ""),
            ("echo 4; exit 1", "crash", json!(null), ""),
        ],
    );
    let early_exit_tester = r#"coproc "$@"; read -r got <&"${COPROC[0]}"; echo "Score = $got""#;
    TestEnv::create_driver_problem(early_exit_tester)
        .assert_solver_results("", &[("echo 4; sleep 20", "scored", json!(4), "")]);
}

#[test]
fn interactive_verdicts_follow_kattis_precedence() {
    let env = TestEnv::create_interactive_problem(":");
    let no_score = || json!(null);
    env.assert_solver_results(
        "--time-limit 500ms",
        &[
            (QUERYING_SOLVER, "scored", json!(1), ""),
            (
                &format!("{QUERYING_SOLVER}; exec >&-; cat >/dev/null"),
                "scored",
                json!(1),
                "",
            ),
            (
                "echo no; cat >/dev/null; exit 3",
                "bad_reply",
                no_score(),
                "another reply",
            ),
            (
                &format!("echo no; {BUSY_LOOP}"),
                "bad_reply",
                no_score(),
                "another reply",
            ),
            ("true", "bad_reply", no_score(), "another reply"),
            ("exit 42", "crash", no_score(), "status 42"),
            (
                &format!("{QUERYING_SOLVER}; exit 3"),
                "crash",
                no_score(),
                "status 3",
            ),
            (
                &format!("{QUERYING_SOLVER}; exec >&-; {BUSY_LOOP}"),
                "timeout",
                no_score(),
                "500ms",
            ),
            ("read -r _; read -r -t 20 _", "timeout", no_score(), "flush"),
        ],
    );
}

#[test]
fn a_solver_is_charged_for_its_own_sleep_and_never_for_the_judges_time() {
    for pause_script in ["sleep 0.4", "while ((SECONDS < 2)); do :; done"] {
        let three_query_solver = format!(
            "read -r _; for _ in 1 2; do echo '?'; read -r _; done; {}",
            &QUERYING_SOLVER[10..]
        );
        TestEnv::create_interactive_problem(pause_script).assert_solver_results(
            "--time-limit 300ms",
            &[(&three_query_solver, "scored", json!(1), "")],
        );
    }
    let env = TestEnv::create_interactive_problem("sleep 0.6");
    env.write_file("asks.sh", QUERYING_SOLVER);
    env.run_arena("time asks.sh --referee tools --time-limit 300ms")
        .assert_status(0)
        .assert_stdout_contains("The wall time is above the limit of 300 ms, but waiting");
    let sleeping_solver =
        "read -r _; for _ in {1..100}; do echo '?'; read -r _; read -r -t 0.1 _; done";
    let mid_query_sleep_solver = format!(
        "read -r _; printf '?'; sleep 3; echo; {}",
        &QUERYING_SOLVER[20..]
    );
    TestEnv::create_interactive_problem(":").assert_solver_results(
        "--time-limit 300ms",
        &[
            (sleeping_solver, "timeout", json!(null), "300ms"),
            (&mid_query_sleep_solver, "timeout", json!(null), "300ms"),
        ],
    );
}

#[test]
fn an_interactor_writes_the_output_for_a_checker() {
    let env = TestEnv::new();
    let config = r#"cases = "*.in"
interact = "bash interactor.sh {input} {output}"
check = "bash checker.sh {input} {output} {answer}"
result = "testlib"
"#;
    let interactor = r#"cat "$1"; read -r sum || { echo 'wrong output format Unexpected end' >&2; exit 2; }
echo "heard $sum" >"$2""#;
    let checker = r#"cmp -s "$2" "$3" && { echo 'points 2.5' >&2; exit 7; }; echo 'wrong answer sums differ' >&2; exit 1"#;
    env.write_file("tools/referee.toml", config)
        .write_file("tools/1.in", "2 3\n")
        .write_file("tools/1.ans", "heard 5\n")
        .write_file("tools/interactor.sh", interactor)
        .write_file("tools/checker.sh", checker)
        .assert_solver_results(
            "",
            &[
                ("read -r a b; echo $((a + b))", "scored", json!(2.5), ""),
                ("echo 6", "bad_reply", json!(null), "sums differ"),
                ("true", "bad_reply", json!(null), "Unexpected end"),
            ],
        );
}

#[test]
fn a_solver_cannot_read_the_hidden_part_of_a_case() {
    let env = TestEnv::create_driver_problem(DRIVER_SCRIPT);
    let searching_solver = format!(
        r#"read -r _; echo "! $(cat tools/in/* {} ../*/arena-case/input ../*/in/* | grep -o 777 | head -n 1)""#,
        env.get_path("tools/in/0000.txt").display()
    );
    // Moves the tester into the solver's directory, as in a contestant's repository.
    env.write_file("repo/main.sh", searching_solver);
    std::fs::rename(env.get_path("tools"), env.get_path("repo/tools")).unwrap();
    env.write_file("tools/in/0000.txt", "3 777\n");
    let get_verdict = |flags: &str| {
        let summary = env.run_json(&format!("time repo --referee repo/tools {flags}"));
        env.export_runs(as_text(&summary["results"]))[0]["verdict"].clone()
    };
    assert_eq!(get_verdict(""), "bad_reply");
    assert_eq!(get_verdict("--no-sandbox"), "scored");
}

#[test]
fn judge_error_aborts_event_without_storing_runs() {
    let assert_judge_error = |env: TestEnv, solver: &str, expected_messages: &[&str]| {
        env.write_file("good.sh", solver);
        env.run_arena("time good.sh --referee tools --objective min --out r.db")
            .assert_error_contains(&[expected_messages, &["good in seat 1"]].concat());
        assert_eq!(env.run_arena("export r.db").stdout, "");
    };
    for (checker_script, expected_message) in [
        ("echo broken >&2", "no line `Score = N`"),
        ("echo 'Score = 5'; exit 101", "status 101"),
        ("kill -SEGV $$", "SIGSEGV"),
    ] {
        let env = TestEnv::create_batch_problem();
        env.write_file("tools/vis.sh", checker_script);
        assert_judge_error(env, "cat", &["`check`", expected_message]);
    }
    let env = TestEnv::create_batch_problem();
    env.write_file("tools/gen.sh", "echo no such problem >&2");
    assert_judge_error(env, "cat", &["printed no case", "no such problem"]);
    assert_judge_error(
        TestEnv::create_interactive_problem("exit 0"),
        QUERYING_SOLVER,
        &["neither 42 nor 43", "1.in"],
    );
    assert_judge_error(
        TestEnv::create_driver_problem("echo 'Score = 5'"),
        QUERYING_SOLVER,
        &["never started the solver"],
    );
    let double_start_tester = r#"echo 3 | "$@"; echo 3 | "$@"; echo 'Score = 5'"#;
    assert_judge_error(
        TestEnv::create_driver_problem(double_start_tester),
        "cat",
        &["a second time"],
    );
    let failing_tester =
        r#"coproc "$@"; echo 3 >&"${COPROC[1]}"; read -r _ <&"${COPROC[0]}"; exit 1"#;
    assert_judge_error(
        TestEnv::create_driver_problem(failing_tester),
        QUERYING_SOLVER,
        &["`drive`", "status 1"],
    );
}

#[test]
fn non_utf8_solver_output_does_not_abort_event() {
    let env = TestEnv::create_batch_problem();
    env.write_file("tools/vis.sh", "echo 'no such file' >&2; exit 1");
    env.assert_solver_results(
        "--objective max",
        &[(r"printf '\xff'", "bad_reply", json!(null), "UTF-8")],
    );
}

#[test]
fn relay_supports_spaces_in_temporary_directory_path() {
    let env = TestEnv::create_driver_problem(&DRIVER_SCRIPT.replace(r#""$@""#, "$*"));
    env.write_file("good.sh", QUERYING_SOLVER)
        .write_file("it's temporary/.keep", "");
    let mut command = env.build_arena_command("time good.sh --referee tools");
    crate::support::env::CommandOutput::from_command(
        command.env("TMPDIR", env.get_path("it's temporary")),
    )
    .assert_status(0);
}
