//! Tests Cargo workspaces, specified by the path of the root or of a member.

use std::fs;

use rustix::process::Signal;

use super::{check_bot, create_env, format_manifest, publish_crate, run_with_cargo_home};
use crate::support::env::{TestEnv, as_text, find_bot, wait_until};

fn write_binary(env: &TestEnv, directory: &str, tables: &str) {
    let name = directory.rsplit('/').next().unwrap();
    let source = format!("fn main() {{ println!(\"binary={name}.\") }}");
    env.write_file(
        &format!("{directory}/Cargo.toml"),
        format_manifest(name, "0.1.0", tables),
    )
    .write_file(&format!("{directory}/src/main.rs"), source);
}

fn write_library(env: &TestEnv, directory: &str, source: &str) {
    let name = directory.rsplit('/').next().unwrap();
    env.write_file(
        &format!("{directory}/Cargo.toml"),
        format_manifest(name, "0.1.0", ""),
    )
    .write_file(&format!("{directory}/src/lib.rs"), source);
}

#[test]
fn root_settings_apply_to_root_member_and_revision_paths() {
    let env = create_env();
    let root_manifest = "[workspace]\nmembers = ['solver', 'libraries/*']\nresolver = '2'\n\
        package = { version = '3.2.1', edition = '2021' }\ndependencies.words = '1'\n\
        [patch.crates-io]\nabsent.path = 'patches/absent'\n\
        [profile.release]\ndebug-assertions = true";
    let solver_manifest = "[package]\nname = 'solver'\nversion.workspace = true\nedition.workspace = true\n\
        [dependencies]\nwords.workspace = true\ncommon.path = '../libraries/common'\nabsent = '0.1'";
    let source = r#"fn main() {
        let settings = [cfg!(debug_assertions), cfg!(configured), absent::IS_PATCHED];
        let applied_count = settings.iter().filter(|is_applied| **is_applied).count();
        println!("{}/{applied_count}/{}/{}", env!("CARGO_PKG_VERSION"), common::VALUE, words::WORD)
    }"#;
    env.write_file("root/Cargo.toml", root_manifest)
        .write_file(
            "root/.cargo/config.toml",
            "build.rustflags = ['--cfg', 'configured']",
        )
        .write_file("root/solver/Cargo.toml", solver_manifest)
        .write_file("root/solver/src/main.rs", source);
    write_library(
        &env,
        "root/libraries/common",
        "pub const VALUE: &str = \"old\";",
    );
    write_library(&env, "root/libraries/unused", "");
    write_library(
        &env,
        "root/patches/absent",
        "pub const IS_PATCHED: bool = true;",
    );
    let script = "export CARGO_HOME=$PWD/home; cd root; cargo generate-lockfile --offline
        git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm commit";
    env.run_shell(script).assert_status(0);
    publish_crate(&env, "1.1.0");
    write_library(
        &env,
        "root/libraries/common",
        "pub const VALUE: &str = \"new\";",
    );
    for (name, value) in [
        ("root", "new"),
        ("root/solver", "new"),
        ("root@HEAD", "old"),
        ("root/solver@HEAD", "old"),
    ] {
        check_bot(&env, name).assert_stdout_contains(&format!("3.2.1/3/{value}/word-1.0.0"));
    }
}

#[test]
fn root_with_multiple_binaries_requires_a_default() {
    let env = create_env();
    write_binary(&env, "root/first", "");
    write_binary(&env, "root/second", "");
    let workspace = "[workspace]\nmembers = ['first', 'second']\n";
    check_bot(env.write_file("root/Cargo.toml", workspace), "root")
        .assert_status(1)
        .assert_stdout_contains("2 binaries: first in ./first, second in ./second");
    write_binary(&env, "root/first", "default-run = 'first'");
    check_bot(&env, "root").assert_stdout_contains("binary=first.");
    write_binary(&env, "root", workspace);
    check_bot(&env, "root").assert_stdout_contains("binary=root.");
    write_binary(
        &env,
        "root",
        &format!("{workspace}default-members = ['second']"),
    );
    check_bot(&env, "root").assert_stdout_contains("binary=second.");
}

#[test]
fn member_uses_root_library_and_runs_in_its_own_directory() {
    let env = create_env();
    let tables = "default-run = 'root'\n[[bin]]\nname = 'root'\n[workspace]\nmembers = ['solver']";
    write_binary(&env, "root", tables);
    write_binary(
        &env,
        "root/solver",
        "[dependencies]\nroot.path = '..'\ncommon.path = '../common'",
    );
    write_library(&env, "root/common", "");
    let source = r#"fn main() { println!("{}{}", root::PREFIX, std::fs::read_to_string("data.txt").unwrap()) }"#;
    env.write_file("root/src/lib.rs", "pub const PREFIX: &str = \"data=\";")
        .write_file("root/solver/src/main.rs", source)
        .write_file("root/solver/data.txt", "own");
    check_bot(&env, "root/solver").assert_stdout_contains("data=own");
    env.write_file(
        "root/solver/src/main.rs",
        r#"include!("../../src/main.rs");"#,
    );
    check_bot(&env, "root/solver").assert_stdout_contains("couldn't find file");
}

#[test]
fn member_cannot_read_files_of_another_submission() {
    let env = create_env();
    env.write_file(
        "class/Cargo.toml",
        "[workspace]\nmembers = ['submissions/*']",
    );
    write_binary(&env, "class/submissions/bob", "");
    env.write_file("class/submissions/bob/src/lib.rs", "");
    write_library(&env, "class/submissions/bob/engine", "");
    write_library(&env, "class/grader", "");
    write_library(&env, "outside", "");
    write_binary(&env, "class/submissions/ada", "");
    std::os::unix::fs::symlink("../bob", env.get_path("class/submissions/ada/link")).unwrap();
    for (dependency, expected_cause) in [
        ("bob.path = '../bob'", "may belong to another bot"),
        ("engine.path = '../bob/engine'", "may belong to another bot"),
        ("grader.path = '../../grader'", "may belong to another bot"),
        ("bob.path = 'link'", "not a package inside the workspace"),
        (
            "outside.path = '../../../outside'",
            "not a package inside the workspace",
        ),
    ] {
        write_binary(
            &env,
            "class/submissions/ada",
            &format!("[dependencies]\n{dependency}"),
        );
        check_bot(&env, "class/submissions/ada")
            .assert_status(1)
            .assert_stdout_contains(expected_cause);
    }
    write_binary(&env, "class/submissions/ada", "");
    env.write_file(
        "class/submissions/ada/src/main.rs",
        r#"include!("../../bob/src/main.rs");"#,
    );
    check_bot(&env, "class/submissions/ada").assert_stdout_contains("couldn't find file");

    // A submission without a binary target still counts as a participant.
    write_library(&env, "class/submissions/eve", "");
    write_binary(
        &env,
        "class/submissions/ada",
        "[dependencies]\neve.path = '../eve'",
    );
    let summary = run_with_cargo_home(
        &env,
        "ladder class/submissions/* --game racetrack -n 1 --json",
    )
    .parse_json();
    assert!(as_text(&find_bot(&summary, "ada")["problem"]).contains("may belong to another bot"));
    assert!(find_bot(&summary, "bob")["problem"].is_null());
}

#[test]
fn unlisted_package_inherits_nothing_from_the_workspace_root() {
    let env = create_env();
    let root_manifest = "[workspace]\nmembers = ['other']\npackage.description = 'private'";
    env.write_file("class/Cargo.toml", root_manifest);
    write_binary(&env, "class/ada", "");
    check_bot(&env, "class/ada").assert_stdout_contains("binary=ada.");
    write_binary(
        &env,
        "class/ada",
        "workspace = '..'\ndescription.workspace = true",
    );
    check_bot(&env, "class/ada").assert_stdout_contains("does not build");
}

#[test]
fn member_fingerprint_depends_only_on_its_dependencies() {
    let env = create_env();
    env.write_file(
        "root/Cargo.toml",
        "[workspace]\nmembers = ['bots/*', 'common']",
    );
    write_binary(
        &env,
        "root/bots/first",
        "[dependencies]\ncommon.path = '../../common'",
    );
    write_binary(&env, "root/bots/second", "");
    write_library(&env, "root/common", "");
    let watcher = env.spawn_arena("ladder root/bots/* --game racetrack -n 1 --watch --json");
    let wait_for_fingerprints = |index: usize| {
        let read_output = || fs::read_to_string(env.get_path(".out")).unwrap();
        wait_until("the standings are printed", || {
            read_output().matches('\n').count() > index
        });
        let summary = serde_json::from_str(read_output().lines().nth(index).unwrap()).unwrap();
        ["first", "second"].map(|name| {
            find_bot(&summary, name)["fingerprint"]
                .as_str()
                .unwrap()
                .to_owned()
        })
    };
    let before = wait_for_fingerprints(0);
    env.write_file("root/common/src/lib.rs", "// Edited.");
    let after = wait_for_fingerprints(1);
    assert_ne!(after[0], before[0]);
    assert_eq!(after[1], before[1]);
    watcher.send_signal(Signal::INT);
    env.wait_for_output(watcher).assert_status(130);
}
