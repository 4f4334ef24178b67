//! Tests that the operations of ordinary programs and their language runtimes succeed in the
//! sandbox and print no extra output.

use serde_json::json;

use crate::support::env::{TestEnv, has_tool};

/// A move sequence that finishes `ROAD`.
pub const MOVES: &str = "L A AR R A A AL AL A";
const ROAD: &str = "30 1\n22 25\n21 24\n21 24\n19 22\n18 21\n20 23\n22 25\n23 26\n23 26\n\
    24 27\n24 27\n24 27\n25 28\n26 29\n26 29\n24 27\n24 27\n24 27\n24 27\n24 27\n\
    22 25\n21 24\n21 24\n21 24\n21 24\n23 26\n24 27\n25 28\n25 28\n25 28\n";

/// Asserts that `bot` finishes `ROAD`, where any extra output on stdout fails the run.
/// `shell_setup` is prepended to the command line.
#[track_caller]
pub fn assert_finishes_road(env: &TestEnv, shell_setup: &str, bot: &str) {
    env.write_file("road.txt", ROAD);
    let command =
        format!("{shell_setup} arena time {bot} --course road.txt --time-limit 30s --json");
    let summary = env.run_shell(&command).parse_json();
    assert_eq!(
        summary["bots"][0]["verdicts"],
        json!({"finished": 1}),
        "{command}: {}",
        summary["bots"][0]
    );
}

/// Tuples of a required tool, a file name and a bot's source. Each bot starts a thread if its
/// language can, queries system information, and prints the moves that replace the placeholder
/// `MOVES`.
const LANGUAGE_CASES: &[(&str, &str, &str)] = &[
    (
        "cc",
        "a.c",
        r#"#include <pwd.h>
        #include <stdio.h>
        #include <unistd.h>
        int main() { return !getpwuid(0) || !freopen("/dev/stdin", "r", stdin) || getchar() < 0 || puts("MOVES") < 0; }"#,
    ),
    (
        "c++",
        "a.cpp",
        r#"#include <bits/stdc++.h>
        int main() { std::locale::global(std::locale("")); std::vector<std::thread> all;
        for (int i = 0; i < 100; i++) all.emplace_back([] {});
        for (auto &one : all) one.join();
        if (std::thread::hardware_concurrency()) std::ofstream("/dev/stdout") << "MOVES"; }"#,
    ),
    (
        "rustc",
        "a.rs",
        r#"fn main() { std::thread::available_parallelism().unwrap(); std::env::current_exe().unwrap();
        std::thread::spawn(|| println!("MOVES")).join().unwrap() }"#,
    ),
    (
        "python3",
        "a.py",
        "import getpass, grp, locale, mimetypes, os, platform, pwd, socket, time, uuid
getpass.getuser(); pwd.getpwuid(0); grp.getgrgid(0); os.getloadavg(); socket.gethostname(); platform.platform()
locale.setlocale(locale.LC_ALL, ''); time.localtime(); mimetypes.guess_type('a.txt'); uuid.uuid4()
assert os.cpu_count() and os.path.expanduser('~') == os.getcwd() and open('/dev/fd/0').read()
open('/dev/stderr', 'w').write('x'); print('MOVES')",
    ),
    ("python2", "old.py", "import getpass; getpass.getuser(); print 'MOVES'"),
    (
        "javac",
        "a.java",
        r#"class Solution { public static void main(String[] a) { java.time.ZonedDateTime.now();
        Thread t = new Thread(() -> System.out.println("MOVES")); t.setPriority(1); t.start(); System.gc(); } }"#,
    ),
    (
        "node",
        "a.js",
        r#"const os = require("os"); os.hostname(); os.uptime(); process.memoryUsage(); new Date().toLocaleString();
        if (os.cpus().length && require("fs").readFileSync("/dev/stdin").length) console.log("MOVES");"#,
    ),
    (
        "go",
        "a.go",
        r#"package main
        import ("fmt"; "os"; "runtime"; "time")
        func main() { time.Now().Zone(); runtime.GC(); if _, e := os.Hostname(); e == nil { fmt.Println("MOVES") } }"#,
    ),
    (
        "mcs",
        "a.cs",
        r#"using System; using System.Threading; class Solution { static void Main() { Console.In.ReadToEnd();
        DateTime.Now.ToString(); Environment.UserName.ToString(); GC.Collect();
        new Thread(() => Console.WriteLine("MOVES")) { Priority = ThreadPriority.Lowest }.Start(); } }"#,
    ),
    ("php", "a.php", r#"<?php date("c"); gethostname(); file_get_contents("php://stdin"); echo "MOVES";"#),
    ("ruby", "a.rb", r#"require "etc"; Etc.getpwuid(0); Etc.nprocessors; Time.now; Thread.new { puts "MOVES" }.join"#),
    ("perl", "a.pl", r#"getpwuid(0) or die; localtime; print "MOVES";"#),
    ("bash", "a.sh", "set -e; id -nu 0 >/dev/stderr; nproc >&2; read -r x <<<'MOVES'; cat <(echo $x) >/dev/stdout"),
];

#[test]
fn each_language_passes_a_road() {
    let env = TestEnv::new();
    for (_, file, source) in LANGUAGE_CASES.iter().filter(|(tool, ..)| has_tool(tool)) {
        assert_finishes_road(
            env.write_file(file, source.replace("MOVES", MOVES)),
            "",
            file,
        );
    }
}

#[test]
fn java_disables_archive_relocation_and_keeps_tiered_compilation() {
    if has_tool("javac") {
        let source = format!(
            r#"import com.sun.management.HotSpotDiagnosticMXBean;
            import java.lang.management.ManagementFactory;
            class A {{
              static String option(String name) {{
                return ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).getVMOption(name).getValue();
              }}
              public static void main(String[] a) {{
                boolean isInPlace = Runtime.version().feature() < 14 || option("ArchiveRelocationMode").equals("0");
                if (isInPlace && option("TieredStopAtLevel").equals("4")) System.out.print("{MOVES}");
              }}
            }}"#
        );
        assert_finishes_road(TestEnv::new().write_file("A.java", source), "", "A.java");
    }
}

#[test]
fn java_builds_with_a_comment_in_latin_1() {
    if has_tool("javac") {
        let source = format!(
            "class A {{ public static void main(String[] a) {{ System.out.print(\"{MOVES}\"); }} }}"
        );
        assert_finishes_road(
            TestEnv::new().write_file("A.java", [b"// caf\xe9\n", source.as_bytes()].concat()),
            "",
            "A.java",
        );
    }
}

#[test]
fn sanitizer_runs_in_child_process_and_in_prebuilt_executable() {
    let env = TestEnv::new();
    let source = format!(
        "#include <cstdio>\n#include <thread>
        int main() {{ std::thread([] {{}}).join(); try {{ throw new int; }} catch (int *) {{ puts(\"{MOVES}\"); }} }}"
    );
    let build_command = "c++ -pthread -fsanitize=address,undefined -o bot main.cpp";
    env.write_file("own/main.cpp", source).write_file(
        "own/bot.toml",
        format!("build = '{build_command}'\nrun = './bot; exit $?'"),
    );
    assert_finishes_road(&env, "", "own");
    assert_finishes_road(&env, &format!("(cd own; {build_command});"), "own/bot");
}

#[test]
fn lowering_its_own_priority_succeeds_and_has_no_effect() {
    let source = "import os
before = os.nice(0), os.sched_getscheduler(0), os.sched_getaffinity(0)
os.nice(5); os.setpriority(os.PRIO_PROCESS, os.getpid(), 19); os.sched_setaffinity(0, range(64))
os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
assert before == (os.nice(0), os.sched_getscheduler(0), os.sched_getaffinity(0))";
    if has_tool("python3") {
        assert_finishes_road(
            TestEnv::new().write_file("a.py", format!("{source}\nprint('{MOVES}')")),
            "",
            "a.py",
        );
    }
}

#[test]
fn bot_can_create_but_not_join_a_process_group() {
    let source = "import os, subprocess
assert b'setpgid' not in subprocess.run(['bash', '-c', 'set -m; true & wait'], capture_output=True).stderr
os.setpgid(0, os.getpid())
try: os.setpgid(0, os.getppid())
except PermissionError:";
    if has_tool("python3") {
        assert_finishes_road(
            TestEnv::new().write_file("a.py", format!("{source} print('{MOVES}')")),
            "",
            "a.py",
        );
    }
}

#[test]
fn timer_signal_does_not_interrupt_kill_or_raise() {
    use landlock::{CompatLevel, Compatible, Ruleset, RulesetAttr, Scope};
    if Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .scope(Scope::Signal)
        .is_err()
    {
        return;
    }
    let env = TestEnv::new();
    env.compile_c_program("ticking", &[]);
    for function_name in ["kill", "raise"] {
        assert_finishes_road(
            &env,
            "",
            &format!("'./ticking {function_name} 100 50000 \"{MOVES}\"'"),
        );
    }
}
