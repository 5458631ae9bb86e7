/* The report, as text, Markdown or JSON. */
#ifndef RENDER_REPORT_H
#define RENDER_REPORT_H

#include "render/figures.h"
#include "render/json.h"

struct report_options {
    enum metric by;
    bool by_given;
    size_t top; /* rows in each table; 0 for the defaults */
    bool inclusive, stacks, threads, processes, size_classes;
    const struct profile *baseline; /* or null */
};

void render_report(const struct output *out, const struct profile *profile,
                   const struct report_options *options);
json_t *report_json(const struct profile *profile, const struct report_options *options);

/* The stacks with most of a metric. A `top` of 0 shows a few, shortened. */
void render_stacks(const struct output *out, const struct profile *profile, enum metric by,
                   size_t top);
json_t *stacks_json(const struct profile *profile, enum metric by, size_t top);

/* The tables of render_report that split the run by something other than code. */
void render_commonest_sizes(const struct output *out, const struct profile *profile); /* one line */
void render_size_classes(const struct output *out, const struct profile *profile);
void render_phases_and_segments(const struct output *out, const struct profile *profile,
                                size_t top);
void render_threads(const struct output *out, const struct profile *profile, enum metric by,
                    size_t top);
void render_processes(const struct output *out, const struct profile *profile, enum metric by,
                      size_t top);

#endif
