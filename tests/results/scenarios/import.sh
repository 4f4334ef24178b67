#!/bin/bash
# The `--json` keys and enum values of `import`, and the next import into a class that 0.2.0 made.
# shellcheck source=tests/results/common.sh
. "$(dirname "$0")/../common.sh"

mkdir sites plain
echo 'echo 1' >sites/ada_11_200_bot.sh
echo 'echo 1' >sites/bob_assignsubmission_file_bot.sh
echo 'echo 3' >sites/task_cat_attempt_2026-01-02-03-04-05_bot.sh
echo 'echo 4' >'sites/14-7 - Dan Doe - Oct 9, 2025 122 PM - bot.sh'
echo 'echo 5' >plain/fay.sh
echo 'echo 6' >plain/gus.sh
print_output import sites from-sites --json
print_output import plain from-plain --json

print_changes() {
    print_heading "$1"
    run_arena import download class --json | grep -oE '"(name|change)":"[^"]*"' | paste - -
    grep -r '' class/*/ | sort
}
cp -r "$results_directory/format-3-class" class
mkdir download
# Ada's attempt has an earlier time than the stored one, and Bob's is the one that was replaced.
echo 'echo earlier' >download/ada_11_100_bot.sh
echo 'echo first' >download/bob_assignsubmission_file_bot.sh
print_changes earlier-attempts
rm download/*
echo 'echo later' >download/ada_11_400_bot.sh
echo 'echo third' >download/bob_assignsubmission_file_bot.sh
echo 'echo program' >download/eve_13_500_bot.sh
print_changes later-attempts
print_heading records
for record in class/.arena-import/students/*; do
    cat "$record"
    echo
done
