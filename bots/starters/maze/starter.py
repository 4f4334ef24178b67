"""A maze bot that follows the wall on its right.

It can loop forever around a pillar. To improve it, build a map and move to unexplored cells.
"""

import sys

# Each move, and the row and column of its target cell in the view. UP is forward.
MOVES = {"RIGHT": (1, 2), "UP": (0, 1), "LEFT": (1, 0), "DOWN": (2, 1)}


def choose_move(view: list[str], has_wall: bool) -> str:
    cells = {move: view[row][column] for move, (row, column) in MOVES.items()}
    for move, cell in cells.items():
        if cell == "e":
            return move
    order = ["RIGHT", "UP", "LEFT", "DOWN"] if has_wall else ["UP", "LEFT", "DOWN", "RIGHT"]
    return next(move for move in order if cells[move] != "#")


def main() -> None:
    has_wall = False
    while sys.stdin.readline():  # The seat, 1 or 2.
        view = [sys.stdin.readline() for _ in range(3)]
        # Turning right with no adjacent wall would loop, so move forward to a wall first.
        has_wall = has_wall or view[1][2] == "#"
        print(choose_move(view, has_wall), flush=True)
        has_wall = has_wall or view[0][1] == "#"


main()
