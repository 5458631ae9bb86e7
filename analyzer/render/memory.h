/* A process's peak RSS and its parts. */
#ifndef RENDER_MEMORY_H
#define RENDER_MEMORY_H

#include "render/figures.h"
#include "render/json.h"

/* Lines for the selected process with the highest RSS, and for all together. There are none
 * if the filter leaves out some of their events. */
typedef VEC(char *) memory_lines;
memory_lines memory_describe(const struct profile *profile);
void memory_lines_free(memory_lines *lines);

/* Those lines, in the manner of render_totals. */
void render_memory(const struct output *out, const struct profile *profile);
json_t *memory_json(const struct process *process);

#endif
