#include "model/metric.h"

const struct metric_info metric_table[METRIC_COUNT] = {
#define DERIVED(name, from, ...) {__VA_ARGS__, .base = METRIC_##from, .sum = SUM_##from},
#define SUMMED(name, ...) DERIVED(name, name, __VA_ARGS__)
#define WITH_VARIANCE SUMMED
#include "model/metric_rows.h"
};
