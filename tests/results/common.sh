# shellcheck shell=bash
# Shared by make.sh and the scripts in scenarios/, which run in an empty directory with arena on PATH.
set -euo pipefail
export LC_ALL=C.UTF-8
results_directory=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

# copy_fixture NAME: copies the results file that 0.2.0 stored to NAME.db.
copy_fixture() { cp "$results_directory/format-3-$1.db" "$1.db"; }

# Starts a section of the output. Expected values are matched within their section.
print_heading() { printf '\n## %s\n' "$*"; }

# Runs arena. Exit status 1 means that a bot failed, which is not an error here.
run_arena() { arena "$@" || [ $? = 1 ]; }

print_output() {
    print_heading "$@"
    run_arena "$@"
}

# Prints the CSV header of `arena export ARGUMENTS`, one column per line.
print_columns() {
    print_heading export "$@" --format csv
    arena export "$@" --format csv | sed -n 1p | tr -d '\r' | tr , '\n'
}

# write_referee FILE PLAYERS: each seat receives the seed, and its reply is its score.
# A seat with a fault scores 0.
write_referee() {
    {
        echo "echo '{\"players\": $2, \"mode\": \"per-move\"}'; default_count='$2'"
        cat <<'END'
read -r start
[[ $start =~ \"seed\":\ ?([0-9]+) ]] && seed=${BASH_REMATCH[1]}
[[ $start =~ \"players\":\ ?([0-9]+) ]] && count=${BASH_REMATCH[1]} || count=$default_count
for ((seat = 1; seat <= count; seat++)); do
    echo "{\"ask\": $seat, \"input\": \"$seed\\n\", \"frame\": \"seat $seat\"}"
    read -r answer
    score=${answer//[^0-9]/}
    scores+=${scores:+,}${score:-0}
done
echo "{\"scores\": [$scores], \"tags\": {\"parity\": $((seed % 2)), \"word\": \"w$seed\"}}"
END
    } >"$1"
}

# write_bot NAME EXPRESSION: NAME.sh replies with the value of EXPRESSION, in which `seed` is set.
write_bot() { echo "read -r seed; echo \$(($2))" >"$1.sh"; }
