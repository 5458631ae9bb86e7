/* For a function that samples fell in: the user's code that led there. */
#ifndef ANALYSIS_HOT_SPOTS_H
#define ANALYSIS_HOT_SPOTS_H

#include "model/profile.h"

struct nearest_code {
    uint32_t
        function; /* the site with most of the samples; the function itself if it is the user's */
    uint32_t location; /* its line with most */
    double share_pct;  /* of the samples that the site has */
};

struct nearest_code hot_spot_nearest_code(const struct profile *profile, uint32_t function,
                                          enum metric metric);

#endif
