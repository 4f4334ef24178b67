//! Tests that a Python bot behaves identically after a warm start (from a fork server) and a cold
//! start.

use itertools::Itertools;

use crate::support::env::{SMALLEST_MAZE, TestEnv, as_text, get_project_path, has_tool};

/// Python source that defines `move`, which maps a value that the bot computed to a legal move. A
/// behavior that differs between warm and cold starts therefore changes the replies.
const MOVE_FUNCTION: &str = "
def move(number):
    with open('turns', 'a') as turns:
        if turns.write('x') + turns.tell() > 12: return 'enough'
    ways = [w for w, r, c in [('UP', 0, 1), ('LEFT', 1, 0), ('RIGHT', 1, 2), ('DOWN', 2, 1)] if view[r][c] == '-']
    return ways[sum(str(number).encode()) % len(ways)]
";
const READ_VIEW: &str = "input(); view = [input() for _ in range(3)]\n";
const READ_COUNTER: &str = "import os\nn = os.path.getsize('n') if os.path.exists('n') else 0\n";

/// Per-move bots, as tuples of a name, the code that reads the view (empty for `READ_VIEW`) and the
/// remaining source.
const PER_MOVE_BOTS: &[(&str, &str, &str)] = &[
    (
        "buffer",
        "import sys; view = sys.stdin.buffer.read().decode().split()[1:]\n",
        "print(move(n))",
    ),
    (
        "open_0",
        "view = open(0).read().split()[1:]\n",
        "print(move(n))",
    ),
    (
        "file_input",
        "import fileinput; view = list(fileinput.input())[1:]\n",
        "print(move(n))",
    ),
    (
        "os_read",
        "import os; view = os.read(0, 99).decode().split()[1:]\n",
        "os.write(1, move(n).encode())",
    ),
    (
        "globals",
        "",
        "import json, builtins\njson.n = getattr(json, 'n', 0) + 1; builtins.k = getattr(builtins, 'k', 0) + 1\nprint(move([json.n, k, sorted(globals()), globals().get('__annotations__')]))",
    ),
    (
        "identity",
        "",
        "import sys, __main__\nprint(move([__name__, os.path.basename(__file__), sys.argv == [__file__], __main__.n, sys.path[0] == os.path.dirname(__file__), __spec__, __doc__]))",
    ),
    (
        "streams",
        "",
        "import sys\nprint(move([(s.isatty(), s.encoding, s.line_buffering, s.seekable(), s.fileno()) for s in (sys.stdin, sys.stdout, sys.stderr)]))",
    ),
    (
        "unclosed",
        "",
        "log = open('n', 'a'); log.write('x'); print(move(n), end='')",
    ),
    (
        "unclosed_in_cycle",
        "",
        "import gzip\nring = [gzip.open('n', 'ab')]; ring.append(ring); ring[0].write(b'x'); print(move(n))",
    ),
    (
        "pickled",
        "",
        "import pickle\nclass State: pass\ns = pickle.load(open('n', 'rb')) if n else State()\ns.k = getattr(s, 'k', 0) + 1; pickle.dump(s, open('n', 'wb')); print(move(s.k))",
    ),
    (
        "shelved",
        "",
        "import shelve\nd = shelve.open('db', writeback=True); d.setdefault('l', []).append(1); print(move(len(d['l'])))",
    ),
    (
        "at_exit",
        "",
        "import atexit; atexit.register(lambda: print(move(n)))",
    ),
    (
        "finalizer",
        "",
        "class Last:\n    def __init__(self): self.word = move(n)\n    def __del__(self): print(self.word)\nlast = Last()",
    ),
    (
        "thread",
        "",
        "import threading, time\nthreading.Thread(target=lambda: (time.sleep(0.002), print(move(n)))).start()",
    ),
    (
        "daemon",
        "",
        "import threading, time\nthreading.Thread(target=time.sleep, args=[50], daemon=True).start(); print(move(n))",
    ),
    (
        "exits",
        "",
        "import sys\nopen('n', 'a').write('x'); print(move(n)); sys.exit(None if n < 2 else 0 if n < 4 else 'enough')",
    ),
    (
        "quits",
        "",
        "open('n', 'a').write('x'); print(move(n)); exit(n // 3 * 5)",
    ),
    (
        "raises",
        "",
        "open('n', 'a').write('x'); print(move(1 // (3 - n)))",
    ),
    ("hashes", "", "print(move(hash('text')))"),
    (
        "seeded",
        "",
        "import random; random.seed(os.environ['ARENA_SEED']); print(move(random.random()))",
    ),
    (
        "child",
        "",
        "import subprocess; subprocess.run(['echo', move(n)])",
    ),
    (
        "recurses",
        "",
        "import sys\ndef down(k):\n    try: return down(k + 1)\n    except RecursionError: return k\nprint(move(down(0) > sys.getrecursionlimit() - 10))",
    ),
    ("hog", "", "big = b'x' * (300 << 20); print(move(n))"),
];

#[test]
fn warm_and_cold_starts_produce_identical_runs() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    for (name, read_view_source, body) in PER_MOVE_BOTS {
        env.write_file(
            &format!("subs/{name}.py"),
            format!(
                "{}{READ_COUNTER}{MOVE_FUNCTION}{body}\n",
                if read_view_source.is_empty() {
                    READ_VIEW
                } else {
                    read_view_source
                }
            ),
        );
    }
    env.write_file(
        "subs/folder/main.py",
        format!("{READ_VIEW}{MOVE_FUNCTION}import helper; helper.n += 1; print(move(helper.n))"),
    )
    .write_file("subs/folder/helper.py", "n = 0");
    env.write_file("cell.txt", "#####\n#>--#\n#---e\n#^--#\n#####\n");
    env.write_file("l.toml", "game = 'maze'\nseed = 1\ntime_limit = '20s'\nmemory_limit = '200MiB'\ncourses = ['cell.txt']\nbots = [{ path = 'subs/*', mode = 'per-move' }]");
    let [warm, cold] = [("warm", ""), ("cold", "--cold")].map(|(name, flag)| {
        env.run_arena(&format!("ladder l.toml --out {name}.db {flag}"))
            .assert_status(0);
        env.export_runs_without_usage(&format!("{name}.db"))
    });
    assert_eq!(warm.iter().filter(|run| run["moves"] != 11).count(), 2 * 4);
    for (warm, cold) in warm.iter().zip(&cold) {
        assert_eq!(warm, cold);
    }
    let read_traceback = |file| {
        env.run_arena(&format!("replay {file} --bot raises --seat 1"))
            .stdout
    };
    assert_eq!(read_traceback("warm.db"), read_traceback("cold.db"));
}

#[test]
fn warm_and_cold_starts_decode_source_and_exit_identically() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    let sources: [(&str, &[u8], &[u8]); 11] = [
        ("latin_comment", b"# caf\xe9\n", b""),
        ("late_latin_comment", b"", b"# caf\xe9\n"),
        (
            "declared_latin",
            b"# coding: latin-1\n",
            b"assert len('\xc3\xa9') == 2 # \xe9\n",
        ),
        ("misdeclared", b"# coding: utf-8\n", b"# caf\xe9\n"),
        ("declared_ascii", b"# coding: ascii\n", b""),
        ("marked", b"\xef\xbb\xbf", b"assert len('\xc3\xa9') == 1\n"),
        ("nul", b"", b"# \0\n"),
        (
            "carriage_returns",
            b"",
            b"text = \"\"\"\r\"\"\"\rassert text == '\\n'\r",
        ),
        ("warned", b"", b"len(view) is 3\n"),
        (
            "closes_stdout",
            b"",
            b"import os, sys; sys.stdout.flush(); print('more'); os.close(1)\n",
        ),
        ("interrupted", b"", b"raise KeyboardInterrupt\n"),
    ];
    let body = format!("{READ_VIEW}{MOVE_FUNCTION}print(move(0))\n");
    for (name, head, tail) in sources {
        env.write_file(
            &format!("subs/{name}.py"),
            [head, body.as_bytes(), tail].concat(),
        );
    }
    env.write_file("cell.txt", SMALLEST_MAZE).write_file(
        "l.toml",
        "game = 'maze'\nseed = 1\ncourses = ['cell.txt']\nbots = [{ path = 'subs/*', mode = 'per-move' }]",
    );
    let [warm, cold] = [("warm", ""), ("cold", "--cold")].map(|(name, flag)| {
        env.run_arena(&format!("ladder l.toml --out {name}.db {flag}"));
        env.run_arena(&format!("replay {name}.db --bot warned --seat 1"))
            .assert_stdout_contains("SyntaxWarning");
        env.export_runs_without_usage(&format!("{name}.db"))
    });
    assert_eq!(warm.len(), cold.len());
    for (warm, cold) in warm.iter().zip(&cold) {
        assert_eq!(warm, cold);
    }
}

#[test]
fn runs_that_started_warm_are_not_reused_for_cold_starts() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    env.write_file(
        "bot.py",
        format!("{READ_VIEW}{MOVE_FUNCTION}print(move(0))"),
    )
    .write_file("cell.txt", SMALLEST_MAZE);
    env.write_file(
        "l.toml",
        "game = 'maze'\nseed = 1\ncourses = ['cell.txt']\nbots = ['bot.py']",
    );
    let run_counts = ["", "", "--cold"]
        .map(|flag| env.run_json(&format!("ladder l.toml {flag}"))["runs_played"].clone());
    assert_eq!(run_counts, [2, 0, 2]);
}

#[test]
fn each_warm_start_reseeds_rng_and_time_command_uses_cold_starts() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    let numpy_source = if env.run_shell("python3 -c 'import numpy'").status == 0 {
        "import numpy; drawn.append(numpy.random.rand())"
    } else {
        ""
    };
    let body = format!(
        "import random, sys\ndrawn = [random.random()]\n{numpy_source}\nwith open('seen', 'a+') as seen:\n    seen.seek(0); old = seen.read()\n    \
         assert not any(str(number) in old for number in drawn); seen.write(str(drawn))\nprint(move(0)); print('_socket' in sys.modules, file=sys.stderr)"
    );
    env.write_file("dice.py", format!("{READ_VIEW}{MOVE_FUNCTION}{body}"))
        .write_file(
            "l.toml",
            "game = 'maze'\ncount = 1\nbots = ['dice.py']\n[maze]\nsize = 5",
        );
    assert_eq!(
        env.run_json("ladder l.toml")["bots"][0]["verdicts"]["bad_reply"],
        2
    );
    env.run_arena("replay").assert_stdout_contains("True");
    env.write_file(
        "plain.py",
        "import sys; sys.exit(str('_socket' in sys.modules))",
    )
    .run_arena("time plain.py --game maze -n 1")
    .assert_stdout_contains("False");
}

/// Persistent bots, as tuples of a name, the code that runs before the turn loop, and the code that
/// runs before each move.
const PERSISTENT_BOTS: &[(&str, &str, &str)] = &[
    ("plain", "", "pass"),
    (
        "remembers",
        "import json; json.n = getattr(json, 'n', 0) + 1",
        "n += json.n + os.path.exists('seen'); open('seen', 'w')",
    ),
    (
        "seeded",
        "import random; random.seed(os.environ['ARENA_SEED'])",
        "n = random.random()",
    ),
    ("raises", "", "1 // (3 - turn)"),
    ("quits", "", "turn < 3 or exit()"),
    (
        "spins",
        "import time",
        "while turn == 3 and time.process_time() < 20: pass",
    ),
    ("hog", "", "big = b'x' * (turn // 3 * 300 << 20)"),
    ("kills_itself", "", "turn < 3 or os.kill(os.getpid(), 9)"),
    (
        "has_a_child",
        "import subprocess; subprocess.Popen(['sleep', '20'])",
        "pass",
    ),
    (
        "leaves_an_orphan",
        "os.system('(sleep 20; echo >seen) &')",
        "n += os.path.exists('seen')",
    ),
    (
        "has_a_thread",
        "import threading, time; threading.Thread(target=time.sleep, args=[20]).start()",
        "pass",
    ),
];

#[test]
fn persistent_bots_play_identically_warm_and_cold_and_retain_no_state() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    let move_function = MOVE_FUNCTION.replace("> 12", "> 99");
    for (name, setup_source, turn_source) in PERSISTENT_BOTS {
        let turn_loop = format!(
            "for turn in range(99):\n    {READ_VIEW}    {turn_source}\n    print(move(n), flush=True)\n"
        );
        env.write_file(
            &format!("subs/{name}.py"),
            format!("{READ_COUNTER}{move_function}{setup_source}\n{turn_loop}"),
        );
    }
    let config = "game = 'maze'\nseed = 1\ncount = 2\ntime_limit = '500ms'\nmemory_limit = '200MiB'\n\
        courses = ['cell.txt']\nbots = [{ path = 'subs/*', mode = 'persistent' }]";
    env.write_file("cell.txt", SMALLEST_MAZE)
        .write_file("l.toml", config);
    let [warm, cold] = [("warm", ""), ("cold", "--cold")].map(|(name, flag)| {
        env.run_arena(&format!("ladder l.toml -j 1 --out {name}.db {flag}"))
            .assert_status(0);
        let mut runs = env.export_runs_without_usage(&format!("{name}.db"));
        for run in runs.iter_mut().filter(|run| run["verdict"] == "timeout") {
            run["detail"].take();
        }
        runs
    });
    let mut verdicts = warm
        .iter()
        .map(|run| as_text(&run["verdict"]))
        .unique()
        .sorted();
    assert_eq!(verdicts.join(" "), "crash out_of_memory timeout trapped");
    for (warm, cold) in warm.iter().zip_eq(&cold) {
        assert_eq!(warm, cold);
    }
    env.assert_cleaned_up();
}

#[test]
fn one_fork_server_serves_all_runs_of_a_bot_or_referee() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    let read_example = |name| {
        std::fs::read_to_string(get_project_path(&format!("bots/connect-four/{name}"))).unwrap()
    };
    // The bot reports its parent's PID. After a cold start, `_socket` is not imported, so it
    // reports 0.
    let report_parent_source = "import os, sys; print('[PDATA] parent =', os.getppid() * ('_socket' in sys.modules), file=sys.stderr)\n";
    env.write_file(
        "dice.py",
        report_parent_source.to_owned() + &read_example("dice.py"),
    )
    .write_file("referee.py", read_example("referee.py"));
    env.run_arena("duel dice.py other=dice.py --referee referee.py -n 4 -j 1 --out r.db")
        .assert_status(0);
    let runs = env.export_runs("r.db");
    let parent_pids = runs
        .iter()
        .map(|run| run["figures"]["parent"].as_u64().unwrap());
    assert_eq!(parent_pids.unique().count(), 2);
    env.write_file(
        "plain.py",
        "import sys; sys.exit(str('_socket' in sys.modules))",
    );
    env.run_arena("check --referee plain.py")
        .assert_stdout_contains("True");
}

/// Python source that defines the class `Log`, whose instances print their name when they are
/// finalized.
const FINALIZER_CLASS: &str = "import os, sys
class Log:
    def __init__(self, name): self.name = name
    def __del__(self, write=os.write): write(1, self.name.encode())
";

/// Pairs of a name and Python source. Each source runs twice in one directory, so the second
/// process prints what the first process saved.
const SHUTDOWN_CASES: [(&str, &str); 15] = [
    (
        "gzip_file",
        "import gzip\nfrom typing import Optional\nOptional[Log]\n\
         print(os.path.exists('s') and gzip.open('s', 'rt').read())\nfile = gzip.open('s', 'wt'); file.write('saved')",
    ),
    (
        "shelf",
        "import shelve, signal\nsignal.signal(signal.SIGALRM, lambda *_: None)\n\
         state = shelve.open('s', writeback=True); state.setdefault('l', []).append(1); print(state['l'])",
    ),
    (
        "plain_file",
        "print(os.path.exists('s') and open('s').read()); file = open('s', 'w'); file.write('saved')",
    ),
    (
        "module_order",
        "import builtins, json\na = Log('a'); json.x = Log('j'); sys.x = Log('s'); builtins.x = Log('b'); c = Log('c'); c.cycle = c",
    ),
    (
        "exit_callbacks",
        "import atexit, weakref\natexit.register(lambda: print('__file__' in globals())); weakref.finalize(Log, print, 'finalized')",
    ),
    (
        "weak_reference",
        "import weakref\nitems = set(); os.reference = weakref.ref(items, lambda _, write=os.write: write(1, b'callback'))",
    ),
    (
        "generator",
        "def generate():\n    try: yield\n    finally: print('closed')\nvalues = generate(); next(values)",
    ),
    (
        "exit",
        "def run():\n    local = Log('l'); sys.exit(0)\na = Log('a'); run()",
    ),
    (
        "exception",
        "def run():\n    local = Log('l'); 1 / 0\na = Log('a'); run()",
    ),
    (
        "exception_hook",
        "sys.excepthook = lambda *_: sys.exit(7)\n1 / 0",
    ),
    ("interrupt", "a = Log('a'); raise KeyboardInterrupt"),
    ("failed_flush", "print('lost'); os.close(1)"),
    ("immediate_exit", "a = Log('a'); print('lost'); os._exit(0)"),
    (
        "c_stream",
        "import ctypes; ctypes.CDLL(None).printf(b'buffered')",
    ),
    (
        "daemon_thread",
        "import threading, time\na = Log('a'); threading.Thread(target=time.sleep, args=[20], daemon=True).start()",
    ),
];

#[test]
fn warm_and_cold_starts_finalize_identically() {
    if !has_tool("python3") {
        return;
    }
    let env = TestEnv::new();
    for (name, source) in SHUTDOWN_CASES {
        // Redirects stdout to stderr, which a replay displays. The invalid reply on the second turn
        // ends the run.
        let prologue = "print('stop' if os.path.exists('turn') else 'UP', flush=True); open('turn', 'w').close(); os.dup2(2, 1)";
        env.write_file(
            &format!("subs/{name}.py"),
            format!("{FINALIZER_CLASS}{prologue}\n{source}\n"),
        );
    }
    env.write_file("cell.txt", SMALLEST_MAZE).write_file(
        "l.toml",
        "game = 'maze'\nseed = 1\ntime_limit = '20s'\ncourses = ['cell.txt']\nbots = [{ path = 'subs/*', mode = 'per-move' }]",
    );
    env.run_arena("ladder l.toml --out warm.db")
        .assert_status(0);
    env.run_arena("ladder l.toml --out cold.db --cold")
        .assert_status(0);
    assert_eq!(
        env.export_runs_without_usage("warm.db"),
        env.export_runs_without_usage("cold.db")
    );
    let read_replay = |file, name| {
        let command = format!("replay {file} --bot {name} --seat 1");
        env.run_arena(&command).assert_status(0).stdout
    };
    for (name, _) in SHUTDOWN_CASES {
        assert_eq!(
            read_replay("warm.db", name),
            read_replay("cold.db", name),
            "{name}"
        );
    }
    for (name, expected) in [
        ("gzip_file", "saved"),
        ("shelf", "[1, 1]"),
        ("failed_flush", "120"),
    ] {
        let output = read_replay("warm.db", name);
        assert!(output.contains(expected), "{output}");
    }
}

#[test]
fn an_upper_case_extension_starts_warm() {
    if has_tool("python3") {
        // Only a warm interpreter has imported `_socket`.
        let source = "import sys; sys.exit(f\"warm={'_socket' in sys.modules}\")";
        let env = TestEnv::new();
        env.write_file("upper/BOT.PY", source)
            .run_arena("duel upper house:random -n 1")
            .assert_stdout_contains("warm=True");
    }
}
