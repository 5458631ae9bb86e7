#include "sys/map.h"

#include "sys/memory.h"

enum { FIRST_BITS = 6, FIRST_MAPPED_BITS = 12 };

static struct map_entry *entries_of(uintptr_t table)
{
    return (void *)(table & ~(uintptr_t)MAP_BITS_MASK);
}

static size_t capacity_of(uintptr_t table)
{
    return table ? 1UL << (table & MAP_BITS_MASK) : 0;
}

static struct map_entry *place_for(uintptr_t table, uint64_t key)
{
    struct map_entry *entries = entries_of(table);
    size_t i = hash_word(key) >> (64 - (table & MAP_BITS_MASK));
    while (entries[i].key && entries[i].key != key)
        i = (i + 1) & (capacity_of(table) - 1);
    return &entries[i];
}

static bool grow(struct map *map)
{
    uintptr_t old = map->table;
    unsigned old_bits = old & MAP_BITS_MASK;
    unsigned bits = !old ? FIRST_BITS : old_bits + (old_bits < FIRST_MAPPED_BITS ? 2 : 1);
    size_t bytes = sizeof(struct map_entry) << bits;
    void *entries = bits < FIRST_MAPPED_BITS ? memory_keep(bytes) : memory_map(bytes);
    if (!entries)
        return false;
    if (bits >= FIRST_MAPPED_BITS)
        memory_populate(entries, bytes);
    uintptr_t table = (uintptr_t)entries | bits;
    for (size_t i = 0; i < capacity_of(old); i++)
        if (entries_of(old)[i].key)
            *place_for(table, entries_of(old)[i].key) = entries_of(old)[i];
    STORE(map->table, table);
    /* A reader may still be in the old table, so its addresses must stay valid. */
    if (old_bits >= FIRST_MAPPED_BITS) {
        memory_discard(entries_of(old), sizeof(struct map_entry) << old_bits);
        memory_note_resident(-(int64_t)(sizeof(struct map_entry) << old_bits));
    }
    return true;
}

bool map_set(struct map *map, uint64_t key, uint64_t value)
{
    if (map->count * 8 >= capacity_of(map->table) * 5 && !grow(map))
        return false;
    struct map_entry *entry = place_for(map->table, key);
    map->count += !entry->key;
    STORE(entry->value, value);
    STORE(entry->key, key);
    return true;
}

void map_forget_range(struct map *map, uint64_t first, uint64_t end,
                      void (*visit)(const void *context, struct map_entry entry),
                      const void *context)
{
    struct map_entry *entries = entries_of(map->table);
    for (size_t i = 0; i < capacity_of(map->table); i++) {
        if (entries[i].key >= first && entries[i].key < end && entries[i].value) {
            visit(context, entries[i]);
            STORE(entries[i].value, 0);
        }
    }
}
