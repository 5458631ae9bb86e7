/* What the patterns that users type stand for: functions and files on a capture's stacks, and those
 * that its programs have though they never were on one. A name without its scope stands for the one
 * function that ends in it, unless some function has just that name. */
#ifndef MODEL_LOOKUP_H
#define MODEL_LOOKUP_H

#include "base/error.h"
#include "model/profile.h"
#include "model/survey/survey.h"

/* True if the pattern matches a function of the profile or, if its feed sought the pattern, of its
 * binaries. Otherwise the error says so, with the candidates or the nearest names. */
bool profile_has_function(const struct profile *profile, const char *pattern, struct error *error);
/* Whether a function that was not found may be there all the same: a program is stripped, or gone.
 */
bool profile_may_hide_function(const struct profile *profile, const char *pattern);
/* The same for a source file that a filter names. */
bool profile_has_file(const struct profile *profile, const char *pattern, struct error *error);
/* Whether each location is in a function that the pattern stands for. Allocated. */
bool *locations_matching(const struct profile *profile, const char *pattern);

bool lookup_matches(const struct profile *profile, const char *pattern, struct function_name name);
/* The functions that a short name could be, as "'a::f' or 'b::f'". Allocated; null unless there are
 * several. */
char *lookup_candidates(const struct profile *profile, const char *pattern);

/* For a load: notes the patterns, before each capture works out the short names, and after it looks
 * for the sought ones that are on no stack. `sought` may be null; files are sought along with it.
 */
void lookup_begin(struct profile *profile, const struct filter *filter, const text_list *sought);
void lookup_short_names(struct profile *profile, const struct survey *survey);
void lookup_in_symbols(struct profile *profile, struct symbols *symbols);

/* These exist in libc, but the stack of an allocation or a wait ends at their caller. So they would
 * seem to have nothing but samples. */
bool function_is_hooked(const char *name);
/* Says so, and returns false. */
bool refuse_hooked_function(const char *name, struct error *error);

#endif
