/* glibc maps its arenas, its large blocks and its threads' stacks without passing a hook, and the
 * kernel merges neighbours. Each is known by the header that glibc keeps in it. */
#ifndef RUN_INSPECT_LANDMARKS_H
#define RUN_INSPECT_LANDMARKS_H

#include "run/inspect/regions.h"

/* Appends the pieces of an anonymous region, in order. What has no such header keeps its use. */
void landmarks_divide(region_list *out, struct region region, const struct subject *subject);

#endif
