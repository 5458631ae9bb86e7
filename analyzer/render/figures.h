/* The pieces that every view of a profile prints alike, as text or Markdown. */
#ifndef RENDER_FIGURES_H
#define RENDER_FIGURES_H

#include "model/profile.h"
#include "render/table.h"

/* A metric in its unit, with ~ before an estimate and ≤ before an upper bound. */
struct short_text format_metric(const struct profile *profile, const struct tally *tally,
                                enum metric metric);
/* The same, followed for an estimate by its 95% error: ~2.10 MiB ±4% */
struct short_text format_metric_with_error(const struct profile *profile, const struct tally *tally,
                                           enum metric metric);
void table_metric(struct table *table, const struct profile *profile, const struct tally *tally,
                  enum metric metric);
/* A number column under the metric's label. Unless it is the first, it is spare. */
void table_metric_column(struct table *table, enum metric metric);

/* A node's location_text, as a cell. */
void table_location(struct table *table, const struct profile *profile, uint32_t node);
/* A stack on one line from its site outwards, less wrappers: "a ← b ← main". Allocated. */
char *stack_text(const struct profile *profile, uint32_t node, size_t max_frames);
/* A stack from the metric's owner outwards, a frame to a line with file and line, indented. */
void render_stack(const struct output *out, const struct profile *profile, uint32_t node,
                  enum metric metric, size_t max_frames);

/* What follows a sum over several processes, and their peak, which is one process's. Both are ""
 * if there is only one. Allocated. */
char *sum_scope_text(const struct profile *profile);
char *peak_scope_text(const struct profile *profile);

/* What was recorded, for how long and under which filter; then any limitations. */
void render_profile_header(const struct output *out, const struct profile *profile);
void render_wait_histogram(const struct output *out, const struct tally *tally);
/* Begins a line like those of render_totals. */
void render_line_title(const struct output *out, const char *title);
/* Ends such a line and begins another. With no title, it goes on from the last. */
void render_next_line(const struct output *out, const char *title);
/* A few lines of heap and lock figures, with rates. */
void render_totals(const struct output *out, const struct profile *profile,
                   const struct tally *tally);
/* A table of the main metrics in two profiles. */
void render_against_baseline(const struct output *out, const struct profile *base,
                             const struct tally *base_tally, const struct profile *profile,
                             const struct tally *tally);

#endif
