#include "trace/live_tail.h"

#include "base/file_io.h"
#include "heaplock/format/digest.h"
#include "trace/codec.h"
#include "trace/live_waits.h"

#include <sys/param.h>

enum { MAX_AREA_BYTES = 64 << 20, STAGE_ATTEMPTS = 16 };

struct table_copy {
    uint32_t id;
    struct hl_table *table;
    uint32_t first; /* rises as counters turn out to be in records already */
    uint32_t first_tick;
    bool settled; /* no earlier chunk can hold any of its counters */
};

struct stage_copy {
    uint64_t position;
    byte_buffer records;
};

struct snapshot {
    int live;
    struct hl_live_header header;
    VEC(struct table_copy) tables;
    VEC(struct stage_copy) stages;
    state_copies states;
    VEC(struct chunk_cursor) chunks;
    struct record last_tick; /* no tag until one is found */
    uint64_t due_tick_ns;
    struct live_tail *tail;
};

bool live_header_is_sound(const struct hl_live_header *header)
{
    return memcmp(header->magic, HL_LIVE_MAGIC, sizeof header->magic) == 0;
}

static bool read_word(const struct snapshot *snapshot, uint64_t offset, uint64_t *word)
{
    return read_in_order(snapshot->live, word, sizeof *word, offset);
}

/* What the recorder does as it encodes: a change from an earlier epoch is not since the peak. */
static void drop_stale_epochs(struct hl_table *table, struct hl_table_part part)
{
    for (uint32_t i = part.first; i < part.end; i++) {
        struct hl_counter *counter = &table->counters[i];
        if (hl_key_kind(counter->key) != HL_COUNTER_HEAP)
            continue;
        if (counter->extra != part.epoch)
            counter->values[HL_HEAP_SINCE_PEAK] = 0;
        counter->extra = 0;
    }
}

/* A table that was emptied meanwhile is left out: its counters are in the records read later. */
static bool copy_table(struct snapshot *snapshot, uint64_t offset, uint32_t area_bytes)
{
    uint64_t sequence_offset = offset + offsetof(struct hl_table, sequence), before = 0, after = 0;
    struct hl_table table;
    if (area_bytes < sizeof table || !read_word(snapshot, sequence_offset, &before) ||
        !read_in_order(snapshot->live, &table, sizeof table, offset) ||
        table.used > (area_bytes - sizeof table) / sizeof(struct hl_counter))
        return false;
    if (!table.used)
        return true;

    size_t bytes = table.used * sizeof(struct hl_counter);
    struct hl_table *copy = xreallocarray(NULL, 1, sizeof table + bytes);
    *copy = table;
    bool read = read_in_order(snapshot->live, copy->counters, bytes, offset + sizeof table) &&
                read_word(snapshot, sequence_offset, &after);
    if (!read || before != after) {
        free(copy);
        return read;
    }
    vec_push(&snapshot->tables, (struct table_copy){.id = table.id,
                                                    .table = copy,
                                                    .first_tick = hl_table_part(copy, 0).tick});
    return true;
}

/* Likewise a stage that moved on has become a chunk; try again for its newer records. */
static bool copy_stage(struct snapshot *snapshot, uint64_t offset, uint32_t area_bytes)
{
    uint64_t position_offset = offset + offsetof(struct hl_stage, position);
    struct stage_copy copy = {0};
    bool read = true;
    for (int attempt = 0; attempt < STAGE_ATTEMPTS; attempt++) {
        uint64_t used = 0, after = 0;
        read = read_word(snapshot, position_offset, &copy.position) &&
               read_word(snapshot, offset + offsetof(struct hl_stage, used), &used) &&
               used <= area_bytes - sizeof(struct hl_stage) && used <= HL_MAX_CHUNK_BYTES;
        if (!read || !used)
            break;
        vec_reserve(&copy.records, used);
        copy.records.count = used;
        read = read_in_order(snapshot->live, copy.records.items, used,
                             offset + sizeof(struct hl_stage)) &&
               read_word(snapshot, position_offset, &after);
        if (read && after == copy.position) {
            vec_push(&snapshot->stages, copy);
            return true;
        }
    }
    vec_free(&copy.records);
    return read;
}

static bool copy_state(struct snapshot *snapshot, uint64_t offset, uint32_t area_bytes)
{
    struct state_copy copy = {.offset = offset};
    size_t wanted = offsetof(struct hl_thread_state, python_state); /* the rest is for samplers */
    if (area_bytes < wanted || !read_in_order(snapshot->live, &copy.state, wanted, offset))
        return false;
    vec_push(&snapshot->states, copy);
    return true;
}

static bool refresh_header(struct snapshot *snapshot)
{
    return read_in_order(snapshot->live, &snapshot->header, sizeof snapshot->header, 0);
}

static bool copy_areas(struct snapshot *snapshot, enum hl_area_type type,
                       bool (*copy)(struct snapshot *, uint64_t offset, uint32_t area_bytes))
{
    if (!refresh_header(snapshot))
        return false;
    uint64_t offset = snapshot->header.version < 2 ? HL_LIVE_FIRST_AREA_V1 : HL_LIVE_FIRST_AREA;
    uint64_t end = snapshot->header.areas_end;
    for (struct hl_area area; offset < end; offset += area.bytes) {
        if (!read_in_order(snapshot->live, &area, sizeof area, offset) || !area.bytes ||
            area.bytes % HL_LIVE_ALIGNMENT || area.type < HL_AREA_PADDING ||
            area.type > HL_AREA_HANDOVER)
            return false;
        if (area.type != type)
            continue;
        if (area.bytes > MAX_AREA_BYTES || !copy(snapshot, offset, area.bytes))
            return false;
    }
    return offset == end;
}

static void list_chunks(struct snapshot *snapshot, int trace)
{
    struct live_tail *tail = snapshot->tail;
    struct chunk_cursor chunk = {
        .descriptor = trace, .offset = sizeof(struct hl_file_header), .end = tail->trace_end};
    while (chunk_next(&chunk)) {
        tail->position = chunk.header.position + chunk.header.raw_bytes;
        if (snapshot->tables.count)
            vec_push(&snapshot->chunks, chunk);
    }
}

static int compare_stages(const void *left, const void *right)
{
    const struct stage_copy *a = left, *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

static size_t whole_record_bytes(const byte_buffer *records)
{
    struct cursor rest = buffer_cursor(records), fields;
    size_t whole = 0;
    unsigned tag = 0;
    while (cursor_record(&rest, &tag, &fields))
        whole = (size_t)(rest.at - records->items);
    return whole;
}

/* In a running process a gap only means that the later stage is newer than the rest of the copy:
 * what precedes the gap already covers everything that the tables refer to. */
static void join_stages(struct snapshot *snapshot, bool alive)
{
    struct live_tail *tail = snapshot->tail;
    vec_sort(&snapshot->stages, compare_stages);
    vec_each (stage, &snapshot->stages) {
        if (stage->position < tail->position)
            continue;
        if (!alive && !tail->records.count)
            tail->position = stage->position; /* the reader reports any chunks lost before it */
        if (stage->position != tail->position + tail->records.count) {
            tail->damaged |= !alive;
            return;
        }
        size_t whole = whole_record_bytes(&stage->records);
        buffer_put(&tail->records, stage->records.items, whole);
        tail->damaged |= whole != stage->records.count;
    }
}

static int compare_tables(const void *left, const void *right)
{
    const struct table_copy *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static void discount_counts(struct snapshot *snapshot, const struct counts_record *written,
                            struct cursor counters)
{
    struct table_copy key = {.id = written->table};
    struct table_copy *copy =
        bsearch(&key, snapshot->tables.items, snapshot->tables.count, sizeof key, compare_tables);
    if (!copy)
        return;
    copy->settled = true;
    if (written->sequence < copy->table->sequence)
        return;
    uint32_t done = written->sequence > copy->table->sequence ? UINT32_MAX : written->first;
    struct hl_counter counter = {0};
    while (done < copy->table->used && hl_counter_get(&counters.at, counters.end, &counter))
        done++;
    copy->first = MAX(copy->first, MIN(done, copy->table->used));
}

/* Returns whether records before these still matter. */
static bool discount_records(struct snapshot *snapshot, struct cursor records)
{
    uint32_t first_tick = UINT32_MAX;
    struct cursor fields;
    unsigned tag = 0;
    while (cursor_record(&records, &tag, &fields)) {
        struct record record = {.tag = tag};
        if ((tag != HL_RECORD_COUNTS && tag != HL_RECORD_TICK) ||
            !record_decode(&fields, NULL, &record, NULL))
            continue;
        if (tag == HL_RECORD_COUNTS)
            discount_counts(snapshot, &record.counts, fields);
        else
            first_tick = MIN(first_tick, record.tick.index);
        if (tag == HL_RECORD_TICK && record.tick.index >= snapshot->last_tick.tick.index)
            snapshot->last_tick = record;
    }
    bool unsettled = !snapshot->last_tick.tag;
    vec_each (table, &snapshot->tables) {
        table->settled |= table->first_tick >= first_tick;
        unsettled |= !table->settled;
    }
    return unsettled;
}

static void discount_folded(struct snapshot *snapshot, int digest, struct chunk_buffers *buffers)
{
    struct chunk_cursor chunk = {
        .descriptor = digest, .offset = sizeof(struct hl_digest_header), .end = file_size(digest)};
    for (struct cursor records, fields; chunk_next(&chunk);) {
        if (chunk.header.type != HL_CHUNK_RECORDS || !chunk_load(&chunk, buffers, &records))
            continue;
        for (unsigned tag = 0; cursor_record(&records, &tag, &fields);) {
            struct record record = {.tag = tag};
            if (tag == HL_RECORD_TABLE_WRITTEN && record_decode(&fields, NULL, &record, NULL))
                discount_counts(snapshot, &record.counts, (struct cursor){0});
        }
    }
}

/* A thread does not wait for the recorder's lock to start a tick; the next holder does that. */
static void append_due_tick(struct snapshot *snapshot)
{
    struct tick_record *tick = &snapshot->last_tick.tick;
    bool is_due = false;
    vec_each (copy, &snapshot->tables)
        is_due |= snapshot->last_tick.tag && copy->table->tick == tick->index + 1;
    if (!is_due)
        return;
    tick->index++;
    tick->time_ns = MAX(tick->time_ns, snapshot->due_tick_ns);
    tick->previous_peak_bytes = snapshot->header.summary.peak_bytes;
    tick->previous_peak_epoch = snapshot->header.summary.peak_epoch;
    record_encode(&snapshot->tail->records, &snapshot->last_tick);
}

static void append_table(byte_buffer *out, const struct table_copy *copy)
{
    struct hl_table *table = copy->table;
    for (uint32_t first = copy->first; first < table->used;) {
        struct hl_table_part part = hl_table_part(table, first);
        drop_stale_epochs(table, part);
        record_encode(out, &(struct record){.tag = HL_RECORD_COUNTS,
                                            .counts = {table->id, table->sequence, first, part.tick,
                                                       part.epoch, part.end - first,
                                                       table->counters + first}});
        first = part.end + 1;
    }
}

/* Searches backwards, which most often ends at the last tick. */
static void append_tables(struct snapshot *snapshot, int digest, struct chunk_buffers *buffers)
{
    byte_buffer *out = &snapshot->tail->records;
    vec_sort(&snapshot->tables, compare_tables);
    bool unsettled = snapshot->tables.count && discount_records(snapshot, buffer_cursor(out));
    for (size_t i = snapshot->chunks.count; unsettled && i-- > 0;) {
        const struct chunk_cursor *chunk = &snapshot->chunks.items[i];
        struct cursor records;
        if (chunk->header.type == HL_CHUNK_RECORDS && chunk_load(chunk, buffers, &records))
            unsettled = discount_records(snapshot, records);
    }
    if (digest >= 0 && snapshot->tables.count)
        discount_folded(snapshot, digest, buffers);
    append_due_tick(snapshot);
    vec_each (copy, &snapshot->tables)
        append_table(out, copy);
}

static void snapshot_free(struct snapshot *snapshot)
{
    vec_each (copy, &snapshot->tables)
        free(copy->table);
    vec_each (stage, &snapshot->stages)
        vec_free(&stage->records);
    vec_free(&snapshot->tables);
    vec_free(&snapshot->stages);
    vec_free(&snapshot->states);
    vec_free(&snapshot->chunks);
}

struct live_tail *live_tail_read(int live, int trace, int digest, bool alive,
                                 struct chunk_buffers *buffers)
{
    struct live_tail *tail = xcalloc(1, sizeof *tail);
    struct snapshot snapshot = {.live = live, .tail = tail};
    tail->damaged |= !copy_areas(&snapshot, HL_AREA_THREAD, copy_state);
    tail->damaged |= !copy_areas(&snapshot, HL_AREA_TABLE, copy_table);
    tail->damaged |= !copy_areas(&snapshot, HL_AREA_STAGE, copy_stage);
    snapshot.due_tick_ns = snapshot.header.due_tick_ns; /* as just after the tables were copied */
    tail->damaged |= !refresh_header(&snapshot);
    tail->trace_end = snapshot.header.trace_end;

    list_chunks(&snapshot, trace);
    join_stages(&snapshot, alive);
    append_tables(&snapshot, digest, buffers);
    live_waits_append(&tail->records, &snapshot.states, live, &snapshot.header, alive);
    struct hl_summary summary = snapshot.header.summary;
    if (!alive && !summary.ending && snapshot.header.version > 1 &&
        snapshot.header.presence.is_attached)
        summary.ending = HL_ENDING_DETACH; /* `heaplock attach` was killed */
    record_encode(&tail->records, &(struct record){.tag = HL_RECORD_SUMMARY, .summary = summary});
    snapshot_free(&snapshot);
    return tail;
}

void live_tail_free(struct live_tail *tail)
{
    if (tail)
        vec_free(&tail->records);
    free(tail);
}
