/* Which requests may reach the server. Any web page the user visits can send one to loopback. */
#ifndef SERVE_HTTP_GUARD_H
#define SERVE_HTTP_GUARD_H

/* What a request presented. Null where it presented nothing. */
struct http_credentials {
    const char *host, *origin, *token;
};

/* Null if the request is allowed, otherwise why not. */
const char *http_guard(struct http_credentials given, const char *token);

#endif
