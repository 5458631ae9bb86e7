/* Cycles of threads that wait for each other, as text, Markdown or JSON. */
#ifndef RENDER_DEADLOCKS_H
#define RENDER_DEADLOCKS_H

#include "render/figures.h"
#include "render/json.h"

/* Prints nothing if there are none. */
void render_deadlocks(const struct output *out, const struct profile *profile);
/* The array for the key "deadlocks". */
json_t *deadlocks_json(const struct profile *profile);

#endif
