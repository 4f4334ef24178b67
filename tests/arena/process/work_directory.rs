//! Tests that a bot's work directory is restored between runs, so that no change from one run is
//! visible to the next.

use std::fs;

use itertools::Itertools;

use crate::support::env::{CommandOutput, TestEnv, as_text, get_project_path, has_tool};

/// Python statements that each modify the bot's work directory in a different way.
const MUTATIONS: [&str; 10] = [
    "write('new'); os.makedirs('sub/x/y'); os.mkfifo('sub/pipe'); os.chmod('sub/x', 0)",
    "t = os.stat('a'); write('a', 0); write('a', t.st_size); restore_times('a', t)",
    "t = os.stat('.'); write('hidden'); restore_times('.', t)",
    "write_through_mapping('a')",
    "os.mkdir('d'); os.link('sub/c', 'd/c'); write_through_mapping('d/c'); os.remove('d/c')",
    "os.rename('a', 't'); os.rename('b', 'a'); os.rename('t', 'b'); os.link('a', 'sub/a')",
    "os.chmod('a', 0o777); os.chmod('sub', 0); os.utime('b', ns=(5, os.stat('b').st_mtime_ns))",
    "os.rename('sub', 'moved'); os.symlink('moved', 'sub'); os.remove('a'); os.mkdir('a')",
    "os.rename('sub', 'old'); os.mkdir('sub'); os.rename('old/c', 'sub/c'); os.remove('b')",
    "os.remove('link'); os.symlink('b', 'link'); write('sub/deep/e', 9); os.chmod('.', 0o500)",
];

/// Writes a bot directory `name` whose bot executes the Python code `mutation`. A large
/// `padding_file_count` makes the arena watch the directory for changes.
fn write_bot(env: &TestEnv, name: &str, mutation: &str, padding_file_count: usize) {
    let main_source = fs::read(get_project_path("tests/bots/mutator.py")).unwrap();
    env.write_file(&format!("{name}/main.py"), main_source)
        .write_file(&format!("{name}/mutation"), mutation);
    let padding_files = (0..padding_file_count).map(|index| format!("pad/{index}"));
    let files = ["a", "b", "kept", "sub/c", "sub/deep/e"].map(String::from);
    for file in files.into_iter().chain(padding_files) {
        env.write_file(&format!("{name}/{file}"), &file);
    }
    std::os::unix::fs::symlink("a", env.get_path(&format!("{name}/link"))).unwrap();
}

fn assert_mutations_are_reverted(padding_file_count: usize, is_on_tmpfs: bool) {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    let tmpfs_directory = is_on_tmpfs.then(|| tempfile::tempdir_in("/dev/shm").unwrap());
    for (index, mutation) in MUTATIONS.iter().enumerate() {
        write_bot(&env, &format!("b{index}"), mutation, padding_file_count);
        let mut command = env.build_arena_command(&format!("time b{index} --seed 1 -n 3 -j 1"));
        command.envs(
            tmpfs_directory
                .iter()
                .map(|directory| ("TMPDIR", directory.path())),
        );
        CommandOutput::from_command(&mut command);
        let observations = (1..=3).map(|seed| {
            let replay = env.run_arena(&format!("replay --seed {seed}"));
            let stdout = replay.assert_stdout_contains("unfinished").stdout;
            let (_, line) = stdout.split_once("seen ").unwrap();
            let (digest, unmodified_file_metadata) = line.split_once(' ').unwrap();
            (digest.to_owned(), unmodified_file_metadata.to_owned())
        });
        let (digests, unmodified_file_metadata): (Vec<_>, Vec<_>) = observations.unzip();
        assert!(digests.iter().all_equal(), "{mutation}");
        // On tmpfs, restoring a small directory copies all of its files again.
        let only_adds_files = [0, 2].contains(&index);
        if only_adds_files && (padding_file_count > 0 || !is_on_tmpfs) {
            assert!(
                unmodified_file_metadata.iter().all_equal(),
                "{mutation}: {unmodified_file_metadata:?}"
            );
        }
    }
}

#[test]
fn small_work_directory_is_restored() {
    assert_mutations_are_reverted(0, false);
    assert_mutations_are_reverted(0, true);
}

#[test]
fn watched_work_directory_is_restored() {
    assert_mutations_are_reverted(120, false);
    assert_mutations_are_reverted(120, true);
}

#[test]
fn ctime_does_not_reveal_which_entries_were_restored() {
    for (first_path, second_path, mutation) in
        [("a", "b", "chmod 600 a"), ("c", "d", "touch c/new")]
    {
        let env = TestEnv::new();
        let print_newest_script = format!(
            "stat -c '%.9Z %n' {first_path} {second_path} | sort | tail -n 1 | cut -d ' ' -f 2"
        );
        env.write_file(
            "bot/main.sh",
            format!("{print_newest_script}; {mutation}; sleep 0.05"),
        );
        for file in ["a", "b", "c/1", "d/1"] {
            env.write_file(&format!("bot/{file}"), file);
        }
        env.run_arena("time bot --seed 1 -n 2");
        env.run_arena("replay --seed 2 --output")
            .assert_status(0)
            .assert_stdout_contains(second_path);
    }
}

#[test]
fn disk_limits_are_enforced_in_watched_work_directory() {
    let env = TestEnv::new();
    let mutations = [
        "truncate -s 40M a sub/c",
        "mkdir d; ln a sub/c d; truncate -s 40M d/a d/c; rm -r d",
        "mv sub moved; truncate -s 40M moved/c moved/new",
        "truncate -s 40M sub/c sub/new; chmod 0 sub",
        "mkdir -p sub/$(printf 'd/%.0s' {1..80})",
    ];
    for (index, mutation) in mutations.iter().enumerate() {
        let name = format!("b{index}");
        write_bot(&env, &name, "", 120);
        fs::remove_file(env.get_path(&format!("{name}/main.py"))).unwrap();
        env.write_file(&format!("{name}/main.sh"), format!("{mutation}; echo A"));
        env.run_arena(&format!("time {name} -n 1"));
        assert_eq!(
            as_text(&env.export_runs("")[0]["verdict"]),
            "over_limit",
            "{mutation}"
        );
    }
}
