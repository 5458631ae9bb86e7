/* Makes one tick of all those that start in one cell. The first reading finds each one's peak, and
 * the second sums its counters as if they were all of the peak's tick, so that peaks stay exact. */
#include "run/fold/merge.h"

#include "base/hash.h"
#include "trace/codec.h"
#include "trace/merged_ticks.h"
#include "trace/validator.h"

#include <sys/param.h>

/* Counters come a little after their tick. Later ones just get another record. */
enum { OPEN_INTERVALS = 2 };

struct sum {
    struct hl_counter counter;
    UT_hash_handle hh;
};

struct interval {
    struct tick_record first;
    struct merged_ticks_record ticks;
    uint64_t peak_bytes;
    bool starts_phase; /* so it cannot join the one before */
    struct sum *sums;
    byte_buffer records;
};

struct image_merge {
    struct merge merge;
    /* The last one is a single tick, whose peak is told only after the digest. */
    VEC(struct interval) intervals;
    byte_buffer before_ticks;
    bool was_marked;                  /* since the last tick */
    size_t begun;                     /* intervals, in the second reading */
    VEC(struct counts_record) tables; /* how far each has been written */
    struct id_map table_ids;
};

static struct interval *last_interval(const struct image_merge *image)
{
    return image->intervals.count ? &image->intervals.items[image->intervals.count - 1] : NULL;
}

/* Among equal peaks, readers take the first. */
static void join_last_interval(struct image_merge *image)
{
    if (image->intervals.count < 2)
        return;
    struct interval *last = last_interval(image), *before = last - 1;
    const struct grid *grid = image->merge.grid;
    if (last->starts_phase || last->first.self_timed != before->first.self_timed ||
        grid_cell(grid, last->first.time_ns) != grid_cell(grid, before->first.time_ns))
        return;
    struct merged_ticks_record ticks =
        last->peak_bytes > before->peak_bytes ? last->ticks : before->ticks;
    ticks.first_tick = before->ticks.first_tick;
    ticks.last_tick = last->ticks.last_tick;
    ticks.last_ns = last->ticks.last_ns;
    before->ticks = ticks;
    before->peak_bytes = MAX(before->peak_bytes, last->peak_bytes);
    image->intervals.count--;
}

static void plan_tick(struct image_merge *image, const struct tick_record *tick)
{
    struct interval *last = last_interval(image);
    if (last) {
        last->peak_bytes = tick->previous_peak_bytes;
        last->ticks.peak_epoch = (uint32_t)tick->previous_peak_epoch;
        if (last->ticks.first_tick == last->ticks.last_tick)
            last->ticks.peak_threads = MAX(last->first.threads, tick->threads);
        join_last_interval(image);
    }
    vec_push(&image->intervals, (struct interval){.first = *tick,
                                                  .ticks = {.first_tick = tick->index,
                                                            .last_tick = tick->index,
                                                            .last_ns = tick->time_ns,
                                                            .peak_tick = tick->index},
                                                  .starts_phase = image->was_marked});
    image->was_marked = false;
}

static void plan_record(void *context, const struct record *record)
{
    struct image_merge *image = context;
    struct interval *last = last_interval(image);
    if (draft_is_definition(record)) {
        draft_put(image->merge.draft, record);
    } else if (record->tag == HL_RECORD_TICK) {
        plan_tick(image, &record->tick);
    } else if (record->tag == HL_RECORD_MERGED_TICKS && last) {
        last->ticks = record->merged_ticks;
    } else if (record->tag == HL_RECORD_MARK) {
        /* A mark may come before or after the tick that it starts. */
        image->was_marked = true;
        if (last && record->mark.time_ns <= last->first.time_ns)
            last->starts_phase = true;
    } else {
        thinning_weigh(image->merge.thinning, record);
    }
}

static void add_counter(struct interval *interval, const struct hl_counter *counter)
{
    const size_t key_bytes = offsetof(struct hl_counter, values);
    struct sum *sum = NULL;
    HASH_FIND(hh, interval->sums, counter, key_bytes, sum);
    if (!sum) {
        sum = xcalloc(1, sizeof *sum);
        sum->counter = *counter;
        HASH_ADD(hh, interval->sums, counter, key_bytes, sum);
        return;
    }
    uint64_t *values = sum->counter.values;
    uint64_t longest_ns = MAX(values[HL_WAIT_MAX_NS], counter->values[HL_WAIT_MAX_NS]);
    for (int i = 0; i < HL_COUNTER_VALUES; i++)
        values[i] += counter->values[i];
    if (hl_key_kind(counter->key) == HL_COUNTER_WAIT)
        values[HL_WAIT_MAX_NS] = longest_ns;
}

/* Each is encoded against the one before. */
static int compare_counters(const void *left, const void *right)
{
    const struct hl_counter *a = left, *b = right;
    uint64_t a_rest = id_pair(a->extra, a->detail), b_rest = id_pair(b->extra, b->detail);
    return ((a->key > b->key) - (a->key < b->key)) ?: (a_rest > b_rest) - (a_rest < b_rest);
}

static void write_sums(struct interval *interval)
{
    VEC(struct hl_counter) counters = {0};
    hash_each (sum, interval->sums)
        vec_push(&counters, sum->counter);
    hash_free_all(interval->sums, free);
    vec_sort(&counters, compare_counters);
    record_encode(&interval->records,
                  &(struct record){.tag = HL_RECORD_COUNTS,
                                   .counts = {.tick = interval->ticks.peak_tick,
                                              .epoch = interval->ticks.peak_epoch,
                                              .count = (uint32_t)counters.count,
                                              .counters = counters.items}});
    vec_free(&counters);
}

static int compare_tick(const void *tick, const void *interval)
{
    const struct merged_ticks_record *ticks = &((const struct interval *)interval)->ticks;
    uint32_t index = *(const uint32_t *)tick;
    return (index > ticks->last_tick) - (index < ticks->first_tick);
}

static void take_counts(struct image_merge *image, const struct record *record)
{
    const struct counts_record *counts = &record->counts;
    struct interval *interval = bsearch(&counts->tick, image->intervals.items, image->begun,
                                        sizeof *interval, compare_tick);
    if (!interval) {
        source_note_damage(image->merge.file, "it changed while it was being read");
    } else if (interval == last_interval(image)) {
        record_encode(&interval->records, record);
    } else {
        for (uint32_t i = 0; i < counts->count; i++) {
            struct hl_counter counter = merged_ticks_counter(&interval->ticks, counts, i);
            add_counter(interval, &counter);
        }
    }
}

static void begin_interval(struct image_merge *image)
{
    struct interval *interval = &image->intervals.items[image->begun++];
    struct record tick = {.tag = HL_RECORD_TICK, .tick = interval->first};
    if (image->begun > 1) {
        tick.tick.previous_peak_bytes = interval[-1].peak_bytes;
        tick.tick.previous_peak_epoch = interval[-1].ticks.peak_epoch;
    }
    record_encode(&interval->records, &tick);
    if (interval->ticks.last_tick > interval->ticks.first_tick)
        record_encode(&interval->records, &(struct record){.tag = HL_RECORD_MERGED_TICKS,
                                                           .merged_ticks = interval->ticks});
    if (image->begun > OPEN_INTERVALS)
        write_sums(interval - OPEN_INTERVALS);
}

/* Sums belong to no table. */
static void note_written(struct image_merge *image, const struct counts_record *counts)
{
    if (!counts->table)
        return;
    uint32_t id =
        id_map_intern(&image->table_ids, counts->table, (uint32_t)image->tables.count + 1);
    vec_extend_to(&image->tables, id);
    image->tables.items[id - 1] = (struct counts_record){.table = counts->table,
                                                         .sequence = counts->sequence,
                                                         .first = counts->first + counts->count};
}

static void take_record(void *context, const struct record *record)
{
    struct image_merge *image = context;
    if (draft_is_definition(record) || record->tag == HL_RECORD_MERGED_TICKS)
        return;
    if (record->tag == HL_RECORD_COUNTS) {
        note_written(image, &record->counts);
        take_counts(image, record);
    } else if (record->tag == HL_RECORD_TABLE_WRITTEN) {
        note_written(image, &record->counts);
    } else if (record->tag == HL_RECORD_TICK) {
        if (image->begun < image->intervals.count &&
            image->intervals.items[image->begun].first.index == record->tick.index)
            begin_interval(image);
    } else {
        thinning_put(image->merge.thinning, record,
                     image->begun ? &image->intervals.items[image->begun - 1].records
                                  : &image->before_ticks);
    }
}

void merge_image(struct merge merge)
{
    const uint64_t wanted = ~RECORD_BIT(HL_RECORD_SUMMARY);
    struct image_merge image = {.merge = merge};
    validate_source(merge.file, wanted & ~RECORD_BIT(HL_RECORD_COUNTS), plan_record, &image);
    if (!merge.file->damage[0])
        validate_source(merge.file, wanted, take_record, &image);
    draft_put_encoded(merge.draft, &image.before_ticks);
    vec_each (interval, &image.intervals) {
        write_sums(interval);
        draft_put_encoded(merge.draft, &interval->records);
        vec_free(&interval->records);
    }
    vec_each (table, &image.tables)
        draft_put(merge.draft, &(struct record){.tag = HL_RECORD_TABLE_WRITTEN, .counts = *table});
    vec_free(&image.tables);
    id_map_free(&image.table_ids);
    vec_free(&image.before_ticks);
    vec_free(&image.intervals);
}
