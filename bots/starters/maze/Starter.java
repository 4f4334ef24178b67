// A maze bot that follows the wall on its right.
// It can loop forever around a pillar. To improve it, build a map and move to unexplored cells.

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;

public class Starter {
    // Each move, and the row and column of its target cell in the view. UP is forward.
    static final String[] MOVE_NAMES = {"RIGHT", "UP", "LEFT", "DOWN"};
    static final int[] ROWS = {1, 0, 1, 2};
    static final int[] COLUMNS = {2, 1, 0, 1};

    static String chooseMove(String[] view, boolean hasWall) {
        for (int move = 0; move < 4; move++) {
            if (view[ROWS[move]].charAt(COLUMNS[move]) == 'e') return MOVE_NAMES[move];
        }
        for (int move = hasWall ? 0 : 1; move < 4; move++) {
            if (view[ROWS[move]].charAt(COLUMNS[move]) != '#') return MOVE_NAMES[move];
        }
        return "RIGHT";
    }

    public static void main(String[] args) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        boolean hasWall = false;
        while (input.readLine() != null) { // The seat, 1 or 2.
            String[] view = {input.readLine(), input.readLine(), input.readLine()};
            // Turning right with no adjacent wall would loop, so move forward to a wall first.
            hasWall |= view[1].charAt(2) == '#';
            System.out.println(chooseMove(view, hasWall));
            System.out.flush();
            hasWall |= view[0].charAt(1) == '#';
        }
    }
}
