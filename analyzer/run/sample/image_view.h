/* What a process's recorder shows in its live file. */
#ifndef RUN_SAMPLE_IMAGE_VIEW_H
#define RUN_SAMPLE_IMAGE_VIEW_H

#include "base/vec.h"

#include <heaplock/format/live.h>

struct image_view {
    uint32_t pid, serial; /* the pid is 0 if the process has no recorder */

    /* Private. */
    VEC(struct state_place) states;
    uint64_t areas_seen, listed_ns;
};

/* One thread's part, at one moment. What could not be read is zeroed. */
struct image_glance {
    bool has_header, has_state;
    struct hl_live_header header;
    struct hl_thread_state state;
};

/* `tid` is as the thread knows it, or 0 for the header alone. */
void image_view_read(struct image_view *view, int folder, uint32_t tid,
                     struct image_glance *glance);
void image_view_free(struct image_view *view);

bool image_glance_has_ended(const struct image_glance *glance);
/* False if the thread has entered and left too many since. */
bool image_glance_segment(const struct image_glance *glance, uint64_t time_ns, uint32_t *segment);

#endif
