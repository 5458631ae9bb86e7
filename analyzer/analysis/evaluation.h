/* A capture's signals, with the call sites responsible for each. */
#ifndef ANALYSIS_EVALUATION_H
#define ANALYSIS_EVALUATION_H

#include "analysis/signals.h"
#include "analysis/stack_history.h"

/* What an evaluation is made from. A zeroed one is ready for a load. */
struct evidence {
    const struct filter *filter;
    struct timeline timeline;
    struct stack_history history;
};

enum { EVIDENCE_FEEDS = 2 };

/* Sets the feeds for a load of one capture. Call evidence_free after it, also if it fails. */
void evidence_feeds(struct feed feeds[EVIDENCE_FEEDS], struct evidence *evidence,
                    const struct filter *filter);
void evidence_free(struct evidence *evidence);

/* Between two named points that are too close for the rules, or with `two_point`, it compares the
 * ends. */
struct evaluation evaluation_make(const struct evidence *evidence, bool two_point);

#endif
