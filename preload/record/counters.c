#include "record/counters.h"

#include "record/ticks.h"
#include "stream/stream.h"
#include "sys/memory.h"
#include "sys/recorder_lock.h"

#include <errno.h>
#include <string.h>

/* A table starts as one page, and is swapped for one twice the size when one tick crowds it. */
enum {
    SIZE_STEPS = 9,
    LARGE_TABLES_BYTES = 14 * MIB,
    INDEX_SLOTS_PER_COUNTER = 4,
    LEAST_RESERVE = 20, /* counters that can still be added while the lock is busy */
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
    counters->table = live_file_add_area(HL_AREA_TABLE, bytes, sizeof(struct hl_table));
    memory_note_resident(bytes - sizeof(struct hl_table));
    if (!counters->table)
        return false;
    counters->table->id = ++pool.tables;
    counters->current = counters->table->counters;
    counters->index = index;
    counters->size_step = size_step;
    counters->hash_shift = 64 - (unsigned)__builtin_ctzl(index_slots(size_step));
    pool.large_bytes += size_step ? bytes : 0;
    return true;
}

static bool reserve_table(const struct counters *counters)
{
    int error = mapping_reserve(counters->table, table_bytes(counters->size_step));
    if (error)
        recording_fail_with(error);
    return !error;
}

/* The table must be empty. */
static void swap_table(struct counters *counters, unsigned size_step)
{
    struct counters *spare = pool.free[size_step];
    if (spare) {
        pool.free[size_step] = spare->next_free;
    } else if ((size_step && pool.large_bytes + table_bytes(size_step) > LARGE_TABLES_BYTES) ||
               !(spare = memory_keep(sizeof *spare)) || !create_table(spare, size_step) ||
               !reserve_table(spare)) {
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

bool counters_create(struct counters *counters)
{
    return create_table(counters, 0);
}

bool counters_start(struct counters *counters, uint32_t tick)
{
    if (!reserve_table(counters))
        return false;
    counters_begin_tick(counters, tick);
    return true;
}

static void start_part(struct counters *counters)
{
    if (counters->count)
        memset(counters->index, 0, index_slots(counters->size_step) * sizeof *counters->index);
    counters->current = &counters->table->counters[counters->table->used];
    counters->count = 0;
}

void counters_begin_tick(struct counters *counters, uint32_t tick)
{
    struct hl_table *table = counters->table;
    if (counters->count) {
        table->counters[table->used] = (struct hl_counter){
            .key = hl_key(0, 0, (enum hl_counter_kind)HL_COUNTER_DIVIDER),
            .values = {[HL_DIVIDER_TICK] = table->tick, [HL_DIVIDER_EPOCH] = table->epoch}};
        STORE(table->used, table->used + 1);
        start_part(counters);
    }
    STORE(table->tick, tick);
    STORE(table->epoch, 0);
}

void counters_shrink(struct counters *counters)
{
    if (counters->size_step && counters_flush(counters))
        swap_table(counters, 0);
}

static bool write_counts(const struct hl_table *table, struct hl_table_part part, uint32_t first)
{
    uint32_t end = (uint32_t)min_u64(first + COUNTERS_PER_RECORD, part.end);
    uint8_t *out =
        stream_begin(HL_RECORD_COUNTS, COUNTS_HEADER_BYTES + (end - first) * HL_COUNTER_MAX_BYTES);
    if (!out)
        return false;
    const uint64_t fields[] = {table->id, table->sequence, first, part.tick, part.epoch};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        out = hl_varint_put(out, fields[i]);
    uint64_t previous_key = 0;
    for (uint32_t i = first; i < end; i++) {
        out = hl_counter_put(out, &table->counters[i], previous_key, part.epoch);
        previous_key = table->counters[i].key;
    }
    stream_end(out);
    return true;
}

static bool write_table(const struct hl_table *table)
{
    ticks_start_due();
    for (struct hl_table_part part = hl_table_part(table, 0); part.first < table->used;
         part = hl_table_part(table, part.end + 1))
        for (uint32_t first = part.first; first < part.end; first += COUNTERS_PER_RECORD)
            if (!write_counts(table, part, first))
                return false;
    return true;
}

/* Empties the table, into a larger one if this tick needs that, and gives up the recorder lock. */
static bool flush_and_unlock(struct counters *counters, bool may_grow)
{
    struct hl_table *table = counters->table;
    bool grows = may_grow && counters->count > capacity(counters->size_step) / 2 &&
                 counters->size_step + 1 < SIZE_STEPS;
    bool written = write_table(table);
    if (written) {
        STORE(table->used, 0);
        STORE(table->sequence, table->sequence + 1);
        start_part(counters);
    }
    if (written && grows)
        swap_table(counters, counters->size_step + 1);
    recorder_unlock();
    return written;
}

bool counters_flush(struct counters *counters)
{
    return !counters->table->used || (recorder_lock() && flush_and_unlock(counters, false));
}

void counters_flush_if_handy(struct counters *counters)
{
    if (counters->table->used > capacity(counters->size_step) / 4 && recorder_try_lock())
        flush_and_unlock(counters, false);
}

static uint32_t room_left(const struct counters *counters)
{
    return capacity(counters->size_step) - counters->table->used;
}

/* The last place is kept for a divider. */
static bool is_full(const struct counters *counters)
{
    return room_left(counters) <= 1;
}

static bool is_crowded(const struct counters *counters)
{
    return room_left(counters) <= LEAST_RESERVE + capacity(counters->size_step) / 32;
}

static OUT_OF_LINE bool make_room(struct counters *counters)
{
    return (is_full(counters) ? recorder_lock() : recorder_try_lock()) &&
           flush_and_unlock(counters, true);
}

struct hl_counter *counters_search(struct counters *counters, uint64_t key, uint32_t detail,
                                   uint32_t extra)
{
    struct hl_table *table = counters->table;
    size_t slot = counters_home(counters, key + ((uint64_t)extra << 7), detail);
    for (size_t mask = UINT64_MAX >> counters->hash_shift; counters->index[slot];
         slot = (slot + 1) & mask) {
        struct hl_counter *counter = &counters->current[counters->index[slot] - 1];
        if (counter->key == key && counter->detail == detail && (!extra || counter->extra == extra))
            return counter;
    }
    if (UNLIKELY(is_crowded(counters))) {
        if (make_room(counters))
            return counters_search(counters, key, detail, extra);
        if (is_full(counters)) {
            if (!recording_has_failed())
                recording_count_loss(HL_LOSS_EVENTS);
            return &counters->discard;
        }
    }
    struct hl_counter *counter = &table->counters[table->used];
    *counter = (struct hl_counter){.key = key, .detail = detail, .extra = extra};
    STORE(table->used, table->used + 1);
    counters->index[slot] = (uint16_t)++counters->count;
    return counter;
}
