/* One site, as text, Markdown or JSON. */
#ifndef RENDER_SITE_H
#define RENDER_SITE_H

#include "analysis/site.h"
#include "render/figures.h"
#include "render/json.h"

struct site_view {
    const struct profile *profile; /* null for no baseline */
    struct site site;
};

void render_site(const struct output *out, const struct site_view *view,
                 const struct site_view *baseline, size_t top);
json_t *site_json(const struct site_view *view, const struct site_view *baseline, size_t top);
/* [{"id", "text"}] */
json_t *findings_json(const findings *list);

#endif
