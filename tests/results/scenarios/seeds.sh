#!/bin/bash
# The values of ARENA_SEED, and the play and the lots that a seed decides.
# shellcheck disable=SC2016,SC2028 # Quoted text is the source of other scripts.
# shellcheck source=tests/results/common.sh
. "$(dirname "$0")/../common.sh"

echo 'read -r _; echo "$ARENA_SEED"' >per-move.sh
echo 'while read -r _; do echo "$ARENA_SEED"; done' >persistent.sh
for mode in per-move persistent; do
    cat >"referee-$mode.sh" <<END
echo '{"players": 2, "mode": "$mode"}'; read -r _
for seat in 1 2 1 2; do printf '{"ask": %s, "input": "x\\\\n"}\n' \$seat; read -r _; done
echo '{"scores": [0, 0]}'
END
    arena duel $mode.sh other=$mode.sh --referee referee-$mode.sh --seed 41 -n 2 --out $mode.db >&2
done
mkdir problem
printf '%s\n' 'generate = "echo {seed}"' 'check = "true {output}"' 'result = "testlib"' >problem/referee.toml
arena time per-move.sh --referee problem --seed 41 -n 2 --out solver.db >&2
for seed in 41 42; do
    for mode in per-move persistent; do
        for seat in 1 2; do
            print_heading $mode seed $seed seat $seat
            arena replay $mode.db --bot other --seed $seed --seat $seat --output | paste -s
        done
    done
    print_heading solver seed $seed
    arena replay solver.db --seed $seed --output
done

# The seed chooses the starts in a maze file that has none, and each move of house:random.
arena gen maze --seed 1 --size 9 | tr '<>^v' '-' >maze.txt
arena duel house:random house:explorer --course maze.txt --seed 41 -n 2 --out maze.db >&2
for seed in 41 42; do
    for part in input output; do
        print_heading house:random seed $seed $part
        arena replay maze.db --bot random --seed $seed --seat 1 --$part | cksum
    done
done
