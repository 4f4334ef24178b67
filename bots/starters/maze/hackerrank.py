"""A per-move maze bot, as HackerRank runs them: a new process each turn, with its state in a file.

It moves to the least visited neighbour. To improve it, store the walls too.
"""

import json
import os

STATE_PATH = "memory.json"
# Clockwise: each move, and the row and column of its target cell in the view. UP is forward.
MOVES = [("UP", 0, 1), ("RIGHT", 1, 2), ("DOWN", 2, 1), ("LEFT", 1, 0)]
# Clockwise: the (row, column) offset of each heading. The bot's initial heading is north.
OFFSETS = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def main() -> None:
    input()  # The seat, 1 or 2.
    view = [input() for _ in range(3)]
    row, column, facing = 0, 0, 0
    visits = {"0,0": 1}
    if os.path.exists(STATE_PATH):
        with open(STATE_PATH) as file:
            row, column, facing, visits = json.load(file)

    options = []
    for turn, (move, view_row, view_column) in enumerate(MOVES):
        cell = view[view_row][view_column]
        if cell != "#":
            # After a move, the bot faces the direction of that move.
            heading = (facing + turn) % 4
            position = (row + OFFSETS[heading][0], column + OFFSETS[heading][1])
            count = -1 if cell == "e" else visits.get(f"{position[0]},{position[1]}", 0)
            options.append((count, turn == 2, turn, move, heading, position))

    count, _, _, move, facing, (row, column) = min(options)
    visits[f"{row},{column}"] = count + 1
    with open(STATE_PATH, "w") as file:
        json.dump([row, column, facing, visits], file)
    print(move)


main()
