/* A hash table from nonzero words to words. Any thread may read it without a lock; writers hold
 * the recorder lock. A reader can miss an entry while the table grows, so a miss is final only
 * under the lock. A zeroed map is empty. */
#ifndef SYS_MAP_H
#define SYS_MAP_H

#include "sys/base.h"

struct map_entry {
    uint64_t key, value;
};

struct map {
    uintptr_t table; /* the entries' address, plus the logarithm of their number */
    size_t count;
    uintptr_t successor; /* like `table`; 0 unless it is growing */
    size_t copied_slots;
    uint8_t *retired; /* the table before, whose first pages have yet to be given back */
    size_t retired_bytes;
};

enum { MAP_BITS_MASK = 63 };

/* 0 if absent. */
HOT_INLINE uint64_t map_find(const struct map *map, uint64_t key)
{
    uintptr_t table = LOAD(map->table);
    if (UNLIKELY(!table))
        return 0;
    const struct map_entry *entries = (void *)(table & ~(uintptr_t)MAP_BITS_MASK);
    unsigned bits = table & MAP_BITS_MASK;
    for (size_t i = hash_word(key) >> (64 - bits);; i = (i + 1) & ((1UL << bits) - 1)) {
        uint64_t found = LOAD(entries[i].key);
        if (found == key)
            return LOAD(entries[i].value);
        if (!found)
            return 0;
    }
}

/* Its time does not depend on the map's size. False if out of memory. */
bool map_set(struct map *map, uint64_t key, uint64_t value);
/* Zeroes the value of every key in [first, end), after showing it to `visit`. */
void map_forget_range(struct map *map, uint64_t first, uint64_t end,
                      void (*visit)(const void *context, struct map_entry entry),
                      const void *context);

#endif
