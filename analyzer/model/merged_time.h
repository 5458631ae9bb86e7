/* The times that folding has merged, within which events cannot be placed. */
#ifndef MODEL_MERGED_TIME_H
#define MODEL_MERGED_TIME_H

#include "base/vec.h"
#include "trace/record.h"

typedef VEC(struct merged_time) merged_times;

/* Sorts them, and makes one of those that overlap. The rest expect that. */
void merged_times_join(merged_times *times);
/* The one that holds a time, or null. */
const struct merged_time *merged_time_at(const merged_times *times, uint64_t time_ns);
/* The one that has events both before a time and from it on, or null. */
const struct merged_time *merged_time_cut_at(const merged_times *times, uint64_t time_ns);

#endif
