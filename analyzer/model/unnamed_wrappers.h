/* Knows a stripped program's xmalloc by how it behaves. */
#ifndef MODEL_UNNAMED_WRAPPERS_H
#define MODEL_UNNAMED_WRAPPERS_H

#include "model/profile.h"

/* Gives ROLE_PRIMITIVE to each unnamed function that is short, does nothing but allocate, and gets
 * sizes that differ from one caller to another. A constructor's size is its own. */
void unnamed_wrappers_find(struct profile *profile);

#endif
