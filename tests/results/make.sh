#!/bin/bash
# Adds the files of a released format: tests/results/make.sh PATH_OF_THAT_RELEASE FORMAT
# Each comes with what `export` printed, and with the flags and output of one `replay --input`.
# From format 3, it also records what that release prints for each script in scenarios/.
set -euo pipefail
arena=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
prefix=$here/format-$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir bin
ln -s "$arena" bin/arena
export PATH=$work/bin:$PATH XDG_CACHE_HOME=$work/.cache XDG_STATE_HOME=$work/.state XDG_CONFIG_HOME=$work/.config

# save_fixture NAME BOT: stores NAME.db, and the input of that bot in seat 1 of seed 1.
save_fixture() {
    local flags=(--bot "$2" --seed 1 --seat 1)
    if [ -e "$prefix-$1.db" ]; then
        echo "$prefix-$1.db exists, and is left as it is" >&2
        return
    fi
    "$arena" export "$1.db" >"$prefix-$1.jsonl"
    echo "${flags[*]}" >"$prefix-$1.input"
    "$arena" replay "$1.db" "${flags[@]}" --input >>"$prefix-$1.input"
    cp "$1.db" "$prefix-$1.db"
}

echo 'echo broken >&2; exit 3' >broken.sh
cat >ladder.toml <<'END'
game = "maze"
seed = 1
count = 2
bots = ["house:explorer", "house:random", "broken.sh"]
[maze]
size = 7
END
"$arena" ladder ladder.toml --out ladder.db
"$arena" ladder ladder.toml --out ladder.db --redo random
save_fixture ladder random

"$arena" gen racetrack --seed 4 --length 40 >road.txt
"$arena" time house:optimal house:cautious --course road.txt --seed 1 --repeat 2 --out road.db ||
    [ $? = 1 ] # The cautious driver may be over the limit of moves.
save_fixture road cautious

"$arena" duel house:explorer house:random --seed 1 -n 2 --size 9 --out duel.db
save_fixture duel explorer

cp "$here"/../../bots/connect-four/*.py .
"$arena" duel --referee referee.py dice.py other=dice.py --seed 1 -n 2 --out connect-four.db
save_fixture connect-four dice

[ "$2" -ge 3 ] || exit 0

mkdir problem
printf '%s\n' 'generate = "echo {seed}0 5"' 'check = "cmp {input} {output}"' 'result = "testlib"' >problem/referee.toml
echo cat >copy.sh
"$arena" time copy.sh --referee problem --seed 1 -n 2 --out tester.db
save_fixture tester copy

"$arena" knockout ladder.db --house --top 2 --seed 1 -n 2 --out knockout.db
save_fixture knockout explorer

"$arena" tune copy.sh --param K=1:5 --referee problem --seed 1 -n 4 --out tuning.db
save_fixture tuning tried

# The remaining files give every stored key a value other than its default.
# shellcheck source=tests/results/common.sh
. "$here/common.sh"
write_referee table.sh '[1, 3]'
write_bot low 'seed + 1'
write_bot high 'seed * 3 + 2'
cat >tagged.sh <<'END'
read -r seed
printf '%s\n' '[TDATA] side = left' "[TDATA] half = $seed.5" '[PDATA] depth = 7' >&2
echo 4
END

# The second event has no interpreter for lost.toy.
mkdir -p configs headers .config/bot-arena
echo '// empty' >headers/empty.h
cp low.sh lost.toy
printf '%s\n' '#!/bin/sh' 'exec /bin/bash "$@"' >bin/toy
chmod +x bin/toy
printf '%s\n' '[languages.toy]' 'extensions = ["toy"]' 'tools = ["toy"]' 'run = ["toy", "{source}"]' \
    >.config/bot-arena/languages.toml
cat >configs/options.toml <<'END'
seed = 1
count = 4
lineups = "sample"
bots = ["../low.sh", "../high.sh", "../tagged.sh", "../lost.toy"]
gauntlet = ["high"]
END
options=(ladder configs/options.toml --referee table.sh --players 3 --objective min --no-sandbox --shard 1/2
    --cxxflags=-O1 --include headers --time-limit 2500ms --run-time-limit 70s --startup-time-limit 9s
    --memory-limit 300MiB --out options.db)
arena "${options[@]}"
rm bin/toy
arena "${options[@]}" --redo low
save_fixture options tagged

# The first event draws its seed. A course file that is added later leaves the others' seeds unchanged.
arena ladder house:explorer house:random --game maze --size 7 -n 1 --out listing.db
mkdir mazes
for seed in 2 3 1; do
    arena gen maze --seed $seed --size 7 >mazes/$seed.txt
    arena ladder house:explorer house:random --game maze --course mazes --seed 1 --out listing.db
done
save_fixture listing explorer

arena duel house:explorer house:wall-follower --seed 1 -n 4 --size 7-9 --style corridors,loops,rooms,caves \
    --starts far --sprt --elo0 1 --elo1 9 --alpha 0.1 --beta 0.2 --elo-model logistic --out sprt.db
save_fixture sprt explorer

# The bot sleeps on seed 3, where SIGINT ends the duel.
# shellcheck disable=SC2016
echo 'read -r seed; [ "$seed" != 3 ] || sleep 20; echo 1' >sleeper.sh
timeout --foreground -s INT 8 arena duel sleeper.sh low.sh --referee table.sh --seed 1 --sprt -j 1 \
    --time-limit 30s --out interrupted.db || [ $? = 124 ]
save_fixture interrupted low

arena time low.sh high.sh tagged.sh broken.sh --referee table.sh --players 1 --ranking total --objective max \
    --seed 1 -n 3 --repeat 2 --out total.db || [ $? = 1 ]
save_fixture total tagged

arena time house:optimal house:cautious --length 50 --seed 1 -n 3 --out length.db || [ $? = 1 ]
save_fixture length optimal

mkdir -p interactive/cases
for case in 1 2; do echo "$case 9" >interactive/cases/$case.in; done
cat >interactive/judge.sh <<'END'
read -r number _ <"$1"
echo "$number"
read -r reply
echo "Score = $reply" >&2
END
printf '%s\n' 'cases = "cases/*.in"' 'interact = "bash judge.sh {input}"' 'result = "score-line"' \
    'objective = "min"' >interactive/referee.toml
arena duel tagged.sh high.sh --referee interactive --ranking relative --seed 1 --out interactive.db
save_fixture interactive tagged

# Three bots share the first rank, so one is excluded by a random tie-break. The seeds repeat the ladder's.
for name in first second third; do echo "echo UP" >"$name.sh"; done
arena ladder first.sh second.sh third.sh house:random --game maze --size 7 --seed 1 -n 1 --out tied.db
arena knockout tied.db --top 2 --seed 1 -n 1 --out lots.db
save_fixture lots first

# With 40 course files, some are reserved for the test.
mkdir -p files/cases
for case in {1..40}; do echo "$case" >"files/cases/$case.in"; done
printf '%s\n' 'cases = "cases/*.in"' "check = \"sed 's/^/Score = /'\"" 'result = "score-line"' \
    'objective = "max"' >files/referee.toml
write_bot tuned 'seed + K'
arena tune tuned.sh --param K=1:5:2 --param RATE=0.0:1.0 --vs low.sh --referee files --ranking wins \
    --seed 1 -n 4 --out opponents.db
save_fixture opponents tried

mkdir jar
javac -d jar "$here/../codingame/RefereeMain.java"
touch jar/game.properties
jar --create --file game.jar -C jar .
# shellcheck disable=SC2016
echo 'while read -r line; do case $line in LEAGUE* | SEED*) ;; "TURN 3") echo 1; echo 1 ;; *) echo 1 ;; esac; done' >one.sh
arena duel one.sh other=one.sh --referee game.jar --league 2 --seed 1 -n 1 --out league.db
save_fixture league one

# A class, with an attempt that was replaced, a dated attempt and a submission with no program.
if [ ! -e "$prefix-class" ]; then
    mkdir download
    echo 'echo first' >download/ada_11_200_bot.sh
    echo 'echo first' >download/bob_assignsubmission_file_bot.sh
    echo 'An essay.' >download/eve_13_300_essay.txt
    arena import download class || [ $? = 1 ]
    echo 'echo second' >download/bob_assignsubmission_file_bot.sh
    arena import download class || [ $? = 1 ]
    cp -r class "$prefix-class"
fi

for scenario in "$here"/scenarios/*.sh; do
    expected=${scenario%.sh}.out
    [ ! -e "$expected" ] || continue
    directory=$(mktemp -d -p "$work")
    (cd "$directory" && XDG_CACHE_HOME=$PWD/.cache XDG_CONFIG_HOME=$PWD/.config bash "$scenario") >output
    cp output "$expected"
done
