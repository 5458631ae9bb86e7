/* What only the samples of record --cpu show. Without those, nothing is printed. */
#ifndef RENDER_SAMPLES_H
#define RENDER_SAMPLES_H

#include "render/figures.h"
#include "render/json.h"

/* Lines that follow those of render_totals. */
void render_sample_totals(const struct output *out, const struct profile *profile,
                          const struct tally *tally);
/* For a metric that goes by the innermost frame. Returns false if no function has any. */
bool render_hot_spots(const struct output *out, const struct profile *profile, enum metric by,
                      size_t top);
void render_system_calls(const struct output *out, const struct profile *profile, size_t top);

/* Null without samples. */
json_t *samples_json(const struct profile *profile, size_t top);

#endif
