/* A budget's results and a comparison, as one summary; and a first budget. */
#ifndef RENDER_CHECK_H
#define RENDER_CHECK_H

#include "analysis/check.h"
#include "render/diff.h"
#include "render/figures.h"

struct summary {
    const rule_results *rules; /* may be empty */
    const struct diff *diff;   /* may be null */
    bool diff_decides;         /* a regression fails too */
    size_t top;                /* whole stacks to show for a breach; 0 for a few short lines */
};

/* In the order of their exit statuses. */
enum summary_outcome { SUMMARY_PASSED, SUMMARY_FAILED, SUMMARY_UNJUDGED };

enum summary_outcome summary_outcome(const struct summary *summary);

/* The verdict, then a line for each cause, then the rest. */
void render_summary(const struct output *out, const struct summary *summary);
/* `top` limits each list. */
json_t *summary_json(const struct summary *summary, size_t top);
void summary_write_junit(FILE *file, const struct summary *summary);
/* For when there is no summary. */
void failure_write_junit(FILE *file, const char *failure);

/* For those. The list borrows the results' texts. */
void render_rule(const struct output *out, const struct rule_result *result, size_t top);
text_list rules_limitations(const rule_results *results);

/* A budget that the profile passes, with some room. */
void budget_write_first(FILE *file, const struct profile *profile);

#endif
