/* Holds each rule of a budget against the profile of what it selects. */
#ifndef ANALYSIS_CHECK_H
#define ANALYSIS_CHECK_H

#include "analysis/budget.h"
#include "analysis/rank.h"
#include "model/load.h"

struct limit_result {
    const struct limit *limit;
    double value; /* for `forbid`, the allocations and acquisitions found */
    bool passed;
    enum metric stack_metric;
    ranking stacks; /* of a breach: those responsible, largest first */
};

struct rule_result {
    const struct rule *rule;
    struct profile *profile; /* of what the rule selects */
    VEC(struct limit_result) limits;
    bool passed; /* never if the profile is incomplete */
};

typedef VEC(struct rule_result) rule_results;

struct check_request {
    const struct budget *budget;
    const text_list *captures;
    const struct filter *filter; /* applies to every rule */
};

/* False if a rule cannot be judged: a selector names nothing, or a figure is not exact.
 * Call rule_results_free whatever the result. */
bool budget_check(rule_results *results, const struct check_request *request, struct error *error);
void rule_results_free(rule_results *results);

#endif
