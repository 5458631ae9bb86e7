/* A filter resolved against one survey: which of its processes, phases, locks and times are
 * selected, and what their ids are in the profile. It does not change once it is made. */
#ifndef MODEL_SCOPE_H
#define MODEL_SCOPE_H

#include "model/selection.h"
#include "model/survey/survey.h"

struct scoped_name {
    uint32_t id; /* a lock's in the profile; for a phase its index plus one, or 0 */
    bool selected;
};

struct scope {
    const struct survey *survey;
    struct selection *selection;
    struct profile *profile;
    bool has_stacks;
    uint32_t capture, first_process;    /* indexes in the profile */
    uint32_t *first_threads;            /* by image */
    struct scoped_name *phases, *locks; /* by the survey's indexes */
};

/* Appends the survey's capture, processes, threads, phases and locks to the profile, all with empty
 * tallies. False if the filter's range is invalid. Call scope_free either way. */
bool scope_resolve(struct scope *scope, const struct survey *survey, struct selection *selection,
                   struct profile *profile, bool has_stacks, struct error *error);
void scope_free(struct scope *scope);

static inline const struct profile_capture *scope_capture(const struct scope *scope)
{
    return &scope->profile->captures.items[scope->capture];
}

static inline uint32_t scope_process_index(const struct scope *scope,
                                           const struct surveyed_image *image)
{
    return scope->first_process + (uint32_t)(image - scope->survey->images.items);
}

static inline struct process *scope_process(const struct scope *scope,
                                            const struct surveyed_image *image)
{
    return &scope->profile->processes.items[scope_process_index(scope, image)];
}

static inline struct scoped_name scope_lock(const struct scope *scope,
                                            const struct surveyed_image *image, uint32_t image_lock)
{
    if (scope->has_stacks && image_lock && image_lock <= image->locks.count)
        return scope->locks[image->locks.items[image_lock - 1]];
    return (struct scoped_name){0, !selection_uses(scope->selection, SELECT_LOCK)};
}

/* An image's ticks that start within the range. */
struct tick_range {
    uint32_t first, end;
};

struct tick_range scope_ticks(const struct scope *scope, const struct surveyed_image *image);
struct scoped_name scope_phase_of_tick(const struct scope *scope,
                                       const struct surveyed_image *image, uint32_t tick);

#endif
