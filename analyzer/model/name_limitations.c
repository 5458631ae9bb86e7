#include "model/name_limitations.h"

#include "heaplock/system_path.h"
#include "model/limitations.h"
#include "model/names.h"

#include <math.h>

#define TOP_SHARE 0.05
#define MOST_SHARE 0.5

enum { MODULES_LISTED = 3 };

struct stripped_module {
    const char *name;
    double share; /* of its unnamed sites */
};

/* Of the bytes, the waits or the CPU time. */
static double largest_share_of(const struct profile *profile, const struct tally *tally)
{
    static const enum metric metrics[] = {METRIC_BYTES, METRIC_WAIT_NS, METRIC_CPU_NS};
    double largest = 0;
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        largest = fmax(largest, metric_value(profile, tally, metrics[i]) /
                                    metric_value(profile, &profile->totals, metrics[i]));
    return largest;
}

static int compare_shares(const void *left, const void *right)
{
    const struct stripped_module *a = left, *b = right;
    return (a->share < b->share) - (a->share > b->share);
}

/* Stripped system binaries are the rule, so they get a note only where they hide the answer. What
 * the runtimes keep for themselves is never that. */
static void add_stripped_modules(struct profile *profile)
{
    VEC(struct stripped_module) modules = {0};
    vec_each (function, &profile->functions) {
        if (!function->unnamed || function->wrapper || !hl_path_is_system(function->module))
            continue;
        size_t place = 0;
        while (place < modules.count && modules.items[place].name != function->module_name)
            place++;
        if (place == modules.count)
            vec_push(&modules, (struct stripped_module){.name = function->module_name});
        modules.items[place].share += largest_share_of(profile, &function->self);
    }
    vec_sort(&modules, compare_shares);
    char *names = NULL;
    size_t listed = 0;
    for (; listed < modules.count && listed < MODULES_LISTED &&
           modules.items[listed].share > TOP_SHARE;
         listed++)
        text_append(&names, "%s%s", listed ? " and " : "", modules.items[listed].name);
    if (listed)
        limitation_add(profile, "symbols", false,
                       "%s %s stripped, so top sites have no name: install %s, or run `heaplock "
                       "symbols --debuginfod` on the capture.",
                       names, listed > 1 ? "are" : "is",
                       listed > 1 ? "their dbgsym or debuginfo packages"
                                  : "its dbgsym or debuginfo package");
    free(names);
    vec_free(&modules);
}

static double share_through(const struct profile *profile, const char *name)
{
    struct tally total = function_total_sums(profile, profile_find_function(profile, name));
    return largest_share_of(profile, &total);
}

/* Even with its flags, node runs a little code that its map leaves out. */
static void add_missing_perf_maps(struct profile *profile)
{
    bool has_node = false, has_jvm = false, has_names = false;
    vec_each (function, &profile->functions) {
        bool is_of_new_module =
            function == profile->functions.items || function->module != function[-1].module;
        has_node |= is_of_new_module && module_is_node(function->module);
        has_jvm |= is_of_new_module && module_is_jvm(function->module);
        has_names |=
            role_is_script(profile->index->roles.items[function - profile->functions.items]);
    }
    if (!has_node && !has_jvm)
        return;
    bool has_unnamed = !has_names && share_through(profile, GENERATED_CODE_NAME) > 0;
    if (has_node && (has_unnamed || share_through(profile, "Builtins_InterpreterEntryTrampoline") >
                                        (has_names ? MOST_SHARE : 0)))
        limitation_add(profile, "symbols", false,
                       "JavaScript functions have no names: give node the flags --perf-basic-prof "
                       "--interpreted-frames-native-stack.");
    if (has_jvm && has_unnamed)
        limitation_add(
            profile, "symbols", false,
            "Java methods have no names: give java the flags -XX:+UnlockDiagnosticVMOptions "
            "-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer, and let it exit by itself.");
}

void name_limitations_add(struct profile *profile)
{
    add_stripped_modules(profile);
    add_missing_perf_maps(profile);
}
