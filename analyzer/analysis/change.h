/* How one figure differs between two sets of runs. Shared by `diff` and `ab`. */
#ifndef ANALYSIS_CHANGE_H
#define ANALYSIS_CHANGE_H

#include "base/statistics.h"

enum side { SIDE_BASE, SIDE_NEW, SIDES };

/* The chance that a comparison of like with like reports any change at all. */
#define FALSE_ALARM_RATE 0.05

/* One figure, as each run of a side gave it. */
struct observations {
    const double *values; /* may be negative */
    size_t count;
    double variance; /* of one value, if it is a sampled estimate; else 0 */
};

struct change {
    double base, new; /* the typical run of each side */
    double spread;    /* the greatest value of either side less the least */
    /* Private. */
    struct sample samples[SIDES];
    double sampling_variance;
};

/* `floor` is a positive amount too small to matter. With `timing`, runs that happen to agree are
 * not taken as proof that there is no noise. */
struct change change_measure(const struct observations sides[SIDES], double floor, bool timing);
/* False if both figures are exact, so that the interval is a point whatever `alpha` is. */
bool change_is_uncertain(const struct change *change);
/* Bounds on new less base, which miss the truth with probability `alpha`. */
struct interval change_interval(const struct change *change, double alpha);
/* Orders changes so that those with the same evidence are equal. For qsort. */
int change_compare(const void *left, const void *right);

/* NAN if only `base` is 0. */
double percent_of(double amount, double base);

/* Whether time may only have moved to or from the samples that metric_doubt counts. */
static inline bool change_may_be_doubt(double change, double change_of_doubt)
{
    return change != 0 && change_of_doubt / change <= -0.5;
}

#endif
