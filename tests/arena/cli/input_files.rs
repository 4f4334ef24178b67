//! Tests that input files produce the same results regardless of encoding, line endings and
//! whitespace.

use crate::support::env::{SMALLEST_MAZE, TestEnv, WALL_FOLLOWER, get_project_path};

fn generate_text_variants(text: &str, may_have_title: bool) -> Vec<Vec<u8>> {
    let windows_text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let mut variants = vec![
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        windows_text
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        windows_text
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect(),
        text.trim_end().into(),
        text.replace('\n', " \t\n").into_bytes(),
        format!("\n\n{}\n", text.replace('\n', "\n\n")).into_bytes(),
        text.replace(' ', "\t").into_bytes(),
        format!("    {}", text.replace('\n', "\n    ")).into_bytes(),
    ];
    variants.extend(may_have_title.then(|| format!("input data:\n{text}").into_bytes()));
    variants
}

#[track_caller]
fn assert_same_runs(
    env: &TestEnv,
    file: &str,
    canonical_text: &str,
    variants: Vec<Vec<u8>>,
    command: &str,
) {
    let play_with_content = |content: &[u8]| {
        let _ = std::fs::remove_file(env.get_path("out.db"));
        env.write_file(file, content)
            .run_arena(&format!("{command} --out out.db"))
            .assert_status(0);
        env.export_runs_without_usage("out.db")
    };
    let expected = play_with_content(canonical_text.as_bytes());
    for variant in variants {
        assert_eq!(
            play_with_content(&variant),
            expected,
            "{:?}",
            String::from_utf8_lossy(&variant)
        );
    }
}

#[test]
fn maze_file_variants_produce_the_same_runs() {
    let canonical_text =
        std::fs::read_to_string(get_project_path("configs/courses/statement.txt")).unwrap();
    let mut variants = generate_text_variants(&canonical_text, true);
    variants.push(canonical_text.to_uppercase().into_bytes());
    assert_same_runs(
        &TestEnv::new(),
        "maze.txt",
        &canonical_text,
        variants,
        "time house:explorer --course maze.txt --seed 1 -n 3",
    );
}

#[test]
fn road_and_answer_variants_produce_the_same_runs() {
    let env = TestEnv::new();
    let road = env.run_arena("gen racetrack --seed 3 --length 40").stdout;
    assert_same_runs(
        &env,
        "road.txt",
        &road,
        generate_text_variants(&road, true),
        "time house:optimal --course road.txt --seed 1",
    );
    let answer = env
        .write_file("road.txt", road)
        .write_file("own/main.sh", "cat answer")
        .run_shell("arena bot optimal <road.txt")
        .stdout;
    let mut variants = generate_text_variants(&answer, false);
    variants.push(format!("answer:\n{answer}").into_bytes());
    assert_same_runs(
        &env,
        "own/answer",
        &answer,
        variants,
        "time own --course road.txt --seed 1",
    );
    for variant in generate_text_variants(
        &env.run_arena("gen racetrack --seed 3 --length 40").stdout,
        true,
    ) {
        assert_eq!(
            env.write_file("road.txt", variant)
                .run_shell("arena bot optimal <road.txt")
                .stdout,
            answer
        );
    }
}

#[test]
fn config_file_variants_produce_the_same_runs() {
    let canonical_text =
        "game = \"maze\"\nseed = 2\ncount = 2\nbots = [\n\"house:random\",\n]\n[maze]\nsize = 6\n";
    assert_same_runs(
        &TestEnv::new(),
        "l.toml",
        canonical_text,
        generate_text_variants(canonical_text, true),
        "ladder l.toml",
    );
}

#[test]
fn invalid_course_file_is_reported_with_its_line_number() {
    let env = TestEnv::new();
    for (game, text, location, expected_cause) in [
        (
            "maze",
            SMALLEST_MAZE.replace("#^--#", "#^-#"),
            ":4:",
            "ragged",
        ),
        (
            "maze",
            SMALLEST_MAZE.replace("#^--#", "e^--#"),
            ":4:",
            "two doors",
        ),
        (
            "maze",
            SMALLEST_MAZE.replace("---e", "--#e"),
            ":2:",
            "unreachable",
        ),
        ("maze", SMALLEST_MAZE.replace('e', "#"), ":1:", "no door"),
        (
            "maze",
            SMALLEST_MAZE.replace('>', "x"),
            ":2:",
            "no part of a maze",
        ),
        (
            "maze",
            "3 1\n1 4\n1 4\n1 4".into(),
            ":1:",
            "--game racetrack",
        ),
        (
            "racetrack",
            "3 1\n1 4\n1 5\n1 4".into(),
            ":3:",
            "not 4 wide",
        ),
        (
            "racetrack",
            "5 1\n1 4\n1 4\n1 4".into(),
            ":1:",
            "length of 5, but the road has 3 rows",
        ),
        ("racetrack", String::new(), "", "no road"),
    ] {
        env.write_file("bad.txt", text)
            .run_arena(&format!("time true --game {game} --course bad.txt"))
            .assert_error_contains(&[&format!("bad.txt{location}"), expected_cause]);
    }
}

#[test]
fn paths_can_contain_special_characters_or_start_with_a_tilde() {
    let env = TestEnv::new();
    env.write_file("home/Zoë's \"bots\" [1]/机器 人.sh", WALL_FOLLOWER)
        .write_file("home/my maze.txt", SMALLEST_MAZE);
    env.write_file(
        "home/l.toml",
        "game = 'maze'\ncourses = ['~/my maze.txt']\nbots = [\"~/Zoë's \\\"bots\\\" [1]/*\"]",
    );
    let script = r#"export HOME=$PWD/home; arena ladder '~/l.toml' '--out=~/my results.db'; arena duel home/Z*/* house:random --course '~/my maze.txt'"#;
    env.run_shell(script)
        .assert_status(0)
        .assert_stdout_contains("机器 人");
    assert_eq!(
        env.export_runs("'home/my results.db'")[0]["verdict"],
        "escaped"
    );
}
