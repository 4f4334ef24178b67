//! Tests the limits of codingame.com, which are the defaults with a CodinGame referee.

use super::{assert_run_results, create_jar_env, run_duel};
use crate::support::env::{CommandOutput, TestEnv};

fn build_c_bot(env: &TestEnv, name: &str, source: &str) {
    env.write_file("source.c", source);
    CommandOutput::from_command(env.build_command("cc").args(["source.c", "-o", name]))
        .assert_status(0);
}

#[test]
fn default_memory_limit_is_768_mib() {
    let Some(env) = create_jar_env("firstLimit=20000") else {
        return;
    };
    let source = r#"#include <stdio.h>
static volatile char pool[600u << 20];
int main(void) {
    for (unsigned offset = 0; offset < sizeof pool; offset += 4096) pool[offset] = 1;
    puts("1\n1\n1\n1");
    fflush(stdout);
    while (getchar() != EOF) {}
}
"#;
    build_c_bot(&env, "pool", source);
    assert_run_results(
        &run_duel(&env, "pool", "--league 1 -j 1"),
        "scored",
        4.0,
        "",
    );
    let limits = &env.run_json("standings out.db")["limits"];
    assert_eq!(limits["memory_bytes"], 768 << 20);
    let runs = run_duel(&env, "pool", "--league 1 -j 1 --memory-limit 256MiB");
    assert!(
        runs.iter().all(|run| run["verdict"] == "out_of_memory"),
        "{runs:?}"
    );
}

#[test]
fn first_turn_time_limit_includes_startup() {
    let Some(env) = create_jar_env("openingLimit=1\nfirstLimit=1000") else {
        return;
    };
    // Startup and the first turn each use 0.7 s, so only their sum exceeds the 1 s limit.
    let source = r#"#include <stdio.h>
#include <time.h>
int main(void) {
    while (clock() < CLOCKS_PER_SEC * 7 / 10) {}
    getchar();
    while (clock() < CLOCKS_PER_SEC * 14 / 10) {}
    puts("1\n1\n1\n1");
    fflush(stdout);
    while (getchar() != EOF) {}
}
"#;
    build_c_bot(&env, "slow", source);
    assert_run_results(
        &run_duel(&env, "slow", "--league 1"),
        "timeout",
        -1.0,
        "no reply within 1s",
    );
    let runs = run_duel(&env, "slow", "--league 1 --startup-time-limit 3s");
    assert_run_results(&runs, "scored", 4.0, "");
}
