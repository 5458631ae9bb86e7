/* A budget's results as text, JSON or JUnit XML, and a first budget. */
#ifndef RENDER_CHECK_H
#define RENDER_CHECK_H

#include "analysis/check.h"
#include "render/figures.h"
#include "render/json.h"

bool rules_all_passed(const rule_results *results);

/* `top` limits the stacks of each breach. */
void render_check(const struct output *out, const rule_results *results, size_t top);
json_t *check_json(const rule_results *results, size_t top);
void check_write_junit(FILE *file, const rule_results *results, size_t top);

/* A budget that the profile passes, with some room. */
void budget_write_first(FILE *file, const struct profile *profile);

#endif
