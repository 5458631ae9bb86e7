#include "base/statistics.h"

#include <math.h>

struct sample sample_summarise(const double *values, size_t count, double shift)
{
    struct sample sample = {.count = count, .shift = shift, .centre = values[0]};
    bool varies = false;
    double mean = 0;
    for (size_t i = 0; i < count; i++) {
        varies |= values[i] != values[0];
        mean += log(values[i] + shift) / count;
    }
    if (!varies)
        return sample;
    sample.centre = fmax(exp(mean) - shift, 0);
    for (size_t i = 0; i < count; i++)
        sample.log_variance += pow(log(values[i] + shift) - mean, 2) / (count - 1);
    return sample;
}

/* The regularised incomplete beta function, by its power series. The symmetry keeps x on the side
 * where the terms shrink from the start. */
static double incomplete_beta(double a, double b, double x)
{
    bool mirrored = x > (a + 1) / (a + b + 2);
    if (mirrored) {
        double swapped = a;
        a = b;
        b = swapped;
        x = 1 - x;
    }
    double sum = 1, term = 1;
    for (int n = 0; term > sum * 1e-15; n++) {
        term *= x * (a + b + n) / (a + 1 + n);
        sum += term;
    }
    double log_beta = lgamma(a) + lgamma(b) - lgamma(a + b);
    double value = sum * exp(a * log(x) + b * log1p(-x) - log_beta) / a;
    return mirrored ? 1 - value : value;
}

double student_t_critical(double alpha, double degrees_of_freedom)
{
    double low = 1e-3, high = 1e12;
    while (high > low * (1 + 1e-7)) {
        double t = sqrt(low * high);
        double x = degrees_of_freedom / (degrees_of_freedom + t * t);
        if (incomplete_beta(degrees_of_freedom / 2, 0.5, x) > alpha)
            low = t;
        else
            high = t;
    }
    return high;
}

/* Half the interval's width, on the logarithmic scale. */
static double log_margin(const struct sample *a, const struct sample *b, double alpha)
{
    if (a->count == 1 || b->count == 1) {
        const struct sample *repeated = a->count == 1 ? b : a;
        return student_t_critical(alpha, repeated->count - 1) *
               sqrt(repeated->log_variance * (1 + 1.0 / repeated->count));
    }
    double from_a = a->log_variance / a->count, from_b = b->log_variance / b->count;
    double degrees_of_freedom = pow(from_a + from_b, 2) / (from_a * from_a / (a->count - 1) +
                                                           from_b * from_b / (b->count - 1));
    return student_t_critical(alpha, degrees_of_freedom) * sqrt(from_a + from_b);
}

struct interval sample_change_interval(const struct sample *before, const struct sample *after,
                                       double alpha)
{
    double change = after->centre - before->centre;
    if (before->log_variance == 0 && after->log_variance == 0)
        return (struct interval){change, change};

    /* The cap keeps an interval that says nothing finite. */
    double factor = exp(fmin(log_margin(before, after, alpha), 50));
    double shifted = after->centre + after->shift;
    return (struct interval){
        .low = fmax(shifted / factor - after->shift, 0) - before->centre,
        .high = shifted * factor - after->shift - before->centre,
    };
}
