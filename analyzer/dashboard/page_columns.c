#include "dashboard/page_parts.h"

#include <math.h>

/* Zeros are written only when a later row needs them, so an unused column takes no room. */
void columns_set(json_t *table, const char *key, size_t row, double value)
{
    if (value == 0 || isnan(value))
        return;
    json_t *column = json_object_get(table, key);
    if (!column) {
        column = json_array();
        json_object_set_new(table, key, column);
    }
    json_t *zero = json_integer(0);
    while (json_array_size(column) < row)
        json_array_append(column, zero);
    json_decref(zero);
    json_array_append_new(column, json_figure(value));
}

void columns_set_sums(json_t *table, size_t row, const int64_t sums[TALLY_SUMS])
{
    for (const struct metric_info *info = metric_table; info < metric_table + METRIC_COUNT; info++)
        if (info == &metric_table[info->base])
            columns_set(table, info->key, row, (double)sums[info->sum]);
}

void columns_set_metrics(json_t *table, size_t row, const struct profile *profile,
                         const struct tally *tally)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_table[metric].formula != FORMULA_SHARE)
            columns_set(table, metric_table[metric].key, row, metric_value(profile, tally, metric));
}
