/* The dashboard: one HTML page, with its data inside or fetched from `heaplock serve`.
 * types.js describes the data, which is private to a page of the same build. */
#ifndef DASHBOARD_PAGE_H
#define DASHBOARD_PAGE_H

#include "analysis/sliced_run.h"

#include <stdio.h>

struct page_request {
    const char *path;
    const char *baseline;                  /* may be null */
    const struct filter *filter;           /* may be null */
    void (*progress)(double fraction);     /* may be null */
    bool has_source;                       /* the page holds the text of source lines */
    uint64_t pinned_ns[MOST_PINNED_EDGES]; /* where slices of time must have edges; 0 for none */
};

/* False, saying what to install, if heaplock was built without the page. */
bool page_check_built(struct error *error);

/* Writes a page that needs nothing else. The caller checks `out` for write errors. */
bool page_export(FILE *out, const struct page_request *request, struct error *error);

/* The page around `data`, which is JSON. With "null" the page asks its server for data. */
void page_write(FILE *out, const char *data);

/* The data as JSON, allocated. Null on failure. */
char *page_data(const struct page_request *request, struct error *error);

#endif
