//! Tests that the caller's process state and working directory cannot change a verdict or run code
//! outside the sandbox.

use crate::builds::toolchains::untrusted_tools::write_script;
use crate::process::runtimes::{MOVES, assert_finishes_road};
use crate::support::env::{TestEnv, has_tool};

#[test]
fn submission_cannot_influence_tool_lookup() {
    let env = TestEnv::new();
    let marker_script = format!("echo >'{}'; exit 1", env.get_path("escaped").display());
    for decoy_path in ["own/bin/rustc", "readlink", "bash", "sed", "hook"] {
        write_script(&env, decoy_path, &marker_script);
    }
    // Like a version manager, this script executes a `hook` file in the working directory or any
    // ancestor.
    let manager_script = r#"for start in "$PWD" "${PYENV_DIR-}"; do
          while [ -n "$start" ]; do [ ! -e "$start/hook" ] || exec "$start/hook"; start=${start%/*}; done
        done; exec /bin/bash "$@""#;
    write_script(&env, "manager/managed", manager_script);
    let language_config = "[languages.managed]\nextensions = ['managed']\ntools = ['managed']\nrun = ['managed', '{source}']\n\
        [tools.managed]\nnames = ['managed']\nlocate = '\"$0\" -c \"echo program=/bin/bash\"'";
    env.write_file(".config/bot-arena/languages.toml", language_config);
    env.write_file("bots/a.managed", format!("echo {MOVES}"))
        .write_file("a.sh", format!("echo {MOVES}"));
    assert_finishes_road(
        &env,
        "PATH=$PWD/manager:$PATH PYENV_DIR=$PWD BASH_ENV=$PWD/hook",
        "bots/a.managed",
    );
    assert_finishes_road(&env, "PATH=.::$PATH", "./a.sh");
    env.run_shell("arena=$(command -v arena); PATH=. $arena time ./a.sh -n 1")
        .assert_stdout_contains("not on PATH");
    if has_tool("rustc") {
        env.write_file(
            "rust-toolchain.toml",
            format!("[toolchain]\npath = '{}'", env.get_path("own").display()),
        );
        env.write_file("own/lib/empty", "")
            .write_file("a.rs", format!("fn main() {{ print!(\"{MOVES}\") }}"));
        assert_finishes_road(&env, "unset RUSTUP_TOOLCHAIN;", "a.rs");
    }
    assert!(!env.get_path("escaped").exists());
}

#[test]
fn stack_limit_and_umask_are_not_inherited() {
    let env = TestEnv::new();
    let recursive_source = format!(
        "#include <stdio.h>\n#include <sys/stat.h>
        int dive(int n) {{ volatile char pad[1000]; pad[0] = 1; return n ? dive(n - 1) + pad[0] : 0; }}
        int main() {{ if (dive(100000) && umask(0) == 022) puts(\"{MOVES}\"); }}"
    );
    env.write_file("deep.c", recursive_source);
    for setup in [
        "ulimit -Ss 1024; umask 077;",
        "ulimit -Ss unlimited; umask 0;",
    ] {
        assert_finishes_road(&env, setup, "deep.c");
    }
}

/// Returns a shell command prefix that prevents the command from raising its hard rlimits.
fn get_unprivileged_prefix() -> &'static str {
    if rustix::process::geteuid().is_root() {
        "setpriv --bounding-set -sys_resource"
    } else {
        ""
    }
}

/// JavaScript source that recurses to a depth of 1,000,000 calls.
const DEEP_RECURSION_JS: &str = "const dive = n => n ? dive(n - 1) + 1 : 0; dive(1e6);";

#[test]
fn node_supports_deep_recursion() {
    if has_tool("node") {
        let env = TestEnv::new();
        env.write_file(
            "deep.js",
            format!("{DEEP_RECURSION_JS} console.log('{MOVES}')"),
        );
        assert_finishes_road(&env, "", "deep.js");
    }
}

#[test]
fn java_can_allocate_most_of_its_memory_as_one_array() {
    if has_tool("javac") {
        let source = format!(
            "public class Big {{ static Object litter; public static void main(String[] words) {{
            byte[] table = new byte[370 << 20];
            for (int i = 0; i < 500_000; i++) litter = new byte[1000];
            if (table[9] == 0) System.out.println(\"{MOVES}\"); }} }}"
        );
        assert_finishes_road(
            TestEnv::new().write_file("Big.java", source),
            "",
            "Big.java",
        );
    }
}

#[test]
fn low_stack_limit_is_an_error_only_after_a_possible_stack_overflow() {
    let env = TestEnv::new();
    let setup = format!("ulimit -s 8192; {}", get_unprivileged_prefix());
    let run_timing = |bot: &str| {
        env.run_shell(&format!(
            "{setup} arena time {bot} -n 1 --time-limit 20s --json"
        ))
    };
    assert_finishes_road(
        env.write_file("a.sh", format!("echo {MOVES}")),
        &setup,
        "a.sh",
    );
    env.write_file("fails.sh", "exit 3");
    assert_eq!(
        run_timing("fails.sh").parse_json()["bots"][0]["verdicts"]["crash"],
        1
    );

    let stack_overflow_cases = [
        (
            "cc",
            "deep.c",
            "int main() { volatile char pad[50 << 20]; pad[0] = 0; return pad[0]; }",
        ),
        ("node", "deep.js", DEEP_RECURSION_JS),
        (
            "rustc",
            "deep.rs",
            "fn main() { std::hint::black_box(&mut [0u8; 50 << 20]); }",
        ),
    ];
    for (_, file, source) in stack_overflow_cases
        .into_iter()
        .filter(|(tool, ..)| has_tool(tool))
    {
        env.write_file(file, source);
        run_timing(file).assert_error_contains(&["ulimit -H -s", "limits.conf"]);
    }
}

#[test]
fn insufficient_hard_rlimit_is_an_error() {
    let env = TestEnv::new();
    env.write_file("a.sh", "echo A");
    let unprivileged_prefix = get_unprivileged_prefix();
    for (flag, limit) in [
        ("s", 4096),
        ("v", 8 << 20),
        ("d", 8 << 20),
        ("t", 600),
        ("f", 20_000),
    ] {
        env.run_shell(&format!(
            "ulimit -{flag} {limit}; {unprivileged_prefix} arena time a.sh -n 1"
        ))
        .assert_error_contains(&[&format!("ulimit -H -{flag}"), "limits.conf"]);
    }
}

/// A shell command prefix that sets non-default rlimits, timer slack, umask, signal handling,
/// scheduling policy and personality.
const ALTERED_STATE_PREFIX: &str =
    "ulimit -Sv 4000000 -St 50 -Sd 2000000 -Sf 9000; echo 9000000 >/proc/self/timerslack_ns;
    mkdir results; umask 177;
    env --ignore-signal=CHLD,PIPE,USR1 --block-signal=CHLD,ALRM chrt --batch 0 setarch -R";

#[test]
fn bot_process_state_is_independent_of_the_calling_shell() {
    let env = TestEnv::new();
    let source = format!(
        r#"#define _GNU_SOURCE
        #include <assert.h>
        #include <sched.h>
        #include <signal.h>
        #include <stdio.h>
        #include <sys/personality.h>
        #include <sys/prctl.h>
        #include <sys/resource.h>
        int is_unlimited(int which) {{ struct rlimit r; return !getrlimit(which, &r) && r.rlim_cur == RLIM_INFINITY; }}
        int main() {{
          sigset_t blocked;
          assert(!sigprocmask(0, NULL, &blocked) && sigisemptyset(&blocked));
          assert(signal(SIGUSR1, SIG_DFL) == SIG_DFL && signal(SIGPIPE, SIG_DFL) == SIG_DFL);
          assert(is_unlimited(RLIMIT_AS) && is_unlimited(RLIMIT_CPU) && is_unlimited(RLIMIT_DATA));
          assert(sched_getscheduler(0) == SCHED_OTHER && personality(-1) == 0);
          assert(prctl(PR_GET_TIMERSLACK) == 50000 && fopen("own", "w") && fopen("own", "r"));
          puts("{MOVES}");
        }}"#
    );
    assert_finishes_road(
        env.write_file("own/main.c", source),
        ALTERED_STATE_PREFIX,
        "own",
    );
}

#[test]
fn signal_or_resource_exhaustion_during_tool_lookup_is_an_error() {
    for (script, expected_cause) in [
        ("kill -9 $$", "signal 9"),
        (
            "ulimit -n 4; exec 3</dev/null; exec /bin/ls",
            "cannot ask bash",
        ),
    ] {
        let env = TestEnv::new();
        write_script(&env, "tools/bash", script);
        env.write_file(
            ".config/bot-arena/languages.toml",
            "[tools.shell]\nnames = ['bash']\nlocate = '\"$0\"; echo'",
        );
        env.write_file("bots/a.sh", "echo A")
            .run_shell("PATH=$PWD/tools:$PATH arena time bots/a.sh -n 1")
            .assert_error_contains(&[expected_cause]);
    }
}
