// Preloaded into the arena, this replaces /proc/cpuinfo with the file that $CPUINFO_PATH names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

int open64(const char *path, int flags, int mode) {
    int (*real_open)(const char *, int, ...) = dlsym(RTLD_NEXT, "open64");
    return real_open(strcmp(path, "/proc/cpuinfo") == 0 ? getenv("CPUINFO_PATH") : path, flags, mode);
}
