/* The live dashboard: the page, its data and its controls, for the captures in one folder. */
#ifndef SERVE_SERVE_H
#define SERVE_SERVE_H

#include "model/filter.h"
#include "serve/http.h"

#include <jansson.h>

/* What may be served. Requests choose among the folder's captures by name, never by path. */
struct served {
    char *folder;
    char *only;           /* if set, the one capture of the folder that is served */
    const char *baseline; /* a path, used unless the page chooses another; may be null */
    const struct filter *filter;
    json_t *conditions; /* see conditions.h */
};

/* Sets `folder` and `only` from a capture or a folder of them. On success, call served_close. */
bool served_open(struct served *served, const char *path, struct error *error);
void served_close(struct served *served);

/* Their context is a struct served. */
extern const struct http_route serve_routes[];

#endif
