/* Takes the place of http.c where libmicrohttpd was missing at build time. No server ever starts,
 * so nothing but http_start is reached. */
#include "serve/http.h"

struct http_server *http_start(uint16_t port, const struct http_route *routes, void *context,
                               struct error *error)
{
    (void)port, (void)routes, (void)context;
    error_set(error, "this heaplock was built without a web server: install libmicrohttpd-dev, "
                     "then build again in a new folder; `export --format html` works without it");
    return NULL;
}

void http_stop(struct http_server *server)
{
    (void)server;
}

const char *http_url(const struct http_server *server)
{
    (void)server;
    return NULL;
}

const char *http_parameter(const struct http_request *request, const char *name)
{
    (void)request, (void)name;
    return NULL;
}
