// A solver that performs the permitted operation named by argv[1]. It exits with 0 on success.
#include "common.h"
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define MIB (1 << 20)
#define EXPECT(condition) if (!(condition)) perror(#condition), exit(1)

static long get_file_size(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 ? file.st_size : -1;
}

static void move_files(void) {
    EXPECT(mkdir("a", 0700) == 0 && mkdir("b", 0700) == 0);
    EXPECT(write(creat("a/file", 0600), "12345", 5) == 5);
    EXPECT(rename("a/file", "b/file") == 0 && get_file_size("a/file") == -1);
    EXPECT(link("b/file", "a/twin") == 0);
    EXPECT(truncate("a/twin", 2) == 0 && get_file_size("b/file") == 2);
    EXPECT(renameat(open("a", O_RDONLY), "twin", open("b", O_RDONLY), "twin") == 0);
    EXPECT(symlink("b/file", "link") == 0 && rename("link", "a/link") == 0 && get_file_size("b/file") == 2);
    EXPECT(renameat2(AT_FDCWD, "a", AT_FDCWD, "b", RENAME_NOREPLACE) == -1 && errno == EEXIST);
    EXPECT(rename("b/", "a/b/") == 0 && get_file_size("a/b/twin") == 2);
    EXPECT(rename("absent", "a/absent") == -1 && errno == ENOENT);
    EXPECT(open("a/b/file", O_WRONLY | O_TRUNC) >= 0 && get_file_size("a/b/file") == 0);
}

// The vfork child shares its parent's memory for 300 ms, long enough for the monitor to poll it.
static void share_memory_with_child(void) {
    char *volatile memory = malloc(60 * MIB);
    memset(memory, 1, 60 * MIB);
    if (vfork() == 0) usleep(300000), _exit(0);
    wait(NULL);
}

// A kernel without `option` returns EINVAL, whereas the sandbox would return EPERM.
static void check_prctl(int option) {
    char answer[1024];
    EXPECT(prctl(option, answer, sizeof answer, 0, 0) >= 0 || errno == EINVAL);
}

int main(int argument_count, char **arguments) {
    behavior = argument_count > 1 ? arguments[1] : "";
    limit_lifetime();
    if (is_behavior("moves-files")) move_files();
    if (is_behavior("lends-memory")) share_memory_with_child();
    if (is_behavior("asks-for-auxv")) check_prctl(0x41555856);
    if (is_behavior("asks-for-vector-length")) check_prctl(51);
    if (is_behavior("names-its-core")) burn_cpu(20), fprintf(stderr, "on core %d\n", sched_getcpu()), exit(1);
}
