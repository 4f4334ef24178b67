// A maze bot that follows the wall on its right.
// It can loop forever around a pillar. To improve it, build a map and move to unexplored cells.

#include <iostream>
#include <string>

// A move, and the row and column of its target cell in the view. UP is forward.
struct Move {
    const char *name;
    int row, column;
};
const Move MOVES[] = {{"RIGHT", 1, 2}, {"UP", 0, 1}, {"LEFT", 1, 0}, {"DOWN", 2, 1}};

const char *choose_move(const std::string view[3], bool has_wall) {
    for (const Move &move : MOVES)
        if (view[move.row][move.column] == 'e') return move.name;
    for (int index = has_wall ? 0 : 1; index < 4; index++)
        if (view[MOVES[index].row][MOVES[index].column] != '#') return MOVES[index].name;
    return "RIGHT";
}

int main() {
    int seat;
    std::string view[3];
    bool has_wall = false;
    while (std::cin >> seat >> view[0] >> view[1] >> view[2]) {
        // Turning right with no adjacent wall would loop, so move forward to a wall first.
        has_wall |= view[1][2] == '#';
        std::cout << choose_move(view, has_wall) << std::endl;  // endl flushes.
        has_wall |= view[0][1] == '#';
    }
}
