#include "record/counters.h"

#include "stream/stream.h"
#include "sys/memory.h"
#include "sys/recorder_lock.h"

#include <errno.h>
#include <string.h>

/* A table starts as one page, and is swapped for one twice the size whenever it fills. */
enum {
    SIZE_STEPS = 9,
    LARGE_TABLES_BYTES = 14 * MIB,
    INDEX_SLOTS_PER_COUNTER = 4,
    COUNTERS_PER_RECORD = 128,
    COUNTS_HEADER_BYTES = 5 * HL_VARINT_MAX_BYTES,
};

static PER_IMAGE struct {
    struct counters *free[SIZE_STEPS];
    size_t large_bytes;
    uint32_t tables;
} pool;

static uint32_t table_bytes(unsigned size_step)
{
    return PAGE_BYTES << size_step;
}

static uint32_t capacity(unsigned size_step)
{
    return (table_bytes(size_step) - sizeof(struct hl_table)) / sizeof(struct hl_counter);
}

static size_t index_slots(unsigned size_step)
{
    return (size_t)(capacity(size_step) + 1) * INDEX_SLOTS_PER_COUNTER;
}

static bool create_table(struct counters *counters, unsigned size_step)
{
    uint16_t *index = memory_keep(index_slots(size_step) * sizeof *index);
    if (!index) {
        recording_fail_with(ENOMEM);
        return false;
    }
    uint32_t bytes = table_bytes(size_step);
    counters->table = live_file_add_area(HL_AREA_TABLE, bytes, bytes);
    if (!counters->table)
        return false;
    counters->table->id = ++pool.tables;
    counters->index = index;
    counters->size_step = size_step;
    counters->hash_shift = 64 - (unsigned)__builtin_ctzl(index_slots(size_step));
    pool.large_bytes += size_step ? bytes : 0;
    return true;
}

/* The table must be empty. */
static void swap_table(struct counters *counters, unsigned size_step)
{
    struct counters *spare = pool.free[size_step];
    if (spare) {
        pool.free[size_step] = spare->next_free;
    } else if ((size_step && pool.large_bytes + table_bytes(size_step) > LARGE_TABLES_BYTES) ||
               !(spare = memory_keep(sizeof *spare)) || !create_table(spare, size_step)) {
        return;
    }
    struct counters old = *counters;
    spare->table->tick = old.table->tick;
    spare->table->epoch = old.table->epoch;
    *counters = *spare;
    *spare = old;
    spare->next_free = pool.free[old.size_step];
    pool.free[old.size_step] = spare;
}

bool counters_start(struct counters *counters, uint32_t tick)
{
    if (!counters->table && !create_table(counters, 0))
        return false;
    if (!counters->table->used)
        counters->table->tick = tick;
    return true;
}

void counters_shrink(struct counters *counters)
{
    if (counters_flush(counters) && counters->size_step)
        swap_table(counters, 0);
}

static bool write_counts(const struct hl_table *table, uint32_t first, uint32_t end)
{
    uint8_t *out =
        stream_begin(HL_RECORD_COUNTS, COUNTS_HEADER_BYTES + (end - first) * HL_COUNTER_MAX_BYTES);
    if (!out)
        return false;
    const uint64_t fields[] = {table->id, table->sequence, first, table->tick, table->epoch};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        out = hl_varint_put(out, fields[i]);
    uint64_t previous_key = 0;
    for (uint32_t i = first; i < end; i++) {
        out = hl_counter_put(out, &table->counters[i], previous_key, table->epoch);
        previous_key = table->counters[i].key;
    }
    stream_end(out);
    return true;
}

bool counters_flush(struct counters *counters)
{
    struct hl_table *table = counters->table;
    if (!table->used)
        return true;
    if (!recorder_lock())
        return false;
    bool written = true;
    for (uint32_t first = 0; written && first < table->used; first += COUNTERS_PER_RECORD)
        written =
            write_counts(table, first, (uint32_t)min_u64(first + COUNTERS_PER_RECORD, table->used));
    recorder_unlock();
    if (!written)
        return false;
    STORE(table->used, 0);
    STORE(table->sequence, table->sequence + 1);
    memset(counters->index, 0, index_slots(counters->size_step) * sizeof *counters->index);
    return true;
}

static OUT_OF_LINE struct hl_counter *add_to_full_table(struct counters *counters, uint64_t key,
                                                        uint32_t detail, uint32_t extra)
{
    if (!counters_flush(counters)) {
        if (!recording_has_failed())
            recording_count_loss(HL_LOSS_EVENTS);
        return &counters->discard;
    }
    if (counters->size_step + 1 < SIZE_STEPS && recorder_lock()) {
        swap_table(counters, counters->size_step + 1);
        recorder_unlock();
    }
    return counters_search(counters, key, detail, extra);
}

struct hl_counter *counters_search(struct counters *counters, uint64_t key, uint32_t detail,
                                   uint32_t extra)
{
    struct hl_table *table = counters->table;
    size_t slot = counters_home(counters, key + ((uint64_t)extra << 7), detail);
    for (size_t mask = UINT64_MAX >> counters->hash_shift; counters->index[slot];
         slot = (slot + 1) & mask) {
        struct hl_counter *counter = &table->counters[counters->index[slot] - 1];
        if (counter->key == key && counter->detail == detail && (!extra || counter->extra == extra))
            return counter;
    }
    if (UNLIKELY(table->used == capacity(counters->size_step)))
        return add_to_full_table(counters, key, detail, extra);
    struct hl_counter *counter = &table->counters[table->used];
    *counter = (struct hl_counter){.key = key, .detail = detail, .extra = extra};
    STORE(table->used, table->used + 1);
    counters->index[slot] = (uint16_t)table->used;
    return counter;
}
