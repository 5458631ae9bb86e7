#include "analysis/hot_spots.h"

struct nearest_code hot_spot_nearest_code(const struct profile *profile, uint32_t function,
                                          enum metric metric)
{
    double *by_function = xcalloc(profile->functions.count, sizeof *by_function);
    double *by_location = xcalloc(profile->locations.count, sizeof *by_location), whole = 0;
    struct nearest_code nearest = {0};
    vec_each (stack, &profile->stacks) {
        if (node_function_id(profile, stack->node) != function)
            continue;
        uint32_t site = node_function_id(profile, stack->site);
        double amount = stack_metric_value(profile, stack, metric);
        whole += amount;
        by_location[profile->nodes.items[stack->site].location] += amount;
        if ((by_function[site] += amount) > by_function[nearest.function])
            nearest.function = site;
    }
    for (uint32_t id = 1; id < profile->locations.count; id++)
        if (profile->locations.items[id].function == nearest.function &&
            by_location[id] > by_location[nearest.location])
            nearest.location = id;
    nearest.share_pct = 100 * by_function[nearest.function] / whole;
    free(by_function);
    free(by_location);
    return nearest;
}
