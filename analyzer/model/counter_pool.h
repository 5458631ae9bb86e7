/* Sums heap counters that differ only in their stack, so that whatever does not go by stack has a
 * few counters to deal with instead of hundreds. A zeroed pool is empty. */
#ifndef MODEL_COUNTER_POOL_H
#define MODEL_COUNTER_POOL_H

#include <heaplock/format/counter.h>
#include <stddef.h>

enum { COUNTER_POOL_SLOTS = 2 * HL_KEY_REALLOC }; /* one for each size class, of reallocs or not */

struct counter_pool {
    struct hl_counter slots[COUNTER_POOL_SLOTS];
    bool is_used[COUNTER_POOL_SLOTS];
    uint8_t used[COUNTER_POOL_SLOTS];
    unsigned count;
};

/* False if a counter of another context or lock has its slot. */
static inline bool counter_pool_add(struct counter_pool *restrict pool,
                                    const struct hl_counter *restrict counter)
{
    uint64_t key = counter->key ^ hl_key(0, hl_key_node(counter->key), HL_COUNTER_HEAP);
    uint8_t place = key % COUNTER_POOL_SLOTS;
    struct hl_counter *slot = &pool->slots[place];
    if (!pool->is_used[place]) {
        pool->is_used[place] = true;
        pool->used[pool->count++] = place;
        *slot = (struct hl_counter){.key = key, .detail = counter->detail};
    } else if (slot->key != key || slot->detail != counter->detail) {
        return false;
    }
#pragma GCC unroll 6
    for (int i = 0; i < HL_COUNTER_VALUES; i++)
        slot->values[i] += counter->values[i];
    return true;
}

/* Takes out one sum, whose stack is the root; null if there is none. It lasts until the next add.
 */
static inline const struct hl_counter *counter_pool_take(struct counter_pool *pool)
{
    if (!pool->count)
        return NULL;
    uint8_t place = pool->used[--pool->count];
    pool->is_used[place] = false;
    return &pool->slots[place];
}

#endif
