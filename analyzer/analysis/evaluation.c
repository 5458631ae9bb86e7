#include "analysis/evaluation.h"

#include "analysis/rank.h"
#include "base/clock.h"

#include <math.h>

enum { SITES_KEPT = 5 };

/* Where no holder was charged, the waiters are the next best thing. */
static enum metric fallback_for(enum metric metric)
{
    return metric == METRIC_CAUSED_WAIT_NS ? METRIC_WAIT_NS : metric;
}

void evidence_feeds(struct feed feeds[EVIDENCE_FEEDS], struct evidence *evidence,
                    const struct filter *filter)
{
    static const struct filter everything;
    evidence->filter = filter ?: &everything;
    bool ranks[METRIC_COUNT] = {0};
    for (enum signal_rule rule = 0; rule < RULE_COUNT; rule++)
        ranks[signal_site_metric(rule)] = ranks[fallback_for(signal_site_metric(rule))] = true;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (ranks[metric])
            vec_push(&evidence->history.sums, metric_table[metric].sum);
    feeds[0] = timeline_feed(&evidence->timeline, filter, (struct timeline_options){0});
    feeds[1] = stack_history_feed(&evidence->history, &evidence->timeline, filter);
}

void evidence_free(struct evidence *evidence)
{
    timeline_free(&evidence->timeline);
    stack_history_free(&evidence->history);
}

/* The signal's metric in its process and time, by site. */
static struct breakdown sum_by_site(const struct signal *signal, const struct evidence *evidence)
{
    const struct profile *profile = evidence->history.profile;
    struct history_query query = {.image = signal->image,
                                  .from_ns = signal->from_ns,
                                  .to_ns = signal->to_ns,
                                  .sum = metric_table[signal->site_metric].sum,
                                  .only_large_blocks = signal->rule == RULE_LARGE_BLOCK_GROWTH &&
                                                       !evidence->filter->sizes.count};
    int64_t *by_node = stack_history_sum(&evidence->history, query);
    struct breakdown sites = {0};
    for (uint32_t node = 0; node < profile->nodes.count; node++) {
        if (!by_node[node])
            continue;
        struct tally tally = {0};
        tally.sums[query.sum] = by_node[node];
        uint32_t site = node_site(profile, node);
        breakdown_add(&sites, node_function_id(profile, site), site, fabs((double)by_node[node]),
                      &tally);
    }
    free(by_node);
    return sites;
}

static void find_sites(struct signal *signal, const struct evidence *evidence)
{
    const struct profile *profile = evidence->history.profile;
    struct breakdown sites = sum_by_site(signal, evidence);
    if (!sites.parts.count) {
        signal->site_metric = fallback_for(signal->site_metric);
        sites = sum_by_site(signal, evidence);
    }
    if (!sites.parts.count)
        return;
    ranking ranked = breakdown_rank(&sites, profile, signal->site_metric, SIZE_MAX);
    double whole = 0;
    vec_each (site, &ranked)
        whole += fmax(site->value, 0);
    vec_each (site, &ranked) {
        const struct location *location = node_location(profile, sites.parts.items[site->id].node);
        if (signal->sites.count < SITES_KEPT && site->value > 0 && site->value * 100 >= whole)
            vec_push(&signal->sites,
                     (struct culprit){xstrdup(site->name), location_text(profile, location),
                                      site->value, 100 * site->value / whole});
    }
    vec_free(&ranked);
    breakdown_free(&sites);
}

struct evaluation evaluation_make(const struct evidence *evidence, bool two_point)
{
    const struct timeline *timeline = &evidence->timeline;
    struct evaluation evaluation = {0};
    if (two_point || (evidence->filter->from && evidence->filter->to &&
                      timeline->to_ns - timeline->from_ns < SIGNAL_LEAST_SECONDS * SECOND_NS))
        signals_find_between_ends(&evaluation, timeline);
    else
        signals_find(&evaluation, timeline);
    vec_each (signal, &evaluation.signals)
        find_sites(signal, evidence);
    signals_lead_with_deadlocks(&evaluation, evidence->history.profile);
    return evaluation;
}
