// A racetrack solver using depth-first search: it accelerates first, and backtracks when off the road.
// It prints the first solution within the move limit. To find the shortest, use breadth-first search.

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;

public class Starter {
    static final String[][] MOVE_NAMES = {{"BL", "B", "BR"}, {"L", "X", "R"}, {"AL", "A", "AR"}};

    static int[] leftEdges;
    // For each state (row, column, velocity), the largest move budget with which the search failed.
    static final Map<List<Integer>, Integer> failed = new HashMap<>();
    static final Deque<String> moves = new ArrayDeque<>();

    static boolean findPath(int row, int column, int forward, int sideward, int movesLeft) {
        if (row >= leftEdges.length) return true;
        if (column < leftEdges[row] || column > leftEdges[row] + 3) return false;
        List<Integer> state = Arrays.asList(row, column, forward, sideward);
        if (movesLeft <= failed.getOrDefault(state, 0)) return false;
        failed.put(state, movesLeft);
        for (int acceleration : new int[] {1, 0, -1}) {
            for (int steering : new int[] {0, -1, 1}) {
                int speed = forward + acceleration, drift = sideward + steering;
                if (speed >= 0 && findPath(row + speed, column + drift, speed, drift, movesLeft - 1)) {
                    moves.addFirst(MOVE_NAMES[acceleration + 1][steering + 1]);
                    return true;
                }
            }
        }
        return false;
    }

    public static void main(String[] args) {
        Scanner input = new Scanner(System.in);
        leftEdges = new int[input.nextInt()];
        input.next(); // The seed.
        for (int row = 0; row < leftEdges.length; row++) {
            leftEdges[row] = input.nextInt();
            input.next(); // The right edge, which is always left + 3.
        }
        findPath(0, leftEdges[0] + 2, 0, 0, leftEdges.length / 3);
        System.out.println(String.join(" ", moves));
    }
}
