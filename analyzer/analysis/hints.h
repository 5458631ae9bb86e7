/* Known patterns of waste that a site's own evidence shows. */
#ifndef ANALYSIS_HINTS_H
#define ANALYSIS_HINTS_H

#include "model/profile.h"

/* Less waiting than this in a whole run is not worth a reader's attention. */
enum { TRIVIAL_WAIT_NS = 1000000 };

struct finding {
    const char *id;
    char *text;
};

typedef VEC(struct finding) findings;

void findings_add(findings *list, const char *id, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void findings_free(findings *list);

/* Hints for every function as a site, by function id; most are empty. */
findings *hints_find(const struct profile *profile);
void hints_free(findings *hints, const struct profile *profile);

#endif
