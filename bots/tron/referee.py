"""Tron, for 2 to 4 players who all move at once. The longer a bot stays alive, the better.

A bot is first sent `SIZE SEAT`. Each turn it is sent one line with `X Y` for each seat, or `-1 -1`
for one that is out, and replies UP, DOWN, LEFT or RIGHT. Every cell that was visited is a wall.
"""

import json
import random
from typing import Any

Cell = tuple[int, int]
STEPS = {"UP": (0, -1), "DOWN": (0, 1), "LEFT": (-1, 0), "RIGHT": (1, 0)}


def send_message(**message: object) -> None:
    print(json.dumps(message), flush=True)


def send_request(**message: object) -> Any:
    send_message(**message)
    return json.loads(input())


def render_frame() -> str:
    return "\n".join(" ".join(str(walls.get((x, y), ".")) for x in range(size)) for y in range(size))


def request_next_cell(seat: int, turn: int) -> Cell | None:
    positions = " ".join("{} {}".format(*heads.get(other, (-1, -1))) for other in seats)
    frame = render_frame() if seat == min(heads) else None
    answer = send_request(ask=seat, input=positions + "\n", time_limit_ms=1000 if turn == 1 else 100, frame=frame)
    if "fault" in answer:
        return None
    step = STEPS.get(answer["reply"].strip())
    if step is None:
        faults[seat - 1] = f"it said {answer['reply'][:20]!r}, which is no direction"
        return None
    return heads[seat][0] + step[0], heads[seat][1] + step[1]


start = send_request(players=[2, 4], mode="persistent")
rng = random.Random(start["seed"])
size = rng.randint(8, 16)
seats = range(1, start["players"] + 1)
floor = [(x, y) for y in range(size) for x in range(size)]
heads = dict(zip(seats, rng.sample(floor, len(seats))))
walls = {cell: seat for seat, cell in heads.items()}
scores = [0 for _ in seats]
faults: list[str | None] = [None for _ in seats]

for seat in seats:
    send_request(ask=seat, input=f"{size} {seat}\n", lines=0)
turn = 0
while len(heads) > 1:
    turn += 1
    # All replies are collected before any is applied, which makes the moves simultaneous.
    targets = {seat: request_next_cell(seat, turn) for seat in heads}
    heads = {
        seat: cell
        for seat, cell in targets.items()
        if cell is not None and cell in floor and cell not in walls and list(targets.values()).count(cell) == 1
    }
    for seat, cell in heads.items():
        walls[cell] = seat
        scores[seat - 1] = turn
send_message(scores=scores, faults=faults, tags={"size": size}, frame=render_frame())
