/* The account of thread time, as a line of text or as JSON. */
#ifndef RENDER_THREAD_TIME_H
#define RENDER_THREAD_TIME_H

#include "render/figures.h"
#include "render/json.h"

/* Of all selected processes. Prints nothing if the filter leaves out some of their events. */
void render_thread_time(const struct output *out, const struct profile *profile);
json_t *thread_time_json(const struct process *process);

#endif
