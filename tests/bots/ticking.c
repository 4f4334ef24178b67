// Repeats one system call while a timer, whose handler has no SA_RESTART, fires every `period` microseconds.
// Prints its last argument if no call was interrupted, and otherwise how many were.
#include "common.h"
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>

static void ignore_signal(int signal) { (void)signal; }

static int make_system_call(void) {
    if (is_behavior("chmod")) return chmod(".", 0700);
    if (is_behavior("raise")) return raise(SIGUSR1);
    return kill(getpid(), SIGUSR1);
}

int main(int argument_count, char **arguments) {
    if (argument_count < 5) return 2;
    behavior = arguments[1];
    int period = atoi(arguments[2]), calls = atoi(arguments[3]), interrupted = 0;
    struct sigaction action = {.sa_handler = ignore_signal};
    sigaction(SIGALRM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, period}, {0, period}}, NULL);
    for (int index = 0; index < calls; index++) {
        if (make_system_call() == 0) continue;
        if (errno != EINTR) return 1;
        interrupted++;
    }
    if (interrupted) return printf("%d interrupted\n", interrupted), 0;
    puts(arguments[4]);
}
