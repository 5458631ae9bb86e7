/* Reads captures into a profile, in memory that depends on their stacks and not their length. */
#ifndef MODEL_LOAD_H
#define MODEL_LOAD_H

#include "base/error.h"
#include "model/profile.h"
#include "trace/record.h"

struct loader;

/* A counter that passed the filter's process, thread, segment, stack, lock and size selectors. */
struct observed_counter {
    const struct hl_counter *counter; /* its ids are the image's own; use those below */
    uint32_t process, thread, node, lock;
    uint32_t tick;    /* index within the image */
    uint64_t time_ns; /* the tick's start */
    /* It also passed --phase, --from and --to, so it is in the profile. Heap counters that did
     * not are still shown, since the live heap of a range depends on what came before it. */
    bool selected;
    /* What its frees add to growth. They are selected by the phase in which they were made. */
    struct amount shrinkage;
};

/* Whether any of it is in the profile. */
static inline bool observed_counts(const struct observed_counter *observed)
{
    return observed->selected || observed->shrinkage.bytes;
}

/* Adds to a tally what the counter added to the profile, apart from the peak. */
void observed_add_to(struct tally *tally, const struct profile *profile,
                     const struct observed_counter *observed);

/* Follows a load. Any callback may be null. `profile` is still growing: processes and captures
 * are final, ids are stable, but pointers into it are not, and tallies, sites and `wrapper` flags
 * are not ready. Images come one after another, and only those that --pid selects. */
struct observer {
    void *context;
    void (*begin_process)(void *context, const struct profile *profile, uint32_t process);
    void (*counter)(void *context, const struct profile *profile,
                    const struct observed_counter *counter);
    /* Every other record of an image, unfiltered. Then, after a capture's last image, those of
     * its events file, with `process` set to NO_PROCESS. */
    void (*record)(void *context, struct loader *loader, uint32_t capture, uint32_t process,
                   const struct record *record);
    void (*end_process)(void *context, const struct profile *profile, uint32_t process);
};

#define NO_PROCESS UINT32_MAX

/* For an observer's `record`: these turn the current image's ids into the profile's. */
const struct profile *loader_profile(const struct loader *loader);
uint32_t loader_node(struct loader *loader, uint32_t image_node);
uint32_t loader_lock(struct loader *loader, uint32_t image_lock);
uint32_t loader_context_thread(struct loader *loader, uint32_t image_context);
/* The innermost segment's name, or null. Names last as long as the profile. */
const char *loader_context_segment(struct loader *loader, uint32_t image_context);
const char *loader_name(struct loader *loader, uint32_t image_name);
/* The filter, piece by piece. */
bool loader_selects_context(struct loader *loader, uint32_t image_context);
bool loader_selects_node(struct loader *loader, uint32_t image_node);
bool loader_selects_lock(struct loader *loader, uint32_t image_lock);

struct load_options {
    const struct filter *filter;     /* null selects everything */
    const struct observer *observer; /* may be null */
    /* Reads no stacks and no symbols: only totals, processes, threads, phases, segments, size
     * classes and limitations are filled, and the filter must not name functions or locks. */
    bool totals_only;
    /* If not null, selects the one image with this serial, in place of --pid. */
    const uint32_t *only_serial;
    /* Gives figures even if the range begins or ends in a stall: for a caller that looks at the
     * stalls itself, or only ranks. */
    bool may_cut_stalls;
    /* Called now and then with the fraction done, and last with 1. May be null. */
    void (*progress)(double fraction);
};

/* Merges the captures at `paths`. Null with an error if one is unusable, or if the filter's range
 * or size is invalid. Damage that leaves something to read gives an incomplete profile. */
struct profile *profile_load(const char *const *paths, size_t path_count,
                             const struct load_options *options, struct error *error);

#endif
