/* Functions that a capture's programs have, whether or not they were ever on a stack. */
#ifndef MODEL_LOOKUP_H
#define MODEL_LOOKUP_H

#include "base/error.h"
#include "model/profile.h"
#include "symbols/symbols.h"

/* True if the pattern matches a function of the profile or, if its feed sought the pattern, of its
 * binaries. Otherwise the error says so, with the nearest names. */
bool profile_has_function(const struct profile *profile, const char *pattern, struct error *error);

/* For a load: notes the patterns, and after each capture looks for those that are on no stack. */
void lookup_begin(struct profile *profile, const text_list *patterns);
void lookup_in_symbols(struct profile *profile, struct symbols *symbols);

#endif
