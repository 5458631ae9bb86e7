#include "render/check.h"

#include <math.h>

enum {
    SITES = 5,
    PHASES = 8,
    HEADROOM_PCT = 10,
    THREADED_HEADROOM_PCT = 25,
    THREADED_PEAK_HEADROOM_PCT = 100
};

static int headroom_pct(bool is_threaded, enum metric metric)
{
    return !is_threaded                  ? HEADROOM_PCT
           : metric == METRIC_PEAK_BYTES ? THREADED_PEAK_HEADROOM_PCT
                                         : THREADED_HEADROOM_PCT;
}

/* Timings differ from run to run, so a first budget has only counts. */
static void write_limits(FILE *file, const struct profile *profile, const struct tally *tally,
                         bool whole_run)
{
    static const enum metric metrics[] = {METRIC_ALLOCS, METRIC_BYTES, METRIC_PEAK_BYTES,
                                          METRIC_LEAKED_BYTES, METRIC_ACQUISITIONS};
    bool is_threaded = profile_is_threaded(profile);
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        const struct metric_info *info = &metric_table[metrics[i]];
        double value = metric_value(profile, tally, metrics[i]);
        if (isnan(value) || (profile->hidden_heap && info->domain == DOMAIN_HEAP) ||
            (info->domain == DOMAIN_LOCKS &&
             (profile->hidden_locks || tally->sums[SUM_WAIT_ONLY_ACQUISITIONS] ||
              (is_threaded && !whole_run))) ||
            (!whole_run && info->kind != METRIC_FLOW))
            continue;
        double most = value + floor(value * headroom_pct(is_threaded, metrics[i]) / 100);
        bool in_kib = info->unit == UNIT_BYTES && most >= 100 * 1024;
        char *key = budget_key(metrics[i]);
        fprintf(file, "%s = %.0f%s  # measured: %s\n", key, in_kib ? ceil(most / 1024) : most,
                in_kib ? "KiB" : "", format_value(info->unit, value).text);
        free(key);
    }
}

/* A name that a budget file cannot spell gets no rule. */
static void write_rule(FILE *file, const struct profile *profile, const char *key, const char *name,
                       const struct tally *tally)
{
    char *printable = text_printable(name);
    if (strcmp(printable, name) == 0 && !strpbrk(name, "\"*?[]")) {
        const char *quote = strpbrk(name, " #;'") ? "\"" : "";
        fprintf(file, "\n[%s %s]\n%s = %s%s%s\n", key, name, key, quote, name, quote);
        fputs(strcmp(key, "function") == 0 ? "optional = true\n" : "", file);
        write_limits(file, profile, tally, false);
    }
    free(printable);
}

void budget_write_first(FILE *file, const struct profile *profile)
{
    fprintf(
        file,
        "# Each limit is %d%% above what was measured%s. Keep the rules that matter, and tighten "
        "them.\n# An optional rule is skipped once its function is renamed or removed.\n\n[whole "
        "run]\n",
        headroom_pct(profile_is_threaded(profile), METRIC_ALLOCS),
        profile_is_threaded(profile) ? ", and the peak more" : "");
    write_limits(file, profile, &profile->totals, true);
    for (size_t i = 0; i < profile->phases.count && i < PHASES; i++)
        write_rule(file, profile, "phase", profile->phases.items[i].name,
                   &profile->phases.items[i].tally);
    ranking sites = rank_functions(profile, METRIC_BYTES, false);
    ranking_finish(&sites, SITES);
    vec_each (site, &sites) {
        const struct function *function = &profile->functions.items[site->id];
        if (!function->unnamed && !function->wrapper)
            write_rule(file, profile, "function", function->name,
                       function_total(profile, function));
    }
    vec_free(&sites);
}
