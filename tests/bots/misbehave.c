// A maze bot with the misbehaviour named by argv[1]. Each is bounded even without the arena's limits.
#include "common.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define MIB (1 << 20)

static char block[MIB];

static void *sleep_one_minute(void *unused) {
    sleep(60);
    return unused;
}

static void write_mebibytes(int stream, int mebibytes, char fill_byte) {
    memset(block, fill_byte, MIB);
    for (int index = 0; index < mebibytes && write(stream, block, MIB) > 0; index++) {}
}

static void allocate_memory(int mebibytes, int sharing) {
    char *memory = mmap(NULL, (size_t)mebibytes * MIB, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    memset(memory, 1, (size_t)mebibytes * MIB);
}

static int fork_child(void) {
    if (fork() != 0) return 0;
    limit_lifetime();
    return 1;
}

static int create_file(const char *name) { return open(name, O_CREAT | O_WRONLY, 0600); }

// Exceeds the limit that `behavior` selects. Returns 0 if it selects none.
static int exceed_limit(void) {
    pthread_t thread;
    char name[32];
    if (is_behavior("memory")) allocate_memory(160, MAP_PRIVATE);
    else if (is_behavior("shared-memory")) allocate_memory(160, MAP_SHARED);
    else if (is_behavior("memory-in-a-child")) { if (fork_child()) allocate_memory(160, MAP_PRIVATE); }
    else if (is_behavior("memory-in-many")) { for (int index = 0; index < 8; index++) if (fork_child()) { allocate_memory(20, MAP_PRIVATE); break; } }
    else if (is_behavior("memory-file")) for (int index = 0; index < 4; index++) write_mebibytes(memfd_create("hidden", 0), 40, 1);
    else if (is_behavior("many-children")) for (int index = 0; index < 60 && !fork_child(); index++) {}
    else if (is_behavior("many-threads")) for (int index = 0; index < 200; index++) pthread_create(&thread, NULL, sleep_one_minute, NULL);
    else if (is_behavior("fills-its-directory")) write_mebibytes(create_file("big"), 80, 1);
    else if (is_behavior("deleted-files")) for (int index = 0; index < 2; index++) write_mebibytes(create_file("gone"), 40, 1), unlink("gone");
    else if (is_behavior("many-files")) for (int index = 0; index < 5000; index++) sprintf(name, "%d", index), close(create_file(name));
    else if (is_behavior("deep-directories")) for (int index = 0; index < 300 && !mkdir("in", 0700) && !chdir("in"); index++) {}
    else if (is_behavior("long-line")) write_mebibytes(1, 200, 'U');
    else if (is_behavior("endless-newlines")) write_mebibytes(1, 200, '\n');
    else return 0;
    return 1;
}

// Each case resembles an external kill, which the arena would retry if it misclassified it.
static void kill_itself(void) {
    timer_t timer;
    struct sigevent kill_event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec schedule = {.it_value = {0, 1000}};
    struct rlimit cpu_limit = {1, 1};
    pid_t self = getpid();
    if (is_behavior("kills-itself")) kill(self, SIGKILL);
    if (is_behavior("raises-sigterm")) raise(SIGTERM);
    if (is_behavior("has-a-child-kill-it") && fork_child()) kill(self, SIGKILL), _exit(0);
    if (is_behavior("kills-itself-by-timer")) timer_create(CLOCK_MONOTONIC, &kill_event, &timer), timer_settime(timer, 0, &schedule, NULL);
    if (is_behavior("kills-itself-by-limit")) setrlimit(RLIMIT_CPU, &cpu_limit), burn_cpu(5000);
    if (is_behavior("kills-itself-by-exit-signal") && syscall(SYS_clone, SIGKILL, 0, 0, 0, 0) <= 0) _exit(9);
    if (strstr(behavior, "kill")) sleep_one_minute(NULL);
}

static void misbehave(void) {
    kill_itself();
    if (exceed_limit() || is_behavior("never-replies")) sleep_one_minute(NULL);
    if (is_behavior("spins")) burn_cpu(60000);
    if (is_behavior("drips")) for (int index = 0; index < 1000; index++) write_stdout("U"), usleep(50000);
    if (is_behavior("closes-stdout")) close(1), sleep_one_minute(NULL);
    if (is_behavior("ignores-signals")) signal(SIGTERM, SIG_IGN), signal(SIGINT, SIG_IGN), sleep_one_minute(NULL);
    if (is_behavior("stops-itself")) {
        pid_t self = getpid();
        if (fork_child()) sleep(60), kill(self, SIGKILL), _exit(0);
        raise(SIGSTOP);
    }
    if (is_behavior("segfaults")) raise(SIGSEGV);
    if (is_behavior("aborts")) abort();
    if (is_behavior("signals-its-group")) kill(0, SIGUSR1);
    if (is_behavior("says-nothing")) exit(0);
    if (is_behavior("fails-after-replying")) write_stdout(choose_move()), exit(3);
    if (is_behavior("misspells")) write_stdout("UPP\n"), exit(0);
    if (is_behavior("binary")) write_stdout("\xff\xfe\x1b[2J\x80\x9b\n"), exit(0);
    if (is_behavior("two-moves")) write_stdout(choose_move());
    if (is_behavior("hits-a-wall")) write_stdout(view[0][1] == '#' ? "UP\n" : view[1][0] == '#' ? "LEFT\n" : "RIGHT\n"), exit(0);
    if (is_behavior("floods-stderr")) write_mebibytes(2, 4, 'e');
    if (is_behavior("prints-extra-line")) write_stdout("thinking...\n");
    if (is_behavior("signals-its-parent")) kill(getppid(), SIGKILL);
    if (is_behavior("detaches-a-child") && fork_child()) setsid(), sleep_one_minute(NULL), _exit(0);
    if (is_behavior("locks-its-directory")) mkdir("locked", 0700), close(create_file("locked/in")), chmod("locked", 0), chmod(".", 0);
}

int main(int argument_count, char **arguments) {
    behavior = argument_count > 1 ? arguments[1] : "";
    limit_lifetime();
    if (is_behavior("never-reads")) sleep_one_minute(NULL);
    // The arena uses a different wait strategy after a series of instant replies.
    if (strncmp(behavior, "later-", 6) == 0) {
        behavior += 6;
        for (int turn = 0; turn < 30 && read_turn(); turn++) write_stdout(choose_move());
    }
    while (read_turn()) {
        misbehave();
        write_stdout(choose_move());
        if (is_behavior("closes-stdin")) close(0), sleep_one_minute(NULL);
        if (is_behavior("quits") || is_behavior("stays-after-replying")) break;
    }
    if (is_behavior("stays-after-replying")) sleep_one_minute(NULL);
}
