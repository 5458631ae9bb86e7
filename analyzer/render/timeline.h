/* A timeline as sparklines, CSV or JSON. docs/long-running.md lists the keys. */
#ifndef RENDER_TIMELINE_H
#define RENDER_TIMELINE_H

#include "analysis/timeline.h"
#include "render/json.h"
#include "render/table.h"

/* {schema, complete, limitations, from_ns, to_ns, interval_ns,
 *  commands: [{time_ns, action, name}],
 *  total: {intervals}, processes: [{pid, command, cpus, start_ns, end_ns, running, intervals,
 *          phases: [{name, start_ns, end_ns}], pauses: [{start_ns, end_ns}], trims}]}
 * An interval is {start_ns, end_ns, recorded_ns, allocs, bytes, acquisitions, contended, each
 * series' key}, and in a process also {phase, segments: {NAME: runs}, metrics: {NAME: value}}. */
json_t *timeline_json(const struct timeline *timeline);
void timeline_write_csv(FILE *file, const struct timeline *timeline);
/* `top` limits the processes. */
void render_timeline(const struct output *out, const struct timeline *timeline, size_t top);

#endif
