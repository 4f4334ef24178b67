#!/bin/bash
# The JSON keys, CSV columns and replay data that the reading commands give for stored events.
# shellcheck source=tests/results/common.sh
. "$(dirname "$0")/../common.sh"

for name in duel ladder length options sprt total interactive league lots opponents; do
    copy_fixture $name
    print_output standings $name.db --json
    print_columns $name.db
    print_columns $name.db --standings --partial
    print_heading export $name.db
    arena export $name.db | sed -n '1p;$p'
    print_heading export $name.db --standings
    arena export $name.db --standings --partial | sed -n 1p
done
print_output standings options.db --list --json
print_output standings opponents.db --list --json
print_output standings options.db --by parity --json
print_output standings total.db --by side --json
print_output standings duel.db --by style --json
print_output standings total.db --against previous --json
print_output standings total.db --ranking relative --against low --json
print_output standings ladder.db --against random --json
print_columns ladder.db --standings --against random
print_output merge options.db --out merged.db --json

for name in duel length options interactive; do
    print_heading the replay data of $name.db
    arena report $name.db --out $name.html >&2
    # The keys of `printed` are move numbers.
    sed -n 's|^<script type="application/json" id="replays">\(.*\)</script>$|\1|p' $name.html |
        sed -E 's/"printed":\{"[0-9]+":/"printed":{"1":/g'
done
