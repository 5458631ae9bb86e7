/* How long a selection lasted. Processes run side by side, so their times are joined, not added. */
#ifndef MODEL_DURATIONS_H
#define MODEL_DURATIONS_H

#include "model/scope.h"

/* Adds to the durations of the scope's profile and its phases. */
void durations_add(const struct scope *scope);

#endif
