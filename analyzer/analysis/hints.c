#include "analysis/hints.h"

#include "base/id_map.h"

#include <stdarg.h>

/* A pattern is named if it explains half of a site's allocations, and there are enough to matter.
 */
enum { LEAST_ALLOCS = 8, LEAST_TEMPORARIES = 100 };
/* And a lock, if the waits for it come to this much of the run. */
enum { LEAST_WAIT_PCT = 1 };

enum habit { HABIT_NONE, HABIT_CONTAINER, HABIT_STRING, HABITS };

struct evidence {
    int64_t by_habit[HABITS];
    int64_t under_lock; /* the most under any one contended lock */
    uint32_t lock;
};

void findings_add(findings *list, const char *id, const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    vec_push(list, (struct finding){id, text});
}

void findings_free(findings *list)
{
    vec_each (finding, list)
        free(finding->text);
    vec_free(list);
}

static enum habit habit_of(const char *name)
{
    static const struct {
        const char *part;
        enum habit habit;
    } signs[] = {
        {"::_M_mutate", HABIT_STRING},        {"::_M_append", HABIT_STRING},
        {"basic_stringbuf", HABIT_STRING},    {"std::operator+", HABIT_STRING},
        {"::__grow_by", HABIT_STRING},        {"asprintf", HABIT_STRING},
        {"alloc::fmt::format", HABIT_STRING}, {"String::push", HABIT_STRING},
        {"::_M_realloc_", HABIT_CONTAINER},   {"::_M_default_append", HABIT_CONTAINER},
        {"::_M_rehash", HABIT_CONTAINER},     {"::_M_range_insert", HABIT_CONTAINER},
        {"_back_slow_path", HABIT_CONTAINER}, {"::grow_amortized", HABIT_CONTAINER},
        {"::finish_grow", HABIT_CONTAINER},   {"::reserve_rehash", HABIT_CONTAINER},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(name, signs[i].part))
            return signs[i].habit;
    return HABIT_NONE;
}

static void gather_habits(const struct profile *profile, struct evidence *evidence)
{
    uint8_t *habits = xcalloc(profile->functions.count, sizeof *habits);
    for (size_t i = 0; i < profile->functions.count; i++)
        if (profile->functions.items[i].wrapper)
            habits[i] = (uint8_t)habit_of(profile->functions.items[i].name);
    vec_each (stack, &profile->stacks) {
        uint8_t habit = HABIT_NONE;
        for (uint32_t node = stack->node; node > stack->site; node = node_parent(profile, node))
            if (habits[node_function_id(profile, node)] > habit)
                habit = habits[node_function_id(profile, node)];
        sum_add(&evidence[node_function_id(profile, stack->site)].by_habit[habit],
                stack_sum(stack, SUM_ALLOCS));
    }
    free(habits);
}

static bool is_worth_a_hint(const struct profile *profile, const struct lock *lock)
{
    double wait_ns = (double)lock->tally.sums[SUM_WAIT_NS];
    return wait_ns >= TRIVIAL_WAIT_NS &&
           100 * wait_ns >= LEAST_WAIT_PCT * (double)profile->recorded_ns;
}

static void gather_locks(const struct profile *profile, struct evidence *evidence)
{
    struct id_map slots = {0};
    VEC(int64_t) counts = {0};
    vec_each (use, &profile->lock_uses) {
        if (!is_worth_a_hint(profile, &profile->locks.items[use->lock]))
            continue;
        uint32_t function = node_function_id(profile, node_site(profile, use->node));
        uint32_t slot =
            id_map_intern(&slots, id_pair(function, use->lock), (uint32_t)slots.count + 1);
        vec_extend_to(&counts, slot);
        sum_add(&counts.items[slot - 1], use->tally.sums[SUM_LOCKED_ALLOCS]);
        if (counts.items[slot - 1] > evidence[function].under_lock) {
            evidence[function].under_lock = counts.items[slot - 1];
            evidence[function].lock = use->lock;
        }
    }
    vec_free(&counts);
    id_map_free(&slots);
}

/* Its percentage of the site's allocations, if that is enough for a hint; else 0. */
static double telling_pct(int64_t count, const struct tally *self, int64_t least)
{
    double pct = 100.0 * (double)count / (double)self->sums[SUM_ALLOCS];
    return count >= least && count <= self->sums[SUM_ALLOCS] && pct >= 50 ? pct : 0;
}

static void add_hints(findings *hints, const struct profile *profile, const struct tally *self,
                      const struct evidence *evidence)
{
    double pct = telling_pct(evidence->under_lock, self, LEAST_ALLOCS);
    if (pct > 0)
        findings_add(hints, "alloc_under_lock",
                     "%.0f%% allocated while holding %s, which is contended: allocate first", pct,
                     profile->locks.items[evidence->lock].short_name);
    if ((pct = telling_pct(evidence->by_habit[HABIT_STRING], self, LEAST_ALLOCS)) > 0)
        findings_add(hints, "string_building",
                     "%.0f%% from building strings: reserve, or reuse one buffer", pct);
    else if ((pct = telling_pct(evidence->by_habit[HABIT_CONTAINER], self, LEAST_ALLOCS)) > 0)
        findings_add(hints, "container_growth",
                     "%.0f%% from a container resizing: reserve its size first", pct);
    else if ((pct = telling_pct(self->sums[SUM_REALLOCS], self, LEAST_ALLOCS)) > 0)
        findings_add(hints, "realloc_growth",
                     "%.0f%% are repeated reallocs: size it once, or grow by doubling", pct);
    else if ((pct = telling_pct(self->sums[SUM_TEMPORARY_ALLOCS], self, LEAST_TEMPORARIES)) > 0)
        findings_add(hints, "temporaries",
                     "%.0f%% are short-lived temporaries: use the stack, or reuse a buffer", pct);
}

findings *hints_find(const struct profile *profile)
{
    findings *hints = xcalloc(profile->functions.count, sizeof *hints);
    struct evidence *evidence = xcalloc(profile->functions.count, sizeof *evidence);
    gather_habits(profile, evidence);
    gather_locks(profile, evidence);
    for (size_t i = 0; i < profile->functions.count; i++)
        if (profile->functions.items[i].self.sums[SUM_ALLOCS] > 0)
            add_hints(&hints[i], profile, &profile->functions.items[i].self, &evidence[i]);
    free(evidence);
    return hints;
}

void hints_free(findings *hints, const struct profile *profile)
{
    for (size_t i = 0; i < profile->functions.count; i++)
        findings_free(&hints[i]);
    free(hints);
}
