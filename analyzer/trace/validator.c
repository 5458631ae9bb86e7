#include "trace/validator.h"

#include "heaplock/format/wait_bucket.h"
#include "trace/codec.h"

enum {
    COUNTERS_PER_VISIT = 256,
    /* A few bytes can claim that millions of ids were lost. The file's size bounds the claim. */
    STAND_INS_PER_FILE = 1 << 16,
    STAND_INS_PER_BYTE = 4,
};

static const uint32_t id_limits[HL_ID_SPACES] = {
    [HL_ID_MODULE] = 1 << 20,
    [HL_ID_FRAME] = 1 << 24,
    [HL_ID_NODE] = 1 << HL_NODE_BITS,
    [HL_ID_NAME] = 1 << 20,
    [HL_ID_SEGMENT] = 1 << HL_CONTEXT_BITS,
    [HL_ID_THREAD] = 1 << 26,
    [HL_ID_CONTEXT] = 1 << HL_CONTEXT_BITS,
    [HL_ID_LOCK] = 1 << HL_LOCK_BITS,
};

struct validator {
    struct source_file *file;
    uint64_t wanted;
    record_visitor *visit;
    void *context;

    uint32_t next_ids[HL_ID_SPACES], ticks;
    struct tick_record last_tick;
    struct record summary; /* held back until the end */
    bool started, stopped;
    bool ids_unknown; /* definitions were lost, and no SYNC has come since */
    uint64_t lost_bytes, stand_ins_left;
    VEC(uint16_t) depths; /* by node; kept only if NODES are wanted */
    struct record_texts *texts;
};

static void deliver(const struct validator *validator, const struct record *record)
{
    if (validator->wanted & RECORD_BIT(record->tag))
        validator->visit(validator->context, record);
}

static void note_invalid(struct validator *validator, unsigned tag)
{
    source_note_damage(validator->file, "a record of type %u is invalid", tag);
}

static void stop(struct validator *validator, const char *reason)
{
    source_note_damage(validator->file, "%s", reason);
    validator->stopped = true;
}

static void stand_in_for_process(struct validator *validator)
{
    validator->started = true;
    source_note_damage(validator->file, "its start is missing");
    const struct text none = TEXT_LITERAL("");
    deliver(validator, &(struct record){.tag = HL_RECORD_PROCESS,
                                        .lost = true,
                                        .process = {.pid = validator->file->image->pid,
                                                    .start_ns = validator->file->capture->origin_ns,
                                                    .host = none,
                                                    .executable = none,
                                                    .allocator = none,
                                                    .arguments = none}});
}

static void ensure_started(struct validator *validator)
{
    if (!validator->started)
        stand_in_for_process(validator);
}

static bool has_ids_for(struct validator *validator, enum hl_id_space space, uint64_t count)
{
    if (validator->next_ids[space] + count > id_limits[space])
        stop(validator, "it defines more ids than the format allows");
    return !validator->stopped;
}

static void define_stand_in(struct validator *validator, enum hl_id_space space)
{
    static const uint32_t no_frame = 0;
    struct record record;
    memset(&record, 0, sizeof record);
    record.tag = record_tag_defining(space);
    record.id = validator->next_ids[space]++;
    record.lost = true;
    if (space == HL_ID_MODULE)
        record.module.path = record.module.build_id = TEXT_LITERAL("");
    else if (space == HL_ID_FRAME)
        record.frame = (struct frame_record){
            .address = HL_FRAME_UNKNOWN, .symbol = TEXT_LITERAL(""), .file = TEXT_LITERAL("")};
    else if (space == HL_ID_NAME)
        record.name = TEXT_LITERAL("");
    else if (space == HL_ID_THREAD)
        record.thread.name = TEXT_LITERAL("");
    else if (space == HL_ID_LOCK)
        record.lock.origin = HL_LOCK_FIRST_USED;
    else if (space == HL_ID_NODE)
        record.nodes = (struct nodes_record){.count = 1, .frames = &no_frame};
    if (space == HL_ID_NODE && validator->wanted & RECORD_BIT(HL_RECORD_NODES))
        vec_push(&validator->depths, 1);
    deliver(validator, &record);
}

/* Every lost definition or tick took at least one of the lost bytes. */
static bool may_stand_in_for(struct validator *validator, uint64_t count)
{
    if (count > validator->lost_bytes || count > validator->stand_ins_left)
        return false;
    validator->lost_bytes -= count;
    validator->stand_ins_left -= count;
    return true;
}

static void take_sync(struct validator *validator, const uint32_t next_ids[HL_ID_SPACES])
{
    for (enum hl_id_space space = 0; space < HL_ID_SPACES && !validator->stopped; space++) {
        uint64_t lost = (uint64_t)next_ids[space] - validator->next_ids[space];
        if (next_ids[space] < validator->next_ids[space] || !may_stand_in_for(validator, lost)) {
            stop(validator, "its ids are out of step");
        } else if (lost && has_ids_for(validator, space, lost)) {
            ensure_started(validator);
            while (lost--)
                define_stand_in(validator, space);
        }
    }
    validator->ids_unknown = false;
}

static bool ensure_ticks(struct validator *validator, uint64_t count)
{
    if (count > validator->ticks &&
        (count >= UINT32_MAX || !may_stand_in_for(validator, count - validator->ticks)))
        return false;
    struct record record = {
        .tag = HL_RECORD_TICK,
        .lost = true,
        .tick = {.time_ns = validator->last_tick.time_ns, .cpu_ns = validator->last_tick.cpu_ns}};
    while (validator->ticks < count) {
        record.tick.index = validator->ticks++;
        deliver(validator, &record);
    }
    return true;
}

static bool take_tick(struct validator *validator, struct record *record)
{
    if (record->tick.index < validator->ticks || !ensure_ticks(validator, record->tick.index))
        return false;
    if (!validator->ticks)
        validator->last_tick.time_ns = 0; /* it was only a time for stand-ins */
    if (record->tick.time_ns < validator->last_tick.time_ns)
        record->tick.time_ns = validator->last_tick.time_ns;
    validator->last_tick = record->tick;
    validator->ticks++;
    deliver(validator, record);
    return true;
}

static bool counter_is_valid(const struct hl_counter *counter, const uint32_t *next_ids)
{
    unsigned size_class = counter->key & HL_KEY_CLASS_MASK;
    return (size_class < HL_SIZE_CLASSES || size_class == HL_SIZE_CLASS_UNKNOWN) &&
           hl_key_context(counter->key) < next_ids[HL_ID_CONTEXT] &&
           hl_key_node(counter->key) < next_ids[HL_ID_NODE] &&
           counter->extra < next_ids[HL_ID_NODE] &&
           hl_detail_lock(counter->detail) < next_ids[HL_ID_LOCK] &&
           hl_detail_bucket(counter->detail) < HL_WAIT_BUCKETS;
}

static bool take_counts(struct validator *validator, struct record *record, struct cursor fields)
{
    struct counts_record *counts = &record->counts;
    if (!ensure_ticks(validator, (uint64_t)counts->tick + 1))
        return false;
    if (!(validator->wanted & RECORD_BIT(HL_RECORD_COUNTS)))
        return true;

    struct hl_counter counters[COUNTERS_PER_VISIT];
    uint64_t previous_key = 0;
    bool all_valid = true;
    counts->counters = counters;
    for (; cursor_has_more(&fields); counts->first += counts->count) {
        struct hl_counter *next = counters;
        while (next < counters + COUNTERS_PER_VISIT && cursor_has_more(&fields)) {
            next->key = previous_key;
            if (!hl_counter_get(&fields.at, fields.end, next)) {
                cursor_fail(&fields);
                break;
            }
            previous_key = next->key;
            if (hl_key_kind(next->key) >= HL_COUNTER_SAMPLES)
                continue; /* from a later recorder */
            if (counter_is_valid(next, validator->next_ids))
                next++;
            else
                all_valid = false;
        }
        counts->count = (uint32_t)(next - counters);
        if (counts->count)
            deliver(validator, record);
    }
    counts->counters = NULL;
    return all_valid && !fields.failed;
}

static uint32_t count_low_bytes(uint64_t word)
{
    const uint64_t ones = 0x0101010101010101;
    return (uint32_t)((~word >> 7 & ones) * ones >> 56);
}

/* Counting the numbers' last bytes gives the same ids whether or not the record is decoded. */
static uint32_t count_nodes(const uint8_t *at, const uint8_t *end)
{
    uint32_t numbers = 0;
    for (uint64_t word = 0; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        numbers += count_low_bytes(word);
    }
    for (; at < end; at++)
        numbers += *at < 0x80;
    return numbers ? numbers - 1 : 0;
}

/* False, with nothing defined, if anything is wrong with them. */
static bool define_nodes(struct validator *validator, struct cursor fields)
{
    uint32_t first = validator->next_ids[HL_ID_NODE], count = 0;
    uint32_t distance = (uint32_t)cursor_bounded(&fields, first);
    if (!distance)
        return false;
    uint32_t depth = validator->depths.items[first - distance];
    uint32_t last_frame = validator->next_ids[HL_ID_FRAME] - 1, frames[READER_MAX_DEPTH];
    vec_reserve(&validator->depths, first + READER_MAX_DEPTH);
    for (uint16_t *depths = validator->depths.items + first;
         cursor_has_more(&fields) && depth < READER_MAX_DEPTH; count++) {
        frames[count] = (uint32_t)cursor_bounded(&fields, last_frame);
        depths[count] = (uint16_t)++depth;
    }
    if (!count || fields.failed || cursor_has_more(&fields) ||
        first + count > id_limits[HL_ID_NODE])
        return false;

    validator->depths.count += count;
    validator->next_ids[HL_ID_NODE] += count;
    struct record record; /* too large to zero for each of so many */
    record.tag = HL_RECORD_NODES;
    record.id = first;
    record.lost = false;
    record.nodes = (struct nodes_record){first - distance, count, frames};
    deliver(validator, &record);
    return true;
}

/* An invalid definition still uses up its ids. */
static void refuse_nodes(struct validator *validator, struct cursor fields, uint32_t count)
{
    uint32_t first = validator->next_ids[HL_ID_NODE];
    uint32_t distance = (uint32_t)cursor_bounded(&fields, first);
    if (distance && validator->depths.items[first - distance] + count > READER_MAX_DEPTH)
        source_note_damage(validator->file, "a stack is deeper than the limit of %d frames",
                           HL_MAX_STACK_DEPTH);
    note_invalid(validator, HL_RECORD_NODES);
    while (count--)
        define_stand_in(validator, HL_ID_NODE);
}

static void take_nodes(struct validator *validator, const uint8_t *at, const uint8_t *end)
{
    bool is_wanted = validator->wanted & RECORD_BIT(HL_RECORD_NODES);
    struct cursor fields = {.at = at, .end = end};
    if (is_wanted && !validator->ids_unknown && define_nodes(validator, fields))
        return;
    uint32_t count = count_nodes(at, end);
    if (count > READER_MAX_DEPTH)
        stop(validator, "a stack is deeper than the format allows");
    if (validator->ids_unknown || !has_ids_for(validator, HL_ID_NODE, count))
        return;
    if (is_wanted)
        refuse_nodes(validator, fields, count);
    else
        validator->next_ids[HL_ID_NODE] += count;
}

static void take_definition(struct validator *validator, struct record *record,
                            enum hl_id_space space, struct cursor fields)
{
    if (validator->ids_unknown || !has_ids_for(validator, space, 1))
        return;
    if (record_decode(&fields, validator->next_ids, record, validator->texts)) {
        record->id = validator->next_ids[space]++;
        deliver(validator, record);
    } else {
        note_invalid(validator, record->tag);
        define_stand_in(validator, space);
    }
}

static bool take_event(struct validator *validator, struct record *record, struct cursor fields)
{
    if (!record_decode(&fields, validator->next_ids, record, validator->texts))
        return false;
    switch (record->tag) {
    case HL_RECORD_SYNC:
        take_sync(validator, record->next_ids);
        return true;
    case HL_RECORD_TICK:
        return take_tick(validator, record);
    case HL_RECORD_COUNTS:
        return take_counts(validator, record, fields);
    case HL_RECORD_MERGED_TICKS:
        if ((uint64_t)record->merged_ticks.first_tick + 1 != validator->ticks ||
            record->merged_ticks.last_tick < validator->ticks)
            return false;
        validator->ticks = record->merged_ticks.last_tick + 1;
        break;
    case HL_RECORD_SUMMARY:
        validator->summary = *record;
        return true;
    case HL_RECORD_PROCESS:
        if (validator->started)
            return false;
        validator->started = true;
        validator->last_tick.time_ns = record->process.start_ns;
        validator->stopped = validator->wanted == RECORD_BIT(HL_RECORD_PROCESS);
        break;
    default:
        break;
    }
    deliver(validator, record);
    return true;
}

static bool belongs_in_file(const struct validator *validator, unsigned tag)
{
    bool in_events_file = !validator->file->image;
    const uint64_t in_both = RECORD_BIT(HL_RECORD_SAMPLE) | RECORD_BIT(HL_RECORD_SYNC) |
                             RECORD_BIT(HL_RECORD_MODULE) | RECORD_BIT(HL_RECORD_FRAME) |
                             RECORD_BIT(HL_RECORD_NAME) | RECORD_BIT(HL_RECORD_THREAD) |
                             RECORD_BIT(HL_RECORD_THREAD_NAME);
    return in_both & RECORD_BIT(tag) || (tag >= HL_RECORD_COMMAND) == in_events_file;
}

/* Any but NODES. It stays out of the loop over a chunk, which those keep busy. */
__attribute__((noinline)) static void take_record(struct validator *validator, unsigned tag,
                                                  const uint8_t *at, const uint8_t *end)
{
    struct cursor fields = {.at = at, .end = end};
    if (tag >= HL_RECORD_FIRST_OPTIONAL)
        return;
    if (!record_tag_is_known(tag) || !belongs_in_file(validator, tag)) {
        source_note_damage(validator->file, "a record is of unknown type %u", tag);
        return;
    }
    if (tag != HL_RECORD_SYNC && tag != HL_RECORD_PROCESS)
        ensure_started(validator);
    struct record record = {.tag = tag};
    enum hl_id_space space = record_id_space(tag);
    if (space != HL_ID_SPACES)
        take_definition(validator, &record, space, fields);
    else if (!take_event(validator, &record, fields))
        note_invalid(validator, tag);
}

static void note_lost_bytes(struct validator *validator, uint64_t bytes)
{
    validator->lost_bytes += bytes;
    validator->ids_unknown |= bytes > 0;
}

static bool take_chunk(void *context, struct cursor records, uint64_t lost_bytes)
{
    struct validator *validator = context;
    note_lost_bytes(validator, lost_bytes);
    const uint8_t *taken = records.at;
    struct cursor fields;
    unsigned tag = 0;
    for (; !validator->stopped && cursor_record(&records, &tag, &fields); taken = records.at) {
        if (tag == HL_RECORD_NODES) {
            ensure_started(validator);
            take_nodes(validator, fields.at, fields.end);
        } else {
            take_record(validator, tag, fields.at, fields.end);
        }
    }
    if (records.failed) {
        source_note_damage(validator->file, "a record runs past the end of its chunk");
        note_lost_bytes(validator, (uint64_t)(records.end - taken));
    }
    return !validator->stopped;
}

void validate_source(struct source_file *file, uint64_t wanted, record_visitor *visit,
                     void *context)
{
    struct record_texts texts;
    struct validator validator = {
        .file = file,
        .wanted = wanted,
        .visit = visit,
        .context = context,
        .last_tick.time_ns = file->capture->origin_ns,
        .summary = {.tag = HL_RECORD_SUMMARY, .lost = true, .summary = {0}},
        .started = !file->image,
        .stand_ins_left =
            STAND_INS_PER_FILE + STAND_INS_PER_BYTE * (file->source->end - file->source->start),
        .texts = &texts,
    };
    for (enum hl_id_space space = 0; space < HL_ID_SPACES; space++)
        validator.next_ids[space] = 1;
    vec_push(&validator.depths, 0);

    source_each_chunk(file, take_chunk, &validator);
    if (file->image && validator.summary.lost && wanted != RECORD_BIT(HL_RECORD_PROCESS) &&
        !file->stop_offset)
        source_note_damage(file, "its end is missing");
    if (file->image && validator.started)
        deliver(&validator, &validator.summary);
    vec_free(&validator.depths);
}
