/* Records that are written one by one, and so are limited in rate: spans, long waits, metrics
 * and readings of memory. */
#ifndef RECORD_TIMELINE_H
#define RECORD_TIMELINE_H

#include "stream/stream.h"

enum { TIMELINE_MAX_FIELDS = 8, TIMELINE_HELD_BACK = 4 };

/* A thread's records that found the recorder lock busy. */
struct timeline_queue {
    uint32_t count;
    struct timeline_entry {
        enum hl_record_tag tag;
        uint32_t count;
        uint64_t fields[TIMELINE_MAX_FIELDS];
    } entries[TIMELINE_HELD_BACK];
};

/* Never waits. Past the limit, or with the queue full, it counts a loss instead. */
void timeline_put(struct timeline_queue *queue, enum hl_record_tag tag, const uint64_t *fields,
                  size_t count);
/* Writes the queue, if the recorder lock is free or the caller's. */
void timeline_flush(struct timeline_queue *queue);
void timeline_set_metric(const char *name, double value);

/* Renews the allowance, and writes the metrics' held-back values. Needs the recorder lock. */
void timeline_end_tick(uint64_t elapsed_ns);

#endif
