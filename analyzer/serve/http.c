#include "serve/http.h"

#include "serve/http_guard.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#define LIBRARY "libmicrohttpd.so.12"
#define EACH_FUNCTION(DO)                                                                          \
    DO(start_daemon)                                                                               \
    DO(stop_daemon)                                                                                \
    DO(lookup_connection_value)                                                                    \
    DO(create_response_from_buffer)                                                                \
    DO(create_response_from_fd64)                                                                  \
    DO(add_response_header)                                                                        \
    DO(queue_response)                                                                             \
    DO(destroy_response)

enum { TOKEN_BYTES = 16, IDLE_TIMEOUT_S = 60, CONNECTION_MEMORY_BYTES = 128 * 1024 };

/* Loaded on demand: with the TLS libraries behind it, linking would add milliseconds to the start
 * of every command, `record` among them. */
static struct {
#define DECLARE(name) typeof(&MHD_##name) name;
    EACH_FUNCTION(DECLARE)
} mhd;

struct http_server {
    struct MHD_Daemon *daemon;
    const struct http_route *routes;
    void *context;
    char token[2 * TOKEN_BYTES + 1];
    char *url;
};

struct http_request {
    struct MHD_Connection *connection;
};

static bool load_library(struct error *error)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    bool loaded = library != NULL;
#define LOAD(name) loaded = loaded && (mhd.name = dlsym(library, "MHD_" #name));
    EACH_FUNCTION(LOAD)
    return loaded || error_set(error, "%s; install libmicrohttpd12", dlerror());
}

const char *http_parameter(const struct http_request *request, const char *name)
{
    return mhd.lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

static const char *header(const struct http_request *request, const char *name)
{
    return mhd.lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

static const struct http_route *find_route(const struct http_server *server, const char *path)
{
    for (const struct http_route *route = server->routes; route->path; route++)
        if (strcmp(route->path, path) == 0)
            return route;
    return NULL;
}

static struct http_reply answer(const struct http_server *server, const struct http_route *route,
                                const struct http_request *request, const char *method)
{
    struct http_credentials given = {header(request, "Host"), header(request, "Origin"),
                                     http_parameter(request, "token")};
    const char *objection = http_guard(given, server->token);
    if (objection)
        return http_refusal(HTTP_FORBIDDEN, objection);
    if (!route)
        return http_refusal(HTTP_NOT_FOUND, "no such page");
    if (strcmp(method, route->method) != 0)
        return http_refusal(HTTP_WRONG_METHOD, "wrong method: read with GET, change with POST");
    return route->answer(server->context, request);
}

/* Releases the reply's body. */
static struct MHD_Response *take_body(struct http_reply reply)
{
    if (reply.text) {
        struct MHD_Response *response =
            mhd.create_response_from_buffer(strlen(reply.text), reply.text, MHD_RESPMEM_MUST_COPY);
        free(reply.text);
        return response;
    }
    int fd = fcntl(fileno(reply.file), F_DUPFD_CLOEXEC, 0);
    fclose(reply.file);
    return fd < 0 ? NULL : mhd.create_response_from_fd64((uint64_t)lseek(fd, 0, SEEK_END), fd);
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, const struct http_route *route,
                                  struct http_reply reply)
{
    static const char *const fixed_headers[][2] = {
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy", "frame-ancestors 'none'"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "same-origin"}, /* the address holds the token */
        {"X-Content-Type-Options", "nosniff"},
    };
    struct MHD_Response *response = take_body(reply);
    if (!response)
        return MHD_NO;
    for (size_t i = 0; i < COUNT_OF(fixed_headers); i++)
        mhd.add_response_header(response, fixed_headers[i][0], fixed_headers[i][1]);
    mhd.add_response_header(response, "Content-Type", reply.content_type);
    if (route && reply.status == HTTP_WRONG_METHOD)
        mhd.add_response_header(response, "Allow", route->method);
    enum MHD_Result result = mhd.queue_response(connection, reply.status, response);
    mhd.destroy_response(response);
    return result;
}

/* Called once for the headers, once for each piece of a body, and once more to reply. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *unread_bytes, void **started)
{
    (void)version, (void)body;
    if (!*started || *unread_bytes) {
        *started = server;
        *unread_bytes = 0;
        return MHD_YES;
    }
    const struct http_route *route = find_route(server, path);
    struct http_request request = {connection};
    return send_reply(connection, route, answer(server, route, &request, method));
}

static bool make_token(char *token, struct error *error)
{
    unsigned char bytes[TOKEN_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return error_set(error, "cannot make a random token: %s", strerror(errno));
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(token + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

/* Returns the socket and sets *port to the one bound, or returns -1. */
static int listen_on_loopback(uint16_t *port, struct error *error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (struct sockaddr *)&address, length) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, (struct sockaddr *)&address, &length) == 0) {
        *port = ntohs(address.sin_port);
        return fd;
    }
    error_set(error, "cannot listen on 127.0.0.1:%u: %s; choose another with --port", *port,
              strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

static bool start_daemon(struct http_server *server, uint16_t port, struct error *error)
{
    int fd = listen_on_loopback(&port, error);
    if (fd < 0)
        return false;
    server->daemon = mhd.start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY_BYTES, MHD_OPTION_END);
    if (!server->daemon)
        return error_set(error, "cannot start the server: %s", strerror(errno));
    server->url = xasprintf("http://127.0.0.1:%u/?token=%s", port, server->token);
    return true;
}

struct http_server *http_start(uint16_t port, const struct http_route *routes, void *context,
                               struct error *error)
{
    struct http_server *server = xcalloc(1, sizeof *server);
    server->routes = routes;
    server->context = context;
    if (load_library(error) && make_token(server->token, error) &&
        start_daemon(server, port, error))
        return server;
    free(server);
    return NULL;
}

void http_stop(struct http_server *server)
{
    mhd.stop_daemon(server->daemon);
    free(server->url);
    free(server);
}

const char *http_url(const struct http_server *server)
{
    return server->url;
}
