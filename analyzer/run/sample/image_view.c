#include "run/sample/image_view.h"

#include "base/clock.h"
#include "base/file_io.h"
#include "trace/folder.h"

#include <fcntl.h>
#include <sys/param.h>

enum { REST_PER_STATE_NS = 50000, UNSAFE_TURNS = 8 /* may be written over during a read */ };

struct state_place {
    uint64_t offset;
    uint32_t tid;
};

/* A new thread takes over the state of one that has ended. */
static void list_states(struct image_view *view, int live, uint64_t areas_end)
{
    struct hl_area area;
    for (view->areas_seen = MAX(view->areas_seen, HL_LIVE_FIRST_AREA);
         view->areas_seen < areas_end &&
         read_in_order(live, &area, sizeof area, view->areas_seen) && area.bytes;
         view->areas_seen += area.bytes)
        if (area.type == HL_AREA_THREAD)
            vec_push(&view->states, (struct state_place){.offset = view->areas_seen});
    vec_each (place, &view->states)
        read_in_order(live, &place->tid, sizeof place->tid,
                      place->offset + offsetof(struct hl_thread_state, tid));
}

static bool read_state(const struct image_view *view, int live, uint32_t tid,
                       struct hl_thread_state *state)
{
    vec_each (place, &view->states)
        if (place->tid == tid && read_in_order(live, state, sizeof *state, place->offset) &&
            state->tid == tid)
            return true;
    return false;
}

void image_view_read(struct image_view *view, int folder, uint32_t tid, struct image_glance *glance)
{
    int live = view->pid
                   ? folder_open_image(folder, view->pid, view->serial, HL_LIVE_SUFFIX, O_RDONLY)
                   : -1;
    glance->has_header = live >= 0 &&
                         read_in_order(live, &glance->header, sizeof glance->header, 0) &&
                         glance->header.layout.version == HL_LAYOUT_VERSION;
    glance->has_state = glance->has_header && tid && read_state(view, live, tid, &glance->state);
    uint64_t now_ns = clock_monotonic_ns();
    if (glance->has_header && tid && !glance->has_state &&
        now_ns - view->listed_ns > view->states.count * REST_PER_STATE_NS) {
        view->listed_ns = now_ns;
        list_states(view, live, glance->header.areas_end);
        glance->has_state = read_state(view, live, tid, &glance->state);
    }
    close_if_open(live);
    if (!glance->has_header)
        glance->header = (struct hl_live_header){0};
    if (!glance->has_state)
        glance->state = (struct hl_thread_state){0};
}

void image_view_free(struct image_view *view)
{
    vec_free(&view->states);
    *view = (struct image_view){0};
}

bool image_glance_has_ended(const struct image_glance *glance)
{
    return !glance->has_header || hl_keeper_word(&glance->header.presence) & FUTEX_OWNER_DIED;
}

bool image_glance_segment(const struct image_glance *glance, uint64_t time_ns, uint32_t *segment)
{
    const struct hl_thread_state *state = &glance->state;
    *segment = 0;
    for (uint64_t back = 1; back <= state->turn_count; back++) {
        const struct hl_segment_turn *turn =
            &state->turns[(state->turn_count - back) % HL_SEGMENT_TURNS];
        if (back > HL_SEGMENT_TURNS - UNSAFE_TURNS)
            return false;
        if (turn->time_ns <= time_ns) {
            *segment = (uint32_t)turn->segment;
            break;
        }
    }
    return true;
}
