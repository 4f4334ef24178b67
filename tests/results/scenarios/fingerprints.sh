#!/bin/bash
# Fingerprints, and the hash of the rules and limits, with tools that are equal on every machine.
# shellcheck disable=SC2016,SC2028 # Quoted text is the source of other scripts.
# shellcheck source=tests/results/common.sh
. "$(dirname "$0")/../common.sh"

# A tool counts by the content of its file and by the unrecognized lines that `locate` prints.
# These wrappers receive the paths of this machine in lines that do not count.
mkdir -p tools project/{headers,folder/data,scripted} .config/bot-arena
python=$(python3 -c 'import sys; print(sys.executable)')
python_prefixes=$(python3 -c 'import sys; print(sys.prefix, sys.base_prefix)')
cat >.config/bot-arena/languages.toml <<END
[languages.toy]
extensions = ["toy"]
tools = ["bash"]
build = "true"
run = ["bash", "{source}"]

[tools.shell]
names = ["bash"]
locate = "echo version 1"

[tools.c]
names = ["cc", "c++"]
locate = "echo version 1"
options = { cc = ["-w"] }
environment = ["LEVEL=1"]

[tools.python]
names = ["python3"]
locate = "echo env=REAL_PYTHON=$python; printf 'read=%s\\\\n' $python $python_prefixes"
warm = true
END
printf '%s\n' '#!/bin/sh' 'exec /bin/bash "$@"' >tools/bash
printf '%s\n' '#!/bin/sh' 'exec "$REAL_PYTHON" "$@"' >tools/python3
cat >tools/cc <<'END'
#!/bin/sh
while [ $# -gt 1 ] && [ "$1" != -o ]; do shift; done
[ "$1" = -o ] || exit 1
printf '#!/bin/sh\necho UP\n' >"$2"
chmod +x "$2"
END
cp tools/cc tools/c++
chmod +x tools/*
PATH=$PWD/tools:$PATH
# A tool in a directory that contains a bot would be confined to its own installation.
cd project || exit

echo 'echo UP' | tee file.sh user.toy >folder/main.sh
echo 'while read -r _; do echo UP; done' >persistent.sh
echo UP >folder/data/book.txt
echo 'print("UP")' >snake.py
echo 'int main() {}' | tee plain.c >plus.cpp
echo '// empty' >headers/empty.h
printf '%s\n' '#!/bin/sh' 'echo UP' >scripted/play
printf '%s\n' 'build = "true"' 'run = "./play 3"' >scripted/bot.toml
cat >bots.toml <<'END'
game = "maze"
bots = [
    "house:random", "house:wall-follower", "house:explorer", "house:champion",
    { name = "file", path = "file.sh", mode = "per-move" },
    { name = "persistent", path = "persistent.sh", mode = "persistent" },
    { name = "folder", path = "folder", mode = "per-move" },
    { name = "scripted", path = "scripted", mode = "per-move" },
    { name = "user-language", path = "user.toy", mode = "per-move" },
    { name = "parameters", path = "file.sh", mode = "per-move", args = [3, "--fast"], env = { K = 0.05 } },
    { name = "warm", path = "snake.py", mode = "per-move" },
    { name = "cold", path = "snake.py", mode = "per-move", warm = false },
    { name = "c", path = "plain.c", mode = "per-move" },
    { name = "cpp", path = "plus.cpp", mode = "per-move" },
]
END

# print_fingerprints NAME ARGUMENTS: plays one course. The hash is stored only in the event's JSON.
print_fingerprints() {
    print_heading "$1"
    run_arena "${@:2}" --seed 1 -n 1 --out "$1.db" --json |
        grep -oE '"name":"[^"]*","source":"[^"]*","fingerprint":[^,]*' | cut -d '"' -f 4,12 | tr '"' ' ' | sort
    grep -aoE '"terms":"[0-9a-f]+"' "$1.db" | sort -u
}
printf '%s\n' '#####' '#>--#' '#---e' '#^--#' '#####' >maze.txt
print_fingerprints maze ladder bots.toml --course maze.txt
print_fingerprints racetrack time house:cautious house:optimal plus.cpp --length 30 --cxxflags=-O1 --include headers
write_referee referee.sh '[1, 3]'
print_fingerprints referee time file.sh --referee referee.sh --players 1 --objective min --ranking total
mkdir problem
echo 'echo 1' >problem/tool.sh
printf '%s\n' 'generate = "bash tool.sh {seed}"' 'check = "bash tool.sh {output}"' 'result = "testlib"' >problem/referee.toml
print_fingerprints tester time file.sh --referee problem
