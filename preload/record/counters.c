#include "record/counters.h"

#include "record/ticks.h"
#include "stream/stream.h"
#include "sys/memory.h"
#include "sys/recorder_lock.h"

#include <errno.h>
#include <string.h>

/* A table starts as one page, and is swapped for one twice the size when one tick crowds it.
 * A large one gets its pages, and goes to the stream, a piece at a time. */
enum {
    SIZE_STEPS = 9,
    LARGE_TABLES_BYTES = 14 * MIB,
    INDEX_SLOTS_PER_COUNTER = 4,
    LEAST_RESERVE = 20, /* counters that can still be added while the lock is busy */
    COUNTERS_PER_RECORD = 128,
    COUNTERS_PER_PIECE = 512,
    RESERVE_STEP_BYTES = 16 * KIB,
    COUNTS_HEADER_BYTES = 5 * HL_VARINT_MAX_BYTES,
};

static PER_IMAGE struct {
    struct counters *free[SIZE_STEPS];
    struct counters *orphans; /* ended threads' large tables that are not yet empty */
    size_t large_bytes;
    uint32_t tables;
} pool;

static uint32_t table_bytes(unsigned size_step)
{
    return LEAST_PAGE_BYTES << size_step;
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
    if (!counters->table)
        return false;
    counters->table->id = ++pool.tables;
    counters->current = counters->table->counters;
    counters->index = index;
    counters->reserved_bytes = sizeof(struct hl_table);
    counters->size_step = size_step;
    counters->hash_shift = 64 - (unsigned)__builtin_ctzl(index_slots(size_step));
    pool.large_bytes += size_step ? bytes : 0;
    return true;
}

static uint32_t crowded_at(unsigned size_step)
{
    return capacity(size_step) - LEAST_RESERVE - capacity(size_step) / 32;
}

/* Keeps ahead of the counters by a place for a divider. */
static bool reserve_more(struct counters *counters)
{
    uint32_t start = counters->reserved_bytes;
    uint32_t end = (uint32_t)min_u64(start + RESERVE_STEP_BYTES, table_bytes(counters->size_step));
    uint32_t places = (end - sizeof(struct hl_table)) / sizeof(struct hl_counter);
    if (places >= crowded_at(counters->size_step))
        end = table_bytes(counters->size_step);
    int error = mapping_reserve((uint8_t *)counters->table + start, end - start);
    if (error) {
        recording_fail_with(error);
        return false;
    }
    memory_note_resident(end - start);
    counters->reserved_bytes = end;
    counters->roomy_below = (uint32_t)min_u64(places - 1, crowded_at(counters->size_step));
    return true;
}

static void put_aside(struct counters *spare)
{
    struct counters **list = spare->table->used ? &pool.orphans : &pool.free[spare->size_step];
    spare->next_free = *list;
    STORE(*list, spare);
}

static void swap_table(struct counters *counters, unsigned size_step)
{
    struct counters *spare = pool.free[size_step];
    if (spare) {
        pool.free[size_step] = spare->next_free;
    } else if ((size_step && pool.large_bytes + table_bytes(size_step) > LARGE_TABLES_BYTES) ||
               !(spare = memory_keep(sizeof *spare)) || !create_table(spare, size_step) ||
               !reserve_more(spare)) {
        return;
    }
    struct counters old = *counters;
    spare->table->tick = old.table->tick;
    spare->table->epoch = old.table->epoch;
    *counters = *spare;
    *spare = old;
    put_aside(spare);
}

bool counters_create(struct counters *counters)
{
    return create_table(counters, 0);
}

bool counters_start(struct counters *counters, uint32_t tick)
{
    if (!counters->roomy_below && !reserve_more(counters))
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

/* The counters so far change no more. */
static void end_part(struct counters *counters)
{
    struct hl_table *table = counters->table;
    if (!counters->count)
        return;
    table->counters[table->used] = (struct hl_counter){
        .key = hl_key(0, 0, (enum hl_counter_kind)HL_COUNTER_DIVIDER),
        .values = {[HL_DIVIDER_TICK] = table->tick, [HL_DIVIDER_EPOCH] = table->epoch}};
    STORE(table->used, table->used + 1);
    start_part(counters);
}

void counters_begin_tick(struct counters *counters, uint32_t tick)
{
    end_part(counters);
    STORE(counters->table->tick, tick);
    STORE(counters->table->epoch, 0);
}

static bool write_counts(const struct hl_table *table, struct hl_table_part part)
{
    uint8_t *out = stream_begin(HL_RECORD_COUNTS, COUNTS_HEADER_BYTES + (part.end - part.first) *
                                                                            HL_COUNTER_MAX_BYTES);
    if (!out)
        return false;
    const uint64_t fields[] = {table->id, table->sequence, part.first, part.tick, part.epoch};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        out = hl_varint_put(out, fields[i]);
    uint64_t previous_key = 0;
    for (uint32_t i = part.first; i < part.end; i++) {
        out = hl_counter_put(out, &table->counters[i], previous_key, part.epoch);
        previous_key = table->counters[i].key;
    }
    stream_end(out);
    return true;
}

/* Writes on, up to `end`. */
static bool write_table(struct counters *counters, uint32_t end)
{
    ticks_start_due();
    struct hl_table_part *part = &counters->writing;
    while (part->first < end) {
        if (part->first >= part->end)
            *part = hl_table_part(counters->table, part->first);
        if (part->first == part->end) {
            part->first++; /* a divider */
            continue;
        }
        struct hl_table_part record = *part;
        record.end = (uint32_t)min_u64(part->first + COUNTERS_PER_RECORD, part->end);
        if (!write_counts(counters->table, record))
            return false;
        part->first = record.end;
    }
    return true;
}

/* Writes the rest, and empties the table: into a larger one, if a tick needed that. */
static bool empty_table(struct counters *counters)
{
    struct hl_table *table = counters->table;
    if (!write_table(counters, table->used))
        return false;
    bool grows = counters->is_outgrown && counters->size_step < SIZE_STEPS - 1;
    counters->is_outgrown = false;
    counters->writing = (struct hl_table_part){0};
    STORE(table->used, 0);
    STORE(table->sequence, table->sequence + 1);
    STORE_FENCE(); /* a reader that sees a new counter must see the new sequence */
    start_part(counters);
    if (grows)
        swap_table(counters, counters->size_step + 1);
    return true;
}

static uint32_t pieces_left(const struct counters *counters)
{
    return (counters->table->used - counters->writing.first) / COUNTERS_PER_PIECE + 1;
}

/* The last piece empties the table. Before that, only ended parts are written. */
static bool write_piece(struct counters *counters)
{
    bool is_last = pieces_left(counters) == 1;
    uint32_t end = counters->writing.first + COUNTERS_PER_PIECE;
    if (!is_last && counters->current < counters->table->counters + end)
        end_part(counters);
    return is_last ? empty_table(counters) : write_table(counters, end);
}

static bool write_piece_and_unlock(struct counters *counters)
{
    bool written = write_piece(counters);
    recorder_unlock();
    return written;
}

bool counters_flush(struct counters *counters)
{
    if (!counters->table->used)
        return true;
    if (!recorder_lock())
        return false;
    counters->is_outgrown = false;
    bool written = empty_table(counters);
    recorder_unlock();
    return written;
}

bool counters_flush_some(struct counters *counters)
{
    return counters->current > counters->table->counters + capacity(counters->size_step) / 4 &&
           recorder_try_lock() && write_piece_and_unlock(counters);
}

void counters_shrink(struct counters *counters)
{
    if (!counters->size_step)
        return;
    counters->is_outgrown = false;
    if (write_piece(counters))
        swap_table(counters, 0);
}

bool counters_flush_orphan(void)
{
    if (!LOAD(pool.orphans) || !recorder_try_lock())
        return false;
    struct counters *orphan = pool.orphans;
    bool written = false;
    if (orphan) {
        STORE(pool.orphans, orphan->next_free);
        written = write_piece(orphan);
        put_aside(orphan);
    }
    recorder_unlock();
    return written;
}

static uint32_t room_left(const struct counters *counters)
{
    return capacity(counters->size_step) - counters->table->used;
}

/* False if no counter can be added. The last place is kept for a divider. */
static OUT_OF_LINE bool make_room(struct counters *counters)
{
    if (counters->reserved_bytes < table_bytes(counters->size_step))
        return reserve_more(counters);
    counters->is_outgrown |= counters->count > capacity(counters->size_step) / 2;
    /* A piece may need a divider, and then a counter follows. */
    bool can_put_off = room_left(counters) > 2 * pieces_left(counters) + 1;
    if (can_put_off ? recorder_try_lock() : recorder_lock())
        write_piece_and_unlock(counters);
    return room_left(counters) > 1;
}

static size_t first_slot(const struct counters *counters, uint64_t key, uint32_t detail,
                         uint32_t extra)
{
    return counters_home(counters, key + ((uint64_t)extra << 7), detail);
}

struct hl_counter *counters_search(struct counters *counters, uint64_t key, uint32_t detail,
                                   uint32_t extra)
{
    size_t slot = first_slot(counters, key, detail, extra);
    for (size_t mask = UINT64_MAX >> counters->hash_shift; counters->index[slot];
         slot = (slot + 1) & mask) {
        struct hl_counter *counter = &counters->current[counters->index[slot] - 1];
        if (counter->key == key && counter->detail == detail && (!extra || counter->extra == extra))
            return counter;
    }
    if (UNLIKELY(counters->table->used >= counters->roomy_below)) {
        if (!make_room(counters)) {
            if (!recording_has_failed())
                recording_count_loss(HL_LOSS_EVENTS);
            return &counters->discard;
        }
        if (!counters->count) /* the index may be a new one */
            slot = first_slot(counters, key, detail, extra);
    }
    struct hl_table *table = counters->table;
    struct hl_counter *counter = &table->counters[table->used];
    *counter = (struct hl_counter){.key = key, .detail = detail, .extra = extra};
    STORE(table->used, table->used + 1);
    counters->index[slot] = (uint16_t)++counters->count;
    return counter;
}
