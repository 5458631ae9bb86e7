#include "analysis/stack_history.h"

#include <sys/param.h>

struct open_row {
    uint64_t key; /* the node, and below it whether the blocks are large */
    struct tally tally;
};

/* Counters come nearly in order of time, so a few intervals are summed at once. One that comes back
 * after it was written out just gets another block. */
enum { OPEN_BLOCKS = 4 };

struct open_block {
    struct history_block place;
    VEC(struct open_row) rows;
    struct id_map row_ids;
};

struct collector {
    struct stack_history *history;
    const struct timeline *timeline;
    struct open_block open[OPEN_BLOCKS];
};

static void write_out(struct stack_history *history, struct open_block *open)
{
    if (!open->rows.count)
        return;
    open->place.first = history->rows.count;
    vec_each (row, &open->rows) {
        buffer_put_number(&history->rows, row->key);
        vec_each (sum, &history->sums)
            buffer_put_number(&history->rows, hl_zigzag((uint64_t)row->tally.sums[*sum]));
        tally_clear(&row->tally);
    }
    open->place.end = history->rows.count;
    vec_push(&history->blocks, open->place);
    open->rows.count = 0;
    id_map_free(&open->row_ids);
}

static bool is_of_large_blocks(const struct hl_counter *counter)
{
    unsigned size_class = counter->key & HL_KEY_CLASS_MASK;
    return hl_key_kind(counter->key) == HL_COUNTER_HEAP && size_class < HL_SIZE_CLASSES &&
           size_class >= hl_size_class(LARGE_BLOCK_BYTES);
}

static void add_counter(void *context, const struct image_view *view,
                        const struct seen_counter *seen)
{
    struct collector *collector = context;
    const struct timeline_process *process =
        timeline_find_process(collector->timeline, view->process);
    uint64_t time_ns = timeline_relative_ns(collector->timeline, seen->time_ns);
    if (!seen_counts(seen) || !process || time_ns < process->start_ns || time_ns >= process->end_ns)
        return;
    size_t interval = timeline_interval_at(collector->timeline, process, time_ns);
    struct history_block place = {.image = process->image,
                                  .start_ns = process->intervals.items[interval].start_ns};
    const struct merged_time *merged = merged_time_at(&view->image->merged, seen->time_ns);
    if (merged && merged->first_ns == seen->time_ns)
        place = (struct history_block){process->image, time_ns,
                                       .merged_ns = merged->last_ns - merged->first_ns + 1};
    struct open_block *open = &collector->open[interval % OPEN_BLOCKS];
    if (open->place.image != place.image || open->place.start_ns != place.start_ns ||
        open->place.merged_ns != place.merged_ns) {
        write_out(collector->history, open);
        open->place = place;
    }
    uint64_t key = (uint64_t)seen->node << 1 | is_of_large_blocks(seen->counter);
    uint32_t id = id_map_intern(&open->row_ids, key, (uint32_t)open->rows.count + 1);
    if (id > open->rows.count)
        vec_push(&open->rows, (struct open_row){.key = key});
    seen_add_to(&open->rows.items[id - 1].tally, view, seen);
}

static void end_load(void *context, const struct profile *profile)
{
    (void)profile;
    struct collector *collector = context;
    for (size_t i = 0; i < OPEN_BLOCKS; i++) {
        write_out(collector->history, &collector->open[i]);
        vec_free(&collector->open[i].rows);
    }
    free(collector);
}

struct feed stack_history_feed(struct stack_history *history, const struct timeline *timeline,
                               const struct filter *filter)
{
    struct collector *collector = xcalloc(1, sizeof *collector);
    *collector = (struct collector){.history = history, .timeline = timeline};
    return (struct feed){
        .filter = filter,
        .sink = {collector, .counter = add_counter, .end = end_load, .replaces_tallies = true},
        .profile = &history->profile,
        .may_cut_stalls = true};
}

void stack_history_free(struct stack_history *history)
{
    profile_free(history->profile);
    vec_free(&history->blocks);
    vec_free(&history->rows);
    vec_free(&history->sums);
}

int64_t *stack_history_sum(const struct stack_history *history, struct history_query query)
{
    int64_t *by_node = xcalloc(history->profile->nodes.count, sizeof *by_node);
    vec_each (block, &history->blocks) {
        uint64_t length_ns = block->merged_ns ?: 1, from_ns = MAX(block->start_ns, query.from_ns),
                 to_ns = MIN(block->start_ns + length_ns, query.to_ns);
        if (block->image != query.image || from_ns >= to_ns)
            continue;
        struct cursor rows = {.at = history->rows.items + block->first,
                              .end = history->rows.items + block->end};
        while (cursor_has_more(&rows)) {
            uint64_t key = cursor_u64(&rows);
            vec_each (sum, &history->sums) {
                int64_t value = (int64_t)hl_unzigzag(cursor_u64(&rows));
                if (*sum == query.sum && (key & 1 || !query.only_large_blocks))
                    sum_add(&by_node[key >> 1],
                            block->merged_ns
                                ? (int64_t)((__int128)value * (to_ns - from_ns) / length_ns)
                                : value);
            }
        }
    }
    return by_node;
}
