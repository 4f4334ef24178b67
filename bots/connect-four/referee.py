"""Connect Four. A bot is sent its seat and the columns played so far, as in `2 3344`, and
replies with a column from 0 to 6. The seed plays the first two moves."""

import json
import random
from typing import Any

ROWS, COLUMNS = 6, 7
board: dict[tuple[int, int], int] = {}
history = ""
faults: list[str | None] = [None, None]


def send_message(**message: object) -> None:
    print(json.dumps(message), flush=True)


def receive_message() -> Any:
    return json.loads(input())


def render_frame() -> str:
    rows = [" ".join(".XO"[board.get((row, column), 0)] for column in range(COLUMNS)) for row in range(ROWS)]
    return "\n".join([*reversed(rows), "0 1 2 3 4 5 6"])


def drop_disc(seat: int, column: str) -> bool:
    """Plays a legal move, and returns whether it made four in a line."""
    global history
    row = history.count(column)
    history += column
    board[row, int(column)] = seat
    return any(
        all(board.get((row + up * step, int(column) + right * step)) == seat for step in range(start, start + 4))
        for up, right in [(0, 1), (1, 0), (1, 1), (1, -1)]
        for start in range(-3, 1)
    )


def play_match() -> tuple[int, str]:
    """Returns the winning seat, or 0 for a draw, and the reason."""
    rng = random.Random(receive_message()["seed"])
    for seat in (1, 2):
        drop_disc(seat, str(int(rng.random() * COLUMNS)))
    while len(history) < ROWS * COLUMNS:
        seat = len(history) % 2 + 1
        send_message(ask=seat, input=f"{seat} {history}\n", frame=render_frame())
        answer = receive_message()
        if "fault" in answer:
            return 3 - seat, f"seat {seat} failed: {answer['fault']}"
        column = answer["reply"].strip()
        if column not in list("0123456") or history.count(column) == ROWS:
            faults[seat - 1] = f"it played {column[:20]!r}, which is no open column"
            return 3 - seat, f"seat {seat} made an illegal move"
        if drop_disc(seat, column):
            return seat, f"seat {seat} has four in a line"
    return 0, "the board is full"


send_message(players=2, mode="persistent")
winner, note = play_match()
send_message(scores=[[0.5, 0.5], [1, 0], [0, 1]][winner], faults=faults, note=note, frame=render_frame())
