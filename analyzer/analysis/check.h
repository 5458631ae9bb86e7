/* Holds each rule of a budget against the profile of what it selects. */
#ifndef ANALYSIS_CHECK_H
#define ANALYSIS_CHECK_H

#include "analysis/budget.h"
#include "analysis/growth.h"
#include "analysis/rank.h"
#include "model/load.h"

struct limit_result {
    const struct limit *limit;
    double value; /* for `forbid`, the allocations and acquisitions found */
    bool passed;
    enum metric stack_metric;
    ranking stacks;     /* of a breach: those responsible, largest first */
    site_growths grown; /* of a breach, if the baseline measured it */
    bool has_baseline;
};

/* In the order in which they are shown. */
enum rule_status { RULE_FAILED, RULE_UNJUDGED, RULE_SKIPPED, RULE_PASSED, RULE_STATUSES };

struct rule_result {
    const struct rule *rule;
    struct profile *profile, *baseline; /* of what the rule selects; the second may be null */
    VEC(struct limit_result) limits;    /* those that could be judged */
    char *problem;           /* why it is skipped, or some limit is not judged; or null */
    enum rule_status status; /* an incomplete profile fails */
};

typedef VEC(struct rule_result) rule_results;

struct check_request {
    const struct budget *budget;
    const text_list *captures;
    const char *baseline;        /* may be null */
    const struct filter *filter; /* applies to every rule */
};

/* False if a capture cannot be read. Call rule_results_free whatever the result. */
bool budget_check(rule_results *results, const struct check_request *request, struct error *error);
size_t rules_count(const rule_results *results, enum rule_status status);
/* Why the budget as a whole has no verdict, though some rules may have failed; or null. */
const char *rules_problem(const rule_results *results);
void rule_results_free(rule_results *results);

#endif
