#include "model/metric.h"

#include "base/suggestions.h"
#include "model/profile.h"

#include <ctype.h>
#include <math.h>
#include <sys/param.h>

#define Z_95 1.96
#define UNTIMED_HOLD_ERROR 0.05 /* the recorder times enough holds to keep to this */

static bool find_metric(const char *name, enum metric *metric)
{
    for (int i = 0; i < METRIC_COUNT; i++) {
        if (!text_starts_with(metric_table[i].key, name))
            continue;
        const char *rest = metric_table[i].key + strlen(name);
        if (!*rest || strcmp(rest, "_ns") == 0 || strcmp(rest, "_pct") == 0) {
            *metric = i;
            return true;
        }
    }
    for (int i = 0; i < METRIC_COUNT; i++) {
        for (size_t k = 0; k < COUNT_OF(metric_table[i].short_names); k++) {
            const char *short_name = metric_table[i].short_names[k];
            if (short_name && strcmp(name, short_name) == 0) {
                *metric = i;
                return true;
            }
        }
    }
    return false;
}

bool metric_parse(const char *text, enum metric *metric, struct error *error)
{
    char *name = xstrdup(text);
    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : tolower((unsigned char)*letter));
    bool found = find_metric(name, metric);
    free(name);
    if (found)
        return true;

    struct suggestions suggestions = {.wanted = text};
    for (int i = 0; i < METRIC_COUNT; i++)
        suggestions_offer(&suggestions, metric_table[i].key);
    char *advice = suggestions_text(&suggestions);
    error_set(error, "'%s' is not a metric%s", text,
              *advice ? advice : "; `heaplock help metrics` lists them");
    free(advice);
    return false;
}

static double share_of_all_bytes(const struct profile *profile, double bytes)
{
    return profile->all_bytes ? 100 * bytes / (double)profile->all_bytes : 0;
}

/* `tally` is only for percentiles, and may be null if there were no waits. */
static double value_of_sum(const struct profile *profile, int64_t sum, const struct tally *tally,
                           enum metric metric)
{
    const struct metric_info *info = &metric_table[metric];
    if (profile->unmeasured[metric])
        return NAN;
    switch (info->formula) {
    case FORMULA_SHARE:
        return share_of_all_bytes(profile, (double)sum);
    case FORMULA_PERCENTILE:
        return tally ? tally_wait_percentile_ns(tally, info->percent, metric_table[info->among].sum)
                     : 0;
    case FORMULA_SIGNED_SUM:
        return (double)sum;
    default:
        /* A stack's part of a peak is negative if a free was seen just before its allocation. */
        return (double)MAX(sum, 0);
    }
}

double metric_value(const struct profile *profile, const struct tally *tally, enum metric metric)
{
    return value_of_sum(profile, tally->sums[metric_table[metric].sum], tally, metric);
}

double stack_metric_value(const struct profile *profile, const struct stack *stack,
                          enum metric metric)
{
    return value_of_sum(profile, stack_sum(stack, metric_table[metric].sum), stack->tally.wide,
                        metric);
}

double metric_rate(const struct profile *profile, const struct tally *tally, enum metric metric)
{
    if (!profile->recorded_ns)
        return NAN;
    return metric_value(profile, tally, metric) * 1e9 / (double)profile->recorded_ns;
}

double metric_share_pct(const struct profile *profile, const struct tally *tally,
                        const struct tally *whole, enum metric metric)
{
    const struct metric_info *info = &metric_table[metric];
    double all = info->formula == FORMULA_SIGNED_SUM && whole == &profile->totals
                     ? (double)profile->rises[info->sum]
                     : metric_value(profile, whole, metric);
    double pct = 100 * metric_value(profile, tally, metric) / all;
    /* A part of a peak can pass the whole by a little. */
    return all > 0 && pct >= 0 && pct <= 101 ? fmin(pct, 100) : NAN;
}

bool metric_is_estimate(const struct profile *profile, enum metric metric)
{
    const struct metric_info *info = &metric_table[metric];
    if (info->domain == DOMAIN_SAMPLES)
        return !profile->unmeasured[metric];
    if (metric == METRIC_HOLD_NS && profile->has_untimed_holds)
        return true;
    return info->sampled && (info->domain == DOMAIN_LOCKS ? profile->lock_sample_period > 1
                                                          : profile->sample_bytes > 0);
}

bool metric_is_upper_bound(const struct tally *tally, enum metric metric)
{
    const struct metric_info *info = &metric_table[metric];
    return info->formula == FORMULA_PERCENTILE && info->among == METRIC_ACQUISITIONS &&
           tally->sums[SUM_WAIT_ONLY_ACQUISITIONS] > 0;
}

bool metric_needs_holds(enum metric metric)
{
    return metric_table[metric].unmeasured & IF_WAIT_ONLY ||
           metric_table[metric].domain == DOMAIN_HEAP;
}

static double variance_of(const struct tally *tally, enum tally_sum sum)
{
    if ((int)sum < TALLY_VARIANCES)
        return fmax(tally->variances[sum], 0);
    /* A part of the allocations, whose blocks are taken to be of the usual mix. */
    return variance_of(tally, SUM_ALLOCS) * (double)tally->sums[sum] /
           (double)tally->sums[SUM_ALLOCS];
}

/* The longer side of a Poisson score interval. It allows for an amount that no sample fell in, so
 * an estimate of 0 has an error too. */
static double poisson_error(double between_samples, double variance)
{
    double unseen = Z_95 * Z_95 * between_samples / 2;
    return unseen + sqrt(Z_95 * Z_95 * variance + unseen * unseen);
}

static double bytes_error(const struct profile *profile, double variance)
{
    return poisson_error((double)profile->sample_bytes, variance);
}

/* With many threads, blocked ones are looked at less often than the rate says. All CPU time
 * together is known, so chance decides only how its samples are shared out. */
static double time_error(const struct profile *profile, const struct tally *tally,
                         enum metric metric)
{
    enum tally_sum sum = metric_table[metric].sum;
    enum tally_sum whole =
        (int)sum < TALLY_VARIANCES ? sum : metric_table[metric_table[metric].part_of].sum;
    double each_ns =
        (double)(whole == SUM_CPU_NS ? profile->samples.period_ns : profile->samples.round_ns);
    double variance = sum == whole ? tally->variances[sum] : (double)tally->sums[sum] * each_ns;
    double all_ns = (double)profile->samples.all_ns[false] + (double)profile->samples.own_ns[false];
    if (whole == SUM_CPU_NS && all_ns > 0)
        variance *= 1 - (double)tally->sums[sum] / all_ns;
    return poisson_error(each_ns, fmax(variance, 0));
}

/* The peak is the highest of many noisy estimates, so it reads high. The highest of n normal
 * errors is about sqrt(2 ln n) deviations. */
static double peak_error(const struct profile *profile, double variance)
{
    double deviations = sqrt(Z_95 * Z_95 + 2 * log(fmax(profile->peak_candidates, 1)));
    return fmax(bytes_error(profile, variance), deviations * sqrt(variance));
}

double metric_error(const struct profile *profile, const struct tally *tally, enum metric metric)
{
    const struct metric_info *info = &metric_table[metric];
    if (!metric_is_estimate(profile, metric))
        return 0;
    double value = metric_value(profile, tally, metric);
    if (isnan(value))
        return NAN;
    if (info->domain == DOMAIN_SAMPLES)
        return time_error(profile, tally, metric);
    if (metric == METRIC_ACQUISITIONS)
        return Z_95 * sqrt(fmax(value - (double)tally->sums[SUM_CONTENDED], 0) *
                           (double)(profile->lock_sample_period - 1));
    if (info->domain == DOMAIN_LOCKS)
        return profile->lock_sample_period > 1 ? NAN : UNTIMED_HOLD_ERROR * value;
    double variance = variance_of(tally, info->sum);
    if (info->formula == FORMULA_SHARE)
        return share_of_all_bytes(profile, bytes_error(profile, variance));
    if (info->formula == FORMULA_PEAK)
        return peak_error(profile, variance);
    if (info->unit == UNIT_BYTES)
        return bytes_error(profile, variance);
    /* With no sample, nothing says how small the missed blocks are, and so how many. */
    return value > 0 ? Z_95 * sqrt(variance) : NAN;
}

double metric_doubt(const struct profile *profile, enum metric metric, bool is_of_function)
{
    const struct metric_info *info = &metric_table[metric];
    const struct sample_facts *facts = &profile->samples;
    if (info->domain != DOMAIN_SAMPLES)
        return 0;
    bool is_blocked = info->unmeasured & IF_BLOCKED_UNSAMPLED;
    uint64_t ns = facts->unplaced_ns[is_blocked];
    if (is_of_function || metric == METRIC_ALLOC_CPU_NS)
        ns += facts->stackless_ns[is_blocked];
    else if (!info->is_of_innermost)
        ns = MAX(ns, facts->unsampled_ns[is_blocked]);
    return (double)ns;
}
