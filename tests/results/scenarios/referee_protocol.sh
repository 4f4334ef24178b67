#!/bin/bash
# Every key of the referee protocol, in both directions.
# shellcheck disable=SC2016,SC2028 # Quoted text is the source of other scripts.
# shellcheck source=tests/results/common.sh
. "$(dirname "$0")/../common.sh"

# The referee returns the three messages that it has received as a bot's input.
cat >referee.sh <<'END'
echo '{"players": [2, 3], "mode": "persistent", "objective": "min", "frame": "first", "tags": {"a": 1}}'
read -r start
echo '{"ask": 1, "input": "two lines\n", "lines": 2, "time_limit_ms": 9000, "frame": "second", "tags": {"b": "x"}}'
read -r reply
printf '%s\n' '{"ask": 2, "input": "exit\n", "until": "END"}'
read -r fault
messages="$start\\n$reply\\n$fault\\n"
echo "{\"ask\": 1, \"input\": \"${messages//\"/\\\"}\"}"
read -r _
echo '{"scores": [1, 2, 3], "faults": [null, null, "declared"], "note": "finished"}'
END
echo 'while read -r line; do [ "$line" != exit ] || exit 3; printf "a\nb\n"; done' >bot.sh
arena duel bot.sh other=bot.sh --referee referee.sh --players 3 --seed 7 -n 1 --out protocol.db >&2
print_heading messages
arena replay protocol.db --bot bot --seed 7 --seat 1 --input | sed 's/^/received /'
print_heading verdicts
arena export protocol.db --format csv | cut -d , -f 1-4
