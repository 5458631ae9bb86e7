#include "record/tripwire.h"

#include "sys/recorder_lock.h"
#include "sys/side_stack.h"
#include "sys/text.h"
#include "unwind/backtrace.h"

#include <stdlib.h>

enum { MAX_LOGGED_STACKS = 100 };

struct crossing {
    struct thread *thread;
    hook_frame frame;
    bool is_wait;
    uint64_t bytes;
};

static PER_IMAGE struct map logged_nodes;

static void print_crossing(void *argument)
{
    const struct crossing *crossing = argument;
    char buffer[16 * KIB];
    struct text text = TEXT_IN(buffer);
    text_add(&text, "heaplock: tripwire: thread ");
    text_add_number(&text, crossing->thread->tid, 10);
    text_add(&text, crossing->is_wait ? " waits for a lock\n" : " allocated ");
    if (!crossing->is_wait) {
        text_add_number(&text, crossing->bytes, 10);
        text_add(&text, " bytes\n");
    }
    backtrace_describe(&text, &crossing->thread->unwinder.last_walk);
    if (logged_nodes.count == MAX_LOGGED_STACKS)
        text_add(&text, "heaplock: tripwire: further stacks are only in the report\n");
    text_print(&text);
}

static void cross(struct crossing crossing, uint64_t key)
{
    struct thread *thread = crossing.thread;
    uint32_t node = hl_key_node(key);
    uint64_t *values =
        counters_find(&thread->counters, hl_key(hl_key_context(key), node, HL_COUNTER_TRIPWIRE), 0)
            ->values;
    values[crossing.is_wait ? HL_TRIP_LOCKS : HL_TRIP_ALLOCS]++;
    values[HL_TRIP_BYTES] += crossing.bytes;

    bool aborts = thread->tripwire == HEAPLOCK_TRIPWIRE_ABORT;
    bool logs = thread->tripwire == HEAPLOCK_TRIPWIRE_LOG &&
                logged_nodes.count < MAX_LOGGED_STACKS && !map_find(&logged_nodes, node + 1);
    if (aborts || logs) {
        walk_stack(&thread->unwinder.last_walk, crossing.frame);
        if (recorder_lock()) {
            map_set(&logged_nodes, node + 1, true);
            side_stack_run(print_crossing, &crossing);
            recorder_unlock();
        }
    }
    if (aborts) {
        /* A handler for SIGABRT may allocate. */
        thread->attention &= ~(uint32_t)ATTEND_TRIPWIRE;
        thread->tripwire = thread->armed = HEAPLOCK_TRIPWIRE_OFF;
        thread_leave(thread);
        abort();
    }
}

void tripwire_on_allocation(struct thread *thread, uint64_t key, uint64_t bytes, hook_frame frame)
{
    cross((struct crossing){thread, frame, false, bytes}, key);
}

void tripwire_on_wait(struct thread *thread, uint64_t key, hook_frame frame)
{
    cross((struct crossing){thread, frame, true, 0}, key);
}
