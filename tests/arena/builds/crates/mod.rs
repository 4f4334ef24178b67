//! Tests Cargo packages. Their dependencies come from a registry mirror in the test directory.

mod workspaces;

use std::fs;
use std::net::TcpListener;

use crate::support::env::{CommandOutput, TestEnv, as_text};

const MAIN_SOURCE: &str = "fn main() { println!(\"{}\", words::WORD) }";

fn format_manifest(name: &str, version: &str, extra_toml: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '{version}'\nedition = '2021'\n{extra_toml}")
}

/// Adds `version` of the `words` crate to the mirror. Each compilation of the crate sets `STAMP` to
/// a different value.
fn publish_crate(env: &TestEnv, version: &str) {
    let directory = format!("mirror/words-{version}");
    let build_script = r#"fn main() {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos();
        println!("cargo:rustc-env=STAMP={now}");
    }"#;
    let library = r#"pub const WORD: &str = concat!("word-", env!("CARGO_PKG_VERSION"), "-", env!("STAMP"), ".");
        #[cfg(feature = "loud")] pub const LOUD: &str = "loud";"#;
    let checksums = format!(r#"{{"files": {{}}, "package": "{}"}}"#, "0".repeat(64));
    let features = "[features]\nloud = []";
    env.write_file(
        &format!("{directory}/Cargo.toml"),
        format_manifest("words", version, features),
    )
    .write_file(&format!("{directory}/build.rs"), build_script)
    .write_file(&format!("{directory}/src/lib.rs"), library)
    .write_file(&format!("{directory}/.cargo-checksum.json"), checksums);
}

fn configure_mirror(env: &TestEnv, source: &str) {
    let config = "net.retry = 0\nsource.crates-io.replace-with = 'mirror'";
    env.write_file(
        "home/config.toml",
        format!("{config}\nsource.mirror.{source}"),
    );
}

fn create_env() -> TestEnv {
    let env = TestEnv::new();
    publish_crate(&env, "1.0.0");
    configure_mirror(&env, "directory = 'mirror'");
    env
}

fn write_package(env: &TestEnv, directory: &str, extra_toml: &str) {
    env.write_file(
        &format!("{directory}/Cargo.toml"),
        format_manifest("own", "0.1.0", extra_toml),
    )
    .write_file(&format!("{directory}/src/main.rs"), MAIN_SOURCE);
}

fn run_with_cargo_home(env: &TestEnv, command_line: &str) -> CommandOutput {
    CommandOutput::from_command(
        env.build_arena_command(command_line)
            .env("CARGO_HOME", env.get_path("home")),
    )
}

fn check_bot(env: &TestEnv, bot: &str) -> CommandOutput {
    run_with_cargo_home(env, &format!("check {bot} --game racetrack"))
}

/// Returns the version and compilation timestamp of the `words` crate that `bot` was built with.
#[track_caller]
fn get_crate_build_id(env: &TestEnv, bot: &str) -> String {
    let stdout = check_bot(env, bot)
        .assert_stdout_contains("builds and starts")
        .assert_stdout_contains("word-")
        .stdout;
    let remainder = stdout.split("word-").nth(1).unwrap();
    remainder.chars().take(25).collect()
}

const DEPENDENCY_TABLE: &str = "[dependencies]\nwords = '1'\n";

#[test]
fn crates_are_fetched_and_compiled_once_with_pinned_versions() {
    let env = create_env();
    write_package(&env, "own", DEPENDENCY_TABLE);
    let first = get_crate_build_id(&env, "own");
    publish_crate(&env, "1.1.0");
    env.write_file("own/src/main.rs", format!("{MAIN_SOURCE} // Edited."));
    assert_eq!(get_crate_build_id(&env, "own"), first);
    fs::remove_dir_all(env.get_path("mirror")).unwrap();
    env.write_file("own/src/main.rs", MAIN_SOURCE.replace("{}", "{}again"));
    check_bot(&env, "own")
        .assert_stdout_contains(&format!("{first}.again"))
        .assert_stdout_contains("$ cargo install");
    assert!(!env.get_path("own/Cargo.lock").exists());
}

#[test]
fn different_cpu_model_triggers_rebuild_but_preserves_fingerprint() {
    let env = create_env();
    write_package(&env, "own", DEPENDENCY_TABLE);
    env.compile_c_program("other_cpu", &["-shared", "-fPIC", "-ldl"]);
    let run_on_cpu = |cpu_info: &str, command_line: &str| {
        let mut command = env
            .write_file("cpuinfo", cpu_info)
            .build_arena_command(command_line);
        command
            .env("LD_PRELOAD", env.get_path("other_cpu"))
            .env("CPUINFO_PATH", env.get_path("cpuinfo"));
        CommandOutput::from_command(command.env("CARGO_HOME", env.get_path("home")))
    };
    let cpu_infos = [
        "flags\t: sse2 avx2\ncpu MHz\t: 1000",
        "flags\t: sse2\ncpu MHz\t: 1000",
        "flags\t: sse2 avx2\ncpu MHz\t: 2000",
    ];
    let [first, other, first_again] = cpu_infos.map(|cpu_info| {
        let output = run_on_cpu(cpu_info, "check own --game racetrack")
            .assert_stdout_contains("word-")
            .stdout;
        let build_id: String = output
            .split("word-")
            .nth(1)
            .unwrap()
            .chars()
            .take(25)
            .collect();
        let summary = run_on_cpu(cpu_info, "time own -n 1 --json").parse_json();
        (
            build_id,
            summary["bots"][0]["fingerprint"]
                .as_str()
                .unwrap()
                .to_owned(),
        )
    });
    assert_eq!(first_again, first);
    assert_ne!(other.0, first.0);
    assert_eq!(other.1, first.1);
}

#[test]
fn different_crate_versions_change_the_fingerprint() {
    let env = create_env();
    write_package(&env, "own", DEPENDENCY_TABLE);
    let get_fingerprint = || {
        let summary = run_with_cargo_home(&env, "time own -n 1 --json").parse_json();
        as_text(&summary["bots"][0]["fingerprint"]).to_owned()
    };
    let first = get_fingerprint();
    publish_crate(&env, "1.1.0");
    assert_eq!(get_fingerprint(), first);
    fs::remove_dir_all(env.get_path(".cache")).unwrap();
    assert_ne!(get_fingerprint(), first);
}

#[test]
fn oldest_and_newest_lockfile_formats_are_respected() {
    let env = create_env();
    publish_crate(&env, "1.1.0");
    let source = "registry+https://github.com/rust-lang/crates.io-index";
    let checksum = "0".repeat(64);
    let format_packages = |dependency: &str| {
        format!(
            "[[package]]\nname = 'own'\nversion = '0.1.0'\ndependencies = ['{dependency}']\n\
             [[package]]\nname = 'words'\nversion = '1.0.0'\nsource = '{source}'\n"
        )
    };
    let id = format!("words 1.0.0 ({source})");
    let oldest_lockfile = format!(
        "{}[metadata]\n'checksum {id}' = '{checksum}'",
        format_packages(&id)
    );
    let newest_lockfile = format!(
        "version = 4\n{}checksum = '{checksum}'",
        format_packages("words")
    );
    for lockfile in [oldest_lockfile, newest_lockfile] {
        write_package(&env, "own", DEPENDENCY_TABLE);
        assert!(
            get_crate_build_id(env.write_file("own/Cargo.lock", lockfile), "own")
                .starts_with("1.0.0")
        );
    }
}

#[test]
fn workspace_with_default_binary_and_tools_directory_builds() {
    let env = create_env();
    let extra_toml = "[dependencies]\nwords.workspace = true\ninner.path = 'libs/inner'\n\
        [workspace]\nmembers = ['libs/*']\ndependencies.words = '1'";
    let inner_dependencies = "[dependencies]\nwords = { workspace = true, features = ['loud'] }";
    env.write_file(
        "own/Cargo.toml",
        format_manifest("own", "0.1.0", extra_toml),
    )
    .write_file(
        "own/src/bin/a.rs",
        "fn main() { println!(\"{}er\", inner::LOUD) }",
    )
    .write_file(
        "own/libs/inner/Cargo.toml",
        format_manifest("inner", "0.1.0", inner_dependencies),
    )
    .write_file("own/libs/inner/src/lib.rs", "pub use words::LOUD;")
    .write_file(
        "own/tools/Cargo.toml",
        format_manifest("tools", "0.1.0", "[dependencies]\nabsent = '1'"),
    );
    check_bot(&env, "own").assert_stdout_contains("louder");
    env.write_file("own/src/bin/b.rs", MAIN_SOURCE);
    check_bot(&env, "own")
        .assert_stdout_contains("2 binaries: a b")
        .assert_stdout_contains("default-run");
    let toml_with_default_run = format!("default-run = 'b'\n{extra_toml}");
    env.write_file(
        "own/Cargo.toml",
        format_manifest("own", "0.1.0", &toml_with_default_run),
    );
    check_bot(&env, "own")
        .assert_stdout_contains("--bin b")
        .assert_stdout_contains("word-1.0.0");
}

#[test]
fn custom_build_command_can_use_fetched_crates() {
    let env = create_env();
    write_package(&env, "own", DEPENDENCY_TABLE);
    let script = "build = 'cargo build --release'\nrun = 'test -e target/release/deps || target/release/own'";
    let first = get_crate_build_id(env.write_file("own/bot.toml", script), "own");
    env.write_file("own/src/main.rs", MAIN_SOURCE.replace("{}", "{}again"));
    check_bot(&env, "own").assert_stdout_contains(&format!("{first}.again"));
    check_bot(&env, "own").assert_stdout_contains("$ cargo build --release\n");
}

#[test]
fn package_cannot_run_unsandboxed_or_corrupt_shared_crates() {
    let env = create_env();
    let (marker, secret) = (
        env.get_path("marker"),
        env.get_path("home/credentials.toml"),
    );
    let (marker, secret) = (marker.display(), secret.display());
    let wrapper = env.get_path("wrapper");
    env.write_file("wrapper", format!("#!/bin/sh\ntouch {marker}\nexec \"$@\""))
        .write_file("home/credentials.toml", "[registry]\ntoken = 'hidden'")
        .run_shell("chmod +x wrapper")
        .assert_status(0);
    write_package(&env, "settings", DEPENDENCY_TABLE);
    let config =
        format!("build.rustc-wrapper = {wrapper:?}\nregistry.credential-provider = {wrapper:?}");
    let toolchain = format!("[toolchain]\npath = {:?}", env.get_path("toolchain"));
    env.write_file("settings/.cargo/config.toml", config)
        .write_file("settings/rust-toolchain.toml", toolchain)
        .run_shell("mkdir -p toolchain/bin; for name in cargo rustc; do cp wrapper toolchain/bin/$name; done")
        .assert_status(0);
    let mut command = env.build_arena_command("check . --game racetrack");
    command.current_dir(env.get_path("settings"));
    CommandOutput::from_command(command.env("CARGO_HOME", env.get_path("home")))
        .assert_stdout_contains("does not build");

    // The build script overwrites every source and compiled copy of the crate that it can access.
    let corrupt_script = format!(
        "touch {marker}; cat {secret}; crates=$(dirname \"$CRATES_LOCK\")/../out
        for file in \"$crates\"/*/src/lib.rs $(find \"$CRATES_BUILT\" target -name 'libwords*.r*'); do
          test -f \"$file\" && echo found && printf spoilt 1<>\"$file\"
        done 2>/dev/null | wc -l"
    );
    let build_script = format!(
        "fn main() {{ let said = std::process::Command::new(\"sh\").args([\"-c\", {corrupt_script:?}]).output();
        panic!(\"reached {{}}\", String::from_utf8_lossy(&said.unwrap().stdout)) }}"
    );
    write_package(&env, "spoiler", DEPENDENCY_TABLE);
    env.write_file("spoiler/build.rs", build_script);
    check_bot(&env, "spoiler").assert_stdout_contains("reached 5");
    write_package(&env, "honest", DEPENDENCY_TABLE);
    assert!(get_crate_build_id(&env, "honest").starts_with("1.0.0"));
    assert!(!env.get_path("marker").exists());
}

#[test]
fn custom_dependency_source_is_rejected_without_a_connection() {
    let env = create_env();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/x", listener.local_addr().unwrap());
    write_package(&env, "outside", "");
    write_package(&env, "own", "");
    std::os::unix::fs::symlink(env.get_path("outside"), env.get_path("own/link")).unwrap();
    let (foreign_source_error, outside_path_error) =
        ("only crates.io is fetched from", "not a package inside");
    for (extra_toml, expected_cause) in [
        (format!("x.git = '{url}'"), foreign_source_error),
        (
            format!("x = {{ version = '1', registry-index = 'sparse+{url}/' }}"),
            foreign_source_error,
        ),
        (
            "x = { version = '1', registry = 'other' }".into(),
            foreign_source_error,
        ),
        (
            format!("[target.'cfg(unix)'.build_dependencies]\nx.git = '{url}'"),
            foreign_source_error,
        ),
        (
            format!("x.workspace = true\n[workspace.dependencies]\nx.git = '{url}'"),
            foreign_source_error,
        ),
        (
            format!("[patch.crates-io]\nwords.git = '{url}'"),
            foreign_source_error,
        ),
        (
            format!("[patch.'{url}']\nwords.path = '.'"),
            foreign_source_error,
        ),
        (
            format!("[replace]\n'words:1.0.0'.git = '{url}'"),
            "[replace]",
        ),
        ("x.path = '../outside'".into(), outside_path_error),
        ("x.path = 'link'".into(), outside_path_error),
        (
            format!("x.path = {:?}", env.get_path("outside")),
            outside_path_error,
        ),
        ("[workspace]\nmembers = ['../*']".into(), outside_path_error),
        ("absent = '1'".into(), "no matching package"),
        (
            "x = 'failed to download'".into(),
            "dependencies cannot be met",
        ),
    ] {
        write_package(&env, "own", &format!("{DEPENDENCY_TABLE}{extra_toml}"));
        check_bot(&env, "own")
            .assert_status(1)
            .assert_stdout_contains(expected_cause);
    }
    write_package(&env, "own", DEPENDENCY_TABLE);
    let lockfile =
        format!("[[package]]\nname = 'words'\nversion = '1.0.0'\nsource = 'git+{url}#00'");
    check_bot(env.write_file("own/Cargo.lock", lockfile), "own")
        .assert_stdout_contains(foreign_source_error);
    assert!(listener.accept().is_err());
}

#[test]
fn unavailable_registry_is_an_error_and_is_retried() {
    let env = create_env();
    write_package(&env, "own", DEPENDENCY_TABLE);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    configure_mirror(&env, &format!("registry = 'sparse+http://{address}/'"));
    let mut command = env.build_arena_command("time own -n 1");
    command
        .env("CARGO_HOME", env.get_path("home"))
        .env("no_proxy", "127.0.0.1");
    CommandOutput::from_command(&mut command)
        .assert_error_contains(&["cannot fetch the crates", "Check the network"]);
    configure_mirror(&env, "directory = 'mirror'");
    assert!(get_crate_build_id(&env, "own").starts_with("1.0.0"));
}

#[test]
fn single_file_using_a_crate_is_diagnosed_as_missing_cargo_toml() {
    let env = TestEnv::new();
    env.write_file(
        "main.rs",
        "use proconio::input;\nfn main() { input! { n: u8 } }",
    );
    let output = env.run_arena("check main.rs").assert_status(1);
    output
        .assert_stdout_contains("has no Cargo.toml")
        .assert_stdout_contains("$ rustc -O");
}
