/* Locks, with their waiters and holders, as text, Markdown or JSON. */
#ifndef RENDER_LOCKS_H
#define RENDER_LOCKS_H

#include "analysis/lock_breakdown.h"
#include "render/figures.h"
#include "render/json.h"

/* `top` limits the locks, and each one's lists; 0 gives about a screen. */
void render_locks(const struct output *out, const struct profile *profile, enum metric by,
                  size_t top);
/* The values for the keys "locks" and "other_waits". */
json_t *locks_json(const struct profile *profile, enum metric by, size_t top);
json_t *other_waits_json(const struct profile *profile, size_t top);

#endif
