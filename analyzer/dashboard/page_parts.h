/* The parts of the page's data, each named after its type in types.js. */
#ifndef DASHBOARD_PAGE_PARTS_H
#define DASHBOARD_PAGE_PARTS_H

#include "analysis/pruned_tree.h"
#include "analysis/sliced_run.h"
#include "render/json.h"

/* Profile. `max_nodes` also bounds its functions and cells. */
json_t *page_profile_json(const struct sliced_run *run, size_t max_nodes, bool has_source);
/* Add to a Profile: its code, with what the commands give for each function; and its owners. */
void page_add_code(json_t *object, const struct profile *profile, const struct pruned_tree *tree,
                   size_t max_nodes, bool has_source);
void page_add_owners(json_t *object, const struct profile *profile, const struct owners *owners);
/* Source[], for the paths that `file_ids` numbers from 1. */
json_t *page_sources_json(const struct profile *profile, const struct pruned_tree *tree,
                          json_t *file_ids, size_t most_bytes);

/* Timeline. */
json_t *page_timeline_json(const struct timeline *timeline, const struct sliced_run *run);

/* Info, and Metric[]. */
json_t *page_info_json(const struct profile *profile, const struct timeline *timeline);
json_t *page_metrics_json(void);
/* Figures, of the few metrics that tables of processes, phases and segments show. */
json_t *page_figures_json(const struct profile *profile, const struct tally *tally);

/* Unit. */
const char *page_unit_name(enum unit unit);

/* Columns, which take far less room than an object for each row. Rows are set in order. */
void columns_set(json_t *table, const char *key, size_t row, double value);
void columns_set_sums(json_t *table, size_t row, const int64_t sums[TALLY_SUMS]);
void columns_set_metrics(json_t *table, size_t row, const struct profile *profile,
                         const struct tally *tally);

#endif
