/* Notes on code that has no name where a name would be the answer, each with its cure. */
#ifndef MODEL_NAME_LIMITATIONS_H
#define MODEL_NAME_LIMITATIONS_H

#include "model/profile.h"

/* For a profile that has been summed. */
void name_limitations_add(struct profile *profile);

#endif
