// A maze bot to tune. It builds a map, and moves to the frontier cell with the lowest cost.
// Its three weights come from the environment; docs/tuning.md shows how to find good ones.

#include <cstdlib>
#include <iostream>
#include <map>
#include <queue>
#include <string>
#include <utility>

double read_parameter(const char *name, double default_value) {
    const char *text = std::getenv(name);
    return text ? std::atof(text) : default_value;
}

// A cell's cost per step of distance, and its reward per adjacent unseen cell and adjacent wall.
const double STEP = read_parameter("STEP", 0.1);
const double UNSEEN = read_parameter("UNSEEN", 0.9);
const double WALL = read_parameter("WALL", -0.5);

using Cell = std::pair<int, int>;
const Cell OFFSETS[] = {{-1, 0}, {0, 1}, {1, 0}, {0, -1}};  // Clockwise, like MOVE_NAMES.
const char *const MOVE_NAMES[] = {"UP", "RIGHT", "DOWN", "LEFT"};

std::map<Cell, char> seen;

Cell operator+(Cell a, Cell b) { return {a.first + b.first, a.second + b.second}; }

char get_symbol(Cell cell) {
    auto found = seen.find(cell);
    return found == seen.end() ? '?' : found->second;
}

int count_adjacent(Cell cell, char symbol) {
    int count = 0;
    for (int row = -1; row <= 1; row++)
        for (int column = -1; column <= 1; column++) count += get_symbol(cell + Cell{row, column}) == symbol;
    return count;
}

// Returns the directions to the door or else the lowest-cost frontier cell, in reverse order.
std::string plan_route(Cell position) {
    std::map<Cell, std::string> routes{{position, ""}};
    std::queue<Cell> queue({position});
    std::string best;
    double min_cost = 0;
    for (; !queue.empty(); queue.pop()) {
        Cell cell = queue.front();
        const std::string &route = routes[cell];
        if (get_symbol(cell) == 'e') return route;
        int unseen = count_adjacent(cell, '?');
        double cost = STEP * route.size() - UNSEEN * unseen - WALL * count_adjacent(cell, '#');
        if (unseen > 0 && (best.empty() || cost < min_cost)) best = route, min_cost = cost;
        for (char direction = 0; direction < 4; direction++) {
            Cell next = cell + OFFSETS[int(direction)];
            if (get_symbol(next) != '#' && get_symbol(next) != '?' && routes.emplace(next, direction + route).second)
                queue.push(next);
        }
    }
    return best;
}

int main() {
    int seat, facing = 0;
    Cell position{0, 0};
    std::string view[3], route;
    while (std::cin >> seat >> view[0] >> view[1] >> view[2]) {
        for (int row = 0; row < 3; row++)
            for (int column = 0; column < 3; column++) {
                Cell offset{row - 1, column - 1};
                for (int turn = 0; turn < facing; turn++) offset = {offset.second, -offset.first};
                if (seen.emplace(position + offset, view[row][column]).second && view[row][column] == 'e')
                    route.clear();
            }
        if (route.empty()) route = plan_route(position);
        if (route.empty()) return 0;
        int direction = route.back();
        route.pop_back();
        std::cout << MOVE_NAMES[(direction - facing + 4) % 4] << std::endl;
        facing = direction;
        position = position + OFFSETS[direction];
    }
}
