// Has its own child die of SIGKILL, by the method that its argument names, and exits as a shell would.
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argument_count, char **arguments) {
    const char *method = arguments[argument_count - 1];
    int ready_pipe[2];
    char byte = 0;
    if (pipe(ready_pipe) != 0) return 1;
    pid_t child = fork();
    if (child < 0) return 1;
    if (child == 0) {
        alarm(10);
        if (!strcmp(method, "group")) setpgid(0, 0);
        if (!strcmp(method, "timer")) {
            timer_t timer;
            timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer);
            timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000000}, NULL);
        }
        if (!strcmp(method, "parent-death")) {
            if (fork() != 0) return read(ready_pipe[0], &byte, 1) != 1;
            alarm(10);
            prctl(PR_SET_PDEATHSIG, SIGKILL);
        }
        if (write(ready_pipe[1], &byte, 1) != 1) return 1;
        pause();
    }
    close(ready_pipe[1]);
    if (!strcmp(method, "pid") && read(ready_pipe[0], &byte, 1) == 1) kill(child, SIGKILL);
    if (!strcmp(method, "group") && read(ready_pipe[0], &byte, 1) == 1) kill(-child, SIGKILL);
    waitpid(child, NULL, 0);
    // The pipe ends when the last descendant has died.
    while (read(ready_pipe[0], &byte, 1) > 0) {}
    return 137;
}
