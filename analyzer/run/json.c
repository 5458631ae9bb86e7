#include "run/json.h"

#include "render/json.h"
#include "trace/describe.h"

#include <math.h>

static void add_leaks(json_t *row, const struct leak_result *leaks)
{
    bool done = leaks->outcome == HL_CHECK_DONE;
    json_object_update_new(row, json_pack("{so so so ss?}", "lost_bytes",
                                          json_figure(done ? (double)leaks->lost_bytes : NAN),
                                          "lost_allocs",
                                          json_figure(done ? (double)leaks->lost_allocs : NAN),
                                          "held_ns", json_figure((double)leaks->held_ns), "reason",
                                          done ? NULL : check_outcome_text(leaks->outcome)));
}

json_t *control_report_json(const struct control_report *report)
{
    json_t *processes = json_array();
    vec_each (process, &report->processes) {
        json_t *row = json_pack("{sI so ss sb so}", "pid", (json_int_t)process->pid, "command",
                                json_text(process->command), "outcome",
                                control_outcome_name(process->outcome), "recording",
                                process->recording, "phase", json_text(process->phase));
        if (process->was_searched)
            add_leaks(row, &process->leaks);
        json_array_append_new(processes, row);
    }
    return json_pack("{si sI sI so}", "schema", JSON_SCHEMA, "running", (json_int_t)report->running,
                     "size_bytes", (json_int_t)report->size_bytes, "processes", processes);
}

json_t *run_json(const struct run *run)
{
    return json_pack("{so so so so sI sI sb sb sb}", "name", json_text(run->name), "path",
                     json_text(run->path), "command", json_text(run->command), "note",
                     json_text(run->note), "written_unix_ns", (json_int_t)run->written_unix_ns,
                     "size_bytes", (json_int_t)run->size_bytes, "packed", run->packed, "live",
                     run->live, "pinned", run->pinned);
}

json_t *runs_json(const struct runs *runs)
{
    json_t *rows = json_array();
    vec_each (run, &runs->list)
        json_array_append_new(rows, run_json(run));
    return json_pack("{si so}", "schema", JSON_SCHEMA, "runs", rows);
}
