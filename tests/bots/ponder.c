// Replies at once, and after its first reply uses 300 ms of CPU time.
#include <stdio.h>
#include <time.h>

int main(void) {
    char line[64];
    while (fgets(line, sizeof line, stdin)) {
        puts("ok");
        fflush(stdout);
        while (clock() < CLOCKS_PER_SEC * 3 / 10) {
        }
    }
}
