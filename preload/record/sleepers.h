/* When the threads in a condition wait were signalled, and who held their mutex from then on.
 *
 * Which thread a signal wakes cannot be seen, so the first to come back takes the oldest signal.
 * The program's mutex orders most of what happens here. A race with the rest can misplace a little
 * time, and no more: nothing is ever freed. */
#ifndef RECORD_SLEEPERS_H
#define RECORD_SLEEPERS_H

#include "sys/base.h"

#include "heaplock/format/live.h"

enum { SLEEPERS_RECENT_HOLDS = 16 };

struct sleepers;

struct wakening {
    uint64_t cycles; /* 0 if no signal was seen */
    uint64_t key;    /* the context and node of the latest signal, or 0 */
};

/* The holds of a mutex in some stretch of time, by holder. */
struct recent_holds {
    uint32_t count;
    uint64_t total_ns;
    struct recent_holder {
        uint64_t key, ns;
    } holders[SLEEPERS_RECENT_HOLDS];
};

/* Null if there is no room. */
struct sleepers *sleepers_join(const void *condition, const void *mutex);
/* Takes a signal if the wait was `woken`, or if there is nothing else to take. */
struct wakening sleepers_leave(struct sleepers *sleepers, const void *mutex, bool woken);

/* Null unless a thread is asleep on it. */
struct sleepers *sleepers_find(const void *condition);
/* Returns how many have now been woken, and have yet to leave. */
uint64_t sleepers_signal(struct sleepers *sleepers, bool wakes_all, struct wakening signal);

/* Whether a condition wait goes on with this mutex. May also be true of another. */
bool sleepers_need_mutex(const void *mutex);
/* Before the real unlock. A start of 0 is unknown. */
void sleepers_note_hold(const struct hl_hold *hold, uint64_t end_cycles);
/* By the thread that now has the mutex. */
void sleepers_sum_holds(const void *mutex, uint64_t since_cycles, struct recent_holds *sum);

#endif
