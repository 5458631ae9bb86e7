/* An image's contexts: which of them the filter selects, and their sums by thread, phase and
 * segment. */
#ifndef MODEL_CONTEXTS_H
#define MODEL_CONTEXTS_H

#include "model/peak.h"

struct image_segment {
    uint32_t parent, segment; /* the profile segment's index plus one */
    bool named, selected;     /* by --segment: itself, and itself or one around it */
    bool repeated;            /* one around it has the same name */
    const char *path;
};

struct image_context {
    uint32_t thread, phase, segment;
    bool selected, phase_selected; /* by thread and segment, and by phase */
    struct tally tally;
    struct amount peak, shrinkage;
    int64_t resident_growth_bytes; /* not in the tally, which its phase takes */
};

/* The vectors are by the image's ids. Names last as long as the profile. */
struct contexts {
    const struct scope *scope;
    const struct surveyed_image *image;
    text_list names;
    VEC(struct image_segment) segments;
    VEC(struct image_context) all;
    uint32_t unknown_thread; /* index plus one, once context 0 has been used */
};

void contexts_begin(struct contexts *contexts, const struct scope *scope,
                    const struct surveyed_image *image);
/* Takes any record. */
void contexts_take(struct contexts *contexts, const struct record *record);
/* For samples, whose phase is known by its place in the survey. Returns its id. */
uint32_t contexts_add(struct contexts *contexts, uint32_t thread, uint32_t phase, uint32_t segment);
/* Adds their sums to the profile. Only context 0 and the segments are left, for samples; with
 * those, `peaks` is null. */
void contexts_end(struct contexts *contexts, struct peak_sums *peaks);
void contexts_free(struct contexts *contexts);

/* The index in the profile's threads. */
uint32_t contexts_thread(struct contexts *contexts, uint32_t context);
/* The innermost segment's name, or null. */
const char *contexts_segment(const struct contexts *contexts, uint32_t context);
bool contexts_select(const struct contexts *contexts, uint32_t context);

#endif
