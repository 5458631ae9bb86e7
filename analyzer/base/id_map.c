#include "base/id_map.h"

#include "base/memory.h"

#include <stdlib.h>

struct id_map_entry {
    uint32_t high, low; /* the key in halves, so that an entry takes 12 bytes */
    uint32_t id;        /* 0 if free */
};

enum { FIRST_CAPACITY = 64 };

/* The key's entry, or the free one where it belongs. */
static inline struct id_map_entry *locate(const struct id_map *map, uint64_t key)
{
    for (size_t slot = id_hash(key);; slot++) {
        struct id_map_entry *entry = &map->entries[slot & (map->capacity - 1)];
        if (!entry->id || id_pair(entry->high, entry->low) == key)
            return entry;
    }
}

static void grow(struct id_map *map)
{
    struct id_map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
    map->entries = xcalloc(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].id)
            *locate(map, id_pair(old.entries[i].high, old.entries[i].low)) = old.entries[i];
    free(old.entries);
}

uint32_t id_map_intern(struct id_map *map, uint64_t key, uint32_t new_id)
{
    if (map->count * 4 >= map->capacity * 3)
        grow(map);
    struct id_map_entry *entry = locate(map, key);
    if (!entry->id) {
        *entry = (struct id_map_entry){(uint32_t)(key >> 32), (uint32_t)key, new_id};
        map->count++;
    }
    return entry->id;
}

uint32_t id_map_find(const struct id_map *map, uint64_t key)
{
    return map->capacity ? locate(map, key)->id : 0;
}

void id_map_free(struct id_map *map)
{
    free(map->entries);
    *map = (struct id_map){0};
}
