/* The results of `ctl` and `runs` as JSON. */
#ifndef RUN_JSON_H
#define RUN_JSON_H

#include "run/control.h"
#include "run/runs.h"

#include <jansson.h>

/* {schema, running, size_bytes, processes: [{pid, command, outcome, recording, phase}]} */
json_t *control_report_json(const struct control_report *report);

/* {name, path, command, note, written_unix_ns, size_bytes, packed, live, pinned} */
json_t *run_json(const struct run *run);
/* {schema, runs: [RUN]} */
json_t *runs_json(const struct runs *runs);

#endif
