/* `site_waiter` blocks once, until `site_holder` lets it go. Prints the least and the most that
 * this can have taken: the time for which it was kept after it was seen to wait, and the whole
 * call. */
#ifndef WAITS_PAIR_H
#define WAITS_PAIR_H

#include "../answers/team.h"

#include <atomic>
#include <fstream>
#include <functional>
#include <string>
#include <sys/syscall.h>
#include <thread>

using Step = std::function<void()>;

static std::atomic<bool> holder_is_ready;
static std::atomic<long> waiter_cpu_ns{-1}, least_ns;
static clockid_t waiter_clock;

/* The waiter is the main thread. It is asleep, or has spun for longer than getting there takes. */
static inline bool waiter_waits()
{
    if (waiter_cpu_ns < 0)
        return false;
    std::string call;
    std::ifstream("/proc/self/task/" + std::to_string(getpid()) + "/syscall") >> call;
    return call == std::to_string(SYS_futex) || now_ns(waiter_clock) - waiter_cpu_ns > 30000000;
}

/* For the holder, once it has the lock. */
static inline void keep_waiting(long us = 60000)
{
    holder_is_ready = true;
    for (int sightings = 0; sightings < 3; usleep(1000))
        sightings = waiter_waits() ? sightings + 1 : 0;
    least_ns = timed_sleep_ns(us);
}

SITE void site_holder(const Step &step)
{
    step();
    BARRIER();
}

SITE void site_waiter(const Step &step)
{
    step();
    BARRIER();
}

static inline void pair_up(const Step &holder, const Step &waiter)
{
    pthread_getcpuclockid(pthread_self(), &waiter_clock);
    std::thread other([&] { site_holder(holder); });
    while (!holder_is_ready)
        usleep(100);
    waiter_cpu_ns = now_ns(waiter_clock);
    long start_ns = now_ns(CLOCK_MONOTONIC);
    site_waiter(waiter);
    long most_ns = now_ns(CLOCK_MONOTONIC) - start_ns;
    other.join();
    printf("%ld %ld\n", least_ns.load(), most_ns);
}

/* Both take the lock, and the holder keeps it. */
static inline void contend(const Step &take, const Step &release)
{
    pair_up([&] { take(), keep_waiting(), release(), keep(nullptr); },
            [&] { take(), release(), keep(nullptr); });
}

static inline void signal_late(const Step &signal, const Step &wait)
{
    pair_up([&] { keep_waiting(), signal(), keep(nullptr); }, wait);
}

#endif
