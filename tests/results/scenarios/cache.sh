#!/bin/bash
# The JSON keys of the build cache, whose entries outlive an upgrade.
# shellcheck source=tests/results/common.sh
. "$(dirname "$0")/../common.sh"

echo 'echo UP' >bot.sh
echo 'int main() { syntax error }' >broken.c
run_arena ladder bot.sh broken.c house:random --game maze --size 7 --seed 1 -n 1 >&2
print_heading documents
find .cache/bot-arena -maxdepth 2 -type f -size -16k | sort | while read -r file; do
    grep -aE '^\{".*\}$' "$file" || true
done
