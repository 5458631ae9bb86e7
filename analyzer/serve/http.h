/* An HTTP server on loopback that answers only requests which carry its token. */
#ifndef SERVE_HTTP_H
#define SERVE_HTTP_H

#include "base/error.h"
#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_WRONG_METHOD = 405,
    HTTP_CONFLICT = 409,
    HTTP_INTERNAL_ERROR = 500,
};

struct http_request;
struct http_server;

/* The server takes over the body, which is either `text` or the whole of `file`. */
struct http_reply {
    enum http_status status;
    const char *content_type;
    char *text;
    FILE *file;
};

struct http_route {
    const char *method, *path;
    struct http_reply (*answer)(void *context, const struct http_request *request);
};

/* Port 0 picks a free one. `routes` ends with a null path. They run one at a time, on the server's
 * own thread, until http_stop returns. Null on failure. */
struct http_server *http_start(uint16_t port, const struct http_route *routes, void *context,
                               struct error *error);
void http_stop(struct http_server *server);

/* The address of the path "/", with the token. */
const char *http_url(const struct http_server *server);

/* A decoded parameter of the query string, or null. */
const char *http_parameter(const struct http_request *request, const char *name);

/* A reply that says in plain text why a request failed. */
static inline struct http_reply http_refusal(enum http_status status, const char *reason)
{
    return (struct http_reply){status, "text/plain; charset=utf-8",
                               .text = xasprintf("%s\n", reason)};
}

#endif
