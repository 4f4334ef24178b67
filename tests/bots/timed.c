// A persistent maze bot that spends a given time on each move, in a given way.
#include "common.h"
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>

static long milliseconds;

static void *burn_half(void *unused) {
    burn_cpu(milliseconds / 2);
    return unused;
}

static void *burn_full(void *unused) {
    burn_cpu(milliseconds);
    return unused;
}

// Wakes every 200 us, so that a poll is likely to find the bot runnable.
static void *wake_repeatedly(void *unused) {
    for (int index = 0; index < 200000; index++) usleep(200);
    return unused;
}

int main(int argument_count, char **arguments) {
    if (argument_count < 3) return 2;
    behavior = arguments[1];
    milliseconds = atol(arguments[2]);
    if (is_behavior("starts-slowly")) burn_cpu(milliseconds);
    if (is_behavior("nice") && nice(19) < 0) return 3;
    pthread_t helper;
    limit_lifetime();
    if (is_behavior("flickers")) pthread_create(&helper, NULL, wake_repeatedly, NULL);
    if (is_behavior("background")) pthread_create(&helper, NULL, burn_full, NULL);
    clock_t cpu_time_at_reply = 0;
    for (int turn = 1; read_turn(); turn++) {
        if (is_behavior("background") && clock() - cpu_time_at_reply > CLOCKS_PER_SEC / 10) return 3;
        if (is_behavior("sleeps-once") && turn == 2) usleep(milliseconds * 1000);
        if (is_behavior("naps-once")) usleep(milliseconds * 1000), write_stdout(choose_move()), exit(0);
        if (is_behavior("calls-the-broker") && turn == 1) for (long call = 0; call < milliseconds; call++) chmod(".", 0700);
        if (is_behavior("burns") || is_behavior("nice")) burn_cpu(milliseconds);
        if (is_behavior("sleeps") || is_behavior("flickers")) usleep(milliseconds * 1000);
        if (is_behavior("threads")) {
            pthread_t other;
            pthread_create(&other, NULL, burn_half, NULL);
            burn_half(NULL);
            pthread_join(other, NULL);
        }
        if (is_behavior("child")) {
            if (fork() == 0) burn_cpu(milliseconds), _exit(0);
            wait(NULL);
        }
        write_stdout(choose_move());
        if (is_behavior("ponders")) burn_cpu(milliseconds);
        cpu_time_at_reply = clock();
    }
}
