// Prints "consistent" if all wall clocks agree, and each absolute deadline expires on time.
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <future>
#include <mutex>
#include <semaphore.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <thread>
#include <unistd.h>

using namespace std::chrono;

static void require(bool condition, const char *name) {
    if (condition) return;
    std::printf("inconsistent-%s\n", name);
    std::exit(0);
}

static timespec get_deadline(clockid_t clock_id) {
    timespec now;
    clock_gettime(clock_id, &now);
    long nanoseconds = now.tv_nsec + 20'000'000;
    return {now.tv_sec + nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
}

// `wait` has a deadline 20 ms ahead. One that is too late is ended by the alarm.
template <class Wait> static void require_wait(const char *name, Wait wait) {
    auto start = steady_clock::now();
    wait();
    require(steady_clock::now() - start >= 19ms, name);
}

int main() {
    alarm(60);
    const time_t start = std::time(nullptr);
    require(start == std::atol(std::getenv("ARENA_SEED")), "seed");
    auto is_current = [&](time_t value) { return value >= start - 1 && value <= std::time(nullptr); };
    timeval coarse;
    gettimeofday(&coarse, nullptr);
    require(is_current(coarse.tv_sec), "gettimeofday");
    timespec fine;
    clock_gettime(CLOCK_REALTIME, &fine);
    require(is_current(fine.tv_sec), "clock_gettime");
    timespec_get(&fine, TIME_UTC);
    require(is_current(fine.tv_sec), "timespec_get");
    require(is_current(system_clock::to_time_t(system_clock::now())), "system_clock");
    struct stat status;
    std::fclose(std::fopen("state", "w"));
    require(stat("state", &status) == 0 && is_current(status.st_mtime), "stat");

    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable condition;
    require_wait("condition_variable", [&] { condition.wait_until(lock, system_clock::now() + 20ms, [] { return false; }); });
    std::promise<void> promise;
    require_wait("future", [&] { promise.get_future().wait_until(system_clock::now() + 20ms); });
    require(std::async(std::launch::async, [] { return usleep(5000), 7; }).get() == 7, "async");
    require_wait("sem_timedwait", [] {
        sem_t semaphore;
        sem_init(&semaphore, 0, 0);
        timespec deadline = get_deadline(CLOCK_REALTIME);
        sem_timedwait(&semaphore, &deadline);
    });
    for (clockid_t clock_id : {CLOCK_REALTIME, CLOCK_MONOTONIC}) {
        require_wait("clock_nanosleep", [&] {
            timespec deadline = get_deadline(clock_id);
            clock_nanosleep(clock_id, TIMER_ABSTIME, &deadline, nullptr);
        });
        require_wait("pthread_cond_timedwait", [&] {
            pthread_condattr_t attributes;
            pthread_condattr_init(&attributes);
            pthread_condattr_setclock(&attributes, clock_id);
            pthread_cond_t native_condition;
            pthread_cond_init(&native_condition, &attributes);
            timespec deadline = get_deadline(clock_id);
            while (pthread_cond_timedwait(&native_condition, mutex.native_handle(), &deadline) == 0) {}
        });
    }

    const time_t before_sleep = std::time(nullptr);
    sleep(1);
    require(std::time(nullptr) > before_sleep, "elapsed");
    std::puts("consistent");
}
