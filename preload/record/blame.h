/* Shares each wait for a lock among those who held it meanwhile. It is told what happened, one
 * event at a time, and has no limit on holders or waiters.
 *
 * A lock's waiters are kept in order of arrival. Each has the holds that fell between its own
 * arrival and the next one's, so a wait is made of its waiter's holds and all later waiters'.
 * Holds are measured on a clock that runs at 1/N while N readers hold the lock, which shares each
 * moment among them. */
#ifndef RECORD_BLAME_H
#define RECORD_BLAME_H

#include "sys/pool.h"

#include "heaplock/format/counter.h"

enum blame_event_kind {
    BLAME_WAITER_CAME,
    BLAME_WAITER_ACQUIRED,
    BLAME_WAITER_GAVE_UP,
    BLAME_READER_CAME, /* it has taken the lock */
    BLAME_RELEASED,
};

/* A lock as an event found it. */
struct lock_state {
    uint16_t readers;    /* who held it until then; 0 if it was exclusive or free */
    bool may_be_foreign; /* another process may hold it, so gaps between holds are nobody's */
};

/* Fits a pool's cell. */
struct blame_event {
    struct blame_event *next; /* for the caller */
    const void *lock;
    uint64_t cycles;
    uint8_t kind;
    struct lock_state state;
    uint64_t key; /* the context and node of the holder, or of the waiter's counter */
    union {
        struct {
            struct waiter *waiter; /* a cell of the ledger's pool, the same in both its events */
            uint64_t wait_ns;
            uint32_t group;
        };
        struct {
            uint64_t start_cycles; /* 0 if unknown */
            uint32_t tid;
        };
    };
};

/* With only `cells` set, it is empty. */
struct ledger {
    struct awaited_lock *locks;
    struct pool *cells;
    struct pocket *pocket; /* of the thread that is telling it; may be null */
};

/* What the counters of a wait's holders need to know of it. */
struct wait_label {
    uint64_t key : HL_KEY_CONTEXT_SHIFT; /* without the context */
    uint64_t group : HL_LOCK_BITS;
};

static inline struct wait_label wait_label(uint64_t key, uint32_t group)
{
    return (struct wait_label){key, group};
}

/* The same time is told twice: by the waiter with the holder's node, and by the holder. */
struct blame_sink {
    void *context;
    void (*blocked_by)(void *context, const struct blame_event *wait, uint32_t node, uint64_t ns);
    void (*caused)(void *context, uint64_t holder, struct wait_label wait, uint64_t ns);
};

/* For BLAME_WAITER_ACQUIRED, returns the wait's main holder, or 0. Behind a long queue of waiters,
 * `caused` is summed for a while before it is told. */
uint64_t blame_take(struct ledger *ledger, const struct blame_event *event,
                    const struct blame_sink *sink);
/* Tells all that is being summed. */
void blame_flush(struct ledger *ledger, const struct blame_sink *sink);

#endif
