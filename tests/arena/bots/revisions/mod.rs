//! Tests bots that are specified at a git revision, as `PATH@REVISION`.

mod work_tree;

use serde_json::{Value, json};

use crate::support::env::{
    CommandOutput, SMALLEST_MAZE, TestEnv, WALL_FOLLOWER, find_bot, select_columns,
};

const GIT_ENVIRONMENT: &str = "export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 \
    GIT_{AUTHOR,COMMITTER}_NAME=a GIT_{AUTHOR,COMMITTER}_EMAIL=a@example.com";

fn run_git_script(env: &TestEnv, script: &str) -> CommandOutput {
    env.run_shell(&format!("{GIT_ENVIRONMENT}\n{script}"))
}

/// Creates an environment with a git repository `r` that has three tags. `v1` contains no bots, the
/// bots at `v9` escape, and at `v10` (`HEAD`) `bot.sh` fails and `my dir` is deleted.
fn create_repository_env() -> TestEnv {
    let env = TestEnv::new();
    let helper_dependent_bot = format!("./helper && [ -L link ] || exit 1\n{WALL_FOLLOWER}");
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("r/bot.sh", WALL_FOLLOWER)
        .write_file("r/a@b.sh", WALL_FOLLOWER)
        .write_file("r/my dir/main.sh", helper_dependent_bot)
        .write_file("r/my dir/helper", "#!/bin/sh\n");
    let history_script = "cd r; git init -q; git commit -q --allow-empty -m 1; git tag v1
        chmod +x 'my dir/helper'; ln -s helper 'my dir/link'; cp -a . ../copy
        git add .; git commit -qm 2; git tag -am 9 v9; git branch try/it
        echo exit >bot.sh; git rm -qr 'my dir'; git commit -qam 3; git tag v10";
    run_git_script(&env, history_script).assert_status(0);
    env
}

fn run_ladder(env: &TestEnv, bots: &str) -> CommandOutput {
    let config = format!("game = 'maze'\ncourses = ['cell.txt']\nbots = [{bots}]");
    env.write_file("l.toml", config);
    run_git_script(env, "arena ladder l.toml --json")
}

fn get_fingerprint<'a>(summary: &'a Value, name: &str) -> &'a str {
    find_bot(summary, name)["fingerprint"].as_str().unwrap()
}

#[test]
fn revision_has_same_fingerprint_as_equivalent_files() {
    let env = create_repository_env();
    let setup_script = "cd r; cp ../copy/bot.sh .; git stash -q; git worktree add -q ../linked v9
        cp ../copy/bot.sh .; cp .git/index ../index";
    run_git_script(&env, setup_script).assert_status(0);
    let summary = run_ladder(
        &env,
        r#"'file=r/bot.sh', 'r/bot.sh@HEAD~1', 'r/bot.sh@try/it', 'r/bot.sh@HEAD@{2}',
        'r/bot.sh@stash', 'linked/bot.sh@HEAD', 'r/a@b.sh', 'r/a@b.sh@v9',
        'folder=copy/my dir', "'r/my dir@v9'",
        'given=K=1 r/bot.sh 3', 'old=K=1 r/bot.sh@v9 3'"#,
    )
    .parse_json();
    assert_eq!(
        select_columns(&summary, &["passed"]),
        json!(vec![[2]; 12]),
        "{summary}"
    );
    for (name, equivalent_name) in [
        ("bot@HEAD~1", "file"),
        ("bot@try/it", "file"),
        ("bot@HEAD@{2}", "file"),
        ("bot@stash", "file"),
        ("bot@HEAD", "file"),
        ("a@b@v9", "a@b"),
        ("my dir@v9", "folder"),
        ("old", "given"),
    ] {
        assert_eq!(
            get_fingerprint(&summary, name),
            get_fingerprint(&summary, equivalent_name)
        );
    }
    run_git_script(&env, "cmp index r/.git/index; test ! -e 'r/my dir'").assert_status(0);
    env.assert_cleaned_up();
}

#[test]
fn tag_pattern_expands_to_tags_that_contain_the_bot() {
    let env = create_repository_env();
    let summary = run_ladder(&env, "'r/bot.sh@v*'").parse_json();
    let expected = json!([["bot@v9", 2], ["bot@v10", 0]]);
    assert_eq!(select_columns(&summary, &["name", "passed"]), expected);
    let timing_script =
        "cd r; mkdir in; cd in; arena time '../bot.sh@v*' --game maze -n 1 --size 9 --json";
    let timing_summary: Value =
        serde_json::from_str(&run_git_script(&env, timing_script).stdout).unwrap();
    assert_eq!(timing_summary["bots"].as_array().unwrap().len(), 2);
    // Commands that the arena prints use this `NAME=PATH@REVISION` form to name a bot.
    env.run_arena("duel r@v9=r/bot.sh@v9 r/bot.sh -n 1 --size 9")
        .assert_stdout_contains("r@v9");
    env.run_arena("duel r/bot.sh r/bot.sh@v*")
        .assert_error_contains(&["matches 2 tags"]);
}

#[test]
fn tags_are_sorted_by_version_regardless_of_git_config() {
    let env = create_repository_env();
    let tags = [
        "w1.0-beta",
        "w1.0-rc2",
        "w1.0-rc10",
        "w1.0",
        "w1.9",
        "w1.10",
    ];
    let script = format!(
        "cd r; git config versionsort.suffix -rc; git config tag.sort -refname
        for tag in {}; do echo \"# $tag\" >>bot.sh; git commit -qam $tag; git tag $tag; done",
        tags.join(" ")
    );
    run_git_script(&env, &script).assert_status(0);
    env.run_arena("time r/bot.sh@w* --game maze -n 1 --size 9 --out time.db");
    let summary = env.run_json("standings time.db --against previous");
    for [earlier_tag, later_tag] in tags.array_windows() {
        let baseline = &find_bot(&summary, &format!("bot@{later_tag}"))["baseline"];
        assert_eq!(*baseline, format!("bot@{earlier_tag}"));
    }
}

#[test]
fn missing_revision_or_path_is_rejected_with_suggestion() {
    let env = create_repository_env();
    for (bot, suggestion) in [
        ("cell.txt@HEAD", "git init"),
        ("r/bot.sh@nowhere", "git log --all"),
        ("r/bot.sh@--all", "git log --all"),
        ("r/bot.sh@v1", "commit it"),
        ("r/bot.sh@w*", "`git tag`"),
    ] {
        run_ladder(&env, &format!("'{bot}'")).assert_error_contains(&["l.toml:3", suggestion]);
    }
}

#[test]
fn repository_config_cannot_trigger_commands_or_fetches() {
    let env = create_repository_env();
    let untrusted_config_script = r#"trap="touch $PWD/ran; false"
        git -C r config uploadpack.allowFilter true
        git clone -q --no-checkout --filter=blob:none "file://$PWD/r" partial
        git -C partial config remote.origin.uploadpack "$trap"
        git -C partial config protocol.file.allow always
        for key in core.{fsmonitor,pager} filter.x.{smudge,clean,process} diff.x.textconv; do
            git config -f r/.git/more "$key" "$trap"
        done
        git -C r config include.path more
        echo '* filter=x diff=x' >r/.git/info/attributes"#;
    run_git_script(&env, untrusted_config_script).assert_status(0);
    let summary = run_ladder(&env, "'r/bot.sh@v9', 'partial/bot.sh@HEAD'").parse_json();
    assert_eq!(find_bot(&summary, "bot@v9")["passed"], 2);
    let partial_clone_row = find_bot(&summary, "bot@HEAD").to_string();
    assert!(
        partial_clone_row.contains("fetches nothing"),
        "{partial_clone_row}"
    );
    env.run_arena("check r/bot.sh@:bot.sh")
        .assert_error_contains(&["no revision"]);
    assert!(!env.get_path("ran").exists());
}

#[test]
fn invalid_git_tree_is_unplayable_and_leaves_no_files() {
    let env = create_repository_env();
    let invalid_trees_script = r#"mkdir outside; cd r
        blob() { git hash-object -w --stdin; }
        tree() { printf '%s %s %s\t%s\n' "$@" | git mktree --missing; }
        file=$(echo exit | blob); inner=$(tree 100644 blob $file main.sh)
        git tag x-up $(tree 040000 tree $inner ..)
        git tag x-git $(tree 040000 tree $inner .Git)
        link=$(printf %s "$PWD/../outside" | blob)
        git tag x-link $(tree 120000 blob $link a 040000 tree $inner a)
        git tag x-sub $(tree 160000 commit $(git rev-parse HEAD) lib)
        git tag x-lfs $(tree 100644 blob $(echo version https://git-lfs.github.com/spec/v1 | blob) net)
        many() { tree $(for name in {1..40}; do echo "$@" $name; done); }
        git tag x-many $(many 040000 tree $(many 040000 tree $(many 100644 blob $file)))
        git tag x-large $(many 040000 tree $(many 100644 blob $(head -c 700000 /dev/zero | blob)))"#;
    run_git_script(&env, invalid_trees_script).assert_status(0);
    let summary = run_ladder(&env, "'r@x-*', 'house:explorer'").parse_json();
    for (tag, expected_message) in [
        ("up", "would not check out"),
        ("git", "would not check out"),
        ("link", "File exists"),
        ("sub", "is a submodule"),
        ("lfs", "Git LFS"),
        ("many", "over the limit"),
        ("large", "over the limit"),
    ] {
        let row = find_bot(&summary, &format!("r@x-{tag}")).to_string();
        assert!(row.contains(expected_message), "{row}");
    }
    assert_eq!(env.get_path("outside").read_dir().unwrap().count(), 0);
    env.assert_cleaned_up();
}
