/* Every metric, described once for filters, renderers, diffs and budgets. */
#ifndef MODEL_METRIC_H
#define MODEL_METRIC_H

#include "base/units.h"
#include "model/tally.h"

struct profile;

enum metric {
    METRIC_ALLOCS,
    METRIC_BYTES,
    METRIC_LEAKED_BYTES,
    METRIC_PEAK_BYTES,
    METRIC_TEMPORARY_ALLOCS,
    METRIC_ALLOC_SHARE_PCT,
    METRIC_ACQUISITIONS,
    METRIC_CONTENDED,
    METRIC_WAIT_NS,
    METRIC_WAIT_P50_NS,
    METRIC_WAIT_P95_NS,
    METRIC_WAIT_P99_NS,
    METRIC_WAIT_MAX_NS,
    METRIC_CONTENDED_WAIT_P95_NS,
    METRIC_HOLD_NS,
    METRIC_CAUSED_WAIT_NS,
    METRIC_LOCKED_ALLOCS,
    METRIC_LOCKED_BYTES,
    METRIC_LEAKED_ALLOCS,
    METRIC_GROWTH_BYTES, /* allocated less freed in the selected time; may be negative */
    METRIC_REALLOCS,
    METRIC_FAILED_TRIES,
    METRIC_TIMEOUTS,
    METRIC_IDLE_NS,
    METRIC_COUNT,
};

enum metric_kind {
    METRIC_FLOW,      /* adds up over stacks and over time, so it has a rate */
    METRIC_LEVEL,     /* adds up over stacks only: peak, leaks, share */
    METRIC_STATISTIC, /* does not add up: percentiles and the maximum */
};

struct metric_info {
    const char *key;   /* wait_p95_ns */
    const char *label; /* p95 wait */
    enum unit unit;
    enum metric_kind kind;
    bool about_locks;
    bool timing;      /* depends on scheduling, so it differs between identical runs */
    bool sampled;     /* an estimate in a sampled capture */
    enum metric base; /* itself, or for a statistic or share the sum to split it by */
    const char *explanation;
};

extern const struct metric_info metric_table[METRIC_COUNT];

/* Takes a key in any letter case, with or without its _ns or _pct, with - for _, and the short
 * forms peak, leaked, temporary, growth, share, p50, p95 and p99. The error suggests keys. */
bool metric_parse(const char *text, enum metric *metric, struct error *error);

/* NAN if the profile did not measure it. */
double metric_value(const struct profile *profile, const struct tally *tally, enum metric metric);
/* Per second of recorded time, or NAN. */
double metric_rate(const struct profile *profile, const struct tally *tally, enum metric metric);
/* As a percentage of the metric in `whole`, or NAN if that is 0. */
double metric_share_pct(const struct profile *profile, const struct tally *tally,
                        const struct tally *whole, enum metric metric);
bool metric_is_estimate(const struct profile *profile, enum metric metric);
/* Half the width of the 95% confidence interval: 0 if exact, NAN if it cannot be told. */
double metric_error(const struct profile *profile, const struct tally *tally, enum metric metric);

#endif
