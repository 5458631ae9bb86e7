/* Comparisons, as text, Markdown and JSON. */
#ifndef RENDER_DIFF_H
#define RENDER_DIFF_H

#include "analysis/diff.h"
#include "render/json.h"
#include "render/table.h"

/* `top` limits the functions and locks in each table. */
void render_diff(const struct output *out, const struct diff *diff, size_t top);
/* Its two parts. The first is the rest of a line. */
void render_diff_verdict(const struct output *out, const struct diff *diff);
void render_diff_details(const struct output *out, const struct diff *diff, size_t top);
/* `top` limits "changes". */
json_t *diff_json(const struct diff *diff, size_t top);

/* +12.5%, or "new" for a rise from 0. */
struct short_text format_change_pct(double amount, double base);
/* Bounds on a change: in percent of the base, or in `unit` if that is 0. "" if there are none. */
struct short_text format_interval(struct interval interval, enum unit unit, double base);
/* Four number columns: base, new, change and percent. */
void table_change_columns(struct table *table);
/* Their cells. `suffix` follows each amount, as "/s" does. */
void table_change(struct table *table, enum unit unit, double base, double new, const char *suffix);
/* Sets "base", "new" and "change_pct". Returns `object`. */
json_t *json_add_change(json_t *object, double base, double new);
/* {"low", "high", "low_pct", "high_pct"}, or null if there are no bounds. */
json_t *json_interval(struct interval interval, double base);

#endif
