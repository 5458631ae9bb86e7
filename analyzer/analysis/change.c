#include "analysis/change.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* Percentiles come in buckets this wide, so noisy runs can give equal values. */
#define LEAST_TIMING_NOISE 0.02

static struct sample summarise(const struct observations *side, double offset, double floor,
                               bool timing)
{
    double *values = xcalloc(side->count, sizeof *values);
    for (size_t i = 0; i < side->count; i++)
        values[i] = side->values[i] + offset;
    struct sample sample = sample_summarise(values, side->count, floor);
    free(values);
    if (side->count > 1) {
        double sampling = side->variance / pow(sample.centre + floor, 2);
        double least = fmax(sampling, timing ? pow(LEAST_TIMING_NOISE, 2) : 0);
        sample.log_variance = fmax(sample.log_variance, least);
    }
    return sample;
}

struct change change_measure(const struct observations sides[SIDES], double floor, bool timing)
{
    double least = INFINITY, most = -INFINITY;
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < sides[side].count; i++) {
            least = fmin(least, sides[side].values[i]);
            most = fmax(most, sides[side].values[i]);
        }
    }
    /* Logarithms need values of one sign. */
    double offset = fmax(-least, 0);
    struct change change = {.spread = most - least};
    for (int side = 0; side < SIDES; side++) {
        change.samples[side] = summarise(&sides[side], offset, floor, timing);
        if (sides[side].count == 1)
            change.sampling_variance += sides[side].variance;
    }
    change.base = change.samples[SIDE_BASE].centre - offset;
    change.new = change.samples[SIDE_NEW].centre - offset;
    return change;
}

bool change_is_uncertain(const struct change *change)
{
    return change->sampling_variance > 0 || change->samples[SIDE_BASE].log_variance > 0 ||
           change->samples[SIDE_NEW].log_variance > 0;
}

struct interval change_interval(const struct change *change, double alpha)
{
    enum { AS_GOOD_AS_NORMAL = 200 }; /* degrees of freedom */
    struct interval interval =
        sample_change_interval(&change->samples[SIDE_BASE], &change->samples[SIDE_NEW], alpha);
    if (change->sampling_variance > 0) {
        double margin =
            student_t_critical(alpha, AS_GOOD_AS_NORMAL) * sqrt(change->sampling_variance);
        interval.low -= margin;
        interval.high += margin;
    }
    return interval;
}

int change_compare(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    const double differences[] = {a->base - b->base, a->new - b->new, a->spread - b->spread};
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

double percent_of(double amount, double base)
{
    if (base == 0)
        return amount == 0 ? 0 : NAN;
    return 100 * amount / fabs(base);
}
