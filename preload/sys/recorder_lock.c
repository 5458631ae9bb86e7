#include "sys/recorder_lock.h"

#include "sys/clock.h"
#include "sys/kernel.h"

#include <linux/futex.h>
#include <sys/single_threaded.h>
#include <time.h>

enum { FREE, HELD, AWAITED };
enum {
    SPINS = 100,
    LONGEST_SPIN_NS = 200000,
    PATIENCE_STEPS = 4,
    PATIENCE_STEP_NS = 500000000,
    THREADS_PER_STEP = 50
};

static PER_IMAGE OWN_CACHE_LINE struct {
    uint32_t state;
    uint32_t releases;
    uint32_t stuck_at; /* one more than `releases`, once a waiter has given up */
    uint32_t threads;
    bool signals_blocked;
    uint64_t signal_mask;
} lock;

static void (*note_wait)(uint64_t wait_ns);
static bool defers_signals;
static THREAD_LOCAL unsigned depth;

static bool sleep_until_free(void)
{
    uint32_t releases = LOAD(lock.releases);
    for (uint32_t timeouts = 0; EXCHANGE(lock.state, AWAITED) != FREE;) {
        if (releases != LOAD(lock.releases)) {
            releases = LOAD(lock.releases);
            timeouts = 0;
        }
        if (timeouts >= PATIENCE_STEPS + LOAD(lock.threads) / THREADS_PER_STEP ||
            LOAD(lock.stuck_at) == releases + 1) {
            STORE(lock.stuck_at, releases + 1);
            return false;
        }
        struct timespec step = {0, PATIENCE_STEP_NS};
        timeouts += SYSCALL(futex, &lock.state, FUTEX_WAIT_PRIVATE, AWAITED, &step) == -ETIMEDOUT;
    }
    return true;
}

/* A thread that sleeps makes way for others, who may all need the lock for the same new stack, and
 * each then waits its turn for a CPU. So it spins for as long as a running holder could take. Once
 * one has given that up, the holder is not running, and the rest sleep at once. */
static bool spin_until_free(uint64_t until_ns)
{
    do {
        for (int i = 0; i < SPINS; i++) {
            arch_relax();
            if (LOAD(lock.state) == FREE && COMPARE_AND_SET(lock.state, FREE, HELD))
                return true;
        }
    } while (LOAD(lock.state) != AWAITED && clock_now_ns() < until_ns);
    return false;
}

static bool wait_for_lock(void)
{
    uint64_t start_ns = clock_now_ns();
    bool taken = spin_until_free(start_ns + LONGEST_SPIN_NS) || sleep_until_free();
    recorder_note_wait(start_ns);
    return taken;
}

static bool take(bool may_wait)
{
    if (depth) {
        depth++;
        return true;
    }
    bool defers = LOAD(defers_signals);
    uint64_t mask = defers ? signals_block() : 0;
    depth = 1;
    SIGNAL_FENCE();
    if (__libc_single_threaded && lock.state == FREE) {
        lock.state = HELD;
    } else if (!COMPARE_AND_SET(lock.state, FREE, HELD) && !(may_wait && wait_for_lock())) {
        depth = 0;
        if (defers)
            signals_restore(mask);
        return false;
    }
    lock.signals_blocked = defers;
    lock.signal_mask = mask;
    return true;
}

bool recorder_lock(void)
{
    return take(true);
}

bool recorder_try_lock(void)
{
    return take(false);
}

void recorder_unlock(void)
{
    if (depth > 1) {
        depth--;
        return;
    }
    bool blocked = lock.signals_blocked;
    uint64_t mask = lock.signal_mask;
    STORE(lock.releases, lock.releases + 1);
    if (__libc_single_threaded)
        STORE(lock.state, FREE);
    else if (EXCHANGE(lock.state, FREE) == AWAITED)
        SYSCALL(futex, &lock.state, FUTEX_WAKE_PRIVATE, 1);
    SIGNAL_FENCE();
    depth = 0;
    if (blocked)
        signals_restore(mask);
}

bool recorder_lock_is_mine(void)
{
    return depth > 0;
}

void recorder_lock_on_wait(void (*note)(uint64_t wait_ns))
{
    note_wait = note;
}

void recorder_note_wait(uint64_t start_ns)
{
    if (note_wait)
        note_wait(clock_now_ns() - start_ns);
}

void recorder_lock_count_threads(uint32_t threads)
{
    STORE(lock.threads, threads);
}

void recorder_lock_defer_signals(void)
{
    if (!defers_signals)
        STORE(defers_signals, true);
}

void recorder_lock_abandon(void)
{
    if (depth) {
        depth = 1;
        recorder_unlock();
    }
}
