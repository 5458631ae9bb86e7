/* The parts of the page's data, each named after its type in types.js. */
#ifndef DASHBOARD_PAGE_PARTS_H
#define DASHBOARD_PAGE_PARTS_H

#include "analysis/slices.h"
#include "analysis/timeline.h"

#include <jansson.h>

/* Profile. `max_nodes` also bounds its functions and cells. */
json_t *page_profile_json(const struct profile *profile, const struct slices *slices,
                          size_t max_nodes);

/* Timeline. */
json_t *page_timeline_json(const struct timeline *timeline, const struct activities *activities);

/* Info, and Metric[]. */
json_t *page_info_json(const struct profile *profile, const struct timeline *timeline);
json_t *page_metrics_json(void);

/* Unit. */
const char *page_unit_name(enum unit unit);

#endif
