/* A call tree, as text or JSON. */
#ifndef RENDER_TREE_H
#define RENDER_TREE_H

#include "analysis/call_tree.h"
#include "render/figures.h"
#include "render/json.h"

void render_tree(const struct output *out, const struct profile *profile, const call_tree *tree,
                 const struct call_tree_options *options);
json_t *tree_json(const struct profile *profile, const call_tree *tree,
                  const struct call_tree_options *options);

#endif
