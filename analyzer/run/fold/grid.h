/* The cells into which a fold merges time. They are an hour times a power of two long and count
 * from the run's start, so those of a later fold hold whole ones of an earlier. Every mark, pause
 * and command also starts one. Apart from those, a run of any length has at most about a hundred.
 */
#ifndef RUN_FOLD_GRID_H
#define RUN_FOLD_GRID_H

#include "model/survey/survey.h"

struct grid {
    uint64_t start_ns, end_ns; /* of the run so far */
    VEC(uint64_t) edges;       /* that must stay; ascending */
};

struct grid grid_of(const struct survey *survey);
void grid_free(struct grid *grid);

/* Each gives the start of what holds a time: the stretch between two edges that must stay, the
 * cell within that, and the slot within that, in which one reading of a kind is kept. */
uint64_t grid_stretch(const struct grid *grid, uint64_t time_ns);
uint64_t grid_cell(const struct grid *grid, uint64_t time_ns);
uint64_t grid_slot(const struct grid *grid, uint64_t time_ns);

#endif
