/* A sink follows a load, to gather what a profile does not keep, such as figures over time.
 *
 * While it runs the profile is still growing: its captures and processes are final and its ids are
 * stable, but pointers into it are not, and tallies, sites and `wrapper` flags are not ready. */
#ifndef MODEL_SINK_H
#define MODEL_SINK_H

#include "model/contexts.h"
#include "model/waits.h"

/* The image being read. It turns the ids in its records into the profile's. */
struct image_view {
    const struct scope *scope;
    const struct surveyed_image *image;
    uint32_t process; /* index in the profile */
    struct stack_table *stacks;
    struct contexts *contexts;
    struct wait_judge *judge;
};

/* A counter that passed the filter's process, thread, segment, stack, lock and size selectors. */
struct seen_counter {
    const struct hl_counter *counter;
    uint32_t node, lock; /* the profile's */
    uint64_t time_ns;    /* its tick's start */
    /* It also passed --phase, --from and --to, so it is in the profile. Heap counters that did
     * not are still shown, since the live heap of a range depends on what came before it. */
    bool selected;
    /* What its frees add to growth. They are selected by the phase in which they were made. */
    struct amount shrinkage;
};

/* Any callback may be null. They come in this order, for each capture; `end` comes once. */
struct sink {
    void *context;
    void (*begin_capture)(void *context, const struct scope *scope);
    /* Images come one after another, and only those that --pid selects. Then come the samples of
     * --cpu, of all images together, with no `judge` in their view. */
    void (*counter)(void *context, const struct image_view *view, const struct seen_counter *seen);
    /* Every other record of an image but FRAME and NODES, unfiltered. Long waits come only if they
     * were for a lock. */
    void (*record)(void *context, const struct image_view *view, const struct record *record);
    /* The records of the events file. */
    void (*event)(void *context, const struct scope *scope, const struct record *record);
    /* With the finished profile, or null if the load failed. */
    void (*end)(void *context, const struct profile *profile);
    /* It takes the counters in place of the profile, whose tallies then mean nothing. */
    bool replaces_tallies;
};

/* Whether any of it is in the profile. */
static inline bool seen_counts(const struct seen_counter *seen)
{
    return seen->selected || seen->shrinkage.bytes;
}

/* Adds to a tally what the counter added to the profile, apart from the peak. */
static inline void seen_add_to(struct tally *tally, const struct image_view *view,
                               const struct seen_counter *seen)
{
    if (seen->selected)
        tally_add_counter(tally, seen->counter, view->image->process.sample_bytes);
    tally_add_amount(tally, SUM_GROWTH_BYTES, seen->shrinkage);
}

#endif
