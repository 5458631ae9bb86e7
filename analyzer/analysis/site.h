/* What flows through the functions that match a pattern, and from whom. */
#ifndef ANALYSIS_SITE_H
#define ANALYSIS_SITE_H

#include "analysis/hints.h"
#include "analysis/rank.h"

struct site {
    const char *name; /* the function's, if just one matches; else the pattern */
    size_t functions;
    enum metric metric;
    struct tally tally;
    struct breakdown callers; /* of the outermost match, so that recursion counts once */
    struct breakdown sources; /* the sites beneath it where its events happen */
    findings findings;
};

/* With `choose_metric`, a function that only locks is ranked by its wait or acquisitions. */
void site_analyse(struct site *site, const struct profile *profile, const char *pattern,
                  enum metric metric, bool choose_metric);
/* Of all CPU time in the selected processes and time, or NAN. */
double site_cpu_share_pct(const struct site *site, const struct profile *profile);
void site_free(struct site *site);

/* For each node, the outermost or innermost node of its stack that matches, or 0. Allocated. */
uint32_t *matching_nodes(const struct profile *profile, const char *pattern, bool innermost);

#endif
