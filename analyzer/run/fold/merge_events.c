/* Makes one sample of all those that a thread has with one stack in one cell, and notes the times
 * in which events can no longer be placed. */
#include "run/fold/merge.h"

#include "base/hash.h"
#include "trace/codec.h"
#include "trace/validator.h"

#include <math.h>
#include <sys/param.h>

enum { MOST_OPEN_SUMS = 1 << 18 }; /* beyond it, a stack may take two records until the next fold */

struct sample_key {
    uint64_t cell_ns;
    uint32_t thread, node, flags, segment, system_call;
};

struct sample_sum {
    struct sample_key key;
    struct merged_time time;
    uint64_t total_ns;
    double variance; /* each sample's ns, squared */
    UT_hash_handle hh;
};

struct events_merge {
    struct merge merge;
    struct sample_sum *sums;
    merged_times times;
    struct id_map time_ids; /* by cell */
    byte_buffer kept;
    uint64_t longest_round_ns; /* 0 once its record has been kept */
};

static void widen(struct merged_time *time, struct merged_time other)
{
    *time = (struct merged_time){MIN(time->first_ns, other.first_ns),
                                 MAX(time->last_ns, other.last_ns)};
}

/* Returns its cell. */
static uint64_t note_merged(struct events_merge *events, struct merged_time time)
{
    uint64_t cell_ns = grid_cell(events->merge.grid, time.first_ns);
    uint32_t id = id_map_intern(&events->time_ids, cell_ns, (uint32_t)events->times.count + 1);
    if (id > events->times.count)
        vec_push(&events->times, time);
    widen(&events->times.items[id - 1], time);
    return cell_ns;
}

static int compare_sums(const struct sample_sum *a, const struct sample_sum *b)
{
    uint64_t a_stack = id_pair(a->key.thread, a->key.node),
             b_stack = id_pair(b->key.thread, b->key.node);
    return ((a->key.cell_ns > b->key.cell_ns) - (a->key.cell_ns < b->key.cell_ns))
               ?: (a_stack > b_stack) - (a_stack < b_stack);
}

static void write_sums(struct events_merge *events)
{
    HASH_SORT(events->sums, compare_sums);
    hash_each (sum, events->sums) {
        double each_ns = sum->total_ns ? round(sum->variance / (double)sum->total_ns) : 0;
        struct stack_sample_record sample = {.thread = sum->key.thread,
                                             .node = sum->key.node,
                                             .flags = sum->key.flags,
                                             .segment = sum->key.segment,
                                             .system_call = sum->key.system_call,
                                             .time_ns = sum->time.first_ns,
                                             .span_ns = sum->time.last_ns - sum->time.first_ns,
                                             .count = 1,
                                             .total_ns = sum->total_ns,
                                             .merged_each_ns = (uint64_t)fmin(each_ns, 0x1p62)};
        draft_put(events->merge.draft,
                  &(struct record){.tag = HL_RECORD_STACK_SAMPLE, .stack_sample = sample});
    }
    hash_free_all(events->sums, free);
}

static void add_sample(struct events_merge *events, const struct stack_sample_record *record,
                       uint32_t index)
{
    uint64_t time_ns = stack_sample_time_ns(record, index), ns = stack_sample_ns(record, index);
    struct merged_time time = {time_ns, time_ns + (record->merged_each_ns ? record->span_ns : 0)};
    struct sample_key key;
    memset(&key, 0, sizeof key); /* it is hashed as bytes */
    key.cell_ns = note_merged(events, time);
    key.thread = record->thread;
    key.node = record->node;
    key.flags = record->flags;
    key.segment = record->segment;
    key.system_call = record->system_call;
    struct sample_sum *sum = NULL;
    HASH_FIND(hh, events->sums, &key, sizeof key, sum);
    if (!sum) {
        sum = xcalloc(1, sizeof *sum);
        memcpy(&sum->key, &key, sizeof key);
        sum->time = time;
        HASH_ADD(hh, events->sums, key, sizeof key, sum);
    }
    widen(&sum->time, time);
    sum->total_ns += ns;
    sum->variance += (double)ns * (double)stack_sample_each_ns(record);
    if (HASH_COUNT(events->sums) >= MOST_OPEN_SUMS)
        write_sums(events);
}

/* The errors of blocked time go by the longest round, so that one's record stays as it is. */
static void take_samples(struct events_merge *events, const struct record *record)
{
    const struct stack_sample_record *samples = &record->stack_sample;
    if (events->longest_round_ns && stack_sample_round_ns(samples) == events->longest_round_ns) {
        events->longest_round_ns = 0;
        record_encode(&events->kept, record);
        return;
    }
    for (uint32_t i = 0; i < samples->count; i++)
        add_sample(events, samples, i);
}

static void plan_record(void *context, const struct record *record)
{
    struct events_merge *events = context;
    if (record->tag == HL_RECORD_STACK_SAMPLE)
        events->longest_round_ns =
            MAX(events->longest_round_ns, stack_sample_round_ns(&record->stack_sample));
    if (draft_is_definition(record))
        draft_put(events->merge.draft, record);
    else
        thinning_weigh(events->merge.thinning, record);
}

static void take_record(void *context, const struct record *record)
{
    struct events_merge *events = context;
    if (record->tag == HL_RECORD_SAMPLE || record->tag == HL_RECORD_RESIDENT) {
        uint64_t time_ns =
            record->tag == HL_RECORD_SAMPLE ? record->sample.time_ns : record->resident.time_ns;
        note_merged(events, (struct merged_time){time_ns, time_ns});
    }
    if (record->tag == HL_RECORD_MERGED_EVENTS)
        note_merged(events, record->merged_events);
    else if (record->tag == HL_RECORD_STACK_SAMPLE)
        take_samples(events, record);
    else if (!draft_is_definition(record))
        thinning_put(events->merge.thinning, record, &events->kept);
}

void merge_events(struct merge merge)
{
    struct events_merge events = {.merge = merge};
    validate_source(merge.file, ALL_RECORDS, plan_record, &events);
    validate_source(merge.file, ALL_RECORDS, take_record, &events);
    write_sums(&events);
    draft_put_encoded(merge.draft, &events.kept);
    vec_each (time, &events.times)
        draft_put(merge.draft,
                  &(struct record){.tag = HL_RECORD_MERGED_EVENTS, .merged_events = *time});
    vec_free(&events.kept);
    vec_free(&events.times);
    id_map_free(&events.time_ids);
}
