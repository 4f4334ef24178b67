"""A racetrack solver using depth-first search: it accelerates first, and backtracks when off the road.

It prints the first solution within the move limit. To find the shortest, use breadth-first search.
"""

import sys

FORWARD = [("A", 1), ("", 0), ("B", -1)]
SIDEWARD = [("", 0), ("L", -1), ("R", 1)]

numbers = [int(token) for token in sys.stdin.read().split()]
length, left_edges = numbers[0], numbers[2::2]
# For each state (row, column, velocity), the largest move budget with which the search failed.
failed: dict[tuple[int, int, int, int], int] = {}
moves: list[str] = []


def find_path(row: int, column: int, forward: int, sideward: int, moves_left: int) -> bool:
    if row >= length:
        return True
    state = (row, column, forward, sideward)
    if not left_edges[row] <= column <= left_edges[row] + 3 or moves_left <= failed.get(state, 0):
        return False
    failed[state] = moves_left
    for forward_name, acceleration in FORWARD:
        for sideward_name, steering in SIDEWARD:
            speed, drift = forward + acceleration, sideward + steering
            if speed >= 0 and find_path(row + speed, column + drift, speed, drift, moves_left - 1):
                moves.append(forward_name + sideward_name or "X")
                return True
    return False


sys.setrecursionlimit(length + 100)
find_path(0, left_edges[0] + 2, 0, 0, length // 3)
print(*reversed(moves))
