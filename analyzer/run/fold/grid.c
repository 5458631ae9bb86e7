#include "run/fold/grid.h"

#include <heaplock/quantity.h>
#include <sys/param.h>

#define NARROWEST_NS (3600 * SECOND_NS / 8192)

/* A cell is at most a part of its age and of the run, but may always be a tiny part of the run. */
enum { CELLS_IN_AGE = 4, FEWEST_IN_RUN = 32, MOST_IN_RUN = 1024, SLOTS_IN_CELL = 16 };

static int compare_times(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

struct grid grid_of(const struct survey *survey)
{
    struct grid grid = {.start_ns = survey->start_ns, .end_ns = survey->end_ns};
    vec_each (named, &survey->named_times)
        vec_push(&grid.edges, named->time_ns);
    vec_each (command, &survey->commands)
        vec_push(&grid.edges, command->time_ns);
    vec_each (image, &survey->images)
        for (size_t i = 1; i < image->stretches.count; i++)
            vec_push(&grid.edges, image->stretches.items[i].start_ns);
    vec_sort(&grid.edges, compare_times);
    return grid;
}

void grid_free(struct grid *grid)
{
    vec_free(&grid->edges);
}

uint64_t grid_stretch(const struct grid *grid, uint64_t time_ns)
{
    uint64_t start_ns = 0;
    for (size_t low = 0, high = grid->edges.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (grid->edges.items[middle] <= time_ns) {
            start_ns = grid->edges.items[middle];
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return start_ns;
}

/* What is true of a width is true of its halves, and stays true as the run goes on. */
static bool may_merge(uint64_t run_ns, uint64_t offset_ns, uint64_t width_ns)
{
    uint64_t age_ns = run_ns - MIN(run_ns, (offset_ns / width_ns + 1) * width_ns);
    return width_ns <=
           MAX(MIN(age_ns / CELLS_IN_AGE, run_ns / FEWEST_IN_RUN), run_ns / MOST_IN_RUN);
}

static uint64_t start_of_part(const struct grid *grid, uint64_t time_ns, unsigned parts)
{
    uint64_t offset_ns = time_ns - MIN(time_ns, grid->start_ns), width_ns = NARROWEST_NS;
    while (may_merge(grid->end_ns - grid->start_ns, offset_ns, 2 * width_ns))
        width_ns *= 2;
    uint64_t part_ns = (width_ns + parts - 1) / parts;
    return MAX(grid->start_ns + offset_ns - offset_ns % width_ns % part_ns,
               grid_stretch(grid, time_ns));
}

uint64_t grid_cell(const struct grid *grid, uint64_t time_ns)
{
    return start_of_part(grid, time_ns, 1);
}

uint64_t grid_slot(const struct grid *grid, uint64_t time_ns)
{
    return start_of_part(grid, time_ns, SLOTS_IN_CELL);
}
