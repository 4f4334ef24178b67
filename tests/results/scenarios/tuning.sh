#!/bin/bash
# The `--json` keys of a tuning, with each `unit` that no stored file has.
# shellcheck source=tests/results/common.sh
. "$(dirname "$0")/../common.sh"

write_referee solo.sh 1
write_bot tuned 'seed + K'
for ranking in wins relative total; do
    print_output tune tuned.sh --param K=1:5 --referee solo.sh --ranking $ranking --seed 1 -n 4 --json
done
