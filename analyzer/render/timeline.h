/* A timeline as sparklines, CSV or JSON. docs/long-running.md lists the keys. */
#ifndef RENDER_TIMELINE_H
#define RENDER_TIMELINE_H

#include "analysis/timeline.h"

#include <jansson.h>

/* {schema, complete, limitations, from_ns, to_ns, interval_ns,
 *  series: [{key, title, unit, meaning}], commands: [{time_ns, action, name}],
 *  total: {intervals}, processes: [{pid, command, cpus, start_ns, end_ns, running, intervals,
 *          phases: [{name, start_ns, end_ns}], pauses: [{start_ns, end_ns}], trims}]}
 * An interval is {start_ns, end_ns, recorded_ns, allocs, bytes, acquisitions, contended, each
 * series' key}, and in a process also {phase, segments: {NAME: runs}, metrics: {NAME: value}}. */
json_t *timeline_json(const struct timeline *timeline);

#endif
