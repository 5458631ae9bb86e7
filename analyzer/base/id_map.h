/* A flat hash table from 64-bit keys to nonzero ids, for tables with an entry per stack node,
 * where uthash's 56-byte handle and allocation per entry would dominate. A zeroed one is empty. */
#ifndef BASE_ID_MAP_H
#define BASE_ID_MAP_H

#include <stddef.h>
#include <stdint.h>

struct id_map {
    struct id_map_entry *entries;
    size_t count, capacity;
};

static inline uint64_t id_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline uint32_t id_hash(uint64_t key)
{
    return (uint32_t)((key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 32);
}

/* The key's id. If it has none, it gets `new_id`, which is then returned. */
uint32_t id_map_intern(struct id_map *map, uint64_t key, uint32_t new_id);
/* The key's id, or 0. */
uint32_t id_map_find(const struct id_map *map, uint64_t key);
void id_map_free(struct id_map *map);

#endif
