"""Negamax search to a depth of three moves. Ties go to the column nearest the centre."""

import sys


def list_open_columns(history: str) -> list[str]:
    return [column for column in "3241506" if history.count(column) < 6]


def has_won(history: str) -> bool:
    """Whether the side that moved last has four in a line. A column is six bits plus one of padding."""
    turns = range(len(history) - 1, -1, -2)
    discs = sum(1 << 7 * int(history[turn]) + history.count(history[turn], 0, turn) for turn in turns)
    return any(discs & discs >> stride & discs >> 2 * stride & discs >> 3 * stride for stride in (1, 6, 7, 8))


def evaluate_position(history: str, depth: int) -> int:
    """Returns the score for the side that moved last. An earlier win scores higher."""
    if has_won(history):
        return depth + 1
    replies = list_open_columns(history) if depth else []
    return -max((evaluate_position(history + column, depth - 1) for column in replies), default=0)


def choose_column(history: str) -> str:
    return max(list_open_columns(history), key=lambda column: evaluate_position(history + column, 2))


for line in sys.stdin:
    print(choose_column(line.split()[1]), flush=True)
