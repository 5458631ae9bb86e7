#include "model/metric.h"

#include "model/profile.h"

#include <ctype.h>
#include <math.h>

#define Z_95 1.96

static const struct {
    const char *name;
    enum metric metric;
} short_forms[] = {
    {"peak", METRIC_PEAK_BYTES},     {"leaked", METRIC_LEAKED_BYTES},
    {"leaks", METRIC_LEAKED_BYTES},  {"temporary", METRIC_TEMPORARY_ALLOCS},
    {"growth", METRIC_GROWTH_BYTES}, {"share", METRIC_ALLOC_SHARE_PCT},
    {"p50", METRIC_WAIT_P50_NS},     {"p95", METRIC_WAIT_P95_NS},
    {"p99", METRIC_WAIT_P99_NS},
};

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
    for (size_t i = 0; i < COUNT_OF(short_forms); i++) {
        if (strcmp(name, short_forms[i].name) == 0) {
            *metric = short_forms[i].metric;
            return true;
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

static const enum tally_sum metric_sums[METRIC_COUNT] = {
    [METRIC_ALLOCS] = SUM_ALLOCS,
    [METRIC_BYTES] = SUM_BYTES,
    [METRIC_LEAKED_BYTES] = SUM_NET_BYTES,
    [METRIC_PEAK_BYTES] = SUM_PEAK_BYTES,
    [METRIC_TEMPORARY_ALLOCS] = SUM_TEMPORARY_ALLOCS,
    [METRIC_ACQUISITIONS] = SUM_ACQUISITIONS,
    [METRIC_CONTENDED] = SUM_CONTENDED,
    [METRIC_WAIT_NS] = SUM_WAIT_NS,
    [METRIC_HOLD_NS] = SUM_HOLD_NS,
    [METRIC_CAUSED_WAIT_NS] = SUM_CAUSED_WAIT_NS,
    [METRIC_LOCKED_ALLOCS] = SUM_LOCKED_ALLOCS,
    [METRIC_LOCKED_BYTES] = SUM_LOCKED_BYTES,
    [METRIC_LEAKED_ALLOCS] = SUM_NET_ALLOCS,
    [METRIC_GROWTH_BYTES] = SUM_GROWTH_BYTES,
    [METRIC_REALLOCS] = SUM_REALLOCS,
    [METRIC_FAILED_TRIES] = SUM_FAILED_TRIES,
    [METRIC_TIMEOUTS] = SUM_TIMEOUTS,
    [METRIC_IDLE_NS] = SUM_IDLE_NS,
};

static double share_of_all_bytes(const struct profile *profile, double bytes)
{
    return profile->all_bytes ? 100 * bytes / (double)profile->all_bytes : 0;
}

double metric_value(const struct profile *profile, const struct tally *tally, enum metric metric)
{
    if (profile->unmeasured >> metric & 1)
        return NAN;
    switch (metric) {
    case METRIC_ALLOC_SHARE_PCT:
        return share_of_all_bytes(profile, (double)tally->sums[SUM_BYTES]);
    case METRIC_WAIT_P50_NS:
        return tally_wait_percentile_ns(tally, 50, false);
    case METRIC_WAIT_P95_NS:
        return tally_wait_percentile_ns(tally, 95, false);
    case METRIC_WAIT_P99_NS:
        return tally_wait_percentile_ns(tally, 99, false);
    case METRIC_WAIT_MAX_NS:
        return tally->waits ? (double)tally->waits->max_ns : 0;
    case METRIC_CONTENDED_WAIT_P95_NS:
        return tally_wait_percentile_ns(tally, 95, true);
    case METRIC_GROWTH_BYTES:
        return (double)tally->sums[SUM_GROWTH_BYTES];
    default:
        /* A stack's part of a peak is negative if a free was seen just before its allocation. */
        return fmax((double)tally->sums[metric_sums[metric]], 0);
    }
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
    double all = metric_value(profile, whole, metric);
    return all == 0 ? NAN : 100 * metric_value(profile, tally, metric) / all;
}

bool metric_is_estimate(const struct profile *profile, enum metric metric)
{
    const struct metric_info *info = &metric_table[metric];
    return info->sampled &&
           (info->about_locks ? profile->lock_sample_period > 1 : profile->sample_bytes > 0);
}

static double variance_of(const struct tally *tally, enum tally_sum sum)
{
    if ((int)sum < TALLY_VARIANCES)
        return fmax(tally->variances[sum], 0);
    /* A part of the allocations, whose blocks are taken to be of the usual mix. */
    return variance_of(tally, SUM_ALLOCS) * (double)tally->sums[sum] /
           (double)tally->sums[SUM_ALLOCS];
}

/* The longer side of a Poisson score interval. It allows for bytes that no sample fell in, so an
 * estimate of 0 has an error too. */
static double bytes_error(const struct profile *profile, double variance)
{
    double unseen_bytes = Z_95 * Z_95 * (double)profile->sample_bytes / 2;
    return unseen_bytes + sqrt(Z_95 * Z_95 * variance + unseen_bytes * unseen_bytes);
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
    if (metric == METRIC_ACQUISITIONS)
        return Z_95 * sqrt((value - (double)tally->sums[SUM_CONTENDED]) *
                           (double)(profile->lock_sample_period - 1));
    if (info->about_locks)
        return NAN;
    double variance = variance_of(tally, metric_sums[info->base]);
    if (metric == METRIC_ALLOC_SHARE_PCT)
        return share_of_all_bytes(profile, bytes_error(profile, variance));
    if (metric == METRIC_PEAK_BYTES)
        return peak_error(profile, variance);
    if (info->unit == UNIT_BYTES)
        return bytes_error(profile, variance);
    /* With no sample, nothing says how small the missed blocks are, and so how many. */
    return value > 0 ? Z_95 * sqrt(variance) : NAN;
}
