#include "serve/http_guard.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

/* A name that merely resolves to loopback may be someone else's (DNS rebinding). Any port will do,
 * since an SSH tunnel may change it. */
static bool is_loopback(const char *host)
{
    size_t length = strcspn(host, ":");
    const char *port = host[length] ? host + length + 1 : "";
    return length == strlen("localhost") && port[strspn(port, "0123456789")] == '\0' &&
           (strncasecmp(host, "localhost", length) == 0 || strncmp(host, "127.0.0.1", length) == 0);
}

static bool is_own_origin(const char *origin, const char *host)
{
    static const char scheme[] = "http://";
    return strncmp(origin, scheme, strlen(scheme)) == 0 &&
           strcasecmp(origin + strlen(scheme), host) == 0;
}

/* Takes as long wherever the first wrong character is. */
static bool is_token(const char *given, const char *token)
{
    size_t length = strlen(token);
    if (strlen(given) != length)
        return false;
    volatile unsigned difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(given[i] ^ token[i]);
    return difference == 0;
}

const char *http_guard(struct http_credentials given, const char *token)
{
    if (!given.host || !is_loopback(given.host))
        return "this server answers only as 127.0.0.1 or localhost";
    if (given.origin && !is_own_origin(given.origin, given.host))
        return "requests from other sites are refused";
    if (!given.token || !is_token(given.token, token))
        return "missing or wrong token: open the whole address that `heaplock serve` printed";
    return NULL;
}
