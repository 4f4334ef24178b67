#!/bin/bash
# Each subcommand, its flags and their values.
# shellcheck source=tests/results/common.sh
. "$(dirname "$0")/../common.sh"

# Bash's completion script lists the names without the help text.
arena completions bash | awk '
    /^ +arena[a-z_]*\)$/ { command = $1; gsub(/__subcmd__|__/, " ", command); sub(/\)/, "", command); next }
    command ~ / help/ { next }
    /^ +opts="/ && command {
        print "\n## " command
        split($0, quoted, "\"")
        count = split(quoted[2], words, " ")
        for (i = 1; i <= count; i++) if (words[i] !~ /^[<[]/) print words[i]
    }
    /^ +-[-a-z0-9]+\)$/ { flag = $1; sub(/\)/, "", flag) }
    /compgen -W "[a-z]/ {
        split($0, quoted, "\"")
        count = split(quoted[2], words, " ")
        for (i = 1; i <= count; i++) print flag "=" words[i]
    }'

# The script omits aliases of values, and values that have their own parser.
for language in py c++ rs js; do
    print_heading init --language $language
    arena init "starters-$language" --language $language >&2
    find "starters-$language" -type f -printf '%P\n' | sort
done
copy_fixture duel
print_heading export --format json
arena export duel.db --format json | sed -n 1p
for style in corridors loops rooms caves; do
    for starts in anywhere far; do
        print_heading gen maze --style $style --starts $starts
        arena gen maze --seed 1 --size 15 --style $style --starts $starts | cksum
    done
done
for model in normalized logistic; do
    print_output duel house:champion house:wall-follower --game maze --seed 1 -n 1 --sprt --elo-model $model --json
done
