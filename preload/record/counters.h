/* A thread's counters, in a table of the live file. They go to the stream once the table is
 * crowded, at a moment when the recorder's lock is free. */
#ifndef RECORD_COUNTERS_H
#define RECORD_COUNTERS_H

#include "sys/base.h"

#include "heaplock/format/live.h"

struct counters {
    struct hl_table *table;
    struct hl_counter *current; /* the first of this tick's */
    uint32_t count;             /* of those */
    uint16_t *index;            /* open addressing: a position among those, plus one */
    unsigned hash_shift, size_step;
    struct hl_table_part writing; /* the counters before it are in the stream already */
    uint32_t reserved_bytes;      /* of the table, with disk space */
    uint32_t roomy_below;         /* with this many in the table, adding one takes more work */
    bool is_outgrown;
    struct counters *next_free;
    struct hl_counter discard; /* takes what cannot be recorded */
};

/* Needs the recorder lock, and leaves the slow part to counters_start. */
bool counters_create(struct counters *counters);
bool counters_start(struct counters *counters, uint32_t tick);
/* Moves to the smallest table, for a thread that has ended. Needs the recorder lock. */
void counters_shrink(struct counters *counters);
/* Writes a piece of a table that such a thread left, if that needs no waiting. True if it did. */
bool counters_flush_orphan(void);

/* Writes the counters to the stream and empties the table. False if it could not. */
bool counters_flush(struct counters *counters);
/* A piece of the same, if earlier ticks leave the table short of room and that needs no waiting.
 * True if it wrote one. */
bool counters_flush_some(struct counters *counters);
/* Takes no lock. */
void counters_begin_tick(struct counters *counters, uint32_t tick);

HOT_INLINE size_t counters_home(const struct counters *counters, uint64_t key, uint32_t detail)
{
    return hash_word(key + ((uint64_t)detail << 31)) >> counters->hash_shift;
}

/* Finds or adds a counter. The pointer lasts until the next call. `extra` is 0 except in
 * HL_COUNTER_BLOCKED_BY. */
struct hl_counter *counters_search(struct counters *counters, uint64_t key, uint32_t detail,
                                   uint32_t extra);

/* Null unless it is there already, and in the first place where it could be. */
HOT_INLINE struct hl_counter *counters_at_home(const struct counters *counters, uint64_t key,
                                               uint32_t detail)
{
    size_t position = counters->index[counters_home(counters, key, detail)];
    struct hl_counter *counter = counters->current + position - 1;
    return LIKELY(position) && LIKELY(counter->key == key) && LIKELY(counter->detail == detail)
               ? counter
               : NULL;
}

HOT_INLINE struct hl_counter *counters_find(struct counters *counters, uint64_t key,
                                            uint32_t detail)
{
    return counters_at_home(counters, key, detail) ?: counters_search(counters, key, detail, 0);
}

/* Null unless it is where the caller found it last time, which saves a lookup. */
HOT_INLINE struct hl_counter *counters_at_hint(const struct counters *counters, uint64_t key,
                                               uint32_t detail, uint32_t hint)
{
    struct hl_counter *counter = &counters->current[hint];
    return LIKELY(hint < counters->count) && LIKELY(counter->key == key) &&
                   LIKELY(counter->detail == detail)
               ? counter
               : NULL;
}

HOT_INLINE struct hl_counter *counters_find_hinted(struct counters *counters, uint64_t key,
                                                   uint32_t detail, uint16_t *hint)
{
    struct hl_counter *counter = counters_at_hint(counters, key, detail, *hint);
    if (LIKELY(counter))
        return counter;
    counter = counters_search(counters, key, detail, 0);
    *hint = (uint16_t)(((uintptr_t)counter - (uintptr_t)counters->current) / sizeof *counter);
    return counter;
}

#endif
