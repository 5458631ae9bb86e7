/* What a diff keeps of its runs. Private to diff*.c. A "slot" is an index in diff.metrics. */
#ifndef ANALYSIS_DIFF_DATA_H
#define ANALYSIS_DIFF_DATA_H

#include "analysis/diff.h"
#include "base/hash.h"
#include "base/id_map.h"

enum { DIFF_SLOTS = 10, TOTAL_SUBJECT = 0 };

/* For each slot, the mean over each side's runs of the sum that the slot's metric splits by. */
struct side_means {
    double of[DIFF_SLOTS][SIDES];
};

/* A function, a lock or the whole run, matched between runs by name. */
struct subject {
    uint32_t id;
    enum subject_kind kind;
    char *name;
    bool active[SIDES];
    double *values; /* for each slot, the base runs and then the new runs; never rates */
    struct side_means total, self;
    struct side_means variance;      /* of the metric itself, from sampling */
    double wait_only;                /* the most such acquisitions in any one run */
    double leaked_blocks[SIDES];     /* likewise */
    double own_leaked_blocks[SIDES]; /* the mean, without its callees' */
    uint32_t first_caller;           /* an index in `calls`, or 0 */
    UT_hash_handle hh;
};

/* The events under one function's calls to another, wrappers between them aside. */
struct call {
    uint32_t caller, callee;
    uint32_t next_caller; /* of the same callee */
    size_t last_stack;
    struct side_means means;
};

struct pattern_miss {
    char *text;
    size_t runs[SIDES];
};

/* What the base's functions do less of themselves, and what those that it lacks do themselves. */
struct handover {
    double given, taken;
};

struct diff_data {
    VEC(struct subject *) subjects;
    struct subject *by_name[SUBJECT_TOTAL];
    VEC(struct call) calls; /* item 0 is unused */
    struct id_map call_ids;
    size_t stacks_seen;

    size_t added[SIDES];
    double *run_seconds;
    bool unmeasured[SIDES][METRIC_COUNT];
    struct side_means doubts[2]; /* metric_doubt's, for the total and for a function */
    size_t most_threads;         /* that allocated in any one run */
    size_t most_cut_off;         /* of those, beside the first, that still ran at exit */
    bool is_threaded;            /* see profile_is_threaded */
    struct handover handovers[DIFF_SLOTS], block_handover; /* the last is of leaked blocks */
    VEC(struct pattern_miss) misses;
};

static inline size_t diff_run_count(const struct diff *diff)
{
    return diff->runs[SIDE_BASE] + diff->runs[SIDE_NEW];
}

static inline double mean_change(const struct side_means *means, uint32_t slot)
{
    return means->of[slot][SIDE_NEW] - means->of[slot][SIDE_BASE];
}

static inline bool metric_is_of_leaks(enum metric metric)
{
    return metric == METRIC_LEAKED_BYTES || metric == METRIC_LEAKED_ALLOCS ||
           metric_table[metric].unmeasured & IF_UNSEARCHED;
}

/* Call before diff_has_only_moved. */
void diff_sum_handovers(struct diff *diff);
/* Whether the row's subject is on one side only, and another does its work on the other. */
bool diff_has_only_moved(const struct diff *diff, const struct diff_row *row);
/* Whether the whole run moved the same way as the row, by at least half as much. */
bool diff_shows_in_total(const struct diff *diff, const struct diff_row *row);
/* Takes the text, and adds it unless it is already listed. */
void diff_add_limitation(struct diff *diff, char *text);
/* Fills `rows`, with their verdicts, in the order of subjects and slots. */
void diff_judge_rows(struct diff *diff);
/* Finds the causes and their callers, and sorts the rows. */
void diff_rank_rows(struct diff *diff);

#endif
