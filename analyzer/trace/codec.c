#include "trace/codec.h"

enum { MAX_FIELDS = 24, COUNTERS_PER_RECORD = 4096 };

enum field_type { FIELD_NONE, FIELD_U64, FIELD_U32, FIELD_ID, FIELD_TEXT, FIELD_MAY_END };

struct field {
    enum field_type type;
    uint32_t offset; /* in struct record */
    uint32_t bound;  /* the greatest FIELD_U32, or the id space of a FIELD_ID */
};

/* clang-format off */
#define U64(member) {FIELD_U64, offsetof(struct record, member), 0}
#define UP_TO(member, most) {FIELD_U32, offsetof(struct record, member), most}
#define U32(member) UP_TO(member, UINT32_MAX)
#define ID(member, space) {FIELD_ID, offsetof(struct record, member), HL_ID_##space}
#define TEXT(member) {FIELD_TEXT, offsetof(struct record, member), 0}
#define TRAITS(member) UP_TO(member, (1 << HL_KEY_KIND_SHIFT) - 1)
#define MAY_END {FIELD_MAY_END, 0, 0}

static const struct field layouts[][MAX_FIELDS + 1] = {
    [HL_RECORD_SYNC] = {
        U32(next_ids[0]), U32(next_ids[1]), U32(next_ids[2]), U32(next_ids[3]),
        U32(next_ids[4]), U32(next_ids[5]), U32(next_ids[6]), U32(next_ids[7])},
    [HL_RECORD_PROCESS] = {
        U32(process.pid), U32(process.parent_pid), U64(process.start_ns),
        U64(process.start_unix_ns), UP_TO(process.origin, HL_ORIGIN_ATTACH), U32(process.cpus),
        U64(process.interval_ns), U64(process.sample_bytes), U64(process.lock_sample_period),
        U32(process.notes), TEXT(process.host), TEXT(process.executable), TEXT(process.allocator),
        TEXT(process.arguments), MAY_END, U64(process.pid_namespace),
        U32(process.quota_millicpus), MAY_END, U32(process.sight)},
    [HL_RECORD_MODULE] = {
        TEXT(module.path), TEXT(module.build_id), U64(module.file_bytes), U64(module.mtime_ns)},
    [HL_RECORD_FRAME] = {
        ID(frame.module, MODULE), U64(frame.address), MAY_END, U64(frame.into_function),
        TEXT(frame.symbol), MAY_END, U32(frame.line), TEXT(frame.file)},
    [HL_RECORD_NAME] = {TEXT(name)},
    [HL_RECORD_SEGMENT] = {ID(segment.parent, SEGMENT), ID(segment.name, NAME)},
    [HL_RECORD_THREAD] = {
        U32(thread.tid), U64(thread.time_ns), TEXT(thread.name), MAY_END, U32(thread.pid),
        U64(thread.pid_namespace), U32(thread.serial)},
    [HL_RECORD_CONTEXT] = {
        ID(context.thread, THREAD), ID(context.phase, NAME), ID(context.segment, SEGMENT)},
    [HL_RECORD_LOCK] = {
        U32(lock.kind), UP_TO(lock.origin, HL_LOCK_FIRST_USED), U32(lock.place),
        U64(lock.offset), ID(lock.initialiser, NODE)},
    [HL_RECORD_THREAD_NAME] = {ID(thread_name.thread, THREAD), TEXT(thread_name.name)},
    [HL_RECORD_THREAD_END] = {ID(thread_end.thread, THREAD), U64(thread_end.time_ns)},
    [HL_RECORD_TICK] = {
        U32(tick.index), U64(tick.time_ns), U64(tick.cpu_ns), U32(tick.threads),
        U64(tick.previous_peak_bytes), U64(tick.previous_peak_epoch), MAY_END,
        UP_TO(tick.self_timed, 1)},
    [HL_RECORD_COUNTS] = {
        U32(counts.table), U64(counts.sequence), U32(counts.first), U32(counts.tick),
        U32(counts.epoch)},
    [HL_RECORD_MARK] = {U64(mark.time_ns), ID(mark.name, NAME)},
    [HL_RECORD_SWITCH] = {U64(switched.time_ns), UP_TO(switched.recording, 1)},
    [HL_RECORD_SPAN] = {ID(span.context, CONTEXT), U64(span.start_ns), U64(span.duration_ns)},
    [HL_RECORD_LONG_WAIT] = {
        ID(long_wait.context, CONTEXT), ID(long_wait.node, NODE), ID(long_wait.lock, LOCK),
        U64(long_wait.start_ns), U64(long_wait.duration_ns), ID(long_wait.holder_context, CONTEXT),
        ID(long_wait.holder_node, NODE), MAY_END, TRAITS(long_wait.traits)},
    [HL_RECORD_METRIC] = {U64(metric.time_ns), ID(metric.name, NAME), U64(metric.value)},
    [HL_RECORD_ALLOCATOR] = {
        U64(allocator.time_ns), U64(allocator.used_bytes), U64(allocator.held_bytes)},
    [HL_RECORD_TRIM] = {U64(trim.time_ns), UP_TO(trim.supported, 1)},
    [HL_RECORD_LAUNCH] = {
        U64(launch.time_ns), U32(launch.pid), TEXT(launch.path), UP_TO(launch.failed, 1),
        MAY_END, U32(launch.obstacle)},
    [HL_RECORD_SAMPLE] = {
        U32(sample.serial), U64(sample.time_ns), U64(sample.cpu_ns), U64(sample.rss_bytes),
        U32(sample.threads), U32(sample.flags), MAY_END, U64(sample.peak.high_water_bytes),
        U64(sample.peak.own_bytes), MAY_END, U64(sample.merged_thread_ns)},
    [HL_RECORD_SUMMARY] = {
        U64(summary.peak_bytes), U64(summary.peak_epoch), U64(summary.ending),
        U64(summary.exit_status), U64(summary.end_ns), U64(summary.end_cpu_ns),
        U64(summary.failure), U64(summary.failure_errno),
        U64(summary.losses[0]), U64(summary.losses[1]), U64(summary.losses[2]),
        U64(summary.losses[3]), U64(summary.losses[4]), U64(summary.losses[5]),
        U64(summary.losses[6]), U64(summary.losses[7]), MAY_END, U64(summary.notes),
        U64(summary.delay.waited_ns), U64(summary.delay.worked_ns), U64(summary.delay.holding_ns),
        U64(summary.delay.longest_ns)},
    [HL_RECORD_OPEN_WAIT] = {
        ID(open_wait.context, CONTEXT), ID(open_wait.node, NODE), ID(open_wait.lock, LOCK),
        TRAITS(open_wait.traits), U64(open_wait.address), U64(open_wait.start_ns),
        U32(open_wait.flags), ID(open_wait.owner, THREAD), U64(open_wait.seen_ns), MAY_END,
        U64(open_wait.retaking_ns)},
    [HL_RECORD_HELD] = {
        ID(held.thread, THREAD), ID(held.context, CONTEXT), ID(held.node, NODE),
        ID(held.lock, LOCK), TRAITS(held.traits), U64(held.address), U64(held.start_ns)},
    [HL_RECORD_PEAK_RSS] = {U64(peak_rss.high_water_bytes), U64(peak_rss.own_bytes)},
    [HL_RECORD_MERGED_TICKS] = {
        U32(merged_ticks.first_tick), UP_TO(merged_ticks.last_tick, UINT32_MAX - 1),
        U64(merged_ticks.last_ns), U32(merged_ticks.peak_tick), U32(merged_ticks.peak_epoch),
        U32(merged_ticks.peak_threads)},
    [HL_RECORD_TABLE_WRITTEN] = {U32(counts.table), U64(counts.sequence), U32(counts.first)},
    [HL_RECORD_COMMAND] = {
        U64(command.time_ns), UP_TO(command.command, HL_COMMAND_TRIM), TEXT(command.name)},
    [HL_RECORD_EXIT] = {
        U64(exit.time_ns), U32(exit.pid), U32(exit.wait_status), U64(exit.cpu_ns), MAY_END,
        U64(exit.pid_namespace)},
    [HL_RECORD_RUN] = {U64(run.time_ns), U32(run.notes), TEXT(run.arguments)},
    [HL_RECORD_STALL] = {U64(stall.start_ns), U64(stall.end_ns)},
    [HL_RECORD_MEMORY] = {
        U32(memory.serial), U64(memory.time_ns), U64(memory.peak.high_water_bytes),
        U64(memory.peak.own_bytes), U64(memory.parts[0]), U64(memory.parts[1]),
        U64(memory.parts[2]), U64(memory.parts[3]), U64(memory.parts[4]), U64(memory.parts[5]),
        U64(memory.live_bytes_plus_one), U64(memory.mapped_bytes), UP_TO(memory.lists_all, 1)},
    [HL_RECORD_RESIDENT] = {
        U32(resident.serial), U64(resident.time_ns), U32(resident.context), U32(resident.node),
        U64(resident.bytes)},
    [HL_RECORD_COMBINED_RSS] = {U64(combined_rss.time_ns), U64(combined_rss.bytes)},
    [HL_RECORD_LEAK_CHECK] = {
        U32(leak_check.serial), U64(leak_check.time_ns), U32(leak_check.outcome),
        U32(leak_check.flags), U64(leak_check.held_ns)},
    [HL_RECORD_LOST] = {
        U32(lost_blocks.serial), U32(lost_blocks.context), U32(lost_blocks.node),
        UP_TO(lost_blocks.size_class, HL_SIZE_CLASSES - 1), UP_TO(lost_blocks.is_direct, 1),
        U32(lost_blocks.leader_node), U64(lost_blocks.allocs), U64(lost_blocks.bytes)},
    [HL_RECORD_SAMPLING] = {
        U64(sampling.time_ns), U32(sampling.method), U64(sampling.period_ns), U32(sampling.flags),
        U32(sampling.refusal_errno), U32(sampling.paranoid), ID(sampling.unsampled_node, NODE)},
    [HL_RECORD_STACK_SAMPLE] = {
        ID(stack_sample.thread, THREAD), ID(stack_sample.node, NODE), U32(stack_sample.flags),
        U32(stack_sample.segment), ID(stack_sample.system_call, NAME), U64(stack_sample.time_ns),
        U64(stack_sample.span_ns), UP_TO(stack_sample.count, HL_MAX_STACK_SAMPLES),
        U64(stack_sample.total_ns), MAY_END, U64(stack_sample.merged_each_ns)},
    [HL_RECORD_MERGED_EVENTS] = {U64(merged_events.first_ns), U64(merged_events.last_ns)},
};
/* clang-format on */

static const enum hl_record_tag defining_tags[HL_ID_SPACES] = {
    [HL_ID_MODULE] = HL_RECORD_MODULE,   [HL_ID_FRAME] = HL_RECORD_FRAME,
    [HL_ID_NODE] = HL_RECORD_NODES,      [HL_ID_NAME] = HL_RECORD_NAME,
    [HL_ID_SEGMENT] = HL_RECORD_SEGMENT, [HL_ID_THREAD] = HL_RECORD_THREAD,
    [HL_ID_CONTEXT] = HL_RECORD_CONTEXT, [HL_ID_LOCK] = HL_RECORD_LOCK,
};

bool record_tag_is_known(unsigned tag)
{
    return tag == HL_RECORD_NODES || (tag < COUNT_OF(layouts) && layouts[tag][0].type);
}

enum hl_id_space record_id_space(unsigned tag)
{
    enum hl_id_space space = 0;
    while (space < HL_ID_SPACES && defining_tags[space] != tag)
        space++;
    return space;
}

enum hl_record_tag record_tag_defining(enum hl_id_space space)
{
    return defining_tags[space];
}

static struct text decode_text(struct cursor *fields, char copy[HL_MAX_TEXT_BYTES + 1])
{
    struct text text = cursor_text(fields);
    if (text.length > HL_MAX_TEXT_BYTES) {
        cursor_fail(fields);
        text.length = 0;
    }
    memcpy(copy, text.bytes, text.length);
    copy[text.length] = '\0';
    return (struct text){copy, text.length};
}

/* The checks that the table cannot express. */
static bool is_consistent(const struct record *record, const uint32_t next_ids[HL_ID_SPACES])
{
    switch (record->tag) {
    case HL_RECORD_LOCK:
        return record->lock.place <
               next_ids[record->lock.origin == HL_LOCK_GLOBAL ? HL_ID_MODULE : HL_ID_NODE];
    case HL_RECORD_SUMMARY:
        return record->summary.ending <= HL_ENDING_DETACH;
    case HL_RECORD_COMMAND:
        return record->command.command >= HL_COMMAND_START;
    default:
        return true;
    }
}

bool record_decode(struct cursor *fields, const uint32_t next_ids[HL_ID_SPACES],
                   struct record *record, struct record_texts *texts)
{
    size_t text_count = 0;
    bool ended = false;
    for (const struct field *field = layouts[record->tag]; field->type; field++) {
        void *member = (char *)record + field->offset;
        if (field->type == FIELD_MAY_END) {
            ended = !cursor_has_more(fields);
        } else if (field->type == FIELD_U64) {
            uint64_t bits = ended ? 0 : cursor_u64(fields);
            memcpy(member, &bits, sizeof bits);
        } else if (field->type == FIELD_TEXT) {
            *(struct text *)member =
                ended ? TEXT_LITERAL("") : decode_text(fields, texts->text[text_count++]);
        } else {
            uint32_t most = field->type == FIELD_ID ? next_ids[field->bound] - 1 : field->bound;
            *(uint32_t *)member = ended ? 0 : (uint32_t)cursor_bounded(fields, most);
        }
    }
    return !fields->failed && is_consistent(record, next_ids);
}

static size_t begin_with_fields(byte_buffer *out, const struct record *record)
{
    size_t start = buffer_begin_record(out, record->tag);
    for (const struct field *field = layouts[record->tag]; field->type; field++) {
        const void *member = (const char *)record + field->offset;
        if (field->type == FIELD_U64) {
            uint64_t bits = 0;
            memcpy(&bits, member, sizeof bits);
            buffer_put_number(out, bits);
        } else if (field->type == FIELD_TEXT) {
            buffer_put_text(out, *(const struct text *)member);
        } else if (field->type != FIELD_MAY_END) {
            buffer_put_number(out, *(const uint32_t *)member);
        }
    }
    return start;
}

static void encode_counts(byte_buffer *out, const struct record *record)
{
    struct record part = *record;
    for (uint32_t next = 0; next < record->counts.count;) {
        part.counts.first = record->counts.first + next;
        size_t start = begin_with_fields(out, &part);
        uint64_t previous_key = 0;
        for (int i = 0; i < COUNTERS_PER_RECORD && next < record->counts.count; i++) {
            const struct hl_counter *counter = &record->counts.counters[next++];
            uint8_t bytes[HL_COUNTER_MAX_BYTES];
            /* Passing its own `extra` as the epoch keeps every HL_HEAP_SINCE_PEAK. */
            uint8_t *end = hl_counter_put(bytes, counter, previous_key, counter->extra);
            buffer_put(out, bytes, (size_t)(end - bytes));
            previous_key = counter->key;
        }
        buffer_end_record(out, start);
    }
}

void record_encode(byte_buffer *out, const struct record *record)
{
    if (record->tag == HL_RECORD_COUNTS) {
        encode_counts(out, record);
        return;
    }
    size_t start = begin_with_fields(out, record);
    if (record->tag == HL_RECORD_NODES) {
        buffer_put_number(out, record->id - record->nodes.parent);
        for (uint32_t i = 0; i < record->nodes.count; i++)
            buffer_put_number(out, record->nodes.frames[i]);
    }
    buffer_end_record(out, start);
}
