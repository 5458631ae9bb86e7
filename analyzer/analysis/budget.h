/* A budget file, parsed. docs/budgets.md gives its format. */
#ifndef ANALYSIS_BUDGET_H
#define ANALYSIS_BUDGET_H

#include "model/filter.h"
#include "model/metric.h"

enum limit_kind { LIMIT_TOTAL, LIMIT_PER_OPERATION, LIMIT_PER_SECOND, LIMIT_FORBID };

struct limit {
    enum limit_kind kind;
    enum metric metric;
    double most;
    char *key;     /* in lower case */
    char *pattern; /* of a forbidden callee */
    int line;
};

struct rule_selector {
    enum selector selector;
    char *pattern;
    int line;
};

struct rule {
    char *title;
    bool is_optional; /* skipped if what it selects is not in the program */
    int line;
    VEC(struct rule_selector) selectors;
    VEC(struct limit) limits;
};

struct budget {
    const char *path;
    VEC(struct rule) rules;
};

/* Errors name the file and line. Call budget_free whatever the result. */
bool budget_read(struct budget *budget, const char *path, struct error *error);
void budget_free(struct budget *budget);

/* The key that limits a metric, such as max_wait_p95. Allocated. */
char *budget_key(enum metric metric);

#endif
