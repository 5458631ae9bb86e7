#include "analysis/evaluation.h"

#include "analysis/rank.h"
#include "base/clock.h"

#include <math.h>

enum { SITES_KEPT = 5, LEAST_SHARE_PCT = 1, LEAST_GROWTH_SHARE_PCT = 5 };

/* Where no holder was charged, the waiters are the next best thing. */
static enum metric fallback_for(enum metric metric)
{
    return metric == METRIC_CAUSED_WAIT_NS ? METRIC_WAIT_NS
           : metric == METRIC_CPU_NS       ? METRIC_ALLOCS
                                           : metric;
}

void evidence_feeds(struct feed feeds[EVIDENCE_FEEDS], struct evidence *evidence,
                    const struct filter *filter)
{
    static const struct filter everything;
    evidence->filter = filter ?: &everything;
    bool ranks[METRIC_COUNT] = {[METRIC_MAPPED_GROWTH_BYTES] = true};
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

/* For each node, in the signal's process and time. Allocated. */
static int64_t *sum_by_node(const struct signal *signal, const struct evidence *evidence,
                            enum metric metric)
{
    return stack_history_sum(
        &evidence->history,
        (struct history_query){.image = signal->image,
                               .from_ns = signal->from_ns,
                               .to_ns = signal->to_ns,
                               .sum = metric_table[metric].sum,
                               .only_large_blocks = signal->rule == RULE_LARGE_BLOCK_GROWTH &&
                                                    !evidence->filter->sizes.count});
}

static struct breakdown sum_by_site(const struct signal *signal, const struct evidence *evidence,
                                    enum metric metric)
{
    const struct profile *profile = evidence->history.profile;
    int64_t *by_node = sum_by_node(signal, evidence, metric);
    /* These two are about the bytes that were freed again. */
    int64_t *kept = signal->rule == RULE_ALLOC_CHURN || signal->rule == RULE_FRAGMENTATION
                        ? sum_by_node(signal, evidence, METRIC_GROWTH_BYTES)
                        : NULL;
    struct breakdown sites = {0};
    for (uint32_t node = 0; node < profile->nodes.count; node++) {
        struct tally tally = {0};
        int64_t *sum = &tally.sums[metric_table[metric].sum];
        *sum = by_node[node];
        sum_add(sum, kept && kept[node] > 0 ? -kept[node] : 0);
        uint32_t site = node_site(profile, node);
        if (*sum)
            breakdown_add(&sites, node_function_id(profile, site), site, fabs((double)*sum),
                          &tally);
    }
    free(by_node);
    free(kept);
    return sites;
}

/* Adds the sites with some of a metric, scaled down if they have more than `most` in all. Returns
 * what they have. Until find_sites divides it, a site's share is an amount. */
static double add_sites(struct signal *signal, const struct evidence *evidence, enum metric metric,
                        double most)
{
    const struct profile *profile = evidence->history.profile;
    struct breakdown sites = sum_by_site(signal, evidence, metric);
    if (!sites.parts.count) {
        breakdown_free(&sites);
        return 0;
    }
    ranking ranked = breakdown_rank(&sites, profile, metric, SIZE_MAX);
    double whole = 0;
    vec_each (site, &ranked)
        whole += fmax(site->value, 0);
    for (size_t i = 0; i < ranked.count && i < SITES_KEPT && ranked.items[i].value > 0; i++) {
        const struct ranked *site = &ranked.items[i];
        const struct location *location = node_location(profile, sites.parts.items[site->id].node);
        vec_push(&signal->sites,
                 (struct culprit){xstrdup(site->name), location_text(profile, location),
                                  site->value, site->value * fmin(most / whole, 1), metric});
    }
    vec_free(&ranked);
    breakdown_free(&sites);
    return fmin(whole, most);
}

static int by_falling_share(const void *left, const void *right)
{
    const struct culprit *a = left, *b = right;
    int order = (a->share_pct < b->share_pct) - (a->share_pct > b->share_pct);
    return order ? order : strcmp(a->name, b->name);
}

static void find_sites(struct signal *signal, const struct evidence *evidence)
{
    enum metric metric = signal->site_metric;
    bool is_of_rss = signal->rss_growth_bytes > 0;
    double whole =
        add_sites(signal, evidence, metric, is_of_rss ? signal->heap_share_bytes : INFINITY);
    if (is_of_rss)
        whole += add_sites(signal, evidence, METRIC_MAPPED_GROWTH_BYTES, INFINITY);
    else if (!signal->sites.count)
        whole = add_sites(signal, evidence, signal->site_metric = fallback_for(metric), INFINITY);
    if (metric == METRIC_CPU_NS && signal->site_metric != metric)
        signal->action =
            "Record with --cpu to see where it goes; these sites allocate most often meanwhile.";
    whole = fmax(whole, signal->rss_growth_bytes);
    vec_sort(&signal->sites, by_falling_share);
    double least_pct = metric == METRIC_GROWTH_BYTES ? LEAST_GROWTH_SHARE_PCT : LEAST_SHARE_PCT;
    size_t kept = 0;
    vec_each (site, &signal->sites) {
        site->share_pct *= 100 / whole;
        if (kept < SITES_KEPT && site->share_pct >= least_pct) {
            signal->sites.items[kept++] = *site;
        } else {
            free(site->name);
            free(site->location);
        }
    }
    signal->sites.count = kept;
    signal->site_metric = kept ? signal->sites.items->metric : signal->site_metric;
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
