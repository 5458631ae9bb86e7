/* Sums stacks into functions, and lock uses into locks. */
#ifndef MODEL_ROLLUP_H
#define MODEL_ROLLUP_H

#include "model/profile.h"

/* Once every capture has been read. It also finds the sites. */
void rollup_profile(struct profile *profile);

#endif
