"""Moves to the neighbour with the largest reachable area, and breaks ties by fewest free neighbours."""

import sys

Cell = tuple[int, int]
STEPS = {"UP": (0, -1), "DOWN": (0, 1), "LEFT": (-1, 0), "RIGHT": (1, 0)}
size, seat = map(int, input().split())
free = {(x, y) for x in range(size) for y in range(size)}


def find_free_neighbours(cell: Cell) -> dict[Cell, str]:
    neighbours = {(cell[0] + right, cell[1] + down): name for name, (right, down) in STEPS.items()}
    return {neighbour: name for neighbour, name in neighbours.items() if neighbour in free}


def count_reachable_cells(start: Cell) -> int:
    seen, frontier = {start}, {start}
    while frontier:
        frontier = {neighbour for cell in frontier for neighbour in find_free_neighbours(cell)} - seen
        seen |= frontier
    return len(seen)


for line in sys.stdin:
    numbers = [int(token) for token in line.split()]
    heads = list(zip(numbers[::2], numbers[1::2]))
    free -= set(heads)
    choices = find_free_neighbours(heads[seat - 1])
    best = max(choices, key=lambda cell: (count_reachable_cells(cell), -len(find_free_neighbours(cell))), default=None)
    print(choices[best] if best else "UP", flush=True)
