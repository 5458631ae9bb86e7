/* Sums who held the heap at each process's peak, and at the peak of each of its phases. Only the
 * highest process's parts end up in the profile's stacks, size classes and segments. */
#ifndef MODEL_PEAK_H
#define MODEL_PEAK_H

#include "model/scope.h"
#include "model/stacks.h"

enum peak_holder { PEAK_OF_STACK, PEAK_OF_CLASS, PEAK_OF_SEGMENT, PEAK_HOLDERS };

struct peak_sums *peak_sums_create(struct stack_table *stacks);
/* Gives the profile the highest peak, once every capture has been read. */
void peak_sums_apply(const struct peak_sums *sums, struct profile *profile);
void peak_sums_free(struct peak_sums *sums);

void peak_begin_image(struct peak_sums *sums, const struct scope *scope,
                      const struct surveyed_image *image);
/* Before the counters of each record. */
void peak_begin_counts(struct peak_sums *sums, const struct counts_record *counts);
/* Takes every heap counter. `selected` is by all but time. Returns its part of the image's peak,
 * which is none unless it is selected. Giving that to its stack is left to the caller. */
struct amount peak_take(struct peak_sums *sums, const struct hl_counter *counter, bool selected);
/* The same part, without taking the counter. */
struct amount peak_part_of(const struct peak_sums *sums, const struct hl_counter *counter);
void peak_add_part(struct peak_sums *sums, enum peak_holder holder, uint32_t index,
                   struct amount amount);
void peak_end_image(struct peak_sums *sums);

#endif
