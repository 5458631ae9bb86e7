/* A large table grows a few slots at a time. Until its successor is complete, readers use only the
 * table itself, and writers keep both up to date. An entry's place follows the top bits of its
 * hash, so the successor fills from one end to the other, and its pages are made as they come. */
#include "sys/map.h"

#include "sys/memory.h"

enum {
    FIRST_BITS = 6,
    FIRST_MAPPED_BITS = 12,
    SLOTS_PER_STEP = 128,
    POPULATED_AT_ONCE_BYTES = 16 * KIB,
    DISCARDED_AT_ONCE_BYTES = 64 * KIB,
};

static struct map_entry *entries_of(uintptr_t table)
{
    return (void *)(table & ~(uintptr_t)MAP_BITS_MASK);
}

static unsigned bits_of(uintptr_t table)
{
    return table & MAP_BITS_MASK;
}

static size_t capacity_of(uintptr_t table)
{
    return table ? 1UL << bits_of(table) : 0;
}

static struct map_entry *place_for(uintptr_t table, uint64_t key)
{
    struct map_entry *entries = entries_of(table);
    size_t i = hash_word(key) >> (64 - bits_of(table));
    while (entries[i].key && entries[i].key != key)
        i = (i + 1) & (capacity_of(table) - 1);
    return &entries[i];
}

static void copy_to_successor(const struct map *map, struct map_entry entry)
{
    *place_for(map->successor, entry.key) = entry;
}

static void write_entry(struct map *map, struct map_entry *place, struct map_entry entry)
{
    if (map->successor && place < entries_of(map->table) + map->copied_slots)
        copy_to_successor(map, entry);
    STORE(place->value, entry.value);
    STORE(place->key, entry.key);
}

static bool start_growing(struct map *map)
{
    unsigned old_bits = bits_of(map->table);
    unsigned bits = !map->table ? FIRST_BITS : old_bits + (old_bits < FIRST_MAPPED_BITS ? 2 : 1);
    size_t bytes = sizeof(struct map_entry) << bits;
    void *entries = bits < FIRST_MAPPED_BITS ? memory_keep(bytes) : memory_map(bytes);
    map->copied_slots = 0;
    STORE(map->successor, entries ? (uintptr_t)entries | bits : 0);
    return entries;
}

/* In this order, a writer that leaves by longjmp can at worst lose memory. */
static void finish_growing(struct map *map)
{
    uintptr_t old = map->table;
    STORE(map->table, EXCHANGE(map->successor, 0));
    if (bits_of(old) < FIRST_MAPPED_BITS)
        return;
    map->retired = (uint8_t *)entries_of(old);
    STORE(map->retired_bytes, capacity_of(old) * sizeof(struct map_entry));
}

static void copy_some(struct map *map)
{
    size_t first = map->copied_slots, capacity = capacity_of(map->table);
    size_t end = min_u64(first + SLOTS_PER_STEP, capacity);
    size_t offset = first * sizeof(struct map_entry)
                    << (bits_of(map->successor) - bits_of(map->table));
    if (bits_of(map->successor) >= FIRST_MAPPED_BITS && offset % POPULATED_AT_ONCE_BYTES == 0)
        memory_populate((uint8_t *)entries_of(map->successor) + offset, POPULATED_AT_ONCE_BYTES);
    for (size_t i = first; i < end; i++)
        if (entries_of(map->table)[i].key)
            copy_to_successor(map, entries_of(map->table)[i]);
    if (end == capacity)
        finish_growing(map);
    else
        STORE(map->copied_slots, end);
}

/* A reader may still be in the old table, so its addresses must stay valid. */
static void discard_some(struct map *map)
{
    map->retired_bytes -= DISCARDED_AT_ONCE_BYTES;
    memory_discard(map->retired + map->retired_bytes, DISCARDED_AT_ONCE_BYTES);
    memory_note_resident(-DISCARDED_AT_ONCE_BYTES);
}

bool map_set(struct map *map, uint64_t key, uint64_t value)
{
    if (!map->successor && map->count * 8 >= capacity_of(map->table) * 5 && !start_growing(map))
        return false;
    if (map->retired_bytes)
        discard_some(map);
    else if (map->successor)
        copy_some(map);
    struct map_entry *place = place_for(map->table, key);
    map->count += !place->key;
    write_entry(map, place, (struct map_entry){key, value});
    return true;
}

void map_forget_range(struct map *map, uint64_t first, uint64_t end,
                      void (*visit)(const void *context, struct map_entry entry),
                      const void *context)
{
    struct map_entry *entries = entries_of(map->table);
    for (size_t i = 0, capacity = capacity_of(map->table); i < capacity; i++) {
        if (entries[i].key - first < end - first && entries[i].value) {
            visit(context, entries[i]);
            write_entry(map, &entries[i], (struct map_entry){entries[i].key, 0});
        }
    }
}
