/* What changed between two sets of runs. docs/comparing.md states the rules.
 *
 *     struct diff *diff = diff_new(&options, base_count, new_count);
 *     diff_add_run(diff, SIDE_BASE, profile);   once for each run; the profile may then be freed
 *     diff_finish(diff);
 */
#ifndef ANALYSIS_DIFF_H
#define ANALYSIS_DIFF_H

#include "analysis/change.h"
#include "model/profile.h"

enum verdict { VERDICT_REGRESSED, VERDICT_IMPROVED, VERDICT_INCONCLUSIVE, VERDICT_UNCHANGED };
enum subject_kind { SUBJECT_FUNCTION, SUBJECT_LOCK, SUBJECT_TOTAL };

/* A zeroed one gives the defaults. */
struct diff_options {
    bool one_metric; /* compare only `metric` */
    enum metric metric;
    bool threshold_given; /* a threshold of 0 also removes the default floors of exact counts */
    double threshold_pct;
    bool floor_given[METRIC_COUNT];
    double floors[METRIC_COUNT];
    bool per_second;
    bool needs_matches; /* a filter that selects nothing of the new runs is no improvement */
};

/* One caller's part of a function's figure, as the mean of each side's runs. */
struct caller_shift {
    const char *name;
    double values[SIDES], shares_pct[SIDES];
};

/* One metric of one function, of one lock, or of the whole run. */
struct diff_row {
    enum subject_kind kind;
    const char *name;
    enum metric metric;
    double base, new;         /* NAN if a run of that side did not measure it */
    struct interval interval; /* of new less base; NAN if single runs can give none */
    enum verdict verdict;
    bool decides;       /* it counts toward the overall verdict */
    bool noticeable;    /* the change seen is past the threshold and the floor */
    bool cause;         /* of a changed function: its changed callees do not explain the change */
    const char *remark; /* why a noticeable change does not decide; or null */
    VEC(struct caller_shift) callers; /* of a cause: those that changed, most first */

    /* Private. */
    uint32_t subject, slot;
    struct change change;
    double margin, weight;
};

struct diff {
    struct diff_options options;
    size_t runs[SIDES];
    double mean_duration_ns[SIDES];
    VEC(enum metric) metrics;

    enum verdict verdict;
    VEC(struct diff_row) rows; /* causes first, and larger changes before smaller */
    size_t tests;              /* distinct uncertain figures, which share FALSE_ALARM_RATE */
    bool complete, sampled;
    bool blames_scheduling; /* for some change, since a side has one run of several threads */
    char *blind_spot; /* why the runs cannot vouch for anything, such as lost events; or null */
    VEC(char *) limitations;

    struct diff_data *data; /* private */
};

struct diff *diff_new(const struct diff_options *options, size_t base_runs, size_t new_runs);
void diff_add_run(struct diff *diff, enum side side, const struct profile *profile);
/* Call once, when every run has been added. */
void diff_finish(struct diff *diff);
void diff_free(struct diff *diff);

/* The whole run's row, or null if that metric was not compared. */
const struct diff_row *diff_total(const struct diff *diff, enum metric metric);
bool diff_is_rate(const struct diff *diff, enum metric metric);
double diff_threshold_pct(const struct diff *diff, enum metric metric);
/* The statistical test behind the intervals, as a phrase; null if there are none. */
const char *diff_test_name(const struct diff *diff);

static inline bool verdict_is_change(enum verdict verdict)
{
    return verdict == VERDICT_REGRESSED || verdict == VERDICT_IMPROVED;
}

const char *verdict_name(enum verdict verdict);
const char *side_name(enum side side);

#endif
