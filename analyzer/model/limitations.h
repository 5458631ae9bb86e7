/* Says what a profile's figures do not cover, and marks the metrics that were not measured. */
#ifndef MODEL_LIMITATIONS_H
#define MODEL_LIMITATIONS_H

#include "model/scope.h"

/* What the last limitations say, summed over captures. A zeroed one is ready. */
struct shortfalls {
    uint64_t losses[HL_LOSS_KINDS];
    size_t processes, heapless_processes;
    bool misses_blocking; /* some process's recorder saw only pthread's locks */
    size_t captures, cpu_captures, blocked_captures; /* all, and those with such samples */
    struct hl_delay delay;
    uint64_t suppressed_bytes;
    uint64_t duration_ns, wait_ns; /* to compare the delay with, so whatever the filter */
};

void limitation_add(struct profile *profile, const char *id, bool loss, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* For the metrics that this IF_ condition leaves unmeasured. */
void limitation_mark_partial(struct profile *profile, unsigned condition, const char *reason);
/* Once the capture has been read, which is when its damage is known. */
void limitations_add_capture(const struct scope *scope, struct shortfalls *shortfalls);
void limitations_add_last(struct profile *profile, const struct selection *selection,
                          const struct shortfalls *shortfalls);

#endif
