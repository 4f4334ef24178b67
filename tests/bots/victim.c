// Once it has input, takes the name "victim" and sleeps until RELEASE_PATH exists, for at most a
// minute. With an argument it does that in a forked child, and exits with 1 if the child fails.
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// Tests pass an absolute path with -D.
#ifndef RELEASE_PATH
#define RELEASE_PATH "release"
#endif

int main(int argument_count, char **arguments) {
    (void)arguments;
    if (getchar() == EOF) return 0;
    int status;
    if (argument_count > 1 && fork() > 0) return wait(&status) < 0 || status != 0;
    prctl(PR_SET_NAME, "victim");
    for (int poll_count = 0; poll_count < 6000 && access(RELEASE_PATH, F_OK) != 0; poll_count++) usleep(10000);
    puts("UP");
}
