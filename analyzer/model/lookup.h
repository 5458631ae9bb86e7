/* Functions that a capture's programs have, whether or not they were ever on a stack. */
#ifndef MODEL_LOOKUP_H
#define MODEL_LOOKUP_H

#include "base/error.h"
#include "model/profile.h"

/* True if the pattern matches a function of the profile or of its binaries. Otherwise the error
 * says so, with the nearest names. */
bool profile_has_function(const struct profile *profile, const char *pattern, struct error *error);

#endif
