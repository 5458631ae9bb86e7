/* Reads captures into profiles, in memory that depends on their stacks and not their length.
 *
 * Each capture is read twice, however many filters there are: once by its survey, and once in a
 * pass that hands every record to each feed. */
#ifndef MODEL_LOAD_H
#define MODEL_LOAD_H

#include "model/sink.h"

/* A filter, the profile that is built from what it selects, and a sink that follows along. */
struct feed {
    const struct filter *filter; /* null selects everything */
    struct sink sink;
    struct profile **profile; /* takes the profile if all goes well; null if it is not wanted */
    /* Patterns that profile_has_function will be asked about; may be null. */
    const text_list *sought_functions;
    /* Builds no call tree: only totals, processes, threads, phases, segments, size
     * classes and limitations are filled, and the filter must not name functions or locks. */
    bool totals_only;
    /* Gives figures even if the range begins or ends in a stall: for a caller that looks at the
     * stalls itself, or only ranks. */
    bool may_cut_stalls;
};

struct load {
    const char *const *paths; /* of the captures, which are merged */
    size_t path_count;
    /* Called now and then with the fraction done, and last with 1. May be null. */
    void (*progress)(double fraction);
};

/* False with an error if a capture is unusable, or if a filter's range or size is invalid. Damage
 * that leaves something to read gives incomplete profiles. Feeds are served in their order. */
bool load_feeds(struct load load, const struct feed *feeds, size_t feed_count, struct error *error);

/* The same for one capture and one feed. Returns its profile, or null. */
struct profile *profile_load(const char *path, struct feed feed, struct error *error);

#endif
