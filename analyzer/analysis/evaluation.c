/* From signals to the call sites responsible. */
#include "analysis/rank.h"
#include "analysis/signals.h"

#include <math.h>
#include <stdio.h>

enum { SITES_KEPT = 5 };

static void take_sites(struct signal *signal, const struct profile *profile)
{
    if (signal->site_metric == METRIC_CAUSED_WAIT_NS && !profile->totals.sums[SUM_CAUSED_WAIT_NS])
        signal->site_metric = METRIC_WAIT_NS;
    ranking sites = rank_functions(profile, signal->site_metric, false);
    double whole = 0;
    vec_each (site, &sites)
        whole += fmax(site->value, 0);
    ranking_finish(&sites, SITES_KEPT);
    uint32_t *heaviest = heaviest_stacks(profile, signal->site_metric);
    vec_each (site, &sites) {
        const struct location *location =
            node_location(profile, node_site(profile, heaviest[site->id]));
        if (site->value > 0 && site->value * 100 >= whole)
            vec_push(&signal->sites,
                     (struct culprit){xstrdup(site->name), location_text(profile, location),
                                      site->value, 100 * site->value / whole});
    }
    free(heaviest);
    vec_free(&sites);
}

static bool find_sites(struct signal *signal, const char *path, const struct filter *filter,
                       struct error *error)
{
    char from[32], to[32];
    snprintf(from, sizeof from, "%lluns", (unsigned long long)signal->from_ns);
    snprintf(to, sizeof to, "%lluns",
             (unsigned long long)(signal->to_ns > signal->from_ns ? signal->to_ns
                                                                  : signal->from_ns + 1));
    struct filter narrowed = filter_copy(filter);
    narrowed.from = from;
    narrowed.to = to;
    if (signal->rule == RULE_LARGE_BLOCK_GROWTH && !narrowed.sizes.count)
        vec_push(&narrowed.sizes, "128KiB..");
    struct load_options options = {
        .filter = &narrowed, .only_serial = &signal->serial, .may_cut_stalls = true};
    struct profile *profile = profile_load(&path, 1, &options, error);
    bool loaded = profile != NULL;
    if (loaded)
        take_sites(signal, profile);
    profile_free(profile);
    filter_free(&narrowed);
    return loaded;
}

bool signals_find_sites(struct evaluation *evaluation, const char *path,
                        const struct filter *filter, struct error *error)
{
    vec_each (signal, &evaluation->signals)
        if (!find_sites(signal, path, filter, error))
            return false;
    return true;
}

bool evaluation_make(struct evaluation *evaluation, const struct timeline *timeline,
                     const char *path, const struct filter *filter, bool two_point,
                     struct error *error)
{
    static const struct filter everything;
    filter = filter ? filter : &everything;
    *evaluation = (struct evaluation){0};
    if (two_point || (filter->from && filter->to &&
                      (double)(timeline->to_ns - timeline->from_ns) < SIGNAL_LEAST_SECONDS * 1e9))
        signals_find_between_ends(evaluation, timeline);
    else
        signals_find(evaluation, timeline);
    return signals_find_sites(evaluation, path, filter, error);
}

void evaluation_free(struct evaluation *evaluation)
{
    vec_each (signal, &evaluation->signals) {
        vec_each (site, &signal->sites) {
            free(site->name);
            free(site->location);
        }
        vec_free(&signal->sites);
        free(signal->command);
        free(signal->summary);
    }
    vec_each (limitation, &evaluation->limitations)
        free(*limitation);
    vec_free(&evaluation->signals);
    vec_free(&evaluation->limitations);
}
