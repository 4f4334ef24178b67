#!/bin/bash
# The bytes of each part of a stored transcript, and the stored tags.
# shellcheck source=tests/results/common.sh
. "$(dirname "$0")/../common.sh"

for name in options total interactive; do
    copy_fixture $name
    for part in input output stderr; do
        print_heading $name $part
        arena replay $name.db --bot tagged --seed 1 --seat 1 --$part | cksum
    done
done
print_heading interactive case
arena replay interactive.db --bot tagged --seed 1 --case | cksum
print_heading tags
arena export options.db | grep -o '"tags":.*' | sort -u
