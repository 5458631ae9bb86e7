/* `record`'s rounds of its processes: it samples those that run, and seals the images that end.
 *
 * A visit reads several files, so among many processes one is visited only as it uses CPU time.
 * Its CPU clock tells that at a fiftieth of the cost. A process that has not run is as it was, and
 * its last sample is repeated under a new time. So no sample is ever more than two seconds from
 * the next, unless rounds are. */
#ifndef RUN_ROUNDS_H
#define RUN_ROUNDS_H

#include "run/arrivals.h"
#include "trace/events.h"
#include "trace/seal.h"

struct round_image {
    struct image_name name;
    struct sample_record last; /* as last written */
    uint64_t check_at_ns;
    uint64_t unchanged_ns; /* when its clock was last seen to be as in `last` */
    bool has_clock, has_ended;
};

/* A zeroed one with the first three set is ready. */
struct rounds {
    const struct control *control;
    struct sealer *sealer; /* may be null */
    uint64_t period_ns;
    struct arrivals arrivals;
    VEC(struct round_image) images; /* those not yet sealed */
    size_t next, first_turn;        /* places among those, in this round */
};

/* Starts a round or goes on with one, until it is done or the deadline has passed. True if it is
 * done. This and the next add SAMPLE records to `samples`. */
bool rounds_advance(struct rounds *rounds, record_list *samples, uint64_t deadline_ns);
void rounds_visit_all(struct rounds *rounds, record_list *samples);
void rounds_free(struct rounds *rounds);

#endif
