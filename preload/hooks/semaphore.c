/* A semaphore is a lock while it is posted by threads that have taken it, and a signal while it is
 * posted by others. If both happen, as when the last reader posts what the first one took, nobody
 * is known to hold it. */
#include "hooks/blocking.h"

#include <errno.h>

enum {
    STARTED_EMPTY = 1 << 0,
    STARTED_AT_ONE = 1 << 1,
    POSTED_BY_TAKER = 1 << 2, /* ever, as with the next */
    POSTED_BY_OTHER = 1 << 3,
    LAST_BY_TAKER = 1 << 4,
    HABIT_BITS = 5,
    HABITS_BITS = 12,
};

/* A cache of how semaphores have been used. A forked child keeps it. */
static struct habits {
    uint64_t word;  /* an address, above those bits */
    uint32_t waker; /* the node that posted it since a wait last began */
} habits[1 << HABITS_BITS];

HOT_INLINE struct habits *habits_place(const sem_t *semaphore)
{
    return &habits[hash_word((uintptr_t)semaphore) >> (64 - HABITS_BITS)];
}

HOT_INLINE unsigned habits_of(const sem_t *semaphore)
{
    uint64_t word = LOAD(habits_place(semaphore)->word);
    return word >> HABIT_BITS == (uintptr_t)semaphore ? word % (1 << HABIT_BITS) : 0;
}

HOT_INLINE void habits_set(const sem_t *semaphore, unsigned bits)
{
    uint64_t word = (uintptr_t)semaphore << HABIT_BITS | bits;
    if (LOAD(habits_place(semaphore)->word) != word)
        STORE(habits_place(semaphore)->word, word);
}

/* To take a binary semaphore twice over is to wait for a signal, as Python's Condition does. */
HOT_INLINE bool is_taken_twice(const sem_t *semaphore)
{
    unsigned bits = habits_of(semaphore), both = POSTED_BY_TAKER | POSTED_BY_OTHER;
    return bits & STARTED_AT_ONE && (bits & both) != both && taken_remove(semaphore);
}

HOT_INLINE int note_taken(const sem_t *semaphore)
{
    if (!is_taken_twice(semaphore))
        taken_add(semaphore);
    return 0;
}

static enum hl_wait_nature nature_of(const sem_t *semaphore)
{
    unsigned bits = habits_of(semaphore);
    if (!(bits & POSTED_BY_TAKER))
        return bits & POSTED_BY_OTHER ? HL_NATURE_IDLE : HL_NATURE_UNKNOWN;
    return bits & LAST_BY_TAKER && !(bits & STARTED_EMPTY) ? HL_NATURE_USED_AS_LOCK
                                                           : HL_NATURE_UNKNOWN;
}

static int wait_really(sem_t *semaphore, const clockid_t *clock, const struct timespec *deadline)
{
    if (clock)
        return REAL(sem_clockwait)(semaphore, *clock, deadline);
    return deadline ? REAL(sem_timedwait)(semaphore, deadline) : REAL(sem_wait)(semaphore);
}

static OUT_OF_LINE int wait_recorded(sem_t *semaphore, const clockid_t *clock,
                                     const struct timespec *deadline, hook_frame frame)
{
    bool awaits_signal = is_taken_twice(semaphore);
    struct blocking blocking = {.lock = semaphore,
                                .kind = HL_LOCK_SEMAPHORE,
                                .nature = awaits_signal ? HL_NATURE_IDLE : nature_of(semaphore),
                                .flags = deadline ? HL_WAIT_HAS_DEADLINE : 0};
    if ((habits_of(semaphore) & (STARTED_AT_ONE | POSTED_BY_OTHER)) == STARTED_AT_ONE &&
        !awaits_signal)
        blocking.flags |= HL_WAIT_NEEDS_HOLDER;
    bool recorded = blocking_begin(&blocking, frame);
    STORE(habits_place(semaphore)->waker, 0);
    int result = wait_really(semaphore, clock, deadline);
    if (!awaits_signal) {
        blocking.nature = nature_of(semaphore);
        blocking.waker = result == 0 ? LOAD(habits_place(semaphore)->waker) : 0;
    }
    if (recorded)
        blocking_end(&blocking,
                     result == 0 || errno == EINTR ? BLOCKING_WAITED : BLOCKING_TIMED_OUT, frame);
    if (result == 0 && !awaits_signal)
        taken_add(semaphore);
    return result;
}

HOT_INLINE int take(sem_t *semaphore, const clockid_t *clock, const struct timespec *deadline,
                    hook_frame frame)
{
    int saved_errno = errno;
    if (LIKELY(REAL(sem_trywait)(semaphore) == 0))
        return note_taken(semaphore);
    errno = saved_errno;
    int result = wait_recorded(semaphore, clock, deadline, frame);
    KEEP_FRAME();
    return result;
}

/* As in glibc, the first two act on a cancellation even if they need not wait, and the third does
 * not. A malformed deadline is refused before that. */
HOOK int hook_sem_wait(sem_t *semaphore)
{
    pthread_testcancel();
    return take(semaphore, NULL, NULL, HOOK_FRAME());
}

HOOK int hook_sem_timedwait(sem_t *restrict semaphore, const struct timespec *restrict deadline)
{
    if ((uint64_t)deadline->tv_nsec >= SECOND_NS)
        return REAL(sem_timedwait)(semaphore, deadline);
    pthread_testcancel();
    return take(semaphore, NULL, deadline, HOOK_FRAME());
}

HOOK int hook_sem_clockwait(sem_t *restrict semaphore, clockid_t clock,
                            const struct timespec *restrict deadline)
{
    if (!clock_is_supported(clock) || (uint64_t)deadline->tv_nsec >= SECOND_NS)
        return REAL(sem_clockwait)(semaphore, clock, deadline);
    return take(semaphore, &clock, deadline, HOOK_FRAME());
}

HOOK int hook_sem_trywait(sem_t *semaphore)
{
    return REAL(sem_trywait)(semaphore) ?: note_taken(semaphore);
}

static OUT_OF_LINE int post_to_waiter(sem_t *semaphore)
{
    STORE(habits_place(semaphore)->waker, blocking_before_wake(semaphore, HOOK_FRAME()));
    int result = REAL(sem_post)(semaphore);
    blocking_after_wake(semaphore, HOOK_FRAME());
    return result;
}

HOOK int hook_sem_post(sem_t *semaphore)
{
    unsigned bits = habits_of(semaphore) & ~(unsigned)LAST_BY_TAKER;
    habits_set(semaphore, bits | (taken_remove(semaphore) ? POSTED_BY_TAKER | LAST_BY_TAKER
                                                          : POSTED_BY_OTHER));
    return blocking_is_awaited(semaphore) ? post_to_waiter(semaphore) : REAL(sem_post)(semaphore);
}

HOOK int hook_sem_init(sem_t *semaphore, int is_shared, unsigned value)
{
    taken_remove(semaphore);
    habits_set(semaphore, value == 0 ? STARTED_EMPTY : value == 1 ? STARTED_AT_ONE : 0);
    return REAL(sem_init)(semaphore, is_shared, value);
}

EXPORT(sem_wait);
EXPORT(sem_timedwait);
EXPORT(sem_clockwait);
EXPORT(sem_trywait);
EXPORT(sem_post);
EXPORT(sem_init);
