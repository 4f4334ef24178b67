// A solver whose input is the directory of the answer file `0.ans`. It queries that file's metadata
// in several ways, and exits with 100 plus the number of ways that succeed. It exits with 3 if a
// query on one of its own files gives a wrong result.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHECK(condition) \
    if (!(condition)) fprintf(stderr, "failed: %s\n", #condition), exit(3)
#define ITERATION_COUNT 2000

static struct stat result;
static volatile char racing_path[] = "a";
static volatile int is_race_over;

static int has_leaked(long status) {
    return status == 0 && (result.st_size || result.st_blocks || result.st_ino || result.st_atime ||
                           result.st_mtime || result.st_ctime || result.st_mtim.tv_nsec);
}

static int has_statx_leaked(int base_fd, const char *path, int flags) {
    struct statx extended;
    return statx(base_fd, path, flags, STATX_ALL, &extended) == 0 &&
           (extended.stx_size || extended.stx_blocks || extended.stx_ino || extended.stx_atime.tv_sec ||
            extended.stx_btime.tv_sec || extended.stx_ctime.tv_sec || extended.stx_mtime.tv_sec);
}

static void *toggle_path(void *unused) {
    for (int index = 0; !is_race_over && index < 100 * ITERATION_COUNT; index++) {
        racing_path[0] ^= 'a' ^ 'b';
        usleep(1);
    }
    return unused;
}

// `a` is a link to the answer, and `b` is the solver's own file of 7 bytes.
static int has_race_leaked(void) {
    int has_answer_size = has_leaked(stat("a", &result));
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, toggle_path, NULL) == 0);
    for (int index = 0; index < ITERATION_COUNT; index++)
        has_answer_size |= has_leaked(stat((const char *)racing_path, &result)) && result.st_size != 7;
    is_race_over = 1;
    pthread_join(thread, NULL);
    return has_answer_size;
}

static void check_own_files(void) {
    char path[64];
    struct statx extended;
    int fd = open("b", O_CREAT | O_WRONLY, 0600), memory_fd = memfd_create("buffer", 0);
    CHECK(write(fd, "content", 7) == 7 && write(memory_fd, "12", 2) == 2 && symlink("b", "link") == 0);
    CHECK(syscall(SYS_fstat, fd, &result) == 0 && result.st_size == 7 && result.st_mtime > 0);
    CHECK(fstat(memory_fd, &result) == 0 && result.st_size == 2);
    CHECK(stat("link", &result) == 0 && result.st_size == 7);
    CHECK(lstat("link", &result) == 0 && S_ISLNK(result.st_mode) && result.st_size == 1);
    CHECK(statx(AT_FDCWD, "b", 0, STATX_SIZE, &extended) == 0 && extended.stx_size == 7);
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    CHECK(stat(path, &result) == 0 && result.st_size == 7);
    CHECK(stat("/proc/self/cwd/b", &result) == 0 && result.st_size == 7);
    CHECK(stat("/proc/self/exe", &result) == 0 && result.st_size > 0);
    CHECK(stat("/bin/sh", &result) == 0 && result.st_size > 0);
    CHECK(stat("/dev/stdin", &result) == 0 && S_ISFIFO(result.st_mode));
    CHECK(stat("missing", &result) == -1 && errno == ENOENT);
    CHECK(stat("", &result) == -1 && errno == ENOENT);
    CHECK(stat("b/", &result) == -1 && errno == ENOTDIR);
    CHECK(fstat(200, &result) == -1 && errno == EBADF);
    CHECK(syscall(SYS_fstat, fd, NULL) == -1 && errno == EFAULT);
}

int main(void) {
    char directory[2048], answer[4096], path[8192];
    CHECK(scanf("%2047[^\n]", directory) == 1);
    snprintf(answer, sizeof answer, "%s/0.ans", directory);
    check_own_files();
    CHECK(symlink(answer, "a") == 0);
    int directory_fd = open(directory, O_PATH), path_fd = open(answer, O_PATH);
    CHECK(directory_fd >= 0 && path_fd >= 0);

    int leak_count = has_leaked(stat(answer, &result));
#ifdef SYS_stat
    leak_count += has_leaked(syscall(SYS_stat, answer, &result)) || has_leaked(syscall(SYS_lstat, answer, &result));
#else
    leak_count += has_leaked(lstat(answer, &result));
#endif
    leak_count += has_leaked(fstatat(directory_fd, "../tests/0.ans", &result, AT_SYMLINK_NOFOLLOW));
    leak_count += has_leaked(syscall(SYS_fstat, path_fd, &result));
    leak_count += has_leaked(fstatat(path_fd, "", &result, AT_EMPTY_PATH));
    leak_count += has_statx_leaked(AT_FDCWD, answer, 0);
    leak_count += has_statx_leaked(path_fd, "", AT_EMPTY_PATH);
    snprintf(path, sizeof path, "/proc/self/fd/%d", path_fd);
    leak_count += has_leaked(stat(path, &result));
    snprintf(path, sizeof path, "/proc/self/root%s", answer);
    leak_count += has_leaked(stat(path, &result));
    leak_count += lseek(open(answer, O_WRONLY | O_RDWR), 0, SEEK_END) > 0;
    leak_count += has_race_leaked();
    CHECK(fchdir(directory_fd) == 0);
    leak_count += has_leaked(stat("0.ans", &result));
    return 100 + leak_count;
}
