#include "run/inspect/leak_check.h"

#include "base/clock.h"
#include "base/file_io.h"
#include "run/inspect/account.h"
#include "run/inspect/sweep.h"

#include <fcntl.h>
#include <sys/prctl.h>

struct check {
    struct subject subject;
    struct halt halt;
    struct blocks blocks;
    struct block_graph graph;
    struct leak_check_record record;
};

/* If the two do not fit in a container together, the kernel is to end this one. */
static void offer_self_to_oom_killer(void)
{
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    write_at(score, "1000", strlen("1000"), 0);
    close_if_open(score);
}

static bool has_unrecorded_blocks(const struct hl_live_header *header)
{
    return header->layout.flags & HL_LAYOUT_UNRECORDED_BLOCKS ||
           header->summary.losses[HL_LOSS_EVENTS] ||
           header->summary.notes & (HL_NOTE_DLMOPEN | HL_NOTE_DEEPBIND);
}

static bool read_graph(struct check *check)
{
    const struct subject *subject = &check->subject;
    region_list regions = {0};
    bool cautious = has_unrecorded_blocks(subject->header);
    bool read = regions_read(&regions, subject) && blocks_read(&check->blocks, subject);
    if (read) {
        struct roots roots = roots_find(subject, &regions, &check->halt, cautious);
        check->graph = block_graph_create(check->blocks.all.count);
        read = sweep_memory(&check->graph, subject, &regions, &check->blocks, &roots);
        roots_free(&roots);
    }
    vec_free(&regions);
    check->record.flags |= cautious ? HL_CHECK_CAUTIOUS : 0;
    return read;
}

static enum hl_check_outcome halt_and_read(struct check *check, bool at_exit)
{
    uint32_t flags = check->subject.header->layout.flags;
    if (flags & HL_LAYOUT_SAMPLED)
        return HL_CHECK_SAMPLED;
    check->subject.is_still = true;
    enum hl_check_outcome outcome = halt_begin(&check->halt, &check->subject, at_exit);
    if (outcome == HL_CHECK_DONE && !read_graph(check))
        return HL_CHECK_ENDED;
    /* Another malloc that passes its calls on to the hook hides nothing. */
    return outcome == HL_CHECK_DONE && flags & HL_LAYOUT_HEAP_UNSEEN && !check->blocks.all.count
               ? HL_CHECK_HEAP_UNSEEN
               : outcome;
}

static struct lost_record *row_of(record_list *records, struct id_map ids[2],
                                  struct lost_record row)
{
    uint64_t key =
        hl_key(row.context, row.node, HL_COUNTER_HEAP) | row.size_class << 1 | row.is_direct;
    uint32_t kind = id_map_intern(&ids[0], key, (uint32_t)ids[0].count + 1);
    uint32_t id =
        id_map_intern(&ids[1], id_pair(kind, row.leader_node), (uint32_t)records->count + 1);
    if (id > records->count)
        vec_push(records, (struct record){.tag = HL_RECORD_LOST, .lost_blocks = row});
    return &records->items[id - 1].lost_blocks;
}

static void append_lost(record_list *records, const struct check *check, struct leak_result *result)
{
    const struct live_block *all = check->blocks.all.items;
    uint32_t *leaders = block_graph_leaders(&check->graph);
    struct id_map ids[2] = {0};
    result->blocks = check->graph.count;
    for (uint32_t i = 0; i < check->graph.count; i++) {
        if (leaders[i] == BLOCK_REACHED)
            continue;
        struct lost_record *row =
            row_of(records, ids,
                   (struct lost_record){check->record.serial, hl_key_context(all[i].entry),
                                        hl_key_node(all[i].entry), hl_size_class(all[i].bytes),
                                        leaders[i] == i, hl_key_node(all[leaders[i]].entry), 0, 0});
        row->allocs++;
        row->bytes += all[i].bytes;
        result->lost_allocs++;
        result->lost_bytes += all[i].bytes;
    }
    id_map_free(&ids[0]);
    id_map_free(&ids[1]);
    free(leaders);
}

bool leak_check(const struct control *control, struct image_name *image, bool at_exit,
                struct leak_result *result, struct error *error)
{
    struct check check = {.record = {.serial = image->serial,
                                     .time_ns = clock_monotonic_ns(),
                                     .flags = at_exit ? HL_CHECK_AT_EXIT : 0}};
    record_list records = {0};
    offer_self_to_oom_killer();
    prctl(PR_SET_NAME, "heaplock"); /* by which samples tell it from a debugger */
    *result =
        (struct leak_result){.outcome = subject_open(&check.subject, control->folder_fd, image)};
    if (result->outcome == HL_CHECK_DONE)
        result->outcome = halt_and_read(&check, at_exit);
    check.record.outcome = result->outcome;
    check.record.held_ns = result->held_ns = clock_monotonic_ns() - check.record.time_ns;
    if (!at_exit)
        halt_end(&check.halt);
    vec_push(&records, (struct record){.tag = HL_RECORD_LEAK_CHECK, .leak_check = check.record});
    if (result->outcome == HL_CHECK_DONE)
        append_lost(&records, &check, result);
    if (at_exit && result->outcome == HL_CHECK_DONE && !control_is_watched(control)) {
        struct account_history history = {0};
        account_take(&records, &check.subject, &history, NULL);
        account_history_free(&history);
    }
    bool stored = control_append_events(control, records.items, records.count, error);
    if (at_exit && subject_answer(&check.subject, HL_REQUEST_TAKEN, HL_REQUEST_DONE))
        halt_await_exit();
    halt_end(&check.halt);
    block_graph_free(&check.graph);
    blocks_free(&check.blocks);
    subject_close(&check.subject);
    vec_free(&records);
    return stored;
}
