/* Comparing two small samples of noisy, non-negative measurements. */
#ifndef BASE_STATISTICS_H
#define BASE_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

/* A sample, summarised on a logarithmic scale: a busy machine multiplies a time rather than adds
 * to it, and one slow run then moves the result far less than it would move a plain mean. */
struct sample {
    size_t count;
    double shift;        /* added to each value before its logarithm, so that zeros are usable */
    double centre;       /* the geometric mean; exactly the value, if all are equal */
    double log_variance; /* 0 if all are equal, or there is only one */
};

/* Takes at least one value, and a positive shift. */
struct sample sample_summarise(const double *values, size_t count, double shift);

/* Bounds on `after->centre - before->centre`. */
struct interval {
    double low, high;
};

/* Welch's t interval, which misses the true change with probability `alpha`. Both samples have
 * the same shift. A sample of one borrows the other's variance; if neither varies, the interval
 * is a point. */
struct interval sample_change_interval(const struct sample *before, const struct sample *after,
                                       double alpha);

/* The t for which P(|T| > t) is `alpha`, in Student's distribution. */
double student_t_critical(double alpha, double degrees_of_freedom);

#endif
