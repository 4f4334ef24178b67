"""Moves to a random free adjacent cell."""

import os
import random
import sys

STEPS = {"UP": (0, -1), "DOWN": (0, 1), "LEFT": (-1, 0), "RIGHT": (1, 0)}
rng = random.Random(os.environ.get("ARENA_SEED"))
size, seat = map(int, input().split())
free = {(x, y) for x in range(size) for y in range(size)}
for line in sys.stdin:
    numbers = [int(token) for token in line.split()]
    heads = list(zip(numbers[::2], numbers[1::2]))
    free -= set(heads)
    x, y = heads[seat - 1]
    safe = [name for name, (right, down) in STEPS.items() if (x + right, y + down) in free]
    print(rng.choice(safe or ["UP"]), flush=True)
