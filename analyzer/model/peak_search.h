/* Finds when a process peaked within the selected time, and within each phase of that. */
#ifndef MODEL_PEAK_SEARCH_H
#define MODEL_PEAK_SEARCH_H

#include "model/scope.h"

struct found_peak {
    bool found;
    bool at_tick_end; /* the process was idle all through that time, so nothing is taken off */
    uint32_t phase;   /* the profile's index plus one, for a phase's peak */
    struct peak_point point;
};

struct found_peaks {
    struct found_peak highest;
    VEC(struct found_peak) of_phases; /* in order of time; the caller frees it */
};

struct found_peaks peak_search(const struct scope *scope, const struct surveyed_image *image);

#endif
