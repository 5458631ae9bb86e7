#include "trace/live_tail.h"

#include "base/file_io.h"
#include "trace/codec.h"

enum { MAX_AREA_BYTES = 64 << 20, STAGE_ATTEMPTS = 16 };

struct table_copy {
    struct counts_record counts; /* `first` rises as counters turn out to be in records already */
    struct hl_counter *counters;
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
    VEC(struct chunk_cursor) chunks;
    struct live_tail *tail;
};

bool live_header_is_sound(const struct hl_live_header *header)
{
    return memcmp(header->magic, HL_LIVE_MAGIC, sizeof header->magic) == 0;
}

static bool read_word(const struct snapshot *snapshot, uint64_t offset, uint64_t *word)
{
    return read_at(snapshot->live, word, sizeof *word, offset);
}

/* What the recorder does as it encodes: a change from an earlier epoch is not since the peak. */
static void drop_stale_epochs(struct hl_counter *counters, const struct hl_table *table)
{
    for (struct hl_counter *counter = counters; counter < counters + table->used; counter++) {
        if (hl_key_kind(counter->key) != HL_COUNTER_HEAP)
            continue;
        if (counter->extra != table->epoch)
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
        !read_at(snapshot->live, &table, sizeof table, offset) ||
        table.used > (area_bytes - sizeof table) / sizeof(struct hl_counter))
        return false;
    if (!table.used)
        return true;

    struct hl_counter *counters = xreallocarray(NULL, table.used, sizeof *counters);
    bool read =
        read_at(snapshot->live, counters, table.used * sizeof *counters, offset + sizeof table) &&
        read_word(snapshot, sequence_offset, &after);
    if (!read || before != after) {
        free(counters);
        return read;
    }
    drop_stale_epochs(counters, &table);
    vec_push(&snapshot->tables, (struct table_copy){.counts = {.table = table.id,
                                                               .sequence = before,
                                                               .tick = table.tick,
                                                               .epoch = table.epoch,
                                                               .count = table.used},
                                                    .counters = counters});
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
        read =
            read_at(snapshot->live, copy.records.items, used, offset + sizeof(struct hl_stage)) &&
            read_word(snapshot, position_offset, &after);
        if (read && after == copy.position) {
            vec_push(&snapshot->stages, copy);
            return true;
        }
    }
    vec_free(&copy.records);
    return read;
}

static bool refresh_header(struct snapshot *snapshot)
{
    return read_at(snapshot->live, &snapshot->header, sizeof snapshot->header, 0);
}

static bool copy_areas(struct snapshot *snapshot, enum hl_area_type type)
{
    if (!refresh_header(snapshot))
        return false;
    uint64_t offset = snapshot->header.version < 2 ? HL_LIVE_FIRST_AREA_V1 : HL_LIVE_FIRST_AREA;
    uint64_t end = snapshot->header.areas_end;
    for (struct hl_area area; offset < end; offset += area.bytes) {
        if (!read_at(snapshot->live, &area, sizeof area, offset) || !area.bytes ||
            area.bytes % HL_LIVE_ALIGNMENT || area.type < HL_AREA_PADDING ||
            area.type > HL_AREA_TABLE)
            return false;
        if (area.type != type)
            continue;
        if (area.bytes > MAX_AREA_BYTES ||
            !(type == HL_AREA_TABLE ? copy_table : copy_stage)(snapshot, offset, area.bytes))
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
    return (a->counts.table > b->counts.table) - (a->counts.table < b->counts.table);
}

static void discount_counts(struct snapshot *snapshot, const struct counts_record *written,
                            struct cursor counters)
{
    struct table_copy key = {.counts.table = written->table};
    struct table_copy *table =
        bsearch(&key, snapshot->tables.items, snapshot->tables.count, sizeof key, compare_tables);
    if (!table)
        return;
    table->settled = true;
    if (written->sequence < table->counts.sequence)
        return;
    uint64_t done = written->sequence > table->counts.sequence ? UINT32_MAX : written->first;
    struct hl_counter counter = {0};
    while (done < table->counts.count && hl_counter_get(&counters.at, counters.end, &counter))
        done++;
    if (done > table->counts.first)
        table->counts.first = done < table->counts.count ? (uint32_t)done : table->counts.count;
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
        else if (record.tick.index < first_tick)
            first_tick = record.tick.index;
    }
    bool unsettled = false;
    vec_each (table, &snapshot->tables) {
        table->settled |= table->counts.tick >= first_tick;
        unsettled |= !table->settled;
    }
    return unsettled;
}

/* Searches backwards, which most often ends at the last tick. */
static void append_tables(struct snapshot *snapshot, struct chunk_buffers *buffers)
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
    vec_each (table, &snapshot->tables) {
        struct record record = {.tag = HL_RECORD_COUNTS, .counts = table->counts};
        record.counts.counters = table->counters + table->counts.first;
        record.counts.count -= table->counts.first;
        record_encode(out, &record);
    }
}

static void snapshot_free(struct snapshot *snapshot)
{
    vec_each (table, &snapshot->tables)
        free(table->counters);
    vec_each (stage, &snapshot->stages)
        vec_free(&stage->records);
    vec_free(&snapshot->tables);
    vec_free(&snapshot->stages);
    vec_free(&snapshot->chunks);
}

struct live_tail *live_tail_read(int live, int trace, bool alive, struct chunk_buffers *buffers)
{
    struct live_tail *tail = xcalloc(1, sizeof *tail);
    struct snapshot snapshot = {.live = live, .tail = tail};
    tail->damaged |= !copy_areas(&snapshot, HL_AREA_TABLE);
    tail->damaged |= !copy_areas(&snapshot, HL_AREA_STAGE);
    tail->damaged |= !refresh_header(&snapshot);
    tail->trace_end = snapshot.header.trace_end;

    list_chunks(&snapshot, trace);
    join_stages(&snapshot, alive);
    append_tables(&snapshot, buffers);
    record_encode(&tail->records,
                  &(struct record){.tag = HL_RECORD_SUMMARY, .summary = snapshot.header.summary});
    snapshot_free(&snapshot);
    return tail;
}

void live_tail_free(struct live_tail *tail)
{
    if (tail)
        vec_free(&tail->records);
    free(tail);
}
