/* What one profile has more of than another, by name. */
#ifndef ANALYSIS_GROWTH_H
#define ANALYSIS_GROWTH_H

#include "model/profile.h"

struct site_growth {
    const char *name;
    double base, new;
    uint32_t node; /* of the new profile: the site's stack that grew most */
};

typedef VEC(struct site_growth) site_growths;

/* The sites that have more of a summed metric, most first. What only moved to a new function is
 * counted in that function's base. */
site_growths sites_that_grew(const struct profile *base, const struct profile *new,
                             enum metric metric);

/* The function of `new` that does what the pattern's did in `base`; or null. */
const char *function_renamed_to(const struct profile *base, const struct profile *new,
                                const char *pattern);

#endif
