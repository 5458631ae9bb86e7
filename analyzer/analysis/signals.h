/* Fixed rules over a timeline. Each signal stands alone: there is no overall score. */
#ifndef ANALYSIS_SIGNALS_H
#define ANALYSIS_SIGNALS_H

#include "analysis/timeline.h"

enum signal_rule {
    RULE_CPU_SUSTAINED,
    RULE_CPU_RISING,
    RULE_HEAP_GROWTH,
    RULE_LARGE_BLOCK_GROWTH,
    RULE_RSS_GROWTH,
    RULE_RETENTION,
    RULE_FRAGMENTATION,
    RULE_ALLOC_SUSTAINED,
    RULE_ALLOC_RISING,
    RULE_ALLOC_CHURN,
    RULE_LOCK_BURDEN,
    RULE_COUNT,
};

enum signal_label { LABEL_NOTABLE, LABEL_INVESTIGATE };
enum signal_confidence { CONFIDENCE_LOW, CONFIDENCE_MEDIUM, CONFIDENCE_HIGH };

enum { SIGNAL_MAX_NUMBERS = 6 };

struct signal_number {
    const char *key; /* null past the last */
    double value;
};

struct signal_site {
    char *name;
    char *location; /* FILE:LINE, or null */
    double value, share_pct;
};

struct signal {
    enum signal_rule rule;
    const char *id, *action;
    enum signal_label label;
    enum signal_confidence confidence;
    uint32_t pid;
    char *command;
    char *summary; /* the numbers, as a sentence */
    struct signal_number numbers[SIGNAL_MAX_NUMBERS];
    const char *site_metric; /* what the sites' values measure, as a JSON key */
    enum series_unit site_unit;
    VEC(struct signal_site) sites; /* largest first */
};

struct evaluation {
    VEC(struct signal) signals; /* those to investigate first */
    VEC(char *) limitations;
};

const char *signal_label_name(enum signal_label label);
const char *signal_confidence_name(enum signal_confidence confidence);

/* Applies every rule to each process of a timeline. Leaves the sites empty. */
void signals_find(struct evaluation *evaluation, const struct timeline *timeline);

/* Reads the capture at `path`, finds its signals and the call sites responsible.
 * Call evaluation_free afterwards, also on failure. */
bool evaluation_load(struct evaluation *evaluation, const char *path, const struct filter *filter,
                     struct error *error);
void evaluation_free(struct evaluation *evaluation);

#endif
