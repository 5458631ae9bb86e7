/* Events are placed only by their tick, so some ranges cannot be resolved. Summing the ticks that
 * start in those would give 0, or some other time's figures. These mark the profile instead. */
#ifndef MODEL_RANGE_H
#define MODEL_RANGE_H

#include "model/scope.h"

/* Returns whether the scope holds any recorded time. */
bool range_check(const struct scope *scope, bool may_cut_stalls);
/* For a range that holds none in any capture. */
void range_refuse_unrecorded(struct profile *profile);

#endif
