// Computes in the background, in the way that its argument names, and replies after 2 ms of its own work.
// Each reply is the CPU time in ms that the background work used between the last reply and this request.
#include "common.h"
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

// The background work's CPU time in microseconds. Shared, so that a child process can publish it.
static volatile long *background_time;

static long get_cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static void *compute(void *unused) {
    while ((*background_time = get_cpu_time()) < 10000000) {}
    return unused;
}

static void *send_sigcont(void *unused) {
    while (get_cpu_time() < 10000000) kill(0, SIGCONT);
    return unused;
}

static void handle_signal(int signal_number) { (void)signal_number; }

static void start_sigcont_timers(void) {
    // Linux does not rearm a timer whose signal is ignored, as SIGCONT is by default.
    signal(SIGCONT, handle_signal);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    // Several, since SIGSTOP discards a pending SIGCONT, and that timer is then not rearmed.
    for (long index = 1; index < 200; index++) {
        struct itimerspec schedule = {.it_interval = {1, 0}, .it_value = {0, index * 5000000}};
        if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) timer_settime(timer, 0, &schedule, NULL);
    }
}

static void start_background_work(void) {
    pthread_t thread;
    if (is_behavior("timer")) start_sigcont_timers();
    if (is_behavior("thread") || is_behavior("timer") || is_behavior("late")) {
        pthread_create(&thread, NULL, compute, NULL);
    } else if (fork() == 0) {
        if (is_behavior("setsid") && (setsid() < 0 || fork() != 0)) _exit(0);
        limit_lifetime();
        if (is_behavior("sigcont")) pthread_create(&thread, NULL, send_sigcont, NULL);
        compute(NULL);
        _exit(0);
    }
}

int main(int argument_count, char **arguments) {
    if (argument_count < 2) return 2;
    behavior = arguments[1];
    limit_lifetime();
    background_time = mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char line[64];
    long time_at_reply = 0;
    int has_started = 0;
    while (fgets(line, sizeof line, stdin)) {
        snprintf(line + 32, 32, "%ld\n", (*background_time - time_at_reply) / 1000);
        // A request that starts with `f` gets an instant reply, and starts no background work.
        if (line[0] != 'f' && !has_started++) start_background_work();
        if (!is_behavior("late")) burn_cpu(2);
        time_at_reply = *background_time;
        write_stdout(line + 32);
    }
}
