#include "analysis/growth.h"

#include "base/id_map.h"
#include "model/lookup.h"

#include <math.h>

enum { MOST_MOVES = 256 };

/* The offsets of functions without a name move at every rebuild. */
static const char *lasting_name(const struct function *function)
{
    return function->unnamed && strstr(function->name, "+0x") ? function->module_name
                                                              : function->name;
}

/* Numbers things by a hash, and sums each side's amounts. */
struct sums {
    struct id_map ids;
    VEC(struct sum {
        struct site_growth growth;
        double stack_growth;
    }) all;
};

static struct sum *sum_for(struct sums *sums, uint64_t key)
{
    uint32_t id = id_map_intern(&sums->ids, key ?: 1, (uint32_t)sums->all.count + 1);
    vec_extend_to(&sums->all, id);
    return &sums->all.items[id - 1];
}

static void sums_free(struct sums *sums)
{
    id_map_free(&sums->ids);
    vec_free(&sums->all);
}

static uint64_t hash_with(uint64_t hash, const char *name)
{
    do
        hash = (hash ^ (uint8_t)*name) * UINT64_C(0x100000001b3);
    while (*name++);
    return hash;
}

/* A hash of the names on each node's stack. Allocated. */
static uint64_t *path_keys(const struct profile *profile)
{
    uint64_t *keys = xcalloc(profile->nodes.count, sizeof *keys);
    for (uint32_t node = 1; node < profile->nodes.count; node++)
        keys[node] = hash_with(keys[node_parent(profile, node)] + 1,
                               lasting_name(node_function(profile, node)));
    return keys;
}

static void add_paths(struct sums *paths, const struct profile *profile, enum metric metric,
                      bool is_new)
{
    uint64_t *keys = path_keys(profile);
    vec_each (stack, &profile->stacks) {
        double value = stack_metric_value(profile, stack, metric);
        uint32_t owner = stack_owner(stack, metric);
        if (isnan(value) || value == 0)
            continue;
        struct site_growth *path = &sum_for(paths, keys[owner])->growth;
        path->name = lasting_name(node_function(profile, owner));
        *(is_new ? &path->new : &path->base) += value;
        path->node = is_new ? stack->node : path->node;
    }
    free(keys);
}

static double gain_of(const struct site_growth *site)
{
    return site->new - site->base;
}

static int compare_gains(const void *left, const void *right)
{
    const struct site_growth *a = left, *b = right;
    return (gain_of(b) > gain_of(a)) - (gain_of(b) < gain_of(a)) ?: strcmp(a->name, b->name);
}

/* A function that was renamed, or split off another, gains about what that one loses. */
static void undo_moves(site_growths *sites)
{
    for (size_t i = 0; i < sites->count && i < MOST_MOVES; i++) {
        struct site_growth *site = &sites->items[i], *giver = NULL;
        if (site->base != 0 || site->new <= 0)
            continue;
        vec_each (other, sites)
            if (gain_of(other) <= -site->new / 2 && gain_of(other) >= -site->new * 1.1 &&
                (!giver || fabs(gain_of(other) + site->new) < fabs(gain_of(giver) + site->new)))
                giver = other;
        if (giver) {
            site->base = -gain_of(giver);
            giver->base = giver->new;
        }
    }
}

/* What functions that are gone did may have been split among several new ones. */
static void undo_splits(site_growths *sites)
{
    double given = 0, taken = 0;
    vec_each (site, sites) {
        given += site->new == 0 ? site->base : 0;
        taken += site->base == 0 ? site->new : 0;
    }
    vec_each (site, sites)
        if (site->base == 0 && given >= 0.9 * taken && given <= 1.1 * taken)
            site->base = site->new;
}

site_growths sites_that_grew(const struct profile *base, const struct profile *new,
                             enum metric metric)
{
    struct sums paths = {0}, by_site = {0};
    add_paths(&paths, base, metric, false);
    add_paths(&paths, new, metric, true);
    vec_each (path, &paths.all) {
        struct sum *site = sum_for(&by_site, hash_with(1, path->growth.name));
        site->growth.name = path->growth.name;
        site->growth.base += path->growth.base;
        site->growth.new += path->growth.new;
        if (gain_of(&path->growth) > site->stack_growth) {
            site->stack_growth = gain_of(&path->growth);
            site->growth.node = path->growth.node;
        }
    }
    site_growths sites = {0};
    vec_each (site, &by_site.all)
        vec_push(&sites, site->growth);
    vec_sort(&sites, compare_gains);
    undo_moves(&sites);
    undo_splits(&sites);
    vec_sort(&sites, compare_gains);
    while (sites.count && gain_of(&sites.items[sites.count - 1]) <= 0)
        sites.count--;
    sums_free(&paths);
    sums_free(&by_site);
    return sites;
}

/* From 0 for the same work to 1 for none in common. */
static double unlikeness(const struct tally *a, const struct tally *b)
{
    static const int sums[] = {SUM_ALLOCS, SUM_BYTES, SUM_ACQUISITIONS};
    double most = 0;
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        double x = (double)a->sums[sums[i]], y = (double)b->sums[sums[i]];
        most = x == y ? most : fmax(most, fabs(x - y) / fmax(x, y));
    }
    return most;
}

static bool is_active(const struct profile *profile, const struct function *function)
{
    return function && !tally_is_empty(function_total(profile, function));
}

const char *function_renamed_to(const struct profile *base, const struct profile *new,
                                const char *pattern)
{
    const double alike = 0.5;
    const struct function *old = NULL, *best = NULL;
    bool *matches = locations_matching(base, pattern);
    vec_each (location, &base->locations)
        if (!old && matches[location - base->locations.items] &&
            is_active(base, &base->functions.items[location->function]))
            old = &base->functions.items[location->function];
    free(matches);
    double least = INFINITY;
    vec_each (function, &new->functions) {
        if (!old || function->unnamed || !is_active(new, function) ||
            is_active(base, profile_find_function(base, function->name)) ||
            unlikeness(function_total(base, old), function_total(new, function)) > alike)
            continue;
        /* Its own part tells it from a caller that was renamed too. */
        double distance = unlikeness(function_total(base, old), function_total(new, function)) +
                          unlikeness(&old->self, &function->self) / 2;
        best = distance < least ? function : best;
        least = fmin(least, distance);
    }
    return best ? best->name : NULL;
}
