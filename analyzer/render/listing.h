/* Source lines beside their figures. The text is read from this machine's files. */
#ifndef RENDER_LISTING_H
#define RENDER_LISTING_H

#include "analysis/listing.h"
#include "render/json.h"
#include "render/output.h"

void render_listing(const struct output *out, const struct profile *profile,
                    const struct listing *listing, enum metric first);
json_t *listing_json(const struct profile *profile, const struct listing *listing);

#endif
