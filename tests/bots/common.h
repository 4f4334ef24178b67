// Shared helpers of the C test bots.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char view[3][8];
static const char *behavior = "";

static inline int is_behavior(const char *name) { return strcmp(behavior, name) == 0; }

// Terminates the calling process after 100 s, even if the arena fails to kill it.
static inline void limit_lifetime(void) { alarm(100); }

static inline int read_turn(void) {
    char seat[8];
    return fgets(seat, 8, stdin) && fgets(view[0], 8, stdin) && fgets(view[1], 8, stdin) && fgets(view[2], 8, stdin);
}

// Returns a move that backtracks and never enters the door, so that a run reaches the move limit.
static inline const char *choose_move(void) {
    return view[2][1] == '-' ? "DOWN\n" : view[0][1] == '-' ? "UP\n" : view[1][0] == '-' ? "LEFT\n" : "RIGHT\n";
}

static inline void write_stdout(const char *text) {
    if (write(1, text, strlen(text)) < 0) _exit(0);
}

static inline void burn_cpu(long milliseconds) {
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 < milliseconds * 1000);
}
