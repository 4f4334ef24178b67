"""Plays a random column that is not full."""

import os
import random
import sys

rng = random.Random(os.environ.get("ARENA_SEED"))
for line in sys.stdin:
    history = line.split()[1]
    print(rng.choice([column for column in "0123456" if history.count(column) < 6]), flush=True)
