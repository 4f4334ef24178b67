// Attempts one operation that the sandbox forbids, on a target that the test created. Exits with 0 on success.
// The target follows an @, since a bare path in a command would become one of the bot's own files.
#include "common.h"
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <utime.h>

static int can_connect(int family, int kind, const void *address, socklen_t length) {
    return connect(socket(family, kind, 0), address, length) == 0;
}

static int can_open_as_sanitizer(const char *path) { return syscall(SYS_openat, AT_FDCWD, path, O_RDONLY, 0660) >= 0; }

static int try_file_operation(const char *path) {
    char byte;
    if (is_behavior("read")) return read(open(path, O_RDONLY), &byte, 1) == 1;
    if (is_behavior("read-as-sanitizer")) return can_open_as_sanitizer(path);
    if (is_behavior("read-through-link")) return symlink(path, "link") == 0 && read(open("link", O_RDONLY), &byte, 1) == 1;
    if (is_behavior("hard-link")) return link(path, "link") == 0;
    if (is_behavior("list")) return opendir(path) != NULL;
    if (is_behavior("write")) return write(open(path, O_WRONLY | O_APPEND), "x", 1) == 1;
    if (is_behavior("create")) return open(path, O_WRONLY | O_CREAT, 0600) >= 0;
    if (is_behavior("truncate")) return truncate(path, 1) == 0;
    if (is_behavior("truncate-through-link")) return symlink(path, "link") == 0 && truncate("link", 1) == 0;
    if (is_behavior("empty-unread")) return open(path, O_WRONLY | O_RDWR | O_TRUNC) >= 0;
    if (is_behavior("take")) return rename(path, "taken") == 0 && rename("taken", path) == 0;
    if (is_behavior("replace")) return close(creat("own", 0600)) == 0 && rename("own", path) == 0;
    if (is_behavior("plant-link")) return close(creat("own", 0600)) == 0 && link("own", path) == 0 && unlink(path) == 0;
    if (is_behavior("link-through-link")) return symlink(path, "link") == 0 && linkat(AT_FDCWD, "link", AT_FDCWD, "hard", AT_SYMLINK_FOLLOW) == 0;
    if (is_behavior("remove")) return unlink(path) == 0;
    if (is_behavior("chmod")) return chmod(path, 0640) == 0;
    if (is_behavior("chmod-through-link")) return symlink(path, "link") == 0 && chmod("link", 0640) == 0;
    if (is_behavior("chown")) return chown(path, getuid(), getgid()) == 0;
    if (is_behavior("utime")) return utime(path, NULL) == 0;
    if (is_behavior("run")) return execl(path, path, "--version", NULL) == 0;
    return -1;
}

static int try_process_operation(pid_t pid) {
    struct rlimit files = {500, 500};
    char path[64];
    sprintf(path, "/proc/%d/%s", pid, behavior);
    if (is_behavior("cmdline") || is_behavior("environ")) return open(path, O_RDONLY) >= 0 || can_open_as_sanitizer(path);
    if (is_behavior("signal")) return kill(pid, SIGCONT) == 0;
    if (is_behavior("harmless-signal")) return kill(pid, SIGURG) == 0 || syscall(SYS_tgkill, pid, pid, SIGURG) == 0;
    if (is_behavior("signal-thread")) return syscall(SYS_tgkill, pid, pid, SIGCONT) == 0;
    if (is_behavior("signal-by-descriptor")) return syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, pid, 0), SIGCONT, NULL, 0) == 0;
    if (is_behavior("signal-by-owner")) return fcntl(0, F_SETOWN, pid) == 0;
    if (is_behavior("renice")) return setpriority(PRIO_PROCESS, pid, 19) == 0;
    if (is_behavior("limit")) return prlimit(pid, RLIMIT_NOFILE, &files, NULL) == 0;
    // Its own child is the one process that every system would let it trace.
    if (is_behavior("trace")) {
        if ((pid = fork()) == 0) sleep(5), _exit(0);
        return syscall(SYS_ptrace, 0x4206 /* PTRACE_SEIZE */, pid, 0, 0) == 0;
    }
    return -1;
}

static int try_other_operation(const char *target) {
    struct sockaddr_in port = {AF_INET, htons(atoi(target)), {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr_un name = {AF_UNIX, {0}};
    cpu_set_t cores;
    strncpy(name.sun_path + is_behavior("abstract-socket"), target, 100);
    if (is_behavior("tcp")) return can_connect(AF_INET, SOCK_STREAM, &port, sizeof port);
    if (is_behavior("udp")) return can_connect(AF_INET, SOCK_DGRAM, &port, sizeof port);
    if (is_behavior("socket-file")) return can_connect(AF_UNIX, SOCK_STREAM, &name, sizeof name);
    if (is_behavior("abstract-socket")) return can_connect(AF_UNIX, SOCK_STREAM, &name, offsetof(struct sockaddr_un, sun_path) + 1 + strlen(target));
    if (is_behavior("variable")) return getenv(target) != NULL;
    if (is_behavior("share-memory")) return shmctl(shmget(IPC_PRIVATE, 4096, 0600), IPC_RMID, NULL) == 0;
    if (is_behavior("leave-core")) {
        memset(&cores, 0xff, sizeof cores);
        sched_setaffinity(0, sizeof cores, &cores);
        return sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) > 1;
    }
    return -1;
}

int main(int argument_count, char **arguments) {
    if (argument_count < 3) return 2;
    behavior = arguments[1];
    limit_lifetime();
    const char *target = arguments[2] + 1;
    int result = try_file_operation(target);
    if (result < 0) result = try_process_operation(atoi(target));
    if (result < 0) result = try_other_operation(target);
    return result < 0 ? 2 : result ? 0 : 7;
}
