/* Rankings of what is left at exit, in the order that a person would want to read them. */
#ifndef ANALYSIS_LEAKS_H
#define ANALYSIS_LEAKS_H

#include "analysis/rank.h"

/* ranking_finish, except that for lost blocks the rows with some lost directly come first. */
size_t leaks_finish_ranking(ranking *list, enum metric metric, size_t top);

/* What the C and C++ runtimes keep for themselves is nothing that a user can free. These leave it
 * out of leaked_bytes and leaked_allocs, unless it is known to be lost. */
bool leaks_set_runtime_apart(enum metric metric);
struct tally leaks_of_runtime(const struct profile *profile);
ranking leaks_rank_stacks(const struct profile *profile, enum metric metric);
/* For each function, its self or its total with those left out. Allocated; their histograms are
 * borrowed. */
struct tally *leaks_by_function(const struct profile *profile, bool inclusive);

#endif
