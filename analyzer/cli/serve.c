#include "serve/serve.h"
#include "cli/command.h"
#include "dashboard/page.h"
#include "trace/capture.h"

#include <signal.h>

static bool check_baseline(const char *path, struct error *error)
{
    if (!path)
        return true;
    struct capture *capture = capture_open(path, error);
    if (!capture)
        return false;
    capture_close(capture);
    return true;
}

static bool serve_until_stopped(struct served *served, uint16_t port, struct error *error)
{
    /* Blocked before the server's thread starts, so that they come to this one. */
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);

    struct http_server *server = http_start(port, serve_routes, served, error);
    if (!server)
        return false;
    puts(http_url(server));
    fflush(stdout);
    command_warn("open that address in a browser; Ctrl-C stops serving");
    sigwait(&stops, &(int){0});
    /* A second signal need not wait for a request that is still being answered. */
    pthread_sigmask(SIG_UNBLOCK, &stops, NULL);
    http_stop(server);
    return true;
}

static int run_serve(const struct arguments *arguments, struct error *error)
{
    uint64_t port = 0;
    if (!option_whole(arguments, "port", UNIT_COUNT, &port, error))
        return STATUS_UNUSABLE;
    if (port > UINT16_MAX) {
        error_set(error, "--port: a port is a number up to %d", UINT16_MAX);
        return STATUS_UNUSABLE;
    }
    struct served served = {.baseline = option_text(arguments, "baseline"),
                            .filter = &arguments->filter};
    const char *path = arguments->operands.count ? arguments->operands.items[0] : ".";
    if (!page_check_built(error) || !check_baseline(served.baseline, error) ||
        !served_open(&served, path, error))
        return STATUS_UNUSABLE;
    bool ran = serve_until_stopped(&served, (uint16_t)port, error);
    served_close(&served);
    return ran ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command serve_command = {
    .name = "serve",
    .operands = "[CAPTURE|DIR]",
    .summary = "Show the dashboard live, with controls",
    .description =
        "Serves one capture, or all those in a folder (by default the current one), and\n"
        "prints the address to open. It listens on 127.0.0.1 only and answers only\n"
        "requests with the random token in that address. From another machine, use\n"
        "`ssh -L PORT:127.0.0.1:PORT`.",
    .takes = TAKES_FILTERS,
    .options =
        (const struct command_option[]){
            {"port", "N", .help = "listen on this port (default: any free one)"},
            {"baseline", "CAPTURE", .help = "compare with this capture"},
            {0},
        },
    .max_operands = 1,
    .run = run_serve,
};
