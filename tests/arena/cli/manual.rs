//! Tests that the commands in the README, in the manual and in the output of `arena init` succeed.

use std::fs;

use crate::support::env::{TestEnv, get_project_path, has_tool};

/// Runs the `sh` code blocks of the Markdown file `page` in order, in a directory with copies of
/// the project's `bots` and `configs`. Returns the number of blocks.
fn run_shell_blocks(page: &str) -> usize {
    let markdown = fs::read_to_string(get_project_path(page)).unwrap();
    let env = TestEnv::new();
    env.run_shell(&format!(
        "cp -r '{}' '{}' .",
        get_project_path("bots"),
        get_project_path("configs")
    ))
    .assert_status(0);
    let blocks: Vec<_> = markdown
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    for block in &blocks {
        let output = env.run_shell(block);
        assert_eq!(
            output.status, 0,
            "{page}:\n{block}\n{}{}",
            output.stdout, output.stderr
        );
    }
    blocks.len()
}

#[test]
fn readme_and_manual_commands_succeed() {
    if has_tool("python3") && has_tool("parallel") && has_tool("c++") {
        let pages = fs::read_dir(get_project_path("docs"))
            .unwrap()
            .map(|page| format!("docs/{}", page.unwrap().file_name().display()));
        let block_count: usize = pages
            .filter(|page| page.ends_with(".md"))
            .map(|page| run_shell_blocks(&page))
            .sum();
        assert!(run_shell_blocks("README.md") > 0 && block_count > 0);
    }
}

#[test]
fn commands_printed_by_init_succeed() {
    for (language, tool) in [("python", "python3"), ("rust", "rustc")] {
        if !has_tool(tool) {
            continue;
        }
        let env = TestEnv::new();
        let stdout = env
            .run_arena(&format!("init 'my bots' --language {language}"))
            .assert_status(0)
            .stdout;
        let commands: Vec<_> = stdout
            .lines()
            .filter_map(|line| line.strip_prefix("  arena "))
            .collect();
        for command in &commands {
            let count_flag = if command.starts_with(['d', 'l', 't']) {
                "-n 3"
            } else {
                ""
            };
            env.run_arena(&format!("{command} {count_flag}"))
                .assert_status(0);
        }
        env.write_file("my bots/maze.toml", "mine")
            .run_arena("init 'my bots'")
            .assert_status(0)
            .assert_stdout_contains("kept the existing");
        assert!(
            commands.len() > 3
                && fs::read_to_string(env.get_path("my bots/maze.toml")).unwrap() == "mine"
        );
    }
}
