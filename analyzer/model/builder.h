/* Builds one feed's profile from the records of a pass. */
#ifndef MODEL_BUILDER_H
#define MODEL_BUILDER_H

#include "model/load.h"

/* It borrows the feed, and must be finished whatever fails. */
struct profile_builder *profile_builder_create(const struct feed *feed);
/* False if the filter's sizes are invalid. */
bool profile_builder_begin(struct profile_builder *builder, struct error *error);
/* Ends the sink, hands over or frees the profile, and frees the builder. */
void profile_builder_finish(struct profile_builder *builder, bool loaded);

/* False if the filter's range is invalid for this capture. */
bool profile_builder_begin_capture(struct profile_builder *builder, const struct survey *survey,
                                   struct error *error);
/* After the images. `stacks` are those of the events file, and have taken the record already. */
void profile_builder_take_event(struct profile_builder *builder, const struct image_stacks *stacks,
                                const struct record *record);
void profile_builder_end_capture(struct profile_builder *builder,
                                 const struct image_stacks *stacks);

/* The other three are only for an image that it selects. */
bool profile_builder_selects(const struct profile_builder *builder,
                             const struct surveyed_image *image);
void profile_builder_begin_image(struct profile_builder *builder,
                                 const struct surveyed_image *image,
                                 const struct image_stacks *stacks);
/* `stacks` has taken the record already. `tick_ns` is for COUNTS, and only if there is a sink. */
void profile_builder_take(struct profile_builder *builder, const struct record *record,
                          uint64_t tick_ns);
void profile_builder_end_image(struct profile_builder *builder);

#endif
