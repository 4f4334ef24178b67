#!/bin/bash
# Every key of the files that users write. An unknown key is an error, which ends the script.
# shellcheck disable=SC2016,SC2028 # Quoted text is the source of other scripts.
# shellcheck source=tests/results/common.sh
. "$(dirname "$0")/../common.sh"

write_referee table.sh '[1, 3]'
write_bot low 1
mkdir -p folder headers problem/cases .config/bot-arena
cp low.sh folder/source.sh
cp low.sh bot.toy
printf '%s\n' 'build = "cp source.sh bot.sh"' 'run = "bash bot.sh"' 'mode = "per-move"' 'warm = false' >folder/bot.toml
cat >.config/bot-arena/languages.toml <<'END'
[languages.toy]
extensions = ["toy"]
manifest = "toy.project"
tools = ["bash"]
build = "true"
revision = 1
takes_cxxflags = true
takes_include = true
run = ["bash", "{source}"]
otherwise = "shell"

[tools.toy]
names = ["toy"]
locate = "true"
options = { toy = ["-q"] }
environment = ["TOY=1"]
out_of_memory = "full"
warm = false
reads_own_maps = false
END
cat >refereed.toml <<'END'
referee = "table.sh"
players = 1
objective = "min"
ranking = "total"
cxxflags = "-O1"
include = ["headers"]
seed = 1
count = 1
lineups = "all"
time_limit = "3s"
run_time_limit = "70s"
startup_time_limit = "9s"
memory_limit = "300MiB"
gauntlet = ["folder"]
bots = [
    "folder",
    "bot.toy",
    { name = "table", path = "folder", build = "true", run = "bash source.sh", mode = "per-move", warm = false, args = [1], env = { K = 2 } },
]
END
printf '%s\n' 'game = "maze"' 'seed = 1' 'count = 1' 'bots = ["house:random", "house:explorer"]' \
    '[maze]' 'size = [7, 9]' 'styles = ["rooms"]' 'starts = "far"' >maze.toml
printf '%s\n' 'game = "racetrack"' 'seed = 1' 'count = 1' 'bots = ["house:optimal", "house:cautious"]' \
    '[racetrack]' 'length = 30' >racetrack.toml
arena gen maze --seed 1 --size 7 >maze.txt
printf '%s\n' 'game = "maze"' 'seed = 1' 'courses = ["maze.txt"]' 'bots = ["house:random", "house:explorer"]' >files.toml
for config in refereed maze racetrack files; do
    print_heading $config.toml
    arena ladder $config.toml --out $config.db >&2
    arena export $config.db --format csv | cut -d , -f 1-4
done

# With no jar at hand, an accepted `league` is shown by the error for its value.
print_heading league
printf '%s\n' 'referee = "table.sh"' 'league = 99' 'bots = ["low.sh"]' >league.toml
{ arena ladder league.toml 2>&1 || true; } | grep -o '\b19\b' | sort -u

echo '1 2' >problem/cases/1.in
print_tester_verdict() {
    print_heading "$@"
    printf '%s\n' "$@" >problem/referee.toml
    rm -f tester.db
    arena time low.sh --referee problem --seed 1 -n 1 --out tester.db >&2
    arena export tester.db --format csv | cut -d , -f 1-4
}
print_tester_verdict 'build = "true"' 'cases = "cases/*.in"' 'check = "true {output}"' 'result = "testlib"' \
    'time_limit = "3s"' 'memory_limit = "300MiB"' 'tags = ["N", "M"]'
echo 'echo 1; read -r _; exit 42' >problem/interactor.sh
print_tester_verdict 'generate = "echo {seed}"' 'interact = "bash interactor.sh {input}"' 'result = "kattis"'
echo 'echo "Score = $("$1")"' >problem/driver.sh
print_tester_verdict 'cases = "cases/*.in"' 'drive = "bash driver.sh {bot}"' 'result = "score-line"' 'objective = "max"'
