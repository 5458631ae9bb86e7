/* Records that are written one by one, and so are limited in rate: spans, long waits, metrics. */
#ifndef RECORD_TIMELINE_H
#define RECORD_TIMELINE_H

#include "stream/stream.h"

/* Any thread. Past the limit it counts a loss instead. */
void timeline_put(enum hl_record_tag tag, const uint64_t *fields, size_t count);
void timeline_set_metric(const char *name, double value);

/* Renews the allowance, and writes the metrics' held-back values. Needs the recorder lock. */
void timeline_end_tick(uint64_t elapsed_ns);

#endif
