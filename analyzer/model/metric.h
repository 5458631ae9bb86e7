/* Metrics, for filters, renderers, diffs, budgets and the page. metric_rows.h defines them. */
#ifndef MODEL_METRIC_H
#define MODEL_METRIC_H

#include "base/units.h"
#include "model/tally.h"

struct profile;

enum metric {
#define SUMMED(name, ...) METRIC_##name,
#define WITH_VARIANCE SUMMED
#define DERIVED SUMMED
#include "model/metric_rows.h"
    METRIC_COUNT,
};

enum metric_kind {
    METRIC_FLOW,      /* adds up over stacks and over time, so it has a rate */
    METRIC_LEVEL,     /* adds up over stacks only: peak, leaks, share */
    METRIC_STATISTIC, /* does not add up: percentiles and the maximum */
};

enum metric_domain { DOMAIN_HEAP, DOMAIN_LOCKS, DOMAIN_MAPPINGS, DOMAIN_SAMPLES };

/* How a value comes from a tally. */
enum metric_formula {
    FORMULA_SUM, /* never below 0 */
    FORMULA_SIGNED_SUM,
    FORMULA_PEAK,       /* a sum as at one moment, which depends on the selected time */
    FORMULA_SHARE,      /* of all bytes, whatever the filter says of code */
    FORMULA_PERCENTILE, /* of waits, by nearest rank */
};

/* What leaves a metric unmeasured. A free says which stack allocated the block, but not when, nor
 * under which lock; and sampling keeps track of few holds. */
enum {
    IF_RANGE = 1 << 0, /* --from or --to */
    IF_LOCK = 1 << 1,  /* --lock */
    IF_SAMPLED = 1 << 2,
    IF_LOCK_AND_SAMPLED = 1 << 3,
    IF_WAIT_ONLY = 1 << 4,       /* of a lock whose holds are not seen */
    IF_BLOCKING_UNSEEN = 1 << 5, /* a recorder that saw only pthread's locks */
    IF_MAPPINGS_UNSEEN = 1 << 6,
    IF_RSS_UNSPLIT = 1 << 7, /* no process's RSS was split into parts */
    IF_UNSEARCHED = 1 << 8,  /* no process was searched for lost blocks */
    IF_SIZE = 1 << 9,        /* --size */
    IF_CPU_UNSAMPLED = 1 << 10,
    IF_BLOCKED_UNSAMPLED = 1 << 11,
};

struct metric_info {
    const char *key;   /* wait_p95_ns */
    const char *label; /* p95 wait */
    enum unit unit;
    enum metric_domain domain;
    enum metric_kind kind;
    const char *short_names[2];
    enum metric_formula formula;
    unsigned percent;     /* of a percentile, */
    enum metric among;    /* and the count of the calls that it ranks */
    bool timing;          /* depends on scheduling, so it differs between identical runs */
    bool sampled;         /* an estimate in a sampled capture */
    bool is_of_innermost; /* its `self` is the innermost frame's, and not the site's */
    enum metric part_of;  /* for one of DOMAIN_SAMPLES that has no variance of its own */
    unsigned unmeasured;
    const char *help;
    enum metric base;   /* itself, or for a statistic or share the sum to split it by */
    enum tally_sum sum; /* the base's */
};

extern const struct metric_info metric_table[METRIC_COUNT];

/* Takes a key in any letter case, with or without its _ns or _pct, with - for _, or a short
 * name. The error suggests keys. */
bool metric_parse(const char *text, enum metric *metric, struct error *error);

/* NAN if the profile did not measure it. */
double metric_value(const struct profile *profile, const struct tally *tally, enum metric metric);
/* Per second of recorded time, or NAN. */
double metric_rate(const struct profile *profile, const struct tally *tally, enum metric metric);
/* As a percentage of the metric in `whole`, or NAN if it is no part of that. A share of the totals'
 * growth is one of all that grew, since what shrank may leave next to nothing. */
double metric_share_pct(const struct profile *profile, const struct tally *tally,
                        const struct tally *whole, enum metric metric);
bool metric_is_estimate(const struct profile *profile, enum metric metric);
/* A percentile is, if it ranks waits for a lock whose other acquisitions are not seen. */
bool metric_is_upper_bound(const struct tally *tally, enum metric metric);
/* Whether, for one lock, it takes the lock's holds to measure it. */
bool metric_needs_holds(enum metric metric);
/* Half the width of the 95% confidence interval: 0 if exact, NAN if it cannot be told. */
double metric_error(const struct profile *profile, const struct tally *tally, enum metric metric);
/* Beyond that error: sampled time that may belong to the totals, or to any one function, though
 * the samples do not say so. 0 for other metrics. */
double metric_doubt(const struct profile *profile, enum metric metric, bool is_of_function);

#endif
