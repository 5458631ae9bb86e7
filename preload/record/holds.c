#include "record/holds.h"

#include "sys/options.h"
#include "sys/recorder_lock.h"

#include <string.h>

enum {
    FOREIGN_UNLOCKS = 64,
    OFTEN_ACQUISITIONS = 1 << 16,
    LEAST_LONG_NS = 128000, /* a briefer time may be that of the untimed holds before this one */
};

static PER_IMAGE struct {
    uint32_t count;
    struct foreign_unlock {
        const void *lock;
        uint32_t owner_tid;
        uint64_t cycles;
    } recent[FOREIGN_UNLOCKS];
} foreign;

static void remove_hold(struct thread *thread, uint32_t index)
{
    thread->hold_count--;
    memmove(&thread->state->holds[index], &thread->state->holds[index + 1],
            (thread->hold_count - index) * sizeof *thread->state->holds);
    thread->state->holds[thread->hold_count].lock = NULL;
}

bool holds_take_outer(struct thread *thread, const void *lock, struct hl_hold *hold)
{
    for (uint32_t i = thread->hold_count; i--;) {
        if (thread->state->holds[i].lock == lock) {
            *hold = thread->state->holds[i];
            remove_hold(thread, i);
            return true;
        }
    }
    return false;
}

void holds_count_time(struct thread *thread, struct hl_hold *hold, uint64_t end_cycles)
{
    uint64_t held_ns = clock_cycles_to_ns(clock_cycles_between(hold->start_cycles, end_cycles));
    if (hold->untimed_stamp && (held_ns < LEAST_LONG_NS || hold_is_estimated(hold)))
        return;
    counters_find_hinted(&thread->counters, hold->key, hold->group, &hold->counter_hint)
        ->values[HL_LOCK_HOLD_NS] += held_ns * hold->weight;
    if (thread->totals.acquisitions >= OFTEN_ACQUISITIONS && !options.exact_holds &&
        !options.sample_bytes)
        hold_sites_learn(&thread->hold_sites, hold, held_ns, end_cycles,
                         thread->totals.acquisitions);
}

void holds_close_all(struct thread *thread)
{
    while (thread->hold_count)
        holds_count_time(thread, holds_pop(thread), clock_cycles());
}

void holds_announce_foreign_unlock(const void *lock, uint32_t owner_tid)
{
    if (!recorder_lock())
        return;
    foreign.recent[foreign.count % FOREIGN_UNLOCKS] =
        (struct foreign_unlock){lock, owner_tid, clock_cycles()};
    STORE(foreign.count, foreign.count + 1);
    recorder_unlock();
    generation_announce_change();
}

static void close_if_own(struct thread *thread, struct foreign_unlock unlock)
{
    for (uint32_t i = 0; unlock.owner_tid == thread->tid && i < thread->hold_count; i++) {
        if (thread->state->holds[i].lock == unlock.lock &&
            thread->state->holds[i].start_cycles <= unlock.cycles) {
            holds_count_time(thread, &thread->state->holds[i], unlock.cycles);
            remove_hold(thread, i);
            return;
        }
    }
}

void holds_drop_foreign_unlocks(struct thread *thread)
{
    uint32_t count = LOAD(foreign.count), unseen = count - thread->foreign_unlocks_seen;
    thread->foreign_unlocks_seen = count;
    if (unseen > FOREIGN_UNLOCKS) {
        /* Any of them may have been released. */
        for (; thread->hold_count; holds_pop(thread))
            recording_count_loss(HL_LOSS_HOLDS);
    }
    for (; unseen && thread->hold_count; unseen--)
        close_if_own(thread, foreign.recent[(count - unseen) % FOREIGN_UNLOCKS]);
}
