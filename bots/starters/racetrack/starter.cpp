// A racetrack solver using depth-first search: it accelerates first, and backtracks when off the road.
// It prints the first solution within the move limit. To find the shortest, use breadth-first search.

#include <array>
#include <iostream>
#include <map>
#include <string>
#include <vector>

const std::string MOVE_NAMES[3][3] = {{"BL", "B", "BR"}, {"L", "X", "R"}, {"AL", "A", "AR"}};

std::vector<int> left_edges;
// For each state (row, column, velocity), the largest move budget with which the search failed.
std::map<std::array<int, 4>, int> failed;
std::string answer;

bool find_path(int row, int column, int forward, int sideward, int moves_left) {
    if (row >= static_cast<int>(left_edges.size())) return true;
    if (column < left_edges[row] || column > left_edges[row] + 3) return false;
    int &failed_budget = failed[{row, column, forward, sideward}];
    if (moves_left <= failed_budget) return false;
    failed_budget = moves_left;
    for (int acceleration : {1, 0, -1}) {
        for (int steering : {0, -1, 1}) {
            int speed = forward + acceleration, drift = sideward + steering;
            if (speed >= 0 && find_path(row + speed, column + drift, speed, drift, moves_left - 1)) {
                answer = MOVE_NAMES[acceleration + 1][steering + 1] + " " + answer;
                return true;
            }
        }
    }
    return false;
}

int main() {
    int length, seed, left, right;
    std::cin >> length >> seed;
    while (std::cin >> left >> right) left_edges.push_back(left);
    find_path(0, left_edges[0] + 2, 0, 0, length / 3);
    std::cout << answer << "\n";
}
