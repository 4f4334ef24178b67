// Preloaded into the arena, this simulates another host. $OTHER_HOST lists its traits.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define WAIT_KILLABLE_RECV (1 << 5)

// Not from <unistd.h> and <fcntl.h>, whose declarations conflict with the functions below.
long pwrite(int descriptor, const void *bytes, size_t count, long offset);

static const char *find_trait(const char *trait) { return strstr(getenv("OTHER_HOST"), trait); }

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    if (number == SYS_landlock_create_ruleset && find_trait("landlock=")) {
        long abi = atol(find_trait("landlock=") + strlen("landlock=")), kernel_abi = real(number, 0L, 0L, 1L);
        // An ABI version newer than this kernel's cannot be simulated.
        if (abi > kernel_abi) abi = kernel_abi;
        const uint64_t *handled = (const uint64_t *)a;
        if (abi == 0) return errno = ENOSYS, -1;
        if (c == 1) return abi;
        if (c != 0 || handled[0] >> (abi < 2 ? 13 : abi < 3 ? 14 : abi < 5 ? 15 : 16)) return errno = EINVAL, -1;
        if ((b > 8 && handled[1] && abi < 4) || (b > 16 && handled[2] && abi < 6)) return errno = E2BIG, -1;
    }
    if (number == SYS_seccomp && find_trait("before-5.19") && b & WAIT_KILLABLE_RECV) return errno = EINVAL, -1;
    if (number == SYS_seccomp && find_trait("listener")) return errno = EBUSY, -1;
    if (number == SYS_kcmp && find_trait("docker")) return errno = EPERM, -1;
    return real(number, a, b, c, d, e, f);
}

int ioctl(int descriptor, unsigned long request, void *argument) {
    // PIDFD_GET_INFO, at any size of its struct.
    if (find_trait("before-6.15") && (request & 0xffff) == 0xff0b) return errno = ENOTTY, -1;
    return syscall(SYS_ioctl, descriptor, request, (long)argument, 0, 0, 0);
}

int statx(int base, const char *path, int flags, unsigned mask, void *answer) {
    if (find_trait("nixos") && path && (!strcmp(path, "/bin/sed") || !strcmp(path, "/usr/bin/sed"))) return errno = ENOENT, -1;
    return syscall(SYS_statx, base, (long)path, flags, mask, (long)answer, 0);
}

static int create_memory_file(const char *text) {
    int file = memfd_create("setting", MFD_CLOEXEC);
    return pwrite(file, text, strlen(text), 0) < 0 ? -1 : file;
}

int open64(const char *path, int flags, int mode) {
    if (find_trait("yama") && fnmatch("/proc/*/mem", path, 0) == 0) return errno = EACCES, -1;
    if (find_trait("yama") && strstr(path, "/yama/ptrace_scope")) return create_memory_file("2\n");
    if (find_trait("one-physical-core") && strstr(path, "/thread_siblings_list")) return create_memory_file("0-1023\n");
    int (*real)(const char *, int, ...) = dlsym(RTLD_NEXT, "open64");
    return real(path, flags, mode);
}
