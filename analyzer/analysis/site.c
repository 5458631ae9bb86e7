#include "analysis/site.h"

#include "model/lookup.h"

#include <math.h>

#define WORTHWHILE_SHARE_PCT 10.0
#define WORTHWHILE_P95_NS 100e3
#define DOMINANT_CALLER_PCT 50.0

uint32_t *matching_nodes(const struct profile *profile, const char *pattern, bool innermost)
{
    bool *matches = locations_matching(profile, pattern);
    uint32_t *found = xcalloc(profile->nodes.count, sizeof *found);
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        found[node] = found[node_parent(profile, node)];
        if (matches[profile->nodes.items[node].location] && (innermost || !found[node]))
            found[node] = node;
    }
    free(matches);
    return found;
}

static void judge_share(struct site *site, const struct profile *profile)
{
    double share = metric_value(profile, &site->tally, METRIC_ALLOC_SHARE_PCT);
    if (isnan(share))
        return;
    bool high = share >= WORTHWHILE_SHARE_PCT;
    /* Rounding must not carry a figure across the line that it is being compared with. */
    findings_add(&site->findings, high ? "alloc_share_high" : "alloc_share_low",
                 "Its alloc share is %.1f%% (%s of %s), %s 10%%: %s.",
                 high ? share : fmin(share, WORTHWHILE_SHARE_PCT - 0.1),
                 format_bytes((double)site->tally.sums[SUM_BYTES]).text,
                 format_bytes((double)profile->all_bytes).text, high ? "at or above" : "below",
                 high ? "allocation here is worth work" : "work on allocation can be deferred");
}

static void judge_wait(struct site *site, const struct profile *profile)
{
    const int64_t *sums = site->tally.sums;
    double p95_ns = metric_value(profile, &site->tally, METRIC_WAIT_P95_NS);
    if (isnan(p95_ns))
        return;
    if (!sums[SUM_ACQUISITIONS]) {
        findings_add(&site->findings, "wait_p95_low", "It took no lock, so it has no lock wait.");
        return;
    }
    bool high = p95_ns >= WORTHWHILE_P95_NS;
    findings_add(&site->findings, high ? "wait_p95_high" : "wait_p95_low",
                 "Its p95 lock wait is %s (%s of %s acquisitions waited), %s 100 µs: %s.",
                 format_ns(p95_ns).text, format_count((double)sums[SUM_CONTENDED]).text,
                 format_count((double)sums[SUM_ACQUISITIONS]).text, high ? "at or above" : "below",
                 high ? "locking here is worth work" : "work on locking can be deferred");
}

double site_cpu_share_pct(const struct site *site, const struct profile *profile)
{
    return 100 * metric_value(profile, &site->tally, METRIC_CPU_NS) /
           (double)profile->samples.all_ns[false];
}

static void judge_cpu(struct site *site, const struct profile *profile)
{
    double share = site_cpu_share_pct(site, profile),
           all_ns = (double)profile->samples.all_ns[false];
    if (isnan(share))
        return;
    double error = 100 * metric_error(profile, &site->tally, METRIC_CPU_NS) / all_ns;
    double doubt = 100 * metric_doubt(profile, METRIC_CPU_NS, true) / all_ns;
    bool high = share - error >= WORTHWHILE_SHARE_PCT,
         low = share + error + doubt < WORTHWHILE_SHARE_PCT;
    findings_add(&site->findings,
                 high  ? "cpu_share_high"
                 : low ? "cpu_share_low"
                       : "cpu_share_unsure",
                 "Its CPU share is %.1f%% ± %.1f (~%s of ~%s), %s.", share, error,
                 format_ns((double)site->tally.sums[SUM_CPU_NS]).text, format_ns(all_ns).text,
                 high            ? "above 10%: its speed is worth work"
                 : low           ? "below 10%: work on its speed can be deferred"
                 : doubt > error ? "but may be above 10%: some CPU time has no whole stack"
                                 : "too near 10% to tell: record for longer, or raise --cpu-rate");
}

static void judge_callers(struct site *site, const struct profile *profile)
{
    enum metric base = metric_table[site->metric].base;
    ranking top = breakdown_rank(&site->callers, profile, base, 1);
    double share =
        top.count ? metric_share_pct(profile, top.items->tally, &site->tally, base) : NAN;
    const char *name =
        top.count
            ? profile->functions
                  .items[node_function_id(profile, site->callers.parts.items[top.items->id].node)]
                  .short_name
            : NULL;
    if (share > DOMINANT_CALLER_PCT)
        findings_add(&site->findings, "dominant_caller",
                     "One caller makes over 50%%: %s, with %.1f%% of its %s.", name, share,
                     metric_table[base].label);
    else if (!isnan(share))
        findings_add(&site->findings, "no_dominant_caller",
                     "No caller makes over 50%%: the largest is %s, with %.1f%% of its %s.", name,
                     share, metric_table[base].label);
    vec_free(&top);
}

static void name_site(struct site *site, const struct profile *profile, const char *pattern)
{
    bool *locations = locations_matching(profile, pattern);
    bool *counted = xcalloc(profile->functions.count, sizeof *counted);
    for (size_t i = 1; i < profile->locations.count; i++) {
        const struct location *location = &profile->locations.items[i];
        if (!locations[i] || counted[location->function])
            continue;
        counted[location->function] = true;
        const struct function *function = &profile->functions.items[location->function];
        /* An address stands for one call, and not for the function around it. */
        site->name = site->functions++ || (function->unnamed && location->other_name &&
                                           strcmp(location->other_name, pattern) == 0)
                         ? pattern
                         : function->name;
    }
    free(counted);
    free(locations);
}

void site_analyse(struct site *site, const struct profile *profile, const char *pattern,
                  enum metric metric, bool choose_metric)
{
    *site = (struct site){.name = pattern, .metric = metric};
    name_site(site, profile, pattern);
    uint32_t *matches = matching_nodes(profile, pattern, false);
    vec_each (stack, &profile->stacks)
        if (matches[stack->node])
            tally_add_compact(&site->tally, &stack->tally);
    const int64_t *sums = site->tally.sums;
    if (choose_metric && !sums[SUM_ALLOCS] && sums[SUM_ACQUISITIONS])
        site->metric = sums[SUM_WAIT_NS] ? METRIC_WAIT_NS : METRIC_ACQUISITIONS;
    else if (choose_metric && !sums[SUM_ALLOCS] && (sums[SUM_CPU_NS] || sums[SUM_BLOCKED_NS]))
        site->metric = sums[SUM_CPU_NS] >= sums[SUM_BLOCKED_NS] ? METRIC_CPU_NS : METRIC_BLOCKED_NS;

    vec_each (stack, &profile->stacks) {
        if (!matches[stack->node])
            continue;
        double weight = stack_metric_value(profile, stack, metric_table[site->metric].base);
        struct tally tally = compact_tally_expand(&stack->tally);
        uint32_t caller = node_caller(profile, matches[stack->node]);
        breakdown_add(&site->callers, node_function_id(profile, caller), caller, weight, &tally);
        uint32_t owner = stack_owner(stack, site->metric);
        breakdown_add(&site->sources, node_function_id(profile, owner), owner, weight, &tally);
    }
    free(matches);
    judge_share(site, profile);
    judge_wait(site, profile);
    judge_cpu(site, profile);
    judge_callers(site, profile);
}

void site_free(struct site *site)
{
    tally_clear(&site->tally);
    breakdown_free(&site->callers);
    breakdown_free(&site->sources);
    findings_free(&site->findings);
}
