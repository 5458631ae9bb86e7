/* Fixed rules over a timeline. Each signal stands alone: there is no overall score. */
#ifndef ANALYSIS_SIGNALS_H
#define ANALYSIS_SIGNALS_H

#include "analysis/timeline.h"

enum signal_rule {
    RULE_DEADLOCK,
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

enum { SIGNAL_MAX_NUMBERS = 8, SIGNAL_LEAST_SECONDS = 5 };

struct signal_number {
    const char *key; /* null past the last */
    double value;
};

/* A call site that is responsible for a signal. */
struct culprit {
    char *name, *location;
    double value, share_pct;
    enum metric metric;
};

struct signal {
    enum signal_rule rule;
    const char *id, *action;
    enum signal_label label;
    enum signal_confidence confidence;
    uint32_t pid;   /* 0 for all processes together */
    uint32_t image; /* as in the timeline: a pid may be in use in several namespaces */
    char *command;
    uint64_t from_ns, to_ns; /* the time its numbers and sites come from */
    char *summary;           /* the numbers, as a sentence */
    struct signal_number numbers[SIGNAL_MAX_NUMBERS];
    enum metric site_metric; /* what the first site's value measures */
    /* Where RSS grew: by how much, the most that the heap's sites can explain of that, and the key
     * of the part that grew most, or null if that is not known. */
    double rss_growth_bytes, heap_share_bytes;
    const char *part;
    VEC(struct culprit) sites; /* largest first */
};

struct evaluation {
    VEC(struct signal) signals; /* those to investigate first */
    VEC(char *) limitations;
};

const char *signal_label_name(enum signal_label label);
const char *signal_confidence_name(enum signal_confidence confidence);

/* Applies every rule to each process of a timeline. Leaves the sites empty. */
void signals_find(struct evaluation *evaluation, const struct timeline *timeline);

/* Applies the growth rules to the first and last figures alone, with low confidence. */
void signals_find_between_ends(struct evaluation *evaluation, const struct timeline *timeline);

/* Puts a signal for each of the profile's deadlocks before the others, with its sites. */
void signals_lead_with_deadlocks(struct evaluation *evaluation, const struct profile *profile);

/* The metric that a rule's sites are ranked by. */
enum metric signal_site_metric(enum signal_rule rule);

void evaluation_free(struct evaluation *evaluation);

#endif
