//! Tests the redaction of per-bot feedback pages. Each test searches the complete HTML, including
//! embedded replays.

use std::collections::BTreeMap;
use std::fs;

use crate::support::env::{TestEnv, WALL_FOLLOWER};

const SEED: &str = "918273645546372";

/// Runs `report --per-bot`, and returns the HTML of each page, keyed by file name.
fn generate_feedback_pages(env: &TestEnv) -> BTreeMap<String, String> {
    env.run_arena("report --per-bot pages").assert_status(0);
    let files = fs::read_dir(env.get_path("pages"))
        .unwrap()
        .map(Result::unwrap);
    files
        .map(|file| {
            (
                file.file_name().into_string().unwrap(),
                fs::read_to_string(file.path()).unwrap(),
            )
        })
        .collect()
}

#[track_caller]
fn assert_contains_none(page: &str, secrets: &[&str]) {
    for secret in secrets {
        let line = page.lines().find(|line| line.contains(secret));
        assert!(line.is_none(), "{secret:?} is in {line:?}");
    }
}

#[test]
fn page_shows_own_failures_and_redacts_other_bots_and_host_details() {
    let env = TestEnv::new();
    let config = format!(
        "game = 'maze'\nseed = {SEED}\ncount = 3\nmaze.size = 7\nbots = ['my course/*', 'house:explorer']"
    );
    let leaking_source = r#"printf 'dice %d %x\n' $ARENA_SEED $ARENA_SEED >&2
echo "own-words in $PWD, $HOME and $(realpath "$0") $ARENA_SEED" >&2; exit 3"#;
    env.write_file("autumn.toml", config)
        .write_file("my course/quentin.sh", leaking_source)
        .write_file(
            "my course/rosalind/main.sh",
            format!("echo walker-words >&2\n{WALL_FOLLOWER}"),
        )
        .write_file("my course/sigrid.c", "int main() { return missing_name; }")
        .write_file("my course/tobias/bot.toml", "rnu = 3");
    let summary = env.run_json("ladder autumn.toml");
    let root_name = env
        .get_path("")
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()
        .to_owned();
    let mut secrets = vec![
        &SEED[..12],
        &root_name,
        "my course",
        "autumn",
        ".cache",
        "bot-arena",
        "arena replay",
    ];
    let bots = summary["bots"].as_array().unwrap();
    secrets.extend(bots.iter().filter_map(|bot| bot["fingerprint"].as_str()));
    let replay_output = env.run_arena("replay --bot quentin").stdout;
    let bot_seeds = replay_output
        .split("dice ")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .take(2);
    secrets.extend(bot_seeds);
    assert!(replay_output.contains(&root_name));

    let pages = generate_feedback_pages(&env);
    let bot_markers = [
        ("quentin", "own-words"),
        ("rosalind", "walker-words"),
        ("sigrid", "missing_name"),
        ("tobias", "rnu"),
    ];
    for (name, marker) in bot_markers {
        let page = &pages[&format!("{name}.html")];
        assert!(page.contains(marker), "{page}");
        assert_contains_none(page, &secrets);
        for (other_name, marker) in bot_markers
            .into_iter()
            .filter(|&(other_name, _)| other_name != name)
        {
            assert_contains_none(page, &[other_name, marker]);
        }
    }
    assert!(pages["quentin.html"].contains("dice [hidden] [hidden]"));
    assert!(pages["quentin.html"].contains("exited with status 3"));
    assert!(pages["rosalind.html"].contains("<button data-replay"));
    assert!(pages["rosalind.html"].contains("explorer"));
}

#[test]
fn referee_data_is_redacted_even_if_a_bot_echoes_it() {
    let referee = r#"echo '{"players": 2, "mode": "per-move"}'; read -r seed; said=hello
for seat in 1 2 1 2; do
  echo "{\"ask\": $seat, \"input\": \"${seed//[^0-9]/} $said\\n\", \"frame\": \"framed $said\"}"
  read -r answer; [[ $answer == *taunt* ]] && said=taunting
done
echo '{"scores": [1, 0], "note": "noted taunting", "faults": [null, "blamed taunting"]}'"#;
    let env = TestEnv::new();
    env.write_file("judge.sh", referee)
        .write_file(
            "l.toml",
            format!("referee = 'judge.sh'\nseed = {SEED}\ncount = 1\nbots = ['subs/*']"),
        )
        .write_file("subs/quentin.sh", "echo taunting; echo muttering >&2")
        .write_file(
            "subs/rosalind.sh",
            r#"read -r line; echo "got $line" >&2; echo "parrot $line""#,
        );
    env.run_arena("ladder l.toml").assert_status(0);
    let page = &generate_feedback_pages(&env)["rosalind.html"];
    assert!(
        page.contains("parrot [hidden]") && page.contains("bad_reply"),
        "{page}"
    );
    assert_contains_none(
        page,
        &[
            SEED,
            "quentin",
            "taunting",
            "muttering",
            "framed",
            "noted",
            "blamed",
        ],
    );
}

#[test]
fn tester_cases_and_messages_are_redacted() {
    let env = TestEnv::new();
    let tester_config = "cases = 'in/*.txt'\ncheck = 'bash vis.sh {input} {output}'\nresult = 'score-line'\nfailure_score = 0";
    env.write_file("tools/referee.toml", tester_config)
        .write_file(
            "tools/vis.sh",
            r#"echo "wanted $(cat "$1")"; echo 'Score = 0'"#,
        )
        .write_file("tools/in/tricky.txt", "zq\n")
        .write_file("echoes.sh", "tee /dev/stderr")
        .write_file("dies.sh", "cat >&2; exit 1");
    env.run_arena("time echoes.sh dies.sh --referee tools --objective min")
        .assert_status(1);
    let pages = generate_feedback_pages(&env);
    assert!(pages["dies.html"].contains("crash") && pages["echoes.html"].contains("course 1"));
    for page in pages.values() {
        assert_contains_none(page, &["zq", "tricky", "wanted zq"]);
    }
}

#[test]
fn file_names_are_sanitized_and_only_generated_pages_are_overwritten() {
    let env = TestEnv::new();
    let names = ["../up", "Al B", "al/b", "nul", "…"];
    let bots = names.map(|name| format!("{{ name = '{name}', path = 'house:explorer' }}"));
    env.write_file(
        "l.toml",
        format!("game = 'maze'\ncount = 2\nbots = [{}]", bots.join(",")),
    );
    env.run_arena("ladder l.toml --seed 1 --shard 1/2 --out half.db")
        .assert_status(0);
    env.run_arena("report half.db --per-bot pages")
        .assert_error_contains(&["only shard"]);
    env.run_arena("ladder l.toml").assert_status(0);
    let first_pages = generate_feedback_pages(&env);
    let stems: Vec<_> = first_pages
        .keys()
        .map(|file| file.split(['+', '.']).next().unwrap())
        .collect();
    assert_eq!(stems, ["Al_B", "al_b", "bot", "nul", "up"]);
    assert_eq!(
        first_pages.keys().filter(|file| file.contains('+')).count(),
        3
    );
    assert_eq!(generate_feedback_pages(&env), first_pages);

    env.write_file("pages/up.html", "my notes");
    env.run_arena("report --per-bot pages")
        .assert_error_contains(&["up.html exists"]);
    assert_eq!(
        fs::read_to_string(env.get_path("pages/up.html")).unwrap(),
        "my notes"
    );
}
