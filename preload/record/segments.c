#include "record/segments.h"

#include "record/api_names.h"
#include "record/timeline.h"
#include "sys/clock.h"

static uint64_t *segment_values(struct thread *thread)
{
    return counters_find(&thread->counters, thread->context_key | hl_key(0, 0, HL_COUNTER_SEGMENT),
                         0)
        ->values;
}

/* Returns the time. */
static uint64_t note_turn(struct thread *thread, uint32_t path)
{
    struct hl_thread_state *state = thread->state;
    uint64_t now_ns = clock_now_ns();
    state->turns[state->turn_count % HL_SEGMENT_TURNS] = (struct hl_segment_turn){now_ns, path};
    STORE(state->turn_count, state->turn_count + 1);
    return now_ns;
}

/* One that cannot be named stands as its parent, with no start, so that its end still pairs up. */
void segment_begin(struct thread *thread, const char *name)
{
    uint32_t depth = thread->segment_depth++;
    if (depth >= MAX_SEGMENT_DEPTH) {
        recording_count_loss(HL_LOSS_NAMES);
        return;
    }
    uint32_t enclosing = depth ? thread->segments[depth - 1].path : 0, id = api_names_intern(name);
    uint32_t path = id ? api_names_intern_segment(enclosing, id) : 0;
    thread->segments[depth] = (struct open_segment){path ? path : enclosing, 0};
    thread_update_context(thread);
    bool is_timed = path && thread_is_recording(thread);
    if (is_timed)
        segment_values(thread)[HL_TIMED_COUNT]++;
    uint64_t now_ns = note_turn(thread, thread->segments[depth].path);
    thread->segments[depth].start_ns = is_timed ? now_ns : 0;
}

void segment_end(struct thread *thread)
{
    if (!thread->segment_depth)
        return;
    uint32_t depth = thread->segment_depth - 1;
    uint64_t start_ns = depth < MAX_SEGMENT_DEPTH ? thread->segments[depth].start_ns : 0;
    uint64_t now_ns =
        note_turn(thread, depth ? thread->segments[min_u64(depth, MAX_SEGMENT_DEPTH) - 1].path : 0);
    if (start_ns) {
        uint64_t duration_ns = now_ns - start_ns;
        segment_values(thread)[HL_TIMED_NS] += duration_ns;
        timeline_put(&thread->timeline, HL_RECORD_SPAN,
                     FIELDS(hl_key_context(thread->context_key), start_ns, duration_ns));
    }
    thread->segment_depth = depth;
    thread_update_context(thread);
}
