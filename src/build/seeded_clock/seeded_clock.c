// Linked into C and C++ bots by linker.sh. It offsets the process's wall clock so that the first
// reading is ARENA_SEED seconds, which makes `srand(time(0))` equal to `srand(ARENA_SEED)`.
//
// The clock runs at the real rate. Every function that reports wall-clock time adds the offset,
// and every function that takes a wall-clock deadline subtracts it, so they agree with each other.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define NANOSECONDS_PER_SECOND INT64_C(1000000000)
#define UNINITIALIZED INT64_MIN

// For a name that a bot may use for its own variable or function, which then takes precedence.
// The linker's --wrap would redirect references to the bot's symbol too.
#define OVERRIDABLE __attribute__((weak, visibility("hidden")))

int __real_clock_gettime(clockid_t clock_id, struct timespec *result);

static int64_t read_real_clock(clockid_t clock_id) {
    struct timespec now;
    __real_clock_gettime(clock_id, &now);
    return now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

static int64_t compute_offset(int64_t real_time) {
    const char *seed_text = getenv("ARENA_SEED"), *mode = getenv("ARENA_CLOCK");
    if (!seed_text || (mode && strcmp(mode, "real") == 0)) return 0;
    int64_t seed = strtoll(seed_text, NULL, 10) & INT32_MAX;
    // The fraction varies because `tv_usec` is used as a seed too. It is 0.25 to 0.75 s, so that
    // a loop on `time(0) - start < N` ends before N seconds, as it does with the real clock.
    int64_t fraction = NANOSECONDS_PER_SECOND / 4 + seed * 2654435761 % (NANOSECONDS_PER_SECOND / 2);
    return seed * NANOSECONDS_PER_SECOND + fraction - real_time;
}

// In nanoseconds. The first call fixes it, so the first reading does not depend on start-up time.
static int64_t get_offset(int64_t real_time) {
    static int64_t shared_offset = UNINITIALIZED;
    int64_t offset = __atomic_load_n(&shared_offset, __ATOMIC_RELAXED);
    if (offset != UNINITIALIZED) return offset;
    int64_t computed = compute_offset(real_time);
    int is_first = __atomic_compare_exchange_n(&shared_offset, &offset, computed, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return is_first ? computed : offset;
}

static int64_t read_seeded_clock(void) {
    int64_t real_time = read_real_clock(CLOCK_REALTIME);
    return real_time + get_offset(real_time);
}

static struct timespec read_seeded_timespec(void) {
    int64_t now = read_seeded_clock();
    return (struct timespec){now / NANOSECONDS_PER_SECOND, now % NANOSECONDS_PER_SECOND};
}

// `sign` is 1 to convert from the real clock to the seeded clock, and -1 for the reverse.
static struct timespec apply_offset(struct timespec value, int sign) {
    // An invalid value stays invalid, and a deadline that means "never" must not overflow.
    if (value.tv_nsec < 0 || value.tv_nsec >= NANOSECONDS_PER_SECOND || value.tv_sec > INT64_MAX / 2) return value;
    int64_t offset = sign * get_offset(read_real_clock(CLOCK_REALTIME));
    int64_t nanoseconds = value.tv_nsec + offset % NANOSECONDS_PER_SECOND + NANOSECONDS_PER_SECOND;
    value.tv_sec += offset / NANOSECONDS_PER_SECOND + nanoseconds / NANOSECONDS_PER_SECOND - 1;
    value.tv_nsec = nanoseconds % NANOSECONDS_PER_SECOND;
    return value;
}

static int is_wall_clock(clockid_t clock_id) { return clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE; }

// Readings.

OVERRIDABLE time_t time(time_t *result) {
    time_t now = read_seeded_timespec().tv_sec;
    if (result) *result = now;
    return now;
}

int __wrap_clock_gettime(clockid_t clock_id, struct timespec *result) {
    if (!is_wall_clock(clock_id)) return __real_clock_gettime(clock_id, result);
    *result = read_seeded_timespec();
    return 0;
}

int __wrap_gettimeofday(struct timeval *result, struct timezone *zone) {
    struct timespec now = read_seeded_timespec();
    if (result) *result = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    if (zone) *zone = (struct timezone){0, 0};
    return 0;
}

int __wrap_timespec_get(struct timespec *result, int base) {
    int __real_timespec_get(struct timespec *, int);
    if (base != TIME_UTC) return __real_timespec_get(result, base);
    *result = read_seeded_timespec();
    return base;
}

// The layout of <sys/timeb.h>, which is deprecated.
struct timeb {
    time_t time;
    unsigned short millitm;
    short timezone, dstflag;
};

OVERRIDABLE int ftime(struct timeb *result) {
    struct timespec now = read_seeded_timespec();
    *result = (struct timeb){now.tv_sec, now.tv_nsec / 1000000, 0, 0};
    return 0;
}

// std::chrono::system_clock::now() of libstdc++, which is also its high_resolution_clock.
int64_t __wrap__ZNSt6chrono3_V212system_clock3nowEv(void) { return read_seeded_clock(); }

// File timestamps, so that `time(0) - st_mtime` is a file's age.

static int read_file_status(int directory, const char *path, struct stat *result, int flags) {
    if (fstatat(directory, path, result, flags) != 0) return -1;
    result->st_atim = apply_offset(result->st_atim, 1);
    result->st_mtim = apply_offset(result->st_mtim, 1);
    result->st_ctim = apply_offset(result->st_ctim, 1);
    return 0;
}

OVERRIDABLE int stat(const char *path, struct stat *result) { return read_file_status(AT_FDCWD, path, result, 0); }
OVERRIDABLE int lstat(const char *path, struct stat *result) { return read_file_status(AT_FDCWD, path, result, AT_SYMLINK_NOFOLLOW); }
OVERRIDABLE int fstat(int descriptor, struct stat *result) { return read_file_status(descriptor, "", result, AT_EMPTY_PATH); }

// Absolute deadlines.

// The function's last parameter is `deadline`, which is converted if `is_seeded` is true.
#define WRAP_DEADLINE(name, is_seeded, parameters, ...)                         \
    int __real_##name parameters;                                               \
    int __wrap_##name parameters {                                              \
        struct timespec converted;                                              \
        if (deadline && (is_seeded)) {                                          \
            converted = apply_offset(*deadline, -1);                            \
            if (converted.tv_sec < 0) converted.tv_sec = 0;                     \
            deadline = &converted;                                              \
        }                                                                       \
        return __real_##name(__VA_ARGS__);                                      \
    }
typedef const struct timespec *Deadline;

// A condition variable's clock cannot be queried, so the clock nearer to `deadline` is assumed.
static int is_nearer_seeded_clock(Deadline deadline) {
    time_t monotonic = read_real_clock(CLOCK_MONOTONIC) / NANOSECONDS_PER_SECOND;
    return llabs(deadline->tv_sec - read_seeded_timespec().tv_sec) <= llabs(deadline->tv_sec - monotonic);
}

WRAP_DEADLINE(pthread_cond_timedwait, is_nearer_seeded_clock(deadline), (void *condition, void *mutex, Deadline deadline), condition, mutex, deadline)
WRAP_DEADLINE(pthread_mutex_timedlock, 1, (void *mutex, Deadline deadline), mutex, deadline)
WRAP_DEADLINE(pthread_rwlock_timedrdlock, 1, (void *lock, Deadline deadline), lock, deadline)
WRAP_DEADLINE(pthread_rwlock_timedwrlock, 1, (void *lock, Deadline deadline), lock, deadline)
WRAP_DEADLINE(pthread_timedjoin_np, 1, (pthread_t thread, void **result, Deadline deadline), thread, result, deadline)
WRAP_DEADLINE(sem_timedwait, 1, (void *semaphore, Deadline deadline), semaphore, deadline)
WRAP_DEADLINE(clock_nanosleep, is_wall_clock(clock_id) && flags & TIMER_ABSTIME, (clockid_t clock_id, int flags, Deadline deadline, struct timespec *remaining), clock_id, flags, deadline, remaining)
#if __has_include(<threads.h>)
WRAP_DEADLINE(cnd_timedwait, 1, (void *condition, void *mutex, Deadline deadline), condition, mutex, deadline)
WRAP_DEADLINE(mtx_timedlock, 1, (void *mutex, Deadline deadline), mutex, deadline)
#endif
#if __GLIBC__ * 100 + __GLIBC_MINOR__ >= 230
WRAP_DEADLINE(pthread_cond_clockwait, is_wall_clock(clock_id), (void *condition, void *mutex, clockid_t clock_id, Deadline deadline), condition, mutex, clock_id, deadline)
WRAP_DEADLINE(pthread_mutex_clocklock, is_wall_clock(clock_id), (void *mutex, clockid_t clock_id, Deadline deadline), mutex, clock_id, deadline)
WRAP_DEADLINE(pthread_rwlock_clockrdlock, is_wall_clock(clock_id), (void *lock, clockid_t clock_id, Deadline deadline), lock, clock_id, deadline)
WRAP_DEADLINE(pthread_rwlock_clockwrlock, is_wall_clock(clock_id), (void *lock, clockid_t clock_id, Deadline deadline), lock, clock_id, deadline)
WRAP_DEADLINE(sem_clockwait, is_wall_clock(clock_id), (void *semaphore, clockid_t clock_id, Deadline deadline), semaphore, clock_id, deadline)
#endif

// The futex wait behind std::future::wait_until in libstdc++. It returns false on a timeout. The
// original cannot be called, since a C program is linked without it.
_Bool __wrap__ZNSt28__atomic_futex_unsigned_base19_M_futex_wait_untilEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE(
    void *self, unsigned *address, unsigned expected, _Bool has_timeout, long seconds, long nanoseconds) {
    enum { FUTEX_WAIT_BITSET = 9, FUTEX_CLOCK_REALTIME = 256, FUTEX_BITSET_MATCH_ANY = -1 };
    (void)self;
    struct timespec deadline = {seconds, nanoseconds};
    if (has_timeout) deadline = apply_offset(deadline, -1);
    if (has_timeout && deadline.tv_sec < 0) return 0;
    long status = syscall(SYS_futex, address, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, expected, has_timeout ? &deadline : NULL, NULL, FUTEX_BITSET_MATCH_ANY);
    return status == 0 || errno != ETIMEDOUT;
}
