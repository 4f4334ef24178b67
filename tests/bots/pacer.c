// An instant maze bot. `once` makes it per-move, `road` a solver with a wrong answer, and `logs` has it log from move 30 on.
#include "common.h"

int main(int argument_count, char **arguments) {
    behavior = argument_count > 1 ? arguments[1] : "";
    if (is_behavior("road")) {
        char road[4096];
        while (read(0, road, sizeof road) > 0) {}
        fputs("Score = 1\n", stderr);  // For pahcer, which has no judge.
        write_stdout("A X X X X X X X X X X X X X X X X X X X X X X X X X X X X X X X\n");
        return 0;
    }
    int logs = is_behavior("logs");
    for (int turn = 1; read_turn(); turn++) {
        if (logs && turn >= 30) fprintf(stderr, "turn %d\n", turn);
        write_stdout(choose_move());
        if (is_behavior("once")) break;
    }
}
