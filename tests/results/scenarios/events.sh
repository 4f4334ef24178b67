#!/bin/bash
# The `--json` keys and enum values of the commands that play.
# shellcheck source=tests/results/common.sh
. "$(dirname "$0")/../common.sh"

write_referee table.sh '[1, 3]'
write_bot low 1
write_bot high 9
write_bot twin 9
echo 'exit 3' >broken.sh
echo 'if' >unplayable.sh

print_output time low.sh high.sh --referee table.sh --players 1 --ranking relative --seed 1 -n 3 --grid --json
print_output time house:optimal house:cautious --length 30 --seed 1 -n 3 --against previous --json
cp high.sh copy.sh
printf '%s\n' 'referee = "table.sh"' 'bots = ["high.sh", "copy.sh", "broken.sh", "unplayable.sh"]' >check.toml
print_output check check.toml --json

mkdir problem
echo 1 >problem/1.in
printf '%s\n' 'cases = "*.in"' "check = \"sed 's/^/Score = /'\"" 'result = "score-line"' \
    'objective = "max"' >problem/referee.toml
print_output time high.sh low.sh broken.sh --referee problem --seed 1 --json

for order in 'high.sh low.sh' 'low.sh high.sh'; do
    # shellcheck disable=SC2086
    print_output duel $order --referee table.sh --seed 1 -n 40 --sprt --elo0 0 --elo1 100 --json
done

# Between them, the knockouts have every value of `decided_by`.
# `late` equals `high` except on the extra courses, and `flaky` fails on the first course of its tie.
write_bot late 'seed > 100 ? 10 : 9'
write_bot flaky 'seed == 100 ? 1 / 0 : 9'
for bots in 'high twin low' 'high late' 'high flaky'; do
    read -ra names <<<"$bots"
    ladder=${bots// /-}.db
    arena ladder "${names[@]/%/.sh}" --referee table.sh --players 1 --ranking total --objective min \
        --lineups all --seed 1 -n 1 --out "$ladder" >&2
    print_output knockout "$ladder" --seed 100 -n 1 --json
done

# Between them, the groups have every value of `kind`. There are more words than groups.
for side in left right; do echo "echo '[TDATA] side = $side' >&2; read -r seed
[ \$seed != 1 ] || echo '[TDATA] rare = 1' >&2; echo 1" >$side.sh; done
arena ladder left.sh right.sh --referee table.sh --players 1 --seed 1 -n 32 --out tags.db >&2
for tag in side rare word; do
    print_heading standings --by $tag
    arena standings tags.db --by $tag --json | grep -o '"kind":"[a-z_]*"' | sort -u
done
