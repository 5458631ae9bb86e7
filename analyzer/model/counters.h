/* Passes each counter through the filter, and adds it to everything that it is part of. */
#ifndef MODEL_COUNTERS_H
#define MODEL_COUNTERS_H

#include "model/sink.h"

/* It borrows all three. The view may change between images. */
struct counter_sums *counter_sums_create(const struct image_view *view, struct peak_sums *peaks,
                                         const struct sink *sink);
void counter_sums_free(struct counter_sums *sums);
/* Of all waits so far, whatever the filter. */
uint64_t counter_sums_wait_ns(const struct counter_sums *sums);
/* What --suppress has left out of leaked_bytes so far. */
uint64_t counter_sums_suppressed_bytes(const struct counter_sums *sums);

void counters_begin_image(struct counter_sums *sums);
/* Only the sink needs `tick_ns`, the start of the record's tick. */
void counters_take(struct counter_sums *sums, const struct counts_record *counts, uint64_t tick_ns);
/* For a counter that is in no tick, such as the piece of an open wait that begins at `time_ns`. */
void counters_take_open(struct counter_sums *sums, const struct hl_counter *counter,
                        uint64_t time_ns);
/* Pages are touched long after they are mapped, so this goes by the phase at that time. */
void counters_take_resident_growth(struct counter_sums *sums, const struct hl_counter *counter,
                                   uint64_t time_ns, struct scoped_name phase);
void counters_end_image(struct counter_sums *sums);

#endif
